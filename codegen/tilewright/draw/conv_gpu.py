"""Random problems for the convolution algorithms that take only some."""

from random import Random

from tilewright.draw.choices import Choices, Settings
from tilewright.ops.conv.hopper_gradients import Reading
from tilewright.ops.conv.waves import Assumption

HOPPER_SHAPES = [  # Tile, row_axis, consumers and open_tiles.
    ((64, 16), 1, 1, 1),
    ((64, 96), 1, 1, 1),
    ((64, 64), 1, 2, 2),
    ((128, 128), 1, 2, 1),
    ((128, 128), 1, 2, 2),
    ((16, 64), 2, 1, 1),
    ((48, 128), 2, 2, 1),
    ((128, 64), 2, 2, 2),
    ((64, 128), 2, 2, 2),
]


def hopper_knobs(rng: Random, reuse: int) -> Choices:
    tile, row_axis, consumers, open_tiles = rng.choice(HOPPER_SHAPES)
    return {
        "tile": [tile],
        "row_axis": [row_axis],
        "consumers": [consumers],
        "open_tiles": [open_tiles],
        "stages": [2, 3, 5],
        "reuse": [1, reuse, reuse],
        "multicast": [1, 1, 2],
        "blocks": [1, 1, 3],
        "split_k": [1, 1, 1, 2, 3],
        "stream_k": [0, 0, 1],
        "cluster_k": [0, 1],
        "step_bytes": [128, 128, 128, 64, 32],
        "vector": [1, 2, 4, 8, 8, 8, 8],
        "weights": list(Reading),
        "planes": list(Reading),
    }


def hopper(rng: Random, settings: Settings) -> tuple[Settings, Choices]:
    """Some batches are so large that each block goes round its ring for several tiles."""
    settings |= {
        "groups": 1,
        "batch": rng.choice([1, 2, 5, 40, 1500]),
        "channels": rng.choice([8, 21, 24, 48, 64, 72, 144]),
        "filters": rng.choice([5, 8, 12, 40, 64, 136, 264]),
    }
    if rng.random() < 0.3:
        settings["groups"], settings["batch"] = rng.choice([2, 3, 7]), min(settings["batch"], 40)
        if rng.random() < 0.5:
            settings["channels"] = settings["filters"] = rng.choice([16, 32])
        settings |= {key: settings["groups"] * settings[key] for key in ("channels", "filters")}
    if rng.random() < 0.15:
        first = "nc" + "dhw"[-len(settings["size"]) :]
        size = [*settings["size"][:-1], rng.choice([8, 24, 72])]
        settings |= {"layout": first, "output_layout": first, "size": size, "window": 1}
        settings |= dict.fromkeys(("stride", "pad_left", "pad_right"))
    window = settings["window"]
    return settings, hopper_knobs(rng, window if window == 1 else window[-1])


def lay_out_whole_eights(rng: Random, settings: Settings, taps: int) -> None:
    """Along W, as reuse in the weights' gradient needs."""
    dilation, left, right = rng.choice([1, 1, 2]), rng.randrange(taps + 1), rng.randrange(taps + 1)
    size = rng.choice([24, 40, 64, 72]) + (taps - 1) * dilation - left - right
    own = {"size": size, "stride": 1, "dilation": dilation, "pad_left": left, "pad_right": right}
    settings |= {key: [*settings[key][:-1], value] for key, value in own.items()}


def hopper_weights(rng: Random, settings: Settings) -> tuple[Settings, Choices]:
    settings, choices = hopper(rng, settings)
    settings["batch"] = min(settings["batch"], 40)
    if rng.random() < 0.3:
        groups = rng.choice([2, 6, 20])
        settings |= {key: groups * rng.choice([4, 8, 24, 72]) for key in ("channels", "filters")}
        settings["groups"] = groups
    if (taps := int(str(choices["reuse"][-1]))) in (2, 3) and rng.random() < 0.6:
        lay_out_whole_eights(rng, settings, taps)
        tiles = [(64 * taps, 64), (64 * taps, 128)]
        choices = {**choices, "reuse": [taps], "tile": tiles, "row_axis": [1, 2]}
    return settings, {**choices, "split_k": [1, 1, 2, 3, 35]}


