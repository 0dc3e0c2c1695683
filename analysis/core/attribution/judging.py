"""The default model's probabilities and verdicts for passages of any length.

    model = fit_model(case.known, context, case.background)
    for judgement in judge(model, [text], [spans]):  # spans of (start, stop) in words
        judgement.verdict, judgement.author, judgement.probabilities

One candidate is enough if there are background authors. Passages never affect each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from scipy.special import expit

from analysis.core.attribution.calibration import (
    MIN_ODDS,
    ODDS_PER_AUTHOR,
    Calibrator,
    Evidence,
    bound_log_odds,
)
from analysis.core.attribution.comparability import Typography
from analysis.core.attribution.model import FeatureOptions, Model, fit_model_with_options
from analysis.core.attribution.segments import CHUNK_WORDS
from analysis.core.attribution.training import PassageScores
from analysis.core.attribution.trials import PASSAGE_LENGTHS, get_trial_length
from analysis.core.context import Context
from analysis.core.features.style import TextSpans
from corpus.text.document import Text
from corpus.text.errors import format_count, format_list
from corpus.text.grouping import group_by
from corpus.text.verse.lines import is_verse

NAMED_PROBABILITY, NONE_PROBABILITY = 0.75, 0.92
MIN_TEXT_WORDS, MIN_KNOWN_WORDS = PASSAGE_LENGTHS[0], 1000
# A frequency table cannot be tried on passages, so the model cannot allow for a short text's noise.
MIN_WORDS_AGAINST_TABLE = 1000
# The bounds on the odds where the comparison cannot support a name, or cannot support `none`.
UNSUPPORTED_MAX_ODDS, UNSUPPORTED_MIN_ODDS = 2, 1 / 6
# A text past this misfit may be of another genre, unless the run's own authors are as far apart.
FAR_MISFIT = np.log(1.45)
_FAR_OBSTACLE = (
    "It is as far from every known work as a text of another genre, period or edition would be, "
    "whoever wrote it. Add known works of its kind."
)


@dataclass(frozen=True)
class Limits:
    """What the comparison can show about one passage."""

    rivals: np.ndarray  # a mask of the authors
    naming_obstacle: str
    rejection_obstacle: str

    @property
    def min_odds(self) -> float:
        """The lower bound on the odds that a candidate wrote the passage."""
        return UNSUPPORTED_MIN_ODDS if self.rejection_obstacle else MIN_ODDS

    @property
    def max_odds(self) -> float:
        if self.naming_obstacle:
            return UNSUPPORTED_MAX_ODDS
        return ODDS_PER_AUTHOR * (int(self.rivals.sum()) + 1)


@dataclass
class Judgement:
    verdict: str  # named, none or inconclusive, at even prior odds of an unlisted author
    nearest: str  # the best-scoring author, who may be of the background
    all_scores: dict[str, float]  # candidates and background authors; 0 is the average author
    scores: list[tuple[str, float]]  # the candidates, best first
    reason: str  # why the evidence falls short of a verdict, and the remedy
    words: int
    misfit: float  # to the nearest, where 1 is usual for that author's own passages
    reliability: dict[str, float]  # what the known works show at about this length
    # The fraction of outsiders with as much support, and of insiders with as little.
    p_outsider: float | None
    p_insider: float
    probabilities: dict[str, float]  # of the candidates; the rest is that of an unlisted author
    rivals: list[str]  # the authors who are comparable with the nearest
    # How many of the nearest author's held-out works fit that author better, and of how many.
    own_works: tuple[int, int]
    limits: Limits = field(repr=False)
    model: Model = field(repr=False)

    @property
    def author(self) -> str | None:
        return self.nearest if self.verdict == "named" else None


def fit_model(
    known: Sequence[Text],
    context: Context,
    background: Sequence[Text] = (),
    words_only: bool = False,
    verse: bool = True,
) -> Model:
    """Return the model of the known texts' authors. Background authors cannot be named."""
    return fit_model_with_options(
        known, context, background, FeatureOptions(words_only, verse=verse)
    )


def select_options(model: Model, text: Text) -> FeatureOptions:
    """Return the model's options without the features in which `text` is not comparable."""
    if text.counts_only:
        return FeatureOptions(counts_only=True)
    if model.typography and text.words >= MIN_TEXT_WORDS:
        typography = Typography.measure([text])
        if model.options.words_only:
            typography = replace(typography, marks_per_word=model.typography.marks_per_word)
        if typography.differs_from(model.typography):
            return FeatureOptions(words_only=True, lowercase=True)
    if model.options.verse and not is_verse([text]):
        return replace(model.options, verse=False)
    return model.options


