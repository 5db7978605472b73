"""Measurements in SQLite. Each is committed as it comes, so an interrupted run loses nothing."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from tilewright.errors import InputError, MachineError

DEFAULT_STORE = Path("tilewright.db")
APPLICATION_ID = 0x54575254  # "TWRT"

# Step n takes a store from format n to format n + 1. A released step never changes.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE setups (
            id INTEGER PRIMARY KEY, target TEXT NOT NULL, device TEXT NOT NULL,
            compiler TEXT NOT NULL, flags TEXT NOT NULL, used_at REAL NOT NULL DEFAULT 0,
            UNIQUE (target, device, compiler, flags))""",
        """CREATE TABLE problems (
            id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE,
            label TEXT NOT NULL, count INTEGER NOT NULL)""",
        """CREATE TABLE kernels (
            id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE,
            name TEXT NOT NULL, entry TEXT NOT NULL)""",
        """CREATE TABLE measurements (
            setup INTEGER NOT NULL REFERENCES setups, problem INTEGER NOT NULL REFERENCES problems,
            kernel INTEGER NOT NULL REFERENCES kernels,
            outcome TEXT NOT NULL, detail TEXT NOT NULL, is_warm INTEGER NOT NULL,
            time_us REAL, spread REAL, floor_us REAL,
            final_time_us REAL, final_spread REAL, final_floor_us REAL,
            measured_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
            PRIMARY KEY (setup, problem, kernel)) WITHOUT ROWID""",
        """CREATE INDEX faults ON measurements (setup, kernel)
            WHERE outcome IN ('wrong', 'crashed')""",
    ),
)
FORMAT = len(MIGRATIONS)


class Outcome(StrEnum):
    OK = "ok"
    WRONG = "wrong"
    UNSUPPORTED = "unsupported"
    COMPILE_ERROR = "compile_error"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"


@dataclass(frozen=True)
class Setup:
    """All that a measurement depends on, besides its problem and its kernel."""

    target: str
    device: str
    compiler: str
    flags: str


@dataclass(frozen=True)
class StoredProblem:
    text: str
    label: str
    count: int


