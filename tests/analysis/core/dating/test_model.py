import numpy as np
import pytest
from scipy.special import softmax

from analysis.core.dating.features import Vocabulary
from analysis.core.dating.model import DriftRegressor, TrainingSet, View, build_views, fit_blend
from corpus.text.document import create_text
from tests.support.errors import raises_code

YEARS = np.arange(1800.0, 1860)


def compute_error(signal, views, years=YEARS):
    """Return the error on new rows, each `signal` plus standard normal noise."""
    train, test = 10 + signal + np.random.default_rng(0).normal(size=(2, *signal.shape))
    return np.abs(DriftRegressor(views).fit(train, years, years).predict(test) - years).mean()


def test_features_match_hand_counts():
    texts = [create_text(str(n), content) for n, content in enumerate(["a b, a b", "a b c, d"])]
    vocabulary = Vocabulary.fit(texts, 10, 10, words_only=False)
    row = vocabulary.transform(texts).toarray()[0]
    counts = dict(zip(vocabulary.labels, row**2 * 4 / 250, strict=True))
    assert counts == pytest.approx({"a": 2, "b": 2, ",": 1, "a b": 2})
    assert set(Vocabulary.fit(texts, 10, 0, words_only=True).labels) == {"a", "b"}


def test_features_do_not_depend_on_length():
    short, long = (create_text(str(n), ("rare " + "common " * 249) * n) for n in (1, 8))
    rows = Vocabulary.fit([short, long], 10, 10, False).transform([short, long]).toarray()
    assert rows[:, :2] == pytest.approx(np.sqrt([[249, 1], [249, 1]]))


def test_texts_without_shared_words_are_rejected():
    with raises_code("text_too_short"):
        Vocabulary.fit([create_text("1", "a b"), create_text("2", "c")], 10, 10, False)


def test_random_walk_scores_match_gaussian_process():
    rng = np.random.default_rng(0)
    times, candidates = np.sort(rng.normal(size=12)), np.linspace(-2, 2, 9)
    steps = rng.normal(size=(12, 20_000)) * np.sqrt(np.diff(times, prepend=times[0]))[:, None]
    # Steps of variance 2 per unit of time and noise of variance 1 are a drift ratio of 1.
    x = np.sqrt(2) * steps.cumsum(axis=0) + rng.normal(size=steps.shape)
    training = TrainingSet(x, times, candidates)
    _, offsets = training.solve(training.rows, np.ones(1))
    scores = offsets + training.candidate_covariance[3] - training.candidate_covariance.mean(axis=0)

    covariance = 1e6 - np.abs(times[:, None] - times) + np.eye(12)
    weights = np.linalg.solve(covariance, 1e6 - np.abs(times[:, None] - candidates))
    residuals = np.eye(12)[:, [3]] - weights
    expected = -np.sum(residuals * (covariance @ residuals), axis=0) / 2
    assert scores - scores[0] == pytest.approx(expected - expected[0], abs=1e-4)


def test_blend_recovers_weights_of_softmax():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(3000, 5, 3))
    probabilities = softmax(terms @ [2, 0.5, -1], axis=1)
    indices = rng.multinomial(1, probabilities).argmax(axis=1)
    assert fit_blend(terms, indices)[0][2] == 0
    terms[..., 2] *= -1
    assert fit_blend(terms, indices)[0] == pytest.approx([2, 0.5, 1], abs=0.12)


def test_habits_that_come_and_go_date_a_text():
    peaks = np.linspace(1800, 1860, 200)
    signal = 3 * np.exp(-(((YEARS[:, None] - peaks) / 4) ** 2))
    assert compute_error(signal, build_views(np.ones(200))) < 1.5


def test_further_family_joins_blend():
    signal = np.zeros((60, 205))
    signal[:, 200:] = (YEARS[:, None] - 1830) / 5
    is_verse = np.arange(205) >= 200
    # The best possible error is 5 / √5 × √(2 / π) = 1.8 years, and a guess misses by 15.
    assert compute_error(signal, [View(1.0 * ~is_verse), View(1.0 * is_verse)]) < 2.3


def test_averaging_rows_of_large_corpus_preserves_error(monkeypatch):
    years = np.repeat(YEARS, 4)
    signal, views = np.tile((years[:, None] - 1830) / 40, 100), build_views(np.ones(100))
    exact_error = compute_error(signal, views, years)
    monkeypatch.setattr("analysis.core.dating.model.MAX_KERNEL_ROWS", 40)
    assert compute_error(signal, views, years) < 1.1 * exact_error
