"""Reads a file into a `Table`: detects its format, finds its header, and collects its rows."""

import codecs
import marshal
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

from bitesurv.errors import InputError
from bitesurv.filesystems.documents import Document, check_rows, document_at, unpacked
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular import formats, headers
from bitesurv.tabular.cells import UNIT, Cell, Grid, ReadOptions, Row, comparable
from bitesurv.tabular.formats import delimited_grids, json_grid
from bitesurv.tabular.headers import Column, Layout
from bitesurv.tabular.parquet import parquet_grid
from bitesurv.tabular.table import Table

_HEADER_WITHIN_ROWS = 50
_BATCH_ROWS = 256
_TOTAL = re.compile(r"(?:grand |sub-?)?total(?:s|e|es)?:?|summe:?|gesamt:?", re.IGNORECASE)
_UNIT = re.compile(rf"[(\[]?(?:{UNIT})[)\]]?", re.IGNORECASE)
_JSON_ARRAY = re.compile(rb"\[\s*(?:[{\[\]]|$)")


class UnknownTableError(InputError):
    """The file is none of the kinds of table that were asked for."""

    def __init__(self, cause: object, known_columns: Collection[str] = ()) -> None:
        super().__init__(cause)
        self.known_columns = known_columns
        """The columns that the file does have, of the kind of table that it comes closest to."""


@dataclass(frozen=True)
class _Header:
    """A row that may be a table's header, with the columns of one layout that were found in it."""

    grid: Grid
    layout: Layout
    row: int
    cells: Sequence[Cell]
    found: dict[str, list[int]]

    @property
    def missing(self) -> list[str]:
        """The layout's required columns that this row lacks."""
        return [c.name for c in self.layout.columns if c.required and c.name not in self.found]


def read_table(location: str | Path, columns: Sequence[Column], settings: IntakeSettings) -> Table:
    """Reads the named columns of a file on a disk or on S3. Raises `InputError` if it can't."""
    return recognise_table(document_at(location), [Layout("table", tuple(columns))], settings)


def recognise_table(
    document: Document, layouts: Sequence[Layout], settings: IntakeSettings
) -> Table:
    """Reads a file by the first of the layouts that fits it.

    If none fits, an `UnknownTableError` says what the file lacks for the closest one.
    """
    misfits: list[_Header] = []
    document = formats.unzipped(document, settings)
    with unpacked(document, settings) as content, _grids(content, settings) as grids:
        top_rows = [(grid, row, cells) for grid in grids for row, cells in _top_rows(grid)]
        for layout in layouts:
            possible = [
                _Header(grid, layout, row, cells, found)
                for grid, row, cells in top_rows
                if grid.typed_by_hand or row == 0
                for found in [layout.columns_in(cells, settings.columns)]
                if layout.is_possible_for(cells, found)
            ]
            possible = [header for header in possible if _holds_telltale(header, top_rows)]
            if fitting := [header for header in possible if not header.missing]:
                header = _best_header(document.name, fitting, settings)
                table = _read_below_header(document.name, header, settings)
                table.first_rows = [cells for grid, _, cells in top_rows if grid is header.grid]
                table.document = document
                table.sheets = [grid.sheet for grid in grids if grid.sheet is not None]
                return table
            misfits += possible
            if possible and layout.telltale and layout.exclusive:
                break
    if not misfits:
        raise UnknownTableError(f"{document.name} is empty.")
    if any(_first_filled(header.cells).startswith(("{", "[{")) for header in misfits):
        raise UnknownTableError(f"{document.name} is not valid JSON: other text comes before it.")
    closest = max(
        misfits,
        key=lambda header: (len(header.found), sum(map(bool, header.cells)), -len(header.missing)),
    )
    cause = headers.missing_columns(
        document.name, closest.missing, closest.cells, closest.layout.advice
    )
    raise UnknownTableError(cause, closest.found.keys())


