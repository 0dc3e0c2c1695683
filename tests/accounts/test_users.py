import re

import pytest
from django.contrib.auth.models import Group

from accounts.models import User
from tests.api.clients import create_api_client, get_error_detail

PASSWORD = "a long passphrase"


@pytest.fixture
def superuser(db):
    return User.objects.create_superuser("root")


def test_admin_creates_user_with_role_and_group(superuser, client):
    client.force_login(superuser)
    client.post("/admin/auth/group/add/", {"name": "team"})
    form = {"username": "ada", "password1": PASSWORD, "password2": PASSWORD, "is_active": "on"}
    client.post(
        "/admin/accounts/user/add/", form | {"role": "curator", "groups": Group.objects.get().pk}
    )
    ada = User.objects.get(username="ada", groups__name="team")
    assert ada.check_password(PASSWORD) and ada.has_perm("corpus.add_work")
    page = client.get(f"/admin/accounts/user/{ada.pk}/change/").text
    assert "is_staff" not in page and "user_permissions" not in page


def test_api_creates_user_and_rejects_weak_password(superuser):
    api = create_api_client(superuser)
    api.send_json("groups/", name="team")
    assert "common" in get_error_detail(
        api.post("/api/users/", {"username": "ada", "password": "password"})
    )
    ada = api.send_json("users/", username="ada", password=PASSWORD, groups=["team"])
    assert (ada["role"], ada["groups"], ada["is_active"]) == ("reader", ["team"], True)
    api.send_json(f"users/{ada['id']}/", "patch", role="researcher")
    assert User.objects.get(role="researcher", groups__name="team").check_password(PASSWORD)


def test_superuser_cannot_revoke_own_access(superuser, client):
    assert "lock" in get_error_detail(
        create_api_client(superuser).patch(f"/api/users/{superuser.pk}/", {"is_active": False})
    )
    client.force_login(superuser)
    client.post(
        f"/admin/accounts/user/{superuser.pk}/change/", {"username": "top", "role": "reader"}
    )
    assert User.objects.filter(username="top", is_active=True, is_superuser=True).exists()


def test_stale_form_does_not_reactivate_user(superuser, client):
    client.force_login(superuser)
    ada = User.objects.create_user("ada")
    page = f"/admin/accounts/user/{ada.pk}/change/"
    state_digest = re.search(r'name="state_digest" value="(\w+)"', client.get(page).text)[1]
    form = {"username": "ada", "role": "curator", "state_digest": state_digest}
    assert client.post(page, form).status_code == 302
    assert "Someone else" in client.post(page, form | {"is_active": "on"}).text
    assert not User.objects.get(username="ada").is_active
