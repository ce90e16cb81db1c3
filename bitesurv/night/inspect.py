"""The inspect stage finds out what each file holds, and which photos need a verdict.

A verdict is a photo's stored outcome: its label, its rejection, or the photo that it copies. A file
that the store knows by its stamp (its address, size and time of change) is not read. Unless there
is a GPU, the task that inspects a new photo also classifies it.
"""

import hashlib
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.clock import utc_now
from bitesurv.errors import Reason
from bitesurv.executor.pool import batched
from bitesurv.filesystems.roots import PhotoSource
from bitesurv.intake.submission import Submission
from bitesurv.models.tasks import InspectedBatch, InspectionTask
from bitesurv.night.context import Night
from bitesurv.photos.close_ups import SHARPER_FROM
from bitesurv.photos.tasks import FileDigest
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store, newest_rows
from bitesurv.store.record.rows import each_row, is_among
from bitesurv.store.record.schemas import (
    INSPECTIONS,
    KNOWN_FILES,
    PENDING_PREDICTIONS,
    SUBMISSIONS,
    VERDICTS,
)
from bitesurv.store.working_copies import (
    expected_working_copies,
    missing_working_copies,
    picture_paths,
    unreadable_pictures,
)

STAGE = "Inspecting photos"
_REMAKING = "Renewing earlier photos' pictures"
_PICTURES_VERIFIED_PER_NIGHT = 1000
# Raise this when decoding or reading tags gives other results, so that known files are read again.
_READER_VERSION = 2
_UNDECODED = (Reason.TOO_LARGE, Reason.MISSING, Reason.CORRUPT, Reason.UNSUPPORTED_FORMAT)
_SENT = pa.schema(map(SUBMISSIONS.schema.field, ("sha256", "night", "file")))
_MISSING = FileDigest(None, Reason.MISSING, "there is no such file")
_DECODER_FAILED = FileDigest(None, Reason.DECODER_FAILED, "the photo crashed or hung its decoder")


@dataclass
class InputFiles:
    """Tonight's photo files, split into those whose content is known and those still to be read."""

    contents: dict[PhotoSource, FileDigest]
    unread: dict[PhotoSource, str]
    """These are the stamps of the files whose content the store did not know."""


def find_known_files(
    store: Store, settings: Settings, sources: Iterable[PhotoSource]
) -> InputFiles:
    """Looks the files up in the store by their stamps, to tell which of them need not be read."""
    stamps = _stamps(settings, list(dict.fromkeys(sources)))
    rows = store.read(KNOWN_FILES, among=("stamp", list(filter(None, stamps.values()))))
    known: dict[str | None, FileDigest] = {None: _MISSING}
    for row in rows.to_pylist():
        rejection = Reason(row["rejection"]) if row["rejection"] else None
        known[row["stamp"]] = FileDigest(row["sha256"], rejection, row["detail"])
    return InputFiles(
        {source: known[stamp] for source, stamp in stamps.items() if stamp in known},
        {source: stamp for source, stamp in stamps.items() if stamp and stamp not in known},
    )


def _renew_pictures(night: Night, files: InputFiles) -> None:
    """Reads those known files of tonight's input again whose pictures are lost or out of date."""
    store = night.store
    sources = {
        content.sha256: source for source, content in files.contents.items() if content.sha256
    }
    due = _with_lost_pictures(store, sources) | _awaiting_close_ups(night, sources)
    due = expected_working_copies(store, due, night.settings.store.kept_since(utc_now()))
    if not due:
        return
    night.pool.expect(len(due))
    night.progress.begin(_REMAKING, len(due))
    chosen = [sources[sha256] for sha256 in sorted(due)]
    with night.checkpoints:
        for batch, found in _inspect_on_workers(night, chosen, classifies=False):
            night.checkpoints.add({INSPECTIONS: found.inspections})
            night.progress.advance(_REMAKING, len(batch))


