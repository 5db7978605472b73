"""What importers gather, and its text as a config."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass

from tilewright.config.load import MOST_ENTRIES
from tilewright.errors import InputError
from tilewright.ops.problem import Problem, ProblemError
from tilewright.text import flow_yaml, printable, unused_label

_LONGEST_LABEL = 200
_PLACES_SHOWN, _REASONS_SHOWN = 4, 100


class LeftOutError(Exception):
    """Something in a file cannot be taken. The message says why."""


@dataclass(frozen=True)
class Overrides:
    """What the user sets for all that is imported."""

    dtype: str | None = None
    channels_last: bool | None = None

    def layout(self, axes: int, *, is_channels_last: bool = False) -> str:
        if not 1 <= axes <= 3:
            raise LeftOutError(f"it has {axes} spatial axes, and the most is 3")
        letters = "dhw"[-axes:]
        is_last = is_channels_last if self.channels_last is None else self.channels_last
        return f"n{letters}c" if is_last else f"nc{letters}"


def problem_of(settings: Mapping[str, object]) -> Problem:
    try:
        return Problem.of(settings)
    except ProblemError as error:
        raise LeftOutError(str(error)) from error


class Workload:
    def __init__(self) -> None:
        self.kernels: list[dict[str, object]] = []
        self.problems: dict[str, Problem] = {}  # By id.
        self.counts: Counter[Problem] = Counter()
        self._left_out: Counter[str] = Counter()  # By reason.
        self._first_places: dict[str, list[str]] = {}

    def _make_room(self, entries: Sized, kind: str) -> None:
        if len(entries) == MOST_ENTRIES:
            raise InputError(
                f"there are over {MOST_ENTRIES:,} different {kind}, the limit of a config; "
                "import a part at a time"
            )

    def add(self, label: str, problem: Problem) -> None:
        """A repeat adds to the count of the first."""
        if problem not in self.counts:
            self._make_room(self.problems, "problems")
            self.problems[unused_label(label[-_LONGEST_LABEL:].strip(), self.problems)] = problem
        self.counts[problem] += 1

    def add_kernels(self, entry: dict[str, object]) -> None:
        self._make_room(self.kernels, "kernel entries")
        self.kernels.append(entry)

    def leave_out(self, place: str, reason: str) -> None:
        if reason not in self._left_out and len(self._left_out) >= _REASONS_SHOWN:
            reason = "for other reasons"
        self._left_out[reason] += 1
        if self._left_out[reason] <= _PLACES_SHOWN:
            self._first_places.setdefault(reason, []).append(place)

    def notes(self) -> Iterator[str]:
        for reason, places in self._first_places.items():
            rest = self._left_out[reason] - len(places)
            more = [f"and {rest} more"] if rest else []
            yield printable(f"left out: {reason} ({'; '.join([*places, *more])})")

    def as_yaml(self) -> Iterator[str]:
        yield "# Written by `tilewright import`."
        if self.kernels:
            yield "kernels:"
            yield from (f"  - {flow_yaml(entry)}" for entry in self.kernels)
        if self.problems:
            yield "problems:"
        for label, problem in self.problems.items():
            count = f"count: {self.counts[problem]}, " if self.counts[problem] > 1 else ""
            keys = ", ".join(f"{key}: {value}" for key, value in problem.settings.items())
            yield f"  - {{id: {flow_yaml(label)}, {count}{keys}}}"
