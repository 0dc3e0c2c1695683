"""Date estimates from the held-out errors on comparable texts.

A questioned text's panel is the held-out texts of its genre and length. Errors depend on length, so
long works contribute excerpts, which are predicted but never trained on. A text that is an outlier
to its panel gets a wider interval or no date.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import Literal

import numpy as np
from scipy.special import gammaln

from analysis.core.context import Context
from analysis.core.dating.chronology import Chronology, get_genre
from analysis.core.dating.posterior import ErrorModel, YearDistribution, build_prior
from analysis.core.dating.validation import FoldPredictions, compute_errors
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import build_feature_table
from corpus.text.document import Text
from corpus.text.grouping import sample_evenly

Reason = Literal[
    "no_skill",
    "too_short",
    "other_author",
    "unlike",
    "no_skill_for_its_kind",
    "other_genre",
    "unusual",
]
# Reasons that double the scale of the errors but still allow a date.
WIDENING_NOTES = {
    "other_genre": " No known work is of its genre, so the margin of error is doubled.",
    "unusual": " It is unusual among the known works, so the margin of error is doubled.",
}
MIN_WORDS = 20


@dataclass(frozen=True)
class DateEstimate:
    text: Text
    year: float
    earliest: int | None  # None is an open end
    latest: int | None
    reason: Reason | None = None  # why the date is withheld or the interval widened
    distribution: YearDistribution | None = None  # of a datable text

    @property
    def datable(self) -> bool:
        return self.reason is None or self.reason in WIDENING_NOTES

    @property
    def error(self) -> float | None:
        """The distance in years from the estimate to the text's recorded date, if any."""
        first, last = self.text.date or (None, None)
        distances = [first - self.year] if first is not None else []
        distances += [self.year - last] if last is not None else []
        return round(max(0.0, *distances), 1) if distances else None

    @property
    def covered(self) -> bool:
        """Whether the interval overlaps the text's recorded date."""
        first, last = self.text.date or (None, None)
        pairs = (self.earliest, last), (first, self.latest)
        return all(a is None or b is None or a <= b for a, b in pairs)


MIN_GENRE_WORKS = 9  # fewer cannot measure the errors of a genre
_TARGET_PANEL_SIZE, _MAX_PANEL_SIZE = 40, 200
_LENGTH_STEP = 1.5
_SATURATION_WORDS = 25_000  # more words barely reduce the error

PanelKey = tuple[str | None, int]  # genre (None for any) and length


@dataclass(frozen=True)
class Panel:
    indices: np.ndarray  # into the known works followed by their excerpts
    works: np.ndarray  # each member's source work


@dataclass(frozen=True)
class Panels:
    excerpts: list[Text]
    sources: np.ndarray  # source work index of each work, then of each excerpt
    by_key: dict[PanelKey, Panel]
    keys: list[PanelKey]  # one per questioned text


