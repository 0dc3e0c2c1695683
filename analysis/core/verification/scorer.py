"""The base classes, settings and feature caches of the verification methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.features.settings import CountedFamily, FeatureSettings
from analysis.core.features.table import CountedTable, build_feature_table
from analysis.core.method import Parameters
from analysis.core.result import Result
from analysis.core.verification.passages import Sample, extract_middle
from corpus.text.document import Text
from corpus.text.grouping import sample_evenly

MIN_WORDS = 50


def create_max_words_field(default: int, source: str) -> Any:
    return Field(
        default, ge=MIN_WORDS, le=10_000_000, description=f"The most words to take from {source}."
    )


def create_known_words_field(default: int) -> Any:
    return create_max_words_field(default, "the author's known works")


def create_questioned_words_field(default: int) -> Any:
    return create_max_words_field(
        default, "a questioned text at a time. A longer one is read in passages"
    )


def create_trials_field(default: int) -> Any:
    return Field(
        default,
        ge=8,
        le=2000,
        description="About how many works to hold out for calibration. Each is compared with "
        "its own author and with others.",
    )


class VerificationSettings(Parameters):
    threshold: float = Field(
        10, ge=2, le=10_000, description="The likelihood ratio, either way, that a verdict needs."
    )
    known_words: int = create_known_words_field(30_000)
    questioned_words: int = create_questioned_words_field(10_000)
    trials: int = create_trials_field(100)


@dataclass(frozen=True)
class Pair:
    known: Sample
    questioned: Text  # has an author only in a calibration trial

    @property
    def author(self) -> str | None:
        return self.known[0].author


@dataclass(frozen=True)
class Example:
    """A question for which a method may report details."""

    name: str
    pair: Pair
    training: list[Text]


Model = Callable[[Sequence[Pair]], np.ndarray]


class Scorer(ABC):
    """A verification method. A pair's score must not depend on any other pair."""

    score_label: ClassVar[str]  # axis title
    min_training_authors: ClassVar[int] = 1
    # If False, `fit` receives every background author, and must exclude a pair's authors itself.
    uses_folds: ClassVar[bool] = True
    # The number of fold models to average for an author absent from all of them.
    ensemble_size: ClassVar[int] = 1

    def __init__(self, case: Case, background: list[Text], settings: Any, context: Context) -> None:
        """All folds share one scorer, so use `background` only to select features."""
        self.case = case
        self.background = background
        self.settings = settings
        self.context = context

    @abstractmethod
    def fit(self, training: list[Text]) -> Model: ...

    def transform_scores(self, scores: np.ndarray) -> np.ndarray:
        """Map `scores` to the scale that is calibrated, where higher favours one author."""
        return scores

    def add_explanation(self, examples: list[Example], result: Result) -> None:  # noqa: B027
        """Add any method-specific tables, charts and warnings to `result`."""


class SampleCache:
    """A bounded cache of values per sample, which computes all misses in one batch."""

    def __init__(
        self, compute: Callable[[list[Sample]], Iterable[Any]], max_size: int = 1000
    ) -> None:
        self._compute, self._max_size = compute, max_size
        self._values: dict[tuple[str, ...], Any] = {}

    def get_many(self, samples: Sequence[Sample]) -> list[Any]:
        keys = [tuple(passage.digest for passage in sample) for sample in samples]
        if len(self._values) > self._max_size:
            self._values = {key: self._values[key] for key in keys if key in self._values}
        if missing := {
            key: s for key, s in zip(keys, samples, strict=True) if key not in self._values
        }:
            self._values.update(zip(missing, self._compute(list(missing.values())), strict=True))
        return [self._values[key] for key in keys]


def deduplicate_items(items: Sequence[Any]) -> tuple[list[Any], np.ndarray]:
    """Return the distinct `items` in order, and each item's index among them."""
    indices: dict[Any, int] = {}
    inverse = [indices.setdefault(item, len(indices)) for item in items]
    return list(indices), np.array(inverse, int)


