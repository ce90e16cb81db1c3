"""Provides small helpers for rows that are held as Arrow tables."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


def each_row(rows: pa.Table) -> Iterator[dict[str, Any]]:
    """Yields a table's rows as dictionaries, without converting them all at once."""
    for batch in rows.to_batches(4096):
        yield from batch.to_pylist()


def is_among(column: str, values: pa.Array | pa.ChunkedArray) -> pc.Expression:
    """Returns a filter for the rows whose `column` has one of the values. A null never matches."""
    return pc.field(column).isin(values.unique().drop_null())


def with_columns(rows: pa.Table, **columns: object) -> pa.Table:
    """Returns the rows with these columns replaced or added. A single value fills its column."""
    for name, values in columns.items():
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            values = pa.repeat(values, len(rows))
        if name in rows.column_names:
            field = rows.schema.field(name)
            rows = rows.set_column(rows.column_names.index(name), field, values.cast(field.type))
        else:
            rows = rows.append_column(name, values)
    return rows
