"""`depthwise`: each filter has one channel, so a thread keeps its weights in registers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.limits import ELEMENT_BYTES
from tilewright.ops.axes import axes_of, rank_of
from tilewright.ops.constants import constant
from tilewright.ops.conv.base import ConvKernel, refusal_of_wide_groups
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
from tilewright.targets import LARGEST_GPU_BLOCK, Target

# Of 255, which leaves some for addresses and for loads in flight.
MOST_REGISTERS = 208
REGISTER_FILE = 65536
MOST_UNROLLED_LOADS = 512
WIDEST_SPAN = 8192  # The compiler visits the gaps of a dilated window too.
MOST_REPEATS = 1024
FEW_TAPS, MANY_TAPS = 9, 100
MANY_FILTERS = 8  # In a group. From here on, matrix instructions pay.


def weights_fit_registers(problem: Problem) -> bool:
    """Whether groups have one channel, and a thread can hold a filter beside the least tile."""
    facts = problem.facts
    return facts["group_channels"] == 1 and facts["taps"] + facts["window_w"] < MOST_REGISTERS


def _wanted_threads(problem: Problem, target: Target) -> int:
    """The more taps, the more a large tile saves, and the fewer threads are worth having."""
    return target.full_grid * min(max(4096 // problem.facts["taps"], 128), 512)


def _tiles_across_channels(problem: Problem) -> list[tuple[int, int, int]]:
    """Rows, columns and filters. Neighbours' weights lie far apart, so wide windows want few."""
    _, h, w = axes_of(problem)
    tiles = [(7, 7, 1), (7, 4, 2), (4, 4, 2), (4, 4, 1), (2, 4, 2), (2, 2, 2), (1, 2, 2), (1, 1, 1)]
    if h.window * w.window <= FEW_TAPS and w.stride > 1:
        first = (4, 4, 2) if problem.settings["dtype"] == "fp32" else (2, 2, 4)
        return [first, *tiles[5:]]
    if w.stride > 1 and h.window <= 5:  # Taller tiles load fewer rows twice.
        tiles[2:2] = [(7, 4, 2)]
    is_largest_best = h.window * w.window > 25 and not reads_by_element(problem)
    return tiles[2:] if w.stride > 1 else tiles if is_largest_best else tiles[1:]


def _tiles_along_rows(problem: Problem) -> list[tuple[int, int, int]]:
    """Each further column spreads a wave's loads, so only wide windows gain from them."""
    _, h, w = axes_of(problem)
    columns = 1 if w.dilation > 2 else 2 ** min((w.window > 5) + (w.output >= 48), 2)
    if rank_of(problem) == 1:
        return [(1, 8, 1), (1, 4, 1), (1, 2, 1), (1, 1, 1)][0 if w.window > 9 else 2 :]
    rows = 4 if h.stride > 1 and h.window <= 5 else 14 if h.window > 5 and columns == 2 else 7
    tiles = [(rows, columns), (min(rows, 7), min(columns, 2)), (4, min(columns, 2)), (4, 1), (2, 1)]
    return [(*tile, 1) for tile in (*tiles, (1, 1))]


def spare_registers(target: Target) -> int:
    """For a tile that loads a second tensor. AMD's compiler holds more, and RDNA has no others."""
    return MOST_REGISTERS * (7 if target.is_nvidia else 6 if target.is_cdna else 4) // 8


def evened(most: int, length: int) -> int:
    """The shortest tile that cuts a length into as few parts."""
    return math.ceil(length / math.ceil(length / most))


