"""A custom operator, with a short way round PyTorch's dispatcher for plain eager calls."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from tilewright.ops.problem import Problem
from tilewright.torch.layers import TorchTensor, is_recorded

Function = Callable[..., Any]

# For each operator, a function of its arguments, in which views stand for the tensors.
PROBLEM_FINDERS: dict[Any, Callable[..., Problem]] = {}


def _is_plain(x: TorchTensor) -> bool:
    is_ordinary = type(x) in (torch.Tensor, torch.nn.Parameter)
    return bool(is_ordinary and not x.is_meta and torch._C._has_storage(x))


def _is_watched(arguments: tuple[Any, ...]) -> bool:
    """Whether a compiler, a tracer, a transform or a subclass of Tensor must see the call."""
    return bool(
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or is_in_torch_dispatch_mode()
        or torch._C._are_functorch_transforms_active()
        or torch.overrides.has_torch_function(arguments)
        or not all(_is_plain(x) for x in arguments if isinstance(x, torch.Tensor))
    )


def custom_operator(
    name: str,
    schema: str,
    *,
    run: Function,
    problem: Callable[..., Problem],
    shapes: Function,
    keep: Function,
    gradient: Function,
) -> Function:
    """Registers torch.ops.tilewright.<name>, and returns a function that does the same.

    `keep` and `gradient` are the setup_context and the backward of an autograd function. The
    dispatcher takes longer than most kernels, so the returned function avoids it where it can.
    """
    registered = torch.library.custom_op(f"tilewright::{name}", run, mutates_args=(), schema=schema)
    registered.register_fake(shapes)
    registered.register_autograd(gradient, setup_context=keep)
    dispatched = getattr(torch.ops.tilewright, name).default
    PROBLEM_FINDERS[dispatched] = problem

    class Tilewright(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *arguments: Any) -> Any:
            result = run(*arguments)
            keep(ctx, arguments, result)
            return result

        backward = staticmethod(gradient)

    def call(*arguments: Any) -> Any:
        if _is_watched(arguments):
            return dispatched(*arguments)
        tensors = (x for x in arguments if isinstance(x, torch.Tensor))
        return Tilewright.apply(*arguments) if is_recorded(*tensors) else run(*arguments)

    return call
