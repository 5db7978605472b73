"""`hopper` for the transposed convolution and the gradients."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from tilewright.ops.conv.hopper import FARTHEST_CORNER, Hopper
from tilewright.ops.conv.hopper_guess import likely_best_shape
from tilewright.ops.conv.hopper_model import has_whole_slabs
from tilewright.ops.conv.hopper_shape import (
    EIGHT,
    SHORTEST_LINE,
    SLAB,
    WIDEST_STORE,
    bundle_of,
    is_product_of_planes,
)
from tilewright.ops.conv.product import weights_lie_along_terms
from tilewright.ops.kernel import Knob, Specialization, knob, rule
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

PIECE = 8  # Elements that the TMA moves at a time.


class Reading(StrEnum):
    COPIED = "copied"
    IN_PLACE = "in_place"


@dataclass(frozen=True, eq=False)
class HopperTransposed(Hopper):
    """It takes all phases in one launch (runtime/kernel/conv/hopper/phases.h)."""

    op = "conv_transpose"
    specializations = (Specialization.NONE, Specialization.WINDOW)

    weights: Reading = knob("Those with filters side by side can be read in place, by whole slabs.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        for own in super().guesses(problem, target):
            shape = likely_best_shape(problem, int(str(own["vector"])))
            fits = problem.facts["filter_run"] >= PIECE and has_whole_slabs(shape)
            yield own | {"weights": Reading.IN_PLACE if fits else Reading.COPIED}

    @property
    def runs_by_phases(self) -> bool:
        return False

    @property
    def merges_phases(self) -> bool:
        return False

    @property
    def copies_weights(self) -> bool:
        return self.weights == Reading.COPIED

    @property
    def transposed(self) -> tuple[bool, ...]:
        return self.reads_planes, not self.copies_weights

    def _window_needs(self) -> Iterator[Need]:
        yield Need("phase_reach", Relation.AT_MOST, FARTHEST_CORNER[self.rank])

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        if not self.copies_weights:
            yield Need("filter_run", Relation.MULTIPLE_OF, PIECE)

    @rule
    def known_window_is_the_only_one(self, target: Target) -> Iterator[str]:
        if self.knows_window and self.has_output_view:
            yield "a stride, or a view of the output, needs specialize to be none"


def _has_planes(problem: Problem) -> bool:
    """Whether both operands have whole pieces of neighbouring pixels, and nothing but those."""
    is_plain = is_product_of_planes(problem) and weights_lie_along_terms(problem)
    return is_plain and problem.facts["groups"] == 1 and problem.facts["plane"] % PIECE == 0


@dataclass(frozen=True, eq=False)
class HopperWeights(Hopper):
    op = "conv_bwd_weight"

    planes: Reading = knob("Those of a pointwise layer with channels first can be read in place.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        planes = Reading.IN_PLACE if _has_planes(problem) else Reading.COPIED
        yield from (own | {"planes": planes} for own in super().guesses(problem, target))

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        if problem.facts["groups"] > 1 and problem.facts["group_channels"] < WIDEST_STORE // 2:
            return "nearly all of a product of such narrow groups would be dropped"
        return None

    @property
    def is_grouped(self) -> bool:
        return self.facts["groups"] > 1

    @property
    def bundle(self) -> int:
        return bundle_of(self.problem)

    @property
    def has_turned_splits(self) -> bool:
        return True

    @property
    def reads_planes(self) -> bool:
        return self.planes == Reading.IN_PLACE

    @property
    def has_gaps(self) -> bool:
        return not self.reads_planes

    @property
    def copies_weights(self) -> bool:
        return not self.reads_planes and weights_lie_along_terms(self.problem)

    @property
    def transposed(self) -> tuple[bool, ...]:
        return (not self.reads_planes,) * 2

    def fixed_facts(self) -> Iterator[str]:
        yield from super().fixed_facts()
        yield from ("group_channels", "n") if self.is_grouped else ()

    def _operand_needs(self) -> Iterator[Need]:
        if not self.is_grouped:
            yield Need("groups", Relation.AT_MOST, 1)
        in_place = {"channels": not self.copies_input, "filters": not self.copies_weights}
        for fact in ("plane",) if self.reads_planes else filter(in_place.get, in_place):
            yield Need(fact, Relation.MULTIPLE_OF, PIECE)
        if self.reuse > 1:
            yield Need("output_w", Relation.MULTIPLE_OF, EIGHT)
            yield Need("output_w", Relation.AT_LEAST, SHORTEST_LINE)

    @rule
    def operands_suit_the_tma(self, target: Target) -> Iterator[str]:
        if self.reads_planes and not (self.knows_window and _has_planes(self.problem)):
            yield (
                "planes in place need specialize to be window or shape, and a pointwise layer of "
                f"one group, with channels first and a multiple of {PIECE} pixels in an image"
            )
        widths = [self.bundle * self.facts[fact] for fact in ("group_channels", "n")]
        if self.is_grouped and any(width % PIECE for width in widths):
            yield (
                f"the groups that share a slab of {SLAB} have {widths[0]} channels and {widths[1]} "
                f"filters, but both must be multiples of {PIECE}"
            )

    @rule
    def tile_has_a_slab_for_each_tap(self, target: Target) -> Iterator[str]:
        if self.reuse > 1 and self.tile[0] != SLAB * self.reuse:
            yield f"with reuse {self.reuse}, the tile must start with {SLAB * self.reuse}"
