"""This is what a night's workers do with photos without a model: they inspect files, and compare
possible copies."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache, partial

from bitesurv.errors import Reason, UnusableError
from bitesurv.filesystems.files import Files
from bitesurv.filesystems.layout import working_copy_path
from bitesurv.filesystems.roots import PhotoSource
from bitesurv.photos.decode import (
    Photo,
    UndecodableError,
    decode_photo,
    dying_after,
    working_pixels,
)
from bitesurv.photos.exif import Capture
from bitesurv.photos.framing import Pixels, grey, without_bars
from bitesurv.photos.hashes import fingerprint, thumbnail
from bitesurv.photos.pixel_check import Match, match
from bitesurv.photos.quality import measurements
from bitesurv.settings.night import PhotoSettings
from bitesurv.store.working_copies import read_working_copy


@dataclass(frozen=True)
class FileDigest:
    """The SHA-256 of a file's bytes, or the reason why they could not be read."""

    sha256: str | None
    rejection: Reason | None = None
    detail: str | None = None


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


def inspect_photo(
    content: bytes, settings: PhotoSettings, timeout_s: float
) -> tuple[Photo, dict[str, object]]:
    """Decodes, measures and hashes a photo, and returns it with its columns of `inspections`.

    Raises `UndecodableError` if it can't be decoded.
    """
    with dying_after(timeout_s):
        photo = decode_photo(content, settings)
    hashes = fingerprint(without_bars(photo.pixels, straight_only=True))
    row = measurements(photo) | _capture_columns(photo.capture)
    return photo, row | {"fingerprint": hashes.astype("<u8").tobytes()}


def undecodable_columns(error: UndecodableError) -> dict[str, object]:
    """Returns the columns of `inspections` for a photo that could not be decoded."""
    reason = {"rejection": error.reason.value, "rejection_detail": error.detail}
    return reason | _capture_columns(error.capture)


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
