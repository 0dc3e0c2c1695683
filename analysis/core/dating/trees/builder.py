"""Tree induction by GUIDE and CART. A tree is a list of nodes in preorder."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, gammaln
from sklearn.tree import DecisionTreeRegressor


@dataclass(frozen=True)
class Split:
    variable: int
    threshold: float = 0.0  # a numeric value goes left if it is at most this
    levels: tuple[tuple[int, ...], tuple[int, ...]] | None = None  # categories: left, right
    missing_left: bool = False  # the side for missing values and unseen categories

    def select_left_rows(self, values: np.ndarray) -> np.ndarray:
        if self.levels:
            left, right = self.levels
            return ~np.isin(values, right) if self.missing_left else np.isin(values, left)
        return ~(values > self.threshold) if self.missing_left else values <= self.threshold


@dataclass
class Node:
    mean: float
    size: int
    error: float  # the sum of squares about the mean
    parent: int = -1
    split: Split | None = None  # the left child is the next node
    right: int = 0


Tree = list[Node]


def find_leaves(tree: Tree, x: np.ndarray) -> np.ndarray:
    """Return the index of the leaf that each row of `x` reaches."""
    leaves = np.zeros(len(x), int)
    stack = [(0, np.arange(len(x)))]
    while stack:
        index, rows = stack.pop()
        node = tree[index]
        if node.split is None or not len(rows):
            leaves[rows] = index
        else:
            left = node.split.select_left_rows(x[rows, node.split.variable])
            stack += [(index + 1, rows[left]), (node.right, rows[~left])]
    return leaves


def find_path(tree: Tree, index: int) -> list[int]:
    """Return the node indices from the root to `index`."""
    path = [index]
    while path[0]:
        path.insert(0, tree[path[0]].parent)
    return path


def extract_subtree(tree: Tree, split_mask: np.ndarray) -> Tree:
    """Keep only the splits of the nodes in `split_mask`, which must include their ancestors."""
    retained = [index for index, node in enumerate(tree) if not index or split_mask[node.parent]]
    new_indices = {-1: -1} | {old_index: index for index, old_index in enumerate(retained)}
    return [
        replace(
            tree[old_index],
            parent=new_indices[tree[old_index].parent],
            right=new_indices[tree[old_index].right],
        )
        if split_mask[old_index]
        else replace(
            tree[old_index], parent=new_indices[tree[old_index].parent], split=None, right=0
        )
        for old_index in retained
    ]


SIGNIFICANCE_LEVEL = 0.05


def rank_variables(
    x: np.ndarray, y: np.ndarray, categorical: np.ndarray, interactions: str
) -> list[int]:
    """Rank the non-constant columns by χ² tests on the residual signs (Loh 2002), best first.

    Each variable gets one test, so its number of split points causes no selection bias. Categories
    are coded 0, 1, 2 and so on; NaN forms a separate group.
    """
    positive = y > y.mean()
    missing = np.isnan(x)
    ordered = np.sort(x, axis=0)
    last = np.maximum(len(x) - missing.sum(axis=0) - 1, 0)
    columns = np.arange(x.shape[1])
    varying = np.flatnonzero(ordered[last, columns] > ordered[0])
    if not len(varying) or positive.all() or not positive.any():
        return []
    # x exceeds an interpolated quantile exactly when it exceeds the order statistic below it.
    first, median, third = (x > ordered[last * q // 4, columns] for q in (1, 2, 3))

    def assign_groups(numeric: np.ndarray) -> np.ndarray:
        groups = np.where(categorical, x, numeric) if categorical.any() else numeric
        if missing.any():
            groups = np.where(missing, 0, groups + 1)
        return groups[:, varying].astype(np.intp)

    curvature = _test_curvature(assign_groups(first.astype(np.int8) + median + third), positive)
    ranking = varying[np.argsort(curvature, kind="stable")].tolist()
    variable_count = len(varying)
    if variable_count < 2 or interactions == "never":
        return ranking
    log_p_threshold = curvature.min()
    if interactions == "gated":
        if log_p_threshold < np.log(SIGNIFICANCE_LEVEL / variable_count):
            return ranking
        log_p_threshold = np.log(SIGNIFICANCE_LEVEL / (variable_count * (variable_count - 1)))
    # χ² is at most the row count, so most small nodes can skip the pairwise search.
    if compute_log_p_value(np.array(len(y)), np.array(1)) >= log_p_threshold:
        return ranking
    log_p_value, pair = _find_best_interaction(assign_groups(median.astype(np.int8)), positive)
    if log_p_value >= log_p_threshold:
        return ranking
    variables = varying[pair]
    numeric_pair = not categorical[variables].any()
    costs = (
        [_compute_mean_split_error(x[:, v], y) for v in variables]
        if numeric_pair
        else curvature[pair]
    )
    return [int(variables[np.argmin(costs)]), *ranking]


def compute_log_p_value(statistic: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Return the log of the χ² survival function, with an asymptotic form where it underflows."""
    degrees, half = np.maximum(df, 1), np.maximum(statistic, 1e-300) / 2
    tail = chdtrc(degrees, statistic)
    asymptotic = (degrees / 2 - 1) * np.log(half) - half - gammaln(degrees / 2)
    return np.where(tail > 1e-300, np.log(np.maximum(tail, 1e-300)), asymptotic) * (df > 0)


