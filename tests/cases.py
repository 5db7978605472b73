"""Small problems with known results, each for a way in which such kernels go wrong."""

import json
import math
from pathlib import Path

from tilewright.ops.problem import Problem

_FILES = sorted(Path(__file__).parent.glob("data/*_cases.jsonl"))
_LINES = [line for path in _FILES for line in path.read_text().splitlines()]
CASES = {case["id"]: case for case in map(json.loads, _LINES)}


def ids_of(*ops):
    return [name for name, case in CASES.items() if case["op"] in ops]


def input_of(case):
    """In logical order."""
    if "fill" in case:
        return [float(case["fill"])] * math.prod(case["shape"])
    return [float(value) for value in case["input"]]


def problem_of(case, **settings):
    """Channels first, which is the logical order."""
    batch, channels, *size = case["shape"]
    layout = "nc" + "dhw"[-len(size) :]
    shape = {"layout": layout, "batch": batch, "channels": channels, "size": size}
    return Problem.of(
        {"op": case["op"], "dtype": case["dtype"], **shape, **case["params"], **settings}
    )
