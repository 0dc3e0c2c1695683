"""The consensus of the trees for different feature counts."""

from pydantic import Field

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.distances import DISTANCES
from analysis.core.exploration.base import (
    DISTANCE_CAVEAT,
    STYLO_CITATION,
    SweepSettings,
    check_variance,
    compute_pairwise_rates,
    sweep_distances,
)
from analysis.core.exploration.plots import compute_tree_layout, draw_tree
from analysis.core.exploration.trees import (
    LINKAGE_HELP,
    Linkage,
    build_consensus_tree,
    build_tree,
    write_newick,
)
from analysis.core.method import Method
from analysis.core.result import Result, Table
from analysis.core.stylo import format_text_names
from corpus.text.errors import InputError, format_count, format_list


class Settings(SweepSettings):
    linkage: Linkage = Field("ward", description=LINKAGE_HELP)
    strength: float = Field(
        0.5,
        ge=0.5,
        le=1,
        description="Keep the groups found in at least this share of the trees, and in over half.",
    )


def run_consensus(case: Case, settings: Settings, context: Context) -> Result:
    rates = compute_pairwise_rates(case, settings, context, min_rows=4)
    check_variance(rates)
    trees = [
        build_tree(distances, settings.linkage)
        for distances in sweep_distances(rates, settings, context)
    ]
    if len(trees) < 3:
        raise InputError(
            f"A consensus requires 3 different trees, but these settings give {len(trees)} from "
            f"{format_count(len(rates.columns), 'feature')}. "
            "Lower features_from and features_step.",
            code="too_few_trees",
        )
    tree = build_consensus_tree(trees, settings.strength)
    tables, chart = draw_tree(
        "Consensus tree",
        tree,
        compute_tree_layout(tree, rates.points),
        "Each percentage is the share of the trees that hold the group to its left. "
        "The lengths of the branches mean nothing.",
        axis_title=None,
    )
    groups = []
    for node in range(len(rates.points), tree.root):
        members = tree.list_leaves(node)
        authors = sorted({rates.points[text]["author"] for text in members})
        names = format_list((rates.names[text] for text in members), 6)
        groups.append((tree.support[node], len(members), format_list(authors, 6), names))
    unanimous_count = sum(support == 1 for support, *_ in groups)
    tables["groups"] = Table("Groups that last", ["support", "size", "authors", "texts"], groups)
    return Result(
        summary=f"{rates.row_description} were clustered in {len(trees)} ways, by "
        f"{DISTANCES[settings.distance].title} on up to {len(rates.columns):,} features. "
        f"The consensus keeps {format_count(len(groups), 'group')}; every tree holds "
        f"{unanimous_count:,} of them.",
        metrics={"trees": len(trees), "groups": len(groups)},
        tables=tables,
        charts=[chart],
        warnings=rates.warnings,
        files=rates.write_files()
        | {"tree.nwk": write_newick(tree, format_text_names(rates.names))},
    )


METHOD = Method(
    name="consensus",
    task="explore",
    title="Consensus tree",
    description="Clusters the texts many times, with more and more features, and keeps the groups "
    "on which most of the trees agree.",
    parameters=Settings,
    function=run_consensus,
    main=("distance", "features_from", "features"),
    caveats=(
        DISTANCE_CAVEAT,
        "Support says how stable a group is when the settings change. It is not the probability "
        "that its texts share an author.",
    ),
    citations=(STYLO_CITATION,),
)
