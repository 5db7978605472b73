"""A call is described once, and what is remembered of it never serves another kind of call."""

import ctypes
import struct
import sys

import numpy as np
import pytest

import tilewright
from support import module, runnable
from tilewright.arrays import calls, libraries, plans
from tilewright.ops.problem import MAX_STEPS, MAX_TENSORS, Buffers

pytestmark = pytest.mark.usefixtures("generic_only")

X = np.arange(2 * 4 * 6, dtype=np.float32).reshape(2, 4, 6)
W = np.ones((4, 4, 3), np.float32)


def describing_in(function):
    """The functions of tilewright.ops that it calls, but for hashing."""

    def note(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__", "").startswith("tilewright.ops"):
            names.add(frame.f_code.co_name)

    names = set()
    sys.setprofile(note)
    try:
        function()
    finally:
        sys.setprofile(None)
    return names - {"__hash__", "__eq__"}


@pytest.mark.parametrize(
    "function",
    [
        lambda: tilewright.gemm(X, X[0].T, epilogue=[("alpha", 2), "relu"]),
        lambda: tilewright.conv(X, W, pad=[1], out=np.empty_like(X)),
        lambda: tilewright.conv_backward_weight(X, X, W.shape, pad=1),
        lambda: tilewright.pool(X, "max", 2, index=True),
        lambda: tilewright.pool_backward(X, (2, 4, 12), "avg", 2),
        lambda: tilewright.reduce(X, "sum", [0, 2]),
    ],
)
def test_only_the_first_call_describes(function, monkeypatch):
    monkeypatch.setattr(calls, "_launches", {})
    assert "settings_of" in describing_in(function)
    assert not describing_in(function)


def test_a_swapped_layer_describes_once(monkeypatch):
    torch, layers = module("torch"), module("tilewright.torch.layers")
    monkeypatch.setattr(calls, "_launches", {})
    nn, x = torch.nn, torch.tensor(X, requires_grad=True)
    for layer in (nn.Conv1d(4, 4, 3), nn.Linear(6, 2), nn.MaxPool1d(2)):
        layers.assign(layer, (layers.kind_of(x),))
        first, second = (describing_in(lambda f=layer: f(x).sum().backward()) for _ in range(2))
        assert "settings_of" in first
        assert not second


def test_arrays_of_one_shape_are_told_apart():
    a, b = X[0, :, :4].copy(), X[1, :, :4].copy()
    unaligned = np.frombuffer(b"\0" + b.tobytes(), np.float32, offset=1).reshape(b.shape)
    for _ in range(2):
        for other in (b, b.T, b[::-1], b.astype(">f4"), unaligned, np.broadcast_to(b[0], b.shape)):
            assert (tilewright.gemm(a, other) == a @ other).all()
    for bad in (np.ma.array(b), b.tolist(), None):
        with pytest.raises(ValueError, match="expected a NumPy array or a PyTorch tensor"):
            tilewright.gemm(a, bad)


def test_tensors_of_one_shape_are_told_apart():
    torch = module("torch")
    a = torch.tensor(X[0, :, :4])
    for other in (a, a.T, torch._neg_view(a), a):
        assert torch.equal(tilewright.gemm(a, other), a @ other)
    for bad, cause in [(a.to_sparse(), "must be dense"), (a.numpy(), "all NumPy's or all")]:
        with pytest.raises(ValueError, match=cause):
            tilewright.gemm(a, bad)


def test_an_operator_describes_once_and_tells_calls_apart():
    torch, _ = module("torch"), module("tilewright.torch")
    a, b = torch.tensor(X[0, :, :4]) - 9, torch.tensor(X[1, :, :4])

    def run_all():
        for other in (b, b.T, b[:, :3], torch._neg_view(b), b.half()):
            left = a.to(other.dtype)
            for bias in (other[0], None):
                sums = left @ other + (0 if bias is None else bias)
                for activation, wanted in (("none", sums), ("relu", sums.relu())):
                    found = torch.ops.tilewright.gemm(left, other, bias, activation)
                    torch.testing.assert_close(found, wanted)

    for mode in (torch.enable_grad, torch.inference_mode):
        with mode():
            run_all()
            assert not describing_in(run_all)
    assert torch.ops.tilewright.gemm(a, b.requires_grad_(), None, "none").grad_fn
    plans.plan_for.cache_clear()
    torch.ops.tilewright.gemm(a, b.detach(), None, "none")
    assert plans.plan_for.cache_info().misses == 1


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_a_remembered_call_is_still_seen_once_by_whatever_watches():
    torch, _ = module("torch"), module("tilewright.torch")
    gemm, a, b, seen = torch.ops.tilewright.gemm, torch.tensor(X[0]), torch.tensor(X[1].T), []

    def note(self, function, types, args=(), kwargs=None):
        seen.append(getattr(function, "overloadpacket", function))
        return function(*args, **(kwargs or {}))

    class OfOperators(module("torch.utils._python_dispatch").TorchDispatchMode):
        __torch_dispatch__ = note

    class OfFunctions(torch.overrides.TorchFunctionMode):
        __torch_function__ = note

    def multiplied(a):
        return gemm(a, b, None, "none")

    wanted = a @ b
    for mode in (OfOperators, OfFunctions):
        for left in (a, a.clone().requires_grad_()):
            multiplied(left)
            seen.clear()
            with mode():
                found = multiplied(left)
            assert seen.count(gemm) == 1
            assert torch.equal(found, wanted)
            assert found.requires_grad == left.requires_grad
    assert torch.equal(torch.func.functionalize(multiplied)(a), wanted)
    assert torch.equal(torch.vmap(multiplied)(a[None])[0], wanted)


def test_an_operator_that_is_given_one_tensor_twice_describes_once():
    torch, _ = module("torch"), module("tilewright.torch")
    a, b = torch.tensor(X[0, :, :4]), torch.tensor(X[1, :, :4])

    def run_all():
        for left, right in ((a, b), (a, a), (b, b), (a, a.T)):
            assert torch.equal(torch.ops.tilewright.gemm(left, right, None, "none"), left @ right)

    run_all()
    assert not describing_in(run_all)


@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_a_gpus_product_gets_operands_that_start_on_a_vector(name, monkeypatch):
    def runner(library, place, run):
        def noting(plan, buffers):
            addresses.extend(struct.unpack_from("NPP", buffers)[1:])
            return usual(library, place, run)(plan, buffers)

        return noting

    runnable(name)
    torch, usual, addresses = module("torch"), libraries._Torch.runner, []
    monkeypatch.setattr(libraries._Torch, "runner", runner)
    if name == "cpu":
        monkeypatch.setattr(plans, "_needs_whole_vectors", lambda *_: True)
    whole = torch.arange(81.0, device="cuda" if name == "gpu" else "cpu") % 5
    for first in (0, 1):
        a = whole[first : first + 80].view(2, 5, 8)[:, :4, :4]
        assert torch.equal(tilewright.gemm(a, a[0].expand(2, 4, 4)), a @ a[0])
    assert [address % 16 for address in addresses] == [0] * 4


def test_a_bad_call_is_refused_after_a_good_one_like_it():
    out = tilewright.pool(X, "max", 1)
    tilewright.pool(X, "max", 1, out=out)
    for window in (1.0, True):
        with pytest.raises(ValueError, match="window"):
            tilewright.pool(X, "max", window)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="out is read-only"):
        tilewright.pool(X, "max", 1, out=out)


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(calls, "_launches", {})
    monkeypatch.setattr(calls, "_MOST_LAUNCHES", 2)
    for length in range(1, 6):
        assert tilewright.reduce(np.ones(length, np.float32), "sum") == length
        assert len(calls._launches) <= 2


@pytest.mark.parametrize("count", [1, MAX_TENSORS, MAX_TENSORS + MAX_STEPS])
def test_packed_buffers_are_the_c_structure(count):
    inputs, wanted = range(1, count + 1), Buffers(range(1, count + 1), [20, 21])
    wanted.workspace, wanted.workspace_bytes = 30, 31
    first, more = inputs[:MAX_TENSORS], inputs[MAX_TENSORS:]
    packed = plans._buffers_format(count, 2).pack(
        ctypes.sizeof(wanted), *first, 20, 21, 30, 31, *more
    )
    assert packed == bytes(wanted)


@pytest.mark.gpu
def test_each_call_goes_to_the_current_stream():
    runnable("gpu")
    torch = module("torch")
    a = torch.ones(8, 8, device="cuda")
    tilewright.gemm(a, a)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):  # It captures on a stream of its own.
        c = tilewright.gemm(a, a)
    a.fill_(2)
    graph.replay()
    assert (c == 32).all()
