"""Going through a record period by period, with only what had arrived by then."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.settings.surveillance import ScoreSettings
from bitesurv.store.record.alert_schemas import ALERT_EVENTS
from bitesurv.surveillance.risk.score import Components
from bitesurv.surveillance.risk.steps import all_components
from bitesurv.surveillance.series import Bools, Floats, Ints, keys_of
from bitesurv.surveillance.workspace import Workspace

ARRIVALS = {"submissions": "received_at", "reviews": "reviewed_at", "runs": "finished_at"}


@dataclass(frozen=True)
class _Piece:
    components: Components
    rows: Bools
    keys: Ints


@dataclass(frozen=True)
class Replay:
    """One disease's history, which can be scored with any weights."""

    pieces: list[_Piece]
    """Reports come before traps."""
    alerts: pa.Table
    """Every event, for all diseases."""
    live_periods: int
    """Those replayed by when their rows arrived. Earlier ones were loaded, and go by date."""

    def scores(self, weights: ScoreSettings) -> tuple[Ints, Floats]:
        """The sorted keys of the cells with a score, and their scores."""
        keys = np.concatenate([piece.keys for piece in self.pieces])
        scores = np.concatenate([p.components.scores(weights)[p.rows, 0] for p in self.pieces])
        distinct, first = np.unique(keys, return_index=True)
        return distinct, scores[first]


def replay(workspace: Workspace, disease: str) -> Replay:
    """Leaves the workspace with the whole record, whose regions number the keys."""
    whole = {name: workspace.table(f"from record_{name}") for name in ARRIVALS}
    events = ALERT_EVENTS.schema.empty_table()
    numbers = {row["region"]: row["region_number"] for row in workspace.rows("from regions")}
    live = workspace.rows(
        "select period, (period_end + 1)::timestamp as cutoff from periods "
        "where period_end >= (select min(received_at)::date from record_submissions) "
        "order by period"
    )
    steps = [(row["period"], row["period"], row["cutoff"]) for row in live]
    loaded_until = (
        live[0]["period"] - 1 if live else workspace.value("select max(period) from periods")
    )

    pieces: list[_Piece] = []
    for first, last, cutoff in [(0, loaded_until or 0, datetime.max), *steps]:
        for name, column in ARRIVALS.items():
            arrived = (pc.field(column) < cutoff) | pc.field(column).is_null()
            if live:
                workspace.put(f"record_{name}", whole[name].filter(arrived))
        workspace.put("record_alert_events", events)
        pieces += _pieces(workspace, disease, numbers, first, last)
        new = workspace.table("from new_alert_events").cast(ALERT_EVENTS.schema)
        until = workspace.value("select start_of(?::bigint)", last)
        events = pa.concat_tables([events, new.filter(pc.field("period_start") <= until)])

    if live:
        for name, rows in whole.items():
            workspace.put(f"record_{name}", rows)
    return Replay(pieces, events, len(live))


def _pieces(
    workspace: Workspace, disease: str, numbers: dict[str, int], first: int, last: int
) -> Iterator[_Piece]:
    regions = workspace.arrays("select region from regions order by region_number")["region"]
    renumbered = np.array([numbers[region] for region in regions], np.int64)  # H3 cells come and go
    for name, _, components in all_components(workspace):
        if name == disease:
            cells = components.exposure.cells
            rows = (cells.period >= first) & (cells.period <= last)
            rows &= np.isfinite(components.exposure.vector[:, 0])
            yield _Piece(components, rows, keys_of(renumbered[cells.region], cells.period)[rows])
