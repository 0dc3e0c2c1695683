"""Divide a text by style without candidates, from kernel matrices of its blocks.

Change points are sought in all features, since names and topics locate a change precisely. The
parts are then merged unless their styles differ as two authors' do. Every statistic omits the
kernel's diagonal, so that sampling noise does not count as a difference.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

from analysis.core.features.blocks import BLOCK_WORDS, Span, compute_block_spans
from analysis.core.features.counts import compute_even_spans
from analysis.core.features.style import (
    StyleVectorizer,
    compute_group_means,
    compute_quota,
    fit_style_vectorizer,
)
from corpus.text.document import Text
from corpus.text.grouping import encode_labels, sample_evenly

MIN_SEGMENT_BLOCKS = 6
MIN_SEGMENT_WORDS = MIN_SEGMENT_BLOCKS * BLOCK_WORDS
MIN_TEXT_WORDS = 2 * MIN_SEGMENT_WORDS
CHANGE_PENALTY = 10  # in standard deviations of the kernel between unrelated blocks
# The distances that separate two authors, with and without a background. Between short parts
# they are larger, by these numbers of blocks over each part's.
BACKGROUND_THRESHOLD, BACKGROUND_DAMPING, TOPIC_ALLOWANCE = 0.32, 8, 1.3
MAX_BACKGROUND_THRESHOLD = 0.85  # unrelated styles are about 1 apart, however short the parts
INTRINSIC_THRESHOLD, INTRINSIC_DAMPING = 0.055, 30
_INTRINSIC_FEATURE_COUNT, _DISPERSION_PARTS = 300, 10
_LOCAL_AXIS_COUNT, _BACKGROUND_AXIS_COUNT, _RIDGE = 3, 200, 0.5e-3
_CHUNK_WORDS, _MAX_CHUNKS = 2000, 1200

# From kernels by clusters by clusters of mean inner products, and the sums of 1 / size for each
# pair of clusters, to their distances as multiples of the threshold.
type DistanceFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class BackgroundSpace:
    """Style vectors about the average author, discounting what varies within one author."""

    vectorizer: StyleVectorizer
    centre: np.ndarray
    weights: np.ndarray
    axes: np.ndarray  # features by the main directions of within-author variation
    shrinkages: np.ndarray  # of those directions

    @classmethod
    def fit(cls, works: list[Text]) -> Self:
        works = sample_evenly(works, _MAX_CHUNKS)
        vectorizer = fit_style_vectorizer(works, 3000, 3000, 1500, 1500)
        quota = compute_quota([max(work.words // _CHUNK_WORDS, 1) for work in works], _MAX_CHUNKS)
        spans = [
            compute_even_spans(work.words, min(_CHUNK_WORDS, work.words), quota) for work in works
        ]
        rows = vectorizer.transform(works, spans).toarray()
        authors = np.repeat(encode_labels([w.author for w in works]), list(map(len, spans)))
        means, deviations = compute_group_means(rows, authors), rows.std(axis=0) + 1e-6
        weights = vectorizer.weights * (means.std(axis=0) / deviations) ** 1.5 / deviations
        weights[np.count_nonzero(rows, axis=0) < min(10, len(rows) // 4)] = 0
        residuals = (rows - means[authors]) * weights
        axes, variances = _find_main_axes(residuals, _BACKGROUND_AXIS_COUNT)
        penalty = _RIDGE * np.square(residuals).sum() + 1e-9
        shrinkages = 1 - np.sqrt(penalty / (penalty + variances))
        return cls(vectorizer, means.mean(axis=0), weights, axes, shrinkages)

    def embed_blocks(self, text: Text, spans: list[Span]) -> np.ndarray:
        rows = (self.vectorizer.transform([text], [spans]).toarray() - self.centre) * self.weights
        return rows - (rows @ self.axes * self.shrinkages) @ self.axes.T


def _find_main_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `count` right singular vectors as columns, and the squared singular values."""
    first_index = max(len(rows) - count, 0)
    variances, vectors = eigh(rows @ rows.T, subset_by_index=(first_index, len(rows) - 1))
    is_positive = variances > 1e-6 * variances[-1]
    variances = variances[is_positive]
    return rows.T @ vectors[:, is_positive] / np.sqrt(variances), variances


def _compute_kernel(rows: np.ndarray) -> np.ndarray:
    """Remove the axes on which adjacent blocks differ most, such as dialogue against narration."""
    axes, _ = _find_main_axes(np.diff(rows, axis=0), _LOCAL_AXIS_COUNT)
    rows = rows - rows @ axes @ axes.T
    return (rows @ rows.T).astype(float)


