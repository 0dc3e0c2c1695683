"""The pairwise distance matrix."""

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.distances import DISTANCES
from analysis.core.exploration.base import (
    DISTANCE_CAVEAT,
    STYLO_CITATION,
    DistanceSettings,
    compute_distances,
    compute_pairwise_rates,
    describe_distance,
)
from analysis.core.exploration.plots import draw_heat_map
from analysis.core.exploration.trees import build_tree
from analysis.core.method import Method
from analysis.core.result import Result, Table


def run_distances(case: Case, settings: DistanceSettings, context: Context) -> Result:
    rates = compute_pairwise_rates(case, settings, context, min_rows=2)
    distances, names = compute_distances(rates, settings, context), rates.names
    distance = DISTANCES[settings.distance]
    tree = build_tree(distances)
    a, b = tree.children[len(names)]  # the first merge joins the closest pair
    heat_map, chart = draw_heat_map(distance.title, distances, tree, rates.points)
    return Result(
        summary=f"By {describe_distance(rates, settings)}, the closest of {rates.row_description} "
        f"are {names[a]} and {names[b]}. {distance.description}",
        metrics={"features": len(rates.columns)},
        tables={
            "distances": Table(distance.title, names, distances, index=names),
            "heat_map": heat_map,
        },
        charts=[chart],
        warnings=rates.warnings,
        files=rates.write_distance_files(distances),
    )


METHOD = Method(
    name="distances",
    task="explore",
    title="Distance table",
    description="Measures how far apart every two texts are in their use of common features.",
    parameters=DistanceSettings,
    function=run_distances,
    main=("distance", "features"),
    caveats=(DISTANCE_CAVEAT,),
    citations=(STYLO_CITATION,),
)
