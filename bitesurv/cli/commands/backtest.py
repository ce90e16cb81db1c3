"""`bitesurv backtest`."""

from dataclasses import asdict
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from bitesurv.cli.commands.sql import PrintFormat, print_json, print_rows
from bitesurv.cli.common import OverrideOption, stderr, stdout
from bitesurv.errors import InputError

if TYPE_CHECKING:
    from bitesurv.surveillance.backtest.comparison import Backtest, Comparison


class Against(StrEnum):
    TRAPS = "traps"
    CASES = "cases"


def backtest(
    store: Annotated[
        str | None, typer.Option(metavar="DIR", help="The store. Traps alone need only --config.")
    ] = None,
    config: OverrideOption = None,
    disease: Annotated[str | None, typer.Option(help="Where several have outcomes.")] = None,
    against: Annotated[Against | None, typer.Option(help="Where there are both.")] = None,
    horizon: Annotated[int, typer.Option(min=1, max=11, help="Periods until the outcome.")] = 2,
    fit_until: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="Fit the weights up to this day, and test after."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Replay a history as it was known, and compare the score with later outcomes."""
    from bitesurv.store.opening import read_store
    from bitesurv.store.settings import settings_for_call
    from bitesurv.surveillance.backtest.comparison import BacktestOptions, run_backtest

    if store is None and config is None:
        raise InputError("Give --store, or --config with a table of traps, or both.")
    opened = read_store(store) if store else None
    result = run_backtest(
        opened,
        settings_for_call(opened, config, stderr.print) if config else None,
        BacktestOptions(
            disease, against and against.value, horizon, fit_until and fit_until.date()
        ),
    )
    if as_json:
        print_json(asdict(result))
    else:
        print_backtest(result)


def print_backtest(result: "Backtest") -> None:
    if result.comparison:
        _print_comparison(result.comparison, result.unit)
    else:
        stdout.print("There are no trap results or cases to compare the score with.\n")
    rates = [
        (kind, n, f"{n / max(result.region_years, 1):.2f}") for kind, n in result.alerts.items()
    ]
    stdout.print(f"Alerts in {result.region_years:,} region-years, {result.retracted:,} retracted")
    print_rows(["kind", "alerts", "per region-year"], rates, PrintFormat.TABLE)
    stdout.print(
        f"\n{result.live_periods:,} {result.unit}s were replayed by when their reports arrived. "
        "Loaded history and your tables count as known on their own dates."
    )


def _print_comparison(found: "Comparison", unit: str) -> None:
    outcome = "the share of positive pools" if found.against == "traps" else "incidence"
    stdout.print(
        f"{found.disease}: Spearman correlation with {outcome} {found.horizon} {unit}s later, "
        f"over {found.pairs:,} region-{unit}s (95% block-bootstrap intervals)"
    )
    ranged = "{:.2f} ({:.2f} to {:.2f})".format
    skill = [
        (
            name,
            ranged(s.spearman, s.low, s.high),
            "" if name == "score" else ranged(*s.score_leads_by),
        )
        for name, s in found.skill.items()
    ]
    print_rows(["predictor", "correlation", "the score leads by"], skill, PrintFormat.TABLE)
    stdout.print()
    years = [
        (year, row["pairs"], *(f"{row[name]:.2f}" for name in found.skill))
        for year, row in found.by_year.items()
    ]
    print_rows(["year", "pairs", *found.skill], years, PrintFormat.TABLE)
    weights = ", ".join(f"{name} = {value:g}" for name, value in found.weights.items())
    stdout.print(f"\nWeights, for [surveillance.score]: {weights}\n")
