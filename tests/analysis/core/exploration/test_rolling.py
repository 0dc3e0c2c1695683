from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.case import Case
from analysis.core.exploration.collaboration import label_clusters
from analysis.core.exploration.rolling import MAX_WINDOWS, compute_window_spans, find_decided_slices
from analysis.core.method import find_method
from corpus.text.document import create_text
from corpus.text.structure import Division, Structure
from tests.support.errors import raises_code
from tests.support.synthetic import build_small_corpus, generate_text
from tests.support.texts import get_table_rows

KNOWN = [text for text in build_small_corpus() if text.author]


def create_joint_text(*authors):
    return create_text(
        "joint",
        " ".join(generate_text(author, n, 5000) for n, author in enumerate(authors)),
        work=99,
    )


def run_rolling(case, **settings):
    return find_method("explore", "rolling").run(case, **{"window": 1000, "step": 250} | settings)


@cache
def run_three_authors():
    return run_rolling(Case(KNOWN, [create_joint_text("Ash", "Birch", "Willow")]))


def test_rolling_names_candidates_and_not_the_outsider():
    first, second, *rest = get_table_rows(run_three_authors().tables["stretches"])
    assert (first["answer"], second["answer"]) == ("Ash", "Birch")
    assert {stretch["answer"] for stretch in rest} <= {"none of these", "inconclusive"}
    assert run_three_authors().findings[0].values["boundaries"][:2] == pytest.approx(
        [5000, 10_000], abs=250
    )


def test_window_across_two_candidates_is_not_rejected():
    (finding,) = run_rolling(Case(KNOWN[:12], [create_joint_text("Ash", "Birch", "Ash")])).findings
    assert "none of these" not in finding.values["shares"]
    assert finding.values["boundaries"] == pytest.approx([5000, 10_000], abs=250)


def test_every_window_links_to_its_passage():
    windows = get_table_rows(run_three_authors().tables["windows_1"])
    assert [(w["work"], w["start"], w["stop"]) for w in windows] == [
        (99, start, start + 1000) for start in range(0, 14_001, 250)
    ]


def test_single_author_text_has_no_boundary():
    (finding,) = run_rolling(Case(KNOWN, [create_joint_text("Ash", "Ash")])).findings
    assert finding.values["boundaries"] == [] and finding.values["shares"]["Ash"] > 0.5


def test_one_candidate_needs_a_background_who_is_never_named():
    case = Case(KNOWN[:6], [create_joint_text("Ash", "Birch")])
    with raises_code("too_few_authors"):
        run_rolling(case)
    stretches = get_table_rows(run_rolling(replace(case, background=KNOWN[6:])).tables["stretches"])
    assert [stretch["answer"] for stretch in stretches] == ["Ash", "none of these"]


def test_a_text_shorter_than_a_window_is_one_window():
    result = run_rolling(Case(KNOWN[:12], [create_text("note", "The end.")]))
    assert result.findings[0].values["shares"] == {"inconclusive": 1}


def test_rolling_rejects_long_step_and_missing_text():
    with raises_code("invalid_setting"):
        run_rolling(Case(KNOWN, [create_joint_text("Ash")]), step=2000)
    with raises_code("no_running_text", "blank.txt"):
        run_rolling(Case(KNOWN, [create_text("blank.txt", "")]))
    with raises_code("no_questioned_works"):
        run_rolling(Case(KNOWN))


@given(st.integers(1, 10**6), st.integers(1100, 5000), st.integers(10, 1100))
def test_windows_cover_the_text(word_count, size, step):
    spans = compute_window_spans(word_count, size, step)
    assert (spans[0][0], spans[-1][1]) == (0, word_count) and len(spans) <= MAX_WINDOWS
    assert all(a[0] < b[0] <= a[1] for a, b in pairwise(spans))


def test_a_stretch_as_short_as_a_scene_is_found_with_its_probability():
    parts = [("Ash", 4000), ("Birch", 750), ("Ash", 4000)]
    words = " ".join(generate_text(author, n, count) for n, (author, count) in enumerate(parts))
    rows = get_table_rows(
        run_rolling(Case(KNOWN, [create_text("play", words)])).tables["stretches"]
    )
    (scene,) = (row for row in rows if row["answer"] == "Birch")
    assert (scene["start"], scene["stop"]) == pytest.approx((4000, 4750), abs=250)
    assert 0.75 <= scene["probability"] < 1


def test_each_division_gets_one_answer():
    text = create_joint_text("Ash", "Ash", "Birch")
    starts = [text.content.get_tokens().get_character_span(n, n + 1)[0] for n in (0, 5000, 10_000)]
    spans = pairwise([*starts, len(text.content.get_text())])
    scenes = tuple(Division(*span, "scene", str(n)) for n, span in enumerate(spans, start=1))
    case = Case(KNOWN, [replace(text, content=replace(text.content, structure=Structure(scenes)))])
    rows = get_table_rows(run_rolling(case, division="Scene").tables["stretches"])
    assert [(row["division"], row["start"], row["answer"]) for row in rows] == [
        ("scene 1", 0, "Ash"),
        ("scene 2", 5000, "Ash"),
        ("scene 3", 10_000, "Birch"),
    ]
    with raises_code("invalid_setting", "Choose scene"):
        run_rolling(case, division="chapter")


def test_a_single_cluster_keeps_its_calibrated_probabilities():
    # Each candidate's likelihood is 2p + 0.03 × 0.2, at a prior of 1/4; the unlisted's is 0.2.
    expected = np.array([1.406, 0.206, 0.4]) / 2.012
    actual = label_clusters(np.array([[0.7, 0.1]]), np.zeros((1, 1)), [], 0.5)
    assert actual[0] == pytest.approx(expected)
    assert label_clusters(np.array([[0.7, 0.1]]), np.zeros((1, 1)), [], 0)[0, -1] == 0


def test_a_joint_catalogue_entry_decides_a_weak_cluster_but_not_a_clear_one():
    def get_second_author_probability(probabilities, catalogued):
        means = np.array([[0], [2.5]])
        return label_clusters(np.array([[0.95, 0.001], probabilities]), means, catalogued, 0.5)[
            1, 1
        ]

    assert get_second_author_probability([0.3, 0.1], []) < 0.5
    assert get_second_author_probability([0.3, 0.1], [0, 1]) > 0.75
    assert get_second_author_probability([0.95, 0.001], [0, 1]) < 0.5


def test_a_stretch_loses_its_less_probable_end_until_its_mean_has_a_verdict():
    leaders = np.array([0, 0, 0, 0, 1, 1, 1])
    margins = np.array([-0.1, 0.03, -0.01, 0.03, 0.2, -0.05, -0.2])
    assert find_decided_slices(leaders, margins).tolist() == [0, 1, 1, 1, 1, 1, 0]


def test_a_known_copy_of_the_questioned_text_is_rejected():
    copy = create_text("copy", KNOWN[0].content.get_text())
    with raises_code("training_leak", KNOWN[0].name):
        run_rolling(Case(KNOWN[:12], [copy]))


def test_other_parts_of_a_questioned_work_do_not_train():
    first, second = (replace(text, work=99, part=f"act {n}") for n, text in enumerate(KNOWN[:2]))
    with raises_code("too_few_authors"):  # the other act is all that is known of its author
        run_rolling(Case([second, *KNOWN[6:12]], [first]))
