"""The tables that the night writes."""

import pyarrow as pa

from bitesurv.store.table import RecordTable

TEXT = pa.string()
INSTANT = pa.timestamp("us")  # always UTC; a zone would make SQL depend on the connection's

SUBMISSIONS = RecordTable(
    "submissions",
    pa.schema(
        {
            "submission_id": TEXT,
            "platform": TEXT,
            "report_id": TEXT,
            "file": TEXT,
            "sha256": TEXT,  # null where no file could be read
            "rejection": TEXT,  # why not
            "detail": TEXT,
            "latitude": pa.float64(),
            "longitude": pa.float64(),
            "uncertainty_m": pa.float64(),
            "observed_on": pa.date32(),
            "observed_until": pa.date32(),
            "reporter": TEXT,  # a keyed pseudonym
            "expert_subject": TEXT,
            "expert_label": TEXT,
            "expert_species": TEXT,
            "guess": TEXT,
            "absent": pa.bool_(),
            "revision": pa.int64(),
            "licence": TEXT,
            "attribution": TEXT,
            "problems": pa.list_(TEXT),
            "night": pa.int64(),  # these three are of the run that first received the row
            "run_id": TEXT,
            "received_at": INSTANT,
        }
    ),
    key=("submission_id",),
)

VERDICTS = RecordTable(
    "verdicts",
    pa.schema(
        {
            "sha256": TEXT,
            "status": TEXT,
            "reason": TEXT,
            "detail": TEXT,
            "kept_sha256": TEXT,  # for a duplicate
            "subject": TEXT,
            "label": TEXT,
            "species": TEXT,
            "confidence": pa.float64(),
            "rule": TEXT,
            "model": TEXT,
            "models_version": TEXT,  # of all models and their settings together
            "predictions": pa.list_(
                pa.struct({"model": TEXT, "class": TEXT, "probability": pa.float32()})
            ),
        }
    ),
    key=("sha256",),
)

RUNS = RecordTable(
    "runs",
    pa.schema(
        {
            "run_id": TEXT,
            "night": pa.int64(),  # counts the runs that finished, from 1
            "started_at": INSTANT,
            "finished_at": INSTANT,
            "submissions": pa.int64(),  # in the input
            "new_submissions": pa.int64(),
            "classified": pa.int64(),  # these four add up to `submissions`
            "uncertain": pa.int64(),
            "duplicate": pa.int64(),
            "rejected": pa.int64(),
            "settings": TEXT,  # JSON
            "models_version": TEXT,
            "models": TEXT,  # JSON: each model's name, version and measured accuracy
            "bitesurv_version": TEXT,
        }
    ),
    key=("run_id",),
)

REVIEWS = RecordTable(
    "reviews",
    pa.schema(
        {
            "review_id": TEXT,
            "submission_id": TEXT,
            # A submission's latest review holds. `label` also overrules a rejection or a
            # duplicate, `reject` takes the photo out, and `undo` withdraws the review in `undoes`.
            "action": TEXT,
            "undoes": TEXT,
            "subject": TEXT,
            "label": TEXT,
            "species": TEXT,
            "audit": pa.bool_(),  # drawn at random, so fit for measuring the models
            "reviewer": TEXT,
            "reviewed_at": INSTANT,
        }
    ),
    key=("review_id",),
)
