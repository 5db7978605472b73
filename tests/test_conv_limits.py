"""Convolution and GEMM at their limits: of the workspace, of a grid, and of 32-bit offsets."""

import ctypes
import dataclasses
import math
import random
import re

import pytest

from drawn import SCALE, SEED, drawn_kernels
from support import compilable, runnable, write
from test_conv_cases import default_kernels
from test_conv_gpu import assert_right, guess
from tilewright.compiler.render import render
from tilewright.draw.conv import draw_settings
from tilewright.ops import OPERATORS
from tilewright.ops.conv.implicit import Implicit
from tilewright.ops.kernel import Specialization
from tilewright.ops.problem import Problem, ProblemError
from tilewright.targets import Target
from tilewright.toolchain import toolchain_for

SMALL = "op=conv dtype=fp16 layout=nhwc channels=8 filters=8 size=3x3 window=3 pad=1"


def fast_kernels(problem, target):
    return [k for k in default_kernels(problem, target) if k.algorithm != "generic"]


def workspace_terms(kernel):
    """The functions whose results the header adds up."""
    body = re.search(
        r"OWN\(workspace\)\(const tw_task \*task\)\n{\n +return (.*);", render(kernel).text
    )
    return {term.partition("(")[0] for term in body[1].split(" + ")} if body else set()


def test_a_workspace_holds_only_partial_sums_and_copies():
    for algorithm in (*OPERATORS["conv"].algorithms, *OPERATORS["gemm"].algorithms):
        target = Target.named("cuda" if "cuda" in algorithm.platforms else "cpu")
        for kernel in drawn_kernels(algorithm, target, 15 * SCALE, SEED):
            is_split = kernel.knobs.get("split_k", 1) > 1 and not kernel.knobs.get("cluster_k")
            sums = {"tw_split_workspace_bytes"} if is_split else set()
            copies = {"tw_copy_workspace_bytes"} if getattr(kernel, "repacks", False) else set()
            sums |= {"tw_stream_workspace_bytes"} if kernel.knobs.get("stream_k") else set()
            assert workspace_terms(kernel) == sums | copies, kernel.name


def test_hopper_copies_no_more_than_its_operands():
    source = write(
        '#include "kernel/conv/repack.h"\n'
        "size_t copy_bytes(const tw_task *task)\n"
        "{ return tw_copy_workspace_bytes(task, true, true); }\n",
        "copies.c",
    )
    compiler = toolchain_for(compilable("sim")).kernel
    compiler.run("-fno-sanitize=all", "-shared", source, "-o", "copies.so")
    copy_bytes = ctypes.CDLL(str(source.with_suffix(".so"))).copy_bytes
    copy_bytes.restype = ctypes.c_size_t

    rng, sizes = random.Random(SEED), []
    while len(sizes) < 150 * SCALE:
        settings = draw_settings(rng) | {"op": "conv", "dtype": "fp16", "groups": 1}
        settings |= {"batch": rng.choice([1, 9, 40]), "channels": 8 * rng.randint(3, 20)}
        try:
            problem = Problem.of(settings)
        except ProblemError:
            continue
        sizes.append(copy_bytes(problem.task))
        assert sizes[-1] <= sum(x.bytes for x in problem.inputs[:2]), problem.text
    assert 10 < sizes.count(0) < len(sizes) - 10


@pytest.mark.parametrize(("batch", "algorithm"), [(1, "implicit"), (16, "hopper")])
def test_wide_weights_are_copied_if_enough_pixels_read_them(batch, algorithm):
    text = "op=conv dtype=fp16 layout=nchw channels=512 filters=512 size=7x7 window=3 pad=1"
    assert guess(Problem.parse(f"{text} batch={batch}")).algorithm == algorithm


