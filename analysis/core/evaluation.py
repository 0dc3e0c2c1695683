"""Cross-validation folds, score calibration and verification metrics.

`same` is the boolean ground truth: whether each pair of texts is by one author. The metrics and the
Newton iteration use NumPy, because importing sklearn.metrics or scipy.optimize would slow every
verify command.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import isotonic_regression


def assign_folds(units: Sequence[str], classes: Sequence[Hashable], fold_count: int) -> np.ndarray:
    """Return each row's fold index, keeping the rows of one unit in one fold.

    Units are assigned round-robin in order of class, without restarting at each class, so that the
    folds are stratified and balanced.
    """
    class_by_unit = {
        unit: str(label) for label, unit in sorted(zip(classes, units, strict=True), key=str)
    }
    order = sorted(class_by_unit, key=lambda unit: (class_by_unit[unit], unit))
    fold_by_unit = {unit: index % fold_count for index, unit in enumerate(order)}
    return np.array([fold_by_unit[unit] for unit in units], int)


@dataclass(frozen=True)
class Calibration:
    slope: float  # log10 LR per unit of score; 0 if the score is uninformative
    intercept: float
    score_range: tuple[float, float]  # of the trials; other scores are clipped to it
    limits: tuple[float, float]  # of log10 LR
    covariance: np.ndarray  # of (slope, intercept)

    def compute_unbounded_log10_lr(self, scores: np.ndarray | float) -> np.ndarray:
        return self.slope * np.clip(scores, *self.score_range) + self.intercept

    def compute_log10_lr(self, scores: np.ndarray | float) -> np.ndarray:
        return np.clip(self.compute_unbounded_log10_lr(scores), *self.limits)

    def compute_standard_error(self, score: float) -> float:
        """Return the standard error of the unbounded log10 LR of `score`."""
        x = np.array([np.clip(score, *self.score_range), 1])
        return float(np.sqrt(max(x @ self.covariance @ x, 0)))


def compute_balanced_weights(labels: np.ndarray) -> np.ndarray:
    """Return sample weights that sum to 1, equally for each integer or Boolean class."""
    labels = labels.astype(int)
    sizes = np.bincount(labels)
    return 1 / sizes[labels] / np.count_nonzero(sizes)


def fit_calibration(
    scores: np.ndarray,
    same: np.ndarray,
    distinct_counts: tuple[int, int] | None = None,
    clusters: np.ndarray | None = None,
) -> Calibration:
    """Fit class-balanced logistic regression from `scores` to log10 likelihood ratios.

    Higher scores must favour one author, and `same` must contain both classes. `distinct_counts`
    are the numbers of distinct same-author and different-author trials. N trials of one class
    cannot show a rate below 1/N, so N caps the ratio in favour of the other class. The covariance
    is the sandwich estimate, in which trials with one label in `clusters` are not independent.
    """
    same_count, different_count = distinct_counts or (int(same.sum()), int((~same).sum()))
    weights = compute_balanced_weights(same)
    centre, deviation = weights @ scores, scores.std()
    x = np.column_stack([(scores - centre) / (deviation or 1), np.ones(len(scores))])
    # Platt's smoothed targets keep the slope finite when the classes are separable.
    smoothing = 1 / (same_count + different_count + 2)
    targets = np.where(same, 1 - smoothing, smoothing)
    coefficients = np.zeros(2)
    for _ in range(50):
        fitted = (1 + np.tanh(x @ coefficients / 2)) / 2
        hessian = x.T * (weights * fitted * (1 - fitted)) @ x + 1e-9 * np.eye(2)
        step = np.linalg.solve(hessian, x.T @ (weights * (targets - fitted)))
        coefficients += step
        if abs(step).max() < 1e-8:
            break
    slope, offset = (coefficients / np.log(10)).tolist() if coefficients[0] > 1e-6 else (0.0, 0.0)
    slope /= deviation or 1
    cluster_indices = np.unique(
        np.arange(len(scores)) if clusters is None else clusters, return_inverse=True
    )[1]
    gradients = np.array(
        [np.bincount(cluster_indices, column * weights * (targets - fitted)) for column in x.T]
    )
    # Convert from standardised scores and natural logarithms.
    jacobian = np.array([[1, 0], [-centre, deviation or 1]]) / (deviation or 1) / np.log(10)
    influences = jacobian @ np.linalg.solve(hessian, gradients)
    cluster_count = gradients.shape[1]
    return Calibration(
        float(slope),
        float(offset - slope * centre),
        (float(scores.min()), float(scores.max())),
        (-float(np.log10(same_count)), float(np.log10(different_count))),
        influences @ influences.T * cluster_count / max(cluster_count - 1, 1),
    )


UNANSWERED = 0.5


def compute_roc(scores: np.ndarray, same: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the false and true positive rates at each distinct threshold, descending."""
    _, ranks = np.unique(-scores, return_inverse=True)
    false_positives, true_positives = (
        np.append(0, np.cumsum(np.bincount(ranks, mask))) for mask in (~same, same)
    )
    return false_positives / false_positives[-1], true_positives / true_positives[-1]


