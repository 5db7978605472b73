"""The kernel for a problem: its stored winner, else a shipped one, else a good guess."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from tilewright.config.combinations import rejection_of
from tilewright.config.load import load_config
from tilewright.config.shipped import shipped_candidates
from tilewright.config.space import expand
from tilewright.ops.kernel import Kernel, Specialization
from tilewright.ops.problem import VIEW_KEYS, Problem
from tilewright.resources import files
from tilewright.results.records import StoredProblem
from tilewright.results.store import open_store
from tilewright.targets import Target
from tilewright.tune.scope import Scope
from tilewright.tune.winners import matching_setups, stored_rankings, todays_kernel

_VARYING_KEYS = ("batch", "size", "pad_left", "pad_right", *VIEW_KEYS)


class Origin(StrEnum):
    PINNED = "pinned"  # By the config at hand.
    STORED = "stored"
    STALE = "stale"  # Stored, and changed since.
    SHIPPED = "shipped"
    DEFAULT = "default"


class Choice(NamedTuple):
    kernel: Kernel
    origin: Origin


def _for_its_sizes(kernel: Kernel, target: Target) -> Kernel:
    """With the sizes compiled in, where that was measured to pay. Its sums keep their order."""
    facts = kernel.problem.facts
    gains = target.platform == "cuda" and kernel.op == "conv" and kernel.algorithm != "hopper"
    if not (gains and facts["input_items"] and facts["output_items"]):
        return kernel
    own = dataclasses.replace(kernel, specialize=Specialization.SHAPE)
    return kernel if rejection_of(own, target) else own


def default_choice(
    problem: Problem, target: Target, product: str = "", *, has_varying_sizes: bool = False
) -> Choice:
    """What a problem gets that nobody has tuned. `product` is the name of the device."""
    guess = next(shipped_candidates(problem, target)).for_card(product, target)
    return Choice(guess if has_varying_sizes else _for_its_sizes(guess, target), Origin.DEFAULT)


_first_sizes: dict[tuple[object, ...], Problem] = {}


def _has_varying_sizes(problem: Problem) -> bool:
    """Whether this process first met the layer with other sizes. More would each cost a compile."""
    layer = tuple(x for x in problem.settings.items() if x[0] not in _VARYING_KEYS)
    return problem.op == "conv" and _first_sizes.setdefault(layer, problem) != problem


@functools.cache
def _shipped_winners(target: Target, product: str) -> dict[Problem, Kernel]:
    """Those measured on this very product come last, and so stand."""
    paths = files(f"configs/tuned/{target.chip}_*.yaml")
    configs = sorted(map(load_config, paths), key=lambda config: product in (config.device or ""))
    jobs = expand(configs, target).jobs
    return {job.entry.problem: job.candidates[0] for job in jobs if job.candidates}


def _stored_winners(
    problems: Sequence[Problem], target: Target, product: str, path: Path, scopes: Iterable[Scope]
) -> dict[str, Choice]:
    """By the problem's text."""
    if not path.exists():
        return {}
    choices: dict[str, Choice] = {}
    with open_store(path, create=False, is_glance=True) as store:
        setups = matching_setups(store, str(target), product)
        asked = [StoredProblem(x.text, "", 1) for x in problems]
        by_problem = {StoredProblem(x.problem.text, "", 1): x for x in scopes}
        for each in stored_rankings(store, setups, asked, by_problem):
            text, winner = each.problem.text, each.winner
            if winner and (kernel := todays_kernel(Problem.parse(text), winner, target)):
                origin = Origin.STALE if winner.is_stale else Origin.STORED
                choices.setdefault(text, Choice(kernel, origin))
    return choices


def _shipped_or_default(problem: Problem, target: Target, product: str) -> Choice:
    if kernel := _shipped_winners(target, product).get(problem):
        return Choice(kernel, Origin.SHIPPED)
    return default_choice(problem, target, product, has_varying_sizes=_has_varying_sizes(problem))


def choose_all(
    problems: Sequence[Problem],
    target: Target,
    product: str,
    store: Path,
    scopes: Iterable[Scope] = (),
) -> list[Choice]:
    """`product` is the name of the device."""
    stored = _stored_winners(problems, target, product, store, scopes)
    return [stored.get(x.text) or _shipped_or_default(x, target, product) for x in problems]


def choose(problem: Problem, target: Target, product: str, store: Path) -> Choice:
    return choose_all([problem], target, product, store)[0]
