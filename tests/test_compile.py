"""Every template compiles for the GPUs without a warning, and AMD's code is what we mean."""

import re
from pathlib import Path

import pytest

from drawn import SCALE, algorithms_for, distinct_algorithms, drawn_kernels
from support import compilable, write
from tilewright.compiler.render import render, render_template
from tilewright.config.load import load_config
from tilewright.config.shipped import shipped_candidates
from tilewright.config.space import expand
from tilewright.ops import kernel_from_entry
from tilewright.ops.problem import Problem
from tilewright.resources import ROOT, files
from tilewright.targets import chips_of
from tilewright.toolchain import toolchain_for

AMD = [f"hip:gfx{chip}" for chip in ("908", "90a", "942", "950", "1030", "1100", "1201")]
OTHERS = ["cuda:sm_80", "cuda:sm_90", "cpu:avx512", "cpu:portable"]
QUICK = ["cpu:avx2", "sim"]


def source_of(kernels):
    headers = {kernel.name: render(kernel) for kernel in kernels}
    return write(render_template("module.c.j2", headers=list(headers.values())), "kernels.c")


def suite():
    configs = map(load_config, files("configs/problems/pool*.yaml"))
    return {entry.id: entry.problem for config in configs for entry in config.problems}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(x, marks=[pytest.mark.long] * (x not in QUICK))
        for x in dict.fromkeys([*QUICK, *AMD, *OTHERS])
    ],
)
def test_no_warnings(name):
    target = compilable(name)
    kernels = [
        kernel
        for algorithm in (
            distinct_algorithms(target)
            if name in QUICK
            else algorithms_for(target.platform, target.chip)
        )
        for kernel in drawn_kernels(algorithm, target, SCALE, "compile")
    ]
    compiler = toolchain_for(target).kernel
    for source in (source_of(kernels), ROOT / "benchmark/sweep.c"):
        assert compiler.run("-c", source, "-o", "kernels.o") == ""


def amd_listing(target, kernels):
    """Each function's instructions, and the bytes of scratch memory of each."""
    toolchain_for(target).kernel.run("--cuda-device-only", "-S", source_of(kernels), "-o", "all.s")
    listing = Path("all.s").read_text()
    bodies = dict(re.findall(r"\n(\w+)_kernel:(.*?)\.Lfunc_end", listing, re.DOTALL))
    scratch = [int(size) for size in re.findall(r"\.private_segment_fixed_size: +(\d+)", listing)]
    assert len(bodies) == len(scratch) >= len({kernel.name for kernel in kernels})
    return bodies, scratch


@pytest.mark.long
@pytest.mark.parametrize("name", ["hip:gfx908", "hip:gfx90a", "hip:gfx942", "hip:gfx1100"])
def test_direct_has_wide_loads_and_no_scratch_on_amd(name):
    problems = suite()
    choices = [
        ("ck_example", "1x1", 8, "none"),
        ("ck_example", "2x2", 8, "window"),
        ("ck_example_fp32", "1x1", 4, "shape"),
        ("vgg", "1x1", 8, "window"),
        ("resnet_stem_int8", "1x1", 16, "window"),
        ("resnet_stem_index", "1x1", 8, "window"),
        ("inception_avg", "4x2", 8, "window"),
        ("c3d", "1x1x1", 8, "shape"),
    ]
    kernels = [
        kernel_from_entry(
            problems[problem],
            {
                "algorithm": "direct",
                "block": 256,
                "tile": tile,
                "vector": vector,
                "specialize": level,
            },
        )
        for problem, tile, vector, level in choices
    ]
    bodies, scratch = amd_listing(compilable(name), kernels)
    assert not any(scratch)
    for kernel, body in bodies.items():
        loads = set(re.findall(r"\b(?:global|flat|buffer|scratch)_load_\w+", body))
        assert loads in ({"global_load_dwordx4"}, {"global_load_b128"}), kernel


def whole_suite():
    return [
        x.problem for path in files("configs/problems/*.yaml") for x in load_config(path).problems
    ]


@pytest.mark.long
@pytest.mark.parametrize("name", ["hip:gfx942", "hip:gfx1100"])
def test_no_default_kernel_has_scratch_on_amd(name):
    target = compilable(name)
    _, scratch = amd_listing(target, [next(shipped_candidates(x, target)) for x in whole_suite()])
    assert not any(scratch)


@pytest.mark.long
@pytest.mark.parametrize("family", ["pool", "reduce", "conv"])
def test_no_default_or_tuned_kernel_has_scratch_on_nvidia(family):
    target = compilable("cuda:sm_90")
    tuned = expand(list(map(load_config, files(f"configs/tuned/sm_90_*_{family}.yaml"))), target)
    defaults = (next(shipped_candidates(job.entry.problem, target)) for job in tuned.jobs)
    source = source_of([*tuned.kernels.values(), *defaults])
    printed = toolchain_for(target).kernel.run("-cubin", "-Xptxas=-v", source, "-o", "all.cubin")
    frames = re.findall(r"properties for (\w+)\s+(\d+) bytes stack frame", printed)
    assert len(frames) >= len(tuned.kernels)
    # Winograd sets a few words aside, which only a block that starts again reads.
    assert [name for name, size in frames if int(size) > 24 * ("winograd_mma" in name)] == []


@pytest.mark.long
@pytest.mark.parametrize("chip", chips_of("hip"))
def test_default_kernels_compile_for_every_amd_chip(chip):
    target = compilable(f"hip:{chip}")
    texts = [
        "op=pool dtype=fp16 layout=nhwc channels=64 size=28 mode=max window=2",
        "op=reduce dtype=bf16 mode=sum shape=64x256 axes=1",
        "op=conv dtype=fp16 layout=nhwc channels=64 filters=64 size=14 window=3",
        "op=gemm dtype=int8 layout=rc m=64 n=64 k=256",
    ]
    _, scratch = amd_listing(
        target, [next(shipped_candidates(Problem.parse(x), target)) for x in texts]
    )
    assert not any(scratch)
