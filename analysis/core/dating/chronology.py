"""The date ranges of the training works, and their grouping into folds and yearly composites."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr

from corpus.text.dates import format_years
from corpus.text.document import Text, join_texts
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.genres import normalise_genre
from corpus.text.grouping import encode_labels, merge_to_size

MIN_YEARS = 4


@dataclass(frozen=True)
class Chronology:
    """Parallel arrays with one element per training work."""

    lows: np.ndarray  # an open end is infinite
    highs: np.ndarray
    years: np.ndarray  # range midpoint, or the closed end of an open range
    is_precise: np.ndarray  # whether the range is narrow enough to measure errors against
    authors: np.ndarray
    blocks: np.ndarray  # one label per author and year, merged where works share a group

    @property
    def is_pooled(self) -> bool:
        return bool(self.authors.any())

    @property
    def groups(self) -> np.ndarray:
        """The labels held out whole: authors if pooled, whose other works would leak the year."""
        return self.authors if self.is_pooled else self.blocks

    @property
    def span(self) -> tuple[int, int]:
        bounds = np.concatenate([self.lows, self.highs])
        bounds = bounds[np.isfinite(bounds)]
        return int(bounds.min()), int(bounds.max())

    @property
    def is_usable(self) -> bool:
        return len(np.unique(self.blocks[self.is_precise])) >= MIN_YEARS and (
            len(np.unique(self.groups[self.is_precise])) > 1
            and np.ptp(self.years[self.is_precise]) > 0
        )

    def assign_folds(self, fold_count: int) -> np.ndarray:
        """Return each work's fold, assigned round-robin by date so that each spans the period."""
        groups = self.groups
        means = np.bincount(groups, self.years) / np.bincount(groups)
        is_imprecise = np.bincount(groups, self.is_precise) == 0
        return np.argsort(np.lexsort((means, is_imprecise)))[groups] % fold_count

    def estimate_years(self, works: np.ndarray, estimates: np.ndarray, sigma: float) -> np.ndarray:
        """Return the means of N(`estimates`, `sigma`²) truncated to the date ranges of `works`."""
        lows, highs = self.lows[works] - 0.5, self.highs[works] + 0.5
        a, b = (lows - estimates) / sigma, (highs - estimates) / sigma
        mass = ndtr(b) - ndtr(a)
        density_difference = (np.exp(-(a**2) / 2) - np.exp(-(b**2) / 2)) / np.sqrt(2 * np.pi)
        shift = np.where(mass > 1e-9, sigma * density_difference / np.maximum(mass, 1e-9), 0)
        return np.clip(estimates + shift, self.lows[works], self.highs[works])


def filter_dated(texts: Sequence[Text]) -> list[Text]:
    return [text for text in texts if text.date and text.date != (None, None)]


def build_chronology(texts: Sequence[Text]) -> Chronology:
    bounds = np.array([text.date for text in texts], float).reshape(-1, 2)
    years = np.nanmean(bounds, axis=1)
    lows, highs = np.where(np.isnan(bounds), [-np.inf, np.inf], bounds).T
    widths = highs - lows
    is_precise = np.isfinite(widths)
    if is_precise.any():
        is_precise &= widths <= max(np.median(widths[is_precise]), np.ptp(years) / 10)
    authors = encode_labels([text.author or "" for text in texts])
    author_years = encode_labels(list(zip(authors.tolist(), np.floor(years).tolist(), strict=True)))
    units = encode_labels([(text.author or "", text.unit) for text in texts]) + len(texts)
    links = coo_array((np.ones(len(texts)), (author_years, units)), shape=(2 * len(texts),) * 2)
    blocks = encode_labels(connected_components(links, directed=False)[1][author_years].tolist())
    return Chronology(lows, highs, years, is_precise, authors, blocks)


def build_checked_chronology(texts: Sequence[Text]) -> Chronology:
    if not texts:
        raise InputError(
            "No selected work has both a known author and a date, so there is no training data. "
            "Add dates to the works; ranges such as 1590/1595 are accepted.",
            code="no_dated_works",
        )
    chronology = build_chronology(texts)
    if not chronology.is_usable:
        raise InputError(
            f"Dating needs works from at least {MIN_YEARS} different years for cross-validation, "
            f"but has only {format_count(len(texts), 'dated work')}: "
            f"{format_list((text.name for text in texts), 6)}. Works that share a group count as "
            "one, and open or very wide date ranges do not count. Add dated works, or select more.",
            code="too_few_years",
        )
    return chronology


def aggregate_texts(texts: Sequence[Text], min_words: int | None) -> list[Text]:
    """Concatenate `texts` per author and genre: by year, or until they reach `min_words`.

    Years with too few words merge whole with the next, so that folds still hold out whole years.
    Imprecisely dated texts are returned unchanged.
    """
    chronology = build_chronology(texts)
    blocks, years = chronology.blocks.tolist(), chronology.years.tolist()
    block_years = np.bincount(blocks, years) / np.bincount(blocks)
    indices = sorted(
        np.flatnonzero(chronology.is_precise).tolist(),
        key=lambda i: (
            chronology.authors[i],
            get_genre(texts[i]),
            block_years[blocks[i]],
            blocks[i],
            years[i],
        ),
    )
    result = [texts[i] for i in np.flatnonzero(~chronology.is_precise).tolist()]
    for _, genre_indices in groupby(indices, lambda i: (texts[i].author, get_genre(texts[i]))):
        by_block = [list(block) for _, block in groupby(genre_indices, blocks.__getitem__)]
        for merged_indices in merge_to_size(by_block, lambda i: texts[i].words, min_words or 0):
            if min_words:
                parts = merge_to_size(
                    [[i] for i in merged_indices], lambda i: texts[i].words, min_words
                )
            else:
                parts = [list(year) for _, year in groupby(merged_indices, lambda i: years[i] // 1)]
            result += [
                _concatenate_texts([texts[i] for i in part], f"years {blocks[merged_indices[0]]}")
                for part in parts
            ]
    return result


def _concatenate_texts(texts: list[Text], group: str) -> Text:
    first = texts[0]
    if len(texts) == 1:
        return replace(first, group=group)
    bounds = [year for text in texts for year in text.date or () if year is not None]
    name = f"{first.name} and {len(texts) - 1} more ({format_years(min(bounds), max(bounds))})"
    return replace(
        join_texts(texts), name=name, title=name, date=(min(bounds), max(bounds)), group=group
    )


def get_genre(text: Text) -> str:
    return normalise_genre(text.genre)
