"""What test_kernels.py leaves unsaid of the CPU's products."""

import dataclasses

import numpy as np
import pytest

import tilewright
from support import runnable
from tilewright.config.shipped import shipped_candidates
from tilewright.draw.check import check_kernels
from tilewright.ops.problem import Problem
from tilewright.results.records import Outcome
from tilewright.targets import Target

CONV = "op=conv dtype=fp32 layout=nhwc batch=2 channels=24 filters=40 size=13x14 window=3 pad=1"
GEMM = "op=gemm dtype=fp32 layout=rc m=5 n=37 k=2100"


@pytest.mark.parametrize(
    ("text", "algorithm"),
    [
        (CONV, "winograd"),
        (f"{CONV} op=conv_bwd_data", "winograd"),
        (f"{CONV} size=33x33 dilation=6 pad=6", "winograd"),
        (f"{CONV} dilation=12 pad=12", "blocked"),
        (f"{CONV} batch=1 size=7x7", "blocked"),
        (f"{CONV} channels=3", "lines"),
        (f"{CONV} channels=3 size=7x7", "blocked"),
        (f"{CONV} groups=4", "blocked"),
        (f"{CONV} groups=6 filters=24", "channelwise"),
        (f"{CONV} groups=6 filters=24 layout=nchw", "planes"),
        (f"{CONV} stride=2", "blocked"),
        (f"{CONV} layout=nchw stride=2", "planes"),
        (f"{CONV} layout=nchw window=1 pad=0", "planes"),
        (f"{CONV} layout=nchw window=1 pad=0 size=1x1", "blocked"),
        (f"{CONV} layout=nchw groups=24 filters=48", "planewise"),
        (f"{CONV} layout=nchw groups=24 filters=48 op=conv_bwd_weight", "planewise"),
        (f"{CONV} groups=24 filters=24", "channelwise"),
        (f"{CONV} groups=24 filters=48", "channelwise"),
        (f"{CONV} groups=24 filters=72", "blocked"),
        (GEMM, "dots"),
        (f"{GEMM} m=64", "blocked"),
        (f"{GEMM} k=64", "blocked"),
        (f"{GEMM} layout=rr", "blocked"),
    ],
)
def test_each_kind_of_problem_gets_its_algorithm(text, algorithm):
    kernel = next(shipped_candidates(Problem.parse(text), Target.named("cpu:avx2")))
    assert kernel.algorithm == algorithm


def integers(seed, *shape):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(np.float32)


@pytest.mark.parametrize("odd", [np.inf, -np.inf, np.nan, 2.0**126, -(2.0**30)])
def test_an_extreme_input_reaches_only_its_own_windows(odd):
    x, w = integers(0, 2, 13, 14, 24), integers(1, 40, 3, 3, 24)
    x[1, 5:7, 5:7, 3] = odd
    w[..., 3] = 0
    w[::2, 1, 1, 3], w[1::2, 0, 2, 3] = 1, -2
    padded = np.pad(x.astype(float), [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
    expected = np.einsum("nhwcyx,fyxc->nfhw", windows, w.astype(float)).astype(np.float32)
    y = tilewright.conv(x.transpose(0, 3, 1, 2), w.transpose(0, 3, 1, 2), pad=1)
    np.testing.assert_allclose(y, expected, rtol=1e-5)


def test_dots_over_several_steps_with_ragged_ends():
    a, b = integers(0, 5, 2100), integers(1, 37, 2100)
    np.testing.assert_array_equal(tilewright.gemm(a, b.T), a @ b.T)


@pytest.mark.long
def test_the_tallest_tile_of_planewise_fits_its_stack():
    target = runnable("cpu")
    problem = Problem.parse(f"{CONV} groups=24 filters=24 layout=nchw size=40x1 window=1 pad=0")
    kernel = dataclasses.replace(next(shipped_candidates(problem, target)), tile=(80000, 1))
    assert (kernel.algorithm, kernel.rejection(target)) == ("planewise", None)
    (verdict,) = check_kernels([kernel], target)
    assert verdict.outcome == Outcome.OK, str(verdict)


@pytest.mark.long
@pytest.mark.parametrize(
    "keys",
    [
        "layout=nchw",  # Rows of patches at both edges and between, in runs of each plane.
        "layout=nchw size=6x3",  # Too narrow for such a run.
        "layout=nchw size=13x13 pad=2 dtype=bf16",
        "groups=24 filters=24 window=7x1 pad=3x0 stride=2x1",  # Tiles go down the columns.
        "groups=21 channels=21 filters=42 stride=2 bias=true",  # The last register is part empty.
        "groups=24 filters=96 dtype=bf16 output_layout=nchw",
        "groups=24 filters=48 layout=nchw size=7x7 epilogue=bias,add",  # Short rows are joined.
        "groups=24 filters=48 layout=nchw size=13x14 window=7 pad=3",  # By columns; rows overlap.
        "groups=24 filters=24 layout=nchw size=7x41 window=5x3 stride=1x2 pad=2 dtype=fp16",
        "groups=24 filters=24 layout=nwc size=300 window=31 pad=15",
        "groups=5 channels=20 filters=20 window=5x2 layout=nhwc weight_layout=nchw",
        "channels=3 size=9x801 stride=2 epilogue=bias,add,relu",  # Rows of several jobs.
        "channels=2 size=30x40 dilation=3 pad=7 layout=nchw output_layout=nhwc",
        "channels=600 filters=136 window=1 pad=0 size=45x45 bias=true",  # Steps, and a half panel.
    ],
)
def test_default_kernel_on_a_path_that_few_random_problems_take(keys):
    target = runnable("cpu")
    kernel = next(shipped_candidates(Problem.parse(f"{CONV} {keys}"), target))
    (verdict,) = check_kernels([kernel], target)
    assert verdict.outcome == Outcome.OK, str(verdict)
