"""Algorithms for problems whose innermost axis is reduced."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.kernel import COOPERATIVE_PLATFORMS, Knob, Specialization, advice, rule
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.ops.reduce.base import MOST_COUNTED, ReduceKernel, SplittingKernel, widest
from tilewright.targets import Target

LONGEST_PACKED_ROW = 32
NARROWEST_WAVE = 32


@dataclass(frozen=True, eq=False)
class AlongRows(SplittingKernel):
    """A kernel whose vectors hold neighbouring terms of one output."""

    along_rows = True

    @property
    def least_run(self) -> int:
        return 2

    def limits(self) -> Iterator[Need]:
        yield from super().limits()
        yield Need("reduced_run", Relation.AT_LEAST, self.least_run)
        # A run takes up to two slots more than its length fills.
        yield Need("reduced_items", Relation.AT_MOST, MOST_COUNTED * self.vector)
        yield Need("reduced_runs", Relation.AT_MOST, MOST_COUNTED // 4)
        threads_per_output = self.block // self.items_per_block
        yield Need("output_items", Relation.AT_MOST, MOST_COUNTED // threads_per_output)


@dataclass(frozen=True, eq=False)
class Rows(AlongRows):
    """`rows`: a team of threads, from one to a block, shares an output."""

    algorithm = "rows"
    platforms = COOPERATIVE_PLATFORMS

    team: int

    @classmethod
    def default_knobs(cls, subject: Problem, target: Target) -> dict[str, Knob]:
        vector = widest(subject, target, subject.facts["reduced_run"])
        return {"block": 256, "vector": vector, "unroll": 4, "grid": 1024, "team": 64}

    @property
    def items_per_block(self) -> int:
        return max(self.block // self.team, 1)

    @property
    def shared_memory(self) -> int:
        """A value and a place for each wave."""
        return 8 * math.ceil(self.block / NARROWEST_WAVE) if self.team > 1 else 0

    @property
    def is_ragged(self) -> bool:
        """Whether it must allow for runs that begin or end inside a vector."""
        is_even = self.knows_axes and self.facts["reduced_vector"] % self.vector == 0
        return self.vector > 1 and not is_even

    def geometry_parts(self) -> Iterator[str]:
        yield from super().geometry_parts()
        yield from ["ragged"] if self.knows_axes and self.is_ragged else []

    def limits(self) -> Iterator[Need]:
        yield from super().limits()
        if not self.is_ragged:
            yield Need("reduced_vector", Relation.MULTIPLE_OF, self.vector)

    @rule
    def teams_fill_block(self, target: Target) -> Iterator[str]:
        if self.team.bit_count() != 1 or self.block % self.team:
            yield f"team is {self.team}, but must be a power of two that divides block {self.block}"

    @rule
    def block_is_whole_waves(self, target: Target) -> Iterator[str]:
        if self.team > 1 and self.block % target.wave:
            yield f"block is {self.block}, but shuffles need whole waves of {target.wave}"

    @advice
    def team_suits_rows(self, target: Target) -> Iterator[str]:
        slots = math.ceil(self.facts["reduced_items"] / self.vector)
        batch = self.team * self.unroll
        if self.is_split:
            if self.team < self.block and slots >= 4 * self.block:
                yield "a whole block for each split leaves the fewest partial results"
        elif batch >= 2 * slots + 2:
            yield f"a team loads {batch} vectors at once, and an output has only {slots}"
        elif slots > (2 if self.team < 32 else 4) * batch and self.team < self.block:
            yield f"a larger team would read the {slots} vectors of an output in longer stretches"


@dataclass(frozen=True, eq=False)
class Stream(AlongRows):
    """`stream`: one core reads an output's runs from end to end, at any alignment."""

    algorithm = "stream"
    platforms = ("cpu",)

    @classmethod
    def default_knobs(cls, subject: Problem, target: Target) -> dict[str, Knob]:
        vector = widest(subject, target, subject.facts["reduced_run"])
        return {"block": 1, "vector": vector, "unroll": 4, "grid": 128}

    @property
    def least_run(self) -> int:
        return max(self.vector, 2)


@dataclass(frozen=True, eq=False)
class Packed(ReduceKernel):
    """`packed`: a thread takes a vector's worth of short rows, whose length is its window."""

    algorithm = "packed"
    specializations = (Specialization.WINDOW,)

    @classmethod
    def default_knobs(cls, subject: Problem, target: Target) -> dict[str, Knob]:
        return {"block": 256, "vector": widest(subject, target)}

    @property
    def row(self) -> int:
        return self.facts["packed_row"]

    @property
    def constants(self) -> dict[str, int]:
        return {"results.splits": 1, "results.terms": self.row}

    def fixed_geometry(self) -> Iterator[str]:
        yield "packed_row"

    def geometry_parts(self) -> Iterator[str]:
        yield f"row{self.row}"

    def limits(self) -> Iterator[Need]:
        yield Need("output_items", Relation.AT_MOST, MOST_COUNTED)

    @functools.cached_property
    def example(self) -> Problem:
        return self.example_with(shape=(1024, self.row), axes=1)

    @rule
    def rows_are_short_and_packed(self, target: Target) -> Iterator[str]:
        if not self.row:
            yield "the input is not rows that lie end to end"
        elif self.row > LONGEST_PACKED_ROW:
            yield f"a row has {self.row} elements, but a thread holds at most {LONGEST_PACKED_ROW}"

    @advice
    def thread_reads_little(self, target: Target) -> Iterator[str]:
        size = self.row * self.vector_bytes
        if not target.is_cooperative:
            if self.row > 2 * self.vector or self.vector < widest(self.subject, target):
                yield "whole vectors along the rows need no transposing"
        elif size > 128 or (size < 32 and self.vector < widest(self.subject, target)):
            yield f"a thread reads {size} bytes, and from 32 to 128 are fastest"
