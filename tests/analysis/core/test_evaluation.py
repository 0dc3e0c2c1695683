import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from analysis.core import evaluation
from analysis.core.evaluation import fit_calibration

# Same author: 2 true positives, 1 false negative, 1 unanswered. Different authors: 2 true
# negatives, 1 false positive, 1 unanswered.
ANSWERS = np.array([0.9, 0.7, 0.2, 0.5, 0.1, 0.3, 0.8, 0.5])
SAME = np.arange(8) < 4

trials = st.lists(st.tuples(st.integers(-6, 6), st.booleans()), max_size=30).map(
    lambda rows: (
        np.array([0, 1, *(score for score, _ in rows)]) / 2,
        np.array([True, False, *(same for _, same in rows)]),
    )
)


def test_pan_metrics_match_hand_calculations():
    assert evaluation.compute_auc(ANSWERS, SAME) == pytest.approx((4 + 3 + 1 + 2.5) / 16)
    assert evaluation.compute_c_at_1(ANSWERS, SAME) == pytest.approx((4 + 2 * 4 / 8) / 8)
    assert evaluation.compute_f_05_u(ANSWERS, SAME) == pytest.approx(
        2.5 / (2.5 + 0.25 * (1 + 2) + 1)
    )
    assert evaluation.compute_f1(ANSWERS, SAME) == pytest.approx(4 / 6)
    squares = 0.01 + 0.09 + 0.64 + 0.25 + 0.01 + 0.09 + 0.64 + 0.25
    assert evaluation.compute_brier(ANSWERS, SAME) == pytest.approx(1 - squares / 8)


def test_equal_error_rate_interpolates_ties():
    assert evaluation.compute_equal_error_rate(ANSWERS, SAME) == pytest.approx(3 / 8)


def test_cllr_matches_hand_calculation():
    ratios, same = np.log10([3, 1, 1 / 7]), np.array([True, True, False])
    expected = ((np.log2(4 / 3) + 1) / 2 + np.log2(8 / 7)) / 2
    assert evaluation.compute_cllr(ratios, same) == pytest.approx(expected)


def test_zero_log10_lr_gives_cllr_one_and_f1_zero():
    metrics = evaluation.compute_verification_metrics(np.zeros(8), SAME)
    assert (metrics["cllr"], metrics["cllr_min"], metrics["auc"], metrics["eer"]) == (
        1,
        1,
        0.5,
        0.5,
    )
    assert metrics["c_at_1"] == metrics["f_05_u"] == metrics["f1"] == 0


@given(trials)
def test_auc_and_cllr_min_match_scikit_learn(trial):
    scores, same = trial
    assert evaluation.compute_auc(scores, same) == pytest.approx(roc_auc_score(same, scores))
    weights = np.where(same, 1 / same.sum(), 1 / (~same).sum())
    calibrated = (
        IsotonicRegression().fit(scores, same, weights).predict(scores).clip(1e-12, 1 - 1e-12)
    )
    expected = evaluation.compute_cllr(np.log10(calibrated / (1 - calibrated)), same)
    assert evaluation.compute_cllr_min(scores, same) == pytest.approx(expected, abs=1e-9)
    assert evaluation.compute_cllr_min(scores, same) <= evaluation.compute_cllr(scores, same) + 1e-9


def test_calibration_matches_balanced_logistic_regression():
    same = np.arange(6000) < 1000
    scores = np.random.default_rng(0).normal(size=6000) + 2 * same
    fitted = LogisticRegression(alpha=1e-9, class_weight="balanced").fit(scores[:, None], same)
    calibration = fit_calibration(scores, same)
    assert calibration.slope * np.log(10) == pytest.approx(fitted.coef_[0, 0], rel=0.01)
    assert calibration.intercept * np.log(10) == pytest.approx(fitted.intercept_[0], rel=0.01)


@given(trials)
def test_calibrated_ratios_are_monotonic_and_capped(trial):
    scores, same = trial
    ratios = 10 ** fit_calibration(scores, same).compute_log10_lr(np.linspace(-50, 50, 201))
    assert (np.diff(ratios) >= 0).all()
    assert 1 / same.sum() - 1e-9 <= ratios[0] and ratios[-1] <= (~same).sum() + 1e-9


def test_inverted_scores_give_zero_log10_lr():
    assert fit_calibration(-ANSWERS, SAME).compute_log10_lr(ANSWERS).tolist() == [0] * 8
