"""Tunes problems: candidates are checked and timed once each, and the fastest then race."""

import contextlib
import dataclasses
import itertools
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import as_completed
from typing import cast

from tilewright.compiler.render import Header
from tilewright.errors import MachineError
from tilewright.jobs import Pool
from tilewright.results.noise import doubt_about
from tilewright.results.ranking import Ranking
from tilewright.results.records import Measurement, StoredProblem
from tilewright.results.store import Store
from tilewright.targets import Target
from tilewright.tune import budget
from tilewright.tune.refresh import finalists_again
from tilewright.tune.run_results import FINALISTS, FINALISTS_OF_ANY_SIZE, CandidateSet, RunResults
from tilewright.tune.runner import Runner, RunnerLostError, local_runners

DEFAULT_TIMEOUT = 10.0
TOO_SLOW = 1.5  # Times the best so far: such a candidate is timed only once.
MOST_RACES = 3  # Of the same finalists.
_COPIES = 2  # The floor's, in every race.

# Told what is happening, and how many of how many measurements are done.
Progress = Callable[[str, int, int], None]


@dataclasses.dataclass
class _Costs:
    """Seconds that the steps of a visit to a problem took last."""

    first: float = 0  # A first candidate, with the setting up.
    candidate: float = 0
    race: float = 0  # If every place in it were taken.


