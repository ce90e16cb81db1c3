"""Works out past scores and alerts period by period, from only what had arrived by then."""

from collections import defaultdict
from collections.abc import Iterator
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
from bitesurv.surveillance.outlook.forecast import Forecast, VectorHistory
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
            # A live week looks again only at the past year's alerts, from two years of scores.
            # The last step looks at all, and adds those that rest on confirmed facts.
            is_last, year = last == newest, workspace.calendar.years(1)
            since = 0 if is_last else max(first - year, 0)
            components = _build_scores(workspace, disease, since - year)
            steps += (_ReplayStep.of(each, first, last) for each in components)
            for diseases, made in _forecasts_from(workspace, max(first, oldest_forecast), last):
                for name in diseases:
                    forecasts[name] |= made

            workspace.put("record_alert_events", events)
            episodes = find_episodes(workspace, with_confirmed=is_last)
            alerts = [x for x in latest_events(workspace) if (x["period"] or 0) >= since - year]
            new = ALERT_EVENTS.rows(ledger.new_events(episodes, alerts))
            workspace.put("replayed_events", new)
            in_time = "from replayed_events where period_of(period_start) between ? and ?"
            events = pa.concat_tables(
                [events, workspace.table(in_time, since, last).cast(new.schema)]
            )
    return Replay(steps, forecasts, events, len(live))


def _build_scores(workspace: Workspace, disease: str, first: int) -> list[Components]:
    """Builds all diseases' scores from the period `first` on. Returns this disease's components, so
    that they need not be worked out twice."""
    components = list(all_components(workspace))
    relations = scored_relations(components, workspace.settings.surveillance.score)
    relations["scores"] = pa.table(relations["scores"]).filter(pc.field("period") >= first)
    for name, rows in relations.items():
        workspace.put(name, rows)
    return [of_disease for name, _, of_disease in components if name == disease]


def _forecasts_from(
    workspace: Workspace, first: int, last: int
) -> Iterator[tuple[list[str], dict[int, Forecast]]]:
    """Yields each group of diseases, with its outlook as of each of these periods with a feed."""
    for diseases, history in VectorHistory.of_each_disease(workspace):
        periods = np.intersect1d(history.fed_periods, range(first, last + 1)).tolist()
        yield diseases, {period: history.forecast(period) for period in periods}
