"""The matrix of samples by features, and feature selection.

Only `select_columns` learns from the data, so one table serves every fold and feature count.
"""

from abc import ABC, abstractmethod
from collections import Counter
from functools import cached_property
from importlib import import_module

import numpy as np

from analysis.core.context import Context
from analysis.core.features.counts import (
    CASED_FAMILIES,
    PARSED_FAMILIES,
    SEQUENCES,
    Counts,
    check_lengths,
    compute_even_spans,
    count_features,
)
from analysis.core.features.settings import FeatureSettings
from analysis.core.limits import check_memory
from corpus.text.document import Text, detect_language
from corpus.text.errors import InputError
from corpus.text.language_model.loading import select_language_model
from corpus.text.lemmas import get_lemmatiser
from corpus.text.spelling import respell_words
from corpus.text.words import normalise_text
lazy from corpus.text.languages import get_function_words, get_pronouns


class FeatureTable(ABC):
    def __init__(self, texts: list[Text], text_indices: np.ndarray) -> None:
        self.texts = texts
        self.text_indices = text_indices  # for each row, the index of its text in `texts`

    @cached_property
    def row_texts(self) -> list[Text]:
        return [self.texts[index] for index in self.text_indices.tolist()]

    @cached_property
    def row_names(self) -> list[str]:
        """The text name of each row, numbered if the text has several samples."""
        sample_counts, occurrences, names = Counter(self.row_texts), Counter[Text](), []
        for text in self.row_texts:
            occurrences[text] += 1
            names.append(
                text.name if sample_counts[text] == 1 else f"{text.name} #{occurrences[text]}"
            )
        return names

    @abstractmethod
    def select_columns(self, rows: np.ndarray | None, settings: FeatureSettings) -> np.ndarray:
        """Return the columns selected on `rows` (None for all), most frequent first."""

    @abstractmethod
    def get_values(self, columns: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Return a dense matrix of percentages of each sample's total, or of marker values."""

    @abstractmethod
    def get_labels(self, columns: np.ndarray) -> list[str]: ...


class CountedTable(FeatureTable):
    def __init__(self, texts: list[Text], counts: Counts, joiner: str) -> None:
        super().__init__(texts, counts.text_indices)
        self.counts = counts
        self.joiner = joiner

    def select_columns(self, rows: np.ndarray | None, settings: FeatureSettings) -> np.ndarray:
        """Follow stylo's order: rank by pooled count, cull, drop stop words, then slice."""
        matrix = self.counts.matrix if rows is None else self.counts.matrix[rows]
        pooled = matrix.sum(axis=0)
        usable = pooled > 0
        if settings.culling:
            document_frequencies = np.bincount(matrix.indices, minlength=len(pooled))
            usable &= 100 * document_frequencies >= settings.culling * matrix.shape[0]
        usable &= self._compute_allowed_mask(rows, settings)
        columns = np.flatnonzero(usable)
        if rows is None and self._imported_ranks is not None:
            pooled = -self._imported_ranks
        last_rank = settings.start_rank - 1 + settings.features
        if len(columns) > last_rank:
            columns = columns[
                pooled[columns] >= np.partition(pooled[columns], -last_rank)[-last_rank]
            ]
        order = np.argsort(-pooled[columns], kind="stable")
        columns = columns[order[settings.start_rank - 1 : last_rank]]
        if not len(columns):
            raise InputError(
                "These settings leave no feature to compare. "
                "Lower culling, start_rank or ngram, or check word_list and the texts' language.",
                code="no_features",
            )
        return columns

    @cached_property
    def _imported_ranks(self) -> np.ndarray | None:
        """The feature ranks in the frequency table that all texts were imported from, if any.

        Pooled counts cannot be recovered from its percentages, but its rows are sorted by them.
        """
        if not all(text.counts_only for text in self.texts):
            return None
        forms = self.texts[0].content.get_counts().forms
        if any(text.content.get_counts().forms != forms for text in self.texts):
            return None
        ranked = list(enumerate(forms))[::-1]
        ranks = {form.lower(): rank for rank, form in ranked}
        if any(symbol != symbol.lower() for symbol in self.counts.symbols):
            ranks = {form: rank for rank, form in ranked}
        return np.array(
            [ranks[label] for label in self.get_labels(np.arange(len(self.counts.grams)))]
        )

    def _compute_allowed_mask(
        self, rows: np.ndarray | None, settings: FeatureSettings
    ) -> np.ndarray:
        allowed = np.ones(len(self.counts.grams), bool)
        excluded = {
            word.lower() for word in self._normalise_features(settings.stop_words, settings)
        }
        if settings.word_list:
            requested = self._normalise_features(settings.word_list, settings)
            labels = self.get_labels(np.arange(len(allowed)))
            allowed &= np.array([label in requested for label in labels], bool)
        if settings.family == "function_words" or settings.remove_pronouns:
            text_indices = np.unique(self.text_indices if rows is None else self.text_indices[rows])
            language = detect_language([self.texts[index] for index in text_indices])
            if settings.family == "function_words":
                allowed &= self._match_words(
                    respell_words(get_function_words(language), self._spellings)
                )
            if settings.remove_pronouns and settings.family != "characters":
                excluded |= respell_words(get_pronouns(language), self._spellings)
        return allowed & ~self._match_words(excluded) if excluded else allowed

    @cached_property
    def _spellings(self) -> set[str]:
        return {text.spelling for text in self.texts}

    def _normalise_features(self, features: list[str], settings: FeatureSettings) -> set[str]:
        """Convert a user's `features` to the table's spelling. stylo writes ^ for an apostrophe."""
        forms = [normalise_text(item).replace("’", "'").replace("^", "'") for item in features]
        fold_case = settings.family in CASED_FAMILIES and not settings.keep_case
        return {
            form.lower() if fold_case else form for form in respell_words(forms, self._spellings)
        }

    def _match_words(self, words: set[str] | frozenset[str]) -> np.ndarray:
        """Return a mask of the features that contain any of the lowercase `words`."""
        is_listed = np.array([symbol.lower() in words for symbol in self.counts.symbols], bool)
        return is_listed[self.counts.grams].any(axis=1)

    def get_values(self, columns: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        matrix, totals = self.counts.matrix, self.counts.totals
        if rows is not None:
            matrix, totals = matrix[rows], totals[rows]
        check_memory(3 * 8 * len(totals) * len(columns), "Lower features, or raise sample_size.")
        return 100.0 * matrix[:, columns].toarray() / np.maximum(totals, 1)[:, None]

    def get_labels(self, columns: np.ndarray) -> list[str]:
        grams = self.counts.symbols[self.counts.grams[columns]]
        return [self.joiner.join(gram) for gram in grams.tolist()]


class MarkerTable(FeatureTable):
    def __init__(self, texts: list[Text], markers: list[list[dict[str, float]]]) -> None:
        super().__init__(texts, np.repeat(np.arange(len(texts)), list(map(len, markers))))
        rows = [row for samples in markers for row in samples]
        self.names = list(rows[0])
        self.matrix = np.array([[row[name] for name in self.names] for row in rows], float)

    def select_columns(self, rows: np.ndarray | None, settings: FeatureSettings) -> np.ndarray:
        requested = set(settings.word_list or self.names) - set(settings.stop_words)
        if not requested & set(self.names):
            raise InputError(
                "word_list and stop_words exclude every marker. "
                f"Choose among {', '.join(self.names)}.",
                code="no_features",
            )
        return np.flatnonzero([name in requested for name in self.names])

    def get_values(self, columns: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        return (self.matrix if rows is None else self.matrix[rows])[:, columns]

    def get_labels(self, columns: np.ndarray) -> list[str]:
        return [self.names[column] for column in columns]


def build_feature_table(
    texts: list[Text], settings: FeatureSettings, context: Context
) -> FeatureTable:
    if not texts:
        raise InputError(
            "There is no text to analyse. Import texts, or remove filter conditions.",
            code="too_few_texts",
        )
    check_lengths(texts, settings)
    key_fields = {"family", "ngram", "keep_case", "sampling", "sample_size", "samples"}
    sources = [(text.digest, text.language, _get_annotator(text, settings)) for text in texts]
    key = (settings.model_dump(include=key_fields), context.seed, sources)
    if settings.family not in SEQUENCES:
        markers = context.get_or_compute(
            ("markers", *key), lambda: _compute_sample_markers(texts, settings, context)
        )
        return MarkerTable(texts, markers)
    counts = context.get_or_compute(
        ("counts", *key), lambda: count_features(texts, settings, context)
    )
    return CountedTable(texts, counts, "" if settings.family == "characters" else " ")


def _compute_sample_markers(
    texts: list[Text], settings: FeatureSettings, context: Context
) -> list[list[dict[str, float]]]:
    """Return the markers of each sample of each text."""
    if settings.sampling == "random":
        raise InputError(
            f"family={settings.family} requires running text, but sampling=random draws bags of "
            "words. Use sampling=whole or sampling=consecutive.",
            code="invalid_setting",
        )
    module = import_module(f"analysis.core.features.markers.{settings.family}")
    markers = []
    for index, text in enumerate(texts):
        context.report_progress(index / len(texts) / 2, f"Measuring {settings.family} markers")
        samples = [text]
        if settings.sampling == "consecutive":
            samples = text.copy_excerpts(compute_even_spans(text.words, settings.sample_size))
        markers.append([module.compute_markers(sample) for sample in samples])
    return markers


def _get_annotator(text: Text, settings: FeatureSettings) -> str:
    if settings.family == "lemmas":
        return get_lemmatiser(text)
    if settings.family == "lm_surprisal":
        return select_language_model().key
    is_parsed = settings.family in (*PARSED_FAMILIES, "syntactic")
    return text.content.get_annotator() if is_parsed else ""
