"""Filters on the record's columns of text."""

import pyarrow as pa
import pyarrow.compute as pc


def among(column: str, values: pa.ChunkedArray) -> pc.Expression:
    """False for a null, even if the values hold one."""
    return pc.field(column).isin(values.unique().drop_null())