def _find_text_obstacle(model: Model, text: Text) -> str:
    """Return why `model` does not apply to `text`, or an empty string."""
    if model.options.counts_only and not text.counts_only and text.words < MIN_WORDS_AGAINST_TABLE:
        return (
            f"It has only {format_count(text.words, 'word')}, and a verdict from a frequency table "
            f"takes {MIN_WORDS_AGAINST_TABLE:,}. Import the known texts themselves."
        )
    # Prose is no mismatch for a model with verse, to which it is the average author.
    if replace(select_options(model, text), verse=model.options.verse) != model.options:
        return (
            "Its capitals or punctuation differ from those of the known works. Use a like edition."
        )
    return ""


def judge(model: Model, texts: Sequence[Text], spans: TextSpans | None = None) -> list[Judgement]:
    """Return a judgement for each span of each text or, without `spans`, for each whole text."""
    if spans is None:
        spans = [[(0, 0 if model.options.counts_only else text.words)] for text in texts]
    passages = [
        _Passage(text.genre, stop - start, obstacle)
        for text, text_spans in zip(texts, spans, strict=True)
        for obstacle in [_find_text_obstacle(model, text)]
        for start, stop in text_spans
    ]
    if not passages:
        return []
    scores, judgements = model.score_passages(texts, spans), dict[int, Judgement]()
    lengths = [get_trial_length(passage.word_count) for passage in passages]
    for length, rows in group_by(range(len(passages)), lengths.__getitem__).items():
        calibrator = model.get_calibrator(length)
        evidence = calibrator.compute_evidence(scores[np.array(rows)])
        group = _build_judgements(model, calibrator, evidence, [passages[row] for row in rows])
        judgements.update(zip(rows, group, strict=True))
    return [judgements[row] for row in range(len(passages))]


def compute_probabilities(model: Model, text: Text, scores: PassageScores) -> np.ndarray:
    """Return rows by candidates, where each row of `scores` scores the whole of `text`."""
    word_count = 0 if model.options.counts_only else text.words
    passage = _Passage(text.genre, word_count, _find_text_obstacle(model, text))
    calibrator = model.get_calibrator(get_trial_length(word_count))
    evidence = calibrator.compute_evidence(scores)
    return _compute_probabilities(model, calibrator, evidence, [passage] * len(scores.norm))[0]


@dataclass(frozen=True)
class _Passage:
    genre: str
    word_count: int
    obstacle: str = ""  # why the model does not apply to its text


def _compute_probabilities(
    model: Model, calibrator: Calibrator, evidence: Evidence, passages: list[_Passage]
) -> tuple[np.ndarray, list[Limits]]:
    """Return passages by candidates, and the limits that bounded them."""
    find_limits = cache(lambda *arguments: _find_limits(model, *arguments))
    max_misfit = FAR_MISFIT
    if calibrator.outsiders and np.median(calibrator.outsiders.misfits) > FAR_MISFIT:
        max_misfit = np.quantile(calibrator.outsiders.misfits, 0.9)
    is_far = (evidence.misfits > max_misfit).tolist()
    # All lengths above the minimum have the same limits, and so share a cache entry.
    passages = [replace(p, word_count=min(p.word_count, MIN_TEXT_WORDS)) for p in passages]
    if model.options.counts_only:
        # On few features, a linear prediction far outside the trials outweighs any misfit.
        is_outside = evidence.misfits > max(calibrator.insiders.misfits.max(), FAR_MISFIT)
        for row in np.flatnonzero(is_outside).tolist():
            passages[row] = replace(passages[row], obstacle=passages[row].obstacle or _FAR_OBSTACLE)
    limits = list(map(find_limits, passages, evidence.winners.tolist(), is_far, strict=True))
    min_odds, max_odds = np.array([(limit.min_odds, limit.max_odds) for limit in limits]).T
    log_odds = calibrator.compute_log_odds(evidence)
    listed = expit(bound_log_odds(log_odds, min_odds, max_odds))
    # Below the shortest trial, the evidence shrinks with the length.
    weights = [1 if model.options.counts_only else p.word_count / MIN_TEXT_WORDS for p in passages]
    closed_set = calibrator.compute_closed_set(evidence, np.maximum(weights, 1e-3))
    closed_set = np.maximum(closed_set[:, : model.candidate_count], 1e-12)
    # The background authors' probability is an unlisted author's, and has the same lower bound.
    totals = closed_set.sum(axis=1)
    bounded_totals = np.maximum(listed * totals, expit(np.log(min_odds)) * 0.99)
    return closed_set * (bounded_totals / totals)[:, None], limits


