"""Subsampling, windowing and validation for the marker families."""

from dataclasses import replace

import numpy as np

from analysis.core.features.counts import compute_even_spans
from corpus.text.document import InMemoryContent, Text
from corpus.text.errors import InputError
from corpus.text.languages import get_base_code, guess_language

_EXCERPT_WORDS = 1000
WINDOW_SIZE = 50  # words; a sonnet has two


def subsample_text(text: Text, max_words: int = 20_000) -> Text:
    """Reduce `text` to `max_words` in evenly spaced excerpts: similar markers at a fixed cost."""
    if not text.words:
        raise InputError(f"{text.name} has no words to measure. Exclude it.", code="text_too_short")
    if text.words <= max_words:
        return text
    excerpts = text.copy_excerpts(
        compute_even_spans(text.words, _EXCERPT_WORDS, max_words // _EXCERPT_WORDS)
    )
    joined = "\n\n".join(excerpt.content.get_text() for excerpt in excerpts)
    return replace(
        text, content=InMemoryContent(joined, text.language, text.content.rule), words=max_words
    )


def get_lowercase_ids(text: Text) -> tuple[list[str], np.ndarray]:
    """Return the distinct lowercase words, and the text as indices into them."""
    tokens = text.content.get_tokens()
    indices: dict[str, int] = {}
    forms = tokens.forms[: tokens.word_forms]
    form_ids = np.array([indices.setdefault(form.lower(), len(indices)) for form in forms], int)
    return list(indices), form_ids[tokens.word_ids]


def split_windows(sequence: np.ndarray, size: int) -> np.ndarray:
    """Cover `sequence` with slightly overlapping rows of `size` items, or one shorter row.

    Averaging over these rows makes a length-dependent measure independent of text length.
    """
    size = min(size, len(sequence))
    starts = np.linspace(0, len(sequence) - size, -(-len(sequence) // size)).round().astype(int)
    return sequence[starts[:, None] + np.arange(size)]


def count_row_items(rows: np.ndarray) -> np.ndarray:
    """Return the count of each distinct item within each row, concatenated over `rows`."""
    offsets = np.arange(len(rows))[:, None] * (int(rows.max()) + 1)
    return np.unique(rows + offsets, return_counts=True)[1]


def compute_mean(values: np.ndarray | list) -> float:
    """Return the mean of `values`, or 0 if there are none."""
    return float(np.mean(values)) if len(values) else 0.0


def require_english(text: Text, family: str) -> None:
    # Language detection is unreliable on very short texts.
    guess = "" if text.language or text.words < 100 else guess_language(text.content.get_counts())
    if (language := get_base_code(text.language) or guess) not in ("en", ""):
        raise InputError(
            f"The {family} markers are for English, and the language of {text.name} is "
            f"{language!r}. Choose lexical, entropic or syntactic, or correct the work's language.",
            code="unsupported_language",
        )
