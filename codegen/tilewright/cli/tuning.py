"""The commands that measure kernels and show the results."""

from collections.abc import Sequence
from typing import Annotated

import typer

from tilewright.cli.common import (
    AsJson,
    Configs,
    OnlyIds,
    OptionalConfigs,
    StorePath,
    TargetName,
    emit,
    load_with_problems,
    notify,
    progress_bar,
    target_for,
)
from tilewright.config import models
from tilewright.config.load import load_config
from tilewright.config.space import expand
from tilewright.errors import InputError, UnsupportedError, WrongResultError
from tilewright.results import report as formats
from tilewright.results.report import printable
from tilewright.results.standing import Standing
from tilewright.results.store import DEFAULT_STORE, Outcome, StoredProblem, open_store
from tilewright.toolchain import toolchain_for
from tilewright.tune import tuner
from tilewright.tune.winners import matching_setups, stored_standings

_FAILURES_SHOWN = 5


def _warn_of_failures(standing: Standing) -> None:
    label = printable(standing.problem.label)
    failures = [each for each in standing.measurements if each.outcome != Outcome.OK]
    for each in failures[:_FAILURES_SHOWN]:
        detail = "\n    ".join(each.detail.splitlines()[:6])
        notify(f"WARNING: {label}: {each.outcome.upper()}: {each.kernel.name}\n    {detail}")
    if failures[_FAILURES_SHOWN:]:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in standing.outcomes.items())
        notify(f"WARNING: {label}: in all, {counts}")
    if standing.winner and standing.winner.kernel.entry["algorithm"] == "generic":
        others = "passed" if len(standing.measurements) > 1 else "takes it (see `list --why`)"
        if standing.outcomes[Outcome.OK] == 1:
            notify(f"WARNING: {label}: no kernel but the slow generic one {others}")


def _require_winners(standings: Sequence[Standing]) -> None:
    lost = [standing for standing in standings if not standing.winner]
    if lost:
        labels = ", ".join(printable(standing.problem.label) for standing in lost)
        any_wrong = any(standing.outcomes[Outcome.WRONG] for standing in lost)
        raise (WrongResultError if any_wrong else UnsupportedError)(f"no kernel passed on {labels}")


def tune(
    configs: Configs,
    only: OnlyIds = None,
    remeasure: Annotated[
        bool, typer.Option("--remeasure", help="Measure again what is already stored.")
    ] = False,
    timeout: Annotated[
        float, typer.Option(min=0.1, help="Seconds for a kernel; large problems get more.")
    ] = tuner.DEFAULT_TIMEOUT,
    target: TargetName = None,
    db: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Check and time every candidate, store the results, and print the winners."""
    loaded = load_with_problems(configs, only)
    chosen = target_for(target, loaded)
    jobs = expand(loaded, chosen).jobs
    if chosen.platform == "cpu" and toolchain_for(chosen).lacks_openmp:
        notify("notice: the C compiler has no OpenMP, so kernels run on one thread")
    tuner.setup_of(chosen)  # Without a device, fail before a store is created.
    with open_store(db, create=True) as store, progress_bar() as progress:
        contests = tuner.contests_of(jobs)
        standings = tuner.tune(
            contests, chosen, store, remeasure=remeasure, timeout=timeout, progress=progress
        )
    emit((formats.as_json if as_json else formats.as_text)(standings))
    for standing in standings:
        _warn_of_failures(standing)
    _require_winners(standings)


def report(
    configs: OptionalConfigs = None,
    as_yaml: Annotated[bool, typer.Option("--yaml", help="Print the winners as a config.")] = False,
    device: Annotated[
        str | None, typer.Option(help="Only devices with this text in their name.")
    ] = None,
    target: TargetName = None,
    db: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Show the winners that are stored."""
    if as_yaml and as_json:
        raise InputError("choose one of --json and --yaml")
    entries = [entry for path in configs or [] for entry in load_config(path).problems]
    asked = [StoredProblem(entry.problem.text, entry.id, entry.count) for entry in entries]
    with open_store(db, create=False) as store:
        setups = matching_setups(store, target, device)
        standings = list(stored_standings(store, setups, asked if configs else store.problems()))

    if as_yaml:
        emit(formats.as_yaml(standings, models.FORMAT))
    else:
        emit((formats.as_json if as_json else formats.as_text)(standings))
    for standing in standings:
        if not standing.winner:
            stale = "its kernels have changed since; tune again"
            cause = stale if standing.outcomes[Outcome.OK] else "no kernel passed"
            notify(f"no current winner for {printable(standing.problem.label)}: {cause}")
    measured = {standing.problem for standing in standings}
    for problem in asked:
        if problem not in measured:
            notify(f"no current winner for {printable(problem.label)}: it has not been tuned")
    if not standings and not asked:
        notify(f"{db} holds no such results")
