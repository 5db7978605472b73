"""The gradients of an epilogue, in PyTorch's own operators, so that they have gradients too."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch.nn import functional

from tilewright.torch.arguments import Form
from tilewright.torch.layers import TorchTensor

aten = torch.ops.aten


class _Rule(NamedTuple):
    """Each takes the step's input, and its tensor if it has one."""

    forward: Callable[..., TorchTensor]
    backward: Callable[..., TorchTensor]  # These two take the result's gradient first.
    of_tensor: Callable[..., TorchTensor] | None = None


def _silu_backward(dy: TorchTensor, x: TorchTensor) -> TorchTensor:
    gate = x.sigmoid()  # ATen's own has no derivative.
    return dy * gate * (1 + x * (1 - gate))


_ADDING = _Rule(torch.add, lambda dy, x, t: dy, lambda dy, x, t: dy)
_MULTIPLYING = _Rule(torch.mul, lambda dy, x, t: dy * t, lambda dy, x, t: dy * x)
_RULES = {
    **dict.fromkeys(("bias", "add"), _ADDING),
    **dict.fromkeys(("alpha", "scale", "row_scale", "mul"), _MULTIPLYING),
    "leaky_relu": _Rule(
        lambda x, t: torch.where(x > 0, x, x * t),
        lambda dy, x, t: torch.where(x > 0, dy, dy * t),
        lambda dy, x, t: dy * x.clamp(max=0),
    ),
    "relu": _Rule(functional.relu, lambda dy, x: aten.threshold_backward(dy, x, 0)),
    "relu6": _Rule(functional.relu6, lambda dy, x: aten.hardtanh_backward(dy, x, 0, 6)),
    "gelu": _Rule(functional.gelu, aten.gelu_backward),
    "gelu_tanh": _Rule(
        lambda x: functional.gelu(x, approximate="tanh"),
        lambda dy, x: aten.gelu_backward(dy, x, approximate="tanh"),
    ),
    "silu": _Rule(functional.silu, _silu_backward),
    "sigmoid": _Rule(torch.sigmoid, lambda dy, x: aten.sigmoid_backward(dy, x.sigmoid())),
    "tanh": _Rule(torch.tanh, lambda dy, x: aten.tanh_backward(dy, x.tanh())),
    "hardswish": _Rule(functional.hardswish, aten.hardswish_backward),
    "hardsigmoid": _Rule(functional.hardsigmoid, lambda dy, x: dy * (x.abs() < 3) / 6),
}
ACTIVATIONS = {step: rule for step, rule in _RULES.items() if not rule.of_tensor}


def _rules_with_tensors(steps: Sequence[str]) -> list[_Rule]:
    return [_RULES[step] for step in steps if _RULES[step].of_tensor]


def need_sums(steps: Sequence[str], wanted: Sequence[bool]) -> bool:
    """`wanted` says which of the steps' tensors get a gradient."""
    if any(_RULES[step] not in (_ADDING, _MULTIPLYING) for step in steps):
        return True
    rules = zip(_rules_with_tensors(steps), wanted, strict=True)
    return any(rule is _MULTIPLYING and is_wanted for rule, is_wanted in rules)


def read_backwards(steps: Sequence[str]) -> list[bool]:
    """For each of their tensors, whether the gradient of the sums depends on it."""
    return [rule is not _ADDING for rule in _rules_with_tensors(steps)]


def _spread(step: str, shape: Sequence[int], after_filters: int) -> Sequence[int]:
    """The shape in which the step's tensor broadcasts over the output."""
    if step in ("bias", "scale", "row_scale"):
        return (shape[0], *[1] * (after_filters + (step == "row_scale")))
    return shape if step in ("add", "mul") else ()


def gradients(
    steps: Sequence[str],
    tensors: Sequence[TorchTensor],
    forms: Sequence[Form],
    wanted: Sequence[bool],
    sums: TorchTensor | None,
    dy: TorchTensor,
    after_filters: int,
) -> tuple[TorchTensor, list[TorchTensor]]:
    """Of the sums, and of each tensor that is wanted. `after_filters` counts the output's axes.

    A tensor that no gradient reads may be None.
    """
    left, chain, x = zip(tensors, forms, strict=True), [], sums
    for number, step in enumerate(steps):
        rule, own = _RULES[step], []
        if rule.of_tensor:
            tensor, form = next(left)
            shape = _spread(step, form.shape, after_filters)
            own = [None if tensor is None else tensor.reshape(shape).to(dy.dtype)]
        chain.append((step, x, own))
        if sums is not None and number < len(steps) - 1:
            x = rule.forward(x, *own)

    found, number = [None] * len(tensors), len(tensors)
    for step, x, own in reversed(chain):
        rule, number = _RULES[step], number - len(own)
        if rule.of_tensor and wanted[number]:
            whole, form = rule.of_tensor(dy, x, *own), forms[number]
            if whole.is_cpu and step not in ("add", "mul"):
                # Inductor's C++ does not compile if two steps have the same sum in 16 bits.
                whole = whole.float()
            summed = whole.sum_to_size(_spread(step, form.shape, after_filters))
            found[number] = summed.reshape(form.shape).to(form.dtype)
        dy = rule.backward(dy, x, *own)
    return dy, found
