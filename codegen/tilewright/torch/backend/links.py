"""Reads the calls that can join a product's epilogue."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from tilewright.torch.backend.fused import Link, laid_out
from tilewright.torch.backend.graph import Node, are_equal, example, read_call, value_of


class Tail(NamedTuple):
    """The last node of a chain so far."""

    node: Node
    filter_axis: int


def _spans_filters(tail: Tail, shape: Sequence[Any]) -> bool:
    whole = example(tail.node).shape
    wanted = [size if axis == tail.filter_axis else 1 for axis, size in enumerate(whole)]
    return are_equal([*[1] * (len(whole) - len(shape)), *shape], wanted)


def _with_tensor(tail: Tail, other: Any, by_filter: str, by_element: str) -> Link | None:
    own, tensor = example(tail.node), value_of(other)
    if tensor is None or other is tail.node or tensor.device != own.device:
        return None
    if are_equal(tensor.shape, own.shape) and tensor.dtype == own.dtype:
        return by_element, other
    return (by_filter, other) if tensor.dim() and _spans_filters(tail, tensor.shape) else None


def _add(tail: Tail, input: Any, other: Any) -> Link | None:
    return _with_tensor(tail, other if input is tail.node else input, "bias", "add")


def _mul(tail: Tail, input: Any, other: Any) -> Link | None:
    factor = other if input is tail.node else input
    if isinstance(factor, int | float):
        return "alpha", factor
    return _with_tensor(tail, factor, "scale", "mul")


def _div(tail: Tail, input: Any, other: Any) -> Link | None:
    return ("alpha", 1 / other) if isinstance(other, int | float) and other else None


class BatchNorm(NamedTuple):
    """The arguments of functional.batch_norm."""

    input: Node
    running_mean: Node
    running_var: Node
    weight: Node = None
    bias: Node = None
    training: bool = False
    momentum: float = 0.1
    eps: float = 1e-5


def _batch_norm(tail: Tail, *args: Any, **kwargs: Any) -> Link | None:
    call = BatchNorm(*args, **kwargs)
    statistics = (call.running_mean, call.running_var, call.weight, call.bias)
    is_by_filter = call.input is tail.node and tail.filter_axis == 1 and tail.node not in statistics
    return ("batch_norm", *statistics, call.eps) if is_by_filter and not call.training else None


def _activation(step: str, tail: Tail, input: Node, inplace: bool = False) -> Link:
    return (step,)


def _gelu(tail: Tail, input: Node, approximate: str = "none") -> Link:
    return ("gelu_tanh" if approximate == "tanh" else "gelu",)


def _leaky_relu(
    tail: Tail, input: Node, negative_slope: Any = 0.01, inplace: bool = False
) -> Link | None:
    return ("leaky_relu", negative_slope) if isinstance(negative_slope, int | float) else None


def _hardtanh(
    tail: Tail, input: Node, min_val: Any = -1, max_val: Any = 1, inplace: bool = False
) -> Link | None:
    return ("relu6",) if (min_val, max_val) == (0, 6) else None


def _dropout(
    tail: Tail, input: Node, p: Any = 0.5, training: bool = True, inplace: bool = False
) -> Link | None:
    return _unmoved(tail, input) if training is False or p == 0 else None


def _unmoved(tail: Tail, input: Node, order: Any = None) -> Link:
    return "permute", tuple(range(example(input).dim()))


def _permute(tail: Tail, input: Node, *dims: Any) -> Link | None:
    order = dims[0] if len(dims) == 1 and isinstance(dims[0], list | tuple) else dims
    if not all(isinstance(axis, int) for axis in order):
        return None
    return "permute", tuple(axis % len(order) for axis in order)


def _transpose(tail: Tail, input: Node, dim0: Any, dim1: Any) -> Link | None:
    if not isinstance(dim0, int) or not isinstance(dim1, int):
        return None
    order = list(range(example(input).dim()))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return "permute", tuple(order)


Reader = Callable[..., Link | None]


def _spellings(name: str, reader: Reader) -> dict[object, Reader]:
    """As a method or a function, in place or not."""
    names = (name, f"{name}_")
    functions = (getattr(module, each, None) for module in (torch, functional) for each in names)
    return dict.fromkeys([*names, *filter(None, functions)], reader)


_PLAIN = ("relu", "relu6", "silu", "sigmoid", "tanh", "hardswish", "hardsigmoid")
_NAMED: dict[str, Reader] = {
    **{step: functools.partial(_activation, step) for step in _PLAIN},
    "add": _add,
    "mul": _mul,
    "div": _div,
    "gelu": _gelu,
    "leaky_relu": _leaky_relu,
    "hardtanh": _hardtanh,
    "permute": _permute,
    "transpose": _transpose,
}
_READERS: dict[object, Reader] = {
    **{key: reader for name, reader in _NAMED.items() for key in _spellings(name, reader)},
    **dict.fromkeys((operator.add, operator.iadd), _add),
    **dict.fromkeys((operator.mul, operator.imul), _mul),
    **dict.fromkeys((operator.truediv, operator.itruediv), _div),
    **dict.fromkeys((functional.dropout, functional.dropout1d), _dropout),
    **dict.fromkeys((functional.dropout2d, functional.dropout3d), _dropout),
    functional.batch_norm: _batch_norm,
    laid_out: _unmoved,
}


def link_of(node: Node, tail: Tail) -> Link | None:
    """What `node`, which reads the tail, does to it. None if no step does that."""
    reader = _READERS.get(node.target) if node.op in ("call_function", "call_method") else None
    result, before = value_of(node), example(tail.node)
    if reader is None or result is None or result.dtype != before.dtype:
        return None
    # In `other += tail`, the result belongs in the other's memory.
    if any(value_of(x) is result for x in node.all_input_nodes if x is not tail.node):
        return None
    return read_call(node, functools.partial(reader, tail))
