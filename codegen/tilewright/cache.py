"""The compile cache. A file is named by a hash of all that went into it, and appears at once."""

import contextlib
import fcntl
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs


def digest(*parts: str | bytes) -> str:
    """A hash of the parts and of where each ends."""
    state = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogateescape") if isinstance(part, str) else part
        state.update(len(data).to_bytes(8, "little") + data)
    return state.hexdigest()[:32]


def folder() -> Path:
    chosen = os.environ.get("TILEWRIGHT_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("tilewright")


def entry(key: str, suffix: str) -> Path:
    return folder() / key[:2] / f"{key}{suffix}"


@contextlib.contextmanager
def _turn_to_make(path: Path) -> Iterator[None]:
    """Waits while another makes the entry. That only saves work, so locks may be unsupported."""
    lock = path.with_name(f"{path.name}.lock")
    with lock.open("w") as file:
        with contextlib.suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


def cached(key: str, suffix: str, make: Callable[[Path], object]) -> Path:
    """The entry for a key. If it is missing, `make` writes it, in a folder that is its alone."""
    path = entry(key, suffix)
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with _turn_to_make(path):
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                made = Path(scratch) / path.name
                make(made)
                made.replace(path)
    return path


def cached_text(text: str, suffix: str) -> Path:
    return cached(digest(text), suffix, lambda path: path.write_text(text, encoding="utf-8"))
