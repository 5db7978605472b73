"""Layers of published models, at drawn batch sizes, types and layouts.

    PYTHONPATH=tests python tests/model_layers.py SEED EACH [MODEL ...] [--cpu] > layers.yaml

writes EACH layers of every model as a config, for `tilewright compare layers.yaml --untuned`. A
model is one of timm's, which gives its convolutions, or a type of transformers', which gives its
linear layers. No weights are needed. `--cpu` does as it does for census.py.
"""

import random
import sys

import timm
import torch
import transformers

from census import MOST_BYTES, Layer, as_config, for_the_cpu
from tilewright.ops.problem import Problem

# Replace a model once a default has been fitted to it, or it would judge nothing.
UNSEEN = """
    cs3sedarknet_l ecaresnet26t gcresnext26ts gernet_s hgnet_tiny lambda_resnet26t
    mobilenetv4_conv_small nextvit_small pnasnet5large rdnet_tiny regnetz_c16 repghostnet_130
    semnasnet_075 skresnext50_32x4d starnet_s3 tinynet_b
    cohere falcon glm persimmon stablelm
"""
BATCHES, TOKENS = (1, 1, 8, 16, 16, 64, 64, 128, 256), (1, 1, 8, 32, 200, 777, 2048, 8192)
DTYPES = ("fp16",) * 5 + ("bf16",) * 4 + ("fp32",)


class Convolutions(torch.overrides.TorchFunctionMode):
    """Notes the keys of each one that runs."""

    def __init__(self):
        super().__init__()
        self.found = []

    def note(self, x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
        if padding == "same":  # The models that ask for it have odd windows, and no dilation.
            padding = [length // 2 for length in weight.shape[2:]]
        shapes = {"channels": x.shape[1], "size": x.shape[2:], "filters": weight.shape[0]}
        window = {"window": weight.shape[2:], "stride": stride, "pad": padding}
        self.found.append(shapes | window | {"dilation": dilation, "groups": groups})

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.conv2d:
            self.note(*args, **(kwargs or {}))
        return function(*args, **(kwargs or {}))


def convolutions_of(name):
    with torch.device("meta"):
        model = timm.create_model(name).eval()
        with Convolutions() as convolutions:
            model(torch.empty(1, *model.pretrained_cfg["input_size"]))
    return [{"op": "conv"} | keys for keys in convolutions.found]


def products_of(name):
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(
            transformers.AutoConfig.for_model(name)
        )
    linears = (x for x in model.modules() if isinstance(x, torch.nn.Linear))
    return [{"op": "gemm", "n": x.out_features, "k": x.in_features} for x in linears]


def in_use(rng, keys):
    """As somebody might run the layer."""
    while True:
        if keys["op"] == "gemm":
            use = {"dtype": "bf16", "layout": "rc", "m": rng.choice(TOKENS)}
        else:
            use = {"dtype": rng.choice(DTYPES), "layout": rng.choice(["nhwc", "nhwc", "nchw"])}
            use["batch"] = rng.choice(BATCHES)
        problem = Problem.of(keys | use)
        if problem.bytes <= MOST_BYTES or use.get("m") == 1:
            return problem


def layers_of(name, seed, count):
    rng = random.Random(f"{name} {seed}")
    every = convolutions_of(name) if timm.is_model(name) else products_of(name)
    distinct = list({str(keys): keys for keys in every}.values())
    return [Layer(name, in_use(rng, x)) for x in rng.sample(distinct, min(count, len(distinct)))]


if __name__ == "__main__":
    seed, each, *words = sys.argv[1:]
    names = [word for word in words if word != "--cpu"] or UNSEEN.split()
    drawn = [layer for name in names for layer in layers_of(name, int(seed), int(each))]
    sys.stdout.write(as_config(for_the_cpu(drawn) if "--cpu" in words else drawn))
