"""Select the background authors and their folds, and test whether they suit a text.

Against a background of novels, any two essays score as one author. A text that is an outlier to the
whole background therefore gets no likelihood ratio.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from statistics import median_low

import numpy as np

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.features.blocks import compute_block_spans
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.style import fit_style_vectorizer
from analysis.core.features.word_model import count_words
from analysis.core.verification.passages import (
    Sample,
    extract_middle,
    group_by_author,
    sum_word_counts,
)
from analysis.core.verification.scorer import FrequencyVectorizer
from corpus.text.document import Text
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.genres import normalise_genre
from corpus.text.grouping import sample_evenly
from corpus.text.languages import get_base_code

MIN_AUTHORS = 6
MAX_AUTHORS = 60
_MAX_WORKS, _MIN_WORDS = 300, 2500
_WORDS_PER_AUTHOR, _MAX_SHORT_WORKS = 40_000, 60

WorksByAuthor = dict[str, list[Text]]


@dataclass(frozen=True)
class Fold:
    training: list[Text]
    test_authors: list[str]  # calibration authors absent from `training`


@dataclass(frozen=True)
class Background:
    works: list[Text]  # training data
    calibration: WorksByAuthor  # calibration data
    folds: list[Fold]
    rejection_reason: str  # why no likelihood ratio can be computed; empty if one can


def choose_background(case: Case, context: Context) -> Background:
    for role in ("background", "calibration"):
        if getattr(case, role) and not group_by_author(getattr(case, role)):
            raise InputError(
                f"No work in the {role} corpus has a known author. Add authors to its works, "
                "or choose another corpus.",
                code="too_few_authors",
            )
    calibration = sample_authors(group_by_author(case.calibration), context)
    candidates = group_by_author(case.background or case.known)
    training_authors = sample_authors(
        {a: works for a, works in candidates.items() if a not in calibration}, context
    )
    training_authors, calibration = training_authors or calibration, calibration or training_authors
    works = list_works(training_authors)

    too_few = len(calibration) < MIN_AUTHORS
    # A different-author trial needs two held-out authors. With too few, scores are uncalibrated.
    fold_count = len(calibration) if too_few else int(np.clip(len(calibration) // 4, 2, 4))
    fold_count = max(fold_count, min(len(training_authors), 2))
    folds = []
    for fold in range(fold_count):
        held_out = {*list(training_authors)[fold::fold_count]}
        training = [work for work in works if work.author not in held_out]
        folds.append(Fold(training, list(calibration)[fold::fold_count]))
    role = "calibration" if case.calibration else "background"
    shortfall = ""
    if too_few:
        author_count = format_count(len(calibration), "author")
        shortfall = f"{author_count}, and weighing the evidence takes {MIN_AUTHORS}"
    elif has_too_little_text(works):
        shortfall = (
            f"{format_count(sum_word_counts(works), 'word')}, and a model takes {_MIN_WORDS:,}"
        )
    rejection_reason = (
        f"The {role} is too small: it has {shortfall} or more. Add comparable authors."
    )
    return Background(works, calibration, folds, rejection_reason if shortfall else "")


def has_too_little_text(works: list[Text]) -> bool:
    """Return whether `works` are too short to select features; frequency tables never are."""
    return sum_word_counts(works) < _MIN_WORDS and not any(work.counts_only for work in works)


def sample_authors(authors: WorksByAuthor, context: Context) -> WorksByAuthor:
    """Sample up to `MAX_AUTHORS` authors and their works, preferring those with several works."""
    order = list(authors)
    context.create_rng("background").shuffle(order)
    order.sort(key=lambda author: len({work.unit for work in authors[author]}) < 2)
    sample = {}
    for author in sorted(order[:MAX_AUTHORS]):
        works = authors[author]
        short_work_count = min(
            _WORDS_PER_AUTHOR * len(works) // max(sum_word_counts(works), 1), _MAX_SHORT_WORKS
        )
        sample[author] = sample_evenly(
            works, max(_MAX_WORKS // min(len(order), MAX_AUTHORS), short_work_count, 2)
        )
    return sample


def list_works(authors: WorksByAuthor) -> list[Text]:
    return sorted((work for works in authors.values() for work in works), key=lambda w: w.name)


_VOCABULARY_SIZE, _MIN_MATCHING_AUTHORS = 2000, 3
_FREQUENT_WORD_COUNTS = (100, 500)
BACKGROUND_REMEDY = "Use a background of the same language, genre and period."


def describe_catalogue_mismatch(works: Sequence[Text], background: Sequence[Text]) -> str:
    """Return a reason if too few `background` authors share the language or genre of `works`.

    A blank value matches any other. The result is empty if there is no mismatch.
    """
    min_author_count = min(_MIN_MATCHING_AUTHORS, len({work.author for work in background}))
    for field, normalise in (("language", get_base_code), ("genre", normalise_genre)):
        work_values, background_values = (
            {getattr(work, field) for work in side} for side in (works, background)
        )
        matching = {
            value
            for value in background_values
            if normalise(value) in {"", *map(normalise, work_values)}
        }
        matching_authors = {work.author for work in background if getattr(work, field) in matching}
        if all(work_values) and len(matching_authors) < min_author_count:
            return (
                f"Its {field} is {format_list(sorted(work_values), 3)}, whereas most of the "
                f"background is {format_list(sorted(background_values - matching), 3)}. "
                f"{BACKGROUND_REMEDY}"
            )
    return ""


def select_comparable_authors(
    authors: WorksByAuthor, text: Text, known: Sequence[Text]
) -> list[str]:
    """Return the `authors` with a work of the language and genre of `text`.

    A blank value of `text` defaults to those of the `known` works. Other blanks match any value.
    """
    works = [work for author_works in authors.values() for work in author_works]
    for field, normalise in (("language", get_base_code), ("genre", normalise_genre)):
        sources = [text] if getattr(text, field) else known
        values = {normalise(getattr(source, field)) for source in sources}
        if "" not in values:
            works = [work for work in works if normalise(getattr(work, field)) in {"", *values}]
    return sorted({str(work.author) for work in works})


_COMMON_WORD_COUNT = 1000


class NoveltyDetector:
    def __init__(
        self, authors: WorksByAuthor, context: Context, corpus: Sequence[Text] = ()
    ) -> None:
        settings = FeatureSettings.parse_values({"features": _VOCABULARY_SIZE})
        self._vectorizer = FrequencyVectorizer(list_works(authors), settings, context, corpus)
        self._authors = np.array(list(authors), object)
        self._means = self._compute_proportions([tuple(works) for works in authors.values()])

    @cached_property
    def common_words(self) -> set[str]:
        """The most frequent words, without those that only a minority of authors use."""
        is_shared = (self._means[:, :_COMMON_WORD_COUNT] > 0).mean(axis=0) > 0.5
        return set(compress(self._vectorizer.labels, is_shared))

    def compute_novelty(self, samples: Sequence[Sample], baseline: Sequence[Sample]) -> np.ndarray:
        """Return how much worse each sample fits the background than the `baseline` samples do."""
        baseline_misfits = self._compute_misfits(baseline)
        # The three misfit measures detect different outliers and have different scales.
        pooled = _standardise(self._compute_misfits(samples), baseline_misfits, 0.05).mean(axis=1)
        return _standardise(
            pooled, _standardise(baseline_misfits, baseline_misfits, 0.05).mean(axis=1), 0.7
        )

    def _compute_proportions(self, samples: Sequence[Sample]) -> np.ndarray:
        return self._vectorizer.transform_pooled(samples) / 100

    def _compute_misfits(self, samples: Sequence[Sample]) -> np.ndarray:
        """Return the log out-of-vocabulary rate and log Hellinger distances on frequent words.

        Distances are to the second nearest other author, because the nearest may be the writer.
        """
        proportions = self._compute_proportions(samples)
        is_same_author = (
            np.array([sample[0].author for sample in samples], object)[:, None] == self._authors
        )
        used_by_others = (~is_same_author).astype(float) @ self._means > 0
        misfits = [1.01 - (proportions * used_by_others).sum(axis=1)]
        for size in _FREQUENT_WORD_COUNTS:
            smoothed_means = 0.8 * self._means + 0.2 * self._means.mean(axis=0)
            distances = (
                1 - _compute_roots(proportions, size) @ _compute_roots(smoothed_means, size).T
            )
            misfits.append(np.sort(np.where(is_same_author, 1, distances))[:, 1])
        return np.log(np.maximum(np.column_stack(misfits), 1e-6))


_MAX_STRUCTURE_WORDS, _MAX_BASELINE_PASSAGES, _MAX_KNOWN_PASSAGES = 10_000, 100, 5
_STRUCTURE_TOKEN_COUNT, _AXIS_COUNT, _RECURRING_WORD_COUNT = 300, 3, 5


class StructureDetector:
    """Detect a difference of form by two statistics that word frequencies do not show.

    One is the variance between a passage's blocks on the baseline's main axes of such variance: in
    novels, dialogue against narration. The other is the share of the most repeated words among the
    uncommon ones: in novels, the names of characters. Letters are low on both.
    """

    def __init__(self, baseline: list[Text], common_words: set[str]) -> None:
        self._common_words = common_words
        self._length = min(median_low(text.words for text in baseline), _MAX_STRUCTURE_WORDS)
        passages = self._extract_passages(sample_evenly(baseline, _MAX_BASELINE_PASSAGES))
        self._vectorizer = fit_style_vectorizer(
            passages, _STRUCTURE_TOKEN_COUNT, 0, 0, 0, lowercase=True, min_blocks=1
        )
        # Axes overfit the passages that they are fitted on, so each half of the authors is
        # measured on the axes of the other half.
        authors = list(group_by_author(passages).values())
        halves = [list(chain.from_iterable(authors[start::2])) for start in (0, 1)]
        self._axes = [self._fit_axes(half) for half in reversed(halves)]
        self._baseline = np.vstack(
            list(map(self._compute_statistics, halves, self._axes, strict=True))
        )

    def compute_novelty(self, known: Sequence[Text], questioned: Sequence[Text]) -> float:
        """Return the distance from the baseline of both sides' mean, in standard deviations.

        Works of `known` under half the baseline's length are not comparable, and are ignored.
        """
        long_works = [work for work in known if 2 * work.words >= self._length]
        side_means = [
            self._compute_statistics(self._extract_passages(side), axes).mean(axis=0)
            for side in (sample_evenly(long_works, _MAX_KNOWN_PASSAGES), questioned)
            if side
            for axes in self._axes
        ]
        return float(np.linalg.norm(_standardise(np.mean(side_means, 0), self._baseline, 0.2)))

    def _extract_passages(self, texts: Sequence[Text]) -> list[Text]:
        return [extract_middle(text, self._length) for text in texts]

    def _compute_residuals(self, passages: list[Text]) -> list[np.ndarray]:
        """Return, for each passage, its block vectors minus their mean."""
        spans = [compute_block_spans(0, passage.words) for passage in passages]
        rows = self._vectorizer.transform(passages, spans).toarray()
        boundaries = np.cumsum(list(map(len, spans)))[:-1]
        return [blocks - blocks.mean(axis=0) for blocks in np.split(rows, boundaries)]

    def _fit_axes(self, passages: list[Text]) -> np.ndarray:
        residuals = np.vstack(self._compute_residuals(passages))
        return np.linalg.eigh(residuals.T @ residuals).eigenvectors[:, -_AXIS_COUNT:]

    def _compute_statistics(self, passages: list[Text], axes: np.ndarray) -> np.ndarray:
        rows = []
        for passage, residuals in zip(passages, self._compute_residuals(passages), strict=True):
            variance = np.square(residuals @ axes).sum() / max(len(residuals) - 1, 1)
            counts = sorted(
                count
                for word, count in count_words(passage).items()
                if word not in self._common_words
            )
            recurring_share = (sum(counts[-_RECURRING_WORD_COUNT:]) + 1) / (sum(counts) + 1)
            rows.append([variance + 1e-3, recurring_share])
        return np.log(rows)


def _compute_roots(proportions: np.ndarray, size: int) -> np.ndarray:
    remainder = np.maximum(1 - proportions[:, :size].sum(axis=1), 0)
    return np.sqrt(np.column_stack([proportions[:, :size], remainder]))


def _standardise(values: np.ndarray, baseline: np.ndarray, min_scale: float) -> np.ndarray:
    median = np.median(baseline, axis=0)
    scale = 1.4826 * np.median(abs(baseline - median), axis=0)
    return (values - median) / np.maximum(scale, min_scale)