def _find_limits(model: Model, passage: _Passage, winner: int, is_far: bool) -> Limits:
    rivals, name = model.rivalry.find_rivals(winner, passage.genre), model.names[winner]
    knows_lengths = not model.options.counts_only
    obstacle = ""
    if knows_lengths and passage.word_count < MIN_TEXT_WORDS:
        obstacle = (
            f"It has only {format_count(passage.word_count, 'word')}, and a verdict takes "
            f"{MIN_TEXT_WORDS}. Join it to other texts by the same hand."
        )
    elif passage.obstacle:
        obstacle = passage.obstacle
    elif not model.recognises_authors:
        obstacle = (
            "The model can hardly tell the candidates apart in their own known works. "
            "Check who wrote those, and add more of them."
        )
    elif not rivals.any():
        genres = format_list(sorted(model.rivalry.get_tested_genres(winner, passage.genre)), 3)
        obstacle = (
            f"No other author here is comparable with {name}{f' ({genres})' if genres else ''}, "
            "who may lead on genre or period alone. Add comparable authors, as candidates or as "
            "a background corpus."
        )
    if obstacle:
        return Limits(rivals, obstacle, obstacle)
    if knows_lengths and model.word_counts[winner] < MIN_KNOWN_WORDS:
        obstacle = (
            f"Only {format_count(int(model.word_counts[winner]), 'word')} by {name} are known, "
            f"and a name takes {MIN_KNOWN_WORDS:,}. Add known works."
        )
    return Limits(rivals, obstacle, _find_rejection_obstacle(model, passage.genre, is_far))


def _find_rejection_obstacle(model: Model, genre: str, is_far: bool) -> str:
    """Return why the candidates cannot be ruled out, or an empty string."""
    if untested := model.rivalry.find_untested(genre, model.candidate_count):
        return (
            f"No known work by {format_list((model.names[i] for i in untested), 4)} is of its "
            f"genre ({genre}), and a change of genre can hide an author. Add such works."
        )
    if model.options.lowercase:
        return (
            "Its capitals or punctuation differ from those of the known works, so its edition "
            "may differ in other ways too. Use a like edition."
        )
    is_sparse = model.work_counts < 2
    if not model.options.counts_only:
        is_sparse |= model.word_counts < MIN_KNOWN_WORDS
    if names := [model.names[i] for i in np.flatnonzero(is_sparse[: model.candidate_count])]:
        return (
            f"Too little is known of {format_list(names, 4)} to rule them out, which takes two "
            f"works and {MIN_KNOWN_WORDS:,} words each. Add known works."
        )
    if is_far:
        return _FAR_OBSTACLE
    return ""


def decide_verdict(first_probability: float, unlisted_probability: float) -> str:
    if first_probability >= NAMED_PROBABILITY:
        return "named"
    return "none" if unlisted_probability >= NONE_PROBABILITY else "inconclusive"


def _build_judgements(
    model: Model, calibrator: Calibrator, evidence: Evidence, passages: list[_Passage]
) -> list[Judgement]:
    probabilities, limits = _compute_probabilities(model, calibrator, evidence, passages)
    reliability = measure_reliability(model, calibrator)
    p_insider = compute_p_values(-evidence.statistics, -calibrator.insiders.statistics).tolist()
    p_outsider: list[float | None] = [None] * len(passages)
    if calibrator.outsiders:
        p_outsider = compute_p_values(evidence.statistics, calibrator.outsiders.statistics).tolist()
    work_predictions = calibrator.get_work_predictions()
    judgements = []
    for row, (passage, limit) in enumerate(zip(passages, limits, strict=True)):
        scores = list(zip(model.names, evidence.scores[row].tolist(), strict=True))
        winner, unlisted = evidence.winners[row], 1 - probabilities[row].sum()
        verdict = decide_verdict(probabilities[row].max(), unlisted)
        own_works = work_predictions[winner]
        reason = _explain_inconclusive(model, passage, winner, limit, unlisted)
        judgements.append(
            Judgement(
                verdict=verdict,
                nearest=model.names[winner],
                all_scores=dict(scores),
                scores=sorted(scores[: model.candidate_count], key=lambda pair: -pair[1]),
                reason=reason if verdict == "inconclusive" else "",
                words=passage.word_count,
                misfit=float(np.exp(evidence.misfits[row])),
                reliability=reliability,
                p_outsider=p_outsider[row],
                p_insider=p_insider[row],
                probabilities=dict(zip(model.names, probabilities[row].tolist(), strict=False)),
                rivals=[model.names[index] for index in np.flatnonzero(limit.rivals)],
                own_works=(int((own_works > evidence.predictions[row]).sum()), len(own_works)),
                limits=limit,
                model=model,
            )
        )
    return judgements


