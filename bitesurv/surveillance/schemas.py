"""The record's tables of regions, users' reference data and alerts."""

import pyarrow as pa

from bitesurv.store.table import RecordTable
from bitesurv.store.tables import INSTANT, TEXT

NUMBER = pa.float64()
SPAN = {"region": TEXT, "first_day": pa.date32(), "last_day": pa.date32()}


def _replaced_whole(name: str, columns: dict[str, pa.DataType]) -> RecordTable:
    return RecordTable(name, pa.schema(columns), key=())


REGIONS = _replaced_whole(
    "regions",
    {
        "region": TEXT,  # distinct
        "name": TEXT,
        "code": TEXT,
        "wider_area": TEXT,
        "population": NUMBER,
        "latitude": NUMBER,  # of a point inside
        "longitude": NUMBER,
        "area_km2": NUMBER,
        "bundled": pa.bool_(),
        "geometry": pa.binary(),  # WKB in longitude and latitude, cut at the antimeridian
    },
)
DISEASES = _replaced_whole(
    "diseases",
    {
        "disease": TEXT,
        "label": TEXT,
        "species": TEXT,  # null for the whole label
        "weight": NUMBER,
        "min_c": NUMBER,
        "best_c": NUMBER,
        "max_c": NUMBER,
    },
)
TEMPERATURES = _replaced_whole("temperatures", SPAN | {"celsius": NUMBER})
EFFORT = _replaced_whole("effort", SPAN | {"effort": NUMBER})
CASES = _replaced_whole("cases", SPAN | {"disease": TEXT, "cases": NUMBER, "imported": pa.bool_()})
POPULATIONS = _replaced_whole("populations", {"region": TEXT, "population": NUMBER})
PATHOGENS = _replaced_whole(
    "pathogens", {"region": TEXT, "disease": TEXT, "circulates": pa.bool_()}
)
RANGES = _replaced_whole(
    "ranges", {"region": TEXT, "label": TEXT, "species": TEXT, "known": pa.bool_()}
)
TRAPS = _replaced_whole(
    "traps",
    {
        "region": TEXT,
        "trap": TEXT,
        "collected_on": pa.date32(),
        "nights": NUMBER,
        "label": TEXT,  # null for an empty trap
        "species": TEXT,
        "specimens": NUMBER,
        "disease": TEXT,  # what the pool was tested for; null for whatever the taxon carries
        "positive": pa.bool_(),  # null if it was not tested
    },
)

ALERT_EVENTS = RecordTable(
    "alert_events",
    pa.schema(
        {
            "alert_id": TEXT,
            "revision": pa.int64(),  # counts an alert's events from 1
            "event": TEXT,  # raised, retracted or reinstated
            "kind": TEXT,
            "region": TEXT,
            "period_start": pa.date32(),
            "taxon": TEXT,
            "disease": TEXT,
            "message": TEXT,
            "notify": pa.bool_(),  # false for what was already history when it was found
            "happened_at": INSTANT,
        }
    ),
    key=("alert_id", "revision"),
)
ACKNOWLEDGEMENTS = RecordTable(
    "acknowledgements",
    pa.schema(
        {"alert_id": TEXT, "acknowledged_by": TEXT, "note": TEXT, "acknowledged_at": INSTANT}
    ),
    key=("alert_id",),
)
DELIVERIES = RecordTable(
    "deliveries",
    pa.schema(
        {
            "alert_id": TEXT,
            "revision": pa.int64(),
            "channel": TEXT,  # webhook or mail
            "state": TEXT,  # sending, delivered or failed
            "changed_at": INSTANT,
        }
    ),
    key=("alert_id", "revision", "channel"),
)

USER_TABLES = (TEMPERATURES, EFFORT, CASES, POPULATIONS, PATHOGENS, RANGES, TRAPS)
REFERENCE = (REGIONS, DISEASES, *USER_TABLES)
ALERTING = (ALERT_EVENTS, ACKNOWLEDGEMENTS, DELIVERIES)
