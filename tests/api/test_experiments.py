import csv
import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.models import Finding, Run
from corpus.models import Work
from tests.api.clients import assert_error
from tests.support.fixtures import run_command, run_queued_jobs
from tests.support.synthetic import AUTHORS, generate_text

DISTANCES = {"task": "explore", "method": "distances", "corpora": ["small"]}
DELTA = {"task": "attribute", "method": "delta", "corpora": ["small"]}


def execute_run(api, body, **parameters):
    run = api.send_json("experiments/", **body, parameters={"features": 50} | parameters)["run"]
    run_queued_jobs()
    assert api.get_content(f"runs/{run}/progress/")["error"] == ""
    return run


def test_created_run_is_queued_and_matches_command_output(api, small):
    created = api.send_json("experiments/", **DISTANCES, parameters={"features": 50})
    progress = api.get_content(f"runs/{created['run']}/progress/")
    assert progress["status"] == "queued"
    assert progress["seconds_left"] > 0
    run_queued_jobs()
    run = api.get_content(f"runs/{created['run']}/")
    assert (run["status"], run["parameters"]["features"]) == ("finished", 50)
    assert len(run["tables"]["distances"]["data"]) == 51
    assert run == run_command("show", created["run"])


def test_stored_experiment_can_be_run_later(api, small):
    created = api.send_json("experiments/", **DISTANCES | {"corpora": [small.pk]}, run=False)
    assert created["run"] is None and not Run.objects.exists()
    run = api.send_json("runs/", experiment=created["id"])
    assert api.send_json(f"runs/{run['id']}/cancel/")["status"] == "cancelled"
    assert_error(api.post(f"/api/runs/{run['id']}/cancel/"), "run_ended", status=409)


def test_posting_to_versions_adds_version(api, small):
    first = api.send_json("experiments/", **DISTANCES, where=["genre=tale"])
    url = f"experiments/{first['id']}/"
    api.send_json(f"{url}versions/", corpora=["small"], method="distances", seed=7, run=False)
    old, new = api.get_content(f"{url}versions/")["results"]
    assert (old["number"], old["runs"], new["number"], new["seed"]) == (1, [first["run"]], 2, 7)
    assert [version["snapshots"]["known"]["works"] for version in (old, new)] == [24, 48]
    assert api.edit_resource(url, name="Tales")["name"] == "Tales"
    api.send_json(url, "delete")
    assert not Run.objects.exists()


def test_rerun_uses_snapshot_and_today_uses_current_corpus(api, small):
    run = execute_run(api, DISTANCES)
    api.send_json(
        "works/remove-from-corpus/", works=[Work.objects.get(path="Ash_0.txt").pk], corpus="small"
    )
    assert api.get_content(f"runs/{run}/changes/") == [
        {"name": "Ash_0.txt", "first": "known", "second": None}
    ]
    rerun, today = (api.send_json(f"runs/{run}/{action}/")["id"] for action in ("rerun", "today"))
    run_queued_jobs()
    assert api.get_content(f"runs/{run}/compare/", other=rerun)["identical"]
    assert not api.get_content(f"runs/{run}/compare/", other=today)["identical"]


def test_run_has_notes_tags_and_downloads(api, small):
    run = execute_run(api, DISTANCES)
    api.send_json(f"runs/{run}/notes/", text="For chapter 2")
    assert api.get_content(f"runs/{run}/notes/")[0]["created_by"] == "carol"
    assert api.send_json(f"runs/{run}/tags/", name="a/b.c") == {"tags": ["a/b.c"]}
    assert api.get_content("runs/", tag="a/b.c")["count"] == 1
    api.send_json(f"runs/{run}/tags/a/b.c/", "delete")
    assert_error(api.get("/api/runs/", {"tag": "a/b.c"}), "unknown_value", "a/b.c")
    files = {file["name"]: file["url"] for file in api.get_content(f"runs/{run}/files/")}
    table = api.get(files["table-distances.csv"], HTTP_ACCEPT="text/csv")
    assert b"Ash_0.txt,0.0," in b"".join(table.streaming_content)
    assert_error(
        api.get(f"/api/runs/{run}/files/nothing.csv/"), "not_found", "report.html", status=404
    )


