"""A convolution, one of its gradients or a GEMM, but for its tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from tilewright.arrays import conv as convolutions
from tilewright.arrays.gemm import gemm, gemm_problem
from tilewright.arrays.libraries import LONG_NAMES, View
from tilewright.ops.conv.steps import WITH_TENSOR
from tilewright.ops.problem import Problem, settings_of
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

    @property
    def steps(self) -> list[str]:
        return self.epilogue.split(",") if self.epilogue else []

    def _keywords(self) -> dict[str, Any]:
        keywords: dict[str, Any] = {"output_dtype": self.output_dtype or None}
        if self.op == "gemm":
            return keywords
        keywords |= {key: getattr(self, key) for key in _WINDOW_KEYS}
        keywords[_RESULT_LAYOUT_KEYS[self.op]] = self.layout or None
        return keywords | ({"output_pad": self.output_pad} if self.op == "conv_transpose" else {})

    def problem(self, *views: View | None) -> Problem:
        given = settings_of(**self._keywords(), epilogue=self.steps or None)
        present = tuple(view for view in views if view)
        if self.op == "gemm":
            return gemm_problem(present, given)
        return convolutions.conv_problem(present, given, self.op, tuple(self.gradient_shape))

    def run(self, x: TorchTensor, w: TorchTensor, *tensors: TorchTensor) -> TorchTensor:
        keywords, left = self._keywords(), iter(tensors)
        if self.op == "conv_bwd_weight":
            return convolutions.conv_backward_weight(x, w, self.gradient_shape, **keywords)
        keywords["epilogue"] = [
            (step, next(left, None) if step in WITH_TENSOR else None) for step in self.steps
        ]
        if self.op == "conv_bwd_data":
            return convolutions.conv_backward_data(x, w, self.gradient_shape, **keywords)
        return (gemm if self.op == "gemm" else getattr(convolutions, self.op))(x, w, **keywords)

    def _dtype(self, x: TorchTensor) -> object:
        if self.output_dtype:
            return getattr(torch, LONG_NAMES.get(self.output_dtype, self.output_dtype))
        return torch.int32 if x.dtype == torch.int8 else working_dtype(x.dtype)

    def _convolved_shape(self, x: TorchTensor, w: TorchTensor) -> list[int]:
        sizes = []
        for axis, (size, window) in enumerate(zip(x.shape[2:], w.shape[2:], strict=True)):
            beyond = (window - 1) * self.dilation[axis] - self.pad_left[axis] - self.pad_right[axis]
            if self.op == "conv":
                sizes.append((size - 1 - beyond) // self.stride[axis] + 1)
            else:
                sizes.append((size - 1) * self.stride[axis] + 1 + beyond + self.output_pad[axis])
        return [x.shape[0], w.shape[0] if self.op == "conv" else w.shape[1] * self.groups, *sizes]

    def shape(self, x: TorchTensor, w: TorchTensor, *_: TorchTensor) -> TorchTensor:
        if self.op == "gemm":
            batch = torch.broadcast_shapes(x.shape[:-2], w.shape[:-2])
            return x.new_empty((*batch, x.shape[-2], w.shape[-1]), dtype=self._dtype(x))
        shape = self.gradient_shape or self._convolved_shape(x, w)
        return packed_like(x, shape, self.layout or layout_of(x), self._dtype(x))
