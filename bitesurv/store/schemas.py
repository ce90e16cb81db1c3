"""The schema of every table of the record, and small helpers for their rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

COMMIT = "commit_number"
"""The column that the store adds to every row: the commit that wrote it."""

TEXT = pa.string()
INSTANT = pa.timestamp("us")  # always UTC; a zone would make SQL depend on the connection's
PREDICTIONS = pa.list_(pa.struct({"model": TEXT, "class": TEXT, "probability": pa.float32()}))
# As shares of the upright photo, from its top left corner. SQL reserves `left` and `right`.
BOX = pa.struct(dict.fromkeys(("xmin", "ymin", "xmax", "ymax"), pa.float64()))

INPUT = pa.struct(
    {
        "role": TEXT,  # submissions, regions, or the name of a user's table
        "path": TEXT,
        "sha256": TEXT,
        "stamp": TEXT,  # while it stays the same, the file is not hashed again
    }
)

NUMBER = pa.float64()
SPAN = {"region": TEXT, "first_day": pa.date32(), "last_day": pa.date32()}


@dataclass(frozen=True)
class RecordTable:
    name: str
    schema: pa.Schema = field(compare=False)
    key: tuple[str, ...]
    """A later row replaces the one with its key. With no key, each commit replaces all rows."""

    def rows(self, rows: Iterable[Mapping[str, object]]) -> pa.Table:
        return pa.Table.from_pylist(list(rows), schema=self.schema)

    @property
    def stored_schema(self) -> pa.Schema:
        return self.schema.append(pa.field(COMMIT, pa.int64()))


def box_cell(edges: Iterable[float] | None) -> dict[str, float] | None:
    """Left, top, right and bottom as a `BOX`, to within a pixel of a phone's photo."""
    if edges is None:
        return None
    return {name: round(float(edge), 4) for name, edge in zip(BOX.names, edges, strict=True)}


def each_row(rows: pa.Table) -> Iterator[dict[str, Any]]:
    """As dictionaries, without holding them all at once."""
    for batch in rows.to_batches(4096):
        yield from batch.to_pylist()


def among(column: str, values: pa.Array | pa.ChunkedArray) -> pc.Expression:
    """A filter that is false for a null, even if the values hold one."""
    return pc.field(column).isin(values.unique().drop_null())


def with_columns(rows: pa.Table, **columns: object) -> pa.Table:
    """Replaces or adds columns. One value stands for a whole column of it."""
    for name, values in columns.items():
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            values = pa.repeat(values, len(rows))
        if name in rows.column_names:
            field = rows.schema.field(name)
            rows = rows.set_column(rows.column_names.index(name), field, values.cast(field.type))
        else:
            rows = rows.append_column(name, values)
    return rows


# Every version of every report, with a row for each of its photos. A correction adds a version.
SUBMISSIONS = RecordTable(
    "submissions",
    pa.schema(
        {
            "submission_id": TEXT,  # the same in each version that has this photo
            "report": pa.int64(),  # the number of the report's first version
            "version": pa.int64(),  # later ones have higher numbers
            "rival": pa.int64(),  # a report that this one may have been meant to correct
            "name": TEXT,  # these two are from `identity.names`
            "alias": TEXT,
            "line": pa.int64(),  # its row in the input
            "sheet": TEXT,  # a digest of that input's address
            "read_order": pa.int64(),  # as in `READ_TABLES`
            "occurrence_id": TEXT,  # these three are as in `Submission`
            "publisher": TEXT,
            "dataset": TEXT,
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
            "is_trap_catch": pa.bool_(),
            "place_is_wrong": pa.bool_(),  # its platform says so
            "reported": TEXT,  # bite or breeding_site, on its sender's word
            "guess": TEXT,
            "absent": pa.bool_(),
            "revision": pa.int64(),
            "version_of": TEXT,
            "feed": TEXT,  # the key of the feed that gave this version
            "licence": TEXT,
            "attribution": TEXT,
            "problems": pa.list_(TEXT),
            "night": pa.int64(),  # these three are of the run that brought this version
            "run_id": TEXT,
            "received_at": INSTANT,
        }
    ),
    key=("version", "submission_id"),
)

# The stored versions that a night gave again, as ranges. Undoing an earlier run spares them.
REPEATS = RecordTable(
    "repeats",
    pa.schema({"night": pa.int64(), "first_version": pa.int64(), "last_version": pa.int64()}),
    key=("night", "first_version"),
)

