"""Finds the earlier `submission_id` that an input's row takes over, and with it the reviews.

That happens when an undone report returns, or when a photo comes both in a folder and in a table.
"""

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.store.identity.names import day_digest, file_name, photo_name_digest, sighting_digest
from bitesurv.store.record.commits import Store
from bitesurv.store.record.rows import each_row, is_among, with_columns
from bitesurv.store.record.schemas import REVIEWS, SUBMISSIONS, UNDONE

_SIGHTING = ["report_id", "name", "alias", "sha256", "observed_on", "latitude", "longitude"]
_PHOTO = ["submission_id", "platform", "file", "sha256"]


def undone_rows(gone: pa.Table) -> pa.Table:
    """Returns the rows of `UNDONE` for the submissions that an undo takes out."""
    rows = gone.select(_SIGHTING)
    digests = {
        "sighting": map(sighting_digest, each_row(rows)),
        "day": map(day_digest, each_row(rows)),
        "picture": map(photo_name_digest, gone["file"].to_pylist()),
    }
    columns = {name: pa.array(values, pa.string()) for name, values in digests.items()}
    return with_columns(gone, **columns).select(UNDONE.schema.names)


def inherited_ids(store: Store, given: pa.Table) -> pa.Array:
    """Returns, for each row, the id of the earlier submission that it continues, or null."""
    ids = _ids_of_shared_photos(store, given) | _ids_of_undone_rows(store, given)
    if not ids:
        return pa.nulls(len(given), pa.string())
    return pa.array(map(ids.get, range(len(given))), pa.string())


def reserved_ids(store: Store, given: pa.Table) -> pa.Table:
    """Returns the submission ids that one of these rows may get only by inheriting it.

    They belong to undone or reviewed submissions, whose reviews must not pass to an unrelated row.
    """
    undone = store.read(UNDONE, ["submission_id"], among=("name", given["name"]))
    # Earlier formats kept nothing of an undone row but its review. For a row without a photo, the
    # same id does not prove that the review was of this row.
    without_photo = given.filter(pc.field("sha256").is_null())["submission_id"]
    reviewed = store.read(REVIEWS, ["submission_id"]).filter(
        is_among("submission_id", without_photo)
    )
    return pa.concat_tables([undone, reviewed])


def _ids_of_undone_rows(store: Store, given: pa.Table) -> dict[int, str]:
    """Returns the former id of each row that was undone and now returns, by the row's position."""
    undone = store.read(UNDONE, among=("name", given["name"]))
    earlier = {_undone_row_key(row): row["submission_id"] for row in each_row(undone)}
    rows = _numbered(given, [*_SIGHTING, "reporter"]).filter(is_among("name", undone["name"]))
    identities = (
        (row["position"], _undone_row_key(row | {"sighting": sighting_digest(row)}))
        for row in each_row(rows)
    )
    return {position: earlier[key] for position, key in identities if key in earlier}


def _undone_row_key(row: dict[str, str | None]) -> tuple[str | None, ...]:
    """Returns the key by which a returning row is matched with an undone one.

    A photo shows that a row is the same one even if its place or date was corrected.
    """
    return row["name"], row["reporter"], row["sha256"] or row["sighting"]


def _ids_of_shared_photos(store: Store, given: pa.Table) -> dict[int, str]:
    """Returns, by position, the stored id for each row whose photo came both in a folder and in a
    table.

    A photo that lies in a folder on one night, and that a table names on another, is one
    submission. Both rows get one id, and `sql/staging/superseded_reports.sql` keeps the table's
    row.
    """
    stored = store.read(SUBMISSIONS, _PHOTO, among=("sha256", given["sha256"]))
    is_loose = pc.field("platform") == "folder"
    loose, named = stored.filter(is_loose), stored.filter(~is_loose)
    shared = loose.filter(is_among("submission_id", named["submission_id"]))["submission_id"]
    numbered = _numbered(given, _PHOTO)
    ids: dict[int, str] = {}
    for rows, twins in ((numbered.filter(is_loose), named), (numbered.filter(~is_loose), loose)):
        rows = rows.filter(is_among("sha256", twins["sha256"]))
        twins = twins.filter(
            is_among("sha256", rows["sha256"]) & ~is_among("submission_id", shared)
        )
        by_photo = {_file_name_and_sha256(twin): twin["submission_id"] for twin in each_row(twins)}
        ids |= {
            row["position"]: by_photo[_file_name_and_sha256(row)]
            for row in each_row(rows)
            if _file_name_and_sha256(row) in by_photo
        }
    return ids


def _file_name_and_sha256(row: dict[str, str]) -> tuple[str, str]:
    return file_name(row["file"]), row["sha256"]


def _numbered(rows: pa.Table, columns: list[str]) -> pa.Table:
    """Returns these columns of the rows, and each row's `position`."""
    return rows.select(columns).append_column("position", pa.arange(0, len(rows)))
