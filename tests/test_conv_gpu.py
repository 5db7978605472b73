"""What test_kernels.py leaves unsaid of the `hopper`, `depthwise` and `patch` convolutions."""

import dataclasses
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tilewright
from drawn import SCALE, SEED, algorithms_for
from support import candidate_set, compilable, module, runnable, tuned
from test_compile import source_of
from tilewright.compiler.render import render
from tilewright.config.combinations import rejection_of
from tilewright.config.load import load_config
from tilewright.config.shipped import shipped_candidates
from tilewright.config.space import expand
from tilewright.draw import conv, gemm
from tilewright.draw.kernels import draw_kernels
from tilewright.ops import algorithm_named
from tilewright.ops.conv.hopper import Hopper
from tilewright.ops.kernel import Specialization
from tilewright.ops.problem import Problem, ProblemError
from tilewright.resources import files
from tilewright.results.records import Outcome
from tilewright.targets import Target
from tilewright.toolchain import toolchain_for
from tilewright.tune.choice import choose, default_choice

HOPPER = Target.named("cuda:sm_90")
DENSE = "op=conv dtype=fp16 layout=nhwc batch=64 channels=128 filters=128 size=28x28 window=3 pad=1"


def suite(suffix=""):
    configs = map(
        load_config, files(*(f"configs/problems/{x}{suffix}.yaml" for x in ("conv", "gemm")))
    )
    return {entry.id: entry.problem for config in configs for entry in config.problems}


def guess(problem, target=HOPPER):
    return next(shipped_candidates(problem, target))


def a_hopper_gpu():
    target = runnable("gpu")
    if target != HOPPER:
        pytest.skip("for want of a Hopper GPU")
    return target


def test_each_kind_of_problem_gets_its_algorithm():
    special = {
        "resnet_stem_7x7": "patch",
        "resnext_grouped": "patch",
        "mobilenet_depthwise": "depthwise",
        "convnext_depthwise": "depthwise_wide",
        "resnet_28_fp32": "winograd_mma",
    }
    on_amd = special | {"resnet_28_fp32": "implicit"}
    for name, problem in suite().items():
        assert guess(problem).algorithm == special.get(name, "hopper"), name
        assert guess(problem, Target.named("hip:gfx942")).algorithm == on_amd.get(name, "implicit")


@pytest.mark.parametrize(
    ("keys", "algorithm"),
    [
        ("channels=3", "patch"),
        ("channels=3 layout=nchw", "implicit"),
        ("channels=12 filters=32 layout=nchw", "patch"),
        ("channels=12 filters=32 layout=nchw stride=2", "implicit"),
        ("groups=32 layout=nchw", "patch"),
    ],
)
def test_few_channels_get_a_patch_only_where_its_windows_share_much(keys, algorithm):
    assert guess(Problem.parse(f"{DENSE} {keys}")).algorithm == algorithm


@pytest.mark.parametrize(
    ("sizes", "knob", "value"),
    [
        ("m=1 n=4096 k=11008", "cluster_k", 1),
        ("m=200 n=4096 k=11008", "cluster_k", 1),
        ("m=256 n=256 k=65536", "cluster_k", 0),  # More splits than a cluster has blocks.
        ("m=200 n=6144 k=4096", "multicast", 2),
        ("m=8192 n=6144 k=4096", "multicast", 1),
        ("m=777 n=3584 k=18944", "stream_k", 1),
    ],
)
def test_a_default_gemm_takes_a_later_knob_where_it_was_measured_to_pay(sizes, knob, value):
    assert getattr(guess(Problem.parse(f"op=gemm dtype=bf16 layout=rc {sizes}")), knob) == value


@pytest.mark.parametrize("channels", [8, 16, 24, 32])
@pytest.mark.parametrize("keys", ["", "stride=2", "window=5 filters=256", "window=1 epilogue=add"])
def test_a_config_that_names_no_step_gets_stages_for_the_longest(channels, keys):
    problem = Problem.parse(f"{DENSE} channels={channels} {keys}")
    guesses = Hopper.default_knobs(problem, HOPPER)
    plain = Hopper(problem, Specialization.WINDOW, **Hopper.filled_knobs({}, guesses))
    assert guesses["step_bytes"] < plain.step_bytes == 128
    assert plain.rejection(HOPPER) is None


def test_shipped_winners_are_still_kernels():
    space = expand(list(map(load_config, files("configs/tuned/sm_90_*_conv*.yaml"))), HOPPER)
    assert not space.dropped
    assert {job.entry.problem for job in space.jobs if job.candidates} == set(suite("*").values())


