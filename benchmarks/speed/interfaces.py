"""The same job through each of the three interfaces."""

import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import requests

from analysis.core.method import find_method
from analysis.reference import format_setting, list_settings
from benchmarks.speed.timing import Cost, JobRejectedError, measure_process, measure_request
from tests.support.installation import MANAGE, Installation, create_installation, list_process_tree

INTERFACES = ("command", "api", "admin")
CORPUS = "timed"


@dataclass(frozen=True)
class RunRequest:
    task: str
    method: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    questioned: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    where: tuple[str, ...] = ()


@dataclass
class BenchmarkClient:
    """An empty installation with a server. The first corpus imported is the one analysed."""

    installation: Installation
    base_url: str = ""
    server: Any = None
    browser: requests.Session = field(default_factory=requests.Session)
    api: requests.Session = field(default_factory=requests.Session)

    def run_command(self, *arguments: object) -> Cost:
        return measure_process([MANAGE, *arguments], self.installation.environment)

    def start_server(self) -> None:
        password = self.installation.environment["DJANGO_SUPERUSER_PASSWORD"]
        self.run_command(
            "createsuperuser", "--no-input", "--username=timer", "--email=t@example.org"
        )
        self.api.headers["Authorization"] = (
            "Token " + self.installation.run("token", "timer")["token"]
        )
        self.server, self.base_url = self.installation.start_server()
        self.browser.get(self.base_url + "/admin/login/")
        self._submit_form("/admin/login/", {"username": "timer", "password": password})

    def clear_cache(self) -> None:
        shutil.rmtree(self.installation.home / "cache", ignore_errors=True)

    def time_get(self, path: str) -> Cost:
        session = self.api if path.startswith("/api/") else self.browser
        # `wait` skips the interim page of a large corpus, so that the result itself is timed.
        query = {"wait": 1} if session is self.browser else {}
        return self._time_request(
            lambda: session.get(self.base_url + path, params=query).raise_for_status()
        )

    def time_run(self, interface: str, request: RunRequest) -> Cost:
        """Measure the time from submitting `request` until its run finishes."""
        if interface == "api":
            return self._time_request(lambda: self._wait_for_run(self._submit_api_run(request)))
        if interface == "admin":
            return self._time_request(lambda: self._wait_for_run(self._submit_admin_run(request)))
        options = {
            "--set": [
                f"{name}={format_setting(value)}" for name, value in request.settings.items()
            ],
            "--questioned": request.questioned,
            "--author": request.authors,
            "--where": request.where,
            "--method": [request.method] if request.method else [],
        }
        arguments = [f"{option}={value}" for option, values in options.items() for value in values]
        return self.run_command(request.task, "--corpus", CORPUS, *arguments)

    def time_search(self, interface: str, query: str) -> Cost:
        query_string = urlencode({"q": query, "corpus": 1})
        return self._time_read(
            interface,
            ["search", query, "--corpus", CORPUS],
            f"works/concordance/?{query_string}",
            f"corpus/corpus/search/?{query_string}",
        )

    def time_health_check(self, interface: str) -> Cost:
        command = ["health", "--corpus", CORPUS]
        return self._time_read(interface, command, "corpora/1/health/", "corpus/corpus/1/health/")

    def time_export(self, interface: str) -> Cost:
        command = ["export", self._generate_path(), "--corpus", CORPUS]
        return self._time_read(interface, command, "corpora/1/export/", "corpus/corpus/1/export/")

    def time_report(self, interface: str) -> Cost:
        command, file = (
            ["report", 1, "--output", self._generate_path(".html")],
            "1/files/report.html",
        )
        return self._time_read(interface, command, f"runs/{file}/", f"analysis/run/{file}")

    def time_backup(self) -> Cost:
        return self.run_command("backup", self._generate_path(".zip"))

    def _time_read(self, interface: str, command: list[object], api: str, admin: str) -> Cost:
        if interface == "command":
            return self.run_command(*command)
        return self.time_get(f"/api/{api}" if interface == "api" else f"/admin/{admin}")

    def _generate_path(self, suffix: str = "") -> Path:
        return self.installation.home / (secrets.token_hex(4) + suffix)

    def time_import(self, interface: str, directory: Path) -> Cost:
        """Time an import into a new corpus, including the admin's preview step."""
        name = secrets.token_hex(4)
        if interface == "command":
            return self.run_command("import", directory, "--corpus", name)
        files = [("files", (path.name, path.read_bytes())) for path in sorted(directory.iterdir())]

        def upload_files() -> None:
            if interface == "api":
                self.api.post(
                    self.base_url + "/api/imports/", {"corpus": name}, files=files
                ).raise_for_status()
                return
            preview = self._submit_form(
                "/admin/corpus/corpus/import/", {"corpus": name}, files=files
            )
            commit_token = re.search(r'name="commit" value="(\w+)"', preview.text).group(1)
            self._submit_form(preview.url.removeprefix(self.base_url), {"commit": commit_token})

        return self._time_request(upload_files)

    def _time_request(self, request: Any) -> Cost:
        return measure_request(request, list_process_tree(self.server.pid))

    def _submit_form(self, path: str, data: dict[str, Any], **options: Any) -> requests.Response:
        token = {"csrfmiddlewaretoken": self.browser.cookies["csrftoken"]}
        return self.browser.post(self.base_url + path, token | data, **options)

    def _submit_api_run(self, request: RunRequest) -> int:
        body = {"task": request.task, "corpora": [CORPUS], "parameters": request.settings}
        body |= {
            "questioned": request.questioned,
            "authors": request.authors,
            "where": request.where,
        }
        body["method"] = find_method(request.task, request.method).name
        response = self.api.post(self.base_url + "/api/experiments/", json=body)
        if not response.ok:
            raise JobRejectedError(response.text)
        return response.json()["run"]

    def _submit_admin_run(self, request: RunRequest) -> int:
        method = find_method(request.task, request.method)
        form = {"run": "", "method": method.name, "shown": method.name, "corpora": 1, "seed": 0}
        form |= {
            "questioned": request.questioned,
            "where": request.where,
            "authors": request.authors,
        }
        for setting in list_settings(method):
            value = request.settings.get(setting.name, setting.default)
            form[f"set-{method.name}-{setting.name}"] = (
                value if setting.choices else format_setting(value)
            )
        response = self._submit_form(
            f"/admin/analysis/experiment/ask/{request.task}/", form, allow_redirects=False
        )
        if not response.is_redirect:
            raise JobRejectedError("The experiment form failed validation.")
        return int(response.headers["Location"].split("/")[-3])

    def _wait_for_run(self, run_id: int) -> None:
        start_time = time.monotonic()
        while True:
            state = self.api.get(f"{self.base_url}/api/runs/{run_id}/progress/").json()
            if state["status"] == "finished":
                return
            if state["error"]:
                raise JobRejectedError(state["error"])
            time.sleep(min(0.02 + (time.monotonic() - start_time) / 50, 0.5))


@contextmanager
def create_client() -> Iterator[BenchmarkClient]:
    with create_installation(DJANGO_SUPERUSER_PASSWORD=secrets.token_hex(16)) as installation:
        client = BenchmarkClient(installation)
        client.run_command("migrate")
        yield client


LIST_PATHS = (
    *(f"/admin/corpus/{name}/" for name in ("work", "author", "corpus", "genre")),
    *(f"/admin/analysis/{name}/" for name in ("experiment", "run", "finding")),
    *(
        f"/api/{name}/"
        for name in ("works", "authors", "corpora", "experiments", "runs", "findings")
    ),
)
PAGE_PATHS = (
    "/admin/",
    "/admin/corpus/corpus/1/change/",
    "/admin/corpus/work/1/change/",
    "/admin/corpus/corpus/texts/1/",
    "/admin/analysis/experiment/1/change/",
    "/admin/analysis/experiment/ask/attribute/",
    "/admin/analysis/run/1/change/",
)
