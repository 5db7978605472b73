"""The backward pass on the CPU, a row of the result at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.limits import LIMITS
from tilewright.ops.axes import axes_of
from tilewright.ops.constants import constant
from tilewright.ops.kernel import Specialization, advice, rule
from tilewright.ops.pool.backward import Backward
from tilewright.ops.pool.base import overlap_of
from tilewright.ops.pool.lines import FIRST_LEVEL_LINE, ByLines, OnTheCpu
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

FEWEST_TASKS = 64
WIDEST_SPACING = 4  # Of shares in a register.


@dataclass(frozen=True, eq=False)
class BackwardOnTheCpu(Backward, OnTheCpu):
    @advice
    def sums_are_short(self, target: Target) -> Iterator[str]:
        if (overlap := overlap_of(self.problem)) > LIMITS["LONGEST_SUM"]:
            yield f"sums of {overlap:.0f} gradients drift in fp32"


@dataclass(frozen=True, eq=False)
class BackwardByLines(BackwardOnTheCpu, ByLines):
    @classmethod
    def likely_block(cls, problem: Problem) -> int:
        """Rows that fill a line, or that are alike, are made together if one task has them."""
        facts, (depth, height, width) = problem.facts, axes_of(problem)
        filling = FIRST_LEVEL_LINE // max(1, width.size * facts["pixel"])
        alike = height.window if facts["adaptive"] else height.stride
        period = max(1, height.size if height.size <= filling else alike)
        most = facts["images"] * depth.size * height.size // FEWEST_TASKS
        return max(1, min(max(filling // period, 1) * period, most))


@dataclass(frozen=True, eq=False)
class LinesBackward(BackwardByLines):
    def needs(self) -> Iterator[Need]:
        yield Need("pixel", Relation.AT_MOST, self.line)
        yield from super().needs()

    def example_channels(self) -> int:
        return min(super().example_channels(), self.line)

    @property
    def is_unrolled(self) -> bool:
        return self.knows_window and self.axes[2].window <= 16

    @constant
    def scatters(self) -> bool:
        """Whether an index is an address in the line, which no tap has to be compared with."""
        return self.index == "plane" and not self.is_channels_last

    @constant
    def has_taps_in_lanes(self) -> bool:
        """Whether an average's share goes to a run of the line."""
        is_dense = self.specialize != Specialization.NONE and self.axes[2].dilation == 1
        return is_dense and not self.index and not self.is_channels_last


@dataclass(frozen=True, eq=False)
class Shares(BackwardByLines):
    algorithm = "shares"
    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        stride = axes_of(problem)[2].stride
        return f"at stride {stride}, it would mostly add zeros" if stride > WIDEST_SPACING else None

    def needs(self) -> Iterator[Need]:
        yield Need("window_run", Relation.AT_MOST, self.line)
        yield from super().needs()

    def example_channels(self) -> int:
        return self.channels_under_a_window()

    @constant
    def has_outputs_in_lanes(self) -> bool:
        """Otherwise they hold the channels of one output."""
        return not self.is_channels_last and self.axes[2].stride <= WIDEST_SPACING

    @rule
    def windows_are_alike_averages(self, target: Target) -> Iterator[str]:
        if self.mode != "avg" or self.is_adaptive:
            yield "shares is for averages that have one window for all outputs"
