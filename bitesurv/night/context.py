"""This module defines what every stage works with: the job, the night, its progress and its
checkpoints."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self, TypeVar

import pyarrow as pa

from bitesurv.clock import utc_now
from bitesurv.executor.pool import Pool
from bitesurv.models.model_set import ModelSet
from bitesurv.models.networks.network import gpu_runtime_installed
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store
from bitesurv.store.record.table import RecordTable
from bitesurv.store.runs import Run

Item = TypeVar("Item")

_LEAST_BATCH = 2
_SHARES_PER_CORE = 2  # A batch takes at most half of one core's share of the work that is left.


@dataclass
class StageProgress:
    """How many items a stage has to work on, and how many of them are done."""

    total: int
    done: int = 0


@dataclass
class Progress:
    """Tracks how far each stage has come, so that a failed night can say what is left to do.

    This class shows nothing. The command line's subclass draws the bars and prints the notes.
    """

    stages: dict[str, StageProgress] = field(default_factory=dict)

    def begin(self, stage: str, total: int) -> None:
        """Starts the count of a stage that has `total` items to work on."""
        self.reach(stage, 0, total)

    def reach(self, stage: str, done: int, total: int) -> None:
        """Sets the count of a stage to `done` of `total` items."""
        self.stages[stage] = StageProgress(total, done)
        self.changed(stage)

    def advance(self, stage: str, done: int) -> None:
        """Adds `done` items to the count of a stage that has begun."""
        self.stages[stage].done += done
        self.changed(stage)

    def changed(self, stage: str) -> None:
        """Is called whenever a stage's count changes, so that a subclass can show it."""

    def note(self, message: str) -> None:
        """Takes a message for the user. This class drops it, and a subclass can show it."""

    @property
    def left(self) -> str:
        """Returns, in words, the work that the night has not finished yet."""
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
        self._pending: dict[RecordTable, list[pa.Table]] = defaultdict(list)
        self._saved: dict[RecordTable, list[pa.Table]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        # If the stage has failed already, a failure to save its rows must not hide that error.
        with suppress(*[OSError] if failure else []):
            self._commit()

    def add(self, rows: Mapping[RecordTable, pa.Table]) -> None:
        """Queues rows for their tables, and commits the queue if a checkpoint is due."""
        for table, added in rows.items():
            self._pending[table].append(added)
        if time.monotonic() - self._last >= self._every_s:
            self._commit()

    def saved(self, table: RecordTable) -> pa.Table:
        """Returns all rows that were added for a table, whether committed yet or still queued."""
        return pa.concat_tables([table.rows([]), *self._saved[table], *self._pending[table]])

    def _commit(self) -> None:
        queued = {table: parts for table, parts in self._pending.items() if any(map(len, parts))}
        tables = {
            table: pa.concat_tables(parts).combine_chunks() for table, parts in queued.items()
        }
        if tables:
            self._store.commit(tables)
        for table, rows in tables.items():
            self._saved[table].append(rows)
        self._pending.clear()
        self._last = time.monotonic()


@dataclass(frozen=True)
class Job:
    """What the user has asked a night to do: its inputs, its store and its options."""

    inputs: Sequence[str]
    store: str
    settings: Settings | None = None
    """These settings replace the store's. If they are None, the store's settings are used."""
    photo_root: str | None = None
    regions: Path | None = None
    address: str | None = None
    """This is the address of a Ray cluster to join."""
    reclassify: bool = False
    """If true, every photo in the store is judged again, with tonight's models and gates."""
    started_at: datetime = field(default_factory=utc_now)
    pulls_feeds: bool = True
    """This is false for a job that only changes the settings."""


@dataclass(frozen=True)
class Night:
    """A run in progress, with what its stages share, such as the store, models and workers."""

    store: Store
    settings: Settings
    models: ModelSet
    pool: Pool
    run: Run
    progress: Progress = field(default_factory=Progress)

    @cached_property
    def checkpoints(self) -> Checkpoints:
        """Returns the night's one `Checkpoints`, through which stages save unfinished work."""
        return Checkpoints(self.store, self.settings.night.commit_every_s)

    @property
    def has_gpu(self) -> bool:
        """Says whether the models run on a GPU. Asking starts the workers."""
        return self.pool.backend.gpus > 0 and gpu_runtime_installed()

    def batches(self, items: Iterable[Item], count: int, most: int = 0) -> Iterator[list[Item]]:
        """Splits about `count` items into batches of at most `most`, or else `batch_size`.

        They get smaller toward the end, so that no worker is left with a long last one.
        """
        remaining, most = iter(items), most or self.settings.night.batch_size
        for first in remaining:
            share = count // (_SHARES_PER_CORE * self.pool.backend.cores)
            size = min(most, max(share, _LEAST_BATCH))
            yield [first, *islice(remaining, size - 1)]
            count -= size
