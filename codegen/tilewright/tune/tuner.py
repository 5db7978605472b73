"""Tunes problems: candidates are checked and timed once each, and the fastest then race."""

import contextlib
import dataclasses
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from typing import cast

from tilewright.compiler.render import Header
from tilewright.errors import MachineError
from tilewright.results.records import Measurement
from tilewright.results.standing import Standing
from tilewright.results.store import Store
from tilewright.targets import Target
from tilewright.tune import budget
from tilewright.tune.ledger import FINALISTS, FINALISTS_OF_ANY_SIZE, Contest, Ledger
from tilewright.tune.station import Station, StationLostError, local_stations

DEFAULT_TIMEOUT = 10.0
TOO_SLOW = 1.5  # Times the best so far: such a candidate is timed only once.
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
    """Stations with the same kind of device and compiler, which share the work and its results."""

    def __init__(
        self,
        stations: list[Station],
        ledger: Ledger,
        threads: Executor,
        progress: Callable[[str], None],
    ) -> None:
        self._stations = stations
        self._ledger = ledger
        self._threads = threads
        self._progress = progress
        self._lock = threading.Lock()
        self._costs: dict[Contest, _Costs] = {}
        self._deadline = math.inf

    def tune(self, contests: Sequence[Contest], deadline: float | None) -> list[Standing]:
        self._costs = {contest: _Costs() for contest in contests}
        if deadline is None:
            self._run({contest: self._ledger.unmeasured(contest) for contest in contests})
        else:
            self._search(contests, deadline)
        # Once more, because a later problem may have exposed an earlier one's winner.
        self._run({contest: [] for contest in contests})
        return [self._ledger.standing(contest) for contest in contests]

    def _search(self, contests: Sequence[Contest], deadline: float) -> None:
        self._run(budget.first_round(self._ledger, contests))
        self._deadline = deadline
        size = max(budget.SMALLEST_VISIT, 2 * sum(station.cores for station in self._stations))
        while affordable := [each for each in contests if self._can_start(each)]:
            started = time.monotonic()
            work = budget.next_round(self._ledger, affordable, size)
            if not work:
                return
            self._run(work)
            # Each round learns from the last, so it takes at most half of the time that is left.
            rate = sum(map(len, work.values())) / (time.monotonic() - started)
            size = max(1, min(4 * size, int(rate * self._seconds_left() / 2)))

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _can_start(self, contest: Contest) -> bool:
        return self._seconds_left() > self._costs[contest].first + self._costs[contest].race

    def _run(self, work: budget.Round) -> None:
        """Problems are cut up only if there are fewer of them than stations."""
        pieces = math.ceil(len(self._stations) / max(1, sum(map(bool, work.values()))))
        visits = deque(
            (contest, headers[first::pieces])
            for contest, headers in work.items()
            for first in range(max(1, min(pieces, len(headers))))
        )
        unfinished = Counter(contest for contest, _ in visits)
        self._stations[0].expect([header for headers in work.values() for header in headers])
        while visits:
            serving = [
                self._threads.submit(self._serve, x, visits, unfinished) for x in self._stations
            ]
            for future in as_completed(serving):
                future.result()

    def _serve(
        self,
        station: Station,
        visits: deque[tuple[Contest, list[Header]]],
        unfinished: Counter[Contest],
    ) -> None:
        while True:
            with self._lock:
                if not visits:
                    return
                contest, headers = visits.popleft()
            is_counted = False
            try:
                with contextlib.suppress(TimeoutError):  # The budget ended while compiling.
                    self._screen(station, contest, headers)
                with self._lock:
                    unfinished[contest] -= 1
                    is_counted, is_last = True, not unfinished[contest]
                if is_last:
                    self._settle(station, contest)
            except StationLostError:
                with self._lock:
                    self._stations = [each for each in self._stations if each is not station]
                    unfinished[contest] += is_counted
                    visits.append((contest, headers))
                    if not self._stations:
                        raise
                return
            except MachineError as error:
                raise MachineError(f"{contest.problem.label}: {error}") from error

    def _patience(self, contest: Contest) -> float | None:
        """How long a compiler may be waited for."""
        spare = self._seconds_left() - self._costs[contest].first - self._costs[contest].race
        return max(spare, 0) if math.isfinite(spare) else None

    def _screen(self, station: Station, contest: Contest, headers: list[Header]) -> None:
        if not headers or not self._can_start(contest):
            return
        station.compile(headers, self._patience(contest))
        costs, best, is_first = self._costs[contest], self._ledger.best_timing(contest), True
        best_us = best.time_us if best else math.inf
        for header in headers:
            if self._seconds_left() <= costs.race + (costs.first if is_first else costs.candidate):
                return
            if self._ledger.has(contest, header):
                continue
            started = time.monotonic()
            patience = self._patience(contest)
            result = station.screen(contest.problem.text, header, TOO_SLOW * best_us, patience)
            self._ledger.record(contest, [result])
            self._progress(contest.problem.label)
            best_us = min(best_us, result.timing.time_us) if result.timing else best_us
            if is_first:
                costs.first, is_first = time.monotonic() - started, False
            else:
                costs.candidate = time.monotonic() - started

    def _settle(self, station: Station, contest: Contest) -> None:
        """Gives the problem a winner if it has none, and races finalists that have not raced."""
        ledger, text = self._ledger, contest.problem.text
        none_passed = not ledger.ranking(contest, contest.candidates)
        if none_passed and not ledger.has(contest, contest.fallback):
            station.compile([contest.fallback], None)
            ledger.record(contest, [station.screen(text, contest.fallback, math.inf, None)])
        while (finalists := ledger.finalists(contest)) and not all(x.final for x in finalists):
            if self._seconds_left() < self._costs[contest].race / 2:
                return
            started = time.monotonic()
            outcome = station.race(text, [cast("Header", each.kernel) for each in finalists])
            fullness = (len(finalists) + _COPIES) / (FINALISTS + FINALISTS_OF_ANY_SIZE + _COPIES)
            self._costs[contest].race = (time.monotonic() - started) / fullness
            if isinstance(outcome, Measurement):
                ledger.record(contest, [outcome])
            else:
                pairs = zip(finalists, outcome, strict=True)
                ledger.record(contest, [dataclasses.replace(m, final=t) for m, t in pairs])


