"""Rankings of the authors by methods that share no fitted parameter with the default model."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

from analysis.core.attribution.classification import Classifier, Samples
from analysis.core.context import Context
from analysis.core.evaluation import compute_balanced_weights
from analysis.core.verification.imposters import compute_round_distances, sample_round_masks
from corpus.text.grouping import sample_evenly

FOLD_COUNT, MAX_TESTED_WORKS, ROUND_COUNT = 10, 200, 100


@dataclass
class Opinion:
    """One method's first author for each questioned text, and its accuracy on the known works."""

    title: str
    firsts: list[str | None]  # None for a tie
    accuracy: float | None = None  # with every author weighted equally
    test_count: int = 0
    test_unit: str = "works"


class ImpostersClassifier(BaseEstimator):
    """General Imposters for each author in turn, with the other authors' works as imposters."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> ImpostersClassifier:
        order, rng = np.argsort(y, kind="stable"), np.random.default_rng(self.seed)
        self.rows_, (row_count, column_count) = X[order].astype(np.float32), X.shape
        self.starts_ = np.unique(y[order], return_index=True)[1]
        self.features_ = sample_round_masks(rng, ROUND_COUNT, column_count, column_count // 2)
        self.imposters_ = sample_round_masks(rng, ROUND_COUNT, row_count, row_count // 2)
        return self

    def compute_win_rates(self, X: np.ndarray) -> np.ndarray:
        """Return rows by authors: the share of rounds won against the sampled imposters."""
        is_present, rates = np.ones_like(self.imposters_), []
        for row in X.astype(np.float32):
            distances = compute_round_distances(
                row, self.rows_, self.features_, is_present, "cosine_delta"
            )
            own = np.minimum.reduceat(distances, self.starts_, axis=1)
            sampled = np.where(self.imposters_, distances, np.inf)
            sampled = np.minimum.reduceat(sampled, self.starts_, axis=1)
            lowest, second = np.hsplit(np.sort(sampled, axis=1)[:, :2], 2)
            rates.append((own < np.where(sampled == lowest, second, lowest)).mean(axis=0))
        return np.array(rates)


def build_imposters_classifier(context: Context) -> Classifier:
    seed = int(context.create_rng("case imposters").integers(2**31))
    return Classifier(
        "General Imposters",
        ImpostersClassifier(seed),
        lambda fitted, x, words: fitted.compute_win_rates(x),
        compares_pairs=True,
    )


def find_winners(scores: np.ndarray) -> np.ndarray:
    """Return the column of each row's maximum, or -1 for a tie."""
    is_tied = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1
    return np.where(is_tied, -1, scores.argmax(axis=1))


def compute_opinion(
    title: str, samples: Samples, classifier: Classifier, is_tested: bool = True
) -> Opinion:
    """Rank the questioned rows and, with `is_tested`, up to MAX_TESTED_WORKS held-out works."""
    rows = samples.known_rows
    splits = [(rows, samples.questioned_rows)]
    if is_tested:
        folds = samples.assign_folds(FOLD_COUNT)
        tested = np.array(sample_evenly(rows[folds >= 0].tolist(), MAX_TESTED_WORKS), int)
        splits += [(rows[folds != f], tested[folds[tested] == f]) for f in np.unique(folds[tested])]
    # The splits are small, so starting worker processes would cost more than it saves.
    winners, *held_out = map(find_winners, samples.score_splits(classifier, splits, Context()))
    names = samples.dataset.names
    opinion = Opinion(title, [names[index] if index >= 0 else None for index in winners.tolist()])
    if held_out:
        labels = samples.labels[np.concatenate([test_rows for _, test_rows in splits[1:]])]
        is_correct = np.concatenate(held_out) == labels
        opinion.accuracy = float(compute_balanced_weights(labels) @ is_correct)
        opinion.test_count = len(labels)
    return opinion
