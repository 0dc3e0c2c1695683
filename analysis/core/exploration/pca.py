"""Principal component analysis, with feature loadings."""

from typing import Literal

import numpy as np
from pydantic import Field

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.distances import compute_z_scores, normalise_rows
from analysis.core.exploration.base import (
    DISTANCE_CAVEAT,
    STYLO_CITATION,
    check_variance,
    compute_principal_axes,
    compute_rates,
)
from analysis.core.exploration.plots import (
    HEIGHT,
    MAP_REVISIONS,
    draw_map,
    remove_overlapping_labels,
    set_coordinates,
)
from analysis.core.features.settings import FeatureSettings
from analysis.core.method import Method
from analysis.core.result import Chart, Layer, Result, Table
from corpus.text.errors import format_count, format_list


class Settings(FeatureSettings):
    matrix: Literal["correlation", "covariance"] = Field(
        "correlation",
        description="correlation gives every feature an equal say; under covariance the commonest "
        "lead.",
    )


def run_pca(case: Case, settings: Settings, context: Context) -> Result:
    rates = compute_rates(case, settings, context, min_rows=3)
    check_variance(rates)
    x = rates.values
    x = compute_z_scores(x, x) if settings.matrix == "correlation" else x - x.mean(axis=0)
    # Decompose whichever of the two products is smaller.
    scores = (
        compute_principal_axes(x @ x.T)
        if len(x) <= x.shape[1]
        else x @ _normalise_columns(compute_principal_axes(x.T @ x))
    )
    loadings = _normalise_columns(x.T @ scores)
    variance_ratios = ((scores**2).sum(axis=0) / (x**2).sum()).tolist()
    x_title, y_title = (
        f"Component {n} ({ratio:.1%} of variance)" for n, ratio in enumerate(variance_ratios, 1)
    )

    tables, chart = draw_map(
        "Principal components",
        set_coordinates(rates.points, scores),
        "Texts that lie close together use the features at similar rates.",
        (x_title, y_title),
    )
    features = set_coordinates([{"text": label} for label in rates.labels], loadings)
    features.sort(key=lambda feature: -np.hypot(feature["x"], feature["y"]))
    tables["loadings"] = Table(
        "Loadings",
        ["feature", "first", "second"],
        [list(feature.values()) for feature in features[:2000]],
        note="Each feature's weight in the two components, strongest first.",
    )
    tables["leading"] = Table.from_records(
        "Leading features", remove_overlapping_labels(features[:80], features), shown=False
    )
    scale = {"scale": {"padding": 30, "nice": False}}
    loading_chart = Chart(
        "The features behind the components",
        [Layer("text", "leading", "x", "y", text="text", style={"fontSize": 11})],
        "A text lies in the direction of the features that it uses more than the others do.",
        x={"title": x_title} | scale,
        y={"title": y_title} | scale,
        height=HEIGHT,
    )
    by_first_loading = sorted(features, key=lambda feature: -abs(feature["x"]))
    return Result(
        summary=f"Two components hold {sum(variance_ratios):.0%} of the variation of "
        f"{rates.row_description} in {format_count(len(rates.columns), 'feature')}. "
        "The first rests most on: "
        f"{format_list(feature['text'] for feature in by_first_loading[:6])}.",
        metrics={"first_component": variance_ratios[0], "second_component": variance_ratios[1]},
        tables={name: tables[name] for name in ("loadings", "points", "labels", "leading")},
        charts=[chart, loading_chart],
        warnings=rates.warnings,
        files=rates.write_files(),
    )


def _normalise_columns(columns: np.ndarray) -> np.ndarray:
    return normalise_rows(columns.T).T


METHOD = Method(
    name="pca",
    task="explore",
    title="Principal components",
    description="Maps the texts along the two directions in which their use of common features "
    "varies most, and shows which features make up those directions.",
    parameters=Settings,
    function=run_pca,
    main=("features", "matrix"),
    caveats=(DISTANCE_CAVEAT, "Texts that meet on the map may differ in the components not shown."),
    citations=(STYLO_CITATION,),
    revisions=MAP_REVISIONS,
)
