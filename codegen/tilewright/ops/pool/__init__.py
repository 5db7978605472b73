"""Pooling, forward and backward."""

import functools

from tilewright.ops.kernel import Operator
from tilewright.ops.pool.backward import DirectBackward, GenericBackward
from tilewright.ops.pool.base import TRAITS, Generic, small_problem
from tilewright.ops.pool.direct import Direct

FORWARD = Operator("pool", (Generic, Direct), TRAITS, functools.partial(small_problem, "pool"))
BACKWARD = Operator(
    "pool_bwd",
    (GenericBackward, DirectBackward),
    {trait: usual for trait, usual in TRAITS.items() if trait != "propagate_nan"},
    functools.partial(small_problem, "pool_bwd"),
)
