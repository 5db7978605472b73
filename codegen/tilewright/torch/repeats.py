"""Knows again the calls that come through PyTorch's dispatcher, as those of compiled code do.

The dispatcher has given each option its type, so options that are equal mean the same. That, and
Dynamo's check of tensors, make this twice as quick as the look-up of the array functions.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from tilewright.arrays.calls import Describer, first_launch
from tilewright.arrays.plans import Launch
from tilewright.torch.layers import TorchTensor

_MOST_SHAPES = 1024
_MOST_CALLS_OF_A_SHAPE = 64

Arguments = tuple[Any, ...]


class _Call(NamedTuple):
    tensors: int  # The arguments up to the last that is a tensor.
    fit: Callable[..., bool]  # Whether those are like the first call's in all but their contents.
    rest: Arguments
    inputs: int  # How many of them the kernel reads.
    launch: Launch


def repeating(
    describe: Describer, count: int, inputs_of: Callable[[Arguments, Arguments], Sequence[Any]]
) -> Callable[[Arguments], list[TorchTensor]]:
    """A function from an operator's arguments, of which `count` may be tensors, to its outputs."""
    known: dict[object, list[_Call]] = {}

    def run_first(given: Arguments) -> list[TorchTensor]:
        inputs, options = inputs_of(given[:count], given[count:]), given[count:]
        launch, plan = first_launch(describe, inputs, options, None)
        tensors = sum(x is not None for x in given[:count])
        if all(x is not None for x in given[:tensors]):
            guards = torch._C._dynamo.guards.TensorGuards(
                *given[:tensors], dynamic_dims_sizes=None, dynamic_dims_strides=None
            )
            if len(known) >= _MOST_SHAPES:
                known.clear()
            others = [x for x in known.get(given[0].shape, ()) if x.launch.plan()]
            own = _Call(tensors, guards.check, given[tensors:], len(inputs), launch)
            known[given[0].shape] = [own, *others][:_MOST_CALLS_OF_A_SHAPE]
        return launch.run(plan, inputs, None)

    def run(given: Arguments) -> list[TorchTensor]:
        for tensors, fit, rest, inputs, launch in known.get(given[0].shape, ()):
            if fit(*given[:tensors]) and given[tensors:] == rest and (plan := launch.plan()):
                return launch.run(plan, given[:inputs], None)
        return run_first(given)

    return run
