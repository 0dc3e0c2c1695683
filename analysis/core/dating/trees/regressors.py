"""GUIDE and CART as scikit-learn estimators, with cross-validated cost-complexity pruning."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from analysis.core.dating.trees.builder import (
    Tree,
    extract_subtree,
    find_leaves,
    grow_cart,
    grow_guide,
)


def compute_pruning_alphas(tree: Tree) -> np.ndarray:
    """Return the complexity parameter α at which each node's split is pruned; 0 for a leaf."""
    gains, stops = np.zeros(len(tree)), np.arange(1, len(tree) + 1)
    split_mask = np.array([node.split is not None for node in tree])
    for index in np.flatnonzero(split_mask)[::-1].tolist():
        node = tree[index]
        gains[index] = node.error - tree[index + 1].error - tree[node.right].error
        stops[index] = stops[node.right]

    alphas, alpha = np.zeros(len(tree)), 0.0
    while split_mask[0]:
        indices = np.flatnonzero(split_mask)
        ends = np.searchsorted(indices, stops[indices])
        totals = np.append(0, np.cumsum(gains[indices]))
        link_alphas = (totals[ends] - totals[:-1]) / (ends - np.arange(len(indices)))
        weakest_link = int(link_alphas.argmin())
        alpha = max(alpha, link_alphas[weakest_link] / tree[0].size)
        collapsed = indices[weakest_link : ends[weakest_link]]
        alphas[collapsed], split_mask[collapsed] = alpha, False
    return alphas


def fit_pruned_tree(
    grow_tree: Callable[[np.ndarray, np.ndarray], Tree],
    x: np.ndarray,
    y: np.ndarray,
    folds: np.ndarray,
    standard_errors: float,
) -> Tree:
    """Return the smallest subtree whose held-out error is within `standard_errors` of the best."""
    tree = grow_tree(x, y)
    alphas = compute_pruning_alphas(tree)
    distinct_alphas = np.unique(alphas)
    if len(distinct_alphas) == 1 or len(np.unique(folds)) == 1:
        return extract_subtree(tree, np.zeros(len(tree), bool))
    candidate_alphas = np.append(np.sqrt(distinct_alphas[:-1] * distinct_alphas[1:]), np.inf)
    errors = np.empty((len(y), len(distinct_alphas)))
    for fold in np.unique(folds):
        held_out = folds == fold
        fold_tree = grow_tree(x[~held_out], y[~held_out])
        errors[held_out] = (
            _compute_pruned_means(fold_tree, candidate_alphas)[find_leaves(fold_tree, x[held_out])]
            - y[held_out, None]
        ) ** 2
    risks = errors.mean(axis=0)
    best = risks.argmin()
    max_risk = risks[best] + standard_errors * errors[:, best].std() / np.sqrt(len(y))
    return extract_subtree(tree, alphas > distinct_alphas[np.flatnonzero(risks <= max_risk)[-1]])


def _compute_pruned_means(tree: Tree, candidate_alphas: np.ndarray) -> np.ndarray:
    """Return each node's prediction after pruning, with shape (nodes, `candidate_alphas`)."""
    alphas = compute_pruning_alphas(tree)
    means = np.full((len(tree), len(candidate_alphas)), tree[0].mean)
    for index, node in enumerate(tree[1:], start=1):
        means[index] = np.where(
            alphas[node.parent] > candidate_alphas, node.mean, means[node.parent]
        )
    return means


class PrunedTree(RegressorMixin, BaseEstimator):
    """A regression tree whose nodes are in `tree_` after `fit`. `folds` < 2 disables pruning."""

    def __init__(
        self,
        leaf_size: int = 5,
        folds: int = 10,
        standard_errors: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self.leaf_size = leaf_size
        self.folds = folds
        self.standard_errors = standard_errors
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: np.ndarray | None = None) -> Self:
        """Rows that share a group are held out together in the pruning."""
        x, y = validate_data(self, X, y, dtype=None, ensure_all_finite=False, y_numeric=True)
        x, y = self._encode_features(x, reset=True), y.astype(float)
        if self.folds < 2:
            self.tree_ = self._grow_tree(x, y)
            return self
        units = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        folds = np.random.default_rng(self.random_state).permutation(units.max() + 1) % self.folds
        self.tree_ = fit_pruned_tree(self._grow_tree, x, y, folds[units], self.standard_errors)
        return self

    def apply(self, X: Any) -> np.ndarray:
        """Return the index in `tree_` of the leaf that each row reaches."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
        return find_leaves(self.tree_, self._encode_features(x))

    def predict(self, X: Any) -> np.ndarray:
        leaves = self.apply(X)
        return np.array([node.mean for node in self.tree_])[leaves]

    @property
    def variables_(self) -> list[int]:
        """The columns that the tree splits on."""
        return sorted({node.split.variable for node in self.tree_ if node.split})

    def _encode_features(self, x: np.ndarray, reset: bool = False) -> np.ndarray:
        return check_array(x, dtype=float, ensure_all_finite="allow-nan")

    def _grow_tree(self, x: np.ndarray, y: np.ndarray) -> Tree:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class CartRegressor(PrunedTree):
    """CART: choose the split that most reduces the squared error."""

    def _grow_tree(self, x: np.ndarray, y: np.ndarray) -> Tree:
        return grow_cart(x, y, self.leaf_size)


class GuideRegressor(PrunedTree):
    """Loh's piecewise-constant GUIDE.

    `categorical` lists the columns that hold labels, and NaN is a missing value in any column.
    `interactions` is "always" as in Loh 2002, "gated" as in Loh 2009 (pairs are tested only
    where no single variable is significant) or "never".
    """

    def __init__(
        self,
        leaf_size: int = 5,
        folds: int = 10,
        standard_errors: float = 0.5,
        random_state: int = 0,
        categorical: Sequence[int] = (),
        interactions: str = "gated",
    ) -> None:
        super().__init__(leaf_size, folds, standard_errors, random_state)
        self.categorical = categorical
        self.interactions = interactions

    def _encode_features(self, x: np.ndarray, reset: bool = False) -> np.ndarray:
        if columns := list(self.categorical):
            if reset:
                encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
                self.encoder_ = encoder.fit(x[:, columns])
            x = x.copy() if x.dtype.kind == "f" else x.astype(object)
            x[:, columns] = self.encoder_.transform(x[:, columns])
        return super()._encode_features(x)

    def _grow_tree(self, x: np.ndarray, y: np.ndarray) -> Tree:
        categorical = np.zeros(x.shape[1], bool)
        categorical[list(self.categorical)] = True
        return grow_guide(x, y, categorical, self.leaf_size, self.interactions)
