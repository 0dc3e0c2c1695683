"""Word-level evidence of machine writing, from a language model's scores.

Low surprisal alone would flag learners of English, whose words are predictable because they are
common. A machine's words are predictable although they are rare. So the main feature is the gain:
a word's surprisal under general word frequencies, minus its surprisal in context.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import regex

from analysis.core.features.markers.surprisal import get_general_frequency
from corpus.text.language_model.scores import TokenScores

MAX_GENERAL_BITS = 20  # the general word lists stop at one word in a million
COMMON_WORD_BITS, FUNCTION_WORD_BITS = 10, 9
REPETITION_WORDS, REPETITION_DISTANCE = 5, 600  # the model's context is shorter than this distance
TERM_DISTANCE = 350
MEMORISED_WORDS, MEMORISED_BITS = 20, 1
# Independent of a run's word rule, which must not change the calibration.
_WORD = regex.compile(r"[\p{L}\p{M}]+(?:['’][\p{L}\p{M}]+)*|\p{N}+")


@dataclass(frozen=True)
class Evidence:
    """One row per word."""

    spans: np.ndarray  # character offsets
    # Gain, function word surprisal, and entropy minus surprisal: NaN where a word does not count.
    values: np.ndarray
    is_memorised: np.ndarray
    is_prose: np.ndarray  # neither capitalised, nor a number, nor in a repeated phrase

    def __len__(self) -> int:
        return len(self.spans)

    def compute_features(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Return each feature's mean over words `start` to `stop`, or NaN if no word counts."""
        return np.ma.masked_invalid(self.values[start:stop]).mean(axis=0).filled(np.nan)


def find_repeats(items: Iterable[Hashable], max_distance: int) -> np.ndarray:
    """Return whether each item equals one of the `max_distance` items before it."""
    last_indices: dict[Hashable, int] = {}
    repeats = []
    for index, item in enumerate(items):
        repeats.append(item in last_indices and index - last_indices[item] <= max_distance)
        last_indices[item] = index
    return np.array(repeats, bool)


def find_memorised(bits: np.ndarray) -> np.ndarray:
    """Return whether each word is in a run of MEMORISED_WORDS that average under MEMORISED_BITS."""
    if len(bits) < MEMORISED_WORDS:
        return np.zeros(len(bits), bool)
    window = np.ones(MEMORISED_WORDS)
    is_start = np.convolve(bits, window, "valid") < MEMORISED_WORDS * MEMORISED_BITS
    return np.convolve(is_start, window) > 0


def compute_evidence(text: str, scores: TokenScores, language: str = "en") -> Evidence:
    matches = list(_WORD.finditer(text))
    spans = np.array([match.span() for match in matches], int).reshape(-1, 2)
    words = [match[0].lower().replace("’", "'") for match in matches]
    # Alternate ranges hold the punctuation between words, which is dropped.
    bits = scores.sum_by_range(scores.surprisal, spans.ravel())[1::2]
    entropy = scores.sum_by_range(scores.entropy, spans.ravel())[1::2]
    frequencies = np.array([get_general_frequency(word, language) for word in words])
    general_bits = -np.log2(np.maximum(frequencies, 2.0**-MAX_GENERAL_BITS))

    # The model predicts names, repeated phrases and repeated terms well, whoever wrote them.
    phrases = (tuple(words[max(i + 1 - REPETITION_WORDS, 0) : i + 1]) for i in range(len(words)))
    is_new = ~find_repeats(phrases, REPETITION_DISTANCE)
    is_prose = is_new & np.array(
        [m[0][0].isalpha() and m[0] == m[0].lower() for m in matches], bool
    )
    is_repeated_term = find_repeats(words, TERM_DISTANCE) & (general_bits >= COMMON_WORD_BITS)
    columns = (
        np.where(is_prose & ~is_repeated_term, general_bits - bits, np.nan),
        np.where(is_prose & (general_bits < FUNCTION_WORD_BITS), bits, np.nan),
        np.where(is_new, entropy - bits, np.nan),
    )
    is_memorised = np.zeros(len(words), bool)
    is_memorised[is_new] = find_memorised(bits[is_new])
    values = np.column_stack(columns)
    values[is_memorised] = np.nan
    return Evidence(spans, values, is_memorised, is_prose)