def choose_panels(
    known: Sequence[Text], questioned: Sequence[Text], chronology: Chronology, min_words: int
) -> Panels:
    """`min_words` is the shortest text that the method can date."""
    precise_indices = np.flatnonzero(chronology.is_precise)
    precise_indices = precise_indices[np.argsort(chronology.years[precise_indices], kind="stable")]
    genres = np.array([get_genre(text) for text in known], object)
    word_counts = np.array([text.words for text in known])
    names, genre_counts = np.unique(genres[precise_indices], return_counts=True)
    common_genres = set(names[genre_counts >= MIN_GENRE_WORKS].tolist()) - {""}
    keys = [
        (
            get_genre(text) if get_genre(text) in common_genres else None,
            max(_round_length(text.words), min_words),
        )
        for text in questioned
    ]

    members: dict[PanelKey, list[tuple[int, tuple[int, int] | None]]] = {}
    spans: dict[int, set[tuple[int, int]]] = {}
    for genre, length in dict.fromkeys(keys):
        works = _select_comparable_works(
            precise_indices if genre is None else precise_indices[genres[precise_indices] == genre],
            word_counts,
            length,
        )
        excerpts_per_work = min(4, max(1, 2 * _TARGET_PANEL_SIZE // len(works)))
        members[genre, length] = [
            (w, s)
            for w in works
            for s in _compute_excerpt_spans(int(word_counts[w]), length, excerpts_per_work)
        ]
        for work, span in members[genre, length]:
            if span:
                spans.setdefault(work, set()).add(span)

    excerpts: list[Text] = []
    indices: dict[tuple[int, tuple[int, int] | None], int] = {}
    for work, work_spans in sorted(spans.items()):
        indices |= {
            (work, s): len(known) + len(excerpts) + i for i, s in enumerate(sorted(work_spans))
        }
        excerpts += known[work].copy_excerpts(sorted(work_spans))
    sources = np.array([*range(len(known)), *(work for work, _ in indices)])
    panel_indices = {
        key: np.array([indices.get(member, member[0]) for member in panel_members])
        for key, panel_members in members.items()
    }
    return Panels(
        excerpts, sources, {k: Panel(t, sources[t]) for k, t in panel_indices.items()}, keys
    )


def _round_length(word_count: int) -> int:
    """Round down to a power of `_LENGTH_STEP`, so that questioned texts share panels."""
    steps = np.log(np.clip(word_count, 1, 2 * _SATURATION_WORDS)) // np.log(_LENGTH_STEP)
    return int(_LENGTH_STEP**steps)


def _select_comparable_works(works: np.ndarray, word_counts: np.ndarray, length: int) -> list[int]:
    """Sample, evenly by year, the `works` of at least half `length`, or else the longest."""
    min_words = min(length / 2, np.sort(word_counts[works])[-_TARGET_PANEL_SIZE:][0])
    if word_counts[works].max() >= length / 2:
        # Exclude far shorter works even if few remain, as with novels among letters.
        min_words = max(
            min_words, min(length / 10, np.sort(word_counts[works])[-MIN_GENRE_WORKS:][0])
        )
    return sample_evenly(works[word_counts[works] >= min_words].tolist(), _MAX_PANEL_SIZE)


def _compute_excerpt_spans(
    word_count: int, length: int, max_spans: int
) -> list[tuple[int, int] | None]:
    """Return spans centred in equal parts of a work, or [None] to use it whole."""
    if length >= _SATURATION_WORDS or word_count <= _LENGTH_STEP * length:
        return [None]
    part_count = min(max_spans, word_count // length)
    starts = [
        int(word_count * (2 * part + 1) // (2 * part_count) - length // 2)
        for part in range(part_count)
    ]
    return [(start, start + length) for start in starts]


_COMMON_WORDS = FeatureSettings.parse_values({"features": 100})
# Novelty is 0 at a panel's median and 1 at its 95th percentile.
WIDEN_NOVELTY, REJECT_NOVELTY = 1.25, 3.0


@dataclass(frozen=True)
class WordFrequencies:
    """Square roots of the relative frequencies of the most frequent words, one row per text."""

    roots: np.ndarray
    word_counts: np.ndarray

    def __getitem__(self, texts: np.ndarray | list[int]) -> WordFrequencies:
        return WordFrequencies(self.roots[texts], self.word_counts[texts])


def compute_word_frequencies(
    texts: Sequence[Text], known_count: int, context: Context
) -> WordFrequencies:
    """Select the vocabulary from the first `known_count` of `texts`."""
    table = build_feature_table(list(texts), _COMMON_WORDS, context)
    percentages = table.get_values(table.select_columns(np.arange(known_count), _COMMON_WORDS))
    return WordFrequencies(
        np.sqrt(percentages / 100), np.array([max(text.words, 1) for text in texts])
    )


def compute_novelty(
    questioned: WordFrequencies, panel: WordFrequencies, folds: np.ndarray
) -> np.ndarray:
    """Return the larger of each text's two distances to `panel`, scaled by held-out members'."""
    if len(np.unique(folds)) < 2:
        return np.zeros(len(questioned.word_counts))
    member_distances = np.hstack(
        [_compute_distances(panel[folds == f], panel[folds != f]) for f in np.unique(folds)]
    )
    median, upper_quantile = np.quantile(
        member_distances, [0.5, 0.95], axis=1, keepdims=True, method="higher"
    )
    return (
        (_compute_distances(questioned, panel) - median) / np.maximum(upper_quantile - median, 1e-9)
    ).max(axis=0)


def _compute_distances(questioned: WordFrequencies, panel: WordFrequencies) -> np.ndarray:
    """Return the Hellinger and Mahalanobis distances from each questioned text to `panel`.

    Hellinger, corrected for sampling noise at the text's length, detects another genre. Mahalanobis
    discounts the panel's covariance, and so detects another author.
    """
    proportions = np.mean(panel.roots**2, axis=0)
    sampling_noise = (
        _compute_root_error(questioned.word_counts[:, None] * proportions).sum(axis=1)
        / questioned.word_counts
    )
    hellinger = ((questioned.roots - np.sqrt(proportions)) ** 2).sum(axis=1) - sampling_noise

    centre, variances = panel.roots.mean(axis=0), panel.roots.var(axis=0)
    scale = np.sqrt(variances + 0.1 * variances.mean() + 1e-12)
    members, z = (panel.roots - centre) / scale, (questioned.roots - centre) / scale
    covariance = members.T @ members / len(members) + 0.5 * np.eye(len(centre))
    return np.array([hellinger, (z * np.linalg.solve(covariance, z.T).T).sum(axis=1)])


def _compute_root_error(expected: np.ndarray) -> np.ndarray:
    """Return E[(√X − √λ)²] for X ~ Poisson(λ = `expected`), which converges to 1/4."""
    means, counts = np.geomspace(1e-3, 30, 60)[:, None], np.arange(80)
    probabilities = np.exp(counts * np.log(means) - means - gammaln(counts + 1))
    errors = (probabilities * (np.sqrt(counts) - np.sqrt(means)) ** 2).sum(axis=1)
    return np.interp(expected, means[:, 0], errors)


_MAX_LENGTH_RATIO = 10  # relative to the longest known text
# A text of unrecorded genre that is this much shorter than every known one may be of another.
_MIN_LENGTH_RATIO = 1 / 20


def build_estimates(
    texts: Sequence[Text],
    years: np.ndarray,
    is_skilful: bool,
    panels: Panels,
    predictions: FoldPredictions,
    chronology: Chronology,
    frequencies: WordFrequencies,
) -> list[DateEstimate]:
    """`texts` are the known works, their excerpts and the questioned texts, in that order.

    `years` are the point estimates for the questioned texts.
    """
    known, tested_count, span = (
        texts[: len(chronology.years)],
        len(predictions.folds),
        chronology.span,
    )
    genres, max_word_count = {get_genre(text) for text in known}, max(text.words for text in known)
    min_word_count = min(text.words for text in known)
    mean = round(float(chronology.years.mean()), 1)
    prior, widths = build_prior(chronology), chronology.highs - chronology.lows
    estimates = {}
    for key, panel in panels.by_key.items():
        panel_years = chronology.years[panel.works]
        beats_baseline = compute_errors(predictions, panel.indices, panel_years).beats_baseline
        error_model = ErrorModel.fit(
            panel_years,
            widths[panel.works],
            predictions.estimates[panel.indices],
            len(np.unique(panel.works)),
        )
        indices = np.flatnonzero([other == key for other in panels.keys])
        novelties = compute_novelty(
            frequencies[tested_count + indices],
            frequencies[panel.indices],
            predictions.folds[panel.indices],
        )
        for index, novelty in zip(indices.tolist(), novelties.tolist(), strict=True):
            text, year = texts[tested_count + index], round(float(years[index]), 1)
            conditions: dict[Reason, bool] = {
                "no_skill": not is_skilful,
                "too_short": text.words < MIN_WORDS,
                "other_author": not chronology.is_pooled
                and text.author not in (None, known[0].author),
                "unlike": novelty > REJECT_NOVELTY,
                "no_skill_for_its_kind": not beats_baseline,
                "other_genre": "" not in genres and get_genre(text) not in {"", *genres},
                "unusual": novelty > WIDEN_NOVELTY
                or text.words > _MAX_LENGTH_RATIO * max_word_count
                or (
                    get_genre(text) not in genres - {""}
                    and text.words < _MIN_LENGTH_RATIO * min_word_count
                ),
            }
            reason = next((name for name, applies in conditions.items() if applies), None)
            if reason in ("other_author", "unlike"):
                estimate = DateEstimate(text, float(np.clip(year, *span)), None, None, reason)
            elif reason is None or reason in WIDENING_NOTES:
                posterior = error_model.compute_posterior(year, prior, 2 if reason else 1)
                estimate = _build_interval_estimate(text, year, posterior, reason)
            else:
                estimate = DateEstimate(text, mean, *span, reason=reason)
            estimates[index] = estimate
    return [estimates[index] for index in sorted(estimates)]


def _build_interval_estimate(
    text: Text, year: float, posterior: YearDistribution, reason: Reason | None
) -> DateEstimate:
    """Return the estimate with the interval of `posterior`, extended to contain `year`."""
    low, high = posterior.compute_interval()
    earliest = None if low is None else min(low, floor(year))
    latest = None if high is None else max(high, ceil(year))
    return DateEstimate(text, year, earliest, latest, reason, posterior)
