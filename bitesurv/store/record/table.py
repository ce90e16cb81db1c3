"""Defines how a table of the record is described, and the column types that all tables share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pyarrow as pa

COMMIT = "commit_number"
"""The column that the store adds to every row: the commit that wrote it."""

TEXT = pa.string()
INSTANT = pa.timestamp("us")  # always UTC; a zone would make SQL depend on the connection's

NUMBER = pa.float64()


@dataclass(frozen=True)
class RecordTable:
    """The name, columns and key of one table of the record. It holds no rows."""

    name: str
    schema: pa.Schema = field(compare=False)
    key: tuple[str, ...]
    """A later row replaces the one with its key. With no key, each commit replaces all rows."""

    def rows(self, rows: Iterable[Mapping[str, object]]) -> pa.Table:
        """Returns the given dictionaries as an Arrow table with this table's columns."""
        return pa.Table.from_pylist(list(rows), schema=self.schema)

    @property
    def stored_schema(self) -> pa.Schema:
        """The columns of the table's files: its own, and the commit that wrote each row."""
        return self.schema.append(pa.field(COMMIT, pa.int64()))


def replaced_whole(name: str, columns: dict[str, pa.DataType]) -> RecordTable:
    """Describes a table without a key, so that each commit to it replaces all of its rows."""
    return RecordTable(name, pa.schema(columns), key=())


def table_before_night(table: RecordTable, night: int) -> RecordTable:
    """Describes the table that keeps the rows that a night replaced, for an undo to bring back."""
    return RecordTable(f"{table.name}@{night}", table.schema, key=())
