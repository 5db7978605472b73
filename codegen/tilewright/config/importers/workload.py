"""What importers gather, and its text as a config."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tilewright.ops.problem import Problem, ProblemError
from tilewright.results.report import flow_yaml, unused_label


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


@dataclass
class Workload:
    kernels: list[dict[str, object]] = field(default_factory=list)
    labels: dict[Problem, str] = field(default_factory=dict)
    counts: Counter[Problem] = field(default_factory=Counter)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # By reason: the places.

    def add(self, label: str, settings: Mapping[str, object]) -> None:
        """A repeat adds to the count of the first."""
        try:
            problem = Problem.of(settings)
        except ProblemError as error:
            raise LeftOutError(str(error)) from error
        if problem not in self.labels:
            self.labels[problem] = unused_label(label, self.labels.values())
        self.counts[problem] += 1

    def leave_out(self, place: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(place)

    def as_yaml(self) -> Iterator[str]:
        yield "# Written by `tilewright import`."
        if self.kernels:
            yield "kernels:"
            yield from (f"  - {flow_yaml(entry)}" for entry in self.kernels)
        if self.labels:
            yield "problems:"
        for problem, label in self.labels.items():
            count = f"count: {self.counts[problem]}, " if self.counts[problem] > 1 else ""
            keys = ", ".join(f"{key}: {value}" for key, value in problem.settings.items())
            yield f"  - {{id: {flow_yaml(label)}, {count}{keys}}}"
