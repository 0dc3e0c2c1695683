"""stylo's eleven distances. Rows are texts; columns are percentages, most frequent first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
lazy from scipy.spatial.distance import cdist, pdist, squareform

_BLOCK_SIZE = 128

Matrix = np.ndarray
DistanceName = Literal[
    "burrows",
    "eder",
    "eder_simple",
    "argamon",
    "cosine_delta",
    "cosine",
    "minmax",
    "entropy",
    "manhattan",
    "euclidean",
    "canberra",
]


def find_varying_columns(reference: Matrix) -> np.ndarray:
    return np.ptp(reference, axis=0) > 0


def compute_deviations(reference: Matrix) -> np.ndarray:
    """Return each column's standard deviation, or infinity if the column is constant."""
    return np.where(find_varying_columns(reference), reference.std(axis=0, ddof=1), np.inf)


def compute_z_scores(x: Matrix, reference: Matrix) -> Matrix:
    """Standardise `x` by the column statistics of `reference`. Constant columns become 0."""
    return (x - reference.mean(axis=0)) / compute_deviations(reference)


def normalise_rows(x: Matrix) -> Matrix:
    norms = np.linalg.norm(x, axis=1, keepdims=True)
    return x / np.where(norms > 0, norms, 1)


def _scale_burrows(x: Matrix, reference: Matrix) -> Matrix:
    return compute_z_scores(x, reference) / max(1, find_varying_columns(reference).sum())


def _scale_eder(x: Matrix, reference: Matrix) -> Matrix:
    feature_count = x.shape[1]
    return (
        compute_z_scores(x, reference)
        * (feature_count - np.arange(1, feature_count + 1) + 2)
        / feature_count
    )


def _scale_entropy(x: Matrix, reference: Matrix) -> Matrix:
    proportions = (reference + 1) / (reference + 1).sum(axis=0)
    return np.log(x + 2) / -(proportions * np.log(proportions)).sum(axis=0)


def _skip_scaling(x: Matrix, reference: Matrix) -> Matrix:
    return x


def _compute_blockwise(a: Matrix, b: Matrix, metric: str) -> Matrix:
    """Call `cdist` on blocks of `b` that fit the CPU cache: three times as fast on many texts."""
    distances = np.empty((len(a), len(b)))
    for start in range(0, len(b), _BLOCK_SIZE):
        distances[:, start : start + _BLOCK_SIZE] = cdist(a, b[start : start + _BLOCK_SIZE], metric)
    return distances


def _compute_manhattan(a: Matrix, b: Matrix) -> Matrix:
    return _compute_blockwise(a, b, "cityblock")


def _compute_euclidean(a: Matrix, b: Matrix) -> Matrix:
    return _compute_blockwise(a, b, "euclidean")


def _compute_cosine(a: Matrix, b: Matrix) -> Matrix:
    return np.maximum(1 - normalise_rows(a) @ normalise_rows(b).T, 0)


def _compute_minmax(a: Matrix, b: Matrix) -> Matrix:
    return convert_to_minmax(_compute_manhattan(a, b), a.sum(axis=1)[:, None] + b.sum(axis=1))


def convert_to_minmax(distances: Matrix, total: Matrix) -> Matrix:
    """Convert Manhattan `distances`, given the `total` of both rows of each pair."""
    # The minima sum to (total - distances) / 2 and the maxima to (total + distances) / 2.
    return np.divide(
        2 * distances, total + distances, out=np.zeros_like(distances), where=distances > 0
    )


def _compute_canberra(a: Matrix, b: Matrix) -> Matrix:
    # Like R, and unlike SciPy, scale up for the features that both texts lack.
    feature_count = a.shape[1]
    nonzero_counts = feature_count - (a == 0).astype(float) @ (b == 0).astype(float).T
    return _compute_blockwise(a, b, "canberra") * feature_count / np.maximum(nonzero_counts, 1)


