"""A store's folder, on a disk or on S3, in which no file is ever seen half written."""

import os
import shutil
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import fsspec

from bitesurv.errors import InputError

SCRATCH = "scratch"


class Files(Protocol):
    """Paths are relative to the store, with `/`."""

    def url(self, path: str = "") -> str: ...

    def exists(self, path: str) -> bool: ...

    def names(self, folder: str) -> list[str]:
        """The entries of one folder, sorted; none if it is absent."""

    def read(self, path: str) -> bytes: ...

    def write(self, path: str, content: bytes, *, durable: bool = True) -> None:
        """Creates or replaces a file. One that is not `durable` may be lost in a power cut."""

    def create(self, path: str, content: bytes) -> None:
        """Raises `FileExistsError` if another writer was first."""

    def upload(self, local: Path, path: str) -> None:
        """Swaps in a file that was built aside."""

    def delete(self, paths: Iterable[str]) -> None: ...


def open_files(location: str | Path) -> Files:
    scheme, _ = fsspec.core.split_protocol(str(location))
    if scheme is None:
        return DiskFiles(Path(location).resolve())
    if scheme == "s3":
        return S3Files(str(location).rstrip("/"))
    raise InputError(f"A store is a folder or an s3:// address, not {location}.")


@dataclass(frozen=True)
class DiskFiles:
    root: Path

    def url(self, path: str = "") -> str:
        return str(self.root / path)

    def exists(self, path: str) -> bool:
        return (self.root / path).exists()

    def names(self, folder: str) -> list[str]:
        return sorted(os.listdir(self.root / folder)) if (self.root / folder).is_dir() else []

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def write(self, path: str, content: bytes, *, durable: bool = True) -> None:
        self._written_aside(content, durable).replace(self._target(path))

    def create(self, path: str, content: bytes) -> None:
        aside = self._written_aside(content, durable=True)
        try:
            self._target(path).hardlink_to(aside)  # unlike a rename, a link never replaces
        finally:
            aside.unlink(missing_ok=True)

    def upload(self, local: Path, path: str) -> None:
        aside = self._target(f"{SCRATCH}/{uuid.uuid4().hex}")
        shutil.copyfile(local, aside)
        with aside.open("rb+") as file:
            os.fsync(file.fileno())
        aside.replace(self._target(path))

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            (self.root / path).unlink(missing_ok=True)

    def _target(self, path: str) -> Path:
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def _written_aside(self, content: bytes, durable: bool) -> Path:
        aside = self._target(f"{SCRATCH}/{uuid.uuid4().hex}")
        with aside.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        return aside


@dataclass(frozen=True)
class S3Files:
    """Endpoint, keys and region come from the usual `AWS_*` variables."""

    root: str

    @property
    def filesystem(self) -> fsspec.AbstractFileSystem:
        return fsspec.filesystem("s3", use_listings_cache=False)

    def url(self, path: str = "") -> str:
        return f"{self.root}/{path}".rstrip("/")

    def exists(self, path: str) -> bool:
        return bool(self.filesystem.exists(self.url(path)))

    def names(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError):
            entries = self.filesystem.ls(self.url(folder), detail=False)
            return sorted(entry.rpartition("/")[2] for entry in entries)
        return []

    def read(self, path: str) -> bytes:
        return bytes(self.filesystem.cat_file(self.url(path)))

    def write(self, path: str, content: bytes, *, durable: bool = True) -> None:
        self.filesystem.pipe_file(self.url(path), content)

    def create(self, path: str, content: bytes) -> None:
        self.filesystem.pipe_file(self.url(path), content, mode="create")

    def upload(self, local: Path, path: str) -> None:
        self.filesystem.put_file(str(local), self.url(path))

    def delete(self, paths: Iterable[str]) -> None:
        if urls := [self.url(path) for path in paths]:
            self.filesystem.rm(urls)
