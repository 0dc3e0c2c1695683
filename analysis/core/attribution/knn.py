"""Attribution by a vote of the nearest known texts."""

import numpy as np
from pydantic import Field
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from analysis.core.attribution.classification import Classifier, ClassifierSettings, run_classifier
from analysis.core.attribution.results import CAVEATS, OPEN_SET_NOTE, REVISIONS
from analysis.core.method import Method
from corpus.text.errors import InputError


def _count_votes(fitted: Pipeline, x: np.ndarray, words: np.ndarray) -> np.ndarray:
    neighbour_count, sample_count = fitted[-1].n_neighbors, fitted[-1].n_samples_fit_
    if neighbour_count > sample_count:
        raise InputError(
            f"neighbours={neighbour_count} exceeds the {sample_count} known samples. "
            "Lower neighbours, or add known works.",
            code="too_few_works",
        )
    return fitted.predict_proba(x)


class Settings(ClassifierSettings):
    neighbours: int = Field(3, ge=1, le=1000, description="How many known texts vote.")

    def build_classifier(self) -> Classifier:
        classifier = KNeighborsClassifier(self.neighbours, weights="distance", metric="cosine")
        estimator = make_pipeline(StandardScaler(), classifier)
        return Classifier(
            "a vote of neighbours", estimator, _count_votes, "vote", compares_pairs=True
        )


METHOD = Method(
    name="knn",
    task="attribute",
    title="Nearest neighbours",
    description="Lets the known texts that are nearest by Cosine Delta vote, the nearer ones "
    f"more strongly. {OPEN_SET_NOTE}",
    parameters=Settings,
    function=run_classifier,
    main=("neighbours", "features"),
    caveats=CAVEATS,
    revisions=REVISIONS,
)
