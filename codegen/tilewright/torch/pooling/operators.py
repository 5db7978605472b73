"""The operators tilewright::pool and tilewright::pool_backward, with shapes and gradients."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from tilewright.arrays import pool as arrays
from tilewright.arrays.images import spatial_rank
from tilewright.arrays.libraries import View
from tilewright.errors import InputError
from tilewright.ops.problem import Problem, settings_of
from tilewright.torch.arguments import (
    PerAxis,
    layout_of,
    packed_like,
    padding,
    per_axis,
    refuse_tangents,
)
from tilewright.torch.custom import custom_operator
from tilewright.torch.layers import TorchTensor, is_recorded

MOST_WINDOW_TAPS = 255

_GEOMETRY = (
    "str mode, int[] window, int[] stride, int[] dilation, int[] pad_left, int[] pad_right, "
    "int[] output_size, bool ceil_mode, bool count_include_pad, bool propagate_nan, str index"
)


class Pooling(NamedTuple):
    """The arguments that both operators end with. Either of window and output_size is empty."""

    mode: str
    window: list[int]
    stride: list[int]
    dilation: list[int]
    pad_left: list[int]
    pad_right: list[int]
    output_size: list[int]
    ceil_mode: bool
    count_include_pad: bool
    propagate_nan: bool
    index: str  # type: ignore[assignment]  # none, plane, tensor or window

    def keywords(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value != []}

    def pooled_sizes(self, sizes: Sequence[int]) -> list[int]:
        """As the runtime works them out, but also for the symbolic sizes of torch.compile."""
        pooled = list(self.output_size)
        for axis, window in enumerate(self.window):
            size, stride, left = sizes[axis], self.stride[axis], self.pad_left[axis]
            room = size + left + self.pad_right[axis] - (window - 1) * self.dilation[axis] - 1
            last = (room + (stride - 1 if self.ceil_mode else 0)) // stride
            pooled.append(last if self.ceil_mode and last * stride >= size + left else last + 1)
        return pooled

    def for_training(self) -> "Pooling":
        """With the indices that the backward pass needs, of one byte if that will do."""
        if self.mode == "avg" or self.index in ("plane", "window"):
            return self
        is_small = len(self.window) > 0 and math.prod(self.window) <= MOST_WINDOW_TAPS
        return Pooling(*self[:-1], "window" if is_small else "plane")


def forward_keywords(pooling: Pooling) -> dict[str, Any]:
    """Offsets are int64, as PyTorch's are."""
    is_offset = pooling.index in ("plane", "tensor")
    return pooling.keywords() | ({"index_dtype": "int64"} if is_offset else {})


def _forward(x: TorchTensor, *geometry: Any) -> tuple[TorchTensor, TorchTensor]:
    pooling = Pooling(*geometry)
    result = arrays.pool(x, **forward_keywords(pooling))
    return result if isinstance(result, tuple) else (result, x.new_empty(0, dtype=torch.uint8))


def _forward_problem(x: View, *geometry: Any) -> Problem:
    return arrays.forward_problem(x, settings_of(**forward_keywords(Pooling(*geometry))))


def _forward_shapes(x: TorchTensor, *geometry: Any) -> tuple[TorchTensor, TorchTensor]:
    pooling, layout = Pooling(*geometry), layout_of(x)
    shape = [*x.shape[:2], *pooling.pooled_sizes(x.shape[2:])]
    y = packed_like(x, shape, layout, x.dtype)
    if pooling.index == "none":
        return y, x.new_empty(0, dtype=torch.uint8)
    return y, packed_like(
        x, shape, layout, torch.uint8 if pooling.index == "window" else torch.int64
    )


def _backward(
    dy: TorchTensor,
    indices: TorchTensor,
    shape: list[int],
    layout: str,
    *geometry: Any,
) -> TorchTensor:
    pooling = Pooling(*geometry)
    # Autograd hands over slices and broadcasts, for which no kernel was tuned.
    if not (dy.movedim(1, -1) if layout.endswith("c") else dy).is_contiguous():
        dy = packed_like(dy, dy.shape, layout, dy.dtype).copy_(dy)
    given = None if pooling.index == "none" else indices
    return arrays.pool_backward(dy, shape, indices=given, layout=layout, **pooling.keywords())


def _backward_problem(
    dy: View, indices: View, shape: list[int], layout: str, *geometry: Any
) -> Problem:
    pooling = Pooling(*geometry)
    views = (dy,) if pooling.index == "none" else (dy, indices)
    given = settings_of(**pooling.keywords(), layout=layout)
    return Problem.of(arrays.backward_problem(views, tuple(shape), given).packed_settings)


def _backward_shapes(
    dy: TorchTensor, indices: TorchTensor, shape: list[int], layout: str, *_: object
) -> TorchTensor:
    return packed_like(dy, shape, layout, dy.dtype)


