"""`tilewright export`, and the library that it writes, built and used from outside."""

import os
import re
import shutil
from pathlib import Path

import pytest

from command_line import called
from exports import build, contents, manifest
from support import SMALL_CONFIG, compilable, json_lines, program, run, runnable, tilewright, write
from tilewright.devices import is_present
from tilewright.resources import ROOT

PLAIN = "op=pool dtype=fp32 layout=nhwc mode=max"
ODD_ID = 'a "b" ??/ */ \\ é;${x}'

# The times are made up: they give `small` a whole-shape kernel, and the others one for any size.
PINNED = """\
op: pool
target: TARGET
device: Some device
problems:
  - {id: small, dtype: fp32, layout: nhwc, batch: 2, channels: 8, size: [9, 11], mode: max,
     window: 3, stride: 2, pad: 1, kernels: [
      {algorithm: direct, block: 64, tile: 1x1, vector: 4, specialize: shape,
       measured: {time_us: 10, floor_us: 9}},
      {algorithm: direct, block: 64, tile: 1x2, vector: 4, specialize: window,
       measured: {time_us: 12, floor_us: 9}}]}
  - {id: large, dtype: fp32, layout: nhwc, batch: 32, channels: 8, size: [30, 30], mode: max,
     window: 3, stride: 2, pad: 1, kernels: [
      {algorithm: direct, block: 128, tile: 1x1, vector: 4, specialize: window,
       measured: {time_us: 50, floor_us: 40}}]}
  - {id: ODD_ID, dtype: fp32, layout: nhwc, batch: 512, channels: 4, size: [4, 4], mode: max,
     window: 2, kernels: [
      {algorithm: direct, block: 256, tile: 1x1, vector: 4, specialize: none,
       measured: {time_us: 5, floor_us: 4}}]}
""".replace("ODD_ID", f"'{ODD_ID}'")


def export_pinned(target, folder="lib"):
    tilewright("export", write(PINNED.replace("TARGET", str(target))), "-o", folder)


def path_without_python():
    """The system's programs. CMake and Ninja are linked to as binaries, not as Python's scripts."""
    folder = Path("programs").absolute()
    folder.mkdir()
    for directory in map(Path, os.get_exec_path()):
        for path in directory.glob("*") if not (directory.parent / "pyvenv.cfg").exists() else ():
            is_wanted = not path.name.startswith(("python", "pypy", "nvcc"))
            if is_wanted and not (folder / path.name).is_symlink():
                (folder / path.name).symlink_to(path)
    if not (folder / "cmake").exists():
        binaries = Path(pytest.importorskip("cmake").CMAKE_BIN_DIR)
        for name in ("cmake", "ctest"):
            (folder / name).symlink_to(binaries / name)
    assert not shutil.which("python3", path=folder)
    # nvcc finds its parts from the path that it was called by.
    nvcc = shutil.which("nvcc")
    return {"PATH": str(folder), **({"CUDACXX": nvcc} if nvcc else {})}


def install_with_examples(*options):
    """Builds lib/, installs it, and builds the examples on it both ways. Python is out of reach."""
    bare, pkg_config = path_without_python(), program("pkg-config")
    build("lib", "b", *options, **bare)
    run("cmake", "--install", "b", "--prefix", "first place", **bare)
    prefix = Path("first place").rename("prefix").absolute()
    build(ROOT / "examples", "examples", f"-DCMAKE_PREFIX_PATH={prefix}", **bare)

    (library,) = prefix.rglob("libtilewright.so")
    packages = ("--cflags", "--libs", "tilewright", "tilewright-platform")
    flags = run(pkg_config, *packages, PKG_CONFIG_PATH=str(library.parent / "pkgconfig")).stdout
    source, rpath = ROOT / "examples/first_plan.c", f"-Wl,-rpath,{library.parent}"
    run("cc", "-Wall", "-Wextra", "-Werror", source, *flags.split(), rpath, "-o", "first", **bare)

    assert "libtilewright.so.1\n" in run(program("objdump"), "-p", "first").stdout
    symbols = run(program("nm"), "--dynamic", "--defined-only", library).stdout
    header = (prefix / "include/tilewright.h").read_text()
    declared = re.findall(r"^TW_API [^(]*\b(tw_\w+)\(", header, re.MULTILINE)
    assert sorted(line.split()[-1] for line in symbols.splitlines()) == sorted(declared)


def chosen_for(*problems):
    printed = run("b/tilewright_check", *(f"{PLAIN} {each}" for each in problems)).stdout
    assert printed.count("Verification: PASS") == len(problems)
    return re.findall(r"Kernel: (.*)\n  Reason: (.*)", printed)


