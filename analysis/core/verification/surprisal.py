"""Verification by word surprisal, against general usage or against one named rival author."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from pydantic import Field

from analysis.core.case import Case
from analysis.core.context import Context, compute_cache_key
from analysis.core.evaluation import fit_calibration
from analysis.core.features.word_model import (
    PRIOR_WORDS,
    VOCABULARY_SIZE,
    WordModel,
    compute_log_likelihood_ratio,
    count_words,
    fit_background,
)
from analysis.core.result import Result, Table
from analysis.core.verification import scorer
from analysis.core.verification.background import describe_catalogue_mismatch
from analysis.core.verification.evidence import estimate_ratio
from analysis.core.verification.passages import (
    Sample,
    get_comparable_length,
    group_by_author,
    split_chunks,
    sum_word_counts,
)
from analysis.core.verification.pipeline import create_verification_method, run_verification
from analysis.core.verification.results import (
    Answer,
    describe_length_problem,
    plot_scores,
    summarise_findings,
)
from analysis.core.verification.verifier import split_case
from corpus.text.document import Text
from corpus.text.errors import InputError, format_list
from corpus.text.grouping import sample_evenly

_PASSAGES_PER_WORK, _MIN_WORKS, _MAX_WORKS = 5, 2, 200
_MAX_PASSAGE_WORDS, _MAX_EXAMPLES = 5000, 8
Comparison = tuple[str, np.ndarray, WordModel, WordModel]
_FREQUENT_WORD_COUNT, _MISFIT_QUANTILE, _MAX_MISFIT_RATIO = 100, 0.95, 2


def _compute_misfits(counts: np.ndarray, model: WordModel) -> tuple[float, float]:
    """Return the squared Hellinger distance on the frequent words, and the words per such word.

    In a short text sampling noise dominates the first, but the second still shows another language.
    """
    size = min(_FREQUENT_WORD_COUNT, len(counts) - 1)
    observed, expected = (
        np.append(x[:size], x[size:].sum()) / (x.sum() or 1) for x in (counts, model.probabilities)
    )
    return 1 - np.sqrt(observed * expected).sum(), 1 / max(observed[:-1].sum(), 1e-3)


@dataclass(frozen=True)
class _PairTrials:
    scores: np.ndarray
    is_first_author: np.ndarray
    units: np.ndarray
    max_misfits: np.ndarray  # the limits on `_compute_misfits` for a text by either author


class _AuthorPair:
    """Two authors' word models, calibrated by holding out each of their works in turn."""

    def __init__(self, sides: list[list[Text]], case: Case, settings: Settings) -> None:
        self.sides, self.settings = [sample_evenly(works, _MAX_WORKS) for works in sides], settings
        self.works = [work for works in self.sides for work in works]
        counts = map(count_words, sample_evenly(case.reference, 2000) or self.works)
        self.general = fit_background(counts, settings.features)
        self.counts_by_work = {work: self.vectorize_counts(work) for work in self.works}
        self.models = self._fit_models(None)
        self._trials: dict[int, _PairTrials] = {}

    def vectorize_counts(self, text: Text) -> np.ndarray:
        return self.general.vectorize_counts(count_words(text))

    def _fit_models(self, excluded_unit: str | None) -> list[WordModel]:
        zeros = np.zeros(len(self.general.probabilities))
        count_vectors = (
            sum((self.counts_by_work[w] for w in s if w.unit != excluded_unit), zeros)
            for s in self.sides
        )
        return [self.general.adapt_to(counts, self.settings.smoothing) for counts in count_vectors]

    def get_trials(self, length: int) -> _PairTrials:
        """Score passages of `length` words from each held-out work."""
        if length not in self._trials:
            scores, is_first_author, units, misfits = [], [], [], []
            for side, works in enumerate(self.sides):
                for work in sample_evenly(works, self.settings.trials):
                    models = self._fit_models(work.unit)
                    for passage in split_chunks(work, length, _PASSAGES_PER_WORK):
                        counts = self.vectorize_counts(passage)
                        scores.append(compute_log_likelihood_ratio(counts, *models))
                        misfits.append(_compute_misfits(counts, models[side]))
                        units.append(work.unit)
                        is_first_author.append(side == 0)
            self._trials[length] = _PairTrials(
                np.array(scores),
                np.array(is_first_author),
                np.array(units),
                _MAX_MISFIT_RATIO * np.quantile(misfits, _MISFIT_QUANTILE, axis=0),
            )
        return self._trials[length]

    def fits_either_author(self, text: Text) -> bool:
        """Return whether the median passage of `text` is within an author's misfit limits."""
        length = _get_trial_length(text)
        passages = map(self.vectorize_counts, split_chunks(text, length, _PASSAGES_PER_WORK))
        misfits = [[_compute_misfits(counts, m) for m in self.models] for counts in passages]
        is_within = np.median(misfits, axis=0) <= self.get_trials(length).max_misfits
        return bool(is_within.all(axis=1).any())