def test_every_problem_gets_a_guess_that_takes_it():
    rng, texts = random.Random(0), [f"{DENSE} batch=0"]
    texts += [f"op=gemm dtype=fp16 layout=rc m=8 n=8 k=8 {key}=0" for key in "mk"]
    problems = list(map(Problem.parse, texts))
    while len(problems) < 40:
        op, drawer = rng.choice([("conv", conv), ("gemm", gemm)])
        try:
            problems.append(Problem.of({"op": op, **drawer.draw_settings(rng)}))
        except ProblemError:
            continue
    for problem in problems:
        assert problem.refusal(guess(problem).all_needs) is None, problem.text


@pytest.mark.parametrize(
    ("knobs", "rule", "reason"),
    [
        ({"tile": (128,)}, "knobs_are_in_range", "pixels x filters"),
        ({"consumers": 1, "open_tiles": 2}, "knobs_are_in_range", "open_tiles is 2"),
        ({"tile": (96, 128)}, "tile_suits_wgmma", "96 rows"),
        ({"tile": (128, 100), "vector": 1}, "tile_suits_wgmma", "100 columns"),
        ({"tile": (256, 256)}, "sums_fit_registers", "512 sums"),
        ({"reuse": 2}, "reuse_covers_a_line_of_taps", "reuse is 2"),
        ({"stages": 7}, "stages_fit_shared_memory", "7 stages need 247040 bytes"),
    ],
)
def test_hopper_says_why_it_cannot_run(knobs, rule, reason):
    usual = {"tile": (128, 128), "row_axis": 1, "consumers": 2, "open_tiles": 2, "stages": 4}
    kernel = dataclasses.replace(guess(Problem.parse(DENSE)), **usual, reuse=1, split_k=1)
    assert kernel.rejection(HOPPER) is None
    assert "not on sm_80" in kernel.rejection(Target.named("cuda:sm_80")).reason
    rejection = dataclasses.replace(kernel, **knobs).rejection(HOPPER)
    assert rejection.rule == rule
    assert reason in rejection.reason


def report_of_ptxas(kernels):
    """It only mentions it (C75xx) when it makes a wgmma wait, or moves sums that are in flight."""
    compiler = toolchain_for(compilable("cuda:sm_90")).kernel
    return compiler.run("-cubin", "-Xptxas=-v", source_of(kernels), "-o", "kernels.cubin")


@pytest.mark.long
@pytest.mark.parametrize(
    "names",
    [
        ("resnet_56_3x3", "resnet_28_nchw", "square", "ragged"),
        ("resnet_7_3x3_fused", "resnet_28_nchw_fused", "ck_default_data", "unet3d_weight"),
        ("fp8_square_rows", "vit_scores", "hifigan_up"),
    ],
)
def test_hopper_neither_spills_nor_serialises(names):
    problems = suite("*")
    report = report_of_ptxas([guess(problems[x]) for x in names])
    spills = re.findall(r"(\d+) bytes spill stores", report)
    assert len(spills) >= len(names)
    assert set(spills) == {"0"}
    assert "C75" not in report


POINTWISE = "op=conv dtype=fp16 layout=nhwc batch=37 channels=200 filters=264 size=28x28 window=1"
TURNED = {"tile": (192, 128), "row_axis": 2, "consumers": 2, "open_tiles": 2, "stages": 5}


def turned(text, **knobs):
    plain = {"reuse": 1, "multicast": 1, "split_k": 1}
    return dataclasses.replace(guess(Problem.parse(text)), **TURNED | plain | knobs)


@pytest.mark.long
@pytest.mark.parametrize("filters", [144, 256])
@pytest.mark.parametrize("steps", ["scale,bias,add,relu", "scale,bias,relu6", "bias,gelu"])
def test_the_sums_of_a_models_layer_stay_in_registers(steps, filters):
    problem = Problem.parse(f"{POINTWISE} channels=24 filters={filters} epilogue={steps}")
    assert set(re.findall(r"(\d+) bytes stack", report_of_ptxas([guess(problem)]))) == {"0"}


@pytest.mark.long
def test_stream_k_neither_spills_nor_serialises():
    texts = (POINTWISE, f"{POINTWISE} epilogue=bias,add,relu")
    report = report_of_ptxas([turned(text, stream_k=1) for text in texts])
    assert set(re.findall(r"(\d+) bytes stack", report)) == {"0"}
    assert "C75" not in report


