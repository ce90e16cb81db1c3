"""Defines the numbered rows of cells that every file format is read into.

It also turns cells and headers into text that can be compared.
"""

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
"""A cell is text, or the number, date, list or object that a typed format holds."""

Row = tuple[int, Sequence[Cell]]
Rows = Generator[Row, None, None]

# A header may carry only units that we assume anyway, so that "temperature (°F)" is not read as
# "temperature".
UNIT = (
    r"-|n|m|met(?:er|re)s|count|text|id|optional|required|dd|°|° ?[nec]|celsius|wgs ?84"
    r"|(?:decimal )?deg(?:rees?)?|decimal|iso ?8601|yyyy-mm-dd(?:[ t]hh:mm(?::ss)?)?"
)
_BRACKETED_UNIT = re.compile(rf"[(\[] ?(?:{UNIT}) ?[)\]]")

# These words are listed in every mix of cases, which is quicker than lowering each cell.
_NO_VALUE = {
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
class ReadOptions:
    """Tells a format's reader which columns and rows are needed, so that it can skip the rest."""

    positions: Collection[int] | None = None
    """These columns are needed, and the others may be left empty. None stands for all."""
    quoted_tabs: bool = True
    """If false, a quotation mark in a tab-separated file is plain text."""
    max_rows: int | None = None
    """This many rows are needed, and later ones may be left out. None stands for all."""


@dataclass(frozen=True)
class Grid:
    """One way to read a file as rows: with one separator, or from one of its sheets."""

    form: str
    """The format in words for the user, such as "text separated by commas"."""
    rows: Callable[[ReadOptions], Rows]
    separator: str | None = None
    sheet: str | None = None
    typed_by_hand: bool = True
    """If true, the file may have a title above its header, a row of units or a row of totals."""


def row_too_long(name: str, row: int, settings: IntakeSettings) -> InputError:
    return InputError(
        f"{name}, row {row}: longer than {settings.max_row_length:,} characters. "
        "If that is right, raise `max_row_length` under [intake]."
    )


@lru_cache(maxsize=4096)
def comparable(header: str) -> str:
    """Returns a header or keyword without its case, spaces, accents, punctuation and unit."""
    text = _BRACKETED_UNIT.sub("", unicodedata.normalize("NFKD", header).casefold())
    return "".join(filter(str.isalnum, text))


def text_of(cell: Cell) -> str | None:
    """Returns a cell as trimmed text, or None if it is empty. The number 12.0 becomes "12"."""
    if not isinstance(cell, str):
        if cell is None or cell != cell:
            return None
        cell = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    if not cell.isascii():  # JSON can spell half a character, which Parquet would refuse
        cell = unicodedata.normalize("NFC", cell.encode(errors="replace").decode())
    return str(cell.replace("\0", "").strip()) or None


def word_of(cell: Cell) -> str | None:
    """Returns a cell as trimmed text, or None if it is empty or a placeholder such as "NA"."""
    text = text_of(cell)
    return None if text in _NO_VALUE else text


def words_of(cells: Sequence[Cell]) -> list[str | None]:
    """Applies `word_of` to a whole column, with a shortcut for plain ASCII text."""
    with suppress(TypeError):
        if (joined := "".join(cells)).isascii() and "\0" not in joined:
            return [None if text in _NO_VALUE else text for text in map(str.strip, cells)]
    return list(map(word_of, cells))


@dataclass(frozen=True, slots=True)
class Record:
    """One row of a table, for readers that need several of its cells together.

    `record[column]` gives the cell's text, or None if it has no value or there is no such column.
    """

    columns: Mapping[str, Sequence[Cell]]
    index: int

    def __getitem__(self, column: str) -> str | None:
        return word_of(self.columns[column][self.index]) if column in self.columns else None

    def lower(self, column: str) -> str:
        """Returns the cell's text in lower case, or "" if it has none."""
        return (self[column] or "").lower()

    def keyword(self, column: str) -> str:
        """Returns the cell without case, spaces and punctuation, to compare with fixed terms."""
        return comparable(self[column] or "")

    def is_true(self, column: str) -> bool:
        return self.keyword(column) in ("true", "t", "yes", "1")

    def is_empty(self, column: str) -> bool:
        """Says whether the table has this column and the row has no value in it."""
        return column in self.columns and self[column] is None

    def nested(self, column: str) -> dict[str, Cell]:
        """Returns the JSON object in a cell, or an empty dict if it holds anything else."""
        cell = self.columns[column][self.index] if column in self.columns else None
        if isinstance(cell, str):  # a flat format such as CSV holds the object as text
            with suppress(ValueError, RecursionError):
                cell = json.loads(cell)
        return cell if isinstance(cell, dict) else {}
