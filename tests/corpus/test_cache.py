"""The in-memory cache of works: reuse, expiry and access."""

import pytest

from accounts.models import User
from analysis.purge import purge_work
from corpus import cache
from corpus.access import get_readable_works
from corpus.cache import CurrentWorks, find_cached_works, load_cached_works
from corpus.catalogue.authors import merge_authors
from corpus.catalogue.texts import correct_text
from corpus.catalogue.works import delete_works, edit_works, remove_from_corpus
from corpus.models import Attribution, Author, Corpus, Genre, Work
from corpus.serializers import serialize_concordance, serialize_health
from tests.support.fixtures import run_command


@pytest.fixture
def tales(db, tmp_path):
    """A queryset of two works, each with the word "sea" once."""
    (tmp_path / "Ash_One.txt").write_text("She went to the sea.")
    (tmp_path / "Birch_Two.txt").write_text("The sea was calm.")
    run_command("import", tmp_path, "--corpus", "tales", "--language", "en")
    edit_works(Work.objects.all(), {"genre": "tale"})
    return Work.objects.filter(corpora__name="tales")


def save_changes(instance, **values):
    for name, value in values.items():
        setattr(instance, name, value)
    instance.save()


def move_to_scope_with_other_spelling(works):
    owner = User.objects.create_user("owner")
    scope = Corpus.objects.create(name="other", owner=owner).scope
    Genre.objects.create(name="TALE", scope=scope)
    load_cached_works(works)
    Corpus.objects.filter(name="tales").update(owner=owner)


CHANGES = {
    "work": lambda works: save_changes(works.first(), title="New"),
    "bulk edit": lambda works: edit_works(works, {"composed": "1850"}),
    "claim": lambda works: save_changes(Attribution.objects.first(), status="rejected"),
    "author": lambda works: save_changes(Author.objects.first(), born=1800),
    "genre": lambda works: save_changes(Genre.objects.get(), name="story"),
    "merge": lambda works: merge_authors(Author.objects.first(), [Author.objects.last()]),
    "scope": move_to_scope_with_other_spelling,
    "correction": lambda works: correct_text(works.first(), "Another text."),
    "purge": lambda works: purge_work(works.first(), None, "Copyright"),
    "removal": lambda works: remove_from_corpus(works.filter(title="One"), Corpus.objects.get()),
    "deletion": lambda works: delete_works(works.filter(title="One")),
}


@pytest.mark.parametrize("name", CHANGES)
def test_entry_is_reused_until_catalogue_changes(tales, name):
    before = load_cached_works(tales)
    assert load_cached_works(Work.objects.order_by("-pk")) is before
    CHANGES[name](tales)
    assert load_cached_works(tales).entries == CurrentWorks(tales).entries != before.entries


def test_cached_search_covers_only_readable_works(tales):
    reader = User.objects.create_user("reader")
    group = reader.groups.create(name="Team")
    Corpus.objects.update(group=group)
    assert serialize_concordance(get_readable_works(reader), "sea")["total"] == 2
    reader.groups.clear()
    assert serialize_concordance(get_readable_works(reader), "sea")["total"] == 0
    assert serialize_concordance(tales.filter(title="Two"), "sea")["total"] == 1


def test_search_and_health_follow_correction(tales):
    assert (serialize_concordance(tales, "sea")["total"], serialize_health(tales)["words"]) == (
        2,
        9,
    )
    correct_text(tales.get(title="One"), "Sea, sea.")
    assert (serialize_concordance(tales, "sea")["total"], serialize_health(tales)["words"]) == (
        3,
        6,
    )


def test_lemma_search_includes_new_annotations(tales):
    assert serialize_concordance(tales, "lemma:go")["unannotated"] == 2
    CurrentWorks(tales).texts[0].content.get_annotation()
    result = serialize_concordance(tales, "lemma:go")
    assert (result["total"], result["unannotated"]) == (1, 1)


def test_oversized_entry_is_kept_alone(tales, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_WEIGHT", 1500)
    load_cached_works(one_work := tales.filter(title="One"))
    assert find_cached_works(one_work)
    assert load_cached_works(tales) is find_cached_works(tales)
    assert find_cached_works(one_work) is None
