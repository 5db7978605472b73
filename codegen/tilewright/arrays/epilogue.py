"""The `epilogue` of an array function: its steps, and their tensors."""

import numbers
from collections.abc import Sequence
from typing import NamedTuple

from tilewright.arrays.libraries import Array, View, library_of
from tilewright.arrays.plans import check_view
from tilewright.errors import InputError
from tilewright.ops.conv.steps import BY_ELEMENT, BY_ONE_NUMBER, STEPS, WITH_TENSOR, steps_of
from tilewright.ops.problem import Problem

Step = str | tuple[str, Array]

_ACTIVATIONS = ("none", "relu", "gelu", "silu")


class Epilogue(NamedTuple):
    names: list[str]
    values: list[Array]  # Of the steps that have a tensor. Some may still be Python's numbers.

    @classmethod
    def of(cls, steps: Sequence[Step] | None, bias: Array, activation: str | None) -> "Epilogue":
        if steps is None and activation is None:
            return cls([], []) if bias is None else cls(["bias"], [bias])
        activations = [str(activation).lower()] if activation is not None else []
        if activations and activations[0] not in _ACTIVATIONS:
            choices = ", ".join(_ACTIVATIONS)
            raise InputError(f"activation must be one of {choices}, not {activation!r}")
        activations = [x for x in activations if x != "none"]
        if steps is None:
            return cls(["bias"] * (bias is not None) + activations, [] if bias is None else [bias])
        if bias is not None or activations:
            which = "activation" if activations else "bias"
            raise InputError(f"{which} conflicts with epilogue; make it a step of that")
        if not isinstance(steps, list | tuple):
            raise InputError(f"epilogue must be a list of steps, not {type(steps).__name__}")
        pairs = [_checked(number, step) for number, step in enumerate(steps, start=1)]
        return cls([name for name, _ in pairs], [x for _, x in pairs if x is not None])

    def tensors(self, like: Array) -> list[Array]:
        return [
            library_of(like).number(float(x), like) if _is_number(x) else x for x in self.values
        ]


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real)


def _checked(number: int, step: Step) -> tuple[str, Array]:
    name, *rest = step if isinstance(step, list | tuple) and step else [step]
    if not isinstance(name, str) or len(rest) > 1:
        raise InputError(f"step {number} of the epilogue must be a name, or a name and a tensor")
    name, value = name.lower(), rest[0] if rest else None
    if name not in STEPS:
        raise InputError(
            f"step {number} of the epilogue is '{name}', but must be one of {', '.join(STEPS)}"
        )
    if name not in WITH_TENSOR and value is not None:
        raise InputError(f"step {number}, {name}, takes no tensor")
    is_fit = name in BY_ONE_NUMBER if _is_number(value) else hasattr(value, "shape")
    if name in WITH_TENSOR and not is_fit:
        raise InputError(f"step {number}, {name}, needs a tensor, as in ('{name}', tensor)")
    return name, value


def check_step_tensors(
    problem: Problem, views: Sequence[View], batch: tuple[int, ...] = ()
) -> None:
    """`batch` is an axis of one that the output's array has and the problem has not."""
    steps = [(i, name) for i, name in enumerate(steps_of(problem), start=1) if name in WITH_TENSOR]
    is_short = "epilogue" not in problem.settings
    for (number, name), view, tensor in zip(steps, views, problem.inputs[2:], strict=True):
        is_one = name in BY_ONE_NUMBER and set(view.shape) <= {1}
        shape = view.shape if is_one else batch * (name in BY_ELEMENT) + tensor.shape
        label = name if is_short else f"the tensor of step {number}, {name},"
        check_view(label, view, shape, tensor.dtype)
