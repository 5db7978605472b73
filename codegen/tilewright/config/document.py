"""Reads YAML as nested text that remembers its lines.

Scalars stay strings, to be parsed by their key's type: YAML itself would take `0x1` for
hexadecimal and `064` for octal.
"""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tilewright.errors import InputError

LARGEST_FILE = 4 << 20
MOST_VALUES = 1_000_000  # After aliases are expanded.
DEEPEST_NESTING = 16
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_MERGE, _NULL = "tag:yaml.org,2002:merge", "tag:yaml.org,2002:null"

Place = tuple[str | int, ...]


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word."""
    known = list(choices)
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"expected one of {', '.join(known)}"


@dataclass
class Document:
    path: Path
    data: Any
    lines: dict[Place, int]

    def error(self, place: Place, cause: str) -> InputError:
        """Points at the place, or at the nearest one around it that the file has."""
        while place and place not in self.lines:
            place = place[:-1]
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
        where = f"{steps.removeprefix('.')}: " if place else ""
        return InputError(f"{self.path}:{self.lines.get(place, 1)}: {where}{cause}")

    def _take(self, node: yaml.Node, place: Place) -> Any:  # noqa: ANN401
        self.lines.setdefault(place, node.start_mark.line + 1)
        if len(self.lines) > MOST_VALUES or len(place) > DEEPEST_NESTING:
            raise self.error(
                place[:2],
                f"the file expands to more than {MOST_VALUES:,} values or {DEEPEST_NESTING} levels",
            )
        if isinstance(node, yaml.SequenceNode):
            return [self._take(item, (*place, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for name, (key, value) in self._members(node, place, [node]).items():
                self.lines[*place, name] = key.start_mark.line + 1
                mapping[name] = self._take(value, (*place, name))
            return mapping
        if node.tag == _NULL or not node.value.strip():
            raise self.error(place, "the value is blank; give one, or leave the key out")
        return node.value.strip()

    def _members(
        self, node: yaml.MappingNode, place: Place, visited: list[yaml.Node]
    ) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's own keys, then those that `<<` brings in; the first to come counts."""
        members: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(place, "a key must be a plain word")
            if _NO_BREAK_SPACE in key.value:
                raise _not_yaml(self.path, key.start_mark, "a key is not followed by a space")
            if key.value in members:
                self.lines[*place, key.value] = key.start_mark.line + 1
                raise self.error((*place, key.value), f"{key.value} is given twice")
            if key.tag != _MERGE:
                members[key.value] = (key, value)
        for merged in _merged_into(node):
            if not isinstance(merged, yaml.MappingNode):
                raise self.error(place, "<< can only merge mappings")
            if merged not in visited:
                visited.append(merged)
                members = self._members(merged, place, visited) | members
        return members


def _merged_into(node: yaml.MappingNode) -> Iterator[yaml.Node]:
    for key, value in node.value:
        if key.tag == _MERGE:
            yield from value.value if isinstance(value, yaml.SequenceNode) else [value]


def _not_yaml(path: Path, mark: yaml.Mark | None, cause: str) -> InputError:
    line = mark.line if mark else 0
    nearby = ((mark and mark.buffer) or "").split("\n")[max(line - 1, 0) : line + 1]
    if any(_NO_BREAK_SPACE in text for text in nearby):
        cause += "; there is a no-break space here, as in text that is pasted from a web page"
    return InputError(f"{path}:{line + 1}: this is not valid YAML: {cause}")


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(content) > LARGEST_FILE:
        raise InputError(f"{path}: a config may be at most {LARGEST_FILE >> 20} MiB")

    if path.suffix.lower() == ".json":  # JSON may be indented with tabs, which YAML forbids.
        content = content.replace(b"\t", b" ")
    document = Document(path, None, {})
    try:
        root = yaml.compose(content, Loader=yaml.SafeLoader)
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path}:1: expected keys such as op, kernels and problems")
        document.data = document._take(root, ())
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise _not_yaml(path, error.problem_mark, cause) from error
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{path}: at position {error.position}: {error.reason}; save the file as UTF-8"
        ) from error
    except RecursionError as error:
        raise InputError(f"{path}: the file is nested too deeply") from error
    return document
