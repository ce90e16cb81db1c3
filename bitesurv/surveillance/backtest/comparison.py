"""Measures how well the risk score predicted later cases or infected pools.

`bitesurv backtest` compares it with two simple baselines: persistence, which is the latest outcome,
and the seasonal average, which is the mean outcome at that time in earlier years.
"""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import product

import numpy as np
from scipy import stats

from bitesurv.errors import InputError
from bitesurv.settings import Settings
from bitesurv.settings.surveillance import ScoreSettings
from bitesurv.store.record.commits import Store
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.backtest.outlook_skill import OutlookSkill, score_outlook
from bitesurv.surveillance.backtest.replay import Replay, replay
from bitesurv.surveillance.series import Bools, Floats, Ints, Series, keys_of, periods_of, ratio
from bitesurv.surveillance.user_tables.reference_data import read_reference
from bitesurv.surveillance.workspace import Calendar, Workspace

MOST_RESAMPLES, FEWEST_RESAMPLES = 2_000, 200
ROWS_TO_RESAMPLE = 20_000_000

WEIGHTS_TRIED = (0, 0.25, 0.5, 1)
FITTED_WEIGHTS = ("season_weight", "usual_pathogen_weight", "recent_pathogen_weight")
YEARS_AVERAGED = 20
BLOCK_WEEKS = 4
FEWEST_PAIRS = 10


@dataclass(frozen=True)
class Skill:
    """How well one prediction ranks the outcomes: Spearman's correlation, with its 95% interval."""

    spearman: float
    low: float
    high: float
    score_leads_by: tuple[float, float, float]
    """The score's correlation minus this one, followed by the ends of that gap's interval."""


def spearman(prediction: Floats, outcome: Floats) -> float:
    """Returns Spearman's rank correlation, or NaN for under three pairs or a constant input."""
    if len(outcome) < 3 or np.ptp(prediction) == 0 or np.ptp(outcome) == 0:
        return np.nan
    return float(np.corrcoef(stats.rankdata(prediction), stats.rankdata(outcome))[0, 1])


