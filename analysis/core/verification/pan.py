"""Answer PAN verification problems, and write PAN's answer files and metrics.

The known texts of other problems are the background, and their labels calibrate the scores. No text
of a problem is in the background that scores it, or in a problem that calibrates it.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.evaluation import (
    compute_pan_answers,
    compute_verification_metrics,
    fit_calibration,
)
from analysis.core.result import Result
from analysis.core.verification.background import (
    BACKGROUND_REMEDY,
    MIN_AUTHORS,
    NoveltyDetector,
    describe_catalogue_mismatch,
)
from analysis.core.verification.evidence import estimate_ratio
from analysis.core.verification.passages import (
    Sample,
    extract_middle,
    group_by_author,
    remove_authors,
    sample_known_works,
    sum_word_counts,
)
from analysis.core.verification.results import (
    Answer,
    describe_length_problem,
    plot_performance,
    plot_scores,
    summarise_findings,
)
from analysis.core.verification.scorer import MIN_WORDS, Model, Pair, Scorer, VerificationSettings
from corpus.text.document import Text
from corpus.text.errors import InputError
from corpus.text.grouping import group_by, sample_evenly


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    known: Sample
    unknown: Text
    same: bool | None

    @cached_property
    def digests(self) -> frozenset[str]:
        return frozenset(text.digest for text in (*self.known, self.unknown))

    @cached_property
    def min_word_count(self) -> int:
        return min(sum_word_counts(self.known), self.unknown.words)


def has_problems(case: Case) -> bool:
    has_roles = all({"problem", "role"} <= text.extra.keys() for text in case.questioned)
    return bool(case.questioned) and has_roles and not case.authors


def extract_problems(texts: list[Text]) -> list[Problem]:
    problems = []
    for name, members in sorted(
        group_by(texts, lambda text: text.extra.get("problem", "")).items()
    ):
        known, unknown = (
            [t for t in members if t.extra.get("role") == r] for r in ("known", "unknown")
        )
        if not name or not known or len(unknown) != 1:
            raise InputError(
                f"{members[0].name} is in no complete problem. A problem has one unknown text "
                "and at least one known text. Check the directory against PAN's layout.",
                code="incomplete_problem",
            )
        same = {"true": True, "false": False}.get(unknown[0].extra.get("same", ""))
        problems.append(Problem(name, tuple(known), unknown[0], same))
    return problems


def build_pan_result(answers: dict[Problem, Answer], score_label: str, threshold: float) -> Result:
    findings = [answer.build_finding(threshold) for answer in answers.values()]
    result = Result(summarise_findings(findings, "problem"), findings)
    log10_lrs = np.array([finding.values["log10_lr"] for finding in findings])
    pan_answers = list(
        zip(
            (p.name for p in answers), compute_pan_answers(log10_lrs).round(5).tolist(), strict=True
        )
    )
    result.files["answers.txt"] = "".join(f"{name} {value}\n" for name, value in pan_answers)
    result.files["answers.jsonl"] = "".join(
        json.dumps({"id": name, "value": value}) + "\n" for name, value in pan_answers
    )
    is_labelled = np.array([problem.same is not None for problem in answers])
    same = np.array([bool(problem.same) for problem in answers])
    if len(set(same[is_labelled])) == 2:
        metrics = result.metrics = compute_verification_metrics(
            log10_lrs[is_labelled], same[is_labelled]
        )
        result.summary += (
            f" Against the truth, AUC is {metrics['auc']:.3f}, c@1 {metrics['c_at_1']:.3f} "
            f"and Cllr {metrics['cllr']:.2f}."
        )
        plot_performance(result, log10_lrs[is_labelled], same[is_labelled])
        scores = np.array([finding.values.get("score", np.nan) for finding in findings])
        if (is_plotted := is_labelled & np.isfinite(scores)).any():
            plot_scores(
                result, "Scores by truth", score_label, (scores[is_plotted], same[is_plotted]), []
            )
    return result


_FOLD_COUNT, _BATCH_SIZE = 10, 500
_MAX_CALIBRATION_PROBLEMS, _MAX_BACKGROUND_PROBLEMS = 1000, 300
_MIN_PER_CLASS = 5
_MAX_LENGTH_RATIO = 4  # maximum length ratio to a calibration problem
_MAX_NOVELTY = 1.5  # of the median problem, which varies far less than a single one


def verify_problems(
    scorer_class: type[Scorer], case: Case, settings: VerificationSettings, context: Context
) -> Result:
    """Calibrate on the labelled problems (`references`) of the same language and genre."""
    problems = extract_problems(case.questioned)
    labelled = [p for p in extract_problems(case.calibration) or problems if p.same is not None]
    answers = {}
    for problem in problems:
        answer = Answer(problem.unknown, None, "the known author")
        answer.rejection_reason = describe_length_problem(
            sum_word_counts(problem.known), problem.unknown.words
        )
        answer.values["problem"] = problem.name
        answers[problem] = answer
    for key in sorted(set(map(_get_language_and_genre, problems))):
        group = [
            p
            for p in problems
            if _get_language_and_genre(p) == key and not answers[p].rejection_reason
        ]
        matching = [p for p in labelled if _get_language_and_genre(p) == key]
        references = sample_evenly(
            [p for p in matching or labelled if p.min_word_count >= MIN_WORDS],
            _MAX_CALIBRATION_PROBLEMS,
        )
        if not group:
            continue
        if rejection_reason := _describe_calibration_problem(
            group, references, bool(case.calibration) or not matching, context
        ):
            for problem in group:
                answers[problem].rejection_reason = rejection_reason
        else:
            _answer_problems(
                {p: answers[p] for p in group},
                _ProblemScorer(scorer_class, case, references, settings, context),
            )
    return build_pan_result(answers, scorer_class.score_label, settings.threshold)


def _get_language_and_genre(problem: Problem) -> tuple[str, str]:
    return problem.unknown.language, problem.unknown.genre


def _describe_calibration_problem(
    problems: list[Problem], references: list[Problem], check_suitability: bool, context: Context
) -> str:
    if not references:
        return (
            "There is no truth to calibrate the scores on. Add a truth file, or give a folder "
            "of similar problems that has one as the calibration."
        )
    background = _build_background(references)
    authors = group_by_author(background)
    if len(authors) < MIN_AUTHORS:
        return (
            f"The problems with a truth have fewer than {MIN_AUTHORS} known authors. Give a "
            "larger folder of similar problems as the calibration."
        )
    if not check_suitability:
        return ""
    reason = describe_catalogue_mismatch([problem.unknown for problem in problems], background)
    samples, baseline = (
        [(p.unknown,) for p in sample_evenly(side, 200)] for side in (problems, references)
    )
    if (
        not reason
        and np.median(NoveltyDetector(authors, context).compute_novelty(samples, baseline))
        > _MAX_NOVELTY
    ):
        reason = (
            f"Its common words are unlike those of the calibration problems. {BACKGROUND_REMEDY}"
        )
    return reason and f"The calibration does not suit this folder. {reason}"


def _build_background(problems: list[Problem]) -> list[Text]:
    """Return the known texts with the problem name as author; problems sharing a text share it."""
    by_digest: dict[str, Text] = {}
    for problem in sample_evenly(problems, _MAX_BACKGROUND_PROBLEMS):
        shared = (by_digest[t.digest].authors for t in problem.known if t.digest in by_digest)
        authors = next(shared, (problem.name,))
        for text in problem.known:
            by_digest.setdefault(text.digest, replace(text, authors=authors, status="known"))
    return [text for text in by_digest.values() if text.words]


class _ProblemScorer:
    """Score problems in folds, each against a background that excludes the fold's texts."""

    def __init__(
        self,
        scorer_class: type[Scorer],
        case: Case,
        references: list[Problem],
        settings: VerificationSettings,
        context: Context,
    ) -> None:
        self.references, self.settings, self.context = references, settings, context
        self.background = _build_background(references)
        self.scorer = scorer_class(case, self.background, settings, context)

    def score_pairs(self, problems: list[Problem]) -> dict[Problem, float]:
        """Omit any problem for which too little background remains."""
        ordered = sorted(problems, key=lambda p: (min(t.digest for t in p.known), p.name))
        folds: defaultdict[Sample, list[Problem]] = defaultdict(list)
        for indices in np.array_split(np.arange(len(ordered)), _FOLD_COUNT):
            held_out_digests = set().union(*(ordered[index].digests for index in indices))
            training = tuple(
                text for text in self.background if text.digest not in held_out_digests
            )
            folds[training] += [ordered[index] for index in indices]
        scores: dict[Problem, float] = {}
        for training, fold in folds.items():
            if fold and len(group_by_author(training)) >= max(self.scorer.min_training_authors, 2):
                model = self.scorer.fit(list(training))
                for start in range(0, len(fold), _BATCH_SIZE):
                    self.context.report_progress(len(scores) / len(problems), "Scoring problems")
                    scores |= self._score_batch(model, fold[start : start + _BATCH_SIZE])
        return scores

    def _score_batch(self, model: Model, problems: list[Problem]) -> dict[Problem, float]:
        max_words, pairs = self.settings.known_words, []
        for problem in problems:
            known = tuple(remove_authors(text) for text in problem.known if text.words)
            if sum_word_counts(known) > max_words:
                known = sample_known_works(list(known), max_words, self.context)
            unknown = extract_middle(
                remove_authors(problem.unknown), self.settings.questioned_words
            )
            pairs.append(Pair(known, unknown))
        return dict(zip(problems, model(pairs).tolist(), strict=True))


