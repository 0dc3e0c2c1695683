"""Running a classifier on frequent features: samples, cross-validation and contributions."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from pydantic import Field
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from analysis.core.attribution.dataset import (
    AttributionDataset,
    AttributionSettings,
    prepare_dataset,
)
from analysis.core.attribution.ranking import Contributions, Ranking, fit_softmax_scale
from analysis.core.attribution.results import build_result, run_open_set_check
from analysis.core.attribution.word_kinds import classify_words
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.distances import compute_z_scores
from analysis.core.evaluation import assign_folds
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import CountedTable, FeatureTable, build_feature_table
from analysis.core.limits import check_pairs
from analysis.core.result import Result
from corpus.text.grouping import sample_evenly

Split = tuple[np.ndarray, np.ndarray, np.ndarray]  # training rows, test rows and columns


@dataclass(frozen=True)
class Classifier:
    title: str
    estimator: Any  # follows scikit-learn's contract
    # From the fitted estimator, rows and their lengths in words. Higher is likelier.
    score: Callable[[Any, np.ndarray, np.ndarray], np.ndarray]
    # What the scores are, if not log likelihoods. Distances are scored as their negatives.
    score_name: str = ""
    compares_pairs: bool = False
    # The scores of just two candidates, where that is much less work than all of them.
    score_pair: Callable[[Any, np.ndarray, list[int]], np.ndarray] | None = None


@dataclass
class SampleArrays:
    """Samples without their texts, so that they can be pickled. The known rows come first."""

    x: np.ndarray
    labels: np.ndarray
    units: np.ndarray
    word_counts: np.ndarray

    def fit(self, classifier: Classifier, rows: np.ndarray, columns: np.ndarray) -> Any:
        if classifier.compares_pairs:
            check_pairs(len(rows), 10_000, classifier.title)
        estimator = clone(classifier.estimator)
        groups = {"groups": self.units[rows]} if has_fit_parameter(estimator, "groups") else {}
        with warnings.catch_warnings():  # few works per author do not make the labels continuous
            warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
            return estimator.fit(self.x[rows].take(columns, axis=1), self.labels[rows], **groups)

    def score_split(self, classifier: Classifier, split: Split) -> np.ndarray:
        """Return the test rows' scores, with -inf for a candidate who has no training row."""
        train, test_rows, columns = split
        scores = np.full((len(test_rows), self.labels.max() + 1), -np.inf)
        present = np.unique(self.labels[train])
        if len(present) == 1:
            scores[:, present] = 0
        else:
            fitted, x = (
                self.fit(classifier, train, columns),
                self.x[test_rows].take(columns, axis=1),
            )
            scores[:, present] = classifier.score(fitted, x, self.word_counts[test_rows])[
                :, : len(present)
            ]
        return scores


@dataclass
class Samples:
    """A feature table whose first texts are a dataset's known texts."""

    table: FeatureTable
    dataset: AttributionDataset
    settings: FeatureSettings

    @classmethod
    def from_dataset(
        cls, dataset: AttributionDataset, settings: FeatureSettings, context: Context
    ) -> Samples:
        table = build_feature_table(dataset.known + dataset.questioned, settings, context)
        return cls(table, dataset, settings)

    @cached_property
    def known_rows(self) -> np.ndarray:
        return np.flatnonzero(self.table.text_indices < len(self.dataset.known))

    @cached_property
    def questioned_rows(self) -> np.ndarray:
        return np.arange(len(self.known_rows), len(self.table.text_indices))

    @cached_property
    def labels(self) -> np.ndarray:
        return self.dataset.labels[self.table.text_indices[self.known_rows]]

    @cached_property
    def units(self) -> np.ndarray:
        return np.array([text.unit for text in self.table.row_texts])

    @cached_property
    def word_counts(self) -> np.ndarray:
        if self.settings.sampling != "whole":
            return np.full(len(self.table.text_indices), self.settings.sample_size)
        return np.array([text.words for text in self.table.row_texts])

    def assign_folds(self, fold_count: int) -> np.ndarray:
        """Return each known row's fold, or -1 if its author has rows in no other fold."""
        folds = assign_folds(self.units[self.known_rows].tolist(), self.labels.tolist(), fold_count)
        fold_counts = np.bincount(np.unique([self.labels, folds], axis=1)[0])
        return np.where(fold_counts[self.labels] > 1, folds, -1)

    def build_arrays(self, columns: np.ndarray) -> SampleArrays:
        return SampleArrays(
            self.table.get_values(columns), self.labels, self.units, self.word_counts
        )

    def score_splits(
        self,
        classifier: Classifier,
        row_splits: Sequence[tuple[np.ndarray, np.ndarray]],
        context: Context,
    ) -> list[np.ndarray]:
        """Return the scores of the test rows of each pair of training and test rows.

        Each vocabulary is chosen from its training rows alone.
        """
        if not row_splits:
            return []
        split_columns = [self.table.select_columns(train, self.settings) for train, _ in row_splits]
        used_columns = np.unique(np.concatenate(split_columns))
        splits = [
            (*p, np.searchsorted(used_columns, c))
            for p, c in zip(row_splits, split_columns, strict=True)
        ]
        task = partial(self.build_arrays(used_columns).score_split, classifier)
        return context.map(task, splits, "Cross-validating")


_SHORTLIST_SIZE = 60
_MAX_CASE_SAMPLE_TEXTS = 50  # the known texts that show which frequent words are capitalised


