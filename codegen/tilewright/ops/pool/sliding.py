"""`sliding`: a block slides down columns and then along rows. For wide windows that overlap."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.kernel import COOPERATIVE_PLATFORMS, Knob, Specialization, advice, rule
from tilewright.ops.pool.base import (
    axes_of,
    overlap_of,
    rank_of,
    widest_channel_vector,
)
from tilewright.ops.pool.kinds import AcrossChannels, Separable
from tilewright.ops.problem import Problem
from tilewright.targets import Target

# What every GPU allows a block, and little enough that several blocks share a compute unit.
TABLE_BYTES = 65536
LONGEST_SPAN = 96


def _even_tile(length: int, most: int) -> int:
    return math.ceil(length / math.ceil(length / most))


@dataclass(frozen=True, eq=False)
class Sliding(Separable, AcrossChannels):
    algorithm = "sliding"
    platforms = COOPERATIVE_PLATFORMS
    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    slice: int

    @classmethod
    def default_knobs(cls, subject: Problem, target: Target) -> dict[str, Knob]:
        vector = widest_channel_vector(subject, target)
        is_sum = subject.settings["mode"] == "avg"
        vector = min(vector, 4) if is_sum else vector
        _, height, width = axes_of(subject)
        rank = rank_of(subject)
        tile = (2, _even_tile(height.output, 4 if rank == 3 else 10), _even_tile(width.output, 10))
        vectors = max(1, subject.facts["pixel"] // vector)
        return {
            "block": 128,
            "slice": min(4, 1 << (vectors.bit_length() - 1)),
            "tile": tile[-rank:],
            "vector": vector,
        }

    @property
    def table_bytes(self) -> int:
        return TABLE_BYTES

    @property
    def column_bytes(self) -> int:
        depth, height, _ = self.padded(self.tile)
        return depth * height * self.slice * self.state_bytes

    @property
    def results_in_registers(self) -> int:
        depth, height, width = self.padded(self.tile)
        return max(depth * height, width)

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
    def windows_overlap_enough(self, target: Target) -> Iterator[str]:
        if overlap_of(self.subject) < 16:
            yield f"each input is in only {overlap_of(self.subject):.1f} windows"

    @advice
    def slice_has_channels(self, target: Target) -> Iterator[str]:
        if self.slice * self.vector > self.subject.facts["pixel"]:
            yield f"a slice of {self.slice} vectors is more than a pixel holds"

    @advice
    def taps_stay_in_registers(self, target: Target) -> Iterator[str]:
        needed = max(self.spans[1:]) * self.state_bytes // 4
        if needed > 160:
            yield f"a line of taps takes {needed} registers"
