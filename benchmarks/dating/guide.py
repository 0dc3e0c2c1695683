"""Loh's experiments on GUIDE, and its speed: python -m benchmarks.dating.guide"""

import time

import numpy as np

from analysis.core.dating.trees.regressors import GuideRegressor
from tests.support.split_selection import (
    measure_interaction_detection_rates,
    measure_root_selection_rates,
)


def main():
    print("Root selections: ±1 or ±3, exponential, normal, 5 categories, 10 categories")
    for name, rates in measure_root_selection_rates().items():
        print(f"  {name}: {rates.round(3)}")
    print("Pure interaction found:", measure_interaction_detection_rates())
    rng = np.random.default_rng(0)
    noise_datasets = [(rng.normal(size=(200, 10)), rng.normal(size=200)) for _ in range(40)]
    print(
        "Noise pruned to the root:",
        sum(len(GuideRegressor().fit(*dataset).tree_) == 1 for dataset in noise_datasets),
    )
    features = rng.normal(size=(500, 100))
    start = time.process_time()
    GuideRegressor().fit(features, features[:, :5].sum(axis=1) + rng.normal(size=500))
    print(f"A tree on 500 × 100, pruned in ten folds: {time.process_time() - start:.2f} CPU s")


if __name__ == "__main__":
    main()
