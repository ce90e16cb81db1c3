"""Committing a stage's rows in small steps, so that a killed night resumes near where it was."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Self

import pyarrow as pa

from bitesurv.store.record import Store
from bitesurv.store.table import RecordTable


class Checkpoints:
    def __init__(self, store: Store, every_s: float) -> None:
        self._store, self._every_s = store, every_s
        self._last = time.monotonic()
        self._pending: dict[RecordTable, list[Mapping[str, object]]] = defaultdict(list)
        self._saved: dict[RecordTable, list[pa.Table]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with suppress(*[OSError] if failure else []):  # the first failure is the one to report
            self._commit()

    def add(self, rows: Mapping[RecordTable, Iterable[Mapping[str, object]]]) -> None:
        for table, added in rows.items():
            self._pending[table].extend(added)
        if time.monotonic() - self._last >= self._every_s:
            self._commit()

    def saved(self, table: RecordTable) -> pa.Table:
        """All that was added, once the block has ended."""
        return pa.concat_tables([table.rows([]), *self._saved[table]])

    def _commit(self) -> None:
        tables = {table: table.rows(rows) for table, rows in self._pending.items() if rows}
        if tables:
            self._store.commit(tables)
        for table, rows in tables.items():
            self._saved[table].append(rows)
        self._pending.clear()
        self._last = time.monotonic()
