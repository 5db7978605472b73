"""Forward convolution, and GEMM."""

import functools

from tilewright.ops.conv.base import CONV_TRAITS, GEMM_TRAITS, Generic, GenericGemm, small_problem
from tilewright.ops.conv.cpu import Blocked, BlockedGemm, Channelwise
from tilewright.ops.conv.depthwise import Depthwise
from tilewright.ops.conv.hopper import Hopper, HopperGemm
from tilewright.ops.conv.implicit import Implicit, ImplicitGemm
from tilewright.ops.conv.patch import Patch
from tilewright.ops.kernel import Operator

CONV = Operator(
    "conv",
    (Generic, Implicit, Hopper, Depthwise, Patch, Blocked, Channelwise),
    CONV_TRAITS,
    functools.partial(small_problem, "conv"),
)
GEMM = Operator(
    "gemm",
    (GenericGemm, ImplicitGemm, HopperGemm, BlockedGemm),
    GEMM_TRAITS,
    functools.partial(small_problem, "gemm"),
)
