"""Opens the files that the driver reads, such as tables and archives, and limits their size.

A file may be on a disk, in a zip or on S3.
"""

import gzip
import hashlib
import io
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from bitesurv.errors import InputError
from bitesurv.settings.night import IntakeSettings

DAMAGED_ARCHIVE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)
_ALWAYS_UNPACKED_BYTES = 50_000_000


@dataclass(frozen=True)
class Document:
    """A file that can be opened for reading any number of times, wherever it lies."""

    name: str
    """The name by which messages call the file."""
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    known_size: int | None = None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Opens the file, and turns any failure to read it into an `InputError`."""
        try:
            with self.opener() as file:
                yield file
        except DAMAGED_ARCHIVE as error:
            raise InputError(f"{self.name} is damaged or cut short: {error}.") from error
        except FileNotFoundError as error:
            raise InputError(f"{self.name} does not exist.") from error
        except storage_errors(self.name) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"Can't read {self.name}: {cause}.") from error

    def head(self) -> bytes:
        """Returns the file's first bytes, which show its format."""
        with self.open() as file:
            return file.read(512)

    def sha256(self) -> str:
        with self.open() as file:
            return hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").hexdigest()

    def size(self) -> int:
        if self.known_size is not None:
            return self.known_size
        with self.open() as file:
            return file.seek(0, io.SEEK_END)


def is_s3(location: str) -> bool:
    return location.startswith("s3://")


def s3() -> Any:
    """Returns a client for S3. Its endpoint, keys and region come from the `AWS_*` variables."""
    import fsspec

    return fsspec.filesystem("s3", use_listings_cache=False)


def storage_errors(location: str) -> tuple[type[Exception], ...]:
    """Returns the exception types that show that a location's storage is down or refuses us."""
    if not is_s3(location):
        return (OSError,)
    from aiohttp import ClientError
    from botocore.exceptions import BotoCoreError

    return OSError, BotoCoreError, ClientError


def open_location(location: str) -> IO[bytes]:
    """Opens a file on a disk or on S3 for reading bytes."""
    file: IO[bytes] = s3().open(location, "rb") if is_s3(location) else Path(location).open("rb")  # noqa: SIM115
    return file


def modified_at(location: str) -> float:
    """Returns when a file on a disk or on S3 was last written, in seconds since 1970."""
    return s3().modified(location).timestamp() if is_s3(location) else os.lstat(location).st_mtime


def document_at(location: str | Path) -> Document:
    """Returns the `Document` for a path on a disk or an s3:// address, without opening it."""
    return Document(str(location), partial(open_location, str(location)))


def most_unpacked_bytes(packed: int, settings: IntakeSettings) -> int:
    """Returns how many bytes a compressed file of `packed` bytes is allowed to unpack to."""
    return int(min(sys.maxsize, max(_ALWAYS_UNPACKED_BYTES, packed * settings.max_expansion)))


def expands_too_far(name: str, settings: IntakeSettings) -> InputError:
    """Returns the error for a file that unpacks to more than `max_expansion` allows."""
    return InputError(
        f"{name} unpacks to over {settings.max_expansion:g} times its size. "
        "If you trust it, raise `max_expansion` under [intake]."
    )


def check_expansion(name: str, packed: int, unpacked: int, settings: IntakeSettings) -> None:
    """Raises `InputError` if a file unpacks to more than `max_expansion` allows."""
    if unpacked > most_unpacked_bytes(packed, settings):
        raise expands_too_far(name, settings)


def check_bytes(name: str, size: int, settings: IntakeSettings) -> None:
    """Raises `InputError` if a table is larger than `max_table_bytes`."""
    if size > settings.max_table_bytes:
        raise InputError(
            f"{name} holds over {settings.max_table_bytes:,} bytes. "
            "Split it, or raise `max_table_bytes` under [intake]."
        )


def check_rows(name: str, rows: int, settings: IntakeSettings) -> None:
    """Raises `InputError` if a file has more rows or entries than `max_rows`."""
    if rows > settings.max_rows:
        raise InputError(
            f"{name} has over {settings.max_rows:,} entries. "
            "Split it, or raise `max_rows` under [intake]."
        )


@contextmanager
def unpacked(document: Document, settings: IntakeSettings) -> Iterator[Document]:
    """Yields the document itself or, if it is gzipped, a temporary file with what it holds."""
    packed = document.size()
    check_bytes(document.name, packed, settings)
    if not document.head().startswith(b"\x1f\x8b"):
        yield document
        return
    with tempfile.TemporaryFile() as plain:  # it has no name, so a killed night leaves nothing
        with document.open() as file, gzip.open(file) as stream:
            while chunk := stream.read(1 << 20):
                plain.write(chunk)
                check_expansion(document.name, packed, plain.tell(), settings)
                check_bytes(document.name, plain.tell(), settings)
        yield _temporary_document(document.name, plain)


@contextmanager
def on_disk(document: Document) -> Iterator[Document]:
    """Yields the document, or a copy if it is in a zip or on S3, for another process to read."""
    with document.open() as file:
        descriptor = None
        with suppress(io.UnsupportedOperation):
            descriptor = file.fileno()
    if descriptor is not None:
        yield document
        return
    with tempfile.TemporaryFile() as copy:
        with document.open() as file:
            shutil.copyfileobj(file, copy)
        yield _temporary_document(document.name, copy)


def _temporary_document(name: str, file: IO[bytes]) -> Document:
    """Wraps an open temporary file as a `Document` that is read from its start each time."""
    file.flush()

    def from_the_start() -> IO[bytes]:
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        return open(file.fileno(), "rb", closefd=False)

    return Document(name, from_the_start)