def tune_on(
    stations: Sequence[Station],
    contests: Sequence[Contest],
    store: Store,
    *,
    remeasure: bool = False,
    deadline: float | None = None,
    progress: Progress = lambda *_: None,
) -> list[Standing]:
    """Each kind of station tunes every problem. `deadline` is on the clock of time.monotonic."""
    setups = dict.fromkeys(station.setup for station in stations)
    ledgers = [Ledger(store, setup, remeasure=remeasure) for setup in setups]
    for ledger in ledgers:
        store.note_use(ledger.setup, *(contest.problem for contest in contests))
    total = sum(len(ledger.unmeasured(each)) for ledger in ledgers for each in contests)
    labels: list[str] = []

    def advance(label: str) -> None:
        labels.append(label)
        progress(label, len(labels), total)

    progress("compiling", 0, total)
    with ThreadPoolExecutor(len(stations) + len(ledgers)) as threads:
        groups = [
            _Group([x for x in stations if x.setup == ledger.setup], ledger, threads, advance)
            for ledger in ledgers
        ]
        try:
            runs = [threads.submit(group.tune, contests, deadline) for group in groups]
            standings = [standing for run in runs for standing in run.result()]
        finally:
            for station in stations:
                station.interrupt()
    progress("done", len(labels), total if deadline else len(labels))
    return standings


def tune(
    contests: Sequence[Contest],
    target: Target,
    store: Store,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    deadline: float | None = None,
) -> list[Standing]:
    """On the devices of this machine."""
    with contextlib.ExitStack() as cleanup:
        return tune_on(local_stations(target, timeout, cleanup), contests, store, deadline=deadline)
