"""tilewright.torch.conv, conv_transpose and gemm."""

from collections.abc import Sequence
from typing import Any

import torch

from tilewright.arrays.epilogue import Epilogue, Step
from tilewright.arrays.images import spatial_rank
from tilewright.errors import InputError
from tilewright.ops.conv.steps import BY_ELEMENT, WITH_TENSOR
from tilewright.ops.problem import MAX_STEPS
from tilewright.torch.arguments import PerAxis, padding, per_axis, refuse_tangents
from tilewright.torch.convolution.description import Product
from tilewright.torch.convolution.product import multiply, product_operator
from tilewright.torch.layers import TorchTensor


def _short_list(bias: TorchTensor, activation: str) -> str:
    return ",".join(Epilogue.of(None, bias, activation).names)


def _read_conv(x: TorchTensor, w: TorchTensor, bias: TorchTensor, *rest: Any) -> Product:
    stride, dilation, left, right, groups, activation = rest
    return Product(
        "conv", _short_list(bias, activation), "", stride, dilation, left, right, (), groups
    )


# These two say what they can with fewer arguments.
_conv = product_operator(
    "conv",
    "(Tensor x, Tensor w, Tensor? bias, int[] stride, int[] dilation, int[] pad_left, "
    "int[] pad_right, int groups, str activation) -> Tensor",
    3,
    _read_conv,
)
_gemm = product_operator(
    "gemm",
    "(Tensor a, Tensor b, Tensor? bias, str activation) -> Tensor",
    3,
    lambda a, b, bias, activation: Product("gemm", _short_list(bias, activation)),
)


def autocasted(*tensors: TorchTensor) -> list[TorchTensor]:
    """In the type that autocast would give PyTorch's own convolution. Any may be None."""
    device = tensors[0].device.type
    if device == "meta" or not torch.is_autocast_enabled(device):
        return list(tensors)
    eligible = (torch.float32, torch.float16, torch.bfloat16)
    dtype = torch.get_autocast_dtype(device)
    return [x.to(dtype) if x is not None and x.dtype in eligible else x for x in tensors]


def _call(
    op: str,
    operands: tuple[TorchTensor, TorchTensor],
    steps: Epilogue,
    output_dtype: str | None,
    geometry: Sequence[Any] = (),
) -> TorchTensor:
    if len(steps.names) > MAX_STEPS:
        cause = f"{steps.names[MAX_STEPS]} is step {MAX_STEPS + 1}"
        raise InputError(f"{cause}, but an epilogue has at most {MAX_STEPS}")
    x, w = autocasted(*operands)
    # Autocast changes the types of the sums and the result, and so of what has those.
    cast = ("bias", *(() if output_dtype else BY_ELEMENT)) if x.dtype.itemsize > 1 else ()
    names = [name for name in steps.names if name in WITH_TENSOR]
    tensors = [
        autocasted(x, each)[1] if name in cast else each
        for name, each in zip(names, _as_tensors(steps.values, x), strict=True)
    ]
    refuse_tangents(*operands, *tensors)

    rest = steps.names[names == ["bias"] == steps.names[:1] :]
    if op != "conv_transpose" and not output_dtype and rest in ([], ["relu"], ["gelu"], ["silu"]):
        bias, activation = tensors[0] if tensors else None, rest[0] if rest else "none"
        if op == "gemm":
            return _gemm(x, w, bias, activation)
        return _conv(x, w, bias, *geometry[:4], geometry[-1], activation)
    own = Product(op, ",".join(steps.names), output_dtype or "", *geometry)
    return multiply(own, x, w, *tensors)


def _as_tensors(values: Sequence[Any], like: TorchTensor) -> list[TorchTensor]:
    return [
        x if isinstance(x, torch.Tensor) else like.new_full((1,), x, dtype=torch.float32)
        for x in values
    ]


def _windows(
    x: TorchTensor, stride: PerAxis, dilation: PerAxis, *pads: PerAxis | None
) -> list[Any]:
    axes = spatial_rank(x.shape)
    sides = [side or [0] * axes for side in padding(axes, *pads)]
    return [per_axis("stride", stride, axes), per_axis("dilation", dilation, axes), *sides]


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
    epilogue: Sequence[Step] | None = None,
    output_dtype: str | None = None,
) -> TorchTensor:
    """tilewright.conv, with autograd and autocast, and under torch.compile."""
    geometry: list[Any] = [*_windows(x, stride, dilation, pad, pad_left, pad_right), [], groups]
    return _call("conv", (x, w), Epilogue.of(epilogue, bias, activation), output_dtype, geometry)


def conv_transpose(
    x: TorchTensor,
    w: TorchTensor,
    bias: TorchTensor | None = None,
    *,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    pad: PerAxis | None = None,
    pad_left: PerAxis | None = None,
    pad_right: PerAxis | None = None,
    output_pad: PerAxis = 0,
    groups: int = 1,
    activation: str | None = None,
    epilogue: Sequence[Step] | None = None,
    output_dtype: str | None = None,
) -> TorchTensor:
    """tilewright.conv_transpose, with autograd and autocast, and under torch.compile."""
    geometry = _windows(x, stride, dilation, pad, pad_left, pad_right)
    geometry += [per_axis("output_pad", output_pad, x.dim() - 2), groups]
    steps = Epilogue.of(epilogue, bias, activation)
    return _call("conv_transpose", (x, w), steps, output_dtype, geometry)


def gemm(
    a: TorchTensor,
    b: TorchTensor,
    bias: TorchTensor | None = None,
    *,
    activation: str | None = None,
    epilogue: Sequence[Step] | None = None,
    output_dtype: str | None = None,
) -> TorchTensor:
    """tilewright.gemm, with autograd and autocast, and under torch.compile."""
    return _call("gemm", (a, b), Epilogue.of(epilogue, bias, activation), output_dtype)
