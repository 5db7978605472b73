"""Pooling."""

import functools

from tilewright.ops.kernel import Operator
from tilewright.ops.pool.base import TRAITS, Generic, small_problem
from tilewright.ops.pool.direct import Direct

OPERATOR = Operator("pool", (Generic, Direct), TRAITS, functools.partial(small_problem, "pool"))
