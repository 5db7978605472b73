"""tilewright.conv and tilewright.gemm, their problems, and their layers in tilewright.torch."""

import copy

import numpy as np
import pytest

import tilewright
from support import json_lines, module, runnable, write
from support import tilewright as command
from tilewright.arrays.libraries import Operands
from tilewright.arrays.plans import plan_for
from tilewright.config.shipped import shipped_candidates
from tilewright.ops.problem import Problem, ProblemError
from tilewright.targets import Target

CONV = "op=conv dtype=fp16 layout=nhwc channels=8 filters=12 size=9x9 window=3"


def integers(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).integers(-4, 5, shape).astype(dtype)


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    runnable(request.param)
    module("torch")
    module("tilewright.torch")
    return "cuda" if request.param == "gpu" else "cpu"


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("groups=3", "3 groups do not divide 8 channels"),
        ("groups=8", "8 groups do not divide 12 filters"),
        ("dilation=5", "the window spans 11 on axis H"),
        ("weight_layout=ncw", "weight_layout ncw has another number of axes"),
        ("dtype=int8 activation=gelu", "only steps are bias, add and relu, not gelu"),
        ("size=99999999x99999999", "the limit is 2\\^52"),
    ],
)
def test_invalid_problem(extra, message):
    with pytest.raises(ProblemError, match=message):
        Problem.parse(f"{CONV} {extra}")


def test_problems_that_mean_the_same_are_equal():
    plain = Problem.parse(CONV)
    assert plain == Problem.parse(f"{CONV} stride=1 groups=1 bias=no output_layout=nhwc")
    assert plain != Problem.parse(f"{CONV} weight_layout=nchw")
    assert Problem.parse(f"{CONV} window=1") == Problem.parse(f"{CONV} window=1 weight_layout=nchw")
    assert Problem.parse(f"{CONV} groups=4").operations == 2 * (12 * 7 * 7) * 9 * 2


@pytest.mark.parametrize("name", ["cpu:avx2", "cpu:portable", "hip:gfx942", "hip:gfx1100", "cuda"])
def test_untuned_problems_get_a_fast_kernel(name):
    conv = ["", "layout=nchw", "dtype=int8", "dtype=fp32 channels=3", "groups=4", "window=1"]
    conv += ["weight_layout=nchw output_layout=nchw", "layout=nwc size=4000 window=129 batch=64"]
    sizes = ["m=1 n=4096 k=9000", "m=1001 n=999 k=77", "m=4096 n=4096 k=4096", "m=3 n=1 k=1"]
    texts = [f"{CONV} {extra}" for extra in conv] + [
        f"op=gemm dtype={dtype} layout={layout} {size}"
        for dtype, layout in [("fp16", "rc"), ("bf16", "cr"), ("fp32", "rr"), ("int8", "cc")]
        for size in sizes
    ]
    for text in texts:
        assert (
            next(shipped_candidates(Problem.parse(text), Target.named(name))).algorithm != "generic"
        )


def test_conv_of_a_view_keeps_its_layout():
    x = np.moveaxis(integers(2, 9, 7, 16), -1, 1)[:, 4:12]
    w, bias = integers(6, 8, 2, 3), integers(6)
    y = tilewright.conv(x, w, bias=bias, stride=(2, 1), pad_left=(1, 0), activation="relu")
    padded = np.pad(x, [(0, 0), (0, 0), (1, 0), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 3), axis=(2, 3))[:, :, ::2]
    wanted = np.einsum("nchwyx,kcyx->nkhw", windows, w) + bias[:, None, None]
    np.testing.assert_array_equal(y, wanted.clip(0))
    assert y.strides[1] == y.itemsize


def test_int8_gemm_is_exact_beyond_fp32():
    a, b = np.full((3, 5001), 127, np.int8), np.full((7, 5001), -127, np.int8).T
    c = tilewright.gemm(a, b, np.arange(7, dtype=np.int32))
    assert (c.dtype, c.tolist()) == (np.int32, [list(range(-127 * 127 * 5001, 0)[:7])] * 3)


def test_empty_products():
    bias = integers(4)
    assert tilewright.gemm(integers(3, 0), integers(0, 4), bias).tolist() == [bias.tolist()] * 3
    assert tilewright.gemm(integers(0, 0), integers(0, 4), bias).shape == (0, 4)
    assert tilewright.conv(integers(0, 2, 5), integers(3, 2, 2)).shape == (0, 3, 4)


@pytest.mark.parametrize(
    ("function", "shapes", "message"),
    [
        ("conv", [(1, 4, 5), (2, 3, 2)], r"w has shape \(2, 3, 2\), but must have \(2, 4, 2\)"),
        ("conv", [(1, 4, 5), (2, 4, 2, 2)], "x has 3 axes, and so must w"),
        ("conv", [(1, 4, 5), (2, 4, 2), (3,)], "bias has shape"),
        ("gemm", [(2, 3), (4, 5)], "b has shape"),
        ("gemm", [(1, 2, 3, 4), (4, 5)], "a must be a matrix"),
    ],
)
def test_bad_shapes(function, shapes, message):
    with pytest.raises(ValueError, match=message):
        getattr(tilewright, function)(*(integers(*shape) for shape in shapes))


def test_mixed_types():
    with pytest.raises(ValueError, match="b is fp16, but must be fp32"):
        tilewright.gemm(integers(2, 3), integers(3, 2, dtype=np.float16))


