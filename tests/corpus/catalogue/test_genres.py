import pytest

from corpus.catalogue.genres import merge_genres
from corpus.models import Genre, Work
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.pages import get_admin_url, get_page_text


def list_genres():
    return list(Work.objects.order_by("path").values_list("genre__name", flat=True))


def test_merged_genre_stays_merged_after_another_import(corpus, source_directory):
    assert run_command("merge_genres", "letter", "--into", "tale") == {"genre": "tale", "works": 1}
    run_command("import", source_directory, "--corpus", "four")
    assert list_genres() == ["tale"] * 4 and Genre.objects.count() == 1


@pytest.mark.parametrize("interface", ["api", "command"])
def test_genres_of_an_older_database_that_differ_in_case_can_be_merged(curator, corpus, interface):
    Genre.objects.filter(name="letter").update(name="Tale")
    if interface == "command":
        run_command("merge_genres", "tale", "--into", "Tale")
    else:
        url = f"/api/genres/{Genre.objects.get(name='Tale').pk}/merge/"
        curator.post(url, {"duplicates": ["tale"]}, content_type="application/json")
    assert list_genres() == ["Tale"] * 4


def test_genre_that_differs_only_in_case_is_rejected(curator, corpus):
    Genre.objects.filter(name="letter").update(name="Épître")
    page = curator.post(get_admin_url("genre_add"), {"name": "épître", "revision": 1})
    assert "already names another genre" in get_page_text(page)


def test_genres_of_different_scopes_are_not_merged(corpus):
    with raises_code("scope_mismatch"):
        merge_genres(Genre.objects.get(name="tale"), [Genre.objects.create(name="story")])
