import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.text.document import create_text
from corpus.text.health import check_health
from corpus.text.spelling import LETTER_SPELLINGS, respell_text
from corpus.text.words import DEFAULT_RULE, tokenise_text

MODERN = "Savvy Vladimir revved the queue vs. Iago's blue ion in Act iv; you'd sue Louis."


@pytest.mark.parametrize(
    ("language", "printed", "expected"),
    [
        ("la", "Jam VIRVM cælō, vel aër", "Iam UIRUM caelo, uel aer"),
        ("grc", "Ἐν ἀρχῇ ἦν ὁ λόγοϲ, καὶ δι᾽ αὐτοῦ", "Εν αρχη ην ο λογος, και δι' αυτου"),
        ("el", "καὶ πού", "καί πού"),
        ("ru", "Ёлка ещё мой", "Елка еще мой"),
        ("tr", "Işık İki", "ışık iki"),
        ("de", "daſs", "dass"),
        ("en", MODERN, MODERN),
        (
            "en",
            "VVhat ioy haue vve? Giue vs our ſelues, vnkinde Iohn, thou'rt lou'd, true and cruel",
            "What joy have we? Give us our selves, unkinde John, thou'rt lov'd, true and cruel",
        ),
        ("fr", "ie suis auec vn liure, qu'il auoit", "je suis avec un livre, qu'il avoit"),
    ],
)
def test_spelling_is_normalised_by_language(language, printed, expected):
    assert create_text("a", printed, language=language).content.get_text() == expected


@given(st.text("aeuvijVIİæ ſσςὰἦё'.\n", max_size=40), st.sampled_from([*LETTER_SPELLINGS, "en"]))
def test_respelling_keeps_every_token(text, spelling):
    respelt = tokenise_text(respell_text(text, spelling))
    assert respelt.is_word.tolist() == tokenise_text(text).is_word.tolist()


@pytest.mark.parametrize(("authors", "expected_count"), [("AABB", 2), ("ABAB", 0)])
def test_health_check_reports_conventions_that_follow_authors(authors, expected_count):
    passages = ["arma virumque cano — "] * 2 + ["arma uirumque cano -- "] * 2
    texts = [
        create_text(str(index), passage * 200, author, language="la", rule=DEFAULT_RULE)
        for index, (passage, author) in enumerate(zip(passages, authors, strict=True))
    ]
    messages = [issue.message for issue in check_health(texts) if issue.kind == "author_convention"]
    assert len(messages) == expected_count
    assert sum("vel in A; uel in B" in message for message in messages) == expected_count // 2
