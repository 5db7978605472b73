"""Layers as real models have them, drawn by family, for judging what an untuned problem gets.

    PYTHONPATH=tests python tests/census.py SEED COUNT [FAMILY or OP ...] > layers.yaml

writes a fresh draw as a config, for `tilewright compare layers.yaml --untuned`. With `--cpu` among
the families, the layers are in fp32, have no epilogue, and are cut down to some milliseconds each.
"""

import contextlib
import itertools
import random
import sys
from typing import NamedTuple

import yaml

from tilewright.ops.problem import Problem, ProblemError

BATCHES = (1, 1, 2, 4, 8, 16, 24, 32, 64, 128, 256)
MOST_BYTES = 2**30  # A model's batch shrinks until its layers fit a card.
CPU_BYTES, CPU_OPERATIONS = range(2 * 10**6, 4 * 10**7), 2 * 10**9
FAMILIES = {}


class Layer(NamedTuple):
    family: str
    problem: Problem


def family(op, weight=1):
    """Registers a function that draws the keys which make its family of layers what it is."""

    def register(function):
        FAMILIES[function.__name__] = (op, function, weight)
        return function

    return register


def stage(rng, widths=(32, 48, 64, 64, 96, 128), first=0):
    """The channels and size at one of a backbone's four stages."""
    image = rng.choice([(224, 224)] * 4 + [(256, 256), (299, 299), (384, 384), (800, 1344)])
    level = rng.randint(first, 3)
    size = [-(-length // (4 << level)) for length in image]
    return {"channels": rng.choice(widths) << level, "size": size}


def clip(rng):
    level = rng.randint(0, 3)
    size = [rng.choice([4, 8, 16]), 56 >> level, 56 >> level]
    return {"channels": rng.choice([24, 32, 54, 64]) << level, "size": size}


def signal(rng):
    size = [rng.choice([128, 250, 499, 1500, 3000, 16000])]
    return {"channels": rng.choice([80, 128, 144, 256, 512, 1024]), "size": size}


def same(*window, dilation=1):
    """A window, with the padding that keeps the size."""
    pad = [length // 2 * dilation for length in window]
    return {"window": list(window), "dilation": dilation, "pad": pad}


def each_channel(keys, multiplier=1):
    return keys | {"groups": keys["channels"], "filters": keys["channels"] * multiplier}


@family("conv")
def stem(rng):
    side, window = rng.choice([224, 224, 299, 384, 640]), rng.choice([3, 3, 7])
    counts = {"channels": rng.choice([3, 3, 3, 1, 4]), "filters": rng.choice([16, 24, 32, 64])}
    return counts | same(window, window) | {"size": [side, side], "stride": rng.choice([1, 2, 2])}


@family("conv")
def patchify(rng):
    if rng.random() < 0.3:
        keys = stage(rng, (96, 128))
        return keys | {"filters": 2 * keys["channels"], "window": 2, "stride": 2}
    side, filters = rng.choice([(4, 96), (4, 128), (14, 1024), (16, 384), (16, 768), (32, 768)])
    return {"channels": 3, "filters": filters, "size": [224, 224], "window": side, "stride": side}


@family("conv", 3)
def dense(rng):
    keys, stride = stage(rng, (18, 32, 40, 48, 64, 64, 128)), rng.choice([1, 1, 1, 2])
    window = rng.choice([same(3, 3)] * 5 + [same(5, 5), same(1, 7), same(7, 1)])
    return keys | window | {"filters": keys["channels"] * stride, "stride": stride}


@family("conv")
def dilated(rng):
    keys = stage(rng, (64, 128, 256), first=2) | {"filters": rng.choice([256, 512])}
    return keys | same(3, 3, dilation=rng.choice([2, 4, 6, 12, 24]))


@family("conv", 3)
def pointwise(rng):
    keys = stage(rng, (16, 18, 24, 40, 58, 64, 64, 96))
    narrow = keys["channels"]
    channels, filters = rng.sample([narrow, narrow * rng.choice([1, 2, 4, 6])], 2)
    counts = {"channels": channels, "filters": filters}
    return keys | counts | {"window": 1, "stride": rng.choice([1] * 5 + [2])}


@family("conv")
def squeeze_excite(rng):
    wide = rng.choice([32, 72, 96, 144, 240, 480, 672, 1152, 2048])
    channels, filters = rng.sample([wide, max(wide // rng.choice([4, 16, 24]), 4)], 2)
    return {"channels": channels, "filters": filters, "size": [1, 1], "window": 1}


@family("conv")
def head(rng):
    keys = stage(rng) | {"channels": rng.choice([64, 128, 256])}
    window = rng.choice([1, 3])
    return keys | same(window, window) | {"filters": rng.choice([1, 2, 3, 19, 21, 36, 255, 720])}


@family("conv", 2)
def grouped(rng):
    keys, width = stage(rng), rng.choice([4, 8, 8, 16, 24, 32, 48, 56, 64])
    groups = rng.choice([2, 3, 4, 9, 16, 32, 32])
    counts = {"channels": groups * width, "filters": groups * width, "groups": groups}
    window = rng.choice([3, 3, 3, 3, 1])
    return keys | counts | same(window, window) | {"stride": rng.choice([1, 1, 2])}


@family("conv", 3)
def depthwise(rng):
    keys, window = stage(rng, (32, 58, 72, 96, 96, 120, 144)), rng.choice([3, 3, 5, 5, 7, 7, 9])
    stride, dilation = rng.choice([(1, 1)] * 6 + [(2, 1)] * 2 + [(1, 2), (1, 3)])
    keys |= same(window, window, dilation=dilation) | {"stride": stride}
    return each_channel(keys, rng.choice([1] * 9 + [2]))


@family("conv")
def depthwise_1d_3d(rng):
    """Conformer and Mamba; X3D."""
    if rng.random() < 0.5:
        return each_channel(signal(rng) | same(rng.choice([3, 4, 9, 15, 31, 63])))
    window = rng.choice([same(3, 3, 3), same(3, 3, 3), same(5, 1, 1), same(3, 5, 5)])
    return each_channel(clip(rng) | window | {"stride": rng.choice([1, 1, [1, 2, 2]])})


@family("conv")
def depthwise_wide(rng):
    """RepLKNet, and the strips of SegNeXt and SLaK."""
    window = rng.choice([(11, 11), (13, 13), (27, 27), (31, 31), (1, 21), (21, 1), (51, 5)])
    return each_channel(stage(rng, (64, 96, 128)) | same(*window))


@family("conv")
def audio(rng):
    window = same(rng.choice([1, 3, 3, 5, 7, 11]), dilation=rng.choice([1, 1, 3]))
    filters = rng.choice([128, 256, 512, 1280])
    return signal(rng) | window | {"filters": filters, "stride": rng.choice([1, 1, 2])}


@family("conv")
def video(rng):
    keys = clip(rng)
    window = rng.choice([same(3, 3, 3), same(1, 3, 3), same(3, 1, 1), same(1, 1, 1)])
    filters = rng.choice([keys["channels"], 2 * keys["channels"], 144, 230])
    return keys | window | {"filters": filters, "stride": rng.choice([1, 1, 2])}


@family("gemm", 3)
def projection(rng):
    width = rng.choice([384, 768, 1024, 2048, 3584, 4096, 8192])
    n, k = rng.sample([width, rng.choice([width, 3 * width, 4 * width, 11008, 14336])], 2)
    return {"m": rng.choice(BATCHES) * rng.choice([1, 1, 77, 197, 512]), "n": n, "k": k}


@family("gemm")
def classifier(rng):
    classes = rng.choice([1, 2, 10, 1000, 21843, 32000, 50257, 128256])
    return {"m": rng.choice(BATCHES), "n": classes, "k": rng.choice([512, 768, 1280, 2048, 4096])}


@family("gemm")
def weight_gradient(rng):
    m, n = (rng.choice([16, 64, 768, 1024, 3072]) for _ in range(2))
    return {"m": m, "n": n, "k": rng.choice(BATCHES) * rng.choice([77, 197, 512])}


def folding(rng):
    index = {"mode": "max", "index": rng.choice(["plane", "plane", "window", "tensor"])}
    return rng.choice([{"mode": "max"}, {"mode": "avg"}, index])


@family("pool", 2)
def downsampling(rng):
    window = rng.choice([{"window": 2}, {"window": 3, "stride": 2, "pad": rng.randint(0, 1)}])
    keys = rng.choice([stage, stage, stage, clip, signal])(rng)
    return keys | window | folding(rng) | {"ceil_mode": rng.random() < 0.2}


@family("pool")
def smoothing(rng):
    """Inception and PoolFormer; YOLO's pyramid."""
    window = rng.choice([3, 3, 5, 9, 13])
    return stage(rng, first=1) | same(window, window) | {"stride": 1} | folding(rng)


@family("pool", 2)
def adaptive(rng):
    keys = rng.choice([stage, stage, stage, clip, signal])(rng)
    bins = rng.choice([1, 1, 1, 1, 2, 3, 6, 7])
    return keys | {"output_size": bins, "mode": rng.choice(["avg", "avg", "max"])}


@family("pool_bwd", 3)
def pooling_gradient(rng):
    return rng.choice([downsampling, downsampling, smoothing, adaptive])(rng)


def reducing(rng):
    mode = rng.choice(["sum", "mean", "mean", "max", "amax", "norm2"])
    return {"mode": mode, "index": mode == "max" and rng.random() < 0.5}


@family("reduce", 2)
def over_tokens(rng):
    """Layer norms, softmax and sampling; the gradients of biases; losses and scales."""
    width = rng.choice([49, 64, 197, 768, 1000, 4096, 50257])
    shape = [rng.choice(BATCHES), rng.choice([1, 77, 197, 512, 2048]), width]
    return {"shape": shape, "axes": rng.choice([2, 2, 2, 1, [0, 1], [0, 1, 2]])} | reducing(rng)


@family("reduce", 2)
def over_images(rng):
    """Batch, instance and channel norms, with channels first and last."""
    keys, batch = stage(rng, (3, 18, 32, 64, 96)), rng.choice(BATCHES)
    if rng.random() < 0.5:
        shape, axes = [batch, keys["channels"], *keys["size"]], [[0, 2, 3], [2, 3], 1]
    else:
        shape, axes = [batch, *keys["size"], keys["channels"]], [[0, 1, 2], [1, 2], 3]
    return {"shape": shape, "axes": rng.choice(axes)} | reducing(rng)


def _settings(rng, op, function):
    keys = {"op": op, "dtype": rng.choice(["fp16"] * 3 + ["bf16"] * 3 + ["fp32"] * 2 + ["int8"])}
    keys |= function(rng)
    if "size" in keys:
        axes = "dhw"[-len(keys["size"]) :]
        keys |= {"layout": rng.choice([f"n{axes}c", f"nc{axes}"]), "batch": rng.choice(BATCHES)}
    if op == "gemm":
        keys["layout"] = rng.choice(["rc", "rc", "rc", "rr", "rr", "cr", "cc"])
    if op in ("conv", "gemm") and rng.random() < 0.3:
        keys |= {"bias": True, "activation": rng.choice(["none", "relu", "relu", "silu", "gelu"])}
    return keys


def _problem(rng, op, function):
    while True:
        try:
            problem = Problem.of(_settings(rng, op, function))
        except ProblemError:  # Such as the gradient of int8.
            continue
        if problem.bytes <= MOST_BYTES:
            return problem


def census(seed, count, only=()):
    """`only` names families or operators."""
    rng = random.Random(seed)
    turns = [
        name
        for name, (op, _, weight) in FAMILIES.items()
        if not only or name in only or op in only
        for _ in range(weight)
    ]
    names = itertools.islice(itertools.cycle(turns), count)
    return [Layer(name, _problem(rng, *FAMILIES[name][:2])) for name in names]


def _changed(layer, **keys):
    with contextlib.suppress(ProblemError):  # Such as the gradient of int8.
        yield Layer(layer.family, Problem.of({**layer.problem.settings, **keys}))


def relatives(layers):
    """The products among them backwards, as a decoder's, and fused."""
    plain = {"bias": None, "activation": None}
    for layer in layers:
        if layer.problem.op == "conv":
            yield from _changed(layer, op="conv_bwd_data", **plain)
            yield from _changed(layer, op="conv_bwd_weight")
            pooled = layer.problem.outputs[0].shape
            channels = {"channels": pooled[1], "filters": layer.problem.facts["channels"]}
            yield from _changed(layer, op="conv_transpose", size=pooled[2:], **channels)
        if layer.problem.op in ("conv", "gemm"):
            yield from _changed(layer, epilogue="scale,add,relu", output_dtype="fp32", **plain)
        if layer.problem.op == "gemm":
            yield from _changed(layer, dtype="fp8_e4m3", batch=12)


def for_the_cpu(layers):
    """One that stays too large or too small is left out."""
    for layer in layers:
        problem = layer.problem
        rows = "m" if problem.op == "gemm" else "batch"
        plain = dict.fromkeys(("bias", "activation", "output_dtype")) if problem.operations else {}
        settings = {**problem.settings, **plain, "dtype": "fp32"}
        while True:
            problem = Problem.of(settings)
            is_large = problem.bytes > CPU_BYTES.stop or (problem.operations or 0) > CPU_OPERATIONS
            if not is_large or int(settings[rows]) == 1:
                break
            settings[rows] = int(settings[rows]) // 2
        if not is_large and problem.bytes in CPU_BYTES:
            yield Layer(layer.family, problem)


def as_config(layers):
    def value(text):
        return [int(x) for x in text.split("x")] if text[0].isdigit() and "x" in text else text

    problems = [
        {"id": f"{layer.family}_{number}"}
        | {key: yaml.safe_load(str(value(text))) for key, text in layer.problem.settings.items()}
        for number, layer in enumerate(layers)
    ]
    return yaml.safe_dump({"problems": problems}, sort_keys=False, default_flow_style=None)


if __name__ == "__main__":
    seed, count, *words = sys.argv[1:]
    drawn = census(int(seed), int(count), [word for word in words if word != "--cpu"])
    sys.stdout.write(as_config(for_the_cpu(drawn) if "--cpu" in words else drawn))