def _compute_chi2_terms(
    positives: np.ndarray, sizes: np.ndarray, positive_rate: float
) -> np.ndarray:
    """Return each contingency-table column's contribution to χ²."""
    return (positives - positive_rate * sizes) ** 2 / (
        np.maximum(sizes, 1) * (positive_rate * (1 - positive_rate))
    )


def _test_curvature(groups: np.ndarray, positive: np.ndarray) -> np.ndarray:
    edges = np.append(0, np.cumsum(groups.max(axis=0) + 1))
    starts, group_count = edges[:-1], int(edges[-1])
    cells = groups + starts  # numbered consecutively across variables
    sizes = np.bincount(cells.ravel(), minlength=group_count)
    positives = np.bincount(cells[positive].ravel(), minlength=group_count)
    statistics = np.add.reduceat(
        _compute_chi2_terms(positives, sizes, float(positive.mean())), starts
    )
    return compute_log_p_value(statistics, np.add.reduceat(sizes > 0, starts, dtype=int) - 1)


def compute_pair_statistics(
    groups: np.ndarray, positive: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return χ² and its degrees of freedom for each pair of different columns of `groups`.

    One matrix product counts one cell of the contingency tables of all pairs.
    """
    variable_count, maxima = groups.shape[1], groups.max(axis=0)
    statistics = np.zeros((variable_count, variable_count), np.float32)
    cell_counts = np.zeros(statistics.shape, np.int32)
    indicators = [
        (np.flatnonzero(maxima >= group), (groups[:, maxima >= group] == group).astype(np.float32))
        for group in range(maxima.max() + 1)
    ]
    for group, (rows, first) in enumerate(indicators):
        for columns, second in indicators[group:] if len(rows) > 1 else ():
            sizes, positives = first.T @ second, first[positive].T @ second[positive]
            cells = ... if len(columns) == variable_count else np.ix_(rows, columns)
            # Double a cell that has a mirror image: averaging with the transpose yields both.
            factor = 1 if first is second else 2
            statistics[cells] += factor * _compute_chi2_terms(
                positives, sizes, float(positive.mean())
            )
            cell_counts[cells] += np.int32(factor) * (sizes > 0)
    return (statistics + statistics.T) / 2, (cell_counts + cell_counts.T) // 2 - 1


def _find_best_interaction(groups: np.ndarray, positive: np.ndarray) -> tuple[float, list[int]]:
    statistics, df = (np.triu(x, 1).ravel() for x in compute_pair_statistics(groups, positive))
    # Only the largest statistic for each df can have the smallest p-value.
    degrees = np.flatnonzero(np.bincount(df))
    candidates = [int(np.argmax(statistics * (df == degree))) for degree in degrees]
    log_p_values = compute_log_p_value(statistics[candidates].astype(float), degrees)
    return log_p_values.min(), list(divmod(candidates[log_p_values.argmin()], groups.shape[1]))


def _compute_mean_split_error(values: np.ndarray, y: np.ndarray) -> float:
    left = values <= np.nanmean(values)
    return sum(side.var() * len(side) for side in (y[left], y[~left]) if len(side))


def grow_guide(
    x: np.ndarray, y: np.ndarray, categorical: np.ndarray, leaf_size: int, interactions: str
) -> Tree:
    tree: Tree = []
    stack = [(np.arange(len(y)), -1)]
    while stack:
        rows, parent = stack.pop()
        index, targets = len(tree), y[rows]
        mean = targets.sum() / len(targets)
        node = Node(float(mean), len(rows), float((targets - mean) @ (targets - mean)), parent)
        tree.append(node)
        if index > parent + 1:
            tree[parent].right = index
        if len(rows) >= 2 * leaf_size:
            node.split = find_guide_split(x[rows], targets, categorical, leaf_size, interactions)
        if node.split:
            left = node.split.select_left_rows(x[rows, node.split.variable])
            stack += [(rows[~left], index), (rows[left], index)]
    return tree


def find_guide_split(
    x: np.ndarray, y: np.ndarray, categorical: np.ndarray, leaf_size: int, interactions: str
) -> Split | None:
    """Split on the most significant variable that leaves `leaf_size` rows in both children."""
    for variable in rank_variables(x, y, categorical, interactions):
        present = ~np.isnan(x[:, variable])
        search = _split_categories if categorical[variable] else _split_numeric
        if split := search(variable, x[present, variable], (y - y.mean())[present], leaf_size):
            return split
    return None


def _split_numeric(
    variable: int, values: np.ndarray, residuals: np.ndarray, leaf_size: int
) -> Split | None:
    order = np.argsort(values, kind="stable")
    values, sums = values[order], np.cumsum(residuals[order])
    sizes = np.arange(leaf_size, len(values) - leaf_size + 1)
    sizes = sizes[values[sizes - 1] < values[sizes]]
    if not len(sizes):
        return None
    left = sums[sizes - 1]
    size = int(sizes[np.argmax(left**2 / sizes + (sums[-1] - left) ** 2 / (len(values) - sizes))])
    below, above = values[size - 1 : size + 1].tolist()
    middle = below / 2 + above / 2
    return Split(variable, middle if middle < above else below, None, 2 * size >= len(values))


def _split_categories(
    variable: int, values: np.ndarray, residuals: np.ndarray, leaf_size: int
) -> Split | None:
    """Sort the categories by their proportion of positive residuals, and split that order."""
    levels, codes, counts = np.unique(values.astype(int), return_inverse=True, return_counts=True)
    positives = np.bincount(codes, residuals > 0)
    order = np.argsort(positives / counts, kind="stable")
    sizes, left_positives = np.cumsum(counts[order])[:-1], np.cumsum(positives[order])[:-1]
    right_sizes, right_positives = len(values) - sizes, positives.sum() - left_positives
    variances = left_positives * (1 - left_positives / sizes) + right_positives * (
        1 - right_positives / right_sizes
    )
    valid_splits = np.flatnonzero(np.minimum(sizes, right_sizes) >= leaf_size)
    if not len(valid_splits):
        return None
    best = valid_splits[variances[valid_splits].argmin()]
    left, right = (tuple(sorted(side.tolist())) for side in np.split(levels[order], [best + 1]))
    return Split(variable, 0.0, (left, right), bool(sizes[best] >= right_sizes[best]))


def grow_cart(x: np.ndarray, y: np.ndarray, leaf_size: int) -> Tree:
    """Convert scikit-learn's tree, whose nodes are also in preorder."""
    sklearn_tree = DecisionTreeRegressor(min_samples_leaf=leaf_size, random_state=0).fit(x, y).tree_
    tree = [
        Node(float(mean), int(size), float(size * max(variance, 0)))
        for mean, size, variance in zip(
            sklearn_tree.value.ravel(),
            sklearn_tree.n_node_samples,
            sklearn_tree.impurity,
            strict=True,
        )
    ]
    for index in np.flatnonzero(sklearn_tree.children_right > 0).tolist():
        node, missing_left = tree[index], bool(sklearn_tree.missing_go_to_left[index])
        node.right = int(sklearn_tree.children_right[index])
        node.split = Split(
            int(sklearn_tree.feature[index]),
            float(sklearn_tree.threshold[index]),
            None,
            missing_left,
        )
        tree[index + 1].parent = tree[node.right].parent = index
    return tree
