"""Small problems with known results, each for a way in which such kernels go wrong."""

import json
import math
from pathlib import Path

from support import modules_of, run
from tilewright.compiler.modules import build_with_benchmark
from tilewright.ops.problem import Problem
from tilewright.toolchain import toolchain_for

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


def answers(target, jobs):
    """For each kernel and file of inputs, the workspace's bytes and then the outputs."""
    kernels, paths = zip(*jobs, strict=True)
    pairs = zip(modules_of(kernels, target), paths, strict=True)
    arguments = [x for module, path in pairs for x in (*module, path)]
    program = build_with_benchmark(toolchain_for(target), "tests/c/run_modules.c", shared=False)
    return [list(map(float, line.split())) for line in run(program, *arguments).stdout.splitlines()]
