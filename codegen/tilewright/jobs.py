"""Programs, and threads that run them, which stop at once when their results are not wanted."""

import contextlib
import functools
import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, Self, TypeVar

from tilewright.errors import MachineError

_In = TypeVar("_In")
_Out = TypeVar("_Out")
_INTERRUPTED = "the work was interrupted"


class _Thread(threading.local):
    pools: tuple["Pool", ...] = ()  # Its own, that of the thread which made that, and so on.


_thread = _Thread()
_running: dict[subprocess.Popen[str], tuple["Pool", ...]] = {}


class Pool:
    """Leaving its `with`, as Ctrl-C does, cancels what is not done.

    A ThreadPoolExecutor would refuse all work once the main thread has returned, though a server's
    other threads go on from there. These threads last until the pool is cancelled, even if idle,
    since the tuner's worker is killed when the thread that started it ends.
    """

    def __init__(self, threads: int) -> None:
        self.is_cancelled = False
        self._most_threads = threads
        self._pools = (self, *_thread.pools)
        self._change = threading.Condition()
        self._waiting: deque[tuple[Future[Any], Callable[[], object]]] = deque()
        self._threads: list[threading.Thread] = []
        self._idle = 0

    def submit(self, work: Callable[..., _Out], *arguments: object) -> Future[_Out]:
        future: Future[_Out] = Future()
        with self._change:
            if self.is_cancelled:
                raise MachineError(_INTERRUPTED)
            self._waiting.append((future, functools.partial(work, *arguments)))
            self._change.notify()
            if len(self._waiting) > self._idle and len(self._threads) < self._most_threads:
                thread = threading.Thread(target=self._serve, daemon=True)
                thread.start()
                self._threads.append(thread)
        return future

    def map(self, work: Callable[[_In], _Out], items: Iterable[_In]) -> Iterator[_Out]:
        return map(_result_of, [self.submit(work, each) for each in items])

    def _serve(self) -> None:
        _thread.pools = self._pools
        while True:
            with self._change:
                self._idle += 1
                self._change.wait_for(lambda: self._waiting or self.is_cancelled)
                self._idle -= 1
                if not self._waiting:
                    return
                future, work = self._waiting.popleft()
            _fulfil(future, work)

    def cancel(self) -> None:
        """From any thread. Kills the programs of its threads and their pools, and takes no more."""
        with self._change:
            self.is_cancelled = True
            for future, _ in self._waiting:
                future.cancel()
            self._change.notify_all()
        for process, pools in _running.copy().items():
            if self in pools:
                _kill(process)

    def close(self) -> None:
        """Cancels, and waits for the work that is under way."""
        self.cancel()
        for thread in self._threads:
            thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _fulfil(future: Future[_Out], work: Callable[[], _Out]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)


def _result_of(future: Future[_Out]) -> _Out:
    """Wakes now and then, since a Ctrl-C that lands on another thread would not end the wait."""
    while not future.done():
        wait([future], timeout=0.2)
    return future.result()


def _kill(process: subprocess.Popen[str]) -> None:
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def raise_if_cancelled() -> None:
    if any(pool.is_cancelled for pool in _thread.pools):
        raise MachineError(_INTERRUPTED)


def run_program(command: Sequence[str | Path], environment: Mapping[str, str]) -> tuple[int, str]:
    """Its exit status, and all that it printed."""
    raise_if_cancelled()
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env={**os.environ, **environment},
            process_group=0,  # So that it can be stopped together with the programs that it runs.
        )
    except OSError as error:
        raise MachineError(f"{command[0]} cannot be started: {error.strerror}") from error
    with process:
        try:
            _running[process] = _thread.pools
            raise_if_cancelled()  # It may have come while the program was starting.
            printed = process.communicate()[0]
        finally:
            _kill(process)
            _running.pop(process, None)
    return process.returncode, printed
