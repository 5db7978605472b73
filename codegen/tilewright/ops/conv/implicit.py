"""`implicit`: the portable implicit GEMM, over the atoms of runtime/tile/atom.h."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tilewright.limits import ELEMENT_BYTES
from tilewright.ops.conv.fp64 import WIDE_ATOM, MaySumInFp64, has_fast_fp64
from tilewright.ops.conv.product import TRANSPOSED_OPS, ChannelsLast, has_stride, term_run
from tilewright.ops.conv.waves import (
    ATOM_SIDE,
    CHUNK_BYTES,
    Operand,
    WaveTiles,
    boldest_assumption,
    input_run,
    widest_load,
)
from tilewright.ops.kernel import COOPERATIVE_PLATFORMS, Knob, advice, knob, rule
from tilewright.ops.problem import Problem
from tilewright.targets import Target

MOST_SPLITS = 256
USUAL_SPLITS = (2, 3, 4, 8, 16, 32)  # Few, so that problems share their kernels.
DEEP_SPLITS = (6, 7, 12, 14, 24, 28, 48, 64, 128, 256)  # For sums over a whole batch.
USUAL_BAND = 8
FEW_BLOCKS = 32
FEW_ROWS = 32  # Such a GEMM only waits for its weights, so many loads must be under way.
# With multiply-adds, a tile of 64x64 takes this much longer for each sum than a larger one.
SMALL_TILE_COST = 1.2


def _blocks(problem: Problem, m: int, n: int) -> int:
    facts = problem.facts
    products = facts["groups"] * max(1, facts["phases"])
    return math.ceil(facts["m"] / m) * math.ceil(facts["n"] / n) * products


def _is_thin(problem: Problem, target: Target) -> bool:
    return problem.op == "gemm" and target.is_nvidia and problem.facts["m"] <= FEW_ROWS


def _is_a_long_gather(problem: Problem, target: Target) -> bool:
    """As in a transformer's first layer. Whole cache lines are then worth a lower tile."""
    is_gathered = problem.op == "conv" and not input_run(problem, knows_window=True)
    is_half = ELEMENT_BYTES[problem.settings["dtype"]] == 2
    return target.is_nvidia and is_gathered and is_half and problem.facts["k"] >= 512


