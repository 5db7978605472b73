"""PyTorch's convolution and linear layers, with our operators."""

import functools
from typing import Any

from torch import nn

from tilewright.arrays.libraries import torch_place
from tilewright.errors import InputError
from tilewright.ops.problem import Problem
from tilewright.torch.arguments import in_layout, layout_of
from tilewright.torch.convolution.operators import autocasted, conv, gemm
from tilewright.torch.layers import Replacement, TorchTensor, is_ordinary, replaces
from tilewright.torch.rehearsal import problems_of


def _channels_last(x: TorchTensor) -> TorchTensor:
    return x if layout_of(x).endswith("c") else in_layout(x, "nhwc")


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
        if x.dim() > 3 and any(layout_of(each).endswith("c") for each in (x, w)):
            x, w = _channels_last(x), _channels_last(w)
        return [x, w, bias]

    def _keywords(self) -> dict[str, Any]:
        if isinstance(self.padding, str):  # `same` puts the odd cell at the end.
            spans = ((k - 1) * d for k, d in zip(self.kernel_size, self.dilation, strict=True))
            totals = [span if self.padding == "same" else 0 for span in spans]
        else:
            totals = [2 * pad for pad in self.padding]
        pads = {"pad_left": [n // 2 for n in totals], "pad_right": [n - n // 2 for n in totals]}
        return {"stride": self.stride, "dilation": self.dilation, "groups": self.groups, **pads}

    def problems(self, x: TorchTensor) -> list[Problem]:
        if x.dim() != self.weight.dim():
            raise InputError("the input has no batch axis")
        function = functools.partial(conv, **self._keywords())
        return problems_of(function, self._operands(x), torch_place(x))

    def run(self, x: TorchTensor) -> Any:
        return conv(*self._operands(x), **self._keywords())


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
        return gemm(*self._operands(x)).view(*x.shape[:-1], self.out_features)
