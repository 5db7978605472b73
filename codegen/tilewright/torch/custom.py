"""A custom operator, with short ways through and round PyTorch's dispatcher for plain calls."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from tilewright.arrays import calls
from tilewright.ops.problem import Problem
from tilewright.torch.layers import PLAIN_TYPES, TorchTensor, is_recorded
from tilewright.torch.repeats import Arguments, FirstCall, repeating

Tensors = Sequence[TorchTensor]  # An operator's first arguments, of which any may be None.
Options = Any  # A tuple of the rest.


class Definition(NamedTuple):
    tensors: int
    inputs: Callable[[Tensors, Options], Tensors]  # Those that the kernel reads.
    describe: calls.Describer
    result: Callable[[list[TorchTensor]], Any]  # Given the kernel's outputs.
    shapes: Callable[[Tensors, Options], Any]
    keep: Callable[[Any, Tensors, Options, Any], None]  # Given autograd's context, and the result.
    gradient: Callable[..., Tensors]  # Of so many of the tensors as have one.

    def run(self, tensors: Tensors, options: Options) -> Any:
        return self.result(calls.call(self.describe, self.inputs(tensors, options), options))


# For each operator, a function of its arguments, in which views stand for the tensors.
PROBLEM_FINDERS: dict[Any, Callable[..., Iterable[Problem]]] = {}
_TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides)
_LIBRARY = torch.library.Library("tilewright", "FRAGMENT")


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


def define(
    name: str,
    schema: str,
    kernel: Callable[..., Any],
    shapes: Callable[..., Any],
    problems: Callable[..., Iterable[Problem]],
) -> Any:
    """An operator that has no gradient yet. Each function takes its arguments."""
    _LIBRARY.define(name + schema, tags=_TAGS)
    operator = getattr(torch.ops.tilewright, name).default
    _LIBRARY.impl(operator, torch._disable_dynamo(kernel), "CompositeExplicitAutograd")
    torch.library.register_fake(operator, shapes, lib=_LIBRARY)
    operator._tilewright_kernel = kernel  # For the code that our backend has Inductor write.
    PROBLEM_FINDERS[operator] = problems
    return operator


def _register(name: str, schema: str, definition: Definition) -> Any:
    count, result = definition.tensors, definition.result

    @repeating
    def run(given: Arguments) -> FirstCall:
        inputs, options = definition.inputs(given[:count], given[count:]), given[count:]
        return FirstCall(*calls.first_launch(definition.describe, inputs, options, None), inputs)

    def shapes(*given: Any) -> Any:
        return definition.shapes(given[:count], given[count:])

    def problems(*given: Any) -> list[Problem]:
        views = tuple(definition.inputs(given[:count], given[count:]))
        return [definition.describe(views, None, given[count:]).problem]

    def keep(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        definition.keep(ctx, inputs[:count], inputs[count:], output)

    def gradient(ctx: Any, *of_outputs: TorchTensor) -> tuple[TorchTensor, ...]:
        return _padded(definition.gradient(ctx, *of_outputs), len(ctx.needs_input_grad))

    operator = define(name, schema, lambda *given: result(run(given)), shapes, problems)
    torch.library.register_autograd(operator, gradient, setup_context=keep, lib=_LIBRARY)
    for device in ("CPU", "CUDA"):
        _add_shortcut(operator, device, definition, run)
    return operator


def _add_shortcut(
    operator: Any, device: str, definition: Definition, run: Callable[[Any], Any]
) -> None:
    """Spares a plain call a second trip through the dispatcher, from autograd to the kernel."""
    count, result, key = definition.tensors, definition.result, f"Autograd{device}"
    usual, kinds = torch.library.get_kernel(operator, key), torch._C.DispatchKey
    # Every mode, transform and subclass that must see the call adds a key to these.
    plain = torch._C.DispatchKeySet(getattr(kinds, device)).add(getattr(kinds, key)).raw_repr()
    is_traced = torch.compiler.is_dynamo_compiling
    has_grad, any_wants = torch.is_grad_enabled, torch._C._any_requires_grad

    def shortcut(keys: Any, *given: Any) -> Any:
        if is_traced() or keys.raw_repr() != plain or (has_grad() and any_wants(*given[:count])):
            return usual.call_boxed(keys, *given)
        return result(run(given))

    _LIBRARY.impl(operator, shortcut, key, with_keyset=True)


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
