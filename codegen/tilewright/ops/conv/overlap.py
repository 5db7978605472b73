"""`overlap`: transposed convolutions to a few filters, such as the data's gradient of a stem."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.limits import ELEMENT_BYTES
from tilewright.ops.conv.product import ChannelsLast
from tilewright.ops.conv.waves import ATOM_SIDE, WaveTiles, boldest_assumption, widest_load
from tilewright.ops.kernel import COOPERATIVE_PLATFORMS, Knob, Specialization, rule
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

FEW_FILTERS = 8
MOST_COLUMNS = 64
EXTRA_WORDS = 3  # After each row of sums in shared memory.


@dataclass(frozen=True, eq=False)
class Overlap(WaveTiles):
    op = "conv_transpose"
    algorithm = "overlap"
    platforms = COOPERATIVE_PLATFORMS
    specializations = (Specialization.NONE,)

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        columns = ATOM_SIDE * max(1, math.ceil(problem.facts["line_weights"] / ATOM_SIDE))
        line = 128 // ELEMENT_BYTES[problem.settings["dtype"]]
        is_whole = ChannelsLast.of(problem).input and problem.facts["group_channels"] % line == 0
        step = line if is_whole and (target.is_nvidia or target.is_cdna) else line // 2
        yield {
            "block_tile": (128, columns, step),
            "wave_tile": (32, columns),
            "stages": 2 if target.is_nvidia else 1,
            "vector": widest_load(problem),
            "assume": boldest_assumption(problem, step),
        }

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        facts = problem.facts
        is_pointwise = facts["weight_taps"] == 1 and facts["dense_output"]
        if facts["n"] >= FEW_FILTERS or facts["line_weights"] > MOST_COLUMNS:
            return f"it is for under {FEW_FILTERS} filters, of {MOST_COLUMNS} taps along W in all"
        if facts["group_channels"] < FEW_FILTERS or is_pointwise:
            return "it needs channels to sum over, and a window or a stride"
        return None

    @property
    def has_output_view(self) -> bool:
        return True

    @property
    def shared_bytes(self) -> int:
        m, n, _ = self.block_tile
        return max(self.stages * (m + n) * self.row_bytes, m * (n + EXTRA_WORDS) * 4)

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        yield Need("line_weights", Relation.AT_MOST, self.block_tile[1])
        yield Need("line_overlap", Relation.AT_MOST, self.block_tile[0] // 2)

    @rule
    def other_knobs_are_at_rest(self, target: Target) -> Iterator[str]:
        if (self.atom_side, self.dies, self.band) != (ATOM_SIDE, 1, 1):
            yield "overlap has no use for atom_side, dies and band"
