"""Reads folders of input photos on a disk, and reads and writes a store that is on a disk."""

import errno
import os
import stat
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bitesurv.errors import InputError, Reason, UnusableError
from bitesurv.filesystems.documents import Document, document_at
from bitesurv.filesystems.layout import MANIFESTS, RECORD, REPORT, SCRATCH
from bitesurv.filesystems.roots import (
    PhotoSource,
    check_size,
    comparable_name,
    is_clutter,
    is_inside,
    no_such_file,
    outside_root,
    printable,
)

# EINVAL is Windows' answer to a name that no file can have, such as `a?.jpg`.
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL)

_OWNER_ONLY, _OTHERS_MAY_ENTER = 0o700, 0o711


@dataclass(frozen=True, slots=True)
class DiskPhoto:
    """A photo in a folder on a disk. `PhotoSource` describes its methods."""

    root: str
    """The folder that `path` starts from, with its symbolic links resolved."""
    path: str

    @property
    def address(self) -> str:
        return _join(self.root, self.path)

    def locate(self) -> tuple[str, os.stat_result]:
        """Returns the file's real path and status, or raises `UnusableError` if it is unusable.

        That is so if it is missing or lies outside the root.
        """
        return _locate(self.root, self.path)

    def stamp(self) -> str | None:
        """Returns a text that changes whenever the file does, or None if the file is missing."""
        try:
            location, status = self.locate()
        except UnusableError as error:
            missing = error.reason is Reason.MISSING
            return None if missing else printable(f"{self.root}/{self.path}|{error.reason}")
        # A copy can keep another photo's time of modification, but not its time of change.
        return printable(f"{location}|{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}")

    def read(self, max_bytes: int) -> bytes:
        """Returns the file's bytes. Raises `UnusableError` if it is unreadable or too large."""
        location, status = self.locate()
        check_size(status.st_size, max_bytes)
        try:
            with open(location, "rb") as file:
                return file.read(status.st_size)
        except (FileNotFoundError, PermissionError) as error:
            raise UnusableError(Reason.MISSING, f"it can't be read: {error.strerror}") from error


@dataclass(frozen=True)
class DiskRoot:
    """A folder of input photos on a disk. `Root` describes its methods."""

    location: str
    """The folder's absolute path, with its symbolic links resolved."""
    excluded: frozenset[str] = frozenset()

    def files(self) -> Iterator[tuple[str, PhotoSource]]:
        """Yields each file below the folder with its path, but skips stores and system folders."""

        def refuse(error: OSError) -> None:
            raise InputError(f"Can't list {printable(error.filename)}: {error.strerror}.")

        for folder, folders, names in os.walk(self.location, onerror=refuse):
            inside = folder.removeprefix(self.location).replace(os.sep, "/").lstrip("/")
            # A link to a folder is not followed: it leaves the root, or lists its files twice.
            # `os.walk` would follow a junction, which Windows doesn't call a link.
            real = {name: os.path.realpath(_join(folder, name)) for name in folders}
            names += [name for name in folders if not is_inside(self.location, real[name])]
            not_links = (name for name in folders if real[name] == _join(folder, name))
            folders[:] = sorted(name for name in not_links if self._is_input(real[name], name))
            for name in sorted(names):
                path = f"{inside}/{name}" if inside else name
                yield path, self.photo(path)

    def has_folder(self, name: str) -> bool:
        return os.path.isdir(_join(self.location, name))

    def photo(self, path: str) -> PhotoSource:
        return DiskPhoto(self.location, path)

    def document(self, path: str) -> Document:
        try:
            return document_at(_locate(self.location, path)[0])
        except UnusableError as error:
            raise InputError(f"Can't read {path} in {self.location}: {error.detail}.") from error

    def _is_input(self, folder: str, name: str) -> bool:
        """Says whether a subfolder may hold input, which a store or a system folder does not."""
        is_store = folder in self.excluded or os.path.isdir(_join(folder, MANIFESTS))
        return not (is_store or is_clutter(name))  # a recycle bin is often unreadable, too


def _join(folder: str, path: str) -> str:
    """Joins a folder and a path inside it.

    `os.path.join` would let a drive letter in `path` replace the folder.
    """
    return folder.rstrip(os.sep) + os.sep + path.replace("/", os.sep)


def _locate(root: str, path: str) -> tuple[str, os.stat_result]:
    """Returns the real path and status of a regular file inside the root.

    Raises `UnusableError` if there is no such file, or if a link leads out of the root.
    """
    try:
        location = _join(root, path)
        if not os.path.lexists(location):
            location = _as_spelt_on_disk(root, path)
        location = os.path.realpath(location)
        if not is_inside(root, location):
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


