"""The page and the CSV table of the winners."""

import csv
import html
import re
import sys
from pathlib import Path

import pytest

from command_line import called
from support import SMALL_CONFIG, json_lines, run, write
from tilewright.ops.problem import Problem
from tilewright.results.records import Measurement, Outcome, StoredKernel, StoredProblem
from tilewright.results.store import DEFAULT_STORE, open_store
from tilewright.targets import Target
from tilewright.tune.choice import choose

HOSTILE = "=1+1 */ <script>"


@pytest.fixture
def winner():
    config = write(SMALL_CONFIG.replace("id: small", f"id: '{HOSTILE}'"))
    return json_lines(called("tune", config, "--json", "--target", "cpu"))[0]


@pytest.mark.long
def test_page_and_table(winner):
    with open_store(DEFAULT_STORE, create=False) as store:
        (setup,) = store.setups()
        kernel = StoredKernel("digest", "broken_kernel", {"algorithm": "direct"})
        store.record(setup, winner["problem"], Measurement(kernel, Outcome.WRONG, "<b>a</b> != b"))
        store.record_peers(setup, winner["problem"], {"eager": 123.4})
    called("report", "--html", "page.html", "--csv", "table.csv")

    page = Path("page.html").read_text()
    assert not re.search("<script|<b>a|https?:|src=", page)
    shown = (html.escape(HOSTILE), winner["kernel"], "best time by tile", "<circle", "123.40")
    assert all(text in page for text in (*shown, "wrong: <code>broken_kernel"))
    with Path("table.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["id"], row["wrong"], row["eager_us"]) == (f"'{HOSTILE}", "1", "123.4")
    assert float(row["time_us"]) == winner["time_us"]

    command = html.unescape(re.search("<pre>(echo.*?)</pre>", page, re.DOTALL)[1])
    printed = run(
        "bash", "-ec", f'tilewright() {{ "$0" -m tilewright "$@"; }}\n{command}', sys.executable
    )
    assert f"benchmark: {winner['kernel']}\n  Input: NHWC = 2x9x11x8" in printed.stdout

    stored = DEFAULT_STORE.read_bytes()
    called("report", "--csv", DEFAULT_STORE, status=2)
    assert DEFAULT_STORE.read_bytes() == stored


def test_kernel_that_is_wrong_on_another_problem_is_neither_reported_nor_exported(winner):
    with open_store(DEFAULT_STORE, create=False) as store:
        (setup,) = store.setups()
        known = store.measurements(setup, winner["problem"]).values()
        (kernel,) = (each.kernel for each in known if each.kernel.name == winner["kernel"])
        other = StoredProblem(winner["problem"].replace("batch=2", "batch=20"), "other", 1)
        store.note_use(setup, other)
        store.record(setup, other.text, Measurement(kernel, Outcome.WRONG))
    assert json_lines(called("report", "--json"))[0]["kernel"] not in (None, kernel.name)
    called("export", "-o", "lib")
    assert kernel.name not in Path("lib/manifest.json").read_text()
    choice = choose(Problem.parse(winner["problem"]), Target.named(setup.target), "", DEFAULT_STORE)
    assert (choice.origin, choice.kernel.name == kernel.name) == ("stored", False)
