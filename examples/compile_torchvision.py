"""Compiles torchvision models with Inductor and with Tilewright, and compares times and errors.

python examples/compile_torchvision.py resnet50:128 mobilenet_v2:64:training

On a GPU the models are fp16 and channels last, and a time is that of a CUDA graph's replay. For
inference, Inductor's weights are frozen. Each contender compiles in a process of its own, all at
once, and the GPU runs one at a time.
"""

import argparse
import contextlib
import copy
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import torch
import torch._functorch.config
import torch._inductor.config
import torchvision

# What backend="tilewright" stands for. By its name, it is found only once it is installed.
from tilewright.torch.backend.compiling import compile_graph

CASES = (
    "resnet50:128",
    "resnet50:1",
    "googlenet:128",
    "mobilenet_v2:128",
    "convnext_tiny:64",
    "vit_b_16:64",
    "resnet50:128:training",
    "mobilenet_v2:128:training",
    "convnext_tiny:64:training",
)
RIVAL, OURS, OURS_FROZEN = "inductor", "tilewright", "tilewright, frozen"
ROUNDS, ROUND_SECONDS = 15, 0.03
PATIENCE_SECONDS = 300  # For a contender whose turn it is.

Step = Callable[[], list[torch.Tensor]]  # It gives the output, and then the gradients.


class Case(NamedTuple):
    model: str
    batch: int
    work: str

    @classmethod
    def parse(cls, text: str) -> "Case":
        model, batch, *work = text.split(":")
        if work not in ([], ["inference"], ["training"]):
            raise ValueError(text)
        return cls(model, int(batch), work[0] if work else "inference")

    def __str__(self) -> str:
        return ":".join(map(str, self))


def model_for(case: Case, size: int) -> torch.nn.Module:
    """With random weights that keep the signal alive in every layer, and no random layer."""
    is_inception = case.model in ("googlenet", "inception_v3")
    keywords = {"init_weights": False, "aux_logits": False} if is_inception else {}
    model = torchvision.models.get_model(case.model, **keywords)
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear) and not layer.weight.any():
            layer.reset_parameters()
        if hasattr(layer, "layer_scale"):
            torch.nn.init.constant_(layer.layer_scale, 0.1)
    if any(isinstance(layer, torch.nn.BatchNorm2d) for layer in model.modules()):
        torch.optim.swa_utils.update_bn([torch.randn(4, 3, size, size)], model)
    model.train(case.work == "training")
    for layer in model.modules():
        if isinstance(layer, torch.nn.Dropout | torchvision.ops.StochasticDepth):
            layer.eval()
    return model


def step_of(model: torch.nn.Module, x: torch.Tensor) -> Step:
    weights = list(model.parameters())
    dy = (
        (torch.arange(len(x) * 1000.0).sin().view(len(x), -1) / len(x)).half().to(x.device, x.dtype)
    )

    def step() -> list[torch.Tensor]:
        y = model(x)
        return [y.detach(), *(torch.autograd.grad(y, weights, dy) if y.requires_grad else ())]

    return step


def error(found: Sequence[torch.Tensor], exact: Sequence[torch.Tensor]) -> float:
    a, b = (torch.cat([x.flatten().double() for x in each]) for each in (found, exact))
    return float((a - b).norm() / b.norm())


def errors_of(found: list[torch.Tensor], model: torch.nn.Module, x: torch.Tensor) -> Iterator[str]:
    """In norm, against a higher precision."""
    wider = torch.float32 if x.dtype == torch.float16 else torch.float64
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False):
        exact = step_of(copy.deepcopy(model).to(wider), x.to(wider))()
        eager = step_of(model, x)()
    for name, part in (("outputs", slice(1)), ("gradients", slice(1, None))):
        if exact[part]:
            ours, theirs = error(found[part], exact[part]), error(eager[part], exact[part])
            yield f"error of {name} {ours:.1e}, {ours / (theirs or float('nan')):.2f}x eager's"


def captured(step: Step, has_graph: bool) -> tuple[Callable[[], object], list[torch.Tensor]]:
    """What replays the step, and its results."""
    if not has_graph:
        return step, step()
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        results = step()
    graph.replay()
    return graph.replay, results


