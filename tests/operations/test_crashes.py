"""Crashes in a real server's workers and native libraries, injected by a settings module."""

import os
from xml.etree import ElementTree

import pytest

from tests.support.http_client import ServerClient, create_superuser
from tests.support.installation import have_exited, list_process_tree, wait_until, write_corpus

pytestmark = pytest.mark.slow
EXPLORATION = {"task": "explore", "method": "distances", "corpora": ["c"]}

WORKER_FAULTS = """
import sys

if "--supervised" in sys.argv:
    if (HOME / "fault").exists():
        raise RuntimeError("libexample.so is missing")
    sys.modules["analysis.core.attribution.ridge"] = None
"""

NATIVE_FAULTS = """
import os, resource, vl_convert
from corpus.text.readers import html

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
html.read_document = vl_convert.vegalite_to_pdf = lambda *arguments, **options: os.abort()
"""


def inject_faults(site, source):
    (site.home / "faulty_settings.py").write_text("from wordprint.settings import *\n" + source)
    paths = filter(None, [str(site.home), os.environ.get("PYTHONPATH")])
    site.environment["PYTHONPATH"] = os.pathsep.join(paths)
    site.environment["DJANGO_SETTINGS_MODULE"] = "faulty_settings"


def test_jobs_fail_with_startup_error_until_worker_is_fixed(site):
    create_superuser(site)
    corpus = site.run("import", write_corpus(site.home / "texts", 8, 1, 300), "--corpus", "c")
    inject_faults(site, WORKER_FAULTS)
    (site.home / "fault").touch()
    del site.environment["WORDPRINT_ANNOTATE"]
    client = ServerClient(site.start_server()[1])
    expected = "cannot start: RuntimeError: libexample.so is missing (exit status 1)"

    run = client.wait_for_run(client.post("/api/experiments/", json=EXPLORATION).json()["run"])
    assert run["status"] == "failed" and expected in run["error"]
    assert expected in client.get(f"/admin/analysis/run/{run['id']}/change/").text
    annotation_url = f"/api/corpora/{corpus['corpus_id']}/annotation/"
    assert expected in wait_until(lambda: client.get(annotation_url).json()["error"], "the error")
    assert "Traceback" in site.read_log()

    (site.home / "fault").unlink()
    wait_until(lambda: "A method cannot be imported" in site.read_log(), "the worker to start")
    rerun_id = client.post(f"/api/runs/{run['id']}/rerun/").json()["id"]
    assert client.wait_for_run(rerun_id)["status"] == "finished"


def test_native_crash_fails_request_without_stopping_server(site):
    create_superuser(site)
    site.run("import", write_corpus(site.home / "texts", 4, 0, 300), "--corpus", "c")
    run_id = site.run("explore", "--corpus", "c", "--method", "distances")["id"]
    inject_faults(site, NATIVE_FAULTS)
    server, base_url = site.start_server(workers=0)
    client = ServerClient(base_url)
    chart_url, page = f"/api/runs/{run_id}/files/chart-1", ("a.html", "<p>Some words.</p>")

    responses = [
        client.get(f"{chart_url}.pdf/"),
        client.post("/api/imports/", {"corpus": "c"}, files={"files": page}),
        client.post("/api/works/1/replace/", {"revision": 1}, files={"file": page}),
    ]
    for response in responses:
        assert response.status_code == 400 and "crashed" in response.json()["detail"]
    upload = client.post("/admin/corpus/corpus/import/", {"corpus": "c"}, files={"files": page})
    assert "Reading the uploaded files crashed" in upload.text

    assert ElementTree.fromstring(client.get(f"{chart_url}.svg/").content).tag.endswith("svg")
    empty = client.post("/api/imports/", {"corpus": "c"}, files={"files": ("a.txt", "123")})
    assert empty.json()["code"] == "unreadable_files" and "no words" in empty.json()["detail"]
    valid = client.post("/api/imports/", {"corpus": "c"}, files={"files": ("a.txt", "Words.")})
    assert valid.json()["added"] == 1
    processes = list_process_tree(server.pid)
    server.terminate()
    assert server.wait(30) == 0 and wait_until(lambda: have_exited(processes), "the children", 30)


def test_control_characters_in_titles_are_rendered(site):
    directory = write_corpus(site.home / "texts", 3, 0, 300)
    rows = ["file,author,title", "0.txt,Ash,A\x01B", "1.txt,Ash,A\x1bB", "2.txt,Elm,A\uffffB"]
    (directory / "metadata.csv").write_text("\n".join(rows))
    create_superuser(site)
    site.run("import", directory, "--corpus", "c")
    run_id = site.run("explore", "--corpus", "c", "--method", "distances")["id"]
    client = ServerClient(site.start_server(workers=0)[1])

    def download_file(name):
        return client.get(f"/api/runs/{run_id}/files/{name}/").content

    labels = " ".join(ElementTree.fromstring(download_file("chart-1.svg")).itertext())
    assert all(title in labels for title in (r"A\x01B", r"A\x1bB", r"A\uffffB"))
    assert download_file("chart-1.png").startswith(b"\x89PNG")
    assert download_file("chart-1.pdf").startswith(b"%PDF")
    assert b"<html" in download_file("report.html")
    assert download_file("table-distances.xlsx").startswith(b"PK")
