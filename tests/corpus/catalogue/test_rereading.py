import pytest

from corpus.catalogue.texts import correct_text
from corpus.imports.service import ImportBatch, store_batch
from corpus.models import Work
from corpus.text.metadata import DecodedText, Description
from corpus.text.packed import ImportRecord
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.pages import get_page_text, post_action
from tests.support.plays import build_tei
from wordprint.integrity import check_data

TEI = build_tei('<l>A bro<lb break="no"/>ken line</l><note>Kept</note>')
FRENCH = "Le cœur de sa sœur était déjà à l'œuvre, près de la fenêtre où il rêvait.".encode(
    "cp1252"
)


@pytest.fixture
def old_works(db):
    """Works as an earlier release read them."""
    readings = [
        ("a.xml", TEI, "A bro\nken line\nKept", {"format": "TEI", "keep": "notes"}),
        ("b.txt", b"Same", "Same", {"format": "text", "encoding": "utf-8"}),
        ("c.txt", "col·legi".encode(), "col·legi", {"format": "text", "encoding": "utf-8"}),
        ("d.txt", FRENCH, FRENCH.decode("latin-1"), {"format": "text", "encoding": "latin-1"}),
    ]
    texts = (DecodedText(*row[:3], Description(), row[3], rule_version=0) for row in readings)
    store_batch(ImportBatch(list(map(ImportRecord.from_decoded, texts))), "c")
    return list(Work.objects.order_by("path"))


def reread_corpus(*options):
    results = run_command("reread", "--corpus=c", *options)
    return [(result["outcome"], result["version"]) for result in results]


def test_reread_adds_versions_only_where_the_reading_changes(old_works):
    assert reread_corpus("--preview") == [("changed", 1), ("unchanged", 1)] * 2
    assert reread_corpus() == [("changed", 2), ("unchanged", 1)] * 2
    assert {outcome for outcome, _ in reread_corpus()} == {"unchanged"}
    old, new = (version.stored_text for version in old_works[0].versions.order_by("number"))
    assert old.get_clean_text() == "A bro\nken line\nKept"
    assert (new.get_clean_text(), len(new.get_structure().lines)) == ("A broken line\nKept", 1)
    assert check_data().faults == []


def test_reread_keeps_corrections(old_works):
    correct_text(old_works[0], "By hand")
    assert reread_corpus()[0] == ("skipped", 2)


def test_reread_changes_an_encoding_only_on_request(old_works, admin_client):
    work_id = old_works[3].pk
    assert "looks like windows-1252" in run_command("reread", work_id)[0]["detail"]
    with raises_code("unknown_encoding"):
        run_command("reread", work_id, "--encoding=none")
    body = {"works": [work_id], "encoding": "cp1252"}
    (result,) = admin_client.post("/api/works/reread/", body, "application/json").json()
    assert (result["version"], result["examples"][0]["added"][:4]) == (2, "cœur")


def test_admin_previews_before_it_stores(old_works, admin_client):
    page = get_page_text(post_action(admin_client, "reread_selected", old_works, preview=""))
    assert "2 of 4 works would change" in page and "bro ken broken" in page
    assert old_works[0].versions.count() == 1
    post_action(admin_client, "reread_selected", old_works)
    assert old_works[0].versions.count() == 2
