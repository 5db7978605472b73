"""Random pooling problems. See drawn.py."""

from tilewright.ops.kernel import Tile

KNOBS = {"block": [32, 64, 128, 256], "vector": [1, 2, 4, 8, 16]}
TILE_FACTORS = [1, 1, 2, 3, 4]


def draw_settings(rng, tile):
    """Any option of pooling. Output lengths lie just below, at and above multiples of the tile."""
    axes = "dhw"[-len(tile) :]
    settings = {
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

    def each(*choices):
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


def draw(rng, algorithm):
    tile = tuple(rng.choice(TILE_FACTORS) for _ in range(rng.randint(1, 3)))
    knobs = algorithm.knob_types().items()
    return draw_settings(rng, tile), {k: [tile] if kind == Tile else KNOBS[k] for k, kind in knobs}
