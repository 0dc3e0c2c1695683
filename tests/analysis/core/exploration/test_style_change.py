from dataclasses import replace

import numpy as np
import pytest

from analysis.core.case import Case
from analysis.core.exploration.segmentation import find_change_points, merge_segments
from analysis.core.method import find_method
from corpus.text.document import create_text
from tests.support.errors import raises_code
from tests.support.synthetic import generate_text
from tests.support.texts import get_table_rows

BACKGROUND = [
    create_text(f"{author} {index}", generate_text(author, index, 4000), author)
    for author in ("Cedar", "Elm", "Fir", "Oak", "Pine", "Yew")
    for index in range(2)
]


def find_segments(authors, background=()):
    words = " ".join(generate_text(author, n, 4000) for n, author in enumerate(authors))
    case = Case(questioned=[create_text("joint", words)], background=background)
    return get_table_rows(find_method("explore", "style_change").run(case).tables["segments"])


@pytest.mark.parametrize("background", [(), BACKGROUND], ids=["alone", "background"])
def test_a_returning_author_returns_to_the_same_cluster(background):
    rows = find_segments(["Ash", "Birch", "Ash"], background)
    assert [row["cluster"] for row in rows] == [1, 2, 1]
    assert [row["end_word"] for row in rows] == pytest.approx([4000, 8000, 12_000], abs=250)


@pytest.mark.parametrize("background", [(), BACKGROUND], ids=["alone", "background"])
def test_three_works_by_one_author_are_one_row(background):
    assert find_segments(["Ash"] * 3, background) == [
        {"file": "joint", "start_word": 0, "end_word": 12_000, "cluster": 1}
    ]


@pytest.mark.parametrize(
    "words", ["The end.", "the " * 4000, " ".join(map(str, range(4000))) + " a"]
)
def test_short_and_degenerate_texts_are_one_row(words):
    result = find_method("explore", "style_change").run(Case([create_text("note", words)]))
    assert len(result.tables["segments"].data) == 1


def test_a_small_background_and_an_empty_text_are_rejected():
    with raises_code("too_few_authors"):
        find_segments(["Ash"], BACKGROUND[:4])
    with raises_code("no_running_text"):
        find_segments([])


def test_change_points_follow_steps_and_ignore_noise():
    rng = np.random.default_rng(0)
    noise, shift = rng.normal(size=(60, 400)), rng.normal(size=400)
    assert find_change_points(noise @ noise.T) == []
    rows = noise + np.outer(np.repeat([-0.3, 0.6, -0.3], 20), shift)
    assert find_change_points(rows @ rows.T) == [20, 40]


def test_merged_distances_omit_the_diagonal():
    # Off the diagonal, the mean products are 0 and 2 within the segments, and 0.75 between them.
    points = np.array([0.0, 1, 1, 2])

    def compute_distances(means, inverse_sizes):
        return means[0].diagonal()[:, None] + means[0].diagonal() - 2 * means[0]

    kernels, segments = [np.outer(points, points)], np.array([0, 0, 1, 1])
    labels, distance = merge_segments(kernels, segments, compute_distances)
    assert (labels.tolist(), distance) == ([0, 0, 0, 0], 0.5)


def test_texts_that_are_too_short_do_not_count_as_uniform():
    texts = [create_text(f"{n}", generate_text("Ash", n, n)) for n in (2900, 4000)]
    result = find_method("explore", "style_change").run(Case(texts))
    assert "0 of 1 text." in result.summary
    assert [row["style"] for row in get_table_rows(result.tables["bars"])] == [
        "too short to test",
        "style 1",
    ]


def test_a_background_does_not_hide_the_change_in_a_short_text():
    words = f"{generate_text('Ash', 0, 2000)} {generate_text('Birch', 1, 2000)}"
    case = Case(questioned=[create_text("joint", words)], background=BACKGROUND)
    (finding,) = find_method("explore", "style_change").run(case).findings
    assert finding.values["boundaries"] == [2000]


@pytest.mark.parametrize(
    ("second_author", "background", "expected"),
    [
        ("Birch", (), "inconclusive"),
        ("Birch", BACKGROUND, "possibly joint"),
        ("Ash", (), "no change"),
        ("Ash", BACKGROUND, "no change"),
    ],
)
def test_only_a_background_suggests_another_author(second_author, background, expected):
    words = f"{generate_text('Ash', 0, 4000)} {generate_text(second_author, 1, 4000)}"
    case = Case([create_text("book", words), create_text("note", "The end.")], [], background)
    result = find_method("explore", "style_change").run(case)
    assert [finding.verdict for finding in result.findings] == [expected, "too short"]
    assert ("reason" in result.findings[0].values) == (expected == "inconclusive")
    assert ("may be joint" in result.summary) == (expected == "possibly joint")


def test_a_background_in_another_language_is_rejected():
    text = create_text("roman", generate_text("Ash", 0, 4000), language="fr")
    case = Case([text], background=[replace(work, language="en") for work in BACKGROUND])
    with raises_code("language_mismatch"):
        find_method("explore", "style_change").run(case)
