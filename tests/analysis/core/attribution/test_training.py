from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from analysis.core.attribution import solver, training
from analysis.core.attribution.judging import fit_model, judge
from analysis.core.attribution.segments import assign_segments, compute_chunk_spans
from analysis.core.attribution.training import RidgeTrainer, plan_chunks
from analysis.core.context import Context
from analysis.core.features.style import fit_style_vectorizer
from corpus.text.document import Text, create_text
from tests.analysis.core.attribution.cases import BY_ASH, BY_BIRCH, CONTEXT, KNOWN, QUESTIONED


@pytest.fixture
def iterative_solver(monkeypatch):
    """Treat every corpus as large, with a sketch so small that the iteration does the work."""
    monkeypatch.setattr(training, "MAX_EXACT_ROWS", 0)
    monkeypatch.setattr(solver, "LANDMARK_COUNT", 4)
    monkeypatch.setattr(solver, "_ROW_BLOCK", 7)


@pytest.mark.parametrize(("fold", "absent_label"), [(-1, -1), (1, -1), (-1, 1)])
@pytest.mark.parametrize("is_large", [False, True])
def test_predictions_equal_weighted_ridge_regression(
    fold, absent_label, is_large, request, monkeypatch
):
    if is_large:
        request.getfixturevalue("iterative_solver")
        monkeypatch.setattr(training, "TRIAL_TOLERANCE", 1e-5)
    monkeypatch.setattr(solver.ExactSolver, "MIN_DENSITY", 0.5)
    texts = KNOWN[:15]
    segments, _ = assign_segments(texts, [0] * 6 + [1] * 6 + [2] * 3)
    style = fit_style_vectorizer(texts, 200, 3000, 50, 50, min_blocks=2)
    trainer = RidgeTrainer(style, segments, Context())
    assert len(trainer.design.sparse_columns) and len(trainer.design.dense_columns)
    is_training = (trainer.folds != fold) & (trainer.labels != absent_label)
    questioned = style.transform(QUESTIONED)
    predictions = trainer.fit(is_training).score_vectors(questioned).prediction

    vectors = style.transform([segment.text for segment in segments], plan_chunks(segments))
    x, labels = vectors.toarray()[is_training] * trainer.scale, trainer.labels[is_training]
    present = np.unique(labels)
    weights = 1 / np.bincount(labels)[labels] / len(present)
    trace = weights @ ((x - weights @ x) ** 2).sum(axis=1)
    ridge = Ridge(solver.PENALTY * trace).fit(x, 1.0 * (labels[:, None] == present), weights)
    expected = ridge.predict(questioned.toarray() * trainer.scale) - 1 / len(present)
    assert predictions[:, present] == pytest.approx(expected, abs=1e-3)
    assert np.isinf(predictions).sum() == 3 * (absent_label >= 0)


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(3, 9000), st.sampled_from("  ab")), min_size=1
    ),
    st.sampled_from([0, 100]),
)
def test_every_author_is_in_two_folds_and_only_a_single_work_is_split(works, many_authors):
    labels = np.unique([author for author, _, _ in works], return_inverse=True)[1].tolist()
    texts = [
        Text(str(index), None, "", word_count, group=group.strip() and f"{author}{group}")
        for index, (author, word_count, group) in enumerate(works)
    ]
    with patch("analysis.core.attribution.segments.MANY_AUTHORS", many_authors):
        segments, work_counts = assign_segments(texts, labels)
    assert max(segment.fold for segment in segments) < (6 if many_authors else 3)
    assert sum(segment.word_count for segment in segments) == sum(text.words for text in texts)
    for label in set(labels):
        author_segments = [segment for segment in segments if segment.label == label]
        units = {segment.text.unit for segment in author_segments}
        assert len({segment.fold for segment in author_segments}) > 1
        assert work_counts[label] == len(units)
        assert len(units) in (1, len({(s.text.unit, s.fold) for s in author_segments}))


@given(st.integers(1, 10**6), st.integers(1, 50))
def test_chunks_are_disjoint_and_capped(word_count, max_count):
    edges = np.ravel(compute_chunk_spans(0, word_count, 2000, max_count))
    assert len(edges) <= 2 * max_count and edges[-1] <= word_count and (np.diff(edges) >= 0).all()


def test_iterative_solver_matches_exact_solver_within_tolerance(request):
    def compute_outputs(model):
        passages = model.score_passages(QUESTIONED, [[(0, text.words)] for text in QUESTIONED])
        return passages.prediction, [(j.verdict, j.author) for j in judge(model, QUESTIONED)]

    expected_predictions, expected_verdicts = compute_outputs(fit_model(KNOWN, CONTEXT))
    request.getfixturevalue("iterative_solver")
    predictions, verdicts = compute_outputs(fit_model(KNOWN, Context()))
    assert 0 < np.std(predictions - expected_predictions) < training.TOLERANCE * np.std(predictions)
    assert verdicts == expected_verdicts


def test_passages_of_one_text_are_judged_independently():
    both = create_text("both", f"{BY_ASH.content.get_text()} {BY_BIRCH.content.get_text()}")
    model = fit_model(KNOWN, CONTEXT)
    first, second = judge(model, [both], [[(0, 2000), (2000, 4000)]])
    assert (first.author, second.author) == ("Ash", "Birch")
    assert second.all_scores == pytest.approx(judge(model, [BY_BIRCH])[0].all_scores, abs=1e-4)


def test_rates_are_per_thousand_words():
    model = fit_model(KNOWN, CONTEXT)
    texts = (text.content.get_text().replace(",", "").replace(".", "") for text in KNOWN[:6])
    expected = sum(text.split().count("of") for text in texts) / 12
    assert model.rates[0, model.style.labels.index("of")] == pytest.approx(expected, rel=1e-4)
