"""From the default model's scores to probabilities, calibrated on the run's own trials.

One statistic says whether any of the model's authors wrote a passage. A logistic curve through
the trials turns it into odds, with held-out works as insiders and held-out authors as outsiders.
Authors are the unit of evidence, so the curve of a run with few of them stays near a default.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from analysis.core.attribution.ranking import fit_softmax_scale
from analysis.core.attribution.training import PassageScores
from analysis.core.attribution.trials import Trial
from analysis.core.evaluation import compute_balanced_weights

# The default log odds. They were fitted on the development corpora of docs/benchmarks.md.
INTERCEPT, PREDICTION_WEIGHT, HEIGHT_WEIGHT, MISFIT_WEIGHT = -1.47, 10.5, -3.8, -2.1
# The precisions of the Gaussian prior on a run's own offset and log slope.
PRIOR_PRECISIONS = np.array([0.3, 1.0])
# No score rules an author out, since some works are unlike the rest of their author's.
MIN_ODDS = 0.04
# Each comparable author in the model raises the highest odds that a score can reach by this much.
ODDS_PER_AUTHOR = 10
# The thirds of a single work resemble each other far more than two works do.
SINGLE_WORK_GAIN, SINGLE_WORK_MISFIT = 0.6, 0.1
# Each trial model lacks a fold, so the full model tells its authors apart this much better.
SOFTMAX_GAIN = 1.2


@dataclass
class Evidence:
    """What the model says of some passages. Arrays have a row for each passage."""

    scores: np.ndarray  # by authors; 0 is the average author
    winners: np.ndarray
    predictions: np.ndarray  # for the winner
    misfits: np.ndarray  # to the winner, as a log ratio to that of the winner's own passages
    statistics: np.ndarray  # the default log odds that one of the authors wrote the passage


class Calibrator:
    """The calibration for passages of one trial's length."""

    def __init__(self, trial: Trial, work_counts: np.ndarray) -> None:
        self.trial, self.author_count = trial, len(work_counts)
        self.weights, insiders = compute_balanced_weights(trial.labels), trial.insiders
        self.outsider_weights = compute_balanced_weights(trial.labels[trial.is_outsider])
        self.usual_norm = float(self.weights @ insiders.norm[:, 0])
        scores, predictions = self._normalise(insiders)
        self.offsets = self.weights @ scores, self.weights @ predictions

        # A trial lacks one of the author's works, which matters most where there are only two.
        remaining = np.maximum(work_counts - 1, 1)
        gains = np.where(work_counts > 1, np.sqrt(work_counts / remaining), SINGLE_WORK_GAIN)
        misfit_shifts = np.where(work_counts > 1, -0.15 / remaining, SINGLE_WORK_MISFIT)
        self.usual_misfits = self._average_by_author(insiders.misfit) + misfit_shifts
        factor = self.author_count / (self.author_count - 1)
        own_scores = factor * self._average_by_author(scores - self.offsets[0])
        # An author's height is the mean prediction for the author's own passages.
        self.trial_heights = factor * self._average_by_author(predictions - self.offsets[1])
        self.heights = np.clip(gains * self.trial_heights, 0.05, 1)

        # Shift each insider towards its author by what the full model would gain.
        directions = (trial.labels[:, None] == np.arange(self.author_count)) - 1 / self.author_count
        shifts = [
            directions * ((gains - 1) * np.maximum(heights, 0))[trial.labels, None]
            for heights in (own_scores, self.trial_heights)
        ]
        self.insiders = self.compute_evidence(insiders, *shifts)
        own_predictions = predictions - self.offsets[1] + shifts[1]
        self.own_predictions = own_predictions[np.arange(len(scores)), trial.labels] * factor
        self.outsiders = (
            self._compute_outsider_evidence(trial.outsiders, work_counts)
            if trial.outsiders
            else None
        )
        self.softmax_scale = SOFTMAX_GAIN * fit_softmax_scale(self.insiders.scores, trial.labels)
        self.offset, self.slope = 0.0, 1.0
        if self.outsiders:
            self.offset, self.slope = self._fit_curve(self.outsiders)

    def _normalise(self, passages: PassageScores) -> tuple[np.ndarray, np.ndarray]:
        """Damp the scores of a passage that is far from the average author in every direction."""
        ratios = np.clip(passages.norm / self.usual_norm, 0.75, 1.5)
        return passages.score / ratios, passages.prediction / ratios

    def _average_by_author(self, values: np.ndarray) -> np.ndarray:
        """Average each author's column over the author's own passages, or over all if none."""
        labels = self.trial.labels
        own_values = values[np.arange(len(labels)), labels]
        counts = np.bincount(labels, minlength=self.author_count)
        means = np.bincount(labels, own_values, self.author_count) / np.maximum(counts, 1)
        return np.where(counts > 0, means, own_values.mean())

    def compute_evidence(
        self,
        passages: PassageScores,
        score_shifts: np.ndarray | float = 0,
        prediction_shifts: np.ndarray | float = 0,
    ) -> Evidence:
        scores, predictions = self._normalise(passages)
        scores = scores - self.offsets[0] + score_shifts
        winners, present_counts = scores.argmax(axis=1), np.isfinite(scores).sum(axis=1)
        cells = np.arange(len(winners)), winners
        predictions = (predictions - self.offsets[1] + prediction_shifts)[cells]
        predictions *= present_counts / (present_counts - 1)  # so that the target is always 1
        misfits = passages.misfit[cells] - self.usual_misfits[winners]
        statistics = (
            INTERCEPT
            + PREDICTION_WEIGHT * predictions
            + HEIGHT_WEIGHT * self.heights[winners]
            + MISFIT_WEIGHT * np.maximum(misfits, 0)
        )
        return Evidence(scores, winners, predictions, misfits, statistics)

    def _compute_outsider_evidence(
        self, scores: PassageScores, work_counts: np.ndarray
    ) -> Evidence:
        evidence = self.compute_evidence(scores)
        for label in range(len(self.trial.insiders_without)):
            rows = self.trial.labels == label
            reduced = Calibrator(self.trial.remove_author(label), np.delete(work_counts, label))
            part = reduced.compute_evidence(scores[rows].remove_author(label))
            evidence.statistics[rows], evidence.misfits[rows] = part.statistics, part.misfits
        return evidence

    def _fit_curve(self, outsiders: Evidence) -> tuple[float, float]:
        """Return the offset and slope with the highest posterior, where an author weighs 1."""
        statistics = np.concatenate([self.insiders.statistics, outsiders.statistics])
        signs = np.repeat([1, -1], [len(self.weights), len(self.outsider_weights)])
        author_count = len(np.unique(self.trial.labels[self.trial.is_outsider]))
        weights = np.concatenate([self.weights, self.outsider_weights]) * author_count
        max_odds = ODDS_PER_AUTHOR * self.author_count

        def compute_loss(parameters: np.ndarray) -> float:
            log_odds = parameters[0] + np.exp(parameters[1]) * statistics
            losses = np.logaddexp(0, -signs * bound_log_odds(log_odds, MIN_ODDS, max_odds))
            return weights @ losses + PRIOR_PRECISIONS @ parameters**2 / 2

        offset, log_slope = minimize(compute_loss, np.zeros(2)).x
        return offset, np.exp(log_slope)

    def get_work_predictions(self) -> list[np.ndarray]:
        """Return, for each author, the mean prediction for each of the author's held-out texts."""
        _, starts, counts = np.unique(self.trial.text_indices, True, return_counts=True)
        means = np.add.reduceat(self.own_predictions, starts) / counts
        return [means[self.trial.labels[starts] == label] for label in range(self.author_count)]

    def compute_log_odds(self, evidence: Evidence) -> np.ndarray:
        """Return the unbounded log odds that one of the model's authors wrote each passage."""
        return self.offset + self.slope * evidence.statistics

    def compute_closed_set(self, evidence: Evidence, weights: np.ndarray) -> np.ndarray:
        """Return each author's probability, given that one of them wrote the passage."""
        return softmax(self.softmax_scale * weights[:, None] * evidence.scores, axis=1)


def bound_log_odds(
    log_odds: np.ndarray, min_odds: np.ndarray | float, max_odds: np.ndarray | float
) -> np.ndarray:
    """Smoothly confine the odds between `min_odds` and `max_odds`."""
    return np.logaddexp(log_odds, np.log(min_odds)) - np.logaddexp(0, log_odds - np.log(max_odds))
