"""Build a case's questions, and score them and their trials against the background."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.core.case import Case
from analysis.core.context import Context, compute_cache_key
from analysis.core.verification.background import (
    Fold,
    NoveltyDetector,
    StructureDetector,
    WorksByAuthor,
    choose_background,
    has_too_little_text,
    list_works,
    sample_authors,
)
from analysis.core.verification.passages import (
    WHOLE_TEXT_WORDS,
    Sample,
    filter_nonempty,
    group_by_author,
    remove_authors,
    sample_known_works,
    split_windows,
    sum_word_counts,
)
from analysis.core.verification.results import Answer, describe_length_problem
from analysis.core.verification.scorer import (
    Model,
    Pair,
    Scorer,
    VerificationSettings,
    deduplicate_items,
)
from analysis.core.verification.trials import (
    MIN_TRIALS,
    PASSAGES_PER_AUTHOR,
    Lengths,
    TrialCapacity,
    Trials,
    build_held_out_pairs,
    build_trials,
    count_distinct_trials,
)
from corpus.text.document import Text
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.grouping import sample_evenly


class Verifier:
    """Score pairs and trials with fold models that exclude the known author."""

    def __init__(
        self,
        scorer_class: type[Scorer],
        case: Case,
        settings: VerificationSettings,
        context: Context,
    ) -> None:
        self.scorer_class, self.case, self.settings, self.context = (
            scorer_class,
            case,
            settings,
            context,
        )
        self.background = choose_background(case, context)
        self.calibration_works = list_works(self.background.calibration)
        self.capacity = TrialCapacity.from_authors(self.background.calibration)
        self.folds = self.background.folds
        if not scorer_class.uses_folds:
            self.folds = [Fold(self.background.works, list(self.background.calibration))]
        self._authors = [{work.author for work in fold.training} for fold in self.folds]
        self._fold_by_author = {
            author: index for index, fold in enumerate(self.folds) for author in fold.test_authors
        }
        self._models: dict[int, Model] = {}
        self._pairs: dict[Lengths, list[Pair]] = {}
        self._trials: dict[Lengths, Trials] = {}
        self._held_out_scores: dict[tuple[Sample, Lengths], np.ndarray] = {}
        self._other_author_scores: dict[tuple[Sample, Lengths], dict[str, np.ndarray]] = {}
        self._structure_detectors: dict[Lengths, StructureDetector] = {}

    @property
    def can_score(self) -> bool:
        min_author_count = min(map(len, self._authors), default=0) - (
            not self.scorer_class.uses_folds
        )
        return (
            not has_too_little_text(self.background.works)
            and min_author_count >= self.scorer_class.min_training_authors
        )

    @cached_property
    def scorer(self) -> Scorer:
        return self.scorer_class(self.case, self.background.works, self.settings, self.context)

    @cached_property
    def _novelty_detector(self) -> NoveltyDetector:
        return NoveltyDetector(self.background.calibration, self.context, self.case.texts)

    def describe_calibration_problem(self, lengths: Lengths) -> str:
        """Return why no likelihood ratio can be computed at `lengths`, or an empty string."""
        if self.background.rejection_reason:
            return self.background.rejection_reason
        work_count, author_pair_count = count_distinct_trials(self._get_trial_pairs(lengths))
        if min(work_count, author_pair_count) >= MIN_TRIALS:
            return ""
        return (
            "The background is too small: at this length it gives "
            f"{format_count(work_count, 'work')} to try against the same author and "
            f"{format_count(author_pair_count, 'pair')} of different authors, and "
            f"{MIN_TRIALS} of each are needed. Add comparable authors with two or more works."
        )

    def get_training_works(self, author: str | None) -> list[Text]:
        return self.folds[self._find_folds_without(author)[0]].training

    def score_pairs(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Return each pair's mean score over the models not trained on its known author."""
        return self._average_scores(
            pairs, [self._find_folds_without(pair.author) for pair in pairs]
        )

    def get_trials(self, lengths: Lengths) -> Trials:
        if lengths not in self._trials:
            key = (
                self.scorer_class.__name__,
                self.settings.model_dump(exclude={"threshold"}),
                self.context.seed,
                lengths,
                *map(
                    compute_cache_key,
                    (self.background.works, self.calibration_works, self.case.reference),
                ),
            )
            self._trials[lengths] = self.context.get_or_compute(
                key, lambda: self._run_trials(lengths)
            )
        return self._trials[lengths]

    def compute_novelty(
        self, samples: list[Sample], lengths: Lengths, is_known_side: bool
    ) -> np.ndarray:
        """Compare `samples` with the known or the questioned side of the trials."""
        baseline = [
            p.known if is_known_side else (p.questioned,) for p in self._get_trial_pairs(lengths)
        ]
        return self._novelty_detector.compute_novelty(samples, deduplicate_items(baseline)[0])

    def compute_structure_novelty(self, question: Question) -> float:
        """Compare the structure of both sides of `question` with that of the trial passages."""
        lengths = question.lengths
        if lengths not in self._structure_detectors:
            self._structure_detectors[lengths] = StructureDetector(
                self._list_trial_passages(lengths), self._novelty_detector.common_words
            )
        return self._structure_detectors[lengths].compute_novelty(question.works, question.passages)

    def list_other_authors(self, author: str | None, lengths: Lengths) -> WorksByAuthor:
        """Return the trial passages of each calibration author except `author`."""
        return group_by_author(
            [passage for passage in self._list_trial_passages(lengths) if passage.author != author]
        )

    def score_other_authors(self, question: Question) -> dict[str, np.ndarray]:
        """Return the scores of each other author's passages against the known sample."""
        if (key := (question.known, question.lengths)) not in self._other_author_scores:
            author = question.answer.author
            others = self.list_other_authors(author, question.lengths)
            pairs, folds = [], []
            for other, passages in others.items():
                # Prefer a model that was trained on neither author.
                fold = self._fold_by_author[other]
                for passage in sample_evenly(passages, PASSAGES_PER_AUTHOR):
                    pairs.append(Pair(question.known, passage))
                    folds.append(
                        self._find_folds_without(author)
                        if author in self._authors[fold]
                        else [fold]
                    )
            scores = self.scorer.transform_scores(self._average_scores(pairs, folds))
            pair_authors = np.array([pair.questioned.author for pair in pairs])
            self._other_author_scores[key] = {a: scores[pair_authors == a] for a in others}
        return self._other_author_scores[key]

    def score_held_out_works(self, question: Question) -> np.ndarray:
        """Return one score per held-out unit of the known works, against the remaining works."""
        if (key := (question.known, question.lengths)) not in self._held_out_scores:
            groups = build_held_out_pairs(question.works, question.lengths, self.context)
            scores = iter(self.score_pairs([pair for group in groups for pair in group]).tolist())
            means = np.array([np.mean([next(scores) for _ in group]) for group in groups])
            self._held_out_scores[key] = self.scorer.transform_scores(means)
        return self._held_out_scores[key]

    def _list_trial_passages(self, lengths: Lengths) -> list[Text]:
        return list(dict.fromkeys(pair.questioned for pair in self._get_trial_pairs(lengths)))

    def _get_trial_pairs(self, lengths: Lengths) -> list[Pair]:
        if lengths not in self._pairs:
            authors = self.background.calibration
            groups = [fold.test_authors for fold in self.folds]
            # With too few authors each fold holds out one. Only a scorer that needs no training can
            # compare that author with the rest without bias.
            if self.background.rejection_reason and not self.scorer_class.min_training_authors:
                groups = [list(authors)]
            work_count = self.settings.trials
            self._pairs[lengths] = build_trials(authors, groups, lengths, work_count, self.context)
        return self._pairs[lengths]

    def _run_trials(self, lengths: Lengths) -> Trials:
        pairs = self._get_trial_pairs(lengths)
        authors = [str(pair.author) for pair in pairs]
        scores = self._average_scores(pairs, [[self._fold_by_author[a]] for a in authors])
        same = np.array([pair.author == pair.questioned.author for pair in pairs], bool)
        return Trials(scores, same, count_distinct_trials(pairs), np.array(authors))

    def _find_folds_without(self, author: str | None) -> list[int]:
        folds = [fold for fold, authors in enumerate(self._authors) if author not in authors]
        return folds[: self.scorer_class.ensemble_size] or [0]

    def _average_scores(self, pairs: Sequence[Pair], folds: list[list[int]]) -> np.ndarray:
        totals = np.zeros(len(pairs))
        for fold in sorted({fold for pair_folds in folds for fold in pair_folds}):
            if fold not in self._models:
                self.context.report_progress(
                    len(self._models) / len(self.folds) / 2, "Fitting models"
                )
                self._models[fold] = self.scorer.fit(self.folds[fold].training)
            rows = [row for row, pair_folds in enumerate(folds) if fold in pair_folds]
            totals[rows] += self._models[fold]([pairs[row] for row in rows])
        return totals / np.array([len(pair_folds) for pair_folds in folds])


