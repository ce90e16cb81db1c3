"""Defines `Table`, which reads a file's columns as text, numbers, coordinates or dates."""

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
from bitesurv.tabular.cells import Cell, Record, comparable, text_of, word_of, words_of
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
NeighbouringFiles = Mapping[str, Callable[[], Document]]
"""Maps the name of each file that was zipped with a table, photos aside, to a way to get it."""

_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
_WHOLE_ID = re.compile(r"\d+\.0")
_NUMBER_TYPES = (int, float, Decimal)


class AmbiguousError(Exception):
    """The cell at `index` can be read in two ways, and its column doesn't show which is right."""

    def __init__(self, index: int, why: str) -> None:
        super().__init__(index, why)
        self.index = index
        self.why = why


def read_either_way(
    cells: Iterable[Cell], read: Callable[[Cell, bool], Value | None], chosen: bool | None
) -> list[Value | None]:
    """Reads cells that may follow either of two conventions, such as day first and month first.

    `read` takes a cell and the convention, as True or False. If none is `chosen`, the one that some
    cell needs is used. If that doesn't decide it, a cell with two meanings raises `AmbiguousError`.
    """

    @lru_cache(maxsize=65_536, typed=True)
    def read_both_ways(cell: Cell) -> tuple[Value | None, Value | None]:
        """Returns the cell's value under each convention, as one object if they agree."""
        if_true, if_false = read(cell, True), read(cell, False)
        return if_true, if_true if if_true == if_false else if_false

    pairs = [
        (None, None) if c is None or isinstance(c, list | dict) else read_both_ways(c)
        for c in cells
    ]
    needed = {
        if_false is None for if_true, if_false in pairs if (if_true is None) != (if_false is None)
    }
    if chosen is None and len(needed) == 1:
        chosen = needed.pop()
    if chosen is not None:
        return [if_true if chosen else if_false for if_true, if_false in pairs]
    for index, (if_true, if_false) in enumerate(pairs):
        if if_true is not if_false and if_true is not None and if_false is not None:
            why = "the column mixes both" if needed else "no other row settles it"
            raise AmbiguousError(index, why)
    return [if_false if if_true is None else if_true for if_true, if_false in pairs]


@dataclass(frozen=True, slots=True)
class CellProblem:
    """Something that is wrong in one row of a table."""

    row: int
    message: str
    """The problem in words, which name the column and the value."""
    column: str | None = None