def compute_auc(scores: np.ndarray, same: np.ndarray) -> float:
    fpr, tpr = compute_roc(scores, same)
    return float(np.trapezoid(tpr, fpr))


def compute_equal_error_rate(scores: np.ndarray, same: np.ndarray) -> float:
    """Return the rate at which false positives equal false negatives on the interpolated ROC."""
    fpr, tpr = compute_roc(scores, same)
    return float(np.interp(1, fpr + tpr, fpr))


def compute_c_at_1(probabilities: np.ndarray, same: np.ndarray) -> float:
    """Return accuracy, crediting each unanswered problem at the rate of correct answers."""
    answered = probabilities != UNANSWERED
    accuracy = (answered & ((probabilities > UNANSWERED) == same)).mean()
    return float(accuracy * (2 - answered.mean()))


def compute_f_05_u(probabilities: np.ndarray, same: np.ndarray) -> float:
    """Return F0.5 with unanswered problems counted as false negatives."""
    accepted, rejected = probabilities > UNANSWERED, probabilities < UNANSWERED
    true_positives, false_positives = (accepted & same).sum(), (accepted & ~same).sum()
    false_negatives = (rejected & same).sum() + (~accepted & ~rejected).sum()
    return (
        float(
            1.25
            * true_positives
            / (1.25 * true_positives + 0.25 * false_negatives + false_positives)
        )
        if true_positives
        else 0.0
    )


def compute_f1(probabilities: np.ndarray, same: np.ndarray) -> float:
    """Return F1 over the answered problems."""
    accepted, rejected = probabilities > UNANSWERED, probabilities < UNANSWERED
    true_positives, errors = (
        (accepted & same).sum(),
        (accepted & ~same).sum() + (rejected & same).sum(),
    )
    return float(2 * true_positives / (2 * true_positives + errors)) if true_positives else 0.0


def compute_brier(probabilities: np.ndarray, same: np.ndarray) -> float:
    """Return 1 − Brier loss, as PAN reports it, so that higher is better."""
    return float(1 - np.mean((probabilities - same) ** 2))


def compute_cllr(log10_lrs: np.ndarray, same: np.ndarray) -> float:
    """Return the log-likelihood-ratio cost in bits: 0 is perfect; a constant LR of 1 costs 1."""
    costs = np.logaddexp2(0, np.where(same, -log10_lrs, log10_lrs) * np.log2(10))
    return float((costs[same].mean() + costs[~same].mean()) / 2)


def compute_cllr_min(scores: np.ndarray, same: np.ndarray) -> float:
    """Return the Cllr after optimal monotonic (isotonic) calibration."""
    _, ranks = np.unique(scores, return_inverse=True)
    weights = compute_balanced_weights(same)
    bin_weights = np.bincount(ranks, weights)
    calibrated = isotonic_regression(
        np.bincount(ranks, weights * same) / bin_weights, weights=bin_weights
    ).x[ranks]
    return float(weights @ np.log2(1 / np.where(same, calibrated, 1 - calibrated)))


def compute_probability(log10_lrs: np.ndarray | float) -> np.ndarray:
    """Return the posterior probability of one author at even prior odds."""
    return 1 / (1 + 10.0 ** -np.asarray(log10_lrs))


def compute_pan_answers(log10_lrs: np.ndarray) -> np.ndarray:
    """Return probabilities, with those within 0.05 of 0.5 set to `UNANSWERED`."""
    probabilities = compute_probability(log10_lrs)
    return np.where(abs(probabilities - UNANSWERED) < 0.05, UNANSWERED, probabilities)


def compute_verification_metrics(log10_lrs: np.ndarray, same: np.ndarray) -> dict[str, float]:
    """Return PAN's metrics, EER and Cllr. `same` must contain both classes."""
    answers = compute_pan_answers(log10_lrs)
    pan_metrics = {
        "auc": compute_auc(answers, same),
        "c_at_1": compute_c_at_1(answers, same),
        "f_05_u": compute_f_05_u(answers, same),
        "f1": compute_f1(answers, same),
        "brier": compute_brier(answers, same),
    }
    return pan_metrics | {
        "overall": float(np.mean(list(pan_metrics.values()))),
        "auc_x_c_at_1": pan_metrics["auc"] * pan_metrics["c_at_1"],
        "eer": compute_equal_error_rate(log10_lrs, same),
        "cllr": compute_cllr(log10_lrs, same),
        "cllr_min": compute_cllr_min(log10_lrs, same),
    }
