"""Makes the scales and biases of all epilogues at once.

A batch norm's are worked out in every call, since its statistics may change. Each would be a kernel
of its own, and at a small batch those take a good part of the time.
"""

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from tilewright.torch.backend import fused
from tilewright.torch.backend.fused import BY_FILTER, Link
from tilewright.torch.backend.graph import Effects, Node, example, nodes_in


def _runs(links: Sequence[Link]) -> Iterator[tuple[Link, ...]]:
    return (tuple(run) for _, run in itertools.groupby(links, lambda x: x[0] in BY_FILTER))


def _needs_arithmetic(run: Sequence[Link]) -> bool:
    return run[0][0] in BY_FILTER and [link[0] for link in run] != ["bias"]


def _with_recipes(node: Node, recipes: Sequence[fused.Recipe]) -> None:
    plain = [(*recipe,) for recipe in recipes]
    node.args = (plain if node.target is fused.concatenated else plain[0],)


def _recipes_of(node: Node) -> list[fused.Recipe]:
    given = node.args[0] if node.target is fused.concatenated else [node.args[0]]
    return [fused.Recipe(*each) for each in given]


def gather_vectors(graph: Any, calls: Sequence[Node], effects: Effects) -> None:
    """`calls` are those of `fused` in the graph, in their order."""
    calls = [x for x in calls if not example(x).requires_grad and not x.meta.get("custom")]
    runs = list(
        dict.fromkeys(
            (run, recipe.dtype)
            for call in calls
            for recipe in _recipes_of(call)
            for run in _runs(recipe.links)
            if _needs_arithmetic(run) and effects.are_constant(nodes_in(run))
        )
    )
    if len(runs) < 2:
        return
    ready: dict[object, list[Link]] = {}
    with graph.inserting_before(calls[0]):
        vectors, numbers = graph.call_function(fused.vectors, (runs,)), itertools.count()
        for run, dtype in runs:
            ready[run, dtype] = [
                (name, graph.call_function(operator.getitem, (vectors, next(numbers))))
                for name in fused.steps_for(run)
            ]

    def with_ready_links(recipe: fused.Recipe) -> fused.Recipe:
        own = (ready.get((run, recipe.dtype), run) for run in _runs(recipe.links))
        return recipe._replace(links=[*itertools.chain(*own)])

    for call in calls:
        _with_recipes(call, [*map(with_ready_links, _recipes_of(call))])
