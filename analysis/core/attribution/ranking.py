"""A method's order of the candidates, its held-out results and the features behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, softmax

from analysis.core.evaluation import compute_balanced_weights


@dataclass(frozen=True)
class Contributions:
    """What features add to the first candidate's lead over the second."""

    labels: Sequence[str]
    kinds: np.ndarray | None  # see `word_kinds`; None unless the features are words
    weights: np.ndarray  # positive for the first candidate, negative for the second
    rates: np.ndarray  # the text, the first and the second candidate, by features
    lead: float  # in the unit of `weights`, from all features, including unlisted ones


# From the indices of a questioned text and of two candidates.
type ContributionFunction = Callable[[int, int, int], Contributions]


def _create_empty_indices() -> np.ndarray:
    return np.zeros(0, int)


@dataclass
class Ranking:
    """Rows are questioned texts and columns are candidates."""

    title: str
    log_likelihoods: np.ndarray  # an additional last column is a latent author
    scores: np.ndarray | None = None  # to show instead of posteriors
    score_name: str = "probability"
    # For each held-out known text or passage: its candidate, the predicted one, and its index in
    # the dataset's known texts.
    true_labels: np.ndarray = field(default_factory=_create_empty_indices)
    predicted_labels: np.ndarray = field(default_factory=_create_empty_indices)
    text_indices: np.ndarray = field(default_factory=_create_empty_indices)
    sample_name: str = "known texts"
    compute_contributions: ContributionFunction | None = None
    rate_unit: str = "per 1,000 words"
    features_are_words: bool = True

    def compute_log_posteriors(self, priors: np.ndarray) -> np.ndarray:
        """Return them up to a constant. A latent author's prior is the candidates' mean."""
        priors = np.where(priors.any(axis=1, keepdims=True), priors, 1)
        if self.log_likelihoods.shape[1] > priors.shape[1]:
            priors = np.column_stack([priors, priors.mean(axis=1)])
        with np.errstate(divide="ignore"):
            return self.log_likelihoods + np.log(priors / priors.max(axis=1, keepdims=True))

    def compute_posteriors(self, priors: np.ndarray) -> np.ndarray:
        return softmax(self.compute_log_posteriors(priors), axis=1)


def fit_softmax_scale(scores: np.ndarray, labels: np.ndarray) -> float:
    """Return the factor that minimises the log loss of softmax(factor * scores).

    The labels are smoothed, or a test without errors would give certainty.
    """
    if not len(labels):
        return 1e-6
    scores = (scores - scores.max(axis=1, keepdims=True)).astype(float)
    is_possible, weights = np.isfinite(scores), compute_balanced_weights(labels)
    means = np.where(is_possible, scores, 0).sum(axis=1) / is_possible.sum(axis=1)
    smoothing, unit = 1 / (len(labels) + 2), max(-means.mean(), 1e-12)
    targets = (1 - smoothing) * scores[np.arange(len(labels)), labels] + smoothing * means

    def compute_loss(log_factor: float) -> float:
        factor = np.exp(log_factor) / unit
        return float(weights @ (logsumexp(factor * scores, axis=1) - factor * targets))

    fit = minimize_scalar(compute_loss, bounds=(-5, 5), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(fit.x) / unit)
