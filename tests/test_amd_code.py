"""AMD's machine code is as tight as docs/amd.md says. Nothing here runs it."""

import dataclasses
import functools
import itertools
import re

import pytest

from drawn import SCALE, SEED, distinct_algorithms, drawn_kernels
from support import compilable
from test_compile import amd_listing
from test_conv_gpu import guess, suite
from tilewright.compiler.inspection import inspect_kernel
from tilewright.compiler.machine_code.exec_mask import runs_matrix_on_split_wave
from tilewright.config.shipped import shipped_candidates
from tilewright.ops.problem import Problem

CHIPS = ["gfx942", "gfx950", "gfx1100", "gfx1201"]
GEMM = "op=gemm m=4096 n=4096 k=4096"
CONV = "op=conv layout=nhwc batch=256 channels=128 filters=128 size=28 window=3 pad=1"
POOL = "op=pool dtype=fp16 layout=nhwc batch=128 channels=192 size=71 mode=max window=3 stride=2"

# The K of the deepest 16x16 instruction, for fp16, bf16, int8 and fp32.
TYPES = ("fp16", "bf16", "int8", "fp32")
DEPTHS = {
    "gfx908": (16, 8, 16, 4),
    "gfx90a": (16, 16, 16, 4),
    "gfx942": (16, 16, 32, 4),
    "gfx950": (32, 32, 64, 4),
    "gfx1030": (0, 0, 0, 0),
    "gfx1100": (16, 16, 16, 0),
    "gfx1201": (16, 16, 16, 0),
}


@functools.cache
def default_code(chip, text):
    target = compilable(f"hip:{chip}")
    return inspect_kernel(guess(Problem.parse(text), target), target, with_launch=False)


def assert_tight(found, depth, valu_for_each):
    loop = found.main_loop
    assert loop.matrix_multiply_adds == loop.matrix * 16 * 16 * depth
    assert loop.matrix >= 16
    assert loop.valu <= valu_for_each * loop.matrix
    assert (loop.branches, loop.invalidates, found.usage.scratch_bytes) == (1, 0, 0)
    assert loop.covered >= 0.5
    assert not found.matrix_on_split_wave


@pytest.mark.long
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("chip", CHIPS)
def test_main_loops_of_the_default_kernels(chip, dtype):
    depth = DEPTHS[chip][TYPES.index(dtype)]
    most_valu = {
        f"{GEMM} layout=rc": 0.25,
        CONV: 0.5,
        f"{GEMM} layout=rr": 0.5 if "gfx9" in chip else 1.5,
    }
    if (chip, dtype) == ("gfx950", "int8"):
        most_valu[f"{GEMM} layout=rr"] = 1  # It takes a taller tile to halve that.
    for text, most in most_valu.items():
        found = default_code(chip, f"{text} dtype={dtype}")
        if depth:
            assert_tight(found, depth, most)
        else:
            multiply_adds = 2 * found.instructions.get("v_dual_fmac_f32", 0)
            multiply_adds += found.instructions.get("v_fmac_f32_e32", 0)
            assert found.main_loop.valu <= 1.3 * multiply_adds / 2
            assert (found.main_loop.branches, found.usage.scratch_bytes) == (1, 0)


def candidate(chip, text, **knobs):
    target = compilable(f"hip:{chip}")
    first = itertools.islice(shipped_candidates(Problem.parse(text), target), 8)
    return next(x for x in first if knobs.items() <= x.knobs.items()), target


@pytest.mark.parametrize("chip", CHIPS[:2])
def test_a_tile_of_256_by_256_does_not_spill(chip):
    kernel, target = candidate(chip, f"{GEMM} dtype=fp16 layout=rc", block_tile=(256, 256, 64))
    assert_tight(inspect_kernel(kernel, target, with_launch=False), DEPTHS[chip][0], 0.25)


@pytest.mark.long
def test_a_tall_tile_shares_the_turning_of_bytes():
    kernel, target = candidate("gfx950", f"{GEMM} dtype=int8 layout=rr", block_tile=(256, 256, 128))
    assert_tight(inspect_kernel(kernel, target, with_launch=False), 64, 0.5)


@pytest.mark.parametrize("stages", [2, 3])
def test_gfx950_loads_straight_to_lds(stages):
    kernel, target = candidate("gfx950", f"{CONV} dtype=fp16")
    found = inspect_kernel(dataclasses.replace(kernel, stages=stages), target, with_launch=False)
    loop = found.main_loop
    assert loop.loads_to_lds == loop.loads > 0
    assert (loop.lds_written_bytes, loop.branches, loop.covered) == (0, 1, 1)


@pytest.mark.parametrize("chip", CHIPS)
def test_a_max_that_keeps_nan_is_short(chip):
    found = default_code(chip, f"{POOL} pad=1")
    most = 130 if chip in ("gfx950", "gfx1201") else 320
    assert found.entry["tile"] == "1x1"
    assert found.entry["vector"] == 8
    assert found.main_loop.valu <= most


@pytest.mark.long
@pytest.mark.parametrize("chip", DEPTHS)
def test_each_type_gets_the_deepest_instruction_of_either_size(chip):
    target = compilable(f"hip:{chip}")
    kernels = {}
    for dtype, depth in zip(TYPES, DEPTHS[chip], strict=True):
        kernel = guess(Problem.parse(f"op=gemm m=64 n=64 k=256 layout=rc dtype={dtype}"), target)
        kernels[kernel] = {f"16x16x{depth}"} if depth else set()
        if target.is_cdna:
            kernels[dataclasses.replace(kernel, atom_side=32)] = {f"32x32x{depth // 2}"}
    bodies, scratch = amd_listing(target, kernels)
    assert not any(scratch)
    for kernel, shapes in kernels.items():
        assert set(re.findall(r"v_(?:mfma|wmma)_\w+?_(\d+x\d+x\d+)", bodies[kernel.name])) == shapes


@pytest.mark.long
@pytest.mark.parametrize("chip", ["gfx942", "gfx950", "gfx1100", "gfx1201"])
def test_no_algorithm_multiplies_with_some_lanes_off(chip):
    target, problems = compilable(f"hip:{chip}"), suite()
    kernels = [guess(problems[name], target) for name in ("resnet_stem_7x7", "resnext_grouped")]
    for algorithm in distinct_algorithms(target):
        count = 3 if algorithm.algorithm in ("patch", "implicit") else 1
        kernels += drawn_kernels(algorithm, target, count * SCALE, SEED)
    bodies, _ = amd_listing(target, kernels)
    assert sum(bool(re.search("v_(mfma|wmma)", body)) for body in bodies.values()) >= 4
    assert [name for name, x in bodies.items() if runs_matrix_on_split_wave(x, target.wave)] == []
