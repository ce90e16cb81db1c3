"""Excel workbooks, new and old."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from typing import Any

from bitesurv.errors import InputError
from bitesurv.intake.storage.documents import Document, check_expansion, check_rows
from bitesurv.intake.tables.grid import Cell, Grid, Rows, Wanted
from bitesurv.settings.intake import IntakeSettings

OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_NOT_FORMAT_CODES = re.compile(r'\[.*?\]|".*?"|\\.')


def is_workbook(archive: Document) -> bool:
    with archive.open() as file:
        return not {"[Content_Types].xml", "mimetype"}.isdisjoint(zipfile.ZipFile(file).namelist())


@contextmanager
def xlsx_grids(document: Document, settings: IntakeSettings) -> Iterator[list[Grid]]:
    import openpyxl

    packed = document.size()
    with document.open() as file, warnings.catch_warnings(action="ignore"):
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
        check_expansion(document.name, packed, unpacked, settings)
        with _as_input_error(document.name):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        yield [
            _grid(sheet.title, partial(_xlsx_rows, document.name, sheet, settings))
            for sheet in book.worksheets
            if sheet.sheet_state == "visible" or sheet.title == settings.sheet
        ]


def _xlsx_rows(name: str, sheet: Any, settings: IntakeSettings, wanted: Wanted) -> Rows:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would be dropped
    width = max(wanted.positions) + 1 if wanted.positions else None
    with _as_input_error(name):
        for row, cells in enumerate(sheet.iter_rows(max_col=width), start=1):
            check_rows(name, row, settings)
            yield row, [_as_shown(cell) for cell in cells]


def _as_shown(cell: Any) -> Cell:
    value = cell.value
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, date):  # Excel turns a typed "May 2024" into the first of the month
        codes = _NOT_FORMAT_CODES.sub("", cell.number_format.lower())
        if value.day == 1 and "y" in codes and "d" not in codes:
            return f"{value:%Y-%m}" if "m" in codes else str(value.year)
    return value


def xls_grids(document: Document) -> list[Grid]:
    from python_calamine import CalamineWorkbook

    def rows(sheet: str, _: Wanted) -> Rows:
        with _as_input_error(document.name):
            cells = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
        yield from enumerate(cells, start=1)

    with document.open() as file, _as_input_error(document.name):
        book = CalamineWorkbook.from_filelike(file)
    return [_grid(sheet, partial(rows, sheet)) for sheet in book.sheet_names]


def _grid(sheet: str, rows: partial[Rows]) -> Grid:
    return Grid(f"sheet {sheet!r} of a workbook", rows, sheet=sheet)


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the parsers have no error type of their own for a broken file
        raise InputError(
            f"{name} can't be read as an Excel workbook ({error}). "
            "Save it as .xlsx or CSV, without a password."
        ) from error
