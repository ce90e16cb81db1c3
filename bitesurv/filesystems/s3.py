"""Folders on S3: of input photos, and of a store. Access comes from the `AWS_*` variables."""

import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from bitesurv.errors import InputError
from bitesurv.filesystems.documents import Document, document_at, s3, storage_errors
from bitesurv.filesystems.layout import SCRATCH
from bitesurv.filesystems.roots import PhotoSource, check_size, no_such_file

_LIST_FROM = 8  # files wanted from one folder
_KEYS_A_DELETE = 1000
_RETRIES_OF_A_CONFLICT = 6


@dataclass(frozen=True, slots=True)
class S3Photo:
    url: str
    listed_stamp: str | None = None
    """Known from a listing, which saves a request."""

    @property
    def address(self) -> str:
        return self.url

    def stamp(self) -> str | None:
        if self.listed_stamp:
            return self.listed_stamp
        try:
            with outages_as_os_errors(self.url):
                entry = s3().info(self.url)
        except FileNotFoundError:
            return None
        return _stamp(entry) if entry["type"] == "file" else None

    def read(self, max_bytes: int) -> bytes:
        try:
            with outages_as_os_errors(self.url):
                size = s3().info(self.url)["size"]
                check_size(size, max_bytes)
                return bytes(s3().cat_file(self.url, start=0, end=size)) if size else b""
        except FileNotFoundError as error:
            raise no_such_file() from error


@dataclass(frozen=True)
class S3Root:
    location: str
    excluded: frozenset[str] = frozenset()
    _is_folder: dict[str, bool] = field(default_factory=dict, compare=False)

    def files(self) -> Iterator[tuple[str, PhotoSource]]:
        excluded = tuple(f"{folder}/" for folder in self.excluded)
        with outages_as_os_errors(self.location):
            entries = s3().find(self.location, detail=True)
        for key in sorted(entries):
            url = f"s3://{key}"
            if not url.endswith("/") and not url.startswith(excluded):
                yield url.removeprefix(f"{self.location}/"), S3Photo(url, _stamp(entries[key]))

    def has_folder(self, name: str) -> bool:
        if name not in self._is_folder:
            self._is_folder[name] = s3().isdir(f"{self.location}/{name}")
        return self._is_folder[name]

    def photo(self, path: str) -> PhotoSource:
        return S3Photo(f"{self.location}/{path}")

    def document(self, path: str) -> Document:
        return document_at(f"{self.location}/{path}")


@contextmanager
def outages_as_os_errors(location: str) -> Iterator[None]:
    try:
        yield
    except OSError:
        raise
    except storage_errors(location) as error:
        raise ConnectionError(f"{location} can't be reached: {error}") from error


def _stamp(entry: dict[str, Any]) -> str:
    return f"s3://{entry['name']}|{entry['size']}|{entry.get('ETag')}"


@dataclass(frozen=True)
class S3Files:
    root: str

    def url(self, path: str = "") -> str:
        return f"{self.root}/{path}".rstrip("/")

    def exists(self, path: str) -> bool:
        with self._server() as server:
            return bool(server.exists(self.url(path)))

    def existing(self, paths: Collection[str]) -> set[str]:
        by_folder: dict[str, set[str]] = defaultdict(set)
        for path in paths:
            by_folder[path.rpartition("/")[0]].add(path)

        def present(folder: str) -> set[str]:
            if len(wanted := by_folder[folder]) < _LIST_FROM:
                return set(filter(self.exists, wanted))
            return wanted.intersection(self.walk(folder))

        with ThreadPoolExecutor(16) as threads:
            return set().union(*threads.map(present, by_folder))

    def names(self, folder: str) -> list[str]:
        with self._server() as server, suppress(FileNotFoundError):
            entries = server.ls(self.url(folder), detail=False)
            return sorted(entry.rstrip("/").rpartition("/")[2] for entry in entries)
        return []

    def walk(self, folder: str = "") -> Iterator[str]:
        with self._server() as server, suppress(FileNotFoundError):
            for key in server.find(self.url(folder)):
                # An empty folder shows as itself, or as a key that ends with a slash.
                if f"s3://{key}" != self.url(folder) and not key.endswith("/"):
                    yield f"s3://{key}".removeprefix(f"{self.root}/")

    def read(self, path: str, start: int = 0, end: int | None = None) -> bytes:
        try:
            with self._server() as server:
                return bytes(server.cat_file(self.url(path), start=start or None, end=end))
        except OSError as error:
            if _status(error) == 416:  # it ends before `start`
                return b""
            raise

    def write(self, path: str, content: bytes) -> None:
        with self._server() as server:
            server.pipe_file(self.url(path), content)

    def create(self, path: str, content: bytes) -> None:
        _require_conditional_writes(self)
        self._create(path, content)

    def move_in(self, local: Path, path: str) -> None:
        with self._server() as server:
            server.put_file(str(local), self.url(path))

    def delete(self, paths: Iterable[str]) -> None:
        """Not through s3fs's `rm`, which drops the error that S3 gives for each key."""
        bucket, _, _ = self.root.removeprefix("s3://").partition("/")
        keys = [{"Key": self.url(path).removeprefix(f"s3://{bucket}/")} for path in paths]
        for first in range(0, len(keys), _KEYS_A_DELETE):
            request = {"Objects": keys[first : first + _KEYS_A_DELETE], "Quiet": True}
            with self._server() as server:
                answer = server.call_s3("delete_objects", Bucket=bucket, Delete=request)
            for error in answer.get("Errors", ()):
                if error.get("Code") != "NoSuchKey":
                    why = error.get("Message") or error.get("Code")
                    raise PermissionError(f"s3://{bucket}/{error['Key']} was not deleted: {why}")

    def _create(self, path: str, content: bytes) -> None:
        for attempt in count():
            try:
                with self._server() as server:
                    server.pipe_file(self.url(path), content, mode="create")
                return
            except OSError as error:
                if _status(error) == 412 or self.exists(path):
                    raise FileExistsError(self.url(path)) from error
                # 409: another request for this key was under way, and may have failed.
                if _status(error) != 409 or attempt == _RETRIES_OF_A_CONFLICT:
                    raise
            time.sleep(0.05 * 2**attempt)

    @contextmanager
    def _server(self) -> Iterator[Any]:
        with outages_as_os_errors(self.root):
            yield s3()


def _status(error: OSError) -> int | None:
    response = getattr(error.__cause__, "response", None) or {}
    status: int | None = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return status


@cache
def _require_conditional_writes(files: S3Files) -> None:
    probe = f"{SCRATCH}/{uuid.uuid4().hex}"
    try:
        files._create(probe, b"first")
        files._create(probe, b"second")
    except FileExistsError:
        return
    except OSError as error:
        if _status(error) != 501:  # not implemented
            raise
    finally:
        with suppress(OSError):
            files.delete([probe])
    raise InputError(
        f"The server of {files.root} does not honour conditional writes (If-None-Match), so two "
        "writers could overwrite each other's commits. Keep the store on one that does."
    )
