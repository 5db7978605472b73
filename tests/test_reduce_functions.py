"""Reduction problems, and tilewright.reduce against NumPy."""

import ml_dtypes
import numpy as np
import pytest

import tilewright
from support import json_lines, module, runnable, write
from support import tilewright as command
from tilewright.arrays.libraries import Operands
from tilewright.arrays.reduce import reduce_problem
from tilewright.ops.problem import Problem, settings_of

X = np.random.default_rng(0).integers(-9, 10, (4, 6, 5, 16)).astype(np.float32)
NUMPY = {
    "sum": np.sum,
    "mean": np.mean,
    "prod": np.prod,
    "min": np.min,
    "max": np.max,
    "amax": lambda x, axes: np.abs(x).max(axes),
    "norm1": lambda x, axes: np.abs(x).sum(axes),
    "norm2": lambda x, axes: np.sqrt(np.square(x).sum(axes)),
}


def problem(text):
    return Problem.parse(f"op=reduce dtype=fp16 mode=sum {text}")


def test_problems_that_mean_the_same_are_equal():
    assert problem("shape=2x3x4 axes=-1,0") == problem("shape=2x3x4 axes=0,2 keepdims=false")
    assert problem("shape=2x3") == problem("shape=2x3 axes=1,0 strides=3,1")
    assert Problem.parse(problem("shape=2x0x4 axes=-2").text).outputs[0].shape == (2, 4)


@pytest.mark.parametrize(
    ("text", "kept_axes", "reduced_axes", "reduced_run", "kept_run"),
    [
        ("shape=2x3x4x5 axes=2,3", 1, 1, 20, 1),
        ("shape=2x3x1x5 axes=0,2", 1, 1, 1, 15),
        ("shape=3x4x1x5x3 axes=0,3", 2, 2, 1, 3),
        ("shape=2x3x4 strides=1,2,6", 1, 1, 24, 1),
        ("shape=2x8x3x3 strides=72,1,24,8 axes=2,3", 2, 1, 1, 8),
    ],
)
def test_axes_are_merged(text, kept_axes, reduced_axes, reduced_run, kept_run):
    facts = problem(text).facts
    assert (facts["kept_axes"], facts["reduced_axes"]) == (kept_axes, reduced_axes)
    assert (facts["reduced_run"], facts["kept_run"]) == (reduced_run, kept_run)


@pytest.mark.parametrize("mode", NUMPY)
def test_each_mode(mode):
    expected = NUMPY[mode](X.astype(float), (0, 2))
    np.testing.assert_allclose(tilewright.reduce(X, mode=mode, axes=[0, 2]), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "x",
    [X.transpose(0, 3, 1, 2), X[:, 1:, ::2, 3:], X[::-1], np.broadcast_to(X[:1, :, :1], X.shape)],
)
def test_index_of_a_view_is_row_major_among_its_axes(x):
    y, index = tilewright.reduce(x, "max", (-1, 0), index=True, keepdims=True)
    rows = x.transpose(1, 2, 0, 3).reshape(*x.shape[1:3], -1)
    np.testing.assert_array_equal(y, x.max((0, 3), keepdims=True), strict=True)
    np.testing.assert_array_equal(index[0, :, :, 0], rows.argmax(-1))


def test_scalars():
    assert tilewright.reduce(X, "sum").shape == ()
    assert tilewright.reduce(X, "sum") == X.sum()
    assert tilewright.reduce(np.array(3, ml_dtypes.bfloat16), "sum", keepdims=True).shape == ()


def test_twenty_million_ones_sum_exactly():
    ones = np.ones(20_000_000, np.float32)
    assert tilewright.reduce(ones, "sum") == ones.size
    assert tilewright.reduce(ones[:, None], "sum", 0).tolist() == [ones.size]


def test_empty_axes():
    nothing = np.zeros((2, 0), np.float32)
    results = [tilewright.reduce(nothing, mode, 1)[1] for mode in ("sum", "norm2", "prod", "mean")]
    np.testing.assert_array_equal(results, [0, 0, 1, np.nan])
    assert tilewright.reduce(nothing, "max", 0).shape == (0,)


