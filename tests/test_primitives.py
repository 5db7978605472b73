"""The simulator, and the arithmetic that kernels and the checker both rest on."""

import random
import signal
import subprocess

import numpy as np
import pytest

from support import compilable, run
from tilewright.resources import files
from tilewright.toolchain import toolchain_for

RIGHT_SUM = str(3 * sum(range(128)))


@pytest.fixture(params=["sim:gfx942", "sim:sm_80"])
def cooperation(request):
    sources = files("tests/c/cooperation.c", "runtime/sim/scheduler.c")
    toolchain = toolchain_for(compilable(request.param))
    return toolchain.build(files("runtime/problem/error.c"), sources, shared=False)


def test_shuffles_and_barriers(cooperation):
    done = run(cooperation, "none")
    assert (done.stdout.split(), done.stderr) == ([RIGHT_SUM, RIGHT_SUM], "")


def test_missing_barrier_shows_in_one_order(cooperation):
    forwards, backwards = run(cooperation, "no_barrier").stdout.split()
    assert forwards == RIGHT_SUM != backwards


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        ("divergent_barrier", -signal.SIGABRT, "only part of a block reached a barrier"),
        ("early_return", -signal.SIGABRT, "only part of a wave reached a shuffle"),
        ("misaligned", -signal.SIGABRT, "misaligned load"),
        ("overrun", 1, "heap-buffer-overflow"),
    ],
)
def test_what_a_gpu_forbids_stops_the_simulator(cooperation, fault, status, message):
    assert message in run(cooperation, fault, status=status).stderr


def answers(function, words, divisors=0):
    program = toolchain_for(compilable("sim")).build(files("tests/c/numbers.c"), shared=False)
    pairs = np.stack(np.broadcast_arrays(words, divisors), axis=1).astype(np.uint32)
    printed = subprocess.check_output([program, function], input=pairs.tobytes())
    return np.frombuffer(printed, np.uint32)


def rounded(function, values):
    return answers(function, np.asarray(values, np.float32).view(np.uint32)).tolist()


def test_every_fp16_converts_exactly():
    bits = np.arange(1 << 16, dtype=np.uint16)
    halves, values = bits.view(np.float16), answers("from_fp16", bits).view(np.float32)
    np.testing.assert_array_equal(values, halves)
    back = np.array(rounded("to_fp16", values), np.uint16)
    assert np.where(np.isnan(halves), np.isnan(back.view(np.float16)), back == bits).all()


def test_halfway_values_round_to_even():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(float)
    middles = (halves[:-1] + halves[1:]) / 2
    assert rounded("to_fp16", middles) == [bits + bits % 2 for bits in range(0x7BFF)]
    assert rounded("to_fp16", middles * (1 + 2**-22)) == list(range(1, 0x7C00))
    assert rounded("to_fp16", [65519, 65520, 1e9]) == [0x7BFF, 0x7C00, 0x7C00]
    assert rounded("to_bf16", [257, 259, 257.01]) == [0x4380, 0x4382, 0x4381]


def test_division_by_multiplication():
    rng = random.Random(0)
    largest, pairs = 2**31 - 1, []
    for divisor in [*range(1, 300), 2**30, largest, *rng.sample(range(1, largest), 300)]:
        top = largest // divisor * divisor
        numbers = (0, divisor - 1, divisor, top - 1, top, largest, rng.randrange(largest))
        pairs += [(number, divisor) for number in numbers]
    assert answers("quotient", *zip(*pairs, strict=True)).tolist() == [n // d for n, d in pairs]
