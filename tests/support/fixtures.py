"""Fixtures for tests that use the database."""

import csv
import io
import json
import os

import pytest
from django.core.management import call_command

from analysis.models import Run
from analysis.runner import execute_run
from corpus.jobs.queue import claim_next_job, execute_job
from corpus.models import Corpus
from tests.support.installation import create_installation
from tests.support.synthetic import build_small_corpus


def run_command(*arguments):
    """Run a management command with --json and return its parsed output."""
    output = io.StringIO()
    call_command(*map(str, arguments), "--json", stdout=output)
    return json.loads(output.getvalue())


def run_queued_jobs():
    """Execute all queued runs in this process."""
    while run := claim_next_job(Run):
        execute_job(run, execute_run)


@pytest.fixture(scope="session")
def small_directory(tmp_path_factory):
    """The synthetic corpus as files with a metadata.csv. Shared, so copy it before modifying."""
    directory = tmp_path_factory.mktemp("small")
    with (directory / "metadata.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "author", "title", "date", "genre", "language", "status"])
        for text in build_small_corpus():
            (directory / text.file).write_text(text.content.get_text())
            year = text.date[0] if text.date else ""
            title = text.file.removesuffix(".txt").replace("_", " ")
            writer.writerow([text.file, text.author, title, year, text.genre, "en", text.status])
    return directory


@pytest.fixture
def small(db, small_directory):
    """The synthetic corpus, imported under the name "small"."""
    run_command("import", small_directory, "--corpus", "small")
    return Corpus.objects.get(name="small")


@pytest.fixture
def table_run(small):
    """A finished run with tables of features, a chart and files."""
    output = run_command(
        "explore", "--corpus", "small", "--method", "frequencies", "--set", "ngram=2"
    )
    return Run.objects.get(pk=output["id"])


@pytest.fixture
def finding_run(small):
    """A finished run with findings, scores and metrics."""
    return Run.objects.get(
        pk=run_command("attribute", "--corpus", "small", "--method", "delta")["id"]
    )


@pytest.fixture
def site():
    """An empty installation on the database backend under test."""
    with create_installation(os.environ.get("DATABASE_URL", "")) as installation:
        yield installation
