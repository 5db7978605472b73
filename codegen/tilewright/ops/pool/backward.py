"""The backward pass. Each element of the result has one writer."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.limits import LIMITS
from tilewright.ops.axes import rank_of
from tilewright.ops.constants import constant
from tilewright.ops.kernel import Knob, Tile, advice, knob
from tilewright.ops.pool.base import (
    INT32_MAX,
    Generic,
    PoolKernel,
    overlap_of,
    widest_channel_vector,
)
from tilewright.ops.pool.direct import HEAVY_OVERLAP
from tilewright.ops.pool.kinds import LONGEST_TILE, MOST_UNROLLED_LOADS, AcrossChannels, Tiled
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target


class GenericBackward(Generic):
    op = "pool_bwd"


@dataclass(frozen=True, eq=False)
class Backward(PoolKernel):
    op = "pool_bwd"

    @property
    def folded_mode(self) -> str:
        """Gradients add up, whatever the forward pass did."""
        return "avg"

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        if self.index != "tensor":  # That has this need already.
            yield Need("input_items", Relation.AT_MOST, INT32_MAX)


@dataclass(frozen=True, eq=False)
class DirectBackward(Backward, Tiled, AcrossChannels):
    """With a known window, the tile counts strides: every patch then meets its windows alike."""

    algorithm = "direct"

    tile: Tile = knob("A thread's positions along each spatial axis; with a known window, strides.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        rank, vector = rank_of(problem), widest_channel_vector(problem, target)
        if problem.facts["index"] and target.is_cooperative:
            vector = min(vector, 4)  # Their int32 indices then make one load.
        overlaps = overlap_of(problem) >= HEAVY_OVERLAP
        tile = {1: (4,), 2: (4, 1), 3: (1, 4, 1)}[rank] if overlaps else (1,) * rank
        yield {"block": 128 if overlaps else 256, "tile": tile, "vector": vector}

    @property
    def _strided_patch(self) -> Tile:
        return tuple(a.stride * t for a, t in zip(self.axes, self.padded(self.tile), strict=True))

    @property
    def touching(self) -> list[range]:
        """The outputs whose windows touch the patch that starts at position 0."""
        return [
            range(
                -((axis.extent - 1 - axis.pad_left) // axis.stride),
                (length - 1 + axis.pad_left) // axis.stride + 1,
            )
            for axis, length in zip(self.axes, self._strided_patch, strict=True)
        ]

    @property
    def is_unrolled(self) -> bool:
        positions, windows = math.prod(self._strided_patch), math.prod(map(len, self.touching))
        fits = positions <= LONGEST_TILE and positions * windows <= 2 * MOST_UNROLLED_LOADS
        return self.knows_window and fits

    @constant
    def patch(self) -> Tile:
        """The input positions of a thread."""
        return self._strided_patch if self.is_unrolled else self.padded(self.tile)

    @property
    def job_tile(self) -> tuple[str, ...]:
        return ("PATCH_D", "PATCH_H", "PATCH_W")

    @constant
    def windows(self) -> Tile | None:
        """That touch a patch."""
        return tuple(map(len, self.touching)) if self.is_unrolled else None

    @constant
    def first_window(self) -> Tile | None:
        """Counted from the one at its corner."""
        return tuple(each.start for each in self.touching) if self.is_unrolled else None

    @constant
    def may_sum_long(self) -> bool | None:
        is_long = not self.knows_window or math.prod(self.known_taps) > LIMITS["LONGEST_SUM"]
        return None if self.is_unrolled else is_long

    @advice
    def patch_stays_in_registers(self, target: Target) -> Iterator[str]:
        if self.tile_size > 1 and math.prod(self._strided_patch) * self.vector > 64:
            yield f"a patch of {math.prod(self._strided_patch)} positions takes too many registers"
