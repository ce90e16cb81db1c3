"""What every stage works with: the store, the workers, progress and checkpoints."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

import pyarrow as pa

from bitesurv.clock import utc_now
from bitesurv.executor.pool import Pool, batched
from bitesurv.models.model_set import ModelSet
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store
from bitesurv.store.record.table import RecordTable
from bitesurv.store.runs import Run

Item = TypeVar("Item")


@dataclass
class Count:
    total: int
    done: int = 0


@dataclass
class Progress:
    """The terminal's subclass draws it. This one only counts, to say what is left on a failure."""

    stages: dict[str, Count] = field(default_factory=dict)

    def begin(self, stage: str, total: int) -> None:
        self.reach(stage, 0, total)

    def reach(self, stage: str, done: int, total: int) -> None:
        self.stages[stage] = Count(total, done)
        self.changed(stage)

    def advance(self, stage: str, done: int) -> None:
        self.stages[stage].done += done
        self.changed(stage)

    def changed(self, stage: str) -> None:
        pass

    def note(self, message: str) -> None:
        pass

    @property
    def left(self) -> str:
        unfinished = [
            f"{stage.lower()} ({count.total - count.done:,} of {count.total:,})"
            for stage, count in self.stages.items()
            if count.done < count.total
        ]
        return ", ".join([*unfinished, "committing and publishing the night"])


class Checkpoints:
    """Commits rows in small steps, so that a killed night resumes near where it was."""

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
        """All that was added."""
        return pa.concat_tables([*self._saved[table], table.rows(self._pending[table])])

    def _commit(self) -> None:
        tables = {table: table.rows(rows) for table, rows in self._pending.items() if rows}
        if tables:
            self._store.commit(tables)
        for table, rows in tables.items():
            self._saved[table].append(rows)
        self._pending.clear()
        self._last = time.monotonic()


@dataclass(frozen=True)
class Job:
    inputs: Sequence[str]
    store: str
    settings: Settings | None = None
    """These replace the store's. Without them, the store's hold."""
    photo_root: str | None = None
    regions: Path | None = None
    address: str | None = None
    """Of a Ray cluster to join."""
    reclassify: bool = False
    """Judges every photo in the store again, with tonight's models and gates."""
    started_at: datetime = field(default_factory=utc_now)
    pulls_feeds: bool = True
    """False for a job that only changes the settings."""


@dataclass(frozen=True)
class Night:
    store: Store
    settings: Settings
    models: ModelSet
    pool: Pool
    run: Run
    progress: Progress = field(default_factory=Progress)

    @cached_property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.store, self.settings.night.commit_every_s)

    def batches(self, items: Iterable[Item], count: int) -> Iterator[list[Item]]:
        """Smaller on a small night, so that no worker is left with a long last one."""
        return batched(items, min(self.settings.night.batch_size, 1 + count // 32))
