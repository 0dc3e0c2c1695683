"""The regressor of the default dating method: a blend of kernel models of drift.

Kernel ridge regression expresses a text as a weighted sum of the training texts. From those
weights, two models score each candidate year: a linear trend, and a random walk of every feature,
which also fits habits that come and go. Each view of the features supplies both scores. The log
probability of a year is their weighted sum, and the estimate is the median year.

Each view's penalty and all weights of the blend are fitted to held-out groups of the training set.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import softmax

from analysis.core.features.style import compute_group_means

_PENALTIES = np.array([0.03, 0.3, 3.0])  # relative to the mean diagonal of the kernel
_DRIFT_RATIOS = np.geomspace(1e-3, 10, 25)  # variance of the random walk relative to the noise
_CANDIDATE_COUNT = 70
_CANDIDATE_MARGIN = 0.2  # beyond the training years, in their standard deviations
_TUNING_FOLDS, _MAX_TUNING_ROWS = 5, 500
_BLEND_PENALTY = 0.003
_CURVE_WEIGHTS = np.array([1, 0.8, 0.6], np.float32)  # of cosines with 1, 2 and 3 half-periods
_DRIFT_EXPONENT = 1.25  # how strongly to favour the columns that the year explains
_SCREENED_COLUMNS = 300
MAX_KERNEL_ROWS = 500


@dataclass(frozen=True)
class View:
    """A weighting of the columns that is one member of the blend."""

    weights: np.ndarray  # per column; 0 excludes it
    max_columns: int | None = None  # keep only those that the year explains best

    def compute_weights(self, explained_variance: np.ndarray) -> np.ndarray:
        weights = self.weights * (1.05 - explained_variance) ** -_DRIFT_EXPONENT
        if self.max_columns and self.max_columns < len(weights):
            scores = explained_variance * (self.weights > 0)
            weights[np.argsort(-scores, kind="stable")[self.max_columns :]] = 0
        return weights


def build_views(weights: np.ndarray) -> list[View]:
    """Return the views of one feature family, whose columns have nonzero `weights`."""
    return [View(weights), View(weights, _SCREENED_COLUMNS)]


class DriftRegressor:
    def __init__(self, views: Sequence[View]) -> None:
        self.views = views

    def fit(self, x: Any, years: np.ndarray, groups: np.ndarray) -> Self:
        """Rows that share one of `groups` are held out together."""
        self.mean_, self.deviation_ = years.mean(), max(years.std(), 1e-9)
        times = (years - self.mean_) / self.deviation_
        self.candidates_ = candidates = np.linspace(
            times.min() - _CANDIDATE_MARGIN, times.max() + _CANDIDATE_MARGIN, _CANDIDATE_COUNT
        )
        x = csr_array(x, dtype=np.float32)
        if len(years) <= MAX_KERNEL_ROWS:
            x = x.toarray()
        penalties, blend = self._tune(x, times, groups)

        training = TrainingSet(x, times, candidates)
        self.coefficients_ = np.zeros((x.shape[1], len(candidates)), np.float32)
        self.intercepts_ = -blend[0] * candidates**2 / 2
        for index, view in enumerate(self.views):
            walk_weight, trend_weight = blend[2 * index + 1 : 2 * index + 3]
            if not walk_weight and not trend_weight:
                continue
            columns, factors, rows = training.scale_rows(view)
            (duals,), offsets = training.solve(rows, penalties[index : index + 1])
            blended = walk_weight * duals[:, :-1] + trend_weight * duals[:, -1:] * candidates
            self.coefficients_[columns] += factors[:, None] * (rows.T @ blended.astype(np.float32))
            self.intercepts_ += walk_weight * offsets
        self.intercepts_ -= training.centre @ self.coefficients_
        return self

    def predict(self, x: Any) -> np.ndarray:
        probabilities = softmax(x @ self.coefficients_ + self.intercepts_, axis=1)
        cumulative = probabilities.cumsum(axis=1) - probabilities / 2
        medians = np.array([np.interp(0.5, row, self.candidates_) for row in cumulative])
        return self.mean_ + self.deviation_ * medians

    def _tune(self, x: Any, times: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each view's penalty, and the weights of the terms of the blend.

        The terms are the trends' shared quadratic term, then each view's random walk and trend.
        """
        candidates, folds = self.candidates_, _assign_tuning_folds(times, groups)
        if not folds.any():  # a single year
            return np.ones(len(self.views)), np.zeros(2 * len(self.views) + 1)
        is_tested = np.arange(len(times)) % -(-len(times) // _MAX_TUNING_ROWS) == 0
        # Axes: view, penalty, tested row, and the candidates followed by the trend's estimate.
        scores = np.empty((len(self.views), len(_PENALTIES), is_tested.sum(), len(candidates) + 1))
        for fold in np.unique(folds[is_tested]):
            training = TrainingSet(x[folds != fold], times[folds != fold], candidates)
            held_out = _densify(x[is_tested & (folds == fold)]) - training.centre
            for view, view_scores in zip(self.views, scores, strict=True):
                columns, factors, rows = training.scale_rows(view)
                duals, offsets = training.solve(rows, _PENALTIES)
                kernel = (held_out.take(columns, axis=1) * factors) @ rows.T
                fold_scores = kernel @ duals + np.append(offsets, 0)
                fold_scores[..., -1] += times[folds != fold].mean()
                view_scores[:, folds[is_tested] == fold] = fold_scores

        trends = scores[..., -1]
        similarities = trends @ times[is_tested] / (np.linalg.norm(trends, axis=-1) + 1e-12)
        best = similarities.argmax(axis=1)
        chosen = scores[np.arange(len(best)), best]
        terms = [np.broadcast_to(-(candidates**2) / 2, chosen[0, :, :-1].shape)]
        for view_scores in chosen:
            terms += [view_scores[:, :-1], view_scores[:, -1:] * candidates]
        true_indices = np.abs(times[is_tested, None] - candidates).argmin(axis=1)
        return _PENALTIES[best], select_blend(np.stack(terms, axis=-1), true_indices)


def _assign_tuning_folds(times: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Assign `groups`, or the years if there is one group, round-robin by date."""
    labels = np.unique(groups if np.ptp(groups) else times, return_inverse=True)[1]
    means = np.bincount(labels, times) / np.bincount(labels)
    return np.argsort(np.argsort(means, kind="stable"))[labels] % _TUNING_FOLDS


def _densify(x: np.ndarray | csr_array) -> np.ndarray:
    return x if isinstance(x, np.ndarray) else x.toarray()


class TrainingSet:
    """Centred training rows, with the statistics that all views share.

    More than MAX_KERNEL_ROWS rows are averaged with their neighbours in time, so that time and
    memory grow linearly.
    """

    def __init__(self, x: Any, times: np.ndarray, candidates: np.ndarray) -> None:
        if len(times) > MAX_KERNEL_ROWS:
            bins = np.argsort(np.argsort(times, kind="stable")) * MAX_KERNEL_ROWS // len(times)
            x, times = compute_group_means(x, bins), np.bincount(bins, times) / np.bincount(bins)
        x = _densify(x)
        self.times, self.centre = times, x.mean(axis=0)
        self.rows = x - self.centre
        squares = np.einsum("ij,ij->j", self.rows, self.rows)
        deviations = np.sqrt(squares / len(times))
        is_usable = np.count_nonzero(x, axis=0) >= 2
        # The floor stops a near-constant feature from dominating the prediction for a new text.
        self.scales = is_usable / (deviations + 0.25 * np.median(deviations) + 1e-6)
        self.variances = deviations**2

        phases = np.pi * (times - times.min()) / max(np.ptp(times), 1e-9)
        curves = np.linalg.qr(np.cos(np.outer(phases, np.arange(len(_CURVE_WEIGHTS) + 1))))[0]
        projections = curves[:, 1:].T.astype(np.float32) @ self.rows
        self.explained_variance = (
            _CURVE_WEIGHTS[: len(projections)] @ projections**2 / (squares + 1e-9)
        )

        # Up to terms that centring removes, a random walk has the covariance −|s − t|.
        covariance = -np.abs(times[:, None] - np.append(times, candidates))
        covariance -= covariance[:, : len(times)].mean(axis=1, keepdims=True)
        covariance -= covariance.mean(axis=0)
        eigenvalues, self.eigenvectors = np.linalg.eigh(covariance[:, : len(times)])
        self.eigenvalues = np.maximum(eigenvalues, 0)
        self.candidate_covariance = covariance[:, len(times) :]

    def scale_rows(self, view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the columns of `view`, their factors and the scaled rows, of mean square 1."""
        factors = self.scales * view.compute_weights(self.explained_variance)
        factors /= np.sqrt(max(factors**2 @ self.variances, 1e-12))
        columns = np.flatnonzero(factors)
        factors = factors[columns].astype(np.float32)
        return columns, factors, self.rows.take(columns, axis=1) * factors

    def solve(self, rows: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the dual coefficients for each of `penalties`, and the random walk's offsets.

        The coefficients have a column for each candidate year, and a last one for the trend.
        """
        kernel = (rows @ rows.T).astype(float)
        targets = np.column_stack([self.candidate_covariance, self.times - self.times.mean()])
        duals = np.linalg.solve(kernel + penalties[:, None, None] * np.eye(len(kernel)), targets)

        # The drift ratio maximises the Gaussian process's marginal likelihood over all features.
        energies = np.einsum("ij,ij->j", self.eigenvectors, kernel @ self.eigenvectors)
        variances = 1 + np.outer(_DRIFT_RATIOS, self.eigenvalues)
        noise = np.maximum((energies / variances).sum(axis=1), 1e-12)
        best = np.argmin(np.log(variances).sum(axis=1) + (len(kernel) - 1) * np.log(noise))
        projections = self.eigenvectors.T @ self.candidate_covariance
        return duals, -_DRIFT_RATIOS[best] / variances[best] @ projections**2 / 2


def select_blend(terms: np.ndarray, true_indices: np.ndarray) -> np.ndarray:
    """Return the weights of `terms`, adding each view after the first only if it lowers the BIC."""
    columns = [0, 1, 2]
    weights, loss = fit_blend(terms[..., columns], true_indices)
    for column in range(3, terms.shape[-1], 2):
        extended = [*columns, column, column + 1]
        extended_weights, extended_loss = fit_blend(terms[..., extended], true_indices)
        if extended_loss < loss - np.log(len(terms)):
            columns, weights, loss = extended, extended_weights, extended_loss
    return np.bincount(columns, weights, terms.shape[-1])


def fit_blend(terms: np.ndarray, true_indices: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the non-negative weights that maximise the likelihood of `true_indices`, and the loss.

    `terms` has the shape (rows, candidates, terms); the probabilities are a softmax of their sum.
    """
    scales = terms.std(axis=1).mean(axis=0) + 1e-9
    differences = (terms - terms[np.arange(len(terms)), true_indices, None]) / scales
    flat = differences.reshape(-1, len(scales))

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (flat @ weights).reshape(len(terms), -1)
        maxima = logits.max(axis=1, keepdims=True)
        odds = np.exp(logits - maxima)
        totals = odds.sum(axis=1, keepdims=True)
        loss = np.sum(maxima + np.log(totals)) + _BLEND_PENALTY * weights @ weights / 2
        return loss, (odds / totals).ravel() @ flat + _BLEND_PENALTY * weights

    bounds = [(0, None)] * len(scales)
    solution = minimize(compute_loss, np.ones(len(scales)), jac=True, bounds=bounds)
    return solution.x / scales, solution.fun
