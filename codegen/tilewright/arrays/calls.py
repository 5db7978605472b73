"""Describes a call once. Later calls with like arrays and the same options only look it up."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tilewright.arrays.libraries import Array, Operands, View, library_of
from tilewright.arrays.plans import Launch, Plan, plan_for
from tilewright.ops.problem import Problem

_MOST_LAUNCHES = 4096

Keys = Mapping[str, object]  # Of a problem, with the values that the caller gave.


class Description(NamedTuple):
    problem: Problem
    batch: tuple[int, ...] = ()  # An axis of 0 or 1 that the result has and the problem has not.


# Takes the views of the arrays, that of `out`, and the options. Raises InputError for bad ones.
Describer = Callable[[tuple[View, ...], View | None, Any], Description]

_launches: dict[object, Launch] = {}


def first_launch(
    describe: Describer, arrays: Sequence[Array], options: object, out: Array | None
) -> tuple[Launch, Plan]:
    """The launch does not keep its plan alive."""
    operands = Operands.of(arrays)
    problem, batch = describe(operands.views, operands.view_of_out(out), options)
    plan = plan_for(problem, operands.views[0].place)
    return Launch(plan, operands, arrays, batch), plan


def call(
    describe: Describer, arrays: Sequence[Array], options: object, out: Array | None = None
) -> list[Array]:
    """Runs the problem that `describe` makes of these, and returns its outputs."""
    signature = library_of(arrays[0]).signature
    try:
        # As text, options may hold lists, and 2.0 or True does not pass for a whole number.
        key = (describe, repr(options), out is None or signature(out), *map(signature, arrays))
    except (AttributeError, RuntimeError, TypeError):
        Operands.of([*arrays, *([] if out is None else [out])])  # It names the cause.
        raise
    launch = _launches.get(key)
    if launch is None or (plan := launch.plan()) is None:
        launch, plan = first_launch(describe, arrays, options, out)
        if len(_launches) >= _MOST_LAUNCHES:
            _launches.clear()
        _launches[key] = launch
    return launch.run(plan, arrays, out)
