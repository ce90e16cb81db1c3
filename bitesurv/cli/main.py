"""The `bitesurv` command."""

import sys

import typer

from bitesurv.cli.common import stderr
from bitesurv.errors import IncompleteError, InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def bitesurv() -> None:
    """Turn photos of mosquitoes, ticks and bites into tables and a risk map."""


def main() -> None:
    try:
        app(prog_name="bitesurv")
    except InputError as error:
        stderr.print(f"Error: {error}")
        sys.exit(2)
    except IncompleteError as error:
        stderr.print(f"Incomplete: {error}")
        sys.exit(1)
