"""The command that measures kernels."""

import contextlib
import time
from collections.abc import Sequence
from typing import Annotated

import typer

from tilewright.cli.common import (
    AsJson,
    Configs,
    OnlyIds,
    StorePath,
    TargetName,
    emit,
    load_with_problems,
    notify,
    progress_bar,
    require_extra,
    target_for,
    target_name,
)
from tilewright.config.load import Config
from tilewright.config.space import expand
from tilewright.errors import UnsupportedError, WrongResultError
from tilewright.results import report as formats
from tilewright.results.records import Outcome
from tilewright.results.standing import Standing
from tilewright.results.store import DEFAULT_STORE, open_store
from tilewright.targets import Target
from tilewright.text import printable
from tilewright.toolchain import toolchain_for
from tilewright.tune.budget import seconds_of
from tilewright.tune.ledger import contests_of
from tilewright.tune.room import require_room
from tilewright.tune.station import Station, local_stations
from tilewright.tune.tuner import DEFAULT_TIMEOUT, tune_on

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
        others = "passed" if standing.outcomes.total() > 1 else "takes it (see `list --why`)"
        if standing.outcomes[Outcome.OK] == 1:
            notify(f"WARNING: {label}: no kernel but the slow generic one {others}")


def _require_winners(standings: Sequence[Standing]) -> None:
    lost = [standing for standing in standings if not standing.winner]
    if lost:
        labels = ", ".join(printable(standing.problem.label) for standing in lost)
        any_wrong = any(standing.outcomes[Outcome.WRONG] for standing in lost)
        raise (WrongResultError if any_wrong else UnsupportedError)(f"no kernel passed on {labels}")


def _stations(
    cluster: str | None,
    target: str | None,
    configs: Sequence[Config],
    timeout: float,
    cleanup: contextlib.ExitStack,
) -> tuple[Target, list[Station]]:
    if cluster:
        require_extra("distributed", "cluster")
        from tilewright.tune.cluster import cluster_stations

        chosen, stations = cluster_stations(cluster, target_name(target, configs), timeout, cleanup)
        notify(f"target: {chosen}, on {len(stations)} workers")
        return chosen, stations
    chosen = target_for(target, configs)
    require_room(configs, chosen)
    if chosen.platform == "cpu" and toolchain_for(chosen).lacks_openmp:
        notify("notice: the C compiler has no OpenMP, so kernels run on one thread")
    return chosen, local_stations(chosen, timeout, cleanup)


def tune(
    configs: Configs,
    only: OnlyIds = None,
    budget: Annotated[
        str | None, typer.Option(help="Stop after this long, as in 90s or 5m, and search wisely.")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Measure on this Dask scheduler's workers."),
    ] = None,
    remeasure: Annotated[
        bool, typer.Option("--remeasure", help="Measure again what is already stored.")
    ] = False,
    timeout: Annotated[
        float, typer.Option(min=0.1, help="Seconds for a kernel; large problems get more.")
    ] = DEFAULT_TIMEOUT,
    target: TargetName = None,
    db: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Check and time the candidates, store the results, and print the winners."""
    deadline = None if budget is None else time.monotonic() + seconds_of(budget)
    loaded = load_with_problems(configs, only)
    with contextlib.ExitStack() as cleanup:
        chosen, stations = _stations(cluster, target, loaded, timeout, cleanup)
        contests = contests_of(expand(loaded, chosen).jobs)
        with open_store(db, create=True) as store, progress_bar() as progress:
            standings = tune_on(
                stations, contests, store, remeasure=remeasure, deadline=deadline, progress=progress
            )
    emit((formats.as_json if as_json else formats.as_text)(standings))
    for standing in standings:
        _warn_of_failures(standing)
    _require_winners(standings)
