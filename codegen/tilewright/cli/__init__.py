"""The command line: arguments and printing only."""

import os
import sys

import typer

from tilewright.cli import compare, deploy, kernels, machine, tuning
from tilewright.cli.common import notify
from tilewright.errors import MachineError, TilewrightError

app = typer.Typer(
    help="Generates, checks and tunes GPU and CPU kernels from a YAML file.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(deploy.init)
app.command("list")(kernels.list_kernels)
app.command()(kernels.generate)
app.command()(kernels.build)
app.command()(tuning.tune)
app.command()(tuning.report)
app.command()(compare.compare)
app.command()(deploy.export)
app.command()(machine.targets)
app.command(hidden=True)(kernels.write_cmake_files)


def main() -> None:
    try:
        app(prog_name="tilewright")
    except TilewrightError as error:
        notify(f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        notify(f"error: {place}{error.strerror or error}")
        sys.exit(MachineError.exit_status)
