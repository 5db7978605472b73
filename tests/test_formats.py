"""What was stored with a release opens whole. The files of data/format_*/ never change."""

import shutil

import pytest

from command_line import called
from tilewright.config.load import load_config
from tilewright.config.space import expand
from tilewright.ops.problem import Problem
from tilewright.resources import ROOT
from tilewright.results.store import open_store
from tilewright.targets import Target

FIRST = ROOT / "tests/data/format_1"


def test_store_of_the_first_release(tmp_path):
    path = shutil.copy(FIRST / "store.db", tmp_path / "old.db")
    with open_store(path, create=False) as store:
        (setup,), problems = store.setups(), store.problems()
        measured = {each.label: store.measurements(setup, each.text) for each in problems}
        assert list(store.peers(setup, problems[2].text)) == ["eager"]
    assert [each.count for each in problems] == [3, 1, 1, 1, 1]
    assert [Problem.parse(each.text).text for each in problems] == [each.text for each in problems]
    counts = {label: sum(bool(x.timing) for x in own.values()) for label, own in measured.items()}
    assert counts == {"pool": 6, "back": 8, "reduce": 6, "conv": 7, "gemm": 10}
    assert len(called("report", "--db", path, "--json").stdout.splitlines()) == len(problems)


@pytest.mark.parametrize("name", ["cpu.yaml", "cuda.yaml"])
def test_winners_of_the_first_release(name):
    config = load_config(FIRST / name)
    jobs = expand([config], Target.named(config.target)).jobs
    assert len(jobs) > 10
    for job in jobs:
        (kernel,), (pinned,) = job.candidates, job.entry.kernels
        assert job.entry.id == f"{kernel.op}_{kernel.algorithm}"
        assert kernel.knobs.items() >= {k: values[0] for k, values in pinned.knobs.items()}.items()
