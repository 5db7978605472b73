"""The command that turns other programs' files into a config."""

import math
import re
from pathlib import Path
from typing import Annotated

import typer

from tilewright.cli.common import TargetName, emit, notify, require_extra
from tilewright.config.importers import composable_kernel, miopen
from tilewright.config.importers.workload import Overrides, Workload
from tilewright.errors import InputError, UnsupportedError
from tilewright.ops.problem import usual_word
from tilewright.targets import Target

_MOST_SIZES = 256


def _sizes(flags: list[str]) -> dict[str, list[int]]:
    sizes: dict[str, list[int]] = {}
    for flag in flags:
        name, _, values = flag.rpartition("=")
        is_list = re.fullmatch(r" *0*[1-9][0-9]{0,11} *(, *0*[1-9][0-9]{0,11} *)*", values)
        if not name or name in sizes or not is_list:
            raise InputError(f"--dim takes each name once, as in batch=1,8,32, not '{flag}'")
        sizes[name] = list(dict.fromkeys(map(int, values.split(","))))
    if math.prod(map(len, sizes.values())) > _MOST_SIZES:
        raise InputError(f"--dim gives more than {_MOST_SIZES} combinations")
    return sizes


def import_files(
    files: Annotated[
        list[Path],
        typer.Argument(help="ONNX models (.onnx), Composable Kernel configs (.json), MIOpen logs."),
    ],
    dim: Annotated[
        list[str] | None, typer.Option(help="A model's symbolic size: batch=1,8,32. Repeatable.")
    ] = None,
    dtype: Annotated[str | None, typer.Option(help="In place of the files' types.")] = None,
    layout: Annotated[
        str | None, typer.Option(help="nhwc or nchw, for images of any rank.")
    ] = None,
    target: TargetName = None,
) -> None:
    """Print a model, a log or a foreign config as a config of ours."""
    overrides = Overrides(
        usual_word(None, "dtype", dtype) if dtype else None,
        usual_word("pool", "layout", layout).endswith("c") if layout else None,
    )
    sizes, workload = _sizes(dim or []), Workload()
    unused = set(sizes)
    for path in files:
        if path.suffix.lower() == ".onnx":
            require_extra("onnx", "onnx")
            from tilewright.config.importers.onnx_nodes import import_model

            unused -= set(import_model(path, sizes, overrides, workload))
        elif path.suffix.lower() == ".json":
            gpu = Target.named(target or "hip")
            wave = (gpu if gpu.is_cooperative else Target.named("hip")).wave
            composable_kernel.import_config(path, overrides, wave, workload)
        else:
            miopen.import_log(path, overrides, workload)
    if unused:
        raise InputError(f"--dim {min(unused)}: no model has an input size of that name")

    for note in workload.notes():
        notify(note)
    if not workload.problems and not workload.kernels:
        raise UnsupportedError("nothing could be imported")
    emit(workload.as_yaml())
    taken = f"{workload.counts.total()} operations as {len(workload.problems)} problems"
    notify(f"imported {taken if workload.problems else f'{len(workload.kernels)} kernel entries'}")
