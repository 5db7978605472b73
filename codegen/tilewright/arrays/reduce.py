"""tilewright.reduce."""

from collections.abc import Sequence

from tilewright.arrays.calls import Description, Keys, call
from tilewright.arrays.libraries import Array, View
from tilewright.arrays.plans import problem_of
from tilewright.ops.problem import Problem, Settings, settings_of


def reduce_problem(x: View, given: Settings) -> Problem:
    settings = {"op": "reduce", "dtype": x.dtype, "shape": x.shape, "strides": x.strides}
    settings |= dict(given)
    if not x.shape:  # A scalar is one element on an axis that is never kept.
        settings |= {"shape": (1,), "strides": (1,), "keepdims": "false"}
    return problem_of(settings)


def _describe(views: tuple[View, ...], out: View | None, keys: Keys) -> Description:
    return Description(reduce_problem(views[0], settings_of(**keys)))


def reduce(
    x: Array,
    mode: str,
    axes: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    propagate_nan: bool = True,
    index: bool = False,
    index_dtype: str | None = None,
) -> Array:
    """Reduces `x` over `axes`, or over all. With `index`, returns the winners' positions too.

    The mode is sum, mean, prod, min, max, amax (the largest magnitude), norm1 or norm2. Raises
    ValueError for bad arguments.
    """
    keys = {
        "mode": mode,
        "axes": tuple(axes) if isinstance(axes, range) else axes,
        "keepdims": keepdims,
        "propagate_nan": propagate_nan,
        "index": index,
        "index_dtype": index_dtype,
    }
    y, *indices = call(_describe, [x], keys)
    return (y, *indices) if indices else y
