"""`channelwise`: the CPU convolves depthwise, or narrow groups, with a filter in each lane."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.limits import LIMITS
from tilewright.ops.axes import Axis
from tilewright.ops.constants import constant
from tilewright.ops.conv.cpu import ENOUGH_JOBS, EXACT_INT8_TERMS, CpuKernel, lanes_of, registers_of
from tilewright.ops.conv.product import ChannelsLast
from tilewright.ops.kernel import Knob, Specialization, knob, rule
from tilewright.ops.problem import Problem
from tilewright.targets import Target

LONGEST_SPAN = LIMITS["LONGEST_UNROLL"]
FEW_PIXELS = 192  # A job of fewer spends much of its time on gathering its weights.
JOBS = ((28, 256), (7, 256), (28, 64), (7, 64), (1, 256), (1, 64))  # Rows and channels.


@dataclass(frozen=True, eq=False)
class Channelwise(CpuKernel):
    algorithm = "channelwise"
    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    rows: int = knob("Rows of outputs in a core's job.")
    channels: int = knob("Channels in a core's job.")
    pixels: int = knob("Neighbouring outputs whose sums are in registers at a time.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        """The largest job that leaves work for several threads."""
        facts = problem.facts
        width = max(facts["output_w"], 1)

        def count(job: tuple[int, int]) -> int:
            jobs = math.ceil(facts["m"] / width / job[0]) * math.ceil(facts["filters"] / job[1])
            return min(jobs, ENOUGH_JOBS // 4)

        least_rows = min(FEW_PIXELS / width, JOBS[0][0])
        rows, channels = max((job for job in JOBS if job[0] >= least_rows), key=count)
        pixels = 8 if width > 4 and facts["stride_w"] == 1 else 4
        yield {"rows": rows, "channels": channels, "pixels": pixels}

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        fills_registers = ChannelsLast.of(problem).input and problem.facts["groups"] > 1
        if max(problem.facts["group_channels"], problem.facts["n"]) > 1 and not fills_registers:
            return "only several groups with channels last fill its registers"
        return None

    @constant
    def taps(self) -> int:
        return self.facts["taps"]

    @constant
    def group(self) -> int:
        return self.facts["group_channels"]

    @constant
    def multiplier(self) -> int:
        """A group's filters for each of its channels."""
        return max(self.facts["n"], 1) if self.group == 1 else 1

    def _span_along(self, axis: Axis) -> int:
        return (self.pixels - 1) * axis.stride + axis.extent

    @constant
    def is_turned(self) -> bool:
        """Whether a tile runs down a column."""
        _, h, w = self.axes
        return h.window > w.window and self._span_along(h) <= LONGEST_SPAN

    @property
    def along(self) -> Axis:
        return self.axes[1 if self.is_turned else 2]

    @constant
    def span(self) -> int:
        """The input's pixels under a tile."""
        return self._span_along(self.along)

    @property
    def stack_bytes(self) -> int:
        return 4 * self.channels * self.facts["k"]

    def fixed_facts(self) -> Iterator[str]:
        yield from super().fixed_facts()
        yield from ("group_channels", "n")

    @rule
    def problem_is_depthwise(self, target: Target) -> Iterator[str]:
        filters, lanes = self.facts["n"], lanes_of(target)
        if self.group not in (1, filters) or lanes % max(filters, 1):
            yield f"a group's filters must divide {lanes}, and have one channel or as many"

    @rule
    def tile_fits_registers(self, target: Target) -> Iterator[str]:
        if self.channels % lanes_of(target):
            yield f"{self.channels} channels do not fill registers of {lanes_of(target)} lanes"
        if self.pixels > registers_of(target) - 2:
            yield f"the sums take {self.pixels} of {target}'s {registers_of(target)} registers"
        if self.span > LONGEST_SPAN:
            yield f"a tile spans {self.span} columns of the input, but the most is {LONGEST_SPAN}"

    @rule
    def window_sums_exactly(self, target: Target) -> Iterator[str]:
        if self.dtype == "int8" and self.facts["k"] > EXACT_INT8_TERMS:
            yield f"there are {self.facts['k']} terms, but fp32 sums {EXACT_INT8_TERMS} exactly"

    @rule
    def weights_fit_stack(self, target: Target) -> Iterator[str]:
        yield from self._stack_excess()
