"""Every algorithm passes the checker, on each of its targets, on seeded random problems.

TILEWRIGHT_TEST_SEED draws other problems, and TILEWRIGHT_TEST_SCALE that many times more.
"""

import re

import pytest

from drawn import PHASED, SCALE, SEED, algorithms_for, drawn_kernels, share_of
from support import checker_command, program, run, runnable
from tilewright.draw.check import check_algorithms
from tilewright.ops.conv.product import TRANSPOSED_OPS

# The simulated chips differ in their wave size or in their instructions.
COUNTS = {
    "cpu": 10,
    "cpu:portable": 2,
    "cpu:avx512": 2,
    "sim:gfx942": 6,
    "sim:gfx1100": 2,
    "sim:sm_80": 4,
    "sim:gfx950": 4,
    "sim:gfx1201": 4,
    "sim:gfx90a": 2,
    "gpu": 32,
}
LONG = (
    "cpu:portable",
    "cpu:avx512",
    "sim:sm_80",
    "sim:gfx1100",
    "sim:gfx950",
    "sim:gfx1201",
    "sim:gfx90a",
)


def is_long(name, algorithm):
    is_phased = algorithm.op in TRANSPOSED_OPS and algorithm.algorithm in PHASED
    is_slow = "conv" in algorithm.op and (name != "cpu" or is_phased)
    return name in LONG or (is_slow and name != "gpu")


@pytest.mark.parametrize(
    ("target_name", "algorithm"),
    [
        pytest.param(
            name,
            algorithm,
            marks=[pytest.mark.long] * is_long(name, algorithm),
            id=f"{name}-{algorithm.op}-{algorithm.algorithm}",
        )
        for name in COUNTS
        for algorithm in algorithms_for(name.partition(":")[0].replace("gpu", "cuda"))
    ],
)
def test_random_problems(target_name, algorithm):
    target = runnable(target_name)
    if algorithm not in algorithms_for(target.platform, target.chip):
        pytest.skip(f"{algorithm.algorithm} does not run on {target.chip}")
    count = share_of(COUNTS[target_name] * SCALE, algorithm)
    failures = check_algorithms([algorithm], target, count, SEED)
    assert not failures, "\n".join([f"seed {SEED}:", *map(str, failures)])


@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
@pytest.mark.parametrize("algorithm", algorithms_for("cuda"), ids=lambda x: f"{x.op}-{x.algorithm}")
@pytest.mark.gpu
def test_gpu_sanitizer_finds_nothing(algorithm, tool):
    target = runnable("gpu")
    if target.platform != "cuda":
        pytest.skip("for want of an NVIDIA GPU")
    kernels = drawn_kernels(algorithm, target, 8 * SCALE, SEED)
    # The checker's own kernels would take most of the time.
    options = (f"--tool={tool}", "--error-exitcode=9", "--kernel-name-exclude", "regex=^tw_")
    printed = run(program("compute-sanitizer"), *options, *checker_command(kernels, target)).stdout
    assert printed.count("passed ") == len(kernels)
    assert re.search(r"SUMMARY: 0 (errors|hazards)", printed)


@pytest.mark.long
@pytest.mark.parametrize("chip", ["gfx942", "gfx950", "gfx1100", "gfx1201", "sm_80"])
def test_the_portable_product_in_its_many_forms(chip):
    portable = [x for x in algorithms_for("sim") if x.algorithm == "implicit"]
    assert not list(
        map(str, check_algorithms(portable, runnable(f"sim:{chip}"), 8 * SCALE, f"forms {SEED}"))
    )
