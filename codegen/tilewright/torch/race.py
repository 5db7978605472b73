"""Checks a replacement against PyTorch's layer, and times the two as a model would run them."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from tilewright.torch.layers import TorchTensor

ROUNDS = 5
SHORTEST_ROUND_SECONDS = 0.003

# Of the largest magnitude in a result. PyTorch may round partial sums to the type, and use TF32.
_TOLERANCES = {torch.float32: 2e-3, torch.float16: 4e-3, torch.bfloat16: 3e-2}

Step = Callable[[], list[TorchTensor]]


class Times(NamedTuple):
    ours_us: float
    theirs_us: float


def step_of(forward: Callable[[Any], Any], x: TorchTensor, weights: Sequence[TorchTensor]) -> Step:
    """The call, and its backward pass if it has one. It returns all outputs and gradients."""
    sources = [tensor for tensor in (x, *weights) if tensor.requires_grad]
    dy = None

    def step() -> list[TorchTensor]:
        nonlocal dy
        result = forward(x)
        outputs = list(result) if isinstance(result, tuple) else [result]
        if not outputs[0].requires_grad:
            return outputs
        dy = outputs[0].detach().clone() if dy is None else dy
        return [*outputs, *torch.autograd.grad(outputs[0], sources, dy)]

    return step


def _steps_in_memory(tensor: TorchTensor) -> list[int]:
    return [step for n, step in zip(tensor.shape, tensor.stride(), strict=True) if n > 1]


def disagreement(ours: Step, theirs: Step) -> str | None:
    own, other = ours(), theirs()
    # The model may go on to view the output, which a change of layout would break.
    if _steps_in_memory(own[0]) != _steps_in_memory(other[0]):
        return "PyTorch lays the output out in another way"
    for a, b in zip(own, other, strict=True):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return f"PyTorch gives {b.dtype} {tuple(b.shape)}, and we {a.dtype} {tuple(a.shape)}"
        allowed = _TOLERANCES.get(b.dtype, 0) * b.detach().nan_to_num(0, 0, 0).abs().max().item()
        if not torch.allclose(a.detach(), b.detach(), rtol=0, atol=allowed, equal_nan=True):
            return "the results differ from PyTorch's"
    return None


def _seconds(step: Step, repeats: int, device: Any) -> float:
    """By the wall clock, not in a graph: a small layer costs more to call than to compute."""
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda _: None
    wait(device)
    start = time.perf_counter()
    for _ in range(repeats):
        step()
    wait(device)
    return (time.perf_counter() - start) / repeats


def race(ours: Step, theirs: Step, device: Any) -> Times:
    steps = (ours, theirs)
    # Waking autograd's thread can take longer than a layer, but a model does it once for all.
    with torch.autograd.set_multithreading_enabled(False):
        for step in steps:
            step()  # Libraries keep their handles and choices for each thread.
        repeats = [1 + int(SHORTEST_ROUND_SECONDS / _seconds(step, 1, device)) for step in steps]
        rounds = [
            [_seconds(step, count, device) for step, count in zip(steps, repeats, strict=True)]
            for _ in range(ROUNDS)
        ]
    return Times(*(1e6 * statistics.median(times) for times in zip(*rounds, strict=True)))
