"""The backward pass: a thread gathers the gradient of a patch of the input."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.kernel import Tile
from tilewright.ops.pool.base import INT32_MAX, LONGEST_TILE, Generic
from tilewright.ops.pool.direct import MOST_UNROLLED_LOADS, AcrossChannels
from tilewright.ops.problem import Need, Relation


@dataclass(frozen=True, eq=False)
class GenericBackward(Generic):
    op = "pool_bwd"


@dataclass(frozen=True, eq=False)
class DirectBackward(AcrossChannels):
    """With a known window, the tile counts strides: every patch then meets its windows alike."""

    op = "pool_bwd"
    algorithm = "direct"

    def limits(self) -> Iterator[Need]:
        yield from super().limits()
        if self.index != "tensor":  # That has this need already.
            yield Need("input_items", Relation.AT_MOST, INT32_MAX)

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

    @property
    def patch(self) -> Tile:
        """The input positions of a thread."""
        return self._strided_patch if self.is_unrolled else self.padded(self.tile)
