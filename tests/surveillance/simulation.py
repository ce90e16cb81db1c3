"""Seeded simulations of the intervals' coverage, and of the power and false alarms of alerts."""

import numpy as np

from bitesurv.settings import Settings
from bitesurv.surveillance.alerts.baselines import C2_LAGS, Ears
from bitesurv.surveillance.alerts.unusual_counts import find_unusual
from bitesurv.surveillance.frequency.shrinkage import shrink_shares
from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.correction import Correction
from bitesurv.surveillance.risk.vector_counts import DiseaseEvidence, VectorCounts, matrix_variance
from bitesurv.surveillance.risk.window_counts import LabelledReports, count_in_windows
from bitesurv.surveillance.series import keys_of
from bitesurv.surveillance.workspace import Calendar

DEFAULTS = Settings()
FIRST_WEEK = 100_000
REGIONS = 1_500

# A classifier that is wrong for 10% of photos, and abstains on 10%, or 30% for the hard taxa.
ABSTAINS = np.array([0.1, 0.3, 0.1, 0.3, 0.1, 0.1])
RATES = np.column_stack([0.02 + np.diag(0.88 - ABSTAINS), ABSTAINS])
USUAL_MIX = np.array([0.35, 0.05, 0.3, 0.1, 0.1, 0.1])
COVERAGE_CASES = [
    (reports, spread, calibration)
    for reports in (2, 5, 50)
    for spread in (3, 15)
    for calibration in (None, 100)
] + [(200, 15, 30), (5, 1000, None)]
COUNT_CASES = [
    (vectors, others, calibration)
    for vectors, others in ((2, 10), (2, 200), (20, 20), (200, 200))
    for calibration in (None, 100)
]


def estimate(answers, correction, window):
    """The published posterior, from counts by region, week and answer."""
    regions, weeks, kinds = answers.shape
    region, week = np.indices((regions, weeks)).reshape(2, -1)
    cells, classes = Cells(region, region // 50, week + FIRST_WEEK), kinds - 1
    source = LabelledReports(
        correction,
        cells.keys.repeat(kinds),
        np.tile(correction.worth, (regions * weeks, 1)),
        answers.ravel().astype(float),
    )
    counts = count_in_windows([source], classes, cells.keys, window)
    return shrink_shares(counts, cells, window, DEFAULTS.surveillance.max_prior_reports)


def coverage(reports, spread, calibration, runs=20):
    """How often the interval holds the true share. Regions' mixes are Dirichlet with concentration
    `spread`. With `calibration`, labels come from a classifier measured on so many photos a taxon.
    """
    random, covered = np.random.default_rng(1), []
    for _ in range(runs):
        truth = random.dirichlet(spread * USUAL_MIX, 100)
        correction, chances = Correction.trusting(6), truth @ np.eye(6, 7)
        if calibration:
            correction = Correction.measured(random.multinomial(calibration, RATES))
            chances = truth @ RATES
        answers = random.multinomial(random.poisson(reports, (100, 16)), chances[:, None])
        low, high = (x.reshape(100, 16, 6) for x in estimate(answers, correction, 4).interval())
        covered.append((low <= truth[:, None]) & (truth[:, None] <= high))
    return np.mean(covered)


def count_coverage(vectors, others, calibration, runs=200):
    """How often the interval of a window's vector count holds its true mean."""
    random, covered, cells = np.random.default_rng(4), [], keys_of(np.arange(50), FIRST_WEEK)
    means = np.array([vectors, *(others * USUAL_MIX[1:] / USUAL_MIX[1:].sum())])
    for _ in range(runs):
        correction, chances = Correction.trusting(6), np.eye(6, 7)
        if calibration:
            correction, chances = Correction.measured(random.multinomial(calibration, RATES)), RATES
        answers = random.poisson(means @ chances, (len(cells), 7)).ravel().astype(float)
        keys, worth = cells.repeat(7), np.tile(correction.worth, (len(cells), 1))
        source = LabelledReports(correction, keys, worth, answers)
        variance = matrix_variance([source], np.eye(6, 1), cells, 1)[:, 0]
        rows = DiseaseEvidence(keys, answers, worth[:, 0], answers, 0 * answers)
        counts = VectorCounts.of(rows, cells, 1, variance)
        covered.append((counts.low <= vectors) & (vectors <= counts.high))
    return np.mean(covered)


def weekly_counts(random, before, after, rising, *, weeks=26, dispersion=1, misread=False):
    """Six taxa in every region. The first `rising` regions have the means `after` for two weeks."""
    means = np.broadcast_to(np.array(before, float), (REGIONS, weeks + 2, 6)).copy()
    means[:rising, weeks:] = after
    if dispersion > 1:
        means = random.gamma(means / (dispersion - 1) + 1e-9, dispersion - 1)
    return random.poisson(means @ RATES if misread else means).astype(float)


def alerted(counts):
    """For each region and vector taxon, whether it alerts in the last two weeks."""
    regions, weeks, _ = counts.shape
    region, week = np.indices((regions, weeks)).reshape(2, -1)
    rows = counts.reshape(regions * weeks, -1)
    found = find_unusual(
        region,
        week + FIRST_WEEK,
        rows[:, [0, 1, 2, 4]],
        rows.sum(axis=1, keepdims=True).repeat(4, axis=1),
        Calendar("iso_week"),
        DEFAULTS.alerts,
    )
    chosen = found.strong & (week[found.cell] >= weeks - 2)
    result = np.zeros((regions, 4), bool)
    result[region[found.cell[chosen]], found.taxon[chosen]] = True
    return result


def power(before, after, runs=20, **conditions):
    """The share of rising regions that alert for the first taxon, and of the others for any."""
    random, rising = np.random.default_rng(2), 50
    results = [
        alerted(weekly_counts(random, before, after, rising, **conditions)) for _ in range(runs)
    ]
    return np.mean([r[:rising, 0] for r in results]), np.mean(
        [r[rising:].any(axis=1) for r in results]
    )


def doubling(before, runs=10, **conditions):
    """The share of regions that alert, as usual and with all doubled: ours, then plain EARS's."""
    random, rates = np.random.default_rng(3), []
    for factor in (1, 2):
        ours, plain = [], []
        for _ in range(runs):
            counts = weekly_counts(
                random, before, np.multiply(before, factor), REGIONS, **conditions
            )
            ours.append(alerted(counts).any(axis=1))
            first = counts[..., 0]
            fits = {week: first[:, week - C2_LAGS] for week in (-2, -1)}
            alarms = [
                first[:, w] > Ears.fit(x, np.ones_like(x)).upper(1, 1) for w, x in fits.items()
            ]
            plain.append(np.any(alarms, axis=0))
        rates.append((np.mean(ours), np.mean(plain)))
    return np.transpose(rates)


BEFORE, SHIFTED = [4, 2, 8, 2, 2, 2], [16, 0.5, 2, 0.5, 0.5, 0.5]
SCENARIOS = {
    "4 to 16 of 20": (BEFORE, SHIFTED, {}),
    "5 to 20, the other 15 unchanged": ([5, 2, 7, 2, 2, 2], [20, 2, 7, 2, 2, 2], {}),
    "4 to 16, variance twice the mean": (BEFORE, SHIFTED, {"dispersion": 2}),
    "4 to 16, through the classifier": (BEFORE, SHIFTED, {"misread": True}),
    "4 to 16, after four years (Farrington)": (BEFORE, SHIFTED, {"weeks": 208, "runs": 2}),
}
