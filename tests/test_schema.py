"""The JSON Schema agrees with the reader of configs."""

import json
from pathlib import Path

import pytest
import yaml

from command_line import called
from support import SMALL_CONFIG, module, write
from tilewright.config.load import load_config
from tilewright.config.schema import SCHEMA_FILE
from tilewright.errors import InputError
from tilewright.ops import OPERATORS
from tilewright.resources import ROOT, files

SHIPPED = ROOT / "configs" / SCHEMA_FILE


@pytest.fixture(scope="module")
def is_valid():
    validator = module("jsonschema").Draft7Validator
    validator.check_schema(schema := json.loads(SHIPPED.read_text()))
    return lambda text: validator(schema).is_valid(yaml.load(text, yaml.CSafeLoader))


def test_shipped_schema_is_current():
    is_current = called("schema").stdout == SHIPPED.read_text()
    assert is_current, f"run `tilewright schema > configs/{SCHEMA_FILE}`"


def test_starter_config_finds_its_schema():
    called("init", "new é/a.yaml")
    first_line = Path("new é/a.yaml").read_text().splitlines()[0]
    named = first_line.removeprefix("# yaml-language-server: $schema=")
    assert Path("new é", named).read_bytes() == SHIPPED.read_bytes()


def test_shipped_configs_are_valid(is_valid):
    assert [
        x.name for x in files("configs/**/*.yaml", "examples/*.yaml") if not is_valid(x.read_text())
    ] == []


@pytest.mark.long
def test_each_algorithm_has_its_own_knobs_and_no_others(is_valid):
    pairs = [(op, x) for op, operator in OPERATORS.items() for x in operator.algorithms]
    every = {knob for _, algorithm in pairs for knob in algorithm.knob_types()}
    for op, algorithm in pairs:
        entry = {"algorithm": algorithm.algorithm, **dict.fromkeys(algorithm.knob_types(), "guess")}
        assert is_valid(json.dumps({"op": op, "kernels": [entry]}))
        assert all(map(algorithm.sentence_of_knob, algorithm.knob_types()))
        for foreign in every - set(entry):
            assert not is_valid(json.dumps({"op": op, "kernels": [entry | {foreign: 2}]}))


GEMM = "problems:\n  - {op: gemm, dtype: fp16, layout: rc, m: 1, n: 2, k: 3%s}"


@pytest.mark.parametrize(
    ("old", "new", "is_right"),
    [
        ("fp16", "Half", True),
        ("fp16", "fp17", False),
        ("op: pool", "op: POOL\ntarget: hip:gfx942\nx-any: 1\n$schema: a.json", True),
        ("op: pool", "op: pool\ntarget: hip:sm_90", False),
        ("op: pool", "op: pool\nformat: 2", False),
        ("op: pool\n", "", False),
        ("problems:", "problem:", False),
        ("direct", "Direct\n    index: [false, Tensor, 1]", True),
        ("direct", "direct\n    mode: [max, sum]", False),
        ("direct", "implicit", False),
        ("block: 64", "block: ['064', 128]", True),
        ("block: 64", "block: {min: 1, max: 3, exclude: 2}", True),
        ("block: 64", "block: {min: 1}", False),
        ("block: 64", "block: 0", False),
        ("block: 64", "block: '0'", False),
        ("block: 64", "block: 2x2", False),
        ("block: 64", "block: []", False),
        ("block: 64", "stages: 2", False),
        ("[1x1, 2x2]", "[[1, 1], 2 X 2]", True),
        ("[1x1, 2x2]", "1x1x1x1", False),
        ("[1x1, 2x2]", "{h: [1, guess], W: {min: 1, max: 2}}", True),
        ("[1x1, 2x2]", "[1x1, {w: 2}]", True),
        ("[1x1, 2x2]", "{min: 1, max: 2}", True),
        ("[1x1, 2x2]", "{m: 1}", False),
        ("[1x1, 2x2]", "{h: 2x2}", False),
        ("[1x1, 2x2]", "{}", False),
        ("block: 64", "block: {w: 64}", False),
        ("[window, shape]", "all", False),
        ("[9, 11]", "9x11\n    ceil_mode: yes", True),
        ("[9, 11]", "[1, 2, 3, 4]", False),
        ("pad: 1", "pad: 0x1", True),
        ("pad: 1", "pad: -1", False),
        ("pad: 1", "filters: 1", False),
        ("pad: 1", "kernels: [{algorithm: direct, blok: 1}]", False),
        ("batch: 2", "batch: [0, 2]", True),
        ("batch: 2", "batch: {min: 2, max: 8, step: 2}", True),
        ("batch: 2", "batch: [2, 2x2]", False),
        ("batch: 2", "batch: []", False),
        ("pad: 1", "pad: {min: 1, max: 2}", False),
        ("fp16", "[fp16]", False),
        ("    mode: max\n", "", False),
        ("problems:", GEMM % ", kernels: [{algorithm: implicit, stages: 2}]", True),
        ("problems:", GEMM % ", kernels: [{algorithm: direct}]", False),
        ("problems:", GEMM % ", kernels: [{algorithm: implicit, block_tile: {k: 32}}]", True),
        ("problems:", GEMM % ", kernels: [{algorithm: implicit, wave_tile: {k: 32}}]", False),
        ("problems:", GEMM % ", window: 2", False),
    ],
)
def test_schema_and_reader_agree(is_valid, old, new, is_right):
    text = SMALL_CONFIG.replace(old, new, 1)
    assert text != SMALL_CONFIG
    assert is_valid(text) == is_right
    if is_right:
        load_config(write(text))
    else:
        with pytest.raises(InputError):
            load_config(write(text))
