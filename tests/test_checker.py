"""Kernels with planted faults: each gets its outcome, none wins, and the run goes on."""

import ctypes
import dataclasses

import pytest

from support import candidate_set, runnable, tuned
from tilewright.compiler.modules import build_with_benchmark, load_kernel
from tilewright.compiler.render import render
from tilewright.ops import OPERATORS, kernel_from_entry
from tilewright.ops.problem import Problem
from tilewright.results.records import Outcome
from tilewright.toolchain import toolchain_for

SHAPE = "op=pool dtype=fp16 layout=nhwc batch=2 channels=16 size=12x12 window=3 stride=2 pad=1"
MAX = Problem.parse(f"{SHAPE} mode=max")
INDEXED = Problem.parse(f"{SHAPE} mode=max index=plane")
WIDE_AVG = Problem.parse("op=pool dtype=bf16 layout=nwc channels=8 size=6000 mode=avg window=3000")

STORE = "tw_pool_store(FOLD, args, job, tile);"
OUTPUT = "((volatile tw_fp16 *)args.output)"
AT = "tw_pool_output_offset(args, job)"
LAST = "self.block * BLOCK + self.id + 1 == args.schedule.jobs"
TAP = "state = tw_fold_join(FOLD, tw_load_tap(FOLD, input, tap), state);"
JOB = "tw_tile_output(job, args.d, args.h, args.w, t)"
SPECIALISED = "    args = OWN(specialise)(args);"
LAUNCH = "    return tw_launch_jobs("


def image_modulo(count):
    return JOB, f"({{ tw_job own = {JOB}; own.image %= {count}; own; }})"


# name: (text of a sound kernel, what replaces it, outcome, what the detail says)
FAULTS = {
    "wrong_border": (TAP, f"if (input.start.w + tap.w != 0) {TAP}", Outcome.WRONG, "should be"),
    "lost_nan": ("TW_KEEP_NAN", "TW_SKIP_NAN", Outcome.WRONG, "should be nan (on special values"),
    "unwritten": (STORE, f"if (!({LAST})) {STORE}", Outcome.WRONG, "output[1, 12, 5, 5] is"),
    "past_the_end": (
        STORE,
        f"{STORE} if ({LAST}) {OUTPUT}[{AT} + VECTOR] = 1;",
        Outcome.WRONG,
        "past the end",
    ),
    "before_the_start": (STORE, f"{STORE} {OUTPUT}[-1] = 1;", Outcome.WRONG, "before the start"),
    "spoils_input": (
        STORE,
        f"{STORE} if ({LAST}) *(volatile tw_fp16 *)args.input = 0x3bff;",
        Outcome.WRONG,
        "wrote to an input",
    ),
    "odd_batch": (*image_modulo(2), Outcome.WRONG, "batch=3"),
    "crash": (STORE, f"{OUTPUT}[INT64_C(1) << 45] = 1; {STORE}", Outcome.CRASHED, ""),
    "endless_loop": (
        STORE,
        f"while ({OUTPUT}[{AT}] != 1) continue; {STORE}",
        Outcome.TIMED_OUT,
        "no answer",
    ),
    "typo": (STORE, "no_such_name = 1;", Outcome.COMPILE_ERROR, "no_such_name"),
}


def sound(problem, specialize="window"):
    rank = len(problem.inputs[0].shape) - 2
    entry = {"block": 64, "tile": "x".join("1" * rank), "vector": 4, "specialize": specialize}
    return render(kernel_from_entry(problem, {"algorithm": "direct", **entry}))


def planted(header, name, old, new):
    assert header.text.count(old) == 1
    text = header.text.replace(old, new).replace(header.name, name)
    return dataclasses.replace(
        header, name=name, text=text.replace(header.name.upper(), name.upper())
    )


def results_of(ranking):
    return {each.kernel.name: each for each in ranking.measurements}


@pytest.mark.parametrize("target", ["cpu", "sim:gfx942", "gpu"])
def test_each_fault_gets_its_outcome(target):
    good = sound(MAX)
    faulty = [planted(good, name, old, new) for name, (old, new, *_) in FAULTS.items()]
    (ranking,) = tuned([candidate_set(MAX, [*faulty, good])], runnable(target), timeout=5)
    results = results_of(ranking)
    for name, (*_, outcome, detail) in FAULTS.items():
        assert results[name].outcome == outcome, (name, results[name].detail)
        assert detail in results[name].detail, name
    assert ranking.winner.kernel.name == good.name


# What a kernel for any window might take for granted, as the problem at hand has it so.
ASSUMPTIONS = {
    "no_dilation": ("args.h.dilation = args.w.dilation = 1;", "dilation=3x2"),
    "even_padding": ("args.w.pad_left = args.h.pad_left;", "pad_left=2x1"),
    "square_stride": ("args.w.stride = args.h.stride;", "stride=3x2"),
    "no_bins": ("args.w.is_adaptive = false;", "output_size="),
    "packed_input": ("args.h.pitch = args.w.size * args.w.pitch;", "strides="),
}


@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_kernel_must_be_right_on_all_that_it_takes(target):
    good = sound(MAX, "none")
    faulty = [planted(good, k, SPECIALISED, SPECIALISED + v) for k, (v, _) in ASSUMPTIONS.items()]
    (ranking,) = tuned([candidate_set(MAX, [*faulty, good])], runnable(target))
    for name, (_, stranger) in ASSUMPTIONS.items():
        assert stranger in results_of(ranking)[name].detail, name
    assert ranking.winner.kernel.name == good.name


