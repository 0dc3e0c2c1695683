"""Authors and genres are shared only by corpora that the same accounts may access."""

import pytest
from django.contrib.auth.models import Group
from django.test import Client

from corpus.models import Attribution, Author, Corpus, Work
from corpus.snapshots import load_current_texts
from tests.api.clients import assert_error, create_api_client, create_user
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.pages import get_admin_url, get_form_values, get_page_text


def create_client(name):
    user = create_user(name, "curator")
    client = create_api_client(user)
    client.user, client.browser = user, Client()
    client.browser.force_login(user)
    return client


def upload_work(client, corpus, author, genre="essay", url="imports/"):
    file = f"{corpus}-{author}.txt"
    files = {
        file: f"Some words by {author} in {corpus}.",
        "metadata.csv": f"file,author,genre\n{file},{author},{genre}\n",
    }
    response = client.upload(files, url, corpus=corpus)
    assert response.status_code < 300, response.content
    return response.json()


def get_author(client, corpus):
    (author,) = client.get_content("authors/", corpus=corpus)["results"]
    return author


def edit_corpus(client, name, **changes):
    client.edit_resource(f"corpora/{Corpus.objects.get(name=name).pk}/", **changes)


@pytest.fixture
def alice(db):
    """A client whose private corpus "first" has Madison, with a note, a birth year and an alias."""
    client = create_client("alice")
    upload_work(client, "first", "Madison")
    client.author_url = f"authors/{get_author(client, 'first')['id']}/"
    client.edit_resource(client.author_url, notes="secret note", born=1751, aliases=["Publius"])
    return client


@pytest.fixture
def bob(db):
    return create_client("bob")


def test_import_does_not_expose_or_lock_author_of_other_scope(alice, bob):
    upload_work(bob, "second", "Madison")
    author = get_author(bob, "second")
    assert (author["notes"], author["aliases"], author["born"]) == ("", [], None)
    assert "secret" not in str(bob.get_content(f"authors/{author['id']}/history/"))
    assert bob.get(f"/api/{alice.author_url}").status_code == 404

    upload_work(alice, "first", "J. Madison")
    alice.send_json(f"{alice.author_url}merge/", duplicates=["J. Madison"])
    alice.edit_resource(alice.author_url, name="James Madison")
    alice.edit_resource(
        f"genres/{alice.get_content('genres/')['results'][0]['id']}/", name="secret genre"
    )
    (work,) = bob.get_content("works/")["results"]
    assert (work["authors"][0]["name"], work["genre"]) == ("Madison", "essay")


def test_alias_resolves_only_in_its_scope(alice, bob):
    for client, corpus, expected in (alice, "third", "Madison"), (bob, "second", "Publius"):
        preview = upload_work(client, corpus, "Publius", url="imports/preview/")
        upload_work(client, corpus, "Publius")
        assert preview["texts"][0]["claims"][0][0] == expected
        assert get_author(client, corpus)["name"] == expected
    assert get_author(alice, "third") == get_author(alice, "first")


def test_hidden_names_are_neither_reserved_nor_listed(alice, bob):
    alice.send_json("authors/", name="Unused")
    assert bob.get_content("authors/")["count"] == bob.get_content("genres/")["count"] == 0
    bob.send_json("authors/", name="Madison", aliases=["Publius"])
    bob.send_json("genres/", name="essay")
    url = get_admin_url("author_add")
    form = get_form_values(bob.browser.get(url)) | {
        "name": "Unused",
        "aliases-0-name": "PUBLIUS",
    }
    assert "already names" in get_page_text(bob.browser.post(url, form))
    assert bob.browser.post(url, form | {"aliases-0-name": "U."}).status_code == 302
    assert bob.get_content("authors/")["count"] == 2
    assert_error(bob.post("/api/genres/", {"name": "ESSAY"}), "invalid", "ESSAY")


def test_shared_corpus_does_not_expose_private_authors(alice, bob):
    alice.send_json("corpora/", name="public", sharing="everyone")
    upload_work(bob, "public", "Publius")
    upload_work(bob, "public", "Madison")
    authors = bob.get_content("authors/", ordering="name")["results"]
    assert [(author["name"], author["notes"]) for author in authors] == [
        ("Madison", ""),
        ("Publius", ""),
    ]


