import json
import shutil

import pytest
from django.core.management import CommandError

from corpus.catalogue.authors import set_claims
from corpus.catalogue.texts import split_work
from corpus.catalogue.works import edit_works
from corpus.imports import service
from corpus.models import Author, Corpus, StoredText, TextVersion, Work
from corpus.text.dates import parse_date
from corpus.text.metadata import Claim
from tests.support import DATA_DIRECTORY
from tests.support.errors import raises_code
from tests.support.fixtures import run_command

pytestmark = pytest.mark.django_db
CASES_DIRECTORY = DATA_DIRECTORY / "input-cases"
CHECKS = [
    pytest.param(path.parent, check, id=f"{path.parent.name}-{index}")
    for path in sorted(CASES_DIRECTORY.glob("*/expect.json"))
    for index, check in enumerate(json.loads(path.read_text(encoding="utf-8"))["checks"])
]


@pytest.fixture
def source_directory(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"One two two.\r\n")
    (tmp_path / "b.txt").write_text("Three.")
    (tmp_path / "metadata.csv").write_text("file,author,title,date\na.txt,Ash,A,1850\nb.txt,,B,\n")
    return tmp_path


def import_and_count(source_directory, corpus="c"):
    report = run_command("import", source_directory, "--corpus", corpus)
    return report["added"], report["updated"], report["unchanged"]


@pytest.mark.parametrize(("case", "check"), CHECKS)
def test_edge_case_input_is_stored_correctly_or_rejected(case, check, tmp_path):
    source = case / check["input"]
    if "repeat" in check:
        (tmp_path / source.name).write_bytes(source.read_bytes() * check["repeat"])
        source = tmp_path / source.name
    arguments = ["import", source, "--corpus", "c"]
    for option, value in check["options"].items():
        arguments += [f"--{option}", case / value if option == "metadata" else value]

    if check["outcome"] == "refused":
        with pytest.raises(CommandError) as exception_info:
            run_command(*arguments)
        assert all(name in str(exception_info.value) for name in check["message_names"])
        assert not Corpus.objects.exists() and not Work.objects.exists()
        return
    run_command(*arguments)
    stored = zip(
        run_command("works", "--corpus", "c"),
        run_command("frequencies", "--corpus", "c"),
        strict=True,
    )
    for expected, (work, frequencies) in zip(check["texts"], stored, strict=True):
        actual = work | {
            "word_count": frequencies["words"],
            "author": "; ".join(author["name"] for author in work["authors"]),
            "counts": {word: frequencies["counts"].get(word, 0) for word in expected["counts"]},
        }
        assert {key: actual[key] for key in expected} == expected


def test_reimport_changes_nothing(source_directory):
    assert import_and_count(source_directory) == (2, 0, 0)
    before = (
        run_command("works", "--corpus", "c"),
        Work.history.count(),
        TextVersion.objects.count(),
    )
    assert import_and_count(source_directory) == (0, 0, 2)
    assert (
        run_command("works", "--corpus", "c"),
        Work.history.count(),
        TextVersion.objects.count(),
    ) == before


def test_changed_file_adds_version_and_preserves_original_bytes(source_directory):
    import_and_count(source_directory)
    (source_directory / "a.txt").write_text("One.")
    report = run_command("import", source_directory, "--corpus", "c")
    assert (report["updated"], report["unchanged"]) == (1, 1)
    assert "earlier version: a.txt." in report["warnings"][0]
    work = Work.objects.get(path="a.txt")
    assert (work.text.number, work.text.words) == (2, 1)
    first = StoredText.objects.get(version__work=work, version__number=1)
    assert (first.get_original_bytes(), first.get_clean_text()) == (
        b"One two two.\r\n",
        "One two two.\n",
    )


def test_changed_metadata_preserves_manual_edits(source_directory):
    import_and_count(source_directory)
    work = Work.objects.get(path="a.txt")
    work.title = "Edited"
    work.save()
    work.attributions.create(author=Author.objects.create(name="Elm"), status="rejected")
    (source_directory / "metadata.csv").write_text(
        "file,author,title,date\na.txt,Birch,A,1851\nb.txt,,B,\n"
    )
    import_and_count(source_directory)
    stored = run_command("works", "--corpus", "c")[0]
    assert (stored["title"], stored["date"]["earliest"]) == ("Edited", 1851)
    assert [(author["name"], author["status"]) for author in stored["authors"]] == [
        ("Elm", "rejected"),
        ("Birch", "known"),
    ]


