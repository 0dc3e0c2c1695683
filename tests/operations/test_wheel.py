"""The built wheel, installed outside the checkout and served with its own workers."""

import json
import os
import subprocess
import sys
from compression import zstd
from pathlib import Path

import lxml.html
import psutil
import pytest
import wordfreq

from analysis.core.method import TASKS, get_method_names
from corpus.text.datasets import CMUDICT
from corpus.text.languages import LISTED_LANGUAGES
from tests.support.http_client import ServerClient, create_superuser
from tests.support.installation import create_installation, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("wheel")]
CHECKOUT = Path(__file__).parents[2]
PACKAGES = ("wordprint", "accounts", "corpus", "analysis", "api")


def run_module(*arguments):
    command = [sys.executable, "-m", *arguments]
    result = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def target_directory(tmp_path_factory):
    """The wheel's contents alone. Its dependencies are those of the test environment."""
    dist, target = tmp_path_factory.mktemp("dist"), tmp_path_factory.mktemp("target")
    run_module("hatchling", "build", "--target", "wheel", "--directory", dist)
    options = "--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check"
    run_module("pip", "install", *options, "--target", target, *dist.glob("*.whl"))
    return target


@pytest.fixture(scope="module")
def wheel_site(target_directory):
    database_url = os.environ.get("DATABASE_URL", "")
    with create_installation(database_url, PYTHONPATH=str(target_directory)) as site:
        site.script = target_directory / "bin" / "wordprint"
        create_superuser(site)
        yield site


@pytest.fixture(scope="module")
def server(wheel_site):
    return wheel_site.start_server(workers=1)


@pytest.fixture(scope="module")
def http_client(server, small_directory):
    client = ServerClient(server[1])
    files = [("files", (path.name, path.read_bytes())) for path in small_directory.iterdir()]
    assert client.post("/api/imports/", {"corpus": "small"}, files=files).json()["added"] == 51
    return client


def run_through_api(client, task, corpus, **fields):
    response = client.post("/api/experiments/", json={"task": task, "corpora": [corpus]} | fields)
    assert response.status_code == 201, response.text
    return client.wait_for_run(response.json()["run"])


def run_through_admin(client, task, corpus, **fields):
    """Submit the form as it is served, with `fields` filled in, and load the run's page."""
    corpora = client.get("/api/corpora/").json()["results"]
    corpus_id = next(item["id"] for item in corpora if item["name"] == corpus)
    url = f"/admin/analysis/experiment/ask/{task}/"
    page = lxml.html.fromstring(client.get(url, params=fields | {"corpora": corpus_id}).text)
    response = client.post(url, [*page.get_element_by_id("question").form_values(), ("run", "")])
    assert "/analysis/run/" in response.url, response.text
    run = client.wait_for_run(int(response.url.split("/")[-3]))
    page = lxml.html.fromstring(client.get(f"/admin/analysis/run/{run['id']}/change/").text)
    assert page.xpath("//*[@id='answer' or @id='failure']/@id") == ["answer"], run["error"]
    return run


parametrize_interfaces = pytest.mark.parametrize(
    "run_experiment", [run_through_api, run_through_admin]
)


def get_finding(run, file_name):
    assert run["status"] == "finished", run["error"]
    return next(finding for finding in run["findings"] if finding["file"] == file_name)


def test_server_and_workers_import_from_wheel(server, target_directory):
    (worker,) = wait_until(psutil.Process(server[0].pid).children, "the worker")
    wait_until(lambda: "worker" in worker.cmdline(), "the worker's command")
    # The server puts the directory that it was imported from first on its workers' path.
    assert set(worker.environ()["PYTHONPATH"].split(os.pathsep)) == {str(target_directory)}
    assert all((target_directory / name / "__init__.py").exists() for name in PACKAGES)


def test_forms_and_schema_load(http_client):
    for task in TASKS:
        for method in get_method_names(task):
            page = http_client.get(f"/admin/analysis/experiment/ask/{task}/?method={method}")
            assert f'name="shown" value="{method}"' in page.text
    assert "/api/experiments/" in http_client.get("/api/schema/").json()["paths"]
    for url in ("/api/methods/", "/api/docs/", "/static/wordprint/site.css"):
        assert http_client.get(url).status_code == 200


@parametrize_interfaces
def test_attribution_completes(http_client, run_experiment):
    run = run_experiment(http_client, "attribute", "small")
    assert get_finding(run, "Disputed_0.txt")["scores"][0]["candidate"] == "Ash"


@parametrize_interfaces
def test_verification_completes(http_client, run_experiment):
    run = run_experiment(http_client, "verify", "small", authors=["Ash"])
    by_ash, by_birch = (get_finding(run, f"Disputed_{index}.txt") for index in (0, 1))
    assert by_ash["log10_lr"] > 0 > by_birch["log10_lr"]


@parametrize_interfaces
def test_dating_completes(http_client, run_experiment):
    run = run_experiment(http_client, "date", "small", questioned=["file=Oak_3.txt"])
    assert "185" in get_finding(run, "Oak_3.txt")["sentence"]  # written in 1854


@parametrize_interfaces
def test_exploration_completes(http_client, run_experiment):
    run = run_experiment(http_client, "explore", "small", method="distances")
    assert len(run["tables"]["distances"]["index"]) == 51


@pytest.fixture(scope="module")
def federalist(wheel_site, real_corpus):
    return wheel_site.run("import", real_corpus("federalist"), "--corpus", "federalist")["corpus"]


@pytest.mark.reference
@parametrize_interfaces
def test_madison_ranks_first_for_disputed_papers(http_client, federalist, run_experiment):
    run = run_experiment(http_client, "attribute", federalist)
    assert [finding["scores"][0]["candidate"] for finding in run["findings"]] == ["Madison"] * 12


def test_the_server_serves_the_manual_and_its_search_index(http_client):
    assert "Who wrote this?" in http_client.get("/static/manual/index.html").text
    assert "unlisted_prior" in http_client.get("/static/manual/search.json").text


def test_wheel_bundles_data_for_offline_use(target_directory):
    directory = target_directory / "corpus/text/bundled"
    for language in set(LISTED_LANGUAGES) & set(wordfreq.available_languages("small")):
        content = zstd.decompress((directory / f"wordfreq/{language}.json.zst").read_bytes())
        expected = wordfreq.get_frequency_dict(language, "small")
        assert list(json.loads(content).items()) == list(expected.items())
    assert "Creative Commons" in (directory / "wordfreq/NOTICE").read_text("utf-8")
    assert {"cmudict.dict", "LICENSE"} <= {
        path.name for path in (directory / CMUDICT.name).iterdir()
    }