@pytest.mark.long
@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_library_from_outside(name):
    export_pinned(runnable(name))
    install_with_examples("-DTILEWRIGHT_TESTS=ON")
    assert run(program("ctest"), "--test-dir", "b").stdout.count(" Passed ") == 3 + len(
        manifest()["spares"]
    )
    for first_plan in ("./first", "examples/first_plan"):
        assert run(first_plan).stdout.endswith("\n6 8 14 16\n")

    window = "window=3 stride=2 pad=1"
    exact, near, far, other, narrow, foreign = chosen_for(
        f"batch=2 channels=8 size=9x11 {window}",
        f"batch=3 channels=8 size=9x11 {window}",
        f"batch=512 channels=4 size=4 {window}",  # The window counts for more than the sizes.
        "batch=2 channels=8 size=9x11 window=5",
        f"batch=2 channels=6 size=9x11 {window}",
        "batch=2 channels=6 size=9x11 window=5",
    )
    assert exact[0].endswith("n2_c8_9x11_b64_t1x1_v4")
    assert exact[1] == "tuned for this problem, 'small'"
    assert near[0].endswith("p1x1_b64_t1x2_v4")
    assert near[1].startswith("tuned for 'small', the nearest")
    assert "w3x3" in far[0]
    assert other[1].startswith(f"tuned for '{ODD_ID}', the nearest")
    assert re.match(r"the unmeasured default for '\w+\+2'", narrow[1])
    assert foreign[0] == "pool_generic"
    assert re.search("a multiple of 4, but it is 6", foreign[1])

    vast = f"{PLAIN} batch=9000000000 channels=8 size=9x11 {window}"
    assert "too large for memory" in run("b/tilewright_check", vast, status=4).stderr

    pool2d, sizes = "examples/pool2d_fwd", (2, 8, 3, 2, 9, 11, 2, 1, 1, 0, 4, 1)
    for init in range(4):
        printed = run(pool2d, 1, init, 2, *sizes).stdout
        assert re.search(r"Perf: \S+ ms, \S+ TFlops, \S+ GB/s\nVerification: PASS", printed)
    assert "expected: pool2d_fwd" in run(pool2d, 1, 1, status=2).stderr

    client, geometry = "examples/ck_client", (2, 6, 4, 3, 2, 9, 11, 2, 1, 1, 2, 1, 0, 2, 1)
    for choices in [(1, 1, 1, 1), (0, 0, 0, 0), (1, 0, 1, 0), (0, 1, 0, 0)]:
        printed = run(client, "conv_fwd", *choices, 1, 1 + choices[0], 0, 2, *geometry).stdout
        assert re.search(r"Perf: \S+ ms, \S+ TFlops, \S+ GB/s\nVerification: PASS", printed)
    printed = run(client, "conv_fwd", 1, 1, 1, 1, 0, 1, 1, 0, *[1] * 11, *[0] * 4).stdout
    x, w, y = map(float, re.findall(r"^(?:Input|Weights|Output): (\S+)$", printed, re.MULTILINE))
    assert x * w == y != 0
    assert "expected: ck_client" in run(client, "conv_fwd", 1, status=2).stderr
    assert "dtype must be" in run(client, "conv_fwd", 2, *[1] * 22, status=2).stderr
    assert "init must be a number" in run(pool2d, 1, "x", 1, status=2).stderr
    assert "window spans 30" in run(pool2d, 1, 1, 1, 2, 8, 30, *sizes[3:], status=2).stderr

    # This kernel serves only the problems around `small`, and must be checked all the same.
    header = Path(f"lib/kernels/{near[0]}.h")
    header.write_text(
        header.read_text().replace("void *stream)\n{", "void *stream) { return TW_OK;")
    )
    run(program("cmake"), "--build", "b", "--target", "tilewright_check")
    assert "Verification: FAIL" in run("b/tilewright_check", status=1).stdout


@pytest.mark.parametrize("name", ["hip:gfx90a", "hip:gfx942", "cuda:sm_80"])
@pytest.mark.long
def test_untuned_library_for_a_gpu_that_is_absent(name):
    target = compilable(name)
    if is_present(target.platform):
        pytest.skip("this machine has such a GPU")
    tilewright("export", "--untuned", write(SMALL_CONFIG), "--target", target, "-o", "lib")
    assert (manifest()["untuned"], manifest()["target"]) == (True, name)
    assert manifest()["problems"][0]["time_us"] is None
    assert manifest()["problems"][0]["any_size"]
    install_with_examples()
    done = run("examples/pool2d_fwd", 0, 1, 1, status=4)
    assert "(the unmeasured default for 'small', the nearest" in done.stdout


