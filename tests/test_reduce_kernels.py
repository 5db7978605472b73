"""Every reduction algorithm on known cases, within its workspace, and under the checker's eye."""

import itertools
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from cases import CASES, answers, ids_of, input_of
from drawn import algorithms_for
from support import candidate_set, runnable, tuned
from test_checker import planted, results_of
from tilewright.compiler.render import render
from tilewright.ops import OPERATORS
from tilewright.ops.kernel import Specialization
from tilewright.ops.outside.loading import algorithm_named
from tilewright.ops.problem import Problem
from tilewright.results.store import Outcome

REDUCE = OPERATORS["reduce"]


def kernel_for(algorithm, problem, target, **knobs):
    """With the algorithm's own guesses for the other knobs. None if it cannot take the problem."""
    knobs = {
        knob: knobs.get(knob, guess)
        for knob, guess in algorithm.default_knobs(problem, target).items()
    }
    kernel = algorithm(problem, algorithm.specializations[0], **knobs)
    return None if kernel.rejection(target) or problem.refusal(kernel.all_needs) else kernel


def every_kernel(problem, target, **knobs):
    own = (each for each in algorithms_for(target.platform) if each.op == "reduce")
    return list(filter(None, (kernel_for(each, problem, target, **knobs) for each in own)))


@pytest.mark.parametrize("name", ["cpu", "sim:gfx942", "sim:sm_80", "gpu"])
def test_cases(name):
    target, jobs = runnable(name), []
    for case in (CASES[each] for each in ids_of("reduce")):
        settings = {key: case[key] for key in ("op", "dtype", "shape")} | case["params"]
        problem = Problem.of(settings | {"index": "indices" in case["expect"]})
        np.array(input_of(case)).tofile(case["id"])
        jobs += [(k, Path(case["id"])) for k in every_kernel(problem, target, block=128, unroll=2)]

    for (kernel, path), (_, *outputs) in zip(jobs, answers(target, jobs), strict=True):
        expect = CASES[path.name]["expect"]
        wanted = [float(number) for number in expect["values"] + expect.get("indices", [])]
        assert list(kernel.problem.outputs[0].shape) == expect["shape"]
        np.testing.assert_array_equal(outputs, wanted, err_msg=f"{kernel.name} on {path}")
    tried = Counter(kernel.algorithm for kernel, _ in jobs)
    assert tried["generic"] == len(ids_of("reduce")) > 0
    assert set(tried) == {x.algorithm for x in REDUCE.algorithms if target.platform in x.platforms}


@pytest.mark.parametrize("name", ["cpu", "sim:sm_80"])
def test_workspace_is_at_most_a_hundredth_of_the_input(name):
    target, rng, jobs = runnable(name), random.Random(0), []
    traits = [{"mode": "sum"}, {"mode": "max", "index": True}]
    lengths = [1, 3, 16, 48, 1000, 4097, 32769, 2**20, 3 * 2**22]
    for trait, _ in itertools.product(traits, range(150)):
        shape = [rng.choice(lengths[:3]), rng.choice(lengths), rng.choice(lengths)]
        geometry = {"shape": shape, "axes": rng.choice([[1], [2], [0, 2], [0, 1]])}
        settings = {"op": "reduce", "dtype": "int8", **geometry, **trait}
        problem = Problem.of(settings | ({"index_dtype": "int64"} if "index" in trait else {}))
        # The most that a kernel can be asked to split, and the least that a thread can hold.
        kernels = every_kernel(problem, target, block=64, grid=2**16, unroll=1, team=1, vector=4)
        jobs += [(kernel, "-") for kernel in kernels if kernel.specialize == Specialization.NONE]

    sizes = [size for (size,) in answers(target, jobs)]
    for (kernel, _), size in zip(jobs, sizes, strict=True):
        assert size <= kernel.problem.inputs[0].bytes / 100, (kernel.name, kernel.problem.text)
    assert sum(map(bool, sizes)) > 100


SPLIT = {
    "rows": ["shape=3x5003 axes=1", "shape=19x2x611 axes=0x2"],
    "columns": ["shape=2x3200x3 axes=1", "shape=1900x24 axes=0"],
    "staged": ["shape=500x20x7 axes=0x2"],
    "stream": ["shape=2x70001 axes=1", "shape=9x2x9001 axes=0x2"],
    "direct": ["shape=5000x21 axes=0"],
}


@pytest.mark.parametrize("name", ["cpu", "sim:gfx942", "gpu"])
def test_indices_survive_splitting(name):
    target = runnable(name)
    traits = "op=reduce dtype=fp16 mode=amax index=true propagate_nan=false"
    kernels = [
        kernel_for(
            algorithm_named("reduce", each),
            Problem.parse(f"{traits} {x}"),
            target,
            block=64,
            grid=6,
        )
        for each, shapes in SPLIT.items()
        if target.platform in algorithm_named("reduce", each).platforms
        for x in shapes
    ]
    sizes = answers(target, [(kernel, "-") for kernel in kernels])
    assert not [k.problem.text for k, (size,) in zip(kernels, sizes, strict=True) if not size]
    for ranking in tuned(
        [candidate_set(k.problem, [render(k)]) for k in kernels], target, timeout=60
    ):
        assert [each.outcome for each in ranking.measurements] == [Outcome.OK], ranking


@pytest.mark.parametrize("name", ["cpu", "sim:sm_80", "gpu"])
def test_first_index_wins_if_nothing_beats_the_start(name):
    """Rows of 13 begin in every lane of a vector."""
    target = runnable(name)
    problem = Problem.parse("op=reduce dtype=fp32 mode=max index=true shape=9x13 axes=1")
    np.full(9 * 13, -np.inf).tofile("lowest")
    jobs = [(kernel, "lowest") for kernel in every_kernel(problem, target, block=128, unroll=2)]
    for (kernel, _), (_, *outputs) in zip(jobs, answers(target, jobs), strict=True):
        assert outputs == [-np.inf] * 9 + [0] * 9, kernel.name


@pytest.mark.long
@pytest.mark.parametrize("mode", ["sum", "prod", "max"])
def test_checker_sees_a_lost_stretch_of_long_rows(mode):
    """No smaller neighbour of the problem reaches the fault."""
    target = runnable("cpu")
    problem = Problem.parse(f"op=reduce dtype=fp32 mode={mode} shape=12x16000 axes=1")
    good = render(
        kernel_for(algorithm_named("reduce", "stream"), problem, target, vector=4, grid=1)
    )
    lost = "done > 2000" if mode == "max" else "done == 3000"
    line = "state = tw_fold_batch(FOLD, state, batch, UNROLL);"
    faulty = planted(good, f"lossy_{mode}", line, f"if (!({lost})) {line}")
    (ranking,) = tuned([candidate_set(problem, [faulty, good])], target)
    assert results_of(ranking)[faulty.name].outcome == Outcome.WRONG
    assert ranking.winner.kernel.name == good.name
