"""A store's folder, wherever it lies, in which no file is ever seen half written."""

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
    """Paths are relative to the store, with `/`."""

    def url(self, path: str = "") -> str: ...

    def exists(self, path: str) -> bool: ...

    def existing(self, paths: Collection[str]) -> set[str]: ...

    def names(self, folder: str) -> list[str]:
        """The entries of one folder, sorted; none if it is absent."""

    def walk(self, folder: str = "") -> Iterator[str]:
        """The paths of the files in a folder, at any depth."""

    def read(self, path: str, start: int = 0, end: int | None = None) -> bytes:
        """Fewer bytes than were asked for, if the file ends early."""

    def write(self, path: str, content: bytes) -> None:
        """Creates or replaces a file."""

    def create(self, path: str, content: bytes) -> None:
        """Raises `FileExistsError` if another writer was first."""

    def move_in(self, local: Path, path: str) -> None:
        """Swaps in a file that was built in a `work_folder` of this store."""

    def delete(self, paths: Iterable[str]) -> None:
        """Raises `OSError` if one of them stays."""


def open_files(location: str | Path) -> Files:
    if str(location).startswith("s3://"):
        return S3Files(str(location).rstrip("/"))
    if "://" in str(location):
        raise InputError(f"A store is a folder or an s3:// address, not {location}.")
    if any(path.is_file() for path in (Path(location), *Path(location).parents)):
        raise InputError(f"A store is a folder, and {location} is a file or inside one.")
    return DiskFiles(Path(location).resolve())


class Overlay:
    """Another folder, with all changes kept in memory: for commands that must store nothing."""

    def __init__(self, below: Files) -> None:
        self._below = below
        self._changed: dict[str, bytes | None] = {}

    def url(self, path: str = "") -> str:
        return self._below.url(path)

    def exists(self, path: str) -> bool:
        return bool(self.existing([path]))

    def existing(self, paths: Collection[str]) -> set[str]:
        unchanged = self._below.existing([path for path in paths if path not in self._changed])
        return unchanged | {path for path in paths if self._changed.get(path) is not None}

    def names(self, folder: str) -> list[str]:
        return sorted({path[len(folder) + 1 :].partition("/")[0] for path in self.walk(folder)})

    def walk(self, folder: str = "") -> Iterator[str]:
        yield from (path for path in self._below.walk(folder) if path not in self._changed)
        for path, content in list(self._changed.items()):
            if content is not None and path.startswith(f"{folder}/".lstrip("/")):
                yield path

    def read(self, path: str, start: int = 0, end: int | None = None) -> bytes:
        if path not in self._changed:
            return self._below.read(path, start, end)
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
    """For work that waits on storage. Few items are in flight, so a million take no more memory."""
    remaining = iter(items)
    with ThreadPoolExecutor(16) as threads:
        while some := list(islice(remaining, 256)):
            yield from threads.map(work, some)
