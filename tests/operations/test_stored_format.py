"""The current code opens the data of every release without loss. See stored_format.py."""

import json
import lzma

import pytest

from analysis.bundles import import_bundle
from analysis.comparison import list_corpus_changes
from analysis.models import Run
from analysis.reports.downloads import build_download
from tests.support.fixtures import run_command
from tests.support.installation import create_installation
from tests.support.releases import RELEASES_DIRECTORY
from wordprint import __version__

parametrize_releases = pytest.mark.parametrize(
    "release", sorted(RELEASES_DIRECTORY.iterdir()), ids=lambda p: p.name
)


def load_expected_output(release):
    return json.loads(lzma.decompress((release / "expected.json.xz").read_bytes()))


def remove_new_keys(actual, expected):
    """Return `actual` without the keys that `expected` lacks, which later releases added."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {
            key: remove_new_keys(actual[key], expected[key]) for key in expected if key in actual
        }
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(remove_new_keys, actual, expected, strict=True))
    return actual


def assert_data_intact(expected):
    assert run_command("check_data")["ok"]
    actual = {
        "works": {name: run_command("works", "--corpus", name) for name in expected["works"]},
        "runs": [run_command("show", run["id"]) for run in expected["runs"]],
    }
    for part in actual:
        assert remove_new_keys(actual[part], expected[part]) == expected[part]


def test_current_release_has_fixtures():
    assert (RELEASES_DIRECTORY / __version__).is_dir()


@parametrize_releases
@pytest.mark.django_db(transaction=True)
def test_released_database_migrates(release, tmp_path):
    with create_installation() as site:
        database = lzma.decompress((release / "wordprint.sqlite3.xz").read_bytes())
        (site.home / "wordprint.sqlite3").write_bytes(database)
        rows = site.run("backup", tmp_path / "migrated")["rows"]
    expected = load_expected_output(release)
    assert all(rows.get(table, count) >= count for table, count in expected["rows"].items())
    run_command("restore", tmp_path / "migrated")
    assert_data_intact(expected)


@parametrize_releases
@pytest.mark.django_db(transaction=True)
def test_released_backup_restores(release):
    run_command("restore", release / "backup.zip")
    assert_data_intact(load_expected_output(release))
    assert b"<html" in build_download(Run.objects.earliest("pk"), "report.html")


@parametrize_releases
def test_released_bundle_imports_and_reruns(release, db):
    run = import_bundle(release / "bundle.zip").versions.get().runs.get()
    assert list_corpus_changes(run.version) == []
    assert (
        run.findings.get().sentence
        == load_expected_output(release)["runs"][0]["findings"][0]["sentence"]
    )
    assert run_command("rerun", run.pk)["status"] == "finished"
