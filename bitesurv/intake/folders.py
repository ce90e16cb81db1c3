"""This module reads the loose photos of a folder or zip, whose place and time come from EXIF."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence

from bitesurv.errors import Reason
from bitesurv.filesystems.roots import PhotoSource, comparable_name, is_clutter, printable
from bitesurv.intake.submission import Reading, Submission

PLATFORM = "folder"

# This includes spreadsheets that we can't read, so that they are reported and not just skipped.
BINARY_TABLES = {".xlsx", ".xlsm", ".xls", ".parquet", ".ods", ".xlsb", ".numbers"}
TABLES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".gz", *BINARY_TABLES}
# This includes formats that we can't decode, and files with no extension, so that each such file
# gets a row that says why it was rejected.
PHOTO_EXTENSIONS = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".avif"),
    *(".tif", ".tiff", ".mpo", ".gif", ".bmp", ".jxl", ".jp2", ".dng", ".cr2", ".cr3", ".nef"),
    *(".arw", ".orf", ".raf", ".rw2", ".nrw", ".pef", ".srw", ""),
}


def extension(path: str) -> str:
    """Returns a path's extension in lower case and with its dot, or "" if it has none."""
    return posixpath.splitext(path)[1].lower()


def is_photo(path: str) -> bool:
    """Says whether a file is treated as a photo: it has a photo's extension, or none at all."""
    return extension(path) in PHOTO_EXTENSIONS


def is_named_as_photo(path: str) -> bool:
    """Says whether a file's name shows it to be a photo.

    This is stricter than `is_photo`: it refuses `README`, and the `._IMG_0001.jpg` that macOS adds.
    """
    return bool(extension(path)) and is_photo(path) and not is_clutter(path)


def read_photos(name: str, form: str, files: Iterable[tuple[str, PhotoSource]]) -> Reading:
    """Returns a reading with a submission for each photo among the files, and a note on the rest.

    `form` says what the input is, such as "a folder". No file is opened.
    """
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
    misspelt = set(map(comparable_name, named - as_spelt))

    def is_named(photo: PhotoSource | None) -> bool:
        return photo is not None and (
            photo.address in named or comparable_name(photo.address) in misspelt
        )

    for reading in loose:
        reading.submissions = [row for row in reading.submissions if not is_named(row.source)]


def broken_zip_row(folder: str, path: str, why: str) -> Submission:
    """Returns the rejected submission that stands for a zip in a folder that can't be opened."""
    return Submission(
        PLATFORM, None, printable(path), None, Reason.CORRUPT, printable(why), origin=folder
    )
