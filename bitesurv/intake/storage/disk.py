"""Photos in a folder."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from bitesurv.errors import InputError
from bitesurv.intake.storage.documents import Document, document_at
from bitesurv.intake.storage.roots import check_size, folded, no_such_file, outside_root, printable
from bitesurv.records.photo import PhotoSource, Reason, UnusableError

_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


@dataclass(frozen=True, slots=True)
class DiskPhoto:
    root: str
    """With its links resolved."""
    path: str

    def locate(self) -> tuple[str, os.stat_result]:
        """The real file. Raises `UnusableError` if there is none inside the root."""
        return _locate(self.root, self.path)

    def stamp(self) -> str | None:
        try:
            location, status = self.locate()
        except UnusableError as error:
            missing = error.reason is Reason.MISSING
            return None if missing else printable(f"{self.root}/{self.path}|{error.reason}")
        # A copy can keep another photo's time of modification, but not its time of change.
        return printable(f"{location}|{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}")

    def read(self, max_bytes: int) -> bytes:
        location, status = self.locate()
        check_size(status.st_size, max_bytes)
        try:
            with open(location, "rb") as file:
                return file.read(status.st_size)
        except (FileNotFoundError, PermissionError) as error:
            raise UnusableError(Reason.MISSING, f"it can't be read: {error.strerror}") from error


@dataclass(frozen=True)
class DiskRoot:
    location: str
    """With its links resolved."""
    excluded: frozenset[str] = frozenset()

    def files(self) -> Iterator[tuple[str, PhotoSource]]:
        def refuse(error: OSError) -> None:
            raise InputError(f"Can't list {printable(error.filename)}: {error.strerror}.")

        for folder, folders, names in os.walk(self.location, onerror=refuse):
            inside = folder.removeprefix(self.location).lstrip("/")
            # A link to a folder is not followed: it leads out of the root, or to a second look.
            names += [name for name in folders if self._leads_out(f"{folder}/{name}")]
            folders[:] = sorted(name for name in folders if self._is_input(folder, name))
            for name in sorted(names):
                path = f"{inside}/{name}" if inside else name
                yield path, self.photo(path)

    def has_folder(self, name: str) -> bool:
        return os.path.isdir(f"{self.location}/{name}")

    def photo(self, path: str) -> PhotoSource:
        return DiskPhoto(self.location, path)

    def document(self, path: str) -> Document:
        try:
            return document_at(_locate(self.location, path)[0])
        except UnusableError as error:
            raise InputError(f"Can't read {path} in {self.location}: {error.detail}.") from error

    def _leads_out(self, folder: str) -> bool:
        return os.path.islink(folder) and not _is_inside(self.location, os.path.realpath(folder))

    def _is_input(self, parent: str, name: str) -> bool:
        folder = os.path.join(parent, name)
        is_store = folder in self.excluded or os.path.isdir(f"{folder}/record/manifests")
        return not (is_store or name.startswith(".") or name == "lost+found")


def _locate(root: str, path: str) -> tuple[str, os.stat_result]:
    try:
        location = f"{root}/{path}"
        if not os.path.lexists(location):
            location = _as_spelt_on_disk(root, path)
        location = os.path.realpath(location)
        if not _is_inside(root, location):
            raise outside_root()
        status = os.stat(location)
    except (PermissionError, ValueError) as error:
        raise UnusableError(Reason.MISSING, "it can't be read") from error
    except OSError as error:
        if error.errno in _NOT_THERE:
            raise no_such_file() from error
        raise
    if not stat.S_ISREG(status.st_mode):  # reading a pipe would wait for ever
        raise no_such_file()
    return location, status


def _is_inside(root: str, location: str) -> bool:
    return f"{location}/".startswith(root.rstrip("/") + "/")


def _as_spelt_on_disk(root: str, path: str) -> str:
    """A table made on Windows or macOS may say IMG_1.jpg for IMG_1.JPG."""
    location = root
    for name in path.split("/"):
        if not os.path.lexists(f"{location}/{name}"):
            with suppress(KeyError, ValueError):
                [name] = _spellings(location, os.stat(location).st_mtime_ns)[folded(name)]
        location = os.path.realpath(f"{location}/{name}")
        if not _is_inside(root, location):
            raise outside_root()
    return location


@lru_cache(maxsize=256)
def _spellings(folder: str, _changed_at: int) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        spellings.setdefault(folded(name), []).append(name)
    return spellings
