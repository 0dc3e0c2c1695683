import pytest
from django.contrib.auth.models import Group

from analysis.models import Experiment
from corpus.catalogue.texts import correct_text
from corpus.catalogue.works import delete_corpus
from corpus.models import Attribution, Author, Corpus, Genre, TextVersion, Work
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.pages import (
    get_admin_url,
    get_claims,
    get_form_values,
    get_page_text,
    parse_html,
    post_action,
)


def list_works(client, query):
    response = client.get(f"{get_admin_url('work_changelist')}?{query}")
    return "".join(path[0] for path in parse_html(response).xpath("//th//small/text()"))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "abcd"),
        ("q=birch", "cd"),
        ("q=ash+bram", "b"),
        ("author=Ash&status=known", "ab"),
        ("genre=tale&language=", "acd"),
        ("language=fr", ""),
        ("date=1855-1875", "bc"),
        ("date=before+1855", "a"),
        ("date=undated", "d"),
        ("date=nonsense", ""),
        ("column=edition&value=first", "ac"),
        ("measure=word_length&least=4", "bd"),
        ("measure=word_length&o=-7", "bdac"),  # 47/4, 29/6, 17/6 and 22/10 letters a word
        ("measure=nouns", ""),
        ("o=-6.1", "cadb"),
        ("status=known&o=-4", "cba"),
        ("status=known&o=-2.-1", "cba"),
    ],
)
def test_work_list_search_filter_and_ordering(curator, corpus, query, expected):
    assert list_works(curator, query) == expected


def test_pages_use_constant_query_count(curator, small, django_assert_max_num_queries):
    Corpus.objects.update(owner=curator.user)
    for url in (
        *map(get_admin_url, ("work_changelist", "author_changelist")),
        get_admin_url("corpus_change", small.pk),
    ):
        with django_assert_max_num_queries(22):
            assert "Ash" in get_page_text(curator.get(url))


def test_corpus_page_shows_totals(curator, corpus):
    assert "4 works with 26 words, by 2 known authors, dated 1850–1870" in get_page_text(
        curator.get(get_admin_url("corpus_change", corpus.pk))
    )


def test_saving_unmodified_work_changes_nothing(curator, works):
    for work in works.values():
        url = get_admin_url("work_change", work.pk)
        assert curator.post(url, get_form_values(curator.get(url))).status_code == 302
        saved_work = Work.objects.get(pk=work.pk)
        assert (saved_work.title, saved_work.extra, saved_work.years) == (
            work.title,
            work.extra,
            work.years,
        )


def test_work_form_edits_extra_columns_and_claims_with_history(curator, works):
    url = get_admin_url("work_change", works["a"].pk)
    form = get_form_values(curator.get(url))
    assert form["extra_name"][0] == "edition"
    form |= {"extra_name": ["edition", "shelf"], "extra_value": ["", "B 12"]}
    form |= {"attributions-0-status": "disputed", "attributions-0-source": "A letter"}
    assert "needs a known claim" in get_page_text(curator.post(url, form))
    assert curator.post(url, form | {"status": "disputed"}).status_code == 302
    assert Work.objects.get(path="a.txt").extra == {"shelf": "B 12"}
    history = get_page_text(curator.get(get_admin_url("work_history", works["a"].pk)))
    assert "curator Changed claim for Ash Status: known disputed Source: A letter" in history
    assert "Column “shelf”: B 12" in history


def test_stale_form_cannot_revert_claims(curator, works):
    url = get_admin_url("work_change", works["a"].pk)
    form = get_form_values(curator.get(url))
    curator.post(url, form | {"attributions-0-author": Author.objects.get(name="Birch").pk})
    assert "Someone else changed" in get_page_text(curator.post(url, form))
    assert get_claims(works["a"]) == [("Birch", "known")]


def test_alias_must_be_unique_among_authors(curator, corpus):
    url = get_admin_url("author_change", Author.objects.get(name="Ash").pk)
    form = get_form_values(curator.get(url))
    assert "Merge the two" in get_page_text(curator.post(url, form | {"aliases-0-name": "BIRCH"}))
    assert curator.post(url, form | {"name": "Anne", "aliases-0-name": "Ash"}).status_code == 302
    assert [alias.name for alias in Author.objects.get(name="Anne").aliases.all()] == ["Ash"]


def test_title_markup_is_escaped(curator, works):
    pages = [
        get_admin_url(f"work_{page}", works["c"].pk) for page in ("change", "history", "delete")
    ]
    for url in [get_admin_url("work_changelist"), *pages]:
        assert "<b>Clover</b>" in get_page_text(curator.get(url))


def test_question_action_redirects_with_selected_works(curator, corpus, works):
    selection = {"action": "attribute_selected", "_selected_action": [works["d"].pk]}
    response = curator.post(get_admin_url("work_changelist"), selection)
    assert response.url.endswith(f"/attribute/?corpora={corpus.pk}&questioned=file%3Dd.txt")


def get_text_urls(corpus, work):
    version = correct_text(work, "The cat sat on the hat.")
    return [
        get_admin_url("corpus_export", corpus.pk),
        *(get_admin_url(f"text_{page}", version.pk) for page in ("original", "difference")),
        *(get_admin_url(f"work_{page}", work.pk) for page in ("correct", "split")),
    ]


def get_catalogue_urls(corpus, work):
    instances = {
        "corpus": corpus,
        "work": work,
        "genre": work.genre,
        "author": Author.objects.first(),
    }
    return [
        get_admin_url(f"{model}_{page}", instance.pk)
        for model, instance in instances.items()
        for page in ("change", "history", "delete")
    ]


