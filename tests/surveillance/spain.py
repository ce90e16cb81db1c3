"""Spain's weekly reports by province, scored by the product, beside its traps and surveys."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from bitesurv.store.record.reference_schemas import EFFORT, TEMPERATURES
from bitesurv.store.record.schemas import SUBMISSIONS
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.backtest.outlook_skill import try_forecasts
from bitesurv.surveillance.outlook.forecast import VectorHistory
from bitesurv.surveillance.regions.world import world_regions
from bitesurv.surveillance.workspace import Workspace

KEY = ["region", "week"]
LEVELS = ["low", "moderate", "high"]
ALTERATIONS = {
    "other reports times five": {"other_reports": 5},
    "the vector times ten": {"albopictus": 10},
    "everything doubled": {"albopictus": 2, "other_reports": 2, "effort": 2},
}


def read(data, name):
    rows = pd.read_csv(data / f"surveillance/spain/spain_{name}.csv.gz")
    return rows.assign(week=pd.to_datetime(rows["week"])) if "week" in rows else rows


def in_season(rows, *years):
    return rows[rows["week"].dt.month.between(6, 10) & rows["week"].dt.year.isin(years)]


def scored(weeks, *, with_effort=False, normals=None):
    """The province-weeks, with their rows of `risk` for dengue."""
    with Workspace() as workspace:
        load_record(workspace, None)
        workspace.put("record_submissions", _reports(weeks))
        if with_effort:
            given = weeks.dropna(subset="effort")
            spans = {"first_day": given["week"], "last_day": given["week"] + pd.Timedelta(days=6)}
            rows = pa.Table.from_pandas(given.assign(**spans)).select(EFFORT.schema.names)
            workspace.put("record_effort", rows.cast(EFFORT.schema))
        if normals is not None:
            first = pd.to_datetime({"year": 2000, "month": normals["month"], "day": 1})
            given = normals.assign(first_day=first, last_day=first + pd.offsets.MonthEnd())
            given = given.assign(celsius=given["temperature"], is_normal=True)
            rows = pa.Table.from_pandas(given).select(TEMPERATURES.schema.names)
            workspace.put("record_temperatures", rows.cast(TEMPERATURES.schema))
        risk = workspace.table(
            "select region, period_start::timestamp as week, score, level, vector_reports, "
            "caution from risk where disease = 'dengue'"
        )
    return weeks.merge(risk.to_pandas(), how="left", on=KEY)


def outlook_trials(weeks, years, arrived=(1, 1)):
    """The history, and the forecasts of May to November that were made in these years.

    `arrived` is the share of the last week but one, and of the last, that a forecast gets to see.
    """
    with Workspace() as workspace:
        load_record(workspace, None)
        workspace.put("record_submissions", _reports(weeks))
        [history] = (
            x for names, x in VectorHistory.of_each_disease(workspace) if "dengue" in names
        )
        periods = workspace.arrays("select period, period_start::timestamp as week from periods")
    week = pd.Series(periods["week"], periods["period"])
    random, forecasts = np.random.default_rng(0), {}
    for newest in np.intersect1d(week.index[week.dt.year.isin(years)], history.fed_periods):
        share = np.select([history.period == newest - 1, history.period == newest], arrived, 1)
        vectors, others = (
            random.binomial(x.round().astype(int), share)
            for x in (history.vectors, history.reports - history.vectors)
        )
        seen = replace(history, vectors=vectors * 1.0, reports=vectors + others * 1.0)
        forecasts[newest] = seen.forecast(newest)
    trials = try_forecasts(history, forecasts, week.index.max())
    return history, trials.where(week[trials.period].dt.month.between(5, 11).to_numpy())


def _reports(weeks):
    """Each is an expert's, from a person of its own, at a point inside its province."""
    counts = weeks.melt(KEY, ["albopictus", "other_reports"], "kind", "count")
    places = world_regions().select(["region", "latitude", "longitude"]).to_pandas()
    rows = counts.loc[counts.index.repeat(counts["count"])].merge(places)
    is_tiger, numbers = rows["kind"] == "albopictus", np.arange(len(rows))
    rows = rows.assign(
        submission_id=numbers.astype(str),
        report=numbers,
        version=numbers,
        platform="table",
        observed_on=rows["week"].dt.date,
        expert_label=np.where(is_tiger, "aedes", "other_insect"),
        expert_species=np.where(is_tiger, "Aedes albopictus", None),
        revision=0,
        night=1,
    )
    schema = SUBMISSIONS.stored_schema
    nulls = {field.name: pa.nulls(len(rows)) for field in schema}
    return pa.table(nulls | {x: pa.array(rows[x]) for x in schema.names if x in rows}).cast(schema)


def altered_medians(weeks, alterations=ALTERATIONS, **options):
    """The median score of the in-season weeks of 2021 and 2022 that have five vector reports, as
    they are and under each alteration. A whole season is altered, and nothing before it."""
    plain = in_season(scored(weeks, **options), 2021, 2022).query("vector_reports >= 5")
    medians = {"unaltered": plain["score"].median()}
    for name, factors in alterations.items():
        scores = []
        for year in (2021, 2022):
            altered = weeks[weeks["week"] < f"{year}-11-01"].copy()
            for column, factor in factors.items():
                altered.loc[altered["week"] >= f"{year}-05-10", column] *= factor
            scores.append(in_season(scored(altered, **options), year).merge(plain[KEY])["score"])
        medians[name] = pd.concat(scores).median()
    return medians


def level_shares(rows):
    return rows["level"].value_counts().reindex(LEVELS, fill_value=0) / rows["score"].count()


def catches_by_level(rows, data):
    """The median catch a night over the next two weeks, and the number of weeks."""
    trapped = rows.merge(read(data, "trap_index_weekly")).dropna(subset="next_two_weeks")
    return trapped.groupby("level")["next_two_weeks"].agg(["median", "size"]).reindex(LEVELS)
