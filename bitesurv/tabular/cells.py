"""What every file format is reduced to: numbered rows of cells, and a cell as text."""

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

from bitesurv.errors import InputError
from bitesurv.settings.night import IntakeSettings

Cell = Any
"""Text, or the number, date, list or object that a typed format holds."""

Row = tuple[int, Sequence[Cell]]
Rows = Generator[Row, None, None]

# Only units that we assume anyway: "temperature (°F)" must not pass for "temperature".
UNIT = (
    r"-|n|m|met(?:er|re)s|count|text|id|optional|required|dd|°|° ?[nec]|celsius|wgs ?84"
    r"|(?:decimal )?deg(?:rees?)?|decimal|iso ?8601|yyyy-mm-dd(?:[ t]hh:mm(?::ss)?)?"
)
_BRACKETED_UNIT = re.compile(rf"[(\[] ?(?:{UNIT}) ?[)\]]")

_NO_VALUE = {  # in every mix of cases, which is quicker than lowering each cell
    "".join(letters)
    for word in (
        "",
        "na",
        "n/a",
        "#n/a",
        "nan",
        "nat",
        "<na>",
        "null",
        "none",
        "\\n",
        "-",
        "--",
        "?",
    )
    for letters in product(*zip(word, word.upper(), strict=True))
}


@dataclass(frozen=True)
class Wanted:
    """What a reader may make use of, once the header is known."""

    positions: Collection[int] | None = None
    """Other columns may be left empty. None stands for all."""
    quoted_tabs: bool = True
    most_rows: int | None = None
    """Later rows may be left out. None stands for all."""


@dataclass(frozen=True)
class Grid:
    """One way to see a file: with one separator, or one of its sheets."""

    form: str
    """In words, for the user."""
    rows: Callable[[Wanted], Rows]
    separator: str | None = None
    sheet: str | None = None
    typed_by_hand: bool = True
    """It may have a title above the header, a row of units below it, or a row of totals."""


def row_too_long(name: str, row: int, settings: IntakeSettings) -> InputError:
    return InputError(
        f"{name}, row {row}: longer than {settings.max_row_length:,} characters. "
        "If that is right, raise `max_row_length` under [intake]."
    )


@lru_cache(maxsize=4096)
def plain(header: str) -> str:
    """A header without its case, spaces, accents, punctuation and unit."""
    text = _BRACKETED_UNIT.sub("", unicodedata.normalize("NFKD", header).casefold())
    return "".join(filter(str.isalnum, text))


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
    return None if text in _NO_VALUE else text


def words_of(cells: Sequence[Cell]) -> list[str | None]:
    """`word_of` for a whole column. Most are plain ASCII, which only needs trimming."""
    with suppress(TypeError):
        if (joined := "".join(cells)).isascii() and "\0" not in joined:
            return [None if text in _NO_VALUE else text for text in map(str.strip, cells)]
    return list(map(word_of, cells))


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
