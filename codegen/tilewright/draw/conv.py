"""Random convolutions."""

from random import Random

from tilewright.draw import conv_gpu
from tilewright.draw.choices import Choices, Settings
from tilewright.ops.conv.product import TRANSPOSED_OPS
from tilewright.ops.conv.steps import WITH_TENSOR
from tilewright.ops.conv.waves import Assumption
from tilewright.ops.kernel import Kernel, Specialization
from tilewright.ops.problem import MAX_STEPS, keys_of

# The values to choose from, for each knob of each algorithm.
KNOBS: dict[str, Choices] = {
    "generic": {},
    "implicit": {
        "block_tile": [
            (m, n, k) for m, n in [(16, 32), (32, 16), (32, 32), (48, 32)] for k in (16, 32, 64)
        ],
        "wave_tile": [(16, 16), (16, 32), (32, 16), (32, 32), (48, 16)],
        "stages": [1, 2, 2, 3, 4],
        "vector": [1, 2, 4, 4, 8, 8, 16],
        "split_k": [1, 1, 1, 2, 3],
        "sum_bits": [32, 32, 64],
        "assume": list(Assumption),
        "atom_side": [16, 32],
        "dies": [1, 1, 3],
        "band": [1, 1, 2],
        "fragment_sets": [1, 1, 2],
        "priority": [0, 0, 0, 1],
    },
    "blocked": {
        "block_tile": [(12, 16, 7), (12, 32, 20), (24, 32, 64), (48, 64, 256)],
        "register_tile": [(1, 16), (3, 4), (4, 8), (6, 16), (2, 32)],
        "panels": [1, 1, 2, 3, 4],
    },
    "lines": {
        "block_tile": [(12, 16), (24, 32), (384, 128)],
        "register_tile": [(1, 16), (3, 4), (4, 8), (6, 16), (2, 32)],
        "rows": [1, 3, 16],
    },
    "winograd": {
        "block_tile": [(12, 16, 16), (12, 32, 8), (24, 64, 32)],
        "register_tile": [(1, 16), (3, 4), (4, 8), (6, 16), (2, 32)],
    },
    "winograd_mma": {
        "block_tile": [(16, 16, 8), (16, 32, 16), (32, 16, 8), (32, 32, 16)],
        "waves": [2, 4, 8, 16],
        "vector": [1, 2, 4],
        "sum_bits": [32, 64],
    },
    "dots": {
        "block_tile": [(3, 16, 7), (12, 32, 48), (6, 48, 1024)],
        "register_tile": [(1, 8), (3, 4), (2, 1), (6, 2)],
    },
    "planes": {
        "block_tile": [(48, 12, 7), (96, 24, 20), (192, 12, 256)],
        "register_tile": [(4, 1), (8, 6), (16, 4), (48, 2)],
    },
    "planewise": {"tile": [(1, 5), (3, 16), (64, 256)], "planes": [1, 4], "registers": [1, 3, 8]},
    "direct": {"vector": [1, 2, 4, 8, 16], "pixels": [1, 3, 4]},
    "channelwise": {"rows": [1, 3, 28], "channels": [8, 16, 64], "pixels": [1, 3, 4, 8]},
}


FLOATS = ("fp32", "fp16", "bf16")
FP8 = ("fp8_e4m3", "fp8_e5m2", "fp8_e4m3fnuz", "fp8_e5m2fnuz")


def draw_epilogue(rng: Random) -> Settings:
    """Some are not legal for their type or operator."""
    dtype = rng.choice([*FLOATS, "fp16", "int8", rng.choice(FP8)])
    if rng.random() < 0.5:
        activation = rng.choice(["none", "none", "relu", "gelu", "silu"])
        return {"dtype": dtype, "bias": rng.random() < 0.5, "activation": activation}
    every = [*keys_of("gemm")["epilogue"].words, *WITH_TENSOR]
    return {
        "dtype": dtype,
        "epilogue": rng.choices(every, k=rng.choice([0, 1, 2, 3, 4, MAX_STEPS])) or None,
        "output_dtype": rng.choice([None, dtype, rng.choice(FLOATS)]),
    }


