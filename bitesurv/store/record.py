"""Commits: add immutable files, then create the next numbered manifest if it is absent."""

import io
import json
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from bitesurv.errors import IncompleteError, InputError
from bitesurv.store.files import Files, open_files
from bitesurv.store.manifest import FORMAT_VERSION, Manifest, Part, TableFiles
from bitesurv.store.snapshot import Snapshot, newest_rows
from bitesurv.store.table import COMMIT, RecordTable

MANIFESTS = "record/manifests"
DATABASE = "bitesurv.duckdb"
REPORT = "report/index.html"

MERGE_UP_TO_ROWS = 100_000  # a larger part is left alone, which bounds a commit's time and memory

T = TypeVar("T")


@dataclass(frozen=True)
class Store:
    files: Files

    @classmethod
    def open(cls, location: str | Path, *, create: bool = False) -> Self:
        store = cls(open_files(location))
        if store.snapshot().manifest.number == 0:
            if not create:
                raise InputError(f"There is no store at {location}. `bitesurv run` makes one.")
            store.commit({})
        return store

    def snapshot(self) -> Snapshot:
        names = self.files.names(MANIFESTS)
        if not names:
            return Snapshot(self.files, Manifest())
        content = json.loads(self.files.read(f"{MANIFESTS}/{names[-1]}"))
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.files.url()} was written by a newer bitesurv. Upgrade.")
        return Snapshot(self.files, Manifest.model_validate(content))

    def read(
        self,
        table: RecordTable,
        columns: Sequence[str] | None = None,
        *,
        among: tuple[str, Sequence[str]] | None = None,
    ) -> pa.Table:
        return self._on_newest(lambda snapshot: snapshot.read(table, columns, among=among))

    def load(self, database: duckdb.DuckDBPyConnection, tables: Sequence[RecordTable]) -> Manifest:
        """Gives SQL each table's current rows as `record_<name>`, all as of one commit."""

        def register(snapshot: Snapshot) -> Manifest:
            for table in tables:
                database.register(f"record_{table.name}", snapshot.read(table))
            return snapshot.manifest

        return self._on_newest(register)

    def commit(
        self,
        rows: Mapping[RecordTable, pa.Table],
        *,
        replacing: Iterable[RecordTable] = (),
        unchanged: Mapping[RecordTable, Manifest] | None = None,
    ) -> Manifest:
        """Adds rows to several tables, all or none. Other processes may commit at the same time.

        The tables in `replacing` lose their earlier rows, and the files that held them. The commit
        fails if a table in `unchanged` has changed since the manifest given with it.
        """
        replaced = {table for table in rows if not table.key} | set(replacing)

        def attempt(snapshot: Snapshot) -> Manifest:
            before = snapshot.manifest
            for table, seen in (unchanged or {}).items():
                if before.changed_in(table.name) != seen.changed_in(table.name):
                    raise IncompleteError(f"Another process changed {table.name}. Run again.")
            after = before.followed_by(
                {
                    table.name: self._extended(table, before, added, table in replaced)
                    for table, added in rows.items()
                    if len(added) or table in replaced
                }
            )
            try:
                name = f"{MANIFESTS}/{after.number:012}.json"
                self.files.create(name, after.model_dump_json().encode())
            except FileExistsError:
                if self.files.read(name) != after.model_dump_json().encode():
                    self.files.delete(after.paths - before.paths)
                    raise
            self.files.delete(before.paths - after.paths)
            return after

        return self._on_newest(attempt)

    def _on_newest(self, action: Callable[[Snapshot], T]) -> T:
        """Acts on the newest commit, and again if another writer overtakes it."""
        while True:
            snapshot = self.snapshot()
            try:
                return action(snapshot)
            except (FileExistsError, FileNotFoundError):
                if self.snapshot().manifest.number == snapshot.manifest.number:
                    raise

    def _extended(
        self, table: RecordTable, before: Manifest, added: pa.Table, replace: bool
    ) -> TableFiles:
        number = before.number + 1
        added = added.select(table.schema.names).cast(table.schema)
        merged = [added.append_column(COMMIT, pa.repeat(pa.scalar(number, pa.int64()), len(added)))]
        parts = [] if replace else list(before.parts(table.name))
        # Swallowing parts of like size keeps their number logarithmic in the number of rows.
        while parts and parts[-1].rows <= min(2 * sum(map(len, merged)), MERGE_UP_TO_ROWS):
            merged.insert(0, pq.read_table(io.BytesIO(self.files.read(parts.pop().path))))
        parts.append(self._write_part(table, number, newest_rows(merged, table.key)))
        return TableFiles(key=table.key, parts=tuple(parts), changed_in=number)

    def _write_part(self, table: RecordTable, number: int, rows: pa.Table) -> Part:
        path = f"record/{table.name}/{number:012}-{uuid.uuid4().hex[:12]}.parquet"
        buffer = io.BytesIO()
        pq.write_table(rows, buffer, compression="zstd", row_group_size=32_768)
        self.files.write(path, buffer.getvalue())
        return Part(path=path, rows=len(rows))
