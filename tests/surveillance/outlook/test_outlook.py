from dataclasses import replace
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.backtest.comparison import BacktestOptions, run_backtest
from bitesurv.surveillance.backtest.outlook_skill import LEVELS, interval_score, outlook_skill
from bitesurv.surveillance.outlook.forecast import VectorHistory, count_quantiles
from bitesurv.surveillance.outlook.season import fit_seasons, harmonics, season_at
from bitesurv.surveillance.risk.steps import all_components, scored_relations
from bitesurv.surveillance.workspace import Calendar, Workspace
from tests.surveillance.spain import outlook_trials, read
from tests.surveillance.stores import report, reports, week

DENGUE = "select * exclude (disease, periods_ahead) from outlook where disease = 'dengue'"
# These are the coefficients of Spain's season up to 2021, in the order of `harmonics`.
SPAIN = np.array([[-2.908, -0.736, -2.009, -0.642]])


def steady(weeks, region=0, **counts):
    return [row for n in weeks for row in reports(week(n), region, **counts)]


@pytest.fixture(scope="module")
def spain(test_data):
    return outlook_trials(read(test_data, "province_weeks_2014_2022"), range(2018, 2023))


def test_it_beats_the_simple_forecasts_on_spains_five_years(spain):
    skill = outlook_skill([], *spain)
    assert skill.against["last_period"] <= 0.85
    assert skill.against["last_year"] <= 0.80
    assert 0.93 <= skill.coverage <= 0.98


def test_it_agrees_with_the_reference_forecasts_of_2022(spain, test_data):
    reference = pd.read_csv(
        test_data / "surveillance/outlook/spain_expected_count_forecasts_2022.csv.gz"
    )
    ours = spain[1].where(spain[1].period > date(2022, 1, 1).toordinal() // 7)
    assert (len(ours.score), ours.observed.sum()) == (len(reference), reference["observed"].sum())
    assert ours.expected.mean() == pytest.approx(reference["mean"].mean(), rel=0.1)
    assert ours.score.mean() == pytest.approx(reference["wis"].mean(), rel=0.03)
    dispersion = 1 / np.array([2.8, 2.2, 1.8, 1.5])[reference["horizon"] - 1]
    quantiles = count_quantiles(reference["mean"].to_numpy(), dispersion, LEVELS)
    scores = interval_score(quantiles, reference["observed"].to_numpy())
    assert np.abs(scores - reference["wis"]).mean() < 0.005


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(-300, 600), st.integers(10, 150))
def test_quantiles_are_the_negative_binomials(log_mean, percent):
    mean, size = np.exp([log_mean / 100]), 100 / percent
    expected = stats.nbinom.ppf(LEVELS, size, size / (size + mean))
    assert count_quantiles(mean, 1 / size, LEVELS)[0].tolist() == expected.tolist()


def test_a_season_is_learnt_despite_growth_a_late_start_and_a_gap():
    times = np.tile((np.arange(52) + 0.5) / 52, (4, 1))
    truth = np.exp(harmonics(times) @ SPAIN[0] / 2)
    is_fed = np.ones((1, 4, 52), bool)
    is_fed[0, 0, :30] = is_fed[0, 2, 28:36] = False
    fitted = fit_seasons((truth * [[9], [20], [80], [300]])[None], is_fed, times, np.ones((1, 52)))
    assert season_at(fitted, times[0])[0] == pytest.approx(truth[0] / truth[0].mean(), rel=0.07)


def test_one_burst_of_reports_gives_a_finite_season():
    counts, times = np.zeros((1, 1, 52)), (np.arange(52)[None] + 0.5) / 52
    counts[0, 0, 30] = 5000
    season = season_at(fit_seasons(counts, counts > -1, times, np.ones((1, 52))), times[0])
    assert season.argmax() == 30
    assert season.min() > 0


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(20, 140))
def test_a_forecast_knows_nothing_of_later_periods(seed, weeks):
    period = np.arange(105_000, 105_150).repeat(2)
    vectors = np.random.default_rng(seed).poisson(3, len(period)) * 1.0

    def forecast(rows):
        given = np.tile([0, 1], 150)[rows], period[rows], vectors[rows], vectors[rows] + 2
        areas = np.zeros(2, int), period[:1], np.array([40.0])
        history = VectorHistory(*given, *areas, np.unique(period[rows]), Calendar("iso_week"))
        return history.forecast(105_000 + weeks).expected

    assert forecast(period <= 105_000 + weeks) == pytest.approx(forecast(period > 0))


