"""The tables that the night writes."""

import pyarrow as pa

from bitesurv.store.table import RecordTable

TEXT = pa.string()
INSTANT = pa.timestamp("us")  # always UTC; a zone would make SQL depend on the connection's
PREDICTIONS = pa.list_(pa.struct({"model": TEXT, "class": TEXT, "probability": pa.float32()}))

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
            "version_of": TEXT,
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

# What each file held when it was read, so that it need not be read again.
KNOWN_FILES = RecordTable(
    "known_files",
    pa.schema(
        {
            "stamp": TEXT,  # a digest of its address, size, time of change, and the limits
            "sha256": TEXT,
            "rejection": TEXT,  # why there is no sha256
            "detail": TEXT,
        }
    ),
    key=("stamp",),
)

INSPECTIONS = RecordTable(
    "inspections",
    pa.schema(
        {
            "sha256": TEXT,
            "rejection": TEXT,  # why it has no working copy
            "rejection_detail": TEXT,
            "format": TEXT,
            "width": pa.int64(),
            "height": pa.int64(),
            "latitude": pa.float64(),  # these three are from EXIF
            "longitude": pa.float64(),
            "taken_at": TEXT,  # ISO 8601, with its offset if known
            "detail": pa.float64(),  # these four are `photos.quality.Quality`
            "sharpness": pa.float64(),
            "shadows": pa.float64(),
            "highlights": pa.float64(),
            "fingerprint": pa.binary(),  # 16 little-endian pHashes
        }
    ),
    key=("sha256",),
)

# Inference that a night has done so far. It becomes verdicts when the night is committed.
OPINIONS = RecordTable(
    "opinions",
    pa.schema(
        {
            "sha256": TEXT,
            "models_version": TEXT,
            "subject": TEXT,
            "label": TEXT,
            "species": TEXT,
            "confidence": pa.float64(),
            "certain": pa.bool_(),
            "rule": TEXT,
            "model": TEXT,
            "final": pa.bool_(),  # false only where a night of release 0.1.0 was cut short
            "predictions": PREDICTIONS,
        }
    ),
    key=("sha256", "models_version"),
)

# Rejected photos whose working copies are still kept.
EXPIRING = RecordTable(
    "expiring", pa.schema({"sha256": TEXT, "rejected_at": INSTANT}), key=("sha256",)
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
            "predictions": PREDICTIONS,
            "hashes": pa.binary(),  # an accepted photo's upright pHashes, for later nights' dedup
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
