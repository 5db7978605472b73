"""An exported reduction runs, workspace included."""

from support import program, run, runnable, tilewright, write
from test_export import build
from tilewright.resources import ROOT


def test_exported_reduction_runs_with_its_workspace():
    config = write("op: reduce\nproblems: [{dtype: fp32, shape: [4, 500000], mode: sum}]")
    tilewright("export", "--untuned", config, "--target", runnable("cpu"), "-o", "lib")
    build("lib", "b")
    linking = ("-Lb", "-ltilewright", "-Wl,-rpath,b", "-o", "sum")
    run(program("cc"), "-Ilib/runtime/include", ROOT / "tests/c/reduce_plan.c", *linking)
    kernel, refusal, *sums = run("./sum").stdout.splitlines()
    assert kernel.startswith("reduce_stream_sum_fp32")
    assert refusal.startswith("the workspace has 0 bytes, but the plan needs")
    assert sums == ["0 1000003.0"] * 2