@dataclass(frozen=True, eq=False)
class OneChannel(ConvKernel):
    """A thread has a vector of filters, and a tile of outputs at a time."""

    platforms = COOPERATIVE_PLATFORMS
    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    block: int = knob("Threads in a block.")
    tile: Tile = knob("Outputs along each spatial axis that a thread sums at a time.")
    vector: int = knob("A thread's filters.")

    @classmethod
    def has_neighbouring_filters(cls, problem: Problem) -> bool:
        """Whether they read neighbouring inputs, and write neighbouring outputs."""
        last = ChannelsLast.of(problem)
        return last.input and last.output and problem.facts["n"] == 1

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        if facts["n"] >= MANY_FILTERS and ELEMENT_BYTES[problem.settings["dtype"]] == 2:
            return f"{facts['n']} filters of one channel fill a matrix tile"
        return None

    @property
    def padded_tile(self) -> Tile:
        """A factor for each of D, H and W."""
        return (1,) * (3 - len(self.tile)) + self.tile

    @property
    def job_tile(self) -> tuple[str, ...]:
        return ("TILE_D", "TILE_H", "TILE_W")

    @property
    def threads(self) -> int:
        return self.block

    @property
    def jobs_per_block(self) -> int:
        return self.block

    @constant
    def taps(self) -> int:
        return self.facts["taps"]

    @constant
    def window(self) -> Tile:
        return tuple(axis.window for axis in self.axes)

    @constant
    def span(self) -> Tile:
        """The input positions under a tile."""
        pairs = zip(self.axes, self.padded_tile, strict=True)
        return tuple((tile - 1) * axis.stride + axis.extent for axis, tile in pairs)

    @property
    def row_loads(self) -> int:
        """The most that one row of a tile holds."""
        return min(self.span[2], self.tile[-1] * self.axes[2].window)

    @property
    def registers(self) -> int:
        raise NotImplementedError

    def fixed_facts(self) -> Iterator[str]:
        yield from super().fixed_facts()
        yield from ("group_channels", "n")

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        yield from self.store_needs(self.vector)
        if self.vector > 1:
            yield Need("channel_run", Relation.MULTIPLE_OF, self.vector)

    @rule
    def filters_have_one_channel(self, target: Target) -> Iterator[str]:
        return refusal_of_wide_groups(self)

    @rule
    def knobs_are_in_range(self, target: Target) -> Iterator[str]:
        if len(self.tile) != self.rank:
            yield f"tile is {times(self.tile)}, but the problem has {self.rank} spatial axes"
        if self.block > LARGEST_GPU_BLOCK:
            yield f"block is {self.block}, but the most is {LARGEST_GPU_BLOCK}"

    @rule
    def vector_spans_channels(self, target: Target) -> Iterator[str]:
        widest = 8 if self.element_bytes == self.output_bytes == 2 else 4
        if widest % self.vector:
            yield f"vector is {self.vector}, but must divide {widest} for {self.dtype}"
        if self.vector > 1 and not self.has_neighbouring_filters(self.problem):
            yield f"vector is {self.vector}, which needs channels last and one filter for each"

    @rule
    def tile_fits_registers(self, target: Target) -> Iterator[str]:
        room = min(MOST_REGISTERS, REGISTER_FILE // self.block - 32)
        if self.registers > room:
            yield f"weights, sums and inputs need {self.registers} registers, but there are {room}"

    @advice
    def tile_is_filled(self, target: Target) -> Iterator[str]:
        for axis, length in zip(self.own_axes, self.tile, strict=True):
            if length > axis.output:
                yield f"the tile has {length} where the output has {axis.output}"


@dataclass(frozen=True, eq=False)
class DepthwiseTiles(OneChannel):
    """Its registers hold the whole window of each."""

    algorithm = "depthwise"

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        if not weights_fit_registers(problem):
            return "it is for filters of one channel that fit a thread's registers"
        return super().misfit(problem, target)

    @property
    def loads(self) -> int:
        """The input positions under a tile that some tap reads."""
        return math.prod(
            len({o * x.stride + tap * x.dilation for o in range(tile) for tap in range(x.window)})
            for x, tile in zip(self.axes, self.padded_tile, strict=True)
        )

    @property
    def registers(self) -> int:
        """For the weights, the sums and one row of input."""
        return self.vector * (self.facts["taps"] + math.prod(self.tile) + self.row_loads)

    @rule
    def tile_can_be_unrolled(self, target: Target) -> Iterator[str]:
        if (span := math.prod(self.span)) > WIDEST_SPAN:
            yield f"a tile spans {span} inputs, but the most is {WIDEST_SPAN}"
        if (loads := self.loads) > MOST_UNROLLED_LOADS:
            yield f"a tile loads {loads} inputs, but at most {MOST_UNROLLED_LOADS} are unrolled"


@dataclass(frozen=True, eq=False)
class Depthwise(DepthwiseTiles):
    repeat: int = knob("Tiles that a thread computes with one load of the weights.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        """From the largest tile that leaves enough threads, downwards."""
        facts, rank = problem.facts, rank_of(problem)
        run = max(1, facts["channel_run"]) if cls.has_neighbouring_filters(problem) else 1
        is_last = ChannelsLast.of(problem).input
        tiles = (_tiles_across_channels if is_last else _tiles_along_rows)(problem)
        for rows, columns, filters in tiles:
            if rank == 1:
                rows, columns = 1, min(rows * columns, 16)
            tile = (1, evened(rows, facts["output_h"]), evened(columns, facts["output_w"]))
            vector = math.gcd(run, filters, widest_store(problem))
            threads = facts["output_items"] // (vector * math.prod(tile))
            if rows * columns <= 2 or threads >= _wanted_threads(problem, target):
                yield {"block": 128, "tile": tile[-rank:], "repeat": 1, "vector": vector}

    @constant
    def fetches_ahead(self) -> bool:
        """Whether registers hold what a step reads by the element while a tile is summed."""
        return self.facts["taps"] <= FEW_TAPS or not reads_by_element(self.problem)

    @property
    def outputs(self) -> int:
        """Of one filter, that a thread computes."""
        return math.prod(self.tile) * self.repeat

    @property
    def jobs(self) -> int:
        return self.facts["output_items"] // (self.vector * self.outputs)

    @rule
    def repeats_are_few(self, target: Target) -> Iterator[str]:
        if self.repeat > MOST_REPEATS:
            yield f"repeat is {self.repeat}, but the most is {MOST_REPEATS}"

    @advice
    def weights_leave_room_for_a_tile(self, target: Target) -> Iterator[str]:
        """Sooner where lanes share their rows, and addresses take registers too."""
        shares_rows = self.rank == 2 and self.has_neighbouring_filters(self.problem)
        most = MANY_TAPS // 3 if shares_rows and not self.knows_shape else MANY_TAPS
        if (taps := self.facts["taps"]) > max(most, self.axes[2].window):
            yield f"{taps} weights are better kept in shared memory, as by depthwise_wide"

    @advice
    def leaves_registers_for_elements(self, target: Target) -> Iterator[str]:
        is_tight = self.outputs > 4 and self.registers > spare_registers(target)
        if is_tight and reads_by_element(self.problem):
            yield f"{self.registers} registers leave too few for a step's tensor"

    @advice
    def threads_fill_the_chip(self, target: Target) -> Iterator[str]:
        if self.outputs > 2 and self.jobs < _wanted_threads(self.problem, target) // 2:
            yield f"{self.outputs} outputs each leave only {self.jobs} threads"

    @advice
    def weights_serve_many_outputs(self, target: Target) -> Iterator[str]:
        has_spare_threads = self.jobs > 8 * _wanted_threads(self.problem, target)
        if has_spare_threads and self.outputs < min(
            self.facts["taps"] // 3, self.facts["plane"], 4
        ):
            yield f"a thread would load {self.facts['taps']} weights for {self.outputs} outputs"
