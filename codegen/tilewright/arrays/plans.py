"""Runs a problem on arrays, through the plan code that an exported library uses."""

import ctypes
import functools
import math
import os
import struct
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tilewright import forks
from tilewright.arrays.libraries import Array, Operands, Place, View
from tilewright.compiler.modules import ModuleBuilder, build_plan_library, load_kernel, load_library
from tilewright.compiler.render import render
from tilewright.errors import InputError, MachineError
from tilewright.ops.kernel import Kernel
from tilewright.ops.problem import MAX_STEPS, MAX_TENSORS, Problem, ProblemError, Tensor
from tilewright.results.store import DEFAULT_STORE
from tilewright.targets import Target
from tilewright.toolchain import toolchain_in_process
from tilewright.tune.choice import choose, choose_all

_INVALID_ARGUMENT = 1
_VECTOR_BYTES = 16


@functools.cache
def _runtime(target: Target) -> ctypes.CDLL:
    runtime = load_library(build_plan_library(toolchain_in_process(target)))
    runtime.tw_last_error.restype = ctypes.c_char_p
    runtime.tw_plan_workspace_bytes.restype = ctypes.c_size_t
    runtime.tw_plan_run.argtypes = (ctypes.c_void_p,) * 3
    return runtime


def _is_laid_out_as(view: View, tensor: Tensor) -> bool:
    """From the last axis on, since a GEMM's batch of one has none."""
    axes = zip(view.shape[::-1], view.strides[::-1], tensor.strides[::-1], strict=False)
    return all(length <= 1 or actual == wanted for length, actual, wanted in axes)


def check_view(name: str, view: View, shape: tuple[int, ...], dtype: str) -> None:
    if view.shape != shape:
        raise InputError(f"{name} has shape {view.shape}, but must have {shape}")
    if view.dtype != dtype:
        raise InputError(f"{name} is {view.dtype}, but must be {dtype}")


def writing_to(problem: Problem, out: View | None, batch: tuple[int, ...] = ()) -> Problem:
    """`batch` is an axis of one that the array has and the problem has not."""
    if out is None:
        return problem
    check_view("out", out, batch + problem.outputs[0].shape, problem.outputs[0].dtype)
    if _is_laid_out_as(out, problem.outputs[0]) or 0 in out.shape:
        return problem
    return Problem.of({**problem.settings, "output_strides": out.strides})


class Plan:
    def __init__(self, problem: Problem, kernel: Kernel, place: Place) -> None:
        self.problem = problem
        self.kernel = kernel
        self.runtime = _runtime(place.target)
        self.handle = ctypes.c_void_p()
        loaded = load_kernel(toolchain_in_process(place.target), render(kernel))
        handle = ctypes.byref(self.handle)
        if status := self.runtime.tw_plan_with_kernel(problem.task, loaded, handle):
            raise self.error(status)
        # Exit handlers and daemon threads may still run it.
        weakref.finalize(self, self.runtime.tw_plan_destroy, self.handle).atexit = False
        self.workspace_bytes = int(self.runtime.tw_plan_workspace_bytes(self.handle))

    def error(self, status: int) -> Exception:
        kind = InputError if status == _INVALID_ARGUMENT else MachineError
        return kind(self.runtime.tw_last_error().decode())

    def run(self, operands: Operands, out: Array | None = None) -> list[Array]:
        """The operands must have the shapes and types of the problem's inputs.

        `out` must be laid out as its first output.
        """
        return Launch(self, operands, operands.arrays).run(self, operands.arrays, out)


def _buffers_format(inputs: int, outputs: int) -> struct.Struct:
    """Of a tw_buffers with so many addresses, and zeros for the rest. ctypes is slower to fill."""

    def addresses(count: int, room: int) -> str:
        return f"{count}P{(room - count) * struct.calcsize('P')}x"

    first = min(inputs, MAX_TENSORS)
    tensors = addresses(first, MAX_TENSORS) + addresses(outputs, MAX_TENSORS)
    return struct.Struct(f"N{tensors}PN{addresses(inputs - first, MAX_STEPS)}")


def _with_batch(tensor: Tensor, batch: tuple[int, ...]) -> Tensor:
    strides = (math.prod(tensor.shape),) * len(batch) + tensor.strides
    return Tensor(tensor.dtype, batch + tensor.shape, strides, tensor.bytes * math.prod(batch))


