import os

import pytest

from support import has_gpu
from tilewright.arrays import plans
from tilewright.ops import OPERATORS
from tilewright.ops.outside.loading import use_folders
from tilewright.resources import ROOT

# Shared by all tests and kept between runs: it is keyed by content, so it cannot go stale.
os.environ.setdefault("TILEWRIGHT_CACHE", str(ROOT / "build/test-cache"))
# Tests run side by side, so an idle OpenMP thread must give up its core.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
for variable in ("TILEWRIGHT_TARGET", "TILEWRIGHT_DB"):
    os.environ.pop(variable, None)


def pytest_configure(config):
    if config.option.markexpr == "gpu" and not has_gpu():
        raise pytest.UsageError("there is no GPU here; `tilewright targets` tells what is missing")


def pytest_itemcollected(item):
    """A test with the parameter "gpu" needs no mark of its own."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if "gpu" in [each for each in parameters if isinstance(each, str)]:
        item.add_marker("gpu")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("for want of a GPU")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    use_folders([])


@pytest.fixture
def generic_only(monkeypatch):
    """For the array functions, so that hundreds of problems need no compiling."""
    monkeypatch.setattr(plans, "_kernel_for", lambda problem, _: OPERATORS[problem.op].generic())
    plans.plan_for.cache_clear()
    yield
    plans.plan_for.cache_clear()
