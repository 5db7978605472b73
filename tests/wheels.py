"""Tilewright as a user installs it."""

import sys
import sysconfig
from pathlib import Path

from support import module, run

PIP = (sys.executable, "-m", "pip")


def wheel_of(source, folder):
    module("hatchling")
    options = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
    run(*PIP, "wheel", *options, "--wheel-dir", folder, source)
    return next(Path(folder).glob("*.whl"))


def installed(wheel):
    """A new environment. It borrows this one's dependencies, but not its Tilewright."""
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    run(*PIP, "--python", "env", "install", "--no-deps", "--no-index", wheel, PYTHONPATH="")
    (packages,) = Path("env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return Path("env/bin").absolute()
