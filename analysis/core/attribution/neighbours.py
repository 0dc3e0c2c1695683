"""Delta as a classifier."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from analysis.core.distances import DISTANCES


class DeltaClassifier(ClassifierMixin, BaseEstimator):
    """The class of the nearest "text" or "centroid". Columns are percentages, commonest first."""

    def __init__(self, distance: str = "burrows", nearest: str = "text") -> None:
        self.distance = distance
        self.nearest = nearest

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.reference_, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, sizes = np.unique(y, return_counts=True)
        self.edges_ = np.append(0, np.cumsum(sizes))
        x = self.reference_[np.argsort(y, kind="stable")]
        if self.nearest == "centroid":
            x = np.add.reduceat(x, self.edges_[:-1]) / sizes[:, None]
            self.edges_ = np.arange(len(x) + 1)
        self.points_ = DISTANCES[self.distance].scale(x, self.reference_)
        return self

    def compute_distances(self, X: np.ndarray, labels: list[int] | None = None) -> np.ndarray:
        """Return the distances from each row to each class, or to those in `labels`."""
        check_is_fitted(self)
        distance = DISTANCES[self.distance]
        x = distance.scale(validate_data(self, X, reset=False, dtype=float), self.reference_)
        if labels is None:
            return np.minimum.reduceat(distance.compare(x, self.points_), self.edges_[:-1], axis=1)
        class_points = (self.points_[self.edges_[k] : self.edges_[k + 1]] for k in labels)
        return np.stack(
            [distance.compare(x, points).min(axis=1) for points in class_points], axis=1
        )

    def predict(self, X: np.ndarray) -> np.ndarray:
        nearest = self.compute_distances(X).argmin(axis=1)
        return self.classes_[nearest]
