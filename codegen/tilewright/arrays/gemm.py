"""tilewright.gemm."""

from collections.abc import Sequence

from tilewright.arrays.calls import Description, call
from tilewright.arrays.epilogue import Epilogue, Step, check_step_tensors
from tilewright.arrays.libraries import Array, View
from tilewright.arrays.plans import check_view, writing_to
from tilewright.errors import InputError
from tilewright.ops.problem import Problem, settings_of


def _order_of(name: str, view: View) -> str:
    if len(view.shape) not in (2, 3):
        raise InputError(
            f"{name} must be a matrix or a batch of them, but its shape is {view.shape}"
        )
    (rows, columns), (down, across) = view.shape[-2:], view.strides[-2:]
    if min(rows, columns) > 1:
        return "c" if down < across else "r"
    return "c" if columns > 1 and across != 1 else "r"


def _batch_of(a: View, b: View) -> tuple[int, ...]:
    """Empty if neither has one. A batch of one is shared."""
    lengths = {x.shape[0] for x in (a, b) if len(x.shape) == 3}
    if len(lengths - {1}) > 1:
        raise InputError(f"a has a batch of {a.shape[0]}, but b one of {b.shape[0]}")
    return tuple(lengths - {1} or lengths)


def _strides(view: View) -> tuple[int, ...]:
    is_shared = view.shape[:-2] in ((), (1,))
    return (0 if is_shared else view.strides[0], *view.strides[-2:])


def describe_gemm(
    views: tuple[View, ...], out: View | None, options: tuple[Sequence[str], str | None]
) -> Description:
    """The options are the steps and the output's type. An empty batch has one matrix's problem."""
    given = settings_of(epilogue=options[0], output_dtype=options[1])
    a, b = views[:2]
    layout, batch = _order_of("a", a) + _order_of("b", b), _batch_of(a, b)
    sizes = {"m": a.shape[-2], "n": b.shape[-1], "k": a.shape[-1], "batch": max((*batch, 1))}
    settings = {"op": "gemm", "dtype": a.dtype, "layout": layout, "strides": _strides(a), **sizes}
    problem = Problem.of({**settings, "b_strides": _strides(b), **dict(given)})
    if not problem.facts["weight_run"]:  # No fast kernel reads that, so it is copied.
        problem = Problem.of({**problem.settings, "b_strides": None})
    check_view("b", b, (*b.shape[:-2], sizes["k"], sizes["n"]), problem.inputs[1].dtype)
    lone = batch if sizes["batch"] == 1 else ()
    check_step_tensors(problem, views[2:], lone)
    return Description(writing_to(problem, out, lone), lone)


def gemm(
    a: Array,
    b: Array,
    bias: Array | None = None,
    *,
    activation: str | None = None,
    epilogue: Sequence[Step] | None = None,
    output_dtype: str | None = None,
    out: Array | None = None,
) -> Array:
    """activation(a @ b + bias), row-major. Either may be column-major, and either a batch.

    int8 gives int32, and takes an int32 bias. Raises ValueError for bad arguments.
    """
    steps = Epilogue.of(epilogue, bias, activation)
    return call(describe_gemm, [a, b, *steps.tensors(a)], (steps.names, output_dtype), out)[0]
