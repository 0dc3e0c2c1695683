"""Nearest shrunken centroids, as Jockers, Witten and Criddle used them."""

import numpy as np
from pydantic import Field

from analysis.core.attribution import delta
from analysis.core.attribution.centroids import ShrunkenCentroids
from analysis.core.attribution.classification import (
    Classifier,
    ClassifierSettings,
    FittedClassifier,
    Samples,
    rank_candidates,
)
from analysis.core.attribution.dataset import AttributionDataset, prepare_dataset
from analysis.core.attribution.ranking import Ranking
from analysis.core.attribution.results import (
    CAVEATS,
    OPEN_SET_NOTE,
    REVISIONS,
    build_result,
    run_open_set_check,
)
from analysis.core.attribution.tables import MAX_ROWS
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.method import Method
from analysis.core.result import Result, Table

_BIBLICAL_WORDS = ["god", "ye", "thy", "behold"]


class Settings(ClassifierSettings):
    threshold: float | None = Field(
        None,
        ge=0,
        le=1000,
        description="How far to shrink. Left empty, it is cross-validated, or 0 if no author has "
        "three works or samples.",
    )
    jockers_words: bool = Field(
        False,
        description="Keep only words that every candidate uses and that average 0.1% or more, "
        "less god, ye, thy and behold, and standardise them.",
    )

    def build_classifier(self) -> Classifier:
        return Classifier(
            "nearest shrunken centroids",
            ShrunkenCentroids(self.threshold, self.jockers_words),
            lambda fitted, x, words: fitted.compute_log_likelihoods(x),
        )


def run_nsc(case: Case, settings: Settings, context: Context) -> Result:
    if settings.jockers_words:
        settings = settings.model_copy(update={"stop_words": settings.stop_words + _BIBLICAL_WORDS})
    dataset = prepare_dataset(case, settings)
    samples = Samples.from_dataset(dataset, settings, context)
    fitted = rank_candidates(samples, settings.build_classifier(), settings.folds, context)
    check = run_open_set_check(dataset, settings, context)
    result = build_result(dataset, fitted.ranking, check, settings, context)
    _add_surviving_features(result, fitted, dataset.names)

    selected_words = np.array(fitted.features)[fitted.estimator.kept_].tolist()
    word_settings = settings.model_copy(update={"word_list": selected_words, "start_rank": 1})
    delta_samples = Samples(
        samples.table, dataset, word_settings if settings.jockers_words else settings
    )
    burrows = delta.Settings.parse_values({"nearest": "centroid"}).build_classifier()
    _add_delta(
        result, rank_candidates(delta_samples, burrows, settings.folds, context).ranking, dataset
    )
    return result


def _add_surviving_features(result: Result, fitted: FittedClassifier, names: list[str]) -> None:
    model = fitted.estimator
    features = np.array(fitted.features)[model.kept_].tolist()
    shifts = model.offsets_ / model.model_.regularised_deviation
    strength = np.abs(shifts).max(axis=0)
    survivors = [j for j in np.argsort(-strength, kind="stable").tolist() if strength[j] > 0]
    result.metrics |= {"threshold": float(model.threshold_), "surviving_features": len(survivors)}
    if not survivors:
        result.warnings.append(
            "This threshold shrinks every feature away, so the posteriors are just the priors. "
            "Lower threshold."
        )
    columns = ["feature" if fitted.ranking.features_are_words else "measure", "strength"]
    rows = [
        (features[j], strength[j].item(), *(names[f(shifts[:, j])] for f in (np.argmax, np.argmin)))
        for j in survivors[:MAX_ROWS]
    ]
    note = "Strength is how far the farthest shrunken centroid lies from the mean, in deviations."
    result.tables["survivors"] = Table(
        "Features that survive shrinking",
        [*columns, "most used by", "least used by"],
        rows,
        note=note,
    )


def _add_delta(result: Result, ranking: Ranking, dataset: AttributionDataset) -> None:
    if not len(ranking.true_labels):
        return
    result.metrics["delta_accuracy"] = float(
        np.mean(ranking.true_labels == ranking.predicted_labels)
    )
    rows = [
        (text.work, text.name, dataset.names[posteriors.argmax()], float(posteriors.max()))
        for text, posteriors in zip(
            dataset.questioned, ranking.compute_posteriors(dataset.priors), strict=True
        )
    ]
    if rows:
        result.tables["delta"] = Table(
            "Burrows's Delta to the centroids, on the same features",
            ["work", "text", "first", "probability"],
            rows[:MAX_ROWS],
            note="The probabilities are fitted to cross-validation on the known texts. Like the "
            "posteriors, they assume that one of the candidates wrote the text.",
        )


METHOD = Method(
    name="nsc",
    task="attribute",
    title="Nearest shrunken centroids",
    description="Shrinks each candidate's mean rates towards the common mean until only the "
    f"telling features are left, and gives posterior probabilities. {OPEN_SET_NOTE}",
    parameters=Settings,
    function=run_nsc,
    main=("features", "threshold", "jockers_words"),
    caveats=(
        "The posteriors assume that one of the candidates wrote the text. They can be near 1 when "
        "none did, so go by the verdict.",
        *CAVEATS,
    ),
    citations=("Jockers, Witten and Criddle (2008); the formulas follow the R package pamr.",),
    revisions=REVISIONS,
)