class _Group:
    """Runners with the same kind of device and compiler, which share the work and its results."""

    def __init__(
        self,
        runners: list[Runner],
        results: RunResults,
        threads: Pool,
        progress: Callable[[str], None],
    ) -> None:
        self._runners = runners
        self._results = results
        self._threads = threads
        self._progress = progress
        self._lock = threading.Lock()
        self._costs: dict[CandidateSet, _Costs] = {}
        self._deadline = math.inf

    def tune(self, candidate_sets: Sequence[CandidateSet], deadline: float | None) -> list[Ranking]:
        self._costs = {candidate_set: _Costs() for candidate_set in candidate_sets}
        self._deadline = math.inf
        if deadline is None:
            self._run(
                {
                    candidate_set: self._results.unmeasured(candidate_set)
                    for candidate_set in candidate_sets
                }
            )
        else:
            self._search(candidate_sets, deadline)
        # Once more, because a later problem may have exposed an earlier one's winner.
        self._run({candidate_set: [] for candidate_set in candidate_sets})
        return [self._results.ranking(candidate_set) for candidate_set in candidate_sets]

    def _search(self, candidate_sets: Sequence[CandidateSet], deadline: float) -> None:
        self._run(budget.first_round(self._results, candidate_sets))
        self._deadline = deadline
        size = max(budget.SMALLEST_VISIT, 2 * sum(runner.cores for runner in self._runners))
        while affordable := [each for each in candidate_sets if self._can_start(each)]:
            started = time.monotonic()
            work = budget.next_round(self._results, affordable, size)
            if not work:
                return
            self._run(work)
            # Each round learns from the last, so it takes at most half of the time that is left.
            rate = sum(map(len, work.values())) / (time.monotonic() - started)
            size = max(1, min(4 * size, int(rate * self._seconds_left() / 2)))

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _can_start(self, candidate_set: CandidateSet) -> bool:
        return (
            self._seconds_left()
            > self._costs[candidate_set].first + self._costs[candidate_set].race
        )

    def _run(self, work: budget.Round) -> None:
        """Problems are cut up only if there are fewer of them than runners."""
        pieces = math.ceil(len(self._runners) / max(1, sum(map(bool, work.values()))))
        visits = deque(
            (candidate_set, headers[first::pieces])
            for candidate_set, headers in work.items()
            for first in range(max(1, min(pieces, len(headers))))
        )
        unfinished = Counter(candidate_set for candidate_set, _ in visits)
        self._runners[0].expect([header for headers in work.values() for header in headers])
        while visits:
            serving = [
                self._threads.submit(self._serve, x, visits, unfinished) for x in self._runners
            ]
            for future in as_completed(serving):
                future.result()

    def _serve(
        self,
        runner: Runner,
        visits: deque[tuple[CandidateSet, list[Header]]],
        unfinished: Counter[CandidateSet],
    ) -> None:
        while True:
            with self._lock:
                if not visits:
                    return
                candidate_set, headers = visits.popleft()
            is_counted = False
            try:
                with contextlib.suppress(TimeoutError):  # The budget ended while compiling.
                    self._screen(runner, candidate_set, headers)
                with self._lock:
                    unfinished[candidate_set] -= 1
                    is_counted, is_last = True, not unfinished[candidate_set]
                if is_last:
                    self._settle(runner, candidate_set)
            except RunnerLostError:
                with self._lock:
                    self._runners = [each for each in self._runners if each is not runner]
                    unfinished[candidate_set] += is_counted
                    visits.append((candidate_set, headers))
                    if not self._runners:
                        raise
                return
            except MachineError as error:
                raise MachineError(f"{candidate_set.problem.label}: {error}") from error

    def _patience(self, candidate_set: CandidateSet) -> float | None:
        """How long a compiler may be waited for."""
        spare = (
            self._seconds_left()
            - self._costs[candidate_set].first
            - self._costs[candidate_set].race
        )
        return max(spare, 0) if math.isfinite(spare) else None

    def _screen(self, runner: Runner, candidate_set: CandidateSet, headers: list[Header]) -> None:
        if not headers or not self._can_start(candidate_set):
            return
        runner.compile(headers, self._patience(candidate_set))
        costs, best, is_first = (
            self._costs[candidate_set],
            self._results.best_timing(candidate_set),
            True,
        )
        best_us = best.time_us if best else math.inf
        for header in headers:
            if self._seconds_left() <= costs.race + (costs.first if is_first else costs.candidate):
                return
            if self._results.has(candidate_set, header):
                continue
            started = time.monotonic()
            patience = self._patience(candidate_set)
            result = runner.screen(candidate_set.problem.text, header, TOO_SLOW * best_us, patience)
            self._results.record(candidate_set, [result])
            self._progress(candidate_set.problem.label)
            best_us = min(best_us, result.timing.time_us) if result.timing else best_us
            if is_first:
                costs.first, is_first = time.monotonic() - started, False
            else:
                costs.candidate = time.monotonic() - started

    def _answer_old_faults(self, runner: Runner, candidate_set: CandidateSet) -> None:
        for text, header in self._results.old_faults(candidate_set):
            runner.compile([header], None)
            self._results.store.record(runner.setup, text, runner.screen(text, header, 0, None))

    def _settle(self, runner: Runner, candidate_set: CandidateSet) -> None:
        """Gives the problem a winner if it has none, and races finalists that have not raced."""
        results, text = self._results, candidate_set.problem.text
        self._answer_old_faults(runner, candidate_set)
        none_passed = not results.best_first(candidate_set, candidate_set.candidates)
        if none_passed and not results.has(candidate_set, candidate_set.fallback):
            runner.compile([candidate_set.fallback], None)
            results.record(
                candidate_set, [runner.screen(text, candidate_set.fallback, math.inf, None)]
            )
            self._answer_old_faults(runner, candidate_set)
        while finalists := results.next_race(candidate_set):
            if self._seconds_left() < self._costs[candidate_set].race / 2:
                return
            self._race(runner, candidate_set, finalists)

    def _race(
        self, runner: Runner, candidate_set: CandidateSet, finalists: list[Measurement]
    ) -> None:
        """Again, while noise could have chosen the winner. The steadiest race stands."""
        headers = [cast("Header", each.kernel) for each in finalists]
        fullness = (len(finalists) + _COPIES) / (FINALISTS + FINALISTS_OF_ANY_SIZE + _COPIES)
        costs, least_stake = self._costs[candidate_set], math.inf
        for _ in range(MOST_RACES):
            started = time.monotonic()
            outcome = runner.race(candidate_set.problem.text, headers)
            costs.race = (time.monotonic() - started) / fullness
            if isinstance(outcome, Measurement):
                self._results.record(candidate_set, [outcome])
                return
            pairs = zip(finalists, outcome, strict=True)
            raced = [dataclasses.replace(each, final=timing) for each, timing in pairs]
            doubt = doubt_about(min(raced, key=lambda each: each.rank), raced)
            if (stake := doubt.stake if doubt else 0) < least_stake:
                self._results.record_race(candidate_set, raced)
                least_stake = stake
            if not doubt or self._seconds_left() < costs.race:
                return


