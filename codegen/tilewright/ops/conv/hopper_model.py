"""A rough model of the Hopper pipeline's time, and the shape that it favours."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tilewright.ops.conv.hopper_shape import (
    CHIP,
    EIGHT,
    MOST_PIXELS_WITH_GAPS,
    MOST_STAGES,
    ROW_BYTES,
    SHORTEST_LINE,
    SLAB,
    Shape,
    bundle_of,
    diagonal_of,
    halo_of,
    is_fp8,
    is_product_of_planes,
    step_of,
    transposed_matrices,
)
from tilewright.ops.conv.product import TRANSPOSED_OPS, ChannelsLast
from tilewright.ops.conv.steps import reads_by_element
from tilewright.ops.problem import Problem

# An H100, by the cycle. These only rank candidates.
CACHE_BYTES_A_CYCLE = 60  # Into one multiprocessor.
RAGGED_COST = 1.6  # Of a row that straddles cache lines, while every multiprocessor loads.
MEMORY_BYTES_A_CYCLE = 1700
MEMORY_BYTES_A_BLOCK, FASTEST_MEMORY_BYTES = 30, 2500  # The second is an H200's.
LAUNCH_CYCLES, LATER_LAUNCH_CYCLES = 4000, 2500  # A second kernel starts before the first ends.
SCATTERED_STORES_A_CYCLE = 35  # When split sums are added up into an output with channels first.
STORES_A_CYCLE, SCATTERED_PAIRS_A_CYCLE = 16, 2.5  # The second is of one consumer.
SHORT_STEP_CYCLES = 280  # The least for one of under 128 bytes, which is mostly waiting.
# Of what should be hidden: a multiprocessor's work behind memory, and its loads behind products.
BUSY_SHARE, LOAD_SHARE = 0.12, 0.1
REREAD_SHARE = 0.03  # For each further column of tiles, whose pixels come from the cache.
CLUSTER_CYCLES = 1500
FILTER_LOAD_CYCLES = 20  # Of a bias or a scale, which the small L1 cache seldom has.
HANDOVER_SUMS_A_CYCLE = 2  # With stream-K, whose blocks also share less of what they load.
FEW_ROWS = 32  # As in decoding.
MOST_EVENED_ROWS = 2048  # Beyond them, an empty part of the last tile hardly counts.
CROWDED_STAGES = 5
MOST_SPLITS = 264


class Work(NamedTuple):
    """So many products of `m` by `n`, each of so many steps on average."""

    products: int
    m: int
    n: int
    steps: float
    is_ragged: bool  # Whether the rows that are loaded straddle cache lines.


@functools.lru_cache(maxsize=256)
def work_of(problem: Problem, step_bytes: int = ROW_BYTES) -> Work:
    facts, step = problem.facts, step_of(problem, step_bytes)
    m, n, channels = facts["m"], facts["n"], facts["group_channels"]
    steps, is_ragged = math.ceil(channels / step), channels % step != 0
    if problem.op == "conv_bwd_weight":
        bundle = bundle_of(problem)
        rows = facts["taps"] * SLAB * math.ceil(bundle * channels / SLAB)
        count, is_ragged = math.ceil(facts["groups"] / bundle), facts["channels"] % step != 0
        return Work(count, rows, bundle * n, math.ceil(facts["k"] / step), is_ragged)
    if problem.op in TRANSPOSED_OPS and (outputs := facts["output_items"]) and m:
        taps = problem.operations / (2 * outputs * channels)
        return Work(math.ceil(outputs / (m * n)), m, n, taps * steps, is_ragged)
    if diagonal_of(problem):
        return Work(1, m, facts["filters"], facts["taps"], is_ragged=False)
    is_ragged &= not all(transposed_matrices(problem))
    return Work(facts["groups"], m, n, facts["taps"] * steps, is_ragged)


def half_empty_axis(shape: Shape, problem: Problem) -> tuple[int, str, int] | None:
    """The tile's length along it, its name, and the product's length."""
    work = work_of(problem)
    axes = ((shape.pixels, "m", work.m), (shape.filters, "n", work.n))
    return next((x for x in axes if x[0] > SLAB and x[0] >= 2 * x[2]), None)


def _tiles(shape: Shape, problem: Problem) -> int:
    facts, work = problem.facts, work_of(problem)
    line = max(1, facts["output_w"])
    pitch = line + shape.reuse // 2 * facts["dilation_w"]
    along = math.ceil(work.m / line * pitch / (shape.pixels * shape.cluster)) * shape.cluster
    return work.products * along * math.ceil(work.n / shape.filters)


def _step_cycles(
    shape: Shape, work: Work, steps: int, laps: float, *, keeps_weights: bool
) -> float:
    columns = shape.diagonal or shape.columns  # Of one wgmma.
    multiply = max(shape.rows * columns / 32, 1.1 * shape.rows / SLAB * (SLAB + columns))
    multiply *= shape.step_bytes / ROW_BYTES
    if shape.sums_in_parts and shape.sharers == 1:  # Nothing multiplies while it adds.
        multiply *= 1.5
    pixel_rows = shape.pixel_rows / shape.reuse
    weight_rows = 0 if keeps_weights else shape.filters
    loaded_rows = pixel_rows + weight_rows
    if work.is_ragged:  # Only then does multicast pay.
        shared_rows = pixel_rows + weight_rows / shape.cluster
        loaded_rows = max(loaded_rows, RAGGED_COST * min(laps, 1) * shared_rows)
    load = loaded_rows * shape.step_bytes / CACHE_BYTES_A_CYCLE
    if shape.stages < 3 < steps:  # The ring is too short to hide the latency.
        load *= 1.5
    return (
        max(multiply, load, SHORT_STEP_CYCLES * (shape.step_bytes < ROW_BYTES)) + LOAD_SHARE * load
    )


def _copy_cycles(shape: Shape, problem: Problem) -> float:
    """Of the copies that another shape would not need."""
    if problem.op == "conv_bwd_weight":
        return 0
    if is_product_of_planes(problem) and problem.facts["plane"] % EIGHT == 0 < shape.pixels % SLAB:
        return LAUNCH_CYCLES + 2 * problem.inputs[0].bytes / MEMORY_BYTES_A_CYCLE
    has_run = problem.facts["filter_run"] >= 8
    return LAUNCH_CYCLES if has_run and not has_whole_slabs(shape) else 0


def has_whole_slabs(shape: Shape) -> bool:
    """Of filters, as weights that are read transposed need."""
    return shape.filters % (SLAB * shape.cluster) == 0


def _keeps_weights(shape: Shape, problem: Problem) -> bool:
    """Whether a block's jobs should have like weights, which fit its ring."""
    work = work_of(problem, shape.step_bytes)
    columns = max(1, math.ceil(work.n / shape.filters))
    has_own_filters = CHIP.compute_units // shape.cluster % columns == 0
    is_alike = work.products == 1 and problem.op != "conv_bwd_weight" and not shape.streams
    return is_alike and has_own_filters and shape.has_steps_in_ring(work.steps)


