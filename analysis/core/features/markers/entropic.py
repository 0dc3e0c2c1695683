"""Entropy markers of words and letters, in bits."""

import zlib

import numpy as np

from analysis.core.features.counts import extract_characters
from analysis.core.features.markers.base import (
    WINDOW_SIZE,
    count_row_items,
    get_lowercase_ids,
    split_windows,
    subsample_text,
)
from corpus.text.document import Text

_LETTER_WINDOW_SIZE = 5 * WINDOW_SIZE


def compute_markers(text: Text) -> dict[str, float]:
    text = subsample_text(text)
    forms, words = get_lowercase_ids(text)
    characters = extract_characters(text)
    letters = np.unique([c.lower() for c in characters.labels], return_inverse=True)[1][
        characters.ids
    ]
    lengths = np.array([len(form) for form in forms])[words]
    word_rows, letter_rows = (
        split_windows(words, WINDOW_SIZE),
        split_windows(letters, _LETTER_WINDOW_SIZE),
    )
    compressed_sizes = [
        len(zlib.compress(row.tobytes(), wbits=-zlib.MAX_WBITS))
        for row in letter_rows.astype(np.min_scalar_type(letters.max()))
    ]
    return {
        "word entropy": _compute_entropy(word_rows),
        "conditional word entropy": _compute_conditional_entropy(word_rows),
        "word length entropy": _compute_entropy(split_windows(lengths, WINDOW_SIZE)),
        "letter entropy": _compute_entropy(letter_rows),
        "conditional letter entropy": _compute_conditional_entropy(letter_rows),
        "letter collision entropy": _compute_collision_entropy(letters),
        "letter pair collision entropy": _compute_collision_entropy(_encode_bigrams(letters)),
        "compressed bits per letter": 8 * sum(compressed_sizes) / letter_rows.size,
    }


def _compute_entropy(rows: np.ndarray) -> float:
    """Return the mean Shannon entropy of `rows`."""
    proportions = count_row_items(rows) / rows.shape[1]
    return float(proportions @ np.log2(1 / proportions) / len(rows))


def _encode_bigrams(sequence: np.ndarray) -> np.ndarray:
    return sequence[..., :-1] * (int(sequence.max()) + 1) + sequence[..., 1:]


def _compute_conditional_entropy(rows: np.ndarray) -> float:
    """Return the entropy of an item given its predecessor."""
    if rows.shape[1] < 2:
        return 0.0
    return max(_compute_entropy(_encode_bigrams(rows)) - _compute_entropy(rows[:, :-1]), 0)


def _compute_collision_entropy(sequence: np.ndarray) -> float:
    """Return −log₂ of the probability that two items are equal: unbiased without windows."""
    counts = np.unique(sequence, return_counts=True)[1]
    return float(
        np.log2(max(len(sequence) * (len(sequence) - 1), 2) / max(int(counts @ (counts - 1)), 2))
    )
