"""The numbered list of the files that make up the record, with their checksums and its own."""

import hashlib
import json
import secrets
from typing import Self

from pydantic import BaseModel, ConfigDict

from bitesurv.errors import InputError

FORMAT_VERSION = 3
COMMITS_REMEMBERED = 64


class Part(BaseModel):
    """One immutable Parquet file."""

    model_config = ConfigDict(frozen=True)

    path: str
    rows: int
    size: int = 0
    checksums: str = ""
    """Of each of its blocks, in hexadecimal. Format 1 had neither this nor `size`."""


class TableFiles(BaseModel):
    model_config = ConfigDict(frozen=True)

    key: tuple[str, ...]
    parts: tuple[Part, ...]
    """Oldest first."""
    changed_in: int
    """The last commit that changed a row."""


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    number: int = 0
    commit_ids: tuple[str, ...] = ()
    """Of the last commits, this one last. Old manifests are deleted, so a writer looks here."""
    tables: dict[str, TableFiles] = {}

    @classmethod
    def decode(cls, content: bytes, url: str) -> Self:
        """Raises `ValueError` if it is not as it was written."""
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
        body = self.model_dump_json()
        return f'{body[:-1]},"sha256":"{hashlib.sha256(body.encode()).hexdigest()}"}}'.encode()

    def followed_by(self, changed: dict[str, TableFiles | None]) -> Self:
        """A table that is given as None is dropped."""
        return type(self)(
            number=self.number + 1,
            commit_ids=(*self.commit_ids, secrets.token_hex(6))[-COMMITS_REMEMBERED:],
            tables={name: files for name, files in (self.tables | changed).items() if files},
        )

    def parts(self, table: str) -> tuple[Part, ...]:
        return self.tables[table].parts if table in self.tables else ()

    def changed_in(self, table: str) -> int:
        return self.tables[table].changed_in if table in self.tables else 0

    @property
    def paths(self) -> set[str]:
        return {part.path for files in self.tables.values() for part in files.parts}
