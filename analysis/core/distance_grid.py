"""Several distances on several numbers of features, with the common work done once.

The values preserve the order of each test row's neighbours, but are not the distances themselves.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from analysis.core.distances import DISTANCES, Matrix, compute_deviations, convert_to_minmax

# Plain Manhattan and Euclidean distances often tie on texts of equal length. They take no shortcut,
# so that rounding breaks those ties as it does in `delta`.
_WEIGHTED_SUMS, _INNER_PRODUCTS = ("burrows", "eder", "minmax"), ("argamon", "cosine_delta")


def iter_distance_grid(
    x: Matrix, known_count: int, names: Sequence[str], counts: Sequence[int]
) -> Iterator[tuple[Any, np.ndarray]]:
    """Yield an index into (names, counts, test rows), and its values for each known row.

    `x` is non-negative, its first `known_count` rows are the known ones, and `counts` ascend.
    """
    known, test = np.split(x, [known_count])
    if indices := [index for index, name in enumerate(names) if name in _WEIGHTED_SUMS]:
        sums = _iter_weighted_sums(test, known, [names[index] for index in indices], counts)
        yield from (((indices, slice(None), row), values) for row, values in enumerate(sums))
    for index, name in enumerate(names):
        if name not in _WEIGHTED_SUMS:
            b, a = np.split(DISTANCES[name].scale(x, known), [known_count])
            for step, values in enumerate(_iter_comparisons(a, b, name, counts)):
                yield (index, step), values


def _iter_weighted_sums(
    test: Matrix, known: Matrix, names: Sequence[str], counts: Sequence[int]
) -> Iterator[np.ndarray]:
    """Yield each test row's weighted Manhattan sums, as names by counts by known rows.

    |a − b| = a + b − 2 min(a, b), and the minimum is 0 for each feature that the test row lacks.
    """
    feature_count, inverse_deviations = known.shape[1], 1 / compute_deviations(known)
    remaining = np.minimum(counts, feature_count)[:, None] - np.arange(feature_count)
    factors = {"burrows": inverse_deviations, "eder": (remaining + 1) * inverse_deviations}
    weights = np.vstack([(remaining > 0) * factors.get(name, 1.0) for name in names])
    columns = np.ascontiguousarray(known.T)
    known_totals, shape = weights @ columns, (len(names), len(counts), len(known))
    for row in test:
        present = np.flatnonzero(row)
        minima = columns[present]
        np.minimum(minima, row[present, None], out=minima)
        totals = (known_totals + (weights @ row)[:, None]).reshape(shape)
        sums = totals - (2 * weights[:, present] @ minima).reshape(shape)
        if "minmax" in names:
            index = names.index("minmax")
            sums[index] = convert_to_minmax(sums[index], totals[index])
        yield sums


def _iter_comparisons(a: Matrix, b: Matrix, name: str, counts: Sequence[int]) -> Iterator[Matrix]:
    if name not in _INNER_PRODUCTS:
        yield from (DISTANCES[name].compare(a[:, :count], b[:, :count]) for count in counts)
        return
    products, squares = np.zeros((len(a), len(b))), np.zeros(len(b))
    for start, stop in pairwise([0, *counts]):
        products += a[:, start:stop] @ b[:, start:stop].T
        squares += np.square(b[:, start:stop]).sum(axis=1)
        if name == "argamon":
            yield squares / 2 - products
        else:
            yield products / -np.sqrt(np.where(squares > 0, squares, 1))