def copy_feature_field(name: str, default: object = None) -> Any:
    """Copy a field of FeatureSettings, optionally with another `default`."""
    field = copy(FeatureSettings.model_fields[name])
    return field if default is None else Field(default, description=field.description)


def create_features_field(default: int) -> Any:
    return Field(default, ge=2, le=10_000, description="How many of the commonest features to use.")


class CountingSettings(VerificationSettings):
    """FeatureSettings without sampling, which the pipeline controls."""

    known_words: int = create_known_words_field(10_000_000)
    questioned_words: int = create_questioned_words_field(10_000_000)
    family: CountedFamily = copy_feature_field("family")
    features: int = create_features_field(500)
    ngram: int = copy_feature_field("ngram")
    culling: float = copy_feature_field("culling")
    word_list: list[str] = copy_feature_field("word_list")
    stop_words: list[str] = copy_feature_field("stop_words")
    remove_pronouns: bool = copy_feature_field("remove_pronouns")
    keep_case: bool = copy_feature_field("keep_case")

    def build_feature_settings(self) -> FeatureSettings:
        return FeatureSettings.parse_values(
            self.model_dump(include=set(FeatureSettings.model_fields))
        )


class FrequencyVectorizer:
    """Percentages of the background's most frequent features, cached per passage."""

    def __init__(
        self,
        background: list[Text],
        settings: FeatureSettings,
        context: Context,
        corpus: Sequence[Text] = (),
    ) -> None:
        """Select features from `background`.

        If `corpus` is a slightly larger superset, count that instead: its counts are likely cached.
        """
        self._context = context
        self._uses_stored_counts = (
            settings.family in ("words", "function_words") and settings.ngram == 1
        )
        self._settings = settings.model_copy(
            update={"family": "words"} if self._uses_stored_counts else {}
        )
        texts = self.select_countable_texts(background)
        training_texts = set(texts)
        if training_texts <= set(corpus) and len(corpus) <= 1.5 * len(texts):
            texts = list(corpus)
        table = build_feature_table(texts, self._settings, context)
        columns = table.select_columns(
            np.flatnonzero([text in training_texts for text in texts]), settings
        )
        self.labels = table.get_labels(columns)
        rows = table.get_values(columns).astype(np.float32)
        self._rows = dict(zip((text.digest for text in texts), rows, strict=True))

    def select_countable_texts(self, works: list[Text]) -> list[Text]:
        """Return `works` for stored single-word counts, or else a sample that is quick to count."""
        return (
            works
            if self._uses_stored_counts
            else [extract_middle(work, 2000) for work in sample_evenly(works, 100)]
        )

    def transform(self, passages: Sequence[Text]) -> np.ndarray:
        if missing := list({p.digest: p for p in passages if p.digest not in self._rows}.values()):
            self._rows.update(
                zip((p.digest for p in missing), self._count_features(missing), strict=True)
            )
        rows = [self._rows[passage.digest] for passage in passages]
        return np.array(rows, np.float32).reshape(len(passages), len(self.labels))

    def transform_pooled(self, samples: Sequence[Sample]) -> np.ndarray:
        """Return one row per sample, as if its passages were one text."""
        self.transform([passage for sample in samples for passage in sample])
        return np.array(
            [np.average(self.transform(s), 0, [p.words or 1 for p in s]) for s in samples]
        )

    def _count_features(self, passages: list[Text]) -> np.ndarray:
        table = build_feature_table(passages, self._settings, self._context)
        assert isinstance(table, CountedTable)
        labels = table.get_labels(np.arange(len(table.counts.grams)))
        indices = {label: index for index, label in enumerate(labels)}
        columns = np.array([indices.get(label, -1) for label in self.labels])
        rows = np.zeros((len(passages), len(columns)), np.float32)
        rows[:, columns >= 0] = table.get_values(columns[columns >= 0])
        return rows


class CountingScorer(Scorer):
    settings: CountingSettings

    @cached_property
    def vectorizer(self) -> FrequencyVectorizer:
        return FrequencyVectorizer(
            self.background, self.settings.build_feature_settings(), self.context, self.case.texts
        )
