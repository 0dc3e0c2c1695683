import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from corpus.models import Author, Work
from corpus.text.home import get_data_directory
from tests.api.clients import assert_error
from tests.support.fixtures import run_command

TEXTS = {
    "Poe_Raven_1845.txt": "Once upon a midnight dreary, while I pondered.",
    "Keats_Ode_1819.txt": "My heart aches, and my sense pains.",
    "Po_Bells_1849.txt": "Chapter 1\nHear the bells.\n\nChapter 2\nHear the golden bells.",
}


@pytest.fixture
def poems(api):
    """The URL of each work, by its title."""
    assert api.upload(TEXTS, corpus="poems").status_code == 201
    return {work.title: f"works/{work.pk}/" for work in Work.objects.all()}


def list_titles(api, **filters):
    return [work["title"] for work in api.get_content("works/", **filters)["results"]]


def test_preview_stores_nothing_and_import_is_idempotent(api):
    preview = api.upload(TEXTS, "imports/preview/", corpus="poems").json()
    assert (preview["added"], preview["words"], Work.objects.count()) == (3, 8 + 7 + 9, 0)
    assert api.upload(TEXTS, corpus="poems").json()["added"] == 3
    assert api.upload(TEXTS, corpus="poems").json()["unchanged"] == 3
    assert not list((get_data_directory() / "uploads").glob("*/*"))


def test_import_with_invalid_file_stores_nothing(api):
    assert_error(
        api.upload(TEXTS | {"empty.txt": ""}, corpus="poems"), "unreadable_files", "empty.txt"
    )
    assert not Work.objects.exists()
    assert api.upload(TEXTS | {"empty.txt": ""}, corpus="poems", skip_bad=True).json()["added"] == 3


def test_works_and_frequencies_match_command_output(api, poems):
    assert api.get_content("works/", ordering="path")["results"] == run_command(
        "works", "--corpus", "poems"
    )
    frequencies = api.get_content("works/frequencies/", ordering="path", top=1)["results"]
    assert frequencies == run_command("frequencies", "--corpus", "poems", "--top", 1)
    assert frequencies[0]["counts"] == {"my": 2}


def test_update_with_stale_revision_is_rejected(api, poems):
    url = poems["Raven"]
    revision = api.get_content(url)["revision"]
    api.send_json(url, "patch", title="The Raven", revision=revision)
    stale_response = api.patch(f"/api/{url}", {"title": "Nevermore", "revision": revision})
    assert_error(stale_response, "edit_conflict", status=409)
    assert_error(api.patch(f"/api/{url}", {"title": "Nevermore"}), "required", "revision")
    assert api.get_content(url)["title"] == "The Raven"
    newest = api.get_content(f"{url}history/")[0]
    assert (newest["who"], newest["changes"]) == ("carol", [["title", "Raven", "The Raven"]])


def test_work_update_runs_model_validation(api, poems):
    def patch_work(**changes):
        return api.patch(f"/api/{poems['Raven']}", changes | {"revision": 1})

    assert_error(patch_work(composed="1850-1840"), "invalid", "1850")
    assert_error(patch_work(status="anonymous"), "invalid_authorship", "Poe")
    assert_error(
        patch_work(authors=[{"name": "Poe"}, {"name": "Newcomer"}]), "invalid_authorship", "joint"
    )
    assert_error(patch_work(authors=[{"status": "known"}]), "required", "authors.0.name")
    assert not Author.objects.filter(name="Newcomer").exists()
    claims = [{"name": "Poe", "status": "disputed", "source": "A letter"}]
    edited = api.edit_resource(
        poems["Raven"], status="disputed", authors=claims, composed="1844-45"
    )
    assert (edited["authors"], edited["date"]) == (claims, {"earliest": 1844, "latest": 1845})


def test_works_are_filtered_and_sorted(api, poems):
    api.send_json("genres/", name="ode")
    api.edit_resource(poems["Ode"], genre="ode", extra={"1850": "a=b"})
    assert list_titles(api, genre="ode") == list_titles(api, extra="1850=a=b") == ["Ode"]
    assert list_titles(api, year_min=1840, ordering="-date") == ["Bells", "Raven"]
    assert list_titles(api, author="Poe") == list_titles(api, search="rav") == ["Raven"]
    # Letters per word: 27/7, 37/8 and 44/9.
    assert list_titles(api, ordering="word_length") == ["Ode", "Raven", "Bells"]
    assert list_titles(api, profile=["word_length>4", "word_length<=4.625"]) == ["Raven"]
    assert_error(api.get("/api/works/", {"extra": "colour=red"}), "unknown_column", "1850")
    assert_error(api.get("/api/works/", {"year": 1845}), "unknown_key", "year_min")


