"""`sliding`: a block slides down columns and then along rows. For wide windows that overlap."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.axes import Axis, axes_of, rank_of
from tilewright.ops.constants import constant
from tilewright.ops.kernel import (
    COOPERATIVE_PLATFORMS,
    Knob,
    Specialization,
    Tile,
    advice,
    knob,
    rule,
)
from tilewright.ops.pool.base import overlap_of, widest_channel_vector
from tilewright.ops.pool.kinds import AcrossChannels, Separable
from tilewright.ops.problem import Problem
from tilewright.targets import Target

# What every GPU allows a block, and little enough that several blocks share a compute unit.
TABLE_BYTES = 65536
LONGEST_SPAN = 96
LONGEST_EAGER_SPAN = 24


def _even_tile(axis: Axis, most: int) -> int:
    """Cuts the axis into equal tiles, whose taps fit 32 vector registers if they can."""
    most = min(most, max((32 - axis.extent) // axis.stride + 1, 8))
    return math.ceil(axis.output / math.ceil(axis.output / most))


@dataclass(frozen=True, eq=False)
class Sliding(Separable, AcrossChannels):
    algorithm = "sliding"
    platforms = COOPERATIVE_PLATFORMS
    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    tile: Tile = knob("A block's rows of outputs, and along W those that a thread takes at once.")
    slice: int = knob("Vectors of channels that a block takes.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        vector = widest_channel_vector(problem, target)
        vector = min(vector, 4) if problem.settings["mode"] == "avg" else vector
        _, height, width = axes_of(problem)
        if rank_of(problem) == 3:
            tile: Tile = (4, _even_tile(height, 4), _even_tile(width, 7))
        else:
            tile = (_even_tile(height, 20), _even_tile(width, 20))[-rank_of(problem) :]
        # Eight vectors are a cache line, but tall bands of them leave room for too few blocks.
        vectors = max(
            1, min(4 if math.prod(tile[:-1]) > 16 else 8, problem.facts["pixel"] // vector)
        )
        yield {
            "block": 128,
            "slice": 1 << (vectors.bit_length() - 1),
            "tile": tile,
            "vector": vector,
        }

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        overlap = overlap_of(problem)
        return f"each input is in only {overlap:.1f} windows" if overlap < 16 else None

    @property
    def jobs_per_block(self) -> int:
        return 1

    @constant
    def column_bytes(self) -> int:
        depth, height, _ = self.padded(self.tile)
        return depth * height * self.slice * self.state_bytes

    @property
    def shared_bytes(self) -> int:
        """The most that the table of columns takes."""
        return TABLE_BYTES

    @property
    def asked_shared_bytes(self) -> int:
        """A row that is cut into bands may take somewhat less."""
        return min(self.axes[2].size, TABLE_BYTES // self.column_bytes) * self.column_bytes

    @property
    def results_in_registers(self) -> int:
        depth, height, width = self.padded(self.tile)
        return max(depth * height, width)

    @property
    def loads_at_once(self) -> bool:
        """A longer column, with addresses to work out, would take registers from other blocks."""
        return self.specialize == Specialization.SHAPE or self.spans[1] <= LONGEST_EAGER_SPAN

    @rule
    def taps_are_neighbours(self, target: Target) -> Iterator[str]:
        if any(axis.dilation > 1 for axis in self.axes[1:]):
            yield "sliding needs a dilation of 1 along H and W"

    @rule
    def slice_divides_block(self, target: Target) -> Iterator[str]:
        if self.block % self.slice:
            yield f"slice is {self.slice}, which does not divide the block of {self.block}"

    @rule
    def span_fits_registers(self, target: Target) -> Iterator[str]:
        depth, height, width = self.spans
        if (taps := max(depth * height, width)) > LONGEST_SPAN:
            yield f"a thread would hold {taps} taps; the limit is {LONGEST_SPAN}"

    @rule
    def tile_fits_shared_memory(self, target: Target) -> Iterator[str]:
        needed = self.spans[2] * self.column_bytes
        if needed > TABLE_BYTES:
            yield (
                f"the columns under one tile need {needed} bytes of shared memory, but the table "
                f"has {TABLE_BYTES}; use a smaller tile, slice or vector"
            )

    @advice
    def slice_has_channels(self, target: Target) -> Iterator[str]:
        if self.slice * self.vector > self.problem.facts["pixel"]:
            yield f"a slice of {self.slice} vectors is more than a pixel holds"

    @advice
    def taps_stay_in_registers(self, target: Target) -> Iterator[str]:
        needed = max(self.spans[1:]) * self.state_bytes // 4
        if needed > 160:
            yield f"a line of taps takes {needed} registers"