def test_int8():
    total = tilewright.reduce(np.full(1_000_001, 127, np.int8), "sum")
    assert (total.dtype, total) == (np.int32, 127_000_127)
    halves = np.array([[0, 1], [1, 2], [-2, -3], [-1, -2]], np.int8)
    assert tilewright.reduce(halves, "mean", 1).tolist() == [0, 2, -2, -2]
    assert tilewright.reduce(np.array([127, -128], np.int8), "amax", index=True) == (127, 1)


def test_skipped_nan():
    x = np.array([[np.nan, -np.inf], [np.nan, np.nan], [1, np.nan]], np.float32)
    y, index = tilewright.reduce(x, "max", 1, index=True, propagate_nan=False)
    assert (y.tolist(), index.tolist()) == ([-np.inf, -np.inf, 1], [1, -1, 0])


def test_indices_widen_by_themselves():
    (view,) = Operands.of([np.broadcast_to(np.int8(0), (2**16, 2**16))]).views
    assert reduce_problem(view, settings_of(mode="max", index=True)).outputs[1].dtype == "int64"


@pytest.mark.parametrize(
    ("x", "arguments", "message"),
    [
        (X, {"mode": "median"}, "mode must be one of sum, mean"),
        (X, {"mode": "sum", "axes": 4}, "no axis 4 in a shape of rank 4"),
        (X, {"mode": "sum", "axes": [1, -3]}, "axis 1 is listed twice"),
        (X, {"mode": "sum", "axes": []}, "axes must be up to eight whole numbers"),
        (X, {"mode": "sum", "index": True}, "sum has no index"),
        (X, {"mode": "mean", "propagate_nan": False}, "mean keeps it"),
        (X[:0], {"mode": "amax"}, "axis 0 is empty, so it has no amax"),
        (X.astype(np.int8), {"mode": "prod"}, "but no prod"),
        (X.reshape([1] * 8 + [-1]), {"mode": "sum"}, "shape must be up to eight"),
        (
            np.broadcast_to(np.int8(0), 2**31 + 1),
            {"mode": "max", "index": True, "index_dtype": "int32"},
            "do not fit int32",
        ),
    ],
)
def test_bad_argument(x, arguments, message):
    with pytest.raises(ValueError, match=message):
        tilewright.reduce(x, **arguments)


@pytest.mark.long
def test_pytorch_agrees_in_compare():
    module("torch")
    config = write("""\
op: reduce
problems:
  - {dtype: fp32, shape: [4, 5, 16], axes: [0, 2], mode: prod}
  - {dtype: fp32, shape: [4, 5, 16], axes: [0, 2], mode: amax}
  - {dtype: fp32, shape: [4, 5, 16], axes: [0, 2], mode: max, index: true, keepdims: true}
""")
    rows = json_lines(command("compare", config, "--target", "cpu", "--peers", "eager", "--json"))
    assert [list(row["peers"]) for row in rows] == [["eager"]] * 3


@pytest.mark.gpu
def test_gpu_finds_a_winner_past_32_bits():
    runnable("gpu")
    torch = module("torch")
    x = torch.zeros(2**32 + 77, dtype=torch.int8, device="cuda")
    x[-1] = 1
    for view in (x, x[1:]):  # The second is not aligned, and goes to the generic kernel.
        value, index = tilewright.reduce(view, "max", index=True)
        assert (value.item(), index.item()) == (1, len(view) - 1)


@pytest.mark.gpu
def test_gpu_sums_are_exact_and_repeat():
    runnable("gpu")
    torch = module("torch")
    assert tilewright.reduce(torch.ones(20_000_000, device="cuda"), "sum").item() == 20_000_000
    x = torch.randn(20_000_000, device="cuda")
    assert len({tilewright.reduce(x, "sum").item() for _ in range(50)}) == 1