def hopper_gemm(rng: Random, settings: Settings) -> tuple[Settings, Choices]:
    settings |= {
        "batch": rng.choice([1, 1, 3]),
        "m": rng.choice([1, 7, 16, 72, 200, 333, 4104]),
        "n": rng.choice([5, 8, 24, 36, 72, 131, 264, 2312]),
        "k": rng.choice([8, 37, 64, 144, 520, 528]),
    }
    return settings, hopper_knobs(rng, 1)


def depthwise(rng: Random, settings: Settings) -> tuple[Settings, Choices]:
    channels = rng.choice([1, 3, 6, 8, 16, 24])
    filters = channels * rng.choice([1, 1, 1, 2])
    settings |= {"groups": channels, "channels": channels, "filters": filters}
    tile = tuple(rng.choice([1, 2, 3]) for _ in settings["size"])
    return settings, {"block": [32, 128], "tile": [tile], "repeat": [1, 3], "vector": [1, 2, 4, 8]}


def depthwise_wide(rng: Random, settings: Settings) -> tuple[Settings, Choices]:
    """Some windows reach far past the input, and some slices take several rounds to stage."""
    settings, choices = depthwise(rng, settings)
    if settings["window"] != 1 and len(settings["size"]) < 3:
        growth = [rng.choice([0, 4, 12]) for _ in settings["size"]]
        settings["dilation"] = [
            1 if g else x for g, x in zip(growth, settings["dilation"], strict=True)
        ]
        for key, share in (("window", 1), ("pad_left", 2), ("pad_right", 2)):
            settings[key] = [x + g // share for x, g in zip(settings[key], growth, strict=True)]
    tile = (1, rng.choice([1, 2, 3]), rng.choice([1, 3, 7]))[-len(settings["size"]) :]
    return settings, {**choices, "tile": [tile], "slice": [1, 2, 4, 16]}


def patch(rng: Random, settings: Settings) -> tuple[Settings, Choices]:
    groups, n = settings["groups"], rng.choice([1, 5, 8, 8, 24, 80])
    settings |= {"channels": groups * rng.choice([1, 3, 4, 8, 8, 16]), "filters": groups * n}
    return settings, {
        "tile": [(2, 8), (4, 8)] if len(settings["size"]) > 1 else [(1, 32)],
        "filters": [n, 2 * n, 8],
        "waves": [1, 2],
        "stages": [1, 2],
        "pixels": [16, 32],
        "repeat": [1, 3],
        "vector": [1, 2, 8, 8],
    }


def patch_weights(rng: Random, settings: Settings) -> tuple[Settings, Choices]:
    settings, _ = patch(rng, settings)
    return settings, {
        "tile": [(2, 16), (4, 8), (4, 24)] if len(settings["size"]) > 1 else [(1, 32)],
        "filters": [16, 32, 48],
        "wave_tile": [(16, 16), (48, 16), (80, 32)],
        "split_k": [1, 2, 3],
        "vector": [1, 2, 4, 8, 8],
    }


def overlap(rng: Random, settings: Settings) -> tuple[Settings, Choices]:
    settings["filters"] = settings["groups"] * rng.choice([1, 3, 5])
    return settings, {
        "block_tile": [(m, n, k) for m, n in [(16, 16), (32, 32), (48, 16)] for k in (16, 32, 64)],
        "wave_tile": [(16, 16), (16, 32)],
        "stages": [1, 2, 3],
        "vector": [1, 2, 4, 8],
        "assume": list(Assumption),
    }


# Each changes the settings of a problem to suit an algorithm, and gives its knobs.
CONV = {"hopper": hopper, "depthwise": depthwise, "patch": patch, "overlap": overlap}
CONV |= {"depthwise_wide": depthwise_wide}
OF_WEIGHTS = CONV | {"hopper": hopper_weights, "patch": patch_weights}
GEMM = {"hopper": hopper_gemm}
