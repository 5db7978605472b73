"""Indices on the CPU: `gather` for channels last, and `planewise` for channels first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from tilewright.ops.kernel import Knob, Specialization, knob, rule
from tilewright.ops.pool.backward_lines import BackwardOnTheCpu
from tilewright.ops.pool.lines import ByRows
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

MOST_REGISTERS = 12  # Of AVX2's 16.


@dataclass(frozen=True, eq=False)
class Gather(ByRows):
    algorithm = "gather"
    likely_registers: ClassVar[int] = 4  # A value and an index take one each.

    registers: int = knob("Vectors of channels that are made at once.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        vector = target.widest_vector(4)
        vectors = max(1, problem.facts["pixel"] // vector)
        # What is left over goes a vector at a time.
        registers = min(
            range(cls.likely_registers, 0, -1), key=lambda x: vectors // x + vectors % x
        )
        yield {"block": 1, "registers": registers, "vector": vector}

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        is_narrow = problem.facts["pixel"] < 2 * target.widest_vector(4)
        return "a position has too few channels" if is_narrow else None

    def needs(self) -> Iterator[Need]:
        yield Need("pixel", Relation.AT_LEAST, self.vector)
        if self.has_output_view:
            yield Need("output_run", Relation.AT_LEAST, 1)
        yield from super().needs()

    @rule
    def has_indices_across_channels(self, target: Target) -> Iterator[str]:
        if not self.index or not self.is_channels_last:
            yield "gather is for a maximum or minimum with channels last"

    @rule
    def sums_fit_registers(self, target: Target) -> Iterator[str]:
        if self.registers > MOST_REGISTERS:
            yield f"registers is {self.registers}, but the most is {MOST_REGISTERS}"


@dataclass(frozen=True, eq=False)
class GatherBackward(BackwardOnTheCpu, Gather):
    likely_registers = 8


@dataclass(frozen=True, eq=False)
class Planewise(ByRows):
    algorithm = "planewise"
    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        yield {"block": cls.likely_block(problem), "vector": target.widest_vector(4)}

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        outputs = problem.facts["output_w"]
        return f"rows of {outputs} outputs fill little of a register" if outputs < 3 else None

    @rule
    def has_indices_along_rows(self, target: Target) -> Iterator[str]:
        if not self.index or self.is_channels_last or self.is_adaptive or self.has_output_view:
            yield "planewise is for a window's indices, with channels first and a packed output"
