"""Reading the record as of one commit."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bitesurv.store.files import DiskFiles, Files
from bitesurv.store.manifest import Manifest, Part
from bitesurv.store.table import COMMIT, RecordTable

_PREFIX_BYTES = 10  # of a digest in hexadecimal, which few others then share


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
        parts, where = list(self.manifest.parts(table.name)), None
        if among:
            column, values = among[0], pa.array(among[1], pa.string())
            parts = [part for part in parts if _may_hold(self.files, part, column, values)]
            where = pc.field(column).isin(values)
        if not parts:
            return table.stored_schema.empty_table().select(wanted)
        options = {"columns": needed, "filters": where, "schema": table.stored_schema}
        rows = [pq.read_table(_open(self.files, part), **options) for part in parts]
        return newest_rows(rows, table.key).select(wanted)


def _open(files: Files, part: Part) -> str | io.BytesIO:
    if isinstance(files, DiskFiles):
        return files.url(part.path)
    return io.BytesIO(files.read(part.path))


def _may_hold(files: Files, part: Part, column: str, values: pa.Array) -> bool:
    """A night looks its photos up many times, and most parts have none of them."""
    if not len(values):
        return False
    if len(values) >= part.rows:  # asking would cost more than reading
        return True
    return bool(pc.any(pc.is_in(_prefixes_in(files, part, column), _prefixes(values))).as_py())


@lru_cache(maxsize=256)
def _prefixes_in(files: Files, part: Part, column: str) -> pa.ChunkedArray:
    return _prefixes(pq.ParquetFile(_open(files, part)).read([column])[column])


def _prefixes(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.binary_slice(values.cast(pa.binary()), 0, _PREFIX_BYTES)


def newest_rows(parts: Sequence[pa.Table], key: Sequence[str]) -> pa.Table:
    """The parts as one table, with only the last row of each key."""
    rows = pa.concat_tables(parts, promote_options="default")
    if not key:
        return rows
    numbered = rows.select(key).append_column("position", pa.arange(0, len(rows)))
    last = numbered.group_by(list(key)).aggregate([("position", "max")])["position_max"]
    return rows if len(last) == len(rows) else rows.take(last.sort())
