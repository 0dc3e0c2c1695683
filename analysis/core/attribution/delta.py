"""Attribution by distance: Burrows's Delta and its kin."""

from typing import Literal

from pydantic import Field

from analysis.core.attribution.classification import Classifier, ClassifierSettings, run_classifier
from analysis.core.attribution.neighbours import DeltaClassifier
from analysis.core.attribution.results import CAVEATS, OPEN_SET_NOTE, REVISIONS
from analysis.core.distances import DISTANCE_HELP, DISTANCES, DistanceName
from analysis.core.method import Method


class Settings(ClassifierSettings):
    distance: DistanceName = Field("burrows", description=DISTANCE_HELP)
    nearest: Literal["text", "centroid"] = Field(
        "text", description="Measure to each candidate's nearest text, or to the mean of them all."
    )

    def build_classifier(self) -> Classifier:
        return Classifier(
            DISTANCES[self.distance].title,
            DeltaClassifier(self.distance, self.nearest),
            lambda fitted, x, words: -fitted.compute_distances(x),
            "distance",
            compares_pairs=self.nearest == "text",
            score_pair=lambda fitted, x, pair: -fitted.compute_distances(x, pair),
        )


METHOD = Method(
    name="delta",
    task="attribute",
    title="Delta",
    description="Ranks the candidates by their distance from the text in the use of common "
    f"features. {OPEN_SET_NOTE}",
    parameters=Settings,
    function=run_classifier,
    main=("distance", "features", "nearest"),
    caveats=CAVEATS,
    citations=("The distances follow the R package stylo, version 0.7.7.",),
    revisions=REVISIONS,
)