def compare_two_authors(case: Case, settings: Settings, context: Context) -> Result:
    authors = group_by_author(case.background + case.known)
    rival = next((a for a in authors if a.casefold() == settings.rival.strip().casefold()), None)
    if rival is None or not case.authors or rival in case.authors:
        raise InputError(
            f"rival={settings.rival} must be a known author other than the author to verify, who "
            f"must be named. The known authors are {format_list(authors, 40) or 'none'}.",
            code="invalid_setting",
        )
    known, texts = split_case(case)
    result, answers, comparisons = Result(""), [], list[Comparison]()
    for index, (author, works) in enumerate(known.items()):
        context.report_progress(index / len(known), f"Comparing {author} with {rival}")
        author_pair = _AuthorPair([works, authors[rival]], case, settings)
        author_answers = [Answer(text, author, str(author), rival) for text in texts]
        for answer in author_answers:
            _score_answer(answer, author_pair)
        scored = [answer for answer in author_answers if "score" in answer.values]
        if scored and index < _MAX_EXAMPLES:
            length = min(_get_trial_length(answer.text) for answer in scored)
            question_scores = [(answer.text.name, answer.values["score"]) for answer in scored]
            score_label = f"Bits a word in favour of {author}"
            class_labels = f"held-out passages of {author}", f"held-out passages of {rival}"
            trials = author_pair.get_trials(length)
            plot_scores(
                result,
                f"{author} or {rival}?",
                score_label,
                (trials.scores, trials.is_first_author),
                question_scores,
                class_labels,
            )
        for answer in scored[: _MAX_EXAMPLES - len(comparisons)]:
            counts = author_pair.vectorize_counts(answer.text)
            first, second = author_pair.models
            comparisons.append((f"{answer.text.name} / {author}", counts, first, second))
        answers += author_answers
    result.findings = [answer.build_finding(settings.threshold) for answer in answers]
    result.summary = summarise_findings(result.findings, "question")
    result.warnings.append(
        f"These answers assume that the writer is either {rival} or the author named. A text by "
        "anyone else goes to the nearer of the two, unless its common words are far from both."
    )
    add_distinctive_words(comparisons, result)
    return result


def _get_trial_length(text: Text) -> int:
    """Return the trial length. Scores are means per word, so shorter trials are conservative."""
    length = get_comparable_length(text)
    return length if text.counts_only else min(length, _MAX_PASSAGE_WORDS)


def _score_answer(answer: Answer, author_pair: _AuthorPair) -> None:
    unit_counts = [len({work.unit for work in works}) for works in author_pair.sides]
    answer.values["rival"] = answer.rival
    if not any(work.counts_only for work in [answer.text, *author_pair.works]):
        answer.rejection_reason = describe_length_problem(
            min(map(sum_word_counts, author_pair.sides)), answer.text.words
        )
    if mismatch := describe_catalogue_mismatch([answer.text], author_pair.works):
        answer.rejection_reason = (
            f"The two authors' works do not suit the questioned text. {mismatch}"
        )
    if min(unit_counts) < _MIN_WORKS:
        answer.rejection_reason = (
            "Calibration holds out whole works, so each author needs at least two."
        )
    if answer.rejection_reason:
        return
    if not author_pair.fits_either_author(answer.text):
        answer.rejection_reason = (
            "The text fits neither author: its common words are much further from both than "
            "their own held-out works are. It may be of another language, genre or writer."
        )
        return
    trials = author_pair.get_trials(_get_trial_length(answer.text))
    score = float(
        compute_log_likelihood_ratio(author_pair.vectorize_counts(answer.text), *author_pair.models)
    )
    calibration = fit_calibration(trials.scores, trials.is_first_author, clusters=trials.units)
    answer.ratio = estimate_ratio(calibration, score)
    answer.population = f"{answer.rival} alone"
    answer.values["score"] = score


