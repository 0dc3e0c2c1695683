import json
from dataclasses import replace

import numpy as np
import pytest

from analysis.core.case import Case
from analysis.core.dating.chronology import build_chronology
from analysis.core.dating.pipeline import format_summary
from analysis.core.dating.validation import Errors
from analysis.core.method import find_method
from corpus.text.document import create_text
from tests.analysis.core.dating.cases import (
    create_dated_works,
    create_work,
    predict_date,
    run_dating,
)
from tests.support.corpora import load_corpus
from tests.support.errors import raises_code
from tests.support.synthetic import generate_text
from tests.support.texts import get_table_rows


def test_intervals_cover_ninety_percent_of_unseen_works():
    questioned = [
        create_work(year, title=f"new {n}") for year in range(1840, 1860) for n in range(5)
    ]
    result = run_dating(create_dated_works(), questioned)
    assert result.metrics["questioned_error"] < 3
    assert 0.8 <= result.metrics["questioned_coverage"] <= 1
    assert (
        np.median(
            [(f.values["latest"] or 1900) - (f.values["earliest"] or 1800) for f in result.findings]
        )
        < 14
    )


def test_recorded_date_affects_only_reported_error():
    text = create_work(1850, title="new")
    correct, incorrect, undated = (
        predict_date(create_dated_works(), replace(text, date=d))
        for d in (text.date, (1700, 1710), None)
    )
    assert incorrect.pop("error") == pytest.approx(incorrect["year"] - 1710)
    assert correct.pop("error") == pytest.approx(abs(correct["year"] - 1850))
    assert correct == incorrect == undated


def test_shuffled_dates_rarely_show_skill_and_give_full_range():
    questioned, datable_count = create_work(1850, title="new"), 0
    for seed in range(10):
        years = np.random.default_rng(seed).permutation(range(1830, 1870)).tolist()
        shuffled = [
            replace(t, date=(y, y)) for t, y in zip(create_dated_works(), years, strict=True)
        ]
        values = predict_date(shuffled, questioned)
        datable_count += values["datable"]
        if not values["datable"]:
            assert (values["earliest"], values["year"], values["latest"]) == (1830, 1849.5, 1869)
    assert datable_count <= 1


def test_within_year_similarity_does_not_count_as_skill():
    years = np.random.default_rng(0).permutation(range(1830, 1870, 4)).tolist()
    known = [
        create_work(y, 500, title=str(n), style_year=m)
        for y, m in zip(years, range(1830, 1870, 4), strict=True)
        for n in range(8)
    ]
    assert not run_dating(known).metrics["datable"]


def test_author_identity_does_not_date_pooled_works():
    authors = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Oak"]
    known = [
        create_work(1800 + 10 * a + n, 500, name, style_year=1850)
        for a, name in enumerate(authors)
        for n in range(5)
    ]
    result = run_dating(known)
    assert not result.metrics["datable"]
    assert "whole authors held out" in result.summary


@pytest.mark.parametrize("method", ["drift", "guide", "elastic_net"])
def test_text_outside_training_range_has_open_interval(method):
    questioned = [create_work(1815), create_work(1885)]
    early, late = (
        f.values for f in run_dating(create_dated_works(), questioned, method, folds=5).findings
    )
    assert early["earliest"] is None and late["latest"] is None


def test_finding_has_probabilities_that_agree_with_its_interval():
    questioned = [create_work(year, title="new") for year in (1827, 1850)]
    result = run_dating(create_dated_works(), questioned)
    early, middle = (finding.values for finding in result.findings)
    for values in (early, middle):
        outside = values["probability_before"] + values["probability_after"]
        assert outside + sum(values["year_probabilities"].values()) == pytest.approx(1, abs=0.005)
    assert early["earliest"] is None and early["probability_before"] > 0.3
    interval = range(middle["earliest"], middle["latest"] + 1)
    assert 0.85 < sum(middle["year_probabilities"][str(year)] for year in interval) < 0.95
    bars = get_table_rows(result.tables["year_bars"])
    assert middle["year_probabilities"] == {
        str(bar["year"]): bar["probability"] for bar in bars if bar["text"] == questioned[1].name
    }


