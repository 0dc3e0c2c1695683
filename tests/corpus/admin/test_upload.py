import io
import json
import os
import shutil
import zipfile

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from corpus.imports.uploads import discard_uploads_containing
from corpus.models import Author, Corpus, Work
from tests.support.limits import set_import_limit
from tests.support.pages import get_admin_url, get_claims, get_page_text, parse_html

STAGING_DIRECTORY = settings.HOME / "uploads"


@pytest.fixture(autouse=True)
def empty_staging():
    shutil.rmtree(STAGING_DIRECTORY, ignore_errors=True)
    yield
    shutil.rmtree(STAGING_DIRECTORY, ignore_errors=True)


def list_staged_uploads():
    return list(STAGING_DIRECTORY.glob("*/*"))


def create_files(contents):
    return [SimpleUploadedFile(name, text.encode()) for name, text in contents.items()]


def post_upload(client, corpus="new", **fields):
    return client.post(get_admin_url("corpus_import"), {"corpus": corpus, **fields}, follow=True)


def click_button(client, page, button, **overrides):
    (element,) = parse_html(page).xpath(f"//button[@name='{button}'][not(@hidden)]")
    values = dict(next(element.iterancestors("form")).form_values())
    values |= {button: element.get("value", ""), **overrides}
    return client.post(page.request["PATH_INFO"], values, follow=True)


def test_nothing_is_stored_before_commit(curator, source_directory):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in source_directory.iterdir():
            archive.write(file, f"four/{file.name}")
    page = post_upload(curator, files=SimpleUploadedFile("four.zip", buffer.getvalue()))
    assert "4 works will be added to the new corpus “new”" in get_page_text(page)
    assert 'value="&lt;b&gt;Clover&lt;/b&gt;"' in page.text
    assert not any(model.objects.exists() for model in (Corpus, Work, Author))
    shutil.rmtree(list_staged_uploads()[0] / "files")  # the commit must not read them again
    assert "check its health" in get_page_text(click_button(curator, page, "commit"))
    assert Corpus.objects.get().owner == curator.user
    assert get_claims(Work.objects.get(path="a.txt")) == [("Ash", "known")]
    assert not list_staged_uploads()


def test_preview_reports_added_updated_unchanged_and_duplicate_texts(
    curator, corpus, source_directory
):
    texts = {file.name: file.read_text() for file in source_directory.iterdir()}
    texts |= {"b.txt": "Changed.", "e.txt": "Twins.", "f.txt": "Twins."}
    page_text = get_page_text(post_upload(curator, "four", files=create_files(texts)))
    assert "2 works will be added to “four”, 1 updated and 3 left unchanged" in page_text
    assert "updated: text" in page_text and "Same text as f.txt" in page_text
    assert "already in the corpus" not in page_text
    page_text = get_page_text(
        post_upload(curator, "four", files=create_files({"g.txt": texts["a.txt"]}))
    )
    assert "Same text as a.txt, already in the corpus" in page_text


def test_options_can_be_changed_without_reupload(curator):
    table = create_files({"list.csv": "Name;Hand\na.txt;Ash\n"})
    page = post_upload(
        curator, files=create_files({"a.txt": "Words.", "bad.txt": ""}), metadata=table
    )
    assert "no column of file names" in get_page_text(page)
    page = click_button(curator, page, "again", column_file="Name", column_author="Hand")
    assert "bad.txt" in get_page_text(page)
    stale_page = click_button(curator, page, "again", skip_bad="on")
    page = click_button(curator, stale_page, "again", language="French")
    assert "another window" in get_page_text(click_button(curator, stale_page, "commit"))
    click_button(curator, page, "commit")
    work = Work.objects.get()
    assert (get_claims(work), work.language) == ([("Ash", "known")], "fr")


def test_directory_upload_preserves_paths(curator):
    texts = {"top%2Fone%2Fa.txt": "First.", "top%2Ftwo%2Fa.txt": "Second."}
    click_button(curator, post_upload(curator, folder=create_files(texts)), "commit")
    assert {work.path for work in Work.objects.all()} == {"one/a.txt", "two/a.txt"}


@pytest.mark.parametrize(
    ("texts", "expected_message"),
    [
        ({}, "No texts"),
        ({"..%2F..%2Fa.txt": "Words."}, "outside"),
        ({"a.txt": "Words. " * 20}, "over the limit"),
    ],
)
def test_rejected_upload_leaves_no_files(curator, texts, expected_message, monkeypatch):
    set_import_limit(monkeypatch, "MAX_IMPORT_BYTES", 100)
    assert expected_message in get_page_text(post_upload(curator, folder=create_files(texts)))
    assert not list_staged_uploads()


