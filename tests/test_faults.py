"""Faults of the machine, as the command line reports them."""

import os
import sys
from pathlib import Path

import pytest

from command_line import called
from support import SMALL_CONFIG, compilable, program, run, tilewright, write
from tilewright.devices import is_present
from tilewright.errors import MachineError
from tilewright.targets import Target
from tilewright.toolchain import CompileError, run_compiler, toolchain_for

TILEWRIGHT = (sys.executable, "-m", "tilewright")
TUNE = ("tune", "config.yaml", "--target", "cpu")


@pytest.fixture
def store():
    write(SMALL_CONFIG)
    called(*TUNE)
    return Path("tilewright.db")


def obeying_permissions(*arguments, **options):
    """Root gives up its right to write to what is read-only."""
    humble = [program("setpriv"), "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    return run(*humble, *TILEWRIGHT, *arguments, **options)


def in_shell(script, *arguments, **options):
    return run("sh", "-c", script, "sh", *TILEWRIGHT, *arguments, **options)


@pytest.mark.parametrize(
    ("variable", "value", "target", "message"),
    [
        ("CC", "nonesuch", "cpu", "CC is 'nonesuch', which is not a program"),
        ("CC", "cc 'a", "cpu", "has an open quote"),
        ("CC", "true", "cpu", "wrote no output"),
        ("PATH", "/nonexistent", "cpu", "no C compiler was found"),
        ("CUDACXX", "nonesuch", "cuda", "CUDACXX is 'nonesuch'"),
        ("TILEWRIGHT_CACHE", "a$b", "cuda", r"holds \$, which nvcc"),
        ("TILEWRIGHT_CACHE", "/dev/null/a", "cpu", "cannot be written: Not a directory"),
    ],
)
def test_toolchain_that_cannot_be_used(monkeypatch, variable, value, target, message):
    monkeypatch.setenv("TILEWRIGHT_CACHE", "empty")  # A warm one would need no compiler.
    monkeypatch.setenv(variable, value)
    with pytest.raises(MachineError, match=message):
        toolchain_for.__wrapped__(Target.named(target))


def test_missing_compiler_exits_4():
    done = tilewright("list", write(SMALL_CONFIG), status=4, CC="nonesuch")
    assert done.stderr == "error: CC is 'nonesuch', which is not a program on this machine\n"


@pytest.mark.parametrize(("platform", "maker"), [("hip", "AMD"), ("cuda", "NVIDIA")])
def test_missing_driver_exits_4(platform, maker):
    if is_present(platform):
        pytest.skip("for want of a machine without that GPU")
    compilable(platform)
    done = called("tune", write(SMALL_CONFIG), "--target", platform, status=4)
    assert f"no usable {maker} GPU" in done.stderr


def test_kernel_is_not_blamed_for_the_disk():
    with pytest.raises(MachineError, match="No space left") as raised:
        run_compiler([program("cc"), "-E", write("int a;", "a.c"), "-o", "/dev/full"])
    assert not isinstance(raised.value, CompileError)


@pytest.mark.long
def test_read_only_store_and_cache(store):
    content = store.read_bytes()
    store.chmod(0o444)
    assert "4/4" in obeying_permissions("report").stdout
    assert "is read-only" in obeying_permissions(*TUNE, status=4).stderr
    done = obeying_permissions("compare", TUNE[1], "--target", "cpu", "--peers", "none")
    assert "are not stored" in done.stderr
    assert "(stored)" in done.stdout
    Path("cache").mkdir(0o555)
    done = obeying_permissions(*TUNE, status=4, TILEWRIGHT_CACHE="cache")
    assert "Permission denied; set TILEWRIGHT_CACHE" in done.stderr
    assert store.read_bytes() == content


@pytest.mark.long
def test_disk_that_takes_no_more(store):
    called("export", "-o", "lib")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    no_room = 'ulimit -f 0; exec "$@"'
    assert "is the disk full?" in in_shell(no_room, *TUNE, "--remeasure", status=4).stderr
    done = in_shell(no_room, "export", "-o", "lib", "--within", "50%", status=4)
    assert "lib/manifest.json cannot be written" in done.stderr
    assert "No space left" in in_shell('"$@" > /dev/full', "report", status=4).stderr
    for flag in ("--html", "--csv"):
        assert "/dev/full cannot be written" in called("report", flag, "/dev/full", status=4).stderr
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
