import json
from pathlib import Path

import pytest
import yaml

from drawn import algorithms_for, drawn_kernels
from support import SMALL_CONFIG, write
from tilewright.compiler.render import render
from tilewright.config.load import load_config
from tilewright.config.shipped import MOST_SHIPPED_CANDIDATES
from tilewright.config.space import expand
from tilewright.errors import InputError
from tilewright.ops import kernel_from_entry
from tilewright.resources import files
from tilewright.targets import Target

GPU = Target.named("hip:gfx942")


def space_of(text, target=GPU):
    return expand([load_config(write(text))], target)


def edited(old, new):
    assert old in SMALL_CONFIG
    return SMALL_CONFIG.replace(old, new, 1)


def test_each_combination_is_one_kernel():
    window = "pool_direct_max_fp16_nhwc_w3x3_s2x2_p1x1"
    assert list(space_of(SMALL_CONFIG).kernels) == [
        f"{window}_b64_t1x1_v4",
        f"{window}_n2_c8_9x11_b64_t1x1_v4",
        f"{window}_b64_t2x2_v4",
        f"{window}_n2_c8_9x11_b64_t2x2_v4",
    ]


def test_kernels_alone_are_general_and_rules_give_numbers():
    space = space_of("""
        op: pool
        kernels:
          - {algorithm: direct, dtype: [fp16, fp32], mode: max, layout: nhwc, block: [64, 2048],
             vector: {min: 2, max: 8, step: 2, exclude: [4]}}
    """)
    assert list(space.kernels) == [
        "pool_direct_max_fp16_nhwc_b64_t1x1_v2",
        "pool_direct_max_fp16_nhwc_b64_t1x1_v8",
        "pool_direct_max_fp32_nhwc_b64_t1x1_v2",
    ]
    assert space.dropped["pool_direct_max_fp32_nhwc_b64_t1x1_v8"] == (
        "vector_fits_register",
        "vector is 8, but hip:gfx942 moves at most 4 fp32 at once",
    )
    assert space.dropped["pool_direct_max_fp16_nhwc_b64_t1x1_v6"].rule == "vector_is_power_of_two"
    assert space.dropped["pool_direct_max_fp16_nhwc_b2048_t1x1_v2"].rule == "block_fits_target"


def test_traits_that_conflict_are_dropped():
    entry = "{algorithm: direct, dtype: fp16, layout: nwc, mode: [max, avg], index: true}"
    space = space_of(f"op: pool\nkernels: [{entry}]")
    assert list(space.kernels) == ["pool_direct_max_fp16_nwc_planeindex_b256_t1_v8"]
    assert [why.rule for why in space.dropped.values()] == ["traits_go_together"]


