"""After optimize, a model does all that it did before."""

import copy
import logging

import pytest

from support import module

torch = module("torch")
ours = module("tilewright.torch")
race = module("tilewright.torch.race")
Replacement = module("tilewright.torch.layers").Replacement
prune = module("torch.nn.utils.prune")
nn = torch.nn

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture(autouse=True)
def ours_wins(monkeypatch, generic_only):
    torch.manual_seed(0)
    monkeypatch.setattr(race, "race", lambda *_: race.Times(ours_us=1, theirs_us=2))
    monkeypatch.setattr("tilewright.torch.optimizer.choose_anew", lambda *_: None)


def optimized(model, example):
    return ours.optimize(model, example, candidates=0)


def swapped(model):
    return [name for name, layer in model.named_modules() if isinstance(layer, Replacement)]


@pytest.fixture
def models():
    """One that is swapped throughout, its original, and an input."""
    layers = [nn.Conv2d(4, 4, 3, padding=1), nn.MaxPool2d(2), nn.AvgPool2d(2), nn.Linear(2, 3)]
    plain, x = nn.Sequential(*layers).eval(), torch.randn(2, 4, 8, 8)
    model = optimized(copy.deepcopy(plain), x)
    assert len(swapped(model)) == 4
    return model, plain, x


def test_restore(models):
    model, plain, x = models
    assert ours.restore(model) is model
    for layer, original in zip(model, plain, strict=True):
        assert (type(layer), vars(layer).keys()) == (type(original), vars(original).keys())
    assert torch.equal(model(x), plain(x))
    with pytest.raises(ValueError, match=r"expected a torch\.nn\.Module, not Tensor"):
        ours.restore(x)


@pytest.mark.parametrize(
    ("number", "name", "value"),
    [(0, "padding_mode", "circular"), (0, "padding", (2, 2)), (2, "divisor_override", 1)],
)
def test_a_later_setting_is_heeded(models, number, name, value):
    model, plain, x = models
    before = model[number](given := model[:number](x))
    for each in (model, plain):
        setattr(each[number], name, value)
    torch.testing.assert_close(model[number](given), plain[number](given))
    assert not torch.equal(model[number](given), before)


def test_a_setting_that_we_lack_keeps_the_layer(caplog):
    with caplog.at_level(logging.INFO, "tilewright.torch"):
        layer = optimized(nn.Conv1d(2, 2, 3, padding_mode="reflect"), torch.ones(1, 2, 5))
    assert not swapped(layer)
    assert "kept, because its padding_mode is reflect" in caplog.text


def test_a_later_parametrization_is_computed_once_a_call(models):
    model, plain, x = models
    for each in (model, plain):
        torch.manual_seed(1)
        nn.utils.parametrizations.spectral_norm(each.train()[0], n_power_iterations=1)(x)
    torch.testing.assert_close(model.state_dict(), plain.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("tool", ["fx", "script", "trace", "export"])
def test_what_is_traced_has_only_pytorchs_operators(models, tool):
    model, plain, x = models
    traced = {
        "fx": lambda: torch.fx.symbolic_trace(model),
        "script": lambda: torch.jit.script(model),
        "trace": lambda: torch.jit.trace(model, x),
        "export": lambda: torch.export.export(model, (x,)).module(),
    }[tool]()
    graph = str(getattr(traced, "inlined_graph", traced.graph))
    assert "conv" in graph
    assert "tilewright::" not in graph
    assert "ops.tilewright" not in graph
    torch.testing.assert_close(traced(-x), plain(-x))


@pytest.mark.long
@pytest.mark.parametrize("dynamo", [False, True])
def test_onnx(models, dynamo):
    onnx, (model, _, x) = module("onnx"), models
    if dynamo:
        module("onnxscript")
    torch.onnx.export(model, (x,), "net.onnx", dynamo=dynamo, verbose=False)
    nodes = onnx.load("net.onnx").graph.node
    assert {"Conv", "MaxPool", "AveragePool"} <= {node.op_type for node in nodes}
    assert not any(node.domain for node in nodes)


@pytest.mark.long
def test_it_compiles_as_one_graph(models):
    (model, plain, x), graphs = models, []
    compiled = torch.compile(model, backend=lambda g, _: graphs.append(g) or g, fullgraph=True)
    torch.testing.assert_close(compiled(x), plain(x))
    assert graphs[0].code.count("torch.ops.tilewright.") == 4


@pytest.mark.parametrize(
    "wrap",
    [nn.utils.weight_norm, nn.utils.spectral_norm, lambda x: prune.l1_unstructured(x, "weight", 9)],
)
def test_weights_that_a_hook_computes(wrap):
    def trained(prepare):
        torch.manual_seed(1)
        layer = wrap(nn.Conv1d(4, 6, 3))
        weight = layer.weight
        assert prepare(layer).weight is weight
        optimizer = torch.optim.SGD(layer.parameters(), 0.1)
        for _ in range(2):
            optimizer.zero_grad()
            layer(x).square().mean().backward()
            optimizer.step()
        return layer

    x = torch.randn(2, 4, 10)
    layer, plain = trained(lambda layer: optimized(layer, x)), trained(lambda layer: layer)
    assert swapped(layer)
    torch.testing.assert_close(layer.state_dict(), plain.state_dict())


def test_lazy_layers():
    model = optimized(nn.Sequential(nn.LazyConv1d(6, 3), nn.LazyBatchNorm1d()), torch.ones(2, 4, 9))
    assert swapped(model) == ["0"]
    torch.testing.assert_close(model[1].state_dict(), nn.BatchNorm1d(6).state_dict())
    assert not model[1]._forward_pre_hooks


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_a_transformer_is_swapped_only_where_it_calls_its_layers():
    def encoded():
        return model(**example)[~padding]

    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True)
    model, padding = nn.TransformerEncoder(layer, 1).eval(), torch.arange(12).view(2, 6) > 9
    example = {"src": torch.randn(2, 6, 16), "src_key_padding_mask": padding}
    with torch.no_grad():
        before = encoded()
        assert not swapped(optimized(model, example))
        # Off its fused path, it gives its layers nested tensors.
        model.layers[0].register_forward_hook(lambda *_: None)
        assert not swapped(optimized(model, example))
    assert swapped(optimized(model, example)) == ["layers.0.linear1", "layers.0.linear2"]
    torch.testing.assert_close(encoded(), before)
    with torch.no_grad():
        torch.testing.assert_close(encoded(), before)


def test_no_hook_is_left(models):
    assert not torch.nn.modules.module._has_any_global_hook()
