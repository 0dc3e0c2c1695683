"""Cluster the consecutive slices of a text with a hidden Markov model, whose states persist."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

_ITERATION_COUNT, _SMOOTHING_SLICES = 6, 2


@dataclass(frozen=True)
class Clustering:
    posteriors: np.ndarray  # slices by clusters
    log_likelihood: float


@dataclass(frozen=True)
class SliceSeries:
    points: np.ndarray  # slices by dimensions
    precisions: np.ndarray  # of each slice's isotropic noise
    switches: np.ndarray  # the probability that the state is redrawn after each slice but the last

    def fit_clusters(self, posteriors: np.ndarray) -> Clustering:
        """Refine the initial `posteriors` by expectation-maximisation."""
        for _ in range(_ITERATION_COUNT):
            distances = cdist(self.points, self.compute_means(posteriors), "sqeuclidean")
            weights = posteriors.mean(axis=0) + 0.05
            clustering = compute_state_posteriors(
                -self.precisions[:, None] * distances / 2, self.switches, weights / weights.sum()
            )
            posteriors = clustering.posteriors
        return clustering

    def compute_means(self, posteriors: np.ndarray) -> np.ndarray:
        masses = posteriors.T * self.precisions + 1e-12
        return masses @ self.points / masses.sum(axis=1, keepdims=True)

    def find_clusters(self, max_count: int, min_gain: float) -> np.ndarray:
        """Return slices by clusters. Clusters split while the log likelihood gains `min_gain`."""
        best = self.fit_clusters(np.ones((len(self.points), 1)))
        while (count := best.posteriors.shape[1]) < max_count:
            splits = [self._split_cluster(best.posteriors, index) for index in range(count)]
            split = max(map(self.fit_clusters, splits), key=lambda c: c.log_likelihood)
            if split.log_likelihood < best.log_likelihood + min_gain:
                break
            best = split
        # A cluster that is the likeliest for no slice has no text of its own.
        posteriors = best.posteriors[:, np.unique(best.posteriors.argmax(axis=1))]
        return posteriors / posteriors.sum(axis=1, keepdims=True)

    def _split_cluster(self, posteriors: np.ndarray, index: int) -> np.ndarray:
        """Divide a cluster along the axis on which its smoothed points vary most."""
        members = posteriors[:, [index]]
        residuals = members * (self.points - self.compute_means(members))
        smoothed = gaussian_filter1d(residuals, _SMOOTHING_SLICES, axis=0)
        axis = np.linalg.eigh(smoothed.T @ smoothed).eigenvectors[:, [-1]]
        is_above = smoothed @ axis > 0
        others = np.delete(posteriors, index, axis=1)
        return np.hstack([others, members * is_above, members * ~is_above])


def compute_state_posteriors(
    log_likelihoods: np.ndarray, switches: np.ndarray, state_weights: np.ndarray
) -> Clustering:
    """Run the forward-backward algorithm on `log_likelihoods`, which are slices by states.

    After slice i, the state is redrawn from `state_weights` with probability `switches[i]`.
    """
    maxima = log_likelihoods.max(axis=1, keepdims=True)
    likelihoods = np.maximum(np.exp(log_likelihoods - maxima), 1e-100)
    forward, backward = np.empty_like(likelihoods), np.ones_like(likelihoods)
    totals, prior = np.empty(len(likelihoods)), state_weights
    for index, switch in enumerate([*switches.tolist(), 0]):
        totals[index] = prior @ likelihoods[index]
        forward[index] = prior * likelihoods[index] / totals[index]
        prior = (1 - switch) * forward[index] + switch * state_weights
    for index, switch in reversed(list(enumerate(switches.tolist()))):
        following = likelihoods[index + 1] * backward[index + 1] / totals[index + 1]
        backward[index] = (1 - switch) * following + switch * (state_weights @ following)
    return Clustering(forward * backward, float(maxima.sum() + np.log(totals).sum()))
