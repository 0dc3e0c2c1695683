"""The features of the default dating method: frequent tokens and token bigrams.

A text's value is the mean, over blocks of about BLOCK_WORDS, of the square root of the count. Its
expectation does not depend on the text's length. Unlike `StyleVectorizer`, which keeps a row for
each block, this reduces one text at a time, in a fraction of the time and memory.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from analysis.core.features.blocks import BLOCK_WORDS, QUOTATION_MARKS
from analysis.core.features.style import compute_quota
from corpus.text.document import Text
from corpus.text.errors import InputError
from corpus.text.grouping import sample_evenly
from corpus.text.parallel import map_tokens
from corpus.text.words import Tokens

_MAX_SAMPLE_TEXTS, _MAX_SAMPLE_BIGRAMS = 2000, 500_000  # from which the vocabulary is selected
_MIN_TEXTS = 2  # in which a feature must occur
_BIGRAM_TOKENS = 1000  # bigrams consist of this many most frequent tokens
_BIGRAM_WEIGHT, _RANK_SCALE = 0.5, 3000


@dataclass(frozen=True)
class Vocabulary:
    """The columns are `tokens` and then `bigrams`, each by descending frequency."""

    tokens: list[str]
    bigrams: np.ndarray  # shape (2, bigrams): indices into `tokens`
    words_only: bool

    @classmethod
    def fit(
        cls, texts: Sequence[Text], token_count: int, bigram_count: int, words_only: bool
    ) -> Self:
        texts = sample_evenly(texts, _MAX_SAMPLE_TEXTS)
        quota = compute_quota([text.words for text in texts], _MAX_SAMPLE_BIGRAMS)
        form_ids: defaultdict[str, int] = defaultdict(count().__next__)
        samples = []
        for text in texts:
            forms, ids = _normalise_tokens(text.content.get_tokens(), words_only)
            starts = np.arange(0, len(ids) - 1, max(1, text.words // quota))
            sample = ids[np.stack([starts, starts + 1])]
            present = np.flatnonzero(np.bincount(sample.ravel()))
            shared_ids = np.zeros(len(forms), np.int32)
            shared_ids[present] = [form_ids[forms[index]] for index in present.tolist()]
            samples.append(shared_ids[sample])
        selected = _select_frequent([sample.ravel() for sample in samples], token_count)
        if not len(selected):
            raise InputError(
                f"No word occurs in {_MIN_TEXTS} of the known texts. Add more or longer texts.",
                code="text_too_short",
            )
        ranks = np.full(len(form_ids), _BIGRAM_TOKENS)
        ranks[selected] = np.arange(len(selected))
        pairs = (ranks[sample] for sample in samples)
        codes = [[_BIGRAM_TOKENS, 1] @ p[:, p.max(axis=0) < _BIGRAM_TOKENS] for p in pairs]
        bigrams = np.array(np.divmod(_select_frequent(codes, bigram_count), _BIGRAM_TOKENS))
        forms = list(form_ids)
        return cls([forms[index] for index in selected.tolist()], bigrams, words_only)

    @property
    def labels(self) -> list[str]:
        pairs = self.bigrams.T.tolist()
        return [*self.tokens, *(f"{self.tokens[a]} {self.tokens[b]}" for a, b in pairs)]

    @property
    def weights(self) -> np.ndarray:
        """The prior weight of each column: lower for rare features and for bigrams."""
        tokens, bigrams = (
            (1 + np.arange(size) / _RANK_SCALE) ** -0.5
            for size in (len(self.tokens), self.bigrams.shape[1])
        )
        return np.append(tokens, _BIGRAM_WEIGHT * bigrams)

    def transform(self, texts: Sequence[Text]) -> csr_array:
        columns, values = [np.empty(0, np.int32)], [np.empty(0, np.float32)]
        for row in map_tokens(self._compute_row, texts):
            columns.append(np.flatnonzero(row).astype(np.int32))
            values.append(row[columns[-1]].astype(np.float32))
        pointers = np.cumsum([len(part) for part in columns], dtype=np.int32)
        shape = len(texts), len(self.tokens) + self.bigrams.shape[1]
        return csr_array((np.concatenate(values), np.concatenate(columns), pointers), shape)

    @cached_property
    def _token_codes(self) -> dict[str, int]:
        """Each token's code, which is its column + 1. Code 0 is any other token or bigram."""
        return {token: code for code, token in enumerate(self.tokens, start=1)}

    @cached_property
    def _bigram_codes(self) -> np.ndarray:
        """Each bigram's code, indexed by its tokens' codes clipped to _BIGRAM_TOKENS + 1."""
        codes = np.zeros((_BIGRAM_TOKENS + 2,) * 2, np.int16)
        codes[*(self.bigrams + 1)] = len(self.tokens) + 1 + np.arange(self.bigrams.shape[1])
        return codes

    def _compute_row(self, text_tokens: Tokens) -> np.ndarray:
        forms, ids = _normalise_tokens(text_tokens, self.words_only)
        word_count = int(np.count_nonzero(text_tokens.is_word))
        form_codes = np.fromiter(map(self._token_codes.get, forms, repeat(0)), np.int32, len(forms))
        tokens = form_codes.take(ids)
        clipped = np.minimum(tokens, _BIGRAM_TOKENS + 1)
        bigrams = self._bigram_codes.take(clipped[:-1] * (_BIGRAM_TOKENS + 2) + clipped[1:])

        code_count = len(self.tokens) + self.bigrams.shape[1] + 1
        block_count = max(1, round(word_count / BLOCK_WORDS))
        key_type = np.min_scalar_type(max(block_count * code_count, 2**16))
        offsets = np.repeat(
            np.arange(block_count, dtype=key_type) * code_count,
            np.diff(np.arange(block_count + 1) * len(ids) // block_count),
        )
        keys = [offsets + tokens.astype(key_type), offsets[1:] + bigrams.astype(key_type)]
        cells, counts = np.unique(np.concatenate(keys), return_counts=True)
        sums = np.bincount((cells % code_count).astype(np.intp), np.sqrt(counts), code_count)
        return sums[1:] * np.sqrt(BLOCK_WORDS / max(word_count, 1) / block_count)


def _normalise_tokens(tokens: Tokens, words_only: bool) -> tuple[list[str], np.ndarray]:
    """Return the forms, with quotation marks normalised, and each token's index into them."""
    words, marks = tokens.forms[: tokens.word_forms], tokens.forms[tokens.word_forms :]
    if words_only:
        return words, tokens.word_ids
    return words + [QUOTATION_MARKS.get(mark, mark) for mark in marks], tokens.ids


def _select_frequent(samples: Sequence[np.ndarray], max_count: int) -> np.ndarray:
    """Return the codes with the highest sum over `samples` of the root of relative frequency.

    The square root demotes names and topics, which are frequent in only a few texts.
    """
    tallies = [np.unique(sample, return_counts=True) for sample in samples]
    codes = np.concatenate([distinct for distinct, _ in tallies])
    scores = np.bincount(codes, np.concatenate([np.sqrt(n / n.sum()) for _, n in tallies]))
    usable = np.flatnonzero(np.bincount(codes) >= _MIN_TEXTS)
    return usable[np.argsort(-scores[usable].round(9), kind="stable")][:max_count]