@pytest.mark.long
def test_peers_agree():
    module("torch")
    config = write("""\
problems:
  - {op: conv, dtype: fp32, layout: nwc, output_layout: ncw, channels: 4, filters: 6, groups: 2,
     size: 9, window: 3, pad_left: 2, bias: true, activation: gelu}
  - {op: gemm, dtype: fp32, layout: cr, m: 5, n: 6, k: 7, bias: true, activation: silu}
""")
    options = ("--target", "cpu", "--untuned", "--peers", "eager", "--json")
    rows = json_lines(command("compare", config, *options))
    assert [list(row["peers"]) for row in rows] == [["eager"]] * 2


def whole_numbers(torch, *shape, device):
    return torch.tensor(integers(*shape), device=device, requires_grad=True)


LAYERS = {
    "same": (lambda nn: nn.Conv1d(4, 6, 4, padding="same", groups=2), (2, 4, 9)),
    "strided": (lambda nn: nn.Conv2d(4, 8, 3, 2, (1, 0), (1, 2), bias=False), (2, 4, 7, 9)),
    "linear": (lambda nn: nn.Linear(12, 5), (2, 3, 12)),
}


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", LAYERS)
def test_layer_equals_pytorchs(name, device):
    torch, (make, shape) = module("torch"), LAYERS[name]
    theirs = make(torch.nn).to(device, memory_format=torch.channels_last)
    for weight in theirs.parameters():
        weight.data.copy_(whole_numbers(torch, *weight.shape, device=device))
    ours, x = copy.copy(theirs), whole_numbers(torch, *shape, device=device)
    ours.__class__ = tilewright.torch.layers.REPLACEMENTS[type(theirs)]

    def step(forward):
        y = forward(x)
        return y, *torch.autograd.grad(y.sum() + y[0].sum(), [x, *theirs.parameters()])

    plan_for.cache_clear()
    own, other = step(ours.run), step(theirs)
    torch.testing.assert_close(own, other)
    assert own[0].stride() == other[0].stride()
    # What optimize tunes is what the step asked for.
    place = Operands.of([x]).views[0].place
    assert len({plan_for(problem, place) for problem in ours.problems(x)}) == 3
    assert plan_for.cache_info().misses == 3


@pytest.mark.parametrize("activation", ["relu", "gelu", "silu"])
def test_fused_activation_and_its_gradient(activation, device):
    torch = module("torch")
    a, b = whole_numbers(torch, 5, 6, device=device), whole_numbers(torch, 6, 7, device=device)
    ours = tilewright.torch.gemm(a / 4, b, activation=activation)
    theirs = getattr(torch.nn.functional, activation)(a / 4 @ b)
    results = [(c, *torch.autograd.grad(c.square().sum(), (a, b))) for c in (ours, theirs)]
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


@pytest.mark.long
@pytest.mark.parametrize("step", ["silu", "sigmoid"])
def test_a_gate_far_from_zero(step, device):
    torch = module("torch")
    sizes = torch.tensor([0, 1e-30, 0.5, 17, 80, 88, 89, 200, 3e38, torch.inf, torch.nan])
    x = torch.cat([sizes, -sizes]).view(-1, 1).to(device)
    ours = tilewright.gemm(x, x.new_ones(1, 1), epilogue=[step])
    wanted = getattr(torch.nn.functional, step)(x.double()).float()
    torch.testing.assert_close(ours, wanted, rtol=1e-5, atol=1e-35, equal_nan=True)


@pytest.mark.long
def test_opcheck(device):
    torch = module("torch")
    x, w, bias, a, b = (
        whole_numbers(torch, *shape, device=device)
        for shape in [(2, 4, 9), (6, 2, 4), (6,), (5, 6), (6, 7)]
    )
    torch.library.opcheck(
        torch.ops.tilewright.conv.default, (x, w, bias, [1], [1], [1], [2], 2, "none")
    )
    torch.library.opcheck(torch.ops.tilewright.gemm.default, (a, b, None, "relu"))


@pytest.mark.long
def test_autocast_and_compile(device):
    torch = module("torch")
    x, w = (
        whole_numbers(torch, 2, 4, 9, device=device),
        whole_numbers(torch, 6, 4, 3, device=device),
    )
    compiled = torch.compile(tilewright.torch.conv, backend="aot_eager", fullgraph=True)
    with torch.autocast(device, torch.bfloat16):
        ours, theirs = compiled(x, w, pad=1), torch.nn.functional.conv1d(x, w, padding=1)
    results = [(y, *torch.autograd.grad(y.sum(), (x, w))) for y in (ours, theirs)]
    torch.testing.assert_close(*results)


@pytest.mark.long
def test_optimize_swaps_convolutions_and_linear_layers(device, monkeypatch):
    torch, race = module("torch"), module("tilewright.torch.race")
    monkeypatch.setattr(race, "race", lambda *_: race.Times(ours_us=1, theirs_us=2))
    model = torch.nn.Sequential(torch.nn.Conv1d(4, 6, 3, padding=1), torch.nn.Linear(9, 5))
    model, x = model.to(device), whole_numbers(torch, 2, 4, 9, device=device)
    before = model(x)
    tilewright.torch.optimize(model, x, candidates=0)
    assert [type(layer).__name__ for layer in model] == ["TilewrightConv1d", "TilewrightLinear"]
    torch.testing.assert_close(model(x), before, rtol=0, atol=1e-2 if device == "cuda" else 1e-5)


def test_forward_mode_is_refused():
    torch, gemm = module("torch"), module("tilewright.torch").gemm
    forward, a = torch.autograd.forward_ad, torch.ones(2, 2)
    for product in (gemm, lambda a, b: torch.ops.tilewright.gemm(a, b, None, "none")):
        with forward.dual_level():
            assert torch.equal(product(a, a), a @ a)
            with pytest.raises(ValueError, match="no forward-mode derivative"):
                product(a, forward.make_dual(a, a))
        with pytest.raises(ValueError, match="no forward-mode derivative"):
            torch.func.jvp(product, (a, a), (a, a))
