"""Algorithms outside the package, from their folder to a C program."""

import functools
import json
import os
import sys
from pathlib import Path

import pytest

from command_line import called
from exports import build
from outside import GEMM, POOL, algorithm_in, copy_of
from support import ENVIRONMENT, compilable, json_lines, run, runnable, tilewright, write
from tilewright import algorithm
from tilewright.resources import ROOT, files
from wheels import installed, wheel_of

CPU = ("--target", "cpu")


def checked(folder, *targets, count=4, status=0):
    options = [word for each in targets for word in ("--target", each)]
    done = called("check", folder, "--json", "--count", count, *options, status=status)
    return {line["target"]: line["status"] for line in json_lines(done)}


@pytest.mark.parametrize("name", [pytest.param("cpu", marks=pytest.mark.long), "gpu"])
@pytest.mark.parametrize(
    ("example", "problem"), [("plain", POOL), ("tiled", GEMM)], ids=["plain", "tiled"]
)
def test_example_is_checked_tuned_built_and_exported(example, problem, name, monkeypatch):
    """By an installed package, which cannot see the checkout."""
    target, folder, config = str(runnable(name)), copy_of(example), write(problem)
    scripts = installed(wheel_of(ROOT, "dist"))
    monkeypatch.setitem(ENVIRONMENT, "PYTHONPATH", "")
    command = functools.partial(run, scripts / "tilewright")
    (verdict,) = json_lines(command("check", folder, "--json", "--count", 4, "--target", target))
    assert verdict["status"] == "passed"
    own = ("--algorithms", folder, "--target", target)
    command("tune", config, *own)
    tried = json_lines(command("report", "--all", "--json", *own))
    ours = [x for x in tried if x["algorithm"] == f"acme.{example}"]
    assert 0 < len(ours) < len(tried)
    assert {x["outcome"] for x in tried} == {"ok"}

    settings = {"CONFIGS": config, "ALGORITHMS": folder.name, "KERNELS": ours[0]["kernel"]}
    settings |= {"TARGET": target, "PYTHON": scripts / "python"}
    (sources,) = scripts.parent.glob("lib/*/site-packages/tilewright/data")
    build(sources, "b", *(f"-DTILEWRIGHT_{key}={value}" for key, value in settings.items()))
    write(run("sh", "b/run.sh").stdout, "results.jsonl")
    (recorded,) = json_lines(command("record", "results.jsonl", "--db", "r.db", "--json", *own[:2]))
    assert recorded["kernel"] == ours[0]["kernel"]

    command("export", "-o", "lib", "--db", "r.db", *own)
    folder.rename("gone")
    assert str(folder) not in "".join(path.read_text() for path in Path("lib").rglob("*.[ch]"))
    build("lib", "lb", "-DTILEWRIGHT_TESTS=ON")
    assert ours[0]["kernel"] in run("lb/tilewright_check", recorded["problem"]).stdout


@pytest.mark.long
@pytest.mark.parametrize("example", ["plain", "tiled"])
def test_example_passes_on_every_target(example):
    for name in ("hip:gfx942", "cuda:sm_80"):
        compilable(name)
    found = checked(copy_of(example), count=1)
    assert set(found.values()) <= {"passed", "compiled"}
    assert {"hip:gfx908", "hip:gfx1151", "cuda:sm_90", "sim:gfx950", "sim:gfx1100"} <= set(found)


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "form"), [("hip:gfx942", "v_mfma"), ("hip:gfx1100", "v_wmma"), ("cuda:sm_80", "mma")]
)
def test_the_short_gemm_has_matrix_instructions(name, form):
    folder = ROOT / "examples/algorithms/tiled"
    assert (
        sum(len(x.read_text().splitlines()) for x in files("examples/algorithms/tiled/*.*")) <= 60
    )
    kernel = ("--kernel", "block_tile64x64x32", "--algorithms", folder)
    (found,) = json_lines(
        called("inspect", write(GEMM), *kernel, "--target", compilable(name), "--json")
    )
    assert form in "".join(found["main_loop"]["matrix_forms"]).lower()


BODIES = {
    "Reduce": (
        "reduce",
        """\
    const tw_job job = tw_job_at(args.schedule, self.block * BLOCK + self.id);
    if (!job.exists)
        return;
    const ELEMENT *first = INPUT + tw_walk_offset(args.kept, 1, (uint32_t)job.m) +
                           job.n * args.kept.pitch[0];
    tw_state state = tw_fold_blank_start(FOLD);
    for (int term = job.first; term < job.end; ++term) {
        const ELEMENT *from = first + tw_walk_offset(args.reduced, 0, (uint32_t)term);
        state = tw_fold_follow(FOLD, state, tw_load_term(FOLD, true, from, term));
    }
    tw_reduce_store(FOLD, args, job, job.n, tw_fold_settled(FOLD, state));
""",
        "",
        "{vector: [1, 4]}",
    ),
    "PoolBackward": (
        "pool_bwd",
        """\
    const tw_job at = tw_job_at(args.schedule, self.block * BLOCK + self.id);
    if (!at.exists)
        return;
    const tw_reach d = tw_reach_of(args.d, at.d), h = tw_reach_of(args.h, at.h);
    const tw_reach w = tw_reach_of(args.w, at.w);
    tw_sum sum = TW_ZEROED;
    tw_job output = at;
    for (output.d = d.first; output.d < d.end; ++output.d)
    for (output.h = h.first; output.h < h.end; ++output.h)
    for (output.w = w.first; output.w < w.end; ++output.w) {
        const tw_point way = tw_way_between(args, output, at);
        if (way.d % args.d.dilation == 0 && way.h % args.h.dilation == 0 &&
            way.w % args.w.dilation == 0)
            sum = tw_gradient_add(FOLD, args, sum, tw_gradient_of(FOLD, args, output, true),
                                  at, way);
    }
    ELEMENT *to = (ELEMENT *)args.output + tw_pool_position_offset(args, at);
    tw_vec_store(FOLD, to, tw_narrow(FOLD, sum));
""",
        "",
        "{block: 64}",
    ),
    "Conv": (
        "conv",
        """\
    const tw_job job = tw_job_at(args.schedule, self.block);
    const tw_product p = tw_product_of(&args, job);
    tw_multiply_alone(&p, job, BLOCK_TILE_M, BLOCK_TILE_N);
""",
        "    block_tile: Tile = knob('Of a job.', guess=(4, 4, 1))\n",
        "{block_tile: [4x4x1, 3x9x1]}",
    ),
}


