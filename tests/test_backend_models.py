"""Real models agree with eager. Inductor takes minutes over them, so it is left out."""

import pytest

from support import module
from tilewright.arrays.plans import plan_for

torch = module("torch")
compiling = module("tilewright.torch.backend.compiling")

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


@pytest.fixture(autouse=True)
def without_inductor(monkeypatch):
    torch.manual_seed(0)
    torch.compiler.reset()
    plan_for.cache_clear()
    monkeypatch.setattr(torch._TorchCompileInductorWrapper, "__call__", lambda _, x, *__: x.forward)


@torch.no_grad()
def assert_agrees(model, example, pick=lambda y: y):
    ours = torch.compile(model.eval(), backend=compiling.compile_graph)
    found, wanted = pick(ours(**example)), pick(model(**example))
    assert (found - wanted).norm() <= 1e-4 * wanted.norm() > 0
    assert plan_for.cache_info().currsize > 3


def downloaded(load, name):
    try:
        return load(name)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")


def test_resnet18():
    timm = module("timm")
    model = downloaded(
        lambda name: timm.create_model(f"hf_hub:{name}", pretrained=True), "timm/resnet18.a1_in1k"
    )
    assert_agrees(model, {"x": torch.randn(2, 3, 96, 96)})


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


@pytest.mark.parametrize("name", ["squeezenet1_1", "shufflenet_v2_x0_5", "mobilenet_v3_small"])
def test_torchvision(name, generic_only, monkeypatch):
    monkeypatch.setattr(compiling, "compile_ahead", lambda *_: None)
    model, x = module("torchvision").models.get_model(name), torch.randn(2, 3, 48, 48)
    for layer in model.modules():
        layer.momentum = 1
    model(x)  # Batch norms now have statistics that keep the signal alive.
    assert_agrees(model, {"x": x})
