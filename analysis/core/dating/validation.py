"""Cross-validation of a dating model: its errors, significance and transfer across genres."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from analysis.core.context import Context
from analysis.core.dating.chronology import MIN_YEARS, Chronology
from analysis.core.result import Result, Table
from corpus.text.document import Text
from corpus.text.genres import unify_genres

# (feature rows, years, groups) -> fitted regressor
TrainFunction = Callable[[Any, np.ndarray, np.ndarray], Any]


@dataclass(frozen=True)
class Learner:
    """A feature matrix, training works first, and its `train` function. Picklable: no Text."""

    train: TrainFunction
    matrix: np.ndarray | csr_array
    text_indices: np.ndarray  # per row, ascending: a text may have several samples
    labels: Sequence[str]
    counted_column_count: int = 0  # leading frequency columns; a fit keeps the top `max_features`
    max_features: int = 0
    category_count: int = 0  # trailing categorical columns
    searchable: bool = False  # whether the features are words that a concordance can find

    def get_row_indices(self, texts: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.text_indices, texts))

    def compute_coverage(self) -> dict[str, float]:
        """Return the mean percentage of words that each marker dictionary contains."""
        return {
            label: float(self.matrix[:, column].mean())
            for column, label in enumerate(self.labels)
            if label in ("WordNet coverage", "CMUdict coverage")
        }

    def fit(self, chronology: Chronology, works: np.ndarray) -> FittedLearner:
        """Fit to `works`, imputing imprecise years by a preliminary fit to the precise ones."""
        years = chronology.years.copy()
        precise_indices, imprecise_indices = (
            works[chronology.is_precise[works]],
            works[~chronology.is_precise[works]],
        )
        if (
            len(imprecise_indices)
            and len(precise_indices) > 2
            and (deviation := years[precise_indices].std())
        ):
            preliminary = self._fit_years(precise_indices, years, chronology.groups)
            # The error is typically about half the standard deviation of the years.
            years[imprecise_indices] = chronology.estimate_years(
                imprecise_indices, preliminary.predict_years(imprecise_indices), deviation / 2
            )
        return self._fit_years(works, years, chronology.groups)

    def _fit_years(self, works: np.ndarray, years: np.ndarray, groups: np.ndarray) -> FittedLearner:
        rows = self.get_row_indices(works)
        x, columns = self.matrix[rows], np.arange(self.matrix.shape[1])
        if self.max_features < self.counted_column_count:
            ranked = np.argsort(-x[:, : self.counted_column_count].mean(axis=0), kind="stable")
            columns = np.append(ranked[: self.max_features], columns[self.counted_column_count :])
            x = x[:, columns]
        text_indices = self.text_indices[rows]
        return FittedLearner(
            self, self.train(x, years[text_indices], groups[text_indices]), columns
        )


@dataclass(frozen=True)
class FittedLearner:
    learner: Learner
    regressor: Any
    columns: np.ndarray

    def get_features(self, texts: np.ndarray) -> Any:
        x = self.learner.matrix[self.learner.get_row_indices(texts)]
        return x if len(self.columns) == x.shape[1] else x[:, self.columns]

    def predict_years(self, texts: np.ndarray) -> np.ndarray:
        """Return the mean estimate over each text's samples. `texts` must be ascending indices."""
        if not len(texts):
            return np.empty(0)
        text_indices = np.searchsorted(
            texts, self.learner.text_indices[self.learner.get_row_indices(texts)]
        )
        estimates = self.regressor.predict(self.get_features(texts))
        return np.bincount(text_indices, estimates) / np.bincount(text_indices)


@dataclass(frozen=True)
class FoldPredictions:
    """Out-of-fold predictions for the tested texts: the known works, then their excerpts."""

    folds: np.ndarray
    estimates: np.ndarray
    baselines: np.ndarray  # mean training year of the text's fold


