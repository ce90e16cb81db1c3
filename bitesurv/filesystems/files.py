"""Gives one interface to a store's folder, on a disk or on S3.

No file in it is ever seen half written.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Protocol, TypeVar

from bitesurv.errors import InputError
from bitesurv.filesystems.disk import DiskFiles
from bitesurv.filesystems.s3 import S3Files

Item = TypeVar("Item")
Result = TypeVar("Result")


class Files(Hashable, Protocol):
    """The files of a store. Paths are relative to the store, and are written with `/`."""

    def url(self, path: str = "") -> str:
        """Returns the full path or s3:// address of a file, or of the store itself."""

    def exists(self, path: str) -> bool: ...

    def existing(self, paths: Collection[str]) -> set[str]:
        """Returns those of the paths that exist."""

    def names(self, folder: str) -> list[str]:
        """Returns the sorted names in one folder, or an empty list if it is absent."""

    def walk(self, folder: str = "") -> Iterator[str]:
        """Yields the paths of the files in a folder, at any depth."""

    def read(self, path: str, start: int = 0, end: int | None = None) -> bytes:
        """Returns a file's bytes from `start` to `end`, or fewer if the file ends early."""

    def write(self, path: str, content: bytes) -> None:
        """Creates or replaces a file."""

    def create(self, path: str, content: bytes) -> None:
        """Writes a new file. Raises `FileExistsError` if another writer was first."""

    def move_in(self, local: Path, path: str) -> None:
        """Creates or replaces a file with one that was built in a `work_folder` of this store."""

    def delete(self, paths: Iterable[str]) -> None:
        """Deletes those of the files that exist. Raises `OSError` if one can't be deleted."""


def open_files(location: str | Path) -> Files:
    """Returns the files of the store in a folder or at an s3:// address."""
    if str(location).startswith("s3://"):
        return S3Files(str(location).rstrip("/"))
    if "://" in str(location):
        raise InputError(f"A store is a folder or an s3:// address, not {location}.")
    if any(path.is_file() for path in (Path(location), *Path(location).parents)):
        raise InputError(f"A store is a folder, and {location} is a file or inside one.")
    return DiskFiles(Path(location).resolve())


class Overlay:
    """A view of a store that keeps all changes in memory, for commands that must store nothing.

    `Files` describes its methods.
    """

    def __init__(self, underlying: Files) -> None:
        self._underlying = underlying
        self._changed: dict[str, bytes | None] = {}

    def url(self, path: str = "") -> str:
        return self._underlying.url(path)

    def exists(self, path: str) -> bool:
        return bool(self.existing([path]))

    def existing(self, paths: Collection[str]) -> set[str]:
        unchanged = self._underlying.existing([path for path in paths if path not in self._changed])
        return unchanged | {path for path in paths if self._changed.get(path) is not None}

    def names(self, folder: str) -> list[str]:
        return sorted({path[len(folder) + 1 :].partition("/")[0] for path in self.walk(folder)})

    def walk(self, folder: str = "") -> Iterator[str]:
        yield from (path for path in self._underlying.walk(folder) if path not in self._changed)
        for path, content in list(self._changed.items()):
            if content is not None and path.startswith(f"{folder}/".lstrip("/")):
                yield path

    def read(self, path: str, start: int = 0, end: int | None = None) -> bytes:
        if path not in self._changed:
            return self._underlying.read(path, start, end)
        if (content := self._changed[path]) is None:
            raise FileNotFoundError(self.url(path))
        return content[start:end]

    def write(self, path: str, content: bytes) -> None:
        self._changed[path] = content

    def create(self, path: str, content: bytes) -> None:
        if self.exists(path):
            raise FileExistsError(self.url(path))
        self.write(path, content)

    def move_in(self, local: Path, path: str) -> None:
        self.write(path, local.read_bytes())

    def delete(self, paths: Iterable[str]) -> None:
        self._changed |= dict.fromkeys(paths)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yields `work(item)` for each item in order, using threads for work that waits on storage.

    Few items are in flight at once, so a million take no more memory.
    """
    remaining = iter(items)
    with ThreadPoolExecutor(16) as threads:
        while batch := list(islice(remaining, 256)):
            yield from threads.map(work, batch)
