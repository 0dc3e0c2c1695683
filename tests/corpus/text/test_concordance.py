from dataclasses import astuple, replace
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.text import batches
from corpus.text.concordance import SearchIndex
from corpus.text.document import InMemoryContent, create_text
from corpus.text.query import needs_annotation, parse_query
from corpus.text.words import WordRule
from tests.support.errors import raises_code
from tests.support.texts import create_counts_only_text

TEXTS = [
    create_text(name, text, author, work=work, date=date, language="en")
    for work, name, author, date, text in [
        (1, "a", "Ash", (1847, 1847), "She went to the\nsea. The sea was well-known; she walked."),
        (2, "b", "Birch", (1850, 1852), "He didn’t go to the house. Walking is slow!"),
        (3, "c", None, None, "They are going to town."),
    ]
]


def search_texts(texts, query, offset=0, limit=50, is_annotated=lambda content: True):
    index = SearchIndex(texts, is_annotated if needs_annotation(query) else None)
    return index.search(query, offset, limit)


def find_matches(query, texts=TEXTS):
    return [line.match for line in search_texts(texts, query).lines]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("THE", ["the", "The", "the"]),
        ("the sea", ["the sea", "The sea"]),
        ("sea the", []),
        ("sea. the", ["sea. The"]),
        ("walk*", ["walked", "Walking"]),
        ("*ing", ["Walking", "going"]),
        ("to * sea", ["to the sea"]),
        ("didn't", ["didn’t"]),
        ("well-known", ["well-known"]),
        ("* !", ["slow!"]),
        ("(", []),
        ("lemma:go", ["went", "go", "going"]),
        ("lemma:go to the pos:noun", ["went to the sea", "go to the house"]),
        ("lemma:do lemma:not", ["didn’t"]),
        ("lemma:go lemma:to lemma:the pos:noun", ["went to the sea", "go to the house"]),
        ("didn’t tag:VB*", ["didn’t go"]),
        ("pos:PRON tag:VBD", ["She went", "she walked", "He did"]),
        ("lemma:town . the", []),
    ],
)
def test_query_returns_expected_matches(query, expected):
    assert find_matches(query) == expected


def test_line_has_context_and_position():
    (line,) = search_texts(TEXTS, "house").lines
    assert astuple(line) == (2, "b", "He didn’t go to the ", "house", ". Walking is slow!", 5)


def test_context_ends_at_word_boundaries():
    (line,) = search_texts([create_text("t", "seventy " * 50 + "x" + " seventy" * 50)], "x").lines
    assert (line.left, line.right) == ("seventy " * 7, " seventy" * 7)


def test_counts_and_rates_cover_all_pages():
    result = search_texts(TEXTS, "the", limit=1)
    assert (result.total, len(result.lines)) == (3, 1)
    assert [astuple(rate) for rate in result.by_author] == [
        ("Ash", 2, 12, 2e6 / 12),
        ("Birch", 1, 9, 1e6 / 9),
        ("(anonymous)", 0, 5, 0),
    ]
    assert [(row.label, row.hits) for row in result.by_date] == [
        ("1847", 2),
        ("1851", 1),
        ("(undated)", 0),
    ]


@given(st.integers(0, 30), st.integers(0, 30))
def test_page_is_slice_of_all_lines(offset, limit):
    assert (
        search_texts(TEXTS, "*", offset, limit).lines
        == search_texts(TEXTS, "*").lines[offset:][:limit]
    )


@given(
    st.lists(st.text("abA", min_size=1, max_size=4)),
    st.lists(st.text("ab*", min_size=1, max_size=5), min_size=1, max_size=3),
)
def test_phrase_search_matches_fnmatch(words, patterns):
    windows = [
        words[start : start + len(patterns)] for start in range(len(words) - len(patterns) + 1)
    ]
    expected = [
        " ".join(window)
        for window in windows
        if all(map(fnmatchcase, map(str.lower, window), patterns, strict=True))
    ]
    assert find_matches(" ".join(patterns), [create_text("t", " ".join(words))]) == expected[:50]


@pytest.mark.parametrize("query", [". he", ". pos:PRON", "pos:PUNCT he", "lemma:. pos:PRON"])
def test_match_does_not_continue_into_next_text(query):
    assert find_matches(query) == []


@pytest.mark.parametrize("query", ["*", "to the", "lemma:go to", "pos:* pos:*"])
def test_batch_size_does_not_affect_result(query, monkeypatch):
    expected = search_texts(TEXTS, query, offset=1, limit=25)
    monkeypatch.setattr(batches, "_BATCH_WORDS", 1)
    assert search_texts(TEXTS, query, offset=1, limit=25) == expected


def test_only_latin_texts_match_in_normalised_spelling():
    texts = [create_text(code, "vel", language=code, rule=WordRule()) for code in ("la", "en")]
    assert [line.name for line in search_texts(texts, "uel").lines] == ["la"]


def test_later_query_reads_only_texts_of_its_page():
    opened_names = []

    def open_contents(texts):
        opened_names.extend(text.name for text in texts)
        return [text.content for text in texts]

    index = SearchIndex(TEXTS, open_contents=open_contents)
    index.search("the")
    opened_names.clear()
    assert (index.search("to", offset=1, limit=1).total, opened_names) == (3, ["b"])


def test_query_uses_word_rule_of_each_text():
    content = InMemoryContent("l’homme", rule=WordRule(split_apostrophes=True))
    assert find_matches("l'homme", [replace(TEXTS[0], content=content)]) == ["l’homme"]


def test_unsearchable_texts_are_counted_and_excluded_from_rates():
    result = search_texts(
        TEXTS, "lemma:go", is_annotated=lambda content: content is TEXTS[0].content
    )
    assert (result.total, result.searched, result.unannotated) == (1, 1, 2)
    assert [rate.label for rate in result.by_author] == ["Ash"]
    assert search_texts(TEXTS, "lemma:go", is_annotated=lambda content: False).unannotated == 3
    assert search_texts([create_counts_only_text(TEXTS[0]), TEXTS[1]], "the").counts_only == 1


@pytest.mark.parametrize(
    ("query", "code", "value"),
    [
        (" ", "invalid_query", "empty"),
        ("lema:go", "invalid_query", "'lema:go'"),
        ("lemma:", "invalid_query", "'lemma:'"),
        ("pos:NN", "invalid_query", "'pos:NN'"),
        ("in 1847", "invalid_query", "'1847'"),
        ("a " * 200, "limit_exceeded", "400"),
    ],
)
def test_search_rejects_invalid_query(query, code, value):
    with raises_code(code, value):
        search_texts(TEXTS, query)


@pytest.mark.parametrize("marks", ['""', "“”", "‘’", "„“", "«»", "''"])
def test_enclosing_quotation_marks_are_ignored(marks):
    assert parse_query(f" {marks[0]}it isn't so{marks[1]} ") == parse_query("it isn't so")


def test_quotation_marks_within_a_phrase_are_searched():
    assert [term.layer for term in parse_query('"no" said "he"')].count("mark") == 4
