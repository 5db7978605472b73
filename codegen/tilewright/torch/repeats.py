"""Knows again the calls of an operator, from compiled code or through PyTorch's dispatcher.

Both give each option its type, so options that are equal mean the same. That, and Dynamo's check of
tensors, make this twice as quick as the look-up of the array functions.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import torch

from tilewright.torch.layers import TorchTensor

_MOST_SHAPES = 1024
_MOST_CALLS_OF_A_SHAPE = 64

Arguments = tuple[Any, ...]  # Tensors, and then options.


class Repeatable(Protocol):
    """A Launch, or what is used like one."""

    @property
    def plan(self) -> Callable[[], Any]:
        """It gives None once the plan is forgotten."""

    def run(self, plan: Any, arrays: Sequence[TorchTensor], out: None) -> list[TorchTensor]: ...


class FirstCall(NamedTuple):
    launch: Repeatable
    plan: Any
    inputs: Sequence[TorchTensor]  # The first arguments, or those of them that are not None.


class _Call(NamedTuple):
    tensors: int
    fit: Callable[..., bool]  # Whether those are like the first call's in all but their contents.
    rest: Arguments
    inputs: int  # How many of the tensors the kernel reads.
    launch: Repeatable


def _fit_to(tensors: Sequence[TorchTensor]) -> Callable[..., bool]:
    if len({*map(id, tensors)}) < len(tensors):  # Dynamo's check refuses one that comes twice.
        fits = [_fit_to([x]) for x in tensors]
        return lambda *given: all(fit(x) for fit, x in zip(fits, given, strict=True))
    guards = torch._C._dynamo.guards.TensorGuards
    check: Callable[..., bool] = guards(
        *tensors, dynamic_dims_sizes=None, dynamic_dims_strides=None
    ).check
    return check


def repeating(
    prepare: Callable[[Arguments], FirstCall | None],
) -> Callable[[Arguments], list[TorchTensor]]:
    """A function from an operator's arguments, which are always as many, to its outputs.

    It has none, and runs nothing, where `prepare` gives None.
    """
    known: dict[object, list[_Call]] = {}

    def run_first(given: Arguments) -> list[TorchTensor]:
        if (first := prepare(given)) is None:
            return []
        launch, plan, inputs = first
        tensors = sum(map(torch.is_tensor, given))
        if all(map(torch.is_tensor, given[:tensors])):
            if len(known) >= _MOST_SHAPES:
                known.clear()
            others = [x for x in known.get(given[0].shape, ()) if x.launch.plan()]
            own = _Call(tensors, _fit_to(given[:tensors]), given[tensors:], len(inputs), launch)
            known[given[0].shape] = [own, *others][:_MOST_CALLS_OF_A_SHAPE]
        return launch.run(plan, inputs, None)

    def run(given: Arguments) -> list[TorchTensor]:
        for tensors, fit, rest, inputs, launch in known.get(given[0].shape, ()):
            if fit(*given[:tensors]) and given[tensors:] == rest and (plan := launch.plan()):
                return launch.run(plan, given[:inputs], None)
        return run_first(given)

    return run
