"""Defines the record's tables of submissions, photos, reviews and runs."""

from collections.abc import Iterable

import pyarrow as pa

from bitesurv.store.record.table import INSTANT, TEXT, RecordTable, replaced_whole

PREDICTIONS = pa.list_(pa.struct({"model": TEXT, "class": TEXT, "probability": pa.float32()}))
# A box's edges are shares of the upright photo, measured from its top left corner. They are not
# called `left` and `right`, because SQL reserves those words.
BOX = pa.struct(dict.fromkeys(("xmin", "ymin", "xmax", "ymax"), pa.float64()))

INPUT = pa.struct(
    {
        "role": TEXT,  # submissions, regions, or the name of a user's table
        "path": TEXT,
        "sha256": TEXT,
        "stamp": TEXT,  # while it stays the same, the file is not hashed again
    }
)


def box_cell(edges: Iterable[float] | None) -> dict[str, float] | None:
    """Returns left, top, right and bottom edges as a value for a `BOX` column.

    They are rounded to within a pixel of a phone's photo.
    """
    if edges is None:
        return None
    return {name: round(float(edge), 4) for name, edge in zip(BOX.names, edges, strict=True)}


# This holds every version of every report, with a row for each photo. A correction adds a version.
SUBMISSIONS = RecordTable(
    "submissions",
    pa.schema(
        {
            "submission_id": TEXT,  # the same in each version that has this photo
            "report": pa.int64(),  # the number of the report's first version
            "version": pa.int64(),  # later ones have higher numbers
            "rival": pa.int64(),  # a report that this one may have been meant to correct
            "name": TEXT,  # these two are from `report_names` in `identity/names.py`
            "alias": TEXT,
            "line": pa.int64(),  # its row in the input
            "sheet": TEXT,  # a digest of that input's address
            "sheet_title": TEXT,  # a digest of its `sheet_title`
            "read_order": pa.int64(),  # as in `READ_TABLES`
            "occurrence_id": TEXT,  # these three are as in `Submission`
            "publisher": TEXT,
            "dataset": TEXT,
            "platform": TEXT,
            "report_id": TEXT,
            "file": TEXT,
            "sha256": TEXT,  # null where no file could be read
            "rejection": TEXT,  # why the row is rejected, such as that its file can't be read
            "detail": TEXT,
            "latitude": pa.float64(),
            "longitude": pa.float64(),
            "uncertainty_m": pa.float64(),
            "observed_on": pa.date32(),
            "observed_until": pa.date32(),
            "reporter": TEXT,  # these three are keyed pseudonyms
            "account": TEXT,
            "profile_name": TEXT,
            "geoprivacy": TEXT,  # private or obscured, by its owner's choice
            "expert_subject": TEXT,
            "expert_label": TEXT,
            "expert_species": TEXT,
            "expert_taxon": TEXT,  # where it says more than those two do, such as a genus of ticks
            "life_stage": TEXT,
            "is_sample": pa.bool_(),
            "is_probable": pa.bool_(),
            "is_trap_catch": pa.bool_(),
            "place_is_wrong": pa.bool_(),  # its platform says so
            "reported": TEXT,  # bite or breeding_site, on its sender's word
            "guess": TEXT,
            "absent": pa.bool_(),
            "revision": pa.int64(),
            "version_of": TEXT,
            "feed": TEXT,  # the key of the feed that gave this version
            "licence": TEXT,
            "photo_licence": TEXT,
            "attribution": TEXT,
            "problems": pa.list_(TEXT),
            "night": pa.int64(),  # these three are of the run that brought this version
            "run_id": TEXT,
            "received_at": INSTANT,
        }
    ),
    key=("version", "submission_id"),
)

# This lists ranges of stored versions that a night gave again. Undoing an earlier run spares them.
REPEATS = RecordTable(
    "repeats",
    pa.schema({"night": pa.int64(), "first_version": pa.int64(), "last_version": pa.int64()}),
    key=("night", "first_version"),
)

# This gives the order in which input tables were first read, each known by its content. A table's
# rows never replace those of a table that was first read after it.
READ_TABLES = RecordTable(
    "read_tables", pa.schema({"sha256": TEXT, "read_order": pa.int64()}), key=("sha256",)
)

# This keeps enough of an undone submission to know it again, and to forget its sender. A row with
# only a `run_id` stands for a run that was undone before this table existed.
UNDONE = RecordTable(
    "undone",
    pa.schema(
        {
            "submission_id": TEXT,
            "report": pa.int64(),
            "platform": TEXT,
            "name": TEXT,
            "alias": TEXT,
            "sha256": TEXT,
            "sighting": TEXT,  # these three are from `sighting_digest` etc. in `identity/names.py`
            "day": TEXT,
            "picture": TEXT,
            "reporter": TEXT,
            "account": TEXT,
            "profile_name": TEXT,
            "run_id": TEXT,
        }
    ),
    key=("submission_id", "sighting", "reporter"),
)

