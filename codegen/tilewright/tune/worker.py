"""The Python end of benchmark/worker.c."""

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO

from tilewright.errors import MachineError
from tilewright.results.records import Outcome, Timing, Usage

# A check may take this many times as long as the generic kernel took to make its answers.
_PATIENCE = 10
_LONGEST_DETAIL = 2000


class KernelError(Exception):
    """A kernel did not pass. The message tells how."""

    def __init__(self, outcome: Outcome, detail: str) -> None:
        super().__init__(detail)
        self.outcome = outcome


class Worker:
    """Starts its process when needed, and again after a kernel has brought it down."""

    def __init__(
        self, program: Callable[[], Path], environment: Mapping[str, str], timeout: float
    ) -> None:
        self._program = program
        self._environment = environment
        self._is_interrupted = False
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._errors: IO[bytes] | None = None
        self._problem: str | None = None
        self._modules: dict[str, Path] = {}
        self._allowance = timeout
        self._floor_us = 0.0
        self.is_warm = False

    def interrupt(self) -> None:
        """From any thread. The call that is under way fails, and so does every later one."""
        self._is_interrupted = True
        if process := self._process:
            process.kill()

    def stop(self) -> None:
        if self._process and self._errors:
            self._process.kill()
            with contextlib.suppress(BrokenPipeError):
                self._process.communicate()
            self._errors.close()
        self._process = self._errors = self._problem = None
        self._modules.clear()

    def try_kernel(
        self, problem: str, name: str, module: Path, too_slow_us: float
    ) -> tuple[Timing, Usage] | tuple[None, None]:
        """Checks a kernel, and then times it unless it is simulated."""
        self.prepare(problem, {name: module})
        if not (answer := self._ask(f"try {name} {too_slow_us}", self._allowance)):
            return None, None
        time_us, spread, usage = answer.split(maxsplit=2)
        return Timing(float(time_us), float(spread), self._floor_us), Usage(**json.loads(usage))

    def race(self, problem: str, modules: Mapping[str, Path]) -> list[Timing]:
        """Times the named kernels and the floor, shuffled and interleaved."""
        self.prepare(problem, modules)
        answer = self._ask(f"race {' '.join(modules)}", self._allowance * (len(modules) + 1))
        floor_us, _, *numbers = map(float, answer.split())
        return [Timing(*pair, floor_us) for pair in zip(numbers[::2], numbers[1::2], strict=True)]

    def prepare(self, problem: str, modules: Mapping[str, Path]) -> None:
        """Makes the problem's data and answers, and loads the modules, unless that is done."""
        try:
            if self._problem != problem:
                self._problem, started = None, time.monotonic()
                numbers = list(map(float, self._ask(f"problem {problem}", None).split()))
                self._floor_us, self.is_warm = (
                    (numbers[0], bool(numbers[1])) if numbers else (0, False)
                )
                self._allowance = self._timeout + _PATIENCE * (time.monotonic() - started)
                self._problem = problem
            for name, module in modules.items():
                # The module that was loaded last is searched first.
                if (
                    module not in self._modules.values()
                    or self._modules.get(name, module) != module
                ):
                    self._ask(f"load {module}", None)
                self._modules[name] = module
        except KernelError as error:
            raise MachineError(f"the worker failed before it ran a candidate: {error}") from error

    def _start(self) -> subprocess.Popen[bytes]:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        # In a session of its own, so that Ctrl-C is not taken for a kernel's crash.
        self._process = subprocess.Popen(
            [self._program()],
            env={**os.environ, **self._environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=True,
        )
        return self._process

    def _ask(self, command: str, seconds: float | None) -> str:
        process = self._process or self._start()
        if self._is_interrupted:
            raise MachineError("tuning was interrupted")
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):  # Then the answer is empty too.
            process.stdin.write(os.fsencode(command) + b"\n")
            process.stdin.flush()
        if not select.select([process.stdout], [], [], seconds)[0]:
            self.stop()
            raise KernelError(Outcome.TIMED_OUT, f"no answer within {seconds:.1f} s")
        word, _, rest = process.stdout.readline().decode(errors="replace").strip().partition(" ")
        if word == "ok":
            return rest
        if word in (Outcome.WRONG, Outcome.UNSUPPORTED):
            raise KernelError(Outcome(word), rest)
        # After a fault on a GPU, every later call in the process fails too.
        failure = self._failure(process, word, rest)
        self.stop()
        raise failure

    def _failure(self, process: subprocess.Popen[bytes], word: str, reason: str) -> Exception:
        if word:
            return MachineError(reason) if word == "fault" else KernelError(Outcome.CRASHED, reason)
        status = process.wait()
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        if -status in (signal.SIGKILL, signal.SIGTERM):
            return MachineError(f"the worker was stopped from outside ({ending}); is memory short?")
        assert self._errors
        self._errors.seek(0)
        printed = self._errors.read(_LONGEST_DETAIL).decode(errors="replace").strip("=\n ")
        return KernelError(Outcome.CRASHED, f"{ending}: {printed}" if printed else str(ending))