class ClassifierSettings(AttributionSettings, FeatureSettings):
    folds: int = Field(10, ge=2, le=1000, description="Folds of the cross-validation.")

    def build_classifier(self) -> Classifier:
        raise NotImplementedError


def cross_validate(
    samples: Samples, classifier: Classifier, folds: np.ndarray, context: Context
) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores and true labels of the rows that can be held out."""
    scores, rows = np.zeros((len(folds), len(samples.dataset.names))), samples.known_rows
    row_splits = [
        (rows[folds != fold], rows[folds == fold]) for fold in np.unique(folds[folds >= 0])
    ]
    for (_, test_rows), split_scores in zip(
        row_splits, samples.score_splits(classifier, row_splits, context), strict=True
    ):
        scores[test_rows] = split_scores
    return scores[folds >= 0], samples.labels[folds >= 0]


@dataclass
class FittedClassifier:
    ranking: Ranking
    estimator: Any
    features: list[str]


def rank_candidates(
    samples: Samples, classifier: Classifier, folds: int, context: Context
) -> FittedClassifier:
    """Score the questioned texts. One with several samples gets their mean."""
    dataset, columns = (
        samples.dataset,
        samples.table.select_columns(samples.known_rows, samples.settings),
    )
    arrays, features = samples.build_arrays(columns), samples.table.get_labels(columns)
    estimator = arrays.fit(classifier, samples.known_rows, np.arange(len(columns)))
    known, questioned = np.split(arrays.x, [len(samples.known_rows)])
    lengths = samples.word_counts[samples.questioned_rows]
    sample_folds = samples.assign_folds(folds)
    held_out_scores, true_labels = cross_validate(samples, classifier, sample_folds, context)
    text_indices = samples.table.text_indices[samples.questioned_rows] - len(dataset.known)
    scores = np.zeros((0, len(dataset.names)))
    if len(text_indices):
        scores = classifier.score(estimator, questioned, lengths)
        start_indices = np.flatnonzero(np.diff(text_indices, prepend=-1))
        scores = np.add.reduceat(scores, start_indices) / np.bincount(text_indices)[:, None]

    is_counted = isinstance(samples.table, CountedTable)
    means = np.stack([known[samples.labels == k].mean(axis=0) for k in range(len(dataset.names))])
    z_means, z_questioned = compute_z_scores(means, known), compute_z_scores(questioned, known)
    features_are_words = samples.settings.family in ("words", "function_words")

    @cache
    def classify_features() -> np.ndarray:
        texts = sample_evenly(dataset.known, _MAX_CASE_SAMPLE_TEXTS)
        counts = (text.content.get_counts() for text in texts)
        pairs = (zip(item.forms, item.counts.tolist(), strict=True) for item in counts)
        return classify_words(features, chain.from_iterable(pairs), texts)

    def compute_contributions(text: int, first: int, second: int) -> Contributions:
        """Return how much the margin falls when a feature is set midway between the two."""
        x, z = (
            questioned[text_indices == text].mean(axis=0),
            z_questioned[text_indices == text].mean(axis=0),
        )
        preferences = (z - z_means[second]) ** 2 - (z - z_means[first]) ** 2
        shortlist = np.argsort(-np.abs(preferences), kind="stable")[:_SHORTLIST_SIZE]
        ablated = np.tile(x, (len(shortlist) + 1, 1))
        ablated[np.arange(len(shortlist)), shortlist] = (means[first] + means[second])[
            shortlist
        ] / 2
        if classifier.score_pair:
            pair_scores = classifier.score_pair(estimator, ablated, [first, second])
        else:
            word_counts = np.full(len(ablated), lengths[text_indices == text][0])
            pair_scores = classifier.score(estimator, ablated, word_counts)[:, [first, second]]
        margins = pair_scores[:, 0] - pair_scores[:, 1]
        weights = (margins[-1] - margins[:-1]).round(12)
        if classifier.compares_pairs:
            # Votes among neighbours seldom turn on one feature, so the preferences break ties.
            weights += 1e-9 * preferences[shortlist]
        rates = np.stack([x, means[first], means[second]]) * (10 if is_counted else 1)
        labels = [features[index] for index in shortlist]
        kinds = classify_features()[shortlist] if features_are_words else None
        return Contributions(labels, kinds, weights, rates[:, shortlist], float(margins[-1]))

    ranking = Ranking(
        classifier.title,
        scores,
        true_labels=true_labels,
        predicted_labels=held_out_scores.argmax(axis=1),
        text_indices=samples.table.text_indices[samples.known_rows][sample_folds >= 0],
        sample_name="known texts" if samples.settings.sampling == "whole" else "known samples",
        compute_contributions=compute_contributions,
        rate_unit="per 1,000" if is_counted else "as measured",
        features_are_words=features_are_words,
    )
    if classifier.score_name:
        ranking.log_likelihoods = scores * fit_softmax_scale(held_out_scores, true_labels)
        ranking.scores = np.abs(scores) if classifier.score_name == "distance" else scores
        ranking.score_name = classifier.score_name
    return FittedClassifier(ranking, estimator, features)


def run_classifier(case: Case, settings: ClassifierSettings, context: Context) -> Result:
    dataset = prepare_dataset(case, settings)
    samples = Samples.from_dataset(dataset, settings, context)
    ranking = rank_candidates(samples, settings.build_classifier(), settings.folds, context).ranking
    return build_result(
        dataset, ranking, run_open_set_check(dataset, settings, context), settings, context
    )
