"""Optimizes a torchvision model, and compares its results and step time with the original's.

python examples/optimize_torchvision.py googlenet --batch 128
"""

import argparse
import copy
import logging
import statistics
import time

import torch
import torchvision

import tilewright.torch


def step(model: torch.nn.Module, x: torch.Tensor) -> list[torch.Tensor]:
    """The output, and then the gradients."""
    y = model(x)
    return [y, *torch.autograd.grad(y.float().square().mean(), list(model.parameters()))]


def milliseconds(model: torch.nn.Module, x: torch.Tensor, steps: int = 5) -> float:
    wait = torch.cuda.synchronize if x.is_cuda else lambda: None
    wait()
    start = time.perf_counter()
    for _ in range(steps):
        step(model, x)
    wait()
    return 1e3 * (time.perf_counter() - start) / steps


def difference(ours: list[torch.Tensor], theirs: list[torch.Tensor]) -> float:
    a, b = (torch.cat([x.detach().flatten().double() for x in each]) for each in (ours, theirs))
    return float((a - b).norm() / b.norm())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="as in googlenet or resnet50")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--budget", type=float, default=60, help="seconds to tune for")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tilewright.torch").setLevel(logging.INFO)

    kind = ("cuda", torch.float16) if torch.cuda.is_available() else ("cpu", torch.float32)
    options = {"init_weights": True, "aux_logits": False} if arguments.model == "googlenet" else {}
    original = torchvision.models.get_model(arguments.model, **options)
    original.to(*kind, memory_format=torch.channels_last)
    x = torch.randn(arguments.batch, 3, 224, 224).to(*kind, memory_format=torch.channels_last)
    model = tilewright.torch.optimize(copy.deepcopy(original), x, budget=arguments.budget)

    results = []
    for each in (model, original):
        torch.manual_seed(0)  # The same dropout for both.
        results.append(step(each, x))
    ours, theirs = results
    print(f"relative difference of the outputs: {difference(ours[:1], theirs[:1]):.1e}")
    print(f"relative difference of the gradients: {difference(ours[1:], theirs[1:]):.1e}")
    rounds = [(milliseconds(original, x), milliseconds(model, x)) for _ in range(7)]
    before, after = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"a step takes {before:.2f} ms before, and {after:.2f} ms after")


if __name__ == "__main__":
    main()
