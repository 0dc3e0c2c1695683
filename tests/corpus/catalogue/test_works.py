import pytest

from corpus.catalogue.authors import merge_authors, set_claims
from corpus.catalogue.history import list_events
from corpus.catalogue.works import edit_works
from corpus.models import Author, Corpus, Work
from corpus.models.base import EditConflict
from corpus.text.metadata import Claim
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.pages import get_admin_url, get_claims, get_page_text, post_action


def test_bulk_edit_can_change_the_filtered_field(curator, works):
    values = {"genre": "Fable", "composed": "1590–95", "column": "1850", "value": 'é "x"'}
    assert "Edited 3 works" in get_page_text(
        post_action(curator, "edit_selected", [works["a"]], "?genre=tale", **values)
    )
    work = Work.objects.get(path="c.txt")
    assert (work.genre.name, work.years, work.revision) == ("Fable", (1590, 1595), 2)
    assert work.extra == {"edition": "first", "1850": 'é "x"'}
    assert Work.objects.get(path="b.txt").revision == 1
    last_event = list_events(work)[0]
    assert last_event.who == "curator"
    assert set(last_event.changes) == {
        ("genre", "tale", "Fable"),
        ("composed", "c. 1870", "1590–95"),
        ("column “1850”", "", 'é "x"'),
    }
    with pytest.raises(EditConflict):
        works["c"].save()


def test_clearing_composed_date_falls_back_to_published(works):
    run_command("edit", works["a"].pk, "--set", "published=1901")
    assert Work.objects.get(path="a.txt").years == (1850, 1850)
    run_command("edit", works["a"].pk, "--set", "composed=", "--set", "extra:edition=")
    work = Work.objects.get(path="a.txt")
    assert (work.years, work.extra) == ((1901, 1901), {})


@pytest.mark.parametrize(
    ("values", "status", "expected_claims"),
    [
        ("Anonymous", "anonymous", []),
        ("Elm?", "disputed", [("Elm", "disputed")]),
        ("Ash; Elm", "joint", [("Ash", "known"), ("Elm", "known")]),
    ],
)
def test_bulk_edit_parses_authors_like_import(works, values, status, expected_claims):
    edit_works(Work.objects.filter(path__in=["a.txt", "d.txt"]), {"author": values})
    for work in Work.objects.filter(path__in=["a.txt", "d.txt"]):
        assert (work.status, get_claims(work)) == (status, expected_claims)


def test_bulk_status_change_updates_claims(works):
    run_command("edit", works["a"].pk, "--set", "status=disputed")
    assert get_claims(works["a"]) == [("Ash", "disputed")]
    run_command("edit", works["a"].pk, "--set", "status=known")
    assert get_claims(works["a"]) == [("Ash", "known")]
    run_command("edit", "--corpus", "four", "--set", "author=birch")
    assert all(get_claims(work) == [("Birch", "known")] for work in works.values())
    assert set(Work.objects.values_list("status", flat=True)) == {"known"}
    event_names = {event.what for event in list_events(works["a"])}
    assert {"Removed claim for Ash", "Added claim for Birch"} <= event_names


@pytest.mark.parametrize(
    ("change", "code", "value"),
    [
        ("status=known", "invalid_authorship", "d.txt"),
        ("status=sure", "invalid_value", "sure"),
        ("composed=1900-1800", "invalid_value", "1800"),
        ("language=12", "unknown_language", "12"),
        ("colour=red", "unknown_field", "colour"),
        ("group=" + "x" * 1001, "invalid_value", "1000"),
    ],
)
def test_invalid_bulk_edit_changes_nothing(corpus, change, code, value):
    before = run_command("works", "--corpus", "four")
    with raises_code(code, value):
        run_command("edit", "--corpus", "four", "--set", "genre=new", "--set", change)
    assert run_command("works", "--corpus", "four") == before


def test_bulk_edit_uses_constant_query_count(small, django_assert_max_num_queries):
    with django_assert_max_num_queries(30):
        assert edit_works(Work.objects.all(), {"author": "Oak", "composed": "1800"}) == 51


def test_reimport_preserves_edits_and_removals(curator, corpus, works, source_directory):
    other_corpus = Corpus.objects.create(name="other", owner=curator.user)
    post_action(curator, "add_selected", [works["a"], works["b"]], corpus=other_corpus.pk)
    post_action(curator, "remove_selected", [works["a"]], corpus=corpus.pk)
    run_command("edit", works["b"].pk, "--set", "genre=essay")
    assert run_command("import", source_directory, "--corpus", "four")["unchanged"] == 4
    assert {work.path for work in other_corpus.works.all()} == {"a.txt", "b.txt"}
    assert {work.path for work in corpus.works.all()} == {"b.txt", "c.txt", "d.txt"}
    assert Work.objects.get(path="b.txt").genre.name == "essay"
    assert "Took out 1 work" in get_page_text(
        curator.get(get_admin_url("corpus_history", corpus.pk))
    )


def test_set_claims_increments_revision_and_validates_authorship(works):
    work = works["a"]
    with raises_code("invalid_authorship", "Ash, Elm"):
        set_claims(work, [Claim("Ash"), Claim("Elm")])
    set_claims(work, [Claim("Elm", source="Diary"), Claim("Ash", "rejected")])
    assert get_claims(work) == [("Ash", "rejected"), ("Elm", "known")]
    assert Work.objects.get(pk=work.pk).revision == 2


def import_work_by(author, source_directory):
    (source_directory / "e.txt").write_text("One more text.")
    with (source_directory / "metadata.csv").open("a") as table:
        table.write(f"e.txt,{author}\n")
    run_command("import", source_directory, "--corpus", "four")
    return Work.objects.get(path="e.txt")


def test_merged_name_becomes_alias_for_imports(curator, works, source_directory):
    Author.objects.filter(name="Birch").update(born=1800)
    ash, birch = Author.objects.all()
    post_action(curator, "merge_selected", [ash, birch], model="author", target=ash.pk)
    assert [(author.name, author.born) for author in Author.objects.all()] == [("Ash", 1800)]
    assert get_claims(works["d"]) == [("Ash", "disputed")]
    assert Work.objects.get(path="c.txt").revision == 2
    assert list_events(works["c"])[0].changes == [("author", "Birch", "Ash")]
    assert get_claims(import_work_by("Birch", source_directory)) == [("Ash", "known")]


def test_merge_rejects_conflicting_birth_years(corpus):
    for born, name in enumerate(("Ash", "Birch"), 1800):
        Author.objects.filter(name=name).update(born=born)
    with raises_code("author_conflict", "1800", "1801"):
        run_command("merge_authors", "Birch", "--into", "Ash")
    assert Author.objects.get(name="Birch").attributions.count() == 2


def test_merge_rejects_authors_of_hidden_corpus(corpus, login):
    ash, birch = Author.objects.all()
    with raises_code("permission_denied"):
        merge_authors(ash, [birch], login("other").user)


def test_reimport_does_not_recreate_renamed_author(corpus, source_directory):
    author = Author.objects.get(name="Ash")
    author.name = "Ash, Anne"
    author.save()
    assert get_claims(import_work_by("Ash", source_directory)) == [("Ash, Anne", "known")]
    assert not Author.objects.filter(name="Ash").exists()
