"""`depthwise_wide`: the window is too large for registers, so its weights are in shared memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.axes import axes_of, rank_of
from tilewright.ops.constants import constant
from tilewright.ops.conv.depthwise import (
    MOST_REGISTERS,
    MOST_REPEATS,
    OneChannel,
    evened,
    spare_registers,
)
from tilewright.ops.conv.product import ChannelsLast, widest_store
from tilewright.ops.conv.steps import reads_by_element
from tilewright.ops.kernel import Knob, advice, knob, rule, times
from tilewright.ops.problem import Problem
from tilewright.targets import Target

FEWEST_TAPS = 25  # Fewer are as quickly loaded by each thread.
MOST_INT8_TAPS = 2**24 // 128**2  # That fp32 sums exactly.
LONGEST_ROW = 128  # Under a tile. Its loads are unrolled.
MOST_PRODUCTS = 2048  # In the loop, which then stays in the instruction cache.
LIKELY_SHARED_BYTES = 65536
# Rows, columns and filters of a thread.
_TILES = ((7, 7, 2), (2, 7, 2), (2, 7, 1), (1, 7, 1), (1, 4, 1), (1, 1, 1))
_HUGE_TAPS = 400  # The weights of pairs of filters would leave room for too few blocks.
_THREADS_A_UNIT = 256  # Two waves for each scheduler of a compute unit.


def _likely_slice(problem: Problem, vector: int) -> int:
    """With channels last, 16 lanes meet no bank twice, and their loads fill whole sectors."""
    facts = problem.facts
    fitting = max(1, LIKELY_SHARED_BYTES // (4 * facts["taps"] * vector))
    wanted = 16 if ChannelsLast.of(problem).input else 32 // min(max(facts["m"] // 64, 2), 32)
    most = min(fitting, wanted, max(1, 2 * facts["filters"] // vector - 1))
    return 1 << (most.bit_length() - 1)


@dataclass(frozen=True, eq=False)
class DepthwiseWide(OneChannel):
    algorithm = "depthwise_wide"

    slice: int = knob("Vectors of filters that a block takes.")
    repeat: int = knob("Tiles that a thread computes.")

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        if facts["group_channels"] != 1 or facts["taps"] < FEWEST_TAPS:
            return f"it is for filters of one channel and at least {FEWEST_TAPS} taps"
        return super().misfit(problem, target)

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        """From the largest tile that leaves enough threads, downwards."""
        facts, (_, h, _) = problem.facts, axes_of(problem)
        run = max(1, facts["channel_run"]) if cls.has_neighbouring_filters(problem) else 1
        is_huge = facts["taps"] > _HUGE_TAPS
        wanted = _THREADS_A_UNIT * target.compute_units // (2 if is_huge else 1)
        for rows, columns, filters in _TILES:
            height = evened(rows, max(1, facts["output_h"])) if h.dilation == 1 else 1
            tile = (1, height, evened(columns, max(1, facts["output_w"])))
            vector = 1 if is_huge else math.gcd(run, filters, widest_store(problem))
            threads = facts["output_items"] // (vector * math.prod(tile))
            if rows == 1 or threads >= wanted:
                lanes = _likely_slice(problem, vector)
                knobs: dict[str, Knob] = {"block": 128, "slice": lanes}
                yield knobs | {"tile": tile[-rank_of(problem) :], "repeat": 1, "vector": vector}

    @property
    def jobs_per_block(self) -> int:
        return 1

    @property
    def shared_bytes(self) -> int:
        return 4 * self.slice * self.vector * self.facts["taps"]

    @property
    def registers(self) -> int:
        """For the sums and one row of input."""
        return self.vector * (math.prod(self.tile) + self.row_loads)

    @constant
    def staged_run(self) -> int:
        """Weights in a load."""
        return math.gcd(self.slice * self.vector, 4)

    @constant
    def fetches_ahead(self) -> bool:
        """Whether registers hold what a step reads by the element while a tile is summed."""
        return not reads_by_element(self.problem)

    @rule
    def block_is_whole_slices(self, target: Target) -> Iterator[str]:
        if self.block % self.slice:
            yield f"slice is {self.slice}, which does not divide the block of {self.block}"
        if self.repeat > MOST_REPEATS:
            yield f"repeat is {self.repeat}, but the most is {MOST_REPEATS}"

    @rule
    def tile_is_flat_and_short(self, target: Target) -> Iterator[str]:
        if self.padded_tile[0] > 1:
            yield f"tile is {times(self.tile)}, but must be 1 along D"
        if self.span[2] > LONGEST_ROW:
            yield f"a row of the tile spans {self.span[2]} inputs, but the most is {LONGEST_ROW}"

    @rule
    def sums_are_exact(self, target: Target) -> Iterator[str]:
        if self.dtype == "int8" and self.facts["taps"] > MOST_INT8_TAPS:
            yield f"fp32 sums at most {MOST_INT8_TAPS} products of int8 exactly"

    @advice
    def loop_is_light(self, target: Target) -> Iterator[str]:
        products = self.vector * math.prod(self.tile) * self.axes[2].window
        room = spare_registers(target) if reads_by_element(self.problem) else MOST_REGISTERS
        if products > MOST_PRODUCTS or 4 * self.registers > 3 * room:
            yield f"its loop has {products} products, on {self.registers} registers"
