"""This module reads photos and tables straight from a zip, which is never unpacked to a disk."""

import os
import posixpath
import struct
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bitesurv.errors import InputError, Reason, UnusableError
from bitesurv.filesystems.documents import (
    DAMAGED_ARCHIVE,
    Document,
    check_expansion,
    check_rows,
    open_location,
)
from bitesurv.filesystems.roots import (
    PhotoSource,
    check_size,
    comparable_name,
    no_such_file,
    outside_root,
)
from bitesurv.filesystems.s3 import outages_as_os_errors
from bitesurv.settings.night import IntakeSettings

# Only these compression methods are read, since Python unpacks the others with unbounded memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED, _UTF8 = 0x1, 0x800
_UNICODE_PATH = 0x7075
_LOCKED = "a password or an unusual compression method"


@dataclass(frozen=True, slots=True)
class ZipPhoto:
    """A `PhotoSource` for one member of a zip. It holds no open file, so it can go to a worker."""

    archive: str
    member: str
    size: int = 0
    crc: int | None = None
    """This is the member's CRC-32, or None if the archive has no such member."""

    @property
    def address(self) -> str:
        return f"{self.archive}/{self.member}"

    def stamp(self) -> str | None:
        """Returns a text that changes whenever the photo does, or None if it is not there."""
        return None if self.crc is None else f"{self.archive}/{self.member}|{self.size}|{self.crc}"

    def read(self, max_bytes: int) -> bytes:
        """Returns the photo's bytes. Raises `UnusableError` if it can't be read."""
        if _normalised_path(self.member).partition("/")[0] in ("", ".."):
            raise outside_root()
        if self.crc is None:
            raise no_such_file()
        check_size(self.size, max_bytes)
        try:
            with outages_as_os_errors(self.archive):
                archive, entry = self._entry()
                if not _can_unpack(entry):
                    raise UnusableError(Reason.UNSUPPORTED_FORMAT, f"its zip entry has {_LOCKED}")
                with archive.open(entry) as file:
                    return file.read(self.size + 1)
        except (FileNotFoundError, KeyError) as error:
            raise no_such_file() from error
        except (*DAMAGED_ARCHIVE, NotImplementedError, ValueError) as error:
            raise UnusableError(Reason.CORRUPT, f"its zip entry is damaged: {error}") from error

    def _entry(self) -> tuple[zipfile.ZipFile, zipfile.ZipInfo]:
        """Returns the open archive and this photo's entry.

        Raises `KeyError` if the entry has changed or gone since the zip was listed.
        """
        # There is a second try, since a worker may still hold last night's archive of the same
        # name.
        for _ in range(2):
            archive = _open_archive(self.archive, os.getpid())
            entry = archive.NameToInfo.get(self.member)
            if entry and (entry.file_size, entry.CRC) == (self.size, self.crc):
                return archive, entry
            _open_archive.cache_clear()
        raise KeyError(self.member)


@lru_cache(maxsize=8)
def _open_archive(location: str, _process: int) -> zipfile.ZipFile:
    """Opens a zip and keeps it open, or else each photo would cost a reading of its whole index.

    `_process` is only part of the cache's key, so that forked processes share no open file.
    """
    return zipfile.ZipFile(open_location(location))


class _ZipIndex:
    """An archive's entries by name. Its folders share one index, so that it is read only once."""

    def __init__(self, location: str, entries: list[zipfile.ZipInfo]) -> None:
        self.location = location
        named = [(_decoded_name(entry), entry) for entry in entries if not entry.is_dir()]
        self.entries = dict(named)
        self.repeated = {name for name, entry in named if self.entries[name] is not entry}

    @cached_property
    def archive(self) -> zipfile.ZipFile:
        """Opens the zip on first use. It is closed when the index is garbage-collected."""
        file = open_location(self.location)
        weakref.finalize(self, file.close)
        return zipfile.ZipFile(file)

    def check(self, name: str) -> None:
        """Raises `InputError` if this file can't be unpacked, or the zip has two of its name."""
        if not _can_unpack(self.entries[name]):
            raise InputError(f"{self.location} has {_LOCKED}. Unpack it, and give the folder.")
        if name in self.repeated:
            raise InputError(
                f"{self.location} holds two files of one name. Unpack it, keeping both."
            )


