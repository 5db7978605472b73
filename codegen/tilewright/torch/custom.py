"""A custom operator, with short ways through and round PyTorch's dispatcher for plain calls."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from tilewright.arrays import calls
from tilewright.ops.problem import Problem
from tilewright.torch.arguments import refuse_tangents
from tilewright.torch.layers import PLAIN_TYPES, TorchTensor, is_recorded, may_have_tangents
from tilewright.torch.repeats import Arguments, FirstCall, repeating

Tensors = Sequence[TorchTensor]  # An operator's first arguments, of which any may be None.
Options = Any  # A tuple of the rest.
Call = Callable[[Tensors, Options], Any]  # The tensors may leave out the Nones at their end.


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

    def prepare(self, given: Arguments) -> FirstCall:
        tensors, options = given[: self.tensors], given[self.tensors :]
        inputs = self.inputs(tensors, options)
        return FirstCall(*calls.first_launch(self.describe, inputs, options, None), inputs)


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


def _define_without_gradient(name: str, schema: str, definition: Definition) -> Any:
    count, result, run = definition.tensors, definition.result, repeating(definition.prepare)

    def shapes(*given: Any) -> Any:
        return definition.shapes(given[:count], given[count:])

    def problems(*given: Any) -> list[Problem]:
        views = tuple(definition.inputs(given[:count], given[count:]))
        return [definition.describe(views, None, given[count:]).problem]

    return define(name, schema, lambda *given: result(run(given)), shapes, problems)


def _differentiable(operator: Any, definition: Definition) -> Call:
    def below_autograd(tensors: Tensors, options: Options) -> Any:
        if not _is_watched(tensors):
            return definition.run(tensors, options)
        with torch._C._AutoDispatchBelowAutograd():
            return operator(*_padded(tensors, definition.tensors), *options)

    class Tilewright(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *given: Any) -> Any:
            *tensors, options = given
            result = below_autograd(tensors, options)
            definition.keep(ctx, tensors, options, result)
            return result

        @staticmethod
        def backward(ctx: Any, *of_outputs: TorchTensor) -> tuple[TorchTensor, ...]:
            return _padded(definition.gradient(ctx, *of_outputs), len(ctx.needs_input_grad))

    def call(tensors: Tensors, options: Options) -> Any:
        if is_recorded(*tensors):
            return Tilewright.apply(*tensors, options)
        return below_autograd(tensors, options)

    return call


def _autograd_kernel(definition: Definition, differentiable: Call) -> Callable[..., Any]:
    """It runs a plain call itself, and so spares it a second trip through the dispatcher."""
    count, result = definition.tensors, definition.result
    usual = torch._disable_dynamo(differentiable)
    # A mode, a transform or a subclass makes a call unlike any that has been remembered.
    run = repeating(lambda given: None if _is_watched(given[:count]) else definition.prepare(given))
    is_traced = torch.compiler.is_dynamo_compiling
    has_grad, any_wants = torch.is_grad_enabled, torch._C._any_requires_grad

    def kernel(*given: Any) -> Any:
        if may_have_tangents():
            refuse_tangents(*given[:count])
        may_have_symbols = (
            is_traced() or is_in_torch_dispatch_mode() or type(given[0]) not in PLAIN_TYPES
        )
        is_usual = may_have_symbols or (has_grad() and any_wants(*given[:count]))
        if not is_usual and (outputs := run(given)):
            return result(outputs)
        return usual(given[:count], given[count:])

    return kernel


def custom_operator(name: str, schema: str, definition: Definition) -> Call:
    """Registers torch.ops.tilewright.<name>, and returns a function that does the same.

    The dispatcher takes longer than most kernels, so that function avoids it where it can.
    """
    operator = _define_without_gradient(name, schema, definition)
    differentiable = _differentiable(operator, definition)
    _LIBRARY.impl(operator, _autograd_kernel(definition, differentiable), "Autograd")

    def call(tensors: Tensors, options: Options) -> Any:
        if _is_watched(tensors):
            return operator(*_padded(tensors, definition.tensors), *options)
        return (differentiable if is_recorded(*tensors) else definition.run)(tensors, options)

    return call