def _with_lost_pictures(store: Store, shas: Collection[str]) -> set[str]:
    """Returns those of the photos whose working copy or close-up is missing, or found damaged."""
    photos = picture_paths(store, shas)
    # Reading every picture would cost as much as reading the photos. So only a random sample is
    # read, and the rest are checked to exist.
    sample = random.sample(list(photos), min(len(photos), _PICTURES_VERIFIED_PER_NIGHT))
    rest = photos.keys() - set(sample)
    lost = unreadable_pictures(store.files, sample) | (rest - store.files.existing(rest))
    return {photos[path] for path in lost}


def _awaiting_close_ups(night: Night, shas: Collection[str]) -> set[str]:
    """Returns those of the photos that may give close-ups, and that this detector has not seen."""
    if not (detector := night.models.detector):
        return set()
    columns = ["sha256", "width", "height", "detector"]
    photos = night.store.read(INSPECTIONS, columns, among=("sha256", shas))
    is_large = (pc.field("width") >= SHARPER_FROM) | (pc.field("height") >= SHARPER_FROM)
    is_unseen = pc.field("detector").is_null() | (pc.field("detector") != detector.version)
    return set(photos.filter(is_large & is_unseen)["sha256"].to_pylist())


class Inspection:
    """The inspect stage of one night, which does its work while it is iterated over.

    Iterating reads the unknown files, and yields the row of `INSPECTIONS` of each photo that needs
    a verdict and that its task has not classified. So a GPU can start before decoding ends.
    """

    def __init__(self, night: Night, submissions: Sequence[Submission], reclassify: bool) -> None:
        self._night, self._submissions, store = night, submissions, night.store
        self._files = find_known_files(
            store, night.settings, (s.source for s in submissions if s.source)
        )
        self.contents = self._files.contents
        _renew_pictures(night, self._files)
        known = pa.array([content.sha256 for content in self.contents.values()], pa.string())
        self._earlier = _reclassifiable(store) if reclassify else _SENT.empty_table()
        waiting = [
            *_without_verdict(store, known).to_pylist(),
            *self._earlier["sha256"].to_pylist(),
        ]
        self.pending = store.read(INSPECTIONS, INSPECTIONS.schema.names, among=("sha256", waiting))
        """These photos need a verdict. Like `contents`, the table is complete after iterating."""
        self.at_most = len(self.pending) + len(self._files.unread)
        """This is an upper bound on the number of photos that need a verdict."""
        if self.at_most:
            night.models.fetch()
        night.pool.expect(self.at_most)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Reads the unknown files, and yields each photo that still needs the models once."""
        handled: set[str] = set()
        for photo in self._read_new_photos():
            if photo["sha256"] not in handled:
                handled.add(photo["sha256"])
                yield photo
        # A photo that had a working copy may still lack a verdict, if its night was killed.
        decoded = self.decoded
        unjudged = decoded.filter(
            is_among("sha256", _without_verdict(self._night.store, decoded["sha256"]))
        )
        self.pending = newest_rows([self.pending, unjudged], INSPECTIONS.key)
        # The rest come last, since reading tonight's files may have given them close-ups.
        answered = self._night.checkpoints.saved(PENDING_PREDICTIONS)["sha256"]
        unanswered = each_row(self.pending.filter(~is_among("sha256", answered)))
        yield from (photo for photo in unanswered if photo["sha256"] not in handled)

    @property
    def decoded(self) -> pa.Table:
        """Returns the rows of `INSPECTIONS` for the photos that were read tonight."""
        return newest_rows([self._night.checkpoints.saved(INSPECTIONS)], INSPECTIONS.key)

    @property
    def sent(self) -> pa.Table:
        """Returns the checksum, night and file name of each submission of the photos.

        The dedup stage ranks copies by these, to choose the one to keep.
        """
        rows = [row for row in self._submissions if row.source]
        tonight = {
            "sha256": [self.contents[row.source].sha256 for row in rows if row.source],
            "night": [row.stored["night"] if row.stored else self._night.run.night for row in rows],
            "file": [row.file for row in rows],
        }
        return pa.concat_tables([self._earlier, pa.table(tonight, _SENT)])

    def _read_new_photos(self) -> Iterator[dict[str, Any]]:
        """Reads all unknown files, and yields the new photos that are left for a GPU."""
        night, unread = self._night, self._files.unread
        night.progress.begin(STAGE, len(unread))
        if not unread:
            return
        for sources, found in _inspect_on_workers(night, unread, classifies=not night.has_gpu):
            contents = dict(zip(sources, found.contents, strict=True))
            self.contents.update(contents)
            known = [
                {"stamp": unread[source], **vars(content)}
                for source, content in contents.items()
                if content.rejection not in (Reason.MISSING, Reason.UNREACHABLE)
            ]
            night.checkpoints.add(
                {
                    KNOWN_FILES: KNOWN_FILES.rows(known),
                    INSPECTIONS: found.inspections,
                    PENDING_PREDICTIONS: found.answers,
                }
            )
            night.progress.advance(STAGE, len(sources))
            yield from found.unanswered


def _without_verdict(store: Store, shas: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Returns those of the checksums whose photos need a verdict.

    These were never judged, or could not be decoded before and have a working copy now.
    """
    verdicts = store.read(VERDICTS, ["sha256", "reason"], among=("sha256", shas))
    lacked = verdicts.filter(pc.field("reason").isin([reason.value for reason in _UNDECODED]))
    still_absent = pa.array(
        missing_working_copies(store.files, lacked["sha256"].to_pylist()), pa.string()
    )
    judged = verdicts.filter(
        ~is_among("sha256", lacked["sha256"]) | is_among("sha256", still_absent)
    )
    shas = shas.unique().drop_null()
    return shas.filter(pc.invert(pc.is_in(shas, judged["sha256"].unique())))


