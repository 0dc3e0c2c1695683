"""General Imposters: how often the author is nearest under resampled features and imposters."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from analysis.core.verification.passages import extract_middle, get_comparable_length
from analysis.core.verification.pipeline import create_verification_method
from analysis.core.verification.scorer import (
    CountingScorer,
    CountingSettings,
    Model,
    Pair,
    create_trials_field,
)
from corpus.text.document import Text
from corpus.text.grouping import sample_evenly

RoundDistance = Literal["burrows", "cosine_delta", "minmax", "manhattan"]
_MAX_IMPOSTERS = 200


def create_feature_share_field(default: float) -> Any:
    return Field(default, gt=0, le=1, description="The share of the features drawn in each round.")


def create_distance_field(default: RoundDistance) -> Any:
    return Field(
        default,
        description="burrows is stylo's default, and cosine_delta its wurzburg. minmax and "
        "manhattan work on frequencies divided by their standard deviation.",
    )


class RoundSettings(CountingSettings):
    trials: int = create_trials_field(60)
    rounds: int = Field(100, ge=10, le=5000, description="How many times to draw afresh.")


class Settings(RoundSettings):
    distance: RoundDistance = create_distance_field("cosine_delta")
    feature_share: float = create_feature_share_field(0.5)
    imposter_share: float = Field(
        0.5, gt=0, le=1, description="The share of the other authors' works drawn in each round."
    )


def sample_round_masks(
    rng: np.random.Generator, round_count: int, item_count: int, sample_size: int
) -> np.ndarray:
    """Return a (rounds, items) mask that selects `sample_size` random items in each round."""
    return rng.permuted(
        np.tile(np.arange(item_count) < max(sample_size, 1), (round_count, 1)), axis=1
    )


def compute_round_distances(
    text: np.ndarray, rows: np.ndarray, features: np.ndarray, present: np.ndarray, distance: str
) -> np.ndarray:
    """Return the (rounds, rows) distances from `text`; infinite where `present` is false.

    As in stylo, each round standardises on its present rows plus two copies of `text`. Every
    distance is built from weighted sums over features, so all rounds take a few matrix products.
    """
    differences, row_weights = rows - text, present.astype(np.float32)
    row_counts = row_weights.sum(axis=1, keepdims=True) + 2
    squares = differences**2
    mean = row_weights @ differences / row_counts
    variance = row_weights @ squares / row_counts - mean**2
    weights = (features & (variance > 0)) / np.maximum(variance, 1e-20)
    if distance == "cosine_delta":
        # The text's z-scores are -mean/sd, and a row's are (away - mean)/sd.
        weighted_mean = weights * mean
        text_norm_squared, cross_terms = (
            (weighted_mean * mean).sum(axis=1, keepdims=True),
            weighted_mean @ differences.T,
        )
        norms = np.sqrt(
            np.maximum(
                text_norm_squared * (weights @ squares.T - 2 * cross_terms + text_norm_squared),
                1e-20,
            )
        )
        distances = 1 - (text_norm_squared - cross_terms) / norms
    else:
        np.sqrt(weights, out=weights)
        distances = weights @ abs(differences).T
        if distance == "minmax":
            distances = 2 * distances / np.maximum(weights @ (rows + text).T + distances, 1e-20)
    return np.where(present, distances, np.inf)


class RoundScorer(CountingScorer):
    """Imposters are the other authors' works, cut to the length of the known passages."""

    uses_folds = False
    settings: Any

    @abstractmethod
    def get_imposter_count(self, available_count: int) -> int: ...

    @abstractmethod
    def aggregate_rounds(
        self, known_distances: np.ndarray, imposter_distances: np.ndarray
    ) -> float:
        """Return a score from each round's distances to the known passages and the imposters."""

    def fit(self, training: list[Text]) -> Model:
        works = sample_evenly(sorted(training, key=lambda work: str(work.author)), _MAX_IMPOSTERS)
        self._works, self._authors = works, np.array([work.author for work in works], object)
        self._imposters: dict[int, np.ndarray] = {}
        self._lengths: dict[Text, int] = {}
        self._imposter_masks: dict[int, np.ndarray] = {}
        feature_count = len(self.vectorizer.labels)
        rng, fraction = self.context.create_rng("features"), self.settings.feature_share
        self._feature_masks = sample_round_masks(
            rng, self.settings.rounds, feature_count, round(fraction * feature_count)
        )

        def score_pairs(pairs: Sequence[Pair]) -> np.ndarray:
            self.vectorizer.transform([passage for pair in pairs for passage in pair.known])
            self.vectorizer.transform([pair.questioned for pair in pairs])
            return np.array(
                [self.aggregate_rounds(*self.compute_distances(pair)) for pair in pairs]
            )

        return score_pairs

    def compute_distances(self, pair: Pair) -> tuple[np.ndarray, np.ndarray]:
        # Exclude a trial's true author too, who may be absent from a real background.
        is_imposter = (self._authors != pair.author) & (self._authors != pair.questioned.author)
        if not is_imposter.any():
            is_imposter = self._authors != pair.author
        median_passage = sorted(pair.known, key=lambda passage: passage.words)[len(pair.known) // 2]
        imposters = self._get_imposters(median_passage)[is_imposter]
        known_count, imposter_count = len(pair.known), len(imposters)
        if imposter_count not in self._imposter_masks:
            rng = self.context.create_rng("imposters")
            self._imposter_masks[imposter_count] = sample_round_masks(
                rng, self.settings.rounds, imposter_count, self.get_imposter_count(imposter_count)
            )
        distances = compute_round_distances(
            self.vectorizer.transform([pair.questioned])[0],
            np.vstack([self.vectorizer.transform(pair.known), imposters]),
            self._feature_masks,
            np.hstack(
                [
                    np.ones((self.settings.rounds, known_count), bool),
                    self._imposter_masks[imposter_count],
                ]
            ),
            self.settings.distance,
        )
        return distances[:, :known_count], distances[:, known_count:]

    def _get_imposters(self, passage: Text) -> np.ndarray:
        if passage not in self._lengths:
            self._lengths[passage] = get_comparable_length(passage)
        length = self._lengths[passage]
        if length not in self._imposters:
            self._imposters[length] = self.vectorizer.transform(
                [extract_middle(w, length) for w in self._works]
            )
        return self._imposters[length]


class Imposters(RoundScorer):
    score_label = "Share of rounds won by the author"

    def get_imposter_count(self, available_count: int) -> int:
        return round(self.settings.imposter_share * available_count)

    def aggregate_rounds(
        self, known_distances: np.ndarray, imposter_distances: np.ndarray
    ) -> float:
        return float((known_distances.min(axis=1) < imposter_distances.min(axis=1)).mean())

    def transform_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return log odds, since differences near a score of 0 or 1 are the most informative."""
        return np.log((scores + 0.01) / (1.01 - scores))


METHOD = create_verification_method(
    Imposters,
    name="imposters",
    title="General Imposters",
    description="Draws half of the features and half of the other authors' works again and "
    "again, and counts how often the nearest text is the author's.",
    parameters=Settings,
    main=("distance", "features", "rounds"),
    citations=(
        "Kestemont, M., Stover, J., Koppel, M., Karsdorp, F. and Daelemans, W. (2016). "
        "Authenticating the writings of Julius Caesar. Expert Systems with Applications 63, 86-96.",
    ),
)
