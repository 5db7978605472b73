"""`dots`: the CPU multiplies a few rows by a matrix that it reads once, without packing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.constants import constant
from tilewright.ops.conv.cpu import CpuTiled, OfFloats, lanes_of, registers_of
from tilewright.ops.kernel import Knob, Specialization, Tile, knob, rule
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

# Beyond these, packing B costs less than loading it again, or widening it again.
MOST_ROWS, MOST_NARROW_ROWS = 48, 12
FEWEST_TERMS = 256  # With fewer, adding up the lanes costs too much.


@dataclass(frozen=True, eq=False)
class Dots(OfFloats, CpuTiled):
    op = "gemm"
    algorithm = "dots"
    specializations = (Specialization.NONE, Specialization.SHAPE)

    block_tile: Tile = knob("The rows and columns of a core's job, and the terms of a step.")
    register_tile: Tile = knob("The rows and columns whose sums are in registers, one in each.")

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        most = MOST_ROWS if problem.settings["dtype"] == "fp32" else MOST_NARROW_ROWS
        if problem.facts["m"] > most or problem.facts["k"] < FEWEST_TERMS:
            return f"it is for at most {most} rows, of at least {FEWEST_TERMS} terms"
        return None

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        m = max(problem.facts["m"], 1)
        rows = min(m, 3) if m != 4 else 2
        block = next(each for each in (rows, 12, MOST_ROWS) if each >= min(m, MOST_ROWS))
        yield {"block_tile": (block, 32, 1024), "register_tile": (rows, 4)}

    @constant
    def fetched(self) -> int:
        """The columns that a register tile fetches ahead: more, if few tiles share that work."""
        tiles = self.block_tile[0] // self.register_tile[0]
        return math.ceil(self.register_tile[1] / max(tiles // 2, 1))

    @property
    def stack_bytes(self) -> int:
        return 64 * self.block_tile[0] * self.block_tile[1]

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        yield Need("vector_run", Relation.AT_LEAST, 1)

    @rule
    def operands_lie_along_k(self, target: Target) -> Iterator[str]:
        if self.problem.settings["layout"] != "rc":
            yield "it takes the layout rc"

    @rule
    def tile_fits_registers(self, target: Target) -> Iterator[str]:
        rows, columns = self.register_tile
        if self.block_tile[1] % lanes_of(target):
            yield f"{self.block_tile[1]} columns do not fill registers of {lanes_of(target)} lanes"
        if (taken := rows * columns + rows + 1) > registers_of(target):
            yield f"the tile takes {taken} of {target}'s {registers_of(target)} registers"
