"""Pooling, forward and backward."""

import functools

from tilewright.ops.kernel import Operator
from tilewright.ops.pool.backward import DirectBackward, GenericBackward
from tilewright.ops.pool.backward_lines import LinesBackward, Shares
from tilewright.ops.pool.base import TRAITS, Generic, small_problem
from tilewright.ops.pool.bundles import Scatter, Separable
from tilewright.ops.pool.columns import Columns
from tilewright.ops.pool.direct import Direct
from tilewright.ops.pool.gather import Gather, GatherBackward, Planewise
from tilewright.ops.pool.lines import Lines
from tilewright.ops.pool.row import Row
from tilewright.ops.pool.shared import Shared
from tilewright.ops.pool.sliding import Sliding
from tilewright.ops.pool.whole import GlobalColumns, GlobalRows, GlobalStaged

_ON_THE_CPU = (Lines, Gather, Planewise, Separable, Columns)

FORWARD = Operator(
    "pool",
    (Generic, Direct, Row, Sliding, Shared, *_ON_THE_CPU, GlobalRows, GlobalStaged, GlobalColumns),
    TRAITS,
    functools.partial(small_problem, "pool"),
)
BACKWARD = Operator(
    "pool_bwd",
    (GenericBackward, DirectBackward, LinesBackward, Shares, GatherBackward, Scatter),
    {trait: usual for trait, usual in TRAITS.items() if trait != "propagate_nan"},
    functools.partial(small_problem, "pool_bwd"),
)
