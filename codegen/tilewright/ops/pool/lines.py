"""`lines`: the CPU folds whole rows into a line in its cache, and then along that."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.limits import LIMITS
from tilewright.ops.axes import axes_of
from tilewright.ops.constants import constant
from tilewright.ops.kernel import Knob, advice, knob, rule
from tilewright.ops.pool.base import EXAMPLE_CHANNELS, PoolKernel, overlap_of
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

MOST_ROWS = LIMITS["MOST_ROWS"]
LONGEST_LINE = 2**16  # It lies on a thread's stack.
FIRST_LEVEL_LINE = 4096  # Half of a first-level cache.
MOST_STREAMED_OVERLAP = 9
MOST_SHARING_COLUMNS = 7  # Their results stay in registers.
WIDEST_SHARED_WINDOW = 64  # Its taps are unrolled.


def _sharing_rows(problem: Problem) -> int:
    """The number that takes the fewest loads and stores for each."""
    depth, height, _ = axes_of(problem)
    is_long = depth.window * height.window > LIMITS["LONGEST_SUM"]
    if problem.facts["adaptive"] or height.dilation > 1 or is_long:
        return 1

    def accesses(rows: int) -> int:
        return rows + 2 * math.ceil(rows / MOST_ROWS)

    def cost(sharing: int) -> float:
        own = (sharing - 1) * height.stride
        common = accesses(depth.window * (height.window - own)) / sharing
        return common + accesses(depth.window * own)

    return min(range(1, math.ceil(height.window / height.stride) + 1), key=cost)


@dataclass(frozen=True, eq=False)
class OnTheCpu(PoolKernel):
    """A task is one core's, and goes over a packed input in whole registers."""

    platforms = ("cpu",)

    block: int = knob("Jobs that a core takes at a time.")

    @property
    def needs_dense_input(self) -> bool:
        return True

    @rule
    def vector_is_a_register(self, target: Target) -> Iterator[str]:
        if self.vector != (lanes := target.widest_vector(4)):
            yield f"vector is {self.vector}, but {self.algorithm} fills registers of {lanes}"


@dataclass(frozen=True, eq=False)
class ByRows(OnTheCpu):
    """In either direction, a task makes whole rows of the result."""

    block: int = knob("Rows that a core takes at a time.")

    @property
    def threads(self) -> int:
        return 1

    @classmethod
    def likely_block(cls, problem: Problem) -> int:
        facts, (depth, height, width) = problem.facts, axes_of(problem)
        is_short = width.size * facts["pixel"] < FIRST_LEVEL_LINE
        return 16 if is_short and facts["images"] * depth.output * height.output >= 4096 else 1


@dataclass(frozen=True, eq=False)
class ByLines(ByRows):
    algorithm = "lines"

    line: int = knob("Floats in the line that rows are folded into.")

    @classmethod
    def likely_line(cls, problem: Problem) -> int:
        line = FIRST_LEVEL_LINE
        # Bands repeat their overlap.
        while line < min(4 * problem.facts["window_run"], LONGEST_LINE):
            line *= 4
        return line

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        block, line = cls.likely_block(problem), cls.likely_line(problem)
        yield {"block": block, "line": line, "vector": target.widest_vector(4)}

    def channels_under_a_window(self) -> int:
        """For an example of a kernel that needs a window's run in its line."""
        known = self.axes[2].extent if self.knows_window else 16
        return min(EXAMPLE_CHANNELS, max(1, self.line // known))

    @rule
    def line_fits_stack(self, target: Target) -> Iterator[str]:
        if not 16 <= self.line <= LONGEST_LINE:
            yield f"line is {self.line}, but must be from 16 to {LONGEST_LINE} floats"

    @advice
    def every_core_has_rows(self, target: Target) -> Iterator[str]:
        if self.block > 1 and self.likely_block(self.problem) == 1:
            yield "rows this long, or this few, need no grouping"

    @advice
    def line_is_used(self, target: Target) -> Iterator[str]:
        row = self.axes[2].size * self.problem.facts["pixel"]
        if self.line > max(FIRST_LEVEL_LINE, 4 * row, 16 * self.problem.facts["window_run"]):
            yield f"a row fills little of a line of {self.line}"


@dataclass(frozen=True, eq=False)
class Lines(ByLines):
    def needs(self) -> Iterator[Need]:
        yield Need("window_run", Relation.AT_MOST, self.line)
        if self.has_output_view:
            yield Need("output_run", Relation.AT_LEAST, 1)
        yield from super().needs()

    def example_channels(self) -> int:
        return self.channels_under_a_window()

    @classmethod
    def likely_line(cls, problem: Problem) -> int:
        width = axes_of(problem)[2]
        wanted = (8 if width.extent > width.stride else 4) * problem.facts["window_run"]
        own = min(1 << (wanted - 1).bit_length(), LONGEST_LINE)
        return max(own, super().likely_line(problem))

    @classmethod
    def likely_block(cls, problem: Problem) -> int:
        rows = _sharing_rows(problem)
        return rows * math.ceil(super().likely_block(problem) / rows)

    @constant
    def sharing_rows(self) -> int:
        """Output rows that fold the input rows under all of them only once."""
        return min(_sharing_rows(self.problem), self.block) if self.knows_window else 1

    @constant
    def sharing_columns(self) -> int:
        """Likewise along the line."""
        width = self.axes[2]
        overlaps = width.dilation == 1 and 4 * width.stride < width.window <= WIDEST_SHARED_WINDOW
        shares = overlaps and self.knows_window and self.is_channels_last
        return min(width.window, MOST_SHARING_COLUMNS) if shares else 1

    @constant
    def shared_span(self) -> int:
        """The columns under them."""
        width, others = self.axes[2], self.sharing_columns - 1
        return others * width.stride + width.window if others else 1

    @constant
    def may_stream(self) -> bool:
        """Where there is much to fold, a store that is prefetched waits less."""
        is_heavy = self.knows_window and overlap_of(self.problem) > MOST_STREAMED_OVERLAP
        is_in_order = self.sharing_columns == 1 and not self.has_output_view
        return is_in_order and not is_heavy and not self.has_outputs_in_lanes

    @constant
    def takes_several_passes(self) -> bool:
        rows = self.axes[0].window * self.axes[1].window
        return not self.knows_window or rows > MOST_ROWS or self.sharing_rows > 1

    @constant
    def rows_at_once(self) -> int:
        return MOST_ROWS if self.takes_several_passes else self.axes[0].window * self.axes[1].window

    @constant
    def may_sum_many_rows(self) -> bool:
        return self.mode == "avg" and math.prod(self.known_taps[:2]) > LIMITS["LONGEST_SUM"]

    @constant
    def has_outputs_in_lanes(self) -> bool:
        """Otherwise they hold the channels of one output."""
        return not self.is_channels_last and self.knows_window and self.axes[2].stride in (1, 2, 4)

    @rule
    def needs_no_index(self, target: Target) -> Iterator[str]:
        if self.index:
            yield "lines folds rows before columns, which loses the place of the first winner"
