"""This module works out the checksums by which a run's log identifies its inputs."""

import hashlib
from collections.abc import Iterable, Mapping

from bitesurv.filesystems.documents import document_at
from bitesurv.filesystems.roots import split_location
from bitesurv.intake.inputs import folder_root, is_folder


def file_checksum(location: str, known: Mapping[str, str]) -> dict[str, str | None]:
    """Returns a file's `sha256` and its `stamp`, or an empty dict for a folder.

    The stamp identifies the file without reading it. `known` maps earlier stamps to their
    checksums, so that an unchanged file is not read again.
    """
    if is_folder(location):
        return {}
    parent, name = split_location(location)
    stamp = folder_root(parent).photo(name).stamp()
    stamp = stamp and hashlib.sha256(stamp.encode()).hexdigest()[:32]
    return {"sha256": known.get(stamp or "") or document_at(location).sha256(), "stamp": stamp}


def folder_checksum(files: Iterable[tuple[str, str | None]]) -> str:
    """Returns one checksum for a folder, from the names and checksums of its photos and tables."""
    lines = sorted(f"{sha256 or '-'}  {path}\n" for path, sha256 in files)
    return hashlib.sha256("".join(lines).encode(errors="backslashreplace")).hexdigest()
