"""Symbol sequences of the counted feature families, and their n-gram counts per sample."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from analysis.core.context import Context
from analysis.core.features.settings import FeatureSettings
from analysis.core.limits import check_memory
from corpus.text.batches import compute_bounds
from corpus.text.document import Text, detect_language
from corpus.text.errors import InputError, format_count
from corpus.text.grouping import sample_evenly
from corpus.text.lemmas import find_lemmas, get_dictionary_language
from corpus.text.spelling import respell_text, respell_words
lazy from analysis.core.features.verse import LINE, extract_line_features
lazy from corpus.text.languages import FUNCTION_WORD_LANGUAGES, get_function_words


@dataclass(frozen=True)
class Symbols:
    """Item i is `labels[ids[i]]` and belongs to word `word_indices[i]`. Labels may repeat."""

    labels: list[str]
    ids: np.ndarray
    word_indices: np.ndarray


def extract_words(text: Text) -> Symbols:
    tokens = text.content.get_tokens()
    ids = tokens.word_ids
    return Symbols(tokens.forms[: tokens.word_forms], ids, np.arange(len(ids)))


def extract_characters(text: Text) -> Symbols:
    """Return the characters of the words, with one space between words, as in stylo."""
    words = extract_words(text)
    joined = " ".join(np.array(words.labels, object)[words.ids].tolist())
    codes = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
    is_present = np.bincount(codes) > 0
    labels = [chr(code) for code in np.flatnonzero(is_present).tolist()]
    return Symbols(labels, (np.cumsum(is_present) - 1)[codes], np.cumsum(codes == ord(" ")))


def extract_punctuation(text: Text) -> Symbols:
    """Return the punctuation, with each word as the symbol "word", so that rates are per token."""
    tokens = text.content.get_tokens()
    labels = ["word"] * tokens.word_forms + tokens.forms[tokens.word_forms :]
    return Symbols(labels, tokens.ids, np.maximum(np.cumsum(tokens.is_word) - 1, 0))


def _align_to_words(text: Text, labels: list[str], ids: np.ndarray, starts: np.ndarray) -> Symbols:
    tokens = text.content.get_tokens()
    word_indices = np.searchsorted(tokens.starts[tokens.is_word], starts, side="right") - 1
    return Symbols(labels, ids, np.maximum(word_indices, 0))


def _create_extractor(name: str, excluded_tags: tuple[str, ...] = ()) -> Callable[[Text], Symbols]:
    def extract_column(text: Text) -> Symbols:
        annotation = text.content.get_annotation()
        ids, strings = getattr(annotation, name), np.array(annotation.strings, object)
        selected = ~np.isin(strings, excluded_tags)[annotation.pos] & (strings != "")[ids]
        return _align_to_words(text, annotation.strings, ids[selected], annotation.starts[selected])

    return extract_column


def extract_lemmas(text: Text) -> Symbols:
    if language := get_dictionary_language(text):
        lemmas = extract_words(text)
        lemmas = replace(lemmas, labels=find_lemmas(lemmas.labels, language))
    else:
        lemmas = _create_extractor("lemma", excluded_tags=("PUNCT", "SYM"))(text)
    return replace(lemmas, labels=[respell_text(label, text.spelling) for label in lemmas.labels])


_CONTENT_TAGS = ("NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM", "SYM", "X")


def extract_masked_words(text: Text) -> Symbols:
    """Return the tokens, with each content word replaced by its part-of-speech tag."""
    annotation, clean_text = text.content.get_annotation(), text.content.get_text()
    language = detect_language([text])
    # Without a function word list, the tags alone decide, and mask adverbs such as "very".
    function_words = respell_words(
        get_function_words(language) if language in FUNCTION_WORD_LANGUAGES else (), [text.spelling]
    )
    labels: dict[str, int] = {}
    ids = []
    columns = annotation.starts.tolist(), annotation.lengths.tolist(), annotation.pos.tolist()
    for start, length, pos in zip(*columns, strict=True):
        form, tag = (
            clean_text[start : start + length].lower().replace("’", "'"),
            annotation.strings[pos],
        )
        label = tag if tag in _CONTENT_TAGS and form not in function_words else form
        ids.append(labels.setdefault(label, len(labels)))
    return _align_to_words(text, list(labels), np.array(ids, np.int64), annotation.starts)


def extract_verse(text: Text) -> Symbols:
    """Return the features of each verse line, which all belong to its first word."""
    features = extract_line_features(text)
    word_indices = np.repeat(features.word_indices, np.diff(features.offsets))
    return Symbols(features.labels, features.ids.astype(np.int32), word_indices)


SEQUENCES: dict[str, Callable[[Text], Symbols]] = {
    "words": extract_words,
    "function_words": extract_words,
    "characters": extract_characters,
    "punctuation": extract_punctuation,
    "masked": extract_masked_words,
    "lemmas": extract_lemmas,
    "pos": _create_extractor("pos"),
    "dependencies": _create_extractor("dependency"),
    "morphology": _create_extractor("morphology"),
    "verse": extract_verse,
}
PARSED_FAMILIES = ("masked", "lemmas", "pos", "dependencies", "morphology")
# The families whose letter case comes from the text, not from a tag name.
CASED_FAMILIES = ("words", "function_words", "characters", "lemmas")


def compute_even_spans(
    word_count: int, size: int, max_count: int | None = None
) -> list[tuple[int, int]]:
    """Return disjoint spans of `size` words, evenly spaced if more than `max_count` fit."""
    span_count = word_count // size
    starts = sample_evenly(range(0, span_count * size, size), max_count or span_count)
    return [(start, start + size) for start in starts]


def count_samples(texts: list[Text], settings: FeatureSettings) -> int:
    if settings.sampling == "consecutive":
        return sum(text.words // settings.sample_size for text in texts)
    return len(texts) * (settings.samples if settings.sampling == "random" else 1)


def check_lengths(texts: list[Text], settings: FeatureSettings) -> None:
    short_texts = [text for text in texts if text.words < settings.sample_size]
    if settings.sampling != "whole" and short_texts:
        shortest, other_count = min(short_texts, key=lambda text: text.words), len(short_texts) - 1
        others = f" The same applies to {format_count(other_count, 'other text')}."
        raise InputError(
            f"{shortest.name} has {format_count(shortest.words, 'word')}, fewer than "
            f"sample_size={settings.sample_size}.{others if other_count else ''} "
            "Lower sample_size, or use sampling=whole.",
            code="text_too_short",
        )


def select_sample_items(
    text: Text, word_indices: np.ndarray, settings: FeatureSettings, context: Context
) -> list[slice | np.ndarray]:
    """Return the item indices of each sample. `word_indices` maps each item to its word."""
    if settings.sampling == "whole":
        return [slice(None)]
    if settings.sampling == "consecutive":
        edges = np.searchsorted(word_indices, compute_even_spans(text.words, settings.sample_size))
        return [slice(start, stop) for start, stop in edges.tolist()]
    rng = context.create_rng("samples", text.digest)
    start_indices = np.searchsorted(word_indices, np.arange(text.words + 1))
    samples: list[slice | np.ndarray] = []
    for _ in range(settings.samples):
        sampled = rng.choice(text.words, settings.sample_size, replace=False)
        sizes = start_indices[sampled + 1] - start_indices[sampled]
        samples.append(
            np.repeat(start_indices[sampled + 1] - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        )
    return samples


@dataclass(frozen=True)
class Counts:
    """A sparse matrix of samples by features, where feature j is `symbols[grams[j]]`.

    Features are in alphabetical order, so that ties in frequency are broken deterministically.
    """

    matrix: csr_array
    totals: np.ndarray  # the item count of each sample
    text_indices: np.ndarray  # the text index of each sample
    symbols: np.ndarray
    grams: np.ndarray


def count_features(texts: list[Text], settings: FeatureSettings, context: Context) -> Counts:
    label_ids: defaultdict[str, int] = defaultdict(count().__next__)
    grams, sample_counts, totals, text_indices = [], [], [], []
    entry_count, words_read, total_words = 0, 0, sum(max(text.words, 1) for text in texts)
    for text_index, text in enumerate(texts):
        context.report_progress(text_index / len(texts) / 2, "Counting features")
        labels, samples = _count_text_ngrams(text, settings, context)
        global_ids = np.fromiter(map(label_ids.__getitem__, labels), np.int32, len(labels))
        for local_grams, counts, total in samples:
            grams.append(global_ids[local_grams])
            sample_counts.append(
                counts.astype(np.float64 if counts.dtype.kind == "f" else np.int32)
            )
            totals.append(total)
            text_indices.append(text_index)
            entry_count += len(counts)
        words_read += max(text.words, 1)
        # Extrapolate once 1% of the words is read. Merging needs several temporary copies.
        if 100 * words_read >= total_words and text_index % 10 == 0:
            required_bytes = entry_count / words_read * total_words * (40 + 8 * settings.ngram)
            check_memory(required_bytes, "Lower ngram, or use fewer works or samples.")

    fold_case = settings.family in CASED_FAMILIES and not settings.keep_case
    folded = [label.lower() for label in label_ids] if fold_case else list(label_ids)
    indices = {label: index for index, label in enumerate(sorted(set(folded)))}
    renumbered = np.array([indices[label] for label in folded], np.int32)
    unique_grams, columns = find_unique_rows(renumbered[np.concatenate(grams)])
    row_offsets = compute_bounds(sample_counts)
    matrix = csr_array(
        (np.concatenate(sample_counts), columns, row_offsets),
        shape=(len(totals), len(unique_grams)),
    )
    matrix.sum_duplicates()
    symbols = np.array(list(indices), object)
    return Counts(matrix, np.array(totals, float), np.array(text_indices), symbols, unique_grams)


def _count_text_ngrams(
    text: Text, settings: FeatureSettings, context: Context
) -> tuple[list[str], list[tuple[np.ndarray, np.ndarray, float]]]:
    """Return the labels of `text`, and each sample's n-grams, their counts and its total."""
    extract_symbols, n = SEQUENCES[settings.family], settings.ngram
    if extract_symbols is extract_words and n == 1 and settings.sampling == "whole":
        stored = text.content.get_counts()
        observed = np.flatnonzero(stored.counts)
        return stored.forms, [(observed[:, None], stored.counts[observed], stored.total)]

    sequence = extract_symbols(text)
    length = max(len(sequence.ids) - n + 1, 0)
    grams, ids = find_unique_rows(
        np.stack([sequence.ids[i : i + length] for i in range(n)], axis=1)
    )
    samples = []
    for item_indices in select_sample_items(
        text, sequence.word_indices[:length], settings, context
    ):
        observed, counts = np.unique(ids[item_indices], return_counts=True)
        samples.append((grams[observed], counts, float(counts.sum())))
    if extract_symbols is extract_verse:
        samples = [_count_per_line(text, sequence.labels, *sample[:2]) for sample in samples]
    return sequence.labels, samples


