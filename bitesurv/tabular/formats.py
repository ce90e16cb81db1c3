"""Reads CSV, TSV, JSON, JSON Lines and Excel files as rows of cells."""

import codecs
import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache, partial
from itertools import count
from typing import IO, Any

from bitesurv.errors import InputError
from bitesurv.filesystems.documents import Document, check_expansion, check_rows
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular.cells import Cell, Grid, ReadOptions, Rows, row_too_long

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

_MAX_KEYS = 16_384  # as many columns as a spreadsheet has
_START, _COMMA = re.compile(r"\s*\[\s*"), re.compile(r"\s*,\s*")
_END, _EMPTY = re.compile(r"\s*\]\s*"), re.compile(r"\s*\[\s*\]\s*")

OLD_EXCEL, ZIP = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"
_ZIPPED_TABLE = re.compile(
    r"(?:^|/)(?!\.|readme|licen[cs]e)[^/]+\.(?:[ct]sv|txt|xlsx?|parquet|jsonl?)$", re.IGNORECASE
)
_NOT_FORMAT_CODES = re.compile(r'\[.*?\]|".*?"|\\.')


csv.field_size_limit(2**31 - 1)  # `max_row_length` applies instead


def delimited_grids(document: Document, settings: IntakeSettings) -> list[Grid]:
    """Returns one way to read a text file for each separator that it might use."""
    return [
        Grid(
            f"text separated by {word}",
            partial(_rows_with_separator, document, separator, settings),
            separator,
        )
        for separator, word in _SEPARATORS.items()
    ]


def _rows_with_separator(
    document: Document, separator: str, settings: IntakeSettings, wanted: ReadOptions
) -> Rows:
    """Yields a text file's rows for one separator, with the quoting that `wanted` calls for."""
    quote = '"' if wanted.quoted_tabs or separator != "\t" else None
    # The header is looked for with every separator, and the wrong ones make quotes look broken.
    return delimited_rows(document, separator, quote, settings, strict=wanted.positions is not None)


def delimited_rows(
    document: Document, separator: str, quote: str | None, settings: IntakeSettings, *, strict: bool
) -> Rows:
    """Yields the rows of a CSV or TSV file, numbered as a spreadsheet would show them.

    With `strict`, a misplaced quotation mark raises `InputError`.
    """
    row, length = 1, 0

    def lines(text: IO[str]) -> Iterator[str]:
        """Yields the file's lines, and refuses a row that grows too long."""
        nonlocal length
        longest = settings.max_row_length
        while line := text.readline(longest + 1):
            length += len(line)
            if length > longest:
                raise row_too_long(document.name, row, settings)
            yield line

    is_utf8 = codecs.lookup(settings.encoding).name == "utf-8"
    with document.open() as file:
        text = io.TextIOWrapper(file, "utf-8-sig" if is_utf8 else settings.encoding, newline="")
        try:
            for cells in csv.reader(
                lines(text),
                delimiter=separator,
                quotechar=quote,
                quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
                skipinitialspace=True,
                strict=strict,
            ):
                yield row, cells
                row, length = row + 1, 0
        except UnicodeError as error:
            raise InputError(
                f"{document.name} is not {settings.encoding.upper()} text. Save it as "
                '"CSV UTF-8", or name its `encoding` under [intake]: "cp1252" for Excel\'s '
                'plain CSV or Latin-1, "utf-16" for its Unicode text.'
            ) from error
        except csv.Error as error:
            raise InputError(
                f"{document.name}, row {row}: a quotation mark is not closed, "
                f"or text follows the closing one ({error})."
            ) from error


def json_grid(document: Document, settings: IntakeSettings, *, lines: bool) -> Grid:
    """Presents a JSON array or JSON Lines file as a table, whose header is the objects' keys."""

    def records() -> Iterator[tuple[int, dict[str, Cell]]]:
        """Yields each JSON object of the file with its row number."""
        row = 0
        with document.open() as file:
            text = io.TextIOWrapper(file, "utf-8-sig")
            try:
                for record in (_json_lines if lines else _json_array_elements)(
                    document.name, text, settings
                ):
                    row += 1
                    check_rows(document.name, row, settings)
                    if isinstance(record, dict):
                        yield row, record
                    elif record is not None:
                        raise InputError(f"{document.name}, row {row}: not a JSON object.")
            except UnicodeError as error:
                raise InputError(f"{document.name} is not UTF-8 text, as JSON must be.") from error
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{document.name}, row {row + 1}: not valid JSON "
                    f"({getattr(error, 'msg', error)}). "
                    "A JSON table is an array of objects, or one object a line."
                ) from error

    @cache
    def keys() -> list[str]:
        """Returns all keys that the objects have, in the order in which they first appear."""
        found: dict[str, Cell] = {}
        for _, record in records():  # any record may bring a key of its own
            found |= record
            if len(found) > _MAX_KEYS:
                raise InputError(f"{document.name} has over {_MAX_KEYS:,} different keys.")
        return list(found)

    def rows(wanted: ReadOptions) -> Rows:
        """Yields the keys as row 0, and then each object's values in that order."""
        yield 0, keys()
        chosen = keys()[: max(wanted.positions) + 1] if wanted.positions else keys()
        for row, record in records():
            yield row, list(map(record.get, chosen))

    return Grid("JSON Lines" if lines else "JSON", rows, typed_by_hand=False)


