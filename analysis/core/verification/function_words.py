"""Verification by the distance between function-word frequencies."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from analysis.core.distances import DISTANCE_HELP, DISTANCES, DistanceName
from analysis.core.features.settings import CountedFamily
from analysis.core.result import Result, Table
from analysis.core.verification.pipeline import create_verification_method
from analysis.core.verification.scorer import (
    CountingScorer,
    CountingSettings,
    Example,
    Model,
    Pair,
    copy_feature_field,
    create_features_field,
    deduplicate_items,
)
from corpus.text.document import Text


class Settings(CountingSettings):
    family: CountedFamily = copy_feature_field("family", "function_words")
    features: int = create_features_field(150)
    distance: DistanceName = Field("euclidean", description=DISTANCE_HELP)


class FunctionWords(CountingScorer):
    score_label = "Distance"
    min_training_authors = 0
    settings: Settings

    def fit(self, training: list[Text]) -> Model:
        distance = DISTANCES[self.settings.distance]
        works = training if len(training) > 1 else self.background
        scaling = self.vectorizer.transform(self.vectorizer.select_countable_texts(works)).astype(
            float
        )

        def score_pairs(pairs: Sequence[Pair]) -> np.ndarray:
            known, row = deduplicate_items([pair.known for pair in pairs])
            questioned, column = deduplicate_items([pair.questioned for pair in pairs])
            a, b = self.vectorizer.transform_pooled(known), self.vectorizer.transform(questioned)
            return distance.compute_between(a, b.astype(float), scaling)[row, column]

        return score_pairs

    def transform_scores(self, scores: np.ndarray) -> np.ndarray:
        return -np.log(scores + 1e-6)

    def add_explanation(self, examples: list[Example], result: Result) -> None:
        rows = []
        for example in examples:
            known, questioned = self.vectorizer.transform_pooled(
                [example.pair.known, (example.pair.questioned,)]
            ).tolist()
            rows += [
                [example.name, self.vectorizer.labels[j], known[j], questioned[j]]
                for j in np.argsort(-abs(np.subtract(known, questioned)), kind="stable")[:10]
            ]
        result.tables["differences"] = Table(
            "The largest differences",
            ["question", "feature", "known %", "questioned %"],
            rows,
        )


METHOD = create_verification_method(
    FunctionWords,
    name="function_words",
    title="Function-word distance",
    description="Measures how far apart the two sides are in their use of words such as the, of "
    "and upon, and compares that with how far apart one author's own texts lie.",
    parameters=Settings,
    main=("distance", "features"),
)
