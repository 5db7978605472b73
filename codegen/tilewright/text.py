"""Text for people: columns, names, and YAML on one line."""

import itertools
import math
from collections.abc import Container, Iterable, Iterator, Sequence

import yaml


def aligned(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> Iterator[str]:
    """Lines of columns, with those numbered in `right` set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    to_right = set(right)
    for row in rows:
        cells = enumerate(zip(row, widths, strict=True))
        yield "  ".join(c.rjust(w) if i in to_right else c.ljust(w) for i, (c, w) in cells).rstrip()


def printable(text: str) -> str:
    """What comes from a file must not be able to move a terminal's cursor."""
    return text if text.isprintable() else repr(text)[1:-1]


def unused_label(label: str, used: Container[str]) -> str:
    numbered = (f"{label}_{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([label], numbered) if each not in used)


def flow_yaml(value: object) -> str:
    """On one line, quoted as YAML needs."""
    if isinstance(value, str) and not value.isprintable():
        return yaml.safe_dump(value, default_style='"', width=math.inf).strip()
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=math.inf)
    return text.strip()[1:-1]
