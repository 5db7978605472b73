"""The operator tilewright::concatenation, whose parts each write their own channels of the result.

It has no gradient.
"""

import functools
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from tilewright.arrays.calls import Description, first_launch
from tilewright.arrays.libraries import Maker, View
from tilewright.arrays.plans import Launch
from tilewright.ops.problem import Problem
from tilewright.torch.arguments import packed_like
from tilewright.torch.convolution.description import Product
from tilewright.torch.custom import define
from tilewright.torch.layers import TorchTensor
from tilewright.torch.pooling.operators import Pooling, describe_forward
from tilewright.torch.repeats import Arguments, FirstCall, repeating

Part = tuple[Product | Pooling, list[Any]]  # With its tensors, or their views.


@functools.cache
def _parsed(text: str) -> list[tuple[Product | Pooling, int]]:
    return [
        ((Pooling if is_pooling else Product)(*options), count)
        for is_pooling, options, count in json.loads(text)
    ]


def _parts(tensors: Sequence[Any], text: str) -> list[Part]:
    left = iter(tensors)
    return [(options, list(itertools.islice(left, count))) for options, count in _parsed(text)]


def _shape_of(options: Product | Pooling, tensors: Sequence[Any]) -> list[int]:
    if isinstance(options, Product):
        return options.convolved_shape(tensors[0].shape, tensors[1].shape)
    return [*tensors[0].shape[:2], *options.pooled_sizes(tensors[0].shape[2:])]


def _whole_and_widths(parts: Sequence[Part]) -> tuple[list[int], list[int]]:
    shapes = [_shape_of(*part) for part in parts]
    widths = [shape[1] for shape in shapes]
    return [shapes[0][0], sum(widths), *shapes[0][2:]], widths


def _describe(views: tuple[View, ...], out: View | None, options: Product | Pooling) -> Description:
    if isinstance(options, Product):
        return options.describe(views, out)
    return describe_forward(views, out, options)


def _empty(tensors: Sequence[TorchTensor], text: str) -> TorchTensor:
    shape, _ = _whole_and_widths(_parts(tensors, text))
    return packed_like(tensors[0], shape, "nhwc", tensors[0].dtype)


class _Launches(NamedTuple):
    """Those of the parts, used like one."""

    launches: Sequence[Launch]
    spans: Sequence[slice]  # Of each part's tensors.
    widths: Sequence[int]
    make_whole: Maker

    def plan(self) -> list[Any] | None:
        plans = [launch.plan() for launch in self.launches]
        return plans if all(plans) else None

    def run(self, plan: list[Any], arrays: Sequence[TorchTensor], out: None) -> list[TorchTensor]:
        whole = self.make_whole()
        slices = whole.unsafe_split_with_sizes(self.widths, 1)
        for launch, own, span, part in zip(self.launches, plan, self.spans, slices, strict=True):
            launch.run(own, arrays[span], part)
        return [whole]


def _prepare(text: str, tensors: Arguments) -> FirstCall:
    parts, whole = _parts(tensors, text), _empty(tensors, text)
    _, widths = _whole_and_widths(parts)
    slices = zip(parts, whole.split(widths, 1), strict=True)
    firsts = (first_launch(_describe, own, options, out) for (options, own), out in slices)
    launches, plans = zip(*firsts, strict=True)
    ends = itertools.accumulate((len(own) for _, own in parts), initial=0)
    spans = [*itertools.starmap(slice, itertools.pairwise(ends))]
    make_whole = functools.partial(
        torch.empty_strided, whole.shape, whole.stride(), dtype=whole.dtype, device=whole.device
    )
    return FirstCall(_Launches(launches, spans, widths, make_whole), plans, tensors)


@functools.cache
def _runner(text: str) -> Callable[[Arguments], list[TorchTensor]]:
    return repeating(functools.partial(_prepare, text))


def _problems(views: Sequence[View], text: str) -> Iterator[Problem]:
    parts = _parts(views, text)
    shape, widths = _whole_and_widths(parts)
    whole = packed_like(torch.empty(0, device="meta"), shape, "nhwc", None)
    for (options, own), out in zip(parts, whole.split(widths, 1), strict=True):
        view = views[0]._replace(shape=tuple(out.shape), strides=out.stride())
        yield _describe(tuple(own), view, options).problem


_OPERATOR = define(
    "concatenation",
    "(Tensor[] tensors, str parts) -> Tensor",
    lambda tensors, text: _runner(text)((*tensors,))[0],
    _empty,
    _problems,
)


def concatenate(parts: Sequence[Part]) -> TorchTensor:
    """Channels last."""
    text = json.dumps([(isinstance(options, Pooling), options, len(own)) for options, own in parts])
    return _OPERATOR([x for _, own in parts for x in own], text)
