"""A rewritten graph does what the original does. These run it without Inductor."""

import random
from pathlib import Path

import pytest

from drawn import SCALE, SEED
from support import module, runnable
from tilewright.config.load import load_config

torch = module("torch")
ours = module("tilewright.torch")
fused = module("tilewright.torch.backend.fused")
rewriting = module("tilewright.torch.backend.rewriting")
nn, F = torch.nn, torch.nn.functional

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


@pytest.fixture(autouse=True)
def fresh(generic_only, monkeypatch):
    torch.manual_seed(0)
    torch.compiler.reset()
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    for doubt in ("_cpu_multiplies", "_nvidia_is_faster"):
        monkeypatch.setattr(f"tilewright.torch.backend.doubts.{doubt}", lambda *_: False)


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    runnable(request.param)
    return "cuda" if request.param == "gpu" else "cpu"


def tensors_of(shapes, device="cpu"):
    return [torch.randn(shape, device=device) / 2 for shape in shapes]


def outcome(function, tensors, is_training):
    """The results, the arguments after the call, and the gradients."""
    leaves = [x.clone().requires_grad_(is_training) for x in tensors]
    given = [x * 1 for x in leaves]
    results = function(*given)
    results = list(results) if isinstance(results, tuple) else [results]
    if not is_training:
        return results, given
    loss = sum(y.float().sin().sum() for y in results)
    return results, given, torch.autograd.grad(loss, leaves, materialize_grads=True)


def compare(function, tensors, is_training=False, tolerance=2e-4, **options):
    """Returns the steps of each group, and why each other call was left."""

    def backend(graph, _):
        for survey in rewriting.surveys_of(graph):
            for group in survey.groups:
                found.append(" | ".join(",".join(x.steps) or "-" for x in group.chains))
            found.extend(survey.left.values())
            rewriting.rewrite(survey)
        return graph.forward

    found = []
    wanted = outcome(function, tensors, is_training)
    compiled = torch.compile(function, backend=backend, fullgraph=True, **options)
    actual = outcome(compiled, tensors, is_training)
    torch.testing.assert_close(actual, wanted, rtol=tolerance, atol=tolerance)
    for a, b in zip(actual[0], wanted[0], strict=True):
        assert a.squeeze().stride() == b.squeeze().stride()
    return found


X, W, V = (2, 4, 5, 6), (4, 4, 3, 3), (4,)


def conv(x, w, bias=None):
    return F.conv2d(x, w, bias, padding=1)


def normed(y, v):
    statistics = v.detach()
    return F.batch_norm(y, statistics, statistics.square() + 0.5, v.cos(), v.sin())


def residual_block(x, w, v):
    y = normed(conv(x, w, v), v)
    y += normed(conv(x, -w), v)
    return F.relu(y, inplace=True).view(2, -1)


def convnext_block(x, w, v):
    y = F.linear(F.gelu(F.linear(x.permute(0, 2, 3, 1), w, v)), w).permute(0, 3, 1, 2)
    return F.dropout(v[:, None, None] * y, training=False) + x


def inception(x, w, v):
    return torch.cat([conv(x, w, v).relu(), F.max_pool2d(x, 3, 1, 1), conv(x, -w).sigmoid()], 1)


def input_changes(x, w):
    y = conv(x, w)
    x[:1].mul_(2)
    return y + x


def result_changes(x, w):
    y = conv(x, w)
    y[:, 0] = 1
    return conv(y, w)


def added_to_the_other(x, w):
    x += conv(x * 2, w)
    return x.sin()


def read_twice(x, w):
    y = conv(x, w)
    return y.relu(), y


def mode_changes(x, w):
    y = conv(x, w)
    with torch.no_grad():
        return y.relu()


def attention(q, k):
    return torch.softmax(q @ k.mT / 2, -1) @ k


def self_attention(x, w, v):
    q, projections = x.transpose(0, 1), (w.repeat(3, 1) + w[0], v.repeat(3), None, None, False)
    y, _ = F.multi_head_attention_forward(
        q, q, q, 4, 2, *projections, 0.0, w, v, need_weights=False
    )
    return y.transpose(0, 1) + x


def checkpointed(x, w):
    return torch.utils.checkpoint.checkpoint(lambda x: conv(x, w).relu(), x, use_reentrant=False)