def draw_settings(rng: Random) -> Settings:
    """Any option of convolution, at sizes that leave ragged tiles."""
    axes = "dhw"[-rng.randint(1, 3) :]
    layouts = [f"n{axes}c", f"n{axes}c", f"nc{axes}"]
    groups = rng.choice([1, 1, 1, 2, 3])
    # The checker's neighbours are longer on every axis, which in 3-D makes them slow to simulate.
    counts = slice(None if len(axes) < 3 else 5)
    settings = draw_epilogue(rng) | {
        "layout": rng.choice(layouts),
        "weight_layout": rng.choice([None, None, rng.choice(layouts)]),
        "output_layout": rng.choice([None, None, rng.choice(layouts)]),
        "batch": rng.randint(1, 2),
        "groups": groups,
        "channels": groups * rng.choice([1, 3, 4, 6, 8, 16, 24, 32, 32][counts]),
        "filters": groups * rng.choice([1, 2, 5, 8, 12, 24, 40][counts]),
    }

    def each(*choices: int) -> list[int]:
        return [rng.choice(choices) for _ in axes]

    outputs = each(*[[1, 8, 31, 40], [1, 3, 4, 7], [1, 2, 3, 4]][len(axes) - 1])
    if rng.random() < 0.15:
        return settings | {"window": 1, "size": outputs}
    window = each(1, 2, 3, 3, 5) if len(axes) == 1 else each(1, 2, 3)[:2] + [2] * (len(axes) - 2)
    stride, dilation = each(1, 1, 2, 3), each(1, 1, 1, 2, 3)
    left, right = each(*[0, 0, 1, 1, 2, 4][counts]), each(0, 0, 1, 1, 2)
    size = [
        max(1, (n - 1) * s + (k - 1) * d + 1 - a - b + rng.randrange(s))
        for n, s, k, d, a, b in zip(outputs, stride, window, dilation, left, right, strict=True)
    ]
    geometry = {"window": window, "stride": stride, "dilation": dilation, "size": size}
    return settings | geometry | {"pad_left": left, "pad_right": right}


def _with_3x3_window(settings: Settings) -> Settings:
    """Along H and W, at a stride of 1. The outputs stay about as many."""
    if settings["window"] == 1 or len(settings["size"]) == 1:
        return settings
    grown = [
        size + 2 * gap for size, gap in zip(settings["size"], settings["dilation"], strict=True)
    ]
    plane = {"window": [3, 3], "stride": [1, 1], "size": grown[-2:]}
    return settings | {key: settings[key][:-2] + own for key, own in plane.items()}


def _with_channels_first(settings: Settings) -> Settings:
    """Rows are longer too, so that some fill several registers."""
    *outer, row = settings["size"]
    first = "nc" + "dhw"[-len(settings["size"]) :]
    return settings | {"layout": first, "output_layout": None, "size": [*outer, row + row % 3 * 9]}


def _draw_forward(rng: Random, algorithm: type[Kernel]) -> tuple[Settings, Choices]:
    suits = conv_gpu.OF_WEIGHTS if algorithm.op == "conv_bwd_weight" else conv_gpu.CONV
    if suit := suits.get(algorithm.algorithm):
        return suit(rng, draw_settings(rng))
    if algorithm.algorithm in ("channelwise", "direct"):
        counts = dict.fromkeys(("groups", "channels", "filters"), rng.choice([1, 5, 16, 21, 40]))
        counts["filters"] *= rng.choice([1, 1, 1, 2])
        if algorithm.algorithm == "channelwise" and rng.random() < 0.5:
            counts["channels"] = counts["filters"] = counts["groups"] * rng.choice([2, 4, 8])
        return draw_settings(rng) | counts, KNOBS[algorithm.algorithm]
    if algorithm.algorithm in ("planes", "planewise"):
        settings = _with_channels_first(draw_settings(rng))
        if algorithm.algorithm == "planewise":
            groups = rng.choice([1, 3, 5])
            settings |= {
                "groups": groups,
                "channels": groups,
                "filters": groups * rng.choice([1, 1, 2]),
            }
        return settings, KNOBS[algorithm.algorithm]
    if algorithm.algorithm in ("winograd", "winograd_mma"):
        return _with_3x3_window(draw_settings(rng)), KNOBS[algorithm.algorithm]
    return draw_settings(rng), KNOBS[algorithm.algorithm]


def draw(rng: Random, algorithm: type[Kernel]) -> tuple[Settings, Choices]:
    settings, choices = _draw_forward(rng, algorithm)
    if algorithm.op == "conv_bwd_data":  # Its kernels read the filters, and write the channels.
        settings |= {"channels": settings["filters"], "filters": settings["channels"]}
    if algorithm.op in TRANSPOSED_OPS and Specialization.NONE not in algorithm.specializations:
        settings["stride"] = None
    if algorithm.op == "conv_transpose":
        settings["output_pad"] = [rng.choice([0, 0, 1]) for _ in settings["size"]]
    if algorithm.op == "conv_bwd_weight":
        settings.pop("epilogue", None)
        choices = {"split_k": [1, 2, 3, 7, 37], **choices}
    return settings, {knob: x for knob, x in choices.items() if knob in algorithm.knob_types()}