@pytest.mark.long
def test_a_kernel_that_starts_early_waits_before_it_touches_memory():
    texts = (DENSE, f"{DENSE} groups=128", f"{DENSE} dtype=fp32 batch=1")
    compiler = toolchain_for(compilable("cuda:sm_90")).kernel
    compiler.run("-ptx", source_of([guess(Problem.parse(x)) for x in texts]), "-o", "early.ptx")
    entries = Path("early.ptx").read_text().split(".entry")[1:]
    assert len(entries) > len(texts)  # One has a second kernel.
    for code in entries:
        before, wait, _ = code.partition("griddepcontrol.wait")
        assert wait
        assert not re.search(r"ld\.global|st\.global|cp\.async", before)


@pytest.mark.parametrize(("product", "bits"), [("NVIDIA H100 PCIe", 64), ("NVIDIA H800", 32)])
def test_untuned_fp32_sums_in_fp64_only_on_cards_known_to_be_fast_at_it(product, bits):
    assert default_choice(suite()["resnet_28_fp32"], HOPPER, product).kernel.sum_bits == bits


def test_only_a_layers_first_sizes_are_compiled_in():
    def kernel_for(keys, target=HOPPER):
        problem = Problem.parse(f"{DENSE} channels=136 filters=136 groups=136 {keys}")
        return choose(problem, target, "", Path("none.db")).kernel

    kernels = [kernel_for(keys) for keys in ("batch=61", "batch=62", "size=29x28", "batch=61")]
    assert [x.specialize for x in kernels] == ["shape", "window", "window", "shape"]
    assert kernel_for("window=5").specialize == "shape"
    assert kernel_for("window=7", Target.named("hip:gfx942")).specialize == "window"


@pytest.mark.long
def test_no_epilogue_disturbs_the_sums_in_flight():
    """With a long step and narrow stores, a compiler has been seen to get them wrong."""
    narrow = Problem.parse("op=gemm dtype=bf16 layout=rr m=4104 n=8 k=520 epilogue=tanh")
    knobs = {"tile": (128, 128), "row_axis": 1, "consumers": 2, "open_tiles": 2, "stages": 5}
    kernels = [dataclasses.replace(guess(narrow), **knobs, split_k=1, vector=2)]
    for algorithm in algorithms_for("cuda", "sm_90"):
        if algorithm.algorithm == "hopper":
            kernels += draw_kernels(algorithm, HOPPER, 2 * SCALE, SEED)
    assert not re.findall(r"C75.*", report_of_ptxas({x.name: x for x in kernels}.values()))


def assert_right(kernels, target):
    for ranking in tuned([candidate_set(k.problem, [render(k)]) for k in kernels], target):
        (result,) = ranking.measurements
        label = f"{result.kernel.name} on {ranking.problem.text}"
        assert result.outcome == Outcome.OK, f"{label}: {result.detail}"


@pytest.mark.gpu
def test_gpu_hopper_at_the_limits_of_the_tma():
    small = "op=conv dtype=fp16 layout=nhwc batch=3 channels=72 filters=40 window=3"
    texts = [
        f"{small} layout=nwc size=700 dilation=300 pad_left=500",
        f"{small} size=140x20 window=2x3 dilation=127x1 stride=1x8 pad_left=127x0",
        f"{small} size=9x9 window=1 pad_right=127x3",
        f"{small} layout=ndhwc size=18x3x17 window=2x1x4 dilation=15x1x5 pad=15x0x15",
        f"{small} layout=nchw size=14x12 window=1 bias=true",
        f"{small} layout=nchw size=18x20 activation=gelu",
        f"{small} size=5x5 strides=0,1,0,72",
    ]
    kernels = [guess(Problem.parse(text)) for text in texts]
    assert {kernel.algorithm for kernel in kernels} == {"hopper"}
    assert_right(kernels, a_hopper_gpu())


def misaligned_problems():
    gemm = "op=gemm dtype=bf16 m=328 n=1288 k=1544"
    layouts, odd = ("rr", "rc", "cr", "cc"), ("m=333 n=1283 batch=2", "k=1541", "k=1541 batch=3")
    texts = [f"{gemm} layout={x} {sizes}" for x in layouts for sizes in odd]
    texts += [f"{gemm} layout=cr m=1 n=3000 k=2000", f"{gemm} layout=cr n=1 m=3000 k=2000"]
    texts += [f"{DENSE} channels=78 layout={x}" for x in ("nhwc", "nchw")]
    texts += [
        f"{DENSE} channels=116 filters=464 window=1 pad=0 layout={x}" for x in ("nhwc", "nchw")
    ]
    return list(map(Problem.parse, texts))


