"""Dating by a random forest of regression trees."""

from functools import partial

import numpy as np
from pydantic import Field
from sklearn.ensemble import RandomForestRegressor

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.dating.pipeline import CAVEATS, REVISIONS, RegressionSettings, run_regression
from analysis.core.method import Method
from analysis.core.result import Result

_MAX_ROWS_PER_TREE = 2000


class Settings(RegressionSettings):
    trees: int = Field(100, ge=1, le=2000, description="How many trees to average.")


def train_forest(
    tree_count: int, seed: int, x: np.ndarray, years: np.ndarray, groups: np.ndarray
) -> RandomForestRegressor:
    row_count = min(len(years), _MAX_ROWS_PER_TREE)
    forest = RandomForestRegressor(
        tree_count, min_samples_leaf=2, max_features=1 / 3, max_samples=row_count, random_state=seed
    )
    return forest.fit(x, years)


def run_forest(case: Case, settings: Settings, context: Context) -> Result:
    seed = int(context.create_rng("forest").integers(2**31))
    return run_regression(case, settings, context, partial(train_forest, settings.trees, seed))


METHOD = Method(
    name="forest",
    task="date",
    title="Random forest",
    description="Averages many regression trees, each grown on a random part of the known works "
    "and of their features or markers. Intervals come from its errors on held-out works.",
    parameters=Settings,
    function=run_forest,
    main=("family", "features", "trees"),
    caveats=CAVEATS,
    revisions=REVISIONS,
)
