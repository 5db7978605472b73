"""`patch`: for stems and narrow groups, whose few channels would leave a GEMM's steps empty."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.limits import ELEMENT_BYTES, LIMITS
from tilewright.ops.axes import rank_of
from tilewright.ops.constants import constant
from tilewright.ops.conv.base import ConvKernel
from tilewright.ops.conv.depthwise import weights_fit_registers
from tilewright.ops.conv.product import ChannelsLast, widest_store
from tilewright.ops.conv.steps import reads_by_element
from tilewright.ops.kernel import (
    COOPERATIVE_PLATFORMS,
    Knob,
    Specialization,
    Tile,
    advice,
    knob,
    rule,
    times,
)
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import LARGEST_GPU_BLOCK, NARROWEST_WAVE, Target

CHUNK_BYTES = LIMITS["CHUNK_BYTES"]
CHUNK = CHUNK_BYTES // 2
ATOM_SIDE = LIMITS["ATOM_SIDE"]
MOST_SUMS = 128
MOST_CHUNKS = 160  # The sum is unrolled.
LONGEST_GATHERED_LINE = 64
MOST_HELD_CHUNKS = 16
MOST_REPEATS = 1024
# From here on, a GEMM's steps are full.
WIDE_GROUP = 64
LONGEST_STRIDE = 4  # Beyond it, a patch is large and its windows share little.
TILES: tuple[Tile, ...] = ((8, 16), (8, 8), (4, 16), (4, 8), (2, 16), (4, 4))
# With channels first, a tile's rows are the runs of its stores, and short ones write half sectors.
ROW_TILES: tuple[Tile, ...] = ((2, 64), (4, 32), (4, 16))
LINE_TILES = ((1, 128), (1, 64), (1, 32), (1, 16))


def _enough_blocks(target: Target) -> int:
    """As many as the chip runs at once."""
    return 4 * target.full_grid


def _shares_little_of_planes(problem: Problem) -> bool:
    facts = problem.facts
    is_plain = problem.op == "conv" and facts["groups"] == 1 and not ChannelsLast.of(problem).input
    return is_plain and (facts["channels"] < CHUNK or facts["stride_w"] > 1)


def _has_planar_groups(problem: Problem) -> bool:
    """More of them would share no line of the cache, and so only make a patch larger."""
    has_groups = min(problem.facts["groups"], problem.facts["group_channels"]) > 1
    return has_groups and not ChannelsLast.of(problem).input


def _block_filters(problem: Problem) -> Iterator[int]:
    """As many as suit a matrix tile, and then fewer, for a smaller patch."""
    facts = problem.facts
    n = facts["n"]
    if facts["groups"] == 1:
        yield from (min(most, CHUNK * math.ceil(n / CHUNK)) for most in (64, 32))
    elif n > 64:
        yield math.gcd(n, 64)
    else:
        # A depthwise window that comes here is wide, and its patch is large.
        width = 16 if _has_planar_groups(problem) else 64
        most = 2 if facts["group_channels"] == n == 1 else width // max(n, facts["group_channels"])
        groups = min(facts["groups"], max(1, most))
        yield from (n * (groups >> halvings) for halvings in range(groups.bit_length()))


@dataclass(frozen=True, eq=False)
class Patches(ConvKernel):
    """A block stages all the input under a tile of outputs."""

    algorithm = "patch"
    platforms = COOPERATIVE_PLATFORMS
    tile_axes = {"tile": "hw"}
    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    tile: Tile = knob("A block's outputs along H and W.")

    @property
    def threads(self) -> str:
        return "WAVES * TW_WAVE"

    @property
    def job_tile(self) -> tuple[int | str, ...]:
        return (1, "TILE_H", "TILE_W")

    @property
    def knows_schedule(self) -> bool:
        return False

    @constant
    def channels(self) -> int:
        """Of a group."""
        return self.facts["group_channels"]

    @constant
    def line(self) -> int:
        """A sum has a line of so many terms for each row of the window."""
        return self.axes[2].window * self.channels

    @constant
    def lines(self) -> int:
        return self.axes[0].window * self.axes[1].window

    @constant
    def span_h(self) -> int:
        """The rows under a tile, in each plane."""
        return (self.tile[0] - 1) * self.axes[1].stride + self.axes[1].extent

    @constant
    def patch_h(self) -> int:
        """In cells."""
        return self.axes[0].window * self.span_h

    def fixed_facts(self) -> Iterator[str]:
        yield from super().fixed_facts()
        yield from ("group_channels", "n")

    @rule
    def type_has_16_bits(self, target: Target) -> Iterator[str]:
        if self.element_bytes != 2:
            yield f"patch multiplies fp16 and bf16, not {self.dtype}"


@dataclass(frozen=True, eq=False)
class Patch(Patches):
    filters: int = knob("A block's filters: whole groups, or a part of one.")
    waves: int = knob("Waves in a block.")
    pixels: int = knob("Pixels that a wave sums at a time.")
    repeat: int = knob("Tiles that a block computes with one load of the weights.")
    stages: int = knob("2 has the next patch wait in registers.")
    vector: int = knob("Elements in a store.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        facts = problem.facts
        n = facts["n"]
        is_wide = facts["output_w"] % 16 == 0 and facts["groups"] == 1
        tiles = LINE_TILES if rank_of(problem) == 1 else TILES if is_wide else TILES[1:]
        if facts["group_channels"] == n == 1 and rank_of(problem) > 1:
            tiles = ((16, 16), *tiles)  # The halo of a wide window dwarfs a small tile.
        is_last = ChannelsLast.of(problem).output
        # On NVIDIA, these are faster with the next patch on its way.
        has_whole_chunks = facts["group_channels"] % CHUNK == 0 and all(ChannelsLast.of(problem))
        runs_ahead = (
            target.is_nvidia and rank_of(problem) == 2 and (has_whole_chunks or not is_last)
        )
        if runs_ahead and _has_planar_groups(problem):
            tiles = TILES
        elif runs_ahead and not is_last:
            tiles = (*(x for x in ROW_TILES if 3 * facts["output_w"] > 4 * x[1]), *tiles)
        elif runs_ahead and facts["groups"] > 1:
            # Wider groups are bound by their products, and so mind the empty half of a tile.
            is_wasteful = facts["output_w"] % 16 == 8 and n > ATOM_SIDE
            tiles = tiles if is_wasteful else ((4, 16), *tiles)
        for filters, tile in itertools.product(_block_filters(problem), tiles):
            vector = math.gcd(filters, facts["filters"], widest_store(problem))
            blocks = facts["output_items"] // (max(math.prod(tile), 128) * filters)
            repeat = next((each for each in (16, 4) if blocks >= each * _enough_blocks(target)), 1)
            walks = [(1, repeat)]  # Stages and repeats.
            if runs_ahead:
                walks.insert(0, (2, 4) if blocks >= 2 * _enough_blocks(target) else (1, 1))
            waves = 8 if filters // n % 8 == 0 and filters >= 8 * n else 4
            has_many_groups = filters >= 4 * n and not _has_planar_groups(problem)
            pixels = 64 if n <= ATOM_SIDE and (has_many_groups or n == 1) else 32
            shares = ((waves, pixels), (4, 32), (4, 16), (2, 16), (1, 16))
            for share, (stages, repeats) in itertools.product(shares, walks):
                yield {
                    "waves": share[0],
                    "pixels": share[1],
                    "tile": tile,
                    "filters": filters,
                    "stages": stages,
                    "repeat": repeats,
                    "vector": vector if is_last else 1,
                }

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts, channels = problem.facts, problem.facts["group_channels"]
        if channels >= WIDE_GROUP or ELEMENT_BYTES[problem.settings["dtype"]] != 2:
            return "it is for 16-bit channels too few to fill the steps of an implicit GEMM"
        if facts["n"] < CHUNK and weights_fit_registers(problem):
            return "matrix tiles would be nearly empty"
        if facts["plane"] < 2 * ATOM_SIDE:
            return f"a tile has more pixels than an image's {facts['plane']}"
        if facts["stride_w"] > LONGEST_STRIDE:
            return f"windows {facts['stride_w']} apart share little of a large patch"
        is_gathered = not ChannelsLast.of(problem).input or channels % CHUNK
        if is_gathered and channels > CHUNK and facts["taps"] == 1:
            return "gathering a patch pays only if several taps read it"
        if target.is_nvidia and _shares_little_of_planes(problem):
            return "`implicit` gathers such planes faster, once it knows their sizes"
        return None

    @property
    def spans_groups(self) -> bool:
        return self.filters % self.facts["n"] == 0

    @constant
    def groups(self) -> int:
        """That a block's filters belong to."""
        return self.filters // self.facts["n"] if self.spans_groups else 1

    @constant
    def input_run(self) -> int:
        """Elements in a load."""
        return math.gcd(self.channels, CHUNK) if self.channels_last.input else 1

    @constant
    def weight_run(self) -> int:
        return math.gcd(self.channels, CHUNK) if self.channels_last.weights else 1

    @constant
    def is_unfolded(self) -> bool:
        return self.input_run < CHUNK

    @property
    def chunks(self) -> int:
        """Of a sum."""
        return self.lines * math.ceil(self.line / CHUNK)

    @constant
    def patch_w(self) -> int:
        w = self.axes[2]
        return self.tile[1] if self.is_unfolded else (self.tile[1] - 1) * w.stride + w.extent

    @constant
    def cell_chunks(self) -> int:
        """That a cell holds of each group."""
        return math.ceil((self.line if self.is_unfolded else self.channels) / CHUNK)

    @constant
    def cell_pitch(self) -> int:
        """In chunks. Odd pitches keep an atom's rows in different banks."""
        return self.groups * self.cell_chunks | 1

    @constant
    def weight_pitch(self) -> int:
        # A step takes up to four chunks, and one more of zeros is always there.
        return 4 * math.ceil(self.chunks / 4) + 1

    @constant
    def element_batch(self) -> int:
        """Runs that a thread loads at a time, if a step reads a tensor by the element."""
        each = math.ceil(
            math.prod(self.tile) * self.filters / (self.vector * NARROWEST_WAVE * self.waves)
        )
        return math.ceil(each / math.ceil(each / 8)) if reads_by_element(self.problem) else 0

    @constant
    def result_buffers(self) -> int:
        """A second one takes that tensor's elements for the next tile."""
        return self.stages if reads_by_element(self.problem) else 1

    @constant
    def result_pitch(self) -> int:
        return math.ceil(self.filters * self.output_bytes / CHUNK_BYTES) | 1

    @constant
    def column_parts(self) -> int:
        """That waves take of a group's filters, one at a time."""
        return math.ceil(self.filters / self.groups / (4 * ATOM_SIDE))

    @constant
    def column_atoms(self) -> int:
        """Of a part."""
        return math.ceil(self.filters / self.groups / (self.column_parts * ATOM_SIDE))

    @constant
    def batch(self) -> int:
        """Pieces of the patch that a thread loads at a time, in even rounds."""
        cell_pieces = self.groups * (1 if self.is_unfolded else self.cell_chunks)
        each = math.ceil(self.patch_h * self.patch_w * cell_pieces / (NARROWEST_WAVE * self.waves))
        if self.stages > 1:
            return each
        most = max(1, LONGEST_GATHERED_LINE // self.line) if self.is_unfolded else 12
        return math.ceil(each / math.ceil(each / most))

    @property
    def shared_bytes(self) -> int:
        """The patch, the weights and the results."""
        patch = self.patch_h * self.patch_w * self.cell_pitch
        results = self.result_buffers * math.prod(self.tile) * self.result_pitch
        return (patch + self.filters * self.weight_pitch + results) * CHUNK_BYTES

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        yield from self.store_needs(self.vector)
        yield Need("filters", Relation.AT_MOST, LIMITS["MOST_PATCH_BLOCKS"])
        if self.input_run > 1:
            yield Need("vector_run", Relation.MULTIPLE_OF, self.input_run)
        if self.vector > 1:
            yield Need("filters", Relation.MULTIPLE_OF, self.vector)
        if not self.spans_groups and self.facts["n"] % self.filters:
            yield Need("groups", Relation.AT_MOST, 1)

    @rule
    def waves_divide_the_tile(self, target: Target) -> Iterator[str]:
        if len(self.tile) != 2:
            yield f"tile is {times(self.tile)}, but must be H x W"
        if self.pixels % ATOM_SIDE or math.prod(self.tile) % self.pixels:
            yield (
                f"pixels is {self.pixels}, but must be a multiple of {ATOM_SIDE} that divides "
                f"the tile's {math.prod(self.tile)}"
            )
        if self.waves * target.wave > LARGEST_GPU_BLOCK or self.repeat > MOST_REPEATS:
            yield (
                f"waves is {self.waves} and repeat {self.repeat}, but they go up to "
                f"{LARGEST_GPU_BLOCK // target.wave} and {MOST_REPEATS}"
            )

    @rule
    def vector_spans_filters(self, target: Target) -> Iterator[str]:
        widest = (
            math.gcd(self.filters, CHUNK_BYTES // self.output_bytes)
            if self.channels_last.output
            else 1
        )
        if widest % self.vector:
            yield f"vector is {self.vector}, but with this layout and filters must divide {widest}"

    @rule
    def sum_is_short(self, target: Target) -> Iterator[str]:
        if self.chunks > MOST_CHUNKS:
            yield f"a sum has {self.chunks * CHUNK} terms, but patch takes {MOST_CHUNKS * CHUNK}"
        if self.is_unfolded and self.line > LONGEST_GATHERED_LINE:
            yield f"a line of taps has {self.line} terms, but patch gathers {LONGEST_GATHERED_LINE}"

    @rule
    def next_patch_fits_registers(self, target: Target) -> Iterator[str]:
        if self.stages > 2:
            yield f"stages is {self.stages}, but must be 1 or 2"
        chunks = self.batch * (self.cell_chunks if self.is_unfolded else 1)
        if self.stages == 2 and chunks > MOST_HELD_CHUNKS:
            yield f"a thread would hold {chunks} chunks, but has room for {MOST_HELD_CHUNKS}"

    @rule
    def fits_the_chip(self, target: Target) -> Iterator[str]:
        if (sums := self.pixels * self.column_atoms * ATOM_SIDE // target.wave) > MOST_SUMS:
            yield f"a thread would hold {sums} sums, but has room for {MOST_SUMS}"
        if self.shared_bytes > target.shared_bytes:
            yield (
                f"the patch, weights and results need {self.shared_bytes} bytes of shared "
                f"memory, but {target.chip} allows {target.shared_bytes}; use a smaller tile"
            )

    @advice
    def tiles_are_filled(self, target: Target) -> Iterator[str]:
        _, h, w = self.axes
        tiles = math.ceil(h.output / self.tile[0]) * math.ceil(w.output / self.tile[1])
        if (used := h.output * w.output / (tiles * math.prod(self.tile))) < 0.6:
            yield f"only {used:.0%} of the tiles' pixels exist"

    @advice
    def waves_get_equal_shares(self, target: Target) -> Iterator[str]:
        if (
            parts := self.groups * self.column_parts * math.prod(self.tile) // self.pixels
        ) % self.waves:
            yield f"{self.waves} waves do not divide {parts} parts"

    @advice
    def repeat_suits_the_grid(self, target: Target) -> Iterator[str]:
        blocks = self.facts["output_items"] // (math.prod(self.tile) * self.filters * self.repeat)
        if self.weight_run == 1 and self.repeat < 4 and blocks > 8 * _enough_blocks(target):
            yield f"gathering the weights costs too much for repeat {self.repeat}"
        if self.stages > self.repeat:
            yield "there is no next patch to wait"
        if self.repeat > 1 and blocks < _enough_blocks(target):
            yield f"repeat {self.repeat} leaves only {blocks} blocks"
