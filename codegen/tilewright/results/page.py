"""Works out a self-contained page of results, which templates/report.html.j2 arranges."""

import json
import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import jinja2

from tilewright.errors import writing
from tilewright.ops.problem import Problem
from tilewright.resources import ROOT
from tilewright.results import candidates
from tilewright.results.faults import Faults
from tilewright.results.limits import rate_text
from tilewright.results.ranking import Ranking, ranked
from tilewright.results.records import Measurement, Outcome
from tilewright.results.report import by_setup, compiler_among
from tilewright.results.store import Store

FAILURES_SHOWN = 20
WIDTH, HEIGHT = 640, 280  # Of the roofline's plot.


class Bar(NamedTuple):
    label: str
    time_us: float
    is_best: bool


@dataclass(frozen=True)
class Section:
    ranking: Ranking
    rivals: list[Bar]
    knobs: dict[str, list[Bar]]
    failures: list[Measurement]

    @property
    def problem(self) -> Problem:
        return self.ranking.limits.problem

    @property
    def best_peer(self) -> Bar | None:
        return next(iter(self.rivals[2:]), None)

    def command(self, measurement: Measurement) -> str:
        """Builds that kernel's own binary, and runs it on the problem."""
        text, name = self.ranking.problem.text, measurement.kernel.name
        settings: dict[str, object] = dict(each.partition("=")[::2] for each in text.split())
        config = json.dumps({"problems": [settings | {"kernels": [measurement.kernel.entry]}]})
        return (
            f"echo {shlex.quote(config)} > row.yaml\n"
            f"tilewright build row.yaml -o row --target {shlex.quote(self.ranking.setup.target)}\n"
            f"{shlex.quote(f'row/bin/{name}')} -problem={shlex.quote(text)}"
        )


def _in_order(value: int | str) -> list[tuple[int, str]]:
    return [(int(part), "") if part.isdigit() else (0, part) for part in str(value).split("x")]


def _knobs(ranking: Ranking, faults: Faults) -> dict[str, list[Bar]]:
    """For every algorithm, and each value of the winner's knobs, the best kernel that has it."""
    chosen = ranking.winner.kernel.entry if ranking.winner else {}
    best: dict[str, dict[int | str, float]] = {}
    others = ranked(ranking.measurements, ranking.setup, faults)
    for each in [ranking.winner, *others] if ranking.winner else others:
        entry, timing = each.kernel.entry, each.timing
        if timing:
            for key in entry if entry["algorithm"] == chosen.get("algorithm") else ["algorithm"]:
                best.setdefault(key, {}).setdefault(entry[key], timing.time_us)
    return {
        key: [Bar(str(x), times[x], chosen.get(key) == x) for x in sorted(times, key=_in_order)]
        for key, times in sorted(best.items())
        if len(times) > 1
    }


def _section(store: Store, ranking: Ranking, faults: Faults) -> Section:
    rivals = []
    if ranking.winner and (timing := ranking.winner.timing):
        rivals = [Bar("floor", timing.floor_us, False), Bar("Tilewright", timing.time_us, True)]
        rivals += [Bar(*x, False) for x in store.peers(ranking.setup, ranking.problem.text).items()]
    failures = [each for each in ranking.measurements if each.outcome != Outcome.OK]
    failures.sort(key=lambda each: (each.outcome != Outcome.WRONG, each.kernel.name))
    return Section(ranking, rivals, _knobs(ranking, faults), failures[:FAILURES_SHOWN])


@dataclass(frozen=True)
class _LogAxis:
    decades: range
    length: int

    @classmethod
    def around(cls, values: Sequence[float], length: int) -> "_LogAxis":
        low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values)))
        return cls(range(low, high + 2), length)

    def at(self, value: float) -> float:
        return (math.log10(value) - self.decades[0]) / (len(self.decades) - 1) * self.length

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [
            (self.at(10.0**decade), f"{10.0**decade:,.{max(-decade, 0)}f}")
            for decade in self.decades
        ]


class Roofline:
    """In operations a byte, and billions of operations a second."""

    def __init__(self, sections: Sequence[Section]) -> None:
        timed = [(n, x) for n, x in enumerate(sections) if x.rivals and x.problem.operations]
        self.points = [
            (
                n,
                x.problem.operations / x.problem.floor_bytes,
                x.problem.operations / x.rivals[1].time_us / 1e3,
            )
            for n, x in timed
        ]
        if self.points:
            # A copy that stays in the cache would raise the roof above what memory can do.
            cold = [x for _, x in timed if x.ranking.winner and not x.ranking.winner.is_warm]
            copies = cold or [x for _, x in timed]
            self.bandwidth = max(x.problem.floor_bytes / x.rivals[0].time_us / 1e3 for x in copies)
            self.peak = max(rate for *_, rate in self.points)
            self.x = _LogAxis.around([intensity for _, intensity, _ in self.points], WIDTH)
            self.y = _LogAxis.around([rate for *_, rate in self.points], HEIGHT)


def _devices(store: Store, rankings: Sequence[Ranking]) -> Iterator[dict[str, object]]:
    faults, setups = store.faults(), {each.setup for each in rankings}
    for _, group in by_setup(rankings):
        sections = [_section(store, each, faults) for each in group]
        timed = [(x.ranking.problem.count, x.rivals) for x in sections if x.rivals]
        yield {
            "setup": group[0].setup,
            "compiler": compiler_among(group[0].setup, setups),
            "sections": sections,
            "has_products": any(x.ranking.limits.rates(1).tflops for x in sections),
            "roofline": Roofline(sections),
            "total_us": sum(count * rivals[1].time_us for count, rivals in timed),
            "total_floor_us": sum(count * rivals[0].time_us for count, rivals in timed),
        }


def _candidates(rankings: Sequence[Ranking]) -> Iterator[dict[str, object]]:
    """For templates/report.js. A row is a list, because keys would double the page's size."""
    for device, (heading, group) in enumerate(by_setup(rankings), 1):
        for number, each in enumerate(group):
            records = list(candidates.own_records(each))
            yield {
                "anchor": f"{device}-{number}",
                "id": each.problem.label,
                "problem": each.problem.text,
                "setup": heading,
                "columns": list(records[0]),
                "rows": [list(record.values()) for record in records],
            }


def write_page(
    store: Store, rankings: Sequence[Ranking], path: Path, *, with_candidates: bool
) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["rate"] = rate_text
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("report.html.j2").render(
        devices=_devices(store, rankings),
        candidates=list(_candidates(rankings)) if with_candidates else [],
        width=WIDTH,
        height=HEIGHT,
    )
    with writing(path):
        path.write_text(page, encoding="utf-8")