def _explain_inconclusive(
    model: Model, passage: _Passage, winner: int, limits: Limits, unlisted: float
) -> str:
    if obstacle := limits.naming_obstacle or (limits.rejection_obstacle if unlisted > 0.7 else ""):
        return obstacle
    name = model.names[winner]
    remedies = ["a longer text"] * (0 < passage.word_count < 2 * CHUNK_WORDS)
    remedies.append(
        f"another known work by {name}" if winner < model.candidate_count else "more known works"
    )
    remedies += ["comparable authors as a background corpus"] * int(limits.rivals.sum() < 7)
    if winner >= model.candidate_count:
        cause = f"It is nearer to {name}, a background author, than to any candidate."
    elif unlisted < 1 - NAMED_PROBABILITY:
        cause = f"Another candidate comes close to {name}."
    else:
        cause = f"An unlisted author could come as close to {name}."
    return f"{cause} What would help: {'; '.join(remedies)}."


def compute_p_values(observed: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the fraction of `reference` that is as high, counting the observed value too."""
    higher_counts = len(reference) - np.searchsorted(np.sort(reference), observed)
    return (1 + higher_counts) / (1 + len(reference))


def measure_reliability(model: Model, calibrator: Calibrator) -> dict[str, float]:
    """Return the verdicts' rates on the trial, where authors weigh equally, and their counts."""
    trial, weights = calibrator.trial, calibrator.weights

    def decide_verdicts(evidence: Evidence, word_counts: np.ndarray) -> np.ndarray:
        passages = [_Passage("", int(word_count)) for word_count in word_counts]
        rows = _compute_probabilities(model, calibrator, evidence, passages)[0]
        return np.array(list(map(decide_verdict, rows.max(1), 1 - rows.sum(1), strict=True)))

    is_candidate = trial.labels < model.candidate_count
    insider_weights = weights * is_candidate / max(weights @ is_candidate, 1e-9)
    # The passages are taken as the trial models scored them, without the calibration's shift.
    insiders = calibrator.compute_evidence(trial.insiders)
    verdicts = decide_verdicts(insiders, trial.word_counts)
    is_right = insiders.winners == trial.labels
    rates = {
        "accuracy": insider_weights @ is_right,
        "named_rightly": insider_weights @ (is_right & (verdicts == "named")),
        "named_wrongly": insider_weights @ (~is_right & (verdicts == "named")),
        "refused_wrongly": insider_weights @ (verdicts == "none"),
    }
    counts = {"words": int(np.median(trial.word_counts)), "passages": len(trial.labels)}
    if calibrator.outsiders:
        labels, word_counts = trial.labels[trial.is_outsider], trial.word_counts[trial.is_outsider]
        is_named = decide_verdicts(calibrator.outsiders, word_counts) == "named"
        rates["outsiders_named"] = calibrator.outsider_weights @ is_named
        counts["outsider_passages_named"] = int(is_named.sum())
        counts["outsider_passages"] = len(labels)
        counts["outsider_authors_named"] = len(set(labels[is_named]))
        counts["outsider_authors"] = len(set(labels))
        interval = compute_wilson_interval(rates["outsiders_named"], counts["outsider_authors"])
        rates["outsiders_named_low"], rates["outsiders_named_high"] = interval
    return {name: round(float(rate), 4) for name, rate in rates.items()} | counts


def compute_wilson_interval(rate: float, sample_size: int) -> tuple[float, float]:
    """Return the 90% Wilson interval. SciPy's takes only a whole number of successes."""
    spread = 1.645**2 / sample_size
    margin = np.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    return (rate + spread / 2 - margin) / (1 + spread), (rate + spread / 2 + margin) / (1 + spread)
