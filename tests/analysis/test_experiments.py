import pytest

from analysis.core.case import build_case, filter_texts
from corpus.text.document import create_text
from tests.support.errors import raises_code

TEXTS = [
    create_text("a", "x", "Ash", date=(1850, 1850), genre="tale", extra={"Edition": "First"}),
    create_text("b", "x", "Birch", date=(1860, 1875), genre="letter"),
    create_text("c", "x", "Birch", title="What? [sic]"),
    create_text("d", "x", authors=("Ash", "Birch"), status="joint", date=(1855, 1855)),
    create_text("e", "x", authors=("Ash",), status="disputed", date=(1851, 1851)),
    create_text("f", "x"),
]


def join_names(texts):
    return "".join(text.name for text in texts)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["Genre = TALE"], "a"),
        (["genre=tale", "genre=letter"], "ab"),
        (["author=birch", "status!=joint"], "bc"),
        (["date=1850-1860"], "ade"),
        (["date="], "cf"),
        (["edition=f*"], "a"),
        (["title=What? [sic]"], "c"),
    ],
)
def test_filter_texts_applies_conditions(conditions, expected):
    assert join_names(filter_texts(TEXTS, conditions)) == expected


@pytest.mark.parametrize(
    ("task", "selection", "known", "questioned"),
    [
        ("attribute", {}, "abc", "ef"),
        ("attribute", {"questioned": ["file=b"]}, "ac", "b"),
        ("attribute", {"candidates": ["birch"]}, "bc", "ef"),
        ("date", {}, "ab", "cf"),
        ("date", {"authors": ["Ash"]}, "a", "f"),
        ("explore", {}, "abc", "def"),
    ],
)
def test_known_texts_exclude_questioned_and_unattributed_works(task, selection, known, questioned):
    case = build_case(task, TEXTS, **selection)
    assert (join_names(case.known), join_names(case.questioned)) == (known, questioned)


@pytest.mark.parametrize(
    ("selection", "code", "values"),
    [
        ({"where": ["colour=red"]}, "invalid_filter", ["colour=red", "file", "edition"]),
        ({"questioned": ["genre=play"]}, "no_matching_works", ["genre=play"]),
        ({"candidates": ["Asch"]}, "unknown_author", ["Asch", "Ash, Birch"]),
    ],
)
def test_invalid_selection_error_lists_valid_values(selection, code, values):
    with raises_code(code, *values):
        build_case("attribute", TEXTS, **selection)


@pytest.mark.parametrize(
    ("selection", "unmatched"),
    [
        ({"questioned": ["file=e", "file=typo"]}, "file=typo"),
        ({"questioned": ["status=disputed", "status=anonymus"]}, "status=anonymus"),
        ({"where": ["author=Ash", "author=Brich"]}, "author=Brich"),
        ({"where": ["file!=typo"]}, "file!=typo"),
        ({"where": ["author=Ash"], "questioned": ["file=e", "file=f"]}, "file=f"),
        ({"questioned": ["file=a", "file=b", "genre=tale"]}, "file=b"),
    ],
)
def test_condition_without_effect_is_rejected_among_valid_ones(selection, unmatched):
    with raises_code("unmatched_filter", f": {unmatched}."):
        build_case("attribute", TEXTS, **selection)


def test_valid_status_or_already_excluded_value_is_accepted():
    where, questioned = ["author=Birch", "status!=disputed"], ["file!=a", "status=joint"]
    case = build_case("attribute", TEXTS, where, [*questioned, "status=anonymous"])
    assert join_names(case.questioned) == "d"
