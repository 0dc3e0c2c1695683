"""Adjust a calibrated likelihood ratio for one author, and bound it by independent observations.

The calibration describes the average background author. The claimed author's held-out works show
how far that author varies, and the comparable authors show how rare the questioned score is.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import betaincinv, stdtr

from analysis.core.evaluation import Calibration

MIN_HELD_OUT_WORKS = 3
_TAIL_PROBABILITY, _NORMAL_QUANTILE = 0.05, 1.645  # of a two-sided 90% interval


@dataclass(frozen=True)
class RatioEstimate:
    log10_lr: float = 0.0
    interval: tuple[float, float] = (0.0, 0.0)  # 90%, of `log10_lr`
    is_bounded: bool = False  # whether the sample size, not the score, determines `log10_lr`


def compute_within_author_variance(scores: np.ndarray, authors: np.ndarray) -> float:
    """Return the pooled variance of `scores` about the mean of each of `authors`."""
    _, indices, counts = np.unique(authors, return_inverse=True, return_counts=True)
    residuals = scores - (np.bincount(indices, scores) / counts)[indices]
    return float(residuals @ residuals / max(len(scores) - len(counts), 1))


def compute_typicality(
    score: float, held_out_scores: np.ndarray, prior_variance: float
) -> tuple[float, float]:
    """Return the log10 factor that the author's `held_out_scores` add, and its standard error.

    The factor is 2√p, where p is the Student-t probability that a new work by the author scores
    below `score`. It is the likelihood ratio of a uniform p against a Beta(1/2, 1) one.
    `prior_variance` counts as one degree of freedom.
    """
    count = len(held_out_scores)
    if count < MIN_HELD_OUT_WORKS:
        return 0.0, 0.0
    deviation = np.sqrt(held_out_scores.var() + prior_variance / count)
    if not deviation:
        return 0.0, 0.0
    # The second and third differences shift the mean by its standard error.
    differences = (score - held_out_scores.mean()) / deviation + np.array([0, -1, 1]) / count**0.5
    p_values = stdtr(count, differences / np.sqrt(1 + 1 / count))
    factor, lower, upper = np.log10(2 * np.sqrt(np.maximum(p_values, 1e-300))).tolist()
    return factor, (upper - lower) / 2


def estimate_ratio(
    calibration: Calibration,
    score: float,
    typicality: tuple[float, float] = (0.0, 0.0),
    author_count: int | None = None,
    exceedance_count: float = 0.0,
) -> RatioEstimate:
    """Return the bounded likelihood ratio of `score`, with its interval.

    If `exceedance_count` of `author_count` other authors reach `score`, a new author does so with
    probability (exceedance_count + 1) / (author_count + 1), whose reciprocal bounds the ratio.
    Without `author_count`, the limits of `calibration` apply.
    """
    min_log10_lr, max_log10_lr = calibration.limits
    same_count, different_count = 10**-min_log10_lr, 10**max_log10_lr
    if author_count is not None:
        different_count = author_count
        max_log10_lr = float(np.log10((author_count + 1) / (exceedance_count + 1)))
    unbounded = float(calibration.compute_unbounded_log10_lr(score)) + typicality[0]
    margin = _NORMAL_QUANTILE * np.hypot(calibration.compute_standard_error(score), typicality[1])
    log10_lr, lower, upper = np.clip(
        [unbounded, unbounded - margin, unbounded + margin], min_log10_lr, max_log10_lr
    ).tolist()
    interval = (
        min(lower, -_compute_log10_max_rate(exceedance_count, different_count)),
        max(upper, _compute_log10_max_rate(0, same_count)),
    )
    return RatioEstimate(log10_lr, interval, log10_lr != unbounded)


def _compute_log10_max_rate(event_count: float, trial_count: float) -> float:
    """Return log10 of the one-sided 95% Clopper-Pearson upper limit of a rate."""
    if event_count >= trial_count:
        return 0.0
    rate = betaincinv(event_count + 1, trial_count - event_count, 1 - _TAIL_PROBABILITY)
    return float(np.log10(rate))
