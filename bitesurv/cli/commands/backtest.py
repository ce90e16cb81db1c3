"""The `bitesurv backtest` command measures how well the score and the outlook did in the past."""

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


class OutcomeTable(StrEnum):
    """The user's table whose outcomes the score is compared with."""

    TRAPS = "traps"
    CASES = "cases"


def backtest(
    store: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The store. To test on traps alone, --config is enough."),
    ] = None,
    config: OverrideOption = None,
    disease: Annotated[
        str | None, typer.Option(help="The disease to test, if several have outcomes.")
    ] = None,
    against: Annotated[
        OutcomeTable | None, typer.Option(help="The outcome to compare with, if there are both.")
    ] = None,
    horizon: Annotated[
        int,
        typer.Option(min=1, max=11, help="How many periods after the score the outcome is taken."),
    ] = 2,
    fit_until: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="Fit the weights up to this day, and test after."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Measure how well the score and the outlook would have done in your own past.

    Weeks since the store's first run are replayed with the reports and reviews that had arrived by
    then. Loaded history and your own tables count as known on their own dates.

    Example: bitesurv backtest --store store

    Example: bitesurv backtest --config traps.toml --fit-until 2015-12-31
    """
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
    """Prints a backtest's result: how well the score and the outlook did, and the alerts."""
    if result.comparison:
        _print_comparison(result.comparison, result.unit)
    else:
        stdout.print("There are no trap results or cases to compare the score with.\n")
    _print_outlook(result)
    rates = [
        (kind, n, f"{n / max(result.region_years, 1):.2f}") for kind, n in result.alerts.items()
    ]
    stdout.print(f"Alerts in {result.region_years:,} region-years, {result.retracted:,} retracted")
    print_rows(["kind", "alerts", "per region-year"], rates, PrintFormat.TABLE)
    stdout.print(
        f"\n{result.live_periods:,} {result.unit}s were replayed by when their reports arrived. "
        "Loaded history and your tables count as known on their own dates."
    )


def _print_outlook(result: "Backtest") -> None:
    """Prints the outlook's error as a share of each simple forecast's, and its intervals' cover."""
    if not result.outlook:
        stdout.print("No region has had enough reports to try the outlook on.\n")
        return
    stdout.print(
        "Outlook: its error (weighted interval score) over that of repeating earlier counts. "
        "Under 1, the outlook did better."
    )
    simple = f"last {result.unit}", f"last four {result.unit}s", "last year"
    rows = [
        (
            ", ".join(skill.diseases),
            f"{skill.forecasts:,}",
            *("no data" if share is None else f"{share:.2f}" for share in skill.against.values()),
            f"{skill.coverage:.1%}",
        )
        for skill in result.outlook
    ]
    heads = ["vectors of", "forecasts", *simple, "95% intervals held"]
    print_rows(heads, rows, PrintFormat.TABLE)
    stdout.print()


def _print_comparison(comparison: "Comparison", unit: str) -> None:
    """Prints how each predictor correlates with the outcome, also by year, and the weights."""
    outcome = "the share of positive pools" if comparison.against == "traps" else "incidence"
    stdout.print(
        f"{comparison.disease}: Spearman correlation with {outcome} "
        f"{comparison.horizon} {unit}s later, "
        f"over {comparison.pairs:,} region-{unit}s (95% block-bootstrap intervals)"
    )
    with_interval = "{:.2f} ({:.2f} to {:.2f})".format
    skill = [
        (
            name,
            with_interval(s.spearman, s.low, s.high),
            "" if name == "score" else with_interval(*s.score_leads_by),
        )
        for name, s in comparison.skill.items()
    ]
    print_rows(["predictor", "correlation", "the score leads by"], skill, PrintFormat.TABLE)
    stdout.print()
    years = [
        (year, row["pairs"], *(f"{row[name]:.2f}" for name in comparison.skill))
        for year, row in comparison.by_year.items()
    ]
    print_rows(["year", "pairs", *comparison.skill], years, PrintFormat.TABLE)
    weights = ", ".join(f"{name} = {value:g}" for name, value in comparison.weights.items())
    stdout.print(f"\nWeights, for [surveillance.score]: {weights}\n")
