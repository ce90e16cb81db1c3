"""Defines the manifest, which lists the files that make up the record at one commit.

It holds a checksum of itself, and the checksums of each of those files.
"""

import hashlib
import json
import secrets
from typing import Self

from pydantic import BaseModel, ConfigDict

from bitesurv.errors import InputError

FORMAT_VERSION = 3
COMMITS_REMEMBERED = 64


class Part(BaseModel):
    """One Parquet file of a table. It never changes once it is written."""

    model_config = ConfigDict(frozen=True)

    path: str
    rows: int
    size: int = 0
    checksums: str = ""
    """The CRC-32 of each block of the file, in hexadecimal. Format 1 lacked this and `size`."""


class TableFiles(BaseModel):
    """A manifest's entry for one table: its key, and the files that hold its rows."""

    model_config = ConfigDict(frozen=True)

    key: tuple[str, ...]
    parts: tuple[Part, ...]
    """The table's files, oldest first."""
    changed_in: int
    """The last commit that changed a row."""


class Manifest(BaseModel):
    """The list of the record's files at one commit. Each commit has the next `number`."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    number: int = 0
    commit_ids: tuple[str, ...] = ()
    """The random ids of the last commits, ending with this one. Old manifests are deleted, so a
    writer looks here to learn whether its commit succeeded."""
    tables: dict[str, TableFiles] = {}

    @classmethod
    def decode(cls, content: bytes, url: str) -> Self:
        """Parses a manifest's file, and raises `ValueError` if it is damaged.

        It raises `InputError` if a newer release wrote the file.
        """
        fields = json.loads(content)
        if not isinstance(fields, dict) or not isinstance(fields.get("format_version"), int):
            raise ValueError("it is no manifest")
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{url} says that a newer bitesurv wrote this store. Upgrade, or, if none has, "
                "restore that file from a backup."
            )
        manifest = cls.model_validate(fields)
        if (manifest.format_version != 1 or "sha256" in fields) and manifest.encode() != content:
            raise ValueError("its checksum is wrong")
        return manifest

    def encode(self) -> bytes:
        """Returns the content of the manifest's file: JSON that ends with its own checksum."""
        body = self.model_dump_json()
        return f'{body[:-1]},"sha256":"{hashlib.sha256(body.encode()).hexdigest()}"}}'.encode()

    def followed_by(self, changed: dict[str, TableFiles | None]) -> Self:
        """Returns the next commit's manifest, with these tables changed. None drops a table."""
        return type(self)(
            number=self.number + 1,
            commit_ids=(*self.commit_ids, secrets.token_hex(6))[-COMMITS_REMEMBERED:],
            tables={name: files for name, files in (self.tables | changed).items() if files},
        )

    def parts(self, table: str) -> tuple[Part, ...]:
        """Returns a table's files, oldest first. A table that was never written has none."""
        return self.tables[table].parts if table in self.tables else ()

    def changed_in(self, table: str) -> int:
        """Returns the number of the last commit that changed a table, or 0 if it is not listed."""
        return self.tables[table].changed_in if table in self.tables else 0

    @property
    def paths(self) -> set[str]:
        """The paths of all files that the manifest lists."""
        return {part.path for files in self.tables.values() for part in files.parts}
