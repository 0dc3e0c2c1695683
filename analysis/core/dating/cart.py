"""Dating by a CART regression tree."""

from functools import partial

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.dating.pipeline import CAVEATS, REVISIONS, run_regression
from analysis.core.dating.tree_method import TreeSettings, explain_tree, train_tree
from analysis.core.dating.trees.regressors import CartRegressor
from analysis.core.method import Method
from analysis.core.result import Result


def run_cart(case: Case, settings: TreeSettings, context: Context) -> Result:
    tree = CartRegressor(*settings.build_tree_arguments(context))
    return run_regression(case, settings, context, partial(train_tree, tree), explain_tree)


METHOD = Method(
    name="cart",
    task="date",
    title="CART regression tree",
    description="Splits the known works again and again, wherever a feature or marker best "
    "separates early from late, and prunes the tree by cross-validation. Intervals come from its "
    "errors on held-out works.",
    parameters=TreeSettings,
    function=run_cart,
    main=("family", "features", "leaf_size"),
    caveats=(*CAVEATS, "CART favours variables that offer many cuts. GUIDE does not."),
    revisions=REVISIONS,
)
