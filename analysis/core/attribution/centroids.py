"""Nearest shrunken centroids, closed (as in R's pamr) and open (Schaalje and others)."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from analysis.core.evaluation import assign_folds
from corpus.text.errors import InputError

# Variance of a word's proportion = scale * mean ** power / words ** damping.
SizeLaw = tuple[float, float, float]
PUBLISHED_LAW: SizeLaw = (0.259, 1.1147, 0.661)


class _Centroids:
    """The class means of some rows, ready to be shrunk by any threshold."""

    def __init__(self, x: np.ndarray, y: np.ndarray, open_form: bool = False) -> None:
        self.classes, y, sizes = np.unique(y, return_inverse=True, return_counts=True)
        if len(sizes) < 2 or len(y) <= len(sizes):
            raise InputError(
                f"Shrunken centroids need more than one class and more samples than classes, and "
                f"have {len(y)} samples of {len(sizes)} authors. Add known works, or set "
                "sampling=consecutive.",
                code="too_few_works",
            )
        means = np.stack([x[y == label].mean(axis=0) for label in range(len(sizes))])
        self.deviation = np.sqrt(((x - means[y]) ** 2).sum(axis=0) / (len(y) - len(sizes)))
        self.regularised_deviation = np.maximum(self.deviation + np.median(self.deviation), 1e-9)
        self.overall_mean = (means if open_form else x).mean(axis=0)
        size_factors = np.sqrt(1 / sizes + (1 if open_form else -1) / len(y))
        self.standard_error = size_factors[:, None] * self.regularised_deviation
        self.t_scores = (means - self.overall_mean) / self.standard_error

    def compute_offsets(self, threshold: float) -> np.ndarray:
        return (
            self.standard_error
            * np.sign(self.t_scores)
            * np.maximum(np.abs(self.t_scores) - threshold, 0)
        )

    def compute_log_likelihoods(self, x: np.ndarray, threshold: float) -> np.ndarray:
        """Return them up to a constant in each row."""
        offsets = self.compute_offsets(threshold) / self.regularised_deviation
        weights = offsets / self.regularised_deviation
        return x @ weights.T - (weights @ self.overall_mean + (offsets**2).sum(axis=1) / 2)


class ShrunkenCentroids(ClassifierMixin, BaseEstimator):
    """With equal priors. Without a threshold, `fit` cross-validates one, holding out `groups`.

    `jockers` keeps the words that every class uses and that average 0.1 or more (x being in
    percent), and standardises them.
    """

    def __init__(self, threshold: float | None = None, jockers: bool = False) -> None:
        self.threshold = threshold
        self.jockers = jockers

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        x, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        self.kept_, self.scale_ = np.ptp(x, axis=0) > 0, np.ones(x.shape[1])
        if self.jockers:
            is_shared = np.all([x[y == label].any(axis=0) for label in self.classes_], axis=0)
            self.kept_ &= is_shared & (x.mean(axis=0) >= 0.1)
            self.scale_ = x.std(axis=0, ddof=1)
        if len(x) > 1 and not self.kept_.any():
            raise InputError(
                "No feature is left that varies between texts. Count more features.",
                code="no_features",
            )
        x = self._select_and_scale(x)
        self.model_ = _Centroids(x, y)
        self.threshold_ = (
            self._select_threshold(x, y, groups) if self.threshold is None else self.threshold
        )
        self.offsets_ = self.model_.compute_offsets(self.threshold_)
        self.centroids_ = (self.model_.overall_mean + self.offsets_) * self.scale_[self.kept_]
        return self

    def _select_and_scale(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.kept_] / self.scale_[self.kept_]

    def _select_threshold(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> float:
        """Return the largest of 30 thresholds with the fewest errors, or 0 if none is tested."""
        thresholds = np.linspace(0, np.abs(self.model_.t_scores).max(), 30)
        units = list(map(str, range(len(y)) if groups is None else groups))
        folds, errors, was_tested = assign_folds(units, y.tolist(), 10), np.zeros(30), False
        for fold in np.unique(folds):
            is_held_out, training_labels = folds == fold, y[folds != fold]
            # A centroid of one row is too noisy to win, so its class would only add noise.
            classes, sizes = np.unique(training_labels, return_counts=True)
            if len(classes) > 1 and (is_test := is_held_out & np.isin(y, classes[sizes > 1])).any():
                model, rows, was_tested = (
                    _Centroids(x[~is_held_out], training_labels),
                    x[is_test],
                    True,
                )
                for index, threshold in enumerate(thresholds):
                    predictions = model.compute_log_likelihoods(rows, threshold).argmax(axis=1)
                    errors[index] += (model.classes[predictions] != y[is_test]).sum()
        # The last threshold leaves no feature, and could only win by a tie.
        return float(thresholds[:-1][errors[:-1] == errors[:-1].min()][-1]) if was_tested else 0.0

    def compute_log_likelihoods(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        x = self._select_and_scale(validate_data(self, X, reset=False))
        return self.model_.compute_log_likelihoods(x, self.threshold_)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.compute_log_likelihoods(X), axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        predictions = self.compute_log_likelihoods(X).argmax(axis=1)
        return self.classes_[predictions]


class OpenShrunkenCentroids(ClassifierMixin, BaseEstimator):
    """Adds a latent author, who lies no more than `bound` deviations from any text's percentages.

    With a `size_law`, deviations follow the length of the text, given as `words`.
    """

    def __init__(
        self, threshold: float = 1.0, bound: float = 3.0, size_law: SizeLaw | None = None
    ) -> None:
        self.threshold = threshold
        self.bound = bound
        self.size_law = size_law

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        x, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        model = _Centroids(x, y, open_form=True)
        self.classes_ = model.classes
        self.centroids_ = model.overall_mean + model.compute_offsets(self.threshold)
        self.deviation_ = np.where(model.deviation > 0, model.deviation, 1e-4)
        return self

    def compute_log_likelihoods(self, X: np.ndarray, words: np.ndarray | None = None) -> np.ndarray:
        """Return a column for each class, and a last one for the latent author."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False)
        squares, farthest = [], np.zeros(x.shape)
        for centroid in self.centroids_:
            z = np.abs(x - centroid) / self._compute_deviation(centroid, words)
            squares.append((z**2).sum(axis=1))
            np.maximum(farthest, z, out=farthest)
        squares.append((np.minimum(farthest, self.bound) ** 2).sum(axis=1))
        return -np.stack(squares, axis=1) / 2

    def _compute_deviation(self, centroid: np.ndarray, words: np.ndarray | None) -> np.ndarray:
        if self.size_law is None:
            return self.deviation_
        if words is None:
            raise ValueError("With a size_law, give the length of each text as words.")
        scale, power, damping = self.size_law
        proportions = np.maximum(centroid / 100, 1e-9)
        return 100 * np.sqrt(scale * proportions**power / np.maximum(words, 1)[:, None] ** damping)

    def predict(self, X: np.ndarray, words: np.ndarray | None = None) -> np.ndarray:
        """Return the most likely class, ignoring the latent author."""
        predictions = self.compute_log_likelihoods(X, words)[:, :-1].argmax(axis=1)
        return self.classes_[predictions]
