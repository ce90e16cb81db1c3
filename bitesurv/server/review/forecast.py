"""Foretells which `introduced` alerts a decision would raise, so that its reviewer can be warned.
It runs the night's own rules on the rows of one region."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.server.few_reports import load_reports
from bitesurv.server.problems import ApiModel
from bitesurv.server.tables import open_tables, query
from bitesurv.store.record.alert_schemas import ALERT_EVENTS
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import DISEASES, RANGES, TAXA, TRAPS
from bitesurv.store.record.schemas import REVIEWS, RUNS
from bitesurv.surveillance.alerts.signals import INTRODUCED
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.workspace import Workspace

OPENS_AN_ALERT = pc.field("event").isin(["raised", "reinstated", "reopened"]) & pc.field("notify")
"""This filter selects the alert events that open an alert."""

# Only the other kinds of alert, and an upgrade from an earlier release, need these relations. They
# would need every region's rows, so they are left empty.
_LEFT_EMPTY = ("high_risk_episodes", "tested_counts", "earlier_release_runs")
_NO_ROWS = pa.schema(
    dict.fromkeys(("region_number", "period"), pa.int64())
    | dict.fromkeys(("weight", "all_weight", "reports", "all_reports"), pa.float64())
    | {"label": pa.string()}
).empty_table()


class Forecast(ApiModel):
    """The alerts that a decision would raise."""

    alerts: list[str]
    """The messages of the `introduced` alerts that the decision would raise."""


def forecast(store: Store, review: dict[str, Any]) -> Forecast:
    """Returns the alerts that would be raised with this row added to the record's `reviews`, and
    not without it."""
    if not (published := _region_tables(store, review["submission_id"])):
        return Forecast(alerts=[])
    with Workspace() as workspace:
        load_record(workspace, store, (RUNS, TAXA, DISEASES, RANGES, TRAPS, ALERT_EVENTS))
        for name, rows in (published | dict.fromkeys(_LEFT_EMPTY, _NO_ROWS)).items():
            workspace.put(name, rows)
        own_events = "from record_alert_events semi join regions using (region) where kind = ?"
        workspace.put("record_alert_events", workspace.table(own_events, INTRODUCED))
        load_reports(workspace, store, ("submission_id", published["unsettled"]["submission_id"]))
        earlier = workspace.table("from record_reviews")
        proposed = pa.Table.from_pylist([review], REVIEWS.stored_schema)
        raised = _alerts_raised(
            workspace, pa.concat_tables([earlier.cast(proposed.schema), proposed])
        )
        raised_anyway = _alerts_raised(workspace, earlier) if raised else raised
    return Forecast(alerts=list((raised - raised_anyway).elements()))


def _region_tables(store: Store, submission_id: str) -> dict[str, pa.Table]:
    """Returns the published rows that the alert rules need for this photo's region, by the name of
    their relation. Returns an empty dict if the photo is in no region."""
    with open_tables(store) as database:
        database.register("reviews", store.read(REVIEWS, ["submission_id"]))
        unsettled = database.sql(query("unsettled"), params=[submission_id]).to_arrow_table()
        if not len(unsettled):
            return {}
        region = [unsettled["region"][0].as_py()]
        answers = {
            "regions": database.sql("from regions where region = ?", params=region),
            "periods": database.sql("from periods"),
            "published_encounters": database.sql(query("region_encounters"), params=region),
        }
        tables = {name: answer.to_arrow_table() for name, answer in answers.items()}
    return tables | {"unsettled": unsettled}


def _alerts_raised(workspace: Workspace, reviews: pa.Table) -> Counter[str]:
    """Returns the messages of the alerts that the next tables would open, given these reviews.
    Messages are used because an alert's id changes with its date."""
    workspace.put("record_reviews", reviews)
    workspace.invalidate("encounters")
    workspace.put("encounters", workspace.table(query("present_encounters")))
    events = workspace.table("from new_alert_events").filter(OPENS_AN_ALERT)
    return Counter(events["message"].to_pylist())
