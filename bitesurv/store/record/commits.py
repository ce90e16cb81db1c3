"""Reads the record's tables, and commits rows to them.

A commit writes new Parquet files, which never change, and then the next numbered manifest, which
lists all files of the record. The rows become visible when that manifest exists.
"""

import uuid
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.errors import ConflictError, DamagedError, InputError
from bitesurv.filesystems.files import Files
from bitesurv.filesystems.layout import (
    MANIFEST_COPY,
    MANIFEST_NAME,
    MANIFESTS,
    RECORD,
    manifest_path,
)
from bitesurv.sql_graph.relations import Relations
from bitesurv.store.record.manifest import COMMITS_REMEMBERED, Manifest, TableFiles
from bitesurv.store.record.parts import copy_part, damaged, read_part, write_part
from bitesurv.store.record.schemas import SUBMISSIONS, VERDICTS
from bitesurv.store.record.table import COMMIT, RecordTable

Lookup = tuple[str, Collection[object] | pa.Array | pa.ChunkedArray]
"""A column that never changes for a key, and the values of it that are wanted."""

MERGE_UP_TO_ROWS = 100_000  # a larger part is left alone, which bounds a commit's time and memory

LARGE_TABLES = (SUBMISSIONS, VERDICTS)  # these tables have a row for each photo

T = TypeVar("T")


@dataclass(frozen=True)
class Snapshot:
    """The record as it was at one commit.

    A later commit may delete its files. `Store.read` and `Store.load` then try a newer snapshot.
    """

    files: Files
    manifest: Manifest

    def read(
        self,
        table: RecordTable,
        columns: Sequence[str] | None = None,
        *,
        among: Lookup | None = None,
    ) -> pa.Table:
        """Returns a table's current rows, or only those whose value in a column is `among` some."""
        stored = table.stored_schema
        wanted = list(columns or stored.names)
        needed = dict.fromkeys([*wanted, *table.key, *([among[0]] if among else [])])
        schema = pa.schema(map(stored.field, needed))
        parts, lookup = self.manifest.parts(table.name), None
        if among:
            column, values = among
            if not isinstance(values, pa.Array | pa.ChunkedArray):
                values = pa.array(values, stored.field(column).type)
            lookup = column, pc.unique(values).drop_null()
            parts = parts if len(lookup[1]) else ()
        rows = [read_part(self.files, part, schema, lookup) for part in parts]
        return newest_rows([schema.empty_table(), *rows], table.key).select(wanted)


def newest_rows(parts: Sequence[pa.Table], key: Sequence[str]) -> pa.Table:
    """Returns the parts as one table, with only the last row of each key."""
    rows = pa.concat_tables(parts, promote_options="default")
    if not key:
        return rows
    numbered = rows.select(key).append_column("position", pa.arange(0, len(rows)))
    last = numbered.group_by(list(key)).aggregate([("position", "max")])["position_max"]
    return rows if len(last) == len(rows) else rows.take(last.sort())


