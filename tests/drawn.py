"""How many random kernels the tests draw, and from which seed."""

import math
import os

from tilewright.draw.kernels import algorithms_for, as_view, draw_kernels
from tilewright.ops.conv.product import TRANSPOSED_OPS

__all__ = [
    "SCALE",
    "SEED",
    "algorithms_for",
    "as_view",
    "distinct_algorithms",
    "drawn_kernels",
    "share_of",
]

SEED = os.environ.get("TILEWRIGHT_TEST_SEED", "0")
SCALE = int(os.environ.get("TILEWRIGHT_TEST_SCALE", "1"))

# Convolutions are slow to compile. The reductions are many, and share most of their code.
SHARES = {"conv": 1 / 3, "gemm": 1 / 5, "reduce": 1 / 4}
# These run the forward kernels, for the most part.
SHARES |= {"conv_bwd_data": 1 / 12, "conv_transpose": 1 / 24, "conv_bwd_weight": 1 / 8}
PHASED = ("generic", "depthwise", "depthwise_wide", "patch", "blocked", "channelwise", "winograd")
PHASED += ("planes", "planewise", "lines", "winograd_mma")


def distinct_algorithms(target):
    """For tests of the code alone. Of those that run on phases, one stands for the forward ones."""
    every = algorithms_for(target.platform, target.chip)
    own = [x for x in every if x.op == "conv_bwd_data" and x.algorithm not in PHASED]
    return [x for x in every if x.op not in TRANSPOSED_OPS or x in own]


def share_of(count, algorithm):
    return math.ceil(count * SHARES.get(algorithm.op, 1))


def drawn_kernels(algorithm, target, count, seed):
    return draw_kernels(algorithm, target, share_of(count, algorithm), seed)
