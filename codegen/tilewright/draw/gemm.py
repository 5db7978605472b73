"""Random GEMMs. They take the knobs of convolution."""

from random import Random

from tilewright.draw import conv_gpu
from tilewright.draw.choices import Choices, Settings
from tilewright.draw.conv import KNOBS, draw_epilogue
from tilewright.ops.kernel import Kernel


def draw_settings(rng: Random) -> Settings:
    return draw_epilogue(rng) | {
        "layout": rng.choice(["rr", "rc", "rc", "cr", "cc"]),
        "batch": rng.choice([1, 1, 2, 3]),
        "m": rng.choice([1, 7, 16, 33, 40, 72]),
        "n": rng.choice([1, 5, 8, 24, 34, 72]),
        "k": rng.choice([1, 8, 37, 64, 100, 128, 144]),
    }


def draw(rng: Random, algorithm: type[Kernel]) -> tuple[Settings, Choices]:
    if suit := conv_gpu.GEMM.get(algorithm.algorithm):
        settings, choices = suit(rng, draw_settings(rng))
        return settings, {knob: x for knob, x in choices.items() if knob in algorithm.knob_types()}
    return draw_settings(rng), KNOBS[algorithm.algorithm]
