"""Photos on S3."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bitesurv.intake.storage.documents import Document, document_at, s3, storage_errors
from bitesurv.intake.storage.roots import check_size, no_such_file
from bitesurv.records.photo import PhotoSource


@dataclass(frozen=True, slots=True)
class S3Photo:
    url: str
    listed_stamp: str | None = None
    """Known from a listing, which saves a request."""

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
        raise OSError(f"{location}: {error}") from error


def _stamp(entry: dict[str, Any]) -> str:
    return f"s3://{entry['name']}|{entry['size']}|{entry.get('ETag')}"
