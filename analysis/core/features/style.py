"""The style vectors of the default methods.

A block's vector is the square root of its counts per 250 words. A passage of any length is the
mean of its blocks, so one model serves every length. The vectors are neither scaled nor weighted.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Self

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack, vstack

from analysis.core.features.blocks import (
    BATCH_BLOCKS,
    BLOCK_WORDS,
    BigramFamily,
    Blocks,
    ColumnLimits,
    Family,
    FeatureCounter,
    Span,
    SubwordFamily,
    TokenMask,
    compute_block_spans,
    index_character_ngrams,
    index_whole_forms,
    lowercase_forms,
    read_blocks,
)
from analysis.core.features.shapes import ShapeFamily
from corpus.text.document import Text
from corpus.text.errors import InputError
from corpus.text.grouping import sample_evenly
from corpus.text.parallel import map_in_threads

MAX_FIT_BLOCKS = 12_000  # more text hardly changes which features are selected
READ_BLOCKS = 16_000  # blocks that are read together, so that their forms are processed once
WORD_FAMILIES = ("tokens", "bigrams")

type TextSpans = Sequence[Sequence[Span]]  # for each text, its passages


@dataclass(frozen=True)
class BlockBatch:
    """The blocks of some consecutive passages."""

    blocks: Blocks
    passage_sizes: np.ndarray  # in blocks
    counters: dict[str, FeatureCounter]  # by family

    def compute_moments(self, with_rates: bool) -> tuple[csr_array, csr_array]:
        """Return the passages' vectors and, `with_rates`, their WORD_FAMILIES counts per block."""
        vectors, rates = [], [csc_array((len(self.passage_sizes), 0), dtype=np.float32)]
        for name, count_features in self.counters.items():
            counts = count_features(self.blocks)
            if name == "characters":  # a block has a quarter of them, so an array is faster
                roots = np.sqrt(counts.toarray() * self._factors[:, None])
                vectors.append(csc_array(compute_group_means(roots, self._passage_indices)))
                continue
            counts = counts.tocsc()
            counts.sum_duplicates()
            counts.data *= self._factors.take(counts.indices)
            vectors.append(self._average_blocks(counts, np.sqrt(counts.data)))
            if with_rates and name in WORD_FAMILIES:
                rates.append(self._average_blocks(counts, counts.data))
        return hstack(vectors).tocsr(), hstack(rates).tocsr()

    @cached_property
    def _factors(self) -> np.ndarray:
        return (BLOCK_WORDS / np.maximum(self.blocks.word_counts, 1)).astype(np.float32)

    @cached_property
    def _passage_indices(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.passage_sizes), dtype=np.int32), self.passage_sizes)

    def _average_blocks(self, counts: csc_array, values: np.ndarray) -> csc_array:
        """Average `values`, which replace the entries of `counts`, over each passage.

        A passage's entries are adjacent in each column, so merging them needs no matrix product.
        """
        rows = self._passage_indices.take(counts.indices)
        shape = len(self.passage_sizes), counts.shape[1]
        means = csc_array((values, rows, counts.indptr.copy()), shape)
        means.sum_duplicates()
        means.data /= self.passage_sizes.astype(np.float32).take(means.indices)
        return means


