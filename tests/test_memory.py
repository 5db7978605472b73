"""A problem that is too large for memory is refused before it is allocated."""

import sys
from pathlib import Path

import pytest

from support import SMALL_CONFIG, compilable, run, runnable, tilewright, write
from tilewright.resources import files
from tilewright.toolchain import toolchain_for

V1, V2 = "sys/fs/cgroup/memory", "sys/fs/cgroup"
MACHINES = [
    ({}, 9 << 20),
    ({"proc/self/cgroup": "0::/a/b\n", f"{V2}/a/b/memory.max": "max\n"}, 9 << 20),
    ({"proc/self/cgroup": "0::/\n", f"{V2}/memory.max": "5000\n"}, 5000),
    (
        {
            "proc/self/cgroup": "0::/a/b\n",
            f"{V2}/a/b/memory.max": "8000\n",
            f"{V2}/a/memory.max": "9000\n",
            f"{V2}/a/memory.stat": "anon_thp 7\nanon 3000\nfile 5000\n",
        },
        6000,
    ),
    (
        {
            "proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/hidden\n0::/\n",
            f"{V1}/memory.limit_in_bytes": "7000\n",
            f"{V1}/memory.stat": "rss 1\ntotal_rss 500\n",
        },
        6500,
    ),
]


def test_free_memory_is_the_least_that_any_group_leaves():
    for number, (texts, _) in enumerate(MACHINES):
        machine = {"proc/meminfo": "MemTotal: 99999 kB\nMemAvailable:    9216 kB\n"}
        for name, text in (machine | texts).items():
            Path(str(number), name).parent.mkdir(parents=True, exist_ok=True)
            Path(str(number), name).write_text(text)
    sources = files("tests/c/free_bytes.c", "runtime/device/host_memory.c")
    program = toolchain_for(compilable("sim")).build(sources, shared=False)
    printed = run(program, *range(len(MACHINES))).stdout
    assert list(map(int, printed.split())) == [free for _, free in MACHINES]


@pytest.mark.parametrize(("command", "limit"), [("tune", "-v"), ("compare", "-d")])
def test_limit_of_the_process_counts(command, limit):
    config = write(SMALL_CONFIG.replace("batch: 2", "batch: 200000"))
    limited = ("sh", "-c", f'ulimit {limit} 1000000 && exec "$@"', "sh", sys.executable)
    done = run(*limited, "-m", "tilewright", command, config, "--target", "cpu", status=4)
    assert "small: the problem is too large for memory: measuring it takes" in done.stderr
    assert not Path("tilewright.db").exists()


@pytest.mark.gpu
def test_problem_larger_than_the_gpu():
    config = write(SMALL_CONFIG.replace("batch: 2", "batch: 200000000"))
    done = tilewright("tune", config, "--target", runnable("gpu"), status=4)
    assert "small: the problem is too large for memory" in done.stderr