class ZipRoot:
    """A `Root` for a zip, or for one `folder` of it, which finds photos and tables by path."""

    def __init__(self, index: _ZipIndex, folder: str = "") -> None:
        self._index, self._prefix = index, f"{folder}/" if folder else ""
        self.archive = index.location
        self.location = f"{self.archive}/{folder}".rstrip("/")
        self._entries = {
            name.removeprefix(self._prefix): entry
            for name, entry in index.entries.items()
            if name.startswith(self._prefix)
        }
        self._folded = {comparable_name(path): entry for path, entry in self._entries.items()}
        self._folders = {path.partition("/")[0] for path in self._folded if "/" in path}

    def within(self, folder: str) -> "ZipRoot":
        """Returns the root for a folder of the same zip, whose path starts from the zip's top."""
        return ZipRoot(self._index, folder)

    def files(self) -> Iterator[tuple[str, PhotoSource]]:
        """Yields the path and source of every file under this root, in order of path."""
        return ((path, self.photo(path)) for path in sorted(self._entries))

    def has_folder(self, name: str) -> bool:
        """Says whether this root directly holds a folder of this name, in whatever case."""
        return comparable_name(name) in self._folders

    def photo(self, path: str) -> PhotoSource:
        """Returns the photo at a path, ignoring case if nothing matches exactly.

        If there is no such file, the source that is returned fails when it is read.
        """
        if entry := self._entries.get(path) or self._folded.get(comparable_name(path)):
            return ZipPhoto(self.archive, entry.filename, entry.file_size, entry.CRC)
        return ZipPhoto(self.archive, path)

    def modified_at(self, path: str) -> tuple[int, ...]:
        """Returns when a file was last changed, from its year down to its second."""
        return self._entries[path].date_time

    def document(self, path: str) -> Document:
        """Returns the file at a path, to be read as a table. Raises `InputError` if it can't be."""
        if path not in self._entries:
            raise InputError(f"{self.location} holds no {path}.")
        self._index.check(self._prefix + path)
        entry, index = self._entries[path], self._index
        name = f"{self.location}/{path}"
        return Document(name, lambda: index.archive.open(entry.filename), entry.file_size)


def open_zip(
    document: Document, settings: IntakeSettings, is_needed: Callable[[str], bool] = bool
) -> ZipRoot:
    """Opens a zip as a root, after checking it against the limits on entries and expansion.

    `document` must be named by its absolute address. Raises `InputError` if a file for whose name
    `is_needed` is true can't be unpacked.
    """
    with document.open() as file:
        entries = zipfile.ZipFile(file).infolist()
    check_rows(document.name, len(entries), settings)
    check_expansion(document.name, document.size(), sum(e.file_size for e in entries), settings)
    index = _ZipIndex(document.name, entries)
    for name in filter(is_needed, index.entries):
        index.check(name)
    return ZipRoot(index)


def _can_unpack(entry: zipfile.ZipInfo) -> bool:
    """Says whether an entry has no password, and a compression method that we read."""
    return entry.compress_type in _METHODS and not entry.flag_bits & _ENCRYPTED


def _decoded_name(entry: zipfile.ZipInfo) -> str:
    """Returns an entry's path, decoded in the way that its zip program most likely meant.

    Without the UTF-8 flag Python reads code page 437, but macOS and Linux write UTF-8.
    """
    if entry.flag_bits & _UTF8 or entry.orig_filename.isascii():
        return _normalised_path(entry.filename)
    written = entry.orig_filename.encode("cp437")
    try:
        return _normalised_path((_unicode_path(entry.extra, written) or written).decode())
    except UnicodeDecodeError:
        # Windows' Explorer writes a code page. Page 850 has the usual letters of 437, and more.
        return _normalised_path(written.decode("cp850"))


def _unicode_path(extra: bytes, written: bytes) -> bytes | None:
    """Returns the UTF-8 name in an entry's extra field, or None if it has no valid one.

    WinZip, WinRAR and 7-Zip add it beside the name that is `written` in a local code page.
    """
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH and field[1:5] == struct.pack("<I", zlib.crc32(written)):
            return field[5:]
    return None


def _normalised_path(name: str) -> str:
    """Returns a path with forward slashes, and with its `.` and `..` parts resolved."""
    return posixpath.normpath(name.replace("\\", "/"))
