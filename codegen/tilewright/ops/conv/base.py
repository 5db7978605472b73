"""What the algorithms of the products share: specialisation, names and needs.

A GEMM and the gradients have the facts of a convolution (runtime/problem/conv_facts.h), so an
algorithm serves them through a subclass that sets `op`.
"""

import contextlib
import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tilewright.limits import ELEMENT_BYTES, LIMITS
from tilewright.ops.axes import WINDOW_KEYS, Axis, axes_of, rank_of
from tilewright.ops.constants import Fields, constant
from tilewright.ops.conv.product import (
    LONGEST_REACH,
    TRANSPOSED_OPS,
    ChannelsLast,
    finishing_of,
    is_small,
    layout_of,
    phase_of,
    small_problem,
    term_run,
    weights_lie_along_terms,
    with_phase,
)
from tilewright.ops.conv.steps import steps_of
from tilewright.ops.kernel import GenericKernel, Kernel, Specialization, advice, times
from tilewright.ops.problem import Need, Problem, ProblemError, Relation
from tilewright.targets import Target

_LAYOUTS = ("layout", "weight_layout", "output_layout")


@dataclass(frozen=True, eq=False)
class _Family(Kernel):
    op = "conv"

    @property
    def template(self) -> str:
        return f"conv/{self.algorithm}.h.j2"

    @property
    def is_gemm(self) -> bool:
        return self.op == "gemm"

    @property
    def is_transposed(self) -> bool:
        """Whether its facts are those of a phase (runtime/problem/phases.h)."""
        return self.op in TRANSPOSED_OPS

    @property
    def runs_by_phases(self) -> bool:
        """Whether it is launched for each phase, as a forward convolution."""
        return self.is_transposed and not (self.merges_phases or self.has_weights_in_place)

    @property
    def has_weights_in_place(self) -> bool:
        """Whether it reads those of a pointwise transposed convolution without a copy."""
        return False

    @property
    def weight_panel(self) -> int:
        """The filters that lie side by side in a phase's copy of the weights, if any do."""
        return 0

    @property
    def merges_phases(self) -> bool:
        """Whether its blocks each take a phase, as a forward convolution, all in one launch."""
        return False

    @property
    def is_weight_gradient(self) -> bool:
        return self.op == "conv_bwd_weight"


class Generic(_Family, GenericKernel):
    @property
    def example(self) -> Problem:
        return small_problem(self.op, {})


