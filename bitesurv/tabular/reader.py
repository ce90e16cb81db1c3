"""From a file to a `Table`: its format, its header, then its rows."""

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
from bitesurv.tabular.cells import UNIT, Cell, Grid, Row, Wanted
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
    """The file is no table of any kind that was asked for."""

    def __init__(self, cause: object, known_columns: Collection[str] = ()) -> None:
        super().__init__(cause)
        self.known_columns = known_columns
        """Those that it has, of the kind of table that it comes closest to."""


@dataclass(frozen=True)
class _Header:
    grid: Grid
    layout: Layout
    row: int
    cells: Sequence[Cell]
    found: dict[str, list[int]]

    @property
    def missing(self) -> list[str]:
        return [c.name for c in self.layout.columns if c.required and c.name not in self.found]


def read_table(location: str | Path, columns: Sequence[Column], settings: IntakeSettings) -> Table:
    """The named columns of a file on a disk or on S3. Raises `InputError` if it can't be read."""
    return recognise_table(document_at(location), [Layout("table", tuple(columns))], settings)


def recognise_table(
    document: Document, layouts: Sequence[Layout], settings: IntakeSettings
) -> Table:
    """Reads a file by the first layout that fits. Failing that, says what the closest lacks."""
    misfits: list[_Header] = []
    with unpacked(document, settings) as content, _grids(content, settings) as grids:
        tops = [(grid, row, cells) for grid in grids for row, cells in _top(grid)]
        for layout in layouts:
            seen = [
                _Header(grid, layout, row, cells, found)
                for grid, row, cells in tops
                if grid.typed_by_hand or row == 0
                for found in [layout.columns_in(cells, settings.columns)]
                if layout.may_be(cells, found)
            ]
            if fitting := [header for header in seen if not header.missing]:
                header = _chosen(document.name, fitting, settings)
                table = _read(document.name, header, settings)
                table.first_rows = [cells for grid, _, cells in tops if grid is header.grid]
                return table
            misfits += seen
            if seen and layout.telltale and layout.exclusive:
                break
    if not misfits:
        raise UnknownTableError(f"{document.name} is empty.")
    if any(_first_filled(header.cells).startswith(("{", "[{")) for header in misfits):
        raise UnknownTableError(f"{document.name} is not valid JSON: other text comes before it.")
    closest = max(misfits, key=lambda header: (len(header.found), sum(map(bool, header.cells))))
    cause = headers.missing_columns(document.name, closest.missing, closest.cells)
    raise UnknownTableError(cause, closest.found.keys())


@contextmanager
def _grids(document: Document, settings: IntakeSettings) -> Iterator[list[Grid]]:
    head = document.head()
    text = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if head.startswith(b"PK\x03\x04"):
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


def _top(grid: Grid) -> list[tuple[int, Sequence[Cell]]]:
    with closing(grid.rows(Wanted(most_rows=_HEADER_WITHIN_ROWS))) as rows:
        top = islice(rows, _HEADER_WITHIN_ROWS)
        return [(row, cells) for row, cells in top if _first_filled(cells)]


def _chosen(name: str, fitting: list[_Header], settings: IntakeSettings) -> _Header:
    sheets = list(dict.fromkeys(h.grid.sheet for h in fitting if h.grid.sheet is not None))
    if settings.sheet in sheets:
        fitting = [header for header in fitting if header.grid.sheet == settings.sheet]
    elif len(sheets) > 1:
        raise InputError(
            f"{name}: the sheets {', '.join(map(repr, sheets))} all have the columns. "
            "Join them, or choose one as `sheet` under [intake]."
        )
    return max(fitting, key=lambda header: len(header.found))


def _read(name: str, header: _Header, settings: IntakeSettings) -> Table:
    grid = header.grid
    positions = headers.only_positions(name, header.cells, header.found)
    named = {column: str(header.cells[position]) for column, position in positions.items()}
    table = Table(
        name, header.layout.name, grid.form, named, settings, grid.separator, header.cells
    )
    if header.layout.signature:
        table.all_cells = [[] for _ in header.cells]
    columns = [(position, table.cells(column)) for column, position in positions.items()]
    columns += enumerate(table.all_cells)
    # Text waits packed, and is unpacked a column at a time. Each column's strings then lie side by
    # side in memory, which halves the time of every later pass over them.
    packed: list[list[bytes]] = [[] for _ in columns]
    for batch in _batches(header, table, [position for position, _ in columns]):
        for (position, cells), parts in zip(columns, packed, strict=True):
            if grid.separator:
                parts.append(marshal.dumps(list(map(itemgetter(position), batch)), 2))
            else:
                cells += map(itemgetter(position), batch)
    for (_, cells), parts in zip(columns, packed, strict=True):
        cells += chain.from_iterable(map(marshal.loads, parts))
        parts.clear()
    return table


def _batches(header: _Header, table: Table, wanted: list[int]) -> Iterator[list[Sequence[Cell]]]:
    """The cells of the rows that hold data. Their numbers go into the table."""
    rows = header.grid.rows(Wanted(wanted, _uses_quotes(header)))
    # A look at its length and its first cell clears most rows of all that `_data_rows` asks.
    firsts = ("", "None", re.escape(str(header.cells[0])), _TOTAL.pattern, _UNIT.pattern)
    is_doubtful = re.compile(rf"\s|#|```|(?:{'|'.join(firsts)})\s*$", re.IGNORECASE).match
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
    """Those that hold data, filled up to the header's length. The table is told of the others."""
    grid, headed = header.grid, len(header.cells)
    required = [header.found[c.name][0] for c in header.layout.columns if c.required]
    width = max(position for position, cell in enumerate(header.cells) if cell) + 1
    for row, cells in rows:
        first = _first_filled(cells)
        if row <= header.row or (not first and grid.typed_by_hand):
            continue
        if grid.typed_by_hand and (kind := _not_data(cells, first, header, required)):
            table.notes.append(f"Row {row} is skipped: it is {kind}.")
            continue
        too_many = len(cells) > headed and _first_filled(cells[width:])
        too_few = len(cells) < width and header.layout.telltale  # people do drop empty last cells
        if grid.separator and (too_many or too_few):
            table.mark_shifted(row, f"{len(cells)} cells under {headed} headers")
        yield row, [*cells, *[None] * (headed - len(cells))]


def _uses_quotes(header: _Header) -> bool:
    """An unquoted export may have been saved again by a program that quotes, header and all."""
    if header.layout.quoted_tabs or header.grid.separator != "\t":
        return True
    with closing(header.grid.rows(Wanted(quoted_tabs=False))) as rows:
        return all(cells != header.cells for _, cells in islice(rows, _HEADER_WITHIN_ROWS))


def _first_filled(cells: Sequence[Cell]) -> str:
    for cell in cells:
        if cell is not None and (text := str(cell).strip()):
            return text
    return ""


def _not_data(
    cells: Sequence[Cell], first: str, header: _Header, required: Sequence[int]
) -> str | None:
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
