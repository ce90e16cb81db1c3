"""Single cells as text."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bitesurv.intake.tables.grid import Cell
from bitesurv.intake.tables.headers import plain

_NO_VALUE = {"na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", "\\n", "-", "--", "?"}


def text_of(cell: Cell) -> str | None:
    if not isinstance(cell, str):
        if cell is None or cell != cell:
            return None
        cell = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    if not cell.isascii():  # JSON can spell half a character, which Parquet would refuse
        cell = unicodedata.normalize("NFC", cell.encode(errors="replace").decode())
    return str(cell.replace("\0", "").strip()) or None


def word_of(cell: Cell) -> str | None:
    text = text_of(cell)
    return None if text is None or (len(text) < 5 and text.lower() in _NO_VALUE) else text


@dataclass(frozen=True, slots=True)
class Record:
    """One row, for readers that weigh several of its cells together."""

    columns: Mapping[str, Sequence[Cell]]
    index: int

    def __getitem__(self, column: str) -> str | None:
        return word_of(self.columns[column][self.index]) if column in self.columns else None

    def lower(self, column: str) -> str:
        return (self[column] or "").lower()

    def keyword(self, column: str) -> str:
        """A term of a fixed vocabulary, without its case, spaces and punctuation."""
        return plain(self[column] or "")

    def is_true(self, column: str) -> bool:
        return self.keyword(column) in ("true", "t", "yes", "1")

    def is_empty(self, column: str) -> bool:
        """False where the table has no such column."""
        return column in self.columns and self[column] is None

    def nested(self, column: str) -> dict[str, Cell]:
        cell = self.columns[column][self.index] if column in self.columns else None
        if isinstance(cell, str):  # as a flat format holds it
            with suppress(ValueError, RecursionError):
                cell = json.loads(cell)
        return cell if isinstance(cell, dict) else {}
