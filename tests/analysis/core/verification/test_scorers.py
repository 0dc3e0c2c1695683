"""Compare each method's arithmetic with a naive reference implementation."""

import csv
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from analysis.core.case import build_case
from analysis.core.distances import DISTANCES
from analysis.core.features import word_model
from analysis.core.method import find_method
from analysis.core.verification.bdi import compute_margins
from analysis.core.verification.imposters import compute_round_distances, sample_round_masks
from analysis.core.verification.neural import Network, compute_loss
from analysis.core.verification.sequence_models import KneserNey, PartialMatching, extract_ngrams
from analysis.core.verification.unmasking import compute_unmasking_curve
from analysis.core.verification.whitened import _WhitenedSpace
from tests.support.stylo import create_table_texts, read_matrix


@pytest.mark.parametrize("distance", ["burrows", "cosine_delta", "minmax", "manhattan"])
def test_round_distances_match_reference_distances(distance):
    rng = np.random.default_rng(0)
    text, rows = rng.random(30), rng.random((12, 30))
    features, present = sample_round_masks(rng, 5, 30, 15), sample_round_masks(rng, 5, 12, 6)
    actual = compute_round_distances(text, rows, features, present, distance)
    for distances, columns, row_mask in zip(actual, features, present, strict=True):
        table = np.vstack([text, text, rows[row_mask]])[:, columns]
        expected = DISTANCES[distance].compute_pairwise(table / table.std(axis=0))[0, 2:]
        assert distances[row_mask] / distances[row_mask].sum() == pytest.approx(
            expected / expected.sum(), rel=1e-4
        )
        assert np.isinf(distances[~row_mask]).all()


@pytest.mark.reference
@pytest.mark.parametrize("name", ["galbraith", "lee"])
def test_imposters_match_stylo(reference, name):
    texts = create_table_texts(*read_matrix(reference / "stylo" / f"{name}_input.csv"))
    with (reference / "stylo" / f"{name}_imposters.csv").open(encoding="utf-8") as file:
        expected = {tuple(row[:3]): float(row[3]) for row in list(csv.reader(file))[1:]}
    for questioned, distance in sorted({key[:2] for key in expected}):
        selected = [t for t in texts if t.name == questioned or t.author != "galbraith"]
        authors = [key[2] for key in expected if key[:2] == (questioned, distance)]
        case = build_case("verify", selected, questioned=[f"file={questioned}"], authors=authors)
        setting_name = {"delta": "burrows", "wurzburg": "cosine_delta"}[distance]
        settings = {"rounds": 1000, "distance": setting_name, "keep_case": True, "trials": 8}
        result = find_method("verify", "imposters").run(case, **settings)
        assert {f.author: f.values["score"] for f in result.findings} == pytest.approx(
            {author: expected[questioned, distance, author] for author in authors}, abs=0.06
        )


def test_bdi_weights_three_nearest_by_rank():
    known_distances, imposter_distances = (
        np.array([[4.0, 1, 2, 9]]),
        np.array([[3, np.inf, 8, 1.5]]),
    )
    assert compute_margins(known_distances, imposter_distances) == pytest.approx(
        [0.5 + 1 / 2 + 4 / 3]
    )
    assert compute_margins(known_distances[:, :1], imposter_distances) == pytest.approx([-2.5])


def test_unmasking_accuracy_matches_leave_one_out_refit():
    rng = np.random.default_rng(1)
    a, b = rng.normal(0.3, 1, (15, 20)), rng.normal(0, 1, (15, 20))
    x, labels = np.vstack([a, b]), np.repeat([1, -1], 15)
    predictions = cross_val_predict(Ridge(20), (x - x.mean(0)) / x.std(0), labels, cv=LeaveOneOut())
    assert compute_unmasking_curve(a, b, 1, 1) == pytest.approx([(predictions * labels > 0).mean()])


def test_unmasking_removes_discriminative_words_first():
    a, b = np.random.default_rng(2).normal(size=(2, 30, 20))
    a[:, :2] += [9, -9]
    first, second = compute_unmasking_curve(a, b, 2, 1)
    assert first == 1 and second < 0.7


def build_ngrams(symbols, order):
    return extract_ngrams(np.array(symbols), np.arange(len(symbols)) == 0, order)


