import numpy as np
import pytest

from analysis.core.attribution import training
from analysis.core.case import build_case
from analysis.core.method import find_method
from tests.support.errors import raises_code
from tests.support.synthetic import build_small_corpus


@pytest.fixture
def one_iteration(monkeypatch):
    monkeypatch.setattr("analysis.core.convergence.MAX_ITERATIONS", 1)


def test_attribution_rejects_unconverged_solution(monkeypatch, one_iteration):
    monkeypatch.setattr(training, "MAX_EXACT_ROWS", 0)
    monkeypatch.setattr("analysis.core.attribution.solver.LANDMARK_COUNT", 2)
    with raises_code("not_converged"):
        find_method("attribute").run(build_case("attribute", build_small_corpus()))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["logistic", "svm"])
def test_classifier_rejects_unconverged_fit(name):
    classifier = find_method("attribute", name).parameters().build_classifier()
    classifier.estimator[-1].set_params(max_iter=1)
    features = np.random.default_rng(0).normal(size=(30, 5))
    fitted = classifier.estimator.fit(features, np.arange(30) % 3)
    with raises_code("not_converged"):
        classifier.score(fitted, features, np.ones(30))
