"""Scatter plots, dendrograms and heat maps of texts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from analysis.core.exploration.trees import Tree
from analysis.core.features.counts import compute_even_spans
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import FeatureTable
from analysis.core.result import Chart, Layer, Table
from corpus.text.document import Text
from corpus.text.grouping import get_mid_year, group_by, sample_evenly

Point = dict[str, Any]

MAX_POINTS = 5000
MAP_REVISIONS = ("Rounding errors no longer decide the position of a label or a t-SNE map.",)
MAX_LABELS = 40  # with more points, a map labels authors instead of texts
MAX_LEAVES = 150
MAX_HEAT_MAP_ROWS = 100
MAX_GROUPS = 60  # the tip count of a tree that exceeds either limit
UNATTRIBUTED = ("(anonymous)", "(disputed)", "(joint)")
# The pixel sizes of a map and of label text, for detecting label overlap.
WIDTH, HEIGHT, CHARACTER_WIDTH, LINE_HEIGHT = 640, 520, 6.0, 13.0
_LABEL_STYLE = {"dy": -11, "fontSize": 11}
_OUTLINE_STYLE = {"stroke": "white", "strokeWidth": 3, "strokeJoin": "round", "aria": False}


def shorten_label(label: str, max_length: int = 44) -> str:
    """Elide the middle of `label`, because volumes and samples differ at the end."""
    if len(label) <= max_length:
        return label
    return f"{label[: max_length - 8].rstrip()}…{label[-7:]}"


def build_point(text: Text) -> Point:
    title = text.title or text.name
    omit_author = not text.author or text.author.casefold() in title.casefold()
    return {
        "work": text.work,
        "text": shorten_label(title if omit_author else f"{text.author}: {title}"),
        "author": text.author or f"({text.status})",
        "genre": text.genre or "(none)",
        "year": get_mid_year(text),
    }


def build_points(table: FeatureTable, settings: FeatureSettings) -> list[Point]:
    """Return a point with a unique label for each row of `table`."""
    if settings.sampling == "consecutive":
        points = [
            build_point(text) | {"start": start, "stop": stop}
            for text in table.texts
            for start, stop in compute_even_spans(text.words, settings.sample_size)
        ]
    else:
        points = [build_point(text) for text in table.row_texts]
    deduplicate_labels(points)
    return points


def deduplicate_labels(points: Sequence[Point]) -> None:
    label_counts, occurrences = Counter(point["text"] for point in points), Counter[str]()
    for point in points:
        if label_counts[label := point["text"]] > 1:
            occurrences[label] += 1
            point["text"] = f"{label} #{occurrences[label]}"


def list_colour_columns(points: Sequence[Point]) -> list[str]:
    """Return the columns, other than the author, in which `points` differ."""
    return [key for key in ("genre", "year") if len({point[key] for point in points}) > 1]


def subsample_points(points: Sequence[Point], max_count: int = MAX_POINTS) -> list[Point]:
    """Sample `points` evenly, reserving up to half of `max_count` for unattributed texts."""
    if len(points) <= max_count:
        return list(points)
    is_unattributed = np.array([point["author"] in UNATTRIBUTED for point in points])
    attributed = np.flatnonzero(~is_unattributed).tolist()
    quota = max(max_count // 2, max_count - len(attributed))
    indices = [*sample_evenly(np.flatnonzero(is_unattributed).tolist(), quota)]
    indices += sample_evenly(attributed, max_count - len(indices))
    return [points[index] for index in sorted(indices)]


def set_coordinates(points: Sequence[Point], xy: np.ndarray) -> list[Point]:
    return [point | {"x": x, "y": y} for point, (x, y) in zip(points, xy.tolist(), strict=True)]


def remove_overlapping_labels(labels: Sequence[Point], points: Sequence[Point]) -> list[Point]:
    """Drop each of `labels` that overlaps an earlier one on a chart that spans `points`."""
    width, height = (np.ptp([point[axis] for point in points]) or 1 for axis in "xy")
    visible: list[Point] = []
    for label in labels:
        if not any(
            abs(label["y"] - other["y"]) / height * HEIGHT < LINE_HEIGHT
            and abs(label["x"] - other["x"]) / width * WIDTH
            < CHARACTER_WIDTH * (len(label["text"]) + len(other["text"]) + 2) / 2
            for other in visible
        ):
            visible.append(label)
    return visible


def _select_labels(points: Sequence[Point]) -> list[Point]:
    by_author = group_by(points, lambda point: point["author"])
    unattributed = [point for status in UNATTRIBUTED for point in by_author.pop(status, [])]
    if len(points) <= MAX_LABELS:
        return unattributed + [
            point for author_points in by_author.values() for point in author_points
        ]
    if len(by_author) < 2:
        xy = _get_coordinates(points)
        max_z_scores = np.abs((xy - xy.mean(axis=0)) / (xy.std(axis=0) + 1e-12)).max(axis=1)
        return unattributed[:12] + [points[index] for index in np.argsort(-max_z_scores)[:12]]
    central_points = []
    for author_points in sorted(by_author.values(), key=len, reverse=True)[:MAX_LABELS]:
        xy = _get_coordinates(author_points)
        # Two points can be equally near the median, and rounding errors must not decide.
        distances = np.abs(xy - np.median(xy, axis=0)).sum(axis=1)
        central = author_points[np.isclose(distances, distances.min(), atol=0).argmax()]
        central_points.append(central | {"text": central["author"]})
    return unattributed * (len(unattributed) <= 5) + central_points


def _get_coordinates(points: Sequence[Point]) -> np.ndarray:
    return np.array([(point["x"], point["y"]) for point in points])


def draw_map(
    title: str,
    points: Sequence[Point],
    note: str,
    axes: tuple[str, str] | None = None,
    colour: str = "author",
) -> tuple[dict[str, Table], Chart]:
    """Return the tables `points` and `labels`, and their chart. `points` need `x` and `y`."""
    plotted = subsample_points(points)
    if len(plotted) < len(points):
        note += f" An even selection of {len(plotted):,} of the {len(points):,} points is shown."
    candidates = [
        {"text": shorten_label(p["text"], 30), "x": p["x"], "y": p["y"]}
        for p in _select_labels(plotted)
    ]
    labels = remove_overlapping_labels(candidates, plotted)
    tables = {
        "points": Table.from_records("Positions", plotted),
        "labels": Table.from_records("Labels", labels, shown=False),
    }
    layers = [
        Layer("point", "points", "x", "y", colour=colour, style=get_point_style(len(plotted))),
        Layer("text", "labels", "x", "y", text="text", style=_LABEL_STYLE | _OUTLINE_STYLE),
        Layer("text", "labels", "x", "y", text="text", style=_LABEL_STYLE),
    ]
    x, y = [{"title": name} for name in axes] if axes else [{"axis": None}] * 2
    scale = {"scale": {"zero": False, "nice": False, "padding": 30}}
    colours = [key for key in ("author", *list_colour_columns(plotted)) if key != colour]
    return tables, Chart(title, layers, note, x | scale, y | scale, HEIGHT, colours)


def get_point_style(point_count: int) -> dict[str, Any]:
    return {"size": 70} if point_count <= 300 else {"size": 18, "opacity": 0.6}


@dataclass(frozen=True)
class TreeLayout:
    """The visible part of a tree. In a large tree, a tip represents a whole subtree."""

    tips: list[tuple[int, ...]]  # from the top; each is one node, or several sibling nodes
    members: list[list[int]]  # the text indices of each tip
    points: list[Point]  # the point of each tip

    @property
    def is_grouped(self) -> bool:
        return any(len(members) > 1 for members in self.members)

    def sum_by_tip(self, matrix: np.ndarray) -> np.ndarray:
        """Aggregate a text-by-text `matrix` to a tip-by-tip matrix."""
        by_row = np.array([matrix[members].sum(axis=0) for members in self.members])
        return np.array([by_row[:, members].sum(axis=1) for members in self.members])


def compute_tree_layout(
    tree: Tree, points: list[Point], max_leaves: int = MAX_LEAVES
) -> TreeLayout:
    """Expand the highest collapsed node repeatedly, up to the maximum tip count."""
    list_leaves = cache(tree.list_leaves)
    max_tips = len(points) if len(points) <= max_leaves else MAX_GROUPS
    tips: list[tuple[int, ...]] = [(tree.root,)]
    while len(tips) < max_tips:
        collapsed = [tip[0] for tip in tips if len(tip) == 1 and tree.children[tip[0]]]
        if not collapsed:
            break
        node = max(collapsed, key=lambda node: (tree.heights[node], len(list_leaves(node))))
        by_size = sorted(tree.children[node], key=lambda child: -len(list_leaves(child)))
        visible, remaining = by_size[: max_tips - len(tips)], tuple(by_size[max_tips - len(tips) :])
        expanded = [(child,) for child in tree.children[node] if child in visible]
        index = tips.index((node,))
        tips[index : index + 1] = expanded + [remaining] * bool(remaining)
    members = [[text for node in tip for text in list_leaves(node)] for tip in tips]
    tip_points = [_summarise_points([points[text] for text in texts]) for texts in members]
    for tip, texts, point in zip(tips, members, tip_points, strict=True):
        if len(tip) > 1:
            point |= {"text": f"{len(texts):,} other texts", "author": "(various)"}
    deduplicate_labels(tip_points)
    return TreeLayout(tips, members, tip_points)


def _summarise_points(points: list[Point]) -> Point:
    if len(points) == 1:
        return dict(points[0])
    (author, count), (genre, _) = (
        Counter(point[key] for point in points).most_common(1)[0] for key in ("author", "genre")
    )
    years = [point["year"] for point in points if point["year"] is not None]
    count_label = "all" if count == len(points) else f"{count:,}"
    return {
        "work": points[0]["work"] if len({point["work"] for point in points}) == 1 else None,
        "text": f"{len(points):,} texts, {count_label} by {shorten_label(author, 26)}",
        "author": author,
        "genre": genre,
        "year": round(float(np.median(years))) if years else None,
    }


def draw_tree(
    title: str, tree: Tree, layout: TreeLayout, note: str, axis_title: str | None
) -> tuple[dict[str, Table], Chart]:
    """Draw a dendrogram with the labels on the left and the root on the right."""
    rows = {tip[0]: -float(row) for row, tip in enumerate(layout.tips)}
    # Leaves are at height 0, except with neighbour joining. A collapsed node extends to them.
    tip_heights = {
        tip[0]: max(tree.heights[text] for text in members)
        for tip, members in zip(layout.tips, layout.members, strict=True)
    }
    tips = [
        point | {"x": tip_heights[node], "y": rows[node], "margin": 0.0}
        for point, node in zip(layout.points, tip_heights, strict=True)
    ]
    lines, support_labels = [], []
    for node, all_children in enumerate(tree.children):
        children = [child for child in all_children if child in rows]
        if not children:
            continue
        height, ys = tree.heights[node], [rows[child] for child in children]
        rows[node] = (min(ys) + max(ys)) / 2
        lines.append((height, min(ys), height, max(ys)))
        lines += [(tip_heights.get(c, tree.heights[c]), rows[c], height, rows[c]) for c in children]
        if tree.support and node != tree.root:
            support_labels.append((height, rows[node], f"{tree.support[node]:.0%}"))

    tables = {
        "tips": Table.from_records("The tips of the tree", tips, shown=False),
        "branches": Table("Branches", ["x", "y", "x2", "y2"], lines, shown=False),
    }
    label_style = {"align": "right", "dx": -9, "fontSize": 11}
    layers = [
        Layer("rule", "branches", "x", "y", "x2", "y2", style={"color": "gray"}),
        Layer("point", "tips", "x", "y", colour="author", style={"size": 60}),
        Layer("text", "tips", "margin", "y", text="text", style=label_style),
    ]
    if support_labels:
        tables["support"] = Table("Support", ["x", "y", "support"], support_labels, shown=False)
        support_style = {"align": "left", "dx": 3, "dy": -6, "fontSize": 9}
        layers.append(Layer("text", "support", "x", "y", text="support", style=support_style))
    if layout.is_grouped:
        note += (
            " There are too many texts to list, so each tip stands for a group, in the colour "
            "of its commonest author. tree.nwk holds the whole tree."
        )
    return tables, Chart(
        title,
        layers,
        note,
        x={"title": axis_title, "axis": {"grid": False}} if axis_title else {"axis": None},
        y={"axis": None, "scale": {"domain": [0.25 - len(tips), 0.75], "nice": False}},
        height=max(14 * len(tips), 160),
        colours=list_colour_columns(tips),
    )


def draw_heat_map(
    title: str, distances: np.ndarray, tree: Tree, points: list[Point]
) -> tuple[Table, Chart]:
    """Return the table `heat_map` and its chart, in the leaf order of `tree`."""
    layout = compute_tree_layout(tree, points, MAX_HEAT_MAP_ROWS)
    sizes = np.array([len(members) for members in layout.members])
    means = layout.sum_by_tip(distances) / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    cells = means.tolist()
    for row in np.flatnonzero(sizes == 1):
        cells[row][row] = None  # a zero self-distance would take up half of the colour scale
    names = [point["text"] for point in layout.points]
    note = "Like texts stand side by side, so a close group shows as a block on the diagonal."
    if layout.is_grouped:
        note += " Each row is a group of like texts, and each cell a mean distance."
    font_size = 11 if len(names) <= 40 else 8
    label_style = {"labelFontSize": font_size, "labelLimit": 260, "labelOverlap": False}
    axis = {"title": None, "axis": label_style, "scale": {"domain": names}}
    return Table(title, names, cells, index=names, shown=False), Chart(
        title,
        [Layer("rect", "heat_map", "column", "row", colour="value")],
        note,
        x=axis | {"axis": label_style | {"labelAngle": -90}},
        y=axis,
        height=max((font_size + 1) * len(names), 240),
    )
