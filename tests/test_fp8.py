"""The four fp8 types: every value, the ties and overflow, and AMD's instructions for them."""

import re

import ml_dtypes
import numpy as np
import pytest

import tilewright
from support import compilable, module, runnable
from test_compile import amd_listing
from test_conv_gpu import guess
from tilewright.arrays.libraries import LONG_NAMES
from tilewright.config.load import load_config
from tilewright.ops.problem import Problem
from tilewright.resources import ROOT

NAMES = ["fp8_e4m3", "fp8_e5m2", "fp8_e4m3fnuz", "fp8_e5m2fnuz"]


def every_value(name):
    return np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, LONG_NAMES[name]))


def gemm_on_the_gpu(a, b, epilogue=(), **options):
    torch = module("torch")

    def sent(x):
        return torch.tensor(x.view(np.uint8), device="cuda").view(getattr(torch, x.dtype.name))

    steps = [(step, sent(tensor)) for step, tensor in epilogue]
    result = tilewright.gemm(sent(a.copy()), sent(b.copy()), epilogue=steps, **options)
    return result.view(torch.uint8).cpu().numpy().view(str(result.dtype).removeprefix("torch."))


@pytest.fixture(params=["cpu", "gpu"])
def gemm(request):
    return gemm_on_the_gpu if request.param == "gpu" else tilewright.gemm


@pytest.mark.long
@pytest.mark.parametrize("name", NAMES)
def test_every_value_is_read(name, gemm):
    """In a vector as B, and singly as A."""
    values = every_value(name)
    one = np.ones((1, 1), values.dtype)
    for a, b in [(one, values[None]), (values[:, None], one)]:
        result = gemm(a, b, output_dtype="fp32")
        np.testing.assert_array_equal(result.ravel(), values.astype(np.float32))


@pytest.mark.parametrize("name", NAMES)
def test_results_round_to_even_and_saturate(name, gemm):
    dtype = every_value(name).dtype
    exact = every_value(name).astype(np.float32)
    finite = np.unique(exact[np.isfinite(exact)])
    ties = (finite[1:] + finite[:-1]) / 2
    beyond = np.float32([1.01, 1.2, 2, 1e30, np.inf]) * finite[-1]
    near = [np.nextafter(ties, np.float32(way)) for way in (-np.inf, np.inf)]
    values = np.concatenate([finite, ties, *near, beyond, -beyond, np.float32([np.nan, 1e-42])])
    ones = np.ones((1, len(values)), dtype)
    result = gemm(ones[:, :1], ones, epilogue=[("scale", values)], output_dtype=name)
    wanted = np.clip(values, finite[0], finite[-1]).astype(dtype)
    assert result.dtype == dtype
    np.testing.assert_array_equal(result[0].astype(np.float32), wanted.astype(np.float32))


@pytest.mark.gpu
def test_sums_are_as_exact_as_those_of_cublas():
    if runnable("gpu").chip != "sm_90":
        pytest.skip("for want of a Hopper GPU")
    torch = module("torch")
    torch.manual_seed(0)
    one = torch.ones((), device="cuda")
    for entry in load_config(ROOT / "configs/problems/gemm_fp8.yaml").problems[:4]:
        m, n, k = (entry.problem.facts[x] for x in "mnk")
        a, b = (torch.randn(x, k, device="cuda").to(torch.float8_e4m3fn) for x in (m, n))
        exact = a.double() @ b.double().T
        for name, dtype in (("fp32", torch.float32), ("bf16", torch.bfloat16)):
            ours = tilewright.gemm(a, b.T, epilogue=[("alpha", 1.0)], output_dtype=name)
            theirs = torch._scaled_mm(a, b.T, one, one, out_dtype=dtype, use_fast_accum=False)
            errors = [((x - exact).norm() / exact.norm()).item() for x in (ours, theirs)]
            print(entry.id, name, *errors)
            assert errors[0] <= 1.001 * errors[1]


@pytest.mark.long
@pytest.mark.parametrize("chip", ["gfx942", "gfx950", "gfx1201"])
def test_amd_multiplies_its_own_types_as_they_are(chip):
    target, kernels = compilable(f"hip:{chip}"), {}
    for name in NAMES:
        problem = Problem.parse(
            f"op=gemm layout=rc m=4096 n=4096 k=4096 dtype={name} epilogue=alpha"
        )
        is_native = name.endswith("fnuz") == (chip == "gfx942")
        kernels[guess(problem, target)] = (
            ("fp8" if "e4m3" in name else "bf8") if is_native else "bf16"
        )
    bodies, scratch = amd_listing(target, kernels)
    assert not any(scratch)
    for kernel, operand in kernels.items():
        assert set(
            re.findall(r"v_(?:mfma|wmma)_f32_\d+x\d+x\d+_([a-z]+\d+)", bodies[kernel.name])
        ) == {operand}
