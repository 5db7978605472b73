"""torch.compile(model, backend="tilewright"), with Inductor and our real kernels."""

import copy
import sys
import tomllib
from pathlib import Path
from unittest import mock

import pytest

from support import module, run, runnable, write
from tilewright.arrays import calls, plans
from tilewright.resources import ROOT
from tilewright.results.store import open_store

torch = module("torch")
compiling = module("tilewright.torch.backend.compiling")
resizing = module("tilewright.torch.backend.resizing")
calling = module("tilewright.torch.backend.calling")
nn = torch.nn

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    torch.manual_seed(0)
    torch.compiler.reset()
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    for doubt in ("_cpu_multiplies", "_nvidia_is_faster"):
        monkeypatch.setattr(f"tilewright.torch.backend.doubts.{doubt}", lambda *_: False)


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    runnable(request.param)
    return "cuda" if request.param == "gpu" else "cpu"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(16, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16)
        self.branch, self.head = nn.Conv2d(16, 16, 1, stride=2), nn.Linear(32 * 16, 8)
        self.norm.running_mean.normal_()

    def forward(self, x):
        x = (self.norm(self.conv(x)) + x).relu()
        x = torch.cat([self.branch(x), nn.functional.max_pool2d(x, 2)], 1)
        return self.head(x.view(len(x), -1))


def compiled(model, **keywords):
    return torch.compile(model, backend=compiling.compile_graph, **keywords)


def images(device, batch=4):
    return torch.randn(batch, 16, 8, 8, device=device)


def step(model, x):
    y = model(x)
    if not y.requires_grad:
        return [y]
    return [y.detach(), *torch.autograd.grad(y.float().sin().sum(), list(model.parameters()))]


def assert_agree(ours, theirs, x):
    torch.testing.assert_close(step(ours, x), step(theirs, x), rtol=1e-3, atol=1e-4)


@pytest.fixture
def planned(monkeypatch):
    """The problems that run."""
    problems, kernel_for = [], plans._kernel_for
    monkeypatch.setattr(plans, "_kernel_for", lambda x, at: problems.append(x) or kernel_for(x, at))
    plans.plan_for.cache_clear()
    return problems


@torch.no_grad()
def test_inference_with_any_batch_and_changing_weights(device, planned):
    model, counters = Net().to(device).eval(), torch._dynamo.utils.counters
    ours, before = compiled(model), counters["stats"]["unique_graphs"]
    assert_agree(ours, model, images(device))
    assert [x.op for x in planned] == ["conv", "conv", "pool", "gemm"]
    assert planned[0].settings["epilogue"] == "scale,bias,add,relu"
    assert all("output_strides" in x.settings for x in planned[1:3])
    for batch in (3, 5):
        for tensor in (model.conv.weight, model.norm.running_var):
            tensor.data.mul_(1.5)
        assert_agree(ours, model, images(device, batch))
    assert counters["stats"]["unique_graphs"] == before + 2


@torch.no_grad()
def test_a_new_batch_has_its_kernels_compiled_together(planned, monkeypatch):
    ahead, model = [], Net().eval()
    monkeypatch.setattr(resizing, "compile_for", lambda problems, _: ahead.extend(problems))
    ours, x = compiled(model), images("cpu")
    torch._dynamo.mark_dynamic(x, 0)
    assert_agree(ours, model, x)
    planned.clear()
    for _ in range(2):
        assert_agree(ours, model, images("cpu", 5))
        assert len(ahead) == len(planned) == 4
        assert set(ahead) == set(planned)


def operators_dispatched_by(function):
    with torch.profiler.profile(acc_events=True) as profile:
        function()
    return {x.name for x in profile.events() if x.name.startswith("tilewright::")}


@pytest.mark.parametrize("is_training", [False, True])
def test_compiled_code_goes_round_the_dispatcher_and_describes_once(is_training):
    model, x = Net().eval(), images("cpu")
    ours = compiled(model)
    with torch.set_grad_enabled(is_training):
        assert_agree(ours, model, x)
        with mock.patch.object(calls, "Launch", None):
            assert not operators_dispatched_by(lambda: assert_agree(ours, model, x))
        plans.plan_for.cache_clear()
        assert_agree(ours, model, x)
        assert plans.plan_for.cache_info().misses >= 4


def test_another_backend_calls_the_public_operator():
    calling.prepare_inductor({})
    theirs = torch.compile(module("tilewright.torch").gemm, options={"fx_graph_cache": False})
    a = torch.randn(8, 8)
    torch.testing.assert_close(theirs(a, a), a @ a)
    assert operators_dispatched_by(lambda: theirs(a, a)) == {"tilewright::gemm"}


