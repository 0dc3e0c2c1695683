import lxml.html
import pytest
from django import forms
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from analysis.admin.forms import SettingsForm
from analysis.core.method import iter_methods
from analysis.models import Experiment, Run
from analysis.reports.downloads import render_report
from corpus.catalogue.texts import correct_text
from corpus.models import Work
from tests.support.fixtures import run_command, run_queued_jobs
from tests.support.forms import get_default_form_data

EXPLORE_URL = "/admin/analysis/experiment/ask/explore/"


def submit_experiment(client, url, **changes):
    context = client.get(url, {"method": "distances"}).context
    data = get_default_form_data(context["form"]) | get_default_form_data(context["settings"])
    changes = {f"set-distances-{name}": value for name, value in changes.items()}
    return client.post(url, data | changes | {"run": "", "shown": "distances"}, follow=True)


def post_run_action(client, run, action, value=""):
    url = reverse("admin:analysis_run_act", args=[run.pk])
    return client.post(url, {"do": action, "value": value}, follow=True)


@pytest.mark.parametrize("method", list(iter_methods()), ids=lambda m: f"{m.task}-{m.name}")
def test_unmodified_form_yields_method_defaults(method):
    form = SettingsForm(method, get_default_form_data(SettingsForm(method)))
    assert form.is_valid(), form.errors
    assert method.parameters.parse_values(form.cleaned_data) == method.parameters.parse_values({})
    assert not any(isinstance(field, forms.JSONField) for field in form.fields.values())


def test_admin_and_command_produce_same_table(admin_client, small):
    page = submit_experiment(admin_client, EXPLORE_URL, features=30, distance="eder")
    run = page.context["run"]
    assert run.status == "queued" and "Waiting for a worker" in page.text
    run_queued_jobs()
    options = "--method", "distances", "--set", "features=30", "--set", "distance=eder"
    assert (
        run_command("show", run.pk)["tables"]
        == run_command("explore", "--corpus", "small", *options)["tables"]
    )


def test_edit_creates_version_and_lists_changes(admin_client, small):
    first = submit_experiment(admin_client, EXPLORE_URL, features=30, culling=10).context["run"]
    edit_url = reverse("admin:analysis_experiment_edit", args=[first.version_id])
    second = submit_experiment(admin_client, edit_url, features=40).context["run"]
    assert (second.version.number, second.version.parameters["culling"]) == (2, 10)
    page = admin_client.get(
        reverse("admin:analysis_experiment_change", args=[first.version.experiment_id])
    )
    assert [(version.number, change) for version, change in page.context["versions"]] == [
        (2, "Features: 40"),
        (1, ""),
    ]


def test_invalid_setting_shows_error_and_stores_nothing(admin_client, small):
    page = submit_experiment(admin_client, EXPLORE_URL, features=0)
    assert "greater than or equal to 1" in page.text
    assert not Experiment.objects.exists()


def test_cancelled_run_is_not_executed(admin_client, small):
    page = submit_experiment(admin_client, EXPLORE_URL)
    assert 'value="cancel"' in page.text
    run = page.context["run"]
    assert "This run was cancelled" in post_run_action(admin_client, run, "cancel").text
    run_queued_jobs()
    assert not run.tables.exists()
    assert "had already ended" in post_run_action(admin_client, run, "cancel").text


def test_corpus_change_is_reported_and_can_be_rerun(admin_client, small):
    run = submit_experiment(admin_client, EXPLORE_URL).context["run"]
    run_queued_jobs()
    changes_url = reverse("admin:analysis_run_changes", args=[run.pk])
    assert not admin_client.get(changes_url).text.strip()
    assert "corpus has changed" not in render_report(Run.objects.get(pk=run.pk))
    version = correct_text(Work.objects.get(path="Ash_1.txt"), "A corrected text.", None, "")
    changes = admin_client.get(changes_url).text
    assert reverse("admin:corpus_text_difference", args=[version.pk]) in changes
    assert version.digest not in changes
    small.works.remove(Work.objects.get(path="Oak_3.txt"))
    assert "Oak_3.txt" in admin_client.get(changes_url).text
    assert "corpus has changed" in render_report(Run.objects.get(pk=run.pk))
    new_version = post_run_action(admin_client, run, "today").context["run"].version
    assert (new_version.number, new_version.known.size) == (2, run.version.known.size - 1)


def test_runs_are_searchable_by_notes_and_tags(admin_client, small):
    run, _ = (submit_experiment(admin_client, EXPLORE_URL).context["run"] for _ in range(2))
    run_queued_jobs()
    post_run_action(admin_client, run, "note", "for the appendix")
    post_run_action(admin_client, run, "tag", "draft, paper")
    post_run_action(admin_client, run, "untag", "draft")
    assert run_command("show", run.pk)["tags"] == ["paper"]
    for query in ({"tag": "paper"}, {"q": "appendix"}):
        assert list(admin_client.get("/admin/analysis/run/", query).context["cl"].result_list) == [
            run
        ]


def test_deleting_experiment_deletes_runs(admin_client, small):
    run = submit_experiment(admin_client, EXPLORE_URL).context["run"]
    post_run_action(admin_client, run, "rerun")
    run_queued_jobs()
    admin_client.post(
        f"/admin/analysis/experiment/{run.version.experiment_id}/delete/", {"post": "yes"}
    )
    assert not Run.objects.exists()


@pytest.mark.parametrize("url", ["", "analysis/run/", "analysis/experiment/", "analysis/finding/"])
def test_query_count_is_independent_of_run_count(admin_client, small, url):
    counts = []
    for index in range(2):
        run_command("attribute", "--corpus", "small", "--method", "delta", "--name", index)
        with CaptureQueriesContext(connection) as queries:
            assert admin_client.get(f"/admin/{url}").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_rerun_comparison_is_cached(admin_client, small):
    first = run_command("explore", "--corpus", "small", "--method", "distances")["id"]
    run_command("rerun", first)
    url = reverse("admin:analysis_run_change", args=[Run.objects.get(repeats=first).pk])
    queries = []
    for _ in range(2):
        with CaptureQueriesContext(connection) as captured:
            assert "are identical to" in admin_client.get(url).text
        queries.append(sum("analysis_storedtable" in query["sql"] for query in captured))
    assert queries == [4, 2]  # a page lists its tables and fetches the rows that it shows


def test_form_expands_when_filter_is_set(admin_client, small):
    for query, expected in (({}, False), ({"where": "genre!=letter"}, True)):
        form = admin_client.get(EXPLORE_URL, query).context["form"]
        assert form.sections["filters"]["is_open"] is expected


def test_run_page_shows_setting_labels(admin_client, small):
    run = run_command("attribute", "--corpus", "small")["id"]
    page = admin_client.get(reverse("admin:analysis_run_change", args=[run])).text
    assert "“Words only”" in page and "False discovery rate" in page
    assert "words_only" not in lxml.html.fromstring(page).text_content()
