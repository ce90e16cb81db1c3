"""Reads a Parquet file as rows of cells, after checking it against the limits of `[intake]`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import count, repeat

from bitesurv.errors import InputError
from bitesurv.filesystems.documents import (
    Document,
    check_bytes,
    check_expansion,
    check_rows,
    expands_too_far,
    most_unpacked_bytes,
    on_disk,
)
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular.cells import Cell, Grid, ReadOptions, Rows, row_too_long
from bitesurv.tabular.parquet_sizes import ParquetSelection, batch_sizes

_BATCH_ROWS = 4096

# Parquet can compress ordinary reports thousands of times, where gzip reaches about 30. So this
# much of each row is not counted against `max_expansion`. `max_rows` limits the total.
_ORDINARY_ROW_BYTES = 500


@contextmanager
def parquet_grid(document: Document, settings: IntakeSettings) -> Iterator[Grid]:
    """Presents a Parquet file as a table. A file in a zip or on S3 is first copied to a disk."""
    with on_disk(document) as local:
        yield Grid("Parquet", partial(_rows, local, settings), typed_by_hand=False)


def _rows(document: Document, settings: IntakeSettings, wanted: ReadOptions) -> Rows:
    """Yields the column names as row 0, and then the rows, once they have passed the limits."""
    import pyarrow as pa

    try:
        names = _column_names(document, settings)
        positions = sorted(set(wanted.positions or range(len(names))))
        selection = ParquetSelection(
            positions if len(positions) < len(names) else None,
            batch_rows=wanted.max_rows or _BATCH_ROWS,
            first_batch_only=wanted.max_rows is not None,
        )
        _check_limits(document, selection, len(names), settings)
        yield 0, names
        chosen, rows = {names[position] for position in positions}, count(1)
        with document.open() as file:
            for batch in selection.batches(file):
                columns = [_python_values(batch[n]) if n in chosen else repeat(None) for n in names]
                for cells in zip(*columns, strict=False):
                    yield next(rows), cells
    except (pa.ArrowException, OverflowError, ValueError) as error:
        raise InputError(f"{document.name} can't be read as Parquet: {error}") from error


def _column_names(document: Document, settings: IntakeSettings) -> list[str]:
    """Returns the column names from the footer, and refuses a file that it says is too large."""
    import pyarrow.parquet as pq

    with document.open() as file:
        parquet = pq.ParquetFile(file)
        check_rows(document.name, parquet.metadata.num_rows, settings)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_bytes(document.name, sum(group.total_byte_size for group in groups), settings)
        return list(parquet.schema_arrow.names)


def _check_limits(
    document: Document, selection: ParquetSelection, columns: int, settings: IntakeSettings
) -> None:
    """Raises `InputError` if the selected rows are too many, too long or too large.

    All of them are measured before any is kept, so that a refusal takes little memory.
    """
    name, packed = document.name, document.size()
    allowed = min(most_unpacked_bytes(packed, settings), settings.max_table_bytes)
    rows = size = 0
    # A page and the cells that are decoded from it are in memory together.
    with document.open() as file, closing(batch_sizes(file, selection, 2 * allowed)) as batches:
        try:
            for batch in batches:
                if batch.longest > settings.max_row_length:
                    raise row_too_long(name, rows + batch.longest_index + 1, settings)
                rows += batch.rows
                size += batch.total + batch.rows * columns  # as a CSV's separators would count
                check_rows(name, rows, settings)
                check_bytes(name, size, settings)
                check_expansion(name, packed, size - rows * _ORDINARY_ROW_BYTES, settings)
        except MemoryError as error:
            check_bytes(name, allowed + 1, settings)  # the lower limit is the one that set the cap
            raise expands_too_far(name, settings) from error


def _python_values(column: Cell) -> list[Cell]:
    """Converts an Arrow column to a list of Python values."""
    import pyarrow as pa

    if pa.types.is_float32(column.type):  # widened directly, 41.367 would become 41.36700058
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return list(column.to_pylist())
