"""The default model of a set of candidates: fitted once, tried on the known works, and cached."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from analysis.core.attribution.calibration import Calibrator
from analysis.core.attribution.comparability import Rivalry, Typography
from analysis.core.attribution.segments import (
    CHUNK_WORDS,
    NEVER_HELD_OUT,
    Segment,
    assign_segments,
    compute_chunk_spans,
)
from analysis.core.attribution.training import (
    MAX_EXACT_ROWS,
    PassageScores,
    RidgeScorer,
    RidgeTrainer,
    plan_chunks,
)
from analysis.core.attribution.trials import TRIAL_LENGTHS, Trial, get_trial_length, run_trials
from analysis.core.attribution.versification import (
    VerseScorer,
    VerseTrainer,
    add_verse_scores,
    rank_evidence,
)
from analysis.core.context import Context, compute_cache_key
from analysis.core.features.style import (
    FrequencyVectorizer,
    StyleVectorizer,
    TextSpans,
    fit_style_vectorizer,
)
from analysis.core.features.verse_vectors import are_verse_groups
from corpus.text.document import Text
from corpus.text.errors import InputError, format_list
from corpus.text.grouping import group_by_author
from corpus.text.verse.lines import is_verse

MIN_AUTHOR_WORDS = 30
MAX_SCORED_CHUNKS = 200
MAX_TABLE_WORDS = 2000
TEXTS_PER_BATCH = 25  # for `Model.compute_mean_moments`, whose rows are dense


@dataclass(frozen=True)
class FeatureOptions:
    words_only: bool = False  # ignore punctuation
    lowercase: bool = False
    spacing: bool = False  # add the shape family
    counts_only: bool = False  # use word frequencies alone
    verse: bool = False  # add the verse model, if every author's works are verse


@dataclass
class Model:
    """Authors are indexed by `names`: the candidates, then the background authors.

    It references no Text, so that it can be cached.
    """

    names: list[str]
    candidate_count: int
    work_counts: np.ndarray  # per author
    word_counts: np.ndarray  # per author
    options: FeatureOptions
    style: StyleVectorizer
    scorer: RidgeScorer
    rates: np.ndarray  # authors by words and word pairs, per 1,000 words
    trials: dict[int, Trial]  # by length
    trial_texts: list[tuple[str, str]]  # names and digests, which `Trial.text_indices` refer to
    rivalry: Rivalry
    typography: Typography | None  # of the known texts, unless the features ignore it
    verse: VerseScorer | None = None
    _calibrators: dict[int, Calibrator] = field(default_factory=dict)

    def score_passages(self, texts: Sequence[Text], spans: TextSpans) -> PassageScores:
        """Return a row for each span of each text."""
        passages = [
            [compute_chunk_spans(*span, CHUNK_WORDS, MAX_SCORED_CHUNKS) for span in text_spans]
            for text_spans in spans
        ]
        chunks = [[chunk for passage in text for chunk in passage] for text in passages]
        sizes = [len(passage) for text in passages for passage in text]
        batches = [*map(self.scorer.score_vectors, self.style.iter_batches(texts, chunks))]
        groups = np.repeat(np.arange(len(sizes)), sizes)
        scores = PassageScores.concatenate(batches).average_groups(groups)
        if not self.verse:
            return scores
        return add_verse_scores(scores, self.verse.predict_passages(texts, spans), self.scorer)

    def compute_mean_moments(self, texts: Sequence[Text]) -> tuple[np.ndarray, np.ndarray]:
        """Return each text's style vector and word counts per block, as means of its chunks."""
        chunks = [
            compute_chunk_spans(0, text.words, CHUNK_WORDS, MAX_SCORED_CHUNKS) for text in texts
        ]
        sizes = np.array(list(map(len, chunks)))
        averaging, start = np.repeat(np.diag(1 / sizes), sizes, axis=1), 0
        vectors = np.zeros((len(texts), len(self.scorer.centre)))
        counts = np.zeros((len(texts), self.rates.shape[1]))
        for batch_vectors, batch_counts in self.style.iter_moments(texts, chunks):
            factors = csr_array(averaging[:, start : start + batch_vectors.shape[0]])
            vectors += (factors @ batch_vectors).toarray()
            counts += (factors @ batch_counts).toarray()
            start += batch_vectors.shape[0]
        return vectors, counts

    def compare_evidence(self, text: Text) -> dict[str, dict[str, Any]]:
        """Return the lexical and the metrical ranking of `text`, if both exist."""
        if not self.verse or self.candidate_count < 2 or not is_verse([text]):
            return {}
        trial = self.trials[min(get_trial_length(text.words), CHUNK_WORDS)]
        assert trial.verse_predictions is not None
        lexical = self.score_passages([text], [[(0, text.words)]]).prediction[0]
        norms = self.scorer.weight_norms
        scores = {
            "lexical": (lexical / norms, trial.insiders.prediction / norms),
            "metrical": (self.verse.predict_passages([text])[0], trial.verse_predictions),
        }
        names = self.names[: self.candidate_count]
        return {kind: rank_evidence(*pair, trial.labels, names) for kind, pair in scores.items()}

    def get_calibrator(self, length: int) -> Calibrator:
        if length not in self._calibrators:
            self._calibrators[length] = Calibrator(self.trials[length], self.work_counts)
        return self._calibrators[length]

    @cached_property
    def recognises_authors(self) -> bool:
        """Whether held-out works score clearly above average for their own authors.

        Among few authors, chance alone gives a higher mean.
        """
        heights = self.get_calibrator(TRIAL_LENGTHS[-1]).trial_heights
        return bool(heights.mean() > max(0.07, 0.4 / len(heights)))


