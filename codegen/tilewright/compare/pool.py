"""Pooling in PyTorch."""

from typing import Any

import torch

from tilewright.compare.peer import Function, InabilityError, Outputs, TorchTensor
from tilewright.ops.axes import axes_of, rank_of
from tilewright.ops.problem import Problem


def _operator(problem: Problem, suffix: str = "") -> tuple[Any, tuple[Any, ...]]:
    """The ATen operator, and its arguments after the tensors. One axis is treated as two."""
    facts, mode = problem.facts, problem.settings["mode"]
    axes = axes_of(problem)[-max(rank_of(problem), 2) :]
    if mode == "min" or not facts["propagate_nan"]:
        raise InabilityError("it has neither min pooling nor a way to skip NaN")
    if problem.settings.get("index", "plane") != "plane":
        raise InabilityError("its indices are offsets in the plane")
    if any(axis.pad_left != axis.pad_right for axis in axes):
        raise InabilityError("it pads both sides alike")
    if mode == "avg" and any(axis.dilation > 1 for axis in axes):
        raise InabilityError("its average has no dilation")

    name = f"{mode}_pool{len(axes)}d"
    if facts["adaptive"]:
        private = "_" if mode == "avg" and suffix else ""
        sizes = () if suffix else ([axis.output for axis in axes],)
        return getattr(torch.ops.aten, f"{private}adaptive_{name}{suffix}"), sizes
    geometry = [[getattr(axis, key) for axis in axes] for key in ("window", "stride", "pad_left")]
    ceil_mode = "ceil_mode" in problem.settings
    if mode == "avg":
        arguments = (*geometry, ceil_mode, bool(facts["count_include_pad"]), None)
        return getattr(torch.ops.aten, f"{name}{suffix}"), arguments
    name += "_with_indices" if "index" in problem.settings else ""
    dilation = [axis.dilation for axis in axes]
    return getattr(torch.ops.aten, f"{name}{suffix}"), (*geometry, dilation, ceil_mode)


def _lifted(tensor: TorchTensor) -> TorchTensor:
    return tensor.unsqueeze(2) if tensor.dim() == 3 else tensor


def forward(problem: Problem) -> Function:
    operator, arguments = _operator(problem)
    shape, count = problem.outputs[0].shape, len(problem.outputs)

    def pool(x: TorchTensor) -> Outputs:
        results = operator(_lifted(x), *arguments)
        listed = results if isinstance(results, tuple) else (results,)
        return [result.view(shape) for result in listed[:count]]

    return pool


def backward(problem: Problem) -> Function:
    operator, arguments = _operator(problem, "_backward")
    dx = problem.outputs[0]

    def pool_backward(dy: TorchTensor, *indices: TorchTensor) -> Outputs:
        x = _lifted(dy.new_empty_strided(dx.shape, dx.strides))  # Only its layout is read.
        return [operator(_lifted(dy), x, *arguments, *map(_lifted, indices)).view(dx.shape)]

    return pool_backward
