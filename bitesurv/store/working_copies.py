"""Writes, reads and expires a photo's pictures: its small working copy, and any close-ups.

Later nights and reviewers look at these JPEGs, which have no EXIF. Each ends with a checksum, which
decoders ignore, so a worker can verify it without the record.
"""

import hashlib
from collections.abc import Collection, Sequence
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.clock import utc_now
from bitesurv.filesystems.files import Files, in_threads
from bitesurv.filesystems.layout import close_up_paths, working_copy_path
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.record.commits import Store, newest_rows
from bitesurv.store.record.rows import each_row, is_among, with_columns
from bitesurv.store.record.schemas import EXPIRING, INSPECTIONS, REVIEWS, SUBMISSIONS, VERDICTS

END_OF_JPEG = b"\xff\xd9"
_CHECKSUM_BYTES = 16


def write_working_copy(files: Files, sha256: str, jpeg: bytes) -> None:
    """Stores a photo's small JPEG under the original's SHA-256, with a checksum at its end."""
    _write_picture(files, working_copy_path(sha256), jpeg)


def write_pictures(
    files: Files, sha256: str, working_copy: bytes, close_ups: Sequence[bytes]
) -> bool:
    """Stores a photo's pictures in place of any earlier ones, and says whether it had none."""
    is_new, paths = not files.exists(working_copy_path(sha256)), close_up_paths(sha256)
    for path, jpeg in zip(paths, close_ups, strict=False):
        _write_picture(files, path, jpeg)
    if not is_new:
        files.delete(paths[len(close_ups) :])
    # The working copy comes last, so a photo that has one has its close-ups too.
    write_working_copy(files, sha256, working_copy)
    return is_new


def read_working_copy(files: Files, sha256: str) -> bytes | None:
    """Returns the JPEG of a photo's working copy, or None if it is lost or damaged."""
    return _sound_picture(files, working_copy_path(sha256))


def read_close_ups(files: Files, sha256: str) -> list[bytes]:
    """Returns the JPEGs of a photo's close-ups, up to the first that is absent or damaged."""
    jpegs = []
    for path in close_up_paths(sha256):
        if not (jpeg := _sound_picture(files, path)):
            break
        jpegs.append(jpeg)
    return jpegs


def picture_paths(store: Store, shas: Collection[str]) -> dict[str, str]:
    """Maps the paths of these photos' working copies and recorded close-ups to their photos."""
    paths = {working_copy_path(sha256): sha256 for sha256 in shas}
    counts = store.read(INSPECTIONS, ["sha256", "close_ups"], among=("sha256", shas))
    for row in each_row(counts.filter(pc.field("close_ups") > 0)):
        paths |= dict.fromkeys(close_up_paths(row["sha256"])[: row["close_ups"]], row["sha256"])
    return paths


def unreadable_pictures(files: Files, paths: Collection[str]) -> set[str]:
    """Returns those of these paths whose pictures are missing or damaged."""
    sound = in_threads(lambda path: _sound_picture(files, path) is not None, paths)
    return {path for path, is_sound in zip(paths, sound, strict=True) if not is_sound}


def missing_working_copies(files: Files, shas: Collection[str]) -> set[str]:
    """Returns those of these photos whose working copies are missing, without reading any."""
    paths = {working_copy_path(sha256): sha256 for sha256 in shas}
    return {paths[path] for path in paths.keys() - files.existing(paths)}


def expected_working_copies(store: Store, shas: Collection[str], kept_since: datetime) -> set[str]:
    """Returns those of these photos that ought to have a working copy.

    A photo has one if it was decoded, unless it was rejected and its working copy has expired.
    """
    if not shas:
        return set()
    photos = ("sha256", shas)
    inspections = store.read(INSPECTIONS, ["sha256", "rejection"], among=photos)
    verdicts = store.read(VERDICTS, ["sha256", "status"], among=photos)
    waiting = store.read(EXPIRING, ["sha256"], among=photos)["sha256"]
    expired = verdicts.filter((pc.field("status") == "rejected") & ~is_among("sha256", waiting))
    decoded = inspections.filter(pc.field("rejection").is_null())
    return _shas(decoded) - _shas(expired) - _labelled_and_rejected(store, kept_since)[1]


