"""Reductions in PyTorch, each by the fastest way that it has to say them."""

import functools
import math
from collections.abc import Callable

import torch

from tilewright.compare.peer import Function, InabilityError, Outputs, TorchTensor, torch_peers
from tilewright.ops.problem import Problem

_ORDERS = {"amax": math.inf, "norm1": 1, "norm2": 2}


def _over_one_axis(problem: Problem, axes: list[int]) -> Function:
    """Products and indices take a single axis, so several are first made into one."""
    mode, rank = problem.settings["mode"], len(problem.inputs[0].shape)
    are_neighbours = axes[-1] - axes[0] + 1 == len(axes)
    axis = axes[0] if are_neighbours else rank - len(axes)

    def reduce(x: TorchTensor) -> Outputs:
        x = x.movedim(axes, list(range(axis, axis + len(axes))))
        x = x.flatten(axis, axis + len(axes) - 1)
        if mode == "prod":
            return [x.prod(axis)]
        x = x.abs() if mode == "amax" else x
        return list(x.min(axis) if mode == "min" else x.max(axis))

    return reduce


def _over_any_axes(problem: Problem, axes: list[int]) -> Function:
    mode, is_int8 = problem.settings["mode"], problem.settings["dtype"] == "int8"
    operator: Callable[..., TorchTensor]
    if mode in _ORDERS:
        operator = functools.partial(torch.linalg.vector_norm, ord=_ORDERS[mode])
    elif mode == "sum":
        operator = functools.partial(torch.sum, dtype=torch.int32 if is_int8 else None)
    else:
        operator = {"mean": torch.mean, "min": torch.amin, "max": torch.amax}[mode]
    if mode == "amax":
        # On a processor, two passes of vector code beat the norm's scalar loop.
        return lambda x: [
            operator(x, dim=axes) if x.is_cuda else torch.maximum(x.amax(axes), -x.amin(axes))
        ]
    return lambda x: [operator(x, dim=axes)]


def express(problem: Problem) -> Function:
    settings = problem.settings
    if not problem.facts["propagate_nan"]:
        raise InabilityError("it has no way to skip NaN")
    if settings["dtype"] == "int8" and settings["mode"] in ("mean", "amax"):
        raise InabilityError(f"it has no {settings['mode']} of int8")
    axes = [int(axis) for axis in settings["axes"].split("x")]
    takes_one_axis = settings["mode"] == "prod" or "index" in settings
    function = (_over_one_axis if takes_one_axis else _over_any_axes)(problem, axes)
    shape = problem.outputs[0].shape
    return lambda x: [result.reshape(shape) for result in function(x)]


REDUCE_PEERS = torch_peers(express)
