"""Nearest shrunken centroids with a latent author, after Schaalje, Fields, Roper and Snow."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from analysis.core.attribution.centroids import PUBLISHED_LAW, OpenShrunkenCentroids, SizeLaw
from analysis.core.attribution.classification import (
    Classifier,
    ClassifierSettings,
    Samples,
    rank_candidates,
)
from analysis.core.attribution.dataset import AttributionDataset, prepare_dataset
from analysis.core.attribution.judging import Judgement, compute_p_values
from analysis.core.attribution.results import (
    CAVEATS,
    OPEN_SET_NOTE,
    REVISIONS,
    OpenSetCheck,
    build_result,
    run_open_set_check,
)
from analysis.core.attribution.tables import MAX_ROWS
from analysis.core.attribution.trials import get_trial_length
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import build_feature_table
from analysis.core.method import Method
from analysis.core.result import Chart, Layer, Result, Table
from corpus.text.document import Text
from corpus.text.errors import InputError

_BLOCK_SIZES = (100, 200, 500, 1000, 2000, 5000)
_MIN_BLOCKS = 5


class Settings(ClassifierSettings):
    features: int = Field(
        110, ge=1, le=50_000, description="How many of the commonest features to use."
    )
    threshold: float = Field(1, ge=0, le=1000, description="How far to shrink the centroids.")
    bound: float = Field(
        3, gt=0, le=100, description="The most deviations that the latent author is from a text."
    )
    size_adjustment: Literal["none", "published", "refitted"] = Field(
        "none",
        description="Let deviations follow the text's length, by the constants published for "
        "common English words or by constants refitted on the known texts.",
    )

    @model_validator(mode="after")
    def _check_size_adjustment(self) -> Self:
        if self.size_adjustment != "none" and self.family not in ("words", "function_words"):
            raise ValueError("size_adjustment holds for words. Use family=words, or leave it out.")
        return self


def run_nsc_open(case: Case, settings: Settings, context: Context) -> Result:
    dataset = prepare_dataset(case, settings)
    samples = Samples.from_dataset(dataset, settings, context)
    law = PUBLISHED_LAW if settings.size_adjustment == "published" else None
    if settings.size_adjustment == "refitted":
        words = samples.table.get_labels(samples.table.select_columns(samples.known_rows, settings))
        feature_settings = FeatureSettings.parse_values(
            settings.model_dump(include={"ngram", "keep_case"})
        )
        law = fit_size_law(dataset.known, words, feature_settings, context)
    classifier = Classifier(
        "open shrunken centroids",
        OpenShrunkenCentroids(settings.threshold, settings.bound, law),
        lambda fitted, x, words: fitted.compute_log_likelihoods(x, words),
    )
    ranking = rank_candidates(samples, classifier, settings.folds, context).ranking
    check = run_open_set_check(dataset, settings, context)
    result = build_result(dataset, ranking, check, settings, context)
    if dataset.questioned:
        latent_count = int(
            (ranking.compute_log_posteriors(dataset.priors).argmax(1) == len(dataset.names)).sum()
        )
        result.metrics["latent_author_first"] = latent_count
        result.summary += f" The latent author comes first for {latent_count:,} of the questioned."
    if law:
        result.metrics |= dict(zip(("size_scale", "size_power", "size_damping"), law, strict=True))
    if check:
        _add_goodness_of_fit(result, dataset, check)
    return result


def fit_size_law(
    known: list[Text], words: list[str], feature_settings: FeatureSettings, context: Context
) -> SizeLaw:
    """Regress log variance on log mean and log length, over each author's blocks."""
    points = []
    for size in _BLOCK_SIZES:
        texts = [text for text in known if text.words >= size]
        if not texts:
            break
        sampling = {"sampling": "consecutive", "sample_size": size, "word_list": words}
        settings = feature_settings.model_copy(update=sampling | {"features": len(words)})
        table = build_feature_table(texts, settings, context)
        columns = table.select_columns(None, settings)
        authors = np.array([text.author for text in table.row_texts])
        for author in np.unique(authors):
            x = table.get_values(columns, np.flatnonzero(authors == author)) / 100
            if len(x) >= _MIN_BLOCKS:
                x = x[:, np.ptp(x, axis=0) > 0]
                points.append(np.stack([x.var(0, ddof=1), x.mean(0), np.full(x.shape[1], size)], 1))
    logs = np.log(np.concatenate([np.zeros((0, 3)), *points]))
    if len(np.unique(logs[:, 2])) < 2:
        raise InputError(
            "The known texts are too short to refit the size adjustment on. "
            "Use size_adjustment=published, or join them with composite=true.",
            code="text_too_short",
        )
    design = np.column_stack([np.ones(len(logs)), logs[:, 1], -logs[:, 2]])
    scale, power, damping = np.linalg.lstsq(design, logs[:, 0])[0].tolist()
    return float(np.exp(scale)), power, damping


def _add_goodness_of_fit(result: Result, dataset: AttributionDataset, check: OpenSetCheck) -> None:
    """Compare each text's misfit to its nearest author with those of known passages as long."""
    pairs = zip(dataset.questioned, check.judgements, strict=True)
    rows, points = [], []
    calibrators = {}
    for text, judgement in list(pairs)[:MAX_ROWS]:
        if isinstance(judgement, Judgement):
            length = get_trial_length(judgement.words)
            calibrators[length] = calibrator = judgement.model.get_calibrator(length)
            p_value = compute_p_values(np.log([judgement.misfit]), calibrator.insiders.misfits)[0]
            row = {"work": text.work, "text": text.name, "words": max(text.words, 1)}
            row |= {"nearest": judgement.nearest, "misfit": judgement.misfit, "p": float(p_value)}
            rows.append(row)
    if not rows:
        return
    note = (
        "Misfit is the distance from the nearest author in the 200 commonest tokens, where 1 is "
        "usual for that author. p is the share of held-out known passages of about that length "
        "that fit as badly; a small p says that no candidate fits."
    )
    result.tables["fit"] = Table.from_records("Goodness of fit", rows, note=note)
    for _, calibrator in sorted(calibrators.items()):
        word_counts, misfits = calibrator.trial.word_counts, np.exp(calibrator.insiders.misfits)
        points += [
            {"words": int(word_counts[i]), "misfit": float(misfits[i]), "kind": "known, held out"}
            for i in range(0, len(misfits), 1 + len(misfits) // 150)
        ]
    points += [row | {"kind": "questioned"} for row in rows]
    result.tables["fit_points"] = Table.from_records("Misfit by length", points, shown=False)
    layer = Layer("point", "fit_points", "words", "misfit", colour="kind")
    result.charts.append(
        Chart("Goodness of fit", [layer], note, x={"scale": {"type": "log", "nice": False}})
    )


METHOD = Method(
    name="nsc_open",
    task="attribute",
    title="Shrunken centroids with a latent author",
    description="Adds to nearest shrunken centroids an unlisted author, who wins when a text is "
    f"far from every candidate. Its posteriors are always shown. {OPEN_SET_NOTE}",
    parameters=Settings,
    function=run_nsc_open,
    main=("features", "size_adjustment"),
    caveats=(
        "Single words decide for the latent author, who misses most outsiders within a genre and "
        "takes most genuine short texts. Go by the verdict.",
        *CAVEATS,
    ),
    citations=("Schaalje, Fields, Roper and Snow (2011), in the form of Funai's 2010 thesis.",),
    revisions=REVISIONS,
)