def _reclassifiable(store: Store) -> pa.Table:
    """Returns the stored submissions whose photos can be judged again.

    A photo whose working copy or close-up is gone keeps its verdict, and so do its copies.
    """
    verdicts = store.read(VERDICTS, ["sha256", "kept_sha256"])
    pictures = picture_paths(store, verdicts["sha256"].to_pylist())
    gone = pa.array(map(pictures.get, unreadable_pictures(store.files, pictures)), pa.string())
    staying = verdicts.filter(is_among("sha256", gone) | is_among("kept_sha256", gone))
    photos = store.read(SUBMISSIONS, _SENT.names)
    return photos.filter(pc.field("sha256").is_valid() & ~is_among("sha256", staying["sha256"]))


def _inspect_on_workers(
    night: Night, sources: Collection[PhotoSource], *, classifies: bool
) -> Iterator[tuple[Sequence[PhotoSource], InspectedBatch]]:
    """Has the workers read and decode the files, and yields each batch with its results.

    A photo that crashes or hangs its decoder is rejected, without the rest of its batch.
    """
    settings = night.settings
    work = InspectionTask(
        night.store.files,
        settings.photos,
        settings.night.decode_timeout_s,
        settings.models,
        night.models.version,
        classifies,
    )
    batches = night.batches(sources, len(sources))
    return night.pool.map_isolating(work, batches, lambda _: InspectedBatch.of([_DECODER_FAILED]))


def _stamps(settings: Settings, sources: list[PhotoSource]) -> dict[PhotoSource, str | None]:
    """Returns the digest by which the store recognises each file without reading it.

    A file that is missing gets None.
    """
    # The limits are part of the stamp, so that raising one has the files that it refused read
    # again.
    limits = settings.photos.model_dump_json(
        include={"max_bytes", "max_pixels", "max_full_decode_pixels"}
    ) + str(settings.night.decode_timeout_s)

    def digest(source: PhotoSource) -> str | None:
        stamp = source.stamp()
        facts = ascii((stamp, limits, _READER_VERSION))
        return stamp and hashlib.sha256(facts.encode()).hexdigest()[:32]

    # Threads are used because on S3 each stamp costs a request.
    with ThreadPoolExecutor(16) as threads:
        chunks = threads.map(lambda chunk: list(map(digest, chunk)), batched(sources, 64))
        return dict(zip(sources, (stamp for chunk in chunks for stamp in chunk), strict=True))
