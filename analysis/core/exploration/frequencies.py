"""The table of feature frequencies."""

import numpy as np

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.exploration.base import compute_rates
from analysis.core.features.settings import FeatureSettings
from analysis.core.method import Method
from analysis.core.result import Chart, Layer, Result, Table
from corpus.text.errors import format_count, format_list

MAX_FILE_CELLS = 5_000_000  # the file is this method's main output, so it may be large
PLOTTED_FEATURE_COUNT = 30


def run_frequencies(case: Case, settings: FeatureSettings, context: Context) -> Result:
    rates = compute_rates(case, settings, context)
    x, labels = rates.values, rates.labels
    columns = ["feature", "mean", "lowest", "highest", "texts"]
    statistics = x.mean(axis=0), x.min(axis=0), x.max(axis=0), np.count_nonzero(x, axis=0)
    features = list(zip(labels, *(statistic.tolist() for statistic in statistics), strict=True))
    return Result(
        summary=f"The table holds {format_count(len(labels), 'feature')} of "
        f"{rates.row_description}, beginning with: {format_list(labels[:8])}.",
        metrics={"features": len(labels)},
        tables={
            "frequencies": Table(
                "Frequencies", labels, x, index=rates.names, note=f"{rates.unit}."
            ),
            "features": Table(
                "The features", columns, features[:5000], note="texts: how many use the feature."
            ),
            "commonest": Table(
                "The commonest", columns, features[:PLOTTED_FEATURE_COUNT], shown=False
            ),
        },
        charts=[
            Chart(
                "The commonest features",
                [
                    Layer("rule", "commonest", "lowest", "feature", x2="highest"),
                    Layer("point", "commonest", "mean", "feature"),
                ],
                "The point is the mean over the texts; the line runs from lowest to highest.",
                x={"title": rates.unit},
                y={"title": None},
                height=max(16 * len(features[:PLOTTED_FEATURE_COUNT]), 80),
            )
        ],
        warnings=rates.warnings,
        files=rates.write_files(MAX_FILE_CELLS),
    )


METHOD = Method(
    name="frequencies",
    task="explore",
    title="Frequency table",
    description="Gives the rate of each common feature in each text.",
    parameters=FeatureSettings,
    function=run_frequencies,
    main=("family", "features"),
)
