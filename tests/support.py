"""What several test files need: targets that may be missing, the command line, and the tuner."""

import importlib.util
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tilewright.compiler.modules import ModuleBuilder, build_with_benchmark
from tilewright.compiler.render import render
from tilewright.devices import availability, choose_target, is_present
from tilewright.resources import ROOT
from tilewright.results.records import StoredProblem
from tilewright.results.store import open_store
from tilewright.targets import GPU_PLATFORMS, Target
from tilewright.toolchain import toolchain_for
from tilewright.tune.run_results import CandidateSet
from tilewright.tune.tuner import tune

ENVIRONMENT = {"PYTHONPATH": os.pathsep.join([str(ROOT / "codegen"), *sys.path])}

SMALL_CONFIG = """\
op: pool
kernels:
  - algorithm: direct
    block: 64
    tile: [1x1, 2x2]
    vector: 4
    specialize: [window, shape]
problems:
  - id: small
    dtype: fp16
    layout: nhwc
    batch: 2
    channels: 8
    size: [9, 11]
    mode: max
    window: 3
    stride: 2
    pad: 1
"""


def lacking(tool):
    """Skips the test or its whole file, unless this machine is meant to have every tool."""
    if os.environ.get("TILEWRIGHT_TEST_REQUIRE_TOOLS"):
        pytest.fail(f"a required tool is missing: {tool}")
    pytest.skip(f"for want of a toolchain: {tool}", allow_module_level=True)


def module(name):
    """An extra, such as torch."""
    return importlib.import_module(name) if importlib.util.find_spec(name) else lacking(name)


def program(*names):
    search_path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    found = (shutil.which(name, path=search_path) for name in names)
    return next(filter(None, found), None) or lacking(names[0])


def compilable(name):
    found = availability(Target.named(name))
    if not found.compiler:
        lacking(f"{found.target}: {found.missing}")
    return found.target


def has_gpu():
    return any(map(is_present, GPU_PLATFORMS))


def runnable(name):
    """`gpu` stands for whichever is present."""
    if name == "gpu":
        assert has_gpu(), "a test that needs a GPU must be marked gpu"
        return choose_target(None)
    target = compilable(str(choose_target(name)))
    if not availability(target).device:
        pytest.skip(f"for want of a processor that runs {target}")
    return target


def run(*command, status=0, **environment):
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        env=os.environ | ENVIRONMENT | environment,
        check=False,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def tilewright(*arguments, **options):
    return run(sys.executable, "-m", "tilewright", *arguments, **options)


def started(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)],
        env=os.environ | ENVIRONMENT | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A shell has its background jobs ignore Ctrl-C, and their children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.01)


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def write(text, name="config.yaml"):
    path = Path(name).absolute()
    path.write_text(text, encoding="utf-8")
    return path


def modules_of(kernels, target):
    """For each kernel, the module, name and problem that the programs of c/ take."""
    with ModuleBuilder(toolchain_for(target)) as builder:
        headers = list(map(render, kernels))
        builder.start(headers)
        pairs = zip(headers, kernels, strict=True)
        return [(builder.module_of(header), k.name, k.problem.text) for header, k in pairs]


def checker_command(kernels, target):
    checker = build_with_benchmark(toolchain_for(target), "tests/c/check_modules.c", shared=False)
    return [checker, *itertools.chain(*modules_of(kernels, target))]


def candidate_set(problem, headers, fallback=None):
    return CandidateSet(
        StoredProblem(problem.text, problem.text, 1), headers, fallback or headers[0]
    )


def tuned(candidate_sets, target, **options):
    with open_store(Path("results.db"), create=True) as store:
        return tune(candidate_sets, target, store, **options)
