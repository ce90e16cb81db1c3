"""Whether the feed has stopped."""

from datetime import date

from bitesurv.surveillance.workspace import Workspace


def stale_warning(workspace: Workspace, today: date) -> str | None:
    """It names a period and not a day, which could be one person's."""
    newest = workspace.value(
        "select max(day) from (select observed_on as day from encounters where left_off is null "
        "union all select collected_on from record_traps)"
    )
    if newest is None or (today - newest).days <= workspace.settings.surveillance.stale_after_days:
        return None
    start: date = workspace.value("select start_of(period_of(?::date))", newest)
    weekly = workspace.calendar.unit == "week"
    period = f"the week of {start.day} {start:%B %Y}" if weekly else f"{start:%B %Y}"
    return f"The newest data are from {period}. Since then data are missing, which is not low risk."
