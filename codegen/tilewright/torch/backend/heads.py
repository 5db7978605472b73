"""Reads the calls that one of our kernels can stand for."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from tilewright.errors import InputError
from tilewright.torch.arguments import per_axis
from tilewright.torch.backend.graph import Node, are_equal, example, nodes_in, read_call, value_of
from tilewright.torch.convolution.description import Product
from tilewright.torch.convolution.layers import pads_of
from tilewright.torch.pooling.operators import pooling_of


class Head(NamedTuple):
    """A call without its epilogue."""

    op: str  # conv, conv_transpose, linear, matmul or pool
    operands: tuple[Node, ...]
    options: tuple[Any, ...]  # Those of a Product, or of a Pooling.
    bias: Node | None = None

    @property
    def is_gemm(self) -> bool:
        return self.op in ("linear", "matmul")


def _require_tensors(*nodes: Node) -> None:
    if any(node is not None and value_of(node) is None for node in nodes):
        raise InputError("an operand is no ordinary tensor")


def _require_images(x: Node, axes: int, *settings: object) -> None:
    if example(x).dim() != axes + 2:
        raise InputError("the input has no batch axis")
    if nodes_in(settings):
        raise InputError("its window depends on a dynamic size")


def _conv(
    input: Node,
    weight: Node,
    bias: Node = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Head:
    _require_tensors(input, weight, bias)
    window = example(weight).shape[2:]
    axes = len(window)
    _require_images(input, axes, stride, padding, dilation, groups)
    stride, dilation = per_axis("stride", stride, axes), per_axis("dilation", dilation, axes)
    padding = padding if isinstance(padding, str) else per_axis("padding", padding, axes)
    # A symbol must not get into the graph, so `same` pins the window.
    left, right = ([int(n) for n in side] for side in pads_of(padding, window, dilation))
    product = Product("conv", "", "", stride, dilation, left, right, groups=groups)
    return Head("conv", (input, weight), (*product,), bias)


def _conv_transpose(
    input: Node,
    weight: Node,
    bias: Node = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Head:
    head = _conv(input, weight, bias, stride, padding, dilation, groups)
    axes = example(weight).dim() - 2
    _require_images(input, axes, output_padding)
    output_pad = per_axis("output_padding", output_padding, axes)
    product = Product(*head.options)._replace(op="conv_transpose", output_pad=output_pad)
    return head._replace(op="conv_transpose", options=(*product,))


def _gemm(op: str, a: Node, b: Node, bias: Node) -> Head:
    _require_tensors(a, b, bias)
    if example(b).dim() < 2 or (op == "matmul" and example(a).dim() < 2):
        raise InputError("an operand is a vector")
    columns = example(b).shape[0 if op == "linear" else -1]
    if bias is not None and not are_equal(example(bias).shape, [columns]):
        raise InputError("its bias is not one number for each column")
    return Head(op, (a, b), (*Product("gemm"),), bias)


def _linear(input: Node, weight: Node, bias: Node = None) -> Head:
    return _gemm("linear", input, weight, bias)


def _matmul(input: Node, other: Node) -> Head:
    return _gemm("matmul", input, other, None)


def _addmm(input: Node, mat1: Node, mat2: Node) -> Head:
    return _gemm("matmul", mat1, mat2, input)


def _pool(axes: int, x: Node, mode: str, *, has_indices: bool = False, **keywords: Any) -> Head:
    _require_tensors(x)
    _require_images(x, axes, keywords)
    if has_indices:
        raise InputError("it returns indices")
    if are_equal(example(x).shape[2:], [1] * axes):
        raise InputError("its input is one pixel")
    return Head("pool", (x,), (*pooling_of(axes, mode, **keywords),))


def _max_pool(
    axes: int,
    input: Node,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Head:
    window = {"window": kernel_size, "stride": stride or None, "pad": padding, "dilation": dilation}
    return _pool(axes, input, "max", has_indices=return_indices, ceil_mode=ceil_mode, **window)


def _avg_pool(
    axes: int,
    input: Node,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Head:
    if divisor_override is not None:
        raise InputError("it has a divisor_override")
    window = {"window": kernel_size, "stride": stride or None, "pad": padding}
    return _pool(
        axes, input, "avg", ceil_mode=ceil_mode, count_include_pad=count_include_pad, **window
    )


def _adaptive_pool(
    axes: int, mode: str, input: Node, output_size: Any, return_indices: bool = False
) -> Head:
    if isinstance(output_size, list | tuple) and None in output_size:
        raise InputError("its output_size follows the input")
    return _pool(axes, input, mode, has_indices=return_indices, output_size=output_size)


def _readers_for(axes: int) -> dict[str, Callable[..., Head]]:
    return {
        "conv": _conv,
        "conv_transpose": _conv_transpose,
        "max_pool": functools.partial(_max_pool, axes),
        "avg_pool": functools.partial(_avg_pool, axes),
        "adaptive_max_pool": functools.partial(_adaptive_pool, axes, "max"),
        "adaptive_avg_pool": functools.partial(_adaptive_pool, axes, "avg"),
    }


# By the function, or the name of the method.
_READERS: dict[object, Callable[..., Head]] = {
    getattr(functional, f"{name}{axes}d"): reader
    for axes in (1, 2, 3)
    for name, reader in _readers_for(axes).items()
}
_READERS |= {functional.linear: _linear, operator.matmul: _matmul}
_READERS |= {key: _matmul for x in ("matmul", "mm", "bmm") for key in (x, getattr(torch, x))}
_READERS |= {torch.addmm: _addmm, "addmm": _addmm}


def is_head(node: Node) -> bool:
    return node.op in ("call_function", "call_method") and node.target in _READERS


def head_of(node: Node) -> Head:
    """Raises InputError if no kernel of ours does what this call does."""
    head = read_call(node, _READERS[node.target])
    if head is None:
        raise InputError(f"we lack one of its keywords: {', '.join(node.kwargs)}")
    _require_tensors(node)
    return head
