"""A network that links each text to its nearest neighbours."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from pydantic import Field

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.exploration.base import (
    DISTANCE_CAVEAT,
    STYLO_CITATION,
    SweepSettings,
    check_variance,
    compute_pairwise_rates,
    compute_spring_layout,
    sweep_distances,
)
from analysis.core.exploration.plots import Point, compute_tree_layout, draw_map, set_coordinates
from analysis.core.exploration.trees import build_tree, write_graphml
from analysis.core.method import Method
from analysis.core.result import Chart, Layer, Result, Table
from analysis.core.stylo import Edge, format_text_names, write_edges
from corpus.text.errors import format_count

MAX_NODES = 300
MAX_EDGES = 2000


class Settings(SweepSettings):
    neighbours: int = Field(3, ge=1, le=20, description="How many neighbours each text links to.")


def count_neighbour_votes(distances: np.ndarray, neighbour_count: int) -> Counter[tuple[int, int]]:
    """Sum each pair's votes. A text gives `neighbour_count` to its nearest, down to 1."""
    votes: Counter[tuple[int, int]] = Counter()
    for index, row in enumerate(distances):
        radius = np.partition(row, min(neighbour_count, len(row) - 1))[: neighbour_count + 1].max()
        candidates = np.flatnonzero(row <= radius)
        candidates = candidates[candidates != index]
        nearest = candidates[np.argsort(row[candidates], kind="stable")[:neighbour_count]]
        for rank, other in enumerate(nearest.tolist()):
            votes[min(index, other), max(index, other)] += neighbour_count - rank
    return votes


def list_edges(weights: np.ndarray) -> list[Edge]:
    """List each edge once, by descending weight."""
    edges = [(a, b, int(weights[a, b])) for a, b in np.argwhere(weights).tolist() if a < b]
    return sorted(edges, key=lambda edge: -edge[2])


def run_network(case: Case, settings: Settings, context: Context) -> Result:
    rates = compute_pairwise_rates(case, settings, context, min_rows=3)
    check_variance(rates)
    votes: Counter[tuple[int, int]] = Counter()
    step_count = 0
    for distances in sweep_distances(rates, settings, context):
        votes += count_neighbour_votes(distances, settings.neighbours)
        step_count += 1
    weights = np.zeros(distances.shape, np.int32)
    for (a, b), weight in votes.items():
        weights[a, b] = weights[b, a] = weight
    edges, names = list_edges(weights), format_text_names(rates.names)

    note = "A thick line joins texts that are near neighbours under many settings."
    if len(names) <= MAX_NODES:
        tables, chart = _draw_network(rates.points, weights, note)
    else:
        groups = compute_tree_layout(build_tree(distances), rates.points)
        note = (
            "There are too many texts to draw, so each point is a group of like texts, in the "
            "colour of its commonest author, and a thick line stands for many links. "
            "network.graphml holds the whole network."
        )
        tables, chart = _draw_network(groups.points, groups.sum_by_tip(weights), note)
    edge_table = Table(
        "The strongest links",
        ["first", "second", "weight"],
        [(rates.names[a], rates.names[b], weight) for a, b, weight in edges[:MAX_EDGES]],
        note="EDGES.csv lists every link.",
    )
    nodes = [point | {"label": name} for point, name in zip(rates.points, names, strict=True)]
    return Result(
        summary=f"{rates.row_description} are joined by {format_count(len(edges), 'link')}, "
        f"gathered over {format_count(step_count, 'setting')}."
        + _describe_author_agreement([text.author for text in rates.table.row_texts], edges),
        metrics={"edges": len(edges), "settings": step_count},
        tables={"edges": edge_table} | tables,
        charts=[chart],
        warnings=rates.warnings,
        files={
            "EDGES.csv": write_edges(names, edges),
            "network.graphml": write_graphml(nodes, edges),
        },
    )


def _describe_author_agreement(authors: list[str | None], edges: Iterable[Edge]) -> str:
    known_edges = [(authors[a] == authors[b], w) for a, b, w in edges if authors[a] and authors[b]]
    if not known_edges or len(set(authors) - {None}) < 2:
        return ""
    is_same_author, weights = zip(*known_edges, strict=True)
    fraction = np.average(is_same_author, weights=weights)
    return f" Among known works, {fraction:.0%} of the weight joins texts by one author."


def _draw_network(
    points: list[Point], weights: np.ndarray, note: str
) -> tuple[dict[str, Table], Chart]:
    np.fill_diagonal(weights, 0)
    xy = compute_spring_layout(weights)
    tables, chart = draw_map("Network of nearest neighbours", set_coordinates(points, xy), note)
    edges = list_edges(weights)[: 4 * len(points)]
    if len(edges) < np.count_nonzero(weights) // 2:
        chart.note += " The weakest links are left out."
    # Use one layer per line width, which avoids an uninformative size legend.
    for width in (3, 2, 1):
        lines = [
            xy[[a, b]].ravel().tolist()
            for a, b, weight in edges
            if np.ceil(3 * weight / edges[0][2]) == width
        ]
        if lines:
            name = f"lines_{width}"
            tables[name] = Table("Lines", ["x", "y", "x2", "y2"], lines, shown=False)
            style = {"color": "gray", "strokeWidth": 0.6 * width**1.4, "opacity": 0.2 + width / 6}
            chart.layers.insert(0, Layer("rule", name, "x", "y", "x2", "y2", style=style))
    tables["points"].shown = False
    return tables, chart


METHOD = Method(
    name="network",
    task="explore",
    title="Network of nearest neighbours",
    description="Links each text to its nearest neighbours, with more and more features, and adds "
    "up the links. Unlike a tree, it also shows the runners-up.",
    parameters=Settings,
    function=run_network,
    main=("distance", "features_from", "features"),
    caveats=(DISTANCE_CAVEAT, "Every text gets neighbours, however far away they are."),
    citations=(STYLO_CITATION,),
)
