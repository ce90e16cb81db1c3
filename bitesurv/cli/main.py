"""The `bitesurv` command."""

import sys

import typer

from bitesurv.cli.alerts import alerts
from bitesurv.cli.backtest import backtest
from bitesurv.cli.common import stderr
from bitesurv.cli.demo import demo
from bitesurv.cli.explain import explain
from bitesurv.cli.forget import forget
from bitesurv.cli.models import evaluate, export, train
from bitesurv.cli.report import report
from bitesurv.cli.run import run
from bitesurv.cli.serve import serve
from bitesurv.cli.sql import sql
from bitesurv.errors import IncompleteError, InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def bitesurv() -> None:
    """Turn photos of mosquitoes, ticks and bites into tables and a risk map."""


app.command()(run)


app.command()(sql)
app.command()(report)
app.command()(forget)
app.command()(demo)
app.command()(serve)
app.command()(explain)
app.command()(backtest)
app.command()(train)
app.command()(evaluate)
app.command()(export)
app.add_typer(alerts, name="alerts")


def main() -> None:
    try:
        app(prog_name="bitesurv")
    except InputError as error:
        stderr.print(f"Error: {error}")
        sys.exit(2)
    except IncompleteError as error:
        stderr.print(f"Incomplete: {error}")
        sys.exit(1)
