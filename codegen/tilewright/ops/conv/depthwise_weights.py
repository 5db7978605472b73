"""`depthwise` for the weights' gradient: a thread keeps a filter's sums in registers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.axes import rank_of
from tilewright.ops.conv.depthwise import DepthwiseTiles, evened, spare_registers
from tilewright.ops.conv.product import ChannelsLast, weights_lie_along_terms
from tilewright.ops.kernel import Knob, Tile, advice, knob, rule
from tilewright.ops.problem import Problem
from tilewright.targets import Target

MOST_SPLITS = 4096
# Rows, columns and filters. The more taps, the fewer registers are left.
_ACROSS_CHANNELS = ((7, 4, 2), (4, 4, 2), (7, 7, 1), (4, 4, 1), (2, 2, 1), (1, 1, 1))
_ALONG_ROWS = ((7, 2, 1), (4, 1, 1), (1, 1, 1))


def _tiles(problem: Problem, tile: Tile) -> int:
    lengths = (problem.facts[f"output_{axis}"] for axis in "dhw"[-len(tile) :])
    return problem.facts["batch"] * math.prod(map(lambda a, b: math.ceil(a / b), lengths, tile))


def _wanted_splits(problem: Problem, target: Target, tile: Tile, vector: int) -> int:
    """As many threads as run at once: more would only add to the sums in the workspace."""
    threads = (256 if problem.facts["taps"] > 9 else 512) * target.compute_units
    return max(
        1, min(threads * vector // problem.facts["filters"], _tiles(problem, tile), MOST_SPLITS)
    )


@dataclass(frozen=True, eq=False)
class DepthwiseWeights(DepthwiseTiles):
    op = "conv_bwd_weight"

    split_k: int = knob("Threads that share a filter. They take the tiles in turn.")

    @classmethod
    def has_neighbouring_filters(cls, problem: Problem) -> bool:
        is_last = ChannelsLast.of(problem).input and not weights_lie_along_terms(problem)
        return is_last and problem.facts["n"] == 1

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        facts, rank = problem.facts, rank_of(problem)
        run = max(1, facts["channel_run"]) if cls.has_neighbouring_filters(problem) else 1
        for rows, columns, filters in (
            _ACROSS_CHANNELS if ChannelsLast.of(problem).input else _ALONG_ROWS
        ):
            if rank == 1:
                rows, columns = 1, min(rows * columns, 16)
            tile = (1, evened(rows, facts["output_h"]), evened(columns, facts["output_w"]))[-rank:]
            vector = math.gcd(run, filters)
            wanted = _wanted_splits(problem, target, tile, vector)
            # Few values, so that problems share their kernels.
            grain = 1 << max(0, wanted.bit_length() - 3)
            yield {
                "block": 128,
                "tile": tile,
                "vector": vector,
                "split_k": max(2, wanted // grain * grain),
            }

    @property
    def template(self) -> str:
        return "conv/depthwise_weights.h.j2"

    @property
    def splits(self) -> int:
        return self.split_k

    @property
    def outputs(self) -> int:
        return math.prod(self.tile)

    @rule
    def splits_are_in_range(self, target: Target) -> Iterator[str]:
        if not 2 <= self.split_k <= MOST_SPLITS:
            yield f"split_k is {self.split_k}, but must be from 2 to {MOST_SPLITS}"

    @advice
    def splits_suit_the_grid(self, target: Target) -> Iterator[str]:
        wanted = _wanted_splits(self.problem, target, self.tile, self.vector)
        if not wanted / 3 < self.split_k <= 2 * wanted:
            yield f"split_k is {self.split_k}, where about {wanted} would fill the chip"

    @advice
    def leaves_registers_for_loads(self, target: Target) -> Iterator[str]:
        if self.outputs > 4 and self.registers > spare_registers(target):
            yield f"{self.registers} registers leave too few for the loads in flight"