# The content of each table that was read. Its rows never replace those of a table read after it.
READ_TABLES = RecordTable(
    "read_tables", pa.schema({"sha256": TEXT, "read_order": pa.int64()}), key=("sha256",)
)

# What stays of an undone submission: enough to know it again, and to forget its sender. A row with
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
            "sighting": TEXT,  # from `identity.sighting_digest`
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

# Format 1 made a pseudonym of each exact spelling. This leads from a name's digests to that one.
SPELLINGS = RecordTable("spellings", pa.schema({"digest": TEXT, "reporter": TEXT}), key=("digest",))

KEY_CHECK = RecordTable("key_check", pa.schema({"digest": TEXT}), key=())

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

# What each file held when it was read, so that it need not be read again.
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
        }
    ),
    key=("sha256",),
)

# Inference that a night has done so far. It becomes verdicts when the night is committed.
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
            "action": TEXT,
            "undoes": TEXT,
            "subject": TEXT,
            "label": TEXT,
            "species": TEXT,
            "taxon": TEXT,  # as `expert_taxon`
            "life_stage": TEXT,  # null leaves the input's
            "audit": pa.bool_(),  # drawn at random, so fit for measuring the models
            "reviewer": TEXT,
            "reviewed_at": INSTANT,
        }
    ),
    key=("review_id",),
)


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
        "taxon": TEXT,
        "weight": NUMBER,
        "min_c": NUMBER,
        "best_c": NUMBER,
        "max_c": NUMBER,
        "words": TEXT,
        "synonyms": TEXT,
    },
)
# The cells of the user's own table, which extends the bundled one.
TAXA = _replaced_whole(
    "taxa",
    dict.fromkeys(
        (
            "taxon",
            "rank",
            "parent",
            "label",
            "words",
            "synonyms",
            "common_names",
            "larvae_bite",
            "summer_peak",
        ),
        TEXT,
    ),
)
TEMPERATURES = _replaced_whole("temperatures", SPAN | {"celsius": NUMBER})
EFFORT = _replaced_whole("effort", SPAN | {"effort": NUMBER})
CASES = _replaced_whole("cases", SPAN | {"disease": TEXT, "cases": NUMBER, "imported": pa.bool_()})
POPULATIONS = _replaced_whole("populations", {"region": TEXT, "population": NUMBER})
PATHOGENS = _replaced_whole(
    "pathogens", {"region": TEXT, "disease": TEXT, "circulates": pa.bool_()}
)
RANGES = _replaced_whole(
    "ranges",
    {
        "region": TEXT,
        "label": TEXT,
        "species": TEXT,
        "taxon": TEXT,
        "known": pa.bool_(),
        "status": TEXT,  # as in `distribution`. Tables that were stored before 0.5 have none
    },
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
        "taxon": TEXT,
        "specimens": NUMBER,
        "disease": TEXT,  # what the pool was tested for; null for the first that the taxon carries
        "positive": pa.bool_(),  # null if it was not tested
    },
)

ALERT_EVENTS = RecordTable(
    "alert_events",
    pa.schema(
        {
            "alert_id": TEXT,
            "revision": pa.int64(),  # counts an alert's events from 1
            # raised, updated, closed, reopened, retracted, reinstated, or superseded by the rules
            # of a new release. `upgraded` is no alert's: see `ledger.UPGRADED`.
            "event": TEXT,
            "kind": TEXT,
            "region": TEXT,
            "period_start": pa.date32(),
            "taxon": TEXT,
            "disease": TEXT,
            "message": TEXT,
            "notify": pa.bool_(),  # false while it is history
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

# Where each feed stood after each night, as in `intake.feeds.feed.Cursor`.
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

# What the last day's downloads took from each host's budget.
DOWNLOADED_BYTES = _replaced_whole(
    "downloaded_bytes", {"account": TEXT, "bytes": pa.int64(), "spent_at": INSTANT}
)

USER_TABLES = (TEMPERATURES, EFFORT, CASES, POPULATIONS, PATHOGENS, RANGES, TRAPS)
REFERENCE = (REGIONS, TAXA, DISEASES, *USER_TABLES)
ALERTING = (ALERT_EVENTS, ACKNOWLEDGEMENTS, DELIVERIES)
ANALYSED = (SUBMISSIONS, VERDICTS, REVIEWS, RUNS, SETTINGS, *REFERENCE, *ALERTING)
"""All that the published tables are worked out from."""


def before_night(table: RecordTable, night: int) -> RecordTable:
    """The rows of a table that a night replaced, which undoing that night brings back."""
    return RecordTable(f"{table.name}@{night}", table.schema, key=())
