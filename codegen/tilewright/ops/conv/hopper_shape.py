"""The sizes that follow from the Hopper pipeline's knobs, and a rough model of its time."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tilewright.ops.problem import Problem

SLAB = 64  # TW_SLAB
STEP = 64  # TW_STEP
ROW_BYTES = 128  # TW_ROW_BYTES
SHARED_BYTES = 232448
# The barriers, and room to align the buffers to the swizzle's period.
OVERHEAD_BYTES = 256 + 1024
MOST_STAGES = 12
# Of a consumer's 232 registers.
MOST_SUMS = 192

# An H100, by the cycle. These only rank candidates.
MULTIPROCESSORS = 132
CACHE_BYTES_A_CYCLE = 60  # Into one multiprocessor.
MEMORY_BYTES_A_CYCLE = 1700
LAUNCH_CYCLES = 4000


@dataclass(frozen=True)
class Shape:
    pixels: int
    filters: int
    swapped: bool
    consumers: int
    turns: int
    stages: int
    cluster: int
    split_k: int
    reuse: int
    halo: int
    channels_last: bool  # Of the output.
    is_staged: bool  # Whether results leave through shared memory.

    @property
    def rows(self) -> int:
        return self.filters if self.swapped else self.pixels

    @property
    def columns(self) -> int:
        return self.pixels if self.swapped else self.filters

    @property
    def sharers(self) -> int:
        """The consumers that work on one tile."""
        return self.consumers // self.turns

    @property
    def slabs(self) -> int:
        """Of one consumer."""
        return self.rows // (SLAB * self.sharers)

    @property
    def sums(self) -> int:
        return self.slabs * self.columns // 2

    @property
    def threads(self) -> int:
        """Registers move only between whole warpgroups, and one consumer needs none moved."""
        return 128 * self.consumers + (128 if self.consumers > 1 else 32)

    @property
    def chunk(self) -> int:
        """Unless it is transposed on its way out, it is the width of a swizzle."""
        widths = (64, 48, 32, 16) if self.swapped == self.channels_last else (64, 32, 16)
        return next(width for width in widths if self.columns % width == 0)

    @property
    def pixel_buffers(self) -> int:
        """Enough that a free stage implies a free buffer."""
        return (self.stages + self.reuse - 2) // self.reuse + 1

    def _bytes_with(self, chunk_buffers: int) -> int:
        rows = self.pixel_buffers * (self.pixels + self.halo) + self.stages * self.filters
        chunks = self.consumers * chunk_buffers * SLAB * self.chunk * 2
        return rows * ROW_BYTES + chunks + OVERHEAD_BYTES

    @property
    def chunk_buffers(self) -> int:
        if not self.is_staged:
            return 0
        by_tma = self.reuse == 1 and self.channels_last
        return 2 if by_tma and self._bytes_with(2) <= SHARED_BYTES else 1

    @property
    def shared_bytes(self) -> int:
        return self._bytes_with(self.chunk_buffers)

    @property
    def shares_multiprocessor(self) -> bool:
        """Whether several blocks fit on one, and hide each other's start and end."""
        return self.consumers == 1 and 2 * self.shared_bytes <= SHARED_BYTES

    def is_comfortable(self, problem: Problem) -> bool:
        """Whether it fits, with registers to spare for scattered stores or a long activation."""
        is_long = problem.settings.get("activation") in ("gelu", "silu")
        room = (
            MOST_SUMS
            if self.split_k > 1
            else 128
            if not self.is_staged
            else 160
            if is_long
            else MOST_SUMS
        )
        return self.shared_bytes <= SHARED_BYTES and self.sums <= room

    def cycles(self, problem: Problem) -> float:
        facts = problem.facts
        line = max(1, facts["output_w"])
        pitch = line + self.reuse // 2 * facts["dilation_w"]
        tiles = math.ceil(facts["m"] / line * pitch / (self.pixels * self.cluster)) * self.cluster
        jobs = tiles * math.ceil(facts["n"] / self.filters) * self.split_k
        steps = math.ceil(facts["taps"] * math.ceil(facts["channels"] / STEP) / self.split_k)

        area = self.pixels * self.filters
        multiply = max(area / 32, 1.1 * self.rows / SLAB * (SLAB + self.columns))
        pixel_rows = (self.pixels + self.halo) / self.reuse
        load = (pixel_rows + self.filters) * ROW_BYTES / CACHE_BYTES_A_CYCLE
        if facts["channels"] % STEP:  # Rows straddle cache lines, and only then does multicast pay.
            load = (
                1.6 * (pixel_rows + self.filters / self.cluster) * ROW_BYTES / CACHE_BYTES_A_CYCLE
            )
        if self.stages < 3 < steps:  # The ring is too short to hide the latency.
            load *= 1.5
        work = steps * (max(multiply, load) + 0.1 * load)
        store = 500 + area / (16 if self.is_staged else 6)
        hides_stores = self.turns > 1 or self.shares_multiprocessor
        job = max(work, store) if hides_stores else work + store
        busy = math.ceil(jobs / MULTIPROCESSORS) * job + hides_stores * store
        memory = problem.bytes / MEMORY_BYTES_A_CYCLE
        partials = self.split_k * 4 * facts["output_items"] / MEMORY_BYTES_A_CYCLE
        finish = LAUNCH_CYCLES + partials if self.split_k > 1 else 0
        # Other channels-first problems are repacked whatever the shape.
        repacks = is_product_of_planes(problem) and self.pixels % SLAB != 0
        copy = repacks * 2 * problem.inputs[0].bytes / MEMORY_BYTES_A_CYCLE
        return LAUNCH_CYCLES + copy + max(busy, memory) + 0.1 * busy + finish


