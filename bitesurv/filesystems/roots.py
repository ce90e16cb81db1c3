"""Defines a root, which is a folder or zip of photos, and keeps a table's paths inside it."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from typing import Protocol

from bitesurv.errors import Reason, UnusableError
from bitesurv.filesystems.documents import Document, is_s3

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/|s3://")
# Windows, macOS, Linux, Android, Synology and QNAP keep bins, snapshots and thumbnails in these.
_SYSTEM_NAMES = {
    *("$recycle.bin", "recycler", "system volume information", "thumbs.db", "desktop.ini"),
    *("__macosx", "network trash folder", "temporary items", "icon\r", "lost+found", "lost.dir"),
    *("#recycle", "#snapshot", "~snapshot", "@eadir", "@sharebin", "@tmp"),
    *("@recycle", "@recently-snapshot", "@__thumb"),
    "recently deleted",  # This is the bin in an export of iCloud Photos.
}
# A folder called "trash" or "bin" is skipped only in Google Photos, since elsewhere it may hold
# photos of breeding sites.
_GOOGLE_BIN = re.compile(
    r"(?:^|/)google (?:ph|f)otos?/(?:trash|bin|papelera|papierkorb|corbeille)/"
)


class PhotoSource(Protocol):
    """Where a photo's bytes are. It is hashable, and is pickled to a worker that reads it."""

    @property
    def address(self) -> str:
        """The file's absolute address, which is the same whichever folder its path starts from."""

    def stamp(self) -> str | None:
        """Returns the file's address, size and time of change as one text, without reading it.

        A missing file gives None. A file whose stamp the store knows is not read again.
        """

    def read(self, max_bytes: int) -> bytes:
        """Returns the whole file.

        Raises `UnusableError` for a fault of this photo, and `OSError` where the storage is down.
        """


class Root(Protocol):
    """A folder or zip that holds photos. Paths are relative to it, and are written with `/`."""

    @property
    def location(self) -> str:
        """The root's absolute address."""

    def files(self) -> Iterator[tuple[str, PhotoSource]]:
        """Yields the path and the source of every file at any depth, in order of path."""

    def has_folder(self, name: str) -> bool: ...

    def photo(self, path: str) -> PhotoSource:
        """Returns the source of the photo at a path, which need not exist."""

    def document(self, path: str) -> Document:
        """Returns the table or other file at a path, for the driver to read."""


def path_inside(root: Root, written: str) -> str:
    """Returns a table's path relative to the root, or raises `UnusableError` if it leads outside.

    Symbolic links are checked later, when the photo is read.
    """
    path = written.replace("\\", "/")
    if _ABSOLUTE.match(path):
        path = _relative_to_root(root, path)
    path = posixpath.normpath(path)
    if path.partition("/")[0] in ("", ".."):
        raise outside_root()
    return written if path == written else path  # this keeps one string in memory, not two


def _relative_to_root(root: Root, path: str) -> str:
    """Makes an absolute path relative to the root, or raises `UnusableError` if it is elsewhere."""
    location = root.location.replace("\\", "/").rstrip("/")
    start, rest = path[: len(location) + 1], path[len(location) + 1 :]
    if _as_compared(start) == _as_compared(f"{location}/"):
        return rest
    # A path from the sender's Windows machine is used from its first folder that exists here too.
    # The file's name alone would not do, since cameras reuse names.
    if path[1:2] == ":" or path.startswith("//"):
        parts = path.split("/")
        for index, part in enumerate(parts[:-1]):
            if part.strip(".") and root.has_folder(part):
                return "/".join(parts[index:])
            if comparable_name(part) == comparable_name(posixpath.basename(location)):
                return "/".join(parts[index + 1 :])
    raise outside_root()


def is_inside(folder: str, location: str) -> bool:
    """Says whether an absolute address is the folder or lies in it.

    Resolve links and `..` first.
    """
    return _as_compared(f"{location}/").startswith(_as_compared(folder).rstrip("/") + "/")


def _as_compared(location: str) -> str:
    """Returns an address in the form in which this system compares paths.

    Windows ignores case, takes either slash, and has a second spelling for long paths.
    """
    if is_s3(location) or os.sep == "/":
        return location
    plain = os.path.normcase(location).replace("\\", "/")
    return re.sub(r"^//\?/(unc/)?", lambda prefix: "//" if prefix[1] else "", plain)


def split_location(location: str) -> tuple[str, str]:
    """Returns the folder and the name of a file on a disk or on S3."""
    return posixpath.split(location) if is_s3(location) else os.path.split(location)


def is_clutter(path: str) -> bool:
    """Says whether a path is hidden or a system's own, such as `.DS_Store` or a recycle bin."""
    path = path.lower()
    return bool(_GOOGLE_BIN.search(path)) or any(
        (part.startswith((".", "~$")) and part != "..") or part in _SYSTEM_NAMES
        for part in path.split("/")
    )


def comparable_name(name: str) -> str:
    """Returns a name as Windows and macOS compare it, ignoring case and the spelling of accents."""
    return unicodedata.normalize("NFC", name).casefold()


def printable(name: str) -> str:
    """Returns a file's name with any bytes that are no valid text escaped, so it can be shown."""
    return name.encode(errors="backslashreplace").decode()


def outside_root() -> UnusableError:
    """Returns the error for a photo whose path leads out of the root."""
    return UnusableError(Reason.OUTSIDE_ROOT, "it lies outside the photo root; see --photo-root")


def no_such_file() -> UnusableError:
    """Returns the error for a photo that does not exist."""
    return UnusableError(Reason.MISSING, "there is no such file")


def check_size(size: int, max_bytes: int) -> None:
    """Raises `UnusableError` if a photo is larger than `max_bytes`."""
    if size > max_bytes:
        raise UnusableError(Reason.TOO_LARGE, f"it has more than {max_bytes:,} bytes")
