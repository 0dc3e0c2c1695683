import numpy as np
import pytest

from analysis.core.attribution import delta
from analysis.core.attribution.classification import Samples
from analysis.core.attribution.dataset import prepare_dataset
from analysis.core.attribution.ranking import fit_softmax_scale
from analysis.core.attribution.sweep import Sweep
from analysis.core.case import Case
from analysis.core.distances import DISTANCES
from corpus.text.document import create_text
from tests.analysis.core.attribution.cases import CONTEXT, KNOWN, run_attribution
from tests.support.errors import raises_code
from tests.support.synthetic import generate_text
from tests.support.texts import get_table_rows

# Short enough that settings differ in accuracy.
SHORT_TEXTS = [text.copy_excerpts([(0, 150)])[0] for text in KNOWN]


def test_every_cell_is_what_delta_reports_for_that_setting():
    grid = run_attribution(
        "tune", SHORT_TEXTS, [], distances=list(DISTANCES), features=[5, 40], folds=4
    )
    assert np.ptp(grid.tables["accuracy"].data) > 10
    for distance, cells in zip(DISTANCES, grid.tables["accuracy"].data, strict=True):
        for count, cell in zip((5, 40), cells, strict=True):
            result = run_attribution(
                "delta", SHORT_TEXTS, [], distance=distance, features=count, folds=4
            )
            assert cell == pytest.approx(100 * result.metrics["balanced_accuracy"], abs=0.06)


def test_inner_fold_shortcut_equals_refitting():
    # Manhattan distance on all the words learns nothing from the held-out fold.
    texts = [
        create_text(
            f"{a}{n}",
            generate_text(a, n, 400)
            .replace("n", " ")
            .translate({ord(c): " " for c in "bdklmprstfghwyvjqcux"}),
            a,
        )
        for a in "ABC"
        for n in range(5)
    ]
    settings = delta.Settings(distance="manhattan")
    samples = Samples.from_dataset(prepare_dataset(Case(texts), settings), settings, CONTEXT)
    sweep = Sweep(samples, [3], samples.assign_folds(5))
    (shortcut,) = sweep.run_delta(["manhattan"], CONTEXT)
    refitted = sweep.run_classifier(settings.build_classifier(), CONTEXT)
    assert (
        shortcut.inner_accuracy == pytest.approx(refitted.inner_accuracy)
        and np.ptp(shortcut.inner_accuracy) > 0
    )


def test_best_accuracy_is_biased_on_noise_and_nested_accuracy_is_not():
    best, nested = [], []
    for seed in range(5):
        noise = [
            create_text(str(n), generate_text("Ash", (seed, n), 200), "AB"[n % 2])
            for n in range(24)
        ]
        metrics = run_attribution("tune", noise, [], features=[2, 5, 10, 20, 50, 100]).metrics
        best.append(metrics["best_accuracy"])
        nested.append(metrics["nested_accuracy"])
    assert np.mean(nested) == pytest.approx(0.5, abs=0.12)
    assert np.mean(best) > np.mean(nested) + 0.08


def test_preset_runs_and_does_not_depend_on_questioned_texts():
    grid = {"methods": "delta_centroid, nsc", "distances": "eder", "features": "10, 60", "folds": 3}
    grid |= {"families": "words, characters 3", "culling": "0, 20", "open_set": False}
    result = run_attribution("tune", SHORT_TEXTS, **grid)
    assert result.preset == run_attribution("tune", SHORT_TEXTS, [], **grid).preset
    method, settings = result.preset
    first_names = [
        f.scores[0][0]
        for f in run_attribution(method, SHORT_TEXTS, open_set=False, **settings).findings
    ]
    assert first_names == [
        row["first by the best setting"] for row in get_table_rows(result.tables["robustness"])
    ]


def test_too_few_works_or_an_unknown_family_is_rejected():
    with raises_code("too_few_works"):
        run_attribution("tune", KNOWN[::6])
    with raises_code("invalid_setting", "wrods"):
        run_attribution("tune", families="wrods")


def test_softmax_scale_matches_observed_accuracy():
    scores, labels = np.tile([1.0, 0.0], (1000, 1)), np.arange(1000) % 2
    scores[labels == 1] *= -1
    scores[:200] *= -1
    assert fit_softmax_scale(scores, labels) == pytest.approx(np.log(4), abs=0.01)
