"""Trees and networks, against hand calculations and stylo."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from analysis.core.distances import DISTANCES
from analysis.core.exploration.network import count_neighbour_votes
from analysis.core.exploration.plots import MAX_GROUPS, compute_tree_layout, draw_heat_map
from analysis.core.exploration.trees import Tree, build_consensus_tree, build_tree
from tests.support.errors import raises_code
from tests.support.stylo import create_table_texts, read_matrix, read_rows
from tests.support.synthetic import build_small_corpus
from tests.support.texts import run_exploration

parametrize_tables = pytest.mark.parametrize("table", ["galbraith", "lee"])


def compute_line_distances(*positions):
    return squareform(pdist(np.array(positions, float)[:, None]))


def parse_newick_splits(newick):
    """Map each split, as the side without the alphabetically first name, to its support."""
    open_groups, supports = [set()], {}
    for token in re.findall(r"\(|\)[\d.]*|\w+", newick):
        if token == "(":
            open_groups.append(set())
        elif token[0] == ")":
            supports[frozenset(open_groups[-1])] = float(token[1:])
            group = open_groups.pop()
            open_groups[-1] |= group
        else:
            open_groups[-1].add(token)
    (names,) = open_groups
    return {frozenset(names - g if min(names) in g else g): s for g, s in supports.items()}


@pytest.mark.parametrize(
    ("linkage", "height"),
    [
        ("ward", (2 * 5 + 2 * 4 - 1) / 3),
        ("ward2", ((2 * 25 + 2 * 16 - 1) / 3) ** 0.5),
        ("single", 4),
        ("complete", 5),
        ("average", 4.5),
        ("mcquitty", 4.5),
        ("median", 4.5 - 1 / 4),
        ("centroid", 4.5 - 1 / 4),
    ],
)
def test_linkages_follow_lance_and_williams(linkage, height):
    assert build_tree(compute_line_distances(0, 1, 5), linkage).heights[3:] == pytest.approx(
        [1, height]
    )


def test_neighbour_joining_recovers_an_additive_tree():
    # ((a:2, b:3):3, c:4, (d:2, e:1):2)
    tree = build_tree(squareform([5.0, 9, 9, 8, 10, 10, 9, 8, 7, 3]), "nj")
    assert tree.compute_splits() == {0b00011, 0b11000}
    lengths = {
        child: tree.heights[node] - tree.heights[child]
        for node, children in enumerate(tree.children)
        for child in children
    }
    assert [lengths[text] for text in (0, 1, 2)] == pytest.approx([2, 3, 4])


def test_consensus_retains_majority_splits_and_drops_ties():
    first, second = (
        build_tree(compute_line_distances(*p)) for p in ([0, 1, 9, 20, 21], [0, 9, 1, 20, 21])
    )

    def get_supports(trees, strength=0.5):
        tree = build_consensus_tree(trees, strength)
        return {tuple(tree.list_leaves(n)): s for n, s in tree.support.items() if n != tree.root}

    assert get_supports([first, first, second]) == {(0, 1): 2 / 3, (3, 4): 1}
    assert get_supports([first, second]) == get_supports([first, first, second], 0.7) == {(3, 4): 1}


@given(st.integers(4, 12), st.integers(0, 999))
def test_consensus_of_identical_trees_equals_that_tree(leaf_count, seed):
    tree = build_tree(squareform(pdist(np.random.default_rng(seed).random((leaf_count, 3)))))
    consensus = build_consensus_tree([tree] * 3, 1)
    assert consensus.compute_splits() == tree.compute_splits()
    assert sorted(consensus.list_leaves(consensus.root)) == list(range(leaf_count))


def test_consensus_counts_identical_feature_sets_once():
    with raises_code("too_few_trees"):
        run_exploration(build_small_corpus(), "consensus", word_list="the, of, and")


def test_neighbour_votes_decrease_with_rank():
    votes = count_neighbour_votes(compute_line_distances(0, 1, 3, 7, 20), 3)
    assert (votes[0, 1], votes[0, 2], votes[3, 4], votes[0, 4]) == (6, 4, 3, 0)
    assert votes.total() == 5 * 6


def create_points(count):
    return [
        {"work": n, "text": "x", "author": "A", "genre": "", "year": None} for n in range(count)
    ]


@pytest.mark.parametrize("shape", ["chain", "star"])
def test_large_tree_layout_groups_cover_every_text(shape):
    chain = build_tree(compute_line_distances(*np.arange(1500) ** 2), "single")
    tree = chain if shape == "chain" else Tree([()] * 1500 + [tuple(range(1500))], [0] * 1500 + [1])
    layout = compute_tree_layout(tree, create_points(1500))
    assert len({point["text"] for point in layout.points}) == MAX_GROUPS
    assert sorted(text for members in layout.members for text in members) == list(range(1500))


def test_large_heat_map_shows_mean_distance_between_groups():
    positions = np.repeat(np.arange(MAX_GROUPS) ** 2, 3)
    distances = compute_line_distances(*positions)
    table, _ = draw_heat_map("", distances, build_tree(distances), create_points(len(positions)))
    assert sorted(np.ravel(table.data)) == sorted(compute_line_distances(*positions[::3]).ravel())


@pytest.mark.reference
@parametrize_tables
def test_ward_merges_and_heights_equal_stylo(reference, table):
    names, _, x = read_matrix(reference / "stylo" / f"{table}_input.csv")
    tree = build_tree(DISTANCES["burrows"].compute_pairwise(x[:, :100]))
    merges = read_rows(reference / "stylo" / f"{table}_wardD_delta_100.csv")
    numbers = [(int(merge["X1"]), int(merge["X2"])) for merge in merges]
    pairs = [{-n - 1 if n < 0 else len(names) + n - 1 for n in pair} for pair in numbers]
    assert list(map(set, tree.children[len(names) :])) == pairs
    heights = [float(merge["height"]) for merge in merges]
    assert tree.heights[len(names) :] == pytest.approx(heights, rel=0, abs=1e-9)


@pytest.mark.reference
@parametrize_tables
def test_consensus_groups_and_support_equal_stylo(reference, table):
    texts = create_table_texts(*read_matrix(reference / "stylo" / f"{table}_input.csv"))
    actual = run_exploration(texts, "consensus", features=500, keep_case=True).files["tree.nwk"]
    expected = (reference / "stylo" / f"{table}_consensus_100_500.nwk").read_text()
    assert parse_newick_splits(actual) == parse_newick_splits(expected)


@pytest.mark.reference
@parametrize_tables
def test_network_edges_equal_stylo(reference, table):
    texts = create_table_texts(*read_matrix(reference / "stylo" / f"{table}_input.csv"))
    actual = run_exploration(texts, "network", features=500, keep_case=True).files["EDGES.csv"]
    expected = (reference / "stylo" / f"{table}_EDGES_100_500.csv").read_text()
    assert sorted(actual.splitlines()) == sorted(expected.splitlines())
