"""Choosing a method's settings by nested cross-validation of a grid on the known works."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import Field, field_validator

from analysis.core.attribution.classification import Samples
from analysis.core.attribution.dataset import (
    AttributionDataset,
    AttributionSettings,
    prepare_dataset,
)
from analysis.core.attribution.ranking import Ranking
from analysis.core.attribution.results import (
    CAVEATS,
    EVIDENCE_REVISION,
    REVISIONS,
    build_result,
    run_open_set_check,
)
from analysis.core.attribution.sweep import Sweep, SweepResults
from analysis.core.attribution.tables import MAX_ROWS
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.distances import DISTANCES, DistanceName
from analysis.core.features.settings import CountedFamily, FeatureSettings
from analysis.core.limits import check_pairs
from analysis.core.method import Method, find_method
from analysis.core.result import Chart, Layer, Result, Table
from corpus.text.errors import InputError, format_count

Tunable = Literal["delta", "delta_centroid", "nsc", "svm", "knn", "naive_bayes", "logistic"]
_MAX_LEAVE_ONE_OUT_WORKS = 200


class Settings(AttributionSettings):
    methods: list[Tunable] = Field(
        ["delta"],
        min_length=1,
        description=f"The methods to try, of {', '.join(get_args(Tunable))}.",
    )
    distances: list[DistanceName] = Field(
        ["burrows", "eder", "argamon", "cosine_delta", "minmax"],
        min_length=1,
        description="The distances to try with Delta.",
    )
    families: list[str] = Field(
        ["words"],
        min_length=1,
        description="The families to try, each with an optional n-gram: words, characters 4.",
    )
    features: list[Annotated[int, Field(ge=1, le=50_000)]] = Field(
        [50, 100, 200, 300, 500, 1000], min_length=1, description="The numbers of features to try."
    )
    culling: list[Annotated[float, Field(ge=0, le=100)]] = Field(
        [0.0], min_length=1, description="The culling percentages to try."
    )
    folds: int | None = Field(
        None,
        ge=3,
        le=1000,
        description="Left empty, each work is a fold where only delta is tried on up to "
        f"{_MAX_LEAVE_ONE_OUT_WORKS} works, and otherwise there are five.",
    )

    @field_validator("errors_by")
    @classmethod
    def _reject_errors_by(cls, field: str) -> str:
        if field:
            raise ValueError("tune tries many methods. Set errors_by on the one that it chooses")
        return field

    @field_validator("families")
    @classmethod
    def _check_families(cls, families: list[str]) -> list[str]:
        for family in families:
            _parse_family(family)
        return families


def _parse_family(raw_value: str) -> dict[str, Any]:
    family, _, ngram = raw_value.partition(" ")
    if family not in get_args(CountedFamily):
        raise ValueError(f"choose among {', '.join(get_args(CountedFamily))}")
    settings = FeatureSettings.parse_values({"family": family, "ngram": ngram or 1})
    return {"family": settings.family, "ngram": settings.ngram}


@dataclass
class GridRow:
    """One row of the heat map: everything but the number of features."""

    title: str
    method: str
    settings: dict[str, Any]
    results: SweepResults


def run_tune(case: Case, settings: Settings, context: Context) -> Result:
    dataset, counts = prepare_dataset(case, settings), sorted(set(settings.features))
    check_pairs(len(dataset.known), 10_000, "Tuning")
    work_count = len({text.unit for text in dataset.known})
    is_leave_one_out = settings.methods == ["delta"] and work_count <= _MAX_LEAVE_ONE_OUT_WORKS
    grid_rows = []
    for family in dict.fromkeys(settings.families):
        for culling in sorted(set(settings.culling)):
            feature_values = _parse_family(family) | {"culling": culling}
            samples = Samples.from_dataset(
                dataset, FeatureSettings.parse_values(feature_values), context
            )
            folds = samples.assign_folds(settings.folds or (work_count if is_leave_one_out else 5))
            if len(np.unique(folds[folds >= 0])) < 3:
                raise InputError(
                    "Tuning holds out known works by authors who have others, and there are fewer "
                    "than three such works. Add known works, or tune on a related corpus.",
                    code="too_few_works",
                )
            sweep = Sweep(samples, counts, folds)
            family_label = (
                f" ({family.replace('_', ' ')}{f', {culling:g}% culled' * (culling > 0)})"
            )
            for title, method, method_settings, results in _iter_results(sweep, settings, context):
                grid_rows.append(
                    GridRow(title + family_label, method, feature_values | method_settings, results)
                )

    predictions = np.array([grid_row.results.predictions for grid_row in grid_rows])
    weighted_hits = (predictions[..., : len(folds)] == samples.labels) * sweep.weights
    accuracy, inner_accuracy = (
        weighted_hits.sum(axis=-1),
        np.array([grid_row.results.inner_accuracy for grid_row in grid_rows]),
    )
    nested = sum(
        weighted_hits[_find_best_cell(inner_accuracy[..., fold])][folds == fold].sum()
        for fold in sweep.test_folds
    )
    best = _find_best_cell(accuracy)
    grid_row, count = grid_rows[best[0]], counts[best[1]]

    votes = (predictions[..., len(folds) :][..., None] == np.arange(len(dataset.names))).mean(
        axis=(0, 1)
    )
    ranking = Ranking(
        "a vote of all the settings", np.log(votes + 1e-3), votes, "share of settings"
    )
    result = build_result(
        dataset, ranking, run_open_set_check(dataset, settings, context), settings, context
    )
    result.summary = (
        f"Of {format_count(accuracy.size, 'setting')}, the best on the known works is "
        f"{grid_row.title} on {count:,} features, at {accuracy[best]:.0%}. Choosing a setting this "
        f"way is right for {nested:.0%} of works that had no say in the choice, which is the "
        "figure to expect. "
    ) + result.summary * bool(dataset.questioned)
    result.metrics |= {"best_accuracy": float(accuracy[best]), "nested_accuracy": float(nested)}
    composite_settings = settings.model_dump(
        include={"composite", "composite_words"}, exclude_defaults=True
    )
    result.preset = grid_row.method, grid_row.settings | {"features": count} | composite_settings
    if dataset.questioned:
        _add_robustness(result, dataset, grid_rows, counts, best)

    title, note = "Cross-validated accuracy", "In percent. Every candidate counts the same."
    names, titles = [str(count) for count in counts], [grid_row.title for grid_row in grid_rows]
    grid = Table(title, names, (100 * accuracy).round(1), index=titles, note=note)
    result.tables = {"accuracy": grid} | result.tables
    cells = Layer("rect", "accuracy", "column", "row", colour="value")
    result.charts.insert(0, Chart(title, [cells], note, {"title": "Features"}, {"title": None}))
    return result


def _iter_results(
    sweep: Sweep, settings: Settings, context: Context
) -> Iterator[tuple[str, str, dict[str, Any], SweepResults]]:
    distances = list(dict.fromkeys(settings.distances))
    for method in dict.fromkeys(settings.methods):
        if method == "delta":
            for name, results in zip(distances, sweep.run_delta(distances, context), strict=True):
                yield DISTANCES[name].title, method, {"distance": name}, results
        elif method == "delta_centroid":
            for name in distances:
                method_settings = {"distance": name, "nearest": "centroid"}
                title = f"{DISTANCES[name].title} to centroids"
                yield (
                    title,
                    "delta",
                    method_settings,
                    _run_method(sweep, "delta", method_settings, context),
                )
        else:
            yield (
                find_method("attribute", method).title,
                method,
                {},
                _run_method(sweep, method, {}, context),
            )


def _run_method(
    sweep: Sweep, method: str, method_settings: dict[str, Any], context: Context
) -> SweepResults:
    settings: Any = find_method("attribute", method).parameters.parse_values(method_settings)
    return sweep.run_classifier(settings.build_classifier(), context)


def _find_best_cell(accuracy: np.ndarray) -> tuple[int, int]:
    """Break ties by the mean accuracy of the cell's row and column, which is less noisy."""
    mean_accuracy = accuracy.mean(axis=1, keepdims=True) + accuracy.mean(axis=0)
    row, count = divmod(int((accuracy.round(9) + 1e-6 * mean_accuracy).argmax()), accuracy.shape[1])
    return row, count