def writes_channels_last(problem: Problem) -> bool:
    layout = problem.settings.get("output_layout", problem.settings["layout"])
    return problem.op == "gemm" or layout.endswith("c")


def is_product_of_planes(problem: Problem) -> bool:
    """Whether it is a pointwise convolution whose input and output have channels first."""
    is_first = not problem.settings["layout"].endswith("c") and not writes_channels_last(problem)
    return is_first and bool(problem.facts["pointwise"])


def halo_of(problem: Problem, reuse: int) -> int:
    """In whole periods of the swizzle."""
    return 8 * math.ceil((reuse - 1) * problem.facts["dilation_w"] / 8)


def _usual_shapes(problem: Problem, vector: int) -> Iterator[Shape]:
    facts = problem.facts
    layouts = [  # Pixels, filters, swapped, consumers and turns.
        *((128, filters, False, 2, 2) for filters in (64, 128, 160)),
        *((pixels, 128, True, 2, 2) for pixels in (144, 192)),
        (256, 64, True, 2, 2),
        (128, 256, False, 2, 1),
        (128, 64, False, 2, 1),
        (64, 64, False, 1, 1),
        (16, 64, True, 1, 1),
    ]
    layout = problem.settings["layout"]
    last = writes_channels_last(problem)
    can_reuse = last and facts["stride_w"] == 1 and halo_of(problem, facts["window_w"]) <= 16
    reuses = {1, facts["window_w"] if can_reuse and facts["m"] <= 2**25 else 1}
    for each, reuse, split_k in itertools.product(layouts, reuses, (1, 2, 4, 8, 16, 32)):
        if (layout in ("cr", "cc") and each[0] % SLAB) or (
            layout in ("rr", "cr") and each[1] % SLAB
        ):
            continue
        if facts["k"] > STEP * reuse * (split_k - 1):
            cluster = 2 if facts["channels"] % STEP and each[1] % 128 == 0 else 1
            halo, is_staged = halo_of(problem, reuse), split_k == 1 and vector > 1
            deepest = Shape(*each, MOST_STAGES, cluster, split_k, reuse, halo, last, is_staged)
            shallower = (replace(deepest, stages=n) for n in range(MOST_STAGES, 2, -1))
            yield from itertools.islice((s for s in shallower if s.is_comfortable(problem)), 1)


@functools.lru_cache(maxsize=256)
def likely_best_shape(problem: Problem, vector: int) -> Shape:
    """Any shape will do for a problem without a sum, which the pipeline does not take."""
    fallback = Shape(64, 64, False, 1, 1, 4, 1, 1, 1, 0, writes_channels_last(problem), vector > 1)
    shapes = _usual_shapes(problem, vector) if problem.facts["output_items"] else ()
    return min(shapes, key=lambda shape: shape.cycles(problem), default=fallback)
