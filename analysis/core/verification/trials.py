"""Build the calibration trials: pairs with known answers, at the lengths of a question."""

from dataclasses import dataclass
from statistics import median_low

import numpy as np

from analysis.core.context import Context
from analysis.core.verification.background import (
    WorksByAuthor,
)
from analysis.core.verification.evidence import MIN_HELD_OUT_WORKS
from analysis.core.verification.passages import (
    AMPLE_WORDS,
    WHOLE_TEXT_WORDS,
    count_passages,
    remove_authors,
    round_down_length,
    sample_known_works,
    sample_passages,
    split_windows,
    sum_word_counts,
)
from analysis.core.verification.scorer import (
    MIN_WORDS,
    Pair,
)
from corpus.text.document import Text
from corpus.text.grouping import sample_evenly

_PASSAGES_PER_WORK, _NEGATIVES_PER_SAMPLE = 2, 6


@dataclass(frozen=True, order=True)
class Lengths:
    known: int
    passage_count: int  # number of known works sampled
    questioned: int

    def __str__(self) -> str:
        known, questioned = (
            f"whole {side} works"
            if word_count == WHOLE_TEXT_WORDS
            else f"{word_count:,} {side} words"
            for side, word_count in (("known", self.known), ("questioned", self.questioned))
        )
        return f"{known} against {questioned}"


@dataclass(frozen=True)
class TrialCapacity:
    """The maximum trial lengths that half of the calibration authors can supply."""

    known: int
    passage_count: int
    questioned: int

    @classmethod
    def from_authors(cls, authors: WorksByAuthor) -> TrialCapacity:
        rows = []
        for works in authors.values():
            longest = max(works, key=lambda work: work.words)
            if remaining := [work for work in works if work.unit != longest.unit]:
                rows.append((sum_word_counts(remaining), len(remaining), longest.words))
        if not rows:
            return cls(WHOLE_TEXT_WORDS, 1, WHOLE_TEXT_WORDS)
        return cls(*map(median_low, zip(*rows, strict=True)))

    def choose_lengths(self, known: list[Text], text: Text, max_words: tuple[int, int]) -> Lengths:
        """Return a question's lengths, within `max_words` (known, questioned)."""
        word_count = _choose_length(sum_word_counts(known), max_words[0], self.known)
        passage_count = min(count_passages(known, word_count), self.passage_count)
        return Lengths(
            word_count,
            self.passage_count
            if word_count == WHOLE_TEXT_WORDS
            else 2 ** (passage_count.bit_length() - 1),
            _choose_length(text.words, max_words[1], self.questioned),
        )


def _choose_length(word_count: int, max_words: int, capacity: int) -> int:
    if AMPLE_WORDS <= word_count <= max_words and capacity >= AMPLE_WORDS:
        return WHOLE_TEXT_WORDS
    return max(round_down_length(min(word_count, max_words, capacity)), MIN_WORDS)


def build_trials(
    authors: WorksByAuthor,
    groups: list[list[str]],
    lengths: Lengths,
    work_count: int,
    context: Context,
) -> list[Pair]:
    """Hold out about `work_count` works in turn, and return the trial pairs.

    The author's remaining works are paired with the held-out work, and with the held-out works of
    the other authors in the same group.
    """
    works_per_author = -(-work_count // len(authors))
    held_out = {
        author: sample_evenly(
            [work for work in works if _has_enough_words([work], lengths.questioned)],
            works_per_author,
        )
        for author, works in authors.items()
    }
    passages = {
        work: split_windows(work, lengths.questioned, _PASSAGES_PER_WORK)[
            : max(1, work.words // lengths.questioned)
        ]
        for works in held_out.values()
        for work in works
    }
    pairs = []
    for group in groups:
        for author in group:
            other_passages = [
                p for a in group if a != author for work in held_out[a] for p in passages[work]
            ]
            for work in held_out[author]:
                remaining = [other for other in authors[author] if other.unit != work.unit]
                if not _has_enough_words(remaining, lengths.known):
                    continue
                rng = context.create_rng("trial", work.digest)
                known = sample_passages(remaining, lengths.known, lengths.passage_count, rng)
                negatives = [
                    other_passages[i]
                    for i in rng.permutation(len(other_passages))[:_NEGATIVES_PER_SAMPLE]
                ]
                pairs += [Pair(known, passage) for passage in passages[work] + negatives]
    return pairs


def _has_enough_words(works: list[Text], length: int) -> bool:
    return bool(works) and (length == WHOLE_TEXT_WORDS or sum_word_counts(works) >= length)


@dataclass(frozen=True)
class Trials:
    scores: np.ndarray
    same: np.ndarray
    distinct_counts: tuple[int, int]
    authors: np.ndarray  # of the known side


def count_distinct_trials(pairs: list[Pair]) -> tuple[int, int]:
    """Return the numbers of works in same-author trials, and of ordered pairs of authors."""
    keys = [(pair.author, pair.questioned.author, pair.questioned.unit) for pair in pairs]
    works = {unit for author, other, unit in keys if author == other}
    return len(works), len({(author, other) for author, other, _ in keys if author != other})


MIN_TRIALS = 6
PASSAGES_PER_AUTHOR, _MAX_HELD_OUT_WORKS = 6, 12


def build_held_out_pairs(works: list[Text], lengths: Lengths, context: Context) -> list[list[Pair]]:
    """Return the pairs of each held-out unit, or none if too few units are long enough."""
    min_words = 0 if lengths.questioned == WHOLE_TEXT_WORDS else lengths.questioned / 2
    work_by_unit = {work.unit: work for work in works if work.words >= min_words}
    if len(work_by_unit) < MIN_HELD_OUT_WORKS:
        return []
    groups = []
    for work in sample_evenly(list(work_by_unit.values()), _MAX_HELD_OUT_WORKS):
        remaining = [other for other in works if other.unit != work.unit]
        known = sample_known_works(remaining, lengths.known, context)
        passages = split_windows(remove_authors(work), lengths.questioned, _PASSAGES_PER_WORK)
        groups.append([Pair(known, passage) for passage in passages])
    return groups
