"""The steps that all verification methods share: score, calibrate, check and report."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from math import ceil
from statistics import median
from typing import Any

import numpy as np

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.evaluation import (
    Calibration,
    compute_auc,
    compute_cllr,
    compute_equal_error_rate,
    fit_calibration,
)
from analysis.core.method import Method
from analysis.core.result import Result, Table
from analysis.core.verification.background import (
    BACKGROUND_REMEDY,
    describe_catalogue_mismatch,
    select_comparable_authors,
)
from analysis.core.verification.evidence import (
    compute_typicality,
    compute_within_author_variance,
    estimate_ratio,
)
from analysis.core.verification.pan import has_problems, verify_problems
from analysis.core.verification.results import (
    plot_scores,
    summarise_findings,
)
from analysis.core.verification.scorer import (
    Example,
    Pair,
    Scorer,
    VerificationSettings,
    deduplicate_items,
)
from analysis.core.verification.trials import Lengths
from analysis.core.verification.verifier import Question, QuestionBuilder, Verifier, split_case
from corpus.text.errors import format_count, format_list
from corpus.text.genres import GENRE_REVISION, normalise_genre

# Novelty limits, in standard deviations of the background's misfit. The limit for the mean of both
# sides is lower, because two outliers of one genre score as one author.
_MAX_SIDE_NOVELTY, _MAX_PAIR_NOVELTY = 4.0, 2.5
# Ratios of background length to text length that suggest, and establish, a different form.
_SUSPECT_LENGTH_RATIO, _MAX_LENGTH_RATIO = 10, 100
_MAX_EXTRACT_NOVELTY, _MAX_STRUCTURE_NOVELTY = 0.5, 2.5


def check_background(questions: list[Question], lengths: Lengths, verifier: Verifier) -> None:
    """Reject the questions whose known or questioned side is unlike the calibration texts."""
    known_samples, known_indices = deduplicate_items([question.known for question in questions])
    passages, passage_indices = deduplicate_items(
        [(p,) for question in questions for p in question.passages]
    )
    known_novelties = verifier.compute_novelty(known_samples, lengths, is_known_side=True)[
        known_indices
    ]
    passage_novelties = verifier.compute_novelty(passages, lengths, is_known_side=False)[
        passage_indices
    ]
    parts = np.split(
        passage_novelties, np.cumsum([len(question.passages) for question in questions])
    )
    for question, known_novelty, part in zip(questions, known_novelties, parts, strict=False):
        answer, questioned_novelty = question.answer, np.median(part)
        question.novelty = float(known_novelty + questioned_novelty) / 2
        sides = {"questioned text": [answer.text], "known writing": question.works}
        reasons = {
            side: describe_catalogue_mismatch(works, verifier.calibration_works)
            for side, works in sides.items()
        }
        if (
            max(known_novelty, questioned_novelty) > _MAX_SIDE_NOVELTY
            or question.novelty > _MAX_PAIR_NOVELTY
        ):
            side = "known writing" if known_novelty > questioned_novelty else "questioned text"
            reasons[side] = reasons[side] or (
                f"Its common words are unlike those of every background author. {BACKGROUND_REMEDY}"
            )
        for side, reason in reasons.items():
            if reason and not answer.rejection_reason:
                answer.rejection_reason = f"The background does not suit the {side}. {reason}"


def check_genre(question: Question) -> None:
    """Reject a negative result across genres: genre changes style as much as authorship does."""
    answer, genres = question.answer, {normalise_genre(work.genre) for work in question.works}
    genre = normalise_genre(answer.text.genre)
    if answer.log10_lr < 0 and genre and all(genres) and genre not in genres:
        answer.rejection_reason = (
            f"The styles differ, but so do the genres: no known work is of the genre "
            f"{answer.text.genre}. Add known works of that genre."
        )


def check_form(question: Question, verifier: Verifier) -> None:
    """Use length and structure as proxies for an uncatalogued genre, to reject false positives.

    Letters by two people can score as one first-person novelist. Texts of intermediate length may
    be extracts, so they keep their ratio, and also their verdict if their novelty is low.
    """
    answer, works = question.answer, question.works
    if answer.log10_lr <= 0 or all(work.genre for work in (*works, *verifier.calibration_works)):
        return
    text_length = max(median(work.words for work in works), answer.text.words)
    background_length = median(work.words for work in verifier.calibration_works)
    reason = (
        "Both sides are far shorter than the background's works, so what they share may "
        "be a genre, such as the letter. Use a background of that genre or, if they are "
        "extracts from works like the background's, give every work its genre."
    )
    if background_length > _MAX_LENGTH_RATIO * text_length:
        answer.rejection_reason = reason
    elif (
        not any(text.counts_only for text in (answer.text, *works, *verifier.calibration_works))
        and verifier.compute_structure_novelty(question) > _MAX_STRUCTURE_NOVELTY
    ):
        answer.rejection_reason = (
            "The texts differ from the background's works in how their style varies and their "
            "names recur, so what they share may be a genre. Use a background of that genre or, "
            "if this one is of that genre, give every work its genre."
        )
    elif (
        background_length > _SUSPECT_LENGTH_RATIO * text_length
        and question.novelty > _MAX_EXTRACT_NOVELTY
    ):
        answer.inconclusive_reason = reason


def check_rivals(questions: list[Question], builder: QuestionBuilder) -> None:
    """Withhold a verdict if another author scores as high: the ratio is against the population."""
    pairs, rivals_by_question = [], []
    for question in questions:
        rivals = [author for author in builder.rivals if author != question.answer.author]
        samples = [
            builder.get_known_sample(builder.rivals[author], question.lengths.known)
            for author in rivals
        ]
        pairs += [Pair(known, passage) for known in samples for passage in question.passages]
        rivals_by_question.append(rivals)
    scores = iter(builder.verifier.score_pairs(pairs).tolist())
    for question, rivals in zip(questions, rivals_by_question, strict=True):
        means = [np.mean([next(scores) for _ in question.passages]) for _ in rivals]
        *rival_scores, score = builder.verifier.scorer.transform_scores(
            np.array([*means, question.score])
        )
        if max(rival_scores) >= score:
            nearest = rivals[np.argmax(rival_scores)]
            question.answer.inconclusive_reason = (
                f"But the text is at least as like the works of {nearest}, so the likeness "
                "may be one of school, period or subject. Attribution can choose between them."
            )


_BATCH_SIZE, _MAX_CHARTS, _MAX_EXAMPLES, _MAX_LISTED_AUTHORS = 500, 3, 8, 6
CAVEATS = (
    "The ratio compares the author with writers like those of the background. The probability "
    "assumes even odds beforehand; other evidence may make them far from even.",
    "Imitation, collaboration, translation, heavy editing and a change of genre can all mislead.",
)
_BOUND_REVISION = (
    "The likelihood ratio is now bounded by the number of comparable background authors, takes "
    "account of the author's held-out works, has an interval, and is withheld if the texts differ "
    "in structure from a background without genres."
)


def create_verification_method(scorer_class: type[Scorer], **declaration: Any) -> Method:
    declaration["caveats"] = (*declaration.get("caveats", ()), *CAVEATS)
    declaration["revisions"] = (_BOUND_REVISION, *declaration.get("revisions", ()), GENRE_REVISION)
    declaration.setdefault("function", partial(run_verification, scorer_class))
    return Method(task="verify", **declaration)


def run_verification(
    scorer_class: type[Scorer], case: Case, settings: VerificationSettings, context: Context
) -> Result:
    if has_problems(case):
        return verify_problems(scorer_class, case, settings, context)
    known, texts = split_case(case)
    verifier = Verifier(scorer_class, case, settings, context)
    builder = QuestionBuilder(verifier, known)
    questions: list[Question] = []
    texts_per_batch = max(1, _BATCH_SIZE // len(known))
    for start in range(0, len(texts), texts_per_batch):
        context.report_progress(start / len(texts), "Comparing the questioned texts")
        batch = [
            q
            for text in texts[start : start + texts_per_batch]
            for q in builder.build_questions(text)
        ]
        _answer_questions(batch, builder)
        # Passages keep their work decompressed in memory; retain only the first batch's, as
        # examples.
        questions += batch if not questions else [replace(q, passages=()) for q in batch]

    findings = [question.answer.build_finding(settings.threshold) for question in questions]
    result = Result(summarise_findings(findings, "question"), findings)
    if builder.compares_whole_works:
        result.warnings.append(
            "Frequency tables cannot be cut to equal lengths, so whole works were compared. "
            "Distrust the answer for a text much shorter or longer than the rest."
        )
    _add_reports(
        [question for question in questions if question.score is not None], verifier, result
    )
    return result


def _answer_questions(questions: list[Question], builder: QuestionBuilder) -> None:
    verifier = builder.verifier
    by_lengths = defaultdict(list)
    for question in questions:
        if question.known and verifier.can_score:
            by_lengths[question.lengths].append(question)
        question.answer.rejection_reason = (
            question.answer.rejection_reason or verifier.background.rejection_reason
        )
    for lengths, group in by_lengths.items():
        _score_questions(group, lengths, verifier)
    threshold = verifier.settings.threshold
    accepted = [
        q for q in questions if q.answer.author and q.answer.get_ratio_verdict(threshold) == "same"
    ]
    if accepted:
        check_rivals(accepted, builder)


def _score_questions(questions: list[Question], lengths: Lengths, verifier: Verifier) -> None:
    rejection_reason = verifier.describe_calibration_problem(lengths)
    if not rejection_reason:
        check_background(questions, lengths, verifier)
        questions = [question for question in questions if not question.answer.rejection_reason]
    if not questions:
        return
    trials, transform_scores = verifier.get_trials(lengths), verifier.scorer.transform_scores
    scores = iter(verifier.score_pairs([pair for q in questions for pair in q.pairs]).tolist())
    trial_scores = transform_scores(trials.scores)
    calibration = (
        None
        if rejection_reason
        else fit_calibration(trial_scores, trials.same, trials.distinct_counts, trials.authors)
    )
    for question in questions:
        answer = question.answer
        question.score = float(np.mean([next(scores) for _ in question.passages]))
        answer.values["score"] = question.score
        score = transform_scores(np.array(question.score))
        answer.score_note = _describe_score_rank(question.score, trial_scores - score, trials.same)
        answer.rejection_reason = rejection_reason
        if calibration:
            _set_ratio(question, float(score), calibration, verifier)
            check_genre(question)
            check_form(question, verifier)


def _set_ratio(
    question: Question, score: float, calibration: Calibration, verifier: Verifier
) -> None:
    """Set the answer's ratio and population from the transformed `score`."""
    answer, trials = question.answer, verifier.get_trials(question.lengths)
    others = verifier.list_other_authors(answer.author, question.lengths)
    authors = select_comparable_authors(others, answer.text, question.works)
    if not authors:
        answer.rejection_reason = (
            "No other background author has a work of this language, genre and length. "
            f"{BACKGROUND_REMEDY}"
        )
        return
    held_out_scores = verifier.score_held_out_works(question)
    prior_variance = compute_within_author_variance(
        verifier.scorer.transform_scores(trials.scores[trials.same]), trials.authors[trials.same]
    )
    typicality = compute_typicality(score, held_out_scores, prior_variance)
    answer.ratio = estimate_ratio(calibration, score, typicality, len(authors))
    # The exceedances bound only a ratio above 1, so other questions skip their cost.
    if answer.log10_lr > 0:
        scores = verifier.score_other_authors(question)
        exceedance_count = float(sum((scores[author] >= score).mean() for author in authors))
        answer.ratio = estimate_ratio(
            calibration, score, typicality, len(authors), exceedance_count
        )
    author_count = format_count(len(authors), "other author")
    answer.population = f"{author_count} ({format_list(authors, _MAX_LISTED_AUTHORS)})"
    answer.values["population_size"] = len(authors)
    if len(held_out_scores):
        answer.score_note += (
            f" So were {(held_out_scores >= score).sum()} of {len(held_out_scores)} held-out "
            f"works of {answer.author_label}."
        )
    threshold = verifier.settings.threshold
    if answer.log10_lr > 0 and answer.ratio.is_bounded and len(authors) + 1 < threshold:
        answer.inconclusive_reason = (
            f"A ratio of {threshold:,g} for the author needs at least {ceil(threshold) - 1:,} "
            f"comparable authors, and the background has {len(authors)}. Add more of the same "
            "language, genre and period."
        )