SETTINGS = RecordTable("settings", pa.schema({"settings": TEXT, "webhook_digest": TEXT}), key=())

# These have no rows. The manifest says which commit last touched each, and so what is left to do.
LAST_FORGET, LAST_ERASURE, LAST_PHOTO_SWEEP = (
    RecordTable(name, pa.schema([]), key=())
    for name in ("last_forget", "last_erasure", "last_photo_sweep")
)

# Format 1 made a pseudonym of each exact spelling of a name. This maps the digests of a name's
# spellings to the pseudonym that its reports are stored under.
SPELLINGS = RecordTable("spellings", pa.schema({"digest": TEXT, "reporter": TEXT}), key=("digest",))

# This holds a digest made with the pseudonyms' key, by which a wrong key is noticed.
KEY_CHECK = RecordTable("key_check", pa.schema({"digest": TEXT}), key=())

# This holds the markers that keep forgotten people and reports out: see `privacy/markers.py`.
FORGOTTEN = RecordTable("forgotten", pa.schema({"marker": TEXT}), key=("marker",))

REFUSED_DOWNLOADS = RecordTable(
    "refused_downloads",
    pa.schema(
        {
            "url": TEXT,
            "reason": TEXT,
            "detail": TEXT,
            "rules": TEXT,  # a digest of the settings under which it was refused
            "refused_at": INSTANT,
        }
    ),
    key=("url",),
)

# This notes what each file held when it was read, so that it need not be read again.
KNOWN_FILES = RecordTable(
    "known_files",
    pa.schema(
        {
            "stamp": TEXT,  # a digest of its address, size, time of change, and how it was read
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
            "latitude": pa.float64(),  # these six are `photos.exif.Capture`
            "longitude": pa.float64(),
            "taken_at": TEXT,  # ISO 8601, with its offset if known
            "uncertainty_m": pa.float64(),
            "place_problem": TEXT,
            "date_problem": TEXT,
            "detail": pa.float64(),  # these four are `photos.quality.Quality`
            "sharpness": pa.float64(),
            "shadows": pa.float64(),
            "highlights": pa.float64(),
            "fingerprint": pa.binary(),  # 16 little-endian pHashes
            "close_ups": pa.int64(),  # how many lie beside its working copy
            "detector": TEXT,  # the version of the detector that chose them, if one has looked
        }
    ),
    key=("sha256",),
)

# This holds the models' answers so far in a night. They become verdicts when the night commits.
PENDING_PREDICTIONS = RecordTable(
    "pending_predictions",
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
            "predictions": PREDICTIONS,
            "box": BOX,
            "insects": pa.int64(),
        }
    ),
    key=("sha256", "models_version"),
)

# This lists the rejected photos whose working copies are still kept.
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
            "box": BOX,  # around the insect that was judged
            "insects": pa.int64(),  # how many the photo shows
        }
    ),
    key=("sha256",),
)

RUNS = RecordTable(
    "runs",
    pa.schema(
        {
            "run_id": TEXT,
            "night": pa.int64(),  # counts the runs that committed their rows, from 1
            "status": TEXT,  # running, finished, failed or undone
            "error": TEXT,
            "started_at": INSTANT,
            "finished_at": INSTANT,
            "undone_at": INSTANT,
            "inputs": pa.list_(INPUT),
            "new_reports": pa.int64(),  # these four add up to the reports in the input
            "corrected_reports": pa.int64(),
            "unchanged_reports": pa.int64(),
            "ambiguous_reports": pa.int64(),
            "new_photos": pa.int64(),  # these three show drift, however often an input repeats
            "new_rejected": pa.int64(),
            "new_uncertain": pa.int64(),
            "alert_channels": pa.list_(TEXT),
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
            # `keep` says that the photo was checked, and changes nothing.
            "action": TEXT,
            "undoes": TEXT,
            "subject": TEXT,
            "label": TEXT,
            "species": TEXT,
            "taxon": TEXT,  # as `expert_taxon`
            "life_stage": TEXT,  # null leaves the input's
            "audit": pa.bool_(),  # drawn at random, so fit for measuring the models
            "ruling": pa.bool_(),  # settles the earlier disagreements on its report
            "reviewer": TEXT,
            "reviewed_at": INSTANT,
        }
    ),
    key=("review_id",),
)

# This notes where each feed stood after each night, as in `intake.feeds.feed.Cursor`.
FEED_CURSORS = RecordTable(
    "feed_cursors",
    pa.schema(
        {
            "feed": TEXT,  # a digest of its address and query
            "night": pa.int64(),
            "url": TEXT,
            "fault": TEXT,  # why it stopped early
            "changed_since": INSTANT,
            "resume_at": TEXT,
            "began_at": INSTANT,
            "newest_change": INSTANT,
            "recheck_from": TEXT,
        }
    ),
    key=("feed", "night"),
)

# This notes what the last day's downloads took from each host's budget.
DOWNLOADED_BYTES = replaced_whole(
    "downloaded_bytes", {"account": TEXT, "bytes": pa.int64(), "spent_at": INSTANT}
)
