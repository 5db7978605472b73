"""Ctrl-C stops whatever is compiling, and leaves no compiler behind."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest

from command_line import called
from support import SMALL_CONFIG, json_lines, started, wait_until, write
from tilewright import cache
from tilewright.errors import MachineError
from tilewright.jobs import Pool

# It never ends on the file that $STUCK_ON matches, so a command that waits for it never does.
STUCK_COMPILER = """#!/bin/sh
case "$*" in $STUCK_ON) echo $$ >> stuck; exec sleep 600;; esac
exec cc "$@"
"""
ARRAY_CALL = "import numpy, tilewright; tilewright.pool(numpy.ones((1, 4, 8), 'f'), 'max', 2)"
ON_CPU = ("config.yaml", "--target", "cpu")
long = pytest.mark.long


def has_ended(number):
    try:
        return Path(f"/proc/{number}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize(
    ("command", "stuck_on"),
    [
        (("tilewright", "tune", *ON_CPU), "*benchmark/sweep.c*"),
        pytest.param(("tilewright", "list", *ON_CPU), "*device/probe.c*", marks=long),
        pytest.param(("tilewright", "targets"), "*device/probe.c*", marks=long),
        pytest.param(("tilewright", "tune", *ON_CPU), "*.so.*/*.c -o*", marks=long),
        pytest.param(("tilewright", "compare", *ON_CPU), "*benchmark/sweep.c*", marks=long),
        pytest.param(("tilewright", "inspect", *ON_CPU, "--kernel", "NAME"), "* -S *", marks=long),
        pytest.param(
            ("tilewright", "build", *ON_CPU, "-o", "build"), "*benchmark/sweep.c*", marks=long
        ),
        pytest.param(("user",), "*plan/plan.c*", marks=long),
    ],
)
def test_command_stops_while_a_compiler_is_stuck(command, stuck_on):
    write(SMALL_CONFIG)
    name = json_lines(called("list", *ON_CPU, "--json"))[0]["name"]
    command = tuple(name if word == "NAME" else word for word in command)
    write(ARRAY_CALL, "user.py")
    compiler = write(STUCK_COMPILER.replace("stuck", str(Path("stuck").absolute())), "stuck-cc")
    compiler.chmod(0o755)
    environment = {"CC": str(compiler), "TILEWRIGHT_CACHE": "cache", "STUCK_ON": stuck_on}
    process = started(*command, **environment)
    wait_until(Path("stuck").exists, process)
    os.killpg(process.pid, signal.SIGINT)
    printed = process.communicate(timeout=60)[0]
    assert process.returncode in (130, -signal.SIGINT), printed
    assert command == ("user",) or "Traceback" not in printed
    deadline = time.monotonic() + 60
    while not all(map(has_ended, Path("stuck").read_text().split())):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_waiting_for_what_another_process_compiles_is_given_up(monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_CACHE", "cache")
    key = cache.digest("an entry")

    def make_while_another_waits(path):
        with Pool(1) as pool:
            waiting = pool.submit(cache.cached, key, ".txt", Path.touch)
            while not waiting.running():
                time.sleep(0.01)
        with pytest.raises(MachineError, match="interrupted"):
            waiting.result()
        path.write_text("first")

    assert cache.cached(key, ".txt", make_while_another_waits).read_text() == "first"


def test_ctrl_c_that_lands_on_another_thread_ends_the_wait(request):
    before = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # A background job ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    released = threading.Event()

    def take_the_signal(_):
        time.sleep(0.05)
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        return released.wait(60)

    with Pool(1) as pool:
        with pytest.raises(KeyboardInterrupt):
            list(pool.map(take_the_signal, [0]))
        with pytest.raises(TimeoutError):  # The work is still under way.
            pool.submit(int).result(0.2)
        released.set()


def test_an_idle_thread_lasts_as_long_as_its_pool():
    """The tuner's worker is killed when the thread that started it ends."""
    with Pool(2) as pool:
        thread = pool.submit(threading.current_thread).result()
        thread.join(0.1)
        assert thread.is_alive()
    assert not thread.is_alive()
