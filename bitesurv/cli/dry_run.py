"""What `bitesurv run --dry-run` prints."""

from collections import Counter
from typing import TYPE_CHECKING

from bitesurv.cli.common import stdout

if TYPE_CHECKING:
    from bitesurv.intake import Intake
    from bitesurv.settings.downloads import DownloadSettings

_SHOWN_OF_A_KIND = 20


def print_intake(intake: "Intake", downloads: "DownloadSettings | None" = None) -> None:
    from bitesurv.intake.preview import preview
    from bitesurv.settings.downloads import DownloadSettings

    for reading in intake.readings:
        seen = preview(reading, downloads or DownloadSettings())
        stdout.print(reading.name, style="bold")
        stdout.print(f"  Read as      {reading.form}")
        if reading.headers:
            columns = (
                name if header == name else f"{name} (from {header!r})"
                for name, header in reading.headers.items()
            )
            stdout.print(f"  Columns      {', '.join(columns)}")
        stdout.print(f"  Submissions  {_tally(seen.counts)}")
        if seen.labels:
            stdout.print(f"  Labelled     {_tally(seen.labels)}")
        if seen.days:
            stdout.print(f"  Dates        {seen.days[0]} to {seen.days[1]}")
        for note in reading.notes:
            stdout.print(f"  Note         {note}")
        for kind, faults in seen.faults.items():
            stdout.print(f"  Where {kind} ({len(faults):,}):", style="yellow")
            for fault in faults[:_SHOWN_OF_A_KIND]:
                stdout.print(f"    {fault}")
            if len(faults) > _SHOWN_OF_A_KIND:
                stdout.print(f"    and {len(faults) - _SHOWN_OF_A_KIND:,} more")
        if not seen.faults:
            stdout.print("  Nothing is wrong.")
    stdout.print("This was a dry run: no photo was read or fetched, and nothing was stored.")


def _tally(counts: Counter[str]) -> str:
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    return f"{counts.total():,}: {parts}" if len(counts) > 1 else parts or "none"
