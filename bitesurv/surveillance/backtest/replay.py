"""Works out past scores and alerts period by period, from only what had arrived by then."""

from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.settings.surveillance import ScoreSettings
from bitesurv.store.record.alert_schemas import ALERT_EVENTS
from bitesurv.surveillance.alerts.ledger import latest_events, ledger_for
from bitesurv.surveillance.alerts.signals import find_episodes
from bitesurv.surveillance.backtest.past import past_of
from bitesurv.surveillance.outlook.forecast import Forecast, History
from bitesurv.surveillance.risk.score import Components
from bitesurv.surveillance.risk.steps import all_components, scored_relations
from bitesurv.surveillance.series import Bools, Floats, Ints
from bitesurv.surveillance.workspace import Workspace

YEARS_OF_FORECASTS = 5  # The outlook is tried on this many of the latest years.


@dataclass(frozen=True)
class _ReplayStep:
    """The components of the score at one step of the replay, and the rows that it contributes."""

    components: Components
    rows: Bools
    keys: Ints

    @classmethod
    def of(cls, components: Components, first: int, last: int) -> Self:
        """Marks the rows with a score in the periods from `first` to `last`."""
        cells = components.exposure.cells
        rows = (cells.period >= first) & (cells.period <= last)
        rows &= np.isfinite(components.exposure.vector[:, 0])
        return cls(components, rows, cells.keys[rows])


@dataclass(frozen=True)
class Replay:
    """One disease's history, which can be scored with any weights."""

    steps: list[_ReplayStep]
    """Within a period, the step from reports comes before the one from traps, and so wins."""
    forecasts: dict[str, dict[int, Forecast]]
    """Every disease's outlooks, by the newest period that each was made from."""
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
    """Recomputes each period's alerts, outlook and one disease's scores, as known at the time.

    Afterwards the workspace holds the whole record again.
    """
    live = workspace.rows(
        "select period, (period_end + 1)::timestamp as cutoff from periods "
        "where period_end >= (select min(received_at)::date from record_submissions) "
        "order by period"
    )
    newest = workspace.value("select coalesce(max(period), 0) from periods")
    loaded = 0, live[0]["period"] - 1 if live else newest, datetime.max
    spans = [loaded, *((row["period"], row["period"], row["cutoff"]) for row in live)]
    oldest_forecast = newest - workspace.calendar.years(YEARS_OF_FORECASTS)

    events, ledger = ALERT_EVENTS.schema.empty_table(), ledger_for(workspace)
    steps: list[_ReplayStep] = []
    forecasts: dict[str, dict[int, Forecast]] = defaultdict(dict)
    with past_of(workspace) if live else nullcontext() as past:
        for first, last, cutoff in spans:
            if past:
                past.go_to(cutoff)
            components = list(all_components(workspace))
            weights = workspace.settings.surveillance.score
            for name, rows in scored_relations(components, weights).items():
                workspace.put(name, rows)
            steps += (
                _ReplayStep.of(x, first, last) for name, _, x in components if name == disease
            )

            periods = range(max(first, oldest_forecast), last + 1)
            for diseases, history in History.of_each_disease(workspace):
                fed = np.intersect1d(history.fed_periods, periods).tolist()
                made = {period: history.forecast(period) for period in fed}
                for name in diseases:
                    forecasts[name] |= made

            # Arrivals and local cases rest on confirmed facts, so they are found once, at the end.
            workspace.put("record_alert_events", events)
            episodes = find_episodes(workspace, with_confirmed=last == newest)
            new = ALERT_EVENTS.rows(ledger.new_events(episodes, latest_events(workspace)))
            until = workspace.value("select start_of(?::bigint)", last)
            events = pa.concat_tables([events, new.filter(pc.field("period_start") <= until)])
    return Replay(steps, forecasts, events, len(live))