def _realigned(tensor: Array, address: int, wanted: Tensor) -> Array:
    """All that a tensor of PyTorch's spans, in memory that starts on a vector."""
    if address % _VECTOR_BYTES == 0 or len(wanted.shape) < 2:
        return tensor
    return tensor.detach().as_strided((wanted.bytes // tensor.itemsize,), (1,)).clone()


def _needs_whole_vectors(plan: Plan, place: Place) -> bool:
    """Off them, the generic kernel would run, whose product takes far longer than a copy."""
    return place.target.platform != "cpu" and plan.problem.op.startswith(("conv", "gemm"))


class Launch:
    """All that running a plan on arrays of one kind takes, but for the arrays."""

    def __init__(
        self, plan: Plan, operands: Operands, given: Sequence[Array], batch: tuple[int, ...] = ()
    ) -> None:
        """`operands` was made of `given`. `batch` is an axis of 0 or 1 to give the output."""
        (library, usable, views), problem = operands, plan.problem
        self.plan = weakref.ref(plan)  # It is gone once `plan_for` has forgotten it.
        self._library, self._address = library, library.address
        self._enqueue = library.runner(views[0].place, plan.runtime.tw_plan_run)
        self._copies = [
            (number, library.maker(tensor, usable[0]))
            for number, tensor in enumerate(problem.inputs)
            if usable[number] is not given[number] or not _is_laid_out_as(views[number], tensor)
        ]
        outputs = (library.maker(_with_batch(x, batch), usable[0]) for x in problem.outputs)
        self._make_first, *self._make_others = outputs
        size = plan.workspace_bytes
        self._make_workspace = library.maker(Tensor("uint8", (size,), (1,), size), usable[0])
        layout = _buffers_format(len(problem.inputs), len(problem.outputs))
        self._pack = functools.partial(layout.pack, layout.size)
        self._is_idle = batch == (0,)
        self._needs_whole_vectors = _needs_whole_vectors(plan, views[0].place)

    def run(self, plan: Plan, arrays: Sequence[Array], out: Array | None) -> list[Array]:
        """Every call comes through here, so the usual one skips all that it can."""
        if out is None:
            outputs = [self._make_first()]
        else:
            self._library.claim(out)
            outputs = [out]
        for make in self._make_others:
            outputs.append(make())
        if self._is_idle:
            return outputs
        if self._copies:
            arrays = self._copied(arrays)
        address = self._address
        fields = [*map(address, arrays)]
        if self._needs_whole_vectors and math.gcd(*fields) % _VECTOR_BYTES:
            arrays = [*map(_realigned, arrays, fields, plan.problem.inputs)]
            fields = [*map(address, arrays)]

        size = plan.workspace_bytes
        workspace = self._make_workspace() if size else None
        written = [*map(address, outputs), address(workspace) if size else 0, size]
        fields[MAX_TENSORS:MAX_TENSORS] = written
        if status := self._enqueue(plan.handle, self._pack(*fields)):
            raise plan.error(status)
        return outputs

    def _copied(self, arrays: Sequence[Array]) -> list[Array]:
        inputs = list(arrays)
        for number, make in self._copies:
            inputs[number] = make()
            inputs[number][...] = arrays[number]
        return inputs


@forks.postponed()
def problem_of(settings: Mapping[str, object]) -> Problem:
    """Indices of no given type are 64 bits wide where 32 are too few."""
    try:
        return Problem.of(settings)
    except ProblemError as error:
        if error.key != "index_dtype" or "index_dtype" in settings:
            raise
        return Problem.of({**settings, "index_dtype": "int64"})


def store_path() -> Path:
    return Path(os.environ.get("TILEWRIGHT_DB") or DEFAULT_STORE)


def _kernel_for(problem: Problem, place: Place) -> Kernel:
    return choose(problem, place.target, place.product, store_path()).kernel


@functools.lru_cache(maxsize=4096)
@forks.postponed()
def plan_for(problem: Problem, place: Place) -> Plan:
    """Chooses once for the process, or until `choose_anew`."""
    return Plan(problem, _kernel_for(problem, place), place)


@forks.postponed()
def compile_ahead(kernels: Iterable[Kernel], place: Place) -> None:
    """Together, which is far quicker than each on its first use."""
    with ModuleBuilder(toolchain_in_process(place.target)) as builder:
        builder.start(map(render, kernels))
        _runtime(place.target)
        builder.wait()


@forks.postponed()
def compile_for(problems: Iterable[Problem], place: Place) -> None:
    choices = choose_all([*dict.fromkeys(problems)], place.target, place.product, store_path())
    compile_ahead([choice.kernel for choice in choices], place)


def choose_anew(problems: Iterable[Problem], place: Place) -> None:
    """Forgets all plans, and compiles for these problems."""
    plan_for.cache_clear()
    compile_for(problems, place)
