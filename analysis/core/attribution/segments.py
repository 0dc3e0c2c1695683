"""The known texts divided into folds, and into the chunks for training and for trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_high

from analysis.core.evaluation import assign_folds
from analysis.core.features.blocks import Span, split_span
from corpus.text.document import Text
from corpus.text.grouping import group_by, sample_evenly

CHUNK_WORDS = 2000
MANY_AUTHORS = 100
NEVER_HELD_OUT = -1


@dataclass(frozen=True)
class Segment:
    """A range of words of a known text that lies in one fold."""

    text: Text
    start: int
    stop: int
    label: int  # the author's index
    fold: int

    @property
    def word_count(self) -> int:
        return self.stop - self.start


def has_many_authors(author_count: int) -> bool:
    """Such runs use fewer fits, since a fit costs the number of chunks times that of authors."""
    return author_count > MANY_AUTHORS


def get_fold_count(author_count: int) -> int:
    return 3 if has_many_authors(author_count) else 6


def assign_segments(
    texts: Sequence[Text], labels: Sequence[int]
) -> tuple[list[Segment], list[int]]:
    """Return the segments, ordered by author, and each author's number of independent works.

    Folds hold whole works. Works that all lie in one fold count as one, and are split in thirds.
    """
    # With no more folds than the usual author has works, every fold takes a work from most
    # authors. An author who alone lost one would do much worse than in the full model.
    unit_counts = Counter(
        label for label, _ in {*zip(labels, (t.unit for t in texts), strict=True)}
    )
    usual_count = median_high(count if count > 1 else 3 for count in unit_counts.values())
    fold_count = min(usual_count, get_fold_count(len(unit_counts)))
    folds = assign_folds([text.unit for text in texts], labels, fold_count).tolist()
    works = [
        Segment(text, 0, text.words, label, fold)
        for text, label, fold in zip(texts, labels, folds, strict=True)
    ]
    segments, work_counts = [], []
    for _, author_works in sorted(group_by(works, lambda work: work.label).items()):
        if len({work.fold for work in author_works}) == 1:
            author_works = _split_in_thirds(author_works, fold_count)
            work_counts.append(1)
        else:
            work_counts.append(len({work.text.unit for work in author_works}))
        segments += sorted(author_works, key=lambda segment: segment.fold)
    return segments, work_counts


def _split_in_thirds(works: list[Segment], fold_count: int) -> list[Segment]:
    if any(work.text.counts_only for work in works):
        return [replace(work, fold=NEVER_HELD_OUT) for work in works]
    if len(works) < 3:
        works = [
            replace(work, start=start, stop=stop)
            for work in works
            for start, stop in split_span(0, work.stop, 3)
        ]
    return [
        replace(work, fold=(work.fold + 3 * index // len(works)) % fold_count)
        for index, work in enumerate(works)
    ]


def compute_chunk_spans(start: int, stop: int, size: int, max_count: int) -> list[Span]:
    """Return equal chunks of about `size` words, evenly spaced if more than `max_count` fit."""
    chunks = split_span(start, stop, max(1, round((stop - start) / size)))
    if len(chunks) <= max_count:
        return chunks
    return [chunks[(2 * i + 1) * len(chunks) // (2 * max_count)] for i in range(max_count)]


def select_testable(segments: list[Segment], min_per_author: int) -> list[Segment]:
    """Return the segments to test. Among many authors, one fold suffices if it has enough."""
    testable = [segment for segment in segments if segment.fold != NEVER_HELD_OUT]
    labels = {segment.label for segment in testable}
    first_fold = [segment for segment in testable if segment.fold == 0]
    counts = Counter(segment.label for segment in first_fold)
    is_enough = all(counts[label] >= min_per_author for label in labels)
    return first_fold if is_enough and has_many_authors(len(labels)) else testable


def select_trial_chunks(segments: list[Segment], max_per_author: int) -> list[Segment]:
    """Select chunks of each author, about equally from each of the author's segments."""
    selected = []
    for author_segments in group_by(segments, lambda segment: segment.label).values():
        max_count = -(-max_per_author // len(author_segments))
        chunks = [
            replace(segment, start=start, stop=stop)
            for segment in author_segments
            for start, stop in compute_chunk_spans(
                segment.start, segment.stop, CHUNK_WORDS, max_count
            )
        ]
        selected += sample_evenly(chunks, max_per_author)
    return selected
