import pytest
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from rest_framework.throttling import SimpleRateThrottle

from accounts.models import User
from tests.support.fixtures import run_command
from wordprint import settings as default_settings


def test_rate_limit_is_per_account_and_expires(admin_client, settings, monkeypatch):
    settings.API_REQUESTS_PER_MINUTE = 3
    cache.clear()
    User.objects.create_user("ada")
    clients = [
        Client(headers={"Authorization": f"Token {run_command('token', 'ada')['token']}"})
        for _ in range(2)
    ]

    def send_request_at(seconds, client):
        monkeypatch.setattr(SimpleRateThrottle, "timer", lambda self: seconds)
        return client.get("/api/works/")

    assert [send_request_at(0, clients[0]).status_code for _ in range(3)] == [200] * 3
    response = send_request_at(20, clients[1])
    assert (response.status_code, response["Retry-After"]) == (429, "40")
    assert response.json()["code"] == "throttled"
    assert "40 seconds" in response.json()["detail"]
    assert send_request_at(20, admin_client).status_code == 200
    assert send_request_at(60, clients[1]).status_code == 200
    assert default_settings.API_REQUESTS_PER_MINUTE == 3000


@pytest.mark.parametrize(("byte_count", "expected"), [(3_000_000, 201), (3_000_001, 413)])
def test_json_body_over_limit_is_rejected(admin_client, byte_count, expected):
    body = '{"name": "ode"}'.ljust(byte_count)
    response = admin_client.post("/api/genres/", body, "application/json")
    assert response.status_code == expected
    assert ("3,000,000 bytes" in response.json().get("detail", "")) == (expected == 413)


@pytest.mark.parametrize("url", ["/api/imports/", "/admin/corpus/genre/add/"])
def test_oversized_form_is_rejected_with_limit(admin_client, url):
    response = admin_client.post(url, {"name": "a" * 3_000_001})
    assert response.status_code == 413 and "3,000,000 bytes" in response.text


def test_uploaded_files_do_not_count_towards_the_body_limit(admin_client):
    file = SimpleUploadedFile("a.txt", b"Some words.".ljust(3_000_001))
    assert admin_client.post("/api/imports/", {"corpus": "c", "files": file}).status_code == 201
