"""Attribution by a linear support vector machine."""

from typing import Self

import numpy as np
from pydantic import Field
from scipy.optimize import minimize
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from analysis.core.attribution.classification import Classifier, ClassifierSettings, run_classifier
from analysis.core.attribution.results import CAVEATS, OPEN_SET_NOTE, REVISIONS
from analysis.core.convergence import MAX_ITERATIONS, check_convergence
from analysis.core.method import Method


class LinearSVM(BaseEstimator):
    """The model of `LinearSVC(C=cost, class_weight="balanced")`, for rows of unit length.

    Fitting all classes at once uses matrix products, and is four times as fast for 50 classes.
    """

    def __init__(self, cost: float = 1, max_iter: int = MAX_ITERATIONS) -> None:
        self.cost, self.max_iter = cost, max_iter

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        is_member = y[:, None] == np.unique(y)
        targets, class_count = np.where(is_member, 1.0, -1.0), is_member.shape[1]
        # As in LinearSVC, rows are weighted in their own class's problem, or in the binary one.
        row_weights = compute_sample_weight("balanced", y)[:, None]
        costs = self.cost * np.where(is_member | (class_count == 2), row_weights, 1)
        # The intercept's column is scaled like a feature's, so that the solver converges quickly.
        scales = np.append(np.ones(x.shape[1]), min(1, np.sqrt(10 / x.shape[1])))[:, None]
        x = np.column_stack([x, np.ones(len(x))])

        def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            weights = scales * parameters.reshape(-1, class_count)
            errors = x @ weights - targets
            errors *= errors * targets < 0
            weighted_errors = costs * errors
            loss = np.vdot(weights, weights) / 2 + np.vdot(weighted_errors, errors)
            return loss, np.ravel(scales * (weights + 2 * (x.T @ weighted_errors)))

        options = {"ftol": 1e-9, "maxcor": 5, "maxiter": self.max_iter}
        initial = np.zeros(x.shape[1] * class_count)
        solution = minimize(compute_loss, initial, method="L-BFGS-B", jac=True, options=options)
        self.weights_, self.n_iter_ = scales * solution.x.reshape(-1, class_count), solution.nit
        return self

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights_[:-1] + self.weights_[-1]


def _compute_margins(fitted: Pipeline, x: np.ndarray, words: np.ndarray) -> np.ndarray:
    check_convergence(fitted[-1])
    return fitted.decision_function(x)


class Settings(ClassifierSettings):
    cost: float = Field(1, gt=0, le=1e4, description="Higher fits the known texts more closely.")

    def build_classifier(self) -> Classifier:
        estimator = make_pipeline(StandardScaler(), Normalizer(), LinearSVM(self.cost))
        return Classifier("a support vector machine", estimator, _compute_margins, "margin")


METHOD = Method(
    name="svm",
    task="attribute",
    title="Support vector machine",
    description="Draws the widest straight boundary between each candidate and the rest, on "
    f"z-scores at unit length. {OPEN_SET_NOTE}",
    parameters=Settings,
    function=run_classifier,
    main=("features", "sampling"),
    caveats=CAVEATS,
    revisions=(*REVISIONS, "A faster solver fits the same model, so margins can differ slightly."),
)