def _holds_telltale(header: _Header, top_rows: Sequence[tuple[Grid, int, Sequence[Cell]]]) -> bool:
    """Says whether the first cells of a layout's telltale column are those of its platform."""
    layout = header.layout
    if not (layout.telltale and layout.telltale_values):
        return True
    position = header.found[layout.telltale][0]
    below = (cells for grid, row, cells in top_rows if grid is header.grid and row > header.row)
    texts = {comparable(_first_filled(cells[position : position + 1])) for cells in below} - {""}
    return not texts or not texts.isdisjoint(map(comparable, layout.telltale_values))


@contextmanager
def _grids(document: Document, settings: IntakeSettings) -> Iterator[list[Grid]]:
    """Detects a file's format from its first bytes, and gives the ways to read it as rows."""
    head = document.head()
    text = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if head.startswith(formats.ZIP):
        with formats.xlsx_grids(document, settings) as sheets:
            yield sheets
    elif head.startswith(formats.OLD_EXCEL):
        yield formats.xls_grids(document)
    elif head.startswith(b"PAR1"):
        with parquet_grid(document, settings) as grid:
            yield [grid]
    elif text.startswith(b"{") or _JSON_ARRAY.match(text):
        yield [json_grid(document, settings, lines=text.startswith(b"{"))]
    else:
        yield delimited_grids(document, settings)


def _top_rows(grid: Grid) -> list[tuple[int, Sequence[Cell]]]:
    """Returns the non-empty rows at the top of a file, among which the header is looked for."""
    with closing(grid.rows(ReadOptions(max_rows=_HEADER_WITHIN_ROWS))) as rows:
        top = islice(rows, _HEADER_WITHIN_ROWS)
        return [(row, cells) for row, cells in top if _first_filled(cells)]


def _best_header(name: str, fitting: list[_Header], settings: IntakeSettings) -> _Header:
    """Returns the header that has most of the columns, on the sheet that the settings choose.

    Raises `InputError` if several sheets fit and the settings choose none of them.
    """
    if not any(column.required for column in fitting[0].layout.columns):
        most = max(len(header.found) for header in fitting)
        fitting = [header for header in fitting if len(header.found) == most]
    sheets = list(dict.fromkeys(h.grid.sheet for h in fitting if h.grid.sheet is not None))
    if settings.sheet in sheets:
        fitting = [header for header in fitting if header.grid.sheet == settings.sheet]
    elif len(sheets) > 1:
        raise InputError(
            f"{name}: the sheets {', '.join(map(repr, sheets))} all have the columns. "
            "Join them, or choose one as `sheet` under [intake]."
        )
    return max(fitting, key=lambda h: (len(h.found), 0 if h.found else sum(map(bool, h.cells))))


def _read_below_header(name: str, header: _Header, settings: IntakeSettings) -> Table:
    """Reads the rows below a header into a `Table`."""
    grid = header.grid
    positions = headers.unique_positions(name, header.cells, header.found)
    named = {column: str(header.cells[position]) for column, position in positions.items()}
    table = Table(
        name, header.layout.name, grid.form, named, settings, grid.separator, header.cells
    )
    table.positions = positions
    if header.layout.keeps_all:
        table.all_cells = [[] for _ in header.cells]
    columns = [(position, table.cells(column)) for column, position in positions.items()]
    columns += enumerate(table.all_cells)
    # A text file's cells are kept serialised, and then loaded a column at a time. Each column's
    # strings thus lie side by side in memory, which halves the time of every later pass over them.
    packed: list[list[bytes]] = [[] for _ in columns]
    for batch in _data_batches(header, table, [position for position, _ in columns]):
        for (position, cells), parts in zip(columns, packed, strict=True):
            if grid.separator:
                parts.append(marshal.dumps(list(map(itemgetter(position), batch)), 2))
            else:
                cells += map(itemgetter(position), batch)
    for (_, cells), parts in zip(columns, packed, strict=True):
        cells += chain.from_iterable(map(marshal.loads, parts))
        parts.clear()
    return table


