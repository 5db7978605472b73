"""A compile cache that is damaged, read-only, full or too large."""

import os
import shutil
import time
from pathlib import Path

import pytest

from support import SMALL_CONFIG, json_lines, tilewright, write
from tilewright import cache
from tilewright.compiler.modules import LARGEST_BATCH, batch_sizes
from tilewright.errors import MachineError

DAY = 24 * 3600


@pytest.fixture
def folder(monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_CACHE", "the caché")
    return cache.folder()


def entry(name, days_unused=0):
    path = cache.cached(cache.digest(name), ".o", lambda made: made.write_text(name * 50_000))
    for each in path.parent.glob(f"{path.name}*"):
        os.utime(each, (time.time() - days_unused * DAY,) * 2)
    return path


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_text("a"),
        lambda path: path.write_text("b" * 50_000),
        lambda path: path.unlink(),
        lambda path: Path(f"{path}.sum").write_bytes(b"\xff"),
        lambda path: Path(f"{path}.sum").unlink(),
        lambda path: shutil.rmtree(cache.folder()),
    ],
)
def test_damaged_entry_is_made_again(folder, damage):
    path, key = entry("a"), cache.digest("link")
    cache.link(key, ".kernel", path)
    damage(path)
    assert cache.find(key, ".kernel") is None
    assert entry("a").read_text() == "a" * 50_000
    cache.link(key, ".kernel", path)
    assert cache.find(key, ".kernel") == path


@pytest.mark.long
def test_damaged_modules_libraries_and_workers_cost_no_result(tmp_path):
    """Objects are borrowed from the tests' own cache, so that little is compiled."""
    command = ("tune", write(SMALL_CONFIG), "--target", "cpu", "--json", "--remeasure")
    tilewright(*command)
    own = tmp_path / "my caché"
    for path in [*cache.folder().glob("*/*.o"), *cache.folder().glob("*/*.o.sum")]:
        (own / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, own / path.parent.name)
    tilewright(*command, TILEWRIGHT_CACHE=str(own))
    programs = [*own.glob("*/*.so"), *own.glob("*/*.bin")]
    assert len(programs) >= 4
    for path in programs:
        os.truncate(path, path.stat().st_size // 2)
    (result,) = json_lines(tilewright(*command, TILEWRIGHT_CACHE=str(own)))
    assert result["outcomes"] == {"ok": 4}


def test_full_disk_leaves_no_entry(folder):
    with pytest.raises(MachineError, match="the caché, cannot be written: No space left"):
        cache.cached(cache.digest("a"), ".o", lambda made: Path("/dev/full").write_text("a"))
    assert list(folder.glob("*/*")) == []


def test_what_has_lain_unused_the_longest_is_pruned(folder, monkeypatch):
    oldest, revived, older, old = entry("a", 9), entry("b", 8), entry("c", 7), entry("d", 6)
    users_own = write("x" * 50_000, oldest.parent / "notes.o")
    os.utime(users_own, (0, 0))
    cache.find(cache.digest("b"), ".o")
    monkeypatch.setattr(cache, "LARGEST_CACHE", 140_000)
    todays = entry("e")
    assert oldest.exists()  # It has been pruned today.

    every = (oldest, older, old, revived, todays, users_own)
    monkeypatch.setattr(cache, "LARGEST_CACHE", 200_000)
    os.utime(folder / ".pruned", (0, 0))
    entry("f")
    assert [path.exists() for path in every] == [False, False, True, True, True, True]
    monkeypatch.setattr(cache, "LARGEST_CACHE", 0)
    os.utime(folder / ".pruned", (0, 0))
    entry("g")
    assert [path.exists() for path in every] == [False, False, False, True, True, True]


@pytest.mark.parametrize("cores", [1, 2, 16])
@pytest.mark.parametrize("hurries_first", [False, True])
def test_batches_hold_every_kernel_once(cores, hurries_first):
    for count in range(900):
        sizes = batch_sizes(count, cores, hurries_first=hurries_first)
        assert sum(sizes) == count
        assert all(0 < size <= 1.5 * LARGEST_BATCH for size in sizes)
        assert len(sizes) == count or len(sizes) % cores == 0


def test_a_large_sweep_starts_with_small_batches():
    sizes = batch_sizes(400, 16, hurries_first=True)
    assert (sizes[0], sizes[-1], sizes) == (14, 36, sorted(sizes))
    assert batch_sizes(400, 16, hurries_first=False) == [25] * 16
    assert batch_sizes(32, 16, hurries_first=True) == [2] * 16
