"""The tuner's use of a budget, on runners that only pretend to take time."""

import types
from pathlib import Path

import pytest

from support import write
from tilewright.config.load import load_config
from tilewright.config.space import expand
from tilewright.errors import InputError
from tilewright.results.records import Measurement, Outcome, Setup, Timing
from tilewright.results.store import open_store
from tilewright.targets import Target
from tilewright.tune import tuner
from tilewright.tune.budget import _next_candidates, seconds_of
from tilewright.tune.run_results import candidate_sets_of

CONFIG = """\
op: pool
kernels: [{algorithm: direct, block: {min: 32, max: 1024, step: 32}, vector: [1, 2, 4],
           specialize: window}]
problems:
  - &a {id: rare, dtype: fp32, layout: nwc, channels: 8, size: 100, mode: max, window: 2}
  - {<<: *a, id: common, size: 101, count: 20}
  - {<<: *a, id: at_the_floor, size: 102, count: 20}
"""


class PretendRunner:
    """A problem takes a second to set up, a candidate 0.2, and a race 0.1 for each runner."""

    setup, cores = Setup("cuda:sm_90", "a card", "", ""), 4

    def __init__(self):
        self.now, self.problem, self.screened = 0.0, None, []

    def timing(self, problem, header):
        time_us = 20 + abs(header.entry["block"] - 416) / 32 + 4 / header.entry["vector"]
        return Timing(time_us, 0, 21 if "size=102" in problem else 1)

    def pass_time(self, problem, seconds):
        self.now += seconds + (problem != self.problem)
        self.problem = problem

    def screen(self, problem, header, *_):
        self.pass_time(problem, 0.2)
        self.screened.append((problem, header.name))
        return Measurement(header, Outcome.OK, screening=self.timing(problem, header))

    def race(self, problem, headers):
        self.pass_time(problem, 0.1 * (len(headers) + 2))
        return [self.timing(problem, header) for header in headers]

    def expect(self, *_):
        pass

    compile = interrupt = expect


@pytest.fixture
def tune_for(monkeypatch):
    candidate_sets = candidate_sets_of(
        expand([load_config(write(CONFIG))], Target.named("cuda")).jobs
    )

    def tune(seconds, *runners):
        monkeypatch.setattr(tuner, "time", types.SimpleNamespace(monotonic=lambda: runners[0].now))
        with open_store(Path("results.db"), create=True) as store:
            rankings = tuner.tune_on(runners, candidate_sets, store, deadline=seconds)
        return {ranking.problem.label: ranking for ranking in rankings}

    return tune


@pytest.mark.parametrize("seconds", [20, 35, 60])
def test_budget_is_kept_and_spent_where_most_is_at_stake(tune_for, seconds):
    runner = PretendRunner()
    rankings = tune_for(seconds, runner)
    tried = {label: ranking.outcomes.total() for label, ranking in rankings.items()}
    assert 0.85 * seconds <= runner.now <= 1.05 * seconds
    assert tried["common"] > tried["rare"] >= 1
    assert tried["common"] > tried["at_the_floor"] >= 1
    assert rankings["common"].winner.timing.time_us <= 22


def test_space_that_fits_is_searched_whole_and_once(tune_for):
    first, second = PretendRunner(), PretendRunner()
    tune_for(25, first)
    rankings = tune_for(1000, second)
    assert [ranking.outcomes.total() for ranking in rankings.values()] == [96] * 3
    assert len(set(first.screened + second.screened)) == len(first.screened + second.screened)


def test_every_problem_gets_a_winner_however_small_the_budget(tune_for):
    assert all(ranking.winner for ranking in tune_for(0.001, PretendRunner()).values())


def test_runners_share_the_work(tune_for):
    runners = [PretendRunner() for _ in range(4)]
    tune_for(None, *runners)
    screened = [each for runner in runners for each in runner.screened]
    assert len(screened) == len(set(screened)) == 3 * 96
    assert sum(bool(runner.screened) for runner in runners) > 1


def test_seconds_of():
    assert [seconds_of(x) for x in ("90", "60s", "5M", "1.5 min", "1h30m")] == [
        90,
        60,
        300,
        90,
        5400,
    ]
    for text in ("", "0s", "-5", "soon", "5d", "1m30"):
        with pytest.raises(InputError, match="--budget must be"):
            seconds_of(text)


def test_a_search_starts_with_the_favourites_of_hoppers_model():
    problem = "{op: gemm, dtype: bf16, layout: rc, m: 777, n: 6144, k: 4096}"
    knobs = "consumers: 2, open_tiles: 1, row_axis: 2, stages: 3, split_k: [4, 2, 1]"
    kernels = f"[{{algorithm: hopper, {knobs}, tile: [64x128, 128x256, 160x256]}}]"
    config = load_config(write(f"op: gemm\nkernels: {kernels}\nproblems: [{problem}]"))
    (candidates,) = candidate_sets_of(expand([config], Target.named("cuda:sm_90")).jobs)
    nothing_stored = types.SimpleNamespace(winning_entries=lambda _: {})
    results = types.SimpleNamespace(known=lambda *_: [], store=nothing_stored, setup=None)
    first = _next_candidates(results, candidates, 1)[0]
    assert first != candidates.candidates[0]
    assert (first.entry["tile"], first.entry["split_k"]) == ("160x256", 1)
