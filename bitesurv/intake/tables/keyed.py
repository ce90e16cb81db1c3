"""Formats that name their own columns: Parquet, a JSON array and JSON Lines."""

import codecs
import io
import json
from collections.abc import Iterator
from functools import cache, partial
from itertools import count, repeat
from typing import IO

from bitesurv.errors import InputError
from bitesurv.intake.storage.documents import Document, check_bytes, check_rows
from bitesurv.intake.tables.grid import Cell, Grid, Rows, Wanted, row_too_long
from bitesurv.settings.intake import IntakeSettings

_MOST_KEYS = 16_384  # as many columns as a spreadsheet has
_CHUNK = 16_384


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
        with document.open() as file:
            for row, record in (_lines if lines else _array)(document.name, file, settings):
                if not isinstance(record, dict):
                    raise InputError(f"{document.name}, row {row}: not a JSON object.")
                check_rows(document.name, row, settings)
                yield row, record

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


def _lines(name: str, file: IO[bytes], settings: IntakeSettings) -> Iterator[tuple[int, Cell]]:
    text = io.TextIOWrapper(file, "utf-8-sig")
    row = 0
    try:
        while line := text.readline(settings.max_row_length + 1):
            row += 1
            if len(line) > settings.max_row_length:
                raise row_too_long(name, row, settings)
            if line.strip():
                yield row, json.loads(line)
    except UnicodeError as error:
        raise InputError(f"{name} is not UTF-8 text, as JSON must be. Save it so.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name}, row {row}: not valid JSON ({getattr(error, 'msg', error)}). "
            "A JSON table is an array of objects, or one object a line."
        ) from error


def _array(name: str, file: IO[bytes], settings: IntakeSettings) -> Iterator[tuple[int, Cell]]:
    import ijson

    records = ijson.sendable_list()
    parser = ijson.items_coro(records, "item", use_float=True)
    row = length = 0
    try:
        chunk = file.read(_CHUNK).removeprefix(codecs.BOM_UTF8)
        while chunk:
            parser.send(chunk)
            length = 0 if records else length + len(chunk)
            if length > settings.max_row_length:
                raise row_too_long(name, row + 1, settings)
            yield from enumerate(records, start=row + 1)
            row += len(records)
            records.clear()
            chunk = file.read(_CHUNK)
        parser.close()
    except (ijson.JSONError, UnicodeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{name}, row {row + len(records) + 1}: not valid JSON in UTF-8 ({cause})."
        ) from error
