"""Real models agree with eager.

Inductor takes minutes over them. So it is left out, as are most of torchvision's models, unless
TILEWRIGHT_TEST_SCALE is above 1.
"""

import copy
import sys

import pytest

from drawn import SCALE
from support import module, run
from tilewright.arrays.plans import plan_for
from tilewright.resources import ROOT

torch = module("torch")
compiling = module("tilewright.torch.backend.compiling")

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

# With the size of their images.
TORCHVISION = {
    "squeezenet1_1": 64,
    "mobilenet_v3_small": 64,
    "alexnet": 64,
    "convnext_tiny": 64,
    "efficientnet_b0": 64,
    "googlenet": 64,
    "inception_v3": 107,
    "mnasnet0_5": 64,
    "mobilenet_v2": 64,
    "regnet_x_400mf": 64,
    "regnet_y_400mf": 64,
    "resnet18": 64,
    "resnet34": 64,
    "resnet50": 64,
    "resnext50_32x4d": 64,
    "shufflenet_v2_x0_5": 64,
    "vgg11_bn": 64,
    "vit_b_32": 224,
    "wide_resnet50_2": 64,
    "densenet121": 64,
}


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    torch.manual_seed(0)
    torch.compiler.reset()
    plan_for.cache_clear()
    monkeypatch.setattr("tilewright.torch.backend.doubts._cpu_multiplies", lambda _: False)
    if SCALE == 1:
        inductor = torch._TorchCompileInductorWrapper
        monkeypatch.setattr(inductor, "__call__", lambda _, graph, *__: graph.forward)


def compiled(model):
    return torch.compile(model.eval(), backend=compiling.compile_graph)


@torch.no_grad()
def assert_agrees(model, example, pick=lambda y: y):
    found, wanted = pick(compiled(model)(**example)), pick(model(**example))
    assert (found - wanted).norm() <= 2e-4 * wanted.norm() > 0
    assert plan_for.cache_info().currsize >= 3


def downloaded(load, name):
    try:
        return load(name)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")


@pytest.fixture
def resnet18():
    create = module("timm").create_model
    return downloaded(lambda x: create(f"hf_hub:{x}", pretrained=True), "timm/resnet18.a1_in1k")


def test_resnet18(resnet18):
    assert_agrees(resnet18, {"x": torch.randn(2, 3, 96, 96)})


@pytest.mark.parametrize("has_gradients", [False, True])
def test_resnet18_rounds_no_worse_than_eager(resnet18, has_gradients):
    def step(model, x):
        y = model(x)
        if not has_gradients:
            return y
        gradients = torch.autograd.grad(y, [*model.parameters()], dy.to(y.dtype))
        return torch.cat([each.flatten() for each in gradients])

    model, x, dy = resnet18.eval().half(), torch.randn(4, 3, 48, 48).half(), torch.randn(4, 1000)
    with torch.set_grad_enabled(has_gradients):
        exact = step(copy.deepcopy(model).float(), x.float())
        ours, theirs = ((step(each, x) - exact).norm() for each in (compiled(model), model))
    print(f"{ours / exact.norm():.2e}, and eager {theirs / exact.norm():.2e}")
    assert ours <= 1.5 * theirs < exact.norm()


def test_minilm():
    load = module("transformers").AutoModel.from_pretrained
    model = downloaded(load, "sentence-transformers/all-MiniLM-L6-v2")
    words = {"input_ids": torch.randint(1000, 9000, (2, 12)), "attention_mask": torch.ones(2, 12)}
    assert_agrees(model, words, lambda y: y.last_hidden_state)


def test_whisper():
    load = module("transformers").WhisperForConditionalGeneration.from_pretrained
    model, words = downloaded(load, "openai/whisper-tiny"), torch.tensor([[50258, 50259, 50359]])
    example = {"input_features": torch.randn(1, 80, 3000), "decoder_input_ids": words}
    assert_agrees(model, example | {"use_cache": False}, lambda y: y.logits)


@pytest.mark.parametrize("name", [*TORCHVISION][: 2 if SCALE == 1 else None])
def test_torchvision(name, monkeypatch):
    module("torchvision")
    monkeypatch.syspath_prepend(ROOT / "examples")
    example, size = module("compile_torchvision"), TORCHVISION[name]
    model = example.model_for(example.Case(name, 2, "inference"), size)
    assert_agrees(model, {"x": torch.randn(2, 3, size, size)})


@pytest.mark.skipif(SCALE == 1, reason="TILEWRIGHT_TEST_SCALE is 1")
def test_the_benchmark_goes_on_after_a_case_that_fails():
    module("torchvision")
    cases = ["absent:1", "squeezenet1_1:2:training"]
    script = ROOT / "examples/compile_torchvision.py"
    printed = run(sys.executable, script, *cases, "--size", 48, status=1).stdout
    assert "Unknown model absent" in printed
    assert "error of gradients" in printed
    assert "training of convolutional models, tilewright: geometric mean of 1" in printed
