"""A t-SNE projection, which preserves each text's nearest neighbours."""

from pydantic import Field
lazy from sklearn.manifold import TSNE

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.exploration.base import (
    DISTANCE_CAVEAT,
    DistanceSettings,
    check_variance,
    compute_classical_scaling,
    compute_distances,
    compute_pairwise_rates,
    describe_distance,
    describe_neighbour_agreement,
)
from analysis.core.exploration.plots import MAP_REVISIONS, draw_map, set_coordinates
from analysis.core.method import Method
from analysis.core.result import Result


class Settings(DistanceSettings):
    perplexity: float = Field(
        30,
        ge=1,
        le=200,
        description="About how many neighbours each text should keep. A small corpus lowers it.",
    )


def run_tsne(case: Case, settings: Settings, context: Context) -> Result:
    rates = compute_pairwise_rates(case, settings, context, min_rows=4)
    check_variance(rates)
    distances = compute_distances(rates, settings, context)
    perplexity = min(settings.perplexity, max((len(distances) - 1) / 5, 1.5))
    initial_xy = compute_classical_scaling(distances)
    context.report_progress(0.6, "Arranging the map")
    xy = TSNE(
        perplexity=perplexity,
        metric="precomputed",
        # t-SNE amplifies rounding errors, which depend on the number of threads.
        init=1e-4 * (initial_xy / (initial_xy[:, 0].std() or 1)).round(6),
        # scikit-learn's automatic rate is at least 50, which scatters a small corpus.
        learning_rate=max(len(distances) / 48, 2),
        method="exact" if len(distances) <= 150 else "barnes_hut",
        # These keep as many neighbours as the defaults, in a third of the time.
        **({"angle": 0.8, "max_iter": 500} if len(distances) > 1000 else {}),
    ).fit_transform(distances)
    tables, chart = draw_map(
        "t-SNE map",
        set_coordinates(rates.points, xy),
        "Neighbours on the map are mostly neighbours in style.",
    )
    return Result(
        summary=f"{rates.row_description} are mapped by {describe_distance(rates, settings)}, "
        f"with a perplexity of {perplexity:.3g}."
        + describe_neighbour_agreement(rates.table, distances),
        metrics={"features": len(rates.columns), "perplexity": perplexity},
        tables=tables,
        charts=[chart],
        warnings=rates.warnings,
        files=rates.write_distance_files(distances),
    )


METHOD = Method(
    name="tsne",
    task="explore",
    title="t-SNE map",
    description="Places the texts on a map that keeps each beside its nearest neighbours, which "
    "suits a large corpus.",
    parameters=Settings,
    function=run_tsne,
    main=("distance", "features", "perplexity"),
    caveats=(
        DISTANCE_CAVEAT,
        "The sizes of the clusters and the gaps between them mean nothing, and t-SNE can draw "
        "clusters where there are none.",
    ),
    revisions=(*MAP_REVISIONS, "A map of over 1,000 texts takes fewer and coarser steps."),
)
