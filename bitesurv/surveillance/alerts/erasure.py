"""This module removes from the alerts what they reveal of forgotten reports.

An alert about a small area is nearly an address with a date. So where a forgotten report lay, each
such alert is worded again from the remaining reports, or deleted if they would not raise it.
"""

from collections.abc import Iterator

import h3
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.settings import Settings
from bitesurv.store.privacy.erasure import replaced_by_night
from bitesurv.store.privacy.forget_plan import ForgetPlan
from bitesurv.store.record.alert_schemas import ALERT_EVENTS, ALERTING
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import REGIONS
from bitesurv.store.record.rows import each_row
from bitesurv.store.record.table import RecordTable
from bitesurv.store.settings import stored_settings
from bitesurv.surveillance.alerts.ledger import (
    ENDED,
    Event,
    free_alert_id,
    latest_events,
    ledger_for,
)
from bitesurv.surveillance.alerts.signals import LOCAL_CASES, find_episodes
from bitesurv.surveillance.analysis import analysis_of
from bitesurv.surveillance.regions.placing import place_points
from bitesurv.surveillance.regions.world import world_regions


def alerts_without(store: Store, plan: ForgetPlan) -> dict[RecordTable, pa.Table]:
    """Returns all rows that the tables of alerts are to have once the plan's reports are forgotten.

    Returns an empty dict if no alert can be affected.
    """
    events = store.read(ALERT_EVENTS).filter(pc.field("kind") != LOCAL_CASES)
    if not len(events):
        return {}
    alerted = set(events["region"].to_pylist())
    small, affected_areas = _small_areas(store, stored_settings(store), alerted, plan.gone)
    # The store no longer knows where an undone report lay, but the undo has retracted its alerts.
    has_undone = plan.gone["sighting"].null_count < len(plan.gone) or plan.forgotten.unconfirmed
    if not affected_areas and not (has_undone and small):
        return {}

    reworded: dict[str, Event | None] = {}
    with analysis_of(store, plan.tables) as analysis:
        workspace = analysis.workspace
        ledger, episodes = ledger_for(workspace), find_episodes(workspace)
        alerts = latest_events(workspace)
        taken = {alert["alert_id"] for alert in alerts}
        # An alert that has moved to other regions still names the earlier one in its history.
        affected_events = events.filter(
            pc.field("region").isin(pa.array(affected_areas, pa.string()))
        )
        affected_ids = set(affected_events["alert_id"].to_pylist())
        for alert in (alert for alert in alerts if alert["kind"] != LOCAL_CASES):
            id_, where = alert["alert_id"], (alert["kind"], alert["region"])
            if alert["event"] in ENDED:
                is_undone = has_undone and id_ in ledger.doubted and alert["region"] in small
                if is_undone or id_ in affected_ids:
                    reworded[id_] = None
            elif id_ in affected_ids:
                episodes_there = [e for e in episodes if (e.kind, e.region) == where and e.message]
                if (episode := ledger.episode_of(alert, episodes_there)) is None:
                    reworded[id_] = None
                    continue
                has_moved = (
                    episode.period_start != alert["period_start"]
                    or alert["region"] not in affected_areas
                )
                # An id is a hash of the region and period, so an alert that has moved needs a new
                # one.
                new_id = free_alert_id(episode, taken) if has_moved else id_
                taken.add(new_id)
                reworded[id_] = {
                    "alert_id": new_id,
                    "region": episode.region,
                    "period_start": episode.period_start,
                    "episode_start": None,
                    "message": episode.message,
                }
    return {table: table.rows(_with_changes(store.read(table), reworded)) for table in ALERTING}


def _with_changes(rows: pa.Table, changes: dict[str, Event | None]) -> Iterator[Event]:
    """Yields the rows with their alerts' changes applied. A change of None deletes the alert."""
    for row in each_row(rows):
        if (change := changes.get(row["alert_id"], {})) is not None:
            yield row | change


def _small_areas(
    store: Store, settings: Settings, regions: set[str], gone: pa.Table
) -> tuple[set[str], set[str]]:
    """Returns the small areas among these regions, and those of them where a forgotten report lay.

    An alert may date from before the regions were changed, so all earlier regions count too.
    """
    limit = settings.report.min_area_km2
    points = gone.select(["latitude", "longitude"]).drop_null()
    latitude, longitude = (np.asarray(column) for column in points.columns)
    small = {name for name in regions if h3.is_valid_cell(name) and h3.cell_area(name) < limit}
    visited = {
        h3.latlng_to_cell(*point, resolution)
        for resolution in set(map(h3.get_resolution, small))
        for point in zip(latitude, longitude, strict=True)
    }
    as_polygons = settings.surveillance.regions.model_copy(update={"h3_resolution": None})
    for table in (REGIONS, *replaced_by_night(store.snapshot().manifest, REGIONS).values()):
        polygons = store.read(table) or world_regions()
        names = polygons.filter(pc.field("area_km2") < limit)["region"].to_pylist()
        if alerted := regions.intersection(names):
            small |= alerted
            visited.update(
                place_points(latitude, longitude, polygons, as_polygons).names.to_pylist()
            )
    return small, small & visited