def _splits(
    problem: Problem, target: Target, blocks: int, step: int, *, is_small: bool = False
) -> int:
    """Enough for two blocks on each compute unit, if each has a few steps."""
    if problem.op in TRANSPOSED_OPS and has_stride(problem):
        return 1
    # Adding them up into an output with channels first scatters its stores.
    is_costly = not ChannelsLast.of(problem).output and 2 * blocks > target.full_grid
    most = problem.facts["k"] // max(4 * step, 512 * is_costly)
    each = 4 if is_small and (problem.op == "conv_bwd_weight" or _is_thin(problem, target)) else 2
    wanted = min(each * target.full_grid // max(blocks, 1), most)
    usual = (*USUAL_SPLITS, *(DEEP_SPLITS if problem.op == "conv_bwd_weight" else ()))
    return max((each for each in usual if each <= wanted), default=1)


def _tiles(problem: Problem, target: Target, most: int, step: int) -> Iterator[tuple[int, int]]:
    """The largest that still fills the chip, and then smaller ones."""
    facts = problem.facts
    m, n = (min(most, max(ATOM_SIDE, 1 << (facts[x] - 1).bit_length())) for x in "mn")
    small = min(m, 64), min(n, 64)

    def busiest_share(m: int, n: int) -> int:
        return math.ceil(_blocks(problem, m, n) / target.compute_units) * m * n

    # Single loads cost more than partial sums do, and a smaller tile would repeat them.
    is_split = not input_run(problem, knows_window=True) or problem.op == "conv_bwd_weight"
    blocks = _blocks(problem, m, n)
    fills = blocks * (_splits(problem, target, 1, step) if is_split else 1) >= target.full_grid
    if problem.settings["dtype"] == "fp32" and blocks >= target.full_grid:
        fills = busiest_share(m, n) <= SMALL_TILE_COST * busiest_share(*small)
    if fills:
        yield m, n
    if target.is_nvidia and facts["k"] <= step and _blocks(problem, *small) < FEW_BLOCKS:
        yield small[0], min(n, 32)  # Nearly all of its time is for the stores.
    yield small


def _step(problem: Problem, target: Target, *, is_wide: bool) -> int:
    """A cache line where loads are wide and matrix instructions fast, unless half is whole."""
    element_bytes = ELEMENT_BYTES[problem.settings["dtype"]]
    channels = problem.facts[term_run(problem)]
    is_fast = target.is_cdna or (target.is_nvidia and element_bytes < 4)
    line = 128 // element_bytes
    prefers_half = not target.is_nvidia and channels % line == line // 2
    if (
        problem.op in TRANSPOSED_OPS
        and target.is_nvidia
        and channels * problem.facts["taps"] <= line // 2
    ):
        return line // 4  # The phases of a narrow group have few terms.
    return (
        line
        if is_fast and (is_wide or _is_thin(problem, target)) and not prefers_half
        else line // 2
    )


@dataclass(frozen=True, eq=False)
class Implicit(MaySumInFp64, WaveTiles):
    algorithm = "implicit"
    platforms = COOPERATIVE_PLATFORMS

    split_k: int = knob("Blocks that share each sum.")
    fragment_sets: int = knob("2 loads a wave's next fragments while it multiplies.", absent=1)
    priority: int = knob("On AMD: from 1 to 3, waves that multiply issue before others.", absent=0)

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        element_bytes, vector = ELEMENT_BYTES[problem.settings["dtype"]], widest_load(problem)
        run = input_run(problem, knows_window=True)
        is_wide = vector * element_bytes == CHUNK_BYTES and run == "vector_run"
        is_copied = target.is_nvidia and is_wide
        step = _step(problem, target, is_wide=is_wide)
        # Bytes take the most registers: to gather them, or to unpack them for multiply-adds.
        most = 64 if element_bytes == 1 and (not is_wide or target.matrix == "NO_MATRIX") else 128
        # Four waves, or eight where 128 sums would leave a thread too few registers.
        is_tight = target.wave == 32 and (not target.is_nvidia or element_bytes == 4)
        for m, n in _tiles(problem, target, most, step):
            across = 4 if is_tight and m == n == 128 else 2 if n >= 64 else 1
            is_large = problem.facts["m"] >= USUAL_BAND * m and problem.facts["n"] > USUAL_BAND * n
            knobs: dict[str, Knob] = {
                "block_tile": (m, n, step),
                "wave_tile": (max(m // (2 if across > 1 else 4), ATOM_SIDE), n // across),
                "stages": 1 if not target.is_nvidia else 3 if is_copied and n != 64 else 2,
                "vector": vector,
                "split_k": _splits(
                    problem, target, _blocks(problem, m, n), step, is_small=m * n <= 64 * 64
                ),
                "assume": boldest_assumption(problem, step),
                "dies": target.dies,
                "band": USUAL_BAND if is_large else 1,
            }
            if m == n == 128 and knobs["split_k"] == 1 and _is_a_long_gather(problem, target):
                longer = {"block_tile": (96, n, 2 * step), "wave_tile": (48, 64)}
                yield knobs | longer | {"assume": boldest_assumption(problem, 2 * step)}
            yield knobs

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        if (
            problem.op != "gemm"
            and facts["groups"] > facts["group_channels"] == 1
            and facts["n"] < ATOM_SIDE // 2
        ):
            return "a group of one channel leaves its tiles nearly empty"
        return None

    def for_card(self, product: str, target: Target) -> "Implicit":
        if self.dtype != "fp32" or not has_fast_fp64(product):
            return self
        m, n = (min(length, 64) for length in self.block_tile[:2])
        step = 32 if self.facts["k"] > 64 else 16
        own = replace(
            self,
            sum_bits=64,
            block_tile=(m, n, step),
            wave_tile=(max(m // (2 if n == 64 else 4), ATOM_SIDE), min(n, 32)),
            stages=2,
            split_k=_splits(self.problem, target, _blocks(self.problem, m, n), step, is_small=True),
            assume=boldest_assumption(self.problem, step),
            band=1,
        )
        is_sound = not (own.rejection(target) or own.doubt(target))
        return own if is_sound and not self.problem.refusal(own.all_needs) else self

    @property
    def splits(self) -> int:
        return self.split_k

    @property
    def atom(self) -> str:
        return WIDE_ATOM if self.sum_bits == 64 else super().atom

    @property
    def sum_words(self) -> int:
        return super().sum_words * self.sum_bits // 32

    @rule
    def loop_has_a_form(self, target: Target) -> Iterator[str]:
        if self.fragment_sets > 2:
            yield f"fragment_sets is {self.fragment_sets}, but must be 1 or 2"
        if self.priority > (0 if target.is_nvidia or self.fragment_sets > 1 else 3):
            yield f"priority is {self.priority}, but goes up to 3, on AMD, with fragment_sets 1"

    @rule
    def splits_are_few(self, target: Target) -> Iterator[str]:
        if self.split_k > MOST_SPLITS:
            yield f"split_k is {self.split_k}, but the most is {MOST_SPLITS}"

    @advice
    def phases_share_a_launch(self, target: Target) -> Iterator[str]:
        if self.runs_by_phases and has_stride(self.problem):
            yield "with specialize none and split_k 1, all phases would take one launch"

    @advice
    def tile_is_filled(self, target: Target) -> Iterator[str]:
        for length, tile in zip((self.facts["m"], self.facts["n"]), self.block_tile, strict=False):
            if tile > ATOM_SIDE and math.ceil(length / tile) * tile >= 2 * length:
                yield f"half of a tile of {tile} would be empty"

    @advice
    def step_is_a_cache_line_at_most(self, target: Target) -> Iterator[str]:
        if self.row_bytes > 128:
            yield f"a step of {self.step} {self.dtype} is slow to compile, and to run"

    @advice
    def split_is_needed(self, target: Target) -> Iterator[str]:
        blocks = _blocks(self.problem, *self.block_tile[:2]) * self.split_k
        if self.split_k > 1 and blocks > 5 * target.full_grid:
            yield f"{blocks // self.split_k} blocks fill the chip with fewer splits"
        if self.split_k > 1 and self.facts["k"] < 2 * self.step * self.split_k:
            yield "a split would have under two steps"

    def _held_words(self, operand: Operand, target: Target) -> int:
        """Registers of the whole block, between fetching a step and depositing it."""
        piece_bytes = operand.along * operand.across * self.element_bytes
        least = 4 if target.is_nvidia else 16 if target.chip == "gfx950" and self.is_small else 32
        is_copied = self.stages > 1 and operand.across == 1 and piece_bytes >= least
        return 0 if is_copied else operand.rows * self.row_bytes // min(piece_bytes, 4)

    @advice
    def pieces_fit_registers(self, target: Target) -> Iterator[str]:
        held = [self._held_words(operand, target) for operand in self.operands]
        threads = self.waves * target.wave
        each = min(512 if target.is_cdna else 256, target.block_registers // threads)
        # Fragments and addresses take about 80 more.
        if (self.sum_words + sum(held)) // threads > max(each - 80, each * 5 // 8):
            yield "the sums and the pieces of a step would spill"
        if self.stages > 2 and all(held):
            yield "pieces that pass through registers gain nothing from a third stage"

    @advice
    def copies_have_a_stage(self, target: Target) -> Iterator[str]:
        if self.stages == 1 and target.is_nvidia:
            yield "with a second stage, NVIDIA's chips copy without registers"