def test_a_compiled_function_that_runs_the_backward_pass():
    model, x = Net().eval(), images("cpu")
    ours = compiled(step)
    for _ in range(2):
        torch.testing.assert_close(ours(model, x), step(model, x), rtol=1e-3, atol=1e-4)


def test_frozen_batch_norms_go_into_the_weights(device, planned):
    model = Net().to(device).eval()
    with torch._inductor.config.patch(freezing=True), torch.inference_mode():
        assert_agree(compiled(model), model, images(device))
    assert planned[0].settings["epilogue"] == "bias,add,relu"


def test_training_runs_just_what_was_compiled_ahead(device, planned, monkeypatch):
    def noting(kernels, place):
        ahead.extend(kernel.problem for kernel in kernels)
        plans.compile_ahead(kernels, place)

    ahead, model = [], Net().to(device)
    monkeypatch.setattr(compiling, "compile_ahead", noting)
    theirs = copy.deepcopy(model)
    assert_agree(compiled(model), theirs, images(device))
    torch.testing.assert_close(model.state_dict(), theirs.state_dict())
    assert set(planned) == set(ahead)
    assert {"conv_bwd_data", "conv_bwd_weight", "pool_bwd"} < {x.op for x in planned}


def test_both_gradients_read_one_copy_of_what_inductor_computes(planned):
    def function(x, w):
        return nn.functional.conv2d(x, w).float() * 3

    def noting(_, tensors, *rest):
        first_operands.append(tensors[0].data_ptr())
        return usual(_, tensors, *rest)

    usual, first_operands = calls.first_launch, []
    x, w = (torch.ones(16, 16, n, n).to(memory_format=torch.channels_last) for n in (3, 1))
    y = compiled(function)(x.half().requires_grad_(), w.half().requires_grad_())
    with mock.patch.object(calls, "first_launch", noting):
        y.backward(torch.ones_like(y))
    assert len(first_operands) == 2
    assert first_operands[0] == first_operands[1]


def test_an_operator_that_first_comes_after_many_residuals(monkeypatch):
    """Inductor's words on an operator that it does not know would have 2**40 lines."""

    def function(x, w):
        for _ in range(40):
            x = nn.functional.conv2d(x, w) + x
        return nn.functional.max_pool2d(x, 2)

    lowerings = module("torch._inductor.lowering").lowerings
    for operator in calling.PROBLEM_FINDERS:
        monkeypatch.delitem(lowerings, operator, raising=False)
    calling._introduce_operators.cache_clear()
    unknown = module("torch._inductor.exc").OperatorIssue
    monkeypatch.setattr(unknown, "operator_str", lambda target, *_: pytest.fail(str(target)))
    ours = compiled(function, options={"fx_graph_cache": False})
    x, w = images("cpu"), torch.randn(16, 16, 1, 1) / 100
    torch.testing.assert_close(ours(x, w), function(x, w), rtol=1e-3, atol=1e-3)


def test_batch_norms_in_training_with_any_batch():
    model = Net()
    twin, ours = copy.deepcopy(model), compiled(model)
    for batch in (4, 6, 3):
        assert_agree(ours, twin, images("cpu", batch))
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), rtol=1e-3, atol=1e-4)


def test_training_with_dynamic_sizes():
    model = nn.Sequential(nn.Conv2d(16, 16, 3), nn.GELU(), nn.Conv2d(16, 8, 1), nn.MaxPool2d(2))
    ours = compiled(model, dynamic=True)
    for shape in [(3, 16, 8, 10), (5, 16, 12, 9)]:
        assert_agree(ours, model, torch.randn(shape))


def test_autocast_rounds_no_worse_than_eager(device, planned):
    model, x = Net().to(device).eval(), images(device, 16)
    exact = step(model, x)
    with torch.autocast(device, torch.float16):
        found = [step(each, x) for each in (compiled(model), model)]
    assert found[0][0].dtype == torch.float16
    assert "fp16" in {x.settings["dtype"] for x in planned}
    for part in (slice(1), slice(1, None)):
        ours, theirs, right = (torch.cat([y.flatten() for y in z[part]]) for z in (*found, exact))
        assert (ours - right).norm() <= 1.5 * (theirs - right).norm()


def test_distributed_data_parallel(planned, monkeypatch):
    class Layers(nn.Sequential):
        def forward(self, x):  # Dynamo passes over PyTorch's own here.
            return self[2](self[1](self[0](x)))

    def noting(graph):
        graphs.append(graph)
        return surveys_of(graph)

    graphs, surveys_of = [], compiling.surveys_of
    monkeypatch.setattr(compiling, "surveys_of", noting)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    model = Layers(nn.Linear(600, 600), nn.ReLU(), nn.Linear(600, 600, bias=False))
    x, group = torch.randn(4, 600), torch.distributed
    wanted = step(model, x)[1:]
    group.init_process_group("gloo", store=group.HashStore(), rank=0, world_size=1)
    try:
        # With such small buckets, Dynamo splits the graph between the layers.
        parallel = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
        compiled(parallel)(x).sin().sum().backward()
    finally:
        group.destroy_process_group()
    torch.testing.assert_close([weight.grad for weight in model.parameters()], wanted)
    assert len(graphs) == 2
    assert [x.op for x in planned] == ["gemm"] * 4


