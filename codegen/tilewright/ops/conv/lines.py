"""`lines`: the CPU convolves few channels straight from a copy of the input's lines."""

from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.constants import constant
from tilewright.ops.conv.cpu import (
    ENOUGH_JOBS,
    OfFloats,
    RegisterBlocked,
    least_wasteful_register_tile,
)
from tilewright.ops.kernel import Knob, Specialization, Tile, knob, rule
from tilewright.ops.problem import Problem
from tilewright.targets import Target

MOST_CHANNELS = 7  # With more, `blocked` reads its windows in place.
MOST_TERMS = 512  # With more, the filters leave the first-level cache.
SHORTEST_ROW = 12


@dataclass(frozen=True, eq=False)
class Lines(OfFloats, RegisterBlocked):
    algorithm = "lines"
    specializations = (Specialization.WINDOW, Specialization.SHAPE)
    tile_axes = {"block_tile": "mn", "register_tile": "mn"}

    block_tile: Tile = knob("The most pixels of a row, and the filters, of a core's job.")
    register_tile: Tile = knob("The pixels and filters whose sums are in registers at a time.")
    rows: int = knob("Rows of outputs in a core's job.")

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        if facts["groups"] > 1:
            return "it would copy every group's channels apart"
        if facts["group_channels"] > MOST_CHANNELS or facts["k"] > MOST_TERMS:
            return f"it is for at most {MOST_CHANNELS} channels, and {MOST_TERMS} terms"
        if facts["output_w"] < SHORTEST_ROW:
            return f"rows of {facts['output_w']} pixels fill few register tiles"
        return None

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        facts = problem.facts
        pixels, filters = least_wasteful_register_tile(problem, target)
        rows = facts["m"] // max(facts["output_w"], 1)
        yield {
            "block_tile": (384, 8 * filters),
            "register_tile": (pixels, filters),
            "rows": next((each for each in (16, 4) if rows >= each * ENOUGH_JOBS // 2), 1),
        }

    @property
    def job_tile(self) -> tuple[int | str, ...]:
        return (1, 1, "BLOCK_TILE_M")

    @constant
    def group_channels(self) -> int:
        return self.facts["group_channels"]

    @constant
    def lines(self) -> int:
        """Of the input, under a row of outputs."""
        return self.axes[0].window * self.axes[1].window

    @constant
    def line_pitch(self) -> int:
        w = self.axes[2]
        return ((self.block_tile[0] - 1) * w.stride + w.extent) * self.group_channels

    @property
    def stack_bytes(self) -> int:
        filters = (self.facts["k"] + self.register_tile[0]) * self.block_tile[1]
        return 4 * (self.lines * self.line_pitch + filters)

    def fixed_facts(self) -> Iterator[str]:
        yield from super().fixed_facts()
        yield "group_channels"

    @rule
    def output_has_channels_last(self, target: Target) -> Iterator[str]:
        if not self.channels_last.output:
            yield "lines needs an output with channels last"
