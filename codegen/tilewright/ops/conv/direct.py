"""`direct`: the gradients of depthwise layers, with a filter in each lane, on any target."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.conv.base import ConvKernel, refusal_of_wide_groups
from tilewright.ops.conv.product import ChannelsLast, weights_lie_along_terms, widest_store
from tilewright.ops.kernel import Knob, Specialization, knob, rule
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

GPU_BLOCK = 128
WIDEST_GPU_VECTOR = 4  # Of fp32 sums.
MOST_PIXELS = 16
LONGEST_LINE = 64  # Of taps.
USUAL_SPLITS = (2, 8, 32, 128, 512)


def _has_vectors(problem: Problem) -> bool:
    """Whether a GPU finds neighbouring filters side by side in both tensors."""
    last = ChannelsLast.of(problem)
    is_gradient = problem.op == "conv_bwd_weight"
    other = not weights_lie_along_terms(problem) if is_gradient else last.output
    return last.input and other and problem.facts["n"] == 1


def _vector(problem: Problem, target: Target) -> int:
    if not target.is_cooperative:
        return target.widest_vector(4)
    run = (problem.facts["channel_run"] or 1) if _has_vectors(problem) else 1
    return math.gcd(run, WIDEST_GPU_VECTOR, widest_store(problem))


@dataclass(frozen=True, eq=False)
class _ByFilters(ConvKernel):
    algorithm = "direct"

    vector: int = knob("Filters in a vector.", guess=_vector)

    @property
    def threads(self) -> str:
        return f"(TW_GPU ? {GPU_BLOCK} : 1)"

    @property
    def jobs_per_block(self) -> str:
        return self.threads

    def fixed_facts(self) -> Iterator[str]:
        yield from super().fixed_facts()
        yield from ("group_channels", "n")

    @rule
    def filters_have_one_channel(self, target: Target) -> Iterator[str]:
        return refusal_of_wide_groups(self)

    @rule
    def vector_suits_target(self, target: Target) -> Iterator[str]:
        if self.vector > 1 and self.facts["n"] > 1:
            yield f"vector is {self.vector}, which needs one filter for each channel"
        if not target.is_cooperative and self.vector != target.widest_vector(4):
            yield f"vector is {self.vector}, but a register has {target.widest_vector(4)} lanes"
        widest = WIDEST_GPU_VECTOR if _has_vectors(self.problem) else 1
        if target.is_cooperative and widest % self.vector:
            yield f"vector is {self.vector}, but must divide {widest} in these layouts"

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        if 1 < self.vector <= WIDEST_GPU_VECTOR and _has_vectors(self.problem):
            yield Need("channel_run", Relation.MULTIPLE_OF, self.vector)
            yield from self.store_needs(self.vector)


@dataclass(frozen=True, eq=False)
class Direct(_ByFilters):
    pixels: int = knob("Outputs that share each load of weights.", guess=4)

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        if problem.facts["phases"] <= 1:
            return "a single phase has a window, which other algorithms compile in"
        return None

    @rule
    def sums_fit_registers(self, target: Target) -> Iterator[str]:
        if self.pixels > MOST_PIXELS:
            yield f"pixels is {self.pixels}, but the most is {MOST_PIXELS}"


@dataclass(frozen=True, eq=False)
class DirectWeights(_ByFilters):
    op = "conv_bwd_weight"
    specializations = (Specialization.WINDOW, Specialization.SHAPE)

    split_k: int = knob("Threads that share each sum.")

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        most = min(problem.facts["k"] // 16, USUAL_SPLITS[-1] if target.is_cooperative else 32)
        yield {"split_k": max((x for x in USUAL_SPLITS if x <= most), default=2)}

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        if problem.facts["n"] >= 2 * WIDEST_GPU_VECTOR:
            return f"{problem.facts['n']} filters of one channel fill a matrix tile"
        return None

    @property
    def template(self) -> str:
        return "conv/direct_weights.h.j2"

    @property
    def splits(self) -> int:
        return self.split_k

    @rule
    def sums_fit_registers(self, target: Target) -> Iterator[str]:
        if not USUAL_SPLITS[0] <= self.split_k <= USUAL_SPLITS[-1]:
            yield f"split_k is {self.split_k}, but must be from 2 to {USUAL_SPLITS[-1]}"
        if (line := self.axes[2].window) > LONGEST_LINE:
            yield f"the window is {line} wide, but the most is {LONGEST_LINE}"
