"""Defines the record's tables of alerts, with their acknowledgements and deliveries."""

import pyarrow as pa

from bitesurv.store.record.table import INSTANT, TEXT, RecordTable

ALERT_EVENTS = RecordTable(
    "alert_events",
    pa.schema(
        {
            "alert_id": TEXT,
            "revision": pa.int64(),  # counts an alert's events from 1
            # raised, updated, closed, reopened, retracted, reinstated, or superseded by the rules
            # of a new release. A row with `upgraded` belongs to no alert: see `UPGRADED` in
            # `surveillance/alerts/ledger.py`.
            "event": TEXT,
            "kind": TEXT,
            "region": TEXT,
            "period_start": pa.date32(),
            "taxon": TEXT,
            "disease": TEXT,
            "message": TEXT,
            "notify": pa.bool_(),  # true while the alert is open, false once it is only history
            "silent": pa.bool_(),  # only a new release's rules opened it, so it is not sent
            "episode_start": pa.date32(),  # where its episode has moved far from `period_start`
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
            "state": TEXT,  # sending, delivered (to every recipient) or failed
            "reached": pa.list_(TEXT),  # the mail addresses that have taken it so far
            "changed_at": INSTANT,
        }
    ),
    key=("alert_id", "revision", "channel"),
)
ALERTING = (ALERT_EVENTS, ACKNOWLEDGEMENTS, DELIVERIES)
