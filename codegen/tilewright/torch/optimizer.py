"""tilewright.torch.optimize and restore."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from tilewright.arrays.libraries import Place, torch_place
from tilewright.arrays.plans import choose_anew
from tilewright.errors import InputError
from tilewright.ops.problem import Problem
from tilewright.torch import race
from tilewright.torch.layers import (
    REPLACEMENTS,
    Kind,
    Module,
    Replacement,
    TorchTensor,
    assign,
    kind_of,
    original_class,
)
from tilewright.torch.trace import Call, calls_in, undone
from tilewright.torch.tuning import Use, deadline_after, entries_by_place, log, tune

LEAST_GAIN = 1.05  # Anything less is a tie, and PyTorch keeps the layer.


class _Work(NamedTuple):
    """What a call needs of us."""

    place: Place
    problems: tuple[Problem, ...]


def _weights_of(layer: Module) -> dict[str, TorchTensor]:
    """As the last call had them: a hook may compute them from the parameters."""
    weights = {name: getattr(layer, name, None) for name in ("weight", "bias")}
    return {name: x for name, x in weights.items() if x is not None}


def _stand_in(layer: Module, *, is_ours: bool) -> Module:
    """A copy that shares the weights' memory but not their history, for a trial to run."""
    original = original_class(layer)
    assert original
    twin = copy.copy(layer)
    twin.__class__ = REPLACEMENTS[original] if is_ours else original
    for name, x in _weights_of(layer).items():
        vars(twin)[name] = x.detach().requires_grad_(x.requires_grad)
    return twin


def _work_of(call: Call) -> _Work:
    ours = _stand_in(call.layer, is_ours=True)
    if cause := ours.refusal():
        raise InputError(cause)
    with call.surroundings():
        x = call.random_input()
        return _Work(torch_place(x), tuple(ours.problems(x)))


def _trial(call: Call) -> tuple[Kind, race.Times | str]:
    """The times, or else why ours cannot stand in."""
    with call.surroundings():
        x = call.random_input()
        own, other = _stand_in(call.layer, is_ours=True), _stand_in(call.layer, is_ours=False)
        ours = race.step_of(own.run, x, list(_weights_of(own).values()))
        theirs = race.step_of(other.forward, x, list(_weights_of(other).values()))
        return kind_of(x), race.disagreement(ours, theirs) or race.race(ours, theirs, x.device)


def _assign(layer: Module, kind: Kind, *, is_ours: bool) -> None:
    others = tuple(each for each in vars(layer).get("kinds", ()) if each != kind)
    assign(layer, (*others, kind) if is_ours else others)


def _check_model(model: object) -> None:
    if not isinstance(model, torch.nn.Module):
        raise InputError(f"expected a torch.nn.Module, not {type(model).__name__}")


def optimize(
    model: Module, example_input: Any, *, candidates: int | None = None, budget: float | None = None
) -> Module:
    """Tunes the model's layers, and swaps each where ours is faster. Returns the same model.

    `example_input` is a tensor, a tuple of arguments or a dict of keywords. The model runs on it
    once, in the modes that are on now: with autograd, backward passes are tuned and timed too.
    `candidates` limits the kernels tried for a problem; 0 tunes nothing, and takes those at hand.
    `budget` limits the seconds of tuning, and spends them where most can be gained.
    The logger `tilewright.torch` tells, at level INFO, what became of each layer.
    """
    _check_model(model)
    if candidates is not None and candidates < 0:
        raise InputError(f"candidates must be at least 0, not {candidates}")
    deadline = deadline_after(budget)
    with undone(model):
        _swap(model, calls_in(model, example_input), candidates, deadline)
    return model


def restore(model: Module) -> Module:
    """Undoes `optimize`: every layer is PyTorch's own again. Returns the same model."""
    _check_model(model)
    for layer in model.modules():
        if isinstance(layer, Replacement):
            assign(layer, ())
    return model


def _swap(
    model: Module, counts: Mapping[Call, int], candidates: int | None, deadline: float | None
) -> None:
    names = {layer: name or "model" for name, layer in model.named_modules()}
    works: dict[Call, _Work] = {}
    for call in counts:
        try:
            works[call] = _work_of(call)
        except InputError as error:
            log.info("%s: kept, because %s", names[call.layer], error)
    uses = (
        Use(names[call.layer], work.place, problem, counts[call])
        for call, work in works.items()
        for problem in work.problems
    )
    for place, entries in entries_by_place(uses).items():
        if candidates != 0:
            tune(entries, place, candidates, deadline)
        choose_anew((entry.problem for entry in entries), place)

    for call in works:
        kind, outcome = _trial(call)
        if isinstance(outcome, str):
            _assign(call.layer, kind, is_ours=False)
            log.info("%s: kept, because %s", names[call.layer], outcome)
            continue
        is_faster = outcome.ours_us * LEAST_GAIN < outcome.theirs_us
        _assign(call.layer, kind, is_ours=is_faster)
        verdict = "swapped" if is_faster else "kept"
        log.info("%s: %s; ours takes %.1f us, PyTorch %.1f", names[call.layer], verdict, *outcome)
