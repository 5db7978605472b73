"""Compiles together the kernels that a graph with dynamic sizes needs for sizes that are new."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from tilewright.arrays.plans import compile_for
from tilewright.errors import InputError
from tilewright.torch.backend.graph import Node
from tilewright.torch.backend.survey import Group, problems_at

_MOST_SIZES = 4096


def _compile_at(groups: Sequence[Group], values: Mapping[Any, int]) -> None:
    def size_of(size: Any) -> int | None:
        if isinstance(size, int):
            return size
        value = size.node.expr.subs(values)
        return int(value) if value.is_number else None

    for place in {group.place for group in groups}:
        problems = []
        for group in (x for x in groups if x.place == place):
            with contextlib.suppress(InputError):  # Then its first call compiles, or says why not.
                problems += problems_at(group.function, group.argument, group.last, size_of)
        compile_for(problems, place)


def compiling_for_new_sizes(
    compiled: Callable[..., Any], inputs: Sequence[Node], groups: Sequence[Group]
) -> Callable[..., Any]:
    """Otherwise each call in the graph would wait for its own kernel, one after the other."""
    values = enumerate(x.meta.get("example_value") for x in inputs)
    sizes = {number: x.node for number, x in values if isinstance(x, torch.SymInt)}
    if not sizes or not groups:
        return compiled
    distinct = list({tuple(group.problems): group for group in groups}.values())
    seen = {tuple(size.hint for size in sizes.values())}

    @functools.wraps(compiled)
    def run(*given: Any) -> Any:
        own = tuple(given[number] for number in sizes)
        # With DistributedDataParallel, Dynamo makes a first call with symbols.
        if all(type(x) is int for x in own) and own not in seen:
            if len(seen) >= _MOST_SIZES:
                seen.clear()
            seen.add(own)
            pairs = zip((size.expr for size in sizes.values()), own, strict=True)
            _compile_at(distinct, {symbol: x for symbol, x in pairs if symbol.is_Symbol})
        return compiled(*given)

    return run
