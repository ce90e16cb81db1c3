"""These are the tasks that a night's workers run to inspect photos and to compare possible copies.

An inspection reads and decodes each file only once.
"""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import lru_cache, partial

from bitesurv.errors import Reason, UnusableError
from bitesurv.filesystems.files import Files
from bitesurv.filesystems.layout import working_copy_path
from bitesurv.filesystems.roots import PhotoSource
from bitesurv.photos.decode import UndecodableError, decode_photo, dying_after, working_pixels
from bitesurv.photos.exif import Capture
from bitesurv.photos.framing import Pixels, grey, without_bars
from bitesurv.photos.hashes import fingerprint, thumbnail
from bitesurv.photos.pixel_check import Match, match
from bitesurv.photos.quality import measurements
from bitesurv.settings.night import PhotoSettings
from bitesurv.store.working_copies import read_working_copy, write_working_copy


@dataclass(frozen=True, slots=True)
class FileDigest:
    """The SHA-256 of a file's bytes, or the reason why they could not be read."""

    sha256: str | None
    rejection: Reason | None = None
    detail: str | None = None


@dataclass(frozen=True, slots=True)
class InspectedFile:
    """What the inspection of one photo file found."""

    content: FileDigest
    inspection: dict[str, object] | None = None
    """A row of the `inspections` table."""
    is_new: bool = False
    """Whether the store had no working copy of the photo, which is quick to ask in any store."""


def digest_of(source: PhotoSource, max_bytes: int) -> FileDigest:
    """Reads a photo file, and returns its SHA-256 or the reason why it can't be read."""
    try:
        return FileDigest(hashlib.sha256(source.read(max_bytes)).hexdigest())
    except UnusableError as error:
        return FileDigest(None, error.reason, error.detail)


def load_working_copy(files: Files, sha256: str) -> Pixels | None:
    """Returns the pixels of a photo's working copy, or None if that is lost or damaged.

    A damaged working copy is deleted, so that the next night makes it again.
    """
    if jpeg := read_working_copy(files, sha256):
        with suppress(OSError, ValueError):  # The copy was damaged before it got its checksum.
            return working_pixels(jpeg)
    files.delete([working_copy_path(sha256)])
    return None


def inspect_files(
    files: Files, settings: PhotoSettings, timeout_s: float, sources: Sequence[PhotoSource]
) -> list[InspectedFile]:
    """Reads, decodes, measures and hashes each photo, and writes its working copy to the store."""

    def store_copy(inspected: InspectedFile, working_copy: bytes | None) -> InspectedFile:
        if working_copy is None:
            return inspected
        sha256 = str(inspected.content.sha256)
        is_new = not files.exists(working_copy_path(sha256))
        write_working_copy(files, sha256, working_copy)
        return replace(inspected, is_new=is_new)

    # Writing waits on a disk or a server, so it overlaps the next decode.
    with ThreadPoolExecutor(4) as writers:
        kept = [
            writers.submit(store_copy, *_inspect(source, settings, timeout_s)) for source in sources
        ]
    return [each.result() for each in kept]


def _inspect(
    source: PhotoSource, settings: PhotoSettings, timeout_s: float
) -> tuple[InspectedFile, bytes | None]:
    """Inspects one photo file, and also returns its working copy if the photo decodes."""
    try:
        data = source.read(settings.max_bytes)
    except UnusableError as error:
        return InspectedFile(FileDigest(None, error.reason, error.detail)), None
    sha256 = hashlib.sha256(data).hexdigest()
    row: dict[str, object]
    working_copy = None
    try:
        with dying_after(timeout_s):
            photo = decode_photo(data, settings)
    except UndecodableError as error:
        row = {"rejection": error.reason.value, "rejection_detail": error.detail}
        row |= _capture_columns(error.capture)
    else:
        working_copy = photo.working_copy
        row = measurements(photo) | _capture_columns(photo.capture)
        picture = without_bars(photo.pixels, straight_only=True)
        row["fingerprint"] = fingerprint(picture).astype("<u8").tobytes()
    return InspectedFile(FileDigest(sha256), {"sha256": sha256, **row}), working_copy


def _capture_columns(capture: Capture) -> dict[str, object]:
    """Returns the columns of `inspections` that hold a photo's place and time."""
    taken_at = capture.taken_at.isoformat() if capture.taken_at else None
    return asdict(capture) | {"taken_at": taken_at}


def compare_working_copies(
    files: Files, pairs: Sequence[tuple[str, str, int | None]]
) -> list[Match]:
    """Says of each pair of photos whether they are copies, lookalikes or unrelated.

    A pair holds two SHA-256s, and the orientation that lines the first photo up with the second.
    """
    picture = lru_cache(maxsize=8)(partial(_picture, files))

    def compare(photo: str, earlier: str, turn: int | None) -> Match:
        copy, kept = picture(photo), picture(earlier)
        return copy is not None and kept is not None and match(copy, kept, turn)

    return [compare(*pair) for pair in pairs]


def thumbnails_of(files: Files, shas: Sequence[str]) -> list[Pixels | None]:
    """Returns each photo's grey thumbnail, or None where its working copy is lost."""
    pictures = (_picture(files, sha256) for sha256 in shas)
    return [None if picture is None else thumbnail(picture) for picture in pictures]


def _picture(files: Files, sha256: str) -> Pixels | None:
    """Loads a working copy as it is compared with others: in grey and without its bars."""
    pixels = load_working_copy(files, sha256)
    return None if pixels is None else grey(without_bars(pixels, straight_only=True))
