"""Dating by elastic-net regression, whose L1 penalty selects features."""

import warnings
from functools import partial

import numpy as np
from pydantic import Field
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.dating.pipeline import CAVEATS, REVISIONS, RegressionSettings, run_regression
from analysis.core.method import Method
from analysis.core.result import Result

_TUNING_FOLDS = 5


class Settings(RegressionSettings):
    features: int = Field(
        500, ge=1, le=5000, description="How many of the commonest features to use."
    )
    l1_ratio: float = Field(
        0.5,
        ge=0.01,
        le=1,
        description="The lasso's share of the penalty. The nearer to 1, the fewer features stay.",
    )


def train_elastic_net(
    l1_ratio: float, x: np.ndarray, years: np.ndarray, groups: np.ndarray
) -> Pipeline | DummyRegressor:
    """Tune the penalty on whole `groups`, so that works of one year do not leak across folds."""
    folds = np.unique(groups, return_inverse=True)[1] % _TUNING_FOLDS
    if not folds.any():  # a single group
        folds = np.unique(years, return_inverse=True)[1] % _TUNING_FOLDS
    if not folds.any():
        return DummyRegressor().fit(x, years)
    regressor = ElasticNetCV(
        l1_ratio=l1_ratio, alphas=20, eps=0.01, tol=1e-3, cv=PredefinedSplit(folds)
    )
    return make_pipeline(StandardScaler(), regressor).fit(x, years)


def run_elastic_net(case: Case, settings: Settings, context: Context) -> Result:
    with warnings.catch_warnings():
        # The smallest penalties on the path may not converge; the held-out error validates the fit.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return run_regression(
            case, settings, context, partial(train_elastic_net, settings.l1_ratio)
        )


METHOD = Method(
    name="elastic_net",
    task="date",
    title="Elastic net",
    description="Fits the year as a weighted sum of frequent features or markers, with a penalty "
    "that drops the unhelpful ones and is tuned by cross-validation. Intervals come from its "
    "errors on held-out works.",
    parameters=Settings,
    function=run_elastic_net,
    main=("family", "features", "l1_ratio"),
    caveats=CAVEATS,
    revisions=REVISIONS,
)
