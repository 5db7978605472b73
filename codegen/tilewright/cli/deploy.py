"""The commands that begin a project and end it: a first config, and a library of the winners."""

import json
import math
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from tilewright.cli.common import (
    AsJson,
    Folder,
    OptionalConfigs,
    StorePath,
    TargetName,
    emit,
    notify,
    target_for,
)
from tilewright.config.load import Config, load_config
from tilewright.deploy.library import Library, described
from tilewright.deploy.results import gather
from tilewright.deploy.selection import defaults, select
from tilewright.deploy.sources import write_library
from tilewright.errors import InputError, UnsupportedError
from tilewright.resources import ROOT
from tilewright.results.report import aligned, printable
from tilewright.results.store import DEFAULT_STORE


def init(
    path: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("tilewright.yaml"),
) -> None:
    """Write a commented starter config."""
    if path.exists():
        raise InputError(f"{path} exists already; name another file")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((ROOT / "configs/starter.yaml").read_bytes())
    print(path)
    notify(f"Put your problems in it, and run `tilewright tune {shlex.quote(str(path))}`.")


def _fraction(text: str) -> float:
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise InputError(f"--within must be a percentage of zero or more, as in 3%, not '{text}'")
    return percent / 100


def _untuned_library(configs: Sequence[Config], target_name: str | None) -> Library:
    if not configs:
        raise InputError("--untuned needs a config, whose problems get the default kernels")
    target = target_for(target_name, configs)
    if not target.is_timed:
        raise UnsupportedError("the simulator is for checking kernels; export for a real device")
    return Library(target, defaults((x for config in configs for x in config.problems), target))


def _table(library: Library) -> Iterator[str]:
    rows = [["problem", "time (us)", "best (us)", "kernel"]]
    for listing in library.listings:
        times = (listing.own.time_us, listing.result.options[0].time_us)
        cells = [f"{time:.2f}" if time else "-" for time in times]
        rows.append([printable(listing.result.id), *cells, listing.own.kernel.name])
    return aligned(rows, right=(1, 2))


def export(
    output: Folder,
    configs: OptionalConfigs = None,
    within: Annotated[
        str, typer.Option(help="How much slower than its best a problem may get, to save kernels.")
    ] = "3%",
    untuned: Annotated[
        bool, typer.Option("--untuned", help="Take the default kernels, not the winners.")
    ] = False,
    device: Annotated[
        str | None, typer.Option(help="Only devices with this text in their name.")
    ] = None,
    target: TargetName = None,
    db: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Write the winners as a C library, for one target."""
    fraction = _fraction(within)
    loaded = [load_config(path) for path in configs or []]
    for config in loaded:
        if not config.problems:
            raise InputError(f"{config.path}: the config has no problems to export kernels for")
    if untuned:
        library = _untuned_library(loaded, target)
    else:
        results = gather(loaded, db, target, device)
        origin = results.only_origin()
        notify(f"target: {origin.target} on {origin.device}")
        for name, cause in results.missing.items():
            notify(f"no current winner for {printable(name)}: {cause}")
        listings = select(results.by_origin[origin], fraction)
        library = Library(origin.target, listings, origin.device, fraction)

    write_library(library, output)
    emit((json.dumps(described(x)) for x in library.listings) if as_json else _table(library))
    for listing in library.listings:
        if not listing.any_size:
            label = printable(listing.result.id)
            notify(f"WARNING: {label}: it has no kernel for other sizes, which may get generic")
    notify(f"{output}: {len(library.kernels)} kernels for {len(library.listings)} problems")
