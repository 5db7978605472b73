"""The little that the array functions need of NumPy and PyTorch, behind one interface."""

import functools
import importlib
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from tilewright import forks
from tilewright.devices import choose_target, probe, seat_of
from tilewright.errors import InputError
from tilewright.ops.problem import Tensor
from tilewright.targets import Target

Array = Any  # Of either library. PyTorch is imported only by those who pass its tensors.
Maker = Callable[[], Array]
Runner = Callable[..., int]

LONG_NAMES = {
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp8_e4m3": "float8_e4m3fn",
    "fp8_e5m2": "float8_e5m2",
    "fp8_e4m3fnuz": "float8_e4m3fnuz",
    "fp8_e5m2fnuz": "float8_e5m2fnuz",
}
_SHORT_NAMES = {long: short for short, long in LONG_NAMES.items()}


class Place(NamedTuple):
    """Where an array lives."""

    target: Target
    product: str
    number: int


class View(NamedTuple):
    """An array but for its address and its contents."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements.
    place: Place


class Library(Protocol):
    @property
    def address(self) -> Callable[[Array], int]: ...

    def usable(self, array: Array) -> Array:
        """The array itself, or a copy if no pointer and strides describe it."""

    def view(self, array: Array) -> View: ...

    def signature(self, array: Array) -> tuple[object, ...]:
        """Quick to get, and equal only where `usable` and `view` make the same of two arrays."""

    def maker(self, tensor: Tensor, like: Array) -> Maker:
        """Of empty arrays on the device of `like`, which it does not keep alive."""

    def number(self, value: float, like: Array) -> Array:
        """As one fp32, made without waiting for the device."""

    def claim(self, out: Array) -> None:
        """Says that it is about to be written. Raises InputError if it cannot be."""

    def runner(self, place: Place, run: Runner) -> Runner:
        """Calls `run` with the device as the current one, and its stream as a third argument."""


@functools.cache
@forks.postponed()
def _processor() -> Place:
    return Place(choose_target("cpu"), probe("cpu").product, 0)


def _numpy_dtype(name: str) -> np.dtype[Any]:
    if hasattr(np, name):
        return np.dtype(name)
    try:
        return cast("np.dtype[Any]", np.dtype(getattr(importlib.import_module("ml_dtypes"), name)))
    except ImportError:
        raise InputError(f"NumPy has no {name}; install ml_dtypes") from None


def _on_the_processor(run: Runner) -> Runner:
    return lambda plan, buffers: run(plan, buffers, None)


class _NumPy:
    address: Callable[[Array], int] = operator.attrgetter("ctypes.data")

    def usable(self, array: Array) -> Array:
        whole_steps = all(step >= 0 and step % array.itemsize == 0 for step in array.strides)
        if whole_steps and array.flags.aligned and array.dtype.isnative:
            return array
        return array.astype(array.dtype.newbyteorder("="), order="K")

    def view(self, array: Array) -> View:
        strides = tuple(step // array.itemsize for step in array.strides)
        name = array.dtype.name
        return View(_SHORT_NAMES.get(name, name), array.shape, strides, _processor())

    def signature(self, array: Array) -> tuple[object, ...]:
        return type(array), array.dtype, array.shape, array.strides, array.flags.aligned

    def maker(self, tensor: Tensor, like: Array) -> Maker:
        dtype = _numpy_dtype(LONG_NAMES.get(tensor.dtype, tensor.dtype))
        strides = [step * dtype.itemsize for step in tensor.strides]
        return lambda: np.ndarray(tensor.shape, dtype, np.empty(tensor.bytes, np.uint8), 0, strides)

    def number(self, value: float, like: Array) -> Array:
        return np.full(1, value, np.float32)

    def claim(self, out: Array) -> None:
        if not out.flags.writeable:
            raise InputError("out is read-only")

    def runner(self, place: Place, run: Runner) -> Runner:
        return _on_the_processor(run)


@functools.cache
def _torch_place(kind: str, number: int | None) -> Place:
    if kind == "cpu":
        return _processor()
    if kind != "cuda" or number is None:
        raise InputError(f"tensors must be on the CPU or a GPU, not on '{kind}'")
    torch = sys.modules["torch"]
    platform = "hip" if torch.version.hip else "cuda"
    # Winners are stored under the probe's name, and PyTorch may have another for the same card.
    with forks.postponed():
        gpu = seat_of(platform, number).device
    return Place(Target.named(f"{platform}:{gpu.architecture}"), gpu.product, number)


def torch_place(tensor: Array) -> Place:
    return _torch_place(tensor.device.type, tensor.device.index)


def torch_view(tensor: Array, place: Place) -> View:
    name = str(tensor.dtype).removeprefix("torch.")
    return View(_SHORT_NAMES.get(name, name), tuple(tensor.shape), tensor.stride(), place)


class _Torch:
    """It allocates and finds the stream as Inductor's code does, since the public ways are slow."""

    @property
    def address(self) -> Callable[[Array], int]:
        return cast("Callable[[Array], int]", sys.modules["torch"].Tensor.data_ptr)

    def usable(self, array: Array) -> Array:
        if array.layout != sys.modules["torch"].strided:
            raise InputError(f"tensors must be dense, not {array.layout}")
        return array.resolve_neg()

    def view(self, array: Array) -> View:
        return torch_view(array, torch_place(array))

    def signature(self, array: Array) -> tuple[object, ...]:
        return array.dtype, array.shape, array.stride(), array.device, array.layout, array.is_neg()

    def maker(self, tensor: Tensor, like: Array) -> Maker:
        torch = sys.modules["torch"]
        dtype = getattr(torch, LONG_NAMES.get(tensor.dtype, tensor.dtype))
        shape, strides, guards = tensor.shape, tensor.strides, torch._C._dynamo.guards
        if like.is_cpu:
            return functools.partial(guards._empty_strided_cpu, shape, strides, dtype)
        device, number, current = like.device, like.device.index, torch._C._cuda_getDevice

        def make() -> Array:
            if current() == number:
                return guards._empty_strided_cuda(shape, strides, dtype)
            return torch.empty_strided(shape, strides, dtype=dtype, device=device)

        return make

    def number(self, value: float, like: Array) -> Array:
        return like.new_full((1,), value, dtype=sys.modules["torch"].float32)

    def claim(self, out: Array) -> None:
        sys.modules["torch"].autograd.graph.increment_version(out)

    def runner(self, place: Place, run: Runner) -> Runner:
        if place.target.platform == "cpu":
            return _on_the_processor(run)
        torch, number = sys.modules["torch"], place.number
        current, stream_of = torch._C._cuda_getDevice, torch._C._cuda_getCurrentRawStream

        def enqueue(plan: object, buffers: bytes) -> int:
            if current() == number:
                return run(plan, buffers, stream_of(number))
            with torch.cuda.device(number):
                return run(plan, buffers, stream_of(number))

        return enqueue


_NUMPY, _TORCH = _NumPy(), _Torch()


def library_of(array: Array) -> Library:
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        return _TORCH
    if isinstance(array, np.ndarray) and not isinstance(array, np.ma.MaskedArray):
        return _NUMPY
    raise InputError(f"expected a NumPy array or a PyTorch tensor, not {type(array).__name__}")


class Operands(NamedTuple):
    library: Library
    arrays: list[Array]
    views: tuple[View, ...]

    @classmethod
    def of(cls, given: Sequence[Array]) -> "Operands":
        library = library_of(given[0])
        if any(library_of(array) is not library for array in given[1:]):
            raise InputError("the arrays must be all NumPy's or all PyTorch's")
        arrays = [library.usable(array) for array in given]
        views = tuple(map(library.view, arrays))
        if any(view.place != views[0].place for view in views):
            raise InputError("the arrays must be on one device")
        return cls(library, arrays, views)

    def view_of_out(self, out: Array | None) -> View | None:
        if out is None:
            return None
        both = Operands.of([self.arrays[0], out])
        if both.arrays[1] is not out:
            raise InputError("out must be aligned and in native order, with no negative stride")
        return both.views[1]