@torch.no_grad()
def test_a_budget_tunes_what_has_no_winner(monkeypatch):
    model, x = nn.Linear(8, 8), torch.randn(4, 8)
    assert_agree(compiled(model, options={"tilewright.budget": 1e-6}), model, x)
    with open_store(Path("tilewright.db"), create=False) as store:
        assert [problem.label for problem in store.problems()] == ["linear.gemm"]

    tuned = []
    monkeypatch.setattr(compiling, "tune", lambda entries, *_: tuned.extend(entries))
    for batch in (4, 5):
        assert_agree(
            compiled(model, mode="max-autotune", dynamic=False), model, torch.ones(batch, 8)
        )
    assert [entry.problem.settings["m"] for entry in tuned] == ["5"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"options": {"tilewright.budgte": 1}}, "there is no option tilewright.budgte"),
        ({"options": {"tilewright.budget": "1m"}}, "budget must be a number of seconds"),
        ({"mode": "fastest"}, "Unrecognized mode=fastest"),
    ],
)
def test_bad_options(keywords, message):
    with pytest.raises(RuntimeError, match=message):
        compiled(nn.Linear(2, 2), **keywords)(torch.ones(2))


BY_NAME = """\
import sys, torch
if sys.argv[1:]:
    from tilewright.compiler.modules import ModuleBuilder
    ModuleBuilder._make = None
torch.manual_seed(0)
layer, x = torch.nn.Linear(8, 8, bias=False), torch.randn(4, 8)
y = torch.compile(layer, backend="tilewright")(x)
torch.testing.assert_close(*(torch.autograd.grad(z.sum(), layer.weight) for z in (y, layer(x))))
from tilewright.arrays.plans import plan_for
hits = torch._dynamo.utils.counters["aot_autograd"]["autograd_cache_hit"]
print(plan_for.cache_info().currsize, hits)
"""


def test_by_name_and_from_the_caches_in_a_second_process():
    # What installing would write, for a checkout that is only on the path.
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    target = project["entry-points"]["torch_dynamo_backends"]["tilewright"]
    Path("checkout-0.dist-info").mkdir()
    write("Name: checkout\nVersion: 0\n", "checkout-0.dist-info/METADATA")
    write(
        f"[torch_dynamo_backends]\ntilewright = {target}\n", "checkout-0.dist-info/entry_points.txt"
    )
    script = write(BY_NAME, "by_name.py")
    assert run(sys.executable, script).stdout.split()[0] == "2"
    assert run(sys.executable, script, "again").stdout.split() == ["2", "1"]


@pytest.mark.gpu
@pytest.mark.parametrize("is_training", [False, True])
def test_cuda_graphs(is_training):
    runnable("gpu")
    model, counters = Net().cuda().eval(), torch._dynamo.utils.counters
    ours, skips = compiled(model, mode="reduce-overhead"), counters["inductor"]["cudagraph_skips"]
    with torch.set_grad_enabled(is_training):
        for _ in range(4):  # It warms up, records and replays.
            torch.compiler.cudagraph_mark_step_begin()
            model.conv.weight.data.mul_(1.1)
            assert_agree(ours, model, images("cuda"))
    assert counters["inductor"]["cudagraph_skips"] == skips


@pytest.mark.gpu
@torch.no_grad()
def test_several_streams():
    runnable("gpu")
    model, inputs = Net().cuda().eval(), [images("cuda") for _ in range(4)]
    ours, results = compiled(model), []
    torch.cuda.synchronize()
    for x in inputs:
        with torch.cuda.stream(torch.cuda.Stream()):
            results.append(ours(x * 2))
    torch.cuda.synchronize()
    torch.testing.assert_close(results, [model(x * 2) for x in inputs], rtol=1e-3, atol=1e-4)


def test_two_branches_whose_biases_have_one_gradient_in_fp16():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.branches = nn.ModuleList(
                nn.Sequential(nn.Conv2d(16, 32, x, 2, x // 2, bias=False), nn.BatchNorm2d(32))
                for x in (1, 3)
            )

        def forward(self, x):
            return (self.branches[0](x) + self.branches[1](x)).relu()

    model, x = Block().eval().half(), images("cpu").half()
    torch.testing.assert_close(step(compiled(model), x), step(model, x), rtol=0.05, atol=0.3)
