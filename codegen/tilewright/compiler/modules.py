"""Compiles kernels into modules that a running program can load.

A compiler takes seconds to start and a fraction of one for a kernel, so kernels are compiled in
batches. The cache still knows each kernel alone: its entry is a link to the batch that holds it.
"""

import ctypes
import functools
import itertools
import math
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path
from types import TracebackType
from typing import Self

from tilewright import cache, resources, toolkits
from tilewright.compiler.render import Header, render_generics, render_template
from tilewright.errors import MachineError
from tilewright.jobs import Pool
from tilewright.toolchain import CORES, CompileError, Toolchain, headers_digest

LARGEST_BATCH = 25
_MODULE_FRAME = ("templates/module.c.j2", "benchmark/watch.h", "benchmark/main_launch.h")

Compiled = dict[str, Path | CompileError]


def batch_sizes(count: int, cores: int, *, hurries_first: bool) -> list[int]:
    """Even ones that keep every core busy to the end.

    With `hurries_first`, those of a single round grow from half that size to three halves of it.
    They then end one after another, and give a device work while the rest compile.
    """
    batches = min(count, cores * math.ceil(count / (cores * LARGEST_BATCH)))
    sizes = [(count + i) // batches for i in range(batches)]
    for i in range(batches // 2 if hurries_first and batches == cores else 0):
        moved = sizes[i] * (batches - 1 - 2 * i) // (2 * batches)
        sizes[i], sizes[-1 - i] = sizes[i] - moved, sizes[-1 - i] + moved
    return sizes


def build_plan_library(toolchain: Toolchain) -> Path:
    """A shared library that runs loaded kernels through the plan code of an export."""
    groups = ("problem", "device_sources", "plan")
    host = [path for group in groups for path in toolchain.sources(group)]
    return toolchain.build(host, [cache.cached_text(render_generics(), ".c")], shared=True)


def build_with_benchmark(toolchain: Toolchain, *sources: str, shared: bool) -> Path:
    """Builds host sources together with the checker, the timer and all that they rest on."""
    groups = ("problem", "device_sources", "benchmark")
    host = [path for group in groups for path in toolchain.sources(group)]
    kernels = [cache.cached_text(render_generics(), ".c"), *resources.files("benchmark/sweep.c")]
    kernels += toolchain.sources("kernel_sources")
    return toolchain.build(host + resources.files(*sources), kernels, shared=shared)


def load_library(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        message = f"compiled code cannot be loaded: {error}"
        if loaded := toolkits.loaded_hip_runtime():
            ours = toolkits.find_runtime("hip")
            message += (
                f". It was compiled for {ours.library if ours else 'another HIP'}, but this "
                f"process has {loaded}; set ROCM_PATH to a ROCm of that version"
            )
        raise MachineError(message) from error


def load_kernel(toolchain: Toolchain, header: Header) -> ctypes.c_void_p:
    """Compiles a kernel if need be, loads it into this process, and returns its tw_kernel."""
    with ModuleBuilder(toolchain) as builder:
        lookup = load_library(builder.module_of(header)).tw_module_kernel
    lookup.restype = ctypes.c_void_p
    return ctypes.c_void_p(lookup(header.name.encode()))


class ModuleBuilder:
    """Compiles on all cores, in the background."""

    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._pool = Pool(CORES)
        self._lock = threading.Lock()
        self._batches: dict[str, Future[Compiled]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._pool.close()

    def cancel(self) -> None:
        """Drops what is not compiled yet, and takes no more."""
        self._pool.cancel()

    def start(self, headers: Iterable[Header], *, hurries_first: bool = False) -> None:
        """Begins to compile those that are not in the cache, roughly in this order."""
        with self._lock:
            # Kernels of one name cannot share a batch. A second is compiled when asked for.
            wanted = {
                header.name: header
                for header in headers
                if header.digest not in self._batches and not self._cached_module(header)
            }
            missing = iter(wanted.values())
            for size in batch_sizes(len(wanted), CORES, hurries_first=hurries_first):
                self._submit(list(itertools.islice(missing, size)))

    def _submit(self, batch: Sequence[Header]) -> None:
        future = self._pool.submit(self._compile, batch)
        self._batches |= {header.digest: future for header in batch}

    def wait(self, seconds: float | None = None) -> None:
        for batch in list(self._batches.values()):
            started = time.monotonic()
            batch.result(seconds)
            seconds = seconds and max(seconds - (time.monotonic() - started), 0)

    def module_of(self, header: Header, seconds: float | None = None) -> Path:
        """Raises CompileError if the kernel is at fault, and TimeoutError after `seconds`."""
        if header.digest not in self._batches and (module := self._cached_module(header)):
            return module
        with self._lock:
            if header.digest not in self._batches:
                self._submit([header])
        outcome = self._batches[header.digest].result(seconds)[header.digest]
        if isinstance(outcome, CompileError):
            raise outcome
        return outcome

    def _key(self, *headers: Header) -> str:
        digests = (header.digest for header in headers)
        tools = (self._toolchain.kernel.identity, *self._toolchain.link_flags)
        return cache.digest(*tools, headers_digest(*_MODULE_FRAME), *digests)

    def _cached_module(self, header: Header) -> Path | None:
        return cache.find(self._key(header), ".kernel")

    def _compile(self, batch: Sequence[Header]) -> Compiled:
        try:
            module = cache.cached(self._key(*batch), ".so", functools.partial(self._make, batch))
        except CompileError as error:
            if len(batch) == 1:
                return {batch[0].digest: error}
            half = len(batch) // 2
            return self._compile(batch[:half]) | self._compile(batch[half:])
        for header in batch:
            cache.link(self._key(header), ".kernel", module)
        return {header.digest: module for header in batch}

    def _make(self, batch: Sequence[Header], module: Path) -> None:
        source, compiled = module.with_suffix(".c"), module.with_suffix(".o")
        source.write_text(render_template("module.c.j2", headers=batch), encoding="utf-8")
        self._toolchain.kernel.run("-c", source, "-o", compiled)
        self._toolchain.link([compiled], module, shared=True)
