"""Attribution by multinomial naive Bayes."""

import numpy as np
from pydantic import Field
from sklearn.naive_bayes import MultinomialNB

from analysis.core.attribution.classification import Classifier, ClassifierSettings, run_classifier
from analysis.core.attribution.results import CAVEATS, OPEN_SET_NOTE, REVISIONS
from analysis.core.method import Method


def _compute_log_likelihoods(fitted: MultinomialNB, x: np.ndarray, words: np.ndarray) -> np.ndarray:
    return fitted.predict_joint_log_proba(x)


class Settings(ClassifierSettings):
    smoothing: float = Field(
        0.01, gt=0, le=100, description="A percentage added to every feature of every candidate."
    )

    def build_classifier(self) -> Classifier:
        # Words are not independent, so the model's own probabilities would be far too sure.
        estimator = MultinomialNB(alpha=self.smoothing, fit_prior=False)
        return Classifier("naive Bayes", estimator, _compute_log_likelihoods, "log likelihood")


METHOD = Method(
    name="naive_bayes",
    task="attribute",
    title="Naive Bayes",
    description="Asks whose rates would most likely give the text's features, if each were "
    f"drawn independently. {OPEN_SET_NOTE}",
    parameters=Settings,
    function=run_classifier,
    main=("features",),
    caveats=CAVEATS,
    revisions=REVISIONS,
)
