"""What test_kernels.py leaves unsaid of Winograd on NVIDIA's GPUs."""

import dataclasses

import pytest

import tilewright
from support import candidate_set, module, runnable, tuned
from tilewright.compiler.render import render
from tilewright.config.shipped import shipped_candidates
from tilewright.ops import kernel_from_entry
from tilewright.ops.problem import Problem
from tilewright.results.records import Outcome
from tilewright.targets import Target

LAYER = "op=conv dtype=fp32 layout=nhwc batch=64 channels=128 filters=128 size=28x28 window=3 pad=1"


@pytest.mark.parametrize(
    ("keys", "target", "algorithm"),
    [
        ("", "cuda:sm_90", "winograd_mma"),
        ("layout=nchw", "cuda:sm_89", "winograd_mma"),
        ("op=conv_bwd_data", "cuda:sm_90", "winograd_mma"),
        ("stride=2", "cuda:sm_90", "implicit"),
        ("channels=32", "cuda:sm_90", "implicit"),
        ("batch=1 size=7x7", "cuda:sm_90", "implicit"),
        ("", "hip:gfx942", "implicit"),
    ],
)
def test_it_is_the_default_only_where_it_saves_products(keys, target, algorithm):
    kernel = next(shipped_candidates(Problem.parse(f"{LAYER} {keys}"), Target.named(target)))
    assert kernel.algorithm == algorithm


@pytest.mark.long
@pytest.mark.parametrize("keys", ["epilogue=bias,add", "layout=nchw dilation=1x2 groups=2"])
def test_a_block_that_starts_again_without_transforms_is_right(keys):
    problem = Problem.parse(f"{LAYER} batch=2 channels=10 filters=18 size=5x7 {keys}")
    knobs = {"block_tile": "16x16x8", "waves": 4, "vector": 1, "sum_bits": 32}
    entry = {"algorithm": "winograd_mma", "specialize": "window", **knobs}
    usual = render(kernel_from_entry(problem, entry))
    always = dataclasses.replace(usual, text=usual.text.replace("if (IS_SPOILT)", "if (true)"))
    assert always.text != usual.text
    (ranking,) = tuned([candidate_set(problem, [always])], runnable("sim:sm_80"))
    assert [(x.outcome, x.detail) for x in ranking.measurements] == [(Outcome.OK, "")]


@pytest.mark.gpu
@pytest.mark.parametrize("odd", [float("inf"), float("nan"), -(2.0**30)])
def test_gpu_an_extreme_input_reaches_only_its_own_windows(odd):
    runnable("gpu")
    torch = module("torch")
    x, w = (torch.randint(-3, 4, y).float() for y in ((16, 128, 28, 28), (128, 128, 3, 3)))
    x[1, 3, 5:7, 5:7] = odd
    w[:, 3] = 0
    w[::2, 3, 1, 1], w[1::2, 3, 0, 2] = 1, -2
    windows = torch.nn.functional.unfold(x.double().cuda(), 3, padding=1)
    expected = (w.double().cuda().flatten(1) @ windows).view(x.shape).float()
    found = tilewright.conv(x.cuda(), w.cuda(), pad=1)
    torch.testing.assert_close(found, expected, rtol=1e-5, atol=0, equal_nan=True)
