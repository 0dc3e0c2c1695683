"""The distances against stylo 0.7.7's, and the properties that any distance must have."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from analysis.core.case import build_case
from analysis.core.context import Context
from analysis.core.distances import DISTANCES
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import build_feature_table
from analysis.core.method import find_method
from corpus.text.document import create_text
from tests.support import DATA_DIRECTORY
from tests.support.stylo import create_table_texts, read_matrix, read_rows

DATA = DATA_DIRECTORY / "stylo"
STYLO_NAMES = {"burrows": "delta", "eder_simple": "simple", "cosine_delta": "wurzburg"}
parametrize_distances = pytest.mark.parametrize("name", DISTANCES)
parametrize_tables = pytest.mark.parametrize("table", ["galbraith", "lee"])
# Quarters are exact in binary, so a column is either constant or clearly not.
rate_matrices = arrays(float, (5, 6), elements=st.integers(0, 40).map(lambda n: n / 4))


def assert_equals_pairs(distances, names, path, column):
    pairs = read_rows(path)
    assert len(pairs) == len(names) * (len(names) - 1) // 2
    actual = [distances[names.index(pair["a"]), names.index(pair["b"])] for pair in pairs]
    assert actual == pytest.approx([float(pair[column]) for pair in pairs], rel=0, abs=1e-9)


@parametrize_distances
def test_distances_from_texts_match_stylo(name):
    names, words, counts = read_matrix(DATA / "small_counts.csv")
    texts = [
        create_text(text, " ".join(np.repeat(words, row.astype(int))))
        for text, row in zip(names, counts, strict=True)
    ]
    case = build_case("explore", texts)
    result = find_method("explore", "distances").run(case, distance=name, features=30)
    table = result.tables["distances"]
    assert_equals_pairs(table.data, table.index, DATA / "small_distances_30.csv", name)


@pytest.mark.reference
@parametrize_tables
@pytest.mark.parametrize("features", [100, 500])
@parametrize_distances
def test_distances_from_stylo_tables_match_stylo(reference, table, features, name):
    names, _, x = read_matrix(reference / "stylo" / f"{table}_input.csv")
    path = reference / "stylo" / f"{table}_distances_{features}.csv"
    distances = DISTANCES[name].compute_pairwise(x[:, :features])
    assert_equals_pairs(distances, names, path, STYLO_NAMES.get(name, name))


def cull_features(path, culling):
    texts = create_table_texts(*read_matrix(path))
    settings = FeatureSettings(culling=culling, keep_case=True)
    table = build_feature_table(texts, settings, Context())
    return set(table.get_labels(table.select_columns(None, settings)))


@pytest.mark.reference
@parametrize_tables
@pytest.mark.parametrize(
    ("suffix", "culling"), [("", 20), ("", 50), ("", 100), ("_rare", 20), ("_rare", 50)]
)
def test_culling_matches_stylo(reference, table, suffix, culling):
    selected = read_rows(reference / "stylo" / f"{table}{suffix}_culling.csv")
    assert cull_features(reference / "stylo" / f"{table}{suffix}_input.csv", culling) == {
        row["word"] for row in selected if row[f"kept_{culling}"] == "1"
    }


@pytest.mark.reference
@parametrize_tables
def test_delta_after_culling_equals_stylo(reference, table):
    path = reference / "stylo" / f"{table}_input.csv"
    names, words, x = read_matrix(path)
    selected = np.isin(words, list(cull_features(path, 100)))
    distances = DISTANCES["burrows"].compute_pairwise(x[:, selected][:, :300])
    expected = reference / "stylo" / f"{table}_delta_300_culled100.csv"
    assert_equals_pairs(distances, names, expected, "delta")


@pytest.mark.reference
@parametrize_tables
@pytest.mark.parametrize("scaling", ["train", "both"])
def test_delta_from_test_to_training_texts_equals_classify(reference, table, scaling):
    names, _, x = read_matrix(reference / "stylo" / f"{table}_input.csv")
    path = reference / "stylo" / f"{table}_classify_delta_100_z_{scaling}.csv"
    *subsets, expected = read_matrix(path)
    test, train = (x[[names.index(name) for name in subset], :100] for subset in subsets)
    actual = DISTANCES["burrows"].compute_between(
        test, train, train if scaling == "train" else x[:, :100]
    )
    assert actual == pytest.approx(expected, rel=0, abs=1e-9)


@parametrize_distances
@given(x=rate_matrices, order=st.permutations(range(5)))
def test_distances_are_finite_symmetric_and_independent_of_row_order(name, x, order):
    distances = DISTANCES[name].compute_pairwise(x)
    assert np.isfinite(distances).all() and (distances >= 0).all()
    assert (distances == distances.T).all() and not distances.diagonal().any()
    assert DISTANCES[name].compute_pairwise(x[order]) == pytest.approx(
        distances[np.ix_(order, order)], abs=1e-9
    )


@parametrize_distances
def test_sweep_matrices_are_proportional_to_single_matrices(name):
    x, sizes = np.random.default_rng(0).gamma(1, size=(6, 9)), [2, 5, 8, 11]
    for size, distances in zip(
        sizes, DISTANCES[name].compute_pairwise_by_size(x, sizes), strict=True
    ):
        expected = DISTANCES[name].compute_pairwise(x[:, :size])
        assert distances / distances.sum() == pytest.approx(expected / expected.sum())


# The cosines are not metrics, nor is Canberra once it is scaled up for shared zeros.
@pytest.mark.parametrize("name", sorted(set(DISTANCES) - {"cosine", "cosine_delta", "canberra"}))
@given(x=rate_matrices)
def test_distances_satisfy_triangle_inequality(name, x):
    distances = DISTANCES[name].compute_pairwise(x)
    assert (distances[:, None, :] <= distances[:, :, None] + distances[None, :, :] + 1e-9).all()


@parametrize_distances
def test_duplicate_rows_have_zero_distance_across_blocks(name):
    x = np.random.default_rng(0).random((300, 5))
    x[-1] = x[0]
    distances = DISTANCES[name].compute_pairwise(x)
    assert distances[0, -1] == pytest.approx(0, abs=1e-12)
    np.testing.assert_allclose(distances, DISTANCES[name].compute_between(x, x, x), atol=1e-12)


@pytest.mark.parametrize(("name", "order"), [("manhattan", 1), ("euclidean", 2)])
def test_blockwise_distances_match_numpy_norm(name, order):
    x = np.random.default_rng(0).random((300, 5))
    expected = np.linalg.norm(x[:3, None] - x, order, axis=2)
    np.testing.assert_allclose(DISTANCES[name].compute_between(x[:3], x, x), expected)


def test_delta_excludes_constant_column_from_mean():
    x = np.array([[1.0, 7], [2, 7], [3, 7]])
    assert DISTANCES["burrows"].compute_pairwise(x)[0].tolist() == [0, 1, 2]
