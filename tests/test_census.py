"""What layers as real models have them get without tuning. Nothing is compiled."""

import functools

import pytest

from census import FAMILIES, census, relatives
from tilewright.config.combinations import rejection_of
from tilewright.config.shipped import shipped_candidates
from tilewright.ops import OPERATORS
from tilewright.ops.axes import axes_of
from tilewright.targets import Target

TARGETS = ("cuda:sm_90", "hip:gfx942", "hip:gfx1100", "cpu:avx2")
FOR_DEPTHWISE = ("depthwise", "depthwise_wide", "channelwise", "planewise", "direct")


@functools.cache
def layers():
    return census(seed=0, count=2000)


@functools.cache
def all_layers():
    return [*layers(), *relatives(layers()[:500])]


def is_depthwise(problem):
    """But for the weights' gradient of a wide window, which has no kernel of its own."""
    facts = problem.facts
    if problem.op == "conv_bwd_weight" and max(x.window for x in axes_of(problem)) > 9:
        return False
    return "conv" in problem.op and facts["groups"] == facts["filters"] == facts["channels"] > 1


def test_the_census_has_every_kind_of_layer():
    problems = [layer.problem for layer in layers()]
    assert {layer.family for layer in layers()} == set(FAMILIES)
    assert {layer.problem.op for layer in all_layers()} == set(OPERATORS)
    assert len({problem.settings["dtype"] for problem in problems}) == 4
    assert len({problem.settings.get("layout") for problem in problems} - {None}) == 6 + 4
    assert {"1", "256"} <= {problem.settings.get("batch") for problem in problems}
    assert sum(map(is_depthwise, problems)) > 150


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.long] * ("cuda" in x)) for x in TARGETS]
)
def test_every_layer_gets_a_kernel_made_for_it(name):
    target = Target.named(name)
    for layer in all_layers():
        problem = layer.problem
        kernel = next(shipped_candidates(problem, target))
        assert rejection_of(kernel, target) is None, problem.text
        assert kernel.algorithm != "generic", problem.text
        if is_depthwise(problem):
            assert kernel.algorithm in FOR_DEPTHWISE, problem.text