def test_upload_staged_by_older_version_is_discarded(curator):
    page = post_upload(curator, files=create_files({"a.txt": "Words."}))
    (directory,) = list_staged_uploads()
    state = json.loads((directory / "state.json").read_text())
    del state["schema"]
    (directory / "state.json").write_text(json.dumps(state))
    assert "expired" in get_page_text(click_button(curator, page, "commit"))
    assert not list_staged_uploads() and not Work.objects.exists()


def test_batch_of_removed_class_is_ignored_and_purged(curator):
    page = post_upload(curator, files=create_files({"a.txt": "Words."}))
    (batch_path,) = STAGING_DIRECTORY.glob("*/*/*.batch")
    batch_path.write_bytes(b"ccorpus.importing\nDelivery\n.")
    assert click_button(curator, page, "commit").context["error_message"]
    discard_uploads_containing(set())
    assert not list_staged_uploads() and not Work.objects.exists()


def test_upload_requires_csrf_token(curator):
    csrf_client = Client(enforce_csrf_checks=True)
    csrf_client.force_login(curator.user)
    csrf_client.get(get_admin_url("corpus_import"))
    assert post_upload(csrf_client, files=create_files({"a.txt": "Words."})).status_code == 403
    assert not list_staged_uploads()


def test_upload_is_private_and_expires(curator, corpus, login):
    page, other = post_upload(curator, files=create_files({"a.txt": "Words."})), login("other")
    assert "expired" in get_page_text(click_button(other, page, "commit"))
    os.utime(list_staged_uploads()[0], (0, 0))
    conflict_page = post_upload(other, "four", files=create_files({"a.txt": "Words."}))
    assert "already in use" in get_page_text(conflict_page) and len(list_staged_uploads()) == 1
    click_button(other, conflict_page, "discard")
    assert not list_staged_uploads() and Work.objects.count() == 4


def test_preview_paginates_more_files_than_descriptor_limit(curator, settings):
    resource = pytest.importorskip("resource")
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, limits[1]))
    try:
        page = post_upload(
            curator, files=create_files({f"{n}.txt": f"Text {n}." for n in range(250)})
        )
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert "250 works will be added" in get_page_text(page)
    assert len(parse_html(page).xpath("//table[contains(@class, 'preview')]//tr[td]")) == 100


def test_preview_edits_are_stored_and_survive_another_import(curator):
    contents = {"Paper_One.txt": "Some words.", "two.txt": "Other words."}
    page = post_upload(curator, files=create_files(contents))
    cells = {"row-1-author": "Ash", "row-1-title": "First", "row-1-date": "c. 1850"}
    page = click_button(curator, page, "commit", **cells | {"row-2-date": "soon"})
    assert "two.txt: " in get_page_text(page) and not Work.objects.exists()
    cells = {"row-2-date": "", "row-2-author": "Ash; Elm", "row-2-status": "disputed"}
    page = click_button(curator, page, "save", **cells)
    assert "come from a single file name" not in get_page_text(page)
    click_button(curator, click_button(curator, page, "again", language="en"), "commit")

    page = post_upload(curator, files=create_files(contents), language="en")
    assert "0 added, 0 updated, 2 unchanged" in get_page_text(click_button(curator, page, "commit"))
    first, second = Work.objects.order_by("pk")
    assert (first.title, first.composed, first.status) == ("First", "c. 1850", "known")
    assert get_claims(first) == [("Ash", "known")]
    assert get_claims(second) == [("Ash", "disputed"), ("Elm", "disputed")]
    assert list(Author.objects.values_list("name", flat=True)) == ["Ash", "Elm"]


def test_repeated_commit_reports_the_first_import(curator):
    page = post_upload(curator, files=create_files({"a.txt": "Some words."}))
    for _ in range(2):
        assert "1 added" in get_page_text(click_button(curator, page, "commit"))
    assert Work.objects.count() == 1


def test_preview_shows_excerpt_of_each_text_without_author(curator):
    texts = {
        "scan01.txt": "Arma <b>virumque</b>\n  cano",
        "scan02.txt": "ἄνδρα " * 500,
        "Ovid_Amores.txt": "Arma gravi numero",
    }
    page = post_upload(curator, files=create_files(texts))
    expected = ["Arma <b>virumque</b> cano", "ἄνδρα " * 11 + "ἄνδ…"]
    assert parse_html(page).xpath("//q/text()") == expected
    page = click_button(curator, page, "save", **{"row-2-author": "Virgil"})
    assert parse_html(page).xpath("//q/text()") == expected
