"""The JSON configs of Composable Kernel's pooling tile engine."""

import itertools
import math
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tilewright.config.document import Document, read_document, suggestion
from tilewright.config.importers.workload import Overrides, Workload
from tilewright.config.load import MOST_COMBINATIONS
from tilewright.config.models import knob_values
from tilewright.errors import InputError
from tilewright.ops.kernel import Specialization
from tilewright.ops.problem import ProblemError, usual_word

_TILE_KEYS = ("block_m", "warp_m", "warp_n", "thread_tile_m")
_TRAIT_DEFAULTS = {
    "reduce_op": "max",
    "output_index": "false",
    "propagate_nan": "true",
    "pooling_dim": "2d",
}
_LAYOUTS = {"2d": "nhwc", "3d": "ndhwc"}
_UNMATCHED_KEYS = ("block_n", "warp_tile_m", "warp_tile_n", "thread_tile_n")
_NO_SUCH_KNOB = "direct has no such knob: one thread takes all the taps of a window"


def _leaf(document: Document, section: str, key: str) -> Any:  # noqa: ANN401
    members = document.data.get(section)
    if not isinstance(members, dict) or key not in members:
        raise document.error((section,), f"{section}.{key} is missing")
    leaf = members[key]
    return leaf["values"] if isinstance(leaf, dict) and set(leaf) == {"values"} else leaf


def _numbers(document: Document, key: str) -> list[int]:
    leaf = _leaf(document, "tile_config", key)
    try:
        return knob_values(leaf)
    except ValidationError as error:
        cause = "expected `values`, or whole numbers for `min`, `max`, `step` and `exclude`"
        raise document.error(("tile_config", key), cause) from error
    except ValueError as error:
        raise document.error(("tile_config", key), str(error)) from error


def _words(document: Document, key: str, our_key: str | None) -> list[str]:
    traits = document.data.get("trait_config", {})
    if not isinstance(traits, dict):
        raise document.error(("trait_config",), "expected keys and values")
    leaf = _leaf(document, "trait_config", key) if key in traits else _TRAIT_DEFAULTS[key]
    place, given = ("trait_config", key), leaf if isinstance(leaf, list) else [leaf]
    if not given or not all(isinstance(word, str) for word in given):
        raise document.error(place, "expected one or more `values`")
    try:
        words = [usual_word("pool", our_key, x) if our_key else _LAYOUTS[x.lower()] for x in given]
    except ProblemError as error:
        raise document.error(place, str(error).replace(error.key, key, 1)) from error
    except KeyError as error:
        raise document.error(place, "expected 2d or 3d") from error
    return list(dict.fromkeys(words))


def _shapes(
    document: Document, wave: int, traits: int, workload: Workload
) -> dict[tuple[int, int], list[int]]:
    """For each block and vector, the tiles along W."""
    values = [_numbers(document, key) for key in _TILE_KEYS]
    if (count := traits * math.prod(map(len, values))) > MOST_COMBINATIONS:
        cause = f"there are {count:,} combinations; the limit is {MOST_COMBINATIONS:,}"
        raise document.error(("tile_config",), cause)
    shapes: dict[tuple[int, int], list[int]] = {}
    for combination in itertools.product(*values):
        block_m, warp_m, warp_n, vector = combination
        block = warp_m * warp_n * wave
        if block_m % (block * vector):
            place = ", ".join(f"{k}={v}" for k, v in zip(_TILE_KEYS, combination, strict=True))
            workload.leave_out(place, "block_m does not give each thread a whole number of vectors")
        elif (width := block_m // (block * vector)) not in shapes.setdefault((block, vector), []):
            shapes[block, vector].append(width)
    return shapes


def import_config(path: Path, overrides: Overrides, wave: int, workload: Workload) -> None:
    if not overrides.dtype:
        raise InputError(f"{path}: such a config does not name its type; pass --dtype")
    if overrides.channels_last is False:
        raise InputError(f"{path}: its vectors run along the channels, so it needs channels last")
    document = read_document(path)
    indices = [
        "tensor" if x == "true" else False for x in _words(document, "output_index", "ceil_mode")
    ]
    nan_rules = [word == "true" for word in _words(document, "propagate_nan", "propagate_nan")]
    layouts, modes = _words(document, "pooling_dim", None), _words(document, "reduce_op", "mode")
    # Each entry will also stand for the three ways to specialise it.
    count = len(Specialization) * len(indices) * len(nan_rules) * len(layouts) * len(modes)
    shapes = _shapes(document, wave, count, workload)
    for layout, mode, ((block, vector), widths) in itertools.product(
        layouts, modes, shapes.items()
    ):
        traits = {} if mode == "avg" else {"index": indices, "propagate_nan": nan_rules}
        tiles = ["1x" * (len(layout) - 3) + str(width) for width in widths]
        head = {"op": "pool", "algorithm": "direct", "dtype": overrides.dtype, "layout": layout}
        knobs = {"block": block, "tile": tiles, "vector": vector}
        workload.add_kernels({**head, "mode": mode, **traits, **knobs})
    if "avg" in modes and ("tensor" in indices or False in nan_rules):
        workload.leave_out(f"{path}: avg", "an average has no index, and keeps every NaN")

    known = {"tile_config": _TILE_KEYS, "trait_config": _TRAIT_DEFAULTS}
    for section, members in document.data.items():
        if section not in known:
            workload.leave_out(f"{path}: {section}", "it says nothing of a kernel")
        for key in members if section in known else ():
            if key in _UNMATCHED_KEYS:
                workload.leave_out(f"{path}: {key}", _NO_SUCH_KNOB)
            elif key not in known[section]:
                workload.leave_out(
                    f"{path}: {key}", f"unknown key; {suggestion(key, known[section])}"
                )
