"""The matrix tile and the portable kernel, on the simulator."""

import dataclasses

import pytest

from support import candidate_set, run, runnable, tuned
from test_checker import planted, results_of
from test_conv_gpu import assert_right
from tilewright.compiler.render import render
from tilewright.ops import kernel_from_entry
from tilewright.ops.problem import Problem
from tilewright.resources import ROOT, files
from tilewright.results.records import Outcome
from tilewright.targets import Target
from tilewright.toolchain import toolchain_for

SMALL = Problem.parse("op=conv dtype=fp16 layout=nwc channels=40 filters=24 size=20 window=3 pad=1")
ENTRY = {"algorithm": "implicit", "block_tile": "32x32x32", "wave_tile": "16x32", "stages": 3}
ENTRY |= {"vector": 8, "split_k": 1, "sum_bits": 32, "specialize": "shape"}

# For each chip: text of the kernel or of a header of its own, and a mistake to put in its place.
EARLY = ("tw_raw_await_copies(stages - 2", "tw_raw_await_copies(stages - 1")
GFX12_ROWS = "(lane >> 4) * TW_ATOM_SUMS + r"
FAULTS = {
    "gfx942": {
        "rows_as_on_gfx11": ("own.chunk * 4 + r % 4", "own.chunk + r % 4 * 4"),
        "half_a_fragment_twice": ("rows + 2, columns + 2", "rows, columns"),
        "no_barrier": ("tw_barrier(); /* The panels are whole. */", ""),
        "padding_is_loaded": ("source.is_real ? way : TW_BUFFER_LIMIT", "source.is_real ? way : 0"),
    },
    "gfx950": {
        "copy_not_awaited": EARLY,
        "source_not_swizzled": ("loader.chunk = tw_chunk_place(", "(void)tw_chunk_place("),
    },
    "gfx1100": {
        "rows_as_on_gfx12": ("2 * r + (lane >> 4)", GFX12_ROWS),
        "one_sum_off_by_one": (
            "    tw_drain(&p.sink",
            "    sums[0].part[0][0] += self.id == 3;\n    tw_drain(&p.sink",
        ),
    },
    "gfx1201": {"rows_as_on_gfx11": (GFX12_ROWS, "2 * r + (lane >> 4)")},
    "sm_80": {
        "blocks_of_b_as_of_a": ("(lane & 7) + (lane >> 4) * 8", "(lane & 15)"),
        "columns_interleaved": ("(lane & 3) * 2 + r % 2", "(lane & 3) + r % 2 * 4"),
        "copy_not_awaited": EARLY,
    },
}
FAMILIES = {
    "gfx942": "mfma",
    "gfx950": "mfma",
    "gfx1100": "wmma",
    "gfx1201": "wmma",
    "sm_80": "mma_sync",
}


@pytest.mark.parametrize("chip", FAULTS)
@pytest.mark.long
def test_a_planted_fault_fails_where_the_kernel_passes(chip):
    target, sound = runnable(f"sim:{chip}"), render(kernel_from_entry(SMALL, ENTRY))
    # The headers' own include guards keep their second, sound copies out.
    family = f"tile/arch/{FAMILIES[chip]}.h"
    inlined = "".join((ROOT / f"runtime/tile/{x}.h").read_text() for x in ("arch/matrix", "loader"))
    inlined += sound.text
    inlined = inlined.replace(f'#include "{family}"', (ROOT / "runtime" / family).read_text())
    outcomes = {}
    for name, fault in {"sound": ("tw_drain(&p.sink",) * 2, **FAULTS[chip]}.items():
        header = planted(dataclasses.replace(sound, text=inlined), name, *fault)
        (ranking,) = tuned([candidate_set(SMALL, [header], sound)], target, timeout=60)
        outcomes[name] = results_of(ranking)[name].outcome
    assert outcomes == {"sound": Outcome.OK} | dict.fromkeys(FAULTS[chip], Outcome.WRONG)


def test_sums_of_64_bits_over_a_gathered_input():
    problem = Problem.of({**SMALL.settings, "dtype": "fp32", "layout": "ncw", "channels": 12})
    kernel = kernel_from_entry(problem, ENTRY | {"vector": 4, "sum_bits": 64})
    assert_right([kernel], runnable("sim:sm_80"))


def test_sums_of_64_bits_need_fp32_and_nvidia():
    fp32 = Problem.of({**SMALL.settings, "dtype": "fp32"})
    entry = ENTRY | {"vector": 4, "sum_bits": 64}
    assert kernel_from_entry(fp32, entry).rejection(Target.named("cuda:sm_86")) is None
    assert kernel_from_entry(fp32, entry).doubt(Target.named("cuda:sm_86")).rule == "fp64_is_fast"
    for problem, name in [(SMALL, "cuda:sm_90"), (fp32, "hip:gfx942")]:
        rejection = kernel_from_entry(problem, entry).rejection(Target.named(name))
        assert rejection.rule == "sums_have_an_instruction"


FORMS = [
    (chip, dtype, side)
    for chip in ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201")
    for dtype in ("fp16", "bf16", "int8", "fp32")
    for side in (16, 32)[: 1 + chip.startswith("gfx9")]
]


@pytest.mark.long
@pytest.mark.parametrize("chip", dict.fromkeys(form[0] for form in FORMS))
def test_every_form_of_matrix_instruction_on_the_simulator(chip):
    kernels = []
    for _, dtype, side in (form for form in FORMS if form[0] == chip):
        problem = Problem.parse(f"op=gemm dtype={dtype} layout=rc m=40 n=70 k=128")
        step = {"int8": 64, "fp32": 16}.get(dtype, 32)
        knobs = {"block_tile": f"64x64x{step}", "wave_tile": "64x32", "vector": step // 4}
        kernels.append(kernel_from_entry(problem, ENTRY | knobs | {"atom_side": side}))
    assert_right(kernels, runnable(f"sim:{chip}"))


def simulated(name, chip):
    """What a program of c/ prints."""
    tools = toolchain_for(runnable(f"sim:{chip}"))
    kernels = [*files(f"tests/c/{name}.c"), *tools.sources("kernel_sources")]
    return run(tools.build(tools.sources("problem"), kernels, shared=False)).stdout


@pytest.mark.parametrize(("chip", "is_exact"), [("gfx1100", False), ("gfx1201", True)])
def test_the_simulator_sums_as_inexactly_as_the_chip(chip, is_exact):
    total = float.fromhex(simulated("gfx11_sums", chip))
    assert abs(total) < 2**-20
    assert (total == 0) == is_exact


@pytest.mark.parametrize("chip", ["gfx942", "sm_80"])
def test_other_maps_give_a_gradient_with_a_residual(chip):
    assert simulated("backward_data", chip) == "0 of 264 wrong\n"
