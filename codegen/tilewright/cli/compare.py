"""The command that races our kernels against other libraries."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from tilewright.cli.common import (
    AlgorithmFolders,
    AsJson,
    Configs,
    OnlyIds,
    StorePath,
    TargetName,
    emit,
    load_with_problems,
    notify,
    progress_bar,
    require_extra,
    require_known,
    target_for,
)
from tilewright.compare.race import PEER_NAMES, PeerTimer
from tilewright.compiler.modules import ModuleBuilder
from tilewright.compiler.render import render
from tilewright.config.load import ProblemEntry
from tilewright.config.space import Job, expand
from tilewright.devices import device_for
from tilewright.errors import InputError, MachineError
from tilewright.results.comparison import Comparison, as_text, draw_chart
from tilewright.results.store import DEFAULT_STORE, Store, open_store
from tilewright.targets import Target
from tilewright.toolchain import toolchain_for
from tilewright.tune.choice import Choice, Origin, choose_all, default_choice
from tilewright.tune.memory import require_memory
from tilewright.tune.runner import setup_of
from tilewright.tune.scope import scopes_of


def _note_peers(store: Store, target: Target, entry: ProblemEntry, comparison: Comparison) -> None:
    """For `report --html`."""
    try:
        store.note_use(setup_of(target), entry.stored)
        store.record_peers(setup_of(target), entry.problem.text, comparison.peers)
    except MachineError as error:  # The comparison itself must not be lost to that.
        notify(f"WARNING: the peers' times are not stored: {error}")


def _is_pinned(job: Job) -> bool:
    """Whether the problem's own entries name one kernel, or the winners of `report --yaml`."""
    own = job.entry.kernels
    return bool(own and job.candidates and (own[0].measured or len(job.candidates) == 1))


def compare(
    configs: Configs,
    only: OnlyIds = None,
    peers: Annotated[str, typer.Option(help="Separated by commas, or none.")] = ",".join(
        PEER_NAMES
    ),
    untuned: Annotated[
        bool, typer.Option("--untuned", help="Take the default kernels, not the winners.")
    ] = False,
    chart: Annotated[Path | None, typer.Option(help="Also draw it, as .svg, .png or .pdf.")] = None,
    target: TargetName = None,
    db: StorePath = DEFAULT_STORE,
    algorithms: AlgorithmFolders = None,
    as_json: AsJson = False,
) -> None:
    """Time the winners beside the floor, PyTorch, torch.compile and cuDNN."""
    names = [] if peers == "none" else list(dict.fromkeys(x.strip() for x in peers.split(",")))
    require_known("peer", names, PEER_NAMES)
    if chart and (chart.suffix not in (".svg", ".png", ".pdf") or not chart.parent.is_dir()):
        raise InputError(f"{chart}: expected a .svg, .png or .pdf file in a folder that exists")
    if chart:
        require_extra("matplotlib", "chart")
    loaded = load_with_problems(configs, only)
    chosen = target_for(target, loaded)
    device = device_for(chosen)
    require_memory(loaded, chosen)
    jobs = expand(loaded, chosen).jobs

    if untuned:
        choices = [default_choice(job.entry.problem, chosen, device.product) for job in jobs]
    else:
        problems = [job.entry.problem for job in jobs if not _is_pinned(job)]
        found = iter(choose_all(problems, chosen, device.product, db, scopes_of(loaded).values()))
        choices = [
            Choice(job.candidates[0], Origin.PINNED) if _is_pinned(job) else next(found)
            for job in jobs
        ]

    comparisons: list[Comparison] = []
    results = sys.stdout
    # Peers print as they tune themselves, and standard output is for the results alone.
    with (
        open_store(db, create=False) if db.exists() else contextlib.nullcontext() as store,
        progress_bar() as progress,
        contextlib.redirect_stdout(sys.stderr),
    ):
        with ModuleBuilder(toolchain_for(chosen)) as builder:
            builder.start(render(choice.kernel) for choice in choices)
            timer = PeerTimer(chosen)
            builder.wait()
        for job, choice in zip(jobs, choices, strict=True):
            progress(job.entry.id, len(comparisons), len(jobs))
            comparisons.append(timer.compare(job.entry, choice, names))
            # At once, because peers are slow to compile and a run may be cut short.
            if store:
                _note_peers(store, chosen, job.entry, comparisons[-1])
            if as_json:
                print(comparisons[-1].as_json(), file=results, flush=True)
        progress("done", len(jobs), len(jobs))

    if not as_json:
        emit([f"{chosen} on {device}", *as_text(comparisons, names)])
    if not untuned and any(choice.origin == Origin.DEFAULT for choice in choices):
        notify("Kernels marked default are guesses; `tilewright tune` may find faster ones.")
    if chart:
        draw_chart(comparisons, str(device), chart)
