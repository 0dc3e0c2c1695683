import numpy as np
import pytest

from analysis.core.distance_grid import iter_distance_grid
from analysis.core.distances import DISTANCES


@pytest.mark.parametrize("density", [0.5, 1])
def test_grid_orders_neighbours_as_each_distance_does(density):
    rng = np.random.default_rng(0)
    x = rng.random((26, 60)) * (rng.random((26, 60)) < density)
    x[:20, 3] = 0  # constant among the known rows
    names, counts = list(DISTANCES), [30, 45, 80]
    grid = np.full((len(names), len(counts), 6, 20), np.nan)
    for cells, values in iter_distance_grid(x, 20, names, counts):
        grid[cells] = values
    for name, rows in zip(names, grid, strict=True):
        for count, values in zip(counts, rows, strict=True):
            known, test = np.split(x[:, :count], [20])
            expected = DISTANCES[name].compute_between(test, known, known)
            assert (values.argsort() == expected.argsort()).all(), (name, count)