def _run_groups(
    runners: Sequence[Runner],
    stages: Mapping[RunResults, Sequence[Sequence[CandidateSet]]],
    deadline: float | None,
    progress: Progress,
) -> list[Ranking]:
    """Each kind of runner goes through its own stages. The rankings are those of the last."""
    total = len(
        {
            (results, each.problem.text, header.digest)
            for results, own_stages in stages.items()
            for each in itertools.chain(*own_stages)
            for header in results.unmeasured(each)
        }
    )
    labels: list[str] = []

    def advance(label: str) -> None:
        labels.append(label)
        progress(label, len(labels), total)

    def run_group(results: RunResults) -> list[Ranking]:
        group = _Group([x for x in runners if x.setup == results.setup], results, threads, advance)
        return [group.tune(stage, deadline) for stage in stages[results]][-1]

    progress("compiling", 0, total)
    with Pool(len(runners) + len(stages)) as threads:
        try:
            rankings = list(itertools.chain(*threads.map(run_group, stages)))
        finally:
            for runner in runners:
                runner.interrupt()
    progress("done", len(labels), total if deadline else len(labels))
    return rankings


def tune_on(
    runners: Sequence[Runner],
    candidate_sets: Sequence[CandidateSet],
    store: Store,
    *,
    remeasure: bool = False,
    deadline: float | None = None,
    progress: Progress = lambda *_: None,
) -> list[Ranking]:
    """Each kind of runner tunes every problem. `deadline` is on the clock of time.monotonic."""
    problems = [candidate_set.problem for candidate_set in candidate_sets]
    stages = {}
    for setup in dict.fromkeys(runner.setup for runner in runners):
        store.note_use(setup, *problems)
        old = finalists_again(store, setup, problems, or_of_other_devices=False)
        stale = list(filter(RunResults(store, setup, remeasure=False).unmeasured, old))
        stages[RunResults(store, setup, remeasure=remeasure)] = [stale, candidate_sets]
    return _run_groups(runners, stages, deadline, progress)


def refresh_on(
    runners: Sequence[Runner],
    problems: Sequence[StoredProblem],
    store: Store,
    *,
    remeasure: bool = False,
    deadline: float | None = None,
    progress: Progress = lambda *_: None,
) -> list[Ranking]:
    """Only what `tune_on` does first. A problem that has no finalists gets no ranking."""
    stages = {}
    for setup in dict.fromkeys(runner.setup for runner in runners):
        old = finalists_again(store, setup, problems, or_of_other_devices=True)
        store.note_use(setup, *(candidate_set.problem for candidate_set in old))
        stages[RunResults(store, setup, remeasure=remeasure)] = [old]
    return _run_groups(runners, stages, deadline, progress)


def tune(
    candidate_sets: Sequence[CandidateSet],
    target: Target,
    store: Store,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    deadline: float | None = None,
    only: int | None = None,
) -> list[Ranking]:
    """On the devices of this machine, or on that with the number `only`."""
    with contextlib.ExitStack() as cleanup:
        return tune_on(
            local_runners(target, timeout, cleanup, only), candidate_sets, store, deadline=deadline
        )
