"""A place that holds photos, and the rule that keeps a table's paths inside it."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from typing import Protocol

from bitesurv.errors import Reason, UnusableError
from bitesurv.filesystems.documents import Document, is_s3

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/|s3://")
# The bins, snapshots and thumbnails of Windows, macOS, Linux, Android, Synology and QNAP.
_SYSTEM_NAMES = {
    *("$recycle.bin", "recycler", "system volume information", "thumbs.db", "desktop.ini"),
    *("__macosx", "network trash folder", "temporary items", "icon\r", "lost+found", "lost.dir"),
    *("#recycle", "#snapshot", "~snapshot", "@eadir", "@sharebin", "@tmp"),
    *("@recycle", "@recently-snapshot", "@__thumb"),
}
# Elsewhere a folder of such a name may hold photos of breeding sites.
_GOOGLE_BIN = re.compile(
    r"(?:^|/)google (?:ph|f)otos?/(?:trash|bin|papelera|papierkorb|corbeille)/"
)


class PhotoSource(Protocol):
    """Where a photo's bytes are. It is hashable, and is pickled to a worker that reads it."""

    @property
    def address(self) -> str:
        """The same for one file, whichever folder its path starts from."""

    def stamp(self) -> str | None:
        """The address, size and time of change, found without reading. None if it is missing.

        A file whose stamp the store knows is not read again.
        """

    def read(self, max_bytes: int) -> bytes:
        """The whole file.

        Raises `UnusableError` for a fault of this photo, and `OSError` where the storage is down.
        """


class Root(Protocol):
    """Paths are relative to the root, with `/`."""

    @property
    def location(self) -> str:
        """Its absolute address."""

    def files(self) -> Iterator[tuple[str, PhotoSource]]:
        """Every file at any depth, in order of path."""

    def has_folder(self, name: str) -> bool: ...

    def photo(self, path: str) -> PhotoSource: ...

    def document(self, path: str) -> Document: ...


def path_inside(root: Root, written: str) -> str:
    """Where a path from a table leads. Links are checked later, when the photo is read."""
    path = written.replace("\\", "/")
    if _ABSOLUTE.match(path):
        path = _without_origin(root, path)
    path = posixpath.normpath(path)
    if path.partition("/")[0] in ("", ".."):
        raise outside_root()
    return written if path == written else path  # one string in memory, not two


def _without_origin(root: Root, path: str) -> str:
    location = root.location.replace("\\", "/").rstrip("/")
    start, rest = path[: len(location) + 1], path[len(location) + 1 :]
    if _as_compared(start) == _as_compared(f"{location}/"):
        return rest
    # A path from the sender's Windows machine holds from the first folder that is here too. The
    # file's name alone would not do, since cameras reuse names.
    if path[1:2] == ":" or path.startswith("//"):
        parts = path.split("/")
        for index, part in enumerate(parts[:-1]):
            if part.strip(".") and root.has_folder(part):
                return "/".join(parts[index:])
            if folded(part) == folded(posixpath.basename(location)):
                return "/".join(parts[index + 1 :])
    raise outside_root()


def is_inside(folder: str, location: str) -> bool:
    """Whether an absolute address is a folder or lies in it. Resolve links and `..` first."""
    return _as_compared(f"{location}/").startswith(_as_compared(folder).rstrip("/") + "/")


def _as_compared(location: str) -> str:
    """Windows ignores case, takes either slash, and has a second spelling for long paths."""
    if is_s3(location) or os.sep == "/":
        return location
    plain = os.path.normcase(location).replace("\\", "/")
    return re.sub(r"^//\?/(unc/)?", lambda prefix: "//" if prefix[1] else "", plain)


def split_location(location: str) -> tuple[str, str]:
    """The folder and the name of a file on a disk or on S3."""
    return posixpath.split(location) if is_s3(location) else os.path.split(location)


def is_clutter(path: str) -> bool:
    """What systems leave in a folder, such as `.DS_Store`, `._IMG_0001.jpg` and recycle bins."""
    path = path.lower()
    return bool(_GOOGLE_BIN.search(path)) or any(
        (part.startswith((".", "~$")) and part != "..") or part in _SYSTEM_NAMES
        for part in path.split("/")
    )


def folded(name: str) -> str:
    """The name as Windows and macOS compare it, whatever its case and its spelling of accents."""
    return unicodedata.normalize("NFC", name).casefold()


def printable(name: str) -> str:
    """A file's name may hold bytes that are no text."""
    return name.encode(errors="backslashreplace").decode()


def outside_root() -> UnusableError:
    return UnusableError(Reason.OUTSIDE_ROOT, "it lies outside the photo root; see --photo-root")


def no_such_file() -> UnusableError:
    return UnusableError(Reason.MISSING, "there is no such file")


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise UnusableError(Reason.TOO_LARGE, f"it has more than {max_bytes:,} bytes")
