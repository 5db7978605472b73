"""Small problems with known results, each for a way in which such kernels go wrong."""

import json
import math
from pathlib import Path

from support import run
from tilewright.compiler.modules import ModuleBuilder, build_with_benchmark
from tilewright.compiler.render import render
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
    toolchain = toolchain_for(target)
    with ModuleBuilder(toolchain) as builder:
        headers = {kernel.name: render(kernel) for kernel, _ in jobs}
        builder.start(headers.values())
        modules = {name: builder.module_of(header) for name, header in headers.items()}
    arguments = [x for k, path in jobs for x in (modules[k.name], k.name, k.subject.text, path)]
    program = build_with_benchmark(toolchain, "tests/c/run_modules.c", shared=False)
    return [list(map(float, line.split())) for line in run(program, *arguments).stdout.splitlines()]
