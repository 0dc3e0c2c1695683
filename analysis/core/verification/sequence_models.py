"""N-gram language models (Kneser-Ney, PPM), and scoring against reference models.

An n-gram is a 64-bit hash, so fitting is a sort and prediction a binary search.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import Field

from analysis.core.verification.passages import (
    Sample,
    round_down_length,
    sample_passages,
    sum_word_counts,
)
from analysis.core.verification.scorer import Model, Scorer, deduplicate_items
from corpus.text.document import Text

START = 0  # pads the context before a sequence, so no symbol may be 0
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class NGrams:
    """A text's distinct n-grams of one length, sorted for binary search."""

    keys: np.ndarray
    contexts: np.ndarray  # the distinct (n − 1)-symbol prefixes, also sorted
    context_indices: np.ndarray  # per key
    key_indices: np.ndarray  # per text position, the key that ends there
    key_positions: np.ndarray  # per key, one text position where it ends


def extract_ngrams(symbols: np.ndarray, starts: np.ndarray, order: int) -> list[NGrams]:
    """Return the n-grams for n = 1 to `order`. `starts` marks the first symbol of each sequence."""
    codes, positions = symbols.astype(np.uint64), np.arange(len(symbols))
    depth = positions - np.maximum.accumulate(np.where(starts, positions, 0))
    contexts, levels = np.ones(len(codes), np.uint64), []
    for n in range(order):
        if n:
            contexts += np.where(depth >= n, np.roll(codes, n), np.uint64(START))
        contexts = (contexts ^ (contexts >> np.uint64(29))) * _HASH_MULTIPLIER
        keys, key_indices = np.unique(contexts + codes, return_inverse=True)
        key_positions = np.empty(len(keys), int)
        key_positions[key_indices] = positions
        distinct, context_indices = np.unique(contexts[key_positions], return_inverse=True)
        levels.append(NGrams(keys, distinct, context_indices, key_indices, key_positions))
    return levels


class _Level:
    """Counts of the n-grams of one length that end at `positions`."""

    def __init__(self, grams: NGrams, positions: np.ndarray | slice = slice(None)) -> None:
        self.keys, self.counts = grams.keys, np.bincount(grams.key_indices[positions])
        self.contexts, context_indices = grams.contexts, grams.context_indices
        self.totals, self.followers = (
            np.bincount(context_indices, self.counts),
            np.bincount(context_indices),
        )

    def get_counts(self, grams: NGrams) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each key's count, its context's count and that context's distinct followers."""
        context = _find_indices(self.contexts, grams.contexts)[grams.context_indices]
        has_context = context >= 0
        # Most long contexts are unseen, so their keys need no search.
        key, counts = (
            _find_indices(self.keys, grams.keys[has_context]),
            np.zeros(len(has_context), int),
        )
        counts[has_context] = self.counts[key] * (key >= 0)
        return counts, self.totals[context] * has_context, self.followers[context] * has_context


def _find_indices(keys: np.ndarray, queries: np.ndarray) -> np.ndarray:
    positions = np.minimum(np.searchsorted(keys, queries), len(keys) - 1)
    return np.where(keys[positions] == queries, positions, -1)


