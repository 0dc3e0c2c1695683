import numpy as np
import pytest
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from analysis.core.attribution.svm import LinearSVM


@pytest.mark.parametrize("cost", [0.01, 1, 1e4])
@pytest.mark.parametrize("class_sizes", [[5, 30], [3, 10, 25, 8]])
def test_margins_equal_those_of_liblinear(class_sizes, cost):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    means = rng.normal(size=(len(class_sizes), 60))
    x, unseen = (normalize(0.5 * means[labels] + rng.normal(size=(len(labels), 60))) for _ in "ab")
    reference = LinearSVC(C=cost, class_weight="balanced", dual=False, tol=1e-12, max_iter=10**5)
    expected = reference.fit(x, labels).decision_function(unseen)
    if len(class_sizes) == 2:
        expected = np.column_stack([-expected, expected])
    margins = LinearSVM(cost).fit(x, labels).decision_function(unseen)
    assert margins == pytest.approx(expected, abs=0.005)
