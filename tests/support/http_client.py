"""An HTTP client for a real server, logged in as its superuser."""

import requests

from tests.support.installation import wait_until

PASSWORD = "only-for-this-test"


class ServerClient(requests.Session):
    def __init__(self, base_url):
        super().__init__()
        self.base_url, self.trust_env = base_url, False
        self.get("/admin/login/")
        credentials = {"username": "admin", "password": PASSWORD}
        assert "Log out" in self.post("/admin/login/", credentials).text

    def request(self, method, url, **options):
        headers = {"X-CSRFToken": self.cookies.get("csrftoken", "")}
        return super().request(method, self.base_url + url, headers=headers, timeout=120, **options)

    def wait_for_run(self, run_id):
        wait_until(lambda: self.get(f"/api/runs/{run_id}/progress/").json()["ended"], "the run")
        return self.get(f"/api/runs/{run_id}/").json()


def create_superuser(site):
    site.environment["DJANGO_SUPERUSER_PASSWORD"] = PASSWORD
    # The polling of `wait_for_run` can exceed the default limit.
    site.environment["WORDPRINT_API_REQUESTS_PER_MINUTE"] = "0"
    process = site.start_command(
        "createsuperuser", "--noinput", "--username=admin", "--email=a@example.org"
    )
    _, stderr = process.communicate()
    assert process.returncode == 0, stderr