class SequenceModel(ABC):
    """A back-off model: each context passes part of its probability to the next shorter one."""

    levels: list[_Level]
    alphabet_size: int

    @abstractmethod
    def split_probability(
        self, count: np.ndarray, total: np.ndarray, followers: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the n-gram's direct probability and its back-off weight."""

    def compute_surprisals(self, ngrams: list[NGrams]) -> np.ndarray:
        """Return the surprisal of each symbol, in bits."""
        probabilities = np.full(len(ngrams[0].key_indices), 1 / self.alphabet_size)
        for level, grams in zip(self.levels, ngrams, strict=True):
            count, total, followers = level.get_counts(grams)
            direct, backoff = self.split_probability(count, np.maximum(total, 1), followers)
            probabilities = (
                direct[grams.key_indices]
                + np.where(total > 0, backoff, 1)[grams.key_indices] * probabilities
            )
        return -np.log2(probabilities)


class KneserNey(SequenceModel):
    """Interpolated Kneser-Ney: lower orders use continuation counts."""

    def __init__(self, ngrams: list[NGrams], alphabet_size: int, discount: float) -> None:
        self.alphabet_size, self.discount = alphabet_size, discount
        shorter = [_Level(grams, longer.key_positions) for grams, longer in pairwise(ngrams)]
        self.levels = [*shorter, _Level(ngrams[-1])]

    def split_probability(
        self, count: np.ndarray, total: np.ndarray, followers: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return np.maximum(count - self.discount, 0) / total, self.discount * followers / total


class PartialMatching(SequenceModel):
    """Static PPM with escape method C and no exclusions."""

    def __init__(self, ngrams: list[NGrams], alphabet_size: int) -> None:
        self.alphabet_size, self.levels = alphabet_size, [_Level(grams) for grams in ngrams]

    def split_probability(
        self, count: np.ndarray, total: np.ndarray, followers: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return count / (total + followers), (count == 0) * followers / (total + followers)


_WORDS_PER_REFERENCE_PASSAGE = 1000


def create_references_field(default: int) -> Any:
    return Field(
        default, ge=1, le=100, description="How many models of other authors to compare with."
    )


class SequenceScorer(Scorer):
    @abstractmethod
    def encode_passage(self, passage: Text) -> tuple[np.ndarray, np.ndarray]:
        """Return the symbols, and whether each starts a sequence."""

    @abstractmethod
    def fit_sequence_model(self, ngrams: list[NGrams]) -> SequenceModel: ...

    @abstractmethod
    def get_order(self) -> int: ...

    def build_gain_function(
        self, training: list[Text]
    ) -> Callable[[list[tuple[Sample, Sample]]], np.ndarray]:
        """Return a function from (source, target) pairs to the bits saved per target symbol.

        The source's model is compared with models of as many words from `training`.
        """

        @lru_cache(maxsize=2)
        def fit_reference_models(word_count: int) -> list[SequenceModel]:
            rng, passage_count = (
                self.context.create_rng("references"),
                word_count // _WORDS_PER_REFERENCE_PASSAGE,
            )
            samples = [
                sample_passages(training, word_count, passage_count + 1, rng)
                for _ in range(self.settings.references)
            ]
            return [
                self.fit_sequence_model(self._extract_sample_ngrams(sample)) for sample in samples
            ]

        baselines: dict[tuple[int, tuple[str, ...]], float] = {}

        def compute_gains(comparisons: list[tuple[Sample, Sample]]) -> np.ndarray:
            get_ngrams = lru_cache(maxsize=32)(self._extract_sample_ngrams)
            fit_source_model = lru_cache(maxsize=1)(
                lambda source: self.fit_sequence_model(get_ngrams(source))
            )
            sizes = [
                max(round_down_length(1.1 * sum_word_counts(source)), 1)
                for source, _ in comparisons
            ]
            sources = deduplicate_items([source for source, _ in comparisons])[1]
            gains = np.zeros(len(comparisons))
            # Sort so that each model is fitted once, and few are in memory at a time.
            for index in np.lexsort(np.array([sources, sizes])).tolist():
                source, target = comparisons[index]
                key = sizes[index], tuple(passage.digest for passage in target)
                if key not in baselines:
                    models = fit_reference_models(sizes[index])
                    baselines[key] = float(
                        np.mean([m.compute_surprisals(get_ngrams(target)).mean() for m in models])
                    )
                gains[index] = (
                    baselines[key]
                    - fit_source_model(source).compute_surprisals(get_ngrams(target)).mean()
                )
            return gains

        return compute_gains

    def fit(self, training: list[Text]) -> Model:
        compute_gains = self.build_gain_function(training)
        return lambda pairs: compute_gains([(pair.known, (pair.questioned,)) for pair in pairs])

    def _extract_sample_ngrams(self, sample: Sample) -> list[NGrams]:
        symbols, starts = zip(*map(self.encode_passage, sample), strict=True)
        return extract_ngrams(np.concatenate(symbols), np.concatenate(starts), self.get_order())