SOFTMAX = "Inductor may fuse it with its softmax"
# The function, its arguments' shapes, and what is found in inference; in training too, if the same.
CASES = {
    "residual block": (residual_block, [X, W, V], ["bias,batch_norm,add,relu", "batch_norm"]),
    "convnext": (convnext_block, [X, (4, 4), V], ["bias,gelu", "scale,add"], ["bias", "-"]),
    "inception": (inception, [X, W, V], ["bias,relu | - | sigmoid"], ["bias,relu", "-", "-"]),
    "narrow parts": (lambda x, w: torch.cat([conv(x, w[:3]), conv(x, w)], 1), [X, W], ["-", "-"]),
    "transposed": (
        lambda x, w, v: normed(F.conv_transpose2d(x, w, None, 2, 1, 1, groups=2), v),
        [X, (4, 2, 3, 3), V],
        ["batch_norm"],
    ),
    "same": (
        lambda x, w: F.leaky_relu(F.conv1d(x, w, padding="same") / 4, 0.2),
        [(2, 4, 7), (3, 4, 2)],
        ["alpha,leaky_relu"],
        ["alpha"],
    ),
    "volume": (
        lambda x, w: F.avg_pool3d(F.hardtanh(F.conv3d(x, w), 0, 6), 2, ceil_mode=True),
        [(1, 2, 4, 4, 5), (3, 2, 2, 2, 2)],
        ["relu6", "-"],
        ["-", "-"],
    ),
    "patches": (
        lambda x, w, v: normed(F.conv2d(x, w / 4, v, stride=(8, 6)), v),
        [(2, 3, 17, 20), (4, 3, 8, 6), V],
        ["bias,batch_norm"],
    ),
    "one pixel": (
        lambda x, w: F.interpolate(conv(F.adaptive_max_pool2d(x, 1), w), 3).view(-1),
        [X, W],
        ["-", "-"],
    ),
    "gate": (
        lambda a, b: F.silu(a @ b) * (a @ -b),
        [(2, 3, 4), (4, 5)],
        ["silu,mul", "-"],
        ["-"] * 2,
    ),
    "batches": (lambda a, b: a @ b.mT * 2 + a, [(2, 3, 4, 4), (3, 4, 4)], ["alpha,add"]),
    "shared rows": (lambda a, b: torch.matmul(a, b).add(b), [(4, 4), (2, 4, 5)], ["add"]),
    "addmm": (lambda v, a: torch.addmm(v, a[::2], a.t()[:, :4]), [V, (6, 3)], ["bias"]),
    "a vector's layer": (lambda v, w: F.linear(v, w, v).relu(), [V, (4, 4)], ["bias,relu"]),
    "self-attention": (self_attention, [(2, 3, 4), (4, 4), V], ["bias", "bias,add"]),
    "checkpoint": (checkpointed, [X, W], ["relu"]),
    "too many steps": (
        lambda x, w: conv(x, w) + x + x + x + x + x + x + x + x + x,
        [X, W],
        [",".join(["add"] * 8)],
    ),
    "a broadcast": (lambda x, w: conv(x, w) + x[:, :, :1], [X, W], ["-"]),
    "a wider result": (lambda x, w: conv(x[:, :, :1], w) + x, [X, W], ["-"]),
    "an alpha": (lambda x, w: torch.add(conv(x, w), x, alpha=2), [X, W], ["-"]),
    "a divisor": (lambda x, w: 2 / (conv(x.abs() + 1, w.abs()) * 1), [X, W], ["alpha"]),
    "a result changes": (result_changes, [X, W], ["-", "-"]),
    "added to the other": (added_to_the_other, [X, W], ["-"]),
    "read twice": (read_twice, [X, W], ["-"]),
    "attention": (attention, [(2, 3, 4), (2, 5, 4)], [SOFTMAX] * 2),
    "no batch": (lambda x, w: conv(x[0], w), [X, W], ["the input has no batch axis"]),
    "empty": (lambda x, w: conv(x[:0], w), [X, W], ["a tensor is empty"]),
    "fp64": (lambda a: a.double() @ a.double(), [(4, 4)], ["its type is torch.float64"]),
    "a vector": (lambda a: a @ a[0], [(4, 4)], ["an operand is a vector"]),
    "reshaped": (lambda a: (a @ a).t_(), [(4, 4)], ["a tensor is reshaped in place"]),
    "vmap": (
        lambda a: torch.vmap(lambda row: row[None] @ a)(a),
        [(4, 4)],
        ["the graph has forward-mode autograd or a transform of torch.func"],
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("is_training", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_case(name, is_training, device):
    function, shapes, *found = CASES[name]
    assert compare(function, tensors_of(shapes, device), is_training) == found[-is_training]


@pytest.mark.parametrize(
    ("window", "keywords", "channels"),
    [
        ((2, 5, 6), {}, 3 * 2 * 5 * 6),
        ((2, 5, 6), {"stride": (2, 5, 5)}, 3),
        ((2, 5, 6), {"padding": (0, 1, 0)}, 3),
        ((2, 5, 6), {"dilation": (2, 1, 1)}, 3),
        ((2, 2, 2), {}, 3),
    ],
)
@pytest.mark.long
def test_only_large_windows_that_tile_the_image_become_channels(window, keywords, channels):
    layer = nn.Conv3d(3, 4, window, **{"stride": window, **keywords}).requires_grad_(False)
    x = torch.randn(2, 3, 4, 11, 13)
    assert compare(layer, [x], dynamic=True) == ["bias"]
    ours.explain(layer, x, config="layer.yaml")
    (entry,) = load_config(Path("layer.yaml")).problems
    assert entry.problem.inputs[0].shape[1] == channels


def batch_norms(name):
    def normed(y, mean, variance, v):
        return F.batch_norm(y, mean, variance, v, v * v, training=True, momentum=0.3)

    def shared(x, w, *rest):
        return normed(conv(x, w), *rest), normed(x, *rest)

    def changed_later(x, w, *rest):
        y = normed(conv(x, w), *rest)
        y += x
        return y.relu_().view(-1)

    def bare(x, w, *_):
        return F.batch_norm(conv(x, w), None, None, training=True).tanh()

    def recomputed(x, w, *rest):
        return torch.utils.checkpoint.checkpoint(bare, x, w, use_reentrant=False)

    def straight(x, w, *rest):
        return getattr(F, name)(normed(conv(x, w), *rest), inplace=True)

    return {x.__name__: x for x in (shared, changed_later, bare, recomputed)}.get(name, straight)


@pytest.mark.long
@pytest.mark.parametrize(
    "name", ["relu", "relu6", "silu", "hardswish", "changed_later", "bare", "recomputed", "shared"]
)
def test_a_batch_norm_in_training(name):
    def backend(graph, _):
        for survey in rewriting.surveys_of(graph):
            rewriting.rewrite(survey)
            called.update(getattr(x.target, "__name__", "") for x in survey.graph.nodes)
        return graph.forward

    def results(function):
        x, w, v = (each.clone().requires_grad_() for each in tensors)
        running = [torch.zeros(V), torch.ones(V)]
        y = function(x, w, *running, v * 8)
        loss = sum(each.sin().sum() for each in (y if isinstance(y, tuple) else [y]))
        return y, running, torch.autograd.grad(loss, (x, w, v), materialize_grads=True)

    tensors, function, called = tensors_of([X, W, V]), batch_norms(name), set()
    ours = results(torch.compile(function, backend=backend, fullgraph=True))
    torch.testing.assert_close(ours, results(function), rtol=1e-3, atol=1e-3)
    assert ("training_batch_norm" in called) == (name != "shared")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_statistics_of_16_bits_survive_a_large_mean(dtype):
    x = (torch.randn(8, 4, 30, 30) * 4 + 1000).to(dtype)
    found = module("tilewright.torch.backend.normalizing")._variance_and_mean(x)
    exact = torch.var_mean(x.double(), (0, 2, 3), correction=0)
    torch.testing.assert_close([each.double() for each in found], list(exact), rtol=1e-5, atol=0)


@pytest.mark.parametrize("function", [input_changes, mode_changes])
def test_nothing_moves_past_a_change(function):
    assert compare(function, tensors_of([X, W])) == ["-"]


@pytest.mark.long
@pytest.mark.parametrize("is_training", [False, True])
@pytest.mark.parametrize("name", ["residual block", "inception", "self-attention", "batches"])
def test_symbolic_sizes(name, is_training):
    function, shapes, *_ = CASES[name]
    assert compare(function, tensors_of(shapes), is_training, dynamic=True)


@pytest.mark.long
@pytest.mark.parametrize("changed", ["nothing", "scale", "mean"])
def test_the_vectors_of_all_epilogues_are_made_at_once(changed, monkeypatch):
    def function(x, w, v, mean, scale):
        y = F.batch_norm(conv(x, w, v), v, v).relu()
        if changed == "scale":
            scale.add_(1)
        if changed == "mean":
            y = F.batch_norm(y, mean, v.clone(), training=True)
        parts = F.batch_norm(conv(y, w), mean, v, v, v), conv(y, w) * scale
        return torch.cat(parts, 1)

    def noting(runs):
        counts.append(len(runs))
        return vectors(runs)

    counts, vectors = [], fused.vectors
    monkeypatch.setattr(fused, "vectors", noting)
    compare(function, [*tensors_of([X, W]), torch.rand(V) + 0.5, *tensors_of([V, (4, 1, 1)])])
    assert counts == [3 if changed == "nothing" else 2]


@pytest.mark.long
def test_a_tiny_scale_does_not_round_the_weights_to_zero():
    def function(x, w, v):
        return F.linear(x * 1000, w * 1e-3) * (v * 1e-5) * 1000

    tensors = [x.half() for x in tensors_of([(3, 4), (4, 4), V])]
    wanted = function(*tensors)
    with torch._inductor.config.patch(freezing=True), torch.no_grad():
        assert compare(function, tensors, tolerance=0.1 * wanted.abs().max().item()) == [
            "scale,alpha"
        ]


@pytest.mark.long
@pytest.mark.parametrize("is_training", [False, True])
def test_autocast_that_the_graph_turns_on(is_training, device):
    def function(x, w, v):
        with torch.autocast(device, torch.float16):
            y = normed(conv(x, w, v), v).relu()
            y = F.linear(y, x[0, 0]) + x[..., :5]
        return y @ x

    tensors = tensors_of([X, W, V], device)
    found = compare(function, tensors, is_training, tolerance=0.2 if is_training else 0.02)
    assert found == ["bias,batch_norm,relu", "-", "-"]


STATEMENTS = [
    *[
        "{new} = conv({a}, w, v)",
        "{new} = conv({a}, w)",
        "{new} = F.linear({a}, w[0, 0, :1].expand(3, 3) * w[1, 1])",
    ]
    * 2,
    "{new} = F.max_pool2d({a}, 3, 1, 1)",
    "{new} = {a} @ {b}",
    "{new} = normed({a}, v)",
    "{new} = {a} + {b}",
    "{new} = {b} * {a}",
    "{new} = {a} * v[:, None, None]",
    "{new} = {a} + v[:3]",
    "{new} = {a}.tanh()",
    "{new} = {a}.relu()",
    "{new} = {a}.transpose(2, 3)",
    "{new} = F.dropout({a}, training=False)",
    "{new} = {a}.contiguous(memory_format=torch.channels_last)",
    "{new} = torch.cat([conv({a}, w), conv({b}, w).relu_()], 1)[:, 2:6]",
]
CHANGES = [
    "{new} = {a}.relu_()",
    "{new} = {a}.add_({b}.clone())",
    "{new} = {b}.mul_(0.5)",
    "{b}[:, 1] = 0.25; {new} = {a}",
    "{b}.data[0].neg_(); {new} = {a}",
]


def random_program(chance, statements):
    names, lines = ["x"], []
    for number in range(10):
        a = names[-1] if chance.random() < 0.7 else chance.choice(names)
        given = {"new": f"t{number}", "a": a, "b": chance.choice(names)}
        lines.append(chance.choice(statements).format(**given))
        names.append(given["new"])
    lines.append(f"return {names[-1]}, {chance.choice(names)}")
    return "def program(x, w, v):\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.long
@pytest.mark.parametrize("is_training", [False, True])
def test_random_programs(is_training):
    chance, chains = random.Random(SEED), 0
    for _ in range(25 * SCALE):
        text = random_program(chance, STATEMENTS + CHANGES * (not is_training))
        print(text)
        exec(text, scope := dict(globals()))
        x, w, v = tensors_of([(2, 4, 3, 3), W, V])
        found = compare(scope["program"], [x, w / 2, v], is_training, tolerance=2e-3)
        chains += sum("," in steps for steps in found)
        torch.compiler.reset()
    assert chains