MAX_PASSAGES = 5


@dataclass(eq=False)
class Question:
    answer: Answer
    works: list[Text]  # known
    lengths: Lengths
    known: Sample
    passages: tuple[Text, ...]  # questioned; their scores are averaged
    score: float | None = None
    novelty: float = 0.0  # mean over both sides, relative to the background

    @property
    def name(self) -> str:
        return f"{self.answer.text.name} / {self.answer.author or self.works[0].name}"

    @property
    def pairs(self) -> list[Pair]:
        return [Pair(self.known, passage) for passage in self.passages]


def split_case(case: Case) -> tuple[dict[str | None, list[Text]], list[Text]]:
    """Return the known works by author, and the questioned texts. A pair's author is None."""
    if not case.questioned:
        raise InputError(
            "No work is questioned. Mark a work as disputed or anonymous, or choose the "
            "questioned works.",
            code="no_questioned_works",
        )
    if not case.authors:
        if len(case.questioned) != 2:
            raise InputError(
                f"No author is named and {format_count(len(case.questioned), 'text')} questioned. "
                "Name the author to verify, or question exactly two texts to compare them.",
                code="missing_option",
            )
        longer, shorter = sorted(case.questioned, key=lambda text: -text.words)
        return {None: [remove_authors(longer)]}, [shorter]
    known: dict[str | None, list[Text]] = {author: [] for author in case.authors}
    for work in case.known:
        if work.author in known:
            known[work.author].append(work)
    if missing := [author for author, works in known.items() if not works]:
        raise InputError(
            f"Every work by {format_list(missing)} is questioned, so no known work remains for "
            "comparison. Question fewer works.",
            code="too_few_texts",
        )
    return {
        author: filter_nonempty(works) or works for author, works in known.items()
    }, case.questioned


