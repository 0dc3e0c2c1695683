"""Trials of the default model on the known works: with the work held out, and with its author."""

from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from analysis.core.attribution.segments import (
    CHUNK_WORDS,
    Segment,
    get_fold_count,
    has_many_authors,
    select_testable,
    select_trial_chunks,
)
from analysis.core.attribution.training import PassageScores, RidgeTrainer
from analysis.core.attribution.versification import VerseTrainer, add_verse_scores
from analysis.core.context import Context
from analysis.core.features.blocks import Span
from analysis.core.features.style import StyleVectorizer
from corpus.text.document import Text

PASSAGE_LENGTHS = (50, 100, 250, 500, 1000, CHUNK_WORDS)
TRIAL_LENGTHS = (*PASSAGE_LENGTHS, 2 * CHUNK_WORDS, 5 * CHUNK_WORDS)
# Among this few authors, leaving one out changes what is usual for the rest.
MAX_NESTED_AUTHORS = 4


@dataclass
class Trial:
    """Known passages of about one length. A work that is shorter is used whole."""

    labels: np.ndarray
    text_indices: np.ndarray
    word_counts: np.ndarray
    insiders: PassageScores  # by a model without the passage's work
    outsiders: PassageScores | None  # by a model without its author, which takes three authors
    is_outsider: np.ndarray  # a mask of the passages that `outsiders` has rows for
    # For each author, if there are few: the insiders' scores when that author is absent too.
    insiders_without: list[PassageScores] = field(default_factory=list)
    verse_predictions: np.ndarray | None = None  # for the insiders, by the verse model alone

    def remove_author(self, label: int) -> Trial:
        """Return the trial that there would be if the author `label` were unknown."""
        rows = self.labels != label
        labels = self.labels[rows] - (self.labels[rows] > label)
        insiders = self.insiders_without[label][rows].remove_author(label)
        passages = labels, self.text_indices[rows], self.word_counts[rows]
        return Trial(*passages, insiders, None, self.is_outsider[rows])

    def merge_passages(self, size: int) -> Trial:
        """Return the trial of passages that join `size` or more passages of one work."""
        starts = np.flatnonzero(np.diff(self.text_indices, prepend=-1))
        counts = np.diff(starts, append=len(self.text_indices))
        positions = np.arange(len(self.text_indices)) - np.repeat(starts, counts)
        group_counts = np.repeat(np.maximum(counts // size, 1), counts)
        is_first = (positions % size == 0) & (positions // size < group_counts)
        groups = np.cumsum(is_first) - 1
        return Trial(
            self.labels[is_first],
            self.text_indices[is_first],
            np.bincount(groups, self.word_counts),
            self.insiders.average_groups(groups),
            self.outsiders and self.outsiders.average_groups(groups[self.is_outsider]),
            self.is_outsider[is_first],
            [scores.average_groups(groups) for scores in self.insiders_without],
        )


def get_trial_length(word_count: int) -> int:
    return min(TRIAL_LENGTHS, key=lambda length: abs(np.log(length / max(word_count, 1))))


def run_trials(
    style: StyleVectorizer,
    segments: list[Segment],
    trainer: RidgeTrainer,
    context: Context,
    verse_trainer: VerseTrainer | None = None,
) -> tuple[dict[int, Trial], list[Text]]:
    """Return the trial of each of TRIAL_LENGTHS, and the texts that `text_indices` refer to."""
    author_count, length_count = trainer.author_count, len(PASSAGE_LENGTHS)
    max_per_author = int(np.clip(800 // author_count, 6, 60))
    chunks = select_trial_chunks(select_testable(segments, max_per_author), max_per_author)
    works = [list(group) for _, group in groupby(chunks, lambda chunk: (chunk.text, chunk.fold))]
    texts = [work[0].text for work in works]
    spans = [[span for chunk in work for span in _list_passages(chunk)] for work in works]
    context.report_progress(0.6, "Reading passages to test on")
    vectors = style.transform(texts, spans)
    verse_rows = verse_trainer.vectorizer.transform(texts, spans) if verse_trainer else ()
    verse_predictions = np.zeros((vectors.shape[0], author_count if verse_trainer else 0))

    def score_groups(
        chunk_groups: np.ndarray, training_groups: np.ndarray, absent_label: int = -1
    ) -> PassageScores:
        """Score each group's passages with the model that is fitted on the other groups.

        The chunks of group -1 are omitted.
        """
        groups, parts = np.repeat(chunk_groups, length_count), []
        tested_groups = groups[groups >= 0]
        for group in np.unique(tested_groups).tolist():
            context.report_progress(0.75, "Testing on the known works")
            is_training = (training_groups != group) & (trainer.labels != absent_label)
            scorer, rows = trainer.fit(is_training), np.flatnonzero(groups == group)
            parts.append(scorer.score_vectors(vectors[rows]))
            if verse_trainer:
                verse_scorer = verse_trainer.fit(is_training)
                verse_predictions[rows] = verse_scorer.predict_vectors(*verse_rows)[rows]
                parts[-1] = add_verse_scores(parts[-1], verse_predictions[rows], scorer)
        order = np.argsort(np.argsort(tested_groups, kind="stable"))
        return PassageScores.concatenate(parts)[order]

    labels, group_count = np.array([chunk.label for chunk in chunks]), get_fold_count(author_count)
    folds = np.array([chunk.fold for chunk in chunks])
    insiders, outsiders, insiders_without = score_groups(folds, trainer.folds), None, []
    insider_verse_predictions = verse_predictions.copy()
    # Among many authors, one group has enough outsiders.
    is_first_group = labels % group_count == labels[0] % group_count
    is_outsider = is_first_group | (not has_many_authors(author_count))
    if author_count > 2 and len(set(labels)) > 1:
        outsider_groups = np.where(is_outsider, labels % group_count, -1)
        outsiders = score_groups(outsider_groups, trainer.labels % group_count)
        if author_count <= MAX_NESTED_AUTHORS:
            insiders_without = [score_groups(folds, trainer.folds, a) for a in range(author_count)]

    text_indices = np.repeat(np.arange(len(works)), list(map(len, works)))
    word_counts = np.array([max(stop - start, 1) for work in spans for start, stop in work])
    trials = {}
    for index, length in enumerate(PASSAGE_LENGTHS):
        rows = slice(index, None, length_count)
        trials[length] = Trial(
            labels,
            text_indices,
            word_counts[rows],
            insiders[rows],
            outsiders and outsiders[rows],
            is_outsider,
            [scores[rows] for scores in insiders_without],
        )
        if verse_trainer:
            trials[length].verse_predictions = insider_verse_predictions[rows]
    for length in TRIAL_LENGTHS[length_count:]:
        trials[length] = trials[CHUNK_WORDS].merge_passages(length // CHUNK_WORDS)
    return trials, texts


def _list_passages(chunk: Segment) -> list[Span]:
    """Return a passage of each length from the chunk's middle: a work's opening is atypical."""
    lengths = [min(length, chunk.word_count) for length in PASSAGE_LENGTHS[:-1]]
    lengths.append(chunk.word_count)
    starts = [chunk.start + (chunk.word_count - length) // 2 for length in lengths]
    return [(start, start + length) for start, length in zip(starts, lengths, strict=True)]
