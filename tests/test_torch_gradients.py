"""The gradients of tilewright.torch's products are right, and come from our kernels."""

import re

import pytest

from support import module, runnable
from tilewright.arrays.libraries import torch_place
from tilewright.arrays.plans import choose_anew
from tilewright.ops.problem import Problem

torch = module("torch")
ours = module("tilewright.torch")
products = module("torch_products")
rehearsal = module("tilewright.torch.rehearsal")
functional = torch.nn.functional

OPS = ["conv", "conv_transpose", "gemm"]


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    runnable(request.param)
    torch.manual_seed(0)
    return "cuda" if request.param == "gpu" else "cpu"


def whole_numbers(*shape, device="cpu"):
    return torch.randint(-3, 4, shape, device=device).float().requires_grad_()


def doubles_of(tensors):
    return [x.detach().cpu().double().requires_grad_(x.requires_grad) for x in tensors]


def derivatives(function, tensors, order):
    """Each order's are those of a weighted sum of the squares of the last."""
    sources, results, found = [x for x in tensors if x.requires_grad], [function(*tensors)], []
    for _ in range(order):
        weights = [torch.linspace(-1, 1, y.numel()).reshape(y.shape).to(y) for y in results]
        loss = sum((y.square() * each).sum() for y, each in zip(results, weights, strict=True))
        results = torch.autograd.grad(loss, sources, create_graph=True)
        found += results
    return found


def assert_near(found, exact, context, tolerance=1e-4):
    for actual, wanted in zip(found, exact, strict=True):
        allowed = tolerance * (1 + max(wanted.abs().flatten().tolist(), default=0))
        torch.testing.assert_close(
            actual.cpu().double(), wanted, rtol=0, atol=allowed, msg=lambda x: f"{context}\n{x}"
        )


@pytest.mark.parametrize("op", OPS)
def test_two_derivatives_of_random_operands_and_steps(op, device, generic_only):
    for drawn in products.problems_of(op, 20):
        problem = Problem.of(drawn.packed_settings | {"dtype": "fp32", "output_dtype": None})
        # Off the quarters, or the sums would fall on the corners of the activations.
        arrays = [x + torch.rand_like(x) / 8 for x in products.arrays_for(problem, device)]
        for x, is_wanted in zip(arrays, torch.rand(len(arrays)) < 0.7, strict=True):
            x.requires_grad_(bool(is_wanted))
        arrays[int(torch.randint(2, ()))].requires_grad_()

        def exact(x, w, *tensors, problem=problem):
            return products.finished(problem, products.sums_of(problem, x, w), tensors)

        def fused(*tensors, problem=problem):
            return products.called(problem, tensors, ours)

        wanted = derivatives(exact, doubles_of(arrays), 2)
        assert_near(derivatives(fused, arrays, 2), wanted, problem.text)


# Ours, PyTorch's, and the shapes of the operands.
CASES = {
    "a stride above the window": (
        lambda x, w: ours.conv(x, w, stride=3, pad_left=2, groups=2),
        lambda x, w: functional.conv1d(functional.pad(x, (2, 0)), w, stride=3, groups=2),
        [(2, 4, 8), (2, 2, 2)],
    ),
    "an output_pad of the stride": (
        lambda x, w: ours.conv_transpose(x, w, dilation=3, pad=(1, 2), output_pad=(2, 1)),
        lambda x, w: functional.pad(functional.conv_transpose2d(x, w, dilation=3), (-2, -1, -1, 1)),
        [(1, 2, 3, 4), (2, 2, 2, 2)],
    ),
    "a shared A": (ours.gemm, torch.matmul, [(3, 4), (2, 4, 5)]),
    "a shared B by columns": (
        lambda a, b: ours.gemm(a, b.mT),
        lambda a, b: a @ b.mT,
        [(2, 3, 4), (1, 5, 4)],
    ),
    "a batch of one": (ours.gemm, torch.matmul, [(1, 3, 4), (4, 5)]),
}


@pytest.mark.filterwarnings("ignore:Input #.* is not a double precision")
@pytest.mark.parametrize("name", CASES)
def test_gradcheck(name, device, generic_only):
    """A product is linear in each operand, so differences of whole numbers are exact in fp32."""
    function, theirs, shapes = CASES[name]
    tensors = [whole_numbers(*shape, device=device) for shape in shapes]
    exactly = {"eps": 1, "atol": 1e-4, "rtol": 0}
    assert torch.autograd.gradcheck(function, tensors, check_batched_grad=True, **exactly)
    dy = whole_numbers(*theirs(*tensors).shape, device=device)
    assert torch.autograd.gradgradcheck(function, tensors, dy, **exactly)
    wanted = derivatives(theirs, doubles_of(tensors), 3)
    assert_near(derivatives(function, tensors, 3), wanted, name)


