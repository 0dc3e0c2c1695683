"""Hierarchical clustering and consensus trees, with Newick and GraphML export."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from scipy.spatial.distance import squareform
lazy from scipy.cluster import hierarchy

from analysis.core.limits import check_pairs
from analysis.core.stylo import Edge

Linkage = Literal[
    "ward", "ward2", "single", "complete", "average", "mcquitty", "median", "centroid", "nj"
]
LINKAGE_HELP = (
    "How groups are joined. ward is stylo's default (R's ward.D), ward2 is R's ward.D2, "
    "and nj is neighbour joining."
)


@dataclass(frozen=True)
class Tree:
    """A tree whose nodes are numbered with leaves first, children before parents, root last."""

    children: list[tuple[int, ...]]
    heights: list[float]
    support: dict[int, float] = field(default_factory=dict)  # only in a consensus

    @property
    def root(self) -> int:
        return len(self.children) - 1

    def list_leaves(self, node: int) -> list[int]:
        """Return the text indices under `node`, in plotting order."""
        leaves, stack = [], [node]
        while stack:
            node = stack.pop()
            stack.extend(reversed(self.children[node]))
            if not self.children[node]:
                leaves.append(node)
        return leaves

    def compute_splits(self) -> set[int]:
        """Return the non-trivial bipartitions of the leaves, as bit masks.

        As in ape, which stylo uses, the root is ignored: the smaller side identifies a split.
        """
        groups: list[int] = []
        for node, children in enumerate(self.children):
            groups.append(sum(groups[child] for child in children) or 1 << node)
        sides = (min(g, groups[-1] ^ g, key=lambda side: (side.bit_count(), side)) for g in groups)
        return {side for side in sides if side.bit_count() > 1}


def build_tree(distances: np.ndarray, linkage: Linkage = "ward") -> Tree:
    if linkage == "nj":
        check_pairs(len(distances), 1000, "Neighbour joining")
        return _join_neighbours(distances)
    # For these linkages R updates the raw distances, whereas SciPy updates their squares.
    power = 2 if linkage in ("ward", "median", "centroid") else 1
    method = {"ward2": "ward", "mcquitty": "weighted"}.get(linkage, linkage)
    merges = hierarchy.linkage(squareform(distances, checks=False) ** (1 / power), method)
    children: list[tuple[int, ...]] = [()] * len(distances)
    children += map(tuple, merges[:, :2].astype(int).tolist())
    return Tree(children, [0.0] * len(distances) + (merges[:, 2] ** power).tolist())


def _join_neighbours(distances: np.ndarray) -> Tree:
    """Apply Saitou and Nei's method, with the root at the midpoint of the last branch."""
    nodes = list(range(len(distances)))
    children: list[tuple[int, ...]] = [()] * len(nodes)
    lengths = {}
    distances = distances.copy()
    while len(nodes) > 1:
        divergences = distances.sum(axis=1) / max(len(nodes) - 2, 1)
        cost = distances - np.add.outer(divergences, divergences)
        np.fill_diagonal(cost, np.inf)
        a, b = divmod(int(cost.argmin()), len(nodes))
        lengths[nodes[a]] = (distances[a, b] + divergences[a] - divergences[b]) / 2
        lengths[nodes[b]] = distances[a, b] - lengths[nodes[a]]
        children.append((nodes[a], nodes[b]))
        distances[a] = distances[:, a] = (distances[a] + distances[b] - distances[a, b]) / 2
        distances = np.delete(np.delete(distances, b, 0), b, 1)
        nodes[a] = len(children) - 1
        del nodes[b]
    depths = np.zeros(len(children))
    for node in reversed(range(len(children))):
        for child in children[node]:
            depths[child] = depths[node] + lengths[child]
    return Tree(children, (depths.max() - depths).tolist())


def build_consensus_tree(trees: Sequence[Tree], strength: float) -> Tree:
    """Combine the splits whose support among `trees` is above 0.5 and at least `strength`."""
    votes = Counter(split for tree in trees for split in tree.compute_splits())
    supports = {split: count / len(trees) for split, count in votes.items()}
    selected = {
        split: value for split, value in supports.items() if value > 0.5 and value >= strength
    }
    leaf_count = trees[0].children.count(())
    selected[(1 << leaf_count) - 1] = 1.0

    tree = Tree([()] * leaf_count, [0.0] * leaf_count)
    roots = {1 << leaf: leaf for leaf in range(leaf_count)}  # the groups that have no parent yet
    for group in sorted(selected, key=lambda group: (group.bit_count(), group)):
        children = tuple(roots.pop(mask) for mask in sorted(roots) if mask & group)
        tree.children.append(children)
        tree.heights.append(1 + max(tree.heights[child] for child in children))
        tree.support[tree.root] = selected[group]
        roots[group] = tree.root
    return tree


_NODE_KEYS = {"label": "string", "author": "string", "genre": "string", "year": "int"}
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_newick(tree: Tree, names: Sequence[str]) -> str:
    """Format `tree` with support values as node labels if it has any, else with branch lengths."""
    subtrees = dict(enumerate(map(_quote_newick_name, names)))
    for node in range(len(names), len(tree.children)):
        branches = [
            subtrees.pop(child)
            + ("" if tree.support else f":{tree.heights[node] - tree.heights[child]:.12g}")
            for child in tree.children[node]
        ]
        label = f"{tree.support[node]:.6g}" if tree.support else ""
        subtrees[node] = f"({','.join(branches)}){label}"
    return subtrees[tree.root] + ";\n"


def _quote_newick_name(name: str) -> str:
    if re.fullmatch(r"[\w.-]+", name):
        return name
    return "'" + " ".join(name.splitlines()).replace("'", "''") + "'"


def write_graphml(nodes: Sequence[Mapping[str, Any]], edges: Iterable[Edge]) -> str:
    """Format a network as GraphML. Each of `nodes` has a label, author, genre and year."""
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for key, data_type in (*_NODE_KEYS.items(), ("weight", "double")):
        domain = "node" if key in _NODE_KEYS else "edge"
        SubElement(
            root, "key", {"id": key, "for": domain, "attr.name": key, "attr.type": data_type}
        )
    graph = SubElement(root, "graph", edgedefault="undirected")
    for index, attributes in enumerate(nodes):
        node = SubElement(graph, "node", id=f"n{index}")
        for key in _NODE_KEYS:
            if attributes[key] is not None:
                SubElement(node, "data", key=key).text = _INVALID_XML_CHARACTER.sub(
                    " ", str(attributes[key])
                )
    for a, b, weight in edges:
        edge = SubElement(graph, "edge", source=f"n{a}", target=f"n{b}")
        SubElement(edge, "data", key="weight").text = str(weight)
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
