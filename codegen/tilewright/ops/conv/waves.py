"""The knobs and rules of a product whose waves multiply panels in a ring (runtime/tile/mma.h)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from tilewright.limits import ELEMENT_BYTES, LIMITS
from tilewright.ops.constants import constant
from tilewright.ops.conv.base import ConvKernel
from tilewright.ops.conv.product import (
    LONGEST_REACH,
    ChannelsLast,
    is_small,
    small_reach,
    term_run,
    weights_lie_along_terms,
)
from tilewright.ops.kernel import Knob, Tile, advice, knob, rule, times
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import LARGEST_GPU_BLOCK, WIDEST_WAVE, Target

ATOM_SIDE = LIMITS["ATOM_SIDE"]
CHUNK_BYTES = LIMITS["CHUNK_BYTES"]
ROW_BYTES = (32, 64, 128, 256)
MOST_STAGES = 8
MOST_DIES = LONGEST_BAND = 64


class Assumption(StrEnum):
    NOTHING = "nothing"
    SMALL = "small"  # Every tensor is under 2 GiB.
    WHOLE = "whole"  # That, and a group's channels are whole steps.


class Operand(NamedTuple):
    """How one panel is filled (tw_loader) and shared among the waves."""

    rows: int
    waves: int
    along: int
    across: int


def input_run(problem: Problem, *, knows_window: bool) -> str | None:
    """The fact that says how many elements of the input one load can take, if it is several."""
    last = ChannelsLast.of(problem)
    if not last.input:
        is_lone = knows_window and problem.facts["phases"] <= 1
        return "pixel_run" if is_lone and problem.facts["pointwise"] else None
    return "vector_run" if last.weights or problem.op == "gemm" else None


def widest_load(problem: Problem) -> int:
    """In elements."""
    in_place = problem.facts["weight_taps"] == 1 and problem.facts["dense_output"]
    runs = (input_run(problem, knows_window=True), "weight_run", "filter_run" if in_place else None)
    facts = filter(None, runs)
    widest = CHUNK_BYTES // ELEMENT_BYTES[problem.settings["dtype"]]
    return math.gcd(widest, *(problem.facts[fact] for fact in facts))


def boldest_assumption(problem: Problem, step: int) -> Assumption:
    if not is_small(problem):
        return Assumption.NOTHING
    return Assumption.SMALL if problem.facts[term_run(problem)] % step else Assumption.WHOLE


@dataclass(frozen=True, eq=False)
class WaveTiles(ConvKernel):
    """On the CPU, one thread has the whole block's tile, and no rule of a GPU holds."""

    tile_axes = {"block_tile": "mnk", "wave_tile": "mn"}

    block_tile: Tile = knob("The pixels and filters of a block, and the terms of a step.")
    wave_tile: Tile = knob("The pixels and filters of a wave.")
    stages: int = knob("Steps that shared memory holds at a time.")
    vector: int = knob("Elements in a load.")
    assume: Assumption = knob(
        "Of sizes not compiled in: tensors under 2 GiB, and then channels in whole steps.",
        absent=Assumption.NOTHING,
    )
    atom_side: int = knob("32 takes CDNA's matrix instructions of 32x32.", absent=ATOM_SIDE)
    dies: int = knob("Dies that each get one run of neighbouring tiles.", absent=1)
    band: int = knob("Rows of tiles that blocks walk together.", absent=1)

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        step = 64 // ELEMENT_BYTES[problem.settings["dtype"]]
        yield {
            "block_tile": (64, 64, step),
            "wave_tile": (32, 32),
            "stages": 2,
            "vector": widest_load(problem),
            "assume": boldest_assumption(problem, step),
            "dies": target.dies,
        }

    @property
    def step(self) -> int:
        return self.block_tile[2]

    @property
    def row_bytes(self) -> int:
        return self.step * self.element_bytes

    @property
    def waves(self) -> int:
        return math.prod(operand.waves for operand in self.operands)

    @property
    def threads(self) -> str:
        return f"TW_THREADS_OF({self.waves})"

    @constant
    def atom(self) -> str:
        return "DTYPE" if self.atom_side == ATOM_SIDE else "DTYPE | TW_LARGE_ATOM"

    @constant
    def chunks(self) -> int:
        """Of a step."""
        return self.row_bytes // CHUNK_BYTES

    @constant
    def input_vector(self) -> int:
        """Elements in a load of the input, which may have no neighbours."""
        return self.vector if self.input_run else 1

    @property
    def input_run(self) -> str | None:
        return input_run(self.problem, knows_window=self.knows_window)

    @property
    def channel_run(self) -> int:
        return max(super().channel_run, self.step if self.assume == Assumption.WHOLE else 1)

    @property
    def is_small(self) -> bool:
        return super().is_small or self.assume != Assumption.NOTHING

    @property
    def has_weights_in_place(self) -> bool:
        is_lone = self.is_transposed and self.knows_window and not self.has_output_view
        return is_lone and self.facts["taps"] == 1

    @property
    def has_turned_splits(self) -> bool:
        return self.is_weight_gradient

    @property
    def sum_words(self) -> int:
        """The registers that hold the sums of the whole block."""
        return math.prod(self.block_tile[:2])

    @property
    def operands(self) -> tuple[Operand, Operand]:
        def operand(axis: int, *, along_k: bool, width: int) -> Operand:
            rows = self.block_tile[axis]
            along, across = (width, 1) if along_k else (1, width)
            return Operand(rows, rows // self.wave_tile[axis], along, across)

        along_k = weights_lie_along_terms(self.problem) and not self.has_weights_in_place
        return (
            operand(
                0,
                along_k=self.channels_last.input != self.is_weight_gradient,
                width=self.input_vector,
            ),
            operand(1, along_k=along_k, width=self.vector),
        )

    @property
    def shared_bytes(self) -> int:
        is_turned = not self.channels_last.output and (self.splits == 1 or self.has_turned_splits)
        rows, columns = self.operands[::-1] if is_turned else self.operands
        ring = self.stages * (rows.rows + columns.rows) * self.row_bytes
        return max(ring, rows.waves * ATOM_SIDE * (columns.rows + LIMITS["STRIP_PADDING"]) * 4)

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        if self.has_weights_in_place:
            yield from (Need("weight_taps", Relation.IS, 1), Need("dense", Relation.IS, 1))
        if self.vector > 1:
            weight_run = "filter_run" if self.has_weights_in_place else "weight_run"
            for fact in filter(None, (self.input_run, weight_run)):
                yield Need(fact, Relation.MULTIPLE_OF, self.vector)
        if self.assume != Assumption.NOTHING:
            yield Need("tensor_reach", Relation.AT_MOST, small_reach(self.problem))
        if self.assume == Assumption.WHOLE:
            yield Need(term_run(self.problem), Relation.MULTIPLE_OF, self.step)
        # HIP takes under 2^32 threads. Each split has at most this many blocks:
        # output_items / pixels of a tile + band * (filters / filters of a tile + groups).
        blocks = 2**30 // (WIDEST_WAVE * self.waves * self.splits)
        m, n, _ = self.block_tile
        across = blocks // self.band
        most = {"output_items": 2 * blocks * m, "filters": across * n, "groups": across - 1}
        for fact, bound in most.items():
            if bound < LONGEST_REACH and not (
                fact == "groups" and self.is_gemm and not self.is_batched
            ):
                yield Need(fact, Relation.AT_MOST, bound)

    @rule
    def tiles_have_their_axes(self, target: Target) -> Iterator[str]:
        if len(self.block_tile) != 3:
            yield f"block_tile is {times(self.block_tile)}, but must be MxNxK, as in 128x128x32"
        if len(self.wave_tile) != 2:
            yield f"wave_tile is {times(self.wave_tile)}, but must be MxN, as in 64x64"

    @rule
    def chip_has_the_atom(self, target: Target) -> Iterator[str]:
        if self.atom_side != ATOM_SIDE and not (self.atom_side == 32 and target.is_cdna):
            yield f"atom_side is {self.atom_side}, but must be {ATOM_SIDE} or, on CDNA, 32"

    @rule
    def waves_tile_the_block(self, target: Target) -> Iterator[str]:
        side = self.atom_side
        for whole, part in zip(self.block_tile, self.wave_tile, strict=False):
            if part % side or whole % part:
                yield (
                    f"wave_tile {times(self.wave_tile)} must be made of {side}x{side} tiles and "
                    f"divide block_tile {times(self.block_tile)}"
                )

    @rule
    def step_suits_instruction(self, target: Target) -> Iterator[str]:
        allowed = ROW_BYTES[1:] if target.is_cdna else ROW_BYTES
        if self.row_bytes not in allowed:
            steps = ", ".join(str(size // self.element_bytes) for size in allowed)
            yield f"a step is {self.step}, but {target} takes {steps} terms of {self.dtype}"

    @rule
    def block_fits_target(self, target: Target) -> Iterator[str]:
        if self.waves * target.wave > LARGEST_GPU_BLOCK:
            most = LARGEST_GPU_BLOCK // target.wave
            yield f"the tiles make {self.waves} waves, but {target} allows {most} in a block"

    @rule
    def sums_fit_registers(self, target: Target) -> Iterator[str]:
        if target.is_cooperative:
            threads = self.waves * target.wave
            # A thread of CDNA has 256 more, for sums alone. A quarter is for everything else.
            most = min(256 if target.is_cdna else 192, 3 * target.block_registers // threads // 4)
            if (words := self.sum_words // threads) > most:
                yield f"a thread's sums would take {words} registers, but it has room for {most}"

    @rule
    def stages_fit_shared_memory(self, target: Target) -> Iterator[str]:
        if self.stages > MOST_STAGES:
            yield f"stages is {self.stages}, but must be from 1 to {MOST_STAGES}"
        if target.is_cooperative and self.shared_bytes > target.shared_bytes:
            yield (
                f"{self.stages} stages need {self.shared_bytes} bytes of shared memory, but "
                f"{target} allows {target.shared_bytes}; use fewer stages or a smaller tile"
            )

    @rule
    def vector_is_one_load(self, target: Target) -> Iterator[str]:
        most = CHUNK_BYTES // self.element_bytes
        if most % self.vector:
            yield f"vector is {self.vector}, but must be a power of two up to {most}"

    @rule
    def order_is_of_few(self, target: Target) -> Iterator[str]:
        if self.dies > MOST_DIES or self.band > LONGEST_BAND:
            yield f"dies is {self.dies} and band {self.band}, but each goes up to {MOST_DIES}"

    @advice
    def chip_has_dies(self, target: Target) -> Iterator[str]:
        if self.dies > 1 and target.dies == 1:
            yield f"{target.chip} is one die"

    @advice
    def band_is_filled(self, target: Target) -> Iterator[str]:
        m, n, _ = self.block_tile
        if self.band > 1 and (self.facts["m"] < self.band * m or self.facts["n"] <= self.band * n):
            yield "the tiles are too few for their order to matter"
