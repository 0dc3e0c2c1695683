"""Markers of the distribution of word surprisal under general word frequencies."""

from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np

from corpus.text.datasets import WORDFREQ
from corpus.text.document import Text, detect_language
from corpus.text.errors import InputError
from corpus.text.word_frequencies import load_word_frequencies

# The general lists stop at one word in a million. Any rarer word counts as one in ten million.
UNLISTED_FREQUENCY = 1e-7
SEGMENT_WORDS = 20
# English contractions are listed whole. For the others, wordfreq's tokeniser is a word segmenter.
_WHOLE_WORD_LANGUAGES = ("en", "zh", "ja", "ko")


@cache
def load_general_frequencies(language: str) -> dict[str, float]:
    """Return wordfreq's relative word frequencies, or {} if it does not support `language`."""
    frequencies = load_word_frequencies(language)
    return {word: frequency for word, frequency in frequencies.items() if word[0].isalpha()}


@lru_cache(maxsize=100_000)
def get_general_frequency(word: str, language: str) -> float:
    """Return the relative frequency of `word`, or 0 if it is unlisted.

    wordfreq lists "c'est" as "c" and "est". As in `wordfreq.word_frequency`, the reciprocals of
    the tokens' frequencies add up, so a word is rarer than its rarest token.
    """
    frequencies = load_general_frequencies(language)
    if not frequencies or language in _WHOLE_WORD_LANGUAGES:
        return frequencies.get(word.casefold(), 0.0)
    tokens = WORDFREQ.load_module().lossy_tokenize(word, language)
    if not tokens or any(token not in frequencies for token in tokens):
        return 0.0
    return 1 / sum(1 / frequencies[token] for token in tokens)


def extend_general_frequencies(words: Iterable[str], language: str) -> dict[str, float]:
    """Return the general frequencies, plus the `words` that wordfreq respells or splits."""
    frequencies = load_general_frequencies(language)
    if not frequencies or language in _WHOLE_WORD_LANGUAGES:
        return frequencies
    return frequencies | {
        word: frequency
        for word in words
        if word not in frequencies and (frequency := get_general_frequency(word, language))
    }


def compute_markers(text: Text) -> dict[str, float]:
    language = detect_language([text])
    if not load_general_frequencies(language):
        raise InputError(
            f"There is no general word list for the language of {text.name}. "
            "Set the work's language, or choose another family.",
            code="unsupported_language",
        )
    tokens = text.content.get_tokens()
    ids = tokens.word_ids
    if len(ids) < 2:
        raise InputError(
            f"{text.name} has fewer than 2 words to measure. Exclude it.", code="text_too_short"
        )
    forms = tokens.forms[: tokens.word_forms]
    probabilities = np.array(
        [get_general_frequency(form, language) or UNLISTED_FREQUENCY for form in forms]
    )[ids]
    bits = -np.log2(probabilities)
    segment_means = [
        part.mean() for part in np.array_split(bits, max(len(bits) // SEGMENT_WORDS, 1))
    ]
    markers = {
        "mean surprisal": bits.mean(),
        "surprisal deviation": bits.std(),
        "lower quartile surprisal": np.quantile(bits, 0.25),
        "median surprisal": np.median(bits),
        "upper quartile surprisal": np.quantile(bits, 0.75),
        "surprisal step": np.abs(np.diff(bits)).mean(),
        "surprisal burstiness": np.std(segment_means),
        "words under 7 bits": 100 * np.mean(bits < 7),
        "words of 7 to 11 bits": 100 * np.mean((bits >= 7) & (bits < 11)),
        "words of 11 to 15 bits": 100 * np.mean((bits >= 11) & (bits < 15)),
        "listed words over 15 bits": 100
        * np.mean((bits >= 15) & (probabilities > UNLISTED_FREQUENCY)),
        "unlisted words": 100 * np.mean(probabilities == UNLISTED_FREQUENCY),
    }
    return {name: float(value) for name, value in markers.items()}