def _add_robustness(
    result: Result,
    dataset: AttributionDataset,
    grid_rows: list[GridRow],
    counts: list[int],
    best: tuple[int, int],
) -> None:
    predictions = np.array(
        [grid_row.results.predictions[:, len(dataset.known) :] for grid_row in grid_rows]
    )
    texts = list(enumerate(dataset.questioned))
    rows = [
        (
            text.work,
            text.name,
            dataset.names[predictions[best][index]],
            round(100 * float(np.mean(predictions[..., index] == predictions[best][index])), 1),
        )
        for index, text in texts[:MAX_ROWS]
    ]
    columns = ["work", "text", "first by the best setting", "percent of settings that agree"]
    result.tables["robustness"] = Table("How far the settings agree", columns, rows)
    cells = [
        (text.name, f"{grid_row.title}, {count}", dataset.names[first])
        for index, text in texts[: max(1, MAX_ROWS // predictions[..., 0].size)]
        for grid_row, row_predictions in zip(grid_rows, predictions[..., index], strict=True)
        for count, first in zip(counts, row_predictions, strict=True)
    ]
    title = "Who comes first under every setting"
    result.tables["grid"] = Table(title, ["text", "setting", "first"], cells, shown=False)
    note = "A band of one colour is an answer that does not depend on the settings."
    layer = Layer("rect", "grid", "setting", "text", colour="first")
    result.charts.insert(0, Chart(title, [layer], note, y={"title": None}))


METHOD = Method(
    name="tune",
    task="attribute",
    title="Tune the settings",
    description="Tries a grid of settings on the known works, keeps the best as a preset, and "
    "says by nested cross-validation how well such a choice does. It needs no questioned text; "
    "for any, it shows how the answer varies over the grid.",
    parameters=Settings,
    function=run_tune,
    main=("methods", "distances", "families", "features"),
    caveats=CAVEATS,
    revisions=tuple(reason for reason in REVISIONS if reason != EVIDENCE_REVISION),
)
