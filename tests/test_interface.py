"""tilewright.h, from C programs that run under the sanitizers."""

import pytest

from sanitized import sanitized_library
from support import run
from tilewright.resources import ROOT


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return sanitized_library(tmp_path_factory.mktemp("export"))


def test_program_of_the_first_release_works_with_a_later_library(library):
    old = library.link(ROOT / "tests/c/first_release.c", headers=[ROOT / "runtime/include"])
    problem = "op=reduce dtype=fp32 shape=4 mode=sum"
    assert run(old, problem).stdout == "10 in 4 bytes\n"
    assert run(old, f"{problem} later=1").stdout == "reduce has no key 'later'\n"


def test_bad_calls(library):
    assert run(library.link(ROOT / "tests/c/plans.c")).stdout.startswith("2 pool_lines")


def test_reduction_runs_with_its_workspace(library):
    kernel, refusal, *sums = run(library.link(ROOT / "tests/c/reduce_plan.c")).stdout.splitlines()
    assert kernel.startswith("reduce_stream_sum_fp32")
    assert refusal.startswith("the workspace has 0 bytes, but the plan needs")
    assert sums == ["0 1000003.0"] * 2
