"""Keeps the log of runs. A run has its row from the start, so even a killed one leaves a trace."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from importlib import metadata
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.clock import utc_now
from bitesurv.errors import DamagedError
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store
from bitesurv.store.record.rows import with_columns
from bitesurv.store.record.schemas import RUNS, SETTINGS
from bitesurv.store.settings import settings_row

KILLED = "It was killed, or its machine went down."

STANDING = pc.field("night").is_valid() & pc.field("undone_at").is_null()
"""A filter for the runs whose rows are in the record: they committed, and were not undone."""


@dataclass
class Run:
    """The run that is under way, which has a row in the table `RUNS`."""

    store: Store
    run_id: str
    night: int
    """The number that the run takes when it commits."""
    started_at: datetime
    inputs: list[dict[str, str | None]] = field(default_factory=list)
    """The inputs that are known so far, each in the form of `INPUT` in `record/schemas.py`."""

    def row(self, **changes: object) -> pa.Table:
        """Returns the run's stored row with its inputs and these changes, ready to be committed."""
        [stored] = self.store.read(RUNS, among=("run_id", [self.run_id])).to_pylist()
        return RUNS.rows([stored | {"inputs": self.inputs} | changes])

    def finish(self, at: datetime) -> None:
        """Records that the run has finished."""
        self.store.commit({RUNS: self.row(status="finished", finished_at=at)})


@contextmanager
def logged_run(store: Store, settings: Settings, started_at: datetime) -> Iterator[Run]:
    """Logs the start of a run, and logs its failure if the `with` block raises an exception.

    Call it with the store's lock held, because it marks any other run that is still logged as
    running as killed.
    """
    runs = store.read(RUNS, RUNS.schema.names)
    killed = with_columns(
        runs.filter(pc.field("status") == "running"), status="failed", error=KILLED
    )
    run_id = f"{started_at:%Y%m%dT%H%M%S}-{secrets.token_hex(3)}"
    run = Run(store, run_id, (pc.max(runs["night"]).as_py() or 0) + 1, started_at)
    row = {
        "run_id": run_id,
        "status": "running",
        "started_at": started_at,
        "settings": settings.model_dump_json(),
        "alert_channels": settings.alerts.channels,
        "bitesurv_version": metadata.version("bitesurv"),
    }
    # A first night that is cut short must not leave the next one with the default settings.
    first_settings = {SETTINGS: settings_row(store, settings)} if run.night == 1 else {}
    store.commit({RUNS: pa.concat_tables([killed, RUNS.rows([row])]), **first_settings})
    try:
        yield run
    except BaseException as error:
        why = "It was stopped." if isinstance(error, KeyboardInterrupt) else str(error)
        why = (why or type(error).__name__).encode(errors="backslashreplace").decode()[:2000]
        with suppress(OSError, DamagedError):  # the first failure is the one to report
            store.commit({RUNS: run.row(status="failed", error=why, finished_at=utc_now())})
        raise


def standing_runs(store: Store) -> list[dict[str, Any]]:
    """Returns the runs that committed their rows and were not undone, oldest first."""
    return list(store.read(RUNS).filter(STANDING).sort_by("night").to_pylist())
