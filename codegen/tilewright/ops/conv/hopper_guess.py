"""The shapes of the Hopper pipeline that are worth weighing, and the one that its model favours."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tilewright.ops.conv.hopper_model import FEW_ROWS, cycles, half_empty_axis, tiles_of, work_of
from tilewright.ops.conv.hopper_shape import (
    CHIP,
    EIGHT,
    MOST_PIXELS_WITH_GAPS,
    MOST_STAGES,
    ROW_BYTES,
    SHORTEST_LINE,
    SLAB,
    Shape,
    diagonal_of,
    halo_of,
    is_fp8,
    is_product_of_planes,
    step_of,
    transposed_matrices,
)
from tilewright.ops.conv.product import TRANSPOSED_OPS, ChannelsLast
from tilewright.ops.problem import Problem

MOST_EVENED_ROWS = 2048  # Beyond them, an empty part of the last tile hardly counts.
CROWDED_STAGES = 5
MOST_SPLITS = 264
# The blocks that run at once, by the size of their clusters: these must fit a part of the chip.
BLOCKS_IN_CLUSTERS = {2: 132, 3: 112, 4: 112, 6: 96, 8: 96}


class _Arrangement(NamedTuple):
    """The first fields of a Shape."""

    pixels: int
    filters: int
    swapped: bool
    consumers: int
    turns: int


_SMALL = _Arrangement(64, 64, swapped=False, consumers=1, turns=1)
_USUAL = (
    *(_Arrangement(128, n, swapped=False, consumers=2, turns=2) for n in (64, 128, 160)),
    *(_Arrangement(m, 128, swapped=True, consumers=2, turns=2) for m in (144, 192)),
    _Arrangement(256, 64, swapped=True, consumers=2, turns=2),
    *(_Arrangement(128, n, swapped=False, consumers=2, turns=1) for n in (256, 64)),
    _SMALL,
    _Arrangement(16, 64, swapped=True, consumers=1, turns=1),
)
# Consumers share the tiles of long sums, and of fp8, whose additions then hide each other.
_SHARED = (
    *(_Arrangement(m, 128, swapped=False, consumers=2, turns=1) for m in (128, 256)),
    _Arrangement(128, 192, swapped=False, consumers=2, turns=1),
    *(_Arrangement(192, n, swapped=True, consumers=2, turns=1) for n in (128, 256)),
    *(_Arrangement(m, 64, swapped=True, consumers=1, turns=1) for m in (192, 256)),
)
# For sizes that those would cut badly.
_FITTING = (
    *(_Arrangement(256, n, swapped=False, consumers=2, turns=2) for n in (16, 32)),
    *(_Arrangement(128, n, swapped=False, consumers=2, turns=2) for n in (96, 192)),
    _Arrangement(160, 256, swapped=True, consumers=2, turns=1),
    _Arrangement(64, 32, swapped=False, consumers=1, turns=1),
    _Arrangement(32, 64, swapped=True, consumers=1, turns=1),
)
# Tiles whose height follows from a GEMM's, each with how many heights are worth trying.
_EVENED = {
    _Arrangement(256, 64, swapped=True, consumers=1, turns=1): 3,
    _Arrangement(256, 128, swapped=True, consumers=2, turns=1): 4,
    _Arrangement(192, 128, swapped=True, consumers=2, turns=2): 3,
    _Arrangement(192, 256, swapped=True, consumers=2, turns=1): 3,
}


def _has_few_waves(problem: Problem) -> bool:
    """Whether it is a GEMM whose tiles must cut its rows evenly, and fill the last wave."""
    is_deep = problem.op == "gemm" and problem.facts["k"] >= 8 * SLAB
    return is_deep and SLAB < problem.facts["m"] <= MOST_EVENED_ROWS


def _evened(problem: Problem) -> Iterator[_Arrangement]:
    if not _has_few_waves(problem):
        return
    m = problem.facts["m"]
    # Where a block has one tile, both consumers should store it. So these come first, and win ties.
    for n in (64, 96, 128, 160, 192):
        yield _Arrangement(128, n, swapped=False, consumers=2, turns=1)
    for tallest, counts in _EVENED.items():
        fewest = math.ceil(m / tallest.pixels)
        for parts in range(fewest, fewest + counts):
            yield tallest._replace(pixels=max(SLAB, 16 * math.ceil(m / parts / 16)))


def _deepest_shape(problem: Problem, shape: Shape, vector: int) -> Shape | None:
    """With as many stages as fit, if three do."""
    for stages in range(MOST_STAGES, 2, -1):
        own = replace(shape, stages=stages).storing(problem, vector)
        if own.is_comfortable(problem) and (own.is_staged or own.split_k > 1):
            return own if own.has_room_for_sums or not own.sums_in_cluster else None
    return None


def _splits(shape: Shape, problem: Problem) -> list[int]:
    """Few, so that problems share their kernels, unless they are all that fills the chip."""
    usual = [1, 2, 4, 8, 16, 32]
    terms = step_of(problem) * shape.reuse
    if problem.op == "conv_bwd_weight":
        usual += [
            max(1, x * CHIP.compute_units // max(1, tiles_of(shape, problem))) for x in (1, 2)
        ]
    elif tiles_of(shape, problem) > 2 * CHIP.compute_units:
        usual = [1]
    return [x for x in dict.fromkeys(usual) if problem.facts["k"] > terms * (x - 1)]


def _reuses(problem: Problem, pixels: int) -> tuple[int, ...]:
    """For a tile of so many."""
    facts, taps = problem.facts, problem.facts["window_w"]
    if problem.op == "conv_bwd_weight":
        line = facts["output_w"]
        can_reuse = pixels == SLAB * taps and line % EIGHT == 0 and line >= SHORTEST_LINE
    else:  # A batch of more pixels runs in parts.
        can_reuse = ChannelsLast.of(problem).output and facts["plane"] <= MOST_PIXELS_WITH_GAPS
        can_reuse &= problem.op not in TRANSPOSED_OPS or bool(facts["dense_output"])
    can_reuse &= taps > 1 and facts["stride_w"] == 1 and halo_of(problem, taps) <= 16
    return (1, taps) if can_reuse else (1,)


def _step_bytes(problem: Problem) -> int:
    """The TMA fills a row with zeros more slowly than it loads one."""
    is_free = problem.op == "conv" and not (is_product_of_planes(problem) or diagonal_of(problem))
    channels = problem.facts["group_channels"]
    fitting = (x for x in (32, 64) if is_free and channels <= step_of(problem, x))
    return next(fitting, ROW_BYTES)


def _arrangements(problem: Problem) -> Iterator[_Arrangement]:
    is_gradient, transposed = problem.op == "conv_bwd_weight", transposed_matrices(problem)
    shared = _SHARED if is_gradient or is_fp8(problem) else ()
    for each in (*_evened(problem), *_USUAL, *shared, *(() if is_gradient else _FITTING)):
        # Transposed operands come in whole slabs, and short steps do not hide narrow strips.
        is_short = each.swapped and _step_bytes(problem) < ROW_BYTES
        cuts_m = each.pixels % SLAB and (is_gradient or transposed.input or is_short)
        cuts_n = each.filters % SLAB and (is_gradient or transposed.weights)
        cuts_groups = diagonal_of(problem) and (each.swapped or each.filters != SLAB)
        if not (cuts_m or cuts_n or cuts_groups):
            yield each


def _clusters(problem: Problem, tile: _Arrangement) -> tuple[int, ...]:
    """Multicast pays for rows that straddle cache lines, and for weights that come from memory."""
    work = work_of(problem)
    is_in_halves = problem.op in ("conv", "gemm") and not transposed_matrices(problem).weights
    can = tile.filters % (SLAB // 2 if is_in_halves else 2 * SLAB) == 0
    can &= _step_bytes(problem) == ROW_BYTES and problem.op != "conv_bwd_weight"
    shares_memory = _has_few_waves(problem) and work.has_large_weights and work.m > tile.pixels
    pays = shares_memory or (work.is_ragged and tile.filters in (2 * SLAB, 3 * SLAB, 4 * SLAB))
    return (1, 2) if can and pays else (1,)


def _ways_to_sum(shape: Shape, problem: Problem, vector: int) -> Iterator[Shape]:
    yield from (replace(shape, split_k=split_k) for split_k in _splits(shape, problem))
    tiles, terms = tiles_of(shape, problem), step_of(problem) * shape.reuse
    has_runs = vector >= 4 and problem.op != "conv_bwd_weight"  # Single sums travel slowly.
    if shape.cluster == shape.turns == 1 and has_runs:
        for split_k, most in BLOCKS_IN_CLUSTERS.items():
            if tiles * split_k <= most and problem.facts["k"] > terms * (split_k - 1):
                yield replace(shape, split_k=split_k, sums_in_cluster=True)
    is_uneven = CHIP.compute_units < tiles < 2 * CHIP.compute_units
    if _has_few_waves(problem) and is_uneven and shape.turns > 1 == shape.cluster:
        yield replace(shape, streams=True)


def _usual_shapes(problem: Problem, vector: int) -> Iterator[Shape | None]:
    is_last, step_bytes = ChannelsLast.of(problem).output, _step_bytes(problem)
    for each in dict.fromkeys(_arrangements(problem)):
        plain = Shape(*each, stages=MOST_STAGES, channels_last=is_last, step_bytes=step_bytes)
        reuses, clusters = _reuses(problem, each.pixels), _clusters(problem, each)
        for reuse, cluster in itertools.product(reuses, clusters):
            shape = replace(plain, cluster=cluster).reusing(problem, reuse)
            yield from (
                _deepest_shape(problem, x, vector) for x in _ways_to_sum(shape, problem, vector)
            )


def _is_tiny(shape: Shape, problem: Problem) -> bool:
    """Whether its tiles are narrower than they need be, though they more than fill the chip.

    A few rows fill it better by splitting their sums.
    """
    work = work_of(problem)
    is_narrow = shape.pixels < min(SLAB, work.m) or shape.filters < min(SLAB, work.n)
    return is_narrow and (work.m <= FEW_ROWS or tiles_of(shape, problem) > CHIP.compute_units)


def is_crowded(shape: Shape, problem: Problem) -> bool:
    """Whether it has more jobs than there are multiprocessors."""
    return tiles_of(shape, problem) * shape.split_k > CHIP.compute_units


@functools.lru_cache(maxsize=256)
def likely_best_shape(problem: Problem, vector: int) -> Shape:
    """Any shape will do for a problem without a sum, which the pipeline does not take."""
    fallback = Shape(*_SMALL, stages=4, channels_last=ChannelsLast.of(problem).output)
    shapes = _usual_shapes(problem, vector) if problem.facts["output_items"] else ()
    filled = (x for x in shapes if x and not (half_empty_axis(x, problem) or _is_tiny(x, problem)))
    best = min(filled, key=lambda x: cycles(x, problem), default=fallback.storing(problem, vector))
    # With few rows, a last wave of few blocks could not ask for all that memory gives. With short
    # rings, all run at once.
    is_thin = max(best.pixels, work_of(problem).m) <= FEW_ROWS and best.split_k == 1
    if is_thin and is_crowded(best, problem):
        return replace(best, stages=min(best.stages, CROWDED_STAGES))
    return best
