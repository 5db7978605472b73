"""Shares a limited time among problems: most goes where most can be gained."""

import heapq
import math
import re
from collections.abc import Mapping, Sequence

from tilewright.compiler.render import Header
from tilewright.errors import InputError
from tilewright.ops import kernel_from_entry
from tilewright.ops.conv.hopper import Hopper
from tilewright.ops.kernel import spelt
from tilewright.ops.outside.loading import algorithm_named
from tilewright.ops.problem import Problem
from tilewright.results.records import Outcome
from tilewright.tune.run_results import CandidateSet, RunResults

Round = dict[CandidateSet, list[Header]]

# Setting a problem up on the device costs about as much as this many candidates.
SMALLEST_VISIT = 6
HINTS, FAVOURITES = 2, 3
_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def seconds_of(text: str) -> float:
    """From `90`, `90s`, `5m` or `1h30m`."""
    part = r"(\d+(?:\.\d+)?)\s*(h|min|m|s|)\s*"
    parts = (
        re.findall(part, text.lower()) if re.fullmatch(f"(?:{part}){{1,3}}", text.lower()) else []
    )
    seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if seconds <= 0 or (len(parts) > 1 and not all(unit for _, unit in parts)):
        raise InputError(f"--budget must be a time such as 90s, 5m or 1h30m, not '{text}'")
    return seconds


def _distance(a: Problem, b: Problem) -> float:
    """In doublings of their facts."""
    return sum(abs(math.log2((a.facts[fact] + 1) / (b.facts[fact] + 1))) for fact in a.facts)


def _hints(results: RunResults, candidate_set: CandidateSet) -> list[Mapping[str, int | str]]:
    """The winners of the problems in the store that are most like this one."""
    own = Problem.parse(candidate_set.problem.text)
    winners = results.store.winning_entries(results.setup)
    others = (Problem.parse(text) for text in winners if text != own.text)
    alike = (other for other in others if other.op == own.op)
    nearest = heapq.nsmallest(HINTS, alike, key=lambda other: _distance(own, other))
    return [winners[other.text] for other in nearest]


def _favourites(candidate_set: CandidateSet) -> list[Mapping[str, int | str]]:
    """The candidates that a model of the kernel's time expects to be fastest."""
    problem = Problem.parse(candidate_set.problem.text)
    entries = (x.entry for x in candidate_set.candidates if x.entry["algorithm"] == "hopper")
    modelled = (x for e in entries if isinstance(x := kernel_from_entry(problem, e), Hopper))
    return [x.entry for x in heapq.nsmallest(FAVOURITES, modelled, key=lambda x: x.cycles)]


def _whole(op: str, entry: Mapping[str, int | str]) -> Mapping[str, int | str]:
    """With the later knobs that it leaves out, so that those have their distances too."""
    algorithm = algorithm_named(op, str(entry["algorithm"]))
    absent = algorithm.later_knobs() if algorithm else {}
    return {**{name: spelt(value) for name, value in absent.items()}, **entry}


def _next_candidates(results: RunResults, candidate_set: CandidateSet, count: int) -> list[Header]:
    from tilewright.tune.search import propose  # It needs NumPy, which is slow to import.

    places = {header.digest: place for place, header in enumerate(candidate_set.candidates)}
    times = {
        places[each.kernel.digest]: (
            each.timing.time_us if each.timing and each.outcome == Outcome.OK else math.inf
        )
        for each in results.known(candidate_set, candidate_set.candidates)
    }
    op = Problem.parse(candidate_set.problem.text).op
    entries = [_whole(op, header.entry) for header in candidate_set.candidates]
    likely = [*_hints(results, candidate_set), *_favourites(candidate_set)]
    hints = [_whole(op, entry) for entry in likely]
    proposed = propose(entries, times, hints, count)
    return [candidate_set.candidates[place] for place in proposed]


def first_round(results: RunResults, candidate_sets: Sequence[CandidateSet]) -> Round:
    """The best guess for each problem that has no winner yet, whatever the budget."""
    lacking = (each for each in candidate_sets if not results.best_first(each, results.field(each)))
    return {candidate_set: results.unmeasured(candidate_set)[:1] for candidate_set in lacking}


def _stake(results: RunResults, candidate_set: CandidateSet) -> float:
    """What the workload would gain if this problem reached its floor. There is always a little."""
    best = results.best_timing(candidate_set)
    gap = max(best.time_us - best.floor_us, 0.01 * best.time_us) if best else 1
    return candidate_set.problem.count * gap


def next_round(results: RunResults, candidate_sets: Sequence[CandidateSet], size: int) -> Round:
    """About `size` candidates, the most promising problem first. Empty when all are measured."""
    left = {
        candidate_set: len(results.unmeasured(candidate_set)) for candidate_set in candidate_sets
    }
    stakes = {
        candidate_set: _stake(results, candidate_set)
        for candidate_set in candidate_sets
        if left[candidate_set]
    }
    shares: dict[CandidateSet, int] = {}

    def promise(candidate_set: CandidateSet) -> float:
        tried = len(candidate_set.candidates) - left[candidate_set]
        return stakes[candidate_set] / (tried + SMALLEST_VISIT)  # The more tried, the less to find.

    while sum(shares.values()) < size and (open_ones := [x for x in stakes if left[x]]):
        candidate_set = max(open_ones, key=promise)
        share = min(SMALLEST_VISIT, left[candidate_set], size)
        shares[candidate_set] = shares.get(candidate_set, 0) + share
        left[candidate_set] -= share
    return {
        candidate_set: _next_candidates(results, candidate_set, share)
        for candidate_set, share in shares.items()
    }