def test_private_corpus_is_hidden_on_every_page(curator, corpus, works, login):
    other_client = login("stranger")
    for url in get_text_urls(corpus, works["a"]) + get_catalogue_urls(corpus, works["a"]):
        assert curator.get(url).status_code == 200, url
        assert other_client.get(url).status_code in (403, 404), url
    for model in "work", "corpus", "author", "genre":
        page = other_client.get(get_admin_url(f"{model}_changelist")).text
        assert not any(name in page for name in ("four", "Ash", "tale", "edition"))


def test_findings_sharing_shows_catalogue_but_denies_texts_and_edits(corpus, works, login):
    Corpus.objects.update(sharing="findings")
    guest = login("guest")
    assert "edition: first" in get_page_text(guest.get(get_admin_url("work_change", works["a"].pk)))
    assert "not its texts" in get_page_text(guest.get(get_admin_url("corpus_change", corpus.pk)))
    assert {guest.get(page).status_code for page in get_text_urls(corpus, works["a"])} == {404}
    for page in get_catalogue_urls(corpus, works["a"]):
        assert "history" in page or guest.post(page, {"confirm": ""}).status_code == 403
    post_action(guest, "edit_selected", works.values(), group="x")
    assert not Work.objects.filter(group="x").exists()


def test_reader_role_cannot_edit(corpus, works, login):
    Corpus.objects.update(sharing="everyone")
    reader = login("reader", "reader")
    pages = [
        get_admin_url(f"work_{page}", works["a"].pk)
        for page in ("change", "correct", "split", "delete")
    ]
    assert {reader.post(page).status_code for page in [*pages, get_admin_url("corpus_import")]} == {
        403
    }
    assert "Ash" in get_page_text(reader.get(pages[0]))


def test_only_owner_and_group_can_change_sharing(curator, corpus, login):
    url = get_admin_url("corpus_change", corpus.pk)
    other_group = Group.objects.create(name="foreign")
    form = get_form_values(curator.get(url)) | {"sharing": "everyone"}
    assert "valid choice" in get_page_text(curator.post(url, form | {"group": other_group.pk}))
    curator.post(url, form)
    guest = login("guest")
    guest.post(url, get_form_values(guest.get(url)) | {"owner": guest.user.pk, "name": "new"})
    corpus.refresh_from_db()
    assert (corpus.name, corpus.sharing, corpus.owner) == ("new", "everyone", curator.user)
    assert guest.get(get_admin_url("corpus_delete", corpus.pk)).status_code == 403


def test_new_corpus_is_owned_by_its_creator(curator):
    curator.post(
        get_admin_url("corpus_add"),
        get_form_values(curator.get(get_admin_url("corpus_add"))) | {"name": "mine"},
    )
    assert Corpus.objects.get().owner == curator.user


def test_deletion_is_blocked_for_works_used_by_runs(curator, small):
    Corpus.objects.update(owner=curator.user)
    run = run_command("explore", "--corpus", "small", "--method", "distances")
    for page in (
        get_admin_url("corpus_delete", small.pk),
        get_admin_url("work_delete", Work.objects.first().pk),
    ):
        page_text = get_page_text(curator.post(page, {"confirm": ""}))
        assert "cannot be deleted" in page_text and f"Run {run['id']}" in page_text
        purge_url = parse_html(curator.get(page)).xpath("//a[starts-with(., 'Purge')]/@href")[0]
        assert f"Purge the text of {Work.objects.first()}" in get_page_text(curator.get(purge_url))
    assert Work.objects.count() == 51
    linking_corpus = Corpus.objects.create(name="gathered")
    linking_corpus.works.set(small.works.all())
    run_command("explore", "--corpus", "gathered", "--method", "distances")
    with raises_code("deletion_blocked", "gathered"):
        delete_corpus(linking_corpus)
    Experiment.objects.all().delete()
    assert delete_corpus(small) == 51


def test_deletion_cascades_to_texts_and_claims(curator, corpus, works):
    assert "Deleted 1 work" in get_page_text(post_action(curator, "delete_selected", [works["d"]]))
    assert (Work.objects.count(), Attribution.objects.count()) == (3, 3)
    assert Work.history.get(history_type="-").history_user == curator.user
    genre = get_admin_url("genre_delete", Genre.objects.first().pk)
    assert "Edit them first" in get_page_text(curator.post(genre, {"post": "yes"}))
    curator.post(get_admin_url("corpus_delete", corpus.pk), {"confirm": ""})
    assert not any(model.objects.exists() for model in (Corpus, Work, TextVersion, Attribution))


@pytest.mark.parametrize("model", ["genre", "author"])
def test_name_list_shows_only_corpora_with_such_works(curator, corpus, works, model):
    Corpus.objects.create(name="empty", owner=corpus.owner)
    Corpus.objects.create(name="anthology", owner=corpus.owner).works.add(works["c"])
    page = parse_html(curator.get(get_admin_url(f"{model}_changelist")))
    cells = page.xpath("//td[contains(@class, 'field-list_corpora')]/text()")
    assert sorted(cells) == ["anthology, four", "four"]


def test_api_deletion_preview_names_corpora_that_lose_works(curator, corpus, works):
    Corpus.objects.create(name="anthology", owner=corpus.owner).works.add(works["c"])
    assert curator.get(f"/api/corpora/{corpus.pk}/deletion/").json() == {
        "works": 4,
        "affected_corpora": ["anthology loses 1 work."],
        "blocker": "",
    }


def test_missing_page_links_to_home_page(curator):
    response = curator.get(get_admin_url("work_change", 999))
    assert response.status_code == 404 and 'href="/admin/"' in response.text
