"""tilewright.torch: the custom operators, and optimize."""

import contextlib
import copy
import importlib.util
import io
import logging
import sqlite3
from pathlib import Path

import pytest

from support import lacking, module, runnable
from tilewright.arrays.plans import plan_for
from tilewright.ops.problem import Problem
from tilewright.results.store import open_store

HAS_TORCH = importlib.util.find_spec("torch") is not None
if HAS_TORCH:
    import torch
    from torch import nn

    import tilewright.torch
    from tilewright.torch import race
    from tilewright.torch.layers import REPLACEMENTS, Replacement, kind_of
    from tilewright.torch.pooling.operators import pooling_of


@pytest.fixture(autouse=True)
def seeded_torch():
    if not HAS_TORCH:
        lacking("torch")
    torch.manual_seed(0)


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    runnable(request.param)
    return "cuda" if request.param == "gpu" else "cpu"


@pytest.fixture
def ours_wins(monkeypatch):
    monkeypatch.setattr(race, "race", lambda *_: race.Times(ours_us=1, theirs_us=2))


def image(*shape, device="cpu", last=True):
    """Small integers, so that there are ties and every sum is exact."""
    x = torch.randint(-4, 5, shape, device=device).float()
    return (x.movedim(1, -1).contiguous().movedim(-1, 1) if last else x).requires_grad_()


def swapped(model):
    return [name for name, layer in model.named_modules() if isinstance(layer, Replacement)]


def with_gradient(function, x):
    result = function(x)
    outputs = result if isinstance(result, tuple) else (result,)
    return (*outputs, *torch.autograd.grad(outputs[0].square().sum(), x))


def small_model():
    return nn.Sequential(
        nn.Conv2d(3, 8, 1),
        nn.BatchNorm2d(8),
        nn.MaxPool2d(3, 2, 1),
        nn.Dropout(),
        nn.AvgPool2d(2, divisor_override=3),
    ).to(memory_format=torch.channels_last)


LAYERS = {
    "max": (lambda: nn.MaxPool2d(3, 2, 1), (2, 8, 9, 10), True),
    "indices": (lambda: nn.MaxPool1d(3, 2, 1, 2, True, ceil_mode=True), (2, 3, 12), False),
    "avg": (lambda: nn.AvgPool3d(2, 1, 1, count_include_pad=False), (1, 4, 3, 4, 5), True),
    "adaptive": (lambda: nn.AdaptiveAvgPool2d((None, 3)), (2, 3, 4, 7), False),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layer_equals_pytorchs(name, device):
    make, shape, last = LAYERS[name]
    theirs, ours, x = make(), make(), image(*shape, device=device, last=last)
    ours.__class__ = REPLACEMENTS[type(theirs)]
    torch.testing.assert_close(with_gradient(ours.run, x), with_gradient(theirs, x))

    # What optimize tunes is what a step then asks for.
    plan_for.cache_clear()
    with_gradient(ours.run, x)
    place = tilewright.arrays.libraries.Operands.of([x]).views[0].place
    assert len([plan_for(problem, place) for problem in ours.problems(x)]) == 2
    assert plan_for.cache_info().misses == 2


@pytest.mark.parametrize(
    ("keywords", "last"),
    [
        ({"mode": "max", "window": 3, "stride": 2, "pad_left": 1, "pad_right": 1}, True),
        ({"mode": "avg", "output_size": (4, 3)}, False),
    ],
)
def test_opcheck(keywords, last, device):
    x, pooling = image(2, 8, 9, 10, device=device, last=last), pooling_of(2, **keywords)
    torch.library.opcheck(torch.ops.tilewright.pool.default, (x, *pooling))
    y, indices = torch.ops.tilewright.pool(x, *pooling.for_training())
    arguments = (y.detach().requires_grad_(), indices, list(x.shape), "nhwc" if last else "nchw")
    backward = torch.ops.tilewright.pool_backward.default
    torch.library.opcheck(backward, (*arguments, *pooling.for_training()))


def test_shape_function_agrees_with_the_runtime():
    for size in range(7, 13):
        for stride, left, right, ceil_mode in [(2, 0, 0, True), (3, 1, 4, True), (4, 2, 0, False)]:
            keywords = {"mode": "max", "window": 3, "stride": stride, "dilation": 2}
            keywords |= {"pad_left": left, "pad_right": right, "ceil_mode": ceil_mode}
            plane = {"op": "pool", "dtype": "fp32", "layout": "ncw", "channels": 1, "size": size}
            wanted = Problem.of(plane | keywords).outputs[0].shape[2:]
            assert pooling_of(1, **keywords).pooled_sizes([size]) == list(wanted)


def test_second_derivative():
    def penalty_gradient(function):
        (dx,) = torch.autograd.grad(function(x).pow(3).sum(), x, create_graph=True)
        return torch.autograd.grad(dx.square().sum(), x)

    x = image(2, 8, 9, 10)
    ours = penalty_gradient(lambda x: tilewright.torch.pool(x, "max", 3, stride=2, pad=1))
    torch.testing.assert_close(ours, penalty_gradient(nn.MaxPool2d(3, 2, 1)))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"mode": "sum", "window": 2}, "mode must be one of"),
        ({"mode": "max", "window": (2, 2, 2)}, "window must be a whole number, or 2"),
        ({"mode": "max", "window": 11}, "the window spans 11"),
        ({"mode": "max"}, "window is missing"),
        ({"mode": "max", "window": 2, "pad": 1, "pad_left": 0}, "conflicts"),
    ],
)
def test_bad_arguments(keywords, message):
    with pytest.raises(ValueError, match=message):
        tilewright.torch.pool(image(2, 8, 9, 10), **keywords)


