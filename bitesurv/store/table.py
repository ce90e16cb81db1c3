"""The description of one table of the record."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pyarrow as pa

COMMIT = "commit_number"
"""The column that the store adds to every row: the commit that wrote it."""


@dataclass(frozen=True)
class RecordTable:
    name: str
    schema: pa.Schema = field(compare=False)
    key: tuple[str, ...]
    """A later row replaces the one with its key. With no key, each commit replaces all rows."""

    def rows(self, rows: Iterable[Mapping[str, object]]) -> pa.Table:
        return pa.Table.from_pylist(list(rows), schema=self.schema)

    @property
    def stored_schema(self) -> pa.Schema:
        return self.schema.append(pa.field(COMMIT, pa.int64()))
