"""Read a batch of texts once, for all the checks."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from corpus.text.batches import compute_bounds, merge_vocabularies, translate_ids
from corpus.text.document import Text

SAMPLE_COUNT, SAMPLE_CHARACTERS = 10, 4_000


@dataclass(frozen=True)
class LoadedBatch:
    """The content of `texts`. A frequency table has counts, but no text and no `word_ids`."""

    texts: list[Text]
    clean_texts: list[str]
    samples: list[str]  # evenly spaced passages of `clean_texts`
    forms: list[str]  # lower-cased, so they may repeat
    # A sparse table: text `text_ids[i]` has `forms[form_ids[i]]` `counts[i]` times.
    text_ids: np.ndarray
    form_ids: np.ndarray
    counts: np.ndarray
    totals: np.ndarray  # by text
    word_ids: np.ndarray  # the index in `forms` of every word of the texts, in order
    word_bounds: np.ndarray  # see `compute_bounds`

    def count_words(self, words: Container[str]) -> np.ndarray:
        """Return how often each text has one of the lower-case `words`."""
        is_listed = np.fromiter(map(words.__contains__, self.forms), bool)
        return np.bincount(self.text_ids, self.counts * is_listed[self.form_ids], len(self.texts))


def load_batch(texts: list[Text]) -> LoadedBatch:
    clean_texts, word_counts, word_ids = [], [], []
    for text in texts:
        tokens = None if text.counts_only else text.content.get_tokens()
        clean_texts.append(text.content.get_text() if tokens else "")
        word_counts.append(tokens.get_counts() if tokens else text.content.get_counts())
        word_ids.append(tokens.word_ids if tokens else np.empty(0, np.int32))
    vocabularies = [item.forms for item in word_counts]
    forms, form_ids = merge_vocabularies(vocabularies)
    form_bounds = compute_bounds(vocabularies)
    return LoadedBatch(
        texts=texts,
        clean_texts=clean_texts,
        samples=list(map(_sample_text, clean_texts)),
        forms=list(map(str.lower, forms)),
        text_ids=np.arange(len(texts)).repeat(np.diff(form_bounds)),
        form_ids=form_ids,
        counts=np.concatenate([item.counts for item in word_counts]),
        totals=np.array([item.total for item in word_counts]),
        word_ids=translate_ids(form_ids, form_bounds, word_ids),
        word_bounds=compute_bounds(word_ids),
    )


def _sample_text(text: str) -> str:
    step = max(len(text) // SAMPLE_COUNT, SAMPLE_CHARACTERS)
    return " ".join(text[start : start + SAMPLE_CHARACTERS] for start in range(0, len(text), step))
