"""The settings, training and reports that the GUIDE and CART methods share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field
from sklearn.base import clone

from analysis.core.context import Context
from analysis.core.dating.pipeline import RegressionSettings
from analysis.core.dating.results import format_year
from analysis.core.dating.trees.builder import Tree, extract_subtree, find_path
from analysis.core.dating.trees.regressors import PrunedTree
from analysis.core.dating.validation import FittedLearner
from analysis.core.method import Parameters
from analysis.core.result import Chart, Layer, Result, Table
from corpus.text.errors import format_count

_MAX_LEAVES = 200


class PruningSettings(Parameters):
    leaf_size: int = Field(
        5,
        ge=1,
        le=10_000,
        description=f"The fewest texts or samples in a leaf; at least 1/{_MAX_LEAVES} of all.",
    )
    pruning_folds: int = Field(
        10, ge=2, le=100, description="Cross-validation folds for choosing the tree's size."
    )
    standard_errors: float = Field(
        0.5,
        ge=0,
        le=5,
        description="Take the smallest tree whose error is within this many standard errors of "
        "the best.",
    )

    def build_tree_arguments(self, context: Context) -> tuple[int, int, float, int]:
        """Return the leading positional arguments of `PrunedTree`."""
        seed = int(context.create_rng("pruning").integers(2**31))
        return self.leaf_size, self.pruning_folds, self.standard_errors, seed


class TreeSettings(PruningSettings, RegressionSettings):
    pass


def train_tree(
    tree: PrunedTree, x: np.ndarray, years: np.ndarray, groups: np.ndarray
) -> PrunedTree:
    leaf_size = max(tree.leaf_size, len(years) // _MAX_LEAVES)
    return clone(tree).set_params(leaf_size=leaf_size).fit(x, years, groups)


_MAX_CHART_DEPTH, _MAX_PATHS = 3, 2000


def explain_tree(result: Result, fitted: FittedLearner, questioned_indices: np.ndarray) -> None:
    tree, conditions = fitted.regressor.tree_, _format_conditions(fitted)
    result.metrics["variables"] = len(fitted.regressor.variables_)
    if len(tree) == 1:
        result.summary += (
            " No split survives pruning, so the tree is a single leaf. Give it more to learn from: "
            "set sampling=consecutive for long works, or aggregate=year for short ones."
        )
    result.tables["rules"] = Table.from_records(
        "The tree's rules",
        (
            {
                "rule": f"If {_format_path(conditions, tree, index)}" if index else "Always",
                "year": round(node.mean, 1),
                "texts_or_samples": node.size,
            }
            for index, node in enumerate(tree)
            if not node.split
        ),
        note="One rule for each leaf. Its year is the mean of the known texts that it holds.",
    )
    leaves = _find_majority_leaves(fitted, questioned_indices)
    for finding, leaf in zip(result.findings, leaves, strict=True):
        finding.values["path"] = [conditions[index] for index in find_path(tree, leaf)[1:]]
    if leaves and len(tree) > 1:
        result.tables["paths"] = Table.from_records(
            "Each questioned text's path",
            (
                {
                    "work": finding.text.work,
                    "text": finding.text.name,
                    "path": _format_path(conditions, tree, leaf),
                    "year_of_leaf": round(tree[leaf].mean, 1),
                }
                for finding, leaf in zip(result.findings, leaves[:_MAX_PATHS], strict=False)
            ),
            note="Of a text in several samples, the path that most of them take.",
        )
    if len(tree) > 1:
        highlighted = (result.findings[0].text.name, find_path(tree, leaves[0])) if leaves else None
        _add_tree_chart(result, tree, conditions, highlighted)


def _find_majority_leaves(fitted: FittedLearner, questioned_indices: np.ndarray) -> list[int]:
    if not len(questioned_indices):
        return []
    sample_leaves = fitted.regressor.apply(fitted.get_features(questioned_indices))
    text_indices = fitted.learner.text_indices[fitted.learner.get_row_indices(questioned_indices)]
    samples = np.split(sample_leaves, np.flatnonzero(np.diff(text_indices)) + 1)
    return [int(np.bincount(leaves).argmax()) for leaves in samples]


def _format_path(conditions: Sequence[str], tree: Tree, leaf: int) -> str:
    return " and ".join(conditions[index] for index in find_path(tree, leaf)[1:])


def _format_conditions(fitted: FittedLearner) -> list[str]:
    """Return the condition on the edge from each node's parent."""
    tree, learner = fitted.regressor.tree_, fitted.learner
    conditions = [""] * len(tree)
    for index, node in enumerate(tree):
        if not (split := node.split):
            continue
        column = fitted.columns[split.variable]
        name = learner.labels[column]
        if split.levels:
            # Categorical columns are last, so a negative index addresses both lists.
            levels = fitted.regressor.encoder_.categories_[column - len(learner.labels)]
            sides = [" or ".join(levels[list(side)]) for side in split.levels]
            conditions[index + 1], conditions[node.right] = (
                (f"{name} is not {sides[1]}", f"{name} is {sides[1]}")
                if split.missing_left
                else (f"{name} is {sides[0]}", f"{name} is not {sides[0]}")
            )
        else:
            name, unit = (f"“{name}”", "%") if column < learner.counted_column_count else (name, "")
            conditions[index + 1] = f"{name} is at most {split.threshold:.4g}{unit}"
            conditions[node.right] = f"{name} is above {split.threshold:.4g}{unit}"
    return conditions