def test_summary_does_not_deny_a_lead_that_is_not_significant():
    known = create_dated_works()
    errors = Errors(4.3, 5.0, 1, 1, 1)
    summary = format_summary(known, build_chronology(known), errors, 0.014, [])
    assert "lead over guessing could be chance, as p is above 0.01" in summary


def test_short_text_has_wider_interval():
    short, long = run_dating(
        create_dated_works(4000), [create_work(1850, w, title="new") for w in (250, 4000)]
    ).findings
    assert short.values["latest"] - short.values["earliest"] > 1.5 * (
        long.values["latest"] - long.values["earliest"]
    )


def test_text_by_other_author_is_not_datable():
    anonymous = create_text("Stranger.txt", generate_text("Willow", "tale"), language="en")
    for text, reason in (
        (anonymous, "unlike"),
        (create_work(1850, author="Birch"), "other_author"),
    ):
        values = predict_date(create_dated_works(), text)
        assert (values["datable"], values["reason"]) == (False, reason)
        assert values["earliest"] is values["latest"] is None


def test_other_genre_widens_interval():
    tales = [replace(text, genre="tale") for text in create_dated_works()]
    same, other = (
        predict_date(tales, create_work(1850, title="new", genre=g)) for g in ("Tale", "letter")
    )
    assert (same["reason"], other["reason"]) == (None, "other_genre")
    assert other["earliest"] < same["earliest"] and other["latest"] > same["latest"]


@pytest.mark.parametrize("content", ["", "The door."])
def test_text_below_min_words_is_not_datable(content):
    values = predict_date(create_dated_works(), create_text("Scrap.txt", content))
    assert (values["datable"], values["reason"]) == (False, "too_short")


def test_imprecise_dates_are_trained_on_but_not_scored():
    imprecise = [
        replace(t, date=(1830, None)) if n % 3 == 1 else t
        for n, t in enumerate(create_dated_works())
    ]
    result = run_dating(imprecise)
    assert result.metrics["mean_absolute_error"] < 3
    assert len(result.tables["held_out"].data) == 27
    assert "open or wide" in result.warnings[0]


def test_date_ranges_widen_interval():
    ranged = [replace(t, date=(t.date[0] - 5, t.date[0] + 5)) for t in create_dated_works()]
    exact, widened = (
        predict_date(known, create_work(1850, title="new"))
        for known in (create_dated_works(), ranged)
    )
    assert widened["year"] == exact["year"]
    assert widened["earliest"] < exact["earliest"] and widened["latest"] > exact["latest"]


def test_negative_years_are_formatted_as_bce():
    ancient = [replace(t, date=(t.date[0] - 2230,) * 2) for t in create_dated_works()]
    finding = run_dating(ancient, [create_work(1850, title="new", date=None)]).findings[0]
    assert finding.values["year"] == pytest.approx(-380, abs=5)
    assert "BCE" in finding.sentence


@pytest.mark.parametrize(
    ("known", "code"),
    [
        ((), "no_dated_works"),
        (create_dated_works()[:3], "too_few_years"),
        ([replace(t, group="one") for t in create_dated_works()], "too_few_years"),
    ],
)
def test_dating_rejects_too_few_years(known, code):
    with raises_code(code):
        run_dating(known)


@pytest.mark.parametrize("method", ["drift", "guide", "cart", "linear", "elastic_net", "forest"])
def test_minimal_unbalanced_case_gives_finite_json_values(method):
    known = [*create_dated_works()[:3], create_work(1860, author="Birch")]
    settings = {"trees": 5} if method == "forest" else {}
    result = run_dating(known, [create_work(1850, title="new")], method, **settings)
    assert not result.findings[0].values["datable"]
    json.dumps([result.metrics, result.findings[0].values], allow_nan=False)


