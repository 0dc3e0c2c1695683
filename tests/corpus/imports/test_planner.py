"""Importing into a corpus that already has works, corrections and edits."""

import shutil
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from corpus.catalogue.texts import correct_text
from corpus.catalogue.works import edit_works
from corpus.models import Author, Corpus, TextVersion, Work
from tests.api.clients import create_api_client
from tests.corpus.text.helpers import create_zip, write_files
from tests.support.fixtures import run_command
from tests.support.pages import get_admin_url, get_claims, get_form_values, get_page_text

TEI = '<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><p>{}</p></body></text></TEI>'
DOCX = create_zip(
    {
        "_rels/.rels": '<Relationships><Relationship Type="x/officeDocument" Target="d.xml"/>'
        "</Relationships>",
        "d.xml": "<document><p><r><t>Typed in Word.</t></r></p></document>",
    }
)


def get_text(path):
    return Work.objects.get(path=path).text.stored_text.get_clean_text()


def import_into(corpus, path):
    return run_command("import", path, "--corpus", corpus)


def get_counts(report):
    return report["added"], report["updated"], report["unchanged"]


def upload_text(client, name, text, corpus="four"):
    data = {"corpus": corpus, "files": SimpleUploadedFile(name, text.encode())}
    return client.post(get_admin_url("corpus_import"), data, follow=True)


def test_correction_survives_reencoded_file(works, source_directory):
    correct_text(works["a"], "Corrected.")
    (source_directory / "a.txt").write_text("The cat sat on the mat.", encoding="utf-8-sig")
    report = import_into("four", source_directory)
    assert (get_counts(report), report["warnings"]) == ((0, 0, 4), [])
    assert get_text("a.txt") == "Corrected."


def test_correction_survives_changed_file_with_warning(works, source_directory):
    correct_text(works["a"], "Corrected.")
    (source_directory / "a.txt").write_text("Changed.")
    table = source_directory / "metadata.csv"
    table.write_text(table.read_text().replace("Alder", "Aspen"))
    for expected_counts in (0, 1, 3), (0, 0, 4):
        report = import_into("four", source_directory)
        assert get_counts(report) == expected_counts
        assert "keep their corrected text" in report["warnings"][0]
    assert (get_text("a.txt"), Work.objects.get(path="a.txt").title) == ("Corrected.", "Aspen")
    run_command("correct", works["a"].pk, source_directory / "a.txt")
    assert import_into("four", source_directory)["warnings"] == []


def test_admin_and_api_previews_report_a_text_conflict(curator, works):
    correct_text(works["a"], "Corrected.")
    api = create_api_client(curator.user)
    preview = api.upload({"a.txt": "Changed."}, "imports/preview/", corpus="four").json()
    assert (preview["replaced"], preview["texts"][0]["text_conflict"]) == (0, True)
    page = upload_text(curator, "a.txt", "Changed.")
    assert "the corrected text is kept" in get_page_text(page)
    data = get_form_values(page) | {"commit": page.context["stamp"]}
    result = curator.post(page.request["PATH_INFO"], data, follow=True)
    assert "1 updated" in result.text and "keep their corrected text" in result.text
    assert get_text("a.txt") == "Corrected."


def test_import_button_previews_changed_options(curator):
    page = upload_text(curator, "a.txt", "Words.", corpus="first")
    data = get_form_values(page) | {"corpus": "second", "commit": page.context["stamp"]}
    result = curator.post(page.request["PATH_INFO"], data, follow=True)
    assert "the new corpus “second”" in get_page_text(result)
    assert not Corpus.objects.exists()


@pytest.fixture
def mixed_directory(db, tmp_path):
    """Files whose exported names differ from their paths. a.docx takes the name of a.txt."""
    files = {"a.docx": DOCX, "a.txt": "Plain.\r\n", "b.xml": TEI.format("Encoded.")}
    directory = write_files(tmp_path / "mixed", files)
    import_into("mixed", directory)
    return directory


def test_reimporting_export_changes_nothing(mixed_directory, tmp_path):
    import_into("other", write_files(tmp_path / "other", {"c.txt": "Listed only."}))
    run_command("edit", "--corpus", "other", "--add-to", "mixed")
    edit_works(Work.objects.filter(path="b.xml"), {"author": "Elm", "composed": "c. 1850"})
    correct_text(Work.objects.get(path="b.xml"), "Corrected.")
    expected = run_command("works", "--corpus", "mixed"), TextVersion.objects.count()
    run_command("export", tmp_path / "export", "--corpus", "mixed")
    archive = Path(shutil.make_archive(tmp_path / "zipped", "zip", tmp_path / "export"))
    for path, work_count in (tmp_path / "export", 4), (archive, 4), (mixed_directory, 3):
        report = import_into("mixed", path)
        assert (get_counts(report), report["warnings"]) == ((0, 0, work_count), [])
    assert (run_command("works", "--corpus", "mixed"), TextVersion.objects.count()) == expected


def test_export_from_before_a_correction_changes_nothing(mixed_directory, tmp_path):
    run_command("export", tmp_path / "export", "--corpus", "mixed")
    correct_text(Work.objects.get(path="b.xml"), "Corrected.")
    assert get_counts(import_into("mixed", tmp_path / "export")) == (0, 0, 3)
    assert get_text("b.xml") == "Corrected."


def test_edited_export_table_updates_the_original_work(mixed_directory, tmp_path):
    run_command("export", tmp_path / "export", "--corpus", "mixed")
    table = tmp_path / "export" / "metadata.csv"
    table.write_text(table.read_text().replace('"b.txt","","b"', '"b.txt","","Retitled"'))
    assert get_counts(import_into("mixed", tmp_path / "export")) == (0, 1, 2)
    work = Work.objects.get(path="b.xml")
    assert (work.title, work.text.number) == ("Retitled", 1)


def test_single_lowercase_filename_yields_no_author(curator, corpus):
    api = create_api_client(curator.user)
    for url in "imports/preview/", "imports/":
        report = api.upload({"found_manuscript.txt": "Words."}, url, corpus="four").json()
        assert "count as anonymous" in report["warnings"][0]
    work = Work.objects.get(path="found_manuscript.txt")
    assert (work.title, work.status, get_claims(work)) == ("found manuscript", "anonymous", [])
    assert not Author.objects.filter(name="found").exists()


@pytest.mark.parametrize(
    ("names", "expected_authors"),
    [
        (["austen_emma", "bronte_shirley"], {"austen", "bronte"}),
        (["austen_emma", "austen_persuasion"], {"austen"}),
        (["primary_set/austen_emma"], {"austen"}),
        (["Austen_Emma"], {"Austen"}),
        (["Austen_Emma", "Bronte_Shirley", "found_manuscript"], {"Austen", "Bronte"}),
    ],
)
def test_filename_convention_yields_authors(db, tmp_path, names, expected_authors):
    write_files(tmp_path, {f"{name}.txt": "Words." for name in names})
    import_into("new", tmp_path)
    assert set(Author.objects.values_list("name", flat=True)) == expected_authors
    assert get_counts(import_into("new", tmp_path / f"{names[0]}.txt")) == (0, 0, 1)


def test_single_filename_matches_existing_author_or_warns(corpus, tmp_path):
    write_files(tmp_path, {"ash_elegy.txt": "Words.", "Found_Manuscript.txt": "Others."})
    assert import_into("four", tmp_path / "ash_elegy.txt")["warnings"] == []
    assert get_claims(Work.objects.get(path="ash_elegy.txt")) == [("Ash", "known")]
    assert "“Found”" in import_into("four", tmp_path / "Found_Manuscript.txt")["warnings"][0]
