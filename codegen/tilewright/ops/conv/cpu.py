"""What the CPU's products share, and `blocked`, for any of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.limits import LIMITS
from tilewright.ops.constants import constant
from tilewright.ops.conv.base import ConvKernel
from tilewright.ops.conv.product import ChannelsLast, weights_lie_along_terms
from tilewright.ops.kernel import Knob, Tile, advice, knob, rule, times
from tilewright.ops.problem import Problem
from tilewright.targets import MOST_STACK_BYTES, Target

EXACT_INT8_TERMS = LIMITS["EXACT_INT8_TERMS"]
ENOUGH_JOBS = 32  # To keep the cores of a large processor busy.
SHORTEST_SHARE = 1024  # Of a sum. With fewer terms, adding up the shares costs too much.
MOST_SPLITS = 256


def lanes_of(target: Target) -> int:
    return target.widest_vector(4)


def registers_of(target: Target) -> int:
    return 32 if target.chip == "avx512" else 16


def misfit_of_sums(rows: int, length: int, in_lanes: str, target: Target) -> Iterator[str]:
    vectors, rest = divmod(length, lanes_of(target))
    if rest:
        yield f"{length} {in_lanes} do not fill registers of {lanes_of(target)} lanes"
    if rows * vectors > registers_of(target) - 2:
        yield f"the sums take {rows * vectors} of {target}'s {registers_of(target)} registers"


def full_register_tile(problem: Problem, target: Target) -> tuple[int, int]:
    """Two registers of filters, unless one holds them all, by the rows that then fit."""
    lanes = lanes_of(target)
    if problem.facts["n"] <= lanes:
        return 12, lanes
    return 12 if registers_of(target) == 32 else 6, 2 * lanes


def least_wasteful_register_tile(problem: Problem, target: Target) -> tuple[int, int]:
    """Three registers of filters in place of two, where a third of them would stay empty."""
    lanes = lanes_of(target)
    if math.ceil(problem.facts["n"] / lanes) == 3:
        return registers_of(target) // 4, 3 * lanes
    return full_register_tile(problem, target)


@dataclass(frozen=True, eq=False)
class CpuKernel(ConvKernel):
    platforms = ("cpu",)

    @property
    def stack_bytes(self) -> int:
        raise NotImplementedError

    def _stack_excess(self) -> Iterator[str]:
        """No rule itself, since it must come after those that check the knobs."""
        if self.stack_bytes > MOST_STACK_BYTES:
            yield f"a task needs {self.stack_bytes} bytes of stack; the most is {MOST_STACK_BYTES}"


@dataclass(frozen=True, eq=False)
class CpuTiled(CpuKernel):
    tile_axes = {"block_tile": "mnk", "register_tile": "mn"}

    block_tile: Tile
    register_tile: Tile

    @rule
    def tiles_have_their_axes(self, target: Target) -> Iterator[str]:
        axes = self.tile_axes["block_tile"]
        if len(self.block_tile) != len(axes):
            form, example = "x".join(axes.upper()), times((192, 128, 256)[: len(axes)])
            yield f"block_tile is {times(self.block_tile)}, but must be {form}, as in {example}"
        if len(self.register_tile) != 2:
            yield f"register_tile is {times(self.register_tile)}, but must be MxN, as in 6x16"

    @rule
    def register_tile_divides_block(self, target: Target) -> Iterator[str]:
        if any(a % b for a, b in zip(self.block_tile, self.register_tile, strict=False)):
            yield f"{times(self.register_tile)} does not divide {times(self.block_tile)}"

    @rule
    def blocks_fit_stack(self, target: Target) -> Iterator[str]:
        yield from self._stack_excess()


@dataclass(frozen=True, eq=False)
class OfFloats(CpuKernel):
    @rule
    def type_is_no_integer(self, target: Target) -> Iterator[str]:
        if self.dtype == "int8":
            yield "its sums of int8 would not be exact"


@dataclass(frozen=True, eq=False)
class RegisterBlocked(CpuTiled):
    """A register holds the sums of neighbouring filters."""

    @rule
    def tile_fits_registers(self, target: Target) -> Iterator[str]:
        pixels, filters = self.register_tile
        yield from misfit_of_sums(pixels, filters, "filters", target)


def _may_read_in_place(problem: Problem) -> bool:
    """Whether its windows need no widening or gathering, and so may need no packing."""
    is_plain = problem.settings["dtype"] == "fp32" and ChannelsLast.of(problem).input
    return is_plain and problem.op != "conv_bwd_weight"


@dataclass(frozen=True, eq=False)
class Blocked(RegisterBlocked):
    algorithm = "blocked"

    block_tile: Tile = knob("The pixels and filters of a core's job, and the terms of a step.")
    register_tile: Tile = knob("The pixels and filters whose sums are in registers at a time.")
    panels: int = knob("Register tiles of filters that are packed at a time.", absent=1)

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        """Tiles come in few sizes, so that problems share their kernels."""
        m, n, lanes = problem.facts["m"], problem.facts["n"], lanes_of(target)
        most, filters = full_register_tile(problem, target)
        rows = next((each for each in (most, 6) if each < 2 * m), 3)
        # Windows that need no packing are best read once, while the next are on their way. A GEMM
        # gains too, since a row-major B is then packed in longer runs.
        sweeps = m > 48 and (_may_read_in_place(problem) or problem.op == "gemm")
        if m <= 2:  # Only the weights' way from memory counts, so they are read in long runs.
            runs = (64, 1024) if weights_lie_along_terms(problem) else (512, 16)
            rows, block = max(m, 1), (max(m, 1), *runs)
        elif m <= 48 and n >= 1024 and not weights_lie_along_terms(problem):  # Likewise.
            block = (12, 512, 32) if m <= 12 else (48, 512, 64)
        elif n <= lanes:
            block = (96, lanes, 256)
        elif sweeps and m * n >= 2**19:
            block = (384, 128, 288 if problem.facts["taps"] % 9 == 0 else 256)  # No step is short.
        elif m * n >= 2**20 and min(m, n, problem.facts["k"]) >= 256:
            block = (288, 256, 192)
        else:  # A small product is cut finer, to leave work for every thread.
            block = (192, 128, 256) if m * n >= 2**18 else (96, 64, 256)
        yield {
            "block_tile": block,
            "register_tile": (rows, filters),
            "panels": block[1] // filters if sweeps else 1,
        }

    @property
    def packed_tile(self) -> tuple[int, int]:
        """The windows that are packed at a time, and the elements of each."""
        return self.block_tile[0], self.block_tile[2]

    @property
    def weight_panel(self) -> int:
        return self.register_tile[1]

    @constant
    def may_read_in_place(self) -> bool:
        return _may_read_in_place(self.problem)

    @constant
    def stores_by_tiles(self) -> bool:
        """Otherwise a job stores all its sums at the end."""
        return self.channels_last.output and not (self.is_weight_gradient or self.merges_phases)

    @constant
    def pitch(self) -> int:
        """Between packed windows: an odd number of cache lines, so they fall in different sets."""
        return 32 * math.ceil(self.packed_tile[1] / 32) + 16

    @property
    def stack_bytes(self) -> int:
        m, n, step = self.block_tile
        windows, length = self.packed_tile
        floats = windows * self.pitch + m * n + step * self.register_tile[1] * self.panels
        return 4 * floats + 2 * length * LIMITS["SEGMENT_BYTES"]

    @rule
    def step_sums_exactly(self, target: Target) -> Iterator[str]:
        if self.dtype == "int8" and self.block_tile[2] > EXACT_INT8_TERMS:
            yield f"a step is {self.block_tile[2]}, but fp32 sums {EXACT_INT8_TERMS} int8 exactly"

    @rule
    def panels_lie_in_block(self, target: Target) -> Iterator[str]:
        if self.panels > (most := self.block_tile[1] // self.register_tile[1]):
            yield f"panels is {self.panels}, but the block's filters make {most}"

    @advice
    def tiles_suit_problem(self, target: Target) -> Iterator[str]:
        m, n = self.facts["m"], self.facts["n"]
        if self.register_tile[0] >= 2 * m or self.register_tile[1] >= 2 * max(n, lanes_of(target)):
            yield "half of the register tile would be empty"
        if self.block_tile[0] < min(m, 24):
            yield "the weights would be packed anew for every few pixels"


@dataclass(frozen=True, eq=False)
class BlockedWeights(Blocked):
    op = "conv_bwd_weight"

    split_k: int = knob("Jobs that share each sum.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        facts, lanes = problem.facts, lanes_of(target)
        m, n = 96 if facts["m"] <= 96 else 192, lanes if facts["n"] <= lanes else 128
        jobs = math.ceil(facts["m"] / m) * math.ceil(facts["n"] / n) * facts["groups"]
        most = min(2 * ENOUGH_JOBS // jobs, facts["k"] // SHORTEST_SHARE)
        yield {
            "block_tile": (m, n, 128),
            "register_tile": full_register_tile(problem, target),
            "split_k": max((each for each in (2, 4, 16, 64) if each <= most), default=1),
        }

    @property
    def splits(self) -> int:
        return self.split_k

    @property
    def packed_tile(self) -> tuple[int, int]:
        return self.block_tile[2], self.block_tile[0]

    @rule
    def splits_are_few(self, target: Target) -> Iterator[str]:
        if self.split_k > MOST_SPLITS:
            yield f"split_k is {self.split_k}, but the most is {MOST_SPLITS}"