@dataclass(frozen=True)
class StyleVectorizer:
    """Columns are ordered by family, and within a family by rank. It references no Text."""

    parts: dict[str, Family]
    words_only: bool
    lowercase: bool = False

    @property
    def labels(self) -> list[str]:
        return [label for family in self.parts.values() for label in family.labels]

    @property
    def families(self) -> np.ndarray:
        """The family name of each column."""
        return np.repeat(list(self.parts), [len(family.labels) for family in self.parts.values()])

    @property
    def weights(self) -> np.ndarray:
        """The factor for each column after z-scoring."""
        weights = []
        for name, family in self.parts.items():
            ranks = np.arange(len(family.labels))
            by_rank = name in WORD_FAMILIES
            weights.append((1 + ranks / 3000) ** -0.5 if by_rank else np.full(len(ranks), 0.5))
        return np.concatenate(weights).astype(np.float32)

    def transform(self, texts: Sequence[Text], spans: TextSpans | None = None) -> csr_array:
        """Return a row for each span of each text or, without `spans`, for each whole text.

        One call for many texts is much faster than a call for each.
        """
        if batches := list(self.iter_batches(texts, spans)):
            return vstack(batches, format="csr")
        return csr_array((0, len(self.families)), dtype=np.float32)

    def iter_batches(self, texts: Sequence[Text], spans: TextSpans | None) -> Iterator[csr_array]:
        """Yield the rows of `transform` for a few passages at a time."""
        return (vectors for vectors, _ in self.iter_moments(texts, spans, with_rates=False))

    def iter_moments(
        self, texts: Sequence[Text], spans: TextSpans | None, with_rates: bool = True
    ) -> Iterator[tuple[csr_array, csr_array]]:
        """Yield `BlockBatch.compute_moments` of each batch, computed on all cores."""
        return map_in_threads(
            lambda batch: batch.compute_moments(with_rates),
            self._iter_block_batches(texts, spans),
            min_buffer_size=READ_BLOCKS // BATCH_BLOCKS,
        )

    def _iter_block_batches(
        self, texts: Sequence[Text], spans: TextSpans | None
    ) -> Iterator[BlockBatch]:
        """Load the tokens in the calling thread, which owns the database connection."""
        for group in _group_texts(texts, spans):
            tokens = ((t.content.get_tokens(), [*chain(*passages)]) for t, passages in group)
            blocks = read_blocks(tokens, self.words_only, self.lowercase, "shapes" in self.parts)
            counters = {name: part.build_counter(blocks) for name, part in self.parts.items()}
            sizes = np.array([len(passage) for _, passages in group for passage in passages])
            offsets = np.cumulative_sum(sizes, include_initial=True)
            starts = np.flatnonzero(np.diff(offsets[:-1] // BATCH_BLOCKS, prepend=-1))
            for start, stop in pairwise([*starts, len(sizes)]):
                batch = blocks.select_range(int(offsets[start]), int(offsets[stop]))
                yield BlockBatch(batch, sizes[start:stop], counters)


@dataclass(frozen=True)
class FrequencyVectorizer(StyleVectorizer):
    """Vectorise whole texts by their word frequencies, which is all that a table gives."""

    @classmethod
    def fit(cls, texts: Sequence[Text], max_count: int) -> Self:
        """Select the most frequent of the words that every frequency table in `texts` lists."""
        rates = [_get_word_rates(text) for text in texts]
        totals = Counter[str]()
        for text_rates in rates:
            totals.update(text_rates)
        tables = [r for text, r in zip(texts, rates, strict=True) if text.counts_only]
        words = [word for word, _ in totals.most_common() if all(word in r for r in tables)]
        if not words:
            raise InputError(
                "The frequency tables have no word in common. Import one table for all texts.",
                code="no_features",
            )
        return cls({"tokens": SubwordFamily(index_whole_forms, words[:max_count])}, True, True)

    def iter_moments(
        self, texts: Sequence[Text], spans: TextSpans | None, with_rates: bool = True
    ) -> Iterator[tuple[csr_array, csr_array]]:
        words = self.labels
        if rates := [[r.get(word, 0) for word in words] for r in map(_get_word_rates, texts)]:
            rows = np.repeat(rates, list(map(len, spans)) if spans else 1, axis=0)
            yield csr_array(np.sqrt(rows), dtype=np.float32), csr_array(rows, dtype=np.float32)


def _get_word_rates(text: Text) -> dict[str, float]:
    counts = text.content.get_counts()
    factor = BLOCK_WORDS / (counts.total or 1)
    return {word: count * factor for word, count in counts.merge_case().items()}


def _group_texts(
    texts: Sequence[Text], spans: TextSpans | None
) -> Iterator[list[tuple[Text, list[list[Span]]]]]:
    """Yield texts with the blocks of each of their passages, about READ_BLOCKS at a time."""
    group, block_count = [], 0
    for index, text in enumerate(texts):
        passages = [(0, text.words)] if spans is None else spans[index]
        if blocks := [compute_block_spans(*passage) for passage in passages]:
            group.append((text, blocks))
            block_count += sum(map(len, blocks))
        if block_count >= READ_BLOCKS or (group and index == len(texts) - 1):
            yield group
            group, block_count = [], 0


def compute_group_means(rows: csr_array, groups: np.ndarray) -> csr_array:
    """Return the mean row of each group. Rows of group -1 are ignored."""
    members = np.flatnonzero(groups >= 0).astype(np.int32)
    sizes = np.bincount(groups[members])
    weights = (1 / sizes[groups[members]]).astype(np.float32)
    cells = groups[members].astype(np.int32), members
    return csr_array((weights, cells), shape=(len(sizes), len(groups))) @ rows


def fit_style_vectorizer(
    texts: Sequence[Text],
    tokens: int = 10_000,
    bigrams: int = 10_000,
    characters: int = 3000,
    masked: int = 3000,
    words_only: bool = False,
    *,
    shapes: int = 0,
    lowercase: bool = False,
    min_blocks: int = 5,
) -> StyleVectorizer:
    """Select up to the given number of features of each family from the training `texts`."""
    if not texts:
        raise InputError("There is no text to select style features from.", code="too_few_texts")
    texts = sample_evenly(texts, MAX_FIT_BLOCKS)
    spans = [compute_block_spans(0, text.words) for text in texts]
    quota = compute_quota(list(map(len, spans)), MAX_FIT_BLOCKS)
    samples = (
        (text.content.get_tokens(), sample_evenly(text_spans, quota))
        for text, text_spans in zip(texts, spans, strict=True)
    )
    blocks = read_blocks(samples, words_only, lowercase, with_gaps=bool(shapes))
    fitters: dict[str, tuple[int, Callable[[Blocks, ColumnLimits], Family]]] = {
        "tokens": (tokens, partial(SubwordFamily.fit, index_whole_forms)),
        "bigrams": (bigrams, partial(BigramFamily.fit, lowercase_forms)),
        "characters": (characters, partial(SubwordFamily.fit, index_character_ngrams)),
        "masked": (masked, _fit_masked_family),
        "shapes": (shapes, ShapeFamily.fit),
    }
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        futures = {
            name: pool.submit(fit_family, blocks, ColumnLimits(max_count, min_blocks))
            for name, (max_count, fit_family) in fitters.items()
            if max_count and blocks.forms
        }
    parts = {name: future.result() for name, future in futures.items() if future.result().labels}
    if not parts:
        raise InputError(
            f"The training texts have {int(blocks.word_counts.sum()):,} words, and no feature "
            f"occurs in {min_blocks} blocks of {BLOCK_WORDS} words. Add more or longer texts.",
            code="text_too_short",
        )
    return StyleVectorizer(parts, words_only, lowercase)


def _fit_masked_family(blocks: Blocks, limits: ColumnLimits) -> Family:
    return BigramFamily.fit(TokenMask.fit(blocks), blocks, limits)


def compute_quota(sizes: Sequence[int], total: int) -> int:
    """Return the largest cap, at least 1, under which the capped `sizes` sum to at most `total`."""
    ordered = np.sort(sizes)
    quotas = (total - np.cumsum(ordered) + ordered) // np.arange(len(ordered), 0, -1)
    return max(1, int(quotas.max()))
