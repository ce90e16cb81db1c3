"""This module carries the alerts over to new settings or regions, so that the change itself is not
sent as news.

The alerts are worked out twice on the same reports: by the old rules, and then by the new ones.
Whatever differs is due to the change alone. Reports that come later raise alerts as usual.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from bitesurv.settings import Settings
from bitesurv.store.record.alert_schemas import ALERT_EVENTS
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import REGIONS
from bitesurv.store.record.schemas import SETTINGS
from bitesurv.store.record.table import RecordTable
from bitesurv.store.settings import settings_row
from bitesurv.surveillance.alerts.ledger import Event, NewRules, latest_events, ledger_for
from bitesurv.surveillance.alerts.signals import Episode, find_episodes
from bitesurv.surveillance.analysis import analysis_of

_ALERT_RULES = {
    *("false_alerts_per_period", "min_unusual_reports", "farrington_after_years", "quiet_weeks"),
    *("current_weeks", "watched_taxa", "min_reports_before_introduction"),
}
_IRRELEVANT_TO_ALERTS = {
    **dict.fromkeys(("tables", "hotspots", "clusters", "stale_after_days"), True),
    "regions": {"file", "layer", "name_column", "code_column", "area_column", "population_column"},
}

# This query gives the kind and subject of each open alert that still waits to be sent.
_UNSENT = """
    select distinct kind, coalesce(disease, taxon)
    from alerts
    where status = 'open' and delivered_at is null and alert_id not in (
        select alert_id from alert_events group by alert_id having arg_max(silent, revision)
    )
"""


@dataclass(frozen=True)
class AlertRules:
    """The settings and tables that the alerts are worked out with, apart from the reports."""

    settings: Settings
    tables: Mapping[RecordTable, pa.Table]
    """These regions and user's tables stand in for the store's. Any others come from the store."""


def regions_differ(before: AlertRules, after: AlertRules) -> bool:
    """Says whether the two sets of rules count reports in different regions.

    Rules have a table of regions only while it is being replaced, so having one is a difference.
    """
    old, new = (rules.settings.surveillance.regions for rules in (before, after))
    return old.h3_resolution != new.h3_resolution or REGIONS in {*before.tables, *after.tables}


def carried_over_alerts(store: Store, before: AlertRules, after: AlertRules) -> pa.Table:
    """Returns the alert events that lead from one set of rules to the other.

    The change of rules retracts no alert. An alert that only other regions or periods open is not
    sent. One that a new threshold opens is sent, since the user has asked for it.
    """
    has_new_regions_or_period = regions_differ(before, after) or (
        before.settings.surveillance.period != after.settings.surveillance.period
    )
    if not has_new_regions_or_period and _settings_behind_alerts(
        before.settings
    ) == _settings_behind_alerts(after.settings):
        return ALERT_EVENTS.rows([])

    with analysis_of(store, _as_tables(store, before)) as analysis:
        pending = analysis.workspace.table("from new_alert_events")
        so_far = {ALERT_EVENTS: analysis.workspace.table("from alert_events")}
        unsent = set(analysis.workspace.execute(_UNSENT).fetchall())

    def is_news(episode: Episode) -> bool:
        """Says whether an alert that the new rules open for this episode is to be sent."""
        return not has_new_regions_or_period or (episode.kind, episode.subject) in unsent

    with analysis_of(store, _as_tables(store, after) | so_far) as analysis:
        workspace = analysis.workspace
        new_rules = NewRules(is_news, workspace.calendar.years(1), has_new_data=False)
        events = ledger_for(workspace, new_rules).new_events(
            find_episodes(workspace), latest_events(workspace)
        )
    events = _with_alerts_moved(events)
    return pa.concat_tables([pending.cast(ALERT_EVENTS.schema), ALERT_EVENTS.rows(events)])


def _with_alerts_moved(events: list[Event]) -> list[Event]:
    """Returns the events, with an alert moved where it ends and just one like it begins elsewhere.

    The moved alert keeps its id, so those who were told of it also hear if later data retract it.
    """
    alike = defaultdict(list)
    for event in events:
        alike[event["kind"], event["taxon"], event["disease"], event["period_start"]].append(event)
    moved = []
    for group in alike.values():
        group.sort(key=lambda event: event["event"] != "superseded")
        if [event["event"] for event in group] == ["superseded", "raised"]:
            ended, raised = group
            place = {name: raised[name] for name in ("region", "message", "notify")}
            moved.append(ended | place | {"event": "updated", "episode_start": None})
        else:
            moved += group
    return moved


def _settings_behind_alerts(settings: Settings) -> tuple[object, ...]:
    """Returns the values of the settings that can change which alerts are raised."""
    return (
        settings.surveillance.model_dump(exclude=_IRRELEVANT_TO_ALERTS),  # type: ignore[arg-type]
        settings.alerts.model_dump(include=_ALERT_RULES),
        settings.report.min_area_km2,
    )


def _as_tables(store: Store, rules: AlertRules) -> dict[RecordTable, pa.Table]:
    """Returns the rules as tables of the record, to stand in for the store's during an analysis."""
    return {**rules.tables, SETTINGS: settings_row(store, rules.settings)}