def test_authors_are_renamed_merged_and_protected(api, poems):
    poe = f"authors/{Author.objects.get(name='Poe').pk}/"
    assert api.edit_resource(poe, name="E. A. Poe", aliases=["Quarles"])["aliases"] == [
        "Poe",
        "Quarles",
    ]
    assert "Po" in api.send_json(f"{poe}merge/", duplicates=["Po"])["aliases"]
    assert list_titles(api, author="E. A. Poe", ordering="title") == ["Bells", "Raven"]
    assert_error(api.post("/api/authors/", {"name": "quarles"}), "invalid", "quarles")
    assert_error(api.delete(f"/api/{poe}"), "deletion_blocked", status=409)
    api.send_json(
        f"authors/{api.send_json('authors/', name='Clare', aliases=['J. C.'])['id']}/", "delete"
    )
    assert api.get_content("authors/", search="quarl")["count"] == 1


def test_correction_adds_version_and_preserves_original(api, poems):
    url = poems["Ode"]
    api.send_json(f"{url}versions/", text="My head aches.", note="A slip", revision=1)
    file = SimpleUploadedFile("ode.html", b"<p>My <b>foot</b> aches.</p>")
    api.post(f"/api/{url}replace/", {"file": file, "revision": 2}, format="multipart")
    assert [version["note"] for version in api.get_content(f"{url}versions/")] == ["", "A slip", ""]
    assert api.get_content(f"{url}text/")["text"].strip() == "My foot aches."
    assert api.get_content(f"{url}original/", version=1).decode() == TEXTS["Keats_Ode_1819.txt"]


def test_split_creates_previewed_pieces(api, poems):
    planned = api.get_content(f"{poems['Bells']}split/", least_words=2)
    pieces = api.send_json(f"{poems['Bells']}split/", least_words=2, revision=1)
    assert [p["words"] for p in planned] == [p["words"] for p in pieces] == [4, 5]
    assert api.get_content("works/", corpus="poems")["count"] == 4


def test_bulk_actions_edit_add_and_delete_works(api, poems):
    works = list(Work.objects.exclude(title="Ode").values_list("pk", flat=True))
    assert_error(
        api.post("/api/works/delete/", {"works": [*works, 999999]}), "unknown_work", "999999"
    )
    api.send_json("works/edit/", works=works, changes={"genre": "ballad"})
    other = api.send_json("corpora/", name="American")
    api.send_json("works/add-to-corpus/", works=works, corpus=other["id"])
    assert api.get_content("works/", corpus="American", genre="ballad")["count"] == 2
    assert [corpus["works"] for corpus in api.get_content("corpora/")["results"]] == [3, 2]
    api.send_json("works/delete/", works=works)
    assert list_titles(api) == ["Ode"]


def test_work_in_use_can_be_purged_but_not_deleted(api, poems):
    run = api.send_json("experiments/", task="explore", method="distances", corpora=["poems"])[
        "run"
    ]
    assert_error(api.delete(f"/api/{poems['Ode']}"), "deletion_blocked", f"Run {run}", status=409)
    assert "Copyright" in api.send_json(f"{poems['Ode']}purge/", reason="Copyright")["notice"]
    assert_error(api.get(f"/api/{poems['Ode']}text/"), "no_running_text", status=404)
    assert api.get_content("works/frequencies/")["count"] == 2


def test_corpus_is_searched_checked_annotated_and_exported(api, poems):
    corpus = f"corpora/{api.get_content('corpora/')['results'][0]['id']}/"
    concordance = api.get_content("works/concordance/", q="bells", corpus="poems")
    assert (
        concordance == run_command("search", "bells", "--corpus", "poems")
        and concordance["total"] == 2
    )
    assert api.get_content(f"{corpus}health/") == run_command("health", "--corpus", "poems")
    api.send_json(f"{corpus}annotation/", "delete")
    assert api.get_content(f"{corpus}annotation/")["status"] == "cancelled"
    assert api.send_json(f"{corpus}annotation/")["status"] == "queued"
    exported = zipfile.ZipFile(io.BytesIO(api.get_content(f"{corpus}export/")))
    assert set(exported.namelist()) == {*TEXTS, "metadata.csv"}
    api.send_json(corpus, "delete")
    assert not Work.objects.exists()
