"""The search, replayed on recorded timings.

data/recorded_timings.csv holds the microseconds of 320 `direct` kernels on each of four pooling
problems, in fp16 and channels last, on an NVIDIA H200. Run this file to print the figures.
"""

import csv
import functools
import random
import statistics
from pathlib import Path

import pytest

from tilewright.tune.budget import SMALLEST_VISIT
from tilewright.tune.search import propose

KNOBS = ("block", "tile", "vector")
ROWS = list(
    csv.DictReader((Path(__file__).parent / "data/recorded_timings.csv").read_text().split())
)
PROBLEMS = [column for column in ROWS[0] if column not in KNOBS]
FIFTH = len(ROWS) // 5


def visits(entries, times):
    """With no hint, and with whichever comes first as the best guess."""
    known = {}
    while len(known) < FIFTH:
        count = min(SMALLEST_VISIT, FIFTH - len(known))
        known |= {place: times[place] for place in propose(entries, known, [], count)}
    return known


def searched(entries, times):
    return min(visits(entries, times).values())


def at_random(_, times):
    return min(times[:FIFTH])


@functools.cache
def mean_loss(strategy, problem, seeds=20):
    losses = []
    for seed in range(seeds):
        rows = random.Random(seed).sample(ROWS, len(ROWS))
        times = [float(row[problem]) for row in rows]
        losses.append(
            strategy([{k: row[k] for k in KNOBS} for row in rows], times) / min(times) - 1
        )
    return statistics.mean(losses)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_fifth_of_the_candidates_gets_near_the_best(problem):
    assert mean_loss(searched, problem) < min(0.03, mean_loss(at_random, problem))


def test_winners_of_similar_problems_come_first():
    entries = [{"algorithm": "a", "block": block} for block in (32, 64, 128, 256, 512)]
    assert propose(entries, {}, [{"algorithm": "a", "block": 300}], 2) == [3, 0]
    assert sorted(propose(entries, {0: 1.0, 3: float("inf")}, [], 9)) == [1, 2, 4]


@pytest.mark.parametrize("faster", ["a", "b"])
def test_the_faster_of_two_algorithms_gets_most_of_the_visits(faster):
    entries = [{"algorithm": x, **{k: row[k] for k in KNOBS}} for x in "ab" for row in ROWS]
    times = [float(row[PROBLEMS[0]]) * (1 if x == faster else 4) for x in "ab" for row in ROWS]
    visited = visits(entries, times)
    assert sum(entries[place]["algorithm"] == faster for place in visited) > 0.75 * FIFTH
    assert min(visited.values()) < 1.03 * min(times)


if __name__ == "__main__":
    for name in PROBLEMS:
        print(
            f"{name}: {mean_loss(searched, name):.2%}; at random {mean_loss(at_random, name):.2%}"
        )