def _count_per_line(
    text: Text, labels: list[str], grams: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Make the number of lines the sample's total, so that rates are per 100 lines."""
    if not len(grams):
        raise InputError(
            f"family=verse found no verse in {text.name}, or in one of its samples. "
            "Leave it out, use longer samples, or choose another family.",
            code="no_verse",
        )
    is_line = grams[:, 0] == labels.index(LINE)
    return grams[~is_line], counts[~is_line], float(counts[is_line].sum())


def find_unique_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(rows, axis=0, return_inverse=True)` for small integers, many times faster."""
    base = int(rows.max(initial=0)) + 1
    codes, upper_bound = rows[:, 0].astype(np.int64), base
    for column in rows.T[1:]:
        if upper_bound * base >= 2**62:
            codes, upper_bound = _rank_codes(codes, upper_bound)
        codes, upper_bound = codes * base + column, upper_bound * base
    ids, unique_count = _rank_codes(codes, upper_bound)
    row_indices = np.empty(unique_count, np.int64)
    row_indices[ids] = np.arange(len(ids))
    return rows[row_indices], ids


def _rank_codes(codes: np.ndarray, upper_bound: int) -> tuple[np.ndarray, int]:
    """Return the dense rank of each of `codes`, and the number of distinct codes."""
    if upper_bound > 4 * len(codes):
        distinct, ranks = np.unique(codes, return_inverse=True)
        return ranks, len(distinct)
    is_present = np.zeros(upper_bound, bool)
    is_present[codes] = True
    return (np.cumsum(is_present) - 1)[codes], int(is_present.sum())
