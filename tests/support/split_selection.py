"""Simulations of which variable GUIDE and CART choose for the root split."""

import numpy as np

from analysis.core.dating.trees.builder import find_guide_split

LEAF_SIZE = 5


def choose_cart_variable(x, y, categorical):
    """Return the variable with the best split, ordering categories by mean as CART does."""
    gains = []
    for values, is_categorical in zip(x.T, categorical, strict=True):
        if is_categorical:
            codes = values.astype(int)
            values = (np.bincount(codes, y) / np.bincount(codes))[codes]
        order = np.argsort(values)
        sums, sizes = np.cumsum(y[order] - y.mean())[:-1], np.arange(1, len(y))
        allowed = (np.diff(values[order]) > 0) & (np.minimum(sizes, len(y) - sizes) >= LEAF_SIZE)
        gains.append((sums**2 / sizes / (len(y) - sizes))[allowed].max())
    return int(np.argmax(gains))


def choose_root_variables(x, y, categorical):
    return {
        "GUIDE": find_guide_split(x, y, categorical, LEAF_SIZE, "gated").variable,
        "GUIDE, ungated": find_guide_split(x, y, categorical, LEAF_SIZE, "always").variable,
        "CART": choose_cart_variable(x, y, categorical),
    }


def measure_root_selection_rates(run_count=2000, row_count=1000):
    """Return how often each of five independent predictors is chosen (Loh 2002, Table 4)."""
    rng, choices = np.random.default_rng(0), []
    for _ in range(run_count):
        x = np.column_stack(
            [
                rng.choice([-3, -1, 1, 3], row_count),
                rng.exponential(size=row_count),
                rng.normal(size=row_count),
                rng.integers(5, size=row_count),
                rng.integers(10, size=row_count),
            ]
        )
        choices.append(choose_root_variables(x, rng.normal(size=row_count), np.arange(5) > 2))
    return {
        name: np.bincount([c[name] for c in choices], minlength=5) / run_count
        for name in choices[0]
    }


def measure_interaction_detection_rates(run_count=500):
    """Return how often x1 or x2 of ten predictors is chosen, for y = sign(x1·x2) + noise."""
    rng, choices = np.random.default_rng(0), []
    for _ in range(run_count):
        x = rng.normal(size=(200, 10))
        y = np.sign(x[:, 0] * x[:, 1]) + rng.normal(size=200)
        choices.append(choose_root_variables(x, y, np.zeros(10, bool)))
    return {name: float(np.mean([c[name] < 2 for c in choices])) for name in choices[0]}