def test_reimport_rejects_conflict_with_manual_claim(source_directory):
    import_and_count(source_directory)
    set_claims(Work.objects.get(path="a.txt"), [Claim("Birch")])
    (source_directory / "metadata.csv").write_text(
        "file,author,title,date\na.txt,Cedar,A,1850\nb.txt,,B,\n"
    )
    with raises_code("invalid_authorship", "a.txt", "Birch, Cedar"):
        import_and_count(source_directory)
    (source_directory / "metadata.csv").write_text(
        "file,author,title,date\na.txt,Birch,A,1850\nb.txt,,B,\n"
    )
    import_and_count(source_directory)
    assert [author["name"] for author in run_command("works", "--corpus", "c")[0]["authors"]] == [
        "Birch"
    ]


def test_changed_column_preserves_manually_edited_columns(source_directory):
    (source_directory / "metadata.csv").write_text("file,shelf,box,ink\na.txt,1,x,red\nb.txt,,,\n")
    import_and_count(source_directory)
    edit_works(Work.objects.filter(path="a.txt"), {"extra:box": "y", "extra:hand": "neat"})
    (source_directory / "metadata.csv").write_text("file,shelf,box,ink\na.txt,2,x,\nb.txt,,,\n")
    import_and_count(source_directory)
    assert Work.objects.get(path="a.txt").extra == {"shelf": "2", "box": "y", "hand": "neat"}


def test_reimport_rejects_new_author_for_disputed_work(source_directory):
    import_and_count(source_directory)
    edit_works(Work.objects.filter(path="a.txt"), {"status": "disputed"})
    (source_directory / "metadata.csv").write_text(
        "file,author,title,date\na.txt,Elm,A,1850\nb.txt,,B,\n"
    )
    with raises_code("invalid_authorship", "a.txt", "disputed"):
        import_and_count(source_directory)


def test_changed_volume_warns_that_pieces_are_not_updated(source_directory):
    (source_directory / "a.txt").write_text("Chapter 1\nOne.\nChapter 2\nTwo.\n")
    import_and_count(source_directory)
    split_work(Work.objects.get(path="a.txt"), least_words=1)
    (source_directory / "metadata.csv").write_text(
        "file,author,title,date\na.txt,Elm,A,1850\nb.txt,,B,\n"
    )
    (warning,) = run_command("import", source_directory, "--corpus", "c")["warnings"]
    assert "pieces do not change with them: a.txt" in warning


def test_multiprocess_read_equals_serial_read(source_directory, tmp_path_factory, monkeypatch):
    import_and_count(source_directory)
    archive = shutil.make_archive(
        tmp_path_factory.mktemp("zipped") / "texts", "zip", source_directory
    )
    monkeypatch.setattr(service, "_MIN_FILES_FOR_PROCESSES", 2)
    assert import_and_count(archive) == (0, 0, 2)


def test_author_matches_alias_in_any_case(source_directory):
    Author.objects.create(name="Ada Ash").aliases.create(name="ASH")
    import_and_count(source_directory)
    assert [author.name for author in Author.objects.all()] == ["Ada Ash"]
    assert run_command("works", "--corpus", "c")[0]["authors"][0]["name"] == "Ada Ash"


def test_same_path_in_another_corpus_is_a_new_work(source_directory):
    assert (
        import_and_count(source_directory)
        == import_and_count(source_directory, "other")
        == (2, 0, 0)
    )


def test_skip_bad_reports_skipped_files(source_directory):
    (source_directory / "b.txt").write_text("1234")
    report = run_command("import", source_directory, "--corpus", "c", "--skip-bad")
    assert report["added"] == 1
    assert "b.txt" in report["skipped"][0]


def test_import_rejects_value_over_max_length(source_directory):
    (source_directory / "metadata.csv").write_text(f"file,title\na.txt,{'x' * 3000}\nb.txt,B\n")
    with raises_code("unreadable_files", "a.txt", "title", "3,000"):
        import_and_count(source_directory)


def test_frequencies_top_returns_most_frequent_words(source_directory):
    import_and_count(source_directory)
    frequencies = run_command("frequencies", "--corpus", "c", "--top", 1)
    assert [(work["words"], work["counts"]) for work in frequencies] == [
        (3, {"two": 2}),
        (1, {"three": 1}),
    ]


@pytest.mark.parametrize("date_label", ["late reign", "1650", ""])
def test_bracketed_years_override_date_label(source_directory, date_label):
    cell = f"{date_label} [years 1600..1603]"
    (source_directory / "metadata.csv").write_text(
        f"file,date,published\na.txt,{cell},{cell}\nb.txt,,\n"
    )
    import_and_count(source_directory)
    work = Work.objects.get(path="a.txt")
    for date in map(parse_date, (work.composed, work.published)):
        assert (date.earliest, date.latest) == (1600, 1603)
    assert (work.earliest, work.latest) == (1600, 1603)
    assert import_and_count(source_directory) == (0, 0, 2)
