import pytest

from corpus.catalogue.texts import correct_text, split_work
from corpus.catalogue.volumes import undo_split
from corpus.models import Work
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.pages import get_admin_url, get_page_text


@pytest.fixture
def volume(works):
    correct_text(works["a"], "Chapter 1\nOne cat sat.\n\nChapter 2\nTwo dogs ran.")
    split_work(works["a"], least_words=1)
    return works["a"]


def test_split_volume_is_neither_listed_nor_counted(curator, volume):
    listed = curator.get("/api/works/").json()["results"]
    assert [work["volume"] for work in listed] == [None, None, None, volume.pk, volume.pk]
    assert curator.get(f"/api/works/?id={volume.pk}").json()["count"] == 1
    assert curator.get("/api/works/concordance/?q=dogs").json()["total"] == 1
    assert "a.txt" not in get_page_text(curator.get(get_admin_url("work_changelist")))
    assert "tale 4 works" in get_page_text(curator.get(get_admin_url("genre_changelist")))


def test_unsplit_restores_the_volume_and_allows_another_split(corpus, volume):
    assert run_command("unsplit", volume.pieces.first().pk) == {"deleted": 2, "retained": 0}
    assert sorted(work.path[0] for work in corpus.works.all()) == list("abcd")
    volume.refresh_from_db()
    with raises_code("work_not_split"):
        undo_split(volume)
    assert len(split_work(Work.objects.get(pk=volume.pk), least_words=1)) == 2


def test_undo_split_retains_a_corrected_piece_in_no_corpus(corpus, volume):
    piece = volume.pieces.first()
    correct_text(piece, "One corrected cat sat.")
    assert undo_split(volume) == {"deleted": 1, "retained": 1}
    piece.refresh_from_db()
    assert (piece.volume, piece.corpora.count(), corpus.works.count()) == (None, 0, 4)
