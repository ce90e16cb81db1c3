"""The columns of a table, read as text, numbers, coordinates or dates."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import TypeVar

from bitesurv.errors import InputError
from bitesurv.filesystems.documents import Document
from bitesurv.settings.night import IntakeSettings, WeekNumbers
from bitesurv.tabular.cells import Cell, Record, plain, text_of, word_of, words_of
from bitesurv.tabular.dates import (
    When,
    at_midnight,
    parse_iso_time,
    parse_when,
    spelt_as_week,
    when_of,
)
from bitesurv.tabular.numbers import parse_all_degrees, parse_number
from bitesurv.tabular.weeks import week_numbers_in

Value = TypeVar("Value")
Beside = Mapping[str, Callable[[], Document]]
"""The files other than photos that were zipped with a table: by name, how to get each."""

_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
_WHOLE_ID = re.compile(r"\d+\.0")
_NUMBER_TYPES = (int, float, Decimal)


class AmbiguousError(Exception):
    def __init__(self, index: int, why: str) -> None:
        super().__init__(index, why)
        self.index = index
        self.why = why


def read_either_way(
    cells: Iterable[Cell], read: Callable[[Cell, bool], Value | None], chosen: bool | None
) -> list[Value | None]:
    """Reads by the `chosen` convention, or else by the only one that some cell needs."""

    @lru_cache(maxsize=65_536, typed=True)
    def both(cell: Cell) -> tuple[Value | None, Value | None]:
        one, other = read(cell, True), read(cell, False)
        return one, one if one == other else other

    pairs = [(None, None) if c is None or isinstance(c, list | dict) else both(c) for c in cells]
    needed = {other is None for one, other in pairs if (one is None) != (other is None)}
    if chosen is None and len(needed) == 1:
        chosen = needed.pop()
    if chosen is not None:
        return [one if chosen else other for one, other in pairs]
    for index, (one, other) in enumerate(pairs):
        if one is not other and one is not None and other is not None:
            why = "the column mixes both" if needed else "no other row settles it"
            raise AmbiguousError(index, why)
    return [other if one is None else one for one, other in pairs]


@dataclass(frozen=True, slots=True)
class CellProblem:
    row: int
    message: str
    """It names the column and the value."""
    column: str | None = None


@dataclass
class Table:
    """Each method gives one value a row: None for an empty cell or an absent optional column.

    A cell that can't be read is None too, and is added to `problems`. A column that could be read
    in two ways raises `InputError`.
    """

    name: str
    layout: str
    form: str
    headers: dict[str, str]
    """The columns that were found, each with its header in the file."""
    settings: IntakeSettings
    separator: str | None = None
    all_headers: Sequence[Cell] = ()
    first_rows: list[Sequence[Cell]] = field(default_factory=list)
    """With the columns that were not asked for."""
    all_cells: list[list[Cell]] = field(default_factory=list)
    """Every column of the file, for a layout with a `signature`."""
    beside: Beside = field(default_factory=dict)
    rows: list[int] = field(default_factory=list)
    """Each row's number, as a spreadsheet shows it."""
    notes: list[str] = field(default_factory=list)
    problems: list[CellProblem] = field(default_factory=list)
    _cells: dict[str, list[Cell]] = field(default_factory=dict)
    shifted: set[int] = field(default_factory=set)
    totals: set[int] = field(default_factory=set)
    """Rows that only sum up others, and whose problems refuse nothing."""

    def __len__(self) -> int:
        return len(self.rows)

    def cells(self, column: str) -> list[Cell]:
        return self._cells.setdefault(column, []) if column in self.headers else [None] * len(self)

    def adopt(self, column: str, position: int) -> None:
        """Makes one of `all_cells` the named column."""
        self.headers[column] = str(self.all_headers[position])
        self._cells[column] = self.all_cells[position]

    def text(self, column: str) -> list[str | None]:
        """Trimmed, with its leading zeros. "NA" stays, since it is also Namibia and Naples."""
        return [text_of(cell) for cell in self.cells(column)]

    def words(self, column: str) -> list[str | None]:
        """Like `text`, but "NA", "null" and the like stand for no value."""
        return words_of(self.cells(column)) if column in self.headers else [None] * len(self)

    def ids(self, column: str) -> list[str | None]:
        """Like `words`, but refuses ids that a spreadsheet has rounded into one another."""
        ids = self.words(column)
        if not any(map("".join(filter(None, ids)).count, "+.")):
            return ids
        for row, text in zip(self.rows, ids, strict=True):
            if text and "+" in text and _ROUNDED_ID.fullmatch(text):
                raise InputError(
                    f"{self.name}, row {row}: a spreadsheet has rounded {self.headers[column]} to "
                    f"{text}. Use the original file, or format the column as text."
                )
        # A program that took them for numbers writes 12 as 12.0.
        return [
            text[:-2] if text and "." in text and _WHOLE_ID.fullmatch(text) else text
            for text in ids
        ]

    def record_ids(self, column: str) -> list[str]:
        """Like `ids`, for a column that no row may leave empty."""
        ids = self.ids(column)
        if None in ids:
            row = self.rows[ids.index(None)]
            raise InputError(f"{self.name}, row {row}: {self.headers[column]} is empty.")
        return [text for text in ids if text]

    def choices(self, column: str, meanings: Mapping[str, Value]) -> list[Value | None]:
        """The meaning of each cell's word, whatever its case and punctuation."""
        by_spelling = {plain(word): meaning for word, meaning in meanings.items()}
        words = self.words(column)
        for row, word in zip(self.rows, words, strict=True):
            if word and plain(word) not in by_spelling:
                self.flag(row, column, word, f"is none of: {', '.join(meanings)}")
        return [by_spelling.get(plain(word or "")) for word in words]

    def require(self, *columns: str) -> None:
        """Flags the empty cells of columns that every row needs."""
        for column in columns:
            for row, text in zip(self.rows, self.words(column), strict=True):
                if text is None:
                    self.flag(row, column, "", "is empty")

    def release(self, *columns: str) -> None:
        """Frees the cells of columns that have been read."""
        for column in columns:
            self._cells.pop(column, None)

    def records(self) -> Iterator[Record]:
        return (Record(self._cells, index) for index in range(len(self)))

    def numbers(
        self, column: str, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
    ) -> list[float | None]:
        """State what you know of the values: it also settles whether 1,200 is 1200 or 1.2."""
        if column not in self.headers:
            return [None] * len(self)

        def read(cell: Cell, point: bool) -> float | None:
            is_number = isinstance(cell, _NUMBER_TYPES)
            number = parse_number(str(cell).strip(), "." if point or is_number else ",")
            fits = number is not None and low <= number <= high
            return number if fits and not (whole and number and number % 1) else None

        kind = "a whole number" if whole else "a number"
        if math.isfinite(low):
            kind += f" from {low:g}" + (f" to {high:g}" if math.isfinite(high) else " up")
        mark = self.settings.decimal_mark
        # Where commas separate the cells, 1.234 is what it seems.
        points = self.separator == "," and not any("," in str(c) for c in self.cells(column))
        chosen = mark == "." if mark else (True if points and not whole else None)
        setting = '`decimal_mark` to "." or ","'
        cells = dict(enumerate(self.cells(column)))
        return self._checked(column, self._either_way(column, cells, read, chosen, setting), kind)

    def dates(self, column: str) -> list[When | None]:
        weeks = self.week_numbers(column)
        of_weeks = "week" in plain(column + self.headers.get(column, ""))

        def read(cell: Cell, day_first: bool) -> When | None:
            if isinstance(cell, date):
                return when_of(cell)
            text = cell.strip() if isinstance(cell, str) else text_of(cell) or ""
            return parse_when(spelt_as_week(text) if of_weeks else text, day_first, weeks)

        cells = self.cells(column)
        values = list(map(parse_iso_time, cells))
        others = {
            index: at_midnight(cell) if isinstance(cell := cells[index], str) else cell
            for index in _empty(values)
        }
        order = self.settings.date_order
        chosen = order == "day_first" if order else None
        setting = '`date_order` to "day_first" or "month_first"'
        kind = f"a date, or a year with one of its {weeks.upper()} weeks" if of_weeks else "a date"
        whens = self._either_way(column, others, read, chosen, setting)
        for index, when in zip(others, whens, strict=True):
            values[index] = when
        return self._checked(column, values, kind)

    def week_numbers(self, column: str) -> WeekNumbers:
        """Those that the column's header names, or else the settings'."""
        return week_numbers_in(self.headers.get(column, "")) or self.settings.week_numbers or "iso"

    def latitudes(self, column: str) -> list[float | None]:
        return self._degrees(column, "NS", 90)

    def longitudes(self, column: str) -> list[float | None]:
        return self._degrees(column, "EW", 180)

    def flag(self, row: int, column: str, cell: Cell, fault: str) -> None:
        """Adds a problem: the value in a numbered row, then what is wrong with it."""
        header = self.headers.get(column, column).strip()
        self.problems.append(CellProblem(row, f"{header}: {str(cell)[:60]!r} {fault}", column))

    def mark_shifted(self, row: int, evidence: str) -> None:
        """The row's cells may lie under the wrong headers: its numbers and dates are not read."""
        self.shifted.add(row)
        self.problems.append(
            CellProblem(row, f"{evidence}: a separator is lost, or a value holds one")
        )

    def raise_problems(self) -> None:
        """For a table that must be right in every cell."""
        if problems := [problem for problem in self.problems if problem.row not in self.totals]:
            first = sorted(problems, key=lambda problem: problem.row)[:10]
            lines = [f"row {problem.row}: {problem.message}" for problem in first]
            if more := len(problems) - len(first):
                lines.append(f"and {more:,} more")
            raise InputError("\n  ".join([f"Can't use {self.name}:", *lines]))

    def _degrees(self, column: str, hemispheres: str, limit: int) -> list[float | None]:
        read = parse_all_degrees(self.cells(column), hemispheres)
        values = [None if value is None or abs(value) > limit else value for value in read]
        return self._checked(column, values, f"in degrees from -{limit} to {limit}")

    def _either_way(
        self,
        column: str,
        cells: Mapping[int, Cell],
        read: Callable[[Cell, bool], Value | None],
        chosen: bool | None,
        setting: str,
    ) -> list[Value | None]:
        """`cells` are some of the column's, by their indexes."""
        try:
            return read_either_way(cells.values(), read, chosen)
        except AmbiguousError as error:
            index = list(cells)[error.index]
            raise InputError(
                f"{self.name}, row {self.rows[index]}: {self.headers[column]} "
                f"{self.cells(column)[index]!r} is ambiguous: it can be read in two ways, and "
                f"{error.why}. Under [intake], set {setting}."
            ) from error

    def _checked(self, column: str, values: list[Value | None], kind: str) -> list[Value | None]:
        if column not in self.headers:
            return values
        cells = self.cells(column)
        for index in _empty(values):
            if self.rows[index] not in self.shifted and word_of(cells[index]):
                self.flag(self.rows[index], column, cells[index], f"is not {kind}")
        for row in self.shifted:
            values[bisect_left(self.rows, row)] = None
        return values


def _empty(values: Sequence[object]) -> list[int]:
    return [index for index, value in enumerate(values) if value is None]