def test_hopper_copies_misaligned_rows_only_where_there_is_much_to_multiply():
    assert {guess(x).algorithm for x in misaligned_problems()} == {"hopper"}
    for keys in ("channels=26 batch=1", "channels=58 filters=58 window=1 pad=0 batch=512"):
        assert guess(Problem.parse(f"{DENSE} {keys}")).algorithm == "implicit"
    aligned, odd = (guess(Problem.parse(f"{DENSE} channels={x}")) for x in (80, 78))
    assert (aligned.has_workspace, odd.has_workspace) == (False, True)
    assert odd.problem.refusal(aligned.all_needs)


@pytest.mark.gpu
def test_gpu_hopper_takes_misaligned_rows():
    assert_right(list(map(guess, misaligned_problems())), a_hopper_gpu())


@pytest.mark.gpu
def test_gpu_hopper_takes_groups():
    wide = f"{DENSE} batch=11 channels=336 filters=336 groups=3"
    changes = ["", "stride=2", "layout=nchw", "epilogue=scale,bias,add,relu", "window=1 pad=0"]
    changes += [
        f"channels={5 * x} filters={5 * x} groups=5 stride={y}" for x in (16, 32) for y in (1, 2)
    ]
    changes += ["groups=21 layout=nchw", "groups=21 epilogue=scale,bias,add,relu"]
    changes += ["layout=nwc size=700 window=5", "batch=1 size=7x7 channels=1920", "dilation=7"]
    kernels = [guess(Problem.parse(f"{wide} {keys}")) for keys in changes]
    assert {kernel.algorithm for kernel in kernels} == {"hopper"}
    assert_right(kernels, a_hopper_gpu())


@pytest.mark.gpu
@pytest.mark.parametrize("width", [16, 72])
def test_gpu_a_nan_stays_in_its_group(width):
    a_hopper_gpu()
    torch = module("torch")
    x, w = (
        torch.ones(shape, device="cuda").half().contiguous(memory_format=torch.channels_last)
        for shape in ((8, 2 * width, 28, 28), (2 * width, width, 3, 3))
    )
    x[:, width:] = torch.nan
    y = tilewright.conv(x, w, groups=2)
    assert (y[:, :width] == width * 9).all()
    assert y[:, width:].isnan().all()


@pytest.mark.gpu
def test_gpu_hopper_with_short_steps():
    texts = [f"{DENSE} batch=9 channels=32 {keys}" for keys in ("", "stride=2", "epilogue=add")]
    kernels = [guess(Problem.parse(text)) for text in texts]
    assert {kernel.step_bytes for kernel in kernels} == {64}
    kernels += [dataclasses.replace(kernel, step_bytes=32, multicast=2) for kernel in kernels]
    assert_right(kernels, a_hopper_gpu())


@pytest.mark.gpu
def test_gpu_hopper_takes_a_residual_for_each_of_a_blocks_tiles():
    kernel = guess(Problem.parse(f"{DENSE} epilogue=bias,add,relu"))
    shapes = [
        ((128, 128), 1, 6, 1),
        ((144, 128), 2, 5, 1),
        ((256, 64), 2, 9, 3),
        ((128, 128), 1, 7, 3),
    ]
    keys = ("tile", "row_axis", "stages", "reuse")
    kernels = [dataclasses.replace(kernel, **dict(zip(keys, x, strict=True))) for x in shapes]
    assert all(each.element_stages and not each.rejection(HOPPER) for each in kernels)
    (ranking,) = tuned([candidate_set(kernel.problem, list(map(render, kernels)))], a_hopper_gpu())
    assert [each.outcome for each in ranking.measurements] == [Outcome.OK] * len(shapes)


@pytest.mark.gpu
def test_gpu_stream_k_and_kept_weights():
    """Each block has several tiles, and the last wave is part empty."""
    texts = [
        POINTWISE,
        f"{POINTWISE} epilogue=bias,add,relu",
        f"{POINTWISE} channels=24",
        f"{POINTWISE} op=conv_bwd_data channels=128",
    ]
    kinds = [{}, {"stream_k": 1}, {"stream_k": 1, "multicast": 2}]
    kernels = [turned(text, **knobs) for text in texts for knobs in kinds]
    assert not any(kernel.rejection(HOPPER) for kernel in kernels)
    assert_right(kernels, a_hopper_gpu())


