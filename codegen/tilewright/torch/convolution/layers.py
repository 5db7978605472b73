"""PyTorch's convolution and linear layers, with our operators."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from tilewright.arrays.libraries import torch_place
from tilewright.errors import InputError
from tilewright.ops.problem import Problem
from tilewright.torch.arguments import in_layout, layout_of
from tilewright.torch.convolution.operators import (
    autocasted,
    gemm,
    short_conv,
    short_gemm,
    windows_of,
)
from tilewright.torch.layers import Replacement, TorchTensor, is_ordinary, replaces
from tilewright.torch.rehearsal import problems_of


def pads_of(
    padding: str | Sequence[int], window: Sequence[int], dilation: Sequence[int]
) -> tuple[Sequence[int], Sequence[int]]:
    """Left and right, from PyTorch's `padding`. `same` puts the odd cell at the end."""
    if not isinstance(padding, str):
        return padding, padding
    totals = [(k - 1) * d * (padding == "same") for k, d in zip(window, dilation, strict=True)]
    return [n // 2 for n in totals], [n - n // 2 for n in totals]


class _WeightedLayer(Replacement):
    def refusal(self) -> str | None:
        # Not self.weight, which a parametrization would compute once more.
        for x in self._parameters.values():
            if x is not None and not is_ordinary(x):
                return "its weights are no ordinary tensor"
        return None


class _ConvLayer(_WeightedLayer):
    def refusal(self) -> str | None:
        if self.padding_mode != "zeros":
            return f"its padding_mode is {self.padding_mode}"
        return super().refusal()

    def _operands(self, x: TorchTensor) -> list[TorchTensor]:
        """As in PyTorch, from two axes on, channels last in either operand decides for both."""
        x, w, bias = autocasted(x, self.weight, self.bias)
        if x.dim() > 3 and (layout := layout_of(x)) != layout_of(w):
            if layout.endswith("c"):
                return [x, in_layout(w, layout), bias]
            return [in_layout(x, layout_of(w)), w, bias]
        return [x, w, bias]

    def _convolve(self, *tensors: TorchTensor) -> TorchTensor:
        pads = pads_of(self.padding, self.kernel_size, self.dilation)
        axes, given = len(self.kernel_size), (self.stride, self.dilation, None, *pads)
        return short_conv(tensors, (*windows_of(axes, *given), self.groups, "none"))

    def problems(self, x: TorchTensor) -> list[Problem]:
        if x.dim() != self.weight.dim():
            raise InputError("the input has no batch axis")
        return problems_of(self._convolve, self._operands(x), torch_place(x))

    def run(self, x: TorchTensor) -> Any:
        return self._convolve(*self._operands(x))


@replaces(nn.Conv1d)
class TilewrightConv1d(_ConvLayer, nn.Conv1d):
    pass


@replaces(nn.Conv2d)
class TilewrightConv2d(_ConvLayer, nn.Conv2d):
    pass


@replaces(nn.Conv3d)
class TilewrightConv3d(_ConvLayer, nn.Conv3d):
    pass


@replaces(nn.Linear)
class TilewrightLinear(_WeightedLayer, nn.Linear):
    def _operands(self, x: TorchTensor) -> list[TorchTensor]:
        rows = x.flatten(0, -2) if x.dim() > 1 else x.unsqueeze(0)
        return autocasted(rows, self.weight.t(), self.bias)

    def problems(self, x: TorchTensor) -> list[Problem]:
        return problems_of(gemm, self._operands(x), torch_place(x))

    def run(self, x: TorchTensor) -> Any:
        y = short_gemm(self._operands(x), ("none",))
        return y if x.dim() == 2 else y.view(*x.shape[:-1], y.shape[1])
