"""Layers that stand in for PyTorch's own.

A layer is replaced by giving it a subclass of its class. Its parameters, hooks and names in the
state dict stay as they are, and every reference to it sees the change.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

from tilewright.ops.problem import Problem

TorchTensor = Any
Module = Any
Kind = tuple[object, ...]


def kind_of(x: TorchTensor) -> Kind:
    """All about an input that decides whose kernel is faster, leaving the batch size open."""
    device = x.device.type
    is_channels_last = x.dim() > 1 and x.stride(1) == 1
    return (device, x.dtype, torch.is_autocast_enabled(device), is_channels_last, *x.shape[1:])


def is_recorded(*tensors: TorchTensor) -> bool:
    """Whether autograd records an operator that reads these."""
    return torch.is_grad_enabled() and any(x.requires_grad for x in tensors)


def has_tangent(*tensors: TorchTensor) -> bool:
    """Whether forward-mode autograd follows these. A custom operator would silently give it 0."""
    return any(torch.autograd.forward_ad.unpack_dual(x).tangent is not None for x in tensors)


class Replacement(torch.nn.Module):
    """Comes first among the bases of a layer; the PyTorch class that it replaces comes last."""

    kinds: tuple[Kind, ...] = ()  # The inputs on which ours was faster. PyTorch keeps the rest.

    def problems(self, x: TorchTensor) -> list[Problem]:
        """All that `run` needs for this input, with the backward pass if autograd will record it.

        Raises InputError if `run` cannot do what the layer does.
        """
        raise NotImplementedError

    def run(self, x: TorchTensor) -> Any:
        raise NotImplementedError

    def forward(self, input: TorchTensor) -> Any:
        # The transforms of torch.func cannot see through a custom operator's gradient either.
        is_transformed = torch._C._are_functorch_transforms_active()
        is_ours = not is_transformed and kind_of(input) in self.kinds
        if is_ours and not has_tangent(input, *self.parameters()):
            return self.run(input)
        return super().forward(input)


# By exact class: a user's subclass may compute something else.
REPLACEMENTS: dict[type, type[Replacement]] = {}

_Layer = TypeVar("_Layer", bound=type[Replacement])


def replaces(original: type) -> Callable[[_Layer], _Layer]:
    def register(layer: _Layer) -> _Layer:
        REPLACEMENTS[original] = layer
        return layer

    return register


def original_class(layer: Module) -> type | None:
    """The PyTorch class of a layer that has a replacement, or is one."""
    own = type(layer)
    return next((theirs for theirs, ours in REPLACEMENTS.items() if own in (theirs, ours)), None)
