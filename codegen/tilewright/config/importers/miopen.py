"""The MIOpenDriver commands that a program prints under MIOPEN_ENABLE_LOGGING_CMD=1."""

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from tilewright.config.importers.workload import LeftOutError, Overrides, Workload, problem_of
from tilewright.errors import InputError, reading
from tilewright.ops.problem import Problem

LARGEST_LOG = 4 << 30
LONGEST_LINE = 16 << 20
_LONGEST_COMMAND = 2000

_DRIVER = "MIOpenDriver"
_EXPECTED = (
    f"expected an .onnx model, a .json config, or a log in UTF-8 with the {_DRIVER} commands that "
    "MIOPEN_ENABLE_LOGGING_CMD=1 prints"
)
_COMMAND = re.compile(r"(?:\.exe)?\s+([A-Za-z]\w*)((?:\s+-.*)?)")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_FLAG = re.compile(r"--?[A-Za-z]\w*")
_TYPES = {"": "fp32", "fp16": "fp16", "bfp16": "bf16", "int8": "int8"}
_REDUCTIONS = dict(enumerate(("sum", "prod", "min", "max", "amax", "mean", "norm1", "norm2")))
# Timing, iterations, verification, and the choice of MIOpen's own solver.
_NOT_THE_PROBLEM = ("-t", "--time", "-i", "--iter", "-V", "--verify", "-w", "-S", "--solution")

_Value = TypeVar("_Value")


class _Flags:
    """Remembers which have been read, so that one which is not understood cannot slip through."""

    def __init__(self, text: str) -> None:
        words = text.split()
        self._unread = dict(zip(words[::2], words[1::2], strict=False))
        if len(words) != 2 * len(self._unread) or not all(map(_FLAG.fullmatch, self._unread)):
            raise LeftOutError("its flags are cut off, repeated, or mixed with other output")

    def __contains__(self, name: str) -> bool:
        return name in self._unread

    def text(self, name: str, default: str | None = None) -> str:
        if name not in self and default is None:
            raise LeftOutError(f"{name} is missing")
        return self._unread.pop(name, default or "")

    def number(self, name: str, default: int | None = None) -> int:
        text = self.text(name, None if default is None else str(default))
        if not re.fullmatch(r"-?[0-9]{1,18}", text):
            raise LeftOutError(f"{name} is not a whole number")
        return int(text)

    def numbers(self, *names: str, default: int | None = None) -> list[int]:
        return [self.number(name, default) for name in names]

    def choice(
        self, name: str, meanings: Mapping[str, _Value], default: str | None = None
    ) -> _Value:
        word = self.text(name, default)
        if word not in meanings:
            raise LeftOutError(f"{name} {word[:40]} is not supported")
        return meanings[word]

    def finish(self, *ignored: str) -> None:
        if unknown := [name for name in self._unread if name not in (*ignored, *_NOT_THE_PROBLEM)]:
            raise LeftOutError(f"the flag {unknown[0]} is not understood")


def _layout(word: str, axes: int, overrides: Overrides) -> str:
    letters = "DHW"[-axes:]
    if word not in (f"NC{letters}", f"N{letters}C"):
        raise LeftOutError(f"the layout {word[:40]} is not supported")
    return overrides.layout(axes, is_channels_last=word.endswith("C"))


def _conv(flags: _Flags, overrides: Overrides) -> dict[str, object]:
    flags.choice("-m", {"conv": None}, "conv")
    flags.choice("--pad_mode", {"default": None}, "default")
    direction = flags.number("-F", 0)
    if direction and not direction & 1:
        raise LeftOutError("it is a backward convolution")
    axes = flags.choice("--spatial_dim", {"2": 2, "3": 3}, "2")
    per_axis = {
        "size": flags.numbers(*("--in_d", "-H", "-W")[-axes:]),
        "window": flags.numbers(*("--fil_d", "-y", "-x")[-axes:]),
        "pad": flags.numbers(*("--pad_d", "-p", "-q")[-axes:]),
        "stride": flags.numbers(*("--conv_stride_d", "-u", "-v")[-axes:]),
        "dilation": flags.numbers(*("--dilation_d", "-l", "-j")[-axes:], default=1),
    }
    names = {
        "layout": "--in_layout",
        "weight_layout": "--fil_layout",
        "output_layout": "--out_layout",
    }
    usual = "NC" + "DHW"[-axes:]
    layouts = {
        key: _layout(flags.text(name, usual), axes, overrides) for key, name in names.items()
    }
    sizes = dict(
        zip(("batch", "channels", "filters"), flags.numbers("-n", "-c", "-k"), strict=True)
    )
    options = {"groups": flags.number("-g", 1), "bias": bool(flags.number("-b", 0))}
    flags.finish("-s")
    return {"op": "conv", **layouts, **sizes, **per_axis, **options}


