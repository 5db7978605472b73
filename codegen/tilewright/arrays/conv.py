"""tilewright.conv, its gradients, and tilewright.conv_transpose."""

from collections.abc import Sequence

from tilewright.arrays.calls import Description, Keys, call
from tilewright.arrays.epilogue import Epilogue, Step, check_step_tensors
from tilewright.arrays.images import PerAxis, layout_of
from tilewright.arrays.libraries import Array, View
from tilewright.arrays.plans import check_view, writing_to
from tilewright.errors import InputError
from tilewright.ops.problem import Problem, settings_of

Shape = tuple[int, ...]

_OPERANDS = {
    "conv": ("x", "w"),
    "conv_transpose": ("x", "w"),
    "conv_bwd_data": ("dy", "w"),
    "conv_bwd_weight": ("dy", "x"),
}


def _layout(view: View) -> str:
    return layout_of(view.shape, view.strides)


def _settings(
    op: str, first: View, second: View, result: Shape, out: View | None
) -> dict[str, object]:
    """`result` is the shape of a gradient."""
    x, w = {
        "conv_bwd_data": (result, second.shape),
        "conv_bwd_weight": (second.shape, result),
    }.get(op, (first.shape, second.shape))
    sizes = {"batch": x[0], "channels": x[1], "size": x[2:], "filters": w[0], "window": w[2:]}
    if op == "conv_bwd_weight":
        return {**sizes, "layout": _layout(second), "output_layout": _layout(first)}
    own = {**sizes, "strides": first.strides, "weight_layout": _layout(second)}
    read, written = _layout(first), _layout(out if out and len(out.shape) == len(x) else first)
    if op == "conv_bwd_data":
        return own | {"layout": written, "output_layout": read}
    return own | {"layout": read, "output_layout": written}


def describe_conv(
    views: tuple[View, ...], out: View | None, options: tuple[str, Sequence[int], Keys]
) -> Description:
    """The options are the operator, the shape of a gradient, and keys of the problem."""
    op, result, given = options[0], tuple(options[1]), settings_of(**options[2])
    (first, second), names = views[:2], _OPERANDS[op]
    _layout(first)
    shapes = {names[1]: second.shape} | ({"the gradient": result} if "bwd" in op else {})
    for name, shape in shapes.items():
        if len(shape) != len(first.shape):
            cause = f"{names[0]} has {len(first.shape)} axes, and so must {name}"
            raise InputError(f"{cause}, but its shape is {shape}")
    settings = {"op": op, "dtype": first.dtype, **_settings(op, first, second, result, out)}
    if op == "conv_transpose":
        groups = dict(given)["groups"]
        settings["filters"] = second.shape[1] * (int(groups) if groups.isdecimal() else 1)
    problem = Problem.of(settings | dict(given))
    for name, view, tensor in zip(names, views, problem.inputs, strict=False):
        check_view(name, view, tensor.shape, tensor.dtype)
    if result and result != problem.outputs[0].shape:
        raise InputError(f"the gradient has shape {problem.outputs[0].shape}, not {result}")
    check_step_tensors(problem, views[2:])
    return Description(writing_to(problem, out))


def _run(
    op: str,
    operands: list[Array],
    steps: Epilogue | None,
    out: Array | None,
    result: Sequence[int] = (),
    **keys: object,
) -> Array:
    if not isinstance(result, Sequence):
        raise InputError(f"expected the gradient's shape, not {type(result).__name__}")
    if steps:
        operands, keys["epilogue"] = [*operands, *steps.tensors(operands[0])], steps.names
    return call(describe_conv, operands, (op, result, keys), out)[0]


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
    epilogue: Sequence[Step] | None = None,
    output_dtype: str | None = None,
    output_layout: str | None = None,
    out: Array | None = None,
) -> Array:
    """Convolves `x`, of shape (N, C, spatial...), with `w`, of (filters, C / groups, window...).

    The result has the layout of `x`, unless `output_layout` names one. int8 gives int32, and takes
    an int32 bias. Raises ValueError for bad arguments.
    """
    return _run(
        "conv",
        [x, w],
        Epilogue.of(epilogue, bias, activation),
        out,
        stride=stride,
        dilation=dilation,
        pad=pad,
        pad_left=pad_left,
        pad_right=pad_right,
        groups=groups,
        output_dtype=output_dtype,
        output_layout=output_layout,
    )


def conv_transpose(
    x: Array,
    w: Array,
    bias: Array | None = None,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis | None = None,
    pad: PerAxis | None = None,
    pad_left: PerAxis | None = None,
    pad_right: PerAxis | None = None,
    output_pad: PerAxis | None = None,
    groups: int = 1,
    activation: str | None = None,
    epilogue: Sequence[Step] | None = None,
    output_dtype: str | None = None,
    output_layout: str | None = None,
    out: Array | None = None,
) -> Array:
    """As in PyTorch, `w` has the shape (C, filters / groups, window...). The rest is as in conv."""
    return _run(
        "conv_transpose",
        [x, w],
        Epilogue.of(epilogue, bias, activation),
        out,
        stride=stride,
        dilation=dilation,
        pad=pad,
        pad_left=pad_left,
        pad_right=pad_right,
        output_pad=output_pad,
        groups=str(groups),
        output_dtype=output_dtype,
        output_layout=output_layout,
    )


def conv_backward_data(
    dy: Array,
    w: Array,
    input_shape: Sequence[int],
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis | None = None,
    pad: PerAxis | None = None,
    pad_left: PerAxis | None = None,
    pad_right: PerAxis | None = None,
    groups: int = 1,
    epilogue: Sequence[Step] | None = None,
    output_dtype: str | None = None,
    layout: str | None = None,
    out: Array | None = None,
) -> Array:
    """The gradient of conv's input, given that of its sums and the keywords that it had.

    The result has the layout of `dy`, unless `layout` names one.
    """
    return _run(
        "conv_bwd_data",
        [dy, w],
        Epilogue.of(epilogue, None, None),
        out,
        input_shape,
        stride=stride,
        dilation=dilation,
        pad=pad,
        pad_left=pad_left,
        pad_right=pad_right,
        groups=groups,
        output_dtype=output_dtype,
        layout=layout,
    )


def conv_backward_weight(
    dy: Array,
    x: Array,
    weight_shape: Sequence[int],
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis | None = None,
    pad: PerAxis | None = None,
    pad_left: PerAxis | None = None,
    pad_right: PerAxis | None = None,
    groups: int = 1,
    output_dtype: str | None = None,
    weight_layout: str | None = None,
) -> Array:
    """The gradient of conv's weights, given that of its sums and the keywords that it had.

    The result has the layout of `x`, unless `weight_layout` names one.
    """
    return _run(
        "conv_bwd_weight",
        [dy, x],
        None,
        None,
        weight_shape,
        stride=stride,
        dilation=dilation,
        pad=pad,
        pad_left=pad_left,
        pad_right=pad_right,
        groups=groups,
        output_dtype=output_dtype,
        weight_layout=weight_layout,
    )
