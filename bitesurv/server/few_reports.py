"""The real relations on a few reports of the record, so with decisions that no table has yet."""

import pyarrow as pa

from bitesurv.store.identity.versions import whole_reports
from bitesurv.store.record.commits import Lookup, Snapshot, Store
from bitesurv.store.record.rows import with_columns
from bitesurv.store.record.schemas import REVIEWS, SUBMISSIONS, VERDICTS
from bitesurv.surveillance.workspace import Workspace

_LARGE = ("predictions", "hashes")  # no label depends on them
_NO_PLACES = pa.schema(
    dict.fromkeys(("latitude", "longitude", "snapped_km", "radius_m"), pa.float64())
    | {"region": pa.string()}
).empty_table()


def load_reports(workspace: Workspace, store: Store, wanted: Lookup) -> None:
    """Gives SQL the reports of these submissions, and those that share a picture with them.

    `photos` and `encounters` then have no regions, since placing points is slow.
    """

    def load(snapshot: Snapshot) -> None:
        named = snapshot.read(SUBMISSIONS, ["report"], among=wanted)["report"]
        submissions = whole_reports(snapshot, named)
        pictures = _with_copies(snapshot, submissions["sha256"])
        sharing = snapshot.read(SUBMISSIONS, ["report"], among=("sha256", pictures))["report"]
        if others := set(sharing.to_pylist()) - set(submissions["report"].to_pylist()):
            more = whole_reports(snapshot, others)
            submissions = pa.concat_tables([submissions, more])
        columns = [name for name in VERDICTS.stored_schema.names if name not in _LARGE]
        pictures |= set(submissions["sha256"].to_pylist())
        verdicts = snapshot.read(VERDICTS, columns, among=("sha256", pictures))
        reviews = snapshot.read(REVIEWS, among=("submission_id", submissions["submission_id"]))
        workspace.put("record_submissions", submissions)
        workspace.put("record_verdicts", with_columns(verdicts, **dict.fromkeys(_LARGE, "")))
        workspace.put("record_reviews", reviews)

    store.on_newest(load)
    workspace.put("places", _NO_PLACES)


def _with_copies(snapshot: Snapshot, pictures: pa.ChunkedArray) -> set[str]:
    kept = snapshot.read(VERDICTS, ["kept_sha256"], among=("sha256", pictures))["kept_sha256"]
    originals = {*pictures.to_pylist(), *kept.to_pylist()}
    copies = snapshot.read(VERDICTS, ["sha256"], among=("kept_sha256", originals))["sha256"]
    return originals | set(copies.to_pylist())
