"""tilewright.pool and tilewright.pool_backward."""

from collections.abc import Sequence

from tilewright.arrays.calls import Description, Keys, call
from tilewright.arrays.images import PerAxis, layout_of
from tilewright.arrays.libraries import Array, View
from tilewright.arrays.plans import problem_of, writing_to
from tilewright.errors import InputError
from tilewright.ops.problem import Problem, Settings, settings_of


def _problem(op: str, view: View, shape: Sequence[int], layout: str, given: Settings) -> Problem:
    own = {"op": op, "dtype": view.dtype, "layout": layout, "strides": view.strides}
    settings = {**own, "batch": shape[0], "channels": shape[1], "size": shape[2:], **dict(given)}
    return problem_of(settings)


def forward_problem(x: View, given: Settings, out: View | None = None) -> Problem:
    return writing_to(_problem("pool", x, x.shape, layout_of(x.shape, x.strides), given), out)


def describe_pool(views: tuple[View, ...], out: View | None, keys: Keys) -> Description:
    return Description(forward_problem(views[0], settings_of(**keys), out))


def describe_pool_backward(
    views: tuple[View, ...], out: View | None, options: tuple[Sequence[int], Keys]
) -> Description:
    """The options are the input's shape, and keys of the problem."""
    shape, given = tuple(options[0]), settings_of(**options[1])
    dy, layout = views[0], layout_of(views[-1].shape, views[-1].strides)
    if len(shape) != len(dy.shape):
        raise InputError(f"dy has shape {dy.shape}, so the input's cannot be {shape}")
    if indices := views[1:]:
        form = "window" if indices[0].dtype == "uint8" else "plane"
        given = (("index", form), *given, ("index_dtype", indices[0].dtype))
    problem = _problem("pool_bwd", dy, shape, layout, given)
    if len(views) != len(problem.inputs):
        raise InputError("max and min need the indices of the forward pass")
    for name, view, tensor in zip(("dy", "indices"), views, problem.inputs, strict=False):
        if view.shape != tensor.shape:
            raise InputError(f"{name} has shape {view.shape}, but pooling gives {tensor.shape}")
    return Description(problem)


def pool(
    x: Array,
    mode: str,
    window: PerAxis | None = None,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis | None = None,
    pad: PerAxis | None = None,
    pad_left: PerAxis | None = None,
    pad_right: PerAxis | None = None,
    output_size: PerAxis | None = None,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    propagate_nan: bool = True,
    index: bool | str = False,
    index_dtype: str | None = None,
    out: Array | None = None,
) -> Array:
    """Pools `x`, of shape (N, C, spatial...). With `index`, returns the indices too.

    The result has the layout of `x`, or goes to `out`. Raises ValueError for bad arguments.
    """
    keys = {
        "mode": mode,
        "window": window,
        "stride": stride,
        "dilation": dilation,
        "pad": pad,
        "pad_left": pad_left,
        "pad_right": pad_right,
        "output_size": output_size,
        "ceil_mode": ceil_mode,
        "count_include_pad": count_include_pad,
        "propagate_nan": propagate_nan,
        "index": index,
        "index_dtype": index_dtype,
    }
    y, *indices = call(describe_pool, [x], keys, out)
    return (y, *indices) if indices else y


def pool_backward(
    dy: Array,
    input_shape: Sequence[int],
    mode: str,
    window: PerAxis | None = None,
    *,
    indices: Array | None = None,
    stride: PerAxis | None = None,
    dilation: PerAxis | None = None,
    pad: PerAxis | None = None,
    pad_left: PerAxis | None = None,
    pad_right: PerAxis | None = None,
    output_size: PerAxis | None = None,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    propagate_nan: bool = True,
    index: bool | str | None = None,
    layout: str | None = None,
) -> Array:
    """The gradient of pool's input, given that of its output and the keywords that it had.

    Max and min take the forward pass's `indices`. The result has their layout, or else that of
    `dy`, unless `layout` names one.
    """
    keys = {
        "mode": mode,
        "window": window,
        "stride": stride,
        "dilation": dilation,
        "pad": pad,
        "pad_left": pad_left,
        "pad_right": pad_right,
        "output_size": output_size,
        "ceil_mode": ceil_mode,
        "count_include_pad": count_include_pad,
        "propagate_nan": propagate_nan,
        "index": index,
        "layout": layout,
    }
    if not isinstance(input_shape, Sequence):
        raise InputError(f"input_shape must be a shape, not {type(input_shape).__name__}")
    arrays = [dy] if indices is None else [dy, indices]
    return call(describe_pool_backward, arrays, (input_shape, keys))[0]
