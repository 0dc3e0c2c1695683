"""Stored runs are reproducible regardless of later catalogue edits."""

import shutil
from dataclasses import replace
from functools import partial
from importlib import import_module
from io import StringIO

import pytest
from django.core.management import call_command
from tqdm import tqdm

from analysis.comparison import list_corpus_changes
from analysis.core.method import find_method, iter_methods
from analysis.core.result import Result
from analysis.experiments import ExperimentSpec, WorkSelection, create_experiment_version
from analysis.models import Experiment, Run
from analysis.reports.charts import build_chart_spec
from analysis.reports.downloads import render_report
from analysis.runner import run_in_process
from corpus.models import Author, Snapshot, Work
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.synthetic import generate_text


def run_distances(*options):
    return run_command("explore", "--corpus", "small", "--method", "distances", *options)


def edit_catalogue(corpus, small_directory, tmp_path):
    directory = shutil.copytree(small_directory, tmp_path / "edited")
    (directory / "Ash_0.txt").write_text(generate_text("Oak", "another text"))
    run_command("import", directory, "--corpus", "small")
    (tmp_path / "Yew_New_1900.txt").write_text(generate_text("Yew", "new"))
    run_command("import", tmp_path / "Yew_New_1900.txt", "--corpus", "small")
    corpus.works.remove(Work.objects.get(path="Cedar_1.txt"))
    work = Work.objects.get(path="Birch_2.txt")
    work.composed = "1700"
    work.save()
    Author.objects.filter(name="Elm").update(name="Wych Elm")


@pytest.mark.parametrize(("task", "name"), [(m.task, m.name) for m in iter_methods()])
def test_stored_run_reruns_and_renders_after_catalogue_edits(
    task, name, small, small_directory, tmp_path, admin_client
):
    selection, settings = import_module(f"tests.support.examples.{task}").get_example(name)
    spec = ExperimentSpec(task, WorkSelection([small.pk], **selection), name, settings)
    run = run_in_process(create_experiment_version(spec))
    assert (run.status, run.error) == ("finished", "")
    before = run_command("show", run.pk)
    edit_catalogue(small, small_directory, tmp_path)

    assert run_command("show", run.pk) == before
    rerun = run_command("rerun", run.pk)
    assert rerun["identical"], rerun["comparison"]
    assert admin_client.get(f"/admin/analysis/run/{run.pk}/change/").status_code == 200
    assert all(
        build_chart_spec(run, chart_index, interactive=True)["layer"]
        for chart_index in range(len(run.charts))
    )
    assert render_report(run).count("data:image/svg+xml") == len(run.charts)


def test_corpus_changes_are_listed(small, small_directory, tmp_path):
    first = run_distances(
        "--where", "author=Ash", "--where", "author=Birch", "--where", "author=Cedar"
    )
    version = Run.objects.get(pk=first["id"]).version
    assert list_corpus_changes(version) == []
    edit_catalogue(small, small_directory, tmp_path)
    changes = {
        change["name"]: (change["first"], change["second"])
        for change in list_corpus_changes(version)
    }
    assert changes.keys() == {"Ash_0.txt: digest", "Birch_2.txt: date", "Cedar_1.txt"}
    assert changes["Birch_2.txt: date"] == ([1846, 1846], [1700, 1700])
    assert changes["Cedar_1.txt"] == ("known", None)

    current_run = run_command("rerun", first["id"], "--today")
    assert (current_run["version"], current_run["identical"]) == (2, False)
    assert len(current_run["tables"]["distances"]["index"]) == 17


def test_new_settings_create_version_on_same_snapshots(small):
    first, second = run_distances("--set", "features=20"), run_distances("--set", "features=30")
    assert (first["version"], second["version"], Experiment.objects.count()) == (1, 2, 1)
    assert first["parameters"]["culling"] == 0
    assert Snapshot.objects.count() == 2  # the known works and the disputed ones
    comparison = run_command("compare", first["id"], second["id"])
    assert comparison["settings"] == [{"name": "features", "first": 20, "second": 30}]
    assert (comparison["texts"], comparison["software"], comparison["identical"]) == ([], [], False)


