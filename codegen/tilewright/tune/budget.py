"""Shares a limited time among problems: most goes where most can be gained."""

import heapq
import math
import re
from collections.abc import Mapping, Sequence

from tilewright.compiler.render import Header
from tilewright.errors import InputError
from tilewright.ops.problem import Problem
from tilewright.results.records import Outcome
from tilewright.tune.ledger import Contest, Ledger

Round = dict[Contest, list[Header]]

# Setting a problem up on the device costs about as much as this many candidates.
SMALLEST_VISIT = 6
HINTS = 2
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


def _hints(ledger: Ledger, contest: Contest) -> list[Mapping[str, int | str]]:
    """The winners of the problems in the store that are most like this one."""
    own = Problem.parse(contest.problem.text)
    winners = ledger.store.winning_entries(ledger.setup)
    others = (Problem.parse(text) for text in winners if text != own.text)
    alike = (other for other in others if other.op == own.op)
    nearest = heapq.nsmallest(HINTS, alike, key=lambda other: _distance(own, other))
    return [winners[other.text] for other in nearest]


def _next_candidates(ledger: Ledger, contest: Contest, count: int) -> list[Header]:
    from tilewright.tune.search import propose  # It needs NumPy, which is slow to import.

    places = {header.digest: place for place, header in enumerate(contest.candidates)}
    times = {
        places[each.kernel.digest]: (
            each.timing.time_us if each.timing and each.outcome == Outcome.OK else math.inf
        )
        for each in ledger.known(contest, contest.candidates)
    }
    entries = [header.entry for header in contest.candidates]
    proposed = propose(entries, times, _hints(ledger, contest), count)
    return [contest.candidates[place] for place in proposed]


def first_round(ledger: Ledger, contests: Sequence[Contest]) -> Round:
    """The best guess for each problem that has no winner yet, whatever the budget."""
    lacking = (each for each in contests if not ledger.ranking(each, ledger.field(each)))
    return {contest: ledger.unmeasured(contest)[:1] for contest in lacking}


def _stake(ledger: Ledger, contest: Contest) -> float:
    """What the workload would gain if this problem reached its floor. There is always a little."""
    best = ledger.best_timing(contest)
    gap = max(best.time_us - best.floor_us, 0.01 * best.time_us) if best else 1
    return contest.problem.count * gap


def next_round(ledger: Ledger, contests: Sequence[Contest], size: int) -> Round:
    """About `size` candidates, the most promising problem first. Empty when all are measured."""
    left = {contest: len(ledger.unmeasured(contest)) for contest in contests}
    stakes = {contest: _stake(ledger, contest) for contest in contests if left[contest]}
    shares: dict[Contest, int] = {}

    def promise(contest: Contest) -> float:
        tried = len(contest.candidates) - left[contest]
        return stakes[contest] / (tried + SMALLEST_VISIT)  # The more tried, the less to find.

    while sum(shares.values()) < size and (open_ones := [x for x in stakes if left[x]]):
        contest = max(open_ones, key=promise)
        share = min(SMALLEST_VISIT, left[contest], size)
        shares[contest] = shares.get(contest, 0) + share
        left[contest] -= share
    return {contest: _next_candidates(ledger, contest, share) for contest, share in shares.items()}