def cross_validate(
    learner: Learner,
    chronology: Chronology,
    folds: np.ndarray,
    context: Context,
    training_mask: np.ndarray | None = None,
) -> FoldPredictions:
    """Predict each fold; the learner's texts after the first `len(folds)` are questioned.

    `training_mask` restricts the works that may be trained on.
    """
    task = partial(_predict_fold, learner, chronology, folds, training_mask)
    outcomes = context.map(task, range(folds.max() + 1), "Dating held-out works")
    estimates, baselines = np.empty(len(folds)), np.empty(len(folds))
    for fold, (held_out, baseline) in enumerate(outcomes):
        estimates[folds == fold], baselines[folds == fold] = held_out, baseline
    return FoldPredictions(folds, estimates, baselines)


def _predict_fold(
    learner: Learner,
    chronology: Chronology,
    folds: np.ndarray,
    training_mask: np.ndarray | None,
    fold: int,
) -> tuple[np.ndarray, float]:
    is_training = folds[: len(chronology.years)] != fold
    works = np.flatnonzero(is_training if training_mask is None else is_training & training_mask)
    fitted = learner.fit(chronology, works)
    return fitted.predict_years(np.flatnonzero(folds == fold)), float(
        chronology.years[works].mean()
    )


def compute_correlations(years: np.ndarray, x: np.ndarray | csr_array) -> np.ndarray:
    """Return Pearson's r of each column of `x` with `years`, or 0 for a constant column."""
    weights = np.full(len(years), 1 / len(years))
    means = x.T @ weights
    variances = (x * x).T @ weights - means**2
    varying = variances > 1e-6 * means**2 + 1e-12
    covariances = x.T @ (weights * (years - years.mean()) / max(years.std(), 1e-9))
    return np.clip(varying * covariances / np.sqrt(np.where(varying, variances, 1)), -1, 1)


PERMUTATION_COUNT = 1999
# Models are not refitted per permutation. Every work also trains the other folds' models, so the
# true null distribution is up to √2 wider: a nominal 1% is an actual 5%.
SIGNIFICANCE_LEVEL = 0.01
_MIN_GAIN = 0.02


@dataclass(frozen=True)
class Errors:
    """The field names are stored as metric names."""

    mean_absolute_error: float
    guessing_error: float  # mean absolute error of the mean-year baseline
    mse: float
    median_squared_error: float
    scaled_mse: float  # relative to the baseline, so 1 means no skill

    @property
    def beats_baseline(self) -> bool:
        return self.mean_absolute_error < (1 - _MIN_GAIN) * self.guessing_error


def compute_errors(predictions: FoldPredictions, indices: np.ndarray, years: np.ndarray) -> Errors:
    residuals, baseline_residuals = (
        predictions.estimates[indices] - years,
        predictions.baselines[indices] - years,
    )
    return Errors(
        float(np.abs(residuals).mean()),
        float(np.abs(baseline_residuals).mean()),
        float(np.mean(residuals**2)),
        float(np.median(residuals**2)),
        float(np.mean(residuals**2) / max(np.mean(baseline_residuals**2), 1e-9)),
    )


def has_skill(errors: Errors, p_value: float) -> bool:
    return p_value <= SIGNIFICANCE_LEVEL and errors.beats_baseline