def expiring_after(expiring: pa.Table, verdicts: pa.Table) -> pa.Table:
    """Returns the rows of `EXPIRING`, the rejected photos, as they are after these verdicts.

    A photo that is rejected again keeps its first date, and one that is now accepted is left out.
    """
    is_rejected = pc.field("status") == "rejected"
    rejected = verdicts.filter(is_rejected).select(["sha256"])
    rejected = with_columns(rejected, rejected_at=pa.scalar(utc_now(), pa.timestamp("us")))
    still_expiring = expiring.filter(~is_among("sha256", verdicts.filter(~is_rejected)["sha256"]))
    return newest_rows([rejected, still_expiring.select(EXPIRING.schema.names)], EXPIRING.key)


def expire_working_copies(store: Store, kept_since: datetime) -> None:
    """Deletes the pictures of photos that a gate or a reviewer rejected by `kept_since`.

    A photo that a reviewer has labelled keeps its pictures.
    """
    labelled, rejected = _labelled_and_rejected(store, kept_since)
    expiring = store.read(EXPIRING)
    is_due = pc.field("rejected_at") <= kept_since
    is_due &= ~pc.field("sha256").isin(pa.array(labelled, pa.string()))
    due = _shas(expiring.filter(is_due))
    for_photo = ((*close_up_paths(sha256), working_copy_path(sha256)) for sha256 in due | rejected)
    store.files.delete(path for paths in for_photo for path in paths)
    if due:
        store.commit({EXPIRING: expiring.filter(~is_due)}, replacing=[EXPIRING])


def _labelled_and_rejected(store: Store, before: datetime) -> tuple[set[str], set[str]]:
    """Returns the SHA-256s of the photos that reviewers have labelled, and of the other photos that
    they rejected by `before`."""
    if not len(reviews := store.read(REVIEWS)):
        return set(), set()
    standing = query_relation("standing_reviews", record_reviews=reviews)

    def submissions(chosen: pc.Expression) -> pa.Table:
        ids = standing.filter(chosen)["submission_id"]
        return store.read(SUBMISSIONS, ["submission_id", "sha256"], among=("submission_id", ids))

    labelled = _shas(submissions(pc.field("action") == "label"))
    rejected = submissions((pc.field("action") == "reject") & (pc.field("reviewed_at") <= before))
    # Submissions of one file share a working copy, so only a rejection of the first deletes it.
    rank = ["night", "file", "report"]
    rows = store.read(
        SUBMISSIONS, ["submission_id", "sha256", *rank], among=("sha256", rejected["sha256"])
    )
    firsts = newest_rows([rows.sort_by([(name, "descending") for name in rank])], ["sha256"])
    return labelled, _shas(
        firsts.filter(is_among("submission_id", rejected["submission_id"]))
    ) - labelled


def _shas(rows: pa.Table) -> set[str]:
    return set(rows["sha256"].drop_null().to_pylist())


def _write_picture(files: Files, path: str, jpeg: bytes) -> None:
    files.write(path, jpeg + _checksum(path, jpeg))


def _sound_picture(files: Files, path: str) -> bytes | None:
    """Returns a picture's JPEG, or None if it is lost or damaged."""
    try:
        content = files.read(path)
    except FileNotFoundError:
        return None
    if content.endswith(END_OF_JPEG):  # a store of format 1 is being read without an upgrade
        return content
    jpeg, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
    return jpeg if checksum == _checksum(path, jpeg) else None


def _checksum(path: str, jpeg: bytes) -> bytes:
    """Returns a checksum that covers the file's name too, so no picture can pass for another."""
    name = path.rpartition("/")[2].removesuffix(".jpg")
    return hashlib.sha256(name.encode() + jpeg).hexdigest()[:_CHECKSUM_BYTES].encode()