def add_distinctive_words(comparisons: Iterable[Comparison], result: Result) -> None:
    """Each comparison is (name, the text's word counts, author model, rival model)."""
    rows = []
    for name, counts, author, rival in comparisons:
        bits, words = (counts * (rival.surprisals - author.surprisals))[:-1], author.words
        top_indices = np.argsort(-abs(bits), kind="stable")[:15].tolist()
        rows += [[name, words[j], float(counts[j]), float(bits[j])] for j in top_indices if bits[j]]
    result.tables["words"] = Table(
        "The words that decide",
        ["question", "feature", "occurrences", "bits"],
        rows,
        note="Positive bits speak for the author, and negative ones against.",
    )


class Settings(scorer.VerificationSettings):
    known_words: int = scorer.create_known_words_field(10_000_000)
    questioned_words: int = scorer.create_questioned_words_field(10_000_000)
    rival: str = Field(
        "",
        description="A second author, to ask which of the two wrote the text. If blank, the "
        "rival is the reference corpus, or else the background.",
    )
    features: int = Field(
        VOCABULARY_SIZE, ge=10, le=50_000, description="How many of the commonest words to model."
    )
    smoothing: float = Field(
        PRIOR_WORDS,
        ge=1,
        le=1_000_000,
        description="How many words of general usage to mix into an author's own.",
    )


class Surprisal(scorer.Scorer):
    score_label = "Bits a word by which the author's model predicts the text better"
    settings: Settings

    @cached_property
    def _general_models(self) -> dict[str, WordModel]:
        return {}

    def _get_general_model(self, training: list[Text]) -> WordModel:
        works, size = sample_evenly(self.case.reference, 2000) or training, self.settings.features
        if (key := compute_cache_key(works)) not in self._general_models:
            self._general_models[key] = self.context.get_or_compute(
                ("word model", key, size), lambda: fit_background(map(count_words, works), size)
            )
        return self._general_models[key]

    def _fit_author_model(self, general_model: WordModel, known: Sample) -> WordModel:
        return general_model.adapt_to(_count_sample(general_model, known), self.settings.smoothing)

    def fit(self, training: list[Text]) -> scorer.Model:
        general_model = self._get_general_model(training)
        count_known = lru_cache(maxsize=200)(lambda known: _count_sample(general_model, known))

        def score_pairs(pairs: Sequence[scorer.Pair]) -> np.ndarray:
            known, column = scorer.deduplicate_items([pair.known for pair in pairs])
            questioned, row = scorer.deduplicate_items([pair.questioned for pair in pairs])
            authors = general_model.adapt_to(
                np.array([*map(count_known, known)]), self.settings.smoothing
            )
            count_vectors = np.array(
                [_count_sample(general_model, (passage,)) for passage in questioned]
            )
            return compute_log_likelihood_ratio(count_vectors, authors, general_model)[row, column]

        return score_pairs

    def add_explanation(self, examples: list[scorer.Example], result: Result) -> None:
        comparisons = []
        for example in examples:
            general_model = self._get_general_model(example.training)
            author = self._fit_author_model(general_model, example.pair.known)
            counts = _count_sample(general_model, (example.pair.questioned,))
            comparisons.append((example.name, counts, author, general_model))
        add_distinctive_words(comparisons, result)


def _count_sample(model: WordModel, sample: Sample) -> np.ndarray:
    return np.sum([model.vectorize_counts(count_words(passage)) for passage in sample], axis=0)


def run_surprisal(case: Case, settings: Settings, context: Context) -> Result:
    if settings.rival.strip():
        return compare_two_authors(case, settings, context)
    return run_verification(Surprisal, case, settings, context)


METHOD = create_verification_method(
    Surprisal,
    name="surprisal",
    title="Word surprisal",
    description="Learns how often the author uses each word, and measures whether the text is "
    "less surprising by those habits than by general usage or by a second author's.",
    parameters=Settings,
    function=run_surprisal,
    main=("rival", "features"),
    caveats=("The word model includes content words, so a shared subject counts as likeness.",),
    revisions=("With rival, a text that fits neither author now gets no likelihood ratio.",),
)
