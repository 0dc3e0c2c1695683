import re
from unittest.mock import patch

import pytest
from django.contrib.auth.hashers import make_password
from django.core.management import call_command
from django.test import Client

from accounts.models import Token, User
from tests.support.errors import raises_code
from tests.support.fixtures import run_command


@pytest.fixture
def ada(db):
    return User.objects.create_user("ada", role="curator")


def get_status_code(key, scheme="Token"):
    return Client().get("/api/works/", headers={"Authorization": f"{scheme} {key}"}).status_code


def test_token_is_valid_until_user_is_deactivated(ada):
    key = run_command("token", "ada", "--name", "Laptop")["token"]
    responses = [get_status_code(key), get_status_code(key, "Bearer"), get_status_code(key[:-1])]
    assert [*responses, get_status_code("é")] == [200, 200, 401, 401]
    assert key[8:] not in str(Token.objects.values())
    User.objects.update(is_active=False)
    assert get_status_code(key) == 401


def test_token_command_lists_valid_usernames(ada):
    with raises_code("unknown_user", "ada"):
        run_command("token", "eda")


def test_admin_shows_token_once_and_revokes_it(ada, client):
    client.force_login(ada)
    response = client.post("/admin/accounts/token/add/", {"name": "Laptop"})
    key = re.search(r"wp_\w{48}", response.text)[0]
    assert get_status_code(key) == 200 and "no-store" in response["Cache-Control"]
    page = f"/admin/accounts/token/{Token.objects.get().pk}/"
    assert key not in client.get(f"{page}change/").text + client.get("/admin/accounts/token/").text
    client.post(f"{page}delete/", {"post": "yes"})
    assert get_status_code(key) == 401


def test_session_write_requires_csrf_header(ada):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(ada)
    csrf = re.search(r'data-csrf="(\w+)"', browser.get("/api/docs/").text)[1]

    def add_genre(**headers):
        return browser.post("/api/genres/", {"name": "ode"}, "application/json", headers=headers)

    assert (add_genre().status_code, add_genre(X_CSRFToken=csrf).status_code) == (403, 201)


def test_form_resubmission_issues_no_second_token(ada, client):
    client.force_login(ada)
    first, second = (client.post("/admin/accounts/token/add/", {"name": "Laptop"}) for _ in "12")
    assert Token.objects.count() == 1
    assert get_status_code(re.search(r"wp_\w{48}", first.text)[0]) == 200
    assert "already have a token named “Laptop”" in second.text


@pytest.mark.parametrize("route", ["admin", "disable", "password change page", "command", "api"])
def test_password_change_revokes_tokens_of_that_user(ada, admin_client, route):
    ada.set_password("old password")
    ada.save()
    key, other_key = (run_command("token", name)["token"] for name in ("ada", "admin"))
    password, admin_url = "a new passphrase", f"/admin/accounts/user/{ada.pk}/password/"
    match route:
        case "admin":
            admin_client.post(admin_url, {"password1": password, "password2": password})
        case "disable":
            admin_client.post(admin_url, {"usable_password": "false", "unset-password": "1"})
        case "password change page":
            admin_client.force_login(ada)
            form = dict.fromkeys(["new_password1", "new_password2"], password)
            admin_client.post("/admin/password_change/", form | {"old_password": "old password"})
        case "command":
            with patch("getpass.getpass", return_value=password):
                call_command("changepassword", "ada")
        case "api":
            admin_client.patch(f"/api/users/{ada.pk}/", {"password": password}, "application/json")
    assert not User.objects.get(pk=ada.pk).check_password("old password")
    assert (get_status_code(key), get_status_code(other_key)) == (401, 200)


def test_other_edits_and_hash_upgrade_retain_tokens(ada):
    key = run_command("token", "ada")["token"]
    ada.save()
    outdated_hash = make_password("secret", salt="short")
    User.objects.update(password=outdated_hash)
    assert User.objects.get().check_password("secret")
    assert User.objects.get().password != outdated_hash
    assert get_status_code(key) == 200


def test_released_token_format_authenticates(ada):
    digest = "94bdc2697aad6166d065442f473929b92ee7bf7361db5dbe060cecf037adbbf7"  # from sha256sum
    Token.objects.create(user=ada, name="Laptop", digest=digest, beginning="wp_00000")
    assert get_status_code("wp_" + "0" * 48) == 200