def test_snapshot_stores_word_rule(db, tmp_path):
    (tmp_path / "Ash_A.txt").write_text("l'eau l'air")
    (tmp_path / "Ash_B.txt").write_text("l'eau")
    run_command("import", tmp_path, "--corpus", "small")
    unsplit = run_distances("--set", "distance=manhattan")
    split = run_distances("--set", "distance=manhattan", "--split-apostrophes")
    # (50, 50) against (100, 0); then l, eau, air: (50, 25, 25) against (50, 50, 0).
    assert [run["tables"]["distances"]["data"][0][1] for run in (unsplit, split)] == [100, 50]


def test_duplicate_file_names_are_prefixed_with_corpus(small, small_directory):
    run_command("import", small_directory / "Ash_0.txt", "--corpus", "other")
    index = run_distances("--corpus", "other")["tables"]["distances"]["index"]
    assert {"small: Ash_0.txt", "other: Ash_0.txt", "Ash_1.txt"} <= set(index)


def test_word_list_is_read_from_file(small, tmp_path):
    (tmp_path / "list.txt").write_text("# chosen\nthe\nof\n", encoding="utf-16")
    assert run_distances("--set", f"word_list=@{tmp_path / 'list.txt'}")["metrics"]["features"] == 2


@pytest.mark.parametrize(
    ("options", "code", "values"),
    [
        (["--set", "mfw=100"], "invalid_setting", ["mfw", "features"]),
        (["--method", "tree"], "unknown_method", ["'tree'", "distances"]),
        (["--set", "features"], "invalid_argument", ["--set KEY=VALUE"]),
        (["--corpus", "smal"], "unknown_corpus", ["'smal'", "small"]),
        (["--preset", "7"], "unknown_preset", ["Run 7"]),
    ],
)
def test_invalid_arguments_are_rejected_before_storing(small, options, code, values):
    with raises_code(code, *values):
        run_distances(*options)
    assert not Experiment.objects.exists()


@pytest.mark.parametrize(
    ("setting", "values"),
    [("features=many", ["features='many'", "integer"]), ("distance=delta", ["'burrows', 'eder'"])],
)
def test_invalid_setting_value_is_rejected_before_storing(small, setting, values):
    with raises_code("invalid_setting", *values):
        run_distances("--set", setting)
    assert not Experiment.objects.exists()


def test_failed_run_is_stored_with_error(small):
    with raises_code("text_too_short", "sample_size=9000"):
        run_distances("--set", "sampling=consecutive", "--set", "sample_size=9000")
    run = Run.objects.get()
    assert (
        run.status == "failed"
        and run.error_code == "text_too_short"
        and "sample_size=9000" in run.error
    )
    assert not run.tables.exists()


def test_terminal_output_strips_control_characters(small):
    Work.objects.update(title="\x1b[2Jwiped")
    call_command("works", "--corpus", "small", stdout=(output := StringIO()))
    assert "wiped" in output.getvalue() and "\x1b" not in output.getvalue()


@pytest.mark.parametrize("task", ["attribute", "explore"])
def test_author_option_is_rejected_for_unsupported_tasks(small, task):
    with raises_code("conflicting_options", "author=Ash"):
        run_command(task, "--corpus", "small", "--author", "Ash")


def test_table_is_truncated_in_terminal_but_not_in_json(small):
    run = run_command("explore", "--corpus", "small", "--method", "distances")
    call_command("show", run["id"], stdout=(output := StringIO()))
    work_count = Work.objects.count()
    assert len(run["tables"]["distances"]["data"]) == work_count > 20
    assert f"truncated from {work_count} × {work_count}" in output.getvalue()


def test_rerun_names_the_method_revision_that_changed_its_result(small, monkeypatch):
    original = run_distances()
    revised = replace(
        find_method("explore", "distances"),
        function=lambda *_: Result("Revised."),
        revisions=("New scaling.",),
    )
    monkeypatch.setattr("analysis.core.exploration.distances.METHOD", revised)
    rerun = run_command("rerun", original["id"])
    assert (rerun["identical"], rerun["comparison"]["reasons"]) == (False, ["New scaling."])
    assert rerun["warnings"][-1].endswith("New scaling.")
    assert run_command("rerun", rerun["id"])["warnings"] == []


def test_command_shows_step_and_time_left_on_terminal(small, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("corpus.management.base.tqdm", partial(tqdm, mininterval=0))
    run_distances()
    assert "Storing the results. Time left: a few seconds." in capsys.readouterr().err
