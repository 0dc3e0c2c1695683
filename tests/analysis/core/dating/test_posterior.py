from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import t as student

from analysis.core.dating.chronology import build_chronology
from analysis.core.dating.posterior import (
    ErrorModel,
    YearDistribution,
    build_prior,
    compute_precedence,
)
from tests.analysis.core.dating.cases import create_work

WORK = create_work(1850, 10)
PRIOR = build_prior(build_chronology([replace(WORK, date=(y, y)) for y in range(1830, 1871)]))


def test_posterior_follows_bayes_rule():
    posterior = ErrorModel(925, 0.5, 2, 5, (1830, 1870)).compute_posterior(1855, PRIOR)
    expected = PRIOR.probabilities * student.pdf(1855, 5, 925 + PRIOR.years / 2, 2)
    assert posterior.probabilities == pytest.approx(expected / expected.sum())
    assert posterior.years[posterior.probabilities.argmax()] == 1860


def test_uninformative_estimate_leaves_both_ends_open():
    posterior = ErrorModel(1850, 0, 2, 5, (1830, 1870)).compute_posterior(1850, PRIOR)
    assert (posterior.probability_before, posterior.probability_after) == pytest.approx(
        (0.125, 0.125)
    )
    assert posterior.compute_interval() == (None, None)


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ([0.04, 0.04, 0.88, 0.04, 0], (1, 2)),
        ([0.02, 0.04, 0.82, 0.12, 0], (2, 3)),
        ([0.06, 0.5, 0.2, 0.2, 0.04], (None, 3)),
        ([0, 0, 0, 0.01, 0.99], (3, None)),
    ],
)
def test_end_is_open_if_over_five_percent_lies_beyond_it(probabilities, expected):
    distribution = YearDistribution(np.arange(5), np.array(probabilities), (1, 3))
    assert distribution.compute_interval() == expected


def test_error_model_recovers_shrinkage_and_noise():
    rng = np.random.default_rng(0)
    years = rng.uniform(1830, 1870, 5000)
    model = ErrorModel.fit(years, 0 * years, 0.4 * years + 2 * rng.standard_t(3, 5000), 5000)
    assert (model.slope, model.scale) == pytest.approx((0.4, 2), rel=0.05)
    assert model.degrees_of_freedom == 3


def test_precedence_counts_ties_half():
    # Earlier: 0.5 × 1 + 0.5 × 0.6 = 0.8. Tied: 0.5 × 0.4 = 0.2.
    assert compute_precedence(np.array([0.5, 0.5, 0]), np.array([0, 0.4, 0.6])) == pytest.approx(
        0.9
    )
