"""The `bitesurv status` command shows how a store's recent runs went."""

import shlex
from dataclasses import asdict
from enum import StrEnum
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bitesurv.cli.commands.sql import PrintFormat, print_json, print_rows
from bitesurv.cli.common import StoreOption, counted, stdout

if TYPE_CHECKING:
    from bitesurv.maintenance.status import Status

_CHANGES = ("new", "corrected", "unchanged", "ambiguous")


class StatusFormat(StrEnum):
    TABLE = "table"
    JSON = "json"


def status(
    store: StoreOption,
    last: Annotated[int, typer.Option(min=1, help="How many runs to show.")] = 10,
    form: Annotated[
        StatusFormat, typer.Option("--format", help="JSON is for monitoring.")
    ] = StatusFormat.TABLE,
) -> None:
    """Show how the last runs went, and whether anything needs attention.

    It compares the shares of rejected and uncertain photos with the median of up to 30 earlier
    nights. A share is unusual if it is at least ten points and three standard errors away.

    Example: bitesurv status --store store
    """
    from bitesurv.maintenance.status import store_status

    found = store_status(store, last)
    if form is StatusFormat.JSON:
        print_json(asdict(found))
        return
    columns = ["run", "status", "seconds", *_CHANGES, "input"]
    print_rows(columns, map(_run_cells, found.runs), PrintFormat.TABLE)
    stdout.print()
    for run in found.runs:
        if run["status"] == "failed":
            stdout.print(f"Run {run['run_id']} failed: {run['error']}")
    if found.tables_behind:
        stdout.print(found.tables_behind)
    stdout.print(_newest_report_line(found))
    unsent = ", since no webhook or mail is set up" if not found.alert_channels else ""
    waiting = found.undelivered_alerts
    stdout.print(f"Undelivered alerts: {waiting:,}{unsent if waiting else ''}")
    for missing in found.missing_secrets:
        stdout.print(f"  Alerts can't be sent from here: {missing}.")
    if not found.drift:
        stdout.print("Drift: no run has brought photos yet")
    for kind, drift in found.drift.items():
        usual = (
            "with no earlier night to compare"
            if drift.usual is None
            else f"usually {drift.usual:.0%}"
        )
        photos = counted(drift.photos, "new photo")
        warning = ". That is unusual: look at them." if drift.is_unusual else ""
        stdout.print(
            f"{kind.capitalize()}: {drift.share:.0%} of the last {photos}, {usual}{warning}"
        )
    if models := found.models:
        if found.drift or models.audited:
            stdout.print(models.accuracy_in_words())
        for subject in models.ready_to_train:
            stdout.print(models.training_in_words(subject))
            stdout.print(f"  bitesurv train {shlex.quote(store)} --subject {subject} --out DIR")


def _run_cells(run: dict[str, Any]) -> list[object]:
    """Returns a run's row in the table of runs: its id, status, seconds, counts and input."""
    names = [given["path"] for given in run["inputs"] or () if given["role"] == "submissions"]
    only_settings = run["night"] is not None and run["submissions"] is None
    first = PurePath(names[0]).name if names else "new settings" if only_settings else ""
    counts = [run[f"{kind}_reports"] for kind in _CHANGES]
    seconds = None if run["seconds"] is None else round(run["seconds"])
    return [
        run["run_id"],
        run["status"],
        *("" if number is None else number for number in (seconds, *counts)),
        f"{first} and {len(names) - 1:,} more" if len(names) > 1 else first,
    ]


def _newest_report_line(found: "Status") -> str:
    """Returns the line that says how old the newest report on the map is."""
    feed = found.feed
    if feed.age_days is None:
        return "Newest report on the map: none yet"
    return (
        f"Newest report on the map: {feed.newest_observation}, "
        f"{counted(feed.age_days, 'day')} ago{'. That is stale.' if feed.is_stale else ''}"
    )