def test_a_steady_region_expects_as_many_again_and_a_thin_one_says_why_not(programme):
    rows = steady(range(30), aedes=20, culex=5) + steady(range(9), 1, aedes=1)
    ask = programme.night(rows).tables()
    north, middle = ([x[1:] for x in ask(DENGUE) if x[0] == name] for name in ("North", "Middle"))
    assert [row[0] for row in north] == [week(n) for n in range(30, 34)]
    assert [row[1] for row in north] == pytest.approx([20] * 4, rel=0.05)
    assert north[3][2] <= north[0][2] < 20 < north[0][3] < north[3][3]
    assert {row[1:] for row in middle} == {(None, None, None, "few_reports")}
    assert ask("select count(*) from outlook where region = 'South' or disease = 'malaria'") == [
        (0,)
    ]


def test_a_programme_needs_eight_weeks(programme):
    assert programme.night(steady(range(7), aedes=20)).tables()(DENGUE)[0][-1] == "short_history"
    assert programme.night(steady([7], aedes=20)).tables()(DENGUE)[0][-1] is None


@pytest.mark.parametrize(
    ("last_weeks", "lowest", "highest"),
    [
        pytest.param([(10, 10), (2, 2)], 19, 21, id="late reports"),
        pytest.param([(0, 0), (20, 20)], 19, 21, id="a gap in the feed"),
        pytest.param([(2, 38), (2, 38)], 12, 16, id="a true fall"),
        pytest.param([(60, 20), (60, 20)], 28, 40, id="a rise"),
    ],
)
def test_missing_reports_are_not_taken_for_a_fall(programme, last_weeks, lowest, highest):
    rows = steady(range(28), aedes=20, culex=20)
    for number, (aedes, culex) in enumerate(last_weeks, start=28):
        rows += reports(week(number), aedes=aedes, culex=culex)
    assert lowest < programme.night(rows).tables()(DENGUE)[0][2] < highest


def test_one_keen_person_does_not_raise_it(programme):
    rows = steady(range(30), aedes=5) + [report(on=week(29), reporter="ana") for _ in range(200)]
    assert programme.night(rows).tables()(DENGUE)[0][2] < 6


def test_months_have_one_period_ahead(programme):
    ask = programme.night(steady(range(30), aedes=10), surveillance={"period": "month"}).tables()
    [(_, start, expected, *_)] = ask(DENGUE)
    assert (start, expected) == (date(2020, 1, 1), pytest.approx(43, rel=0.1))


def test_the_backtest_forecasts_from_what_had_arrived(programme):
    def monday(number):
        return datetime.combine(week(number) + timedelta(hours=1), time())

    programme.night(steady(range(12), aedes=10), at=monday(11))
    programme.night(steady([12], aedes=10), at=monday(12))
    programme.night(steady(range(17), aedes=90), at=monday(16))
    result = run_backtest(programme.store, None, BacktestOptions(disease="zika"))
    [skill] = result.outlook
    assert skill.diseases == ["chikungunya", "dengue", "zika"]
    # The weeks 7 to 12 forecast those up to 13. The two live ones lacked nine in ten reports.
    assert (skill.forecasts, skill.coverage, skill.against["last_year"]) == (18, 15 / 18, None)


def test_a_disease_shares_counts_only_with_those_that_count_alike(programme):
    """A night frees each disease's counts as it goes, and later ones may get the same address."""
    programme.night(reports(aedes=12, culex=8))
    with Workspace() as workspace:
        workspace.configure(programme.settings)
        load_record(workspace, programme.store)
        _, basis, parts = next(all_components(workspace))
    diseases = [f"disease {number}" for number in range(20)]

    def with_counts_of_its_own(disease):
        exposure = replace(parts.exposure, by_period=replace(parts.exposure.by_period))
        return disease, basis, replace(parts, exposure=exposure)

    weights = programme.settings.surveillance.score
    relations = scored_relations(map(with_counts_of_its_own, diseases), weights)
    assert relations["alike_diseases"] == {"disease": diseases, "counted_as": diseases}
