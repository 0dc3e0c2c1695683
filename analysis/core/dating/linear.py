"""Dating by ordinary least squares, the baseline of earlier dating studies."""

import numpy as np
from pydantic import Field
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.dating.pipeline import CAVEATS, REVISIONS, RegressionSettings, run_regression
from analysis.core.method import Method
from analysis.core.result import Result


class Settings(RegressionSettings):
    features: int = Field(
        10,
        ge=1,
        le=5000,
        description="How many of the commonest features to use. Keep it well below the number "
        "of known texts.",
    )


def train_linear(x: np.ndarray, years: np.ndarray, groups: np.ndarray) -> Pipeline:
    return make_pipeline(StandardScaler(), LinearRegression()).fit(x, years)


def run_linear(case: Case, settings: Settings, context: Context) -> Result:
    return run_regression(case, settings, context, train_linear)


METHOD = Method(
    name="linear",
    task="date",
    title="Linear regression",
    description="Fits the year as a weighted sum of a few frequent features or markers, by least "
    "squares. Intervals come from its errors on held-out works.",
    parameters=Settings,
    function=run_linear,
    main=("family", "features"),
    caveats=CAVEATS,
    revisions=REVISIONS,
)
