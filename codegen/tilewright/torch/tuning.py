"""Tunes a model's problems into the store that the array functions read."""

import itertools
import logging
import time
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import torch

from tilewright import forks
from tilewright.arrays.libraries import Place
from tilewright.arrays.plans import store_path
from tilewright.config.load import ProblemEntry
from tilewright.config.shipped import shipped_candidates
from tilewright.config.space import Job
from tilewright.errors import InputError
from tilewright.ops.problem import Problem
from tilewright.results.store import open_store
from tilewright.tune import tuner
from tilewright.tune.run_results import candidate_sets_of

log = logging.getLogger("tilewright.torch")


class Use(NamedTuple):
    """Of a problem, by a layer."""

    layer: str
    place: Place
    problem: Problem
    times: int

    @property
    def label(self) -> str:
        return f"{self.layer}.{self.problem.op}"


def deadline_after(budget: float | None) -> float | None:
    if budget is None:
        return None
    if isinstance(budget, str) or not budget > 0:
        raise InputError(f"budget must be a number of seconds above 0, not {budget!r}")
    return time.monotonic() + budget


def entries_by_place(uses: Iterable[Use]) -> dict[Place, list[ProblemEntry]]:
    """Each problem once, named after the first layer that has it."""
    counts: Counter[tuple[Place, Problem]] = Counter()
    labels: dict[Problem, str] = {}
    for use in uses:
        counts[use.place, use.problem] += use.times
        labels.setdefault(use.problem, use.label)
    entries: dict[Place, list[ProblemEntry]] = {}
    for (place, problem), count in counts.items():
        entries.setdefault(place, []).append(ProblemEntry(labels[problem], count, problem, None))
    return entries


@forks.postponed()
def tune(
    entries: list[ProblemEntry], place: Place, candidates: int | None, deadline: float | None
) -> None:
    jobs = [
        Job(x, list(itertools.islice(shipped_candidates(x.problem, place.target), candidates)))
        for x in entries
    ]
    log.info("tuning %d problems on %s", len(jobs), place.product)
    if place.target.platform != "cpu":
        torch.cuda.empty_cache()  # The tuner is a process of its own, and needs the room.
    with open_store(store_path(), create=True) as store:
        tuner.tune(
            candidate_sets_of(jobs), place.target, store, deadline=deadline, only=place.number
        )