def compute_permutation_p_value(
    estimates: np.ndarray, chronology: Chronology, works: np.ndarray, rng: np.random.Generator
) -> float:
    """Return the permutation p-value of the covariance of `estimates` with the true years.

    Works are correlated within a year and within an author, so the permutation is by blocks: mean
    years among authors, and year offsets within each author.
    """
    _, first_indices, blocks = np.unique(
        chronology.blocks[works], return_index=True, return_inverse=True
    )
    sizes = np.bincount(blocks)
    years = np.bincount(blocks, chronology.years[works]) / sizes
    block_effects = np.bincount(blocks, estimates - estimates.mean()) / sizes
    # Shrink the mean estimate of a year with few texts, which is mostly noise.
    within_variance = np.sum((estimates - estimates.mean() - block_effects[blocks]) ** 2) / max(
        len(works) - len(sizes), 1
    )
    block_effects *= block_effects.var() / (block_effects.var() + within_variance / sizes + 1e-12)
    block_effects -= block_effects.mean()
    authors = np.unique(chronology.authors[works][first_indices], return_inverse=True)[1]
    means = np.bincount(authors, years) / np.bincount(authors)
    offsets, totals = years - means[authors], np.bincount(authors, block_effects)
    members = np.split(np.argsort(authors, kind="stable"), np.cumsum(np.bincount(authors))[:-1])
    shuffled = np.zeros(PERMUTATION_COUNT)
    for values, weights in [(means, totals), *((offsets[m], block_effects[m]) for m in members)]:
        shuffled += rng.permuted(np.tile(values, (PERMUTATION_COUNT, 1)), axis=1) @ weights
    return float((1 + np.sum(shuffled >= years @ block_effects - 1e-6)) / (1 + PERMUTATION_COUNT))


_MAX_GENRES = 4
_SEPARATE_GENRE_ERROR_RATIO = 0.8


def cross_validate_genres(
    known: Sequence[Text],
    learner: Learner,
    chronology: Chronology,
    folds: np.ndarray,
    context: Context,
) -> dict[str, FoldPredictions]:
    """Cross-validate a model trained on each of the largest genres alone."""
    genres = np.array(unify_genres([text.genre for text in known]), object)
    large_genres = []
    for genre, _ in Counter(genres[genres != ""].tolist()).most_common():
        in_genre = (genres == genre) & chronology.is_precise
        spans_folds = len(np.unique(folds[: len(known)][in_genre])) > 1
        if spans_folds and len(np.unique(chronology.years[in_genre])) >= MIN_YEARS:
            large_genres.append(genre)
    if len(large_genres) < 2:
        return {}
    return {
        genre: cross_validate(learner, chronology, folds, context, genres == genre)
        for genre in large_genres[:_MAX_GENRES]
    }


def add_genre_table(
    result: Result,
    known: Sequence[Text],
    chronology: Chronology,
    combined: FoldPredictions,
    by_genre: dict[str, FoldPredictions],
) -> None:
    rows = []
    genres = np.array(unify_genres([text.genre for text in known]), object)
    for test_genre in by_genre:
        works = np.flatnonzero((genres == test_genre) & chronology.is_precise)
        genre_errors = compute_errors(by_genre[test_genre], works, chronology.years[works])
        genre_error = genre_errors.mean_absolute_error
        combined_error = compute_errors(
            combined, works, chronology.years[works]
        ).mean_absolute_error
        if (
            genre_errors.beats_baseline
            and genre_error < _SEPARATE_GENRE_ERROR_RATIO * combined_error
        ):
            result.warnings.append(
                f"Works of the genre {test_genre!r} are dated better by that genre alone: "
                f"an error of {genre_error:.1f} years against {combined_error:.1f}. "
                f"Narrow the works to genre={test_genre}."
            )
        for training_genre, predictions in [*by_genre.items(), ("all genres", combined)]:
            errors = compute_errors(predictions, works, chronology.years[works])
            rows.append(
                {
                    "tested_on": test_genre,
                    "trained_on": training_genre,
                    "works": len(works),
                    "error": errors.mean_absolute_error,
                    "error_within_genre": genre_error,
                    "guessing_error": genre_errors.guessing_error,
                }
            )
    result.tables["genres"] = Table.from_records(
        "Across genres",
        rows,
        note="Mean absolute errors in years, on held-out works. One genre is a good guide to "
        "another if its error is near the error within that genre, and well below guessing.",
    )


def build_aggregation_row(name: str, texts: Sequence[Text], errors: Errors) -> dict[str, object]:
    return {
        "texts": name,
        "number": len(texts),
        "median_words": int(np.median([text.words for text in texts])),
        "error": errors.mean_absolute_error,
        "guessing_error": errors.guessing_error,
    }