def test_findings_are_filtered_across_runs(api, small):
    runs = [execute_run(api, DELTA, features=features) for features in (100, 150)]
    page = api.get_content(
        "findings/", author="Ash", file="Disputed_0.txt", method="delta", corpus="small"
    )
    assert [finding["run"] for finding in page["results"]] == runs
    assert page["results"][0] == run_command("show", runs[0])["findings"][0]
    scores = sorted(Finding.objects.values_list("score", flat=True))
    above = api.get_content("findings/", score_min=scores[2], ordering="-score")["results"]
    assert [finding["scores"][0]["score"] for finding in above] == scores[2:][::-1]
    today = Run.objects.first().created.date()
    assert api.get_content("findings/", since=today)["count"] == 6
    assert api.get_content("findings/", until="1999-12-31")["count"] == 0
    assert api.get_content("findings/", verdict=["same", "different", "outlier"])["count"] == 0
    assert api.get_content("findings/", work=page["results"][0]["work"])["count"] == 2


def test_new_findings_do_not_shift_pages(api, small):
    execute_run(api, DELTA)
    before = sorted(Finding.objects.values_list("pk", flat=True))[::-1]
    first = api.get_content("findings/", ordering="-id", limit=2)
    execute_run(api, DELTA, features=60)
    second = api.get(first["next"]).json()
    assert [finding["id"] for finding in first["results"] + second["results"]] == before
    assert second["next"] is None


def test_findings_csv_is_unpaginated_and_escapes_formulas(api, small):
    api.edit_resource(
        f"authors/{api.get_content('authors/', name='Ash')['results'][0]['id']}/", name="=Ash()"
    )
    execute_run(api, DELTA, features=150)
    text = api.get_content("findings/", format="csv", limit=1).decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["file"] for row in rows] == [f"Disputed_{n}.txt" for n in range(3)]
    assert (rows[0]["author"], rows[0]["method"]) == ("'=Ash()", "delta")


@pytest.mark.parametrize(
    ("change", "code", "expected"),
    [
        ({"corpora": ["smal"]}, "unknown_corpus", "small"),
        ({"corpus": "small"}, "unknown_key", "run, corpora"),
        ({"method": "nope"}, "unknown_method", "distances"),
        ({"parameters": {"featrues": 5}}, "invalid_setting", "features"),
        ({"task": "guess"}, "invalid_choice", "attribute, verify, date, explore"),
    ],
)
def test_unknown_name_is_rejected_with_valid_names(api, small, change, code, expected):
    assert_error(api.post("/api/experiments/", DISTANCES | change), code, expected)
    assert not Run.objects.exists()


def test_methods_match_command_output(api):
    assert api.get_content("methods/") == run_command("methods")
    assert {method["task"] for method in api.get_content("methods/", task="explore")} == {"explore"}


def test_experiment_is_created_from_stylo_config(api, small):
    config = 'analysis.type = "PCV"\nmfw.min = 70\nmfw.max = 70\n'
    run = api.send_json("experiments/", corpora=["small"], stylo_config=config)["run"]
    summary = api.get_content(f"runs/{run}/progress/")
    assert (summary["task"], summary["method"], summary["parameters"]["features"]) == (
        "explore",
        "pca",
        70,
    )


def test_bundle_round_trip_preserves_results(api, small):
    run = api.get_content(f"runs/{execute_run(api, DISTANCES | {'where': ['author=Ash']})}/")
    file = SimpleUploadedFile("a.zip", api.get_content(f"experiments/{run['experiment']}/bundle/"))
    copy = api.post("/api/experiments/from-bundle/", {"file": file}, format="multipart").json()
    (imported_run,) = api.get_content("runs/", experiment=copy["id"])["results"]
    assert api.get_content(f"runs/{imported_run['id']}/")["tables"] == run["tables"]
    invalid_body = {"file": SimpleUploadedFile("a.zip", b"invalid_body")}
    assert_error(
        api.post("/api/experiments/from-bundle/", invalid_body, format="multipart"),
        "invalid_bundle",
    )


def test_uploaded_pan_problems_are_answered(api):
    pairs = [(author, other) for author in AUTHORS for other in (author, "Willow")]
    problems = "\n".join(
        json.dumps({"id": a + b, "pair": [generate_text(a, "one", 600), generate_text(b, a, 600)]})
        for a, b in pairs
    )
    truth = "\n".join(json.dumps({"id": a + b, "same": a == b}) for a, b in pairs)
    files = {"pan%2Fpairs.jsonl": problems, "pan%2Ftruth.jsonl": truth}
    uploads = [SimpleUploadedFile(name, text.encode()) for name, text in files.items()]
    api.post("/api/imports/", {"corpus": "PAN", "folder": uploads}, format="multipart")
    run = api.send_json("experiments/", task="verify", corpora=["PAN"], pan=True)["run"]
    run_queued_jobs()
    result = api.get_content(f"runs/{run}/")
    assert result["error"] == ""
    assert {finding["problem"] for finding in result["findings"]} == {a + b for a, b in pairs}
