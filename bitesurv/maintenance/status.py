"""Does the work of `bitesurv status`, which says how the last nights went and changes nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from statistics import median
from typing import Any

from bitesurv.clock import utc_now
from bitesurv.filesystems.layout import DATABASE
from bitesurv.maintenance.model_health import ModelHealth, model_health
from bitesurv.night.alert import undelivered_alerts
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.lock import StoreLock
from bitesurv.store.opening import read_store, require_store
from bitesurv.store.published import open_database, tables_behind
from bitesurv.store.record.schemas import RUNS
from bitesurv.store.runs import KILLED, standing_runs
from bitesurv.store.settings import stored_settings
from bitesurv.surveillance.alerts.channels import missing_secrets

USUAL_NIGHTS = 30  # how many earlier nights the usual share is taken from
MIN_DRIFT = 0.1  # a large night makes any difference significant, and a small one matters little
MIN_DEVIATIONS = 3

Row = dict[str, Any]


@dataclass(frozen=True)
class FeedStatus:
    """How recent the store's reports are."""

    newest_observation: date | None
    """The date of the newest encounter on the map."""
    age_days: int | None
    is_stale: bool
    last_new_report_at: datetime | None
    """When the last run that brought a new submission started, in UTC."""


@dataclass(frozen=True)
class Drift:
    """The share of rejected, or of uncertain, photos among the latest night's new photos.

    Nights without new photos are passed over. An unusual share suggests that the photos have
    changed.
    """

    share: float
    usual: float | None
    """The median share on the nights before, or None if there were none."""
    is_unusual: bool
    photos: int
    run_id: str


@dataclass(frozen=True)
class Status:
    """All that `bitesurv status` shows."""

    runs: list[Row]
    """The last runs, latest first."""
    feed: FeedStatus
    undelivered_alerts: int
    alert_channels: list[str]
    drift: dict[str, Drift]
    """The drift of `rejected` and of `uncertain` photos, under those keys."""
    missing_secrets: list[str]
    """A message for each secret that alerts need and that can't be found from here."""
    tables_behind: str | None
    """Why the tables are older than the record, if they are."""
    models: ModelHealth | None
    """How the models do on the store's own photos. None if there are no tables yet."""


def store_status(location: str, last: int) -> Status:
    """Returns the state of a store, with its `last` most recent runs."""
    store = read_store(location)
    runs = query_relation("runs", record_runs=store.read(RUNS)).drop_columns(["settings", "models"])
    latest = runs.to_pylist()[::-1][:last]
    if (
        any(run["status"] == "running" for run in latest)
        and not StoreLock(require_store(location).files).is_held()
    ):
        killed = {"status": "failed", "error": KILLED}
        latest = [run | killed if run["status"] == "running" else run for run in latest]
    standing, settings, behind = standing_runs(store), stored_settings(store), tables_behind(store)
    with_photos = [run for run in standing if run["new_photos"]]
    drift = {
        kind: _drift(with_photos, f"new_{kind}")
        for kind in ("rejected", "uncertain")
        if with_photos
    }
    newest = health = None
    if store.files.exists(DATABASE):
        with open_database(store.files) as tables:
            query = "select max(observed_on) from encounters where left_off is null"
            [(newest,)], health = tables.execute(query).fetchall(), model_health(store, tables)
    return Status(
        runs=latest,
        feed=_feed_status(newest, standing, settings.surveillance.stale_after_days),
        undelivered_alerts=len(undelivered_alerts(store, settings.alerts)),
        alert_channels=settings.alerts.channels,
        drift=drift,
        missing_secrets=missing_secrets(settings.alerts),
        tables_behind=behind.message if behind else None,
        models=health,
    )


def _feed_status(newest: date | None, runs: Sequence[Row], stale_after_days: int) -> FeedStatus:
    """Returns how old the newest encounter is, and when a run last brought anything new."""
    age = max(0, (utc_now().date() - newest).days) if newest else None
    brought = [run["started_at"] for run in runs if run["new_submissions"]]
    return FeedStatus(
        newest, age, age is not None and age > stale_after_days, max(brought, default=None)
    )


def _drift(runs: Sequence[Row], column: str) -> Drift:
    """Compares the last run's share of new photos counted in `column` with that of earlier runs."""
    *earlier, last = runs
    share, photos = last[column] / last["new_photos"], last["new_photos"]
    if not earlier:
        return Drift(share, None, False, photos, last["run_id"])
    earlier = earlier[-USUAL_NIGHTS:]
    usual = median(run[column] / run["new_photos"] for run in earlier)
    # Both shares are estimates, so this is the test of two proportions.
    earlier_photos = sum(run["new_photos"] for run in earlier)
    pooled = (share * photos + usual * earlier_photos) / (photos + earlier_photos)
    deviation = math.sqrt(pooled * (1 - pooled) * (1 / photos + 1 / earlier_photos))
    is_unusual = abs(share - usual) >= max(MIN_DRIFT, MIN_DEVIATIONS * deviation)
    return Drift(share, usual, is_unusual, photos, last["run_id"])
