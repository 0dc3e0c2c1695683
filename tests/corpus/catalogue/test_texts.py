import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.catalogue.texts import correct_text
from corpus.catalogue.works import add_to_corpus, delete_corpus, delete_works
from corpus.models import Corpus, Work
from corpus.text import revisions
from corpus.text.revisions import compute_differences, split_at_headings
from tests.corpus.conftest import METADATA
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.pages import (
    get_admin_url,
    get_claims,
    get_form_values,
    get_page_text,
    parse_html,
)

VOLUME = """Contents

Chapter 1

Chapter 2

CHAPTER I. Rain

It rained all day, as we shall see in
Chapter 2.

Part I think was snow.
CHAPTER II.

Then the sun came out again, and stayed.
"""


def test_correction_adds_version_and_shows_diff(curator, works, source_directory):
    url = get_admin_url("work_correct", works["a"].pk)
    form = get_form_values(curator.get(url))
    form_data = form | {"text": "The cat sat\r\non the <hat>.", "note": "Misprint"}
    page = parse_html(curator.post(url, form_data, follow=True))
    assert [mark.text for mark in page.xpath("//td/del | //td/ins")] == ["mat.", "<hat>."]
    assert "Someone else changed" in get_page_text(curator.post(url, form))
    assert run_command("import", source_directory, "--corpus", "four")["unchanged"] == 4
    old, new = works["a"].versions.order_by("number")
    assert Work.objects.get(path="a.txt").text == new
    assert (new.created_by, new.note) == (curator.user, "Misprint")
    assert old.stored_text.get_clean_text() == "The cat sat on the mat."
    assert new.stored_text.get_clean_text() == "The cat sat\non the <hat>."


def test_corrected_file_preserves_original_bytes(curator, works, tmp_path):
    data = "<html><body><p>Déjà vu.</p></body></html>".encode()
    (tmp_path / "new.html").write_bytes(data)
    assert run_command("correct", works["a"].pk, tmp_path / "new.html")["words"] == 2
    response = curator.get(get_admin_url("text_original", works["a"].versions.get(number=2).pk))
    assert response.getvalue() == data
    assert response["Content-Disposition"] == 'attachment; filename="new.html"'
    with raises_code("text_unchanged"):
        run_command("correct", works["a"].pk, tmp_path / "new.html")


@given(*[st.lists(st.sampled_from("abcd"), max_size=30)] * 2)
def test_applying_differences_yields_new_text(old, new):
    text = list(old)
    for change in reversed(compute_differences(" ".join(old), "\n".join(new))):
        text[change.place : change.place + len(change.removed.split())] = change.added.split()
    assert text == new


def test_split_distinguishes_headings_from_contents_and_prose():
    sections = [(piece.title, piece.words) for piece in split_at_headings(VOLUME, least_words=3)]
    assert sections == [("front matter", 3), ("CHAPTER I. Rain", 18), ("CHAPTER II.", 10)]
    assert split_at_headings(VOLUME, least_words=3, keep_front=False)[0].text.startswith(
        "CHAPTER I."
    )


@given(st.lists(st.sampled_from(["* * *", "a b c", "", "d"]), max_size=25), st.integers(1, 4))
def test_sections_concatenate_to_original_text(lines, min_words):
    text = "\n".join([*lines, "* * *", "a b c d", "* * *", "a b c d"])
    sections = split_at_headings(text, r"^\s*\* \*", min_words)
    assert "".join(piece.text for piece in sections) == text
    assert min(piece.words for piece in sections) >= min_words


@pytest.mark.parametrize(
    ("pattern", "code"),
    [
        ("(", "invalid_pattern"),
        ("(a|aa)+$", "pattern_timeout"),
        ("(a{9999}){9999}", "limit_exceeded"),
        ("zebra", "too_few_sections"),
    ],
)
def test_split_rejects_invalid_pattern(pattern, code, monkeypatch):
    monkeypatch.setattr(revisions, "SEARCH_TIMEOUT_SECONDS", 0.05)
    with raises_code(code):
        split_at_headings("a" * 200 + "!", pattern)


def test_pieces_replace_volume_across_reimports(curator, corpus, works, source_directory):
    volume = works["a"]
    correct_text(volume, VOLUME)
    other_corpus = Corpus.objects.create(name="other")
    other_corpus.works.add(volume)
    assert len(run_command("split", volume.pk, "--least-words", 3, "--preview")) == 3
    url = get_admin_url("work_split", volume.pk) + "?least_words=3"
    preview_page = curator.get(url)
    assert "2 pieces" in get_page_text(preview_page) and Work.objects.count() == 4
    assert "Alder: CHAPTER II." in get_page_text(
        curator.post(url, get_form_values(preview_page), follow=True)
    )

    (source_directory / "a.txt").write_text("The volume, changed.")
    (source_directory / "metadata.csv").write_text(METADATA.replace("Alder", "Aspen"))
    assert run_command("import", source_directory, "--corpus", "four")["updated"] == 1
    pieces = list(volume.pieces.order_by("path"))
    assert [piece.path for piece in pieces] == ["a_part1.txt", "a_part2.txt"]
    assert not volume.corpora.exists() and set(other_corpus.works.all()) == set(pieces)
    assert corpus.works.count() == 5
    for piece in pieces:
        assert (piece.group, piece.years, get_claims(piece)) == (
            "a.txt",
            (1850, 1850),
            get_claims(volume),
        )
    volume_queryset = Work.objects.filter(pk=volume.pk)
    with raises_code("work_already_split", "a.txt"):
        add_to_corpus(volume_queryset, corpus)
    with raises_code("deletion_blocked", "a.txt"):
        delete_works(volume_queryset)
    assert delete_corpus(corpus) == 6
