import numpy as np
import pytest

from bitesurv.settings.alerts import AlertSettings
from bitesurv.surveillance.alerts.baselines import Ears, Farrington, SeasonalDesign
from bitesurv.surveillance.alerts.unusual_counts import find_unusual
from bitesurv.surveillance.workspace import Calendar
from tests.surveillance import oracles, simulation
from tests.surveillance.simulation import BEFORE, SHIFTED

WEEKS = Calendar("iso_week")


def test_ears_matches_r(test_data):
    assert oracles.ears_difference(test_data) < 1e-6


def test_farrington_matches_r(test_data):
    weeks = oracles.farrington_agreement(test_data)
    assert weeks.theirs.sum() == 40
    assert (weeks.ours == weeks.theirs).mean() >= 0.98
    assert (weeks.expected_ratio - 1).abs().median() < 1e-5


def test_ears_skips_a_missing_week():
    fit = Ears.fit(np.array([[2.0, 4, 0, 6]]), np.array([[1.0, 1, 0, 1]]))
    assert fit.upper() == pytest.approx(4 + 3.090232 * 2)


def test_farrington_with_effort_matches_a_general_regression():
    from statsmodels.genmod.families import Poisson
    from statsmodels.genmod.generalized_linear_model import GLM

    design, random = SeasonalDesign.of(WEEKS), np.random.default_rng(0)
    effort = random.integers(200, 900, len(design.lags)).astype(float)
    mean = effort * 0.2 * np.exp(design.lags / 400) * (1 + design.levels[:, 4])
    counts = (mean + random.uniform(-1, 1, len(mean)) * np.sqrt(mean)).round()  # no outlier
    model = GLM(counts, np.column_stack([design.levels, design.lags]), Poisson(), exposure=effort)
    fit = Farrington.fit(design, counts[None], effort[None])
    assert fit.rate[0] == pytest.approx(np.exp(model.fit().params[0]), rel=1e-5)


def test_a_shift_from_4_to_16_of_20_alerts_among_1500_regions():
    detected, others = simulation.power(BEFORE, SHIFTED, runs=3)
    assert detected >= 0.9
    assert others < 0.001


def test_doubling_every_taxon_is_no_outbreak():
    (usual, doubled), (plain_usual, plain_doubled) = simulation.doubling(BEFORE, runs=1)
    assert doubled - usual <= 0.005
    assert plain_doubled - plain_usual > 0.3


def test_a_long_series_expects_its_season():
    period = np.arange(5 * 52 + 30)
    counts = np.where((period / WEEKS.per_year % 1 * 52 - 20) % 52 < 12, 30.0, 2.0)
    counts[-35] = 30  # out of season
    arguments = (0 * period, 100_000 + period, counts[:, None], np.full((len(period), 1), 40.0))
    found = find_unusual(*arguments, WEEKS, AlertSettings())
    late = found.strong & (found.cell > 4 * 52)
    assert set(found.cell[late]) <= {len(period) - 35, len(period) - 34}
    assert found.by_farrington[late].tolist().count(True) == late.sum() > 0
    assert not found.by_farrington[found.cell < 52].any()
    assert found.strong[found.cell < 52].any()  # the first summer, which EARS could not expect
