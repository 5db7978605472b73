"""Tells Inductor of our operators, and how the code that it writes is to call them."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from tilewright import cache
from tilewright.torch.backend import fused
from tilewright.torch.backend.normalizing import storing_gradient, training_batch_norm
from tilewright.torch.custom import PROBLEM_FINDERS

_CACHEABLE = "unsafe_marked_cacheable_functions"


@functools.cache
def _cache_keys() -> dict[str, str]:
    """PyTorch caches what it traced of these functions, under a key that must cover their code."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    digest = cache.digest(*(path.read_bytes() for path in sources))
    of_groups = (fused.computed, fused.concatenated, fused.laid_out, fused.vectors)
    functions = (*of_groups, storing_gradient, training_batch_norm)
    return {f"{each.__module__}.{each.__name__}": digest for each in functions}


def _write_call(node: Any, write: Callable[[Any], None]) -> None:
    """The dispatcher has nothing left to decide there, and would double the cost of a call."""
    from torch._inductor.codegen.wrapper import ExternKernelAllocLine
    from torch._inductor.virtualized import V

    # What another backend caches outlives our version, so it gets the public name.
    if _cache_keys().items() <= getattr(torch._inductor.config, _CACHEABLE).items():
        node.python_kernel_name += "._tilewright_kernel"
    write(ExternKernelAllocLine(V.graph.wrapper_code, node))


@functools.cache
def _introduce_operators() -> None:
    from torch._inductor.codegen import custom_extern_kernel_codegen as custom  # Slow to import.
    from torch._inductor.lowering import make_fallback

    for operator in PROBLEM_FINDERS:
        # On meeting one that it does not know, Inductor writes out all that its arguments are made
        # of, for a log. That doubles with each residual before it.
        make_fallback(operator)
        writer = custom.CustomCodegen(python=_write_call)
        custom.CUSTOM_EXTERN_KERNEL_CODEGEN[f"torch.ops.{operator}"] = writer


def prepare_inductor(config: dict[str, Any]) -> None:
    """Adds to the settings with which it will compile a rewritten graph."""
    marked = config.get(_CACHEABLE, getattr(torch._inductor.config, _CACHEABLE))
    config[_CACHEABLE] = {**marked, **_cache_keys()}
    _introduce_operators()
