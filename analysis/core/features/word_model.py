"""Unigram language models of general usage and of single authors.

Exclude a scored text from the counts passed to `adapt_to`, or it leaks into its own model.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from corpus.text.document import Text

VOCABULARY_SIZE = 5000
PRIOR_WORDS = 1000.0


@dataclass(frozen=True)
class WordModel:
    """A probability per vocabulary word, most frequent first, then one for all other words."""

    columns: dict[str, int]
    probabilities: np.ndarray

    @property
    def words(self) -> list[str]:
        return list(self.columns)

    @property
    def surprisals(self) -> np.ndarray:
        """The surprisal of each column, in bits."""
        return -np.log2(self.probabilities)

    def vectorize_counts(self, counts: Mapping[str, float]) -> np.ndarray:
        """Convert `counts` of lowercase words to a vector over the columns."""
        unknown_column = len(self.columns)
        columns = np.array([self.columns.get(word, unknown_column) for word in counts], int)
        return np.bincount(columns, np.array(list(counts.values()), float), unknown_column + 1)

    def adapt_to(self, counts: np.ndarray, prior: float = PRIOR_WORDS) -> WordModel:
        """Return the model of `counts`, smoothed with `prior` pseudo-counts from this model.

        If `counts` is a matrix, each row gives a row of probabilities.
        """
        total = counts.sum(axis=-1, keepdims=True)
        return replace(self, probabilities=(counts + prior * self.probabilities) / (total + prior))


def count_words(text: Text) -> dict[str, float]:
    return text.content.get_counts().merge_case()


def fit_background(counts: Iterable[Mapping[str, float]], size: int = VOCABULARY_SIZE) -> WordModel:
    """Fit a model of the `size` most frequent words in the pooled `counts`."""
    pooled: Counter[str] = Counter()
    for text_counts in counts:
        pooled.update(text_counts)
    ranked = sorted(pooled, key=lambda word: (-pooled[word], word))
    frequent_counts = [pooled[word] for word in ranked[:size]]
    smoothed = (
        np.array([*frequent_counts, sum(pooled[word] for word in ranked[size:])], float) + 0.5
    )
    return WordModel({word: i for i, word in enumerate(ranked[:size])}, smoothed / smoothed.sum())


def compute_log_likelihood_ratio(
    counts: np.ndarray, model: WordModel, alternative: WordModel
) -> np.ndarray:
    """Return the bits per word by which `model` predicts each row of `counts` better."""
    proportions = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return proportions @ (alternative.surprisals - model.surprisals).T


def compute_divergence(counts: np.ndarray, model: WordModel) -> np.ndarray:
    """Return the Kullback-Leibler divergence of each row of `counts` from `model`, in bits."""
    # The counts of a short text are sparse, so compute only the nonzero entries.
    totals, nonzero = np.maximum(counts.sum(axis=-1), 1), np.flatnonzero(counts > 0)
    rows, columns = np.divmod(nonzero, counts.shape[-1])
    proportions = counts.ravel()[nonzero] / totals.ravel()[rows]
    bits = proportions * np.log2(proportions / model.probabilities[columns])
    return np.bincount(rows, bits, totals.size).reshape(totals.shape)


def compute_excess_divergence(
    counts: np.ndarray, model: WordModel, rng: np.random.Generator, sample_count: int = 30
) -> float:
    """Return the divergence minus its mean over samples of equal length from `model`."""
    sampled = rng.multinomial(round(counts.sum()), model.probabilities, sample_count)
    return float(compute_divergence(counts, model) - compute_divergence(sampled, model).mean())
