import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.test import Client

from accounts.models import Token, User
from corpus.models import Corpus
from tests.support.errors import raises_code
from tests.support.fixtures import run_command

pytestmark = pytest.mark.django_db(transaction=True)


def test_restore_does_not_reinstate_revoked_access(tmp_path):
    group = Group.objects.create(name="editors")
    ada, bob, eve = (
        User.objects.create_user(name, password="old", role="curator", is_superuser=True)
        for name in ("ada", "bob", "eve")
    )
    group.user_set.add(ada, bob)
    Corpus.objects.create(name="letters", owner=eve, group=group, sharing="everyone")
    valid_key, revoked_key = (run_command("token", "ada", "--name", name)["token"] for name in "ab")
    browser = Client()
    browser.force_login(ada)
    session_key = browser.cookies["sessionid"].value
    run_command("backup", tmp_path / "backup")
    browser.logout()
    Token.objects.filter(name="b").delete()
    bob.set_password("new")
    bob.role, bob.is_superuser = "reader", False
    bob.save()
    bob.groups.clear()
    User.objects.filter(username="eve").update(is_active=False)
    Corpus.objects.update(owner=ada, group=None, sharing="private")

    summary = run_command("restore", tmp_path / "backup", "--replace")

    assert (Token.get_user_by_key(valid_key), Token.get_user_by_key(revoked_key)) == (ada, None)
    browser.cookies["sessionid"] = session_key
    assert browser.get("/api/works/").status_code == 401
    assert not Client().login(username="bob", password="old")
    assert Client().login(username="bob", password="new")
    assert not Client().login(username="eve", password="old")
    bob.refresh_from_db()
    assert (bob.role, bob.is_superuser, list(group.user_set.all())) == ("reader", False, [ada])
    assert Corpus.objects.values_list("owner", "group", "sharing").get() == (
        ada.pk,
        None,
        "private",
    )
    assert (summary["revoked_tokens"], summary["accounts_from_backup"]) == (1, [])
    with raises_code("conflicting_options", "--keep-tokens"):
        run_command("restore", tmp_path / "backup", "--replace", "--keep-tokens")


@pytest.mark.parametrize("options", [[], ["--keep-tokens"]])
def test_restore_into_empty_database_keeps_tokens_only_on_request(tmp_path, options):
    User.objects.create_user("ada")
    key = run_command("token", "ada")["token"]
    run_command("backup", tmp_path / "backup")
    call_command("flush", interactive=False)
    summary = run_command("restore", tmp_path / "backup", *options)
    assert bool(Token.get_user_by_key(key)) == bool(options)
    assert summary["accounts_from_backup"] == ["ada"]
