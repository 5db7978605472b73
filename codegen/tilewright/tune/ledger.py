"""What one run of the tuner knows of its problems, on one kind of device."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tilewright.compiler.render import Header, render
from tilewright.config.space import Job
from tilewright.ops import OPERATORS
from tilewright.results.records import Measurement, Setup, StoredProblem, Timing
from tilewright.results.standing import Standing, ranked, serves_any_size
from tilewright.results.store import Store

FINALISTS = 5
FINALISTS_OF_ANY_SIZE = 2


@dataclass(frozen=True, eq=False)
class Contest:
    problem: StoredProblem
    candidates: list[Header]  # The best guess comes first.
    fallback: Header  # Tried only if no candidate passes.


def contests_of(jobs: Iterable[Job]) -> list[Contest]:
    return [
        Contest(
            job.entry.stored,
            [render(kernel) for kernel in job.candidates],
            render(OPERATORS[job.entry.problem.op].generic(job.entry.problem)),
        )
        for job in jobs
    ]


class Ledger:
    """It asks the store each time, because another tuner may be writing to that too."""

    def __init__(self, store: Store, setup: Setup, *, remeasure: bool) -> None:
        self.store = store
        self.setup = setup
        self._remeasure = remeasure
        self._fresh: set[tuple[str, str]] = set()

    def _counts(self, contest: Contest, header: Header) -> bool:
        return not self._remeasure or (contest.problem.text, header.digest) in self._fresh

    def has(self, contest: Contest, header: Header) -> bool:
        is_stored = self.store.has(self.setup, contest.problem.text, header.digest)
        return is_stored and self._counts(contest, header)

    def known(self, contest: Contest, headers: Iterable[Header]) -> list[Measurement]:
        """Their kernels are the headers themselves."""
        stored = self.store.measurements(self.setup, contest.problem.text)
        return [
            dataclasses.replace(stored[header.digest], kernel=header)
            for header in headers
            if header.digest in stored and self._counts(contest, header)
        ]

    def unmeasured(self, contest: Contest) -> list[Header]:
        known = {each.kernel.digest for each in self.known(contest, contest.candidates)}
        return [header for header in contest.candidates if header.digest not in known]

    def ranking(self, contest: Contest, headers: Iterable[Header]) -> list[Measurement]:
        return ranked(self.known(contest, headers), self.store.faulty_kernels(self.setup))

    def field(self, contest: Contest) -> list[Header]:
        """The candidates, joined by the fallback if none of them has passed."""
        if self.ranking(contest, contest.candidates) or contest.fallback in contest.candidates:
            return contest.candidates
        return [*contest.candidates, contest.fallback]

    def best_timing(self, contest: Contest) -> Timing | None:
        timings = (each.timing for each in self.ranking(contest, self.field(contest)))
        return min(filter(None, timings), key=lambda timing: timing.time_us, default=None)

    def finalists(self, contest: Contest) -> list[Measurement]:
        screened = [each for each in self.ranking(contest, self.field(contest)) if each.screening]
        screened.sort(key=lambda each: each.screening.time_us if each.screening else 0)
        of_any_size = list(filter(serves_any_size, screened))[:FINALISTS_OF_ANY_SIZE]
        fastest = screened[:FINALISTS]
        return fastest + [each for each in of_any_size if each not in fastest]

    def record(self, contest: Contest, measurements: Sequence[Measurement]) -> None:
        self.store.record(self.setup, contest.problem.text, *measurements)
        self._fresh |= {(contest.problem.text, each.kernel.digest) for each in measurements}

    def standing(self, contest: Contest) -> Standing:
        field = self.field(contest)
        known = self.known(contest, field)
        return Standing.of(contest.problem, self.setup, self.ranking(contest, field), known)
