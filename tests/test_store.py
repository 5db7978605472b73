import sqlite3
from pathlib import Path

import pytest

from tilewright.errors import InputError
from tilewright.results import schema
from tilewright.results.records import (
    Measurement,
    Outcome,
    Setup,
    StoredKernel,
    StoredProblem,
    Timing,
)
from tilewright.results.standing import ranked
from tilewright.results.store import open_store

PATH = Path("results.db")
SETUP = Setup("cuda:sm_90", "a card", "nvcc 13", "-O3")
PROBLEM = StoredProblem("op=pool ...", "'); DROP TABLE problems; --", 3)


def measurement(name, outcome=Outcome.OK, screening=None, final=None):
    timings = (time and Timing(time, 0.01, 5.0) for time in (screening, final))
    return Measurement(
        StoredKernel(f"digest of {name}", name, {"block": 1}), outcome, "", False, *timings
    )


def fill(*measurements):
    with open_store(PATH, create=True) as store:
        store.note_use(SETUP, PROBLEM)
        store.record(SETUP, PROBLEM.text, *measurements)


def test_results_come_back_only_for_their_setup():
    saved = measurement("a", screening=7.0, final=6.5)
    fill(saved)
    with open_store(PATH, create=False) as store:
        assert store.problems() == [PROBLEM]
        assert store.measurements(SETUP, PROBLEM.text) == {"digest of a": saved}
        for field in ("target", "device", "compiler", "flags"):
            assert store.measurements(Setup(**vars(SETUP) | {field: "other"}), PROBLEM.text) == {}


def test_only_sound_kernels_are_ranked_and_finalists_come_first():
    every = [
        measurement("lucky", screening=1.0),
        measurement("second", screening=2.0, final=4.0),
        measurement("first", screening=3.0, final=3.0),
        measurement("wrong elsewhere", screening=0.5, final=0.5),
        measurement("wrong", Outcome.WRONG),
    ]
    order = ranked(every, {"digest of wrong elsewhere"})
    assert [each.kernel.name for each in order] == ["first", "second", "lucky"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 99", "has format 99"), ("PRAGMA application_id = 1", "not one of")],
)
def test_foreign_store_is_refused_and_left_alone(statement, message):
    fill(measurement("a"))
    with sqlite3.connect(PATH) as db:
        db.execute(statement)
    content = PATH.read_bytes()
    with pytest.raises(InputError, match=message), open_store(PATH, create=True):
        pass
    assert PATH.read_bytes() == content


def test_migration_keeps_results(monkeypatch):
    fill(measurement("a", screening=7.0))
    step = ("ALTER TABLE kernels ADD COLUMN note TEXT",)
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, step))
    monkeypatch.setattr(schema, "FORMAT", schema.FORMAT + 1)
    with open_store(PATH, create=False) as store:
        assert store.measurements(SETUP, PROBLEM.text)["digest of a"].timing.time_us == 7.0
    with sqlite3.connect(PATH) as db:
        assert db.execute("SELECT note FROM kernels").fetchall() == [(None,)]