def test_sharing_one_of_two_corpora_copies_the_author_without_notes(alice, bob):
    upload_work(alice, "third", "Madison")
    edit_corpus(alice, "third", sharing="findings")
    copy = get_author(bob, "third")
    assert (copy["name"], copy["born"], copy["notes"], copy["aliases"]) == ("Madison", 1751, "", [])
    assert bob.patch(f"/api/authors/{copy['id']}/", {"revision": 1}).status_code == 403
    alice.edit_resource(alice.author_url, name="Secret name")
    assert "Secret" not in str(
        bob.get_content(f"works/{bob.get_content('works/')['results'][0]['id']}/history/")
    )
    response = alice.post(f"/api/{alice.author_url}merge/", {"duplicates": [copy["id"]]})
    assert_error(response, "scope_mismatch")

    alice.edit_resource(alice.author_url, name="Madison")
    edit_corpus(alice, "third", sharing="private")
    assert Author.objects.get().notes == "secret note"
    assert bob.get_content("authors/")["count"] == 0


def test_transferred_corpus_merges_author_details(alice, bob):
    upload_work(bob, "second", "Madison")
    bob.edit_resource(f"authors/{get_author(bob, 'second')['id']}/", born=1750, notes="own note")
    edit_corpus(alice, "first", owner="bob")
    author = get_author(bob, "first")
    assert (author, author["born"]) == (get_author(bob, "second"), 1750)
    assert author["notes"] == "own note\n\nsecret note\n\nAnother corpus gave “born” as 1751."
    assert author["aliases"] == ["Publius"]
    assert alice.get_content("authors/")["count"] == alice.get_content("genres/")["count"] == 0


def test_group_corpora_share_authors_until_owner_leaves(alice, bob):
    group = Group.objects.create(name="team")
    group.user_set.add(alice.user, bob.user)
    edit_corpus(alice, "first", group="team")
    bob.send_json("corpora/", name="second", group="team")
    upload_work(bob, "second", "Publius")
    assert get_author(bob, "second") == alice.get_content(alice.author_url)

    bob.user.groups.remove(group)
    author = get_author(bob, "second")
    assert (author["name"], author["notes"], author["aliases"]) == ("Madison", "", ["Publius"])
    assert bob.get(f"/api/{alice.author_url}").status_code == 404


def test_edits_resolve_names_in_scope_of_each_work(alice):
    alice.send_json("corpora/", name="public", sharing="everyone")
    upload_work(alice, "public", "Jay")
    work = Work.objects.get(home__name="public")
    url = get_admin_url("work_change", work.pk)
    private_id = get_author(alice, "first")["id"]
    form = get_form_values(alice.browser.get(url)) | {"attributions-0-author": private_id}
    assert alice.browser.post(url, form).status_code == 302
    assert get_author(alice, "public")["notes"] == ""
    alice.send_json("genres/", name="ode")
    assert alice.edit_resource(f"works/{work.pk}/", genre="ode")["genre"] == "ode"
    assert Work.objects.get(pk=work.pk).genre.scope == work.home.scope

    run_command("edit", "--corpus", "first", "--corpus", "public", "--set", "author=Hamilton")
    claims = Attribution.objects.values_list("author__scope", "work__home__scope")
    assert len(set(claims)) == 2 and all(actual == expected for actual, expected in claims)
    assert alice.get_content("works/", author="hamilton")["count"] == 2


def test_equal_names_in_different_scopes_are_one_candidate(alice, bob):
    upload_work(bob, "second", "MADISON", "Essay")
    assert {(text.author, text.genre) for text in load_current_texts(Work.objects.all())} == {
        ("Madison", "essay")
    }


def test_merge_command_requires_corpus_for_ambiguous_names(alice, bob):
    for client, corpus in (alice, "first"), (bob, "second"):
        upload_work(client, corpus, "Madison")
        upload_work(client, corpus, "Maddison")
    with raises_code("ambiguous_name", "first, second"):
        run_command("merge_authors", "Maddison", "--into", "Madison")
    run_command("merge_authors", "Maddison", "--into", "Madison", "--corpus", "second")
    assert (alice.get_content("authors/")["count"], bob.get_content("authors/")["count"]) == (2, 1)
