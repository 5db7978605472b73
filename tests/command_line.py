"""The command line, called in this process: starting Python costs more than most commands."""

import contextlib
import io
from subprocess import CompletedProcess

import pytest

from tilewright.cli import main


def called(*arguments, status=0):
    """As `support.tilewright`. A status of None stands for any."""
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main(list(map(str, arguments)))
    assert status in (None, ending.value.code), out.getvalue() + err.getvalue()
    return CompletedProcess(arguments, ending.value.code, out.getvalue(), err.getvalue())
