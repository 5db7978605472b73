"""Forward convolution, and GEMM."""

import functools

from tilewright.ops.conv.base import CONV_TRAITS, GEMM_TRAITS, Generic, GenericGemm, small_problem
from tilewright.ops.kernel import Operator

CONV = Operator(
    "conv",
    (Generic,),
    CONV_TRAITS,
    functools.partial(small_problem, "conv"),
)
GEMM = Operator(
    "gemm",
    (GenericGemm,),
    GEMM_TRAITS,
    functools.partial(small_problem, "gemm"),
)
