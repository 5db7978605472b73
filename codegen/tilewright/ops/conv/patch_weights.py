"""`patch` for the weights' gradient of stems, whose few channels a GEMM would gather many times."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.limits import ELEMENT_BYTES
from tilewright.ops.axes import rank_of
from tilewright.ops.constants import constant
from tilewright.ops.conv.patch import ATOM_SIDE, CHUNK, CHUNK_BYTES, MOST_SUMS, Patches
from tilewright.ops.conv.product import weights_lie_along_terms
from tilewright.ops.kernel import Knob, Tile, advice, knob, rule, times
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import LARGEST_GPU_BLOCK, NARROWEST_WAVE, Target

MOST_ROWS = 320  # Of a group's gradient, all of which a block holds.
WIDE_GROUP = 32
LONGEST_STEP = 32  # Of any chip's atom.
MOST_PIXELS = 512
MOST_SPLITS = 4096
MOST_BATCH = 8
TILES: tuple[Tile, ...] = ((8, 16), (4, 32), (4, 16), (8, 8), (4, 8))
LINE_TILES: tuple[Tile, ...] = ((1, 128), (1, 64), (1, 32))


def _used(problem: Problem, tile: Tile) -> tuple[int, float]:
    """The tiles of the whole batch, and the share of their pixels that exist."""
    facts = problem.facts
    across = math.ceil(facts["output_h"] / tile[0]) * math.ceil(facts["output_w"] / tile[1])
    tiles = facts["batch"] * facts["output_d"] * across
    return tiles, facts["k"] / max(1, tiles * math.prod(tile))


def _wanted_splits(problem: Problem, target: Target, tile: Tile, filters: int, waves: int) -> int:
    """A dozen waves for each compute unit, or twice that where sums leave registers for them."""
    facts = problem.facts
    each = 24 if facts["m"] * filters <= 1024 * waves else 12
    slices = facts["groups"] * math.ceil(facts["n"] / filters)
    blocks = max(1, each // waves) * target.compute_units
    return max(1, min(blocks // slices, _used(problem, tile)[0], MOST_SPLITS))


@dataclass(frozen=True, eq=False)
class PatchWeights(Patches):
    op = "conv_bwd_weight"
    tile_axes = {"tile": "hw", "wave_tile": "mn"}

    filters: int = knob("A block's filters, all of one group.")
    wave_tile: Tile = knob("A wave's share of the taps and channels, and of the filters.")
    split_k: int = knob("Blocks that share some filters. They take the tiles in turn.")
    vector: int = knob("Elements in a load of the output's gradient.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        facts = problem.facts
        atoms = math.ceil(facts["m"] / ATOM_SIDE)
        most = 4 if target.matrix == "WMMA_GFX11" else 5  # Its fragments are twice as large.
        m = ATOM_SIDE * math.ceil(atoms / math.ceil(atoms / most))
        filters = ATOM_SIDE * math.ceil(facts["n"] / math.ceil(facts["n"] / 64) / ATOM_SIDE)
        n = 2 * ATOM_SIDE if filters == 64 and atoms > 5 else ATOM_SIDE
        waves = math.ceil(facts["m"] / m) * filters // n
        line = facts["output_w"] if weights_lie_along_terms(problem) else CHUNK
        for tile in LINE_TILES if rank_of(problem) == 1 else TILES:
            wanted = _wanted_splits(problem, target, tile, filters, waves)
            # Few values, so that problems share their kernels.
            grain = (
                target.compute_units
                if wanted >= target.compute_units
                else 1 << wanted.bit_length() - 1
            )
            yield {
                "tile": tile,
                "filters": filters,
                "wave_tile": (m, n),
                "split_k": wanted // grain * grain,
                "vector": math.gcd(CHUNK, facts["weight_run"], line),
            }

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        is_narrow = facts["group_channels"] < WIDE_GROUP and facts["m"] <= MOST_ROWS
        if not is_narrow or ELEMENT_BYTES[problem.settings["dtype"]] != 2:
            return "it is for few 16-bit channels, whose sums a block can hold"
        if facts["groups"] > 1 and facts["n"] < CHUNK:
            return "matrix tiles would be nearly empty"
        if facts["plane"] < 2 * ATOM_SIDE:
            return f"a tile has more pixels than an image's {facts['plane']}"
        return None

    @property
    def template(self) -> str:
        return "conv/patch_weights.h.j2"

    @property
    def splits(self) -> int:
        return self.split_k

    @property
    def has_turned_splits(self) -> bool:
        return True

    @constant
    def waves(self) -> int:
        return math.ceil(self.facts["m"] / self.wave_tile[0]) * self.filters // self.wave_tile[1]

    @constant
    def filter_run(self) -> int:
        """Filters in a load."""
        return 1 if weights_lie_along_terms(self.problem) else self.vector

    @constant
    def patch_pitch(self) -> int:
        """In chunks. Odd pitches keep an atom's rows in different banks."""
        return self.tile[1] // CHUNK | 1

    @constant
    def gradient_pitch(self) -> int:
        return math.prod(self.tile) // CHUNK + 1

    @constant
    def batch(self) -> int:
        """Chunks of the patch that a thread loads at a time, in even rounds."""
        each = math.ceil(
            self.patch_h * self.line * self.tile[1] / (CHUNK * NARROWEST_WAVE * self.waves)
        )
        return math.ceil(each / math.ceil(each / MOST_BATCH))

    @property
    def shared_bytes(self) -> int:
        patch = self.patch_h * self.line * self.patch_pitch
        return (patch + self.filters * self.gradient_pitch) * CHUNK_BYTES

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        yield Need(
            "groups", Relation.AT_MOST, 2**20 // self.split_k
        )  # HIP takes under 2^32 threads.
        if self.vector > 1:
            yield Need("weight_run", Relation.MULTIPLE_OF, self.vector)
        if self.vector > self.filter_run:
            yield Need("output_w", Relation.MULTIPLE_OF, self.vector)

    @rule
    def tiles_are_whole_atoms(self, target: Target) -> Iterator[str]:
        if len(self.tile) != 2 or len(self.wave_tile) != 2:
            yield "tile must be H x W, and wave_tile M x N"
        elif (
            self.tile[1] % CHUNK
            or (pixels := math.prod(self.tile)) % LONGEST_STEP
            or pixels > MOST_PIXELS
        ):
            yield (
                f"tile is {times(self.tile)}, but must be a multiple of {CHUNK} wide, with a "
                f"multiple of {LONGEST_STEP} pixels up to {MOST_PIXELS}"
            )
        elif any(x % ATOM_SIDE for x in self.wave_tile) or self.filters % self.wave_tile[1]:
            yield (
                f"wave_tile is {times(self.wave_tile)}, but must be multiples of {ATOM_SIDE} "
                f"and divide the {self.filters} filters"
            )
        if CHUNK % self.vector or self.split_k > MOST_SPLITS:
            yield f"vector must divide {CHUNK}, and split_k goes up to {MOST_SPLITS}"

    @rule
    def fits_the_chip(self, target: Target) -> Iterator[str]:
        threads = self.waves * target.wave
        room = min(MOST_SUMS, target.block_registers // threads // 2)
        if threads > LARGEST_GPU_BLOCK or math.prod(self.wave_tile) // target.wave > room:
            yield f"{threads} threads cannot hold the sums of {self.facts['m']} rows in these tiles"
        if self.shared_bytes > target.shared_bytes:
            yield (
                f"the patch and the gradient need {self.shared_bytes} bytes of shared memory, but "
                f"{target.chip} allows {target.shared_bytes}; use a smaller tile"
            )

    @advice
    def tiles_are_filled(self, target: Target) -> Iterator[str]:
        if (used := _used(self.problem, self.tile)[1]) < 0.7:
            yield f"only {used:.0%} of the tiles' pixels exist"

    @advice
    def splits_suit_the_grid(self, target: Target) -> Iterator[str]:
        wanted = _wanted_splits(self.problem, target, self.tile, self.filters, self.waves)
        if not wanted / 3 < self.split_k <= 2 * wanted:
            yield f"split_k is {self.split_k}, where about {wanted} would fill the chip"
