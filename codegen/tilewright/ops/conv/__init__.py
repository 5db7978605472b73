"""The products: convolution, its gradients, the transposed convolution, and GEMM."""

import functools

from tilewright.ops.conv.base import Generic
from tilewright.ops.conv.channelwise import Channelwise
from tilewright.ops.conv.cpu import Blocked, BlockedWeights
from tilewright.ops.conv.depthwise import Depthwise
from tilewright.ops.conv.depthwise_weights import DepthwiseWeights
from tilewright.ops.conv.depthwise_wide import DepthwiseWide
from tilewright.ops.conv.direct import Direct, DirectWeights
from tilewright.ops.conv.dots import Dots
from tilewright.ops.conv.hopper import Hopper
from tilewright.ops.conv.hopper_gradients import HopperTransposed, HopperWeights
from tilewright.ops.conv.implicit import Implicit
from tilewright.ops.conv.lines import Lines
from tilewright.ops.conv.overlap import Overlap
from tilewright.ops.conv.patch import Patch
from tilewright.ops.conv.patch_weights import PatchWeights
from tilewright.ops.conv.planes import Planes, Planewise, PlanewiseWeights
from tilewright.ops.conv.product import CONV_TRAITS, GEMM_TRAITS, small_problem
from tilewright.ops.conv.winograd import Winograd
from tilewright.ops.conv.winograd_mma import WinogradMma
from tilewright.ops.kernel import Kernel, Operator, Specialization


def _serving(op: str, algorithm: type[Kernel]) -> type[Kernel]:
    if algorithm.op == op:
        return algorithm
    has_window = op != "gemm"
    levels = [x for x in algorithm.specializations if has_window or x != Specialization.WINDOW]
    members = {"op": op, "specializations": tuple(levels), "__module__": algorithm.__module__}
    return type(algorithm.__name__, (algorithm,), members)


def _operator(op: str, *algorithms: type[Kernel], spaces: tuple[str, ...] = ()) -> Operator:
    traits = GEMM_TRAITS if op == "gemm" else CONV_TRAITS
    own = (_serving(op, Generic), *(_serving(op, each) for each in algorithms))
    return Operator(op, own, traits, functools.partial(small_problem, op), spaces)


_FOR_FEW_CHANNELS = (Depthwise, DepthwiseWide, Patch)
_ON_THE_CPU = (Blocked, Channelwise, Winograd, Planes, Planewise, Lines)
_TRANSPOSED = (
    Implicit,
    HopperTransposed,
    *_FOR_FEW_CHANNELS,
    *_ON_THE_CPU,
    Direct,
    Overlap,
    WinogradMma,
)
_OF_WEIGHTS = (
    Implicit,
    HopperWeights,
    DepthwiseWeights,
    PatchWeights,
    BlockedWeights,
    DirectWeights,
    PlanewiseWeights,
)
_BY_PHASES = ("conv_transpose", "conv")

PRODUCTS = (
    _operator("conv", Implicit, Hopper, *_FOR_FEW_CHANNELS, *_ON_THE_CPU, WinogradMma),
    _operator("gemm", Implicit, Hopper, Blocked, Dots),
    _operator("conv_bwd_data", *_TRANSPOSED, spaces=_BY_PHASES),
    _operator("conv_bwd_weight", *_OF_WEIGHTS),
    _operator("conv_transpose", *_TRANSPOSED, spaces=_BY_PHASES),
)
