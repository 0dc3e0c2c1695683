from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from analysis.core.dating.chronology import build_chronology
from analysis.core.dating.factorial import compute_anova, split_samples
from tests.analysis.core.dating.cases import create_work, run_dating
from tests.support.errors import raises_code
from tests.support.texts import get_table_rows

FAST_SETTINGS = {"families": "lexical, entropic", "folds": 3, "pruning_folds": 3, "leaf_size": 2}


def create_works(author, genre="tale", **metadata):
    return [
        create_work(y, 200, author, genre, genre=genre, **metadata) for y in range(1800, 1900, 10)
    ]


def test_unbalanced_anova_matches_statsmodels():
    cells = pd.DataFrame(product("xyz", "pq", "uvw", "st"), columns=list("abcd")).drop([0, 7, 20])
    cells["y"] = np.random.default_rng(0).normal(size=len(cells)) + (cells.a == "x")
    expected = anova_lm(ols("y ~ (a + b + c + d) ** 2", cells).fit(), typ=2)
    effects = compute_anova({name: cells[name].tolist() for name in "abcd"}, cells.y.to_numpy())
    assert len(effects) == len(expected) == 11
    for effect in effects[:-1]:
        actual = effect.sum_of_squares, effect.df, effect.f, effect.p_value
        assert actual == pytest.approx(expected.loc[":".join(effect.term)].tolist())


def test_study_warns_of_inestimable_term():
    result = run_dating(
        create_works("Ash") + create_works("Ash", "letter") + create_works("Elm"),
        method="study",
        **FAST_SETTINGS,
    )
    assert result.metrics["cells"] == 3 * 2 * 2
    assert "cannot estimate author × genre." in result.warnings[0]
    df = {
        row["term"]: row["degrees_of_freedom"] for row in get_table_rows(result.tables["anova_mse"])
    }
    assert (df["author × genre"], df["author × family"], df["residual"]) == (0, 1, 2)


def test_study_rejects_design_without_residual_df():
    with raises_code("too_few_cells"):
        run_dating(create_works("Ash"), method="study", **FAST_SETTINGS)


def test_study_rejects_too_few_years():
    with raises_code("too_few_years"):
        run_dating(
            create_works("Ash")[:3] + create_works("Elm")[:3], method="study", **FAST_SETTINGS
        )


def test_factor_accepts_metadata_column():
    known = [
        replace(text, name=f"{text.name} {state}", extra={"State": state})
        for text in create_works("Ash") + create_works("Elm")
        for state in ("draft", "print")
    ]
    cells = get_table_rows(
        run_dating(known, method="study", factor="state", **FAST_SETTINGS).tables["cells"]
    )
    assert [cell["state"] for cell in cells[:4]] == ["draft", "draft", "print", "print"]
    with raises_code("unknown_column", "order", "aggregation, tree, state"):
        run_dating(known, method="study", factor="order", **FAST_SETTINGS)


def test_samples_of_one_work_share_fold():
    samples = split_samples(
        [create_work(1830, 3000), create_work(1840, 3000), create_work(1850, 150)], 100, 4
    )
    assert [sample.words for sample in samples] == [100] * 8 + [150]
    assert build_chronology(samples).assign_folds(10).tolist() == [0] * 4 + [1] * 4 + [2]


def test_study_rejects_long_run_time_before_loading_texts():
    known = [
        replace(t, words=10**6, content=None) for t in create_works("Ash") + create_works("Elm")
    ]
    # 4,000 samples: 400 s to parse 4 million words, 40 s to measure them and 161 s for the trees.
    with raises_code("limit_exceeded", "syntactic", "minutes=11"):
        run_dating(known, method="study", samples=200, folds=10)