def seconds_of(run: Callable[[], object], repeats: int) -> float:
    if not torch.cuda.is_available():
        started = time.perf_counter()
        for _ in range(repeats):
            run()
        return (time.perf_counter() - started) / repeats
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    run()  # The GPU is busy when the clock starts, and this process has it.
    start.record()
    for _ in range(repeats):
        run()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1e3 / repeats


def slowest_kernels(run: Callable[[], object], count: int) -> list[str]:
    kinds, is_gpu = torch.profiler.ProfilerActivity, torch.cuda.is_available()
    activities = [kinds.CUDA if is_gpu else kinds.CPU]
    with torch.profiler.profile(activities=activities, acc_events=True) as profile:
        run()
        if is_gpu:
            torch.cuda.synchronize()
    rows = [
        (x.self_device_time_total if is_gpu else x.self_cpu_time_total, x.count, x.key)
        for x in profile.key_averages()
    ]
    return [f"{us:10.0f} us {n:4}x {name[:110]}" for us, n, name in sorted(rows)[::-1][:count]]


def contend(case: Case, name: str, given: argparse.Namespace, pipe: Connection) -> None:
    """Says when it has compiled. From then on it uses the GPU only to answer a message."""
    torch.manual_seed(0)
    torch.set_grad_enabled(case.work == "training")
    torch.backends.cudnn.benchmark = True
    torch._inductor.config.freezing = name != OURS and case.work == "inference"
    torch._functorch.config.force_non_lazy_backward_lowering = True
    kind, size = ("cpu", torch.float32), given.size
    if torch.cuda.is_available():
        kind = ("cuda", torch.float16)
        torch.set_num_threads(1)
        torch.cuda.set_stream(torch.cuda.Stream())  # The default one cannot be captured.
    model = model_for(case, size).to(*kind, memory_format=torch.channels_last)
    x = torch.randn(case.batch, 3, size, size).to(*kind, memory_format=torch.channels_last)
    waited = 0.0

    def backend(graph: torch.fx.GraphModule, inputs: list[Any]) -> Callable[..., Any]:
        """The first run waits for its turn, since Triton and cuDNN time their kernels in it."""
        nonlocal waited
        chosen = torch._dynamo.lookup_backend(RIVAL) if name == RIVAL else compile_graph
        compiled = chosen(graph, inputs)
        pipe.send("compiled")
        waited -= time.perf_counter()
        pipe.recv()
        waited += time.perf_counter()
        return compiled

    step = step_of(torch.compile(model, backend=backend, fullgraph=True), x)
    started = time.perf_counter()
    step()
    notes = [f"first call {time.perf_counter() - started - waited:.0f} s"]
    run, results = captured(step, x.is_cuda and not given.no_graph)
    if name != RIVAL:
        notes += errors_of(results, model, x)
    repeats = max(1, round(ROUND_SECONDS / seconds_of(run, 1)))
    if x.is_cuda:
        torch.cuda.empty_cache()
    pipe.send(notes)
    while True:
        request, count = pipe.recv()
        pipe.send(seconds_of(run, repeats) if request == "time" else slowest_kernels(run, count))


def serve(case: Case, name: str, given: argparse.Namespace, pipe: Connection) -> None:
    try:
        contend(case, name, given, pipe)
    except EOFError:
        pass
    except Exception:
        with contextlib.suppress(OSError):
            pipe.send(RuntimeError(f"{name}: {traceback.format_exc()}"))


class Contender:
    def __init__(
        self, case: Case, name: str, given: argparse.Namespace, variables: Mapping[str, str]
    ) -> None:
        context = multiprocessing.get_context("spawn")
        self.name, (self.pipe, other) = name, context.Pipe()
        self.process = context.Process(target=serve, args=(case, name, given, other))
        os.environ.update(variables)
        self.process.start()
        other.close()

    def answer(self) -> Any:
        if not self.pipe.poll(PATIENCE_SECONDS):
            self.process.kill()
            raise RuntimeError(f"{self.name}: no answer in {PATIENCE_SECONDS} s")
        try:
            answer = self.pipe.recv()
        except (EOFError, OSError):
            raise RuntimeError(f"{self.name}: its process died") from None
        if isinstance(answer, RuntimeError):
            raise answer
        return answer

    def ask(self, request: str, count: int = 0) -> Any:
        with contextlib.suppress(OSError):  # The answer tells.
            self.pipe.send((request, count))
        return self.answer()


