"""A custom operator, with short ways through and round PyTorch's dispatcher for plain calls."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from tilewright.arrays.libraries import View
from tilewright.ops.problem import Problem
from tilewright.torch.layers import PLAIN_TYPES, TorchTensor, is_recorded

Tensors = Sequence[TorchTensor]  # An operator's first arguments, of which any may be None.
Options = Any  # A tuple of the rest.


class Definition(NamedTuple):
    tensors: int
    run: Callable[[Tensors, Options], Any]
    problem: Callable[[Sequence[View], Options], Problem]  # Given the views of those not None.
    shapes: Callable[[Tensors, Options], Any]
    keep: Callable[[Any, Tensors, Options, Any], None]  # Given autograd's context, and the result.
    gradient: Callable[..., Tensors]  # Of so many of the tensors as have one.


# For each operator, a function of its arguments, in which views stand for the tensors.
PROBLEM_FINDERS: dict[Any, Callable[..., Iterable[Problem]]] = {}
TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides)
LIBRARY = torch.library.Library("tilewright", "FRAGMENT")


def _is_watched(tensors: Tensors) -> bool:
    """Whether a compiler, a tracer, a transform or a subclass of Tensor must see the call."""
    if (
        torch.compiler.is_compiling()
        or torch._C._is_tracing()
        or is_in_torch_dispatch_mode()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_torch_function_mode_enabled()
    ):
        return True
    for x in tensors:
        if x is not None and (
            type(x) not in PLAIN_TYPES or x.is_meta or not torch._C._has_storage(x)
        ):
            return True
    return False


def _padded(gradients: Tensors, length: int) -> tuple[TorchTensor, ...]:
    return (*gradients, *[None] * (length - len(gradients)))


def _register(name: str, schema: str, definition: Definition) -> Any:
    count, run = definition.tensors, definition.run
    LIBRARY.define(name + schema, tags=TAGS)
    operator = getattr(torch.ops.tilewright, name).default
    kernel = torch._disable_dynamo(lambda *given: run(given[:count], given[count:]))
    LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")

    def shapes(*given: Any) -> Any:
        return definition.shapes(given[:count], given[count:])

    def problems(*given: Any) -> list[Problem]:
        return [definition.problem([x for x in given[:count] if x], given[count:])]

    def keep(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        definition.keep(ctx, inputs[:count], inputs[count:], output)

    def gradient(ctx: Any, *of_outputs: TorchTensor) -> tuple[TorchTensor, ...]:
        return _padded(definition.gradient(ctx, *of_outputs), len(ctx.needs_input_grad))

    torch.library.register_fake(operator, shapes, lib=LIBRARY)
    torch.library.register_autograd(operator, gradient, setup_context=keep, lib=LIBRARY)
    for key in ("AutogradCPU", "AutogradCUDA"):
        _add_shortcut(operator, key, definition)
    PROBLEM_FINDERS[operator] = problems
    return operator


def _add_shortcut(operator: Any, key: str, definition: Definition) -> None:
    """Spares compiled code a second trip through the dispatcher, from autograd to the kernel."""
    count, run, usual = definition.tensors, definition.run, torch.library.get_kernel(operator, key)

    def shortcut(keys: Any, *given: Any) -> Any:
        tensors = given[:count]
        if _is_watched(tensors) or is_recorded(*tensors):
            return usual.call_boxed(keys, *given)
        return run(tensors, given[count:])

    LIBRARY.impl(operator, shortcut, key, with_keyset=True)


def custom_operator(
    name: str, schema: str, definition: Definition
) -> Callable[[Tensors, Options], Any]:
    """Registers torch.ops.tilewright.<name>, and returns a function that does the same.

    The dispatcher takes longer than most kernels, so that function avoids it where it can.
    """
    operator, run = _register(name, schema, definition), definition.run

    class Tilewright(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *given: Any) -> Any:
            *tensors, options = given
            result = run(tensors, options)
            definition.keep(ctx, tensors, options, result)
            return result

        @staticmethod
        def backward(ctx: Any, *of_outputs: TorchTensor) -> tuple[TorchTensor, ...]:
            return _padded(definition.gradient(ctx, *of_outputs), len(ctx.needs_input_grad))

    def call(tensors: Tensors, options: Options) -> Any:
        """`tensors` may leave out the Nones at its end."""
        if _is_watched(tensors):
            return operator(*_padded(tensors, definition.tensors), *options)
        return (
            Tilewright.apply(*tensors, options) if is_recorded(*tensors) else run(tensors, options)
        )

    return call
