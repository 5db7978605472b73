"""The errors that users meet. Each kind has its exit status."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

# These say that a path was named wrongly, whatever the state of the disk.
_BAD_PATH = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG)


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


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Around the reading of a file that the user has named."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Around the writing of one. The system's error for a full disk names no file."""
    try:
        yield
    except OSError as error:
        kind = InputError if error.errno in _BAD_PATH else MachineError
        raise kind(f"{path} cannot be written: {error.strerror}") from error
