"""Problems. C defines them (runtime/problem); this module only asks it."""

import ctypes
import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from tilewright import resources
from tilewright.errors import InputError
from tilewright.toolchain import host_toolchain

MAX_TENSORS, MAX_STEPS = 4, 8  # As in tilewright.h.
VIEW_KEYS = ("strides", "b_strides", "output_strides")
_TEXT_BYTES = 8192

Settings = tuple[tuple[str, str], ...]


class ProblemError(InputError):
    def __init__(self, message: str, key: str) -> None:
        super().__init__(message)
        self.key = key


class Relation(IntEnum):
    """tw_relation."""

    IS = 0
    MULTIPLE_OF = 1
    AT_MOST = 2
    AT_LEAST = 3


class Need(NamedTuple):
    """A kernel's condition on one fact of a problem."""

    fact: str
    relation: Relation
    value: int


class Buffers(ctypes.Structure):
    """tw_buffers."""

    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("inputs", ctypes.c_void_p * MAX_TENSORS),
        ("outputs", ctypes.c_void_p * MAX_TENSORS),
        ("workspace", ctypes.c_void_p),
        ("workspace_bytes", ctypes.c_size_t),
        ("more_inputs", ctypes.c_void_p * MAX_STEPS),
    )

    def __init__(self, inputs: Sequence[int] = (), outputs: Sequence[int] = ()) -> None:
        first, more = tuple(inputs[:MAX_TENSORS]), tuple(inputs[MAX_TENSORS:])
        super().__init__(ctypes.sizeof(self), first, tuple(outputs), more_inputs=more)


class _CNeed(ctypes.Structure):
    _fields_ = (("fact", ctypes.c_int), ("relation", ctypes.c_int), ("value", ctypes.c_int64))


@functools.cache
def _library() -> ctypes.CDLL:
    toolchain = host_toolchain()
    own = resources.files("runtime/python/describe.c", "benchmark/memory_needs.c")
    library = ctypes.CDLL(str(toolchain.build(toolchain.sources("problem") + own, shared=True)))
    for name in ("tw_last_error", "tw_last_error_key", "tw_word_for"):
        getattr(library, name).restype = ctypes.c_char_p
    library.tw_task_size.restype = ctypes.c_size_t
    return library


def _c_string(text: str) -> bytes:
    # C would stop at a NUL, and take what came before it for the whole.
    return text.replace("\0", "\\0").encode(errors="backslashreplace")


def _last_error() -> ProblemError:
    message, key = _library().tw_last_error(), _library().tw_last_error_key()
    return ProblemError(message.decode(errors="replace"), key.decode(errors="replace"))


@functools.cache
def number_of(op: str | None, key: str, word: str) -> int:
    """The number behind a word such as `fp16`, in any of its spellings."""
    value = ctypes.c_int32()
    names = (_op_number(op), _c_string(key), _c_string(word))
    if _library().tw_parse_word(*names, ctypes.byref(value)):
        raise _last_error()
    return value.value


def _op_number(op: str | None) -> int:
    return number_of(None, "op", op) if op else 0


@functools.cache
def word_of(op: str | None, key: str, number: int) -> str:
    return str(_library().tw_word_for(_op_number(op), _c_string(key), number).decode())


def usual_word(op: str | None, key: str, word: str) -> str:
    """`fp16` for `half`."""
    return word_of(op, key, number_of(op, key, word))


class Key(NamedTuple):
    """What a key of a problem takes: words, or numbers from `least` to `most`."""

    is_required: bool
    most_values: int
    least: int
    most: int
    words: Mapping[str, str]  # Each spelling, with the usual one.

    @property
    def is_one_number(self) -> bool:
        return self.most_values == 1 and not self.words


@functools.cache
def keys_of(op: str) -> Mapping[str, Key]:
    text = ctypes.create_string_buffer(_TEXT_BYTES)
    _library().tw_list_keys(_op_number(op), text, ctypes.c_size_t(len(text)))
    return {name: Key(*fields) for name, fields in json.loads(text.value).items()}


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    bytes: int


@dataclass(frozen=True)
class Problem:
    """A valid problem. Those that mean the same have the same text, and are equal."""

    text: str
    bytes: int = field(compare=False, repr=False)
    floor_bytes: int = field(compare=False, repr=False)  # Less the pixels that a stride skips.
    operations: int = field(compare=False, repr=False)
    inputs: tuple[Tensor, ...] = field(compare=False, repr=False)
    outputs: tuple[Tensor, ...] = field(compare=False, repr=False)
    facts: Mapping[str, int] = field(compare=False, repr=False)
    task: Any = field(compare=False, repr=False)  # The bytes of a tw_task.

    @classmethod
    def of(cls, settings: Mapping[str, object]) -> "Problem":
        """From keys whose values are words, numbers, booleans or sequences of numbers."""
        return _resolve(settings_of(**settings))

    @classmethod
    def parse(cls, text: str) -> "Problem":
        return cls.of(_settings_in(text))

    @functools.cached_property
    def settings(self) -> Mapping[str, str]:
        return _settings_in(self.text)

    @property
    def op(self) -> str:
        return self.settings["op"]

    @property
    def packed_settings(self) -> dict[str, str]:
        """Without those that make a tensor a view."""
        return {key: value for key, value in self.settings.items() if key not in VIEW_KEYS}

    def refusal(self, needs: Sequence[Need]) -> str | None:
        """Why a kernel with these needs does not take the problem; None if it does."""
        numbers = _fact_numbers(tuple(self.facts))
        array = (_CNeed * len(needs))(*(_CNeed(numbers[fact], *rest) for fact, *rest in needs))
        if _library().tw_check_needs(self.task, array, ctypes.c_size_t(len(needs))):
            return str(_last_error())
        return None

    def lack_of_memory(self, cache_bytes: int, free_bytes: int) -> str | None:
        """Why the problem cannot be checked and timed on such a device; None if it can."""
        sizes = map(ctypes.c_int64, (cache_bytes, free_bytes))
        return str(_last_error()) if _library().tw_check_memory_to_tune(self.task, *sizes) else None


def _setting_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_setting_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def settings_of(**values: object) -> Settings:
    """As text, and without those that are None."""
    return tuple((key, _setting_text(value)) for key, value in values.items() if value is not None)


def _settings_in(text: str) -> dict[str, str]:
    return dict(setting.partition("=")[::2] for setting in text.split())


@functools.cache
def _fact_numbers(names: tuple[str, ...]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names)}


def _tensors(described: list[dict[str, Any]]) -> tuple[Tensor, ...]:
    return tuple(
        Tensor(each["dtype"], tuple(each["shape"]), tuple(each["strides"]), each["bytes"])
        for each in described
    )


@functools.lru_cache(maxsize=4096)
def _resolve(settings: Settings) -> Problem:
    library = _library()
    strings = [_c_string(text) for setting in settings for text in setting]
    task = (ctypes.c_int64 * (library.tw_task_size() // 8))()
    array = (ctypes.c_char_p * len(strings))(*strings)
    if library.tw_task_from_settings(array, ctypes.c_size_t(len(settings)), task):
        raise _last_error()
    text = ctypes.create_string_buffer(_TEXT_BYTES)
    library.tw_describe_task(task, text, ctypes.c_size_t(len(text)))
    described = json.loads(text.value)
    return Problem(
        described["text"],
        described["bytes"],
        described["floor_bytes"],
        described["operations"],
        _tensors(described["inputs"]),
        _tensors(described["outputs"]),
        {name.lower(): value for name, value in described["facts"].items()},
        task,
    )