@pytest.mark.parametrize("name", CASES)
def test_no_product_is_pytorchs(name, generic_only):
    class Listener(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            heard.append(func.name())
            return func(*args, **(kwargs or {}))

    (function, _, shapes), heard = CASES[name], []
    tensors = [whole_numbers(*shape) for shape in shapes]
    with Listener():
        derivatives(function, tensors, 1)
    assert len([x for x in heard if x.startswith("tilewright::")]) == 3
    assert not [x for x in heard if re.match("aten::(conv|.*mm$)", x)]


def test_an_empty_batch(device, generic_only):
    for function, shapes in [
        (ours.conv, [(0, 2, 5), (4, 2, 3), (4,)]),
        (ours.conv_transpose, [(0, 2, 5), (2, 4, 3), (4,)]),
        (ours.gemm, [(0, 3, 2), (2, 4), (4,)]),
    ]:
        tensors = [whole_numbers(*shape, device=device) for shape in shapes]
        found = torch.autograd.grad(function(*tensors).sum(), tensors)
        assert [x.shape for x in found] == shapes
        assert not any(x.any() for x in found)


def test_frozen_weights_keep_no_input(generic_only):
    def kept_by(*tensors, **steps):
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x) or x, lambda x: x):
            ours.gemm(*tensors, **steps)
        return [x.shape for x in kept]

    x, frozen, residual = whole_numbers(8, 4), torch.ones(4, 4), whole_numbers(8, 4)
    assert kept_by(x, frozen, epilogue=[("alpha", 2), ("add", residual)]) == [(4, 4), (1,)]
    assert kept_by(x.detach(), whole_numbers(4, 4)) == [(8, 4)]
    hidden = x * 2
    hidden += ours.gemm(hidden, frozen)
    assert torch.equal(*torch.autograd.grad(hidden.sum(), x), torch.full((8, 4), 10))


@pytest.mark.long
def test_compiled_gradients_with_any_batch(device, generic_only):
    def fused(x, w, b):
        y = ours.conv(x, w, stride=2, epilogue=[("alpha", 0.5), "tanh"])
        return ours.gemm(y, b, epilogue=[("mul", y), "hardswish"])

    graphs = module("torch._dynamo.testing").CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(fused, backend=graphs, fullgraph=True)
    for batch in (2, 3):
        tensors = [whole_numbers(*x, device=device) for x in [(batch, 4, 9), (6, 4, 3), (4, 4)]]
        torch._dynamo.mark_dynamic(tensors[0], 0)
        found = [torch.autograd.grad(f(*tensors).sum(), tensors) for f in (compiled, fused)]
        torch.testing.assert_close(*found)
    assert graphs.frame_count == 1


# Large enough for the fast kernels.
LAYERS = {
    "dense": (ours.conv, functional.conv2d, [(4, 64, 14, 14), (64, 64, 3, 3), (64,)], {}),
    "stem": (ours.conv, functional.conv2d, [(2, 3, 33, 33), (32, 3, 7, 7)], {"stride": 2}),
    "depthwise": (
        ours.conv,
        functional.conv2d,
        [(4, 32, 15, 15), (32, 1, 3, 3)],
        {"stride": 2, "groups": 32},
    ),
    "transposed": (
        ours.conv_transpose,
        functional.conv_transpose2d,
        [(2, 64, 8, 8), (64, 32, 4, 4), (32,)],
        {"stride": 2},
    ),
    "linear": (
        lambda x, w, bias: ours.gemm(x, w.t(), bias),
        functional.linear,
        [(3, 64, 128), (256, 128), (256,)],
        {},
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("name", LAYERS)
def test_default_kernels_in_half_precision(name, device):
    def layer(*tensors):
        return function(*tensors, **keywords)

    function, theirs, shapes, keywords = LAYERS[name]
    tensors = [torch.randn(shape, device=device, dtype=torch.float16) for shape in shapes]
    tensors = [x.to(memory_format=torch.channels_last) if x.dim() == 4 else x for x in tensors]
    tensors = [x.requires_grad_() for x in tensors]
    place = torch_place(tensors[0])
    choose_anew(rehearsal.problems_of(layer, tensors, place), place)
    y, doubles = layer(*tensors), doubles_of(tensors)
    dy = torch.randn_like(y)
    found = torch.autograd.grad(y, tensors, dy)
    wanted = torch.autograd.grad(theirs(*doubles, **keywords), doubles, dy.cpu().double())
    assert_near(found, wanted, name, tolerance=2e-3)
    assert found[0].stride() == tensors[0].stride()
    assert found[1].squeeze().stride() == tensors[1].squeeze().stride()
