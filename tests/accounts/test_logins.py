from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from accounts.models import LoginAttempt, User

PASSWORD = "a long passphrase"
LOGGED_IN, REJECTED, THROTTLED = 302, 200, 429


@pytest.fixture(autouse=True)
def users(db):
    for name in ("ada", "bea"):
        User.objects.create_user(name, password=PASSWORD)


def log_in(password, name="ada", browser=None, ip_address="127.0.0.1"):
    browser = browser or Client()
    data = {"username": name, "password": password}
    status = browser.post("/admin/login/", data, REMOTE_ADDR=ip_address).status_code
    browser.post("/admin/logout/")
    return status


def test_five_failures_throttle_login_for_fifteen_minutes():
    assert [log_in("guess") for _ in range(6)] == [REJECTED] * 5 + [THROTTLED]
    assert log_in(PASSWORD) == THROTTLED
    LoginAttempt.objects.update(created=F("created") - timedelta(minutes=15))
    assert log_in(PASSWORD) == LOGGED_IN


def test_unknown_username_is_throttled_identically():
    assert [log_in("guess", "eve") for _ in range(6)] == [REJECTED] * 5 + [THROTTLED]


def test_successful_login_resets_failure_count():
    assert [log_in(password) for password in (["guess"] * 4 + [PASSWORD]) * 2][4::5] == [
        LOGGED_IN,
        LOGGED_IN,
    ]


def test_throttling_exempts_other_accounts_addresses_and_known_browsers():
    known_browser = Client()
    log_in(PASSWORD, browser=known_browser)
    assert [log_in("guess") for _ in range(6)][-1] == THROTTLED
    assert log_in(PASSWORD, "bea") == log_in(PASSWORD, ip_address="127.0.0.2") == LOGGED_IN
    assert log_in(PASSWORD, browser=known_browser) == LOGGED_IN


def test_failures_from_many_addresses_are_throttled():
    known_browser, other_browser = Client(), Client()
    log_in(PASSWORD, browser=known_browser), log_in(PASSWORD, "bea", other_browser)
    statuses = [log_in("guess", ip_address=f"127.0.1.{index}") for index in range(31)]
    assert statuses == [REJECTED] * 30 + [THROTTLED]
    assert (log_in(PASSWORD, browser=other_browser), log_in(PASSWORD, browser=known_browser)) == (
        THROTTLED,
        LOGGED_IN,
    )


def test_known_browser_has_separate_limit():
    known_browser = Client()
    log_in(PASSWORD, browser=known_browser)
    assert [log_in("guess", browser=known_browser) for _ in range(6)] == [REJECTED] * 5 + [
        THROTTLED
    ]