def compute_reference_kneser_ney(training, context, symbol, order):
    padded = [0] * (order - 1) + training
    counts = [Counter(tuple(padded[i : i + order]) for i in range(len(training)))]
    while len(counts) < order:
        counts.insert(0, Counter(gram[1:] for gram in counts[0]))
    probability, context = 1 / 4, [0] * order + context
    for n, level in enumerate(counts):
        followers = {
            g[-1]: c for g, c in level.items() if list(g[:-1]) == context[len(context) - n :]
        }
        if followers:
            discounted = max(followers.get(symbol, 0) - 0.75, 0)
            probability = (discounted + 0.75 * len(followers) * probability) / sum(
                followers.values()
            )
    return probability


symbols = st.lists(st.integers(1, 4), min_size=1, max_size=25)


@given(symbols, symbols, st.integers(1, 4))
def test_kneser_ney_matches_reference_and_sums_to_one(training, text, order):
    model = KneserNey(build_ngrams(training, order), 4, 0.75)
    expected = [
        compute_reference_kneser_ney(training, text[:i], text[i], order) for i in range(len(text))
    ]
    assert 2 ** -model.compute_surprisals(build_ngrams(text, order)) == pytest.approx(expected)
    next_probabilities = [
        2 ** -model.compute_surprisals(build_ngrams([*text, symbol], order))[-1]
        for symbol in range(1, 5)
    ]
    assert sum(next_probabilities) == pytest.approx(1)


def test_ppm_escapes_to_shorter_contexts():
    model = PartialMatching(build_ngrams([1, 2, 1, 2, 1, 3], 2), 10)
    # 1 starts the text. 2 follows 1 in two of three cases. Only 1 follows 2; nothing follows 3.
    expected = [1 / 2, 2 / 5, 1 / 3 * 1 / 9, 3 / 9 * 1 / 10]
    assert 2 ** -model.compute_surprisals(build_ngrams([1, 2, 3, 4], 2)) == pytest.approx(expected)


def test_word_models_match_hand_calculation():
    general = word_model.fit_background([{"a": 4, "b": 2}, {"a": 0.5, "b": 0.5, "c": 1.5}], size=2)
    assert general.probabilities == pytest.approx([0.5, 0.3, 0.2])
    author = general.adapt_to(general.vectorize_counts({"b": 7, "z": 3}), prior=10)
    assert author.probabilities == pytest.approx([0.25, 0.5, 0.25])
    text = general.vectorize_counts({"a": 1, "b": 1})
    ratio = word_model.compute_log_likelihood_ratio(text, author, general)
    assert ratio == pytest.approx((np.log2(0.5) + np.log2(5 / 3)) / 2)
    assert word_model.compute_divergence(text, author) == pytest.approx(0.5)


def test_network_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    x, labels = 20 * rng.random((9, 5)), np.arange(9) < 3
    network = Network(5, 4, rng)
    network.weights = [layer.astype(float) for layer in network.weights]
    for layer, gradients in zip(network.weights, network.compute_gradients(x, labels), strict=True):
        for index in np.ndindex(layer.shape):
            before = compute_loss(network.compute_logits(x), labels)
            layer[index] += 1e-7
            change = (compute_loss(network.compute_logits(x), labels) - before) * np.log(2) / 1e-7
            assert gradients[index] == pytest.approx(change, abs=1e-4)


def test_whitening_matches_explicit_inverse_covariance():
    rng = np.random.default_rng(0)
    x, probes = (rng.normal(size=(n, 20)).astype(np.float32) for n in (12, 2))
    authors, works = np.arange(12) // 4, np.arange(12) // 2
    residuals = x - x.reshape(3, 4, 20).mean(axis=1)[authors]
    scatter = residuals.T @ residuals
    inverse = np.linalg.inv(scatter + 0.5e-3 * np.trace(scatter) * np.eye(20))
    points = np.vstack([probes, x.reshape(6, 2, 20).mean(axis=1)])
    products = points @ inverse @ points.T
    cosines = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    expected = np.mean([(cosines[0, 1] - row.mean()) / row.std() for row in cosines[:2, 2:]])
    space = _WhitenedSpace(x, authors, works, SimpleNamespace(scale_in_place=np.asarray))
    a, b = space.embed_rows(probes)
    assert space.compute_similarities(a[None], b[None])[0, 0] == pytest.approx(expected, abs=1e-3)