@pytest.mark.parametrize("base", BODIES)
@pytest.mark.long
def test_each_base_gives_a_right_kernel_from_a_few_lines(base):
    folder = algorithm_in("own", base, *BODIES[base])
    assert set(checked(folder, runnable("cpu"), runnable("sim")).values()) == {"passed"}


def test_it_is_tried_after_the_shipped_ones_and_is_no_default():
    folder, config = copy_of("plain"), write(POOL)
    shipped = called("list", config, *CPU).stdout.split()
    both = called("list", config, *CPU, "--algorithms", folder).stdout.split()
    assert both[: len(shipped)] == shipped
    assert "pool_acme_plain_max_fp16_nhwc_w3x3_s3x3_block128_vector4" in both[len(shipped) :]
    untuned = called("export", config, "--untuned", "-o", "lib", *CPU, "--algorithms", folder)
    assert "acme" not in untuned.stdout
    schema = json.loads(called("schema", "--algorithms", folder).stdout)["definitions"]
    assert (
        "Channels in a load."
        in schema["pool.algorithms.acme.plain"]["properties"]["vector"]["description"]
    )


@pytest.mark.long
def test_it_is_found_by_the_variable_and_by_an_entry_point():
    config = write(POOL)
    copy_of("plain", name="site/acme_plain")
    assert "acme_plain" in tilewright("list", config, *CPU, TILEWRIGHT_ALGORITHMS="site").stdout
    Path("site/acme-1.0.dist-info").mkdir()
    write("Name: acme\nVersion: 1.0\n", "site/acme-1.0.dist-info/METADATA")
    write(
        "[tilewright.algorithms]\nplain = acme_plain\n", "site/acme-1.0.dist-info/entry_points.txt"
    )
    path = os.pathsep.join([str(Path("site").resolve()), str(ROOT / "codegen"), *sys.path])
    assert "acme_plain" in tilewright("list", config, *CPU, PYTHONPATH=path).stdout
    assert "acme_plain" not in tilewright("list", config, *CPU).stdout


NAMED = POOL + "kernels: [{algorithm: acme.plain, vector: 4, specialize: window}]\n"


@pytest.mark.long
def test_a_winner_is_stale_after_an_edit_and_is_named_when_not_loaded():
    folder = copy_of(
        "plain",
        (
            "kernel.h.j2",
            "    tw_pool_store(FOLD, args, job, &state);",
            '{% include "parts/store.h" %}',
        ),
    )
    (folder / "parts").mkdir()
    part = write("    tw_pool_store(FOLD, args, job, &state);\n", folder / "parts/store.h")
    own = ("--algorithms", folder, "--json")
    (tuned,) = json_lines(tilewright("tune", write(NAMED), *CPU, *own))
    moved = folder.rename("moved")
    assert json_lines(tilewright("report", "--algorithms", moved, "--json")) == [tuned]
    moved.rename(folder)
    part.write_text(part.read_text() + "/* Edited. */\n")
    assert json_lines(tilewright("report", *own)) == [tuned | {"stale": True}]
    for command in (["report"], ["export", "-o", "lib"]):
        printed = tilewright(*command, status=2 * (command[0] == "export")).stderr
        assert f"its winner is {tuned['kernel']}, but acme.plain is not loaded" in printed
    assert (
        "acme.plain is not loaded; name its folder"
        in called("list", "config.yaml", status=2).stderr
    )


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        (("    tw_pool_store", "    if (job.w > 0) tw_pool_store"), "wrong"),
        (("    tw_pool_store", "    __builtin_trap(); tw_pool_store"), "crashed"),
    ],
)
def test_a_faulty_one_never_wins_and_costs_no_result(change, outcome):
    kernels = "kernels: [{algorithm: direct, specialize: window}, {algorithm: acme.plain}]\n"
    folder = copy_of("plain", ("kernel.h.j2", *change))
    (line,) = json_lines(
        called("tune", write(POOL + kernels), *CPU, "--algorithms", folder, "--json")
    )
    assert (line["kernel"][:11], line["outcomes"]) == ("pool_direct", {"ok": 1, outcome: 3})
    assert json_lines(called("report", "--json"))[0]["kernel"] == line["kernel"]
    assert list(checked(folder, "cpu", status=1).values()) == ["WRONG"]


def test_the_public_names_stay():
    released = (
        "Conv Gemm Pool PoolBackward Reduce Target Tile WaveTiles advice at_least at_most constant "
        "equal knob multiple_of rule"
    )
    assert set(released.split()) <= set(algorithm.__all__) <= set(vars(algorithm))