def test_implicit_stays_under_hips_2_to_the_32_threads():
    target, rng, taken = Target.named("hip:gfx942"), random.Random(SEED), 0
    for _ in range(300 * SCALE):
        m, n, groups = (2 ** rng.choice([0, 0, rng.randint(0, 30)]) for _ in range(3))
        if m * n * groups >= 2**31:
            continue
        counts = f"size={m} groups={groups} channels={groups} filters={groups * n}"
        problem = Problem.parse(f"op=conv dtype=fp16 layout=nwc window=1 {counts}")
        knobs = Implicit.default_knobs(problem, target) | {"split_k": rng.choice([1, 8, 256])}
        kernel = Implicit(problem, Specialization.NONE, **knobs)
        if not problem.refusal(kernel.all_needs):
            tiles = math.ceil(m / kernel.block_tile[0]) * math.ceil(n / kernel.block_tile[1])
            assert tiles * groups * kernel.split_k * kernel.waves * target.wave < 2**32, counts
            taken += 1
    assert taken > 100


@pytest.mark.parametrize("split_k", [1, 2])
def test_a_refused_launch_stays_unsupported_so_that_a_plan_takes_generic(split_k):
    target, problem = compilable("sim"), Problem.parse(SMALL)
    knobs = Implicit.default_knobs(problem, target) | {"split_k": split_k}
    header = render(Implicit(problem, Specialization.WINDOW, **knobs))
    source = write(
        '#include "tile/dialect.h"\n'
        "#define tw_launch(entry, grid, args, stream) TW_UNSUPPORTED\n"
        f"{header.text}\n"
        "bool is_refused(const tw_task *task) {\n"
        f"    return {header.name}_launch(task, &(tw_buffers){{0}}, NULL) == TW_UNSUPPORTED;\n"
        "}\n",
        "refused.c",
    )
    # Optimised, so that the kernel itself, which needs the simulator, is dropped.
    toolchain_for(target).kernel.run(
        "-fno-sanitize=all", "-O1", "-shared", source, "-o", "refused.so"
    )
    is_refused = ctypes.CDLL(str(source.with_suffix(".so"))).is_refused
    is_refused.restype = ctypes.c_bool
    assert is_refused(problem.task)


@pytest.mark.gpu
def test_gpu_counts_beyond_16_bits():
    """Those that test_large.py leaves out."""
    changes = ["batch=65537 layout=nchw", "channels=65537", "channels=65544", "filters=65537"]
    sizes = [f"m={65537 * 128}", f"n={65537 * 128}", "k=65544"]
    texts = [f"{SMALL} {each}" for each in changes]
    texts += [f"op=gemm dtype=fp16 layout=rc m=8 n=8 k=8 {each}" for each in sizes]
    target, problems = runnable("gpu"), list(map(Problem.parse, texts))
    kernels = [kernel for problem in problems for kernel in fast_kernels(problem, target)]
    assert {kernel.problem for kernel in kernels} == set(problems)

    # More tiles than its grid may have blocks.
    dots = Problem.parse(f"{SMALL} batch={2**21 + 1} size=1x1")
    patch = next(k for k in fast_kernels(dots, target) if k.algorithm == "patch")
    assert_right([*kernels, dataclasses.replace(patch, repeat=1)], target)


@pytest.mark.parametrize("name", ["cpu", "cuda:sm_90", "hip:gfx942"])
@pytest.mark.parametrize(
    "counts", ["channels=64", "filters=64", "channels=64 filters=64 groups=64"]
)
def test_2_to_the_31_elements_go_to_generic_only_in_one_image(counts, name):
    huge, target = f"{SMALL} size=1024x1024 {counts}", Target.named(name)
    small, large = (guess(Problem.parse(f"{huge} batch={x}"), target) for x in (8, 67))
    assert large.algorithm == small.algorithm != "generic"
    assert not fast_kernels(Problem.parse(f"{huge} size=8192x4096"), target)


@pytest.mark.gpu
def test_gpu_takes_2_to_the_31_elements_in_parts():
    target = runnable("gpu")
    texts = [
        f"{SMALL} size=1024x1024 batch=33 channels=64",
        f"op=gemm dtype=fp16 layout=rc m={2**25 + 9} n=8 k=64",
    ]
    kernels = [guess(Problem.parse(text), target) for text in texts]
    assert "generic" not in {kernel.algorithm for kernel in kernels}
    assert_right(kernels, target)
