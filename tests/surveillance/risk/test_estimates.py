import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize, stats

from bitesurv.surveillance.frequency.shrinkage import Posterior
from bitesurv.surveillance.risk.correction import Correction
from bitesurv.surveillance.risk.pathogen import infection_rates
from tests.surveillance import oracles, simulation


def test_correction_halves_the_error_of_a_real_classifier(test_data):
    raw, corrected = oracles.counting_errors(test_data, 1000, splits=40)
    assert corrected <= raw / 2


@pytest.mark.parametrize("case", [(5, 3, None), (50, 15, None), (2, 3, 100), (50, 15, 100)])
def test_intervals_cover_the_truth(case):
    assert 0.92 <= simulation.coverage(*case, runs=5) <= 0.98


@pytest.mark.parametrize("case", [(20, 20, None), (2, 200, 100), (200, 200, 100)])
def test_intervals_of_vector_counts_cover_the_truth(case):
    assert 0.93 <= simulation.count_coverage(*case, runs=60) <= 0.995


@given(arrays(int, (4, 5), elements=st.integers(0, 20)), arrays(float, 5, elements=st.floats(0, 1)))
def test_corrected_counts_are_unbiased_whichever_answers_are_reviewed(mistakes, reviewed):
    correction = Correction.measured(mistakes + 100 * np.eye(4, 5))
    np.testing.assert_allclose(correction.rates @ correction.worth, np.eye(4), atol=1e-9)

    [worth] = correction.worth_after_review(reviewed[None])
    for truth, answers in enumerate(correction.rates):
        added = (answers * (1 - reviewed)) @ worth + (answers @ reviewed) * worth[truth]
        np.testing.assert_allclose(added, np.eye(4)[truth], atol=1e-9)


def test_more_abstentions_than_were_measured_favour_no_taxon():
    answers = np.round(1000 * simulation.USUAL_MIX @ simulation.RATES)[None, None]
    answers[..., -1] *= 10
    shares = simulation.estimate(answers, Correction.measured(1000 * simulation.RATES), 1).mean
    np.testing.assert_allclose(shares[0], simulation.USUAL_MIX, atol=0.005)


def test_a_poorly_measured_classifier_gives_wider_intervals():
    answers = np.round(1000 * simulation.USUAL_MIX @ simulation.RATES)[None, None]
    widths = [
        np.subtract(*simulation.estimate(answers, correction, 1).interval()[::-1])[0, 0]
        for correction in (Correction.measured(n * simulation.RATES) for n in (20, 2000))
    ]
    assert widths[0] > 2 * widths[1]


@given(arrays(int, (3, 8, 7), elements=st.integers(0, 9)), st.integers(1, 7))
def test_estimates_use_no_later_week_and_lie_in_their_intervals(answers, weeks):
    correction = Correction.measured(50 * simulation.RATES)
    whole, early = (simulation.estimate(x, correction, 4) for x in (answers, answers[:, :weeks]))
    np.testing.assert_allclose(whole.mean.reshape(3, 8, 6)[:, :weeks].reshape(-1, 6), early.mean)
    low, high = whole.interval()
    assert ((low >= 0) & (low <= whole.mean) & (whole.mean <= high) & (high <= 1)).all()


def test_a_region_unlike_its_neighbours_is_not_given_their_share():
    answers = np.zeros((30, 1, 7))
    answers[1:, 0, 0], answers[0, 0, 2] = 100, 5
    assert simulation.estimate(answers, Correction.trusting(6), 1).mean[0, 0] < 0.15


def test_interpolated_quantiles_match_exact_ones():
    exact = stats.beta(*np.random.default_rng(0).uniform(1, [[30], [3000]], (2, 200)))
    low, high = Posterior(exact.mean(), exact.var(), np.zeros(200)).interval()
    np.testing.assert_allclose([low, high], exact.interval(0.95), rtol=0.03)


def rates(*pools):
    columns = np.array(pools, float).T
    return [float(x[0]) for x in infection_rates(np.zeros(len(pools), int), *columns)]


def test_infection_rates_allow_for_pool_size():
    assert rates((50, 20, 8))[0] == pytest.approx(1 - (12 / 20) ** (1 / 50))

    def likelihood(p):
        return sum(stats.binom.logpmf(k, n, 1 - (1 - p) ** size) for size, n, k in mixed)

    mixed = [(1, 10, 1), (25, 6, 2), (50, 4, 3)]
    best, low, high = rates(*mixed)
    found = optimize.minimize_scalar(lambda p: -likelihood(p), bounds=(1e-4, 0.3))
    assert best == pytest.approx(found.x, rel=1e-3)
    drops = [2 * (likelihood(best) - likelihood(end)) for end in (low, high)]
    assert drops == pytest.approx([stats.chi2.ppf(0.95, 1)] * 2, rel=1e-4)


def test_infection_rates_with_no_or_only_positive_pools():
    assert rates((50, 20, 0)) == pytest.approx([0, 0, 0.00192], abs=1e-5)
    best, low, high = rates((50, 4, 4))
    assert np.isnan(best)
    assert 0 < low < high == 1


def test_one_answer_of_a_class_that_is_never_found_does_not_empty_its_look_alike():
    culex, never_found = [265, 0, 99], [10, 0, 40]
    correction = Correction.measured(np.array([culex, never_found]))
    assert correction.rates.sum(axis=1) == pytest.approx(1)
    assert correction.worth[1] == pytest.approx([-2.5, 10], abs=0.1)
