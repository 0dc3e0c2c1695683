"""The verse vectors of the default methods: the frequent features of rhythm, pauses and rhyme.

A block of about 30 verse lines has the square root of each feature's rate, and a passage has the
mean of its blocks. Sounds and end words are left to the lexical models, so that the two kinds of
evidence stay distinct.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from analysis.core.features.blocks import Span, split_span
from analysis.core.features.verse import (
    LEXICAL_PREFIXES,
    LINE,
    PUNCTUATION_PREFIXES,
    extract_line_features,
)
from corpus.text.document import Text, detect_language
from corpus.text.verse.lines import is_verse

LANGUAGES = ("en", "fr")  # those in which the gain was measured
BLOCK_LINES = 30
_MIN_RATE, _MIN_COUNT = 0.01, 5  # per line, and in all
_WORDS_PER_LINE = 12  # a passage with more words per verse line is partly prose


def are_verse_groups(groups: Iterable[Sequence[Text]]) -> bool:
    """Return whether each of `groups`, such as an author's works, is verse in LANGUAGES."""
    return all(is_verse(texts) and detect_language(texts) in LANGUAGES for texts in groups)


@dataclass(frozen=True)
class VerseVectorizer:
    """It references no Text, so that it can be cached."""

    labels: list[str]
    centre: np.ndarray

    @classmethod
    def fit(cls, texts: Sequence[Text], words_only: bool = False) -> Self:
        counts = Counter[str]()
        for features in map(extract_line_features, texts):
            counts.update(dict(zip(features.labels, np.bincount(features.ids), strict=True)))
        excluded = (*LEXICAL_PREFIXES, *PUNCTUATION_PREFIXES * words_only)
        min_count = max(_MIN_RATE * counts.pop(LINE, 0), _MIN_COUNT)
        labels = [k for k, n in counts.items() if n >= min_count and not k.startswith(excluded)]
        uncentred = cls(sorted(labels), np.zeros(len(labels)))
        vectors, fractions = uncentred.transform(texts)
        weights = fractions * [text.words for text in texts]
        return replace(uncentred, centre=weights @ vectors / max(weights.sum(), 1))

    def transform(
        self, texts: Sequence[Text], spans: Sequence[Sequence[Span]] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a centred row for each span of each text, and the fraction of it that is verse.

        A span without verse has a row of zeros.
        """
        columns, width = {label: i for i, label in enumerate(self.labels)}, len(self.labels)
        rows, fractions = [], []
        for index, text in enumerate(texts):
            features = extract_line_features(text)
            label_columns = np.array([columns.get(label, width) for label in features.labels], int)
            for start, stop in [(0, text.words)] if spans is None else spans[index]:
                first, last = np.searchsorted(features.word_indices, [start, stop]).tolist()
                fractions.append(min(_WORDS_PER_LINE * (last - first) / max(stop - start, 1), 1))
                if first == last:
                    rows.append(self.centre)
                    continue
                blocks = split_span(first, last, max(round((last - first) / BLOCK_LINES), 1))
                ids = (features.ids[slice(*features.offsets[[a, b]])] for a, b in blocks)
                counts = np.array([np.bincount(label_columns[i], None, width + 1) for i in ids])
                rows.append(np.sqrt(BLOCK_LINES * counts[:, :-1] / np.diff(blocks)).mean(axis=0))
        return np.reshape(rows, (len(rows), width)) - self.centre, np.array(fractions)
