"""Arguments, as every family of operators reads them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

import torch
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from tilewright.arrays import images
from tilewright.errors import InputError
from tilewright.torch.layers import TorchTensor, may_have_tangents

PerAxis = int | Sequence[int]

_MOST_REMEMBERED = 1024
_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")


class Form(NamedTuple):
    """What a tensor's gradient must look like."""

    shape: Sequence[int]
    dtype: Any
    layout: str


def layout_of(x: TorchTensor) -> str:
    return images.layout_of(x.shape, x.stride())


def in_layout(x: TorchTensor, layout: str) -> TorchTensor:
    """Packed. It is copied only if it is not yet."""
    if not layout.endswith("c"):
        return x.contiguous()
    moved = x.movedim(1, -1)
    return x if moved.is_contiguous() else moved.contiguous().movedim(-1, 1)


def packed_like(like: TorchTensor, shape: Sequence[int], layout: str, dtype: object) -> TorchTensor:
    order = [0, *range(2, len(shape)), 1] if layout.endswith("c") else list(range(len(shape)))
    return torch.empty_permuted(shape, order, dtype=dtype, device=like.device)


def remembered(read: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
    """For a function of numbers, words and lists, whose result nobody changes."""
    known: dict[str, _Result] = {}

    def recall(*arguments: _Given.args, **keywords: _Given.kwargs) -> _Result:
        if torch.compiler.is_compiling() or is_in_torch_dispatch_mode():  # Sizes may be symbols.
            return read(*arguments, **keywords)
        key = repr((arguments, keywords))
        if (result := known.get(key)) is None:
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            result = known[key] = read(*arguments, **keywords)
        return result

    return recall


def per_axis(name: str, value: PerAxis | None, axes: int) -> list[int]:
    if value is None:
        return []
    values = list(value) if isinstance(value, list | tuple) else [value]
    if len(values) not in (1, axes) or not all(isinstance(x, int | torch.SymInt) for x in values):
        raise InputError(f"{name} must be a whole number, or {axes} of them, not {value!r}")
    return values * (axes // len(values))  # type: ignore[return-value]


def padding(
    axes: int, pad: PerAxis | None, left: PerAxis | None, right: PerAxis | None
) -> tuple[list[int], list[int]]:
    """Left and right. A side that is not given is empty."""
    if pad is None:
        return per_axis("pad_left", left, axes), per_axis("pad_right", right, axes)
    if left is not None or right is not None:
        raise InputError("pad sets both sides, so it conflicts with pad_left and pad_right")
    return per_axis("pad", pad, axes), per_axis("pad", pad, axes)


def refuse_tangents(*tensors: TorchTensor) -> None:
    """Any may be None."""
    unpack = torch.autograd.forward_ad.unpack_dual
    if may_have_tangents() and any(
        x is not None and unpack(x).tangent is not None for x in tensors
    ):
        raise InputError("Tilewright's operators have no forward-mode derivative")


def stored_once(x: TorchTensor) -> TorchTensor:
    """Inductor would otherwise compute it anew for each operator that reads it."""
    is_compiled = isinstance(x, FunctionalTensor) and not torch.is_grad_enabled()
    if not is_compiled or not all(isinstance(step, int) for step in x.stride()):
        return x
    from torch._inductor.inductor_prims import force_stride_order  # Slow to import.

    return force_stride_order(x, x.stride())
