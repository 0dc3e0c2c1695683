"""Bootstrap Distance Imposters: score the author's distance margin over the imposters."""

import numpy as np
from pydantic import Field

from analysis.core.result import Chart, Layer, Result, Table
from analysis.core.verification.imposters import (
    RoundDistance,
    RoundScorer,
    RoundSettings,
    create_distance_field,
    create_feature_share_field,
)
from analysis.core.verification.pipeline import create_verification_method
from analysis.core.verification.scorer import Example

_MAX_RANK = 3


class Settings(RoundSettings):
    distance: RoundDistance = create_distance_field("minmax")
    feature_share: float = create_feature_share_field(0.35)
    imposters: int = Field(
        30, ge=1, le=200, description="How many of the other authors' works to draw in each round."
    )


def compute_margins(known_distances: np.ndarray, imposter_distances: np.ndarray) -> np.ndarray:
    """Return each round's rank-weighted margin of the nearest known passages over the imposters."""
    rank_count = min(
        _MAX_RANK, known_distances.shape[1], int(np.isfinite(imposter_distances[0]).sum())
    )
    return (
        np.sort(imposter_distances)[:, :rank_count] - np.sort(known_distances)[:, :rank_count]
    ) @ (1 / np.arange(1, rank_count + 1))


class BootstrapDistance(RoundScorer):
    score_label = "The author's mean margin over the imposters, in standard deviations"

    def get_imposter_count(self, available_count: int) -> int:
        return self.settings.imposters

    def aggregate_rounds(
        self, known_distances: np.ndarray, imposter_distances: np.ndarray
    ) -> float:
        margins = compute_margins(known_distances, imposter_distances)
        return float(margins.mean() / (margins.std() + 1e-6))

    def add_explanation(self, examples: list[Example], result: Result) -> None:
        rows, curves = [], []
        for example in examples:
            margins = compute_margins(*self.compute_distances(example.pair))
            rows.append([example.name, float(margins.mean()), float((margins > 0).mean())])
            levels = np.linspace(0, 1, 51)
            quantiles = zip(np.quantile(margins, levels).tolist(), levels.tolist(), strict=True)
            curves += [[example.name, margin, 1 - level] for margin, level in quantiles]
        columns = ["question", "margin", "share of rounds"]
        result.tables["margins"] = Table(
            "Margins over the imposters", ["question", "mean margin", "share above 0"], rows
        )
        result.tables["margin_curves"] = Table("Margins", columns, curves, shown=False)
        result.charts.append(
            Chart(
                "Margins over the imposters",
                [Layer("line", "margin_curves", "margin", "share of rounds", colour="question")],
                note="To the right of 0, the author is nearer than the imposters.",
                y={"title": "Rounds with at least this margin", "axis": {"format": "%"}},
            )
        )


METHOD = create_verification_method(
    BootstrapDistance,
    name="bdi",
    title="Bootstrap Distance Imposters",
    description="Draws features and other authors' works again and again, and records how much "
    "nearer the author's works are to the text than the nearest of those imposters.",
    parameters=Settings,
    main=("distance", "features", "rounds"),
    citations=("After the Bootstrap Distance Impostors of the Python package bnagy/ruzicka.",),
)
