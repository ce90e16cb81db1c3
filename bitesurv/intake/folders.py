"""A folder or zip of photos, whose place and time come from EXIF."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence

from bitesurv.errors import Reason
from bitesurv.filesystems.roots import PhotoSource, folded, is_clutter, printable
from bitesurv.intake.submission import Reading, Submission

PLATFORM = "folder"

# Also the spreadsheets that we can't read, so that they are named and not passed over.
BINARY_TABLES = {".xlsx", ".xlsm", ".xls", ".parquet", ".ods", ".xlsb", ".numbers"}
TABLES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".gz", *BINARY_TABLES}
# Also those that we can't decode, and files with no extension: each then gets a row that says so.
PHOTO_EXTENSIONS = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".avif"),
    *(".tif", ".tiff", ".mpo", ".gif", ".bmp", ".jxl", ".jp2", ".dng", ".cr2", ".cr3", ".nef"),
    *(".arw", ".orf", ".raf", ".rw2", ".nrw", ".pef", ".srw", ""),
}


def extension(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def is_photo(path: str) -> bool:
    return extension(path) in PHOTO_EXTENSIONS


def is_named_as_photo(path: str) -> bool:
    """Unlike `README`, or the `._IMG_0001.jpg` that macOS adds."""
    return bool(extension(path)) and is_photo(path) and not is_clutter(path)


def read_photos(name: str, form: str, files: Iterable[tuple[str, PhotoSource]]) -> Reading:
    reading = Reading(name, form)
    others: Counter[str] = Counter()
    for path, source in files:
        if is_photo(path):
            photo = Submission(PLATFORM, None, printable(path), source, origin=name)
            reading.submissions.append(photo)
        else:
            others[printable(extension(path))] += 1
    if others:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in others.most_common(8))
        reading.notes.append(f"Files that are neither photos nor reports are skipped: {kinds}.")
    return reading


def drop_named_photos(readings: Sequence[Reading]) -> None:
    """Takes out of the folders and zips each photo that a table names, so that it counts once."""
    loose = [r for r in readings if r.submissions and r.submissions[0].platform == PLATFORM]
    if len(loose) in (0, len(readings)):
        return
    named = {
        row.source.address
        for reading in readings
        for row in reading.submissions
        if row.source and row.platform != PLATFORM
    }
    # A table made on Windows or macOS may say IMG_1.jpg for IMG_1.JPG.
    as_spelt = {row.source.address for r in loose for row in r.submissions if row.source}
    misspelt = set(map(folded, named - as_spelt))

    def is_named(photo: PhotoSource | None) -> bool:
        return photo is not None and (photo.address in named or folded(photo.address) in misspelt)

    for reading in loose:
        reading.submissions = [row for row in reading.submissions if not is_named(row.source)]


def broken_zip(folder: str, path: str, why: str) -> Submission:
    return Submission(
        PLATFORM, None, printable(path), None, Reason.CORRUPT, printable(why), origin=folder
    )
