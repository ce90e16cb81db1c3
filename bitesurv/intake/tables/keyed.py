"""Formats that name their own columns: Parquet, a JSON array and JSON Lines."""

import io
import json
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import count, repeat
from typing import IO

from bitesurv.errors import InputError
from bitesurv.intake.storage.documents import Document, check_bytes, check_rows
from bitesurv.intake.tables.grid import Cell, Grid, Rows, Wanted, row_too_long
from bitesurv.settings.intake import IntakeSettings

_MOST_KEYS = 16_384  # as many columns as a spreadsheet has
_START, _COMMA = re.compile(r"\s*\[\s*"), re.compile(r"\s*,\s*")
_END, _EMPTY = re.compile(r"\s*\]\s*"), re.compile(r"\s*\[\s*\]\s*")


def parquet_grid(document: Document, settings: IntakeSettings) -> Grid:
    return Grid("Parquet", partial(_parquet_rows, document, settings), typed_by_hand=False)


def _parquet_rows(document: Document, settings: IntakeSettings, wanted: Wanted) -> Rows:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with document.open() as file:
        try:
            parquet = pq.ParquetFile(file)
            names = parquet.schema_arrow.names
            check_rows(document.name, parquet.metadata.num_rows, settings)
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            check_bytes(document.name, sum(group.total_byte_size for group in groups), settings)
            yield 0, names
            chosen = {names[position] for position in wanted.positions or range(len(names))}
            rows, size = count(1), 0
            for batch in parquet.iter_batches(batch_size=256, columns=sorted(chosen)):
                size += batch.nbytes  # a dictionary can repeat one long text without end
                check_bytes(document.name, size, settings)
                columns = [_values(batch[n]) if n in chosen else repeat(None) for n in names]
                for cells in zip(*columns, strict=False):
                    yield next(rows), cells
        except (pa.ArrowException, OverflowError, ValueError) as error:
            raise InputError(f"{document.name} can't be read as Parquet: {error}") from error


def _values(column: Cell) -> list[Cell]:
    import pyarrow as pa

    if pa.types.is_float32(column.type):  # widened directly, 41.367 would become 41.36700058
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return list(column.to_pylist())


def json_grid(document: Document, settings: IntakeSettings, *, lines: bool) -> Grid:
    def records() -> Iterator[tuple[int, dict[str, Cell]]]:
        row = 0
        with document.open() as file:
            text = io.TextIOWrapper(file, "utf-8-sig")
            try:
                for record in (_lines if lines else _array)(document.name, text, settings):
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
        found: dict[str, Cell] = {}
        for _, record in records():  # any record may bring a key of its own
            found |= record
            if len(found) > _MOST_KEYS:
                raise InputError(f"{document.name} has over {_MOST_KEYS:,} different keys.")
        return list(found)

    def rows(wanted: Wanted) -> Rows:
        yield 0, keys()
        chosen = keys()[: max(wanted.positions) + 1] if wanted.positions else keys()
        for row, record in records():
            yield row, list(map(record.get, chosen))

    return Grid("JSON Lines" if lines else "JSON", rows, typed_by_hand=False)


def _lines(name: str, text: IO[str], settings: IntakeSettings) -> Iterator[Cell]:
    """None for an empty line."""
    for row in count(1):
        if not (line := text.readline(settings.max_row_length + 1)):
            return
        if len(line) > settings.max_row_length:
            raise row_too_long(name, row, settings)
        yield json.loads(line) if line.strip() else None


def _array(name: str, text: IO[str], settings: IntakeSettings) -> Iterator[Cell]:
    """One element at a time, from a window that always holds at least a whole row."""
    decoder, longest = json.JSONDecoder(), settings.max_row_length
    window, position = "", 0
    for row in count(1):
        if len(window) - position <= longest and (more := text.read(2 * longest)):
            window, position = window[position:] + more, 0
        if (_END if row > 1 else _EMPTY).fullmatch(window, position):
            return
        if not (before := (_COMMA if row > 1 else _START).match(window, position)):
            raise ValueError("a comma, or the end of the array, is missing or misplaced")
        try:
            element, position = decoder.raw_decode(window, before.end())
        except json.JSONDecodeError as error:
            ran_out = error.msg.startswith("Unterminated") or error.pos >= len(window) - 8
            if not (ran_out and len(window) - position > longest):
                raise
            position = len(window)
        if position - before.start() > longest:
            raise row_too_long(name, row, settings)
        yield element
