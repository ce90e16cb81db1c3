"""This module keeps each alert's history as a list of events: it raises, closes, retracts,
reinstates and acknowledges alerts.

An episode is a stretch of periods in which today's data show something of note in a region, such as
a high risk. Episodes are found anew each night, while alerts are stored, so the two are matched.
"""

import hashlib
import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pyarrow as pa

from bitesurv.clock import utc_now
from bitesurv.errors import InputError
from bitesurv.sql_graph.relations import Columns
from bitesurv.store.record.alert_schemas import ACKNOWLEDGEMENTS, ALERT_EVENTS
from bitesurv.store.record.commits import Store
from bitesurv.surveillance.alerts.signals import (
    HIGH_RISK,
    INTRODUCED,
    LOCAL_CASES,
    Episode,
    find_episodes,
)
from bitesurv.surveillance.workspace import Workspace

Event = dict[str, Any]
"""This is a row of `ALERT_EVENTS`. Its `notify` says whether the alert is open.

`latest_events` adds `period`, the number of the episode's first period, and the taxon's `label`.
"""

UPGRADED = "upgraded"
"""This is the id and event of the row that marks an earlier release's alerts as taken over."""
RULES = 2
"""This is that row's revision. Raise it when a release changes which alerts are raised, and have
`earlier_release_runs.sql` recognise the runs before it."""

ENDED = ("retracted", "superseded")


@dataclass(frozen=True)
class NewRules:
    """Tells the ledger that a release or a setting has changed the rules for alerts.

    An alert that opens only because of that change is listed, but is not sent.
    """

    is_news: Callable[[Episode], bool]
    """This says whether an episode that has no alert yet is to be sent all the same."""
    periods_a_year: int
    has_new_data: bool = True
    """If this is false, no alert can have been proved wrong, so none is retracted."""


