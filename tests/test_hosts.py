"""Kernels run wherever a program calls them: on small stacks, after a fork, and at its end."""

import itertools
import sys

import pytest

from support import module, modules_of, run, runnable, write
from tilewright import cache
from tilewright.compiler.render import render_generics
from tilewright.ops import OPERATORS, kernel_from_entry
from tilewright.ops.problem import Problem
from tilewright.resources import files
from tilewright.toolchain import toolchain_for

IMAGES = "dtype=fp32 layout=nhwc batch=2 channels=512"
LINES = {"algorithm": "lines", "block": 1, "line": 65536, "vector": 4}
# Knobs that put from 64 KiB to 1 MiB on the stack.
LARGE_FRAMES = {
    f"op=conv {IMAGES} filters=40 size=1x350 window=1": {
        "algorithm": "blocked",
        "block_tile": "384x128x256",
        "register_tile": "6x8",
    },
    f"op=conv {IMAGES} filters=512 groups=512 size=9x9 window=9 pad=4": {
        "algorithm": "channelwise",
        "rows": 2,
        "channels": 512,
        "pixels": 1,
    },
    f"op=pool {IMAGES} size=4x100 mode=avg window=2": LINES,
    f"op=pool_bwd {IMAGES} size=4x100 mode=avg window=2": LINES,
    "op=reduce dtype=fp32 shape=9x9000 axes=0 mode=sum": {
        "algorithm": "direct",
        "block": 1,
        "vector": 4,
        "unroll": 1,
        "grid": 4,
        "tile": 1024,
    },
}


@pytest.mark.long
def test_small_stacks_fibers_and_forks_in_c():
    target = runnable("cpu:portable")
    kernels = [
        kernel_from_entry(problem, entry | {"specialize": "window"})
        for problem, entry in zip(
            map(Problem.parse, LARGE_FRAMES), LARGE_FRAMES.values(), strict=True
        )
    ]
    assert not list(filter(None, (kernel.rejection(target) for kernel in kernels)))
    kernels.append(OPERATORS["conv"].generic(kernels[0].problem))
    toolchain = toolchain_for(target)
    host = [x for group in ("problem", "device_sources", "plan") for x in toolchain.sources(group)]
    generics = cache.cached_text(render_generics(), ".c")
    program = toolchain.build(host + files("tests/c/hosts.c"), [generics], shared=False)
    arguments = itertools.chain(*modules_of(kernels, target))
    done = run(program, *arguments, OMP_NUM_THREADS="3", OMP_STACKSIZE="32K")
    assert done.stdout.count("passed ") == len(kernels)


PRELUDE = """
import multiprocessing, os, threading, time
import numpy as np
import tilewright

x = np.arange(4 * 16 * 64 * 64, dtype=np.float32).reshape(4, 16, 64, 64)

def is_right():
    return np.array_equal(tilewright.pool(x, mode="max", window=2), x[..., 1::2, 1::2])

def in_child(function):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function).get(120)
"""


def run_python(script, **environment):
    run(sys.executable, write(PRELUDE + script, "user.py"), OMP_NUM_THREADS="2", **environment)


def test_child_of_a_fork_has_all_its_threads():
    run_python("""
def threads_after_a_run():
    return is_right() and len(os.listdir("/proc/self/task"))

assert is_right()
assert in_child(threads_after_a_run) > 2
""")


def test_first_call_comes_in_a_child_whose_parent_used_openmp():
    team = write('void lead(void) {\n#pragma omp parallel\n__asm__ volatile("");\n}\n', "team.c")
    library = toolchain_for(runnable("cpu")).build([team], shared=True)
    run_python(f"""
import ctypes
ctypes.CDLL({str(library)!r}).lead()
assert in_child(is_right)
""")


def test_fork_while_another_thread_compiles():
    """That thread holds locks, which nobody in the child would give up."""
    slow = write(
        '#!/bin/sh\ncase "$*" in *--version*) touch compiling; sleep 0.3;; esac\nexec cc "$@"\n',
        "slow-cc",
    )
    slow.chmod(0o755)
    script = """
threading.Thread(target=is_right).start()
while not os.path.exists("compiling"):
    time.sleep(0.01)
assert in_child(is_right)
"""
    run_python(script, CC=str(slow))


@pytest.mark.parametrize(
    "script",
    [
        "threading.Thread(target=lambda: threading.main_thread().join() or answer()).start()",
        "atexit.register(answer)",
        "atexit.register(answer); assert is_right()",
    ],
    ids=["thread-that-outlives-main", "exit-handler", "exit-handler-with-an-earlier-plan"],
)
def test_calls_after_the_main_thread_has_returned(script):
    start = """
import atexit, threading
import numpy as np

def is_right():
    import tilewright
    x = np.arange(64, dtype=np.float32).reshape(1, 1, 8, 8)
    return np.array_equal(tilewright.pool(x, mode="max", window=2), x[..., 1::2, 1::2])

def answer():
    print(is_right())
"""
    done = run(sys.executable, write(start + script, "user.py"), MALLOC_PERTURB_="165")
    assert done.stdout == "True\n"


@pytest.mark.long
def test_workers_of_a_data_loader():
    module("torch")
    run_python("""
import torch

def pooled(batch):
    torch.set_num_threads(batch[0])
    return is_right()

assert is_right() and torch.ones(1 << 20).sum()
loader = torch.utils.data.DataLoader([1, 2, 2, 1], num_workers=2, collate_fn=pooled, timeout=120)
assert list(loader) == [True] * 4
""")


@pytest.mark.gpu
def test_gpu_that_was_in_use_before_a_fork_gives_an_error():
    runnable("gpu")
    run_python("""
import ctypes
from tilewright.compiler.modules import build_plan_library
from tilewright.devices import choose_target
from tilewright.toolchain import toolchain_for

c = ctypes.CDLL(str(build_plan_library(toolchain_for(choose_target(None)))))
c.tw_last_error.restype = ctypes.c_char_p

def use():
    return c.tw_device_open(), c.tw_device_adopt_stream(None), c.tw_last_error()

assert in_child(use)[:2] == (0, 0)
assert use()[:2] == (0, 0)
*statuses, message = in_child(use)
assert statuses == [4, 4] and b"forked" in message
""")
