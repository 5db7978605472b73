"""The operators tilewright::conv and tilewright::gemm. Their gradients are PyTorch's own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from tilewright.arrays import conv as arrays
from tilewright.arrays.images import spatial_rank
from tilewright.errors import InputError
from tilewright.torch.arguments import (
    PerAxis,
    layout_of,
    packed_like,
    padding,
    per_axis,
    refuse_tangents,
)
from tilewright.torch.custom import custom_operator
from tilewright.torch.layers import TorchTensor


class Convolution(NamedTuple):
    """The arguments of tilewright::conv after its tensors."""

    stride: list[int]
    dilation: list[int]
    pad_left: list[int]
    pad_right: list[int]
    groups: int
    activation: str


def _result_dtype(x: TorchTensor) -> object:
    return torch.int32 if x.dtype == torch.int8 else x.dtype


def _conv_forward(x: TorchTensor, w: TorchTensor, bias: TorchTensor, *rest: Any) -> TorchTensor:
    return arrays.conv(x, w, bias, **Convolution(*rest)._asdict())


def _conv_shape(x: TorchTensor, w: TorchTensor, bias: TorchTensor, *rest: Any) -> TorchTensor:
    axes = zip(x.shape[2:], w.shape[2:], *rest[:4], strict=True)
    sizes = [
        (size + left + right - (window - 1) * dilation - 1) // stride + 1
        for size, window, stride, dilation, left, right in axes
    ]
    return packed_like(x, [x.shape[0], w.shape[0], *sizes], layout_of(x), _result_dtype(x))


def _gemm_forward(a: TorchTensor, b: TorchTensor, bias: TorchTensor, activation: str) -> Any:
    return arrays.gemm(a, b, bias, activation=activation)


def _gemm_shape(a: TorchTensor, b: TorchTensor, *_: object) -> TorchTensor:
    return a.new_empty((a.shape[0], b.shape[1]), dtype=_result_dtype(a))


def _keep_for_gradient(ctx: Any, inputs: Sequence[Any], output: TorchTensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.rest = inputs[3:]


def _gradient_of_sums(ctx: Any, operator: Any, dy: TorchTensor) -> TorchTensor:
    """A fused activation did not keep its input, so that is computed again."""
    *geometry, activation = ctx.rest
    if activation == "none":
        return dy
    sums = operator(*ctx.saved_tensors, *geometry, "none")
    if activation == "relu":
        return torch.ops.aten.threshold_backward(dy, sums, 0)
    if activation == "gelu":
        return torch.ops.aten.gelu_backward(dy, sums)
    gate = sums.sigmoid()  # ATen's silu_backward has no derivative of its own.
    return dy * gate * (1 + sums * (1 - gate))


def _conv_gradient(ctx: Any, dy: TorchTensor) -> tuple[TorchTensor, ...]:
    (x, w, _), own = ctx.saved_tensors, Convolution(*ctx.rest)
    # PyTorch pads both sides alike, so what one side has over the other is made real.
    shared = list(map(min, own.pad_left, own.pad_right))
    sides = zip(shared[::-1], own.pad_left[::-1], own.pad_right[::-1], strict=True)
    extra = [pad - both for both, *pads in sides for pad in pads]
    dx, dw, dbias = torch.ops.aten.convolution_backward(
        _gradient_of_sums(ctx, _conv, dy),
        torch.nn.functional.pad(x, extra) if any(extra) else x,
        w,
        bias_sizes=w.shape[:1],
        stride=own.stride,
        padding=shared,
        dilation=own.dilation,
        transposed=False,
        output_padding=[0] * len(shared),
        groups=own.groups,
        output_mask=[*ctx.needs_input_grad, False][:3],
    )
    if dx is not None and any(extra):
        dx = torch.nn.functional.pad(dx, [-pad for pad in extra])
    wanted = zip((dx, dw, dbias), ctx.needs_input_grad, strict=False)
    return (*(each if is_wanted else None for each, is_wanted in wanted), *[None] * len(own))


def _gemm_gradient(ctx: Any, dc: TorchTensor) -> tuple[TorchTensor, ...]:
    (a, b, _), wanted = ctx.saved_tensors, ctx.needs_input_grad
    dc = _gradient_of_sums(ctx, _gemm, dc)
    da = dc @ b.t() if wanted[0] else None
    # In B's own order, which spares a linear layer a copy of its weights' gradient.
    db = None if not wanted[1] else (dc.t() @ a).t() if b.stride(0) == 1 else a.t() @ dc
    return da, db, dc.sum(0) if wanted[2] else None, None


_conv = custom_operator(
    "conv",
    "(Tensor x, Tensor w, Tensor? bias, int[] stride, int[] dilation, int[] pad_left, "
    "int[] pad_right, int groups, str activation) -> Tensor",
    run=_conv_forward,
    shapes=_conv_shape,
    keep=_keep_for_gradient,
    gradient=_conv_gradient,
)
_gemm = custom_operator(
    "gemm",
    "(Tensor a, Tensor b, Tensor? bias, str activation) -> Tensor",
    run=_gemm_forward,
    shapes=_gemm_shape,
    keep=_keep_for_gradient,
    gradient=_gemm_gradient,
)


def autocasted(*tensors: TorchTensor) -> list[TorchTensor]:
    """In the type that autocast would give PyTorch's own convolution. Any may be None."""
    device = tensors[0].device.type
    if not torch.is_autocast_enabled(device):
        return list(tensors)
    eligible = (torch.float32, torch.float16, torch.bfloat16)
    dtype = torch.get_autocast_dtype(device)
    return [x.to(dtype) if x is not None and x.dtype in eligible else x for x in tensors]


def _operands(*tensors: TorchTensor) -> list[TorchTensor]:
    refuse_tangents(*tensors)
    return autocasted(*tensors)


def _activation(name: str | None) -> str:
    if name not in (None, "none", "relu", "gelu", "silu"):
        raise InputError(f"activation must be one of none, relu, gelu, silu, not {name!r}")
    return name or "none"


def conv(
    x: TorchTensor,
    w: TorchTensor,
    bias: TorchTensor | None = None,
    *,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    pad: PerAxis | None = None,
    pad_left: PerAxis | None = None,
    pad_right: PerAxis | None = None,
    groups: int = 1,
    activation: str | None = None,
) -> TorchTensor:
    """tilewright.conv, with autograd and autocast, and under torch.compile."""
    axes = spatial_rank(x.shape)
    left, right = padding(axes, pad, pad_left, pad_right)
    own = Convolution(
        per_axis("stride", stride, axes),
        per_axis("dilation", dilation, axes),
        left or [0] * axes,
        right or [0] * axes,
        groups,
        _activation(activation),
    )
    return _conv(*_operands(x, w, bias), *own)


def gemm(
    a: TorchTensor,
    b: TorchTensor,
    bias: TorchTensor | None = None,
    *,
    activation: str | None = None,
) -> TorchTensor:
    """tilewright.gemm, with autograd and autocast, and under torch.compile."""
    return _gemm(*_operands(a, b, bias), _activation(activation))
