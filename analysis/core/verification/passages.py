"""Passages of fixed lengths, so that a question and its calibration trials are comparable."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.core.context import Context
from analysis.core.features.counts import compute_even_spans
from analysis.core.features.style import compute_quota
from corpus.text.document import Text
from corpus.text.grouping import group_by, sample_evenly

Sample = tuple[Text, ...]  # passages from the known works of one author

# Above this length, topic outweighs sampling noise, so works are compared whole.
AMPLE_WORDS = 50_000
WHOLE_TEXT_WORDS = 10**9  # sentinel length: do not truncate
_MAX_KNOWN_PASSAGES, _MIN_PASSAGE_WORDS = 50, 250
_STEPS = (10, 12, 15, 20, 25, 30, 40, 50, 70)


def extract_passage(work: Text, start: int, word_count: int) -> Text:
    """Return `word_count` words from `start`, or `work` itself if it is no longer than that."""
    return work if word_count >= work.words else work.get_passage(start, start + word_count)


def extract_middle(work: Text, word_count: int) -> Text:
    return extract_passage(work, (work.words - word_count) // 2, word_count)


def split_chunks(work: Text, word_count: int, max_count: int) -> list[Text]:
    """Return up to `max_count` disjoint, evenly spaced passages."""
    return [
        extract_passage(work, start, word_count)
        for start, _ in compute_even_spans(work.words, word_count, max_count)
    ] or [work]


def split_windows(work: Text, word_count: int, max_count: int) -> list[Text]:
    """Return overlapping passages that cover `work`, or `max_count` evenly spaced ones."""
    window_count = -(-work.words // word_count)
    if window_count > max_count:
        starts = (np.arange(max_count) + 0.5) * work.words / max_count - word_count / 2
    else:
        starts = np.linspace(0, work.words - word_count, max(window_count, 1))
    return [extract_passage(work, int(start), word_count) for start in starts]


def sample_passages(
    works: Sequence[Text], word_count: int, passage_count: int, rng: np.random.Generator
) -> Sample:
    """Sample `word_count` words from `passage_count` of `works`, or more if those are too short."""
    shuffled = [works[index] for index in rng.permutation(len(works)).tolist()]
    min_work_count = (
        int(np.searchsorted(np.cumsum([work.words for work in shuffled]), word_count)) + 1
    )
    selected = sorted(shuffled[: max(passage_count, min_work_count)], key=lambda work: work.name)
    quota = compute_quota([work.words for work in selected], word_count)
    return tuple(
        extract_passage(work, int(rng.integers(max(work.words - quota, 0) + 1)), quota)
        for work in selected
    )


def round_down_length(length: float) -> int:
    """Round down to a step in `_STEPS` × 10ⁿ, so that similar lengths share a calibration."""
    if length < _STEPS[0]:
        return int(length)
    scale = 10 ** (len(str(int(length))) - 2)
    return max(step * scale for step in _STEPS if step * scale <= length)


def get_comparable_length(work: Text) -> int:
    """Return the length to which other passages are cut for comparison with `work`."""
    if 2 * work.words >= AMPLE_WORDS or work.counts_only:
        return WHOLE_TEXT_WORDS
    return round_down_length(1.1 * work.words)


def sum_word_counts(works: Sequence[Text]) -> int:
    return sum(work.words for work in works)


def filter_nonempty(works: Sequence[Text]) -> list[Text]:
    """Drop the empty works. Frequency tables have no word count, and are retained."""
    return [work for work in works if work.words or work.counts_only]


def group_by_author(works: Sequence[Text]) -> dict[str, list[Text]]:
    authors = group_by(
        (w for w in filter_nonempty(works) if w.author), lambda work: str(work.author)
    )
    return dict(sorted(authors.items()))


def count_passages(works: list[Text], word_count: int) -> int:
    return max(1, min(len(works), word_count // _MIN_PASSAGE_WORDS, _MAX_KNOWN_PASSAGES))


def sample_known_works(works: list[Text], word_count: int, context: Context) -> Sample:
    """Sample `word_count` words from as many of `works` as that length allows."""
    rng = context.create_rng("known", [work.digest for work in works])
    return sample_passages(
        sample_evenly(works, 1000), word_count, count_passages(works, word_count), rng
    )


def remove_authors(text: Text) -> Text:
    """Hide the catalogue's authors of a questioned text from the scorer."""
    return replace(text, authors=(), status="anonymous")
