"""For the CPU with channels first, where a register holds pixels: `planes` and `planewise`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.axes import Axis, axes_of, rank_of
from tilewright.ops.constants import constant
from tilewright.ops.conv.base import refusal_of_wide_groups
from tilewright.ops.conv.cpu import (
    ENOUGH_JOBS,
    CpuTiled,
    OfFloats,
    lanes_of,
    misfit_of_sums,
    registers_of,
)
from tilewright.ops.conv.product import weights_lie_along_terms
from tilewright.ops.kernel import Knob, Specialization, Tile, knob, rule, times
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

WIDEST_WINDOW = 64  # Its taps along W are unrolled.
MOST_PHASES = 64
MANY_FILTERS = 6  # For one channel. They fill a register tile.


@dataclass(frozen=True, eq=False)
class AlongPlanes(OfFloats):
    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    @constant
    def taps(self) -> int:
        return self.facts["taps"]

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        if not (self.knows_shape or self.is_weight_gradient):  # Those have this need already.
            yield Need("dense", Relation.IS, 1)

    @rule
    def planes_are_packed(self, target: Target) -> Iterator[str]:
        if self.is_weight_gradient:
            is_other_packed = weights_lie_along_terms(self.problem)
        else:
            is_other_packed = not (self.channels_last.output or self.has_output_view)
        if self.channels_last.input or not is_other_packed:
            yield f"{self.algorithm} needs channels first, and a packed output"


@dataclass(frozen=True, eq=False)
class Planes(AlongPlanes, CpuTiled):
    algorithm = "planes"

    block_tile: Tile = knob("The pixels and filters of a core's job, and the terms of a step.")
    register_tile: Tile = knob("The pixels and filters whose sums are in registers at a time.")

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        line = facts["plane"] if facts["pointwise"] else facts["output_w"]
        return f"lines of {line} pixels fill little of a register" if line < 4 else None

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        facts, lanes = problem.facts, lanes_of(target)
        filters = 4 if facts["n"] == 8 else facts["n"] if facts["n"] <= 4 else 6
        vectors = min(registers_of(target) * 3 // 4 // filters, 6)
        # With fewer pixels than that, only the filters can be shared out among the cores.
        is_large = facts["m"] * facts["groups"] >= 192 * ENOUGH_JOBS or facts["m"] <= 192
        yield {
            "block_tile": (192 if is_large else 96, 264 if facts["m"] > 192 else 132, 192),
            "register_tile": (vectors * lanes, filters),
        }

    @constant
    def step_channels(self) -> int:
        return max(1, self.block_tile[2] // self.facts["taps"])

    @constant
    def is_pointwise(self) -> bool:
        return bool(self.facts["pointwise"])

    @constant
    def weights_are_in_order(self) -> bool:
        """Whether the taps of a channel follow each other."""
        return not self.channels_last.weights or self.facts["taps"] == 1

    @constant
    def pitch(self) -> int:
        """Of lines, with room for a last tile: an odd number of cache lines."""
        return 32 * math.ceil((self.block_tile[0] + self.register_tile[0] - 16) / 32) + 16

    @property
    def stack_bytes(self) -> int:
        step, (m, n, _) = self.step_channels * self.facts["taps"], self.block_tile
        return 4 * ((step + n) * self.pitch + (step + 16) * self.register_tile[1]) + 24 * m

    @rule
    def tile_fits_registers(self, target: Target) -> Iterator[str]:
        pixels, filters = self.register_tile
        yield from misfit_of_sums(filters, pixels, "pixels", target)
        if (width := self.axes[2].window) > WIDEST_WINDOW:
            yield f"the window is {width} wide, but the most is {WIDEST_WINDOW}"


def _halo(axis: Axis) -> int:
    return (axis.extent - 1) // axis.stride


@dataclass(frozen=True, eq=False)
class PlaneTiles(AlongPlanes):
    """Depthwise, in either direction."""

    algorithm = "planewise"
    tile_axes = {"tile": "hw"}

    tile: Tile = knob("The most outputs of a plane in a core's job, along H and W.")
    registers: int = knob("Registers of sums that are made at once.")

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        filters = problem.facts["n"]
        return f"{filters} filters could share each load" if filters >= MANY_FILTERS else None

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        _, h, w = axes_of(problem)
        rows = 128 if h.extent > 16 else 64 // min(h.stride * w.stride, 4)
        yield {"tile": (rows, 256) if rank_of(problem) > 1 else (1, 2048), "registers": 8}

    @property
    def job_tile(self) -> tuple[int | str, ...]:
        return (1, "TILE_H", "TILE_W")

    @constant
    def plane_taps(self) -> int:
        return self.axes[1].window * self.axes[2].window

    @constant
    def halo(self) -> Tile:
        """What a phase of the copy has beyond the outputs."""
        return tuple(map(_halo, self.axes))

    @constant
    def phases(self) -> Tile:
        """Of the stride, that have taps."""
        return tuple(min(axis.stride, axis.extent) for axis in self.axes)

    @property
    def stack_bytes(self) -> int:
        (rows, columns), (_, halo_h, halo_w) = self.tile, self.halo
        phase = (rows + halo_h) * (columns + halo_w) + 16 * (self.registers + 1)
        return 4 * ((math.prod(self.phases[1:]) + 2) * phase + 16 * self.facts["taps"])

    def fixed_facts(self) -> Iterator[str]:
        yield from super().fixed_facts()
        yield "group_channels"

    @rule
    def filters_have_one_channel(self, target: Target) -> Iterator[str]:
        return refusal_of_wide_groups(self)

    @rule
    def tile_fits(self, target: Target) -> Iterator[str]:
        if len(self.tile) != 2:
            yield f"tile is {times(self.tile)}, but must be HxW, as in 64x256"
        if self.registers > registers_of(target) - 2:
            yield f"the sums take {self.registers} of {target}'s {registers_of(target)} registers"
        if (phases := math.prod(self.phases[1:])) > MOST_PHASES:
            yield f"the strides have {phases} phases, but the most is {MOST_PHASES}"
        yield from self._stack_excess()


def _likely_planes(problem: Problem, _: Target) -> int:
    return 16 if problem.facts["batch"] * problem.facts["groups"] >= 16 * ENOUGH_JOBS else 1


@dataclass(frozen=True, eq=False)
class Planewise(PlaneTiles):
    planes: int = knob("Planes of the input in a core's job.", guess=_likely_planes)

    @constant
    def column_rows(self) -> int:
        """Their sums, and a column of as many weights, fit 16 registers."""
        return 7

    @constant
    def shares_rows(self) -> bool:
        """Whether narrow planes are summed by columns, each load for several rows of outputs."""
        d, h, _ = self.axes
        return d.window == h.stride == h.dilation == 1 and 5 <= h.window <= self.column_rows


@dataclass(frozen=True, eq=False)
class PlanewiseWeights(PlaneTiles):
    op = "conv_bwd_weight"

    @property
    def template(self) -> str:
        return "conv/planewise_weights.h.j2"