def fit_model_with_options(
    known: Sequence[Text], context: Context, background: Sequence[Text], options: FeatureOptions
) -> Model:
    candidates, rivals = check_candidates(known, background)
    labels = {name: index for index, name in enumerate(candidates + rivals)}
    texts = [text for text in known if text.author]
    texts += [t for t in background if labels.get(t.author or "", -1) >= len(candidates)]
    texts.sort(key=lambda text: text.name)
    if options.counts_only or any(text.counts_only for text in texts):
        options = FeatureOptions(counts_only=True)
    else:
        _check_word_counts(texts)
    if options.verse and not are_verse_groups(group_by_author(texts).values()):
        options = replace(options, verse=False)

    def fit() -> Model:
        segments, work_counts = divide_training_texts(texts, candidates + rivals, options)
        if all(segment.fold == NEVER_HELD_OUT for segment in segments):
            raise InputError(
                "The frequency table has only one work by each author, so nothing can be held "
                "out. Add works, or use method=delta with open_set=false.",
                code="too_few_works",
            )
        context.report_progress(0.02, "Choosing style features")
        style = _fit_vectorizer(texts, options, sum(map(len, plan_chunks(segments))))
        trainer = RidgeTrainer(style, segments, context)
        scorer = trainer.fit()
        verse_trainer = VerseTrainer(segments, options.words_only) if options.verse else None
        trials, trial_texts = run_trials(style, segments, trainer, context, verse_trainer)
        return Model(
            names=candidates + rivals,
            candidate_count=len(candidates),
            work_counts=np.array(work_counts),
            word_counts=np.bincount([s.label for s in segments], [s.word_count for s in segments]),
            options=options,
            style=style,
            scorer=scorer,
            rates=trainer.rates,
            trials=trials,
            trial_texts=[(text.name, text.digest) for text in trial_texts],
            rivalry=Rivalry.fit(segments, scorer, np.bincount(trainer.labels)),
            typography=None if style.lowercase else Typography.measure(texts),
            verse=verse_trainer.fit() if verse_trainer else None,
        )

    key = "attribution model", compute_cache_key(texts), candidates, options
    return context.get_or_compute(key, fit)


def divide_training_texts(
    texts: Sequence[Text], names: list[str], options: FeatureOptions
) -> tuple[list[Segment], list[int]]:
    """Return the result of `assign_segments`, with labels that index `names`."""
    labels = {name: index for index, name in enumerate(names)}
    # Frequencies give one vector for a whole text, as a text of unknown length does.
    works = [replace(t, counts_only=True, words=0) for t in texts if options.counts_only]
    return assign_segments(works or texts, [labels[str(t.author)] for t in texts])


def _fit_vectorizer(texts: list[Text], options: FeatureOptions, row_count: int) -> StyleVectorizer:
    if options.counts_only:
        return FrequencyVectorizer.fit(texts, MAX_TABLE_WORDS)
    is_large = row_count > MAX_EXACT_ROWS  # the iterative solver's time grows with the features
    style = fit_style_vectorizer(
        texts,
        tokens=10_000 if is_large else 20_000,
        bigrams=10_000 if is_large else 40_000,
        words_only=options.words_only,
        shapes=2000 if options.spacing else 0,
        lowercase=options.lowercase,
        min_blocks=2,
    )
    if "tokens" not in style.parts:
        raise InputError(
            "The known texts have hardly a word in common. Add longer ones.", code="text_too_short"
        )
    return style


def check_candidates(
    known: Sequence[Text], background: Sequence[Text]
) -> tuple[list[str], list[str]]:
    """Return the candidates and the other background authors: two or more in all."""
    candidates = sorted({text.author for text in known if text.author})
    rivals = sorted({text.author for text in background if text.author} - {*candidates})
    if not candidates or len(candidates + rivals) < 2:
        raise InputError(
            f"Attribution chooses among two or more authors with known works, and here there is "
            f"{f'only {candidates[0]}' if candidates else 'none'}. Add known works by another "
            "author, or use verify to ask about one author.",
            code="too_few_authors",
        )
    return candidates, rivals


def _check_word_counts(texts: list[Text]) -> None:
    word_counts = Counter[str]()
    for text in texts:
        word_counts[str(text.author)] += text.words
    if names := [name for name, count in word_counts.items() if count < MIN_AUTHOR_WORDS]:
        raise InputError(
            f"There are fewer than {MIN_AUTHOR_WORDS} known words by {format_list(names)}. "
            "Add more of their writing, or leave them out.",
            code="text_too_short",
        )
