"""Pooling agrees with PyTorch wherever that can express a problem.

The reference is compared on many problems, and every kernel is compared with the reference, on the
simulator too (test_kernels.py). Here the kernels of real devices also meet PyTorch directly.
"""

import math
import random

import pytest

from drawn import algorithms_for, as_view, drawn_kernels
from support import module, runnable
from test_reference import reference
from tilewright.arrays.libraries import LONG_NAMES, Operands
from tilewright.arrays.plans import Plan
from tilewright.compiler.modules import ModuleBuilder
from tilewright.compiler.render import render
from tilewright.draw.pool import draw_settings
from tilewright.ops.axes import axes_of
from tilewright.ops.problem import Problem, ProblemError
from tilewright.toolchain import toolchain_for

TOLERANCES = {"fp32": 1e-5, "fp16": 2e-3, "bf16": 2e-2, "int8": 0}


def in_torch(problem):
    """A function of tensors of doubles, or None."""
    module("torch")
    from tilewright.compare import pool
    from tilewright.compare.peer import InabilityError

    is_volume = len(problem.inputs[0].shape) == 5
    for axis in axes_of(problem) if not problem.facts["adaptive"] else ():
        # It refuses more padding, and has no answer for a window that misses the input.
        if axis.pad_left > axis.window // 2 or axis.size < (
            axis.window if is_volume else axis.dilation
        ):
            return None
    try:
        return (pool.forward if problem.op == "pool" else pool.backward)(problem)
    except InabilityError:
        return None


def random_inputs(problem, device="cpu", offset=0):
    """Small integers, with many ties, in storage that starts `offset` elements off alignment."""
    torch = module("torch")
    first = problem.inputs[0]
    dtype = getattr(torch, LONG_NAMES.get(first.dtype, first.dtype))
    storage = torch.randint(-9, 9, (first.bytes + offset,)).to(device, dtype)
    inputs = [storage.as_strided(first.shape, first.strides, offset)]
    if problem.inputs[1:]:
        forward = Problem.of({**problem.settings, "op": "pool", "strides": None})
        _, indices = in_torch(forward)(torch.rand(forward.inputs[0].shape))
        inputs.append(indices.to(device, getattr(torch, problem.inputs[1].dtype)))
    return inputs


def expected_of(problem, inputs):
    first, *indices = (tensor.cpu().contiguous() for tensor in inputs)
    values, *rest = in_torch(problem)(first.double(), *(tensor.long() for tensor in indices))
    return [values.round() if problem.settings["dtype"] == "int8" else values, *rest]


def as_stored(tensor, layout):
    stored = tensor.new_zeros(layout.bytes).as_strided(layout.shape, layout.strides).copy_(tensor)
    return stored.as_strided((layout.bytes,), (1,)).tolist()


@pytest.mark.parametrize("op", ["pool", "pool_bwd"])
def test_reference(op):
    torch, rng, compared = module("torch"), random.Random(op), 0
    torch.manual_seed(0)
    while compared < 120:
        settings = draw_settings(rng, (2,) * rng.randint(1, 3))
        settings |= {"pad_right": settings.get("pad_left"), "channels": rng.randint(1, 3)}
        try:
            problem = as_view(rng, Problem.of({"op": op, **settings}))
        except ProblemError:
            continue
        if not in_torch(problem):
            continue
        inputs = random_inputs(problem)
        outputs = reference(problem, *map(as_stored, inputs, problem.inputs))
        for ours, theirs, layout in zip(
            outputs, expected_of(problem, inputs), problem.outputs, strict=True
        ):
            wanted = as_stored(theirs, layout)[: math.prod(layout.shape)]
            assert ours == pytest.approx(wanted, abs=1e-12), problem.text
        compared += 1


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "algorithm"),
    [
        pytest.param(name, algorithm, id=f"{name}-{algorithm.op}-{algorithm.algorithm}")
        for name, platform in (("cpu", "cpu"), ("gpu", "cuda"))
        for algorithm in algorithms_for(platform)
        if algorithm.op in ("pool", "pool_bwd")
    ],
)
def test_kernels(name, algorithm):
    torch, target = module("torch"), runnable(name)
    torch.manual_seed(0)
    drawn = drawn_kernels(algorithm, target, 400, "torch")
    kernels = [kernel for kernel in drawn if in_torch(kernel.problem)][:6]
    assert len(kernels) >= 3
    with ModuleBuilder(toolchain_for(target)) as builder:
        builder.start(map(render, kernels))
        builder.wait()
    for kernel in kernels:
        problem = kernel.problem
        for offset in (0, 1):
            inputs = random_inputs(problem, "cuda" if name == "gpu" else "cpu", offset)
            operands = Operands.of(inputs)
            plan = Plan(problem, kernel, operands.views[0].place)
            assert plan.workspace_bytes <= problem.inputs[0].bytes / 100
            for ours, theirs in zip(plan.run(operands), expected_of(problem, inputs), strict=True):
                allowed = TOLERANCES[problem.settings["dtype"]] if ours.is_floating_point() else 0
                assert torch.allclose(ours.cpu().double(), theirs.double(), allowed, allowed), (
                    kernel.name
                )
