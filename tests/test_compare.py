from pathlib import Path

import pytest

from support import json_lines, module, runnable, tilewright, write
from tilewright.config.load import load_config
from tilewright.results.comparison import Comparison, as_text
from tilewright.tune.choice import default_choice

CONFIG = """\
op: pool
problems:
  - &a {id: plain, dtype: fp32, layout: nhwc, channels: 8, size: [12, 12], mode: max, window: 2}
  - {<<: *a, id: uneven, pad_left: 1}
  - {<<: *a, id: back, op: pool_bwd}
"""


@pytest.mark.long
def test_peers_are_timed_or_explained():
    module("torch"), module("matplotlib")
    options = ("--target", "cpu", "--peers", "eager,cudnn", "--json", "--chart", "chart.svg")
    plain, uneven, back = json_lines(tilewright("compare", write(CONFIG), *options))
    for line in (plain, back):
        assert min(line["time_us"], line["floor_us"], line["peers"]["eager"]) > 0
        assert line["absent_peers"] == {"cudnn": "it needs an NVIDIA GPU"}
    assert (uneven["peers"], uneven["absent_peers"]["eager"]) == ({}, "it pads both sides alike")
    assert "uneven" in Path("chart.svg").read_text()


def test_a_problems_only_kernel_is_the_one_compared():
    own = "{<<: *a, id: own, kernels: [{algorithm: direct, block: 7, specialize: window}]}"
    options = ("--target", "cpu", "--peers", "none", "--only", "own", "--json")
    (line,) = json_lines(tilewright("compare", write(f"{CONFIG}  - {own}"), *options))
    assert (line["origin"], "_b7_" in line["kernel"]) == ("pinned", True)


def test_without_pytorch():
    write("import sys\nsys.modules['torch'] = None\n", "sitecustomize.py")
    hidden = {"PYTHONPATH": f"{Path.cwd()}:{Path(__file__).parents[1] / 'codegen'}"}
    done = tilewright("compare", write(CONFIG), "--only", "plain", "--target", "cpu", **hidden)
    assert "No compile: PyTorch is not installed" in done.stdout


def test_peer_that_disagrees_gets_no_time(monkeypatch):
    torch, target = module("torch"), runnable("cpu")
    from tilewright.compare import peers, race
    from tilewright.compare.peer import torch_peers

    wrong = torch_peers(lambda _: lambda x: [torch.nn.functional.avg_pool2d(x, 2)])
    monkeypatch.setitem(peers.PEERS, "pool", wrong)
    entry = load_config(write(CONFIG)).problems[0]
    result = race.PeerTimer(target).compare(entry, default_choice(entry.problem, target), ["eager"])
    assert result.peers == {}
    assert result.absent_peers["eager"].endswith("of its 288 results differ from ours")


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [(100, 104, "tie"), (11.9, 10, "tie"), (50, 100, "2.00x faster"), (110, 100, "1.10x SLOWER")],
)
def test_verdict(ours, theirs, verdict):
    comparison = Comparison("a", "k", "stored", ours, 10, {"eager": theirs, "compile": 999}, {})
    assert verdict in list(as_text([comparison], ["eager", "compile"]))[1]
