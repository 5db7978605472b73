"""Reads winners back from a store, and tells those that today's sources still give."""

from collections.abc import Iterator, Sequence

from tilewright.compiler.render import render
from tilewright.ops import kernel_from_entry
from tilewright.ops.kernel import Kernel
from tilewright.ops.problem import Problem
from tilewright.results.standing import Standing, ranked
from tilewright.results.store import Measurement, Setup, Store, StoredProblem
from tilewright.targets import split_target


def current_kernel(problem: Problem, measurement: Measurement) -> Kernel | None:
    """The measured kernel, or None if its source has changed since."""
    kernel = kernel_from_entry(problem, measurement.kernel.entry)
    return kernel if kernel and render(kernel).digest == measurement.kernel.digest else None


def matching_setups(store: Store, target: str | None, device: str | None) -> list[Setup]:
    """`target` may leave the chip open, and `device` may be any part of a device's name."""
    wanted = ":".join(split_target(target)) if target else ""
    return [
        setup
        for setup in store.setups()
        if (
            setup.target == wanted
            or ((not wanted or wanted[-1] == ":") and setup.target.startswith(wanted))
        )
        and (device or "").lower() in setup.device.lower()
    ]


def stored_standings(
    store: Store, setups: Sequence[Setup], problems: Sequence[StoredProblem]
) -> Iterator[Standing]:
    """One for each device and problem that has results: those of the compiler used last."""
    faulty = {setup: store.faulty_kernels(setup) for setup in setups}
    for device in dict.fromkeys((setup.target, setup.device) for setup in setups):
        own_setups = [setup for setup in setups if (setup.target, setup.device) == device]
        for stored in problems:
            for setup in own_setups:
                if measurements := list(store.measurements(setup, stored.text).values()):
                    problem = Problem.parse(stored.text)
                    ranking = ranked(measurements, faulty[setup])
                    current = (each for each in ranking if current_kernel(problem, each))
                    yield Standing.of(stored, setup, current, measurements)
                    break