def test_sequence_and_precedence_follow_estimated_years():
    questioned = [create_work(y, title="new") for y in (1860, 1840, 1850)] + [
        create_work(1850, title="twin")
    ]
    result = run_dating(create_dated_works(), questioned)
    names = [row["text"] for row in get_table_rows(result.tables["sequence"])]
    assert "1840" in names[0] and "1860" in names[-1]
    probabilities = result.tables["precedence"].data
    assert probabilities + probabilities.T == pytest.approx(np.ones((4, 4)))
    assert probabilities[0, 3] == 0.99 and 0.5 <= probabilities[1, 2] < probabilities[0, 3]


def test_change_point_is_detected_for_step_but_not_drift():
    assert "change_points" not in run_dating(create_dated_works()).tables
    stepped = [
        create_work(year, style_year=1835 if year < 1845 else 1865) for year in range(1830, 1870)
    ]
    change_points = get_table_rows(run_dating(stepped).tables["change_points"])
    assert [(row["last_year_before"], row["first_year_after"]) for row in change_points] == [
        (1844, 1845)
    ]


def test_stationary_genre_does_not_predict_drifting_genre():
    letters = [
        create_work(year, title="letter", style_year=1850, genre="letter")
        for year in range(1830, 1870)
    ]
    result = run_dating([*letters, *(replace(text, genre="poem") for text in create_dated_works())])
    errors = {
        (r["trained_on"], r["tested_on"]): r["error"]
        for r in get_table_rows(result.tables["genres"])
    }
    assert errors["poem", "poem"] < 3 and errors["letter", "poem"] > 7


def test_aggregation_table_reports_lower_error():
    notes = [
        create_work(year, 150, title=str(n)) for year in range(1830, 1870, 2) for n in range(8)
    ]
    single, joined = get_table_rows(run_dating(notes, aggregate="year").tables["aggregation"])
    assert (single["number"], joined["number"], joined["median_words"]) == (160, 20, 1200)
    assert single["error"] == run_dating(notes).metrics["mean_absolute_error"]
    assert joined["error"] < single["error"]


def test_guide_reports_categorical_rules_and_paths():
    known = [
        create_work(year, 300, style_year=1850, extra={"Paper": "laid" if year < 1850 else "wove"})
        for year in (*range(1830, 1840), *range(1858, 1870))
    ]
    result = run_dating(
        known,
        [create_work(1835, 300, title="new", extra={"Paper": "laid"})],
        "guide",
        categories="paper",
        features=5,
        leaf_size=8,
    )
    assert [(r["rule"], r["year"]) for r in get_table_rows(result.tables["rules"])] == [
        ("If paper is laid", 1834.5),
        ("If paper is not laid", 1863.5),
    ]
    assert result.findings[0].values["path"] == ["paper is laid"]
    with raises_code("unknown_column", "column date"):
        run_dating(known, method="guide", categories="date")


def test_regression_with_markers_reports_dictionary_coverage():
    settings = {"markers": "phonetic", "sampling": "consecutive", "sample_size": 1000, "folds": 4}
    result = run_dating(create_dated_works(), [create_work(1850, title="new")], "cart", **settings)
    assert 50 < result.metrics["cmudict_coverage"] < 100


@pytest.mark.reference
def test_shakespeare_error_is_below_two_years(real_corpus):
    plays = [text for text in load_corpus(real_corpus("shakespeare")) if text.author]
    metrics = find_method("date").run(Case(plays), folds=50).metrics
    assert metrics["datable"] and metrics["mean_absolute_error"] < 2


@pytest.mark.reference
def test_default_guide_grows_a_tree_for_shakespeare(real_corpus):
    plays = [text for text in load_corpus(real_corpus("shakespeare")) if text.author]
    result = find_method("date", "guide").run(Case(plays))
    assert result.metrics["datable"] and "The tree" in [chart.title for chart in result.charts]


def test_a_far_shorter_text_is_unusual_unless_its_genre_is_recorded():
    tales = [replace(text, genre="tale") for text in create_dated_works(4000)]
    notes = [create_work(1850, 190, title=genre or "new", genre=genre) for genre in ("", "tale")]
    reasons = {f.text.genre: f.values["reason"] for f in run_dating(tales, notes).findings}
    assert reasons == {"": "unusual", "tale": None}
