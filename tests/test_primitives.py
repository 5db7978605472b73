"""The simulator, and the arithmetic that kernels and the checker both rest on."""

import ctypes
import functools
import math
import random
import signal
import struct

import pytest

from support import compilable, run
from tilewright.resources import files
from tilewright.toolchain import host_toolchain, toolchain_for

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


@functools.cache
def numbers():
    library = ctypes.CDLL(str(host_toolchain().build(files("tests/c/numbers.c"), shared=True)))
    library.test_from_fp16.restype = ctypes.c_float
    library.test_to_fp16.argtypes = library.test_to_bf16.argtypes = (ctypes.c_float,)
    return library


def half(bits):
    return struct.unpack("<e", struct.pack("<H", bits))[0]


def test_every_fp16_converts_exactly():
    for bits in range(1 << 16):
        value = numbers().test_from_fp16(bits)
        if math.isnan(half(bits)):
            assert math.isnan(value)
            assert math.isnan(half(numbers().test_to_fp16(value)))
        else:
            assert (value, numbers().test_to_fp16(value)) == (half(bits), bits)


def test_halfway_values_round_to_even():
    for bits in range(0x7BFF):
        middle = (half(bits) + half(bits + 1)) / 2
        assert numbers().test_to_fp16(middle) == bits + bits % 2
        assert numbers().test_to_fp16(middle * (1 + 2**-22)) == bits + 1
    assert [numbers().test_to_fp16(x) for x in (65519, 65520, 1e9)] == [0x7BFF, 0x7C00, 0x7C00]
    assert [numbers().test_to_bf16(x) for x in (257, 259, 257.01)] == [0x4380, 0x4382, 0x4381]


def test_division_by_multiplication():
    rng = random.Random(0)
    largest = 2**31 - 1
    for divisor in [*range(1, 300), 2**30, largest, *rng.sample(range(1, largest), 300)]:
        top = largest // divisor * divisor
        for number in (0, divisor - 1, divisor, top - 1, top, largest, rng.randrange(largest)):
            assert numbers().test_quotient(number, divisor) == number // divisor
