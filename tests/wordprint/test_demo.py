import io

import pytest
from django.contrib.auth import authenticate
from django.core.management import call_command

from analysis.models import Run
from corpus.models import Work
from tests.support.fixtures import run_command
from wordprint.management.commands import demo

pytestmark = pytest.mark.slow


def test_demo_finishes_all_runs_and_is_idempotent(db):
    first = run_command("demo", "--no-serve")
    assert Work.objects.count() == 237
    assert {run["task"] for run in first["runs"]} == {"attribute", "verify", "date", "explore"}
    assert {run["status"] for run in first["runs"]} == {"finished"}
    authors = {
        finding["file"][:4]: finding["author"]
        for finding in run_command("show", first["runs"][-1]["id"])["findings"]
    }
    assert authors == {"1804": "Thomas Jefferson", "1823": "James Monroe", "1862": None}

    second = run_command("demo", "--no-serve")
    assert (second["password"], Run.objects.count()) == (None, len(first["runs"]))
    assert authenticate(username="admin", password=first["password"]).is_superuser


def test_demo_leaves_its_runs_to_the_server_and_queues_them_once(db, monkeypatch):
    commands = []
    monkeypatch.setattr(demo, "call_command", lambda name, **options: commands.append(name))
    for _ in range(2):
        call_command("demo", stdout=io.StringIO())
    assert commands == ["serve", "serve"]
    assert list(Run.objects.values_list("status", flat=True)) == ["queued"] * 5