@dataclass(frozen=True)
class Store:
    """A store's files, with the methods that read its record and commit to it.

    The functions in `store/opening.py` return one for a folder or an address.
    """

    files: Files

    def snapshot(self) -> Snapshot:
        """Returns the record as of its newest commit."""
        number = self._newest_number()
        while True:
            path = manifest_path(number)
            try:
                manifest = Manifest.decode(self.files.read(path), self.files.url(path))
                return Snapshot(self.files, manifest)
            except ValueError:
                raise self.lost_manifest(number, "is not as it was written") from None
            except FileNotFoundError:
                pruned, number = number, self._newest_number()
                if number == pruned:
                    raise self.lost_manifest(number, "is missing") from None

    def manifest_copy(self) -> Manifest | None:
        """Returns the spare copy of the newest manifest, or None if it is missing or unreadable.

        The copy is written after each commit, and shows when the newest manifest has gone missing.
        """
        try:
            return Manifest.decode(self.files.read(MANIFEST_COPY), MANIFEST_COPY)
        except (FileNotFoundError, ValueError, InputError):
            return None

    def lost_manifest(self, number: int, fault: str) -> DamagedError:
        """Returns the error for a missing or damaged manifest, which says how to repair it."""
        copy = self.manifest_copy()
        if copy and copy.number >= number:
            return DamagedError(
                f"{self.files.url(manifest_path(copy.number))} {fault}. "
                f"Copy {self.files.url(MANIFEST_COPY)} to that name, or restore a backup."
            )
        if number:
            return damaged(self.files, manifest_path(number), fault)
        return DamagedError(
            f"{self.files.url(MANIFESTS)} has lost its manifests, which list its Parquet files. "
            "Restore the store from a backup."
        )

    def read(
        self,
        table: RecordTable,
        columns: Sequence[str] | None = None,
        *,
        among: Lookup | None = None,
    ) -> pa.Table:
        """Returns a table's current rows, or only those whose value in a column is `among` some."""
        return self.on_newest(lambda snapshot: snapshot.read(table, columns, among=among))

    def load(self, relations: Relations, tables: Sequence[RecordTable]) -> Manifest:
        """Gives SQL each table's current rows as `record_<name>`, all as of one commit.

        It returns that commit's manifest. The large tables stay out of memory, if the relations
        have a folder to keep them in.
        """

        def register(snapshot: Snapshot) -> Manifest:
            for table in tables:
                name, parts = f"record_{table.name}", snapshot.manifest.parts(table.name)
                if relations.folder and parts and table in LARGE_TABLES:
                    copies = [copy_part(self.files, part, relations.folder) for part in parts]
                    relations.scan(name, copies, table.stored_schema, table.key)
                else:
                    relations.put(name, snapshot.read(table))
            return snapshot.manifest

        return self.on_newest(register)

    def commit(
        self,
        rows: Mapping[RecordTable, pa.Table],
        *,
        replacing: Iterable[RecordTable] = (),
        dropping: Collection[str] = (),
        unchanged: Mapping[RecordTable, Manifest] | None = None,
    ) -> Manifest:
        """Adds rows to several tables, all or none. Other processes may commit at the same time.

        The tables in `replacing` lose their earlier rows, and those in `dropping` go altogether.
        The commit fails if a table in `unchanged` has changed since the manifest given with it.
        """
        replaced = set(replacing)

        def attempt(snapshot: Snapshot) -> Manifest:
            for table, seen in (unchanged or {}).items():
                if snapshot.manifest.changed_in(table.name) != seen.changed_in(table.name):
                    raise ConflictError(f"Another process changed {table.name}. Run again.")
            return self.commit_onto(snapshot.manifest, rows, replaced, dropping)

        return self.on_newest(attempt)

    def commit_onto(
        self,
        before: Manifest,
        rows: Mapping[RecordTable, pa.Table],
        replacing: Collection[RecordTable] = (),
        dropping: Collection[str] = (),
    ) -> Manifest:
        """Tries once to commit rows as the successor of the manifest `before`.

        It returns the new manifest, or raises `FileExistsError` if another writer was first.
        """
        changed: dict[str, TableFiles | None] = dict.fromkeys(dropping)
        for table, added in rows.items():
            replace = table in replacing or not table.key
            if len(added) or replace:
                changed[table.name] = self._write_rows(table, before, added, replace)
        after = before.followed_by(changed)
        with suppress(FileExistsError):  # a retried request may find its own file there
            self.files.create(manifest_path(after.number), after.encode())
        # A slow writer can create a manifest whose number was already used and deleted. So the
        # commit counts only if the newest manifest lists its id.
        newest = self.snapshot().manifest
        if after.commit_ids[-1] not in newest.commit_ids:
            if newest.number - after.number < COMMITS_REMEMBERED:
                with suppress(OSError):
                    self.files.delete(after.paths - before.paths)
            raise FileExistsError(manifest_path(after.number))
        with suppress(OSError):  # the commit stands, and leftover files are deleted later
            self.files.write(MANIFEST_COPY, newest.encode())
            self.files.delete([manifest_path(before.number), *before.paths - after.paths])
        return after

    def on_newest(self, action: Callable[[Snapshot], T]) -> T:
        """Returns the result of `action` on the newest snapshot.

        If the action fails because another writer has committed meanwhile, it is tried again.
        """
        while True:
            snapshot = self.snapshot()
            try:
                return action(snapshot)
            except (FileExistsError, DamagedError):  # a later commit deletes files
                if self._newest_number() == snapshot.manifest.number:
                    raise

    def manifest_numbers(self) -> list[int]:
        """Returns the numbers of the manifests that the store has now."""
        names = map(MANIFEST_NAME.fullmatch, self.files.names(MANIFESTS))
        return [int(name[1]) for name in names if name]

    def _newest_number(self) -> int:
        # A listing that overlaps a commit can miss both the old manifest and the new.
        return max(self.manifest_numbers() or self.manifest_numbers(), default=0)

    def _write_rows(
        self, table: RecordTable, before: Manifest, added: pa.Table, replace: bool
    ) -> TableFiles:
        """Writes a table's added rows to a new file, and returns the table's new list of files.

        The file also absorbs the latest earlier files of like size. With `replace`, all earlier
        files are left out.
        """
        number = before.number + 1
        added = added.select(table.schema.names).cast(table.schema)
        merged = [added.append_column(COMMIT, pa.repeat(pa.scalar(number, pa.int64()), len(added)))]
        parts = [] if replace else list(before.parts(table.name))
        # Merging parts of like size keeps their number logarithmic in the number of rows.
        while parts and parts[-1].rows <= min(2 * sum(map(len, merged)), MERGE_UP_TO_ROWS):
            merged.insert(0, read_part(self.files, parts.pop(), table.stored_schema))
        if len(rows := newest_rows(merged, table.key)):
            folder = f"{RECORD}/{table.name.partition('@')[0]}"
            path = f"{folder}/{number:012}-{uuid.uuid4().hex[:12]}.parquet"
            parts.append(write_part(self.files, path, rows))
        return TableFiles(key=table.key, parts=tuple(parts), changed_in=number)