def _answer_problems(answers: dict[Problem, Answer], problem_scorer: _ProblemScorer) -> None:
    if answers.keys() >= set(problem_scorer.references):
        scores = problem_scorer.score_pairs(list(answers))
    else:
        scores = problem_scorer.score_pairs(problem_scorer.references) | problem_scorer.score_pairs(
            list(answers)
        )
    references = [reference for reference in problem_scorer.references if reference in scores]
    trial_scores = problem_scorer.scorer.transform_scores(
        np.array([scores[reference] for reference in references])
    )
    same = np.array([reference.same for reference in references], bool)
    lengths = np.log([reference.min_word_count for reference in references])
    for problem, answer in answers.items():
        is_usable = np.array([problem.digests.isdisjoint(t.digests) for t in references], bool)
        is_usable &= abs(lengths - np.log(problem.min_word_count)) <= np.log(_MAX_LENGTH_RATIO)
        min_class_count = min(same[is_usable].sum(), (~same[is_usable]).sum())
        if problem not in scores or min_class_count < _MIN_PER_CLASS:
            answer.rejection_reason = (
                f"Fewer than {_MIN_PER_CLASS} problems of each kind are of a similar length "
                "and share no text with this one. Give more problems as the calibration."
            )
            continue
        calibration = fit_calibration(trial_scores[is_usable], same[is_usable])
        score = problem_scorer.scorer.transform_scores(np.array(scores[problem]))
        answer.ratio = estimate_ratio(calibration, float(score))
        answer.population = f"the writers of {is_usable.sum():,} other problems"
        answer.values["score"] = scores[problem]
