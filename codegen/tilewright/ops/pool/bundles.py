"""Small images on the CPU, whole, with a channel in each lane: `separable` and `scatter`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.limits import LIMITS
from tilewright.ops.axes import axes_of, rank_of
from tilewright.ops.constants import constant
from tilewright.ops.kernel import Knob, Specialization, Tile, knob, rule, times
from tilewright.ops.pool.backward_lines import BackwardOnTheCpu
from tilewright.ops.pool.base import overlap_of
from tilewright.ops.pool.lines import OnTheCpu
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import MOST_STACK_BYTES, Target

SHORT_ROW = 12  # Of outputs. Up to this, going by rows leaves registers half empty.
SMALL_PLANE = 128  # Above this, a global window is best read along its plane.
MOST_ADDITIONS_A_ROW = 400
MUCH_OVERLAP = 9
# With channels last, `gather` reads whole lines of the cache, and so keeps up for longer.
MUCH_OVERLAP_ACROSS_CHANNELS = 25


def _tile_for(problem: Problem) -> Tile:
    """Powers of two, so that problems share their kernels."""
    longest = (max(axis.size, axis.output, 16) for axis in axes_of(problem)[-rank_of(problem) :])
    return tuple(1 << (length - 1).bit_length() for length in longest)


def _overlaps_much(problem: Problem) -> bool:
    is_first = problem.facts["pixel"] == 1
    return overlap_of(problem) >= (MUCH_OVERLAP if is_first else MUCH_OVERLAP_ACROSS_CHANNELS)


def _is_large_and_global(problem: Problem) -> bool:
    facts = problem.facts
    return facts["taps"] > SMALL_PLANE and all(x.output == 1 for x in axes_of(problem))


def _suits_sharing_out(problem: Problem) -> bool:
    """Each tap costs `scatter` an addition, and each row costs `shares` its start."""
    width = problem.facts["size_w"]
    is_cheap = width <= 4 * SHORT_ROW and width * overlap_of(problem) <= MOST_ADDITIONS_A_ROW
    return problem.facts["pixel"] == 1 and is_cheap and not _is_large_and_global(problem)


@dataclass(frozen=True, eq=False)
class ByBundles(OnTheCpu):
    """A task has a bundle of channels (runtime/kernel/pool/bundle.h)."""

    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    tile: Tile = knob("The most that an image, pooled or not, may measure along each axis.")

    @constant
    def places(self) -> int:
        return math.prod(self.tile)

    @constant
    def is_turned(self) -> bool:
        return not self.is_channels_last

    @property
    def registers_a_place(self) -> int:
        raise NotImplementedError

    def needs(self) -> Iterator[Need]:
        for axis, most in zip(self.own_axes, self.tile, strict=False):
            yield Need(f"size_{axis.letter}", Relation.AT_MOST, most)
            yield Need(f"output_{axis.letter}", Relation.AT_MOST, most)
        yield from super().needs()

    def example_size(self) -> list[int]:
        """The usual one, cut down until the tile holds it and its outputs."""
        return [
            min(usual, most)
            if self.is_adaptive
            else min(usual, most, (most - 1) * x.stride + x.extent - x.pad_left - x.pad_right)
            for x, usual, most in zip(
                self.own_axes, super().example_size(), self.tile, strict=False
            )
        ]

    @rule
    def images_fit_stack(self, target: Target) -> Iterator[str]:
        if len(self.tile) != self.rank:
            yield f"tile is {times(self.tile)}, but the problem has {self.rank} axes"
        if (taken := 4 * self.vector * self.places * self.registers_a_place) > MOST_STACK_BYTES:
            yield f"a task needs {taken} bytes of stack; the most is {MOST_STACK_BYTES}"

    @rule
    def taps_can_be_numbered(self, target: Target) -> Iterator[str]:
        if self.has_output_view or (self.is_adaptive and self.index == "window"):
            yield f"{self.algorithm} takes no view of the output, and no window's index into bins"


@dataclass(frozen=True, eq=False)
class Separable(ByBundles):
    algorithm = "separable"

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        if facts["images"] * facts["pixel"] < target.widest_vector(4):
            return "the channels fill no register"
        if facts["index"] and _overlaps_much(problem):
            return None
        if facts["pixel"] > 1 or facts["output_w"] > SHORT_ROW * (
            2 if overlap_of(problem) > 2 else 1
        ):
            return "it is for short rows with channels first, or indices of windows that overlap"
        if _is_large_and_global(problem):
            return f"a global window of over {SMALL_PLANE} taps needs no turning"
        return None

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        yield {"block": 1, "tile": _tile_for(problem), "vector": target.widest_vector(4)}

    @property
    def registers_a_place(self) -> int:
        return 5 if self.index else 3

    def needs(self) -> Iterator[Need]:
        if self.mode == "avg":
            yield Need("taps", Relation.AT_MOST, LIMITS["LONGEST_SUM"])
        yield from super().needs()


@dataclass(frozen=True, eq=False)
class Scatter(BackwardOnTheCpu, ByBundles):
    algorithm = "scatter"

    registers: int = knob("Vectors of channels in a core's job.")

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        if not facts["index"]:
            return None if _suits_sharing_out(problem) else "`shares` or `lines` need not turn it"
        if facts["pixel"] > 1:
            return None if _overlaps_much(problem) else "`gather` is faster with so little overlap"
        if problem.settings.get("index") == "plane" and facts["output_w"] > SHORT_ROW:
            return "`lines` scatters long rows itself, and need not turn them"
        return None

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        """With channels last, a job takes whole lines of the cache if it can."""
        tile, vector = _tile_for(problem), target.widest_vector(4)
        for registers in (4, 2, 1) if problem.facts["pixel"] > 1 else (1,):
            yield {"block": 1, "tile": tile, "registers": registers, "vector": vector}

    @property
    def registers_a_place(self) -> int:
        return self.registers + (not self.index)
