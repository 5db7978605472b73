"""The sizes that follow from the Hopper pipeline's knobs."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from tilewright.limits import ELEMENT_BYTES, LIMITS
from tilewright.ops.conv.product import ChannelsLast
from tilewright.ops.conv.steps import BY_FILTER, has_long_step, reads_by_element, steps_of
from tilewright.ops.problem import Problem
from tilewright.targets import Target

DTYPES = ("fp16", "bf16", "fp8_e4m3", "fp8_e5m2")
SLAB = LIMITS["SLAB"]
ROW_BYTES = LIMITS["ROW_BYTES"]
WIDEST_STORE = 8  # In elements.
CHIP = Target("cuda", "sm_90")
SHARED_BYTES = CHIP.shared_bytes
SWIZZLE_PERIOD = 1024
# The barriers, and room to align the buffers to the swizzle's period.
OVERHEAD_BYTES = 256 + SWIZZLE_PERIOD
MOST_STAGES = 12
LARGEST_CLUSTER = 8
# Of a consumer's 232 registers.
MOST_SUMS = 192
# Gaps make at most 33 rows of a pixel, and an int counts the rows.
MOST_PIXELS_WITH_GAPS = 2**25
# For reuse in the weights' gradient, lines are made of eights, and a step meets four at most.
EIGHT, SHORTEST_LINE = 8, 24


def step_of(problem: Problem, step_bytes: int = ROW_BYTES) -> int:
    """The terms of a stage."""
    return step_bytes // ELEMENT_BYTES[problem.settings["dtype"]]


def is_fp8(problem: Problem) -> bool:
    return problem.settings["dtype"].startswith("fp8")


def bundle_of(problem: Problem) -> int:
    """Narrow groups that share a product of the weights' gradient. The rest of it is dropped."""
    facts = problem.facts
    if problem.op != "conv_bwd_weight" or facts["groups"] == 1:
        return 1
    return max(1, SLAB // max(facts["group_channels"], facts["n"]))


def is_grouped(problem: Problem) -> bool:
    """Whether it is a forward convolution with several groups."""
    return problem.op == "conv" and problem.facts["groups"] > 1


def diagonal_of(problem: Problem) -> int:
    """The channels of its groups, if these share their tiles (tw_as_one_group). Else 0."""
    channels = problem.facts["group_channels"]
    is_square = is_grouped(problem) and not is_fp8(problem) and channels == problem.facts["n"]
    return channels if is_square and channels in (16, 32) else 0


def is_product_of_planes(problem: Problem) -> bool:
    """Whether it is a pointwise convolution whose input and output have channels first."""
    last = ChannelsLast.of(problem)
    return not (last.input or last.output or is_grouped(problem)) and bool(
        problem.facts["pointwise"]
    )


class Operands(NamedTuple):
    input: bool
    weights: bool


def misaligned_operands(problem: Problem) -> Operands:
    """Those of a forward product whose rows start off 16 bytes, and which a copy can mend."""
    facts, last = problem.facts, ChannelsLast.of(problem)
    if problem.op not in ("conv", "gemm") or is_fp8(problem) or not facts["dense"]:
        return Operands(input=False, weights=False)
    if problem.op == "conv":
        is_odd = facts["channels"] % EIGHT != 0 and not is_grouped(problem)
        return Operands(input=is_odd and last.input, weights=is_odd)
    runs = ("vector_run" if last.input else "pixel_run", "weight_run")
    return Operands(*(facts[run] % EIGHT != 0 for run in runs))


def transposed_matrices(problem: Problem) -> Operands:
    """Those of a GEMM that wgmma finds with their rows side by side. A copy has its terms so."""
    pairs = zip(ChannelsLast.of(problem), misaligned_operands(problem), strict=False)
    return Operands(*(problem.op == "gemm" and not (last or copied) for last, copied in pairs))


def halo_of(problem: Problem, reuse: int) -> int:
    """In whole periods of the swizzle. A step of the weights' gradient may span three gaps too."""
    reaches = 4 if problem.op == "conv_bwd_weight" else 1
    return 8 * math.ceil(reaches * (reuse - 1) * problem.facts["dilation_w"] / 8)


@dataclass(frozen=True)
class Shape:
    pixels: int
    filters: int
    swapped: bool
    consumers: int
    turns: int
    stages: int
    channels_last: bool  # Of the output.
    is_staged: bool = False  # Whether results leave through shared memory,
    is_drained: bool = False  # and whether as sums that are yet to be finished.
    element_stages: int = 0  # Of the ring, for a step's tensor.
    sums_in_parts: bool = False  # Whether each step's sums are added to the rest by hand.
    cluster: int = 1
    split_k: int = 1
    streams: bool = False
    sums_in_cluster: bool = False  # Whether the splits are added up there.
    reuse: int = 1
    overlap: int = 1  # It stands for reuse in the weights' gradient (hopper/taps.h).
    halo: int = 0
    step_bytes: int = ROW_BYTES
    diagonal: int = 0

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
        return (self.slabs + self.sums_in_parts) * self.columns // 2

    @property
    def threads(self) -> int:
        """Registers move only between whole warpgroups, and one consumer needs none moved."""
        return 128 * self.consumers + (128 if self.consumers > 1 else 32)

    @property
    def strip(self) -> int:
        """Unless it is transposed on its way out, it is the width of a swizzle."""
        widths = (64, 48, 32, 16) if self.swapped == self.channels_last else (64, 32, 16)
        return next((width for width in widths if self.columns % width == 0), widths[-1])

    @property
    def pixel_buffers(self) -> int:
        """Enough that a free stage implies a free buffer."""
        return (self.stages + self.reuse - 2) // self.reuse + 1

    @property
    def pixel_rows(self) -> int:
        """Of a buffer."""
        return self.pixels // self.overlap + self.halo

    @property
    def filter_bytes(self) -> int:
        """Of one filter, in a stage."""
        return 2 * self.diagonal or self.step_bytes

    def _bytes_with(self, strip_buffers: int) -> int:
        pixels, weights = (
            SWIZZLE_PERIOD * math.ceil(each / SWIZZLE_PERIOD)
            for each in (self.pixel_rows * self.step_bytes, self.filters * self.filter_bytes)
        )
        strips = self.consumers * strip_buffers * SLAB * self.strip * 2
        return self.pixel_buffers * pixels + self.stages * weights + strips + OVERHEAD_BYTES

    @property
    def strip_buffers(self) -> int:
        if not self.is_staged:
            return 0
        by_tma = self.reuse == 1 and self.channels_last and not self.is_drained
        return 2 if by_tma and self._bytes_with(2) <= SHARED_BYTES else 1

    @property
    def shared_bytes(self) -> int:
        return self._bytes_with(self.strip_buffers)

    @property
    def has_room_for_sums(self) -> bool:
        """Whether those of a tile, in padded lines, fit where the stages are."""
        sums = self.pixels * self.filters + 8 * max(self.pixels, self.filters)
        return 4 * sums <= self._bytes_with(0) - OVERHEAD_BYTES

    @property
    def resident_blocks(self) -> int:
        """That fit on a multiprocessor, and hide each other's start and end."""
        return max(1, SHARED_BYTES // self.shared_bytes) if self.consumers == 1 else 1

    def reusing(self, problem: Problem, taps: int) -> "Shape":
        """With one load of pixels for so many taps."""
        own = replace(self, halo=halo_of(problem, taps))
        is_gradient = problem.op == "conv_bwd_weight"
        return replace(own, overlap=taps) if is_gradient else replace(own, reuse=taps)

    def storing(self, problem: Problem, vector: int) -> "Shape":
        """With the way of storing that suits the results."""
        own = replace(self, sums_in_parts=is_fp8(problem), diagonal=diagonal_of(problem))
        if self.split_k > 1:
            return own
        is_plain = vector == WIDEST_STORE and ELEMENT_BYTES[problem.outputs[0].dtype] == 2
        if reads_by_element(problem) and is_plain and self.channels_last:
            stages = math.ceil(self.pixels / SLAB)
            if (
                problem.facts["dense_output"]
                and stages < self.stages
                and own.filter_bytes == ROW_BYTES
            ):
                return replace(own, is_staged=True, element_stages=stages)
        staged = replace(own, is_staged=True, is_drained=not is_plain or reads_by_element(problem))
        return staged if vector > 1 or staged.shared_bytes <= SHARED_BYTES else own

    def filter_loads(self, problem: Problem) -> int:
        """Of a thread, for a slab's biases and scales. Few if its sums are of two filters."""
        if self.swapped or self.split_k > 1:
            return 0
        return self.columns // 4 * sum(step in BY_FILTER for step in steps_of(problem))

    def has_steps_in_ring(self, steps: float) -> bool:
        """Whether a block can keep the weights of so many from one job to the next."""
        return steps <= self.stages and self.split_k == 1 and not self.element_stages

    def is_comfortable(self, problem: Problem) -> bool:
        """Whether it fits, with registers to spare for scattered stores or a long activation."""
        if self.split_k > 1 or (self.sums_in_parts and self.is_staged):
            room = MOST_SUMS
        elif not self.is_staged:
            room = MOST_SUMS - 64
        else:
            room = MOST_SUMS - 32 * (has_long_step(problem) or self.is_drained)
            room = min(room, MOST_SUMS + 8 - self.filter_loads(problem))
        return self.shared_bytes <= SHARED_BYTES and self.sums <= room