def race(case: Case, contenders: Sequence[Contender], kernels: int) -> dict[str, float]:
    """Prints the case's results, and returns each time over the rival's, which comes first."""
    notes = {}
    for each in contenders:
        each.answer()
        notes[each] = each.ask("run")
    rounds: dict[Contender, list[float]] = {each: [] for each in contenders}
    for _ in range(ROUNDS):
        for each in random.sample(contenders, len(contenders)):
            rounds[each].append(each.ask("time"))
    medians = {each: statistics.median(times) for each, times in rounds.items()}
    ratios = {each.name: medians[each] / medians[contenders[0]] for each in contenders}
    print(case)
    for each in contenders:
        figures = f"{each.name:20}{1e6 * medians[each]:9.0f} us  {ratios[each.name]:.3f}x"
        print(f"  {figures}  {'; '.join(notes[each])}", flush=True)
    for each in contenders if kernels else ():
        print(f"  the slowest kernels of {each.name}:", *each.ask("kernels", kernels), sep="\n")
    return ratios


def as_compiled(fields: Mapping[Case, Sequence[Contender]]) -> Iterator[Case]:
    left = dict(fields)
    while left:
        if ready := [case for case, own in left.items() if all(x.pipe.poll() for x in own)]:
            del left[ready[0]]
            yield ready[0]
        else:
            wait([x.pipe for own in left.values() for x in own if not x.pipe.poll()], timeout=1)


def print_means(ratios: Mapping[Case, Mapping[str, float]]) -> None:
    groups: dict[str, list[float]] = {}
    for case, own in ratios.items():
        kind = "transformers" if case.model.startswith(("vit", "swin")) else "convolutional models"
        for name in [*own][1:]:
            groups.setdefault(f"{case.work} of {kind}, {name}", []).append(own[name])
    for title, own in sorted(groups.items()):
        mean = statistics.geometric_mean(own)
        print(f"{title}: geometric mean of {len(own)} {mean:.3f}x, worst {max(own):.3f}x")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("cases", nargs="*", type=Case.parse, metavar="MODEL:BATCH[:training]")
    add("--size", type=int, default=224, help="of the images")
    add("--frozen", action="store_true", help="add Tilewright with frozen weights")
    add("--no-graph", action="store_true", help="call the model, so that the host's time counts")
    add("--empty-caches", action="store_true", help="so that a first call compiles everything")
    add("--kernels", type=int, default=0, metavar="N", help="list the N slowest kernels of each")
    return parser.parse_args()


def started(given: argparse.Namespace, folder: str) -> dict[Case, list[Contender]]:
    cases = dict.fromkeys(given.cases or map(Case.parse, CASES))
    threads = max(4, (os.cpu_count() or 1) // len(cases))
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", str(threads))
    caches = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "TILEWRIGHT_CACHE")

    def contender(case: Case, name: str) -> Contender:
        own = {x: tempfile.mkdtemp(dir=folder) for x in caches if given.empty_caches}
        return Contender(case, name, given, own)

    def names(case: Case) -> list[str]:
        return [RIVAL, OURS, *[OURS_FROZEN] * (given.frozen and case.work == "inference")]

    return {case: [contender(case, name) for name in names(case)] for case in cases}


def main() -> None:
    given, ratios = arguments(), {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        fields = started(given, folder)
        try:
            for case in as_compiled(fields):
                try:
                    ratios[case] = race(case, fields[case], given.kernels)
                except RuntimeError as failure:
                    print(f"{case} failed in {failure}")
                sys.stdout.flush()
                for each in fields[case]:
                    each.pipe.close()
            print_means(ratios)
        finally:
            for each in (x for own in fields.values() for x in own):
                each.process.join(10 if each.pipe.closed else 0)
                each.process.kill()
    sys.exit(len(ratios) < len(fields))


if __name__ == "__main__":
    main()
