"""`hopper`: an implicit GEMM through the TMA and wgmma of sm_90."""

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import cast

from tilewright.ops.constants import Fields, constant
from tilewright.ops.conv.base import ConvKernel
from tilewright.ops.conv.hopper_guess import MOST_SPLITS, is_crowded, likely_best_shape
from tilewright.ops.conv.hopper_misfits import misfits_of
from tilewright.ops.conv.hopper_model import cycles, half_empty_axis
from tilewright.ops.conv.hopper_shape import (
    DTYPES,
    LARGEST_CLUSTER,
    MOST_PIXELS_WITH_GAPS,
    MOST_STAGES,
    MOST_SUMS,
    ROW_BYTES,
    SLAB,
    WIDEST_STORE,
    Operands,
    Shape,
    diagonal_of,
    is_grouped,
    is_product_of_planes,
    misaligned_operands,
    step_of,
    transposed_matrices,
)
from tilewright.ops.conv.product import LONGEST_REACH, ChannelsLast, widest_store
from tilewright.ops.kernel import GUESS, Knob, Tile, advice, knob, rule, times
from tilewright.ops.problem import Need, Problem, Relation
from tilewright.targets import Target

PIECE_BYTES = 16  # What the TMA moves at a time.
LONGEST_BOX = 256
LONGEST_STRIDE = 8
LONGEST_HALO = 32
MOST_BLOCKS = 1024
# How far a window may reach beyond a tensor, by the number of axes: they share 16 bits.
FARTHEST_CORNER = {1: 2**15 - 1, 2: 127, 3: 15}
# Candidates this much slower than the best, by the model, are not worth compiling. It knows
# less of the weights' gradient.
WORTH_TRYING, WORTH_TRYING_FOR_WEIGHTS = 1.12, 1.35


def _stored_run(problem: Problem) -> str:
    """The fact that counts the output's neighbouring elements."""
    if problem.op == "conv_bwd_weight":
        return "output_run"
    return "n" if ChannelsLast.of(problem).output else "plane"


