"""What a peer is, and the two that every operator has: PyTorch, eager and compiled."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from tilewright.ops.problem import Problem

TorchTensor = Any
Outputs = Sequence[TorchTensor]


class InabilityError(Exception):
    """A peer cannot do a problem. The message says why."""


# Takes a problem's inputs and returns its outputs.
Function = Callable[..., Outputs]
# Given the inputs, does all that need not be timed, and returns the call that is.
Binder = Callable[[Sequence[TorchTensor]], Callable[[], Outputs]]
# Raises InabilityError for a problem that it cannot express.
Peer = Callable[[Problem], Binder]


def _binder(function: Function) -> Binder:
    def bind(inputs: Sequence[TorchTensor]) -> Callable[[], Outputs]:
        # PyTorch's indices are always 8 bytes wide.
        own = [inputs[0], *(x if x.is_floating_point() else x.long() for x in inputs[1:])]
        return lambda: function(*own)

    return bind


def torch_peers(express: Callable[[Problem], Function]) -> dict[str, Peer]:
    def compiled(problem: Problem) -> Binder:
        torch.compiler.reset()  # It gives up on a function after a few shapes.
        # The timer records a graph of its own.
        mode = "max-autotune-no-cudagraphs"
        return _binder(torch.compile(express(problem), mode=mode, dynamic=False, fullgraph=True))

    return {"eager": lambda problem: _binder(express(problem)), "compile": compiled}