@pytest.mark.filterwarnings("ignore:`torch.jit.trace` is deprecated")
def test_tracers_and_batched_gradients_get_the_registered_operator():
    from torch.fx.experimental.proxy_tensor import make_fx

    def pooled(x):
        return tilewright.torch.pool(x, "max", 3, stride=2, pad=1)

    x, other = image(2, 8, 9, 10), image(2, 8, 9, 10)
    wanted = nn.MaxPool2d(3, 2, 1)(other)
    traces = [make_fx(pooled)(x)]
    if hasattr(torch.jit, "trace"):  # PyTorch 2.16 has none.
        traces.append(torch.jit.trace(pooled, x, check_trace=False))
    for traced in traces:
        torch.testing.assert_close(traced(other), wanted)
    assert pooled(x.to("meta")).shape == wanted.shape

    dys = torch.randint(-4, 5, (3, *wanted.shape)).float()
    ours, theirs = (
        torch.autograd.grad(y, other, dys, is_grads_batched=True) for y in (pooled(other), wanted)
    )
    torch.testing.assert_close(ours, theirs)


def test_optimize_tunes_swaps_and_leaves_the_rest(ours_wins, caplog):
    model, x = small_model(), image(2, 3, 9, 10)
    before, random_state = copy.deepcopy(model), torch.get_rng_state()
    with caplog.at_level(logging.INFO, "tilewright.torch"):
        assert tilewright.torch.optimize(model, x, candidates=1) is model
    assert "2" in swapped(model)
    assert "4: kept, because it has a divisor_override" in caplog.text
    assert torch.equal(torch.get_rng_state(), random_state)
    torch.testing.assert_close(model.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert all(weight.grad is None for weight in model.parameters())
    with open_store(Path("tilewright.db"), create=False) as store:
        assert {"2.pool", "2.pool_bwd"} <= {problem.label for problem in store.problems()}

    file = io.BytesIO()
    torch.save(model.eval(), file)
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    assert swapped(loaded) == swapped(model)
    torch.testing.assert_close(with_gradient(loaded, x), with_gradient(before.eval(), x))


def test_a_spent_budget_still_gives_each_problem_its_best_guess(ours_wins):
    with torch.no_grad():
        layer = tilewright.torch.optimize(nn.MaxPool2d(3, 2, 1), image(2, 8, 9, 10), budget=1e-6)
    assert swapped(layer) == [""]
    with contextlib.closing(sqlite3.connect("tilewright.db")) as store:
        assert store.execute("SELECT outcome FROM measurements").fetchall() == [("ok",)]
    with pytest.raises(ValueError, match="budget must be"):
        tilewright.torch.optimize(layer, image(2, 8, 9, 10), budget=0)


def test_only_a_faster_layer_is_swapped(monkeypatch):
    layer, x = nn.MaxPool2d(3, 2, 1), image(2, 8, 9, 10)
    for ours_us, wanted in [(99, []), (90, [""]), (120, [])]:
        monkeypatch.setattr(race, "race", lambda *_, us=ours_us: race.Times(us, 100))
        assert swapped(tilewright.torch.optimize(layer, (x,), candidates=0)) == wanted


def test_a_wrong_layer_is_not_swapped(ours_wins, monkeypatch):
    monkeypatch.setattr(REPLACEMENTS[nn.MaxPool2d], "mode", "min")
    layer = tilewright.torch.optimize(nn.MaxPool2d(3, 2, 1), image(2, 8, 9, 10), candidates=0)
    assert type(layer) is nn.MaxPool2d


def test_other_inputs_stay_with_pytorch(ours_wins, monkeypatch):
    layer = tilewright.torch.optimize(nn.MaxPool2d(3, 2, 1), image(2, 8, 9, 10), candidates=0)
    monkeypatch.setattr(type(layer), "run", lambda *_: "ours")
    assert layer(image(5, 8, 9, 10)) == "ours"
    for x in (image(2, 8, 9, 10).double(), image(8, 9, 10), image(2, 8, 9, 10, last=False)):
        assert torch.equal(layer(x), nn.functional.max_pool2d(x, 3, 2, 1))


@pytest.mark.filterwarnings("ignore:.*torch.jit.script:DeprecationWarning")
def test_forward_mode_and_transforms_stay_with_pytorch(ours_wins):
    def derivatives(layer):
        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(layer(forward_ad.make_dual(x, x))).tangent
        return tangent, torch.func.grad(lambda x: layer(x).sum())(x)

    forward_ad, x = torch.autograd.forward_ad, image(2, 8, 9, 10)
    ours = tilewright.torch.optimize(nn.MaxPool2d(3, 2, 1), x, candidates=0)
    torch.testing.assert_close(derivatives(ours), derivatives(nn.MaxPool2d(3, 2, 1)))
    with pytest.raises(ValueError, match="no forward-mode derivative"):
        torch.func.jvp(lambda x: tilewright.torch.pool(x, "max", 2), (x,), (x,))


def test_compiles_without_a_break(ours_wins, device):
    def spy(graph, inputs):
        graphs.append(graph.code)
        return torch._dynamo.lookup_backend(backend)(graph, inputs)

    graphs, backend = [], "aot_eager" if device == "cpu" else "inductor"
    theirs, x = nn.MaxPool2d(3, 2, 1), image(2, 8, 9, 10, device=device)
    ours = tilewright.torch.optimize(copy.copy(theirs), x, candidates=0)
    assert kind_of(x) in ours.kinds
    compiled = torch.compile(ours, backend=spy, fullgraph=True, dynamic=True)
    for each in (x, image(3, 8, 9, 10, device=device)):
        torch.testing.assert_close(with_gradient(compiled, each), with_gradient(theirs, each))
    assert len(graphs) == 1
    assert "tilewright.pool" in graphs[0]


@pytest.mark.gpu
def test_cuda_graph():
    runnable("gpu")
    x = image(2, 8, 9, 10, device="cuda")

    def step():
        return with_gradient(lambda x: tilewright.torch.pool(x, "max", 3, stride=2, pad=1), x)

    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        results = step()
    fresh = image(2, 8, 9, 10, device="cuda")
    x.data.copy_(fresh)
    graph.replay()
    torch.testing.assert_close(results, with_gradient(nn.MaxPool2d(3, 2, 1), fresh))


def torchvision_model(name):
    options = {"init_weights": True, "aux_logits": False, "dropout": 0}
    get_model = module("torchvision").models.get_model
    model = get_model(name, num_classes=10, **(options if name == "googlenet" else {}))
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):  # GoogLeNet's own are so small that its signal dies.
            nn.init.kaiming_normal_(
                layer.weight, mode="fan_in" if name == "googlenet" else "fan_out"
            )
    x = torch.randn(4, 3, 64, 64)
    return (each.to(memory_format=torch.channels_last) for each in (model, x))