def _store_cycles(shape: Shape, problem: Problem) -> float:
    if not shape.is_staged and problem.op == "conv_bwd_weight":
        stores_a_cycle = 6.0
    elif not shape.is_staged:  # Swapped, a thread has no two neighbours to store at once.
        stores_a_cycle = SCATTERED_PAIRS_A_CYCLE * (1 if shape.swapped else 2) * shape.sharers
    elif not shape.is_drained:
        stores_a_cycle = STORES_A_CYCLE
    elif shape.swapped and (shape.channels_last or reads_by_element(problem)):
        stores_a_cycle = 1.5
    else:  # A phase's pixels are scattered in either order.
        stores_a_cycle = 3 if shape.swapped and problem.op == "conv" else 8
    if not shape.channels_last and problem.op != "conv_bwd_weight":  # Runs end with their plane.
        stores_a_cycle = min(stores_a_cycle, max(problem.facts["plane"], 1) / 2)
    loads = shape.slabs * shape.filter_loads(problem)
    return 500 + shape.pixels * shape.filters / stores_a_cycle + loads * FILTER_LOAD_CYCLES


def _busy_cycles(shape: Shape, problem: Problem, store: float) -> float:
    """Of a multiprocessor, until its last store begins."""
    work = work_of(problem, shape.step_bytes)
    laps = _tiles(shape, problem) * shape.split_k / CHIP.compute_units
    steps = math.ceil(work.steps / shape.split_k)
    first, later = (
        steps * _step_cycles(shape, work, steps, laps, keeps_weights=keeps)
        for keeps in (False, _keeps_weights(shape, problem))
    )
    hides_stores = shape.turns > 1 or shape.resident_blocks > 1
    job = max(later, store) if hides_stores else later + store
    if shape.streams and laps > 1:
        return first + (laps - 1) * job + shape.pixels * shape.filters / HANDOVER_SUMS_A_CYCLE
    return first + (math.ceil(laps) - 1) * job


def _starved_cycles(shape: Shape, problem: Problem) -> float:
    """What is lost where the few blocks of a few rows cannot ask for all that memory could give."""
    if work_of(problem).m > FEW_ROWS:
        return 0
    drawn = max(1, _tiles(shape, problem)) * shape.split_k * MEMORY_BYTES_A_BLOCK
    return max(0, problem.floor_bytes / drawn - problem.floor_bytes / FASTEST_MEMORY_BYTES)


