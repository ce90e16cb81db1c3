"""Reading the record as of one commit."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bitesurv.store.files import DiskFiles, Files
from bitesurv.store.manifest import Manifest, Part
from bitesurv.store.table import COMMIT, RecordTable


def connect(database: str = ":memory:", *, read_only: bool = False) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection that never fetches an extension."""
    config = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(database, read_only=read_only, config=dict(config))


@dataclass(frozen=True)
class Snapshot:
    """A later commit may delete its files: `Store.read` and `Store.load` then try again."""

    files: Files
    manifest: Manifest

    def read(
        self,
        table: RecordTable,
        columns: Sequence[str] | None = None,
        *,
        among: tuple[str, Sequence[str]] | None = None,
    ) -> pa.Table:
        """The current rows, or those `among` a column's values. That column must never change."""
        wanted = list(columns or table.stored_schema.names)
        needed = list(dict.fromkeys([*wanted, *table.key, COMMIT]))
        where = pc.field(among[0]).isin(pa.array(among[1], pa.string())) if among else None
        parts = [
            pq.read_table(
                self._open(part), columns=needed, filters=where, schema=table.stored_schema
            )
            for part in self.manifest.parts(table.name)
        ]
        if not parts:
            return table.stored_schema.empty_table().select(wanted)
        return newest_rows(parts, table.key).select(wanted)

    def _open(self, part: Part) -> str | io.BytesIO:
        if isinstance(self.files, DiskFiles):
            return self.files.url(part.path)
        return io.BytesIO(self.files.read(part.path))


def newest_rows(parts: Sequence[pa.Table], key: Sequence[str]) -> pa.Table:
    """The parts as one table, with only the last row of each key."""
    rows = pa.concat_tables(parts, promote_options="default")
    if not key:
        return rows
    numbered = rows.select(key).append_column("position", pa.arange(0, len(rows)))
    last = numbered.group_by(list(key)).aggregate([("position", "max")])["position_max"]
    return rows if len(last) == len(rows) else rows.take(last.sort())
