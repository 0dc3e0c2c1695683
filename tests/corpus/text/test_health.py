from dataclasses import astuple, replace

import pytest

from corpus.text.document import create_text
from corpus.text.grouping import compute_overview
from corpus.text.health import KINDS, check_health
from tests.support.corpora import load_corpus
from tests.support.synthetic import build_small_corpus
from tests.support.texts import create_counts_only_text, edit_text, slice_text

FRENCH = "Quand elle arriva à la maison, il ne restait que le vieillard et son chien. " * 40
FINNISH = "Kun hän tuli talolle, siellä ei ollut ketään muuta kuin vanha mies koirineen. " * 50
NOTICE = (
    "This copy was typed from the second printing by the members of a reading circle, who ask "
    "that anyone who passes it on should keep this note at its head and send word of every "
    "mistake to the secretary at the address given below. "
)


def add_ocr_errors(text):
    """Apply an OCR confusion to every tenth word of `text`."""
    words = text.split()
    confusions = [("h", "li"), ("e", "c"), ("n", "u"), ("o", "0"), ("h", "b")]
    for error_index, word_index in enumerate(range(0, len(words), 10)):
        words[word_index] = words[word_index].replace(*confusions[error_index % 5], 1)
    return " ".join(words)


def inject_defects(corpus):
    """Return `corpus` with every kind of defect, and the expected work ids by kind."""
    texts = [text for text in corpus if text.author]
    contents = [text.content.get_text() for text in texts]
    year = texts[0].date[0]

    def set_content(index, text):
        new = create_text("", text)
        texts[index] = replace(
            texts[index], content=new.content, digest=new.digest, words=new.words
        )

    def set_metadata(indices, **metadata):
        for index in indices:
            texts[index] = replace(texts[index], **metadata)

    set_content(1, contents[0].upper())
    set_content(3, edit_text(contents[2], every=20))
    set_content(5, f"{contents[5]} {slice_text(contents[4], 100, 300)}")
    set_content(4, slice_text(contents[4], 100, 300))
    set_content(6, contents[6] + "\n\nEnd of the Project\nGutenberg EBook")
    for index in (7, 13, 19):
        set_content(index, NOTICE + contents[index])
    set_content(8, add_ocr_errors(contents[8]))
    set_content(9, FRENCH)
    set_content(10, FINNISH)
    set_metadata([11], authors=("Solo",))
    set_metadata([14, 15], authors=("Parson",), genre="sermon")
    set_metadata([16, 17], authors=("Ancient",), date=(year - 200, year - 200))
    set_metadata(range(len(texts)), extra={"Edition": "Penny"})
    set_metadata([20, 21], authors=("Edited",), extra={"Edition": "Folio"})
    set_metadata([22], life=(year - 90, year - 10))
    expected = {
        "duplicate": [0, 1],
        "near_duplicate": [2, 3],
        "contained": [4, 5],
        "boilerplate": [6, 7, 13, 19],
        "ocr_noise": [8],
        "language": [9, 10],
        "short": [4],
        "single_work": [11],
        "author_genre": [14, 15],
        "author_edition": [20, 21],
        "author_period": [16, 17],
        "outside_life": [22],
    }
    return texts, {
        kind: {texts[index].work for index in indices} for kind, indices in expected.items()
    }


def get_works_by_issue(texts):
    works = {}
    for issue in check_health(texts):
        assert issue.remedy == KINDS[issue.kind][1]
        works.setdefault(issue.kind, set()).update(issue.works)
    return works


def test_clean_corpus_has_no_issues():
    assert check_health(build_small_corpus()) == []
    assert check_health([]) == []
    tables = [replace(create_counts_only_text(text), words=0) for text in build_small_corpus()]
    assert check_health(tables) == []


def test_check_health_reports_exactly_the_injected_defects():
    texts, expected = inject_defects(build_small_corpus())
    assert expected.keys() == KINDS.keys() - {"author_convention"}
    assert get_works_by_issue(texts) == expected


@pytest.mark.reference
def test_federalist_has_only_injected_defects(real_corpus):
    papers = load_corpus(real_corpus("federalist"))
    assert check_health(papers) == []
    texts, expected = inject_defects(papers)
    assert get_works_by_issue(texts) == expected


def test_shared_group_suppresses_near_duplicate():
    first = build_small_corpus()[0]
    second = create_text("second", edit_text(first.content.get_text(), every=20), "Ash")
    assert "near_duplicate" in get_works_by_issue([first, second])
    assert "near_duplicate" not in get_works_by_issue(
        [replace(text, group="g") for text in (first, second)]
    )


def test_three_copies_are_not_boilerplate():
    copies = [replace(build_small_corpus()[0], name=name) for name in "abc"]
    assert get_works_by_issue(copies).keys() == {"duplicate"}


def test_wrong_encoding_is_reported_as_ocr_noise():
    text = "Il était déjà là, près du château où naît l’été. " * 60
    assert "ocr_noise" not in get_works_by_issue([create_text("right", text)])
    assert "ocr_noise" in get_works_by_issue([create_text("wrong", text.encode().decode("cp1252"))])


@pytest.mark.parametrize(
    ("date", "outside"),
    [((1802, 1802), True), ((1860, 1880), False), ((None, 1900), False), ((1871, None), True)],
)
def test_outside_life_requires_whole_date_range_outside(date, outside):
    text = replace(build_small_corpus()[0], life=(1800, 1870), date=date)
    assert ("outside_life" in get_works_by_issue([text])) == outside


def test_overview_counts_each_work_once():
    texts = [
        create_text("a", "one two", "Ash", genre="tale", date=(1590, 1594)),
        create_text("b", "one two three", "Ash", date=(-44, -44)),
        create_text("c", "one", authors=("Ash",), status="disputed", genre="tale"),
    ]
    assert {name: list(map(astuple, rows)) for name, rows in compute_overview(texts).items()} == {
        "author": [("Ash", 2, 5), ("(disputed)", 1, 1)],
        "genre": [("tale", 2, 3), ("(no genre)", 1, 3)],
        "year": [("44 BCE", 1, 3), ("1592", 1, 2), ("(undated)", 1, 1)],
    }
