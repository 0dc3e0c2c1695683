"""Unmasking: texts by one author become indistinguishable once a few words are removed."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from analysis.core.result import Chart, Layer, Result, Table
from analysis.core.verification.passages import Sample
from analysis.core.verification.pipeline import create_verification_method
from analysis.core.verification.scorer import (
    Example,
    Model,
    Pair,
    Scorer,
    VerificationSettings,
    create_trials_field,
    deduplicate_items,
)
from corpus.text.document import Text

_MAX_WORDS = 2000


class Settings(VerificationSettings):
    trials: int = create_trials_field(60)
    features: int = Field(
        250,
        ge=10,
        le=_MAX_WORDS,
        description="How many of the pair's commonest words to start with.",
    )
    chunks: int = Field(
        20, ge=5, le=200, description="How many chunks to deal the words of each side into."
    )
    rounds: int = Field(10, ge=2, le=100, description="Points on the curve.")
    removed: int = Field(
        3, ge=1, le=100, description="How many of each side's most telling words a round removes."
    )


def compute_unmasking_curve(
    a: np.ndarray, b: np.ndarray, round_count: int, removed_count: int
) -> np.ndarray:
    """Return each round's leave-one-out accuracy in separating the rows of `a` and `b`.

    The classifier is a least-squares linear SVM, whose leave-one-out predictions need no refit.
    """
    x = np.vstack([a, b])
    x = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9)
    labels = np.repeat([1.0, -1.0], [len(a), len(b)])
    curve = np.full(round_count, 0.5)
    for round_index in range(round_count):
        if not x.shape[1]:
            break
        # A large constant feature acts as an almost unpenalised intercept.
        inverse = np.linalg.inv(x @ x.T + 1e4 + x.shape[1] * np.eye(len(x)))
        duals = inverse @ labels
        curve[round_index] = (labels * (labels - duals / inverse.diagonal()) > 0).mean()
        x = x[:, np.argsort(duals @ x, kind="stable")[removed_count:-removed_count]]
    return curve


class _WordCounts:
    def __init__(self, sample: Sample) -> None:
        counts = Counter[str]()
        for passage in sample:
            counts.update(passage.content.get_tokens().get_counts().merge_case())
        self.total, self.common = counts.total(), dict(counts.most_common(_MAX_WORDS))


class Unmasking(Scorer):
    score_label = "Mean accuracy in telling the two sides apart"
    min_training_authors, uses_folds = 0, False
    settings: Settings

    def fit(self, training: list[Text]) -> Model:
        return lambda pairs: self.compute_curves(pairs).mean(axis=1)

    def transform_scores(self, scores: np.ndarray) -> np.ndarray:
        return -scores

    def compute_curves(self, pairs: Sequence[Pair]) -> np.ndarray:
        samples, indices = deduplicate_items(
            [s for pair in pairs for s in (pair.known, (pair.questioned,))]
        )
        sides = [_WordCounts(sample) for sample in samples]
        return np.array(
            [self._compute_curve(sides[a], sides[b]) for a, b in indices.reshape(-1, 2)]
        )

    def _compute_curve(self, *sides: _WordCounts) -> np.ndarray:
        settings, rng = self.settings, self.context.create_rng("chunks")
        frequencies = Counter[str]()
        for side in sides:
            frequencies.update({word: count / side.total for word, count in side.common.items()})
        words = sorted(frequencies, key=lambda word: (-frequencies[word], word))[
            : settings.features
        ]
        # Sampling with replacement would replicate a short text's noise and make the sides always
        # separable. Partition equally many words from each side into chunks instead.
        length, chunk_counts = min(side.total for side in sides), []
        for side in sides:
            counts = [side.common.get(word, 0) for word in words]
            sampled = rng.multivariate_hypergeometric([*counts, side.total - sum(counts)], length)
            chunk_counts.append(
                rng.multinomial(sampled[:-1], [1 / settings.chunks] * settings.chunks).T
            )
        return compute_unmasking_curve(
            chunk_counts[0], chunk_counts[1], settings.rounds, settings.removed
        )

    def add_explanation(self, examples: list[Example], result: Result) -> None:
        curves = self.compute_curves([example.pair for example in examples])
        rows = [
            [example.name, 2 * self.settings.removed * round_index, accuracy]
            for example, curve in zip(examples, curves.tolist(), strict=True)
            for round_index, accuracy in enumerate(curve)
        ]
        columns = ["question", "words removed", "accuracy"]
        result.tables["curves"] = Table("Unmasking curves", columns, rows, shown=False)
        result.charts.append(
            Chart(
                "Unmasking curves",
                [Layer("line", "curves", "words removed", "accuracy", colour="question")],
                note="A curve that falls early speaks for one author: once a few words are gone, "
                "the two sides can hardly be told apart.",
                y={"axis": {"format": "%"}},
            )
        )


METHOD = create_verification_method(
    Unmasking,
    name="unmasking",
    title="Unmasking",
    description="Trains a classifier to tell the two sides apart, removes the words that help it "
    "most, and repeats. The faster it fails, the likelier one author is.",
    parameters=Settings,
    main=("features", "rounds"),
    caveats=("Unmasking was designed for whole books, and is weak on short texts.",),
    citations=("After Koppel and Schler (2004).",),
)
