"""Which GPU a command takes, and what it says of it, on a mock ROCm."""

import contextlib
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

from mock_rocm import CONFIG, forget_rocm, use_mock_rocm
from support import json_lines, module, program, run, tilewright, write
from tilewright import devices, toolkits
from tilewright.resources import ROOT
from tilewright.results.store import open_store

RYZEN_AND_RADEON = "gfx1036*1 gfx1100*48"
TUNE = ("tune", "config.yaml", "--target")


def python(code, device_file="kfd", **environment):
    """With a /dev that holds only this file."""
    Path("dev").mkdir(exist_ok=True)
    Path("dev", device_file).touch()
    start = "import pathlib; from tilewright import devices; devices._DEV = pathlib.Path('dev')\n"
    return run(sys.executable, "-c", start + code, **environment).stdout.strip()


def used():
    return set(Path("used").read_text().split())


@pytest.fixture
def rocm(monkeypatch):
    use_mock_rocm(monkeypatch, "gfx90a*104 " * 4)
    monkeypatch.setenv("MOCK_LOG", "used")
    write(CONFIG)


@pytest.mark.parametrize(
    ("lists", "allowed"),
    [
        ({"CUDA": "2,3"}, {"2", "3"}),
        ({"HIP": "3,1", "CUDA": "0"}, {"1", "3"}),
        ({"ROCR": "1,2,3", "CUDA": "1,2"}, {"2", "3"}),
    ],
)
@pytest.mark.long
def test_tuning_keeps_to_the_gpus_that_a_job_was_given(rocm, lists, allowed):
    tilewright(*TUNE, "hip:gfx90a", **{f"{k}_VISIBLE_DEVICES": v for k, v in lists.items()})
    assert used()
    assert used() <= allowed


@pytest.mark.parametrize("name", ["HIP", "CUDA", "ROCR"])
def test_an_empty_list_hides_every_gpu(monkeypatch, name):
    forget_rocm(monkeypatch)
    monkeypatch.setattr(devices, "_DEV", write("", "kfd").parent)
    assert devices.is_present("hip")
    monkeypatch.setenv(f"{name}_VISIBLE_DEVICES", "")
    assert not devices.is_present("hip")


TENSORS_GPU = """\
import sys, types
from tilewright.arrays.libraries import _torch_place
from tilewright.config.load import load_config
from tilewright.config.space import expand
from tilewright.results.store import open_store
from tilewright.tune.choice import choose
from tilewright.tune.run_results import candidate_sets_of
from tilewright.tune.tuner import tune
sys.modules["torch"] = types.SimpleNamespace(version=types.SimpleNamespace(hip="7.0"))
place, db = _torch_place("cuda", 1), pathlib.Path("results.db")
jobs = expand([load_config(pathlib.Path("config.yaml"))], place.target).jobs
with open_store(db, create=True) as store:
    tune(candidate_sets_of(jobs), place.target, store, only=place.number)
print(choose(jobs[0].entry.problem, place.target, place.product, db).origin)
"""


@pytest.mark.long
def test_a_tensor_is_tuned_for_on_its_own_gpu_and_finds_its_winner(rocm):
    assert python(TENSORS_GPU, CUDA_VISIBLE_DEVICES="0,3,2") == "stored"
    assert used() == {"3"}


@pytest.mark.parametrize("device_file", ["kfd", "dxg"])
def test_the_card_is_taken_and_not_the_gpu_in_the_processor(rocm, device_file):
    code = "d = devices.device_for(devices.choose_target(None)); print(d, d.cache_bytes >> 20)"
    printed = python(code, device_file, MOCK_GPUS=f"gfx803*64 {RYZEN_AND_RADEON}")
    assert printed == "Mock GPU (gfx1100, 96 compute units in 48 pairs) 96"


def test_a_chip_without_an_infinity_cache_has_its_l2(rocm):
    assert python("print(devices.probe('hip').cache_bytes >> 20)", MOCK_GPUS="gfx1103*6") == "2"


@pytest.mark.long
def test_compare_runs_on_the_card_and_names_a_pytorch_for_another_platform(rocm):
    if module("torch").version.hip:
        pytest.skip("for want of a PyTorch that is not for ROCm")
    gpus = "gfx1036*1 gfx90a*104"
    arguments = ("compare", "config.yaml", "--untuned", "--target", "hip:gfx90a", "--json")
    (line,) = json_lines(tilewright(*arguments, MOCK_GPUS=gpus))
    assert "not for hip" in str(line)
    assert used() == {"1"}


