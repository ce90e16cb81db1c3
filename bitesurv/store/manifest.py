"""The numbered list of the files that make up the record."""

from typing import Self

from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 1


class Part(BaseModel):
    """One immutable Parquet file."""

    model_config = ConfigDict(frozen=True)

    path: str
    rows: int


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
    tables: dict[str, TableFiles] = {}

    def followed_by(self, changed: dict[str, TableFiles]) -> Self:
        return type(self)(number=self.number + 1, tables=self.tables | changed)

    def parts(self, table: str) -> tuple[Part, ...]:
        return self.tables[table].parts if table in self.tables else ()

    def changed_in(self, table: str) -> int:
        return self.tables[table].changed_in if table in self.tables else 0

    @property
    def paths(self) -> set[str]:
        return {part.path for files in self.tables.values() for part in files.parts}
