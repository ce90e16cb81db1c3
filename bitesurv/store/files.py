"""A store's folder, on a disk or on S3, in which no file is ever seen half written."""

import os
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO, Protocol

import fsspec

from bitesurv.errors import InputError

SCRATCH = "scratch"


class Files(Hashable, Protocol):
    """Paths are relative to the store, with `/`."""

    def url(self, path: str = "") -> str: ...

    def exists(self, path: str) -> bool: ...

    def names(self, folder: str) -> list[str]:
        """The entries of one folder, sorted; none if it is absent."""

    def read(self, path: str) -> bytes: ...

    def write(self, path: str, content: bytes) -> None:
        """Creates or replaces a file."""

    def create(self, path: str, content: bytes) -> None:
        """Raises `FileExistsError` if another writer was first."""

    def upload(self, local: Path, path: str) -> None:
        """Swaps in a file that was built aside."""

    def delete(self, paths: Iterable[str]) -> None: ...


def open_files(location: str | Path) -> Files:
    scheme, _ = fsspec.core.split_protocol(str(location))
    if scheme is None:
        if any(path.is_file() for path in (Path(location), *Path(location).parents)):
            raise InputError(f"A store is a folder, and {location} is a file or inside one.")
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

    def write(self, path: str, content: bytes) -> None:
        with self._written_aside(lambda file: file.write(content)) as aside:
            aside.replace(self._target(path))

    def create(self, path: str, content: bytes) -> None:
        with self._written_aside(lambda file: file.write(content)) as aside:
            self._target(path).hardlink_to(aside)  # unlike a rename, a link never replaces

    def upload(self, local: Path, path: str) -> None:
        with local.open("rb") as source, self._written_aside(partial(copyfileobj, source)) as aside:
            aside.replace(self._target(path))

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            (self.root / path).unlink(missing_ok=True)

    def _target(self, path: str) -> Path:
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    @contextmanager
    def _written_aside(self, fill: Callable[[BinaryIO], object]) -> Iterator[Path]:
        aside = self._target(f"{SCRATCH}/{uuid.uuid4().hex}")
        try:
            with aside.open("wb") as file:
                fill(file)
                file.flush()
                os.fsync(file.fileno())
            yield aside
        finally:
            aside.unlink(missing_ok=True)


@dataclass(frozen=True)
class S3Files:
    """Endpoint, keys and region come from the usual `AWS_*` variables."""

    root: str

    def url(self, path: str = "") -> str:
        return f"{self.root}/{path}".rstrip("/")

    def exists(self, path: str) -> bool:
        with self._server() as server:
            return bool(server.exists(self.url(path)))

    def names(self, folder: str) -> list[str]:
        with self._server() as server, suppress(FileNotFoundError):
            entries = server.ls(self.url(folder), detail=False)
            return sorted(entry.rstrip("/").rpartition("/")[2] for entry in entries)
        return []

    def read(self, path: str) -> bytes:
        with self._server() as server:
            return bytes(server.cat_file(self.url(path)))

    def write(self, path: str, content: bytes) -> None:
        with self._server() as server:
            server.pipe_file(self.url(path), content)

    def create(self, path: str, content: bytes) -> None:
        try:
            with self._server() as server:
                server.pipe_file(self.url(path), content, mode="create")
        except OSError as error:  # servers name a failed precondition in various ways
            if self.exists(path):
                raise FileExistsError(self.url(path)) from error
            raise

    def upload(self, local: Path, path: str) -> None:
        with self._server() as server:
            server.put_file(str(local), self.url(path))

    def delete(self, paths: Iterable[str]) -> None:
        if urls := [self.url(path) for path in paths]:
            with self._server() as server:
                server.rm(urls)

    @contextmanager
    def _server(self) -> Iterator[fsspec.AbstractFileSystem]:
        from botocore.exceptions import BotoCoreError  # slow to import, and only S3 needs it

        try:
            yield fsspec.filesystem("s3", use_listings_cache=False)
        except BotoCoreError as error:
            raise ConnectionError(f"{self.root} can't be reached: {error}") from error
