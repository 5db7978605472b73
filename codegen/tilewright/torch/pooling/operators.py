"""The operators tilewright::pool and tilewright::pool_backward, with shapes and gradients."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from tilewright.arrays import pool as arrays
from tilewright.arrays.calls import Description
from tilewright.arrays.images import spatial_rank
from tilewright.arrays.libraries import View
from tilewright.errors import InputError
from tilewright.ops.problem import Problem
from tilewright.torch.arguments import (
    PerAxis,
    layout_of,
    packed_like,
    padding,
    per_axis,
    refuse_tangents,
    remembered,
)
from tilewright.torch.custom import Definition, Options, Tensors, custom_operator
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


def describe_forward(views: tuple[View, ...], out: View | None, options: Options) -> Description:
    return arrays.describe_pool(views, out, forward_keywords(Pooling(*options)))


def _with_indices(outputs: list[TorchTensor]) -> tuple[TorchTensor, TorchTensor]:
    y, *indices = outputs
    return y, indices[0] if indices else y.new_empty(0, dtype=torch.uint8)


def _forward_shapes(tensors: Tensors, options: Options) -> tuple[TorchTensor, TorchTensor]:
    (x,), pooling = tensors, Pooling(*options)
    shape, layout = [*x.shape[:2], *pooling.pooled_sizes(x.shape[2:])], layout_of(x)
    y = packed_like(x, shape, layout, x.dtype)
    if pooling.index == "none":
        return y, x.new_empty(0, dtype=torch.uint8)
    return y, packed_like(
        x, shape, layout, torch.uint8 if pooling.index == "window" else torch.int64
    )


def _read_backward(given: Sequence[Any], options: Options) -> Sequence[Any]:
    """Of dy and the indices."""
    return given[:1] if options[-1] == "none" else given


def _describe_backward(views: tuple[View, ...], out: View | None, options: Options) -> Description:
    shape, layout, *geometry = options
    keys = {**Pooling(*geometry).keywords(), "layout": layout}
    problem = arrays.describe_pool_backward(views, out, (shape, keys)).problem
    # Autograd hands over slices and broadcasts, for which no kernel was tuned. They are copied.
    return Description(Problem.of(problem.packed_settings))


def _backward_shapes(tensors: Tensors, options: Options) -> TorchTensor:
    return packed_like(tensors[0], options[0], options[1], tensors[0].dtype)


def _keep_for_gradient(ctx: Any, tensors: Tensors, options: Options, output: Tensors) -> None:
    (x,), pooling = tensors, Pooling(*options)
    ctx.pooling, ctx.shape, ctx.layout = pooling.for_training(), x.shape, layout_of(x)
    ctx.has_indices = ctx.pooling.index == pooling.index
    ctx.save_for_backward(output[1] if ctx.has_indices else x)
    ctx.set_materialize_grads(False)  # Or each step would fill a tensor for that of the indices.


def _gradient(ctx: Any, dy: TorchTensor, _: None) -> Tensors:
    if dy is None:
        return []
    (kept,) = ctx.saved_tensors
    indices = kept if ctx.has_indices else _pool([kept.detach()], ctx.pooling)[1]
    return [_pool_backward((dy, indices), (ctx.shape, ctx.layout, *ctx.pooling))]


def _plane_offsets(taps: TorchTensor, sizes: Sequence[int], pooling: Pooling) -> TorchTensor:
    """From positions in the window."""
    offsets = 0
    for axis, size in enumerate(sizes):
        tap = taps.long() // math.prod(pooling.window[axis + 1 :]) % pooling.window[axis]
        outputs = torch.arange(taps.shape[2 + axis], device=taps.device)
        starts = outputs.view(-1, *[1] * (len(sizes) - 1 - axis)) * pooling.stride[axis]
        offsets = offsets * size + starts - pooling.pad_left[axis] + tap * pooling.dilation[axis]
    return torch.where(taps == MOST_WINDOW_TAPS, -1, offsets)


def _keep_for_second_gradient(ctx: Any, tensors: Tensors, options: Options, _: TorchTensor) -> None:
    ctx.pooling = Pooling(*options[2:])
    ctx.save_for_backward(tensors[1])


def _second_gradient(ctx: Any, ddx: TorchTensor) -> Tensors:
    """The backward pass is linear in dy, so its transpose pools with the same choices."""
    (indices,), pooling = ctx.saved_tensors, ctx.pooling
    if pooling.mode == "avg":
        ddy = _pool([ddx], pooling)[0]
    elif pooling.index == "tensor":
        raise InputError("a second derivative needs indices in the plane or the window")
    else:
        if pooling.index == "window":
            indices = _plane_offsets(indices, ddx.shape[2:], pooling)
        picked = ddx.flatten(2).gather(2, indices.flatten(2).clamp(min=0).long())
        ddy = picked.view(indices.shape).masked_fill(indices < 0, 0)
    return [ddy]


_pool = custom_operator(
    "pool",
    f"(Tensor x, {_GEOMETRY}) -> (Tensor, Tensor)",
    Definition(
        1,
        lambda tensors, _: tensors,
        describe_forward,
        _with_indices,
        _forward_shapes,
        _keep_for_gradient,
        _gradient,
    ),
)
_pool_backward = custom_operator(
    "pool_backward",
    f"(Tensor dy, Tensor indices, SymInt[] shape, str layout, {_GEOMETRY}) -> Tensor",
    Definition(
        2,
        _read_backward,
        _describe_backward,
        operator.itemgetter(0),
        _backward_shapes,
        _keep_for_second_gradient,
        _second_gradient,
    ),
)


@remembered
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
        return _pool([x], (*pooling,))
    actual = pooling.for_training() if is_recorded(x) else pooling
    return _pool([x], (*actual,))[0]


def pool(x: TorchTensor, mode: str, window: PerAxis | None = None, **keywords: Any) -> Any:
    """tilewright.pool, with autograd and under torch.compile. Offsets are always int64."""
    refuse_tangents(x)
    return run_pooling(x, pooling_of(spatial_rank(x.shape), mode, window, **keywords))
