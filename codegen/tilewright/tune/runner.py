"""A runner is one device with the means to compile for it. The tuner hands it kernels."""

import contextlib
import functools
import shlex
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Protocol

from tilewright.compiler.cpu_code import compiled_usage
from tilewright.compiler.modules import ModuleBuilder, build_with_benchmark
from tilewright.compiler.render import Header
from tilewright.devices import Device, device_for, seat_of, seats_for
from tilewright.errors import MachineError
from tilewright.jobs import Pool
from tilewright.results.records import Measurement, Outcome, Setup, Timing
from tilewright.targets import GPU_PLATFORMS, Target
from tilewright.toolchain import CORES, CompileError, toolchain_for
from tilewright.tune.peak import peak_gflops
from tilewright.tune.worker import KernelError, Worker


class RunnerLostError(MachineError):
    """Its work can go to another runner."""


class Runner(Protocol):
    """`seconds` is how long a call may wait for a compiler, before it raises TimeoutError."""

    setup: Setup
    cores: int

    def expect(self, headers: Sequence[Header]) -> None:
        """A hint that some runner of this kind will be asked for these."""

    def compile(self, headers: Sequence[Header], seconds: float | None) -> None:
        """This runner will be asked for these next."""

    def screen(
        self, problem: str, header: Header, too_slow_us: float, seconds: float | None
    ) -> Measurement:
        """Checks and times a kernel. One that is too slow is timed only once."""

    def race(self, problem: str, headers: Sequence[Header]) -> list[Timing] | Measurement:
        """The times, or else the failure of a kernel that broke down."""

    def interrupt(self) -> None:
        """From any thread: makes a call that is under way fail soon."""

    def close(self) -> None: ...


def compiler_setup(target: Target) -> Setup:
    """With no device yet."""
    compiler = toolchain_for(target).kernel
    flags = shlex.join([*compiler.program[1:], *compiler.flags])
    return Setup(str(target), "", compiler.version, flags)


def setup_of(target: Target, device: Device | None = None) -> Setup:
    device, built = device or device_for(target), compiler_setup(target)
    return Setup(
        built.target, str(device), built.compiler, built.flags, peak_gflops(target, device)
    )


@functools.cache
def _worker_program(target: Target) -> Path:
    return build_with_benchmark(toolchain_for(target), "benchmark/worker.c", shared=False)


class LocalRunner:
    cores = CORES

    def __init__(
        self,
        target: Target,
        device: Device,
        environment: Mapping[str, str],
        builder: ModuleBuilder,
        program: Future[Path],
        timeout: float,
    ) -> None:
        self.setup = setup_of(target, device)
        self._target = target
        self._builder, self._program = builder, program
        # On the CPU, compilers would disturb the times.
        self._times_while_compiling = target.platform in GPU_PLATFORMS
        self._worker = Worker(program.result, environment, timeout)

    def expect(self, headers: Sequence[Header]) -> None:
        self._builder.start(headers, hurries_first=self._times_while_compiling)

    def compile(self, headers: Sequence[Header], seconds: float | None) -> None:
        started = time.monotonic()
        self.expect(headers)
        # Also a test of the toolchain: if that is broken, no kernel must take the blame.
        self._program.result()
        if not self._times_while_compiling:
            self._builder.wait(seconds and max(seconds - (time.monotonic() - started), 0))

    def screen(
        self, problem: str, header: Header, too_slow_us: float, seconds: float | None
    ) -> Measurement:
        self._worker.prepare(problem, {})  # While the kernel may still be compiling.
        try:
            module = self._builder.module_of(header, seconds)
            timing, usage = self._worker.try_kernel(problem, header.name, module, too_slow_us)
        except CompileError as error:
            return Measurement(header, Outcome.COMPILE_ERROR, str(error)[:4000])
        except KernelError as error:
            return Measurement(header, error.outcome, str(error))
        if usage and self._target.platform == "cpu":
            usage |= compiled_usage(module, header.name)
        return Measurement(header, Outcome.OK, "", self._worker.is_warm, timing, usage=usage)

    def race(self, problem: str, headers: Sequence[Header]) -> list[Timing] | Measurement:
        self.compile(headers, None)
        modules = {header.name: self._builder.module_of(header) for header in headers}
        try:
            return self._worker.race(problem, modules)
        except KernelError as error:
            for header in headers:
                try:
                    self._worker.race(problem, {header.name: modules[header.name]})
                except KernelError as own:
                    return Measurement(header, own.outcome, str(own))
            raise MachineError(f"the finalists pass alone, but not together: {error}") from error

    def interrupt(self) -> None:
        self._worker.interrupt()
        self._builder.cancel()

    def close(self) -> None:
        self._worker.stop()


def local_runners(
    target: Target, timeout: float, cleanup: contextlib.ExitStack, only: int | None = None
) -> list[Runner]:
    """One for each device here that runs the target's code, or for that with the number `only`."""
    seats = seats_for(target) if only is None else [seat_of(target.platform, only)]
    builder = cleanup.enter_context(ModuleBuilder(toolchain_for(target)))
    # It takes longer than a batch of kernels, so it starts before those are even rendered.
    ahead = cleanup.enter_context(Pool(1))
    program = ahead.submit(_worker_program, target)
    runners: list[Runner] = []
    for device, environment in seats:
        runners.append(LocalRunner(target, device, environment, builder, program, timeout))
        cleanup.callback(runners[-1].close)
    return runners
