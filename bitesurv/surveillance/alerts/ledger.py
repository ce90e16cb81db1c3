"""An alert's life: raising, closing, retracting, reinstating and acknowledging it."""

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
"""A row of `ALERT_EVENTS`. The ledger also reads `period`: the number of its episode's first."""

UPGRADED = "upgraded"
"""The id and event of the row that says that an earlier release's alerts were taken over."""

ENDED = ("retracted", "superseded")


@dataclass(frozen=True)
class NewRules:
    """A release or a setting has changed the rules. What only that changes is not sent."""

    is_news: Callable[[Episode], bool]
    """Whether an episode that has no alert yet is to be sent all the same."""
    periods_a_year: int
    has_new_data: bool = True
    """If not, no alert can have been proved wrong, so none is retracted."""


@dataclass(frozen=True)
class Ledger:
    """Pairs each alert with one of today's episodes, and records what has changed."""

    quiet: int
    """An episode that starts up to this many periods after an alert's is the same one."""
    now: datetime
    doubted: Collection[str] = ()
    """Alerts that an undone run raised. Only an episode that could raise one keeps it standing."""
    new_rules: NewRules | None = None

    def new_events(self, episodes: Iterable[Episode], latest: Iterable[Event]) -> list[Event]:
        """`latest` has each alert's last event."""
        by_place: dict[tuple[str, str], tuple[list[Episode], list[Event]]]
        by_place = defaultdict(lambda: ([], []))
        for episode in sorted(episodes, key=lambda episode: (episode.first or 0, episode.subject)):
            by_place[episode.kind, episode.region][0].append(episode)
        # Where two alerts come to share an episode, the first in this order stays open.
        for alert in sorted(
            latest, key=lambda a: (not a["notify"], a["period"] or 0, a["alert_id"])
        ):
            by_place[alert["kind"], alert["region"]][1].append(alert)
        return [event for place in by_place.values() for event in self._changes(*place)]

    def _changes(self, episodes: Sequence[Episode], alerts: Sequence[Event]) -> Iterator[Event]:
        standing = [alert for alert in alerts if alert["event"] not in ENDED]
        own = {alert["alert_id"]: self.episode_of(alert, episodes) for alert in standing}
        for alert in reversed(standing):
            free = (e for e in episodes if e.message and e not in own.values())
            if heir := next((e for e in free if self._inherits(e, alert, own)), None):
                own[alert["alert_id"]] = heir

        alerted: set[Episode] = set()
        for alert in standing:
            if episode := own[alert["alert_id"]]:
                yield from self._follow(alert, episode, is_second=episode in alerted)
                alerted.add(episode)
            else:
                yield self._end(alert)

        ended = [alert for alert in alerts if alert["event"] in ENDED]
        taken = {alert["alert_id"] for alert in alerts}
        for episode in episodes:
            if episode.message and episode not in alerted:
                before = next(
                    (a for a in ended if _is_of(a, episode) and _near(a, episode, 1)), None
                )
                if before:
                    ended.remove(before)
                yield self._raise(episode, before, taken)

    def episode_of(self, alert: Event, episodes: Sequence[Episode]) -> Episode | None:
        """An alert's own, among the episodes of its kind and region.

        One that could raise it comes before a weaker one, and then the earliest.
        """
        fitting = [
            episode
            for episode in episodes
            if _is_of(alert, episode)
            and _near(alert, episode, self.quiet if episode.message or _is_arrival(alert) else 1)
            and (episode.message or alert["alert_id"] not in self.doubted)
        ]
        return min(fitting, key=lambda episode: not episode.message, default=None)

    def _inherits(self, episode: Episode, alert: Event, own: Mapping[str, Episode | None]) -> bool:
        """Whether an episode without an alert takes this one over, in place of raising another."""
        held = own[alert["alert_id"]]
        if held and held.message:
            return False
        if _is_arrival(alert):
            if episode.renames == alert["taxon"]:  # its species has been named
                return bool(held and _overlap(held, episode))
            # The name has been taken back, and the label stays.
            is_bare = episode.taxon == alert["label"]
            return not held and is_bare and _near(alert, episode, self.quiet)
        # A new score may find the season's high level months later than the old one did.
        return bool(
            self.new_rules
            and alert["kind"] == HIGH_RISK
            and _is_of(alert, episode)
            and episode.stays_open
            and self._is_silent(episode)
            and _near(alert, episode, self.new_rules.periods_a_year // 2)
        )

    def _follow(self, alert: Event, episode: Episode, is_second: bool) -> Iterator[Event]:
        may_open = episode.opens and episode.message is not None
        is_open = not is_second and (episode.stays_open if alert["notify"] else may_open)
        changes: Event = {}
        if not _is_of(alert, episode):
            changes = {"taxon": episode.taxon, "message": episode.message}
        elif is_open and (not alert["notify"] or alert["kind"] == LOCAL_CASES):
            changes = {"message": episode.message}
        if not _near(alert, episode, self.quiet) or not _is_of(alert, episode):
            changes["episode_start"] = episode.period_start

        if is_open and not alert["notify"]:
            changes["silent"] = alert["silent"] or self._is_silent(episode)
            yield self._next(alert, "reopened") | changes | {"notify": True}
        elif alert["notify"] and not is_open:
            yield self._next(alert, "closed") | changes | {"notify": False}
        elif alert | changes != alert:
            yield self._next(alert, "updated") | changes

    def _end(self, alert: Event) -> Event:
        """An alert of the old rules was right by those rules, so it is history and no mistake."""
        may_be_wrong = _is_arrival(alert) or alert["alert_id"] in self.doubted
        if self.new_rules and not (may_be_wrong and self.new_rules.has_new_data):
            return self._next(alert, "superseded") | {"notify": False}
        return self._next(alert, "retracted")

    def _raise(self, episode: Episode, before: Event | None, taken: set[str]) -> Event:
        if before:
            event = self._next(before, "reinstated")
        else:
            alert_id = free_alert_id(episode, taken)
            taken.add(alert_id)
            event = self._next({"alert_id": alert_id, "revision": 0}, "raised")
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
        return self.new_rules is not None and not self.new_rules.is_news(episode)

    def _next(self, before: Event, event: str) -> Event:
        return before | {
            "revision": before["revision"] + 1,
            "event": event,
            "happened_at": self.now,
        }


def _is_arrival(alert: Event) -> bool:
    return bool(alert["kind"] == INTRODUCED)


def _is_of(alert: Event, episode: Episode) -> bool:
    return (alert["disease"] or alert["taxon"]) in (episode.subject, *episode.subjects)


def _near(alert: Event, episode: Episode, periods_before: int) -> bool:
    """Late reports and corrected dates move an episode, and it is still the same."""
    if alert["period"] is None or episode.first is None or episode.last is None:
        return True
    return bool(episode.first - periods_before <= alert["period"] <= episode.last + 1)


def _overlap(one: Episode, other: Episode) -> bool:
    if one.first is None or one.last is None or other.first is None:
        return True
    return one.first <= other.first <= one.last


def free_alert_id(episode: Episode, taken: Collection[str]) -> str:
    """An episode's id. It is taken if an alert that began then has moved to another episode."""
    identity = [episode.kind, episode.region, episode.subject, str(episode.period_start)]
    digests = (
        hashlib.sha256(json.dumps(identity + ["again"] * repeats).encode()).hexdigest()[:12]
        for repeats in itertools.count()
    )
    return next(digest for digest in digests if digest not in taken)


def latest_events(workspace: Workspace) -> list[Event]:
    """The last event of each alert in the record."""
    return workspace.rows(
        "select alerts.*, period_of(coalesce(episode_start, period_start)) as period, label "
        "from record_alert_events as alerts left join taxon_list using (taxon) where event != ? "
        "qualify row_number() over (partition by alert_id order by revision desc) = 1",
        UPGRADED,
    )


def ledger_for(workspace: Workspace, new_rules: NewRules | None = None) -> Ledger:
    return Ledger(
        workspace.calendar.periods(workspace.settings.alerts.quiet_weeks),
        utc_now(),
        {row["alert_id"] for row in workspace.rows("from doubted_alerts")},
        new_rules,
    )


def update_alerts(workspace: Workspace) -> dict[str, Columns]:
    """Every event of every alert, and those among them that the record does not have yet."""
    recorded = workspace.table("from record_alert_events").select(ALERT_EVENTS.schema.names)
    ledger = ledger_for(workspace, _rules_after_upgrade(workspace))
    changes = ledger.new_events(find_episodes(workspace), latest_events(workspace))
    if ledger.new_rules:
        mark = dict.fromkeys(("alert_id", "event"), UPGRADED)
        changes.append(mark | {"revision": 1, "notify": False, "happened_at": ledger.now})
    events = ALERT_EVENTS.rows(changes)
    every = pa.concat_tables([recorded.cast(ALERT_EVENTS.schema), events])
    return {"alert_events": every, "new_alert_events": events}


def _rules_after_upgrade(workspace: Workspace) -> NewRules | None:
    """For the first publishing after release 0.4 or earlier."""
    is_done = workspace.value("select count(*) from record_alert_events where event = ?", UPGRADED)
    if is_done or not workspace.value("select count(*) from earlier_release_runs"):
        return None
    news = set(workspace.execute("select kind, region, period from news_since_upgrade").fetchall())
    return NewRules(
        lambda episode: (episode.kind, episode.region, episode.first) in news,
        workspace.calendar.years(1),
    )


def acknowledge(store: Store, alert_ids: Sequence[str], by: str, note: str | None) -> None:
    """The tables show it from the next publishing on."""
    known = set(store.read(ALERT_EVENTS, ["alert_id"])["alert_id"].to_pylist()) - {UPGRADED}
    if unknown := [alert_id for alert_id in alert_ids if alert_id not in known]:
        raise InputError(
            f"There is no alert {unknown[0]!r}. `bitesurv alerts list` shows their ids."
        )
    now = utc_now()
    shared = {"acknowledged_by": by, "note": note, "acknowledged_at": now}
    rows = ACKNOWLEDGEMENTS.rows({"alert_id": alert_id, **shared} for alert_id in alert_ids)
    store.commit({ACKNOWLEDGEMENTS: rows})