def compare_skill(
    predictions: Mapping[str, Floats], outcome: Floats, period: Ints, block: int
) -> dict[str, Skill]:
    """Returns how well each prediction correlates with the outcome.

    The first prediction must be the score. The 95% intervals come from a circular block bootstrap,
    which keeps `block` consecutive periods together, with all their regions.
    """
    order = np.argsort(period, kind="stable")
    by_period = np.split(order, np.unique(period[order], return_index=True)[1][1:])
    count = len(by_period)
    random = np.random.default_rng(0)

    def correlations(rows: Ints) -> list[float]:
        return [spearman(values[rows], outcome[rows]) for values in predictions.values()]

    def resample() -> Ints:
        starts = random.integers(count, size=(-(-count // block), 1))
        chosen = ((starts + np.arange(block)) % count).ravel()[:count]
        return np.concatenate([by_period[index] for index in chosen])

    resamples = np.clip(ROWS_TO_RESAMPLE // len(outcome), FEWEST_RESAMPLES, MOST_RESAMPLES)
    observed = correlations(order)
    drawn = np.array([correlations(resample()) for _ in range(resamples)])
    # A baseline that never varies has no interval, and NumPy would warn of that.
    with warnings.catch_warnings(action="ignore"):
        intervals, lead_intervals = (
            np.nanquantile(x, [0.025, 0.975], axis=0).T for x in (drawn, drawn[:, :1] - drawn)
        )
    return {
        name: Skill(value, low, high, (observed[0] - value, least, most))
        for name, value, (low, high), (least, most) in zip(
            predictions, observed, intervals.tolist(), lead_intervals.tolist(), strict=True
        )
    }


@dataclass(frozen=True)
class BacktestOptions:
    disease: str | None = None
    """The disease to test. It is needed only where there are outcomes for several."""
    against: str | None = None
    """The kind of outcome, `traps` or `cases`. It is needed only where there are both."""
    horizon: int = 2
    """How many periods ahead the score is asked to predict."""
    fit_until: date | None = None
    """Weights are fitted on outcomes up to this day, and tested on scores after it."""


@dataclass(frozen=True)
class Comparison:
    """How the score and the baselines did at predicting one disease's outcomes."""

    disease: str
    against: str
    horizon: int
    pairs: int
    """How many pairs of a region and a period had a score, the baselines and a later outcome."""
    weights: dict[str, float]
    skill: dict[str, Skill]
    by_year: dict[int, dict[str, float]]


@dataclass(frozen=True)
class Backtest:
    """The result of a back-test: the alerts that the replay raised, and how well the score did."""

    unit: str
    live_periods: int
    region_years: int
    """How many pairs of a region and a calendar year had a score."""
    alerts: dict[str, int]
    retracted: int
    comparison: Comparison | None
    """This is None if there are no trap results or cases to compare the score with."""
    outlook: list[OutlookSkill]
    """How well the outlook did, for each vector with enough reports."""


def run_backtest(
    store: Store | None, settings: Settings | None, options: BacktestOptions
) -> Backtest:
    """Replays the history, counts its alerts, and compares its scores and outlook with what came.

    If `settings` are given, they and the tables that they name are used in place of the store's.
    Nothing is written.
    """
    with Workspace() as workspace:
        load_record(workspace, store)
        if settings:
            workspace.configure(settings)
            for table, rows in read_reference(settings, None, store).items():
                workspace.put(f"record_{table.name}", rows)
        disease, against = _choose_outcome(workspace, options)
        history = replay(workspace, disease)
        events = history.alerts.to_pylist()
        return Backtest(
            unit=workspace.calendar.unit,
            live_periods=history.live_periods,
            region_years=workspace.value(
                "select count(distinct (region, year(period_start))) from risk where score >= 0"
            ),
            alerts=dict(Counter(row["kind"] for row in events if row["event"] == "raised")),
            retracted=sum(row["event"] == "retracted" for row in events),
            comparison=_compare_with_baselines(workspace, history, disease, against, options)
            if against
            else None,
            outlook=list(score_outlook(workspace, history.forecasts, options.disease)),
        )


def _choose_outcome(workspace: Workspace, options: BacktestOptions) -> tuple[str, str]:
    """Returns the disease and the kind of outcome (`cases` or `traps`) to test the score on.

    Both are empty if there are no outcomes and no option needs one. Otherwise it raises
    `InputError` unless the options leave exactly one choice.
    """
    available = workspace.execute(
        "select disease, 'cases' from record_cases union "
        "select disease, 'traps' from trap_pools order by all"
    ).fetchall()
    chosen = [
        (disease, against)
        for disease, against in available
        if options.disease in (None, disease) and options.against in (None, against)
    ]
    if len(chosen) == 1:
        return chosen[0]
    is_known = options.disease in (None, *workspace.diseases.names)
    if not is_known and not available:
        raise InputError(f"--disease is one of {', '.join(workspace.diseases.names)}.")
    if not (available or options.against or options.fit_until):
        return "", ""
    choices = "; ".join(f"--disease {name} --against {kind}" for name, kind in available)
    raise InputError(
        f"Choose one outcome: {choices}."
        if available
        else "There are no outcomes. Name a table of traps or cases under [surveillance.tables]."
    )


def _compare_with_baselines(
    workspace: Workspace, history: Replay, disease: str, against: str, options: BacktestOptions
) -> Comparison:
    """Measures how well the score and the baselines predicted the outcome some periods later.

    With `fit_until`, the score's weights are first fitted on the outcomes up to that day, and only
    later scores are tested.
    """
    weights, calendar = workspace.settings.surveillance.score, workspace.calendar
    workspace.set_variables(disease=disease, against=against)
    workspace.invalidate("later_outcomes")  # It depends on the variables that were just set.
    rows = workspace.arrays("from later_outcomes")
    values = np.column_stack([rows["outcome"], np.ones(len(rows["outcome"]))])
    outcomes = Series(keys_of(rows["region_number"], rows["period"]), values)

    keys, _ = history.scores(weights)
    later = keys + options.horizon
    period = periods_of(keys)
    last_fitted = workspace.value("select period_of(?::date + 1) - 1", options.fit_until)
    outcome = ratio(*outcomes.at(later).T)
    baselines = {
        "persistence": ratio(*outcomes.at(keys).T),
        "seasonal_average": _seasonal_average(outcomes, later, calendar, last_fitted),
    }
    paired = np.isfinite(outcome + baselines["persistence"])
    if np.isfinite(baselines["seasonal_average"][paired]).sum() < FEWEST_PAIRS:
        del baselines["seasonal_average"]  # A single year has no earlier ones to average.
    tested = paired = np.isfinite(sum(baselines.values(), outcome))

    has_temperatures = workspace.value("select count(*) from suitability")
    fitted_names = (*FITTED_WEIGHTS, "temperature_weight") if has_temperatures else FITTED_WEIGHTS
    if options.fit_until:
        training = paired & (period + options.horizon <= last_fitted)
        tested = paired & (period > last_fitted)
        _require_enough_pairs(training, f"up to {options.fit_until}")
        weights = _fit_weights(history, weights, fitted_names, outcome, training)
    _require_enough_pairs(tested, "to test on")

    everything = {"score": history.scores(weights)[1], **baselines}
    predictions = {name: values[tested] for name, values in everything.items()}
    outcome, period = outcome[tested], period[tested]
    return Comparison(
        disease=disease,
        against=against,
        horizon=options.horizon,
        pairs=len(outcome),
        weights={name: getattr(weights, name) for name in fitted_names},
        skill=compare_skill(predictions, outcome, period, calendar.periods(BLOCK_WEEKS)),
        by_year=_skill_by_year(workspace, predictions, outcome, period),
    )


def _seasonal_average(
    outcomes: Series, keys: Ints, calendar: Calendar, last_fitted: int | None
) -> Floats:
    """Returns the mean outcome in each key's region at the same time of earlier years.

    Like the score's weights, it learns from no outcome after the last fitted period.
    """
    earlier = np.array([keys - calendar.years(n) for n in range(1, YEARS_AVERAGED + 1)])
    known = periods_of(earlier) <= (last_fitted or np.inf)
    return ratio(*(outcomes.at(earlier) * known[..., None]).sum(axis=0).T)


def _require_enough_pairs(rows: Bools, which: str) -> None:
    """Raises `InputError` if `rows` selects too few pairs of a score and an outcome."""
    if rows.sum() < FEWEST_PAIRS:
        raise InputError(
            f"Only {rows.sum()} scores {which} have a later outcome, and {FEWEST_PAIRS} are needed."
        )


def _fit_weights(
    history: Replay, weights: ScoreSettings, names: tuple[str, ...], outcome: Floats, rows: Bools
) -> ScoreSettings:
    """Returns the weights under which the score best ranks the outcomes of these rows.

    Only the weights in `names` vary. The grid is coarse, since a few seasons can't tell finer
    weights apart.
    """

    def skill(candidate: ScoreSettings) -> float:
        return float(np.nan_to_num(spearman(history.scores(candidate)[1][rows], outcome[rows])))

    grid = product(WEIGHTS_TRIED, repeat=len(names))
    tried = [weights.model_copy(update=dict(zip(names, point, strict=True))) for point in grid]
    return max([weights, *tried], key=skill)


def _skill_by_year(
    workspace: Workspace, predictions: dict[str, Floats], outcome: Floats, period: Ints
) -> dict[int, dict[str, float]]:
    """Returns each year's number of pairs, and each prediction's correlation with the outcome."""
    distinct, index = np.unique(period, return_inverse=True)
    query = "select year(start_of(unnest(?::bigint[])) + 3) as year"
    years = workspace.arrays(query, distinct.tolist())["year"][index]
    return {
        int(year): {"pairs": int(rows.sum())}
        | {name: spearman(values[rows], outcome[rows]) for name, values in predictions.items()}
        for year in np.unique(years)
        for rows in [years == year]
    }
