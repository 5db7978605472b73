"""`winograd_mma`: Winograd's F(2x2, 3x3) for fp32, on NVIDIA's GPUs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tilewright.ops.constants import constant
from tilewright.ops.conv.fp64 import WIDE_ATOM, MaySumInFp64, has_fast_fp64
from tilewright.ops.conv.waves import ATOM_SIDE
from tilewright.ops.conv.winograd import POINTS, ByPatches, patches_of
from tilewright.ops.kernel import Knob, Tile, knob, rule, times
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target, chips_of

STEPS = (8, 16)
USUAL_SIDE = 32
MOST_CHANNELS = MOST_FILTERS = 2**14
# A block's start and end take as long as so many channels, and each of its products this much
# longer than one of `implicit`.
IDLE_CHANNELS, PRODUCT_COST = 32, 1.4


@dataclass(frozen=True, eq=False)
class WinogradMma(MaySumInFp64, ByPatches):
    algorithm = "winograd_mma"
    platforms = ("cuda", "sim")
    chips = tuple(chips_of("cuda"))
    tile_axes = {"block_tile": "mnk"}

    block_tile: Tile = knob("The 2x2 patches and filters of a block, and a step's channels.")
    waves: int = knob("Waves in a block. They share out the 16 points.")
    vector: int = knob("Channels in a load of the input.")

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        if problem.settings["dtype"] != "fp32":
            return "it is for fp32"
        tiles = (math.ceil(x / USUAL_SIDE) for x in (patches_of(problem), facts["n"]))
        laps = math.ceil(math.prod(tiles) * facts["groups"] / target.compute_units)
        products = laps * POINTS * USUAL_SIDE**2 * (facts["group_channels"] + IDLE_CHANNELS)
        if products * PRODUCT_COST * target.compute_units > (problem.operations or 0) / 2:
            return "its tiles and steps are too few to save products"
        return None

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        for step in reversed(STEPS):
            vector = math.gcd(step // 8, problem.facts["vector_run"] or 1)
            yield {"block_tile": (USUAL_SIDE, USUAL_SIDE, step), "waves": 8, "vector": vector}

    def for_card(self, product: str, target: Target) -> "WinogradMma":
        return replace(self, sum_bits=64) if has_fast_fp64(product) else self

    @property
    def threads(self) -> str:
        return "(WAVES * TW_WAVE)"

    @constant
    def weight_threads(self) -> int:
        """Of a block of the first kernel. They divide the least tile of weights."""
        return ATOM_SIDE * min(STEPS)

    @constant
    def atom(self) -> str:
        return WIDE_ATOM if self.sum_bits == 64 else "DTYPE"

    @constant
    def padding(self) -> int:
        """After each line of products, which spreads an atom's rows over the banks."""
        return 8

    @property
    def shared_bytes(self) -> int:
        """For two stages, and later for the products."""
        m, n, step = self.block_tile
        return 4 * POINTS * max(2 * (m + n) * step, m * n + max(m, n) * self.padding)

    @property
    def has_workspace(self) -> bool:
        return True

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        if self.vector > 1:
            yield Need("vector_run", Relation.MULTIPLE_OF, self.vector)
        # The first kernel counts its threads in 32 bits, those for empty parts of tiles too.
        yield Need("group_channels", Relation.AT_MOST, MOST_CHANNELS)
        yield Need("filters", Relation.AT_MOST, MOST_FILTERS)
        yield Need("groups", Relation.AT_MOST, MOST_FILTERS // USUAL_SIDE)

    @rule
    def problem_is_of_fp32_images(self, target: Target) -> Iterator[str]:
        if (self.dtype, self.rank) != ("fp32", 2):
            yield f"it takes fp32 in 2-D, not {self.dtype} in {self.rank}-D"

    @rule
    def threads_share_the_tile(self, target: Target) -> Iterator[str]:
        *sides, step = self.block_tile
        if len(sides) != 2 or any(x % ATOM_SIDE for x in sides) or step not in STEPS:
            yield (
                f"block_tile is {times(self.block_tile)}, but must be two multiples of {ATOM_SIDE} "
                f"and a step of {STEPS[0]} or {STEPS[1]}"
            )
        elif POINTS % self.waves:
            yield f"waves is {self.waves}, but must divide the {POINTS} points"
        elif (channels := sides[0] * step / (self.waves * target.wave)) not in (1, 2, 4):
            yield f"a thread would have {channels:g} channels of a patch, but takes 1, 2 or 4"
        elif channels % self.vector:
            yield f"vector is {self.vector}, but must divide a thread's {channels:g} channels"

    @rule
    def block_fits_the_chip(self, target: Target) -> Iterator[str]:
        threads = self.waves * target.wave
        words = POINTS * math.prod(self.block_tile[:2]) * self.sum_bits // 32 // threads
        if words > (most := min(128, target.block_registers // threads // 2)):
            yield f"a thread's sums would take {words} registers, but it has room for {most}"
        if self.shared_bytes > target.shared_bytes:
            yield (
                f"the block needs {self.shared_bytes} bytes of shared memory, but "
                f"{target.chip} allows {target.shared_bytes}; use a smaller tile"
            )