def _add_tree_chart(
    result: Result, tree: Tree, conditions: Sequence[str], highlighted: tuple[str, list[int]] | None
) -> None:
    """Add a left-to-right tree chart, which leaves width for the condition labels."""
    depths = np.array([len(find_path(tree, node_index)) - 1 for node_index in range(len(tree))])
    visible_indices = np.flatnonzero(depths <= _MAX_CHART_DEPTH).tolist()
    visible_tree = extract_subtree(
        tree, np.array([bool(node.split) for node in tree]) & (depths < _MAX_CHART_DEPTH)
    )
    heights = -np.cumsum([not node.split for node in visible_tree]).astype(float)
    for node_index in reversed(range(len(visible_tree))):
        if visible_tree[node_index].split:
            heights[node_index] = (
                heights[node_index + 1] + heights[visible_tree[node_index].right]
            ) / 2

    nodes: list[dict[str, Any]] = []
    branches: list[dict[str, Any]] = []
    for node, index, height in zip(visible_tree, visible_indices, heights.tolist(), strict=True):
        depth = int(depths[index])
        ellipsis = ", …" * bool(tree[index].split)
        leaf = "" if node.split else f"{format_year(node.mean)} ({node.size:,}){ellipsis}"
        nodes.append({"x": depth, "y": height, "condition": conditions[index], "leaf": leaf})
        if index:
            path_label = (
                highlighted[0] if highlighted and index in highlighted[1] else "other texts"
            )
            corner = {"x": depth - 1, "y": height, "path": path_label}
            branches.append(corner | {"x2": depth - 1, "y2": float(heights[node.parent])})
            branches.append(corner | {"x2": depth, "y2": height})
    result.tables["tree_nodes"] = Table.from_records("Nodes", nodes, shown=False)
    result.tables["tree_branches"] = Table.from_records("Branches", branches, shown=False)
    colour = "path" if highlighted else None
    layers = [
        Layer("rule", "tree_branches", "x", "y", "x2", "y2", colour, style={"strokeWidth": 2}),
        Layer(
            "text",
            "tree_nodes",
            "x",
            "y",
            text="condition",
            style={"align": "right", "dx": -6, "dy": -9},
        ),
        Layer(
            "text",
            "tree_nodes",
            "x",
            "y",
            text="leaf",
            style={"align": "left", "dx": 6, "fontWeight": "bold"},
        ),
    ]
    note = "Read from the left. A leaf gives a year, and its number of known texts or samples."
    if len(visible_tree) < len(tree):
        levels = format_count(_MAX_CHART_DEPTH, "level")
        note += f" The first {levels} are drawn; the rules give them all."
    x_axis = {"axis": None, "scale": {"domain": [0, max(node["x"] for node in nodes) + 0.5]}}
    y_axis = {"axis": None, "scale": {"domain": [heights.min() - 0.5, -0.5], "nice": False}}
    result.charts.append(Chart("The tree", layers, note, x_axis, y_axis, int(-44 * heights.min())))
