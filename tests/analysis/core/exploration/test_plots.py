"""Maps, tables and trends."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

from analysis.core.exploration.base import compute_classical_scaling
from analysis.core.exploration.plots import remove_overlapping_labels, subsample_points
from corpus.text.document import create_text
from tests.support.errors import raises_code
from tests.support.examples.explore import get_example
from tests.support.stylo import create_table_texts
from tests.support.synthetic import build_small_corpus
from tests.support.texts import get_table_rows, run_exploration

COMPARISON_METHODS = ["cluster", "consensus", "pca", "mds", "tsne", "network"]


def get_coordinates(result):
    return np.array([(point["x"], point["y"]) for point in get_table_rows(result.tables["points"])])


@pytest.mark.parametrize("features", [20, 200])
@pytest.mark.parametrize("matrix", ["correlation", "covariance"])
def test_pca_matches_scikit_learn(matrix, features):
    table = run_exploration(build_small_corpus(), "frequencies", features=features).tables[
        "frequencies"
    ]
    x = table.data / (table.data.std(axis=0, ddof=1) if matrix == "correlation" else 1)
    expected = PCA(2, svd_solver="full").fit(x)
    result = run_exploration(build_small_corpus(), "pca", features=features, matrix=matrix)
    signs = np.sign((get_coordinates(result) * expected.transform(x)).sum(axis=0))
    assert get_coordinates(result) == pytest.approx(expected.transform(x) * signs)
    assert list(result.metrics.values()) == pytest.approx(expected.explained_variance_ratio_)
    loadings = {feature: weights for feature, *weights in result.tables["loadings"].data}
    actual = np.array([loadings[feature] for feature in table.columns])
    assert actual == pytest.approx(expected.components_.T * signs)


@pytest.mark.parametrize("count", [3, 30, 600])
def test_classical_scaling_recovers_planar_distances(count):
    distances = pdist(np.random.default_rng(0).random((count, 2)))
    np.testing.assert_allclose(
        pdist(compute_classical_scaling(squareform(distances))), distances, atol=1e-9
    )


@pytest.mark.parametrize("method", ["tsne", "network"])
def test_neighbours_on_the_map_share_an_author(method):
    result = run_exploration(build_small_corpus()[:24], method, **get_example(method)[1])
    authors = np.array([point["author"] for point in get_table_rows(result.tables["points"])])
    nearest = (squareform(pdist(get_coordinates(result))) + np.diag([np.inf] * 24)).argmin(axis=1)
    assert (authors[nearest] == authors).mean() >= 0.9


@pytest.mark.parametrize("method", [*COMPARISON_METHODS, "distances", "frequencies", "trend"])
def test_frequency_table_gives_same_summary_as_texts(method):
    texts, settings = build_small_corpus()[:9], get_example(method)[1] | {"features": 12}
    settings |= {"features_from": 4, "features_step": 4} if "features_from" in settings else {}
    table = run_exploration(texts, "frequencies").tables["frequencies"]
    table_texts = create_table_texts(table.index, table.columns, table.data)
    assert (
        run_exploration(table_texts, method, **settings).summary
        == run_exploration(texts, method, **settings).summary
    )


@pytest.mark.parametrize("method", COMPARISON_METHODS)
def test_too_few_or_identical_texts_are_rejected(method):
    with raises_code("too_few_texts", "Ash_0.txt"):
        run_exploration(build_small_corpus()[:1], method)
    copies = [replace(build_small_corpus()[0], name=str(index)) for index in range(5)]
    with raises_code("no_variance"):
        run_exploration(copies, method)


def test_text_without_selected_features_gives_warning():
    texts = [*build_small_corpus()[:4], create_text("Foreign.txt", "ένα δύο")]
    assert "Foreign.txt" in run_exploration(texts, "cluster", features=20).warnings[0]


def test_samples_have_offsets_and_are_not_neighbours_of_same_work():
    texts = [build_small_corpus()[0], build_small_corpus()[6]]
    result = run_exploration(texts, "mds", sampling="consecutive", sample_size=1000)
    spans = [(p["work"], p["start"], p["stop"]) for p in get_table_rows(result.tables["points"])]
    assert spans == [(1, 0, 1000), (1, 1000, 2000), (7, 0, 1000), (7, 1000, 2000)]
    assert "nearest" not in result.summary
    assert result.charts[0].colours == []


def test_subsample_points_retains_disputed_texts():
    points = [{"author": "A"}] * 500 + [{"author": "(disputed)"}] * 3 + [{"author": "B"}] * 500
    authors = [point["author"] for point in subsample_points(points, 23)]
    assert [authors.count(name) for name in ("A", "(disputed)", "B")] == [10, 3, 10]


def test_label_that_overlaps_earlier_label_is_removed():
    labels = [{"text": text, "x": x, "y": x} for text, x in (("a", 0), ("b", 0.001), ("c", 1))]
    assert [label["text"] for label in remove_overlapping_labels(labels, labels)] == ["a", "c"]


def test_trend_reports_rates_by_author_and_year_and_missing_word():
    texts = [
        create_text("1", "upon a a a", "A", date=(1800, 1810)),
        create_text("2", "upon upon upon a", "A", date=(1820, 1820)),
        create_text("3", "a a", "B", date=(None, 1830)),
    ]
    result = run_exploration(texts, "trend", word_list="Upon, whilst")
    assert result.tables["by_author"].data.tolist() == [[50], [0]]
    dated = get_table_rows(result.tables["years_1"])
    assert [(point["year"], point["rate"]) for point in dated] == [(1805, 25), (1820, 75)]
    assert "whilst" in result.warnings[0]


@pytest.mark.parametrize("method", ["cluster", "consensus", "mds", "tsne", "network", "distances"])
def test_too_many_pairs_are_rejected_before_reading_texts(method):
    unreadable = [replace(text, content=None, words=2000) for text in build_small_corpus()[:30]]
    with raises_code("limit_exceeded", "5,000", "6,000"):
        run_exploration(unreadable, method, sampling="consecutive", sample_size=10)