def find_change_points(kernel: np.ndarray) -> list[int]:
    """Return the indices of the blocks that begin a new segment, by optimal partitioning."""
    size = len(kernel)
    kernel = (kernel - np.diag(kernel.diagonal())) / (kernel.diagonal(3).std() + 1e-9)
    sums = np.pad(kernel.cumsum(axis=0).cumsum(axis=1), (1, 0))
    gains, previous = np.append(0, np.full(size, -np.inf)), np.zeros(size + 1, int)
    for stop in range(MIN_SEGMENT_BLOCKS, size + 1):
        starts = np.arange(stop - MIN_SEGMENT_BLOCKS + 1)
        totals = sums[stop, stop] - 2 * sums[starts, stop] + sums[starts, starts]
        options = gains[starts] + totals / (stop - starts - 1) - CHANGE_PENALTY
        previous[stop], gains[stop] = options.argmax(), options.max()
    points = [size]
    while points[-1]:
        points.append(int(previous[points[-1]]))
    return points[-2:0:-1]


def merge_segments(
    kernels: list[np.ndarray], labels: np.ndarray, compute_distances: DistanceFunction
) -> tuple[np.ndarray, float | None]:
    """Merge the nearest clusters while their distance is at most 1.

    Return each block's cluster, and the least distance between the clusters or, if one remains,
    the greatest that was merged. It is None for a single segment.
    """
    members = (labels[:, None] == np.unique(labels)).astype(float)
    sums = np.array([members.T @ (k - np.diag(k.diagonal())) @ members for k in kernels])
    sizes, merged_distances = members.sum(axis=0), []
    while len(sizes) > 1:
        means = sums / (np.outer(sizes, sizes) - np.diag(sizes))
        distances = compute_distances(means, 1 / sizes[:, None] + 1 / sizes)
        np.fill_diagonal(distances, np.inf)
        first, second = sorted(np.unravel_index(distances.argmin(), distances.shape))
        if distances[first, second] > 1:
            return labels, float(distances[first, second])
        merged_distances.append(float(distances[first, second]))
        targets = np.insert(np.arange(len(sizes) - 1), second, first)
        sums[:, first] += sums[:, second]
        sums[:, :, first] += sums[:, :, second]
        sums = np.delete(np.delete(sums, second, axis=1), second, axis=2)
        labels, sizes = targets[labels], np.bincount(targets, sizes)
    return labels, max(merged_distances, default=None)


def _compute_background_distances(means: np.ndarray, inverse_sizes: np.ndarray) -> np.ndarray:
    """Return the cosine distance of style, discounted for a change of topic.

    Two authors within one story differ about as much as one author's two novels do.
    """
    norms = means.diagonal(axis1=1, axis2=2)
    style, topic = 1 - 2 * means / np.maximum(norms[:, :, None] + norms[:, None], 1e-9)
    allowance = 1 + TOPIC_ALLOWANCE * topic.clip(0, 1) + BACKGROUND_DAMPING * inverse_sizes
    return style / np.minimum(BACKGROUND_THRESHOLD * allowance, MAX_BACKGROUND_THRESHOLD)


def _compute_intrinsic_distances(means: np.ndarray, inverse_sizes: np.ndarray) -> np.ndarray:
    (style,) = means
    distances = style.diagonal()[:, None] + style.diagonal() - 2 * style
    return distances / (1 + INTRINSIC_DAMPING * inverse_sizes) / INTRINSIC_THRESHOLD


def cluster_blocks(
    text: Text, background: BackgroundSpace | None
) -> tuple[list[Span], np.ndarray, float | None]:
    """Return the spans of the blocks of `text`, and the results of `merge_segments`."""
    spans = compute_block_spans(0, text.words)
    if text.words < MIN_TEXT_WORDS:
        return spans, np.zeros(len(spans), int), None
    vectorizer = fit_style_vectorizer([text], 1000, 1000, 1000, 1000, min_blocks=MIN_SEGMENT_BLOCKS)
    counts = vectorizer.transform([text], [spans]).toarray()
    rows = (counts - counts.mean(axis=0)) / (np.diff(counts, axis=0).std(axis=0) + 1e-3)
    change_points = find_change_points(_compute_kernel(rows))
    segments = np.searchsorted(change_points, np.arange(len(spans)), "right")
    if not background:
        kernel = _compute_kernel(rows[:, _select_style_columns(counts, vectorizer.families)])
        kernel /= max(kernel.diagonal().mean() - kernel.diagonal(1).mean(), 1e-9)  # block variance
        return spans, *merge_segments([kernel], segments, _compute_intrinsic_distances)
    is_topical = ~np.isin(vectorizer.labels, background.vectorizer.parts["tokens"].labels)
    topics = counts[:, is_topical & (vectorizer.families == "tokens")]
    kernels = [_compute_kernel(background.embed_blocks(text, spans)), topics @ topics.T]
    return spans, *merge_segments(kernels, segments, _compute_background_distances)


def _select_style_columns(counts: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Return the frequent tokens and masked pairs that occur throughout, unlike names or topics."""
    parts = np.arange(len(counts)) * min(_DISPERSION_PARTS, len(counts) // 4) // len(counts)
    columns = np.concatenate(
        [
            np.flatnonzero(families == name)[:_INTRINSIC_FEATURE_COUNT]
            for name in ("tokens", "masked")
        ]
    )
    return columns[compute_group_means(counts[:, columns], parts).all(axis=0)]
