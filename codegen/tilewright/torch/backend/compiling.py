"""The function behind torch.compile(model, backend="tilewright")."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from tilewright.arrays.libraries import Place
from tilewright.arrays.plans import compile_ahead, plan_for
from tilewright.errors import InputError
from tilewright.jobs import Pool
from tilewright.ops.kernel import Kernel
from tilewright.torch.backend.calling import prepare_inductor
from tilewright.torch.backend.graph import layer_of
from tilewright.torch.backend.resizing import compiling_for_new_sizes
from tilewright.torch.backend.rewriting import GraphModule, rewrite, surveys_of
from tilewright.torch.backend.survey import Survey
from tilewright.torch.tuning import Use, deadline_after, entries_by_place, tune
from tilewright.tune.choice import Origin

BUDGET_OPTION = "tilewright.budget"
DEFAULT_BUDGET_SECONDS = 60


def uses_in(surveys: Sequence[Survey]) -> Iterator[tuple[Survey, Use]]:
    for survey in surveys:
        for group in survey.groups:
            heads = [chain.nodes[0] for chain in group.chains]
            heads *= len(group.problems) // len(heads)  # A concatenation has one for each part.
            for head, problem in zip(heads, group.problems, strict=True):
                yield survey, Use(layer_of(head), group.place, problem, 1)


def _tune(surveys: Sequence[Survey], deadline: float | None) -> None:
    """Only what has no winner in the store, so that a second process starts at once."""
    untuned = (
        use
        for survey, use in uses_in(surveys)
        if survey.choices[use.place, use.problem].origin != Origin.STORED
    )
    by_place = entries_by_place(untuned)
    for place, entries in by_place.items():
        tune(entries, place, None, deadline)
    if by_place:
        plan_for.cache_clear()
        for survey in surveys:
            survey.choose(survey.groups)


def _kernels_by_place(surveys: Sequence[Survey]) -> dict[Place, list[Kernel]]:
    kernels: dict[Place, list[Kernel]] = {}
    for survey, use in uses_in(surveys):
        kernels.setdefault(use.place, []).append(survey.choices[use.place, use.problem].kernel)
    return kernels


def compile_graph(
    module: GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """The mode and all options but our own are Inductor's."""
    theirs = dict(options or {})
    budget = theirs.pop(BUDGET_OPTION, None)
    if unknown := [key for key in theirs if key.startswith("tilewright")]:
        raise InputError(f"there is no option {unknown[0]}; ours is {BUDGET_OPTION}")
    inductor = torch._TorchCompileInductorWrapper(mode, theirs, None)
    if budget is None and inductor.config.get("max_autotune"):
        budget = DEFAULT_BUDGET_SECONDS
    deadline = deadline_after(budget)

    surveys = surveys_of(module)
    if deadline is not None:
        _tune(surveys, deadline)
    kernels = _kernels_by_place(surveys)
    for survey in surveys:
        rewrite(survey)
    prepare_inductor(inductor.config)
    placeholders = module.graph.find_nodes(op="placeholder")
    with Pool(1) as pool:  # Our compilers run while Inductor works.
        built = pool.map(lambda place: compile_ahead(kernels[place], place), kernels)
        compiled: Callable[..., Any] = inductor(module, inputs)
        list(built)
    groups = [group for survey in surveys for group in survey.groups]
    return compiling_for_new_sizes(compiled, placeholders, groups)


def _reset() -> None:
    if trees := sys.modules.get("torch._inductor.cudagraph_trees"):
        trees.reset_cudagraph_trees()


# torch.compiler.reset() calls this, to free the memory of CUDA graphs.
compile_graph.reset = _reset  # type: ignore[attr-defined]
