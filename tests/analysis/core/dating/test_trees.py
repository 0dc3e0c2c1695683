from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2, chi2_contingency
from scipy.stats.contingency import crosstab
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from analysis.core.dating.trees.builder import (
    compute_log_p_value,
    compute_pair_statistics,
    grow_cart,
    rank_variables,
)
from analysis.core.dating.trees.regressors import (
    CartRegressor,
    GuideRegressor,
    compute_pruning_alphas,
)
from tests.support.split_selection import (
    measure_interaction_detection_rates,
    measure_root_selection_rates,
)


def test_guide_has_no_selection_bias_where_cart_has():
    rates = measure_root_selection_rates(run_count=800, row_count=300)
    assert rates["GUIDE"] == pytest.approx([0.2] * 5, abs=0.05)
    assert rates["GUIDE, ungated"] == pytest.approx([0.2] * 5, abs=0.05)
    assert rates["CART"][0] < 0.05 and rates["CART"][4] > 0.3


def test_guide_detects_pure_interaction_that_cart_misses():
    rates = measure_interaction_detection_rates(run_count=60)
    assert rates["GUIDE"] > 0.9
    assert rates["CART"] < 0.5


@pytest.mark.parametrize("regressor", [GuideRegressor, CartRegressor])
def test_pruning_gives_root_for_noise_and_two_leaves_for_step(regressor):
    sizes = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, noise = rng.normal(size=(100, 5)), rng.normal(size=100)
        sizes.append([len(regressor().fit(x, y).tree_) for y in (noise, noise + 4 * (x[:, 2] > 0))])
    assert (np.array(sizes) == [1, 3]).sum(axis=0).min() >= 9


@given(st.integers(0, 10**6))
def test_variable_ranking_matches_scipy_chi2_tests(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(41, 4)).round(1), rng.normal(size=41)
    tables = [
        crosstab(
            y > y.mean(), np.searchsorted(np.quantile(column, [0.25, 0.5, 0.75]), column)
        ).count
        for column in x.T
    ]
    p = np.array([chi2_contingency(table, correction=False).pvalue for table in tables])
    assert p[rank_variables(x, y, np.zeros(4, bool), "never")] == pytest.approx(np.sort(p))


@given(st.integers(0, 10**6), st.lists(st.integers(2, 7), min_size=2, max_size=4))
def test_pair_statistics_match_scipy_chi2_tests(seed, group_counts):
    rng = np.random.default_rng(seed)
    groups, positive = rng.integers(group_counts, size=(30, len(group_counts))), np.arange(30) < 12
    statistics, df = compute_pair_statistics(groups, positive)
    for pair in permutations(range(len(group_counts)), 2):
        table = crosstab(positive, groups[:, pair] @ [10, 1]).count
        expected = chi2_contingency(table, correction=False)
        assert statistics[pair] == pytest.approx(expected.statistic, abs=1e-4)
        assert df[pair] == expected.dof


def test_log_p_value_does_not_underflow():
    assert compute_log_p_value(np.array([30.0, 5000, 6000]), np.array([3, 2, 2])) == pytest.approx(
        [chi2.logsf(30, 3), -2500, -3000]
    )


@given(st.integers(0, 10**6))
def test_pruning_alphas_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(60, 3)), rng.normal(size=60)
    reference = DecisionTreeRegressor(min_samples_leaf=3, random_state=0)
    expected = reference.cost_complexity_pruning_path(x, y).ccp_alphas
    assert np.unique(compute_pruning_alphas(grow_cart(x, y, 3))) == pytest.approx(expected)


def test_unseen_categories_go_to_larger_child():
    genres = ["ode", "letter", "sonnet"] * 10
    x = pd.DataFrame({"genre": genres, "noise": np.arange(30) % 7})
    tree = GuideRegressor(categorical=[0]).fit(x, [1850 if g == "letter" else 1800 for g in genres])
    test_rows = pd.DataFrame({"genre": ["letter", "sonnet", "epic", np.nan], "noise": 0})
    assert tree.predict(test_rows).tolist() == [1850, 1800, 1800, 1800]


def test_missing_values_go_to_larger_child():
    x = np.append(np.arange(30.0), [np.nan] * 3)[:, None]
    tree = GuideRegressor().fit(x, np.where(x[:, 0] < 10, 1.0, 5.0))
    assert tree.tree_[0].split.threshold == 9.5
    assert tree.predict([[3], [np.nan], [25]]).tolist() == [1, 5, 5]


def test_pruning_holds_out_whole_groups():
    rng = np.random.default_rng(0)
    x, y = np.repeat(rng.normal(size=(20, 3)), 8, 0), np.repeat(rng.normal(size=20), 8)
    assert len(GuideRegressor().fit(x, y).tree_) > 20
    assert len(GuideRegressor().fit(x, y, groups=np.repeat(np.arange(20), 8)).tree_) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_guide_passes_estimator_checks():
    check_estimator(GuideRegressor(folds=3))
