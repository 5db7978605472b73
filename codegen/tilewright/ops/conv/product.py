"""A problem as a product of matrices (runtime/problem/conv_facts.h)."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from tilewright.limits import ELEMENT_BYTES, LIMITS
from tilewright.ops.axes import WINDOW_KEYS, axes_of, rank_of
from tilewright.ops.problem import Problem, word_of

GEMM_TRAITS = {
    "dtype": None,
    "layout": None,
    "bias": "false",
    "activation": "none",
    "output_dtype": "",
}
CONV_TRAITS = GEMM_TRAITS | {"weight_layout": "", "output_layout": ""}
TRANSPOSED_OPS = ("conv_bwd_data", "conv_transpose")
PRODUCT_OPS = ("conv", "gemm", "conv_bwd_weight", *TRANSPOSED_OPS)
# Leaves room in an int for the tiles that overhang a tensor.
LONGEST_REACH = 2**31 - 2**20


def layout_of(problem: Problem, fact: str = "layout") -> str:
    return word_of(problem.op, "layout", problem.facts[fact])


class ChannelsLast(NamedTuple):
    """Which tensors have their channels last. For a GEMM, those of A and B run along K."""

    input: bool
    weights: bool
    output: bool

    @classmethod
    def of(cls, problem: Problem) -> "ChannelsLast":
        layout = layout_of(problem)
        if problem.op == "gemm":
            return cls(input=layout[0] == "r", weights=layout[1] == "c", output=True)
        if problem.op == "conv_bwd_weight":  # Its rows are channels within taps, in any layout.
            return cls(input=layout.endswith("c"), weights=True, output=False)
        facts = ("layout", "weight_layout", "output_layout")
        return cls(*(layout_of(problem, fact).endswith("c") for fact in facts))


def has_stride(problem: Problem) -> bool:
    return any(x != "1" for x in problem.settings["stride"].split("x"))


def weights_lie_along_terms(problem: Problem) -> bool:
    """Of the second operand, whatever that is."""
    if problem.op == "conv_bwd_weight":
        return not layout_of(problem, "output_layout").endswith("c")
    return problem.op != "gemm" or ChannelsLast.of(problem).weights


def term_run(problem: Problem) -> str:
    """The fact that counts the terms which lie a pitch apart."""
    return "k" if problem.op in ("gemm", "conv_bwd_weight") else "group_channels"


def widest_store(problem: Problem) -> int:
    """In elements, as far as the output's type and strides go."""
    widest = LIMITS["CHUNK_BYTES"] // ELEMENT_BYTES[problem.outputs[0].dtype]
    facts = problem.facts
    return widest if facts["dense_output"] else min(widest, facts["output_run"] or 1)


def small_reach(problem: Problem) -> int:
    """In elements: up to here, offsets in bytes have 31 bits."""
    return LONGEST_REACH // ELEMENT_BYTES[problem.settings["dtype"]]


def is_small(problem: Problem) -> bool:
    return problem.facts["tensor_reach"] <= small_reach(problem)


def small_problem(op: str, traits: Mapping[str, str]) -> Problem:
    given = {key: word for key, word in traits.items() if word}
    if op == "gemm":
        sizes = {"m": 128, "n": 64, "k": 256}
        return Problem.of({"op": op, "dtype": "fp16", "layout": "rc", **given, **sizes})
    settings = {"op": op, "dtype": "fp16", "layout": "nhwc", **given}
    size = (4, 16, 16)[5 - len(settings["layout"]) :]
    return Problem.of(
        {**settings, "channels": 64, "filters": 64, "size": size, "window": 3, "pad": 1}
    )


def finishing_of(problem: Problem) -> dict[str, str]:
    """The settings that say what becomes of the sums."""
    keys = ("bias", "activation", "epilogue", "output_dtype")
    return {key: problem.settings[key] for key in keys if key in problem.settings}


@functools.lru_cache(maxsize=1024)
def phase_of(problem: Problem) -> Problem:
    """The packed convolution whose facts a transposed one has."""
    axes = axes_of(problem)[-rank_of(problem) :]
    return Problem.of(
        {
            "op": "conv",
            "dtype": problem.settings["dtype"],
            **{x: layout_of(problem, x) for x in ("layout", "weight_layout", "output_layout")},
            **{x: problem.facts[x] for x in ("batch", "channels", "filters", "groups")},
            **{x: [getattr(axis, x) for axis in axes] for x in ("size", *WINDOW_KEYS)},
            **finishing_of(problem),
        }
    )


def with_phase(op: str, phase: Problem) -> Problem:
    """A transposed convolution at stride 1 that comes to this one, as far as its pads allow."""
    axes = axes_of(phase)[-rank_of(phase) :]
    settings: dict[str, object] = {**phase.settings, "op": op}
    for side in ("pad_left", "pad_right"):
        settings[side] = [max(x.extent - 1 - getattr(x, side), 0) for x in axes]
    settings["stride"] = 1
    if op == "conv_bwd_data":
        settings |= {
            "layout": layout_of(phase, "output_layout"),
            "output_layout": layout_of(phase),
            "channels": phase.facts["filters"],
            "filters": phase.facts["channels"],
            "size": [x.output for x in axes],
        }
    return Problem.of(settings)
