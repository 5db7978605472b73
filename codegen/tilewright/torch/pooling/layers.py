"""PyTorch's pooling layers, with our operators."""

import functools
from typing import Any, ClassVar

from torch import nn

from tilewright.arrays.libraries import torch_place
from tilewright.errors import InputError
from tilewright.ops.problem import Problem
from tilewright.torch.layers import Replacement, TorchTensor, replaces
from tilewright.torch.pooling.operators import Pooling, pooling_of, run_pooling
from tilewright.torch.rehearsal import problems_of


class _PoolingLayer(Replacement):
    axes: ClassVar[int]

    def pooling(self, x: TorchTensor) -> Pooling:
        raise NotImplementedError

    def refusal(self) -> str | None:
        return "it has a divisor_override" if vars(self).get("divisor_override") else None

    def problems(self, x: TorchTensor) -> list[Problem]:
        if x.dim() != self.axes + 2:
            raise InputError("the input has no batch axis")
        function = functools.partial(run_pooling, pooling=self.pooling(x))
        return problems_of(function, [x], torch_place(x))

    def run(self, x: TorchTensor) -> Any:
        return run_pooling(x, self.pooling(x))


class _Windowed(_PoolingLayer):
    mode: ClassVar[str]

    def pooling(self, x: TorchTensor) -> Pooling:
        return pooling_of(
            self.axes,
            self.mode,
            self.kernel_size,
            stride=self.stride or None,
            dilation=getattr(self, "dilation", None),
            pad=self.padding,
            ceil_mode=self.ceil_mode,
            count_include_pad=getattr(self, "count_include_pad", True),
            index=getattr(self, "return_indices", False),
        )


class _Adaptive(_PoolingLayer):
    mode: ClassVar[str]

    def pooling(self, x: TorchTensor) -> Pooling:
        wanted = self.output_size
        if isinstance(wanted, list | tuple):  # None keeps an axis as it is.
            wanted = [x.shape[2 + axis] if n is None else n for axis, n in enumerate(wanted)]
        index = getattr(self, "return_indices", False)
        return pooling_of(self.axes, self.mode, output_size=wanted, index=index)


@replaces(nn.MaxPool1d)
class TilewrightMaxPool1d(_Windowed, nn.MaxPool1d):
    mode, axes = "max", 1


@replaces(nn.MaxPool2d)
class TilewrightMaxPool2d(_Windowed, nn.MaxPool2d):
    mode, axes = "max", 2


@replaces(nn.MaxPool3d)
class TilewrightMaxPool3d(_Windowed, nn.MaxPool3d):
    mode, axes = "max", 3


@replaces(nn.AvgPool1d)
class TilewrightAvgPool1d(_Windowed, nn.AvgPool1d):
    mode, axes = "avg", 1


@replaces(nn.AvgPool2d)
class TilewrightAvgPool2d(_Windowed, nn.AvgPool2d):
    mode, axes = "avg", 2


@replaces(nn.AvgPool3d)
class TilewrightAvgPool3d(_Windowed, nn.AvgPool3d):
    mode, axes = "avg", 3


@replaces(nn.AdaptiveMaxPool1d)
class TilewrightAdaptiveMaxPool1d(_Adaptive, nn.AdaptiveMaxPool1d):
    mode, axes = "max", 1


@replaces(nn.AdaptiveMaxPool2d)
class TilewrightAdaptiveMaxPool2d(_Adaptive, nn.AdaptiveMaxPool2d):
    mode, axes = "max", 2


@replaces(nn.AdaptiveMaxPool3d)
class TilewrightAdaptiveMaxPool3d(_Adaptive, nn.AdaptiveMaxPool3d):
    mode, axes = "max", 3


@replaces(nn.AdaptiveAvgPool1d)
class TilewrightAdaptiveAvgPool1d(_Adaptive, nn.AdaptiveAvgPool1d):
    mode, axes = "avg", 1


@replaces(nn.AdaptiveAvgPool2d)
class TilewrightAdaptiveAvgPool2d(_Adaptive, nn.AdaptiveAvgPool2d):
    mode, axes = "avg", 2


@replaces(nn.AdaptiveAvgPool3d)
class TilewrightAdaptiveAvgPool3d(_Adaptive, nn.AdaptiveAvgPool3d):
    mode, axes = "avg", 3