@dataclass
class Table:
    """The columns that were read from a file, with methods that convert them.

    Each such method gives one value a row: None for an empty cell or an absent optional column. A
    cell that can't be read is None too, and is added to `problems`. A column that could be read in
    two ways raises `InputError`.
    """

    name: str
    layout: str
    """The name of the `Layout` that the file was read by."""
    form: str
    """The file's format, in words for the user."""
    headers: dict[str, str]
    """The columns that were found, each with its header in the file."""
    settings: IntakeSettings
    separator: str | None = None
    all_headers: Sequence[Cell] = ()
    first_rows: list[Sequence[Cell]] = field(default_factory=list)
    """The rows at the top of the file, including the columns that were not asked for."""
    all_cells: list[list[Cell]] = field(default_factory=list)
    """Every column of the file, for a layout that `keeps_all`."""
    positions: dict[str, int] = field(default_factory=dict)
    """Where each of the columns that were found lies among `all_headers`."""
    beside: NeighbouringFiles = field(default_factory=dict)
    document: Document | None = None
    sheets: Sequence[str] = ()
    """The names of all the sheets, if the `document` is a workbook."""
    rows: list[int] = field(default_factory=list)
    """Each row's number, as a spreadsheet shows it."""
    notes: list[str] = field(default_factory=list)
    problems: list[CellProblem] = field(default_factory=list)
    _cells: dict[str, list[Cell]] = field(default_factory=dict)
    shifted: set[int] = field(default_factory=set)
    """The numbers of the rows whose cells may lie under the wrong headers."""
    totals: set[int] = field(default_factory=set)
    """The numbers of the rows that only sum up others. `raise_problems` ignores them."""

    def __len__(self) -> int:
        return len(self.rows)

    def cells(self, column: str) -> list[Cell]:
        """Returns a column's cells as the file holds them."""
        return self._cells.setdefault(column, []) if column in self.headers else [None] * len(self)

    def use_as_column(self, column: str, position: int) -> None:
        """Uses the file's column at `position` as the named column. It needs `all_cells`."""
        self.headers[column] = str(self.all_headers[position])
        self._cells[column], self.positions[column] = self.all_cells[position], position

    def fill(self, column: str, cells: list[Cell]) -> None:
        """Gives a column these cells, whether or not the file has it."""
        self.headers.setdefault(column, column)
        self._cells[column] = cells

    def rename(self, column: str, name: str) -> None:
        """Uses one of the columns that were found as another."""
        self.headers[name], self._cells[name] = self.headers.pop(column), self._cells.pop(column)
        if column in self.positions:
            self.positions[name] = self.positions.pop(column)

    def drop(self, column: str) -> None:
        """Leaves one of the columns that were found unread."""
        del self.headers[column], self.positions[column], self._cells[column]

    def take(self, indexes: Sequence[int]) -> None:
        """Keeps only the rows at these indexes, which must be in order and may repeat."""
        self.rows = [self.rows[index] for index in indexes]
        self.all_cells = [[cells[index] for index in indexes] for cells in self.all_cells]
        self._cells = {name: [cells[i] for i in indexes] for name, cells in self._cells.items()}
        kept = set(self.rows)
        self.shifted &= kept
        self.problems = [problem for problem in self.problems if problem.row in kept]

    @property
    def unread(self) -> dict[int, str]:
        """The headers of the file's columns that are not used, by their positions."""
        used = set(self.positions.values())
        headers = enumerate(map(text_of, self.all_headers))
        return {position: text for position, text in headers if text and position not in used}

    def text(self, column: str) -> list[str | None]:
        """Returns a column as trimmed text, with its leading zeros.

        "NA" is kept, since it is also the code of Namibia and of Naples.
        """
        return [text_of(cell) for cell in self.cells(column)]

    def words(self, column: str) -> list[str | None]:
        """Returns a column as trimmed text, with None for placeholders such as "NA" and "null"."""
        return words_of(self.cells(column)) if column in self.headers else [None] * len(self)

    def ids(self, column: str) -> list[str | None]:
        """Returns a column of ids as `words` does, but refuses ids that a spreadsheet rounded."""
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
        """Returns a column of ids as `ids` does, but refuses a table in which one is empty."""
        ids = self.ids(column)
        if None in ids:
            row = self.rows[ids.index(None)]
            raise InputError(f"{self.name}, row {row}: {self.headers[column]} is empty.")
        return [text for text in ids if text]

    def choices(self, column: str, meanings: Mapping[str, Value]) -> list[Value | None]:
        """Looks up each cell in `meanings`, ignoring case and punctuation, and flags the rest."""
        by_spelling = {comparable(word): meaning for word, meaning in meanings.items()}
        words = self.words(column)
        for row, word in zip(self.rows, words, strict=True):
            if word and comparable(word) not in by_spelling:
                self.flag(row, column, word, f"is none of: {', '.join(meanings)}")
        return [by_spelling.get(comparable(word or "")) for word in words]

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
        """Returns the table row by row."""
        return (Record(self._cells, index) for index in range(len(self)))

    def numbers(
        self, column: str, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
    ) -> list[float | None]:
        """Returns a column as numbers, and flags the cells that are not within the bounds.

        Give all the bounds that you know, since they also decide whether 1,200 is 1200 or 1.2.
        """
        if column not in self.headers:
            return [None] * len(self)

        def read(cell: Cell, has_decimal_point: bool) -> float | None:
            """Returns the cell's number with a decimal point or comma, or None if it can't fit."""
            is_number = isinstance(cell, _NUMBER_TYPES)
            number = parse_number(str(cell).strip(), "." if has_decimal_point or is_number else ",")
            fits = number is not None and low <= number <= high
            return number if fits and not (whole and number and number % 1) else None

        kind = "a whole number" if whole else "a number"
        if math.isfinite(low):
            kind += f" from {low:g}" + (f" to {high:g}" if math.isfinite(high) else " up")
        mark = self.settings.decimal_mark
        # Where commas separate the cells and no cell holds one, 1.234 has a decimal point.
        uses_points = self.separator == "," and not any("," in str(c) for c in self.cells(column))
        chosen = mark == "." if mark else (True if uses_points and not whole else None)
        setting = '`decimal_mark` to "." or ","'
        cells = dict(enumerate(self.cells(column)))
        return self._flag_unreadable(
            column, self._either_way(column, cells, read, chosen, setting), kind
        )

    def dates(self, column: str) -> list[When | None]:
        """Returns a column as days or ranges of days, and flags the cells that are neither."""
        weeks = self.week_numbers(column)
        holds_weeks = "week" in comparable(column + self.headers.get(column, ""))

        def read(cell: Cell, day_first: bool) -> When | None:
            if isinstance(cell, date):
                return when_of(cell)
            text = cell.strip() if isinstance(cell, str) else text_of(cell) or ""
            return parse_when(spelt_as_week(text) if holds_weeks else text, day_first, weeks)

        cells = self.cells(column)
        values = list(map(parse_iso_time, cells))
        not_iso = {
            index: at_midnight(cell) if isinstance(cell := cells[index], str) else cell
            for index in _indexes_of_none(values)
        }
        order = self.settings.date_order
        chosen = order == "day_first" if order else None
        setting = '`date_order` to "day_first" or "month_first"'
        kind = (
            f"a date, or a year with one of its {weeks.upper()} weeks" if holds_weeks else "a date"
        )
        whens = self._either_way(column, not_iso, read, chosen, setting)
        for index, when in zip(not_iso, whens, strict=True):
            values[index] = when
        return self._flag_unreadable(column, values, kind)

    def week_numbers(self, column: str) -> WeekNumbers:
        """Returns how a column's weeks are numbered, by its header or else by the settings."""
        return week_numbers_in(self.headers.get(column, "")) or self.settings.week_numbers or "iso"

    def latitudes(self, column: str) -> list[float | None]:
        return self._degrees(column, "NS", 90)

    def longitudes(self, column: str) -> list[float | None]:
        return self._degrees(column, "EW", 180)

    def flag(self, row: int, column: str, cell: Cell, fault: str) -> None:
        """Adds a problem that quotes a cell of the numbered row, and says what is wrong with it."""
        header = self.headers.get(column, column).strip()
        self.problems.append(CellProblem(row, f"{header}: {str(cell)[:60]!r} {fault}", column))

    def mark_shifted(self, row: int, evidence: str) -> None:
        """Flags a row whose cells may lie under the wrong headers.

        Its numbers and dates are then not read.
        """
        self.shifted.add(row)
        self.problems.append(
            CellProblem(row, f"{evidence}: a separator is lost, or a value holds one")
        )

    def raise_problems(self) -> None:
        """Raises an `InputError` that lists any problems, for a table that must have none."""
        if problems := [p for p in dict.fromkeys(self.problems) if p.row not in self.totals]:
            first = sorted(problems, key=lambda problem: problem.row)[:10]
            lines = [f"row {problem.row}: {problem.message}" for problem in first]
            if more := len(problems) - len(first):
                lines.append(f"and {more:,} more")
            raise InputError("\n  ".join([f"Can't use {self.name}:", *lines]))

    def _degrees(self, column: str, hemispheres: str, limit: int) -> list[float | None]:
        """Returns a column of coordinates, and flags those that are unreadable or over `limit`."""
        read = parse_all_degrees(self.cells(column), hemispheres)
        values = [None if value is None or abs(value) > limit else value for value in read]
        return self._flag_unreadable(column, values, f"in degrees from -{limit} to {limit}")

    def _either_way(
        self,
        column: str,
        cells: Mapping[int, Cell],
        read: Callable[[Cell, bool], Value | None],
        chosen: bool | None,
        setting: str,
    ) -> list[Value | None]:
        """Calls `read_either_way`, and turns an ambiguity into an error that names the setting.

        `cells` holds some or all of the column's cells, by their indexes.
        """
        try:
            return read_either_way(cells.values(), read, chosen)
        except AmbiguousError as error:
            index = list(cells)[error.index]
            raise InputError(
                f"{self.name}, row {self.rows[index]}: {self.headers[column]} "
                f"{self.cells(column)[index]!r} is ambiguous: it can be read in two ways, and "
                f"{error.why}. Under [intake], set {setting}."
            ) from error

    def _flag_unreadable(
        self, column: str, values: list[Value | None], kind: str
    ) -> list[Value | None]:
        """Flags each filled cell that gave no value, and blanks the values of shifted rows."""
        if column not in self.headers:
            return values
        cells = self.cells(column)
        for index in _indexes_of_none(values):
            if self.rows[index] not in self.shifted and word_of(cells[index]):
                self.flag(self.rows[index], column, cells[index], f"is not {kind}")
        for row in self.shifted:
            values[bisect_left(self.rows, row)] = None
        return values


def _indexes_of_none(values: Sequence[object]) -> list[int]:
    return [index for index, value in enumerate(values) if value is None]
