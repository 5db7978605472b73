import os

import pytest

from tilewright.resources import ROOT

# Shared by all tests and kept between runs: it is keyed by content, so it cannot go stale.
os.environ.setdefault("TILEWRIGHT_CACHE", str(ROOT / "build/test-cache"))
# Tests run side by side, so an idle OpenMP thread must give up its core.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
for variable in ("TILEWRIGHT_TARGET", "TILEWRIGHT_DB"):
    os.environ.pop(variable, None)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
