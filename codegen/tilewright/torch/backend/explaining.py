"""tilewright.torch.explain."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from tilewright.config.importers.workload import Workload
from tilewright.errors import InputError, writing
from tilewright.text import table, unused_label
from tilewright.torch.backend.compiling import uses_in
from tilewright.torch.backend.graph import layer_of, name_of
from tilewright.torch.backend.rewriting import GraphModule, surveys_of
from tilewright.torch.backend.survey import Survey
from tilewright.torch.trace import run_on, undone

_HEADINGS = ("Layer", "Call", "Kernel", "Fused", "Note")


def _surveys(model: Callable[..., Any], example: Any) -> list[Survey]:
    surveys: list[Survey] = []

    def backend(module: GraphModule, _: Any) -> Any:
        surveys.extend(surveys_of(module))
        return module.forward

    def whole(*arguments: Any, **keywords: Any) -> Any:
        return model(*arguments, **keywords)

    # Each backend is a recompilation, of which Dynamo allows only a few.
    limits = torch._dynamo.config.patch(
        recompile_limit=torch._dynamo.config.accumulated_recompile_limit
    )
    try:
        with limits, undone(model if isinstance(model, torch.nn.Module) else torch.nn.Module()):
            run_on(torch.compile(whole, backend=backend, dynamic=False), example)
    finally:
        torch._dynamo.eval_frame.remove_from_cache(whole)
    return surveys


def _rows(survey: Survey) -> Iterator[Sequence[str]]:
    cells = {node: ("", "", f"left, because {cause}") for node, cause in survey.left.items()}
    for group in survey.groups:
        for chain, problem in zip(group.chains, group.problems, strict=False):
            kernel, origin = survey.choices[group.place, problem]
            steps = [*chain.steps, *["cat"] * (group.last is not chain.nodes[-1])]
            cells[chain.nodes[0]] = f"{kernel.algorithm} ({origin})", ", ".join(steps), chain.ending
    return ((layer_of(x), name_of(x), *cells[x]) for x in survey.graph.nodes if x in cells)


def _totals(surveys: Sequence[Survey]) -> str:
    groups = [group for survey in surveys for group in survey.groups]
    taken = sum(len(group.chains) for group in groups)
    fused = sum(len(group.nodes) for group in groups) - taken
    left = sum(len(survey.left) for survey in surveys)
    return f"graphs: {len(surveys)}; calls taken: {taken}, fused into them: {fused}, left: {left}"


def _write_config(surveys: Sequence[Survey], path: Path) -> None:
    workload, uses = Workload(), [use for _, use in uses_in(surveys)]
    if not uses:
        raise InputError(f"no call was taken, so there is no problem to write to {path}")
    for use in uses:
        if use.problem not in workload.counts:
            workload.problems[unused_label(use.label, workload.problems)] = use.problem
        workload.counts += Counter([use.problem])
    _, *lines = workload.as_yaml()
    with writing(path):
        path.write_text("\n".join(["# Written by tilewright.torch.explain.", *lines, ""]), "utf-8")


def explain(
    model: Callable[..., Any], example_input: Any, *, config: str | os.PathLike[str] | None = None
) -> None:
    """Prints what the backend of torch.compile takes, fuses and leaves of the model, and why.

    `example_input` is as in optimize, and the model runs on it once, in the modes that are on now.
    `config` names a file to write the taken problems to, for `tilewright tune`.
    """
    if not callable(model):
        raise InputError(f"expected a model or a function, not {type(model).__name__}")
    surveys = _surveys(getattr(model, "_orig_mod", model), example_input)
    rows = [row for survey in surveys for row in _rows(survey)]
    print(*(table(_HEADINGS, rows, _HEADINGS) if rows else []), _totals(surveys), sep="\n")
    if config is not None:
        _write_config(surveys, Path(config))