class KernelIdentity(Protocol):
    @property
    def digest(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def entry(self) -> Mapping[str, int | str]: ...


@dataclass(frozen=True)
class StoredKernel:
    digest: str
    name: str
    entry: Mapping[str, int | str]


@dataclass(frozen=True)
class Timing:
    time_us: float
    spread: float
    floor_us: float


@dataclass(frozen=True)
class Measurement:
    kernel: KernelIdentity
    outcome: Outcome
    detail: str = ""
    is_warm: bool = False
    screening: Timing | None = None
    final: Timing | None = None  # From a race among the fastest.

    @property
    def timing(self) -> Timing | None:
        return self.final or self.screening

    @property
    def rank(self) -> tuple[bool, float, str]:
        """Sorts the best first. A screening time is too noisy to beat a finalist's."""
        return self.final is None, self.timing.time_us if self.timing else 0, self.kernel.name


_SETUP = "(SELECT id FROM setups WHERE (target, device, compiler, flags) = (?, ?, ?, ?))"
_PROBLEM = "(SELECT id FROM problems WHERE text = ?)"


def _timing(time_us: float | None, spread: float, floor_us: float) -> Timing | None:
    return None if time_us is None else Timing(time_us, spread, floor_us)


def _columns(timing: Timing | None) -> tuple[float | None, ...]:
    return astuple(timing) if timing else (None, None, None)


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def note_use(self, setup: Setup, problem: StoredProblem) -> None:
        """Must come before a problem's measurements. The latest label and count stand."""
        with self._db:
            self._db.execute(
                "INSERT INTO setups (target, device, compiler, flags, used_at)"
                " VALUES (?, ?, ?, ?, julianday('now'))"
                " ON CONFLICT (target, device, compiler, flags)"
                " DO UPDATE SET used_at = excluded.used_at",
                astuple(setup),
            )
            self._db.execute(
                "INSERT INTO problems (text, label, count) VALUES (?, ?, ?) ON CONFLICT (text)"
                " DO UPDATE SET label = excluded.label, count = excluded.count",
                astuple(problem),
            )

    def record(self, setup: Setup, problem: str, *measurements: Measurement) -> None:
        with self._db:
            for each in measurements:
                kernel = each.kernel
                self._db.execute(
                    "INSERT OR IGNORE INTO kernels (digest, name, entry) VALUES (?, ?, ?)",
                    (kernel.digest, kernel.name, json.dumps(dict(kernel.entry))),
                )
                self._db.execute(
                    "INSERT OR REPLACE INTO measurements (setup, problem, kernel, outcome, detail,"
                    " is_warm, time_us, spread, floor_us, final_time_us, final_spread,"
                    f" final_floor_us) VALUES ({_SETUP}, {_PROBLEM},"
                    " (SELECT id FROM kernels WHERE digest = ?), ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        *(*astuple(setup), problem, kernel.digest),
                        *(each.outcome.value, each.detail, each.is_warm),
                        *(*_columns(each.screening), *_columns(each.final)),
                    ),
                )

    def measurements(self, setup: Setup, problem: str) -> dict[str, Measurement]:
        """By the digest of the kernel."""
        rows = self._db.execute(
            "SELECT digest, name, entry, outcome, detail, is_warm, time_us, spread, floor_us,"
            " final_time_us, final_spread, final_floor_us"
            " FROM measurements JOIN kernels ON kernels.id = kernel"
            f" WHERE setup = {_SETUP} AND problem = {_PROBLEM}",
            (*astuple(setup), problem),
        )
        return {
            digest: Measurement(
                StoredKernel(digest, name, json.loads(entry)),
                Outcome(outcome),
                detail,
                bool(is_warm),
                _timing(*times[:3]),
                _timing(*times[3:]),
            )
            for digest, name, entry, outcome, detail, is_warm, *times in rows
        }

    def faulty_kernels(self, setup: Setup) -> set[str]:
        """The digests of kernels that were wrong or crashed on any problem. They win on none."""
        rows = self._db.execute(
            "SELECT digest FROM measurements JOIN kernels ON kernels.id = kernel"
            f" WHERE setup = {_SETUP} AND outcome IN ('wrong', 'crashed')",
            astuple(setup),
        )
        return {digest for (digest,) in rows}

    def setups(self) -> list[Setup]:
        """The most recently used comes first."""
        query = "SELECT target, device, compiler, flags FROM setups ORDER BY used_at DESC, id DESC"
        return [Setup(*row) for row in self._db.execute(query)]

    def problems(self) -> list[StoredProblem]:
        query = "SELECT text, label, count FROM problems ORDER BY id"
        return [StoredProblem(*row) for row in self._db.execute(query)]


def _format_of(db: sqlite3.Connection, path: Path) -> int:
    (application,) = db.execute("PRAGMA application_id").fetchone()
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if application != APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise InputError(f"{path} is a database, but not one of Tilewright's")
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, but this Tilewright knows up to {FORMAT}; upgrade it"
        )
    return int(version)


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    if _format_of(db, path) == FORMAT:
        return
    with db:
        db.execute("BEGIN IMMEDIATE")  # Another process may be doing the same.
        for step in MIGRATIONS[_format_of(db, path) :]:
            for statement in step:
                db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT}")


@contextlib.contextmanager
def open_store(path: Path, *, create: bool) -> Iterator[Store]:
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.exists():
        raise InputError(f"{path} does not exist; run `tilewright tune`, or name a store with --db")
    try:
        with contextlib.closing(sqlite3.connect(path.absolute(), timeout=60)) as db:
            _migrate(db, path)
            yield Store(db)
    except sqlite3.OperationalError as error:
        raise MachineError(f"{path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}; it was left as it is") from error
