"""Classical multidimensional scaling."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.exploration.base import (
    DISTANCE_CAVEAT,
    STYLO_CITATION,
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


def run_mds(case: Case, settings: DistanceSettings, context: Context) -> Result:
    rates = compute_pairwise_rates(case, settings, context, min_rows=3)
    check_variance(rates)
    distances = compute_distances(rates, settings, context)
    xy = compute_classical_scaling(distances)
    measured = squareform(distances, checks=False)
    stress = float(np.linalg.norm(pdist(xy) - measured) / (np.linalg.norm(measured) or 1))
    tables, chart = draw_map(
        "Multidimensional scaling",
        set_coordinates(rates.points, xy),
        "Only the distances between points have a meaning. On the map they are typically "
        f"{stress:.0%} off those that were measured.",
        ("Dimension 1", "Dimension 2"),
    )
    return Result(
        summary=f"{rates.row_description} are mapped by {describe_distance(rates, settings)}."
        + describe_neighbour_agreement(rates.table, distances),
        metrics={"features": len(rates.columns), "stress": stress},
        tables=tables,
        charts=[chart],
        warnings=rates.warnings,
        files=rates.write_distance_files(distances),
    )


METHOD = Method(
    name="mds",
    task="explore",
    title="Multidimensional scaling",
    description="Places the texts on a map so that their distances on the page follow the "
    "measured distances as well as two dimensions allow.",
    parameters=DistanceSettings,
    function=run_mds,
    main=("distance", "features"),
    caveats=(DISTANCE_CAVEAT, "A flat map keeps large distances better than small ones."),
    citations=(STYLO_CITATION,),
    revisions=MAP_REVISIONS,
)
