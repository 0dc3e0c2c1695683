"""Markers of word length and lexical diversity."""

import numpy as np

from analysis.core.features.markers.base import (
    WINDOW_SIZE,
    count_row_items,
    get_lowercase_ids,
    split_windows,
    subsample_text,
)
from corpus.text.document import Text
from corpus.text.profile import compute_lexical_profile


def compute_markers(text: Text) -> dict[str, float]:
    text = subsample_text(text)
    counts = text.content.get_counts()
    profile = compute_lexical_profile(counts)
    words, word_ids = get_lowercase_ids(text)
    lengths = np.array([len(word) for word in words])[word_ids]
    windows = split_windows(word_ids, WINDOW_SIZE)
    counts_in_window = count_row_items(windows)
    hapax_fraction = np.mean(counts_in_window == 1)
    is_capitalised = np.array([form[0].isupper() for form in counts.forms])
    markers = {
        "word length": profile["word_length"],
        "word length deviation": lengths.std(),
        "short words": 100 * np.mean(lengths <= 3),
        "long words": profile["long_words"],
        "type-token ratio": len(counts_in_window) / windows.size,
        "hapax legomena": 100 * hapax_fraction,
        "dis legomena": 100 * np.mean(counts_in_window == 2),
        "Yule's K": 10_000
        * (counts_in_window @ (counts_in_window - 1))
        / windows.size
        / windows.shape[1],
        # R is infinite if no word repeats, so assume at least one repetition.
        "Honoré's R": 100
        * np.log(windows.shape[1])
        / max(1 - hapax_fraction, 1 / len(counts_in_window)),
        "capitalised words": 100 * (counts.counts @ is_capitalised) / len(word_ids),
        "words with an apostrophe": 100
        * np.array(["'" in word for word in words])[word_ids].mean(),
    }
    return {name: float(value) for name, value in markers.items()}