def _json_lines(name: str, text: IO[str], settings: IntakeSettings) -> Iterator[Cell]:
    """Yields the value on each line of a JSON Lines file, and None for an empty line."""
    for row in count(1):
        if not (line := text.readline(settings.max_row_length + 1)):
            return
        if len(line) > settings.max_row_length:
            raise row_too_long(name, row, settings)
        yield json.loads(line) if line.strip() else None


def _json_array_elements(name: str, text: IO[str], settings: IntakeSettings) -> Iterator[Cell]:
    """Yields the elements of a JSON array one at a time, without loading the whole file.

    They are decoded from a window of text that always holds at least a whole row.
    """
    decoder, longest = json.JSONDecoder(), settings.max_row_length
    window, position = "", 0
    for row in count(1):
        if len(window) - position <= longest and (more := text.read(2 * longest)):
            window, position = window[position:] + more, 0
        if (_END if row > 1 else _EMPTY).fullmatch(window, position):
            return
        if not (punctuation := (_COMMA if row > 1 else _START).match(window, position)):
            raise ValueError("a comma, or the end of the array, is missing or misplaced")
        try:
            element, position = decoder.raw_decode(window, punctuation.end())
        except json.JSONDecodeError as error:
            ran_out = error.msg.startswith("Unterminated") or error.pos >= len(window) - 8
            if not (ran_out and len(window) - position > longest):
                raise
            position = len(window)
        if position - punctuation.start() > longest:
            raise row_too_long(name, row, settings)
        yield element


def is_workbook(archive: Document) -> bool:
    """Says whether a zip file is an office document, such as an .xlsx, and no ordinary archive."""
    with archive.open() as file:
        return not {"[Content_Types].xml", "mimetype"}.isdisjoint(zipfile.ZipFile(file).namelist())


def unzipped(document: Document, settings: IntakeSettings) -> Document:
    """Returns the table in a zip, or the document itself if it is a workbook or no zip.

    Raises `InputError` if the zip has several tables and the settings' `sheet` names none of them.
    """
    if not document.head().startswith(ZIP) or is_workbook(document):
        return document
    with document.open() as file:
        entries = [e for e in zipfile.ZipFile(file).infolist() if _ZIPPED_TABLE.search(e.filename)]
    entries = [entry for entry in entries if entry.filename == settings.sheet] or entries
    if len(entries) != 1:
        names = ", ".join(repr(entry.filename) for entry in entries[:10])
        raise InputError(
            f"{document.name} holds several tables: {names}. Choose one as `sheet`."
            if entries
            else f"{document.name} is a zip that holds no table, and is no Excel workbook."
        )
    [entry] = entries
    if entry.flag_bits & 1:
        raise InputError(f"{document.name} has a password. Zip it again without one.")
    check_expansion(document.name, document.size(), entry.file_size, settings)

    @contextmanager
    def opened() -> Iterator[IO[bytes]]:
        with document.open() as file, zipfile.ZipFile(file).open(entry) as table:
            yield table

    return Document(f"{document.name}/{entry.filename}", opened, entry.file_size)


@contextmanager
def xlsx_grids(document: Document, settings: IntakeSettings) -> Iterator[list[Grid]]:
    """Opens an .xlsx workbook, and gives its visible sheets and any that the settings name."""
    import openpyxl

    packed = document.size()
    with document.open() as file, warnings.catch_warnings(action="ignore"):
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
        check_expansion(document.name, packed, unpacked, settings)
        with _as_input_error(document.name):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        yield [
            _sheet_grid(sheet.title, partial(_xlsx_rows, document.name, sheet, settings))
            for sheet in book.worksheets
            if sheet.sheet_state == "visible" or sheet.title == settings.sheet
        ]


def _xlsx_rows(name: str, sheet: Any, settings: IntakeSettings, wanted: ReadOptions) -> Rows:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would be dropped
    width = max(wanted.positions) + 1 if wanted.positions else None
    with _as_input_error(name):
        for row, cells in enumerate(sheet.iter_rows(max_col=width), start=1):
            check_rows(name, row, settings)
            yield row, [_as_shown(cell) for cell in cells]


def _as_shown(cell: Any) -> Cell:
    """Returns an Excel cell's value as it is displayed: with leading zeros, or without a day."""
    value = cell.value
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, date):  # Excel turns a typed "May 2024" into the first of the month
        codes = _NOT_FORMAT_CODES.sub("", cell.number_format.lower())
        if value.day == 1 and "y" in codes and "d" not in codes:
            return f"{value:%Y-%m}" if "m" in codes else str(value.year)
    return value


def xls_grids(document: Document) -> list[Grid]:
    """Returns the sheets of a workbook in Excel's old .xls format."""
    from python_calamine import CalamineWorkbook

    def rows(sheet: str, _: ReadOptions) -> Rows:
        with _as_input_error(document.name):
            cells = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
        yield from enumerate(cells, start=1)

    with document.open() as file, _as_input_error(document.name):
        book = CalamineWorkbook.from_filelike(file)
    return [_sheet_grid(sheet, partial(rows, sheet)) for sheet in book.sheet_names]


def _sheet_grid(sheet: str, rows: partial[Rows]) -> Grid:
    return Grid(f"sheet {sheet!r} of a workbook", rows, sheet=sheet)


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    """Turns any failure of an Excel parser into an `InputError` that says what to do."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the parsers have no error type of their own for a broken file
        raise InputError(
            f"{name} can't be read as an Excel workbook ({error}). "
            "Save it as .xlsx or CSV, without a password."
        ) from error
