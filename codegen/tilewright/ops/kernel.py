"""What every algorithm has in common. An algorithm is a subclass of Kernel and a template."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

from tilewright.limits import ELEMENT_BYTES
from tilewright.ops.constants import Constants, Fields, constant, constant_names, constants_of
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

Tile = tuple[int, ...]
Knob = int | Tile | str  # A word is a member of a StrEnum, which is then the knob's type.
Guess = Knob | Callable[[Problem, Target], Knob]

GUESS = "guess"  # In a config, in place of a knob's value.
MOST_FACTORS = 3  # Of a tile.

EVERY_PLATFORM = ("cpu", "cuda", "hip", "sim")
COOPERATIVE_PLATFORMS = ("cuda", "hip", "sim")


class Specialization(StrEnum):
    """How much of a problem is compiled into a kernel, beyond its traits."""

    NONE = "none"
    WINDOW = "window"
    SHAPE = "shape"


class Rejection(NamedTuple):
    rule: str
    reason: str


_Check = TypeVar("_Check", bound=Callable[..., Iterator[str]])


def rule(check: _Check) -> _Check:
    """Marks a method that yields the reasons why a kernel cannot run on a target."""
    check.__dict__["check_kind"] = "rule"
    return check


def advice(check: _Check) -> _Check:
    """Marks a method that yields the reasons why a kernel is probably slow on its problem."""
    check.__dict__["check_kind"] = "advice"
    return check


def times(factors: Tile) -> str:
    return "x".join(map(str, factors))


def spelt(value: Knob) -> int | str:
    """As in an entry."""
    if isinstance(value, tuple):
        return times(value)
    return value if isinstance(value, int) else str(value)


def whole_part(name: str, value: Knob) -> str:
    """A knob in a kernel's name."""
    return f"{name}_{value}" if isinstance(value, str) else f"{name}{spelt(value)}"


def is_knob_value(kind: Any, value: object) -> bool:  # noqa: ANN401
    if kind == Tile:
        is_tile = isinstance(value, tuple) and 1 <= len(value) <= MOST_FACTORS
        return is_tile and all(is_knob_value(int, each) for each in cast("Tile", value))
    return type(value) is kind and (kind is not int or cast("int", value) > 0)


def knob(sentence: str, *, guess: Guess | None = None, absent: Knob | None = None) -> Any:  # noqa: ANN401
    """Declares a knob. Where a config leaves it out it is `guess`, or what that function returns.

    A knob that a released algorithm gains later names `absent`, at which it does as it did.
    Entries and names leave that value out, and so stay what they were.
    """
    metadata = {"sentence": sentence} | ({} if guess is None else {GUESS: guess})
    if absent is None:
        return dataclasses.field(metadata=metadata)
    return dataclasses.field(default=absent, kw_only=True, metadata=metadata)


