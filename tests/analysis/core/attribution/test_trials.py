import numpy as np
import pytest

from analysis.core.attribution.judging import fit_model, judge
from analysis.core.attribution.model import FeatureOptions, fit_model_with_options
from analysis.core.attribution.training import RidgeTrainer
from analysis.core.attribution.trials import TRIAL_LENGTHS
from analysis.core.context import Context
from corpus.text.document import create_text
from tests.support.synthetic import AUTHORS, generate_text

AUTHOR_COUNT = 120


def create_work(author, title):
    return create_text(f"{author} {title}", generate_text(author, title, 300), author)


@pytest.mark.parametrize(("work_count", "expected_fit_count"), [(18, 3), (4, 5)])
def test_many_authors_are_tested_with_few_fits(work_count, expected_fit_count, monkeypatch):
    authors = [f"Author {index:03}" for index in range(AUTHOR_COUNT)]
    known = [create_work(author, str(index)) for author in authors for index in range(work_count)]
    masks, fit = [], RidgeTrainer.fit

    def record_fit(trainer, is_training=None):
        masks.append(is_training)
        return fit(trainer, is_training)

    monkeypatch.setattr(RidgeTrainer, "fit", record_fit)
    model = fit_model(known, Context())
    assert len(masks) == expected_fit_count
    for length in TRIAL_LENGTHS:
        trial = model.trials[length]
        assert len(set(trial.labels)) == AUTHOR_COUNT
        outsider_labels = trial.labels[trial.is_outsider]
        own_scores = trial.outsiders.score[np.arange(len(outsider_labels)), outsider_labels]
        assert np.isneginf(own_scores).all()
    (judgement,) = judge(model, [create_work(authors[7], "questioned")])
    assert judgement.nearest == authors[7]
    assert judgement.reliability["outsider_authors"] == AUTHOR_COUNT / 3


def test_misfit_keeps_its_scale_in_table_with_two_works_per_author():
    works = [create_work(author, title) for author in AUTHORS for title in "ab"]
    model = fit_model_with_options(works, Context(), [], FeatureOptions(counts_only=True))
    judgements = judge(model, [create_work(author, "questioned") for author in AUTHORS])
    assert 0.5 < np.median([judgement.misfit for judgement in judgements]) < 2
