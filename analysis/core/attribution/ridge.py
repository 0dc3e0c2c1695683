"""The default method: ridge regression on style features, with calibrated probabilities."""

from functools import cache, lru_cache, partial
from itertools import compress

import numpy as np

from analysis.core.attribution.dataset import (
    AttributionDataset,
    AttributionSettings,
    is_pan_case,
    prepare_dataset,
)
from analysis.core.attribution.judging import Judgement
from analysis.core.attribution.model import TEXTS_PER_BATCH, FeatureOptions, Model
from analysis.core.attribution.pan import answer_problems
from analysis.core.attribution.ranking import ContributionFunction, Contributions, Ranking
from analysis.core.attribution.results import (
    CAVEATS,
    REVISIONS,
    OpenSetCheck,
    build_result,
    judge_questioned,
)
from analysis.core.attribution.segments import CHUNK_WORDS
from analysis.core.attribution.trials import get_trial_length
from analysis.core.attribution.word_kinds import classify_words
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.features.blocks import BLOCK_WORDS
from analysis.core.method import Method
from analysis.core.result import Result
from corpus.text.grouping import group_by


def run_ridge(case: Case, settings: AttributionSettings, context: Context) -> Result:
    if is_pan_case(case):
        settings = settings.model_copy(update={"spacing": not settings.words_only})
        return answer_problems(case, partial(run_ridge, settings=settings, context=context))
    dataset = prepare_dataset(case, settings, uses_background=True)
    options = FeatureOptions(settings.words_only, spacing=settings.spacing, verse=settings.verse)
    model, judgements = judge_questioned(case.known, dataset, options, context)
    check = OpenSetCheck(model, list(judgements))
    # The calibration holds for whole authors and works, so splits and composites only rank.
    if settings.split or settings.composite:
        model, judgements = judge_questioned(dataset.known, dataset, options, context)
    ranking = build_ranking(dataset, model, judgements)
    return build_result(dataset, ranking, check, settings, context)


def build_ranking(
    dataset: AttributionDataset, model: Model, judgements: list[Judgement]
) -> Ranking:
    count = model.candidate_count
    scores = np.array([[j.all_scores[name] for name in dataset.names] for j in judgements])
    scores = scores.reshape(-1, count)
    scales = [j.model.get_calibrator(get_trial_length(j.words)).softmax_scale for j in judgements]
    usual_words = int(np.median([j.words for j in judgements])) if judgements else CHUNK_WORDS
    calibrator = model.get_calibrator(get_trial_length(usual_words))
    trial = calibrator.trial
    is_tested = (trial.labels < count) & (count > 1)  # a single candidate is always first
    trial_scores = calibrator.compute_evidence(trial.insiders).scores[is_tested, :count]
    indices = {(text.name, text.digest): index for index, text in enumerate(dataset.known)}
    text_indices = [indices[model.trial_texts[index]] for index in trial.text_indices[is_tested]]
    sample_name = f"known passages of about {int(np.median(trial.word_counts)):,} words"
    return Ranking(
        title="the default model",
        log_likelihoods=scores * np.array(scales)[:, None],
        scores=scores,
        score_name="score",
        true_labels=trial.labels[is_tested],
        predicted_labels=trial_scores.argmax(axis=1),
        text_indices=np.array(text_indices, int),
        sample_name="known texts" if model.options.counts_only else sample_name,
        compute_contributions=_create_contribution_function(dataset, judgements),
    )


def _create_contribution_function(
    dataset: AttributionDataset, judgements: list[Judgement]
) -> ContributionFunction:
    """Only words and pairs of words are shown, since a reader can find those in the text."""
    models = {judgement.model.options: judgement.model for judgement in judgements}

    @cache
    def select_word_features(options: FeatureOptions) -> tuple[np.ndarray, list[str], np.ndarray]:
        """Return their columns, labels and kinds. The word families have the first columns."""
        model = models[options]
        labels = model.style.labels[: model.rates.shape[1]]
        is_words = [all(token[0].isalpha() for token in label.split()) for label in labels]
        words = list(compress(labels, is_words))
        tokens = model.style.parts["tokens"].labels
        form_counts = compress(zip(tokens, model.rates.sum(0).tolist(), strict=False), is_words)
        return np.flatnonzero(is_words), words, classify_words(words, form_counts, dataset.known)

    @lru_cache(maxsize=1)
    def compute_batch_moments(batch_index: int) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """Vectorise a batch of texts by each one's model. A call for each text is much slower."""
        indices = range(len(judgements))[batch_index * TEXTS_PER_BATCH :][:TEXTS_PER_BATCH]
        moments: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for options, group in group_by(indices, lambda i: judgements[i].model.options).items():
            means = models[options].compute_mean_moments([dataset.questioned[i] for i in group])
            moments.update(zip(group, zip(*means, strict=True), strict=True))
        return moments

    def compute_contributions(index: int, first: int, second: int) -> Contributions:
        model, pair = judgements[index].model, [first, second]
        columns, labels, kinds = select_word_features(model.options)
        vector, counts = compute_batch_moments(index // TEXTS_PER_BATCH)[index]
        scorer = model.scorer
        direction = scorer.weights[:, pair] / scorer.weight_norms[pair] @ [1, -1]
        weights = (vector - scorer.centre) * direction
        rates = np.vstack([counts * 1000 / BLOCK_WORDS, model.rates[pair]])
        lead = float(weights.sum())
        return Contributions(labels, kinds, weights[columns], rates[:, columns], lead)

    return compute_contributions


METHOD = Method(
    name="ridge",
    task="attribute",
    title="Ridge regression on style",
    description="Learns each candidate's habits in words, word pairs, spelling and punctuation, "
    "and tests itself on the known works to give a probability for each candidate and for an "
    "unlisted author.",
    parameters=AttributionSettings,
    function=run_ridge,
    main=("unlisted_prior", "words_only", "priors_from_dates"),
    caveats=(*CAVEATS, "Punctuation can identify an edition. If in doubt, repeat with words_only."),
    revisions=REVISIONS,
)
