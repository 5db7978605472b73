"""The operator tilewright::concatenation, whose parts each write their own channels of the result.

It has no gradient.
"""

import functools
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from tilewright.arrays.calls import Description, call
from tilewright.arrays.libraries import View
from tilewright.ops.problem import Problem
from tilewright.torch.arguments import packed_like
from tilewright.torch.convolution.description import Product
from tilewright.torch.custom import LIBRARY, PROBLEM_FINDERS, TAGS
from tilewright.torch.layers import TorchTensor
from tilewright.torch.pooling.operators import Pooling, describe_forward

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


def _run(tensors: Sequence[TorchTensor], text: str) -> TorchTensor:
    parts = _parts(tensors, text)
    shape, widths = _whole_and_widths(parts)
    whole = packed_like(tensors[0], shape, "nhwc", tensors[0].dtype)
    for (options, own), out in zip(parts, whole.unsafe_split_with_sizes(widths, 1), strict=True):
        call(_describe, own, options, out)
    return whole


def _problems(views: Sequence[View], text: str) -> Iterator[Problem]:
    parts = _parts(views, text)
    shape, widths = _whole_and_widths(parts)
    whole = packed_like(torch.empty(0, device="meta"), shape, "nhwc", None)
    for (options, own), out in zip(parts, whole.split(widths, 1), strict=True):
        view = views[0]._replace(shape=tuple(out.shape), strides=out.stride())
        yield _describe(tuple(own), view, options).problem


LIBRARY.define("concatenation(Tensor[] tensors, str parts) -> Tensor", tags=TAGS)
_OPERATOR = torch.ops.tilewright.concatenation.default
LIBRARY.impl(_OPERATOR, torch._disable_dynamo(_run), "CompositeExplicitAutograd")
torch.library.register_fake(_OPERATOR, _empty, lib=LIBRARY)
PROBLEM_FINDERS[_OPERATOR] = _problems


def concatenate(parts: Sequence[Part]) -> TorchTensor:
    """Channels last."""
    text = json.dumps([(isinstance(options, Pooling), options, len(own)) for options, own in parts])
    return _OPERATOR([x for _, own in parts for x in own], text)