def summed_in_clusters():
    """With more tiles than fit at once, ragged ones, and every way in which results can lie."""
    small = f"{DENSE} batch=3 size=9x8 filters=136"
    texts = [f"{small} {x}" for x in ("", "layout=nchw", "groups=2 filters=144", "filters=13")]
    texts += [
        f"{small} {x} epilogue=scale,bias,add,gelu" for x in ("", "layout=nchw window=1 pad=0")
    ]
    texts += [f"{small} op=conv_bwd_data stride=2", f"{DENSE} output_dtype=fp32"]
    gemm = "op=gemm dtype=bf16 layout=rc m=200 n=1000 k=1552"
    texts += [f"{gemm} {x}" for x in ("", "m=1", "layout=cr batch=3", "dtype=fp8_e4m3")]
    common = {"cluster_k": 1, "open_tiles": 1, "blocks": 1, "stages": 4, "multicast": 1, "reuse": 1}
    shapes = [
        {"tile": (64, 64), "row_axis": 1, "consumers": 1, "split_k": 2},
        {"tile": (128, 128), "row_axis": 1, "consumers": 2, "split_k": 8},
        {"tile": (192, 128), "row_axis": 2, "consumers": 2, "split_k": 2},
        {"tile": (64, 64), "row_axis": 2, "consumers": 1, "split_k": 3, "reuse": 3},
    ]
    kernels = []
    for problem in map(Problem.parse, texts):
        hopper = algorithm_named(problem.op, "hopper")
        level = Specialization.WINDOW if problem.op == "conv" else Specialization.NONE
        knobs = hopper.default_knobs(problem, HOPPER) | common
        kernels += [hopper(problem, level, **knobs | shape) for shape in shapes]
    return [x for x in kernels if not rejection_of(x, HOPPER)]


@pytest.mark.long
def test_sums_in_a_cluster_need_no_workspace_and_no_stack():
    kernels = [x for x in summed_in_clusters()[2::6] if not x.repacks]
    assert not any(x.has_workspace for x in kernels)
    report = report_of_ptxas(kernels)
    assert re.findall(r"(\d+) bytes stack", report) == ["0"] * len(kernels)
    assert "C75" not in report


@pytest.mark.gpu
def test_gpu_sums_in_a_cluster():
    kernels = summed_in_clusters()
    assert len(kernels) > 30
    assert_right(kernels, a_hopper_gpu())


@pytest.mark.gpu
def test_gpu_default_gemms_of_few_waves():
    """These take multicast, stream-K and clusters unasked."""
    sizes = [
        "m=200 n=6136 k=4096",
        "m=333 n=2048 k=2064",
        "m=777 n=3584 k=18944",
        "m=65 n=520 k=4096",
    ]
    keys = ["layout=rc", "layout=rr epilogue=bias,add,gelu", "layout=rc dtype=fp8_e4m3"]
    kernels = [guess(Problem.parse(f"op=gemm dtype=bf16 {x} {y}")) for x in sizes for y in keys]
    assert any(x.multicast > 1 for x in kernels)
    assert any(x.stream_k for x in kernels)
    assert any(x.cluster_k for x in kernels)
    assert_right(kernels, a_hopper_gpu())


@pytest.mark.gpu
def test_gpu_hopper_from_several_threads_and_streams():
    kernel = guess(
        Problem.parse(f"{DENSE} layout=nchw batch=2 channels=1024 filters=16 size=14x14")
    )
    assert kernel.repacks
    assert kernel.split_k > 1
    a_hopper_gpu()
    torch = module("torch")
    w = torch.randint(-2, 3, (16, 1024, 3, 3)).half()
    inputs = [torch.randint(-1, 2, (2, 1024, 14, 14)).half() for _ in range(4)]

    def convolve(x):
        with torch.cuda.stream(torch.cuda.Stream()):
            own_x, own_w = x.cuda(), w.cuda()
            return torch.stack([tilewright.conv(own_x, own_w, pad=1) for _ in range(50)]).cpu()

    with ThreadPoolExecutor(len(inputs)) as pool:
        for x, results in zip(inputs, pool.map(convolve, inputs), strict=True):
            assert (results == torch.conv2d(x.float(), w.float(), padding=1)).all()
