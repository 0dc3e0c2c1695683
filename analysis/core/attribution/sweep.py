"""Cross-validated predictions of a method for several numbers of features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from analysis.core.attribution.classification import Classifier, SampleArrays, Samples, Split
from analysis.core.context import Context
from analysis.core.distance_grid import iter_distance_grid
from analysis.core.evaluation import compute_balanced_weights
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import CountedTable


@dataclass
class SweepResults:
    """Results for each number of features. A fold selects its setting by `inner_accuracy`."""

    predictions: np.ndarray  # by rows: the first candidate, with the row's fold held out
    inner_accuracy: (
        np.ndarray
    )  # by folds: accuracy on the other folds, with this fold held out as well


class Sweep:
    def __init__(self, samples: Samples, counts: Sequence[int], folds: np.ndarray) -> None:
        self.samples, self.counts, self.folds = samples, counts, folds
        self.test_folds = np.unique(folds[folds >= 0]).tolist()
        self.weights = np.zeros(len(folds))
        self.weights[folds >= 0] = compute_balanced_weights(samples.labels[folds >= 0])

        # Every fold selects its own vocabulary, but only among the more frequent features.
        table, max_count = samples.table, max(counts)
        assert isinstance(table, CountedTable)
        wide_settings = samples.settings.model_copy(update={"features": max_count * 3 // 2 + 50})
        unculled_settings = wide_settings.model_copy(update={"culling": 0})
        columns = np.union1d(
            table.select_columns(samples.known_rows, wide_settings),
            table.select_columns(samples.known_rows, unculled_settings),
        )
        selected = table.counts.matrix[:, columns], table.counts.grams[columns]
        reduced_counts = replace(table.counts, matrix=selected[0], grams=selected[1])
        self.table = CountedTable(table.texts, reduced_counts, table.joiner)
        self.arrays = samples.build_arrays(columns)
        self.selection = FeatureSettings.parse_values(
            {"features": max_count, "culling": samples.settings.culling}
        )

    def _build_split(self, *held_out_folds: int) -> Split:
        """Without `held_out_folds`, the test rows are those of the questioned texts."""
        is_held_out = np.isin(self.folds, held_out_folds)
        train = self.samples.known_rows[~is_held_out]
        test_rows = (
            self.samples.known_rows[is_held_out] if held_out_folds else self.samples.questioned_rows
        )
        return train, test_rows, self.table.select_columns(train, self.selection)

    def _create_results(self) -> SweepResults:
        return SweepResults(
            np.full((len(self.counts), len(self.arrays.x)), -1),
            np.zeros((len(self.counts), self.folds.max() + 1)),
        )

    def run_delta(self, distances: Sequence[str], context: Context) -> list[SweepResults]:
        """Run Delta without inner fits: if the nearest row's fold is out, the runner-up wins."""
        results = [self._create_results() for _ in distances]
        shape = len(distances), len(self.counts), len(self.arrays.x)
        nearest, runner_up = np.zeros(shape, int), np.zeros(shape, int)
        fold_sets = [(), *((fold,) for fold in self.test_folds)]
        splits = [
            self._build_split(*held_out_folds)
            for held_out_folds in fold_sets
            if self._can_hold_out(held_out_folds)
        ]
        task = partial(_find_neighbours, distances, self.counts, self.arrays.x, self.folds)
        outputs = context.map(task, splits, "Trying the distances")
        for (_, test_rows, _), neighbours in zip(splits, outputs, strict=True):
            nearest[..., test_rows], runner_up[..., test_rows] = neighbours

        labels, known = self.samples.labels, self.samples.known_rows
        for distance_results, first, second in zip(results, nearest, runner_up, strict=True):
            distance_results.predictions = labels[first]
            for inner_accuracy, nearest_rows, runner_up_rows in zip(
                distance_results.inner_accuracy, first[:, known], second[:, known], strict=True
            ):
                weighted_hits = self.weights * (labels[nearest_rows] == labels)
                change = self.weights * (labels[runner_up_rows] == labels) - weighted_hits
                inner_accuracy += weighted_hits.sum() - self._sum_by_fold(self.folds, weighted_hits)
                inner_accuracy += self._sum_by_fold(self.folds[nearest_rows], change)
        return results

    def _sum_by_fold(self, folds: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(folds + 1, values, self.folds.max() + 2)[1:]

    def run_classifier(self, classifier: Classifier, context: Context) -> SweepResults:
        samples, results = self.samples, self._create_results()
        fold_sets = [(), *((fold,) for fold in self.test_folds), *combinations(self.test_folds, 2)]
        splits = {
            held_out_folds: self._build_split(*held_out_folds)
            for held_out_folds in fold_sets
            if self._can_hold_out(held_out_folds)
        }
        task = partial(_predict_labels, classifier, self.counts, self.arrays)
        outputs = context.map(task, splits.values(), f"Trying {classifier.title}")
        for (held_out_folds, (_, test_rows, _)), predictions in zip(
            splits.items(), outputs, strict=True
        ):
            if len(held_out_folds) < 2:
                results.predictions[:, test_rows] = predictions
                continue
            weighted_hits = (predictions == samples.labels[test_rows]) * self.weights[test_rows]
            for outer in held_out_folds:
                results.inner_accuracy[:, outer] += weighted_hits[
                    :, self.folds[test_rows] != outer
                ].sum(axis=1)
        return results

    def _can_hold_out(self, held_out_folds: tuple[int, ...]) -> bool:
        """Two held-out folds must leave more rows than authors, and at least three."""
        if not held_out_folds:
            return bool(len(self.samples.questioned_rows))
        labels = self.samples.labels[~np.isin(self.folds, held_out_folds)]
        return len(held_out_folds) == 1 or len(labels) > max(len(set(labels)), 2)


def _find_neighbours(
    names: Sequence[str], counts: Sequence[int], x: np.ndarray, folds: np.ndarray, split: Split
) -> np.ndarray:
    """Return each test row's nearest row, and the nearest in another fold, for each setting."""
    train, test_rows, columns = split
    x, training_folds = x[np.append(train, test_rows)].take(columns, axis=1), folds[train]
    outputs = np.empty((2, len(names), len(counts), len(test_rows)), int)
    for cells, distances in iter_distance_grid(x, len(train), names, counts):
        outputs[0][cells] = nearest = distances.argmin(axis=-1)
        distances[training_folds[nearest, None] == training_folds] = np.inf
        outputs[1][cells] = distances.argmin(axis=-1)
    return train[outputs]


def _predict_labels(
    classifier: Classifier, counts: Sequence[int], arrays: SampleArrays, split: Split
) -> np.ndarray:
    train, test_rows, columns = split
    scores = (
        arrays.score_split(classifier, (train, test_rows, columns[:count])) for count in counts
    )
    return np.array([outputs.argmax(axis=1) for outputs in scores])