def test_no_kernel_left_names_the_rules():
    with pytest.raises(InputError) as raised:
        space_of(edited("vector: 4", "vector: [3, 16]"))
    assert "vector_is_power_of_two dropped 4: vector is 3" in str(raised.value)
    assert "vector_fits_register dropped 4: vector is 16" in str(raised.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("problems:", "problem:", r"8: problem: unknown key 'problem'; did you mean 'problems'\?"),
        ("block:", "blok:", r"4: kernels\[0\].blok: unknown key 'blok'; did you mean 'block'\?"),
        ("algorithm:", "algoritm:", r"3: kernels\[0\].algoritm: .*did you mean 'algorithm'"),
        ("direct", "direkt", r"3: kernels\[0\].algorithm: .*did you mean 'direct'"),
        ("stride:", "strid:", r"17: problems\[0\].strid: .*did you mean 'stride'"),
        ("block: 64", "block: big", r"4: kernels\[0\].block\[0\]|4: .*a whole number, not 'big'"),
        ("block: 64", "block: 0", "4: .*from 1 to"),
        ("block: 64", "block: 0x40", "4: .*a whole number"),
        ("block: 64", "block: []", "4: .*no value to try"),
        ("block: 64", "block: {min: 9, max: 2}", "4: .*min, 9, is above max, 2"),
        ("block: 64", "block: {min: 1, mx: 2}", "4: .*unknown key 'mx'; did you mean 'max'"),
        ("block: 64", "block: {min: 1, max: 2000000000}", "4: .*the limit is 4096"),
        ("vector: 4", "vector: 4\n    block: 32", r"7: kernels\[0\].block: block is given twice"),
        ("2x2]", "2y2]", r"5: kernels\[0\].tile\[1\]: expected positive factors"),
        ("[window, shape]", "all", "7: .*expected 'none', 'window' or 'shape'"),
        ("dtype: fp16", "dtype: fp17", r"10: problems\[0\].dtype: dtype must be one of"),
        ("batch: 2", "batch:", r"12: problems\[0\].batch: the value is blank"),
        ("window: 3", "window: 30", r"16: problems\[0\].window: the window spans 30"),
        ("    mode: max\n", "", r"9: problems\[0\]: mode is missing"),
        ("[9, 11]", "[9, [11]]", "14: .*a flat list"),
        ("[9, 11]", "[9, 11", "15: this is not valid YAML"),
        ("pad: 1", "pad:\xa01", r"1[89]: .*a no-break space"),
        ("op: pool\n", "", r"8: problems\[0\]: op is missing"),
        ("op: pool", "op: pool\nformat: 2", "2: format: .*upgrade"),
        ("op: pool", "op: pool\ntarget: gpu", "2: target: unknown target 'gpu'"),
    ],
)
def test_mistake_is_placed_and_explained(old, new, message):
    with pytest.raises(InputError, match=f"config.yaml:(?:{message})"):
        space_of(edited(old, new))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "the file is empty"),
        ("# a\n// b\n{}", "config.yaml:2: expected keys such as .*, not '// b"),
        ("```yaml\nop: pool\n```", "Markdown fence"),
        ("op: pool\n---\nop: conv", "config.yaml:3: a second document"),
        ("op: pool\nkernels:\n\t- a", "config.yaml:3: .*a tab here"),
        ("problems: [{op:pool, n: 1}]", "a colon and a space"),
        ("problems: [{size: 9,11}]", "a comma ends a value"),
        ("common: &a {op: pool}", "begins with x-"),
        ('"\\e[2J": 1', r"unknown key '\\x1b"),
        ("op: pool\nproblems: [{dtype: [fp16, fp32]}]", "an entry of its own"),
        (SMALL_CONFIG + "    kernels: [{op: conv, algorithm: generic}]", "cannot take a pool"),
        ("op: pool", "neither kernels nor problems"),
        ("op: pool\nkernels: [{algorithm: direct}]", "dtype is missing"),
        ("op: pool\nkernels: {algorithm: direct}", "expected a list"),
        (SMALL_CONFIG + SMALL_CONFIG.partition("problems:\n")[2], "already used on line 9"),
        ("a: &a [*a]", "there is no &a above"),
    ],
)
def test_file_that_cannot_be_used(text, message):
    with pytest.raises(InputError, match=message):
        space_of(text)


def doubling(first, step):
    return f"x-0: &a0 {first}\n" + "".join(
        f"x-{n}: &a{n} {step}\n".replace("@", f"*a{n - 1}") for n in range(1, 40)
    )


WIDE = "dtype: [fp16, fp32], mode: [max, min], layout: [nhwc, nchw], block: {min: 1, max: 4000}"
OVER_A_LIMIT = {
    "at most 4 MiB": lambda: "#" * (4 << 20) + "\n",
    "x-5.*over 200,000 keys and values": lambda: doubling("[a]", f"[{'@, ' * 12}]"),
    "x-.*<<.*over 200,000 keys": lambda: doubling(
        "{a: 1}", "{<<: [@, @], b: [@, @, @, @, @, @, @]}"
    ),
    r"a\[0\]: it is nested over 16 levels": lambda: "a: " + "[" * 99 + "]" * 99,
    r"x-15\[0\]: it is nested over 16 levels": lambda: doubling("[a]", "[@]"),
    "at most 10,000 keys": lambda: "".join(f"k{n}: 1\n" for n in range(10_001)),
    "at most 500 characters": lambda: edited("small", "a" * 501),
    "4,001 entries; the limit is 4,000": lambda: f"problems: [{'{},' * 4001}]",
    "395,604 combinations; the limit is 100,000": lambda: edited(
        "block: 64", "block: {min: 1, max: 999}"
    ).replace("vector: 4", "vector: {min: 1, max: 99}"),
    r"kernels\[1\]: .* 192,000 combinations": lambda: (
        f"op: pool\nkernels: [&a {{algorithm: direct, {WIDE}}}, *a]"
    ),
}


