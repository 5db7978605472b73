"""The errors that users meet. Each kind has its exit status."""


class TilewrightError(Exception):
    exit_status = 4


class WrongResultError(TilewrightError):
    exit_status = 1


class SlowdownError(TilewrightError):
    exit_status = 1


class InputError(TilewrightError, ValueError):
    """A bad config, flag or argument."""

    exit_status = 2


class UnsupportedError(TilewrightError):
    """A valid request that no kernel covers."""

    exit_status = 3


class MachineError(TilewrightError):
    """A fault of the toolchain, the device or the disk, which says nothing about a kernel."""

    exit_status = 4