class QuestionBuilder:
    """Build a question per text and author, sampling each author's works once per length."""

    def __init__(self, verifier: Verifier, known: dict[str | None, list[Text]]) -> None:
        self.verifier, self.known = verifier, known
        self._samples: dict[tuple[Text, int, int], Sample] = {}
        first_works = [works[0] for works in (*known.values(), verifier.background.works) if works]
        self.compares_whole_works = any(work.counts_only for work in first_works)

    @cached_property
    def rivals(self) -> WorksByAuthor:
        """The named authors, the background authors and a sample of the corpus's others."""
        verifier = self.verifier
        corpus = sample_authors(group_by_author(verifier.case.known), verifier.context)
        named = {author: works for author, works in self.known.items() if author}
        return group_by_author(verifier.background.works) | corpus | named

    def get_known_sample(self, works: list[Text], word_count: int) -> Sample:
        if (key := (works[0], len(works), word_count)) not in self._samples:
            self._samples[key] = sample_known_works(works, word_count, self.verifier.context)
        return self._samples[key]

    def build_questions(self, text: Text) -> list[Question]:
        settings, capacity = self.verifier.settings, self.verifier.capacity
        compares_whole_works, anonymous = (
            self.compares_whole_works or text.counts_only,
            remove_authors(text),
        )
        questions: list[Question] = []
        for author, works in self.known.items():
            if author:
                answer = Answer(text, author, author)
            else:
                answer = Answer(text, None, f"the author of {works[0].name}")
                answer.values["compared_with"] = works[0].name
            if compares_whole_works:
                lengths = Lengths(WHOLE_TEXT_WORDS, capacity.passage_count, WHOLE_TEXT_WORDS)
                if not text.counts_only:
                    answer.rejection_reason = describe_length_problem(WHOLE_TEXT_WORDS, text.words)
            else:
                max_words = settings.known_words, settings.questioned_words
                lengths = capacity.choose_lengths(works, text, max_words)
                answer.rejection_reason = describe_length_problem(
                    sum_word_counts(works), text.words
                )
            passages = (
                questions[0].passages
                if questions
                else tuple(split_windows(anonymous, lengths.questioned, MAX_PASSAGES))
            )
            known = () if answer.rejection_reason else self.get_known_sample(works, lengths.known)
            questions.append(Question(answer, works, lengths, known, passages))
        return questions
