"""`direct`: a thread computes a tile of outputs for a vector of channels, in registers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.kernel import Knob, Tile, rule
from tilewright.ops.pool.base import TiledKernel, rank_of, widest_vector
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

# Beyond this many loads a thread, unrolling costs more compile time than it saves run time.
MOST_UNROLLED_LOADS = 256


@dataclass(frozen=True, eq=False)
class AcrossChannels(TiledKernel):
    """A tiled kernel whose vectors hold neighbouring channels of one pixel."""

    @classmethod
    def default_knobs(cls, subject: Problem, target: Target) -> dict[str, Knob]:
        vector = widest_vector(subject, target, subject.facts["vector_run"])
        return {"block": 256, "tile": (1,) * rank_of(subject), "vector": vector}

    def limits(self) -> Iterator[Need]:
        yield Need("vector_run", Relation.MULTIPLE_OF, self.vector)
        yield from super().limits()

    @rule
    def vector_spans_channels(self, target: Target) -> Iterator[str]:
        if self.vector > 1 and not self.is_channels_last:
            yield f"vector is {self.vector}, but channels first leaves no channels side by side"


@dataclass(frozen=True, eq=False)
class Direct(AcrossChannels):
    algorithm = "direct"

    @property
    def gaps(self) -> Tile:
        """How far apart a tile's outputs lie. At stride 1, those a dilation apart share taps."""
        return tuple(
            axis.dilation if self.knows_window and axis.stride == 1 and tile > 1 else 1
            for axis, tile in zip(self.axes, self.padded(self.tile), strict=True)
        )

    @property
    def spans(self) -> Tile:
        """The input positions under a tile, counted in gaps."""
        return tuple(
            (tile - 1) * axis.stride + (axis.extent - 1) // gap + 1
            for axis, tile, gap in zip(self.axes, self.padded(self.tile), self.gaps, strict=True)
        )

    @property
    def is_separable(self) -> bool:
        """Whether the tile shares partial results. Indices would have to be renumbered for that."""
        fits = math.prod(self.spans) <= MOST_UNROLLED_LOADS
        return self.knows_window and not self.index and self.tile_size > 1 and fits

    @property
    def is_unrolled(self) -> bool:
        loads = self.subject.facts["taps"] * self.tile_size
        return self.knows_window and loads <= MOST_UNROLLED_LOADS
