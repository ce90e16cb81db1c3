"""Finds the periods on the report's slider, the one that the report is about, and how old each
feed's newest data are."""

from dataclasses import dataclass
from datetime import date
from itertools import dropwhile
from typing import Any

from bitesurv.language.words import Words
from bitesurv.surveillance.workspace import Workspace

Row = dict[str, Any]

SCORING_FEEDS = {"insects", "traps"}


@dataclass(frozen=True)
class FeedTimeline:
    """How recent one feed's data are, and the warning to show if it has stopped."""

    id: str
    name: str
    newest: str
    """The feed's newest period, in words. The exact day could give one person's report away."""
    is_stale: bool
    warning: str


def periods_shown(workspace: Workspace) -> list[Row]:
    """Returns the periods on the slider, the oldest first. Each row lists the `feeds` that brought
    anything in its period."""
    rows = workspace.rows(
        "select period, name, period_start as start, period_end as end, provisional, "
        "model_changed as modelChanged, coalesce(feeds, []) as feeds, "
        "encounters is null and feeds is null as is_empty from periods left join "
        "(select period, list(feed order by feed) as feeds from feed_periods group by period) "
        "using (period) qualify period > max(period) over () - ? order by period",
        workspace.calendar.periods(workspace.settings.report.history_weeks),
    )
    # Empty periods at the start are dropped. They follow a single stray early date.
    if shown := list(dropwhile(lambda row: row["is_empty"], rows)):
        return shown
    # Without any report there may still be cases to show, so the slider gets one period.
    return workspace.rows(
        "select period_of(least(max(last_day), getvariable('today'))) as period, '' as name, "
        "start_of(period) as start, start_of(period + 1) - 1 as end, false as provisional, "
        "[] as feeds from record_cases"
    )


def scoring_positions(periods: list[Row]) -> list[int]:
    """Returns the positions of the periods that can have scores, which are those with insect
    reports or trap results."""
    return [at for at, period in enumerate(periods) if SCORING_FEEDS.intersection(period["feeds"])]


def current_position(workspace: Workspace, periods: list[Row]) -> int:
    """Returns the position of the period that the report is about: the newest that can have scores,
    unless that has only begun."""
    *earlier, newest = scoring_positions(periods) or [len(periods) - 1]
    return earlier[-1] if earlier and workspace.value("from just_begun") else newest


def is_first_year(workspace: Workspace) -> bool:
    """Says whether the score still has to guess the season, and has no temperatures to help it."""
    periods = workspace.value(
        "select max(period) - min(period) from feed_periods where feed = 'insects'"
    )
    is_new = periods is not None and periods < workspace.calendar.years(1)
    return is_new and not workspace.value("select count(*) from record_temperatures")


def list_feeds(workspace: Workspace, words: Words, today: date) -> list[FeedTimeline]:
    """Returns each feed that has data, and says whether it has stopped. Bites and breeding sites
    may be rare, so they count as stale only if the store has no other feed."""
    _ = words.gettext
    names = {
        "insects": _("Insect reports"),
        "traps": _("Trap results"),
        "bite": _("Bites"),
        "breeding_site": _("Breeding sites"),
    }
    rows = workspace.rows(
        "select feed, max(newest_on) as day, start_of(max(period)) as start from feed_periods "
        "group by feed order by list_position(?, feed)",
        list(names),
    )
    watched = SCORING_FEEDS.intersection(row["feed"] for row in rows) or set(names)
    limit, feeds = workspace.settings.surveillance.stale_after_days, []
    for row in rows:
        name, newest = names[row["feed"]], words.day(row["start"], "yMMMM")
        if workspace.calendar.unit == "week":
            newest = _("the week of %(day)s", day=words.day(row["start"]))
        warning = _(
            "%(feed)s end with %(period)s. Since then they are missing, which is not low risk.",
            feed=name,
            period=newest,
        )
        is_stale = row["feed"] in watched and (today - row["day"]).days > limit
        feeds.append(FeedTimeline(row["feed"], name, newest, is_stale, warning))
    return feeds


def stale_feeds(workspace: Workspace, words: Words) -> list[FeedTimeline]:
    """Returns the feeds that a page warns of. Drawn data are never stale."""
    feeds = (
        [] if workspace.settings.report.drawn_data else list_feeds(workspace, words, date.today())
    )
    return [feed for feed in feeds if feed.is_stale]
