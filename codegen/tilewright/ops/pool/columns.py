"""`columns`: the CPU folds a long window with channels last, a run of channels at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.kernel import Knob, knob, rule
from tilewright.ops.pool.base import overlap_of
from tilewright.ops.pool.lines import FIRST_LEVEL_LINE, OnTheCpu
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

MOST_REGISTERS = 1024
SHORTEST_RUN = 4 * FIRST_LEVEL_LINE  # Under a window. Below that, `lines` holds it in the cache.


@dataclass(frozen=True, eq=False)
class Columns(OnTheCpu):
    algorithm = "columns"

    registers: int = knob("Vectors of channels in a core's job.")

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        is_wide = facts["pixel"] >= 2 * target.widest_vector(4)
        if not is_wide or facts["window_run"] < SHORTEST_RUN or overlap_of(problem) > 2:
            return "it is for long windows of many channels, which hardly overlap"
        return None

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        """Long runs are read fastest, but few outputs must still give every core a job."""
        vector = target.widest_vector(4)
        channels = next(
            (x for x in (1024, 512, 256) if problem.facts["output_items"] >= 8 * x), 128
        )
        yield {"block": 1, "registers": channels // vector, "vector": vector}

    def needs(self) -> Iterator[Need]:
        if self.has_output_view:
            yield Need("output_run", Relation.AT_LEAST, 1)
        yield from super().needs()

    @rule
    def folds_runs_of_channels(self, target: Target) -> Iterator[str]:
        if self.index or not self.is_channels_last:
            yield "columns is for channels last, and gives no indices"
        if self.registers > MOST_REGISTERS:
            yield f"registers is {self.registers}, but the most is {MOST_REGISTERS}"
