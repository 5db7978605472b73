"""A rough model of the Hopper pipeline's time."""

import functools
import math
from typing import NamedTuple

from tilewright.ops.conv.hopper_shape import (
    CHIP,
    EIGHT,
    ROW_BYTES,
    SLAB,
    Shape,
    bundle_of,
    diagonal_of,
    is_product_of_planes,
    step_of,
    transposed_matrices,
)
from tilewright.ops.conv.product import TRANSPOSED_OPS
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
COLD_STEP_CYCLES = 260  # The least for one whose weights come from memory.
# Of what should be hidden: a multiprocessor's work behind memory, and its loads behind products.
BUSY_SHARE, LOAD_SHARE = 0.12, 0.1
REREAD_SHARE = 0.03  # For each further column of tiles, whose pixels come from the cache.
CLUSTER_CYCLES = 1500
FILTER_LOAD_CYCLES = 20  # Of a bias or a scale, which the small L1 cache seldom has.
HANDOVER_SUMS_A_CYCLE = 2  # With stream-K, whose blocks also share less of what they load.
# Weights that several blocks load from memory must reach both halves of the L2 cache.
REREAD_WEIGHTS_SHARE, WEIGHT_ROW_COST = 0.15, 0.2
CLUSTER_SUM_CYCLES, CLUSTER_SUMS_A_CYCLE = 1000, 1.2  # With cluster_k, in place of the stores.
FEW_ROWS = 32  # As in decoding.


class Work(NamedTuple):
    """So many products of `m` by `n`, each of so many steps on average."""

    products: int
    m: int
    n: int
    steps: float
    is_ragged: bool  # Whether the rows that are loaded straddle cache lines.
    has_large_weights: bool = False  # Beside the other operand of a GEMM that is not thin.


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
    has_large_weights = problem.op == "gemm" and n > m > FEW_ROWS
    return Work(facts["groups"], m, n, facts["taps"] * steps, is_ragged, has_large_weights)


def half_empty_axis(shape: Shape, problem: Problem) -> tuple[int, str, int] | None:
    """The tile's length along it, its name, and the product's length."""
    work = work_of(problem)
    axes = ((shape.pixels, "m", work.m), (shape.filters, "n", work.n))
    return next((x for x in axes if x[0] > SLAB and x[0] >= 2 * x[2]), None)


def tiles_of(shape: Shape, problem: Problem) -> int:
    facts, work = problem.facts, work_of(problem)
    line = max(1, facts["output_w"])
    pitch = line + shape.reuse // 2 * facts["dilation_w"]
    along = math.ceil(work.m / line * pitch / (shape.pixels * shape.cluster)) * shape.cluster
    return work.products * along * math.ceil(work.n / shape.filters)


def _rereads_weights(shape: Shape, work: Work) -> bool:
    return work.has_large_weights and work.m > shape.pixels * shape.cluster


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
    if _rereads_weights(shape, work):
        loaded_rows += WEIGHT_ROW_COST * weight_rows / shape.cluster
    if work.is_ragged:
        shared_rows = pixel_rows + weight_rows / shape.cluster
        loaded_rows = max(loaded_rows, RAGGED_COST * min(laps, 1) * shared_rows)
    load = loaded_rows * shape.step_bytes / CACHE_BYTES_A_CYCLE
    if shape.stages < 3 < steps:  # The ring is too short to hide the latency.
        load *= 1.5
    least = SHORT_STEP_CYCLES if shape.step_bytes < ROW_BYTES else 0
    return max(multiply, load, least, COLD_STEP_CYCLES * work.has_large_weights) + LOAD_SHARE * load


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
    if shape.sums_in_cluster:
        fetched = shape.pixels * shape.filters * (1 - 1 / shape.split_k)
        return CLUSTER_SUM_CYCLES + fetched / CLUSTER_SUMS_A_CYCLE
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
    laps = tiles_of(shape, problem) * shape.split_k / CHIP.compute_units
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
    drawn = max(1, tiles_of(shape, problem)) * shape.split_k * MEMORY_BYTES_A_BLOCK
    return max(0, problem.floor_bytes / drawn - problem.floor_bytes / FASTEST_MEMORY_BYTES)


def cycles(shape: Shape, problem: Problem) -> float:
    items, store = problem.facts["output_items"], _store_cycles(shape, problem)
    busy = _busy_cycles(shape, problem, store)
    rereads = min(math.ceil(work_of(problem).n / shape.filters) - 1, 3)
    memory = problem.floor_bytes / MEMORY_BYTES_A_CYCLE * (1 + REREAD_SHARE * rereads)
    memory += _starved_cycles(shape, problem)
    if _rereads_weights(shape, work_of(problem)):
        memory += REREAD_WEIGHTS_SHARE * problem.inputs[1].bytes / MEMORY_BYTES_A_CYCLE
    partials = shape.split_k * 4 * items / MEMORY_BYTES_A_CYCLE
    if not shape.channels_last and problem.op != "conv_bwd_weight":
        partials += items / SCATTERED_STORES_A_CYCLE
    has_second_kernel = shape.split_k > 1 and not shape.sums_in_cluster
    finish = LATER_LAUNCH_CYCLES + partials if has_second_kernel else 0
    start = LAUNCH_CYCLES + _copy_cycles(shape, problem) + CLUSTER_CYCLES * (shape.cluster > 1)
    return start + max(busy, memory) + BUSY_SHARE * busy + store + finish
