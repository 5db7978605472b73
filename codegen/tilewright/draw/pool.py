"""Random pooling problems, for the forward and the backward pass."""

from random import Random

from tilewright.draw.choices import Choices, Settings
from tilewright.ops.kernel import Kernel, Tile
from tilewright.ops.pool.bundles import ByBundles
from tilewright.ops.pool.lines import ByRows, OnTheCpu

KNOBS = {
    "block": [32, 64, 128, 256],
    "vector": [1, 2, 4, 8, 16],
    "share": [1, 2, 8, 32, 64, 128],
    "slice": [1, 2, 4],
    "line": [16, 64, 4096],
    "registers": [1, 2, 3, 8],
    "grid": [1, 8, 40],
    "unroll": [1, 2, 3],
    "team": [1, 8, 64, 128],
    "width": [1, 3, 8],
}
TILE_FACTORS = [1, 1, 2, 3, 4]


def draw_settings(rng: Random, tile: Tile) -> Settings:
    """Any option of pooling. Output lengths lie just below, at and above multiples of the tile."""
    axes = "dhw"[-len(tile) :]
    settings: Settings = {
        "dtype": rng.choice(["fp32", "fp16", "bf16", "int8"]),
        "layout": rng.choice([f"n{axes}c", f"n{axes}c", f"nc{axes}"]),
        "batch": rng.randint(1, 3),
        "channels": rng.choice([1, 2, 3, 4, 6, 8, 16, 24]),
        "mode": rng.choice(["max", "max", "min", "avg", "avg"]),
    }
    outputs = [max(1, factor * rng.randint(1, 2) + rng.randint(-1, 1)) for factor in tile]
    if settings["mode"] == "avg":
        settings["count_include_pad"] = rng.random() < 0.5
    else:
        settings["propagate_nan"] = rng.random() < 0.7
        settings["index"] = rng.choice([False, False, False, "plane", "tensor", "window"])
        if settings["index"] in ("plane", "tensor"):
            settings["index_dtype"] = rng.choice(["int32", "int64"])
    if rng.random() < 0.15:
        return settings | {"size": [rng.randint(1, 9) for _ in tile], "output_size": outputs}

    def each(*choices: int) -> list[int]:
        return [rng.choice(choices) for _ in tile]

    window = each(1, 2, 3, 3, 4, 5) if len(tile) < 3 else each(1, 2, 3)
    stride, dilation = each(1, 1, 2, 2, 3), each(1, 1, 1, 2, 3)
    left, right = each(0, 0, 1, 1, 2, 4), each(0, 0, 1, 1, 2, 4)
    size = [
        max(1, (n - 1) * s + (k - 1) * d + 1 - a - b + rng.randrange(s))
        for n, s, k, d, a, b in zip(outputs, stride, window, dilation, left, right, strict=True)
    ]
    geometry = {"window": window, "stride": stride, "dilation": dilation, "size": size}
    pads = {"pad_left": left, "pad_right": right, "ceil_mode": rng.random() < 0.3}
    return settings | geometry | pads


def make_windows_large(rng: Random, settings: Settings) -> None:
    growth = [
        rng.randint(0, {1: 300, 2: 14, 3: 4}[len(settings["size"])]) for _ in settings["size"]
    ]
    for key in {"size", "window"} & set(settings):
        settings[key] = [length + more for length, more in zip(settings[key], growth, strict=True)]
    settings["dilation"] = None
    if rng.random() < 0.4:
        for key in ("window", "stride", "pad_left", "pad_right", "ceil_mode"):
            settings.pop(key, None)
        settings["output_size"] = [rng.randint(1, 2), 1, 1][: len(growth)]


def make_windows_wide(rng: Random, settings: Settings) -> None:
    """Now and then with a row that is longer than shared memory."""
    extra = rng.choice([0, 2, 9])
    settings["window"][-1] += extra
    settings["size"][-1] += extra + (rng.choice([0, 0, 1500]) if len(settings["size"]) < 3 else 0)
    settings["dilation"][-2:] = [1] * len(settings["dilation"][-2:])


def make_windows_overlap(rng: Random, settings: Settings) -> None:
    """Along H and W, so that neighbouring outputs share most of their taps."""
    for axis in range(-min(len(settings["size"]), 2), 0):
        growth = rng.choice([0, 4, 8])
        settings["window"][axis] += growth
        settings["size"][axis] += growth + rng.choice([0, 5])
        settings["stride"][axis], settings["dilation"][axis] = rng.choice([1, 1, 2]), 1
    settings["channels"] = rng.choice([3, 16, 19])


def make_global(rng: Random, settings: Settings) -> None:
    settings["size"][-1] += rng.choice([0, 0, 13, 300])
    for key in (
        "window",
        "stride",
        "dilation",
        "pad_left",
        "pad_right",
        "ceil_mode",
        "output_size",
    ):
        settings.pop(key, None)
    settings |= rng.choice([{"output_size": 1}, {"window": settings["size"]}])


def draw(rng: Random, algorithm: type[Kernel]) -> tuple[Settings, Choices]:
    tile = tuple(rng.choice(TILE_FACTORS) for _ in range(rng.randint(1, 3)))
    knobs = algorithm.knob_types().items()
    choices: Choices = {name: [tile] if kind == Tile else KNOBS[name] for name, kind in knobs}
    if issubclass(algorithm, ByRows):  # Its block counts rows, and its vectors run along them.
        choices["block"], tile = [1, 2, 5, 40], (*tile[:-1], rng.choice([1, 8, 16]))
    if issubclass(algorithm, ByBundles):
        choices["tile"] = [((2048,), (48, 64), (12, 16, 24))[len(tile) - 1]]
    if issubclass(algorithm, ByBundles) or algorithm.algorithm == "columns":
        choices["block"] = [1, 1, 3]
    if algorithm.algorithm == "row":
        choices["vector"] = [1, 2, 2, 4, 4, 4, 8, 8, 8, 16]
        tile = (*(min(x, 5 - len(tile)) for x in tile[:-1]), rng.choice([1, 2, 4, 8]))
        choices["tile"] = [tile]
    settings = draw_settings(rng, tile)
    if algorithm.algorithm == "row":
        settings["size"][-1] += -settings["size"][-1] % 8
    if algorithm.algorithm == "shared":  # Every output costs the simulator a block's shuffles.
        settings["channels"], settings["batch"] = rng.choice([1, 2, 4, 8]), rng.randint(1, 2)
    if algorithm.algorithm == "shared" and rng.random() < 0.7:
        make_windows_large(rng, settings)
    if algorithm.algorithm == "sliding" and "window" in settings:
        make_windows_wide(rng, settings)
    if algorithm.algorithm in ("lines", "columns", "separable") and rng.random() < 0.2:
        make_windows_large(rng, settings)
    elif issubclass(algorithm, OnTheCpu) and "window" in settings and rng.random() < 0.5:
        make_windows_overlap(rng, settings)
    if algorithm.algorithm in ("gather", "columns", "separable", "scatter"):
        settings["channels"] = rng.choice([16, 19, 24, 67])
    if algorithm.algorithm.startswith("global"):
        make_global(rng, settings)
    return settings, choices