def cycles(shape: Shape, problem: Problem) -> float:
    items, store = problem.facts["output_items"], _store_cycles(shape, problem)
    busy = _busy_cycles(shape, problem, store)
    rereads = min(math.ceil(work_of(problem).n / shape.filters) - 1, 3)
    memory = problem.floor_bytes / MEMORY_BYTES_A_CYCLE * (1 + REREAD_SHARE * rereads)
    memory += _starved_cycles(shape, problem)
    partials = shape.split_k * 4 * items / MEMORY_BYTES_A_CYCLE
    if not shape.channels_last and problem.op != "conv_bwd_weight":
        partials += items / SCATTERED_STORES_A_CYCLE
    finish = LATER_LAUNCH_CYCLES + partials if shape.split_k > 1 else 0
    start = LAUNCH_CYCLES + _copy_cycles(shape, problem) + CLUSTER_CYCLES * (shape.cluster > 1)
    return start + max(busy, memory) + BUSY_SHARE * busy + store + finish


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
    _Arrangement(256, 64, swapped=True, consumers=1, turns=1): 1,
    _Arrangement(256, 128, swapped=True, consumers=2, turns=1): 1,
    _Arrangement(192, 128, swapped=True, consumers=2, turns=2): 3,
    _Arrangement(192, 256, swapped=True, consumers=2, turns=1): 3,
}


def _evened(problem: Problem) -> Iterator[_Arrangement]:
    """For a GEMM of some hundred rows, whose tiles must cut them evenly and fill the last wave."""
    m = problem.facts["m"]
    is_deep = problem.op == "gemm" and problem.facts["k"] >= 8 * SLAB
    if not is_deep or not 2 * SLAB < m <= MOST_EVENED_ROWS:
        return
    for tallest, counts in _EVENED.items():
        fewest = math.ceil(m / tallest.pixels)
        for parts in range(fewest, fewest + counts):
            yield tallest._replace(pixels=16 * math.ceil(m / parts / 16))


def _deepest_shape(problem: Problem, shape: Shape, vector: int) -> Shape | None:
    """With as many stages as fit, if three do."""
    for stages in range(MOST_STAGES, 2, -1):
        own = replace(shape, stages=stages).storing(problem, vector)
        if own.is_comfortable(problem) and (own.is_staged or own.split_k > 1):
            return own
    return None


def _splits(shape: Shape, problem: Problem) -> list[int]:
    """Few, so that problems share their kernels, unless they are all that fills the chip."""
    usual = [1, 2, 4, 8, 16, 32]
    terms = step_of(problem) * shape.reuse
    if problem.op == "conv_bwd_weight":
        usual += [max(1, x * CHIP.compute_units // max(1, _tiles(shape, problem))) for x in (1, 2)]
    elif _tiles(shape, problem) > 2 * CHIP.compute_units:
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
    for each in (*_USUAL, *shared, *(() if is_gradient else (*_FITTING, *_evened(problem)))):
        # Transposed operands come in whole slabs, and short steps do not hide narrow strips.
        is_short = each.swapped and _step_bytes(problem) < ROW_BYTES
        cuts_m = each.pixels % SLAB and (is_gradient or transposed.input or is_short)
        cuts_n = each.filters % SLAB and (is_gradient or transposed.weights)
        cuts_groups = diagonal_of(problem) and (each.swapped or each.filters != SLAB)
        if not (cuts_m or cuts_n or cuts_groups):
            yield each


def _usual_shapes(problem: Problem, vector: int) -> Iterator[Shape | None]:
    is_last, step_bytes = ChannelsLast.of(problem).output, _step_bytes(problem)
    may_share_loads = (
        work_of(problem).is_ragged and step_bytes == ROW_BYTES and problem.op != "conv_bwd_weight"
    )
    for each in _arrangements(problem):
        plain = Shape(*each, stages=MOST_STAGES, channels_last=is_last, step_bytes=step_bytes)
        clusters = (1, 2) if may_share_loads and each.filters % (2 * SLAB) == 0 else (1,)
        for reuse, cluster in itertools.product(_reuses(problem, each.pixels), clusters):
            shape = replace(plain, cluster=cluster).reusing(problem, reuse)
            for split_k in _splits(shape, problem):
                yield _deepest_shape(problem, replace(shape, split_k=split_k), vector)


def _is_tiny(shape: Shape, problem: Problem) -> bool:
    """Whether its tiles are narrower than they need be, though they more than fill the chip.

    A few rows fill it better by splitting their sums.
    """
    work = work_of(problem)
    is_narrow = shape.pixels < min(SLAB, work.m) or shape.filters < min(SLAB, work.n)
    return is_narrow and (work.m <= FEW_ROWS or _tiles(shape, problem) > CHIP.compute_units)


def is_crowded(shape: Shape, problem: Problem) -> bool:
    """Whether it has more jobs than there are multiprocessors."""
    return _tiles(shape, problem) * shape.split_k > CHIP.compute_units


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
