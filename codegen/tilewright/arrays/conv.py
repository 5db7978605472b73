"""tilewright.conv and tilewright.gemm."""

import functools

from tilewright.arrays.images import PerAxis, layout_of
from tilewright.arrays.libraries import Array, Operands, View
from tilewright.arrays.plans import plan_for
from tilewright.errors import InputError
from tilewright.ops.problem import Problem, Settings, settings_of


def _checked(problem: Problem, names: tuple[str, ...], views: tuple[View, ...]) -> Problem:
    for name, view, tensor in zip(names, views, problem.inputs, strict=False):
        if view.shape != tensor.shape:
            raise InputError(f"{name} has shape {view.shape}, but must have {tensor.shape}")
        if view.dtype != tensor.dtype:
            raise InputError(f"{name} is {view.dtype}, but must be {tensor.dtype}")
    return problem


@functools.lru_cache(maxsize=4096)
def conv_problem(views: tuple[View, ...], given: Settings) -> Problem:
    x, w = views[:2]
    layout = layout_of(x.shape, x.strides)
    if len(w.shape) != len(x.shape):
        raise InputError(f"x has {len(x.shape)} axes, and so must w, but its shape is {w.shape}")
    settings = {
        "op": "conv",
        "dtype": x.dtype,
        "layout": layout,
        "strides": x.strides,
        "batch": x.shape[0],
        "channels": x.shape[1],
        "size": x.shape[2:],
        "filters": w.shape[0],
        "window": w.shape[2:],
        "weight_layout": layout_of(w.shape, w.strides),
        "bias": len(views) > 2,
    }
    return _checked(Problem.of(settings | dict(given)), ("x", "w", "bias"), views)


def _order_of(name: str, view: View) -> str:
    if len(view.shape) != 2:
        raise InputError(f"{name} must be a matrix, but its shape is {view.shape}")
    return "c" if min(view.shape) > 1 and view.strides[0] < view.strides[1] else "r"


@functools.lru_cache(maxsize=4096)
def gemm_problem(views: tuple[View, ...], given: Settings) -> Problem:
    a, b = views[:2]
    layout = _order_of("a", a) + _order_of("b", b)
    settings = {
        "op": "gemm",
        "dtype": a.dtype,
        "layout": layout,
        "strides": a.strides,
        "m": a.shape[0],
        "n": b.shape[1],
        "k": a.shape[1],
        "bias": len(views) > 2,
    }
    return _checked(Problem.of(settings | dict(given)), ("a", "b", "bias"), views)


def conv(
    x: Array,
    w: Array,
    bias: Array | None = None,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis | None = None,
    pad: PerAxis | None = None,
    pad_left: PerAxis | None = None,
    pad_right: PerAxis | None = None,
    groups: int = 1,
    activation: str | None = None,
    output_layout: str | None = None,
) -> Array:
    """Convolves `x`, of shape (N, C, spatial...), with `w`, of (filters, C / groups, window...).

    The result has the layout of `x`, unless `output_layout` names one. int8 gives int32, and takes
    an int32 bias. Raises ValueError for bad arguments.
    """
    given = settings_of(
        stride=stride,
        dilation=dilation,
        pad=pad,
        pad_left=pad_left,
        pad_right=pad_right,
        groups=groups,
        activation=activation,
        output_layout=output_layout,
    )
    operands = Operands.of([x, w] if bias is None else [x, w, bias])
    return plan_for(conv_problem(operands.views, given), operands.views[0].place).run(operands)[0]


def gemm(a: Array, b: Array, bias: Array | None = None, *, activation: str | None = None) -> Array:
    """activation(a @ b + bias), row-major. Either matrix may be row-major or column-major.

    int8 gives int32, and takes an int32 bias. Raises ValueError for bad arguments.
    """
    operands = Operands.of([a, b] if bias is None else [a, b, bias])
    problem = gemm_problem(operands.views, settings_of(activation=activation))
    return plan_for(problem, operands.views[0].place).run(operands)[0]
