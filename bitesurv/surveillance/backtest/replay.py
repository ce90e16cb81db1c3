"""Works out past scores and alerts period by period, from only what had arrived by then."""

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

ARRIVAL_COLUMNS = {"submissions": "received_at", "reviews": "reviewed_at", "runs": "finished_at"}
"""For each table of the record that grows, the column that says when a row arrived."""


@dataclass(frozen=True)
class _ReplayStep:
    """The components of the score at one step of the replay, and the rows that it contributes."""

    components: Components
    rows: Bools
    keys: Ints


@dataclass(frozen=True)
class Replay:
    """One disease's history, which can be scored with any weights."""

    steps: list[_ReplayStep]
    """Within a period, the step from reports comes before the one from traps, and so wins."""
    alerts: pa.Table
    """Every alert event of the replay, for all diseases."""
    live_periods: int
    """How many periods were replayed by when their rows arrived.

    Earlier periods were loaded as history, so their reports go by the date of observation.
    """

    def scores(self, weights: ScoreSettings) -> tuple[Ints, Floats]:
        """Returns the sorted keys of the regions and periods with a score, and those scores."""
        keys = np.concatenate([step.keys for step in self.steps])
        scores = np.concatenate(
            [step.components.scores(weights)[step.rows, 0] for step in self.steps]
        )
        distinct, first = np.unique(keys, return_index=True)
        return distinct, scores[first]


def replay(workspace: Workspace, disease: str) -> Replay:
    """Recomputes each period's alerts and one disease's scores, as they were known at the time.

    Afterwards the workspace holds the whole record again. The result's keys use the numbers that
    the regions have in that whole record.
    """
    whole_tables = {name: workspace.table(f"from record_{name}") for name in ARRIVAL_COLUMNS}
    events = ALERT_EVENTS.schema.empty_table()
    region_numbers = {row["region"]: row["region_number"] for row in workspace.rows("from regions")}
    live = workspace.rows(
        "select period, (period_end + 1)::timestamp as cutoff from periods "
        "where period_end >= (select min(received_at)::date from record_submissions) "
        "order by period"
    )
    live_spans = [(row["period"], row["period"], row["cutoff"]) for row in live]
    loaded_until = (
        live[0]["period"] - 1 if live else workspace.value("select max(period) from periods")
    )

    steps: list[_ReplayStep] = []
    for first, last, cutoff in [(0, loaded_until or 0, datetime.max), *live_spans]:
        for name, column in ARRIVAL_COLUMNS.items():
            arrived = (pc.field(column) < cutoff) | pc.field(column).is_null()
            if live:
                workspace.put(f"record_{name}", whole_tables[name].filter(arrived))
        workspace.put("record_alert_events", events)
        steps += _steps_between(workspace, disease, region_numbers, first, last)
        new = workspace.table("from new_alert_events").cast(ALERT_EVENTS.schema)
        until = workspace.value("select start_of(?::bigint)", last)
        events = pa.concat_tables([events, new.filter(pc.field("period_start") <= until)])

    if live:
        for name, rows in whole_tables.items():
            workspace.put(f"record_{name}", rows)
    return Replay(steps, events, len(live))


def _steps_between(
    workspace: Workspace, disease: str, region_numbers: dict[str, int], first: int, last: int
) -> Iterator[_ReplayStep]:
    """Yields the components of the disease's scores, marking the periods from `first` to `last`."""
    regions = workspace.arrays("select region from regions order by region_number")["region"]
    # Regions' numbers can differ from step to step, since an H3 cell exists only once it has data.
    renumbered = np.array([region_numbers[region] for region in regions], np.int64)
    for name, _, components in all_components(workspace):
        if name == disease:
            cells = components.exposure.cells
            rows = (cells.period >= first) & (cells.period <= last)
            rows &= np.isfinite(components.exposure.vector[:, 0])
            yield _ReplayStep(
                components, rows, keys_of(renumbered[cells.region], cells.period)[rows]
            )
