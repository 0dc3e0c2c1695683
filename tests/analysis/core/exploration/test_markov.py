from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.exploration.boundaries import find_runs
from analysis.core.exploration.markov import SliceSeries, compute_state_posteriors


@given(st.integers(0, 1000), st.integers(1, 5), st.integers(1, 3))
def test_forward_backward_equals_the_sum_over_all_paths(seed, slice_count, state_count):
    rng = np.random.default_rng(seed)
    likelihoods = rng.uniform(0.01, 1, (slice_count, state_count))
    switches, weights = rng.uniform(size=slice_count - 1), rng.dirichlet(np.ones(state_count))
    expected = np.zeros_like(likelihoods)
    for path in product(range(state_count), repeat=slice_count):
        transitions = [
            (1 - switch) * (before == after) + switch * weights[after]
            for switch, (before, after) in zip(switches, pairwise(path), strict=True)
        ]
        cells = range(slice_count), path
        expected[cells] += weights[path[0]] * np.prod(transitions) * likelihoods[cells].prod()
    actual = compute_state_posteriors(np.log(likelihoods), switches, weights)
    assert actual.posteriors == pytest.approx(expected / expected[0].sum())
    assert actual.log_likelihood == pytest.approx(np.log(expected[0].sum()))


def test_clusters_follow_steps_and_ignore_noise():
    noise = np.random.default_rng(0).normal(size=(90, 2))

    def find_spans(points):
        series = SliceSeries(points, np.ones(90), np.full(89, 0.1))
        return find_runs(series.find_clusters(4, 4).argmax(axis=1))

    assert find_spans(noise) == [(0, 90)]
    steps = np.repeat([0, 6, 0], [30, 3, 57])[:, None]
    assert find_spans(noise + steps) == [(0, 30), (30, 33), (33, 90)]