@dataclass(frozen=True, eq=False)
class Kernel:
    """One configuration of an algorithm. The fields that a subclass adds are its knobs.

    Of `problem`, the problem that it was made for, only the facts in `fixed` may shape the header:
    kernels with the same name are the same kernel.
    """

    op: ClassVar[str]
    algorithm: ClassVar[str]
    platforms: ClassVar[tuple[str, ...]] = EVERY_PLATFORM
    chips: ClassVar[tuple[str, ...]] = ()  # Empty: every chip of those platforms.
    specializations: ClassVar[tuple[Specialization, ...]] = tuple(Specialization)
    # A letter for each factor of a tile knob. One that is left out has the problem's spatial axes.
    tile_axes: ClassVar[Mapping[str, str]] = {}

    problem: Problem
    specialize: Specialization

    @classmethod
    def c_name(cls) -> str:
        return cls.algorithm.replace(".", "_")

    @classmethod
    def runs_on(cls, platform: str, chip: str | None) -> bool:
        """Without a chip, whether it does on any."""
        return platform in cls.platforms and (not chip or chip in (cls.chips or [chip]))

    @classmethod
    def knob_types(cls) -> dict[str, Any]:
        own = dataclasses.fields(cls)[len(dataclasses.fields(Kernel)) :]
        return {knob.name: knob.type for knob in own}

    @classmethod
    def sentence_of_knob(cls, name: str) -> str:
        return str(cls.__dataclass_fields__[name].metadata.get("sentence", ""))

    @classmethod
    def axes_of_knob(cls, name: str) -> str:
        """By which a config may give its factors. Empty if it is no tile."""
        return cls.tile_axes.get(name, "dhw") if cls.knob_types()[name] == Tile else ""

    @classmethod
    @functools.cache
    def later_knobs(cls) -> Mapping[str, Knob]:
        """Each with the value that it has where it is left out."""
        return {each.name: each.default for each in dataclasses.fields(cls) if each.kw_only}  # type: ignore[misc]

    @classmethod
    def filled_knobs(
        cls, given: Mapping[str, Knob], guesses: Mapping[str, Knob]
    ) -> dict[str, Knob]:
        """A later knob gets its guess only when asked to, or it would change pinned kernels."""
        later = cls.later_knobs()
        asked = {k: guesses.get(k, later.get(k, v)) if v == GUESS else v for k, v in given.items()}
        return {**guesses, **later, **asked}

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        """For knobs that depend on each other: one set of values or more, the likeliest first."""
        yield {}

    @classmethod
    def default_knobs(cls, problem: Problem, target: Target) -> dict[str, Knob]:
        """The guesses. They may change from release to release, so an entry holds none."""
        algorithm: type = cls
        return dict(_soundest_guess(algorithm, problem, target))

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        """Why, whatever its knobs, the algorithm is a last resort for the problem."""
        return None

    def for_card(self, product: str, target: Target) -> "Kernel":
        """A guess, as it is best on a card whose name we know."""
        return self

    @property
    def name(self) -> str:
        """Of the header, its symbols, the binary and the results."""
        raise NotImplementedError

    @property
    def example(self) -> Problem:
        """A problem that the kernel takes: the default of its benchmark binary."""
        raise NotImplementedError

    def fixed_facts(self) -> Iterator[str]:
        """The facts of the problem that are compiled in."""
        yield "op"

    def needs(self) -> Iterator[Need]:
        """What the kernel needs of a problem besides its fixed facts."""
        yield from ()

    def enumerator(self, fact: str) -> str | None:
        """The C name for the problem's value of a fact, if it has one."""
        word = self.problem.settings.get(fact, "none").upper()
        if fact in ("op", "dtype", "layout", "mode", "index_dtype"):
            return f"TW_{word}"
        return f"TW_INDEX_{word}" if fact == "index" else None

    @property
    def dtype(self) -> str:
        return self.problem.settings["dtype"]

    @property
    def element_bytes(self) -> int:
        return ELEMENT_BYTES[self.dtype]

    @constant
    def threads(self) -> int | str:
        """Of a block."""
        return 1

    @constant
    def jobs_per_block(self) -> int | str:
        return 1

    @constant
    def shared_bytes(self) -> int:
        """Of a block."""
        return 0

    @property
    def asked_shared_bytes(self) -> int:
        """Fewer, for a kernel that asks only for what its problem takes."""
        return self.shared_bytes

    @property
    def alignment(self) -> int:
        """Bytes of the widest access."""
        return 1

    @property
    def has_workspace(self) -> bool:
        return False

    @property
    def known_args(self) -> list[Fields]:
        """The fields of its arguments that are known at compile time, in groups for a line each."""
        return []

    @property
    def knows_schedule(self) -> bool:
        """Whether the number of its jobs along each digit follows from those."""
        return False

    @property
    def constants(self) -> list[Constants]:
        algorithm: type = type(self)
        knobs = (
            constants_of(k, getattr(self, k), self.sentence_of_knob(k), self.axes_of_knob(k))
            for k in self.knob_types()
        )
        marked = ((k, getattr(self, k), text) for k, text in constant_names(algorithm).items())
        return [*knobs, *(constants_of(*each) for each in marked if each[1] is not None)]

    @property
    def template(self) -> str:
        return f"{self.op}/{self.algorithm}.h.j2"

    @property
    def source(self) -> str:
        """The template, as its header names it."""
        return f"templates/{self.template}"

    @property
    def summary(self) -> str:
        """For the head of the header, unless the template has its own."""
        return inspect.getdoc(self) or ""

    @property
    def knobs(self) -> dict[str, Knob]:
        return {name: getattr(self, name) for name in sorted(self.knob_types())}

    @property
    def entry(self) -> dict[str, int | str]:
        """The entry of a config that gives this kernel for its problem, and no other."""
        later = self.later_knobs()
        knobs = {k: spelt(v) for k, v in self.knobs.items() if v != later.get(k)}
        return {"algorithm": self.algorithm, **knobs, "specialize": self.specialize.value}

    def knob_parts(self, shortened: Callable[[str], str]) -> Iterator[str]:
        """For the name. Later knobs come last, and are spelt whole."""
        knobs, later = self.knobs, self.later_knobs()
        yield from (f"{shortened(k)}{spelt(v)}" for k, v in knobs.items() if k not in later)
        yield from (whole_part(k, v) for k, v in knobs.items() if v != later.get(k, v))

    @functools.cached_property
    def fixed(self) -> Mapping[str, int]:
        return {fact: self.problem.facts[fact] for fact in self.fixed_facts()}

    def exact_needs(self) -> Iterator[Need]:
        return (Need(fact, Relation.IS, value) for fact, value in self.fixed.items())

    @functools.cached_property
    def all_needs(self) -> tuple[Need, ...]:
        return (*self.exact_needs(), *self.needs())

    @rule
    def runs_on_target(self, target: Target) -> Iterator[str]:
        if target.platform not in self.platforms:
            yield f"{self.algorithm} runs on {', '.join(self.platforms)}, not on {target.platform}"
        if self.chips and target.chip not in self.chips:
            yield f"{self.algorithm} runs on {', '.join(self.chips)}, not on {target.chip}"

    @rule
    def can_be_specialized_so(self, target: Target) -> Iterator[str]:
        if self.specialize not in self.specializations:
            yield f"{self.algorithm} needs specialize to be {' or '.join(self.specializations)}"

    def rejection(self, target: Target) -> Rejection | None:
        """The first rule that the kernel breaks. A rule may take those before it for granted."""
        return self._first_failure("rule", target)

    def doubt(self, target: Target) -> Rejection | None:
        """The first advice that a kernel without rejections goes against."""
        return self._first_failure("advice", target)

    def _first_failure(self, kind: str, target: Target) -> Rejection | None:
        algorithm: type = type(self)
        for name in _checks(algorithm, kind):
            for reason in getattr(self, name)(target):
                return Rejection(name, reason)
        return None


