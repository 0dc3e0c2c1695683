import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.utils.estimator_checks import parametrize_with_checks

from analysis.core.attribution.centroids import (
    PUBLISHED_LAW,
    OpenShrunkenCentroids,
    ShrunkenCentroids,
)
from analysis.core.attribution.neighbours import DeltaClassifier
from tests.analysis.core.attribution.cases import run_attribution
from tests.support.corpora import load_corpus
from tests.support.hamilton import run_study, select_novel_blocks

X = np.array([(1, 5, 2), (2, 6, 2), (3, 4, 5), (6, 5, 3), (8, 7, 2), (7, 9, 4)], float)
Y = np.array(list("AAABBB"))


@parametrize_with_checks([ShrunkenCentroids(), OpenShrunkenCentroids(), DeltaClassifier()])
def test_follows_the_contract_of_scikit_learn(estimator, check):
    check(estimator)


def test_closed_posterior_is_that_of_pamr():
    posteriors = ShrunkenCentroids(0.5).fit(X, Y).predict_proba([[4, 6, 3]])
    assert posteriors[0, 0] == pytest.approx(0.585254, abs=1e-6)


def test_with_every_feature_shrunk_away_the_posterior_is_the_prior():
    assert ShrunkenCentroids(99).fit(X, Y).predict_proba([[1, 1, 1]]).tolist() == [[0.5, 0.5]]


def test_open_posteriors_are_those_of_the_published_equations():
    actual = OpenShrunkenCentroids(0.5).fit(X, Y).compute_log_likelihoods([[4, 6, 8]])
    assert softmax(actual[0]) == pytest.approx([0.434435, 0.083730, 0.481834], abs=1e-6)


def test_the_size_adjustment_is_equation_12():
    model = OpenShrunkenCentroids(0, size_law=PUBLISHED_LAW).fit(X[:, :1], Y)
    actual = model.compute_log_likelihoods([[3]], words=np.array([1000]))
    assert actual[0, 0] == pytest.approx(-(0.01**2) / (0.259 * 0.02**1.1147 / 1000**0.661) / 2)


def test_cross_validation_shrinks_noise_away_and_keeps_the_signal():
    x, y = np.random.default_rng(0).normal(size=(40, 50)), np.repeat([0, 1], 20)
    x[:, 7] += 10 * y
    assert np.flatnonzero(ShrunkenCentroids().fit(x, y).offsets_.any(axis=0)).tolist() == [7]


@pytest.mark.parametrize("seed", range(5))
def test_two_works_an_author_are_too_few_to_choose_a_threshold(seed):
    x, y = np.random.default_rng(seed).normal(size=(16, 200)), np.repeat(np.arange(8), 2)
    assert ShrunkenCentroids().fit(x, y).threshold_ == 0


def test_a_feature_that_was_shrunk_away_is_no_evidence():
    result = run_attribution("nsc", threshold=4, open_set=False)
    clues, survivors = (result.tables[name] for name in ("features", "survivors"))
    cited = {row[clues.columns.index("feature")] for row in clues.data}
    assert cited and cited <= {row[0] for row in survivors.data}


def test_jockers_drops_rare_words_and_those_that_an_author_lacks():
    x = np.column_stack([X[:, 0], X[:, 1] / 100, [0, 0, 0, 1, 2, 3]])
    assert ShrunkenCentroids(0, jockers=True).fit(x, Y).kept_.tolist() == [True, False, False]


def test_delta_measures_to_the_nearest_text_or_to_the_centroid():
    x, y = np.array([[0.0], [8], [5], [7]]), list("AABB")
    deviation = x.std(ddof=1)
    for nearest, apart in (("text", [1, 2]), ("centroid", [5, 3])):
        actual = DeltaClassifier(nearest=nearest).fit(x, y).compute_distances([[9]])
        assert actual[0] * deviation == pytest.approx(apart)
        swapped = DeltaClassifier(nearest=nearest).fit(x, y).compute_distances([[9]], [1, 0])
        assert swapped[0] * deviation == pytest.approx(apart[::-1])


def load_split(reference, name):
    def read_table(part):
        return pd.read_csv(reference / "stylo" / f"{name}_{part}.csv", index_col=0, na_filter=False)

    table, roles = read_table("input").iloc[:, :100], read_table("split")["role"]
    train, test = (table.loc[roles.index[roles == role]] for role in ("train", "test"))
    return read_table, train, [name.split("_")[0] for name in train.index], test


@pytest.mark.reference
@pytest.mark.parametrize("name", ["galbraith", "lee"])
@pytest.mark.parametrize("threshold", [0, 0.5, 1, 2, 3])
def test_centroids_and_posteriors_equal_pamr(reference, name, threshold):
    read_table, train, authors, test = load_split(reference, name)
    model = ShrunkenCentroids(threshold).fit(train.to_numpy(), authors)
    centroids = read_table("nsc_centroids_100").loc[threshold, model.classes_].to_numpy()
    assert pytest.approx(centroids, rel=1e-9) == model.centroids_.T
    expected = read_table("nsc_posteriors_100").loc[threshold].set_index("text")
    shares = np.unique(authors, return_counts=True)[1]
    actual = softmax(model.compute_log_likelihoods(test.to_numpy()) + np.log(shares), axis=1)
    assert actual == pytest.approx(expected.loc[test.index, model.classes_].to_numpy(), rel=1e-7)


@pytest.mark.reference
@pytest.mark.parametrize("name", ["galbraith", "lee"])
def test_delta_equals_classify_in_stylo(reference, name):
    read_table, train, authors, test = load_split(reference, name)
    expected = (
        read_table("classify_delta_100_z_train")
        .loc[test.index, train.index]
        .T.groupby(np.array(authors))
        .min()
    )
    actual = DeltaClassifier().fit(train.to_numpy(), authors).compute_distances(test.to_numpy())
    assert actual == pytest.approx(expected.T.to_numpy(), rel=1e-9)


@pytest.mark.reference
def test_latent_author_wins_for_hamilton_only_when_he_is_no_candidate(real_corpus):
    papers = [text for text in load_corpus(real_corpus("federalist")) if text.author == "Hamilton"]
    actual = run_study(select_novel_blocks(load_corpus(real_corpus("english_novels_100"))), papers)
    assert actual["Closed: over 0.9"] > 25
    assert actual["Latent of 51"] >= 49
    assert actual["Kept of 26"] == 26
