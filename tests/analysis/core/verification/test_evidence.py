import numpy as np
import pytest
from scipy import stats

from analysis.core.evaluation import Calibration, fit_calibration
from analysis.core.verification.evidence import (
    compute_typicality,
    compute_within_author_variance,
    estimate_ratio,
)

# log10 LR equals the score, with a standard error of 0.1, within 1/100 and 1,000.
IDENTITY = Calibration(1, 0, (-9, 9), (-2, 3), np.diag([0, 0.01]))


@pytest.mark.parametrize(
    ("author_count", "exceedance_count", "expected"), [(6, 0, 7), (29, 0, 30), (29, 2, 10)]
)
def test_author_count_bounds_ratio(author_count, exceedance_count, expected):
    ratio = estimate_ratio(IDENTITY, 5, (0, 0), author_count, exceedance_count)
    assert 10**ratio.log10_lr == pytest.approx(expected) and ratio.is_bounded


def test_interval_of_bounded_ratio_reaches_clopper_pearson_limit():
    ratio = estimate_ratio(IDENTITY, 5, author_count=29)
    assert 10 ** np.array(ratio.interval) == pytest.approx([1 / (1 - 0.05 ** (1 / 29)), 30])


def test_interval_of_unbounded_ratio_adds_variances():
    ratio = estimate_ratio(IDENTITY, 0.5, (-0.3, 0.1), 50)
    margin = 1.645 * 0.02**0.5
    assert ratio.interval == pytest.approx((0.2 - margin, 0.2 + margin)) and not ratio.is_bounded


def test_typicality_follows_student_predictive_distribution():
    scores = np.array([2.0, 3, 4])
    # The squared residuals sum to 2, so with a prior variance of 1 the variance is 3 / 3.
    p_value = stats.t.cdf(0, df=3, loc=3, scale=(4 / 3) ** 0.5)
    assert 10 ** compute_typicality(0, scores, 1)[0] == pytest.approx(2 * p_value**0.5)
    assert compute_typicality(0, scores[:2], 1) == (0, 0)


def test_within_author_variance_ignores_author_means():
    assert compute_within_author_variance(np.array([0.0, 2, 10, 14]), np.array([*"aabb"])) == 5


def test_duplicate_trials_of_one_cluster_do_not_reduce_standard_error():
    same, clusters = np.arange(40) % 2 == 0, np.arange(40) // 4
    scores = same + np.random.default_rng(0).normal(size=40)
    single, repeated = (
        fit_calibration(np.tile(scores, n), np.tile(same, n), (20, 20), np.tile(clusters, n))
        for n in (1, 10)
    )
    assert repeated.compute_standard_error(1) == pytest.approx(single.compute_standard_error(1))


def test_standard_error_matches_sampling_deviation():
    rng, same = np.random.default_rng(0), np.arange(400) % 2 == 0
    fits = [fit_calibration(5 + 3 * (same + rng.normal(size=400)), same) for _ in range(200)]
    deviation = np.std([fit.compute_log10_lr(12) for fit in fits])
    assert np.mean([fit.compute_standard_error(12) for fit in fits]) == pytest.approx(
        deviation, rel=0.2
    )
