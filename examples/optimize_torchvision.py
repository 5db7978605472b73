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


def model_named(name: str) -> torch.nn.Module:
    """With random weights of a size that keeps the signal alive without batch statistics."""
    if name != "googlenet":
        return torchvision.models.get_model(name)
    model = torchvision.models.googlenet(init_weights=False, aux_logits=False)
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    return model


def print_errors(original: torch.nn.Module, optimized: torch.nn.Module, x: torch.Tensor) -> None:
    """Against a higher precision. In training, untrained batch norms would drown it in rounding."""
    wider = torch.float32 if x.dtype == torch.float16 else torch.float64
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False):
        exact = step(copy.deepcopy(original).eval().to(wider), x.to(wider))
    results = [step(model.eval(), x) for model in (original, optimized)]
    for name, part in (("outputs", slice(1)), ("gradients", slice(1, None))):
        before, after = (difference(each[part], exact[part]) for each in results)
        print(f"relative error of the {name}: {before:.1e} before, and {after:.1e} after")


def print_times(original: torch.nn.Module, optimized: torch.nn.Module, x: torch.Tensor) -> None:
    rounds = [[milliseconds(model.train(), x) for model in (original, optimized)] for _ in range(7)]
    before, after = map(statistics.median, zip(*rounds, strict=True))
    print(f"a training step takes {before:.2f} ms before, and {after:.2f} ms after")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="as in googlenet or resnet50")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--budget", type=float, default=60, help="seconds to tune for")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tilewright.torch").setLevel(logging.INFO)
    torch.backends.cudnn.benchmark = True

    kind = ("cuda", torch.float16) if torch.cuda.is_available() else ("cpu", torch.float32)
    original = model_named(arguments.model).to(*kind, memory_format=torch.channels_last)
    x = torch.randn(arguments.batch, 3, 224, 224).to(*kind, memory_format=torch.channels_last)
    optimized = tilewright.torch.optimize(copy.deepcopy(original), x, budget=arguments.budget)
    print_errors(original, optimized, x)
    print_times(original, optimized, x)


if __name__ == "__main__":
    main()
