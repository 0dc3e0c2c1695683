"""Dating by Loh's GUIDE regression tree, as in Stamou's study."""

from functools import partial
from typing import Literal, Self

from pydantic import Field, model_validator

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.dating.pipeline import (
    CAVEATS,
    REVISIONS,
    resolve_catalogue_fields,
    run_regression,
)
from analysis.core.dating.tree_method import TreeSettings, explain_tree, train_tree
from analysis.core.dating.trees.regressors import GuideRegressor
from analysis.core.method import Method
from analysis.core.result import Result

LOH_CITATION = "Loh, W.-Y. (2002). Statistica Sinica 12."
TIE_REVISION = "A faster test of pairs of variables can break a tie between them differently."
_MAX_INTERACTION_FEATURES = 500


class Settings(TreeSettings):
    features: int = Field(
        500, ge=1, le=5000, description="How many of the commonest features to use."
    )
    interactions: Literal["gated", "always", "never"] = Field(
        "gated",
        description="When to test pairs of variables: only where no single one is significant "
        "(Loh 2009), always (Loh 2002) or never.",
    )
    categories: list[str] = Field(
        [],
        description="Further predictors from the catalogue: genre, or a column of your own. A "
        "blank is a missing value.",
    )

    @model_validator(mode="after")
    def _check_feature_count(self) -> Self:
        if self.interactions != "never" and self.features > _MAX_INTERACTION_FEATURES:
            raise ValueError(
                f"features={self.features} exceeds {_MAX_INTERACTION_FEATURES}, the limit for "
                "GUIDE's pairwise interaction tests. Lower features, or set interactions=never."
            )
        return self


def run_guide(case: Case, settings: Settings, context: Context) -> Result:
    fields = resolve_catalogue_fields(settings.categories, case.known, ("genre", "language"))
    tree = GuideRegressor(
        *settings.build_tree_arguments(context), range(-len(fields), 0), settings.interactions
    )
    return run_regression(case, settings, context, partial(train_tree, tree), explain_tree, fields)


METHOD = Method(
    name="guide",
    task="date",
    title="GUIDE regression tree",
    description="Grows a tree of plain rules on frequent features or markers. Each variable is "
    "chosen by χ² tests on the signs of the residuals, so none is favoured for having many values, "
    "and the tree is pruned by cross-validation. Intervals come from its errors on held-out works.",
    parameters=Settings,
    function=run_guide,
    main=("family", "features", "leaf_size"),
    caveats=(*CAVEATS, "A tree is easy to read, but dates less closely than the default method."),
    citations=(LOH_CITATION,),
    revisions=(*REVISIONS, TIE_REVISION),
)
