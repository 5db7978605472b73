"""Keeps a fork from copying work that is half done.

A thread that compiles, chooses or tunes holds locks, pipes and the store. The child of a fork
would inherit them without the thread that gives them up, so the fork waits for that thread.
"""

import contextlib
import logging  # noqa: F401 (see the end)
import os
import threading
from collections.abc import Iterator

# Only a program whose main thread has returned cannot import it, or use it.
with contextlib.suppress(RuntimeError):
    import concurrent.futures.thread  # noqa: F401

_change = threading.Condition()
_busy: list[int] = []  # A thread is here once for each section that it is in.
_forking: set[int] = set()


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Also a decorator. The threads that a section waits for must enter none of their own."""
    own = threading.get_ident()
    with _change:
        _change.wait_for(lambda: own in _busy or not _forking)
        _busy.append(own)
    try:
        yield
    finally:
        with _change:
            _busy.remove(own)
            _change.notify_all()


def _before() -> None:
    own = threading.get_ident()
    with _change:
        _forking.add(own)
        _change.wait_for(lambda: _forking.issuperset(_busy))


def _in_parent() -> None:
    with _change:
        _forking.discard(threading.get_ident())
        _change.notify_all()


def _in_child() -> None:
    global _change
    _change = threading.Condition()
    _busy[:] = [thread for thread in _busy if thread == threading.get_ident()]
    _forking.clear()


# The hook that is registered last runs first. Those of thread pools and logging take locks that a
# section needs, so they were imported before.
os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