def _data_batches(
    header: _Header, table: Table, wanted: list[int]
) -> Iterator[list[Sequence[Cell]]]:
    """Yields the cells of the data rows in batches, and adds the rows' numbers to the table."""
    rows = header.grid.rows(ReadOptions(wanted, _uses_quotes(header)))
    # Most batches can skip the slow checks of `_data_rows`, since the length and the first cell
    # of each row show that it is data.
    doubtful_first_cells = (
        "",
        "None",
        re.escape(str(header.cells[0])),
        _TOTAL.pattern,
        _UNIT.pattern,
    )
    is_doubtful = re.compile(
        rf"\s|#|```|(?:{'|'.join(doubtful_first_cells)})\s*$", re.IGNORECASE
    ).match
    while batch := list(islice(rows, _BATCH_ROWS)):
        check_rows(table.name, batch[-1][0] - header.row, table.settings)
        if (
            batch[0][0] <= header.row
            or {len(cells) for _, cells in batch} != {len(header.cells)}
            or any(map(is_doubtful, [str(cells[0]) for _, cells in batch]))
        ):
            batch = list(_data_rows(batch, header, table))
        table.rows += [row for row, _ in batch]
        yield [cells for _, cells in batch]


def _data_rows(rows: Iterable[Row], header: _Header, table: Table) -> Iterator[Row]:
    """Yields the rows that hold data, padded to the header's length.

    The table gets a note for a skipped total, comment or the like, and a problem for a row with the
    wrong number of cells.
    """
    grid, header_length = header.grid, len(header.cells)
    # A programme's own table is recognised by one column, but a row needs more than that one.
    needed = (c.name for c in header.layout.columns if c.required or header.layout.keeps_all)
    required = [header.found[name][0] for name in needed if name in header.found]
    width = max(position for position, cell in enumerate(header.cells) if cell) + 1
    for row, cells in rows:
        first = _first_filled(cells)
        if row <= header.row or (not first and grid.typed_by_hand):
            continue
        if grid.typed_by_hand and (kind := _non_data_kind(cells, first, header, required)):
            table.notes.append(f"Row {row} is skipped: it is {kind}.")
            continue
        too_many = len(cells) > header_length and _first_filled(cells[width:])
        too_few = len(cells) < width and header.layout.telltale  # people do drop empty last cells
        if grid.separator and (too_many or too_few):
            table.mark_shifted(row, f"{len(cells)} cells under {header_length} headers")
        yield row, [*cells, *[None] * (header_length - len(cells))]


def _uses_quotes(header: _Header) -> bool:
    """Says whether quotation marks in the file enclose cells, or are plain text.

    An unquoted export may have been saved again by a program that quotes, which shows in its
    header.
    """
    if header.layout.quoted_tabs or header.grid.separator != "\t":
        return True
    with closing(header.grid.rows(ReadOptions(quoted_tabs=False))) as rows:
        return all(cells != header.cells for _, cells in islice(rows, _HEADER_WITHIN_ROWS))


def _first_filled(cells: Sequence[Cell]) -> str:
    """Returns the text of the first cell that is not blank, or "" if all are."""
    for cell in cells:
        if cell is not None and (text := str(cell).strip()):
            return text
    return ""


def _non_data_kind(
    cells: Sequence[Cell], first: str, header: _Header, required: Sequence[int]
) -> str | None:
    """Returns what a row is if it holds no data, such as "a total". Returns None for a data row."""
    if cells == header.cells:
        return "the header again"
    if len(cells) == 1 and first.startswith(("#", "```")):
        return "a comment"
    if _TOTAL.fullmatch(first) and (
        not all(_first_filled(cells[position : position + 1]) for position in required)
        or first == _first_filled(cells[min(required, default=0) :])
    ):
        return "a total"
    if _UNIT.fullmatch(first) and all(_UNIT.fullmatch(str(c).strip()) for c in cells if c):
        return "a row of units"
    return None
