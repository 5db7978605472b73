"""A convolution, one of its gradients or a GEMM, but for its tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from tilewright.arrays.calls import Description
from tilewright.arrays.conv import describe_conv
from tilewright.arrays.gemm import describe_gemm
from tilewright.arrays.libraries import LONG_NAMES, View
from tilewright.torch.arguments import layout_of, packed_like
from tilewright.torch.layers import TorchTensor

_WINDOW_KEYS = ("stride", "dilation", "pad_left", "pad_right", "groups")
_RESULT_LAYOUT_KEYS = {
    "conv": "output_layout",
    "conv_transpose": "output_layout",
    "conv_bwd_data": "layout",
    "conv_bwd_weight": "weight_layout",
}


def working_dtype(dtype: Any) -> Any:
    """PyTorch does no arithmetic in fp8."""
    return torch.bfloat16 if dtype.itemsize == 1 else dtype


class Product(NamedTuple):
    """The arguments of tilewright::product after its tensors. A GEMM leaves the lists empty."""

    op: str
    epilogue: str = ""  # Between commas.
    output_dtype: str = ""  # Empty for the default.
    stride: Sequence[int] = ()
    dilation: Sequence[int] = ()
    pad_left: Sequence[int] = ()
    pad_right: Sequence[int] = ()
    output_pad: Sequence[int] = ()
    groups: int = 1
    layout: str = ""  # Of the result. Empty for that of the first operand.
    gradient_shape: Sequence[int] = ()
    may_keep_result: bool = False  # For the gradient of a last relu. Then nobody may change it.

    @property
    def steps(self) -> list[str]:
        return self.epilogue.split(",") if self.epilogue else []

    def describe(self, views: tuple[View, ...], out: View | None) -> Description:
        output_dtype = self.output_dtype or None
        if self.op == "gemm":
            return describe_gemm(views, out, (self.steps, output_dtype))
        keys = {key: getattr(self, key) for key in _WINDOW_KEYS} | {
            "output_dtype": output_dtype,
            "epilogue": self.steps or None,
            "output_pad": self.output_pad or None,
            _RESULT_LAYOUT_KEYS[self.op]: self.layout or None,
        }
        return describe_conv(views, out, (self.op, self.gradient_shape, keys))

    def _dtype(self, x: TorchTensor) -> object:
        if self.output_dtype:
            return getattr(torch, LONG_NAMES.get(self.output_dtype, self.output_dtype))
        return torch.int32 if x.dtype == torch.int8 else working_dtype(x.dtype)

    def convolved_shape(self, x: Sequence[int], w: Sequence[int]) -> list[int]:
        sizes = []
        for axis, (size, window) in enumerate(zip(x[2:], w[2:], strict=True)):
            beyond = (window - 1) * self.dilation[axis] - self.pad_left[axis] - self.pad_right[axis]
            if self.op == "conv":
                sizes.append((size - 1 - beyond) // self.stride[axis] + 1)
            else:
                sizes.append((size - 1) * self.stride[axis] + 1 + beyond + self.output_pad[axis])
        return [x[0], w[0] if self.op == "conv" else w[1] * self.groups, *sizes]

    def shape(self, x: TorchTensor, w: TorchTensor) -> TorchTensor:
        if self.op == "gemm":
            batch = torch.broadcast_shapes(x.shape[:-2], w.shape[:-2])
            return x.new_empty((*batch, x.shape[-2], w.shape[-1]), dtype=self._dtype(x))
        shape = self.gradient_shape or self.convolved_shape(x.shape, w.shape)
        return packed_like(x, shape, self.layout or layout_of(x), self._dtype(x))
