"""Checks every algorithm on this machine's device, times a few problems, and says so in a file."""

import dataclasses
import importlib.metadata
import json
import platform
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tilewright import __version__, cache
from tilewright.compare.race import PeerTimer
from tilewright.compiler.modules import ModuleBuilder
from tilewright.compiler.render import render, write_if_changed
from tilewright.config.load import load_config
from tilewright.config.outside import space_of
from tilewright.draw.check import check_kernels
from tilewright.draw.kernels import algorithms_for, draw_kernels
from tilewright.errors import TilewrightError
from tilewright.ops.kernel import Kernel
from tilewright.ops.outside.loading import folders_run, outside_algorithms
from tilewright.resources import ROOT
from tilewright.results.comparison import Comparison
from tilewright.results.records import Outcome, Setup
from tilewright.targets import Target
from tilewright.toolchain import toolchain_for
from tilewright.tune.choice import default_choice

PEERS = ("eager", "cudnn")
MOST_ROUNDS = 8
KERNELS_A_ROUND = 2  # Of each algorithm.


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0


@dataclass
class Selftest:
    target: Target
    setup: Setup
    path: Path
    tallies: dict[str, Tally] = field(default_factory=dict)
    failures: list[dict[str, str]] = field(default_factory=list)
    times: list[Comparison] = field(default_factory=list)
    is_complete: bool = False

    def save(self) -> None:
        """After each step, so that a driver that brings the process down leaves what was found."""
        content = {
            "passed": self.is_complete and not self.failures,
            "complete": self.is_complete,
            "versions": dict(_versions()),
            **{key: getattr(self.setup, key) for key in ("target", "device", "compiler", "flags")},
            "checks": {name: dataclasses.asdict(each) for name, each in self.tallies.items()},
            "failures": self.failures,
            "times": list(map(dataclasses.asdict, self.times)),
        }
        write_if_changed(self.path, json.dumps(_impersonal(content), indent=2) + "\n")

    def _fail(self, kernel: Kernel, outcome: str, detail: str) -> None:
        named = {"kernel": kernel.name, "problem": kernel.problem.text}
        self.failures.append({**named, "outcome": outcome, "detail": detail})

    def _round(self, number: int) -> Iterator[Kernel]:
        target = self.target
        for algorithm in algorithms_for(target.platform, target.chip):
            yield from draw_kernels(algorithm, target, KERNELS_A_ROUND, number)
        for own in (x for x in outside_algorithms() if x.runs_on(target.platform, target.chip)):
            yield from draw_kernels(own, target, KERNELS_A_ROUND, number, space_of(own))

    def check(self, seconds: float, progress: Callable[[str, int, int], None]) -> None:
        """In rounds of random problems, while another fits the time. There is always one."""
        started = time.monotonic()
        for number in range(MOST_ROUNDS):
            progress("checking", number, MOST_ROUNDS)
            for each in check_kernels(list(self._round(number)), self.target):
                kernel = each.kernel
                tally = self.tallies.setdefault(f"{kernel.op} {kernel.algorithm}", Tally())
                if each.outcome == Outcome.OK:
                    tally.passed += 1
                else:
                    tally.failed += 1
                    self._fail(kernel, each.outcome, each.detail)
            self.save()
            if (time.monotonic() - started) * (number + 2) / (number + 1) > seconds:
                return

    def time(self, progress: Callable[[str, int, int], None]) -> None:
        """The default kernels, each of which is checked first."""
        kind = "gpu" if self.target.is_cooperative else "cpu"
        entries = load_config(ROOT / f"configs/selftest.{kind}.yaml").problems
        choices = [default_choice(x.problem, self.target, self.setup.device) for x in entries]
        with ModuleBuilder(toolchain_for(self.target)) as builder:
            builder.start(render(choice.kernel) for choice in choices)
            timer = PeerTimer(self.target)
            builder.wait()
        for number, (entry, choice) in enumerate(zip(entries, choices, strict=True)):
            progress(entry.id, number, len(entries))
            try:
                self.times.append(timer.compare(entry, choice, PEERS))
            except TilewrightError as error:
                self._fail(
                    choice.kernel, "wrong" if error.exit_status == 1 else "error", str(error)
                )
            self.save()


def _versions() -> Iterator[tuple[str, str]]:
    yield "tilewright", __version__
    yield "python", platform.python_version()
    yield "linux", re.split(r"[^0-9.]", platform.release())[0]  # The rest may name its builder.
    yield "libc", " ".join(platform.libc_ver())
    for each in importlib.metadata.distributions(name="torch"):
        yield "torch", each.version


def _impersonal(value: Any) -> Any:  # noqa: ANN401
    """Without folders, which may name the user."""
    if isinstance(value, dict):
        return {key: _impersonal(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_impersonal, value))
    if not isinstance(value, str):
        return value
    # These may hold spaces, at which any other path is taken to end.
    folders = map(str, (cache.folder(), ROOT, Path.cwd(), Path.home(), *folders_run))
    for folder in sorted(folders, key=len, reverse=True):
        value = value.replace(f"{folder}/", "/")
    return re.sub(r"(?:(?<![\w)])|(?<=-[IL]))/(?:[^\s/:]+/)*", "", value)