@dataclass(frozen=True, eq=False)
class GenericKernel(Kernel):
    """Takes every legal problem of its operator, so all is decided at run time."""

    algorithm = "generic"
    specializations = (Specialization.NONE,)

    @property
    def name(self) -> str:
        return f"{self.op}_generic"


@functools.lru_cache(maxsize=256)
def _soundest_guess(algorithm: type[Kernel], problem: Problem, target: Target) -> dict[str, Knob]:
    """The first that is legal and undoubted; else the first legal one; else the first."""
    fields = (each for each in dataclasses.fields(algorithm) if GUESS in each.metadata)
    own = {each.name: each.metadata[GUESS] for each in fields}
    own = {name: x(problem, target) if callable(x) else x for name, x in own.items()}
    guesses = [each | own for each in algorithm.guesses(problem, target)]
    if len(guesses) == 1:  # Advice may compare a kernel with the guess.
        return guesses[0]
    has_window = Specialization.WINDOW in algorithm.specializations
    level = Specialization.WINDOW if has_window else algorithm.specializations[0]
    legal = None
    for knobs in guesses:
        kernel = algorithm(problem, level, **knobs)
        if not kernel.rejection(target):
            if not kernel.doubt(target):
                return knobs
            legal = legal or knobs
    return legal or guesses[0]


@functools.cache
def _checks(algorithm: type, kind: str) -> list[str]:
    members = (item for base in reversed(algorithm.__mro__) for item in vars(base).items())
    marked = (name for name, member in members if getattr(member, "check_kind", None) == kind)
    return list(dict.fromkeys(marked))


@dataclass(frozen=True)
class Operator:
    name: str
    algorithms: tuple[type[Kernel], ...]  # The first is the generic one.
    traits: Mapping[str, str | None]  # With the word that a problem's text leaves out, if any.
    example: Callable[[Mapping[str, str]], Problem]  # A small problem with these traits.
    spaces: tuple[str, ...] = ()  # The operators whose shipped spaces it takes, if not its own.

    def traits_of(self, problem: Problem) -> dict[str, str]:
        words = {key: problem.settings.get(key, usual) for key, usual in self.traits.items()}
        return {key: word for key, word in words.items() if word is not None}

    def generic(self, problem: Problem | None = None) -> Kernel:
        return self.algorithms[0](problem or self.example({}), Specialization.NONE)
