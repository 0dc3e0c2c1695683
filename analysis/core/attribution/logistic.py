"""Attribution by logistic regression."""

import numpy as np
from pydantic import Field
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from analysis.core.attribution.classification import Classifier, ClassifierSettings, run_classifier
from analysis.core.attribution.results import CAVEATS, OPEN_SET_NOTE, REVISIONS
from analysis.core.convergence import check_convergence
from analysis.core.method import Method


def _compute_log_probabilities(fitted: Pipeline, x: np.ndarray, words: np.ndarray) -> np.ndarray:
    check_convergence(fitted[-1])
    # predict_log_proba takes the logarithm of probabilities that may have underflowed to 0.
    odds = fitted.decision_function(x)
    return log_softmax(odds if odds.ndim == 2 else np.column_stack([0 * odds, odds]), axis=1)


class Settings(ClassifierSettings):
    cost: float = Field(1, gt=0, le=1e4, description="Higher fits the known texts more closely.")

    def build_classifier(self) -> Classifier:
        regression = LogisticRegression(alpha=1 / self.cost, class_weight="balanced", max_iter=1000)
        estimator = make_pipeline(StandardScaler(), regression)
        return Classifier("logistic regression", estimator, _compute_log_probabilities)


METHOD = Method(
    name="logistic",
    task="attribute",
    title="Logistic regression",
    description="Weighs the z-scores of common features into a probability for each candidate. "
    f"{OPEN_SET_NOTE}",
    parameters=Settings,
    function=run_classifier,
    main=("features", "sampling"),
    caveats=CAVEATS,
    revisions=REVISIONS,
)
