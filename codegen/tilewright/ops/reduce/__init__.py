"""Reductions over any axes."""

from tilewright.ops.kernel import Operator
from tilewright.ops.reduce.base import TRAITS, Generic, small_problem
from tilewright.ops.reduce.columns import Columns, Direct
from tilewright.ops.reduce.rows import Packed, Rows, Staged, Stream

REDUCE = Operator(
    "reduce", (Generic, Direct, Columns, Rows, Stream, Packed, Staged), TRAITS, small_problem
)
