"""Loads a config, and says where it is wrong."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tilewright.config import models
from tilewright.config.document import Document, Place, read_document, suggestion
from tilewright.ops import OPERATORS
from tilewright.ops.kernel import Kernel, Knob, Operator, Specialization
from tilewright.ops.problem import Problem, ProblemError, keys_of

MOST_COMBINATIONS = 100_000

_Model = TypeVar("_Model", bound=BaseModel)


@dataclass(frozen=True)
class KernelEntry:
    """Lists of values to combine. A trait or knob that the entry leaves out is absent."""

    operator: Operator
    algorithm: type[Kernel]
    traits: Mapping[str, list[str]]
    knobs: Mapping[str, list[Knob]]
    specializations: list[Specialization]
    measured: models.Measured | None

    @property
    def combinations(self) -> int:
        return math.prod(map(len, self.knobs.values())) * len(self.specializations)


@dataclass(frozen=True)
class ProblemEntry:
    id: str
    count: int
    problem: Problem
    kernels: list[KernelEntry] | None  # In place of the file's.


@dataclass(frozen=True)
class Config:
    path: Path
    target: str | None
    device: str | None  # Where its `measured` times come from.
    kernels: list[KernelEntry] | None  # None: the shipped spaces.
    problems: list[ProblemEntry]


def _validated(document: Document, place: Place, model: type[_Model], data: object) -> _Model:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
        steps, kind = error["loc"], error["type"]
        if kind == "extra_forbidden":
            nested = models.Measured if steps[0] == "measured" else models.Range
            known = (model if len(steps) == 1 else nested).model_fields
            cause = f"unknown key '{steps[-1]}'; {suggestion(str(steps[-1]), known)}"
        elif kind == "missing":
            cause = f"{steps[-1]} is missing"
        elif kind == "value_error":
            cause = str(error["ctx"]["error"])
        else:
            cause = {
                "list_type": "expected a list, with a dash before each entry",
                "dict_type": "expected keys and values",
                "model_type": "expected keys and values",
                "string_type": "expected a single value",
            }.get(kind, error["msg"].replace("Input should be", "expected"))
        raise document.error((*place, *steps), cause) from None


def _operator(document: Document, place: Place, op: str | None) -> Operator:
    if op is None:
        raise document.error(place, f"op is missing; name one of {', '.join(OPERATORS)}")
    return OPERATORS[op]


def _kernel_entry(
    document: Document, place: Place, data: dict[str, Any], default_op: str | None
) -> KernelEntry:
    if "algorithm" not in data:
        for key in difflib.get_close_matches("algorithm", data, n=1):
            raise document.error((*place, key), f"unknown key '{key}'; did you mean 'algorithm'?")
    head = _validated(document, place, models.KernelHead, data)
    operator = _operator(document, place, head.op or default_op)
    algorithm = operator.algorithm(head.algorithm)
    if algorithm is None:
        hint = suggestion(head.algorithm, (each.algorithm for each in operator.algorithms))
        raise document.error(
            (*place, "algorithm"), f"{operator.name} has no algorithm '{head.algorithm}'; {hint}"
        )
    values = dict(_validated(document, place, models.kernel_model(operator, algorithm), data))
    return KernelEntry(
        operator,
        algorithm,
        {trait: values[trait] for trait in operator.traits if values[trait]},
        {knob: values[knob] for knob in algorithm.knob_types() if values[knob]},
        values["specialize"] or list(algorithm.specializations),
        values["measured"],
    )


def _kernel_entries(
    document: Document, place: Place, entries: list[dict[str, Any]] | None, op: str | None
) -> list[KernelEntry] | None:
    if entries is None:
        return None
    if not entries:
        raise document.error(place, "the list is empty; leave it out to get the shipped spaces")
    return [_kernel_entry(document, (*place, i), entry, op) for i, entry in enumerate(entries)]


def _problem_entry(
    document: Document, number: int, data: dict[str, Any], default_op: str | None
) -> ProblemEntry:
    place = ("problems", number)
    head = _validated(document, place, models.ProblemHead, data)
    op = _operator(document, place, head.op or default_op).name
    settings = head.model_extra or {}
    for key, value in settings.items():
        if key not in keys_of(op):
            hint = suggestion(key, [*models.ProblemHead.model_fields, *keys_of(op)])
            raise document.error((*place, key), f"unknown key '{key}'; {hint}")
        if not all(isinstance(x, str) for x in (value if isinstance(value, list) else [value])):
            raise document.error((*place, key), "expected a value, or a flat list of numbers")
    try:
        problem = Problem.of({"op": op, **settings})
    except ProblemError as error:
        raise document.error((*place, error.key), str(error)) from None
    kernels = _kernel_entries(document, (*place, "kernels"), head.kernels, op)
    return ProblemEntry(head.id or f"{op}_{number + 1}", head.count, problem, kernels)


def _check_ids(document: Document, problems: list[ProblemEntry]) -> None:
    first_use: dict[str, int] = {}
    for number, entry in enumerate(problems):
        if (first := first_use.setdefault(entry.id, number)) != number:
            line = document.lines["problems", first]
            raise document.error(
                ("problems", number, "id"), f"the id '{entry.id}' is already used on line {line}"
            )


def _check_kernels(document: Document, config: Config) -> None:
    """Refuses what could not be expanded, before trying to."""
    total = sum(each.combinations for entry in config.problems for each in entry.kernels or [])
    for number, entry in enumerate(config.kernels or []):
        subjects = sum(each.problem.op == entry.operator.name for each in config.problems)
        total += entry.combinations * (subjects + math.prod(map(len, entry.traits.values())))
        if subjects or entry.algorithm is entry.operator.algorithms[0]:
            continue
        for trait, usual in entry.operator.traits.items():
            if usual is None and trait not in entry.traits:
                raise document.error(
                    ("kernels", number), f"{trait} is missing, and there is no problem to give it"
                )
        if Specialization.NONE not in entry.specializations:
            raise document.error(
                ("kernels", number, "specialize"),
                f"this {entry.algorithm.algorithm} kernel is specialised on a problem, and there "
                "is none",
            )
    if total > MOST_COMBINATIONS:
        raise document.error(
            ("kernels",), f"there are {total:,} combinations; the limit is {MOST_COMBINATIONS:,}"
        )


def read_kernel_entries(path: Path) -> list[KernelEntry]:
    """A search space, which gets its problems from elsewhere."""
    document = read_document(path)
    file = _validated(document, (), models.File, document.data)
    return _kernel_entries(document, ("kernels",), file.kernels, file.op) or []


def load_config(path: Path) -> Config:
    document = read_document(path)
    file = _validated(document, (), models.File, document.data)
    if file.kernels is None and not file.problems:
        raise document.error((), "the config has neither kernels nor problems")
    kernels = _kernel_entries(document, ("kernels",), file.kernels, file.op)
    problems = [_problem_entry(document, i, each, file.op) for i, each in enumerate(file.problems)]
    _check_ids(document, problems)
    config = Config(path, file.target, file.device, kernels, problems)
    _check_kernels(document, config)
    return config
