from dataclasses import replace

import numpy as np
import pytest

from analysis.core.attribution.dataset import AttributionSettings, prepare_dataset
from analysis.core.attribution.ranking import Ranking
from analysis.core.attribution.tables import build_group_errors
from analysis.core.case import Case
from tests.analysis.core.attribution.cases import KNOWN, run_attribution
from tests.support.errors import raises_code
from tests.support.texts import get_table_rows

ASH, BIRCH = ([text for text in KNOWN if text.author == name] for name in ("Ash", "Birch"))


def set_shelf(texts, shelf, **changes):
    return [replace(text, extra={"Shelf": shelf}, **changes) for text in texts]


def test_group_error_percentages_match_hand_count():
    known = set_shelf(ASH[:2], "a") + set_shelf(ASH[2:3], "b") + set_shelf(BIRCH[:1], "a")
    ranking = Ranking("", np.zeros((0, 2)))
    ranking.text_indices = np.array([0, 0, 1, 1, 3])
    ranking.predicted_labels = np.array([0, 1, 0, 0, 0])
    table = build_group_errors(
        prepare_dataset(Case(known), AttributionSettings()), ranking, "shelf"
    )
    assert table.columns[2:] == ["works", "tested", "% wrong", "% Ash first", "% Birch first"]
    assert table.data == [
        ["Ash", "a", 2, 4, 25, None, 25],
        ["Ash", "b", 1, 0, None, None, None],
        ["Birch", "a", 1, 1, 100, 100, None],
    ]


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("ridge", {}),
        ("delta", {"features": 50}),
        ("logistic", {"features": 50, "sampling": "consecutive", "sample_size": 1000}),
    ],
)
def test_errors_are_in_the_mislabelled_group(method, settings):
    known = set_shelf(ASH + BIRCH[1:], "correct") + set_shelf(
        BIRCH[:1], "mislabelled", authors=("Ash",)
    )
    result = run_attribution(method, known, [], errors_by="shelf", **settings)
    rows = {
        (row["true author"], row["value"]): row
        for row in get_table_rows(result.tables["errors_by"])
    }
    assert [row["works"] for row in rows.values()] == [6, 1, 5]
    assert rows["Ash", "correct"]["% wrong"] == 0
    assert rows["Ash", "mislabelled"]["% Birch first"] == 100
    assert sum(row["tested"] for row in rows.values()) == np.sum(result.tables["confusion"].data)


@pytest.mark.parametrize(
    ("method", "settings", "code"),
    [
        ("ridge", {"errors_by": "shelf"}, "invalid_filter"),
        ("delta", {"errors_by": "genre", "composite": True}, "invalid_setting"),
        ("tune", {"errors_by": "genre"}, "invalid_setting"),
    ],
)
def test_invalid_errors_by_is_rejected(method, settings, code):
    with raises_code(code):
        run_attribution(method, **settings)