@dataclass(frozen=True)
class Ledger:
    """Pairs each alert with one of today's episodes, and makes events for what has changed."""

    quiet: int
    """An episode that starts up to this many periods after an alert's own still belongs to it."""
    now: datetime
    doubted: Collection[str] = ()
    """These alerts were raised by a run that has been undone. Each stands only if an episode could
    raise it anew."""
    new_rules: NewRules | None = None

    def new_events(self, episodes: Iterable[Episode], latest: Iterable[Event]) -> list[Event]:
        """Returns the events that bring the alerts up to date with today's episodes.

        `latest` has each alert's last event.
        """
        by_place: dict[tuple[str, str], tuple[list[Episode], list[Event]]]
        by_place = defaultdict(lambda: ([], []))
        for episode in sorted(episodes, key=lambda episode: (episode.first or 0, episode.subject)):
            by_place[episode.kind, episode.region][0].append(episode)
        # Where two alerts come to share an episode, the first in this order stays open.
        for alert in sorted(
            latest, key=lambda a: (not a["notify"], a["period"] or 0, a["alert_id"])
        ):
            by_place[alert["kind"], alert["region"]][1].append(alert)
        return [event for place in by_place.values() for event in self._events_in_region(*place)]

    def _events_in_region(
        self, episodes: Sequence[Episode], alerts: Sequence[Event]
    ) -> Iterator[Event]:
        """Yields the new events for the alerts and episodes of one kind in one region.

        Each alert is updated to match its episode, or ended if it has none. An episode that
        warrants an alert and has none raises one, or reinstates one that had ended.
        """
        standing = [alert for alert in alerts if alert["event"] not in ENDED]
        episode_by_alert = {
            alert["alert_id"]: self.episode_of(alert, episodes) for alert in standing
        }
        for alert in reversed(standing):
            free = (e for e in episodes if e.message and e not in episode_by_alert.values())
            if successor := next(
                (e for e in free if self._takes_over(e, alert, episode_by_alert)), None
            ):
                episode_by_alert[alert["alert_id"]] = successor

        alerted: set[Episode] = set()
        for alert in standing:
            if episode := episode_by_alert[alert["alert_id"]]:
                yield from self._events_to_match(alert, episode, is_duplicate=episode in alerted)
                alerted.add(episode)
            else:
                yield self._ending_event(alert)

        ended = [alert for alert in alerts if alert["event"] in ENDED]
        taken = {alert["alert_id"] for alert in alerts}
        for episode in episodes:
            if episode.message and episode not in alerted:
                before = next(
                    (
                        a
                        for a in ended
                        if _has_same_subject(a, episode)
                        and _is_near_in_time(a, episode, periods_before=1)
                    ),
                    None,
                )
                if before:
                    ended.remove(before)
                yield self._raising_event(episode, before, taken)

    def episode_of(self, alert: Event, episodes: Sequence[Episode]) -> Episode | None:
        """Returns the episode that an alert belongs to, among those of its kind and region, or
        None.

        An episode that could raise the alert is preferred to a weaker one, and then the earliest.
        """
        fitting = [
            episode
            for episode in episodes
            if _has_same_subject(alert, episode)
            and _is_near_in_time(
                alert, episode, self.quiet if episode.message or _is_arrival(alert) else 1
            )
            and (episode.message or alert["alert_id"] not in self.doubted)
        ]
        return min(fitting, key=lambda episode: not episode.message, default=None)

    def _takes_over(
        self, episode: Episode, alert: Event, episode_by_alert: Mapping[str, Episode | None]
    ) -> bool:
        """Says whether an episode without an alert takes this one over and raises no other."""
        own_episode = episode_by_alert[alert["alert_id"]]
        if own_episode and own_episode.message:
            return False
        if _is_arrival(alert):
            if episode.renames == alert["taxon"]:
                # The alert was for a genus, whose species has now been named.
                return bool(own_episode and _starts_during(own_episode, episode))
            # If a species' name has been taken back, its alert passes to the bare label.
            is_bare = episode.taxon == alert["label"]
            return not own_episode and is_bare and _is_near_in_time(alert, episode, self.quiet)
        # A new score may find the season's high level months later than the old one did.
        return bool(
            self.new_rules
            and alert["kind"] == HIGH_RISK
            and _has_same_subject(alert, episode)
            and episode.stays_open
            and self._is_silent(episode)
            and _is_near_in_time(alert, episode, self.new_rules.periods_a_year // 2)
        )

    def _events_to_match(
        self, alert: Event, episode: Episode, is_duplicate: bool
    ) -> Iterator[Event]:
        """Yields the event, if any, that reopens, closes or updates an alert to match its episode.

        `is_duplicate` means that another alert has this episode already, so this one can't be open.
        """
        may_open = episode.opens and episode.message is not None
        is_open = not is_duplicate and (episode.stays_open if alert["notify"] else may_open)
        changes: Event = {}
        if not _has_same_subject(alert, episode):
            changes = {"taxon": episode.taxon, "message": episode.message}
        elif is_open and (not alert["notify"] or alert["kind"] == LOCAL_CASES):
            changes = {"message": episode.message}
        if not _is_near_in_time(alert, episode, self.quiet) or not _has_same_subject(
            alert, episode
        ):
            changes["episode_start"] = episode.period_start

        if is_open and not alert["notify"]:
            changes["silent"] = alert["silent"] or self._is_silent(episode)
            yield self._next_event(alert, "reopened") | changes | {"notify": True}
        elif alert["notify"] and not is_open:
            yield self._next_event(alert, "closed") | changes | {"notify": False}
        elif alert | changes != alert:
            yield self._next_event(alert, "updated") | changes

    def _ending_event(self, alert: Event) -> Event:
        """Returns the event that ends an alert that has no episode any more.

        The alert is retracted, unless only a change of rules ended it. It was right by the old
        rules, so it is then superseded.
        """
        may_be_wrong = _is_arrival(alert) or alert["alert_id"] in self.doubted
        if self.new_rules and not (may_be_wrong and self.new_rules.has_new_data):
            return self._next_event(alert, "superseded") | {"notify": False}
        return self._next_event(alert, "retracted")

    def _raising_event(self, episode: Episode, before: Event | None, taken: set[str]) -> Event:
        """Returns the event that raises an episode's alert, or reinstates the ended one `before`.

        A new alert's id is added to `taken`.
        """
        if before:
            event = self._next_event(before, "reinstated")
        else:
            alert_id = free_alert_id(episode, taken)
            taken.add(alert_id)
            event = self._next_event({"alert_id": alert_id, "revision": 0}, "raised")
        return event | {
            "kind": episode.kind,
            "region": episode.region,
            "period_start": episode.period_start,
            "episode_start": None,
            "taxon": episode.taxon,
            "disease": episode.disease,
            "message": episode.message,
            "notify": episode.opens,
            "silent": episode.opens and self._is_silent(episode),
        }

    def _is_silent(self, episode: Episode) -> bool:
        """Says whether an episode's alert is listed but not sent, since new rules caused it."""
        return self.new_rules is not None and not self.new_rules.is_news(episode)

    def _next_event(self, before: Event, event: str) -> Event:
        """Returns an alert's last event again as its next revision, with a new name and time."""
        return before | {
            "revision": before["revision"] + 1,
            "event": event,
            "happened_at": self.now,
        }


def _is_arrival(alert: Event) -> bool:
    """Says whether an alert is about a taxon's introduction to a region."""
    return bool(alert["kind"] == INTRODUCED)


def _has_same_subject(alert: Event, episode: Episode) -> bool:
    """Says whether an episode is about the alert's disease or, if it has none, its taxon."""
    return (alert["disease"] or alert["taxon"]) in (episode.subject, *episode.subjects)


def _is_near_in_time(alert: Event, episode: Episode, periods_before: int) -> bool:
    """Says whether an alert's period is close enough to an episode for them to be the same.

    Late reports and corrected dates move an episode. So the alert may lie up to `periods_before`
    periods before it, or one period after it. Without a date, they always match.
    """
    if alert["period"] is None or episode.first is None or episode.last is None:
        return True
    return bool(episode.first - periods_before <= alert["period"] <= episode.last + 1)


def _starts_during(episode: Episode, candidate: Episode) -> bool:
    """Says whether `candidate` starts during `episode`. It is taken to, if either has no date."""
    if episode.first is None or episode.last is None or candidate.first is None:
        return True
    return episode.first <= candidate.first <= episode.last


def free_alert_id(episode: Episode, taken: Collection[str]) -> str:
    """Returns an id for an episode's alert: a hash of its kind, region, subject and first period.

    That id may be taken by an alert that began then and has moved to another episode. The hash is
    then varied until it is free.
    """
    identity = [episode.kind, episode.region, episode.subject, str(episode.period_start)]
    digests = (
        hashlib.sha256(json.dumps(identity + ["again"] * repeats).encode()).hexdigest()[:12]
        for repeats in itertools.count()
    )
    return next(digest for digest in digests if digest not in taken)


def latest_events(workspace: Workspace) -> list[Event]:
    """Returns the last event of each alert in the record."""
    return workspace.rows(
        "select alerts.*, period_of(coalesce(episode_start, period_start)) as period, label "
        "from record_alert_events as alerts left join taxon_list using (taxon) where event != ? "
        "qualify row_number() over (partition by alert_id order by revision desc) = 1",
        UPGRADED,
    )


def ledger_for(workspace: Workspace, new_rules: NewRules | None = None) -> Ledger:
    """Returns a `Ledger` with the workspace's settings, and its alerts from undone runs."""
    return Ledger(
        workspace.calendar.periods(workspace.settings.alerts.quiet_weeks),
        utc_now(),
        {row["alert_id"] for row in workspace.rows("from doubted_alerts")},
        new_rules,
    )


def update_alerts(workspace: Workspace) -> dict[str, Columns]:
    """Brings the alerts up to date with the data, and returns two relations for the SQL graph.

    `alert_events` has every event of every alert, and `new_alert_events` those that the record does
    not have yet.
    """
    recorded = workspace.table("from record_alert_events").select(ALERT_EVENTS.schema.names)
    ledger = ledger_for(workspace, _rules_after_upgrade(workspace))
    changes = ledger.new_events(find_episodes(workspace), latest_events(workspace))
    if ledger.new_rules:
        mark = dict.fromkeys(("alert_id", "event"), UPGRADED)
        changes.append(mark | {"revision": RULES, "notify": False, "happened_at": ledger.now})
    events = ALERT_EVENTS.rows(changes)
    all_events = pa.concat_tables([recorded.cast(ALERT_EVENTS.schema), events])
    return {"alert_events": all_events, "new_alert_events": events}


def _rules_after_upgrade(workspace: Workspace) -> NewRules | None:
    """Returns `NewRules` if this is the first publishing since a release with other rules."""
    is_done = workspace.value(
        "select count(*) from record_alert_events where event = ? and revision = ?", UPGRADED, RULES
    )
    if is_done or not workspace.value("select count(*) from earlier_release_runs"):
        return None
    news = set(workspace.execute("select kind, region, period from news_since_upgrade").fetchall())
    return NewRules(
        lambda episode: (episode.kind, episode.region, episode.first) in news,
        workspace.calendar.years(1),
    )


def acknowledge(store: Store, alert_ids: Sequence[str], by: str, note: str | None) -> None:
    """Records that someone has seen these alerts. The tables show it once they are rebuilt."""
    known = set(store.read(ALERT_EVENTS, ["alert_id"])["alert_id"].to_pylist()) - {UPGRADED}
    if unknown := [alert_id for alert_id in alert_ids if alert_id not in known]:
        raise InputError(
            f"There is no alert {unknown[0]!r}. `bitesurv alerts list` shows their ids."
        )
    now = utc_now()
    shared = {"acknowledged_by": by, "note": note, "acknowledged_at": now}
    rows = ACKNOWLEDGEMENTS.rows({"alert_id": alert_id, **shared} for alert_id in alert_ids)
    store.commit({ACKNOWLEDGEMENTS: rows})
