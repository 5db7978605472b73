"""tilewright.torch.optimize and restore."""

import copy
import itertools
import logging
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from tilewright import forks
from tilewright.arrays.libraries import Place, torch_place
from tilewright.arrays.plans import choose_anew, store_path
from tilewright.config.load import ProblemEntry
from tilewright.config.shipped import shipped_candidates
from tilewright.config.space import Job
from tilewright.errors import InputError
from tilewright.ops.problem import Problem
from tilewright.results.store import open_store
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
from tilewright.tune import tuner
from tilewright.tune.run_results import candidate_sets_of

LEAST_GAIN = 1.05  # Anything less is a tie, and PyTorch keeps the layer.

_log = logging.getLogger("tilewright.torch")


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


@forks.postponed()
def _tune(
    entries: list[ProblemEntry], place: Place, candidates: int | None, deadline: float | None
) -> None:
    jobs = [
        Job(x, list(itertools.islice(shipped_candidates(x.problem, place.target), candidates)))
        for x in entries
    ]
    _log.info("tuning %d problems on %s", len(jobs), place.product)
    if place.target.platform != "cpu":
        torch.cuda.empty_cache()  # The tuner is a process of its own, and needs the room.
    with open_store(store_path(), create=True) as store:
        tuner.tune(
            candidate_sets_of(jobs), place.target, store, deadline=deadline, only=place.number
        )


def _entries_by_place(
    works: Mapping[Call, _Work], counts: Mapping[Call, int], names: Mapping[Module, str]
) -> dict[Place, list[ProblemEntry]]:
    """Each problem once, named after the first layer that has it."""
    uses: Counter[tuple[Place, Problem]] = Counter()
    labels: dict[Problem, str] = {}
    for call, work in works.items():
        for problem in work.problems:
            uses[work.place, problem] += counts[call]
            labels.setdefault(problem, f"{names[call.layer]}.{problem.op}")
    entries: dict[Place, list[ProblemEntry]] = {}
    for (place, problem), count in uses.items():
        entries.setdefault(place, []).append(ProblemEntry(labels[problem], count, problem, None))
    return entries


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
    if budget is not None and not budget > 0:
        raise InputError(f"budget must be a number of seconds above 0, not {budget}")
    deadline = None if budget is None else time.monotonic() + budget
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
            _log.info("%s: kept, because %s", names[call.layer], error)
    for place, entries in _entries_by_place(works, counts, names).items():
        if candidates != 0:
            _tune(entries, place, candidates, deadline)
        choose_anew((entry.problem for entry in entries), place)

    for call in works:
        kind, outcome = _trial(call)
        if isinstance(outcome, str):
            _assign(call.layer, kind, is_ours=False)
            _log.info("%s: kept, because %s", names[call.layer], outcome)
            continue
        is_faster = outcome.ours_us * LEAST_GAIN < outcome.theirs_us
        _assign(call.layer, kind, is_ours=is_faster)
        verdict = "swapped" if is_faster else "kept"
        _log.info("%s: %s; ours takes %.1f us, PyTorch %.1f", names[call.layer], verdict, *outcome)
