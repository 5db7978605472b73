"""Chooses which candidates to measure next, when there is no time for all.

Kernels whose knobs are close have close times. So the measured ones predict the rest, through a
Gaussian process over the distance between knobs, and the next to be tried are the neighbours of the
fastest and those far from anything known.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Entry = Mapping[str, int | str]
Matrix = NDArray[np.float64]

# A distance counts doublings of a knob.
_BETWEEN_WORDS = {"algorithm": 8.0, "specialize": 0.5}
_REACH = 8.0  # The distance at which times have little to do with each other.
_NOISE = 0.02
_CURIOSITY = 1.0  # Standard deviations that a candidate is trusted to beat its prediction by.
_MOST_REMEMBERED = 400


def _coordinates(entry: Entry) -> dict[str, float]:
    coordinates = {}
    for key, value in entry.items():
        if not str(value)[0].isdigit():
            coordinates[f"{key}={value}"] = _BETWEEN_WORDS.get(key, 1.0) / 2
        else:
            factors = [math.log2(int(factor) or 0.5) for factor in str(value).split("x")]
            coordinates |= {f"{key}[{axis}]": factor for axis, factor in enumerate(factors)}
    return coordinates


def _points(entries: Sequence[Entry]) -> Matrix:
    every = [_coordinates(entry) for entry in entries]
    axes = sorted({axis for each in every for axis in each})
    return np.array([[each.get(axis, 0) for axis in axes] for each in every])


def _likeness(points: Matrix, point: Matrix) -> Matrix:
    likeness: Matrix = np.exp(-np.abs(points - point).sum(axis=1) / _REACH)
    return likeness


class _Belief:
    """The mean and variance of every candidate's score, conditioned on one at a time."""

    def __init__(self, points: Matrix) -> None:
        self._points = points
        self._factors = np.empty((0, len(points)))
        self.mean = np.zeros(len(points))
        self.variance = np.ones(len(points))

    def observe(self, number: int, score: float) -> None:
        covariance = _likeness(self._points, self._points[number])
        covariance -= self._factors[:, number] @ self._factors
        deviation = math.sqrt(self.variance[number] + _NOISE)
        factor = covariance / deviation
        self.mean += factor * (score - self.mean[number]) / deviation
        self.variance = np.maximum(self.variance - factor**2, 0)
        self._factors = np.vstack([self._factors, factor])


def propose(
    entries: Sequence[Entry], times: Mapping[int, float], hints: Sequence[Entry], count: int
) -> list[int]:
    """Up to `count` places in `entries`, whose first is the best guess.

    `times` has those that are measured, with infinity for a failure. `hints` are likely
    winners, such as those of similar problems, whose nearest candidates come before all others.
    """
    points = _points([*entries, *hints])
    points, hinted = points[: len(entries)], points[len(entries) :]
    starts = [*(int(_likeness(points, hint).argmax()) for hint in hinted), 0]

    belief = _Belief(points)
    # By rank, so that a very slow kernel does not drown the differences among the fast ones.
    ranking = sorted(times, key=times.__getitem__)
    for rank, number in enumerate(ranking[:_MOST_REMEMBERED]):
        belief.observe(number, (rank + 0.5) / len(ranking) * 3 - 1.5)

    is_open = np.ones(len(entries), bool)
    is_open[ranking] = False
    chosen: list[int] = []
    while len(chosen) < count and is_open.any():
        hope = np.where(is_open, belief.mean - _CURIOSITY * np.sqrt(belief.variance), np.inf)
        number = next((start for start in starts if is_open[start]), int(hope.argmin()))
        chosen.append(number)
        is_open[number] = False
        belief.observe(number, belief.mean[number])  # So that the next is not its twin.
    return chosen
