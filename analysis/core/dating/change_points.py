"""Years at which an author's style shifts by more than a smooth trend explains."""

from dataclasses import dataclass

import numpy as np

from analysis.core.dating.chronology import Chronology

_PERMUTATION_COUNT = 399
_SIGNIFICANCE_LEVEL = 0.025  # per segment; recursion accumulates the false-positive rate
_MIN_SEGMENT_YEARS = 3  # distinct years on each side of a change point
_MAX_YEARS = 300


@dataclass(frozen=True)
class ChangePoint:
    before: int  # last year before the change
    after: int
    p_value: float
    explained_variance: float  # of the residuals about the trend


def find_change_points(
    frequencies: np.ndarray, genres: np.ndarray, chronology: Chronology, rng: np.random.Generator
) -> list[ChangePoint]:
    """Find abrupt style changes by binary segmentation of the yearly mean `frequencies`."""
    works = np.flatnonzero(chronology.is_precise)
    rows, years = frequencies[works], np.floor(chronology.years[works])
    for genre in np.unique(genres[works]):  # so that a genre change is no change point
        in_genre = genres[works] == genre
        rows[in_genre] -= rows[in_genre].mean(axis=0)
        rows[in_genre] /= rows[in_genre].std(axis=0) + 1e-9
    distinct_years, indices = np.unique(years, return_inverse=True)
    if len(distinct_years) > _MAX_YEARS:
        return []
    sums = np.zeros((len(distinct_years), rows.shape[1]))
    np.add.at(sums, indices, rows)
    return _split_segment(sums / np.bincount(indices)[:, None], distinct_years, rng)


def _split_segment(
    rows: np.ndarray, years: np.ndarray, rng: np.random.Generator
) -> list[ChangePoint]:
    year_count = len(years)
    if year_count < 2 * _MIN_SEGMENT_YEARS:
        return []
    trend = np.linalg.qr(np.vander(years - years.mean(), 3))[0]  # quadratic trend
    detrend = np.eye(year_count) - trend @ trend.T
    split_indices = np.arange(_MIN_SEGMENT_YEARS, year_count - _MIN_SEGMENT_YEARS + 1)
    steps = detrend @ (np.arange(year_count)[:, None] >= split_indices)
    steps /= np.linalg.norm(steps, axis=0)
    # Normalise rows so that a year with one outlying text does not dominate.
    residuals = detrend @ rows
    residuals /= np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-9
    kernel = detrend @ residuals @ residuals.T @ detrend

    def compute_explained_variance(order: np.ndarray) -> np.ndarray:
        shuffled = kernel[np.ix_(order, order)]
        return (steps * (shuffled @ steps)).sum(axis=0) / ((detrend * shuffled).sum() + 1e-12)

    observed = compute_explained_variance(np.arange(year_count))
    null_maxima = [
        compute_explained_variance(rng.permutation(year_count)).max()
        for _ in range(_PERMUTATION_COUNT)
    ]
    p_value = (1 + np.sum(null_maxima >= observed.max())) / (1 + _PERMUTATION_COUNT)
    if p_value > _SIGNIFICANCE_LEVEL:
        return []
    split_index = split_indices[observed.argmax()]
    change = ChangePoint(
        int(years[split_index - 1]), int(years[split_index]), float(p_value), float(observed.max())
    )
    earlier = _split_segment(rows[:split_index], years[:split_index], rng)
    return [*earlier, change, *_split_segment(rows[split_index:], years[split_index:], rng)]
