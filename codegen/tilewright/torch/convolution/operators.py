"""tilewright.torch.conv, conv_transpose and gemm."""

from collections.abc import Sequence
from typing import Any

import torch

from tilewright.arrays.epilogue import Epilogue, Step
from tilewright.arrays.images import spatial_rank
from tilewright.errors import InputError
from tilewright.ops.conv.steps import BY_ELEMENT, WITH_TENSOR
from tilewright.ops.problem import MAX_STEPS
from tilewright.torch.arguments import PerAxis, padding, per_axis, refuse_tangents, remembered
from tilewright.torch.convolution.description import Product
from tilewright.torch.convolution.product import multiply, product_operator
from tilewright.torch.custom import Options
from tilewright.torch.layers import TorchTensor, device_type


def _short_list(tensors: Sequence[Any], activation: str) -> str:
    return ",".join(Epilogue.of(None, tensors[2] if len(tensors) > 2 else None, activation).names)


def _read_conv(tensors: Sequence[Any], options: Options) -> Product:
    stride, dilation, left, right, groups, activation = options
    steps = _short_list(tensors, activation)
    return Product("conv", steps, "", stride, dilation, left, right, (), groups)


# These two say what they can with fewer arguments.
short_conv = product_operator(
    "conv",
    "(Tensor x, Tensor w, Tensor? bias, int[] stride, int[] dilation, int[] pad_left, "
    "int[] pad_right, int groups, str activation) -> Tensor",
    3,
    _read_conv,
)
short_gemm = product_operator(
    "gemm",
    "(Tensor a, Tensor b, Tensor? bias, str activation) -> Tensor",
    3,
    lambda tensors, options: Product("gemm", _short_list(tensors, *options)),
)


def autocasted(*tensors: TorchTensor) -> list[TorchTensor]:
    """In the type that autocast would give PyTorch's own convolution. Any may be None."""
    device = device_type(tensors[0])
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
        activation = rest[0] if rest else "none"
        if op == "gemm":
            return short_gemm((x, w, *tensors), (activation,))
        return short_conv((x, w, *tensors), (*geometry[:4], geometry[-1], activation))
    own = Product(op, ",".join(steps.names), output_dtype or "", *geometry)
    return multiply(own, x, w, *tensors)


def _as_tensors(values: Sequence[Any], like: TorchTensor) -> list[TorchTensor]:
    return [
        x if isinstance(x, torch.Tensor) else like.new_full((1,), x, dtype=torch.float32)
        for x in values
    ]


@remembered
def windows_of(axes: int, stride: PerAxis, dilation: PerAxis, *pads: PerAxis | None) -> list[Any]:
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
    windows = windows_of(spatial_rank(x.shape), stride, dilation, pad, pad_left, pad_right)
    geometry: list[Any] = [*windows, [], groups]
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
    windows = windows_of(spatial_rank(x.shape), stride, dilation, pad, pad_left, pad_right)
    geometry = [*windows, per_axis("output_pad", output_pad, x.dim() - 2), groups]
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
