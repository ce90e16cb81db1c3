"""Loads a few reports from the record, so that the night's own SQL can be run on them alone. The
results then include decisions that the published tables don't have yet."""

import pyarrow as pa

from bitesurv.store.identity.versions import whole_reports
from bitesurv.store.record.commits import Lookup, Snapshot, Store
from bitesurv.store.record.rows import with_columns
from bitesurv.store.record.schemas import REVIEWS, SUBMISSIONS, VERDICTS
from bitesurv.surveillance.workspace import Workspace

# These columns of the verdicts are large, and no label depends on them.
_UNNEEDED_COLUMNS = ("predictions", "hashes")
_NO_PLACES = pa.schema(
    dict.fromkeys(("latitude", "longitude", "snapped_km", "radius_m"), pa.float64())
    | {"region": pa.string()}
).empty_table()


def load_reports(workspace: Workspace, store: Store, submission_lookup: Lookup) -> None:
    """Puts the reports of the given submissions into the workspace, along with the reports that
    share a picture with them.

    `photos` and `encounters` then have no regions, since placing points is slow.
    """

    def load(snapshot: Snapshot) -> None:
        """Reads the reports' submissions, verdicts and reviews from one snapshot of the record."""
        named = snapshot.read(SUBMISSIONS, ["report"], among=submission_lookup)["report"]
        submissions = whole_reports(snapshot, named)
        pictures = _with_copies(snapshot, submissions["sha256"])
        sharing = snapshot.read(SUBMISSIONS, ["report"], among=("sha256", pictures))["report"]
        if others := set(sharing.to_pylist()) - set(submissions["report"].to_pylist()):
            more = whole_reports(snapshot, others)
            submissions = pa.concat_tables([submissions, more])
        columns = [name for name in VERDICTS.stored_schema.names if name not in _UNNEEDED_COLUMNS]
        pictures |= set(submissions["sha256"].to_pylist())
        verdicts = snapshot.read(VERDICTS, columns, among=("sha256", pictures))
        reviews = snapshot.read(REVIEWS, among=("submission_id", submissions["submission_id"]))
        workspace.put("record_submissions", submissions)
        workspace.put(
            "record_verdicts", with_columns(verdicts, **dict.fromkeys(_UNNEEDED_COLUMNS, ""))
        )
        workspace.put("record_reviews", reviews)

    store.on_newest(load)
    workspace.put("places", _NO_PLACES)


def _with_copies(snapshot: Snapshot, pictures: pa.ChunkedArray) -> set[str]:
    """Returns the hashes of these pictures, of the originals that they copy, and of all other
    copies of those originals."""
    kept = snapshot.read(VERDICTS, ["kept_sha256"], among=("sha256", pictures))["kept_sha256"]
    originals = {*pictures.to_pylist(), *kept.to_pylist()}
    copies = snapshot.read(VERDICTS, ["sha256"], among=("kept_sha256", originals))["sha256"]
    return originals | set(copies.to_pylist())