@dataclass(frozen=True, eq=False)
class Hopper(ConvKernel):
    algorithm = "hopper"
    platforms = ("cuda",)
    chips = ("sm_90",)
    tile_axes = {"tile": "mn"}

    tile: Tile = knob("The pixels and filters of a block.")
    row_axis: int = knob("Which of the two lies along wgmma's rows: 1 or 2.")
    consumers: int = knob("Warpgroups that multiply.")
    open_tiles: int = knob("1 has them share each tile, and 2 take whole tiles in turn.")
    stages: int = knob("Steps that shared memory holds at a time.")
    reuse: int = knob("Taps along W that one load of pixels serves.")
    multicast: int = knob("Blocks in a cluster, which share their loads of weights.")
    blocks: int = knob("Blocks for each multiprocessor. They share out the tiles.")
    split_k: int = knob("Blocks that share each sum.")
    vector: int = knob("Elements in a store.")
    stream_k: int = knob("1 shares out the last two waves of tiles by steps.", absent=0)
    step_bytes: int = knob("Of a pixel's channels in a stage.", absent=ROW_BYTES)
    cluster_k: int = knob("1 adds up split sums in a cluster, with no second kernel.", absent=0)

    @classmethod
    def guesses(cls, problem: Problem, target: Target) -> Iterator[dict[str, Knob]]:
        run = problem.facts[_stored_run(problem)] or 1
        vector = math.gcd(run, widest_store(problem), WIDEST_STORE)
        best = likely_best_shape(problem, vector)
        yield {
            "tile": (best.pixels, best.filters),
            "row_axis": 1 + best.swapped,
            "consumers": best.consumers,
            "open_tiles": best.turns,
            "stages": best.stages,
            "reuse": best.reuse * best.overlap,
            "multicast": best.cluster,
            "blocks": best.resident_blocks if is_crowded(best, problem) else 1,
            "split_k": best.split_k,
            "vector": vector,
            "stream_k": int(best.streams),
            "step_bytes": best.step_bytes,
            "cluster_k": int(best.sums_in_cluster),
        }

    @classmethod
    def filled_knobs(
        cls, given: Mapping[str, Knob], guesses: Mapping[str, Knob]
    ) -> dict[str, Knob]:
        """The stages' guess is for the step's, which a config may not ask for."""
        knobs = super().filled_knobs(given, guesses)
        stages, guessed, own = (
            cast("int", x) for x in (knobs["stages"], guesses["step_bytes"], knobs["step_bytes"])
        )
        if given.get("stages", GUESS) == GUESS and own > guessed:
            knobs["stages"] = max(2, stages * guessed // own)
        return knobs

    @classmethod
    def misfit(cls, problem: Problem, target: Target) -> str | None:
        return next(misfits_of(problem), None)

    @property
    def threads(self) -> int:
        return self.shape.threads

    @property
    def splits(self) -> int:
        return 1 if self.cluster_k else self.split_k

    @property
    def has_workspace(self) -> bool:
        return self.splits > 1 or self.repacks or bool(self.stream_k)

    @property
    def finish_run(self) -> int | None:
        has_runs = self.channels_last.output or self.has_turned_splits or self.cluster_k
        return None if self.split_k == 1 else min(self.vector, 4) if has_runs else 1

    @constant
    def scattered_run(self) -> int | None:
        """Sums that leave the registers in one store."""
        in_pairs = (self.finish_run or 1) > 1 and self.shape.swapped == self.has_turned_splits
        return None if self.shape.is_staged or self.cluster_k else 1 + in_pairs

    @constant
    def slabs(self) -> int:
        """Of wgmma's rows, for one consumer."""
        return self.shape.slabs

    @constant
    def columns(self) -> int:
        return self.shape.columns

    @constant
    def element_stages(self) -> int:
        """Of the ring, for what a step reads by the element."""
        return self.shape.element_stages

    @constant
    def transposed_rows(self) -> int:
        return int(self.transposed[self.shape.swapped])

    @constant
    def transposed_columns(self) -> int:
        return int(self.transposed[not self.shape.swapped])

    @functools.cached_property
    def shape(self) -> Shape:
        plain = Shape(
            pixels=self.tile[0],
            filters=self.tile[1],
            swapped=self.row_axis == 2,
            consumers=self.consumers,
            turns=self.open_tiles,
            stages=self.stages,
            cluster=self.multicast,
            split_k=self.split_k,
            streams=bool(self.stream_k),
            sums_in_cluster=bool(self.cluster_k),
            step_bytes=self.step_bytes,
            channels_last=self.channels_last.output,
        )
        return plain.reusing(self.problem, self.reuse).storing(self.problem, self.vector)

    @property
    def shared_bytes(self) -> int:
        return self.shape.shared_bytes

    @property
    def cycles(self) -> float:
        """That its problem should take, roughly."""
        return cycles(self.shape, self.problem)

    @property
    def reads_planes(self) -> bool:
        """Whether a channels-first input is multiplied where it lies, as a transposed matrix."""
        has_whole_pieces = self.vector == WIDEST_STORE and self.tile[0] % SLAB == 0
        return self.knows_window and has_whole_pieces and is_product_of_planes(self.problem)

    @property
    def has_groups(self) -> bool:
        """Whether each is a product of its own."""
        return is_grouped(self.problem) and not self.diagonal

    @constant
    def diagonal(self) -> int | None:
        """The channels of each of the groups that share a tile."""
        return diagonal_of(self.problem) or None

    @property
    def farthest_corner(self) -> int:
        """Groups take an axis. A rule refuses them if none is left."""
        return FARTHEST_CORNER[min(self.rank + self.has_groups, len(FARTHEST_CORNER))]

    @property
    def has_gaps(self) -> bool:
        """Whether the product has rows that are no pixels."""
        return self.reuse > 1 or self.reads_planes

    @functools.cached_property
    def misaligned(self) -> Operands:
        return misaligned_operands(self.problem)

    @constant
    def copies_input(self) -> bool:
        is_in_order = self.is_gemm or self.reads_planes or self.channels_last.input
        return self.misaligned.input or not is_in_order

    @constant
    def copies_weights(self) -> bool:
        is_in_order = self.is_gemm or self.reads_planes or self.channels_last.weights
        return self.misaligned.weights or not is_in_order

    @property
    def repacks(self) -> bool:
        """Whether a first kernel copies the input or the weights to where the TMA can read them."""
        return self.copies_input or self.copies_weights

    @property
    def piece(self) -> int:
        return PIECE_BYTES // self.element_bytes

    @property
    def transposed(self) -> tuple[bool, ...]:
        """For the pixels and the filters: whether wgmma finds them side by side."""
        return transposed_matrices(self.problem) if self.is_gemm else (self.reads_planes, False)

    @property
    def bundle(self) -> int:
        return 1

    @property
    def pipeline(self) -> list[Fields]:
        """The fields of tw_pipeline, in groups for a line each."""
        s, axes = self.shape, 0 if self.is_gemm or self.reads_planes else self.rank
        return [
            {"axes": axes, "tile_m": "TILE_M", "tile_n": "TILE_N"},
            dict(zip(("transposed_m", "transposed_n"), self.transposed, strict=True)),
            {"swapped": "ROW_AXIS == 2", "consumers": "CONSUMERS", "turns": "OPEN_TILES"},
            {"step_bytes": "STEP_BYTES", "stages": "STAGES", "cluster": "MULTICAST"},
            {"reuse": s.reuse, "overlap": s.overlap, "halo": s.halo},
            {"pixel_buffers": s.pixel_buffers, "has_gaps": self.has_gaps},
            {"channels_last": s.channels_last, "strip": s.strip, "strip_buffers": s.strip_buffers},
            {"is_drained": s.is_drained, "element_stages": "ELEMENT_STAGES"},
            {
                "has_phases": self.is_transposed,
                "has_groups": self.has_groups,
                "diagonal": s.diagonal,
            },
            {"streams": "STREAM_K", "cluster_splits": "SPLIT_K" if self.cluster_k else 1},
            {"bundle": self.bundle},
        ]

    def fixed_facts(self) -> Iterator[str]:
        yield from super().fixed_facts()
        yield from ("group_channels", "n") if self.diagonal else ()

    def _problem_parts(self) -> Iterator[str]:
        yield from super()._problem_parts()
        yield from ["grouped"] if self.has_groups else []
        yield from (f"odd{x}" for x, is_odd in zip("ab", self.misaligned, strict=True) if is_odd)

    def _operand_needs(self) -> Iterator[Need]:
        if not (self.is_batched or is_grouped(self.problem)):
            yield Need("groups", Relation.AT_MOST, 1)
        if any(self.misaligned) or not (self.channels_last.input or self.is_gemm):
            yield Need("dense", Relation.IS, 1)
        if any(self.misaligned):  # A copy is at most twice as large, and an int spans it.
            yield Need("group_channels", Relation.AT_LEAST, self.piece // 2)
            yield Need("tensor_reach", Relation.AT_MOST, LONGEST_REACH // 2)
        if not self.misaligned.input and (self.channels_last.input or self.is_gemm):
            run = "vector_run" if self.channels_last.input else "pixel_run"
            yield Need(run, Relation.MULTIPLE_OF, self.piece)
        if not (self.misaligned.weights or self.is_transposed):
            channels = "group_channels" if is_grouped(self.problem) else "channels"
            run = "weight_run" if self.is_gemm else channels
            yield Need(run, Relation.MULTIPLE_OF, self.piece)

    def _window_needs(self) -> Iterator[Need]:
        if not self.knows_window:
            corner = self.farthest_corner
            window = 9 if corner > FARTHEST_CORNER[3] else 5
            most = {"window": window, "dilation": corner // (window - 1), "stride": LONGEST_STRIDE}
            for key, bound in (most | {"pad_left": corner, "pad_right": corner}).items():
                yield from (
                    Need(f"{key}_{x.letter}", Relation.AT_MOST, bound) for x in self.own_axes
                )

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        yield from self._operand_needs()
        yield from self.store_needs(self.vector)
        if self.vector > 1:
            yield Need(_stored_run(self.problem), Relation.MULTIPLE_OF, self.vector)
        if self.split_k > 1:  # No split may be empty.
            terms = step_of(self.problem) * self.shape.reuse * (self.split_k - 1)
            yield Need("k", Relation.AT_LEAST, terms + 1)
        if self.has_gaps:
            yield Need("m", Relation.AT_MOST, MOST_PIXELS_WITH_GAPS)
        yield from self._window_needs()

    @rule
    def type_suits_wgmma(self, target: Target) -> Iterator[str]:
        if self.dtype not in DTYPES:
            yield f"hopper multiplies {', '.join(DTYPES)}, not {self.dtype}"
        elif self.element_bytes == 1 and not (
            self.channels_last.input and self.channels_last.weights
        ):
            yield "fp8 needs channels last, or for a GEMM the layout rc"

    @rule
    def knobs_are_in_range(self, target: Target) -> Iterator[str]:
        if len(self.tile) != 2:
            yield f"tile is {times(self.tile)}, but must be pixels x filters"
        ranges = {
            "row_axis": (1, 2),
            "consumers": (1, 2),
            "open_tiles": (1, self.consumers),
            "multicast": (1, 2),
            # A stage is released one step late.
            "stages": (2, MOST_STAGES),
            "blocks": (1, MOST_BLOCKS),
            "split_k": (1, MOST_SPLITS),
            "stream_k": (0, 1),
            "cluster_k": (0, 1),
        }
        for name, (least, most) in ranges.items():
            if not least <= getattr(self, name) <= most:
                yield f"{name} is {getattr(self, name)}, but must be from {least} to {most}"
        if (widest := min(WIDEST_STORE, PIECE_BYTES // self.output_bytes)) % self.vector:
            yield f"vector is {self.vector}, but must divide {widest} for {self.output_dtype}"

    @rule
    def tile_suits_wgmma(self, target: Target) -> Iterator[str]:
        s = self.shape
        if s.rows % (SLAB * s.sharers) or s.columns % 16 or max(self.tile) > LONGEST_BOX:
            yield (
                f"tile {times(self.tile)} gives {s.rows} rows and {s.columns} columns, but they "
                f"must be multiples of {SLAB * s.sharers} and 16, up to {LONGEST_BOX}"
            )
        for length, transposed, parts in zip(
            self.tile, self.transposed, (1, s.cluster), strict=True
        ):
            if transposed and length % (SLAB * parts):
                yield f"this layout needs a multiple of {SLAB * parts} where the tile has {length}"

    @rule
    def step_suits_the_operands(self, target: Target) -> Iterator[str]:
        is_free = self.op == "conv" and not (self.reads_planes or self.diagonal)
        if self.step_bytes not in ((32, 64, ROW_BYTES) if is_free else (ROW_BYTES,)):
            yield (
                f"step_bytes is {self.step_bytes}, but must be {ROW_BYTES}; a forward convolution "
                "may have 32 or 64, unless it reads planes in place or its groups share a tile"
            )
        if self.diagonal and (self.tile[1], self.row_axis) != (SLAB, 1):
            yield f"groups of {self.diagonal} need a tile of {SLAB} filters, and row_axis 1"

    @rule
    def streams_have_like_jobs(self, target: Target) -> Iterator[str]:
        if self.stream_k and (self.split_k > 1 or self.blocks > 1):
            yield "stream_k needs split_k and blocks to be 1"
        elif self.stream_k and self.is_transposed and not self.knows_window:
            yield "stream_k needs one phase, and so specialize to be window"

    @rule
    def cluster_holds_the_splits(self, target: Target) -> Iterator[str]:
        if not self.cluster_k:
            return
        if self.is_weight_gradient:
            yield "cluster_k is not for the weights' gradient"
        elif not 1 < self.split_k <= LARGEST_CLUSTER:
            yield f"cluster_k needs split_k to be from 2 to {LARGEST_CLUSTER}, not {self.split_k}"
        elif max(self.multicast, self.open_tiles, self.blocks) > 1:
            yield "cluster_k needs multicast, open_tiles and blocks to be 1"
        elif not self.shape.has_room_for_sums:
            yield f"with cluster_k a tile's sums replace the stages, and {self.stages} are too few"

    @rule
    def sums_fit_registers(self, target: Target) -> Iterator[str]:
        if self.shape.sums > MOST_SUMS:
            yield f"a thread would hold {self.shape.sums} sums, but has room for {MOST_SUMS}"

    @rule
    def reuse_covers_a_line_of_taps(self, target: Target) -> Iterator[str]:
        w = self.axes[2]
        if self.reuse == 1:
            return
        if not self.knows_window:
            yield "reuse needs specialize to be window or shape"
        elif self.vector > 1 and self.shape.reuse > 1 and not self.channels_last.output:
            yield "reuse breaks up the pixels of an output with channels first, so needs vector 1"
        elif self.reuse != w.window or w.stride != 1 or self.shape.halo > LONGEST_HALO:
            yield (
                f"reuse is {self.reuse}, but must be 1 or, at stride 1 and within "
                f"{LONGEST_HALO + 1} pixels, the window's width; "
                f"that is {w.window} over {w.extent} pixels at stride {w.stride}"
            )

    @rule
    def window_suits_the_tma(self, target: Target) -> Iterator[str]:
        if self.has_groups and self.rank == len(FARTHEST_CORNER):
            yield f"the TMA has {self.rank} spatial axes, and groups would need one more"
        for x in self.own_axes if self.knows_window else ():
            reach, most = max(x.extent - 1, x.pad_left, x.pad_right), self.farthest_corner
            if reach > most or x.stride > LONGEST_STRIDE:
                yield (
                    f"along {x.letter.upper()} the window or its padding reaches {reach} at stride "
                    f"{x.stride}, but the TMA goes up to {most} and {LONGEST_STRIDE}"
                )

    @rule
    def stages_fit_shared_memory(self, target: Target) -> Iterator[str]:
        if self.shared_bytes > target.shared_bytes:
            yield (
                f"{self.stages} stages need {self.shared_bytes} bytes of shared memory, but "
                f"{target.chip} allows {target.shared_bytes}; use fewer stages or a smaller tile"
            )

    @advice
    def leaves_registers_for_stores(self, target: Target) -> Iterator[str]:
        if not self.shape.is_comfortable(self.problem):
            yield f"with {self.shape.sums} sums a thread, this way of storing them spills registers"

    @advice
    def tile_is_not_half_empty(self, target: Target) -> Iterator[str]:
        if axis := half_empty_axis(self.shape, self.problem):
            yield "the tile has {} where {} is {}".format(*axis)

    @advice
    def more_blocks_even_out_memory(self, target: Target) -> Iterator[str]:
        """Multiprocessors multiply equally fast, but get unequal shares of the bandwidth."""
        tiles = self.facts["output_items"] // math.prod(self.tile)
        is_shallow = self.facts["k"] <= 4 * step_of(self.problem)
        pays = is_shallow and tiles >= self.blocks * target.compute_units
        pays |= self.blocks <= self.shape.resident_blocks and is_crowded(self.shape, self.problem)
        if self.blocks > 1 and not pays:
            yield f"{self.blocks} blocks pay only for a shallow sum over many tiles"

    @advice
    def last_wave_is_part_empty(self, target: Target) -> Iterator[str]:
        plain = replace(self.shape, streams=False)
        if self.stream_k and self.cycles >= cycles(plain, self.problem):
            yield "handing sums on would cost more than an even last wave saves"

    @advice
    def is_near_the_best_estimate(self, target: Target) -> Iterator[str]:
        best = cycles(likely_best_shape(self.problem, self.vector), self.problem)
        ratio = self.cycles / max(best, 1)
        if ratio > (WORTH_TRYING_FOR_WEIGHTS if self.is_weight_gradient else WORTH_TRYING):
            yield f"it should take {ratio:.1f} times as long as the best shape"