@dataclass(frozen=True, eq=False)
class ConvKernel(_Family):
    """A kernel for one set of traits, over the tw_product_args of runtime/tile/product.h.

    `window` compiles in the window with its strides and pads, and `shape` every size. A GEMM has
    no window, so its subclasses should offer only `none` and `shape`.
    """

    @property
    def facts(self) -> Mapping[str, int]:
        return self.problem.facts

    @property
    def stated(self) -> Problem:
        """The problem that the facts describe."""
        return phase_of(self.problem) if self.is_transposed else self.problem

    @property
    def output_dtype(self) -> str:
        return self.problem.outputs[0].dtype

    @property
    def output_bytes(self) -> int:
        return ELEMENT_BYTES[self.output_dtype]

    @property
    def has_output_view(self) -> bool:
        """If so, it takes any strides of the output that leave its stores whole."""
        return not self.facts["dense_output"]

    @property
    def is_batched(self) -> bool:
        return self.is_gemm and self.facts["groups"] > 1

    @property
    def rank(self) -> int:
        return 1 if self.is_gemm else rank_of(self.problem)

    @property
    def axes(self) -> tuple[Axis, ...]:
        """The problem's D, H and W. A GEMM's rows lie along W."""
        return axes_of(self.problem)

    @property
    def own_axes(self) -> tuple[Axis, ...]:
        return self.axes[-self.rank :]

    @functools.cached_property
    def channels_last(self) -> ChannelsLast:
        return ChannelsLast.of(self.problem)

    @property
    def knows_window(self) -> bool:
        return self.is_gemm or self.specialize != Specialization.NONE

    @property
    def knows_shape(self) -> bool:
        return self.specialize == Specialization.SHAPE

    @property
    def knows_schedule(self) -> bool:
        return self.knows_shape

    @property
    def is_masked(self) -> bool:
        """Whether each tap along each axis gets a bit, which says if it is padding."""
        taps = sum(axis.window for axis in self.axes)
        return self.knows_window and taps <= LIMITS["MASKED_TAPS"]

    @property
    def job_tile(self) -> tuple[int | str, ...]:
        """The outputs of a job along D, H and W, for a kernel that cuts those."""
        return (1, 1, 1)

    @property
    def channel_run(self) -> int:
        """A power of two that divides each run of terms, in any problem that it takes."""
        return math.gcd(self.facts[term_run(self.problem)], 256) if self.knows_shape else 1

    @property
    def is_small(self) -> bool:
        """Whether every tensor is under 2 GiB, in any problem that it takes."""
        return self.knows_shape and is_small(self.problem)

    @property
    def splits(self) -> int:
        """The shares of each sum, which a second kernel adds up."""
        return 1

    @property
    def has_turned_splits(self) -> bool:
        """Whether the workspace has the rows side by side, as the weights' gradient does."""
        return False

    @constant
    def finish_run(self) -> int | None:
        """Neighbours that a thread of the second kernel takes."""
        is_regular = self.knows_shape and self.channels_last.output and not self.has_output_view
        line = self.facts["n" if self.is_gemm else "filters"]
        return None if self.splits == 1 else math.gcd(4, line) if is_regular else 1

    @property
    def merges_phases(self) -> bool:
        is_general = not self.knows_window and self.has_output_view
        return self.is_transposed and is_general and self.splits == 1

    @property
    def has_workspace(self) -> bool:
        return self.splits > 1 or self.merges_phases

    @property
    def alignment(self) -> int:
        return 16

    def enumerator(self, fact: str) -> str | None:
        if fact in _LAYOUTS:
            return f"TW_{layout_of(self.problem, fact).upper()}"
        if fact == "epilogue":
            steps = enumerate(steps_of(self.problem))
            return " | ".join(f"TW_STEP({i}, TW_STEP_{x.upper()})" for i, x in steps) or None
        if fact == "output_dtype":
            return f"TW_{self.output_dtype.upper()}"
        return super().enumerator(fact)

    def fixed_facts(self) -> Iterator[str]:
        yield from ("op", "dtype", "layout", "epilogue", "output_dtype")
        if self.is_gemm:
            yield from ("m", "n", "k") if self.knows_shape else ()
            yield from ["groups"] if self.knows_shape and self.is_batched else []
            return
        yield from _LAYOUTS[1:]
        if self.knows_window:
            yield from (f"{key}_{axis.letter}" for axis in self.own_axes for key in WINDOW_KEYS)
        if self.knows_shape:
            yield from ("batch", "channels", "filters", "groups")
            yield from (f"size_{axis.letter}" for axis in self.own_axes)

    def needs(self) -> Iterator[Need]:
        yield Need("tensor_reach", Relation.AT_MOST, LONGEST_REACH)
        yield Need("k", Relation.AT_LEAST, 1)
        if self.knows_shape or self.is_weight_gradient:
            yield Need("dense", Relation.IS, 1)
        if not self.has_output_view:
            yield Need("dense_output", Relation.IS, 1)
        if self.is_gemm:
            yield Need("weight_run", Relation.AT_LEAST, 1)
        if self.is_gemm and not self.is_batched:
            yield Need("groups", Relation.IS, 1)
        if self.is_transposed and self.knows_window:
            yield Need("phases", Relation.AT_MOST, 1)

    def store_needs(self, lanes: int) -> Iterator[Need]:
        """For stores of so many elements, beyond what a packed output would need."""
        if self.has_output_view and lanes > 1:
            yield Need("output_run", Relation.MULTIPLE_OF, lanes)

    @advice
    def lone_phase_is_compiled_in(self, target: Target) -> Iterator[str]:
        if self.is_transposed and not (self.has_output_view or self.knows_window):
            yield "there is one phase, so its window can be compiled in"

    def _known_pitches(self) -> Fields:
        if self.is_weight_gradient:
            is_last = not weights_lie_along_terms(self.problem)
            return {
                **({"image.channel_pitch": 1} if self.channels_last.input else {}),
                **({"filter_pitch": 1} if is_last else {"gradient.w.pitch": 1}),
                "gradient_has_channels_last": is_last,
                "gradient": "tw_planes_like(args.gradient, 1)",
            }
        known = self._every_pitch() if self.knows_shape else self._unit_pitches()
        return {k: v for k, v in known.items() if not (self.has_output_view and "planes" in k)}

    def _unit_pitches(self) -> Fields:
        last = self.channels_last
        unit_pitch = "filter_pitch" if self.is_gemm else "tap_pitch"
        return {
            "weight_channel_pitch" if last.weights else unit_pitch: 1,
            "planes.channel_pitch" if last.output else "planes.w.pitch": 1,
        }

    def _every_pitch(self) -> Fields:
        x, w, y = (each.strides for each in (*self.stated.inputs[:2], self.stated.outputs[0]))
        if self.is_gemm:  # As tw_pitches_of has them.
            x, w, y = (0, x[-1], x[-2]), (w[-1], w[-2], 0), (0, y[-1], y[-2])
        along = zip(self.own_axes, x[2:], strict=True)
        return {
            **{f"image.{axis.letter}.pitch": pitch for axis, pitch in along},
            "image.pitch": x[0],
            "image.channel_pitch": x[1],
            "filter_pitch": w[0],
            "weight_channel_pitch": w[1],
            "tap_pitch": w[-1],
            "planes.pitch": y[0],
            "planes.channel_pitch": y[1],
            "planes.w.pitch": y[-1],
        }

    def _known_axis(self, axis: Axis, tile: int | str) -> Fields:
        x, is_absent = axis.letter, axis not in self.own_axes
        keys = WINDOW_KEYS * self.knows_window + ("size", "output") * self.knows_shape
        sizes = {key: getattr(axis, key) for key in (("output", "window") if is_absent else keys)}
        divisors = {
            f"image.by_{key}.{x}": f"tw_divisor_of({sizes[key]})"
            for key in ("output", "window")
            if key in sizes
        }
        if is_absent:
            return {f"image.{x}": "tw_absent_axis()", **divisors}
        own = sizes | {"tile": tile, "gap": 1, "is_absent": False, "is_adaptive": False}
        own["is_known"] = self.knows_shape
        return {f"image.{x}.{field}": value for field, value in own.items()} | divisors

    def _known_sizes(self) -> Fields:
        sizes = ("batch", "groups", "group_channels", "filters", "taps", "plane", "m", "n", "k")
        implied = ["taps"] * self.knows_window + ["batch"] * self.is_gemm
        implied += ["groups"] * (self.is_gemm and not self.is_batched)
        known = [name for name in sizes if self.knows_shape or name in (*implied, *self.fixed)]
        divisors = {"group_channels": "image.by_channels", "taps": "image.by_taps"}
        if not self.has_output_view:
            divisors["plane"] = f"{'gradient' if self.is_weight_gradient else 'planes'}.by_output.w"
        return {name: self.facts[name] for name in known} | {
            field: f"tw_divisor_of({self.facts[name]})"
            for name, field in divisors.items()
            if name in known
        }

    def _known_epilogue(self) -> Fields:
        return {
            "epilogue.dtype": f"TW_{self.output_dtype.upper()}",
            "epilogue.count": len(steps_of(self.problem)),
            "epilogue.steps": self.enumerator("epilogue") or 0,
            "epilogue.types": hex(self.facts["step_types"]),
            "epilogue.integer_places": self.facts["integer_places"],
        }

    @property
    def known_args(self) -> list[Fields]:
        last, is_view = self.channels_last, self.has_output_view
        return [
            {"dtype": "DTYPE", "is_gemm": self.is_gemm},
            {"has_weights_in_place": self.has_weights_in_place},
            {"splits": self.splits, "has_turned_splits": self.has_turned_splits},
            {"is_batched": self.is_batched, "is_weight_gradient": self.is_weight_gradient},
            {"input_has_channels_last": last.input, "output_has_channels_last": last.output},
            {"has_output_view": is_view or self.is_weight_gradient}
            | ({} if self.merges_phases else {"output_origin": 0}),
            {"channel_run": self.channel_run, "is_small": self.is_small},
            self._known_epilogue(),
            {"image.channels_are_inner": last.weights, "image.is_masked": self.is_masked},
            *map(self._known_axis, self.axes, self.job_tile),
            self._known_sizes(),
            self._known_pitches(),
            {"planes": f"tw_planes_like(args.planes, {self.rank if is_view else 1})"},
        ]

    def _problem_parts(self) -> Iterator[str]:
        settings = self.stated.settings
        yield from (self.dtype, settings["layout"])
        yield from (f"{key[0]}{settings[key]}" for key in _LAYOUTS[1:] if key in settings)
        yield from steps_of(self.problem)
        yield from [f"to{self.output_dtype}"] if "output_dtype" in settings else []
        yield from ["view"] if self.has_output_view else []
        if self.is_gemm:
            yield from [f"batch{self.fixed.get('groups', '')}"] if self.is_batched else []
            yield from (f"{key}{settings[key]}" for key in "mnk" if key in self.fixed)
            return
        if self.knows_window:
            yield from (f"w{settings['window']}", f"s{settings['stride']}")
            if any(axis.dilation > 1 for axis in self.axes):
                yield f"d{settings['dilation']}"
            left = times(tuple(axis.pad_left for axis in self.own_axes))
            right = times(tuple(axis.pad_right for axis in self.own_axes))
            if any(axis.pad_left or axis.pad_right for axis in self.axes):
                yield f"p{left}" if left == right else f"p{left}_{right}"
        letters = {"batch": "n", "channels": "c", "filters": "k", "groups": "g"}
        letters |= {"group_channels": "gc", "n": "gk"}
        yield from (f"{letters[fact]}{self.fixed[fact]}" for fact in letters if fact in self.fixed)
        yield from [settings["size"]] if self.knows_shape else []

    @functools.cached_property
    def name(self) -> str:
        """Each knob goes by its initials."""
        values = self.knob_parts(lambda knob: "".join(word[0] for word in knob.split("_")))
        return "_".join((self.op, self.c_name(), *self._problem_parts(), *values))

    def _small_examples(self) -> Iterator[Problem]:
        """They depend on nothing but what the name says."""
        settings = self.stated.settings
        traits = {key: settings.get(key, "") for key in ("dtype", *_LAYOUTS)}
        traits |= finishing_of(self.problem) | ({"batch": "2"} if self.is_batched else {})
        small = small_problem(self.stated.op, traits)
        if self.is_gemm:
            yield small
            return
        windowed = self.stated if self.knows_window else small
        window = {key: windowed.settings.get(key) for key in WINDOW_KEYS}
        sizes = zip(axes_of(windowed)[-self.rank :], small.inputs[0].shape[2:], strict=True)
        size = [least * -(-axis.extent // least) for axis, least in sizes]
        groups = self.fixed.get("groups", 32 if "group_channels" in self.fixed else 1)
        channels = self.fixed.get("channels", groups * self.fixed.get("group_channels", 64))
        filters = self.fixed.get("filters", groups * self.fixed.get("n", 64))
        counts = {"channels": channels, "filters": filters, "groups": groups}
        yield Problem.of({**small.settings, **window, **counts, "size": size})

    @functools.cached_property
    def example(self) -> Problem:
        packed = Problem.of(self.stated.packed_settings)
        for each in [packed] if self.knows_shape else self._small_examples():
            with contextlib.suppress(ProblemError):
                own = with_phase(self.op, each) if self.is_transposed else each
                if not own.refusal(self.all_needs):
                    return own
        return self.problem


def refusal_of_wide_groups(kernel: ConvKernel) -> Iterator[str]:
    if (channels := kernel.facts["group_channels"]) != 1:
        yield f"{kernel.algorithm} needs groups of one channel, not of {channels}"