@pytest.mark.parametrize("message", OVER_A_LIMIT)
def test_limit_is_met_before_anything_is_expanded(message):
    with pytest.raises(InputError, match=message):
        load_config(write(OVER_A_LIMIT[message]()))


def test_json_with_tabs_and_escapes():
    data = yaml.safe_load(edited("small", "é/👩")) | {"$schema": "tilewright.schema.json"}
    path = write(json.dumps(data, indent="\t").replace("/", "\\/"), "a.JSON")
    assert load_config(path).problems[0].id == "é/👩"


def test_other_encoding_is_named():
    Path("a.yaml").write_bytes(edited("small", "é").encode("latin-1"))
    with pytest.raises(InputError, match=r"a\.yaml:9: .*save the file as UTF-8"):
        load_config(Path("a.yaml"))


@pytest.mark.parametrize(
    "content",
    [
        SMALL_CONFIG.encode("utf-8-sig"),
        SMALL_CONFIG.encode("utf-16"),
        SMALL_CONFIG.replace("\n", "\r\n").encode(),
        json.dumps(yaml.safe_load(SMALL_CONFIG)).encode(),
        edited("block: 64", "block: 064").encode(),
        edited("block: 64", "block: '64'").encode(),
        edited("fp16", "FLOAT16").encode(),
        edited("[9, 11]", "9 x 11").encode(),
        edited("[1x1, 2x2]", "[[1, 1], 2X2]").encode(),
        edited("window: 3", "<<: {window: 3, pad: 7}").encode(),
        b"x-a: &a {window: 3}\nx-b: &b {window: 5}\n"
        + edited("window: 3", "<<: [*a, *b]").encode(),
        edited("nhwc", "NHWC").replace("fp16", "half").replace("window: 3", "window: 3x3").encode(),
        json.dumps(yaml.safe_load(SMALL_CONFIG), indent="\t").encode("utf-16"),
        f"---\n{SMALL_CONFIG}---\n".encode(),
    ],
)
def test_same_config_saved_another_way(content):
    path = Path("other way é.yaml")
    path.write_bytes(content)
    assert list(expand([load_config(path)], GPU).kernels) == list(space_of(SMALL_CONFIG).kernels)


def test_pad_is_not_hexadecimal():
    (job,) = space_of(edited("pad: 1", "pad: 0x1")).jobs
    assert job.entry.problem.settings["pad_left"] == "0x1"


@pytest.mark.parametrize("target", ["cuda:sm_90", "hip:gfx942", "cpu:avx2", "cpu:portable"])
@pytest.mark.long
def test_shipped_spaces_serve_the_suite(target):
    configs = [load_config(path) for path in files("configs/problems/*.yaml")]
    for job in expand(configs, Target.named(target)).jobs:
        assert 1 <= len(job.candidates) <= MOST_SHIPPED_CANDIDATES
        for kernel in job.candidates:
            assert kernel.algorithm != "generic"
            assert kernel.example.refusal(kernel.all_needs) is None, kernel.name
            assert kernel_from_entry(job.entry.problem, kernel.entry).name == kernel.name


def test_header_does_not_depend_on_what_is_not_in_its_name():
    other = edited("[9, 11]", "[30, 5]\n    ceil_mode: true").replace("channels: 8", "channels: 12")
    first, second = (
        space_of(text.replace("[window, shape]", "[none, window]"))
        for text in (SMALL_CONFIG, other)
    )
    assert list(first.kernels) == list(second.kernels)
    for name, kernel in first.kernels.items():
        assert render(kernel) == render(second.kernels[name])


def test_sweep_has_400_candidates():
    (job,) = expand([load_config(*files("configs/sweep_400.yaml"))], Target.named("cuda")).jobs
    assert len(job.candidates) == 400


@pytest.mark.parametrize("name", ["cuda:sm_90", "cpu:avx2"])
def test_every_kernel_takes_the_default_problem_of_its_binary(name):
    target = Target.named(name)
    for algorithm in algorithms_for(target.platform, target.chip):
        for kernel in drawn_kernels(algorithm, target, 40, "examples"):
            assert kernel.example.refusal(kernel.all_needs) is None, kernel.name
