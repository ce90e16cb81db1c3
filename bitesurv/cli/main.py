"""This module assembles the `bitesurv` command, and turns errors into exit statuses."""

import io
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated

import typer

from bitesurv.cli.commands.alerts import alerts
from bitesurv.cli.commands.backtest import backtest
from bitesurv.cli.commands.demo import demo
from bitesurv.cli.commands.explain import explain
from bitesurv.cli.commands.extract import extract
from bitesurv.cli.commands.init import init
from bitesurv.cli.commands.models import evaluate, export, fetch, train
from bitesurv.cli.commands.run import run
from bitesurv.cli.commands.serve import serve
from bitesurv.cli.commands.sql import sql
from bitesurv.cli.commands.status import status
from bitesurv.cli.commands.upkeep import check, forget, report, settings, undo
from bitesurv.cli.common import stderr, stdout
from bitesurv.errors import DamagedError, IncompleteError, InputError, storage_faults

_OPERATOR = "For whoever runs the nightly job"

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        stdout.print(f"bitesurv {metadata.version('bitesurv')}")
        raise typer.Exit


@app.callback()
def bitesurv(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the release, and stop.")
    ] = False,
) -> None:
    """Turn photos of mosquitoes, ticks and bites into tables and a risk map.

    Example: bitesurv init programme
    """


_COMMANDS_BY_USER: dict[str, list[Callable[..., None]]] = {
    "For a first try": [init, demo],
    _OPERATOR: [run, status, report, settings, undo, forget, check],
    "For analysts": [sql, extract, backtest],
    "For entomologists and modellers": [serve, train, evaluate, explain, export, fetch],
}
for users, commands in _COMMANDS_BY_USER.items():
    for command in commands:
        app.command(rich_help_panel=users)(command)
app.add_typer(alerts, name="alerts", rich_help_panel=_OPERATOR)


def main() -> None:
    """Runs the command line, and prints an expected error as a message without a traceback.

    The exit status is 2 for a wrong call or input, and 1 for a damaged store or unfinished work.
    """
    # Printing a name with accents must not fail on an ASCII terminal.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="bitesurv")
    except InputError as error:
        stderr.print(f"Error: {error}")
        sys.exit(2)
    except DamagedError as error:
        stderr.print(f"Damaged: {error}")
        sys.exit(1)
    except IncompleteError as error:
        stderr.print(f"Incomplete: {error}")
        sys.exit(1)
    except storage_faults() as error:
        stderr.print(f"Incomplete: {error}\nIs a disk full, read-only or closed to this user?")
        sys.exit(1)