def test_kernel_must_keep_to_its_input_and_its_alignment():
    faults = {
        "reads_past_the_end": "(void)*(const volatile char *)args.input_end;",
        "reads_before_the_start": "(void)((const volatile char *)args.input)[-17];",
        "needs_aligned_input": "if ((uintptr_t)args.input % 4) __builtin_trap();",
        "needs_aligned_output": "if ((uintptr_t)args.output % 4) __builtin_trap();",
    }
    faulty = [planted(sound(MAX), name, LAUNCH, text + LAUNCH) for name, text in faults.items()]
    (ranking,) = tuned([candidate_set(MAX, [*faulty, sound(MAX)])], runnable("cpu"))
    assert {results_of(ranking)[name].outcome for name in faults} == {Outcome.CRASHED}
    assert ranking.winner.kernel.name == sound(MAX).name


@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_dropped_last_term_of_a_long_sum(target):
    good = sound(WIDE_AVG)
    faulty = planted(good, "dropped_term", TAP, f"if (tap.w < input.w.window - 1) {TAP}")
    (ranking,) = tuned([candidate_set(WIDE_AVG, [faulty, good])], runnable(target))
    assert results_of(ranking)["dropped_term"].outcome == Outcome.WRONG
    assert ranking.winner.kernel.name == good.name


def test_last_of_equal_values_is_a_wrong_index():
    forwards = TAP.replace("tap)", "tw_point_of(tap.d, tap.h, input.w.window - 1 - tap.w))")
    faulty = planted(sound(INDEXED), "last_tie", TAP, forwards)
    generic = render(OPERATORS["pool"].generic())
    (ranking,) = tuned([candidate_set(INDEXED, [faulty], generic)], runnable("cpu"))
    assert results_of(ranking)["last_tie"].detail.startswith("index[")
    assert ranking.winner.kernel.name == "pool_generic"


def test_unwritten_index_is_found_where_poison_is_the_right_value():
    problem = Problem.parse(f"{SHAPE.replace('pad=1', 'pad=3')} mode=max index=plane")
    faulty = planted(sound(problem), "lazy", STORE, f"args.index *= job.h > 0; {STORE}")
    (ranking,) = tuned([candidate_set(problem, [faulty])], runnable("cpu"))
    assert "a second run gave other bits" in results_of(ranking)["lazy"].detail
    assert ranking.winner is None


@pytest.mark.long
def test_one_element_of_a_problem_too_large_for_the_reference():
    problem = Problem.parse(f"{SHAPE.replace('12x12', '300x300')} mode=max")
    faulty = planted(
        sound(problem), "speck", STORE, f"{STORE} if ({AT} == 333332) {OUTPUT}[{AT}] = 0xc000;"
    )
    (ranking,) = tuned([candidate_set(problem, [faulty, sound(problem)])], runnable("cpu"))
    assert results_of(ranking)["speck"].detail.startswith("output[0, 4, 138, 133] is -2,")
    assert ranking.winner.kernel.name == sound(problem).name


@pytest.mark.gpu
def test_callers_error_on_the_gpu_is_neither_taken_for_ours_nor_cleared():
    toolchain = toolchain_for(runnable("gpu"))
    if toolchain.target.platform != "cuda":
        pytest.skip("for want of an NVIDIA GPU")  # Before ROCm 7, any call clears HIP's.
    c = ctypes.CDLL(str(build_with_benchmark(toolchain, "benchmark/peers.c", shared=True)))
    kernel, is_wrong = load_kernel(toolchain, sound(MAX)), ctypes.c_bool(True)
    error = c.cudaSetDevice(1000)
    assert (c.tw_verify(MAX.task, kernel, ctypes.byref(is_wrong)), is_wrong.value) == (0, False)
    assert c.cudaGetLastError() == error != 0


def test_kernel_that_is_wrong_on_one_problem_wins_on_none():
    larger = Problem.parse(f"{SHAPE.replace('batch=2', 'batch=20')} mode=max")
    faulty = planted(sound(MAX), "few_images", *image_modulo(16))
    generic = render(OPERATORS["pool"].generic())
    candidate_sets = [candidate_set(problem, [faulty], generic) for problem in (MAX, larger)]
    first, second = tuned(candidate_sets, runnable("cpu"))
    assert results_of(first)["few_images"].outcome == Outcome.OK
    assert results_of(second)["few_images"].outcome == Outcome.WRONG
    assert first.winner.kernel.name == second.winner.kernel.name == "pool_generic"


def test_new_version_of_a_wrong_kernel_must_pass_where_that_failed():
    larger = Problem.parse(f"{SHAPE.replace('batch=2', 'batch=20')} mode=max")
    faulty = planted(sound(MAX), "few_images", *image_modulo(16))
    generic = render(OPERATORS["pool"].generic())
    tuned([candidate_set(larger, [faulty], generic)], runnable("cpu"))
    reworded = dataclasses.replace(faulty, text=f"{faulty.text}/* Still wrong. */")
    mended = planted(faulty, faulty.name, " %= 16", " += 0")
    for version, winner in [(reworded, generic), (mended, mended)]:
        (ranking,) = tuned([candidate_set(MAX, [version], generic)], runnable("cpu"))
        assert ranking.winner.kernel == winner