def output_and_gradients(model, x):
    y = model(x)
    gradients = torch.autograd.grad(y.float().square().mean(), list(model.parameters()))
    return y.double(), torch.cat([each.flatten().double() for each in gradients])


@pytest.mark.long
def test_swapped_pooling_leaves_a_model_as_it_was(ours_wins, monkeypatch):
    monkeypatch.delitem(REPLACEMENTS, nn.Conv2d)
    monkeypatch.delitem(REPLACEMENTS, nn.Linear)
    model, x = torchvision_model("resnet50")
    before = output_and_gradients(model, x)
    assert swapped(tilewright.torch.optimize(model, x, candidates=0)) == ["maxpool", "avgpool"]
    for ours, theirs in zip(output_and_gradients(model, x), before, strict=True):
        assert (ours - theirs).norm() <= 1e-4 * theirs.norm()


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["resnet50", "googlenet"])
def test_swapped_model_rounds_no_worse_than_pytorch(name, ours_wins):
    runnable("gpu")
    model, x = (each.to("cuda", torch.float16) for each in torchvision_model(name))
    # In training, batch norms over so few values would magnify rounding until it hid a fault.
    model.eval()
    exact = output_and_gradients(copy.deepcopy(model).double(), x.double())
    before = output_and_gradients(model, x)
    tilewright.torch.optimize(model, x, candidates=0)
    assert len(swapped(model)) > 50
    for ours, theirs, right in zip(output_and_gradients(model, x), before, exact, strict=True):
        assert (ours - right).norm() <= 3 * (theirs - right).norm() <= 0.3 * right.norm()
