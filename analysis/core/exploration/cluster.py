"""Cluster analysis: a dendrogram and a heat map."""

from pydantic import Field

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.distances import DISTANCES
from analysis.core.exploration.base import (
    DISTANCE_CAVEAT,
    STYLO_CITATION,
    DistanceSettings,
    check_variance,
    compute_distances,
    compute_pairwise_rates,
    describe_distance,
    describe_neighbour_agreement,
)
from analysis.core.exploration.plots import compute_tree_layout, draw_heat_map, draw_tree
from analysis.core.exploration.trees import LINKAGE_HELP, Linkage, Tree, build_tree, write_newick
from analysis.core.method import Method
from analysis.core.result import Result, Table
from analysis.core.stylo import format_text_names


class Settings(DistanceSettings):
    linkage: Linkage = Field("ward", description=LINKAGE_HELP)


def run_cluster(case: Case, settings: Settings, context: Context) -> Result:
    rates = compute_pairwise_rates(case, settings, context, min_rows=2)
    check_variance(rates)
    distances = compute_distances(rates, settings, context)
    tree = build_tree(distances, settings.linkage)
    tables, dendrogram = draw_tree(
        "Dendrogram",
        tree,
        compute_tree_layout(tree, rates.points),
        "The further left two branches join, the more alike their texts are. "
        "The order from top to bottom means nothing.",
        axis_title=f"Height of the join ({settings.linkage} linkage)",
    )
    title = DISTANCES[settings.distance].title
    tables["heat_map"], heat_map = draw_heat_map(title, distances, tree, rates.points)
    return Result(
        summary=f"{rates.row_description} are grouped by {describe_distance(rates, settings)}."
        + describe_neighbour_agreement(rates.table, distances),
        metrics={"features": len(rates.columns)},
        tables=tables | {"merges": _build_merge_table(tree, rates.names)},
        charts=[dendrogram, heat_map],
        warnings=rates.warnings,
        files=rates.write_distance_files(distances)
        | {"tree.nwk": write_newick(tree, format_text_names(rates.names))},
    )


def _build_merge_table(tree: Tree, names: list[str]) -> Table:
    steps = range(1, len(names))
    node_names = [*names, *(f"group {step}" for step in steps)]
    merges = zip(steps, tree.children[len(names) :], tree.heights[len(names) :], strict=True)
    return Table(
        "The joins, in order",
        ["group", "first", "second", "height"],
        [(step, node_names[a], node_names[b], height) for step, (a, b), height in merges],
    )


METHOD = Method(
    name="cluster",
    task="explore",
    title="Cluster analysis",
    description="Joins the most similar texts, then the most similar groups, until all form one "
    "tree.",
    parameters=Settings,
    function=run_cluster,
    main=("distance", "features"),
    caveats=(
        DISTANCE_CAVEAT,
        "A tree gives every text a neighbour, even if its author is absent, and can change with "
        "the number of features. The consensus tree shows which groups last.",
    ),
    citations=(STYLO_CITATION,),
)
