"""What `explain` says that the backend would take, fuse and leave."""

import re

import pytest

from support import module
from tilewright.arrays.libraries import Place
from tilewright.config.load import load_config
from tilewright.targets import Target

torch = module("torch")
ours = module("tilewright.torch")
nn = torch.nn


@pytest.fixture(autouse=True)
def fresh(generic_only, monkeypatch):
    torch.compiler.reset()
    monkeypatch.setattr("tilewright.torch.backend.doubts._cpu_multiplies", lambda *_: False)


@pytest.mark.long
@pytest.mark.parametrize(
    ("target", "left"), [("cuda:sm_80", 2), ("cuda:sm_90", 0), ("hip:gfx942", 0)]
)
def test_what_nvidia_does_faster_is_left(target, left, monkeypatch, capsys):
    def function(x, w):
        plain, fused = (nn.functional.conv2d(x, w, padding=1) for _ in range(2))
        return plain, fused.relu(), x.view(-1, 64) @ w.view(64, -1)

    place = Place(Target.named(target), "a card", 0)
    monkeypatch.setattr("tilewright.torch.backend.survey.torch_place", lambda _: place)
    ours.explain(function, (torch.randn(2, 64, 8, 8).half(), torch.randn(64, 64, 3, 3).half()))
    assert capsys.readouterr().out.count("NVIDIA's kernel beats") == left


def test_explain(capsys, tmp_path):
    layers = [nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4), nn.AvgPool2d(2, divisor_override=3)]
    model = nn.Sequential(*layers, nn.Sequential(nn.Linear(3, 2), nn.GELU()))
    ours.explain(model, torch.randn(2, 4, 5, 6), config="model.yaml")
    assert [re.split("  +", line) for line in capsys.readouterr().out.splitlines()] == [
        ["Layer", "Call", "Kernel", "Fused", "Note"],
        ["0", "conv2d", "blocked (default)", "bias"],
        ["2", "avg_pool2d", "left, because it has a divisor_override"],
        [
            "3.0",
            "linear",
            "blocked (default)",
            "bias",
            "not gelu, because the backward pass needs its input",
        ],
        ["graphs: 1; calls taken: 2, fused into them: 0, left: 1"],
    ]
    labels = [entry.id for entry in load_config(tmp_path / "model.yaml").problems]
    assert labels == ["0.conv", "0.conv_bwd_weight", "3.0.gemm", "3.0.gemm_2", "3.0.gemm_3"]
    assert model[1].num_batches_tracked == 0


@pytest.mark.long
def test_explain_again_and_with_bad_arguments(capsys):
    def function(a):
        a = a @ a
        torch._dynamo.graph_break()
        return a @ a

    for _ in range(torch._dynamo.config.recompile_limit + 2):
        ours.explain(function, torch.ones(2, 2))
        assert "graphs: 2; calls taken: 2," in capsys.readouterr().out
    with pytest.raises(ValueError, match="cannot be written: No such file"):
        ours.explain(function, torch.ones(2, 2), config="absent/model.yaml")
    with pytest.raises(ValueError, match="no call was taken"):
        ours.explain(torch.sin, torch.ones(2), config="model.yaml")
    with pytest.raises(ValueError, match="expected a model or a function, not str"):
        ours.explain("model", torch.ones(2))
