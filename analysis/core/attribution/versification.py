"""The metrical half of the default model: a second ridge regression, on the verse vectors.

It is fitted apart from the lexical one and added to the scores that rank the authors. Whether any
of them wrote a passage is still decided on the lexical predictions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.core.attribution.segments import Segment
from analysis.core.attribution.training import PassageScores, RidgeScorer, plan_chunks
from analysis.core.evaluation import compute_balanced_weights
from analysis.core.features.style import TextSpans
from analysis.core.features.verse_vectors import VerseVectorizer
from corpus.text.document import Text

# Both were chosen on the development folds of benchmarks/verse.
VERSE_WEIGHT, PENALTY = 0.25, 0.01


@dataclass(frozen=True)
class VerseScorer:
    vectorizer: VerseVectorizer
    weights: np.ndarray  # features by authors
    centre: np.ndarray  # the vector of the average author

    def predict_vectors(self, vectors: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        """Return passages by authors. Prose counts as 0, the average author."""
        return fractions[:, None] * (vectors - self.centre) @ self.weights

    def predict_passages(self, texts: Sequence[Text], spans: TextSpans | None = None) -> np.ndarray:
        return self.predict_vectors(*self.vectorizer.transform(texts, spans))


class VerseTrainer:
    """Its rows are those of a RidgeTrainer with the same `segments`."""

    def __init__(self, segments: list[Segment], words_only: bool) -> None:
        texts, spans = [segment.text for segment in segments], plan_chunks(segments)
        self.vectorizer = VerseVectorizer.fit(list(dict.fromkeys(texts)), words_only)
        self.vectors, fractions = self.vectorizer.transform(texts, spans)
        self.labels = np.repeat([segment.label for segment in segments], list(map(len, spans)))
        self.sizes = fractions * [stop - start for chunks in spans for start, stop in chunks]

    def fit(self, is_training: np.ndarray | bool = True) -> VerseScorer:
        """Authors weigh equally, and an author's chunks by the amount of their verse."""
        rows = np.flatnonzero(is_training & (self.sizes > 0))
        labels, sizes, vectors = self.labels[rows], self.sizes[rows], self.vectors[rows]
        weights = sizes / np.bincount(labels, sizes)[labels] / max(len(set(labels)), 1)
        centre = weights @ vectors
        deviations = np.sqrt(weights @ (vectors - centre) ** 2)
        scale = 1 / (deviations + 0.3 * np.median(deviations) + 1e-9) if len(centre) else centre
        design = (vectors - centre) * scale
        covariance = design.T * weights @ design
        covariance += PENALTY * max(np.trace(covariance), 1) * np.eye(len(scale))
        targets = labels[:, None] == np.arange(self.labels.max() + 1)
        solution = np.linalg.solve(covariance, design.T * weights @ targets)
        return VerseScorer(self.vectorizer, scale[:, None] * solution, centre)


def add_verse_scores(
    scores: PassageScores, predictions: np.ndarray, scorer: RidgeScorer
) -> PassageScores:
    shifts = VERSE_WEIGHT * predictions / scorer.weight_norms
    return replace(scores, score=scores.score + shifts.astype(scores.score.dtype))


def rank_evidence(
    scores: np.ndarray, trial_scores: np.ndarray, trial_labels: np.ndarray, names: list[str]
) -> dict[str, object]:
    """Rank the candidates `names` by one kind of evidence, and give its held-out accuracy."""
    weights = compute_balanced_weights(trial_labels)
    offsets, count = weights @ trial_scores, len(names)
    centred, weights = (scores - offsets)[:count], weights * (trial_labels < count)
    is_right = (trial_scores - offsets)[:, :count].argmax(axis=1) == trial_labels
    order = np.argsort(-centred, kind="stable").tolist()
    return {
        "first": names[order[0]],
        "scores": [{"candidate": names[i], "score": float(centred[i])} for i in order],
        "accuracy": float(weights @ is_right / max(weights.sum(), 1e-9)),
    }