def _keep_for_gradient(ctx: Any, inputs: Sequence[Any], output: Sequence[TorchTensor]) -> None:
    x, pooling = inputs[0], Pooling(*inputs[1:])
    ctx.pooling, ctx.shape, ctx.layout = pooling.for_training(), x.shape, layout_of(x)
    ctx.has_indices = ctx.pooling.index == pooling.index
    ctx.save_for_backward(output[1] if ctx.has_indices else x)
    ctx.set_materialize_grads(False)  # Or each step would fill a tensor for that of the indices.


def _gradient(ctx: Any, dy: TorchTensor, _: None) -> tuple[TorchTensor, ...]:
    (kept,) = ctx.saved_tensors
    indices = kept if ctx.has_indices else _pool(kept.detach(), *ctx.pooling)[1]
    dx = None if dy is None else _pool_backward(dy, indices, ctx.shape, ctx.layout, *ctx.pooling)
    return (dx, *[None] * len(ctx.pooling))


def _plane_offsets(taps: TorchTensor, sizes: Sequence[int], pooling: Pooling) -> TorchTensor:
    """From positions in the window."""
    offsets = 0
    for axis, size in enumerate(sizes):
        tap = taps.long() // math.prod(pooling.window[axis + 1 :]) % pooling.window[axis]
        outputs = torch.arange(taps.shape[2 + axis], device=taps.device)
        starts = outputs.view(-1, *[1] * (len(sizes) - 1 - axis)) * pooling.stride[axis]
        offsets = offsets * size + starts - pooling.pad_left[axis] + tap * pooling.dilation[axis]
    return torch.where(taps == MOST_WINDOW_TAPS, -1, offsets)


def _keep_for_second_gradient(ctx: Any, inputs: Sequence[Any], output: TorchTensor) -> None:
    ctx.pooling = Pooling(*inputs[4:])
    ctx.save_for_backward(inputs[1])


def _second_gradient(ctx: Any, ddx: TorchTensor) -> tuple[TorchTensor, ...]:
    """The backward pass is linear in dy, so its transpose pools with the same choices."""
    (indices,), pooling = ctx.saved_tensors, ctx.pooling
    if pooling.mode == "avg":
        ddy = _pool(ddx, *pooling)[0]
    elif pooling.index == "tensor":
        raise InputError("a second derivative needs indices in the plane or the window")
    else:
        if pooling.index == "window":
            indices = _plane_offsets(indices, ddx.shape[2:], pooling)
        picked = ddx.flatten(2).gather(2, indices.flatten(2).clamp(min=0).long())
        ddy = picked.view(indices.shape).masked_fill(indices < 0, 0)
    return (ddy, *[None] * (3 + len(pooling)))


_pool = custom_operator(
    "pool",
    f"(Tensor x, {_GEOMETRY}) -> (Tensor, Tensor)",
    run=_forward,
    problem=_forward_problem,
    shapes=_forward_shapes,
    keep=_keep_for_gradient,
    gradient=_gradient,
)
_pool_backward = custom_operator(
    "pool_backward",
    f"(Tensor dy, Tensor indices, SymInt[] shape, str layout, {_GEOMETRY}) -> Tensor",
    run=_backward,
    problem=_backward_problem,
    shapes=_backward_shapes,
    keep=_keep_for_second_gradient,
    gradient=_second_gradient,
)


def pooling_of(
    axes: int,
    mode: str,
    window: PerAxis | None = None,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis | None = None,
    pad: PerAxis | None = None,
    pad_left: PerAxis | None = None,
    pad_right: PerAxis | None = None,
    output_size: PerAxis | None = None,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    propagate_nan: bool = True,
    index: bool | str = False,
) -> Pooling:
    if mode not in ("max", "min", "avg"):
        raise InputError(f"mode must be one of max, min, avg, not {mode!r}")
    if index not in (False, True, "plane", "tensor", "window"):
        raise InputError(f"index must be one of False, True, plane, tensor, window, not {index!r}")
    taps = per_axis("window", window, axes)
    left, right = padding(axes, pad, pad_left, pad_right)
    return Pooling(
        mode,
        taps,
        per_axis("stride", stride, axes) or list(taps),
        per_axis("dilation", dilation, axes) or [1] * len(taps),
        left or [0] * len(taps),
        right or [0] * len(taps),
        per_axis("output_size", output_size, axes),
        ceil_mode,
        count_include_pad,
        propagate_nan,
        index if isinstance(index, str) else "plane" if index else "none",
    )


def run_pooling(x: TorchTensor, pooling: Pooling) -> Any:
    if pooling.index != "none":
        return _pool(x, *pooling)
    actual = pooling.for_training() if is_recorded(x) else pooling
    return _pool(x, *actual)[0]


def pool(x: TorchTensor, mode: str, window: PerAxis | None = None, **keywords: Any) -> Any:
    """tilewright.pool, with autograd and under torch.compile. Offsets are always int64."""
    refuse_tangents(x)
    return run_pooling(x, pooling_of(spatial_rank(x.shape), mode, window, **keywords))
