"""What a time means: the rates that it stands for, and its share of the limit that binds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tilewright.ops.conv.product import PRODUCT_OPS
from tilewright.ops.problem import Problem
from tilewright.results.records import Setup
from tilewright.targets import TABLE


class Rates(NamedTuple):
    tflops: float | None = None  # Of a product only.
    gb_per_s: float | None = None
    limit: str | None = None  # "floor" or "peak".
    share_of_limit: float | None = None

    @property
    def share_text(self) -> str:
        return f"{self.share_of_limit:.0%} of {self.limit:5}" if self.limit else ""


def operations_a_clock(chip: str) -> Mapping[str, int]:
    """Of a GPU's compute unit, by type, with its fastest dense instructions. Empty if unknown."""
    return next((each for each in TABLE["operations_a_clock"] if chip in each["chips"]), {})


def tflops_of(problem: Problem, time_us: float | None) -> float | None:
    return problem.operations / time_us / 1e6 if time_us and problem.op in PRODUCT_OPS else None


def rate_text(rate: float | None) -> str:
    """At least three digits, and no exponent: a processor's 0.0852 is as legible as a GPU's 612."""
    if not rate:
        return ""
    places = 0
    while rate * 10**places < 99.95:
        places += 1
    return f"{rate:.{places}f}"


@dataclass(frozen=True)
class Limits:
    problem: Problem
    floor_us: float
    peak_tflops: float  # In the problem's type; 0 if it is unknown.

    def rates(self, time_us: float | None) -> Rates:
        if not time_us:
            return Rates()
        tflops, gb_per_s = (
            tflops_of(self.problem, time_us),
            self.problem.floor_bytes / time_us / 1e3,
        )
        of_floor = self.floor_us / time_us
        if tflops and self.peak_tflops and tflops / self.peak_tflops > of_floor:
            return Rates(tflops, gb_per_s, "peak", tflops / self.peak_tflops)
        if tflops and not self.peak_tflops and of_floor < 0.5:  # The peak may well be what binds.
            return Rates(tflops, gb_per_s)
        return Rates(tflops, gb_per_s, "floor", of_floor)


def limits_of(text: str, setup: Setup, floor_us: float) -> Limits:
    problem, peak = Problem.parse(text), setup.peak_gflops / 1e3
    # The processor widens every type to lanes of 32 bits, so it has one peak for all.
    if by_type := operations_a_clock(setup.target.partition(":")[2]):
        peak *= by_type.get(problem.settings["dtype"], 0) / by_type["fp32"]
    return Limits(problem, floor_us, peak)