def _as_spelt_on_disk(root: str, path: str) -> str:
    """Finds a path whose case, or spelling of accents, differs from that on the disk.

    A table made on Windows or macOS may say IMG_1.jpg for IMG_1.JPG.
    """
    location = root
    for name in path.split("/"):
        if not os.path.lexists(_join(location, name)):
            with suppress(KeyError, ValueError):
                [name] = _spellings(location, os.stat(location).st_mtime_ns)[comparable_name(name)]
            os.lstat(_join(location, name))  # raises for a missing one, before the slow resolving
        location = os.path.realpath(_join(location, name))
        if not is_inside(root, location):
            raise outside_root()
    return location


@lru_cache(maxsize=256)
def _spellings(folder: str, _changed_at: int) -> dict[str, list[str]]:
    """Returns the names in a folder, grouped by their `comparable_name`.

    `_changed_at` only keeps the cache from answering for a folder that has changed.
    """
    spellings: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        spellings.setdefault(comparable_name(name), []).append(name)
    return spellings


@dataclass(frozen=True)
class DiskFiles:
    """A store's folder on a disk. `Files` describes its methods."""

    root: Path

    def url(self, path: str = "") -> str:
        return str(self.root / path)

    def exists(self, path: str) -> bool:
        return (self.root / path).exists()

    def existing(self, paths: Collection[str]) -> set[str]:
        return {path for path in paths if os.path.exists(f"{self.root}/{path}")}

    def names(self, folder: str) -> list[str]:
        return sorted(os.listdir(self.root / folder)) if (self.root / folder).is_dir() else []

    def walk(self, folder: str = "") -> Iterator[str]:
        def raise_unless_gone(error: OSError) -> None:
            """Raises an error of listing, unless the folder has vanished or is `lost+found`."""
            gone = isinstance(error, FileNotFoundError | NotADirectoryError)
            if not gone and Path(error.filename).name != "lost+found":
                raise error

        for parent, _, names in os.walk(self.root / folder, onerror=raise_unless_gone):
            inside = Path(parent).relative_to(self.root).as_posix()
            yield from (name if inside == "." else f"{inside}/{name}" for name in names)

    def read(self, path: str, start: int = 0, end: int | None = None) -> bytes:
        with (self.root / path).open("rb") as file:
            file.seek(start)
            return file.read(-1 if end is None else end - start)

    def write(self, path: str, content: bytes) -> None:
        """Creates or replaces a file in one step, so that it is never seen half written."""
        with self._scratch_file(content) as scratch:
            self.move_in(scratch, path)

    def create(self, path: str, content: bytes) -> None:
        """Writes a new file in one step. Raises `FileExistsError` if it exists already."""
        with self._scratch_file(content) as scratch:
            self._prepare_to_move(scratch, path).hardlink_to(
                scratch
            )  # unlike a rename, a link never replaces

    def move_in(self, local: Path, path: str) -> None:
        """Moves a finished local file to its place in the store."""
        local.replace(self._prepare_to_move(local, path))

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            (self.root / path).unlink(missing_ok=True)

    def folder(self, path: str) -> Path:
        """Returns one of the store's folders, and first makes it if it is not there."""
        target = self.root / path
        if not target.is_dir():
            if target == self.root:
                target.mkdir(_OTHERS_MAY_ENTER, parents=True, exist_ok=True)
            elif target == (self.root / REPORT).parent:
                target.mkdir(exist_ok=True)
            else:
                self.folder(path.rpartition("/")[0])
                target.mkdir(_OWNER_ONLY, exist_ok=True)
                if "/" in path:  # top-level folders stay private until the operator opens them
                    self._copy_record_permissions(target, 0o7777)
        return target

    def _prepare_to_move(self, local: Path, path: str) -> Path:
        """Flushes a finished file, gives it its permissions, and returns where it should go."""
        with local.open("r+b") as file:
            os.fsync(file.fileno())
        self.folder(path.rpartition("/")[0])
        if path != REPORT:
            self._copy_record_permissions(local, 0o666)
        return self.root / path

    def _copy_record_permissions(self, path: Path, bits: int) -> None:
        """Gives a path the record folder's group, and those of its permissions within `bits`."""
        record = self.folder(RECORD).stat()
        # We may not be in that group, or the file system may have no permissions.
        with suppress(PermissionError):
            if path.stat().st_gid != record.st_gid:  # never on Windows, which has no `chown`
                os.chown(path, -1, record.st_gid)
            path.chmod(stat.S_IMODE(record.st_mode) & bits)

    @contextmanager
    def _scratch_file(self, content: bytes) -> Iterator[Path]:
        """Writes the content to a scratch file, gives its path, and removes it afterwards."""
        scratch = self.folder(SCRATCH) / uuid.uuid4().hex
        try:
            scratch.touch(0o600)
            scratch.write_bytes(content)
            yield scratch
        finally:
            with suppress(OSError):  # on a read-only disk, the first error is the one to report
                scratch.unlink()
