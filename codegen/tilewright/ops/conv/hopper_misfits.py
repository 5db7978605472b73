"""The problems that `hopper` can run, but another algorithm runs faster."""

from collections.abc import Iterator

from tilewright.ops.conv.hopper_shape import (
    DTYPES,
    SLAB,
    diagonal_of,
    is_fp8,
    is_grouped,
    is_product_of_planes,
    misaligned_operands,
    step_of,
    transposed_matrices,
)
from tilewright.ops.conv.product import TRANSPOSED_OPS, ChannelsLast
from tilewright.ops.problem import Problem

MANY_PIXELS, LARGE_PLANE = 100_000, 256
FEW_USES = 4096  # Of a copy of the weights, as pixels times taps.
# A kernel that copies misaligned rows pays from so many operations on, or terms in a sum. A large
# copy must also serve so many products for each of its elements, of the input or the weights.
FEW_OPERATIONS, FEW_TERMS = 10**9, 256
LARGE_COPY_BYTES, FEW_PRODUCTS = 2**23, (128, 64)
NARROWEST_GROUP = 32


def _is_mostly_weights_to_copy(problem: Problem) -> bool:
    """The fewer their taps, the slower the copy."""
    facts, (x, w, *_), y = problem.facts, problem.inputs, problem.outputs[0]
    is_copied = facts["taps"] > 1 and not ChannelsLast.of(problem).weights
    return is_copied and w.bytes > x.bytes + y.bytes and facts["m"] * facts["taps"] <= FEW_USES


def _is_not_worth_aligning(problem: Problem) -> bool:
    misaligned, facts = misaligned_operands(problem), problem.facts
    if (problem.operations or 0) < FEW_OPERATIONS and facts["k"] < FEW_TERMS:
        return any(misaligned)
    products = (facts["n"] * facts["taps"], facts["m"])
    operands = zip(misaligned, problem.inputs, products, FEW_PRODUCTS, strict=False)
    return any(
        is_copied and x.bytes > LARGE_COPY_BYTES and own < few
        for is_copied, x, own, few in operands
    )


def _is_mostly_planes_to_copy(problem: Problem) -> bool:
    """Whether `implicit` reads them only once, and half a piece at a time."""
    facts = problem.facts
    if problem.op != "conv" or not is_product_of_planes(problem) or facts["pixel_run"] != 4:
        return False
    is_large = problem.inputs[0].bytes > 2 * LARGE_COPY_BYTES
    return is_large and facts["n"] <= min(2 * SLAB, facts["k"] // 4)


def _suits_patches(problem: Problem) -> bool:
    """Whether it has many pixels of few channels, in images that `patch` reads in whole chunks."""
    facts, half = problem.facts, step_of(problem) // 2
    is_plain = all(ChannelsLast.of(problem)) and not is_fp8(problem) and facts["stride_w"] == 1
    is_large = facts["m"] >= MANY_PIXELS and facts["plane"] >= LARGE_PLANE
    fills_steps = facts["taps"] > 1 and facts["channels"] == half
    return is_plain and is_large and max(facts["channels"], facts["n"]) <= half and not fills_steps


def misfits_of(problem: Problem) -> Iterator[str]:
    facts, is_forward = problem.facts, problem.op == "conv"
    if problem.settings["dtype"] not in DTYPES:
        yield "it is for 16-bit elements or OCP's fp8"
    if facts["groups"] > 1 and problem.op in TRANSPOSED_OPS:
        yield "it is for one group"
    if diagonal_of(problem):
        return
    if is_grouped(problem) and min(facts["group_channels"], facts["n"]) < NARROWEST_GROUP:
        yield "narrow groups fill little of its steps and tiles"
    if facts["taps"] > 1 and facts["channels"] <= step_of(problem) // 4:
        yield f"{facts['channels']} channels fill little of a step of {step_of(problem)}"
    if is_forward and _suits_patches(problem):
        yield f"the TMA is slow on many rows of {facts['channels']} channels"
    if is_forward and _is_mostly_weights_to_copy(problem):
        yield f"copying the weights takes longer than multiplying {facts['m']} pixels"
    if _is_not_worth_aligning(problem) or _is_mostly_planes_to_copy(problem):
        yield "copying rows that start off 16 bytes takes longer than it saves"
    if transposed_matrices(problem).input and facts["m"] <= SLAB // 4:
        yield f"the TMA is slow on columns of {facts['m']} elements"
