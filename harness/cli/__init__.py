"""The `discotune` command: thin calls to the Python API."""

import logging
import os
import signal
import sys
from types import FrameType
from typing import Annotated

import typer

from . import data, models, results, studies

app = typer.Typer(
    help="After fair tuning, is model A really better than model B?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    studies.init,
    studies.run,
    studies.status,
    results.report,
    results.export,
    models.models,
    models.train,
    models.predict,
):
    app.command()(command)
app.add_typer(data.app, name="data")

# By name, because importing `models.errors` would import torch.
_BAD_INPUT = {"InputError", "ModelError", "ReportError", "SpecError"}


def _print_version(wanted: bool) -> None:
    if wanted:
        from ..provenance import version

        print(version("discotune"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Exits 0 for a complete result, 1 for an incomplete one, 2 for bad input, 130 or 143."""
    from ..errors import RunError

    _log_to_stderr()
    signal.signal(signal.SIGTERM, _terminate)
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (ValueError, RunError) as error:
        bad_input = not _BAD_INPUT.isdisjoint(kind.__name__ for kind in type(error).__mro__)
        if not (bad_input or isinstance(error, RunError)):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if bad_input else 1)


def _terminate(number: int, frame: FrameType | None) -> None:
    sys.exit(128 + number)


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        # Looked up each time, because live progress swaps it to print above the table.
        print(prefix + record.getMessage(), file=sys.stderr)


def _log_to_stderr() -> None:
    log = logging.getLogger("discotune")
    log.handlers = [_Stderr()]
    log.setLevel(logging.INFO)
    log.propagate = False