def run_plans_program(*flags):
    """Builds the export and tests/c/plans.c with these flags."""
    build("lib", "b", f"-DCMAKE_C_FLAGS={' '.join(flags)}")
    includes = ("-Ilib/runtime", "-Ilib/runtime/include")
    sources = (ROOT / "tests/c/plans.c", "b/libtilewright.a")
    openmp = ["-fopenmp"] if "GOMP" in run(program("nm"), sources[1]).stdout else []
    run(program("cc"), *flags, *includes, *sources, *openmp, "-pthread", "-lm", "-o", "plans")
    # ThreadSanitizer cannot see OpenMP's own barriers, nor cope with much address randomisation.
    return run(program("setarch"), "-R", "./plans", OMP_NUM_THREADS="1").stdout


@pytest.mark.long
def test_bad_calls_and_threads_under_the_thread_sanitizer():
    export_pinned(runnable("cpu"))
    printed = run_plans_program("-fsanitize=thread")
    assert printed.startswith("1 pool_direct")


@pytest.mark.long
def test_processor_without_the_instructions_gets_generic():
    export_pinned(compilable("cpu:avx512"))
    Path("plain.h").write_text("#define __builtin_cpu_supports(feature) 0\n")
    printed = run_plans_program("-include", str(Path("plain.h").absolute()))
    assert printed == "4 pool_generic: this processor lacks the instructions of cpu:avx512\n"
    code = run(program("objdump"), "-d", "b/libtilewright.a").stdout
    members = re.split(r"^(\S+):\s+file format", code, flags=re.MULTILINE)
    pairs = zip(members[1::2], members[2::2], strict=True)
    assert [name for name, text in pairs if re.search(r"\tv\w+ .*%[xyz]mm", text)] == ["part_1.c.o"]


@pytest.mark.long
def test_store_and_its_config_give_one_export():
    config = write(SMALL_CONFIG)
    assert "does not exist" in tilewright("export", "-o", "lib", status=2).stderr
    assert "--untuned" in tilewright("export", config, "-o", "lib", status=2).stderr
    (winner,) = json_lines(tilewright("tune", config, "--target", "cpu", "--json"))
    (row,) = json_lines(tilewright("export", "-o", "lib", "--within", "0", "--json"))
    assert row["kernel"] == winner["kernel"]

    other = write(SMALL_CONFIG.replace("small", "other").replace("batch: 2", "batch: 3"), "o.yaml")
    done = tilewright("export", config, other, "-o", "again", "--within", "0%")
    assert "no current winner for other: it has not been tuned" in done.stderr
    assert contents("again") == contents("lib")

    pinned = write(tilewright("report", "--yaml").stdout, "winners.yaml")
    Path("tilewright.db").unlink()
    tilewright("export", pinned, "-o", "pinned", "--within", "0")
    assert contents("pinned") | {"manifest.json": 0} == contents("lib") | {"manifest.json": 0}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("config.yaml --within fast", 2, "--within must be a percentage"),
        ("config.yaml --within=-1%", 2, "--within must be a percentage"),
        ("config.yaml --target cuda", 2, "was measured for hip:gfx942 on Some device"),
        ("config.yaml cuda.yaml", 2, "a library is for one device"),
        ("config.yaml --target hip:gfx942,cuda:sm_90", 2, "chips of one platform"),
        ("config.yaml --target hip:gfx942,", 2, "chips of one platform"),
        ("config.yaml --target hip:gfx942,sm_90", 2, "hip has no chip 'sm_90'"),
        ("config.yaml --target hip:gfx908,gfx90a", 2, "was measured for hip:gfx942"),
        ("config.yaml --name my-lib", 2, "small letters, digits"),
        ("config.yaml --name math", 2, "the system has a header"),
        ("--untuned", 2, "needs a config"),
        ("--untuned config.yaml --target sim", 3, "simulator"),
    ],
)
def test_bad_requests(arguments, status, message):
    write(PINNED.replace("TARGET", "hip:gfx942"))
    write(PINNED.replace("TARGET", "cuda:sm_90"), "cuda.yaml")
    assert message in called("export", "-o", "lib", *arguments.split(), status=status).stderr
    assert not Path("lib").exists()


def test_lengths_that_wide_loads_refuse_get_spare_kernels():
    config = write(SMALL_CONFIG.replace("nhwc", "nchw").replace("[9, 11]", "[112, 112]"))
    tilewright("export", "--untuned", config, "--target", "cuda:sm_90", "-o", "lib")
    assert [spare["id"] for spare in manifest()["spares"]] == ["small+1", "small+2"]
    for spare in manifest()["spares"]:
        assert Path(f"lib/kernels/{spare['kernel']}.h").exists()
