"""Reads folders of input photos on S3, and reads and writes a store that is on S3.

The credentials come from the `AWS_*` variables.
"""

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

_MIN_FILES_TO_LIST = 8  # with this many files to look for, one listing of their folder is used
_KEYS_PER_DELETE = 1000
_RETRIES_OF_A_CONFLICT = 6


@dataclass(frozen=True, slots=True)
class S3Photo:
    """A photo on S3. `PhotoSource` describes its methods."""

    url: str
    listed_stamp: str | None = None
    """The stamp, if a listing of the folder gave it, which saves a request."""

    @property
    def address(self) -> str:
        return self.url

    def stamp(self) -> str | None:
        """Returns a text that changes whenever the file does, or None if the file is missing."""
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
    """A folder of input photos on S3. `Root` describes its methods."""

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
    """Turns the S3 client's own errors into `ConnectionError`, so callers need only `OSError`."""
    try:
        yield
    except OSError:
        raise
    except storage_errors(location) as error:
        raise ConnectionError(f"{location} can't be reached: {error}") from error


def _stamp(entry: dict[str, Any]) -> str:
    """Returns an S3 object's address, size and ETag as one text, which changes when it does."""
    return f"s3://{entry['name']}|{entry['size']}|{entry.get('ETag')}"


@dataclass(frozen=True)
class S3Files:
    """A store's folder on S3. `Files` describes its methods."""

    root: str

    def url(self, path: str = "") -> str:
        return f"{self.root}/{path}".rstrip("/")

    def exists(self, path: str) -> bool:
        with self._server() as server:
            return bool(server.exists(self.url(path)))

    def existing(self, paths: Collection[str]) -> set[str]:
        """Returns those of the paths that exist, and looks in several folders at once."""
        by_folder: dict[str, set[str]] = defaultdict(set)
        for path in paths:
            by_folder[path.rpartition("/")[0]].add(path)

        def existing_in(folder: str) -> set[str]:
            if len(wanted := by_folder[folder]) < _MIN_FILES_TO_LIST:
                return set(filter(self.exists, wanted))
            return wanted.intersection(self.walk(folder))

        with ThreadPoolExecutor(16) as threads:
            return set().union(*threads.map(existing_in, by_folder))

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
            if _http_status(error) == 416:  # the file ends before `start`
                return b""
            raise

    def write(self, path: str, content: bytes) -> None:
        with self._server() as server:
            server.pipe_file(self.url(path), content)

    def create(self, path: str, content: bytes) -> None:
        """Writes a new file. Raises `FileExistsError` if another writer was first."""
        _require_conditional_writes(self)
        self._create(path, content)

    def move_in(self, local: Path, path: str) -> None:
        with self._server() as server:
            server.put_file(str(local), self.url(path))

    def delete(self, paths: Iterable[str]) -> None:
        """Deletes the files, and raises `PermissionError` if S3 keeps one.

        s3fs's `rm` is not used, since it drops the error that S3 gives for each key.
        """
        bucket, _, _ = self.root.removeprefix("s3://").partition("/")
        keys = [{"Key": self.url(path).removeprefix(f"s3://{bucket}/")} for path in paths]
        for first in range(0, len(keys), _KEYS_PER_DELETE):
            request = {"Objects": keys[first : first + _KEYS_PER_DELETE], "Quiet": True}
            with self._server() as server:
                answer = server.call_s3("delete_objects", Bucket=bucket, Delete=request)
            for error in answer.get("Errors", ()):
                if error.get("Code") != "NoSuchKey":
                    why = error.get("Message") or error.get("Code")
                    raise PermissionError(f"s3://{bucket}/{error['Key']} was not deleted: {why}")

    def _create(self, path: str, content: bytes) -> None:
        """Writes a file only if it does not exist, and tries again after a conflicting request."""
        for attempt in count():
            try:
                with self._server() as server:
                    server.pipe_file(self.url(path), content, mode="create")
                return
            except OSError as error:
                if _http_status(error) == 412 or self.exists(path):
                    raise FileExistsError(self.url(path)) from error
                # 409: another request for this key was under way, and may have failed.
                if _http_status(error) != 409 or attempt == _RETRIES_OF_A_CONFLICT:
                    raise
            time.sleep(0.05 * 2**attempt)

    @contextmanager
    def _server(self) -> Iterator[Any]:
        """Gives the S3 client, and raises its outages as `OSError`."""
        with outages_as_os_errors(self.root):
            yield s3()


def _http_status(error: OSError) -> int | None:
    """Returns the HTTP status of the S3 response that caused an error, or None."""
    response = getattr(error.__cause__, "response", None) or {}
    status: int | None = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return status


@cache
def _require_conditional_writes(files: S3Files) -> None:
    """Checks once that the server refuses to create a file twice, which commits rely on."""
    probe = f"{SCRATCH}/{uuid.uuid4().hex}"
    try:
        files._create(probe, b"first")
        files._create(probe, b"second")
    except FileExistsError:
        return
    except OSError as error:
        if _http_status(error) != 501:  # not implemented
            raise
    finally:
        with suppress(OSError):
            files.delete([probe])
    raise InputError(
        f"The server of {files.root} does not honour conditional writes (If-None-Match), so two "
        "writers could overwrite each other's commits. Keep the store on one that does."
    )