def _describe_score_rank(score: float, differences: np.ndarray, same: np.ndarray) -> str:
    """Describe the rank of `score` among the trials, which is informative even without a ratio."""
    clauses = [
        f"{(differences[mask] >= 0).mean():.0%} of {mask.sum():,} pairs {label}"
        for label, mask in (("by one author", same), ("by two authors", ~same))
        if mask.any()
    ]
    if not clauses:
        return ""
    return f"Its score is {score:.3g}. In tests, {' and '.join(clauses)} were at least this alike."


def _add_reports(questions: list[Question], verifier: Verifier, result: Result) -> None:
    rows: list[dict[str, Any]] = []
    for lengths, question_count in Counter(
        question.lengths for question in questions
    ).most_common():
        trials = verifier.get_trials(lengths)
        if len(trials.scores) and len(result.charts) < _MAX_CHARTS:
            question_scores = [(q.name, q.score or 0) for q in questions if q.lengths == lengths]
            title = f"Scores for {lengths}"
            plot_scores(
                result,
                title,
                verifier.scorer_class.score_label,
                (trials.scores, trials.same),
                question_scores,
            )
        if not verifier.describe_calibration_problem(lengths):
            rows.append(
                {"lengths": str(lengths), "questions": question_count}
                | _compute_trial_metrics(lengths, verifier)
            )
    result.metrics["background_authors"] = len(verifier.background.calibration)
    if rows:
        result.metrics |= {f"trial_{name}": rows[0][name] for name in ("auc", "eer", "cllr")}
        result.tables["calibration"] = Table.from_records(
            "How well the method does on unseen authors",
            rows,
            note="A trial is a comparison whose answer is known. AUC is 1 if the method always "
            "tells one author from two, and 0.5 if it guesses. EER is the share of errors when "
            "misses and false alarms are equally common. Cllr is 0 for perfect evidence and 1 for "
            "none. The largest ratios are the most that this many authors and works can show.",
        )
    with_passages = [question for question in questions if question.passages]
    with_passages.sort(key=lambda question: -question.answer.log10_lr)
    if examples := [
        Example(q.name, q.pairs[len(q.pairs) // 2], verifier.get_training_works(q.answer.author))
        for q in with_passages[:_MAX_EXAMPLES]
    ]:
        verifier.scorer.add_explanation(examples, result)


def _compute_trial_metrics(lengths: Lengths, verifier: Verifier) -> dict[str, Any]:
    trials = verifier.get_trials(lengths)
    trial_scores = verifier.scorer.transform_scores(trials.scores)
    # A named author who is in the background leaves one comparable author fewer.
    max_ratio = len(verifier.list_other_authors(None, lengths)) + 1
    calibration = fit_calibration(trial_scores, trials.same, trials.distinct_counts)
    log10_lrs = np.minimum(calibration.compute_log10_lr(trial_scores), np.log10(max_ratio))
    return {
        "same-author trials": int(trials.same.sum()),
        "different-author trials": int((~trials.same).sum()),
        "auc": compute_auc(trial_scores, trials.same),
        "eer": compute_equal_error_rate(trial_scores, trials.same),
        "cllr": compute_cllr(log10_lrs, trials.same),
        "largest ratio for": max_ratio,
        "largest ratio against": trials.distinct_counts[0],
    }
