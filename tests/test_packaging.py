"""The sdist, the wheel, and Tilewright as installed from them, away from the checkout."""

import importlib.util
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from support import lacking, program, run, runnable, tilewright
from tilewright.resources import ROOT, files
from wheels import installed, wheel_of


@pytest.fixture
def sdist():
    for module in ("build", "hatchling"):
        if not importlib.util.find_spec(module):
            lacking(module)
    run(sys.executable, "-m", "build", "--no-isolation", "--sdist", "--outdir", "dist", ROOT)
    return next(Path("dist").glob("*.tar.gz"))


def members(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repository_of(sdist):
    with tarfile.open(sdist) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            path = Path("repository", *Path(member.name).parts[1:])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    git = (
        program("git"),
        "-C",
        "repository",
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.org",
    )
    for command in ("init", "add --all", "commit --no-gpg-sign --message all"):
        run(*git, *command.split())
    return Path("repository").absolute()


@pytest.mark.long
def test_installed_tilewright_tunes_and_exports(sdist):
    wheel = wheel_of(sdist, "from_sdist")
    held = members(wheel)
    assert held == members(wheel_of(f"git+{repository_of(sdist).as_uri()}", "from_git"))
    data = files("CMakeLists.txt", *(f"{x}/**/*" for x in ("benchmark", "configs", "runtime")))
    for path in filter(Path.is_file, data + files("templates/**/*")):
        assert f"tilewright/data/{path.relative_to(ROOT)}" in held
    for path in files("codegen/**/*.py"):
        assert str(path.relative_to(ROOT / "codegen")) in held

    scripts = installed(wheel)
    where = "import tilewright.resources as r; print(r.ROOT)"
    assert run(scripts / "python", "-c", where, PYTHONPATH="").stdout.startswith(
        str(scripts.parent)
    )
    command, target = scripts / "tilewright", runnable("cpu")
    config = Path(run(command, "init", PYTHONPATH="").stdout.strip())
    smaller = config.read_text().replace("[112, 112]", "[9, 9]").replace("[4, 8]", "4")
    config.write_text(smaller.replace("[128, 256]", "128"))
    run(command, "tune", config, "--target", target, PYTHONPATH="")
    run(command, "export", "-o", "lib", PYTHONPATH="")
    run(program("cmake"), "-S", "lib", "-B", "b")
    run(program("cmake"), "--build", "b", "--parallel", 2)
    assert Path("b/libtilewright.so").exists()


def test_init_overwrites_nothing():
    tilewright("init", "a/b.yaml")
    assert Path("a/b.yaml").read_text().startswith("# ")
    assert "pool_direct" in tilewright("list", "a/b.yaml", "--target", "hip").stdout
    Path("a/b.yaml").write_text("mine")
    assert "exists already" in tilewright("init", "a/b.yaml", status=2).stderr
    assert Path("a/b.yaml").read_text() == "mine"


def test_the_tests_are_collected_without_the_extras():
    extras = ("torch", "torchvision", "onnx", "onnxruntime", "distributed", "matplotlib")
    script = (
        f"import sys, pytest; sys.modules.update(dict.fromkeys({extras})); sys.exit(pytest.main())"
    )
    options = ("--collect-only", "-q", "-p", "no:cacheprovider", ROOT / "tests")
    done = run(sys.executable, "-c", script, *options, TILEWRIGHT_TEST_REQUIRE_TOOLS="")
    assert "for want of a toolchain: torch" in done.stdout