@pytest.mark.long
def test_a_benchmark_runs_on_its_own_chip_or_not_at_all(rocm):
    binary = tilewright("build", "config.yaml", "--target", "hip:gfx1100", "-o", "out").stdout
    binary = binary.splitlines()[0]
    run(binary, MOCK_GPUS=RYZEN_AND_RADEON, HIP_VISIBLE_DEVICES="1")
    assert used() == {"1"}
    assert "for gfx1100 cannot run on Mock GPU (gfx90a)" in run(binary, status=4).stderr


def test_wsl_without_a_gpu_that_answers_says_so(rocm):
    code = "print(devices.choose_target(None).platform, devices.why_no_gpu())"
    assert python(code, "dxg", MOCK_GPUS="", CUDACXX="false").startswith("cpu neither CUDA nor")


def test_a_radeon_without_rocm_leaves_the_cpu_but_a_broken_rocm_is_an_error(monkeypatch):
    forget_rocm(monkeypatch)
    monkeypatch.setattr(devices, "_DEV", write("", "kfd").parent)
    with monkeypatch.context() as laptop:
        laptop.setattr(toolkits, "roots", lambda _: iter(()))
        laptop.setattr(toolkits, "_vendors_compiler", lambda _: None)
        assert devices.choose_target(None).platform == "cpu"
        assert "there is a GPU, but hipcc was not found" in devices.why_no_gpu()
    monkeypatch.setenv("HIPCXX", "false")
    assert devices.why_no_gpu() is None
    assert devices._default_platform() == "hip"


def preloaded(source):
    run(program("cc"), "-shared", "-fPIC", write(source, "shim.c"), "-o", "shim.so")
    return {"LD_PRELOAD": str(Path("shim.so").absolute())}


FORBIDDEN = """\
#include <errno.h>
#include <string.h>
int faccessat(int, const char *, int, int);
int access(const char *path, int mode)
{
    return strcmp(path, "/dev/kfd") ? faccessat(-100, path, mode, 0) : (errno = EACCES, -1);
}
"""


def test_a_user_who_may_not_open_the_gpu_is_told_the_group(rocm):
    done = tilewright(*TUNE, "hip:gfx90a", status=4, MOCK_GPUS="", **preloaded(FORBIDDEN))
    assert "render or video" in done.stderr


LOCKLESS = """\
#define _GNU_SOURCE
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>
int fcntl64(int file, int command, long argument)
{
    const int is_lock = command >= 5 && command <= 7; /* F_GETLK, F_SETLK and F_SETLKW. */
    return is_lock ? (errno = %s, -1) : (int)syscall(SYS_fcntl, file, command, argument);
}
"""


@pytest.mark.parametrize("error", ["ENOSYS", "ENOLCK"])
def test_a_file_system_without_locks_is_named(error):
    shutil.copy(ROOT / "tests/data/format_1/store.db", "tilewright.db")
    done = tilewright("report", status=4, **preloaded(LOCKLESS % error))
    assert "has no locks" in done.stderr
    assert "--db" in done.stderr


def test_results_of_a_radeon_whose_pairs_were_counted_stay_its_own():
    path = Path(shutil.copy(ROOT / "tests/data/format_1/store.db", "store.db"))
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        then = ("hip:gfx1100", "RX (gfx1100, 48 compute units)")
        db.execute("UPDATE setups SET target = ?, device = ? WHERE id = 1", then)
    for _ in range(2):
        with open_store(path, create=True) as store:
            names = [each.device for each in store.setups() if each.target == "hip:gfx1100"]
        assert names == [str(devices.Device("RX", "gfx1100", 96))]


def test_a_cards_peak_follows_from_its_units_and_its_clock(rocm):
    tilewright("tune", "config.yaml", "--target", "hip:gfx1100", MOCK_GPUS="gfx1100*48")
    with contextlib.closing(sqlite3.connect("tilewright.db")) as db:
        # 96 units at 2 GHz, each of which issues 128 multiply-adds a clock.
        assert db.execute("SELECT peak_gflops FROM setups").fetchall() == [(96 * 2 * 256,)]