@dataclass(frozen=True)
class Distance:
    title: str
    description: str  # which features dominate; stored in summaries
    scale: Callable[[Matrix, Matrix], Matrix]
    compare: Callable[[Matrix, Matrix], Matrix]

    def compute_between(self, a: Matrix, b: Matrix, reference: Matrix) -> Matrix:
        """Return the distances from rows of `a` to rows of `b`, with scaling fit on `reference`."""
        return self.compare(self.scale(a, reference), self.scale(b, reference))

    def compute_pairwise(self, x: Matrix) -> Matrix:
        """Return the symmetric distance matrix of the rows of `x`, with scaling fit on `x`."""
        scaled = self.scale(x, x)
        upper = np.zeros((len(x), len(x)))
        for start in range(0, len(x), _BLOCK_SIZE):  # by blocks, to skip the lower triangle
            rows = slice(start, start + _BLOCK_SIZE)
            upper[rows, start:] = np.triu(self.compare(scaled[rows], scaled[start:]), 1)
        return upper + upper.T

    def compute_pairwise_by_size(self, x: Matrix, sizes: Sequence[int]) -> Iterator[Matrix]:
        """Yield the distances on `x[:, :size]`, up to a factor, for the ascending `sizes`."""
        # Eder's weights change with the size. Other sums only need the new columns added.
        if self.compare is not _compute_manhattan or self.scale is _scale_eder:
            yield from (self.compute_pairwise(x[:, :size]) for size in sizes)
            return
        scaled, sums = self.scale(x, x), np.zeros(len(x) * (len(x) - 1) // 2)
        for start, stop in pairwise([0, *sizes]):
            sums += pdist(np.ascontiguousarray(scaled[:, start:stop]), "cityblock")
            yield squareform(sums)


DISTANCES: dict[str, Distance] = {
    "burrows": Distance(
        "Burrows's Delta",
        "Every word has an equal vote, however common it is.",
        _scale_burrows,
        _compute_manhattan,
    ),
    "eder": Distance(
        "Eder's Delta",
        "Every word votes, but the vote shrinks steadily down the frequency list.",
        _scale_eder,
        _compute_manhattan,
    ),
    "eder_simple": Distance(
        "Eder's simple distance",
        "Common words lead, but a square root gives the middling ones a say.",
        lambda x, reference: np.sqrt(x),
        _compute_manhattan,
    ),
    "argamon": Distance(
        "Argamon's Delta",
        "Words are on an equal footing, and the few that differ most decide.",
        _scale_burrows,
        _compute_euclidean,
    ),
    "cosine_delta": Distance(
        "Cosine Delta",
        "The pattern of words used more or less than usual decides, not how extreme it is.",
        compute_z_scores,
        _compute_cosine,
    ),
    "cosine": Distance(
        "Cosine distance",
        "The proportions among the dozen or so commonest words decide.",
        _skip_scaling,
        _compute_cosine,
    ),
    "minmax": Distance(
        "Min-max (Ruzicka) distance",
        "Each word weighs as much as it is used, so common words lead.",
        _skip_scaling,
        _compute_minmax,
    ),
    "entropy": Distance(
        "Entropy distance",
        "Common words lead, damped by a logarithm; unevenly spread words count a little more.",
        _scale_entropy,
        _compute_manhattan,
    ),
    "manhattan": Distance(
        "Manhattan distance",
        "Common words lead, because their rates differ by the most.",
        _skip_scaling,
        _compute_manhattan,
    ),
    "euclidean": Distance(
        "Euclidean distance",
        "The handful of commonest words decide almost alone.",
        _skip_scaling,
        _compute_euclidean,
    ),
    "canberra": Distance(
        "Canberra distance",
        "Rare words decide, because each difference is taken relative to the word's own rate.",
        _skip_scaling,
        _compute_canberra,
    ),
}
DISTANCE_HELP = "How to measure the difference between two texts." + "".join(
    f"\n{name}: {distance.description}" for name, distance in DISTANCES.items()
)