def _pooled_tensor(flags: _Flags, overrides: Overrides) -> dict[str, object]:
    if "--input" in flags:
        lengths, _, order = flags.text("--input").partition(",")
        if not re.fullmatch(r"[0-9]{1,18}(x[0-9]{1,18}){3,4}", lengths):
            raise LeftOutError("--input does not give four or five lengths")
        shape = list(map(int, lengths.split("x")))
    else:
        depth = flags.numbers("-D") if "-D" in flags else []
        shape, order = [*flags.numbers("-n", "-c"), *depth, *flags.numbers("-H", "-W")], ""
    axes = len(shape) - 2
    for name in ("-d", "--spatial_dim"):
        flags.choice(name, {str(axes): None}, str(axes))
    tensor: dict[str, object] = {"batch": shape[0], "channels": shape[1], "size": shape[2:]}
    if not re.fullmatch(r"[0-9]{1,18}(x[0-9]{1,18})*", order):
        return tensor | {"layout": _layout(order or "NC" + "DHW"[-axes:], axes, overrides)}
    strides = list(map(int, order.split("x")))
    is_last = len(strides) > 2 and strides[1] < strides[-1]
    view = {"strides": strides} if overrides.channels_last in (None, is_last) else {}
    return tensor | {"layout": overrides.layout(axes, is_channels_last=is_last)} | view


def _pool(flags: _Flags, overrides: Overrides) -> dict[str, object]:
    settings = _pooled_tensor(flags, overrides)
    axes = len(str(settings["layout"])) - 2
    mode, counts_pad = flags.choice(
        "-m", {"max": ("max", True), "avg": ("avg", False), "avg_in": ("avg", True)}
    )
    index = flags.choice("-M", {"0": "window", "1": "plane", "": None}, "")
    op = flags.choice("-F", {"1": "pool", "2": "pool_bwd", "0": "pool_bwd"})
    settings |= {
        "window": flags.numbers(*("-Z", "-y", "-x")[-axes:]),
        "pad": flags.numbers(*("-o", "-p", "-q")[-axes:]),
        "stride": flags.numbers(*("-s", "-v", "-u")[-axes:]),  # The reverse of convolution's.
    }
    flags.finish()
    if op == "pool_bwd":  # The strides are those of its result, which we always pack.
        settings.pop("strides", None)
    index = index if mode == "max" else None
    return {"op": op, **settings, "mode": mode, "count_include_pad": counts_pad, "index": index}


def _reduce(flags: _Flags, overrides: Overrides) -> dict[str, object]:
    settings = {
        "op": "reduce",
        "shape": flags.text("-D"),
        "axes": flags.text("-R"),
        "mode": flags.choice("-O", {str(number): word for number, word in _REDUCTIONS.items()}),
        "index": bool(flags.number("-I", 0)),
    }
    skips_nan = not flags.number("-N", 0) and settings["mode"] in ("min", "max", "amax")
    flags.finish("-C")  # The type of the sum, which for us is always fp32 or wider.
    return settings | {"propagate_nan": not skips_nan}


_READERS = {"conv": _conv, "pool": _pool, "reduce": _reduce}


@functools.lru_cache(maxsize=4096)  # A log repeats its commands at every step of the program.
def _meaning(text: str, overrides: Overrides) -> Problem | str:
    """Of what follows the driver's name: a problem, or the reason why there is none."""
    command = _COMMAND.fullmatch(_COLOURS.sub("", text).rstrip())
    if not command or len(text) > _LONGEST_COMMAND:
        return f"it names {_DRIVER}, but is no command"
    kind = next((name for name in _READERS if command[1].startswith(name)), "")
    if not kind or (suffix := command[1].removeprefix(kind)) not in _TYPES:
        return f"Tilewright has no {command[1][:40]}"
    try:
        settings = _READERS[kind](_Flags(command[2]), overrides)
        return problem_of({"dtype": overrides.dtype or _TYPES[suffix], **settings})
    except LeftOutError as error:
        return str(error)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered, and one at a time: the file may be a pipe, and larger than memory."""
    with reading(path), path.open(encoding="utf-8", errors="replace") as file:
        size, read = path.stat().st_size, 0
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), start=1):
            read += len(line)
            if max(size, read) > LARGEST_LOG:
                raise InputError(f"{path}: a log may be at most {LARGEST_LOG >> 30} GiB")
            if len(line) == LONGEST_LINE:
                raise InputError(f"{path}:{number}: a line must be under {LONGEST_LINE >> 20} MiB")
            if number == 1 and "\0" in line:
                raise InputError(f"{path}: it is not UTF-8 text; {_EXPECTED}")
            yield number, line


def import_log(path: Path, overrides: Overrides, workload: Workload) -> None:
    has_commands = False
    for number, line in _lines(path):
        # Processes that share a log may write into each other's lines.
        for text in line.split(_DRIVER)[1:]:
            has_commands = True
            meaning = _meaning(text[: _LONGEST_COMMAND + 1], overrides)
            if isinstance(meaning, Problem):
                workload.add(f"{meaning.op}_line_{number}", meaning)
            else:
                workload.leave_out(f"{path}:{number}", meaning)
    if not has_commands:
        raise InputError(f"{path}: {_EXPECTED}")
