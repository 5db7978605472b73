"""`winograd`: a 3x3 window with 4 multiplications an output, in place of 9."""

from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.axes import Axis, axes_of
from tilewright.ops.constants import Fields
from tilewright.ops.conv.base import ConvKernel
from tilewright.ops.conv.cpu import OfFloats, RegisterBlocked, full_register_tile, lanes_of
from tilewright.ops.kernel import Knob, Specialization, Tile, knob, rule
from tilewright.ops.problem import Problem
from tilewright.targets import Target

POINTS, TAPS, OUTPUTS = 16, 9, 4  # Of a patch.
FEWEST_PATCHES = 30  # With fewer, transforming the weights costs what the products save.
LEAST_USE = 0.7  # The share of the patches' outputs that exist.


def _patches_along(axis: Axis) -> int:
    """A patch's outputs lie a dilation apart."""
    runs, rest = divmod(axis.output, 2 * axis.dilation)
    return runs * axis.dilation + min(rest, axis.dilation)


def patches_of(problem: Problem) -> int:
    depth, height, width = axes_of(problem)
    return problem.facts["batch"] * depth.output * _patches_along(height) * _patches_along(width)


@dataclass(frozen=True, eq=False)
class ByPatches(ConvKernel):
    """It computes patches of 2x2 outputs (runtime/kernel/conv/winograd.h)."""

    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    @property
    def job_tile(self) -> tuple[int, ...]:
        return (1, 2, 2)

    def _known_axis(self, axis: Axis, tile: int | str) -> Fields:
        gap = {f"image.{axis.letter}.gap": axis.dilation} if tile == 2 else {}
        return {**super()._known_axis(axis, tile), **gap}

    @rule
    def window_is_3x3(self, target: Target) -> Iterator[str]:
        if any((axis.window, axis.stride) != (3, 1) for axis in self.axes[1:]):
            yield "it takes a window of 3 and a stride of 1 along H and W"


@dataclass(frozen=True, eq=False)
class Winograd(ByPatches, OfFloats, RegisterBlocked):
    algorithm = "winograd"

    block_tile: Tile = knob("The 2x2 patches and filters of a core's job, and a step's channels.")
    register_tile: Tile = knob("The patches and filters whose sums are in registers at a time.")

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts, patches = problem.facts, patches_of(problem)
        if min(facts["group_channels"], facts["n"]) < lanes_of(target):
            return "a group's channels or filters fill no register"
        if patches < FEWEST_PATCHES or facts["m"] < LEAST_USE * OUTPUTS * patches:
            return "the outputs fill too few patches of 2x2"
        return None

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        facts, lanes = problem.facts, lanes_of(target)
        filters = next((each for each in (lanes, 32) if each >= facts["n"]), 128)
        step = next((each for each in (lanes, 32) if each >= facts["group_channels"]), 64)
        yield {
            "block_tile": (72, filters, step),
            "register_tile": full_register_tile(problem, target),
        }

    @property
    def stack_bytes(self) -> int:
        (m, n, step), panel = self.block_tile, self.register_tile[1]
        arrays = [(POINTS, m * step), (TAPS + POINTS, step * panel), (POINTS, m * panel)]
        return 4 * (sum(count * (each + 16) for count, each in arrays) + OUTPUTS * m * n)

    @rule
    def step_fills_registers(self, target: Target) -> Iterator[str]:
        if self.block_tile[2] % lanes_of(target):
            yield f"{self.block_tile[2]} channels do not fill registers of {lanes_of(target)} lanes"
