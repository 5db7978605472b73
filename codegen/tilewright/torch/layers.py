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

PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def device_type(x: TorchTensor) -> str:
    """x.device.type, which is slow to read."""
    return "cuda" if x.is_cuda else "cpu" if x.is_cpu else str(x.device.type)


def kind_of(x: TorchTensor) -> Kind:
    """All about an input that decides whose kernel is faster, leaving the batch size open."""
    device, sizes = device_type(x), (*x.shape,)[1:]
    is_channels_last = len(sizes) > 0 and x.stride(1) == 1
    return (device, x.dtype, torch.is_autocast_enabled(device), is_channels_last, *sizes)


def is_recorded(*tensors: TorchTensor) -> bool:
    """Whether autograd records an operator that reads these. Any may be None."""
    return torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in tensors)


def is_ordinary(x: object) -> bool:
    """Not a tracer's proxy, a subclass, or a tensor that strides do not describe."""
    tensor: TorchTensor = x
    return type(x) in PLAIN_TYPES and tensor.layout == torch.strided and not tensor.is_nested


def may_have_tangents() -> bool:
    """Whether forward-mode autograd is on. A custom operator would silently give it 0."""
    return bool(torch.autograd.forward_ad._current_level >= 0)


def _is_exporting() -> bool:
    # In 2.11 the function is true under torch.compile too. Later versions have no flag.
    flag = getattr(torch.compiler, "_is_exporting_flag", None)
    return bool(torch.compiler.is_exporting() if flag is None else flag)


def _needs_pytorchs_operators() -> bool:
    """What is exported must run without us, and torch.func cannot see through our gradients."""
    return bool(
        torch.jit.is_tracing()
        or _is_exporting()
        or torch._C._are_functorch_transforms_active()
        or may_have_tangents()
    )


class Replacement(torch.nn.Module):
    """Comes first among the bases of a layer; the PyTorch class that it replaces comes last."""

    kinds: tuple[Kind, ...] = ()  # The inputs on which ours was faster. PyTorch keeps the rest.

    def refusal(self) -> str | None:
        """Why `run` cannot do what the layer is now set to do."""
        return None

    def problems(self, x: TorchTensor) -> list[Problem]:
        """All that `run` needs for this input, with the backward pass if autograd will record it.

        Raises InputError if `run` cannot take it.
        """
        raise NotImplementedError

    def run(self, x: TorchTensor) -> Any:
        raise NotImplementedError

    def forward(self, input: TorchTensor) -> Any:
        is_usual = is_ordinary(input) and not _needs_pytorchs_operators()
        if is_usual and kind_of(input) in self.kinds and not self.refusal():
            return self.run(input)
        return super().forward(input)

    def __prepare_scriptable__(self) -> Module:
        """torch.jit.script puts what this returns in the model, and cannot compile ours."""
        assign(self, ())
        return self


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


def assign(layer: Module, kinds: tuple[Kind, ...]) -> None:
    """Gives these inputs to our kernels. With none, the layer is PyTorch's own again."""
    layer.__dict__.pop("kinds", None)
    if kinds:
        layer.kinds = kinds
    if original := original_class(layer):
        layer.__class__ = REPLACEMENTS[original] if kinds else original
