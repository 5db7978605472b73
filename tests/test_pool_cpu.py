"""Which of the CPU's pooling algorithms a layer gets, and that it is right there."""

import pytest

from support import runnable
from tilewright.config.shipped import shipped_candidates
from tilewright.draw.check import check_kernels
from tilewright.ops.problem import Problem
from tilewright.results.records import Outcome
from tilewright.targets import Target

POOL = "op=pool dtype=fp32 layout=nchw batch=2 channels=20 mode=max"
SPP = "window=13 stride=1 pad=6 size=19x19"
LAYERS = {
    "size=7x7 mode=avg output_size=1": "separable",
    "size=28x28 mode=avg output_size=1": "lines",
    "size=14x14 window=3 stride=2 pad=1": "separable",
    "size=56x56 window=3 stride=2 pad=1": "lines",
    "size=56x56 window=3 stride=2 pad=1 index=plane": "planewise",
    f"{SPP} index=window": "separable",
    f"{SPP} index=tensor layout=nhwc": "separable",
    "size=19x19 window=3 stride=1 layout=nhwc index=plane": "gather",
    "size=3000 mode=avg output_size=2 layout=nwc channels=300": "columns",
    f"{SPP} op=pool_bwd layout=nhwc": "scatter",
    f"{SPP} op=pool_bwd layout=nhwc index=tensor dtype=bf16": "scatter",
    f"{SPP} op=pool_bwd index=window": "scatter",
    f"{SPP} op=pool_bwd": "lines",
    "size=7x7 mode=avg window=3 stride=1 pad=1 count_include_pad=false op=pool_bwd": "scatter",
    "size=13x9 mode=avg output_size=4 dtype=fp16 op=pool_bwd": "scatter",
    "size=56x56 mode=avg window=2 op=pool_bwd": "shares",
    "size=19x19 window=3 stride=1 op=pool_bwd layout=nhwc": "gather",
    "size=300x300 window=5 stride=1 op=pool_bwd layout=nhwc batch=1": "gather",  # Past the stack.
}


def default_kernel(keys, target):
    return next(shipped_candidates(Problem.parse(f"{POOL} {keys}"), target))


@pytest.mark.parametrize(("keys", "algorithm"), LAYERS.items())
def test_each_kind_of_layer_gets_its_algorithm(keys, algorithm):
    assert default_kernel(keys, Target.named("cpu:avx2")).algorithm == algorithm


@pytest.mark.long
def test_their_kernels_are_right():
    target = runnable("cpu")
    verdicts = check_kernels([default_kernel(keys, target) for keys in LAYERS], target)
    assert [str(each) for each in verdicts if each.outcome != Outcome.OK] == []
