from pathlib import Path

import pytest
from django.conf import settings
from django.db import IntegrityError, connection

from accounts.models import User
from analysis.bundles import export_bundle
from analysis.experiments import enqueue_run
from analysis.models import Purge
from analysis.purge import list_purge_notices, purge_work
from analysis.reports.downloads import render_report
from corpus.catalogue.texts import split_work
from corpus.models import StoredText, StoredTokens, Work
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.synthetic import generate_text
from wordprint.integrity import check_data


@pytest.mark.django_db(transaction=True)
def test_purge_removes_every_copy_of_text(table_run, finding_run):
    work = Work.objects.get(path="Disputed_0.txt")
    packed = bytes(work.text.stored_text.text)
    findings = run_command("show", finding_run.pk)["findings"]
    queued_run = enqueue_run(table_run.version)
    assert list((settings.HOME / "cache").glob("*/*"))

    purge_work(work, User.objects.create(username="ada"), "The estate withdrew its licence.")

    assert not StoredText.objects.filter(version__work=work).exists()
    assert not StoredTokens.objects.filter(version__work=work).exists()
    assert not list((settings.HOME / "cache").glob("*/*"))
    table_run.refresh_from_db()
    assert (table_run.tables.count(), table_run.files.count(), table_run.charts) == (0, 0, [])
    assert finding_run.findings.get(work=work).highlights == {}
    if connection.vendor == "sqlite":
        for file in Path(connection.settings_dict["NAME"]).parent.glob("test.sqlite3*"):
            assert packed[100:140] not in file.read_bytes()
    queued_run.refresh_from_db()
    assert queued_run.status == "cancelled"
    assert run_command("show", finding_run.pk)["findings"] == findings
    (notice,) = list_purge_notices(table_run)
    assert "Disputed_0.txt" in notice and "by ada: The estate withdrew its licence." in notice
    assert table_run.summary[:15] in render_report(table_run)
    assert check_data().faults == []
    with pytest.raises(IntegrityError):
        StoredText.objects.create(version=work.text, text=packed)


def test_purged_text_is_not_reimported_rerun_or_exported(table_run, small_directory, tmp_path):
    work = Work.objects.get(path="Ash_0.txt")
    assert run_command("purge", work.pk, "--reason", "Libel")["runs"] == [table_run.pk]
    assert run_command("import", small_directory, "--corpus", "small")["unchanged"] == 51
    assert not StoredText.objects.filter(version__work=work).exists()
    with raises_code("text_purged", "Ash_0.txt"):
        run_command("rerun", table_run.pk)
    with raises_code("text_purged", "Ash_0.txt"):
        export_bundle(table_run.version.experiment, tmp_path / "bundle")
    assert not list(tmp_path.iterdir())
    with raises_code("text_purged", "Ash_0.txt"):
        purge_work(work, None, "Again")


def test_purge_record_requires_reason_and_survives_work_deletion(small):
    work = Work.objects.get(path="Ash_0.txt")
    with raises_code("invalid_value", "reason"):
        purge_work(work, None, " ")
    purge_work(work, None, "Libel")
    work.delete()
    assert list(Purge.objects.values_list("path", "reason")) == [("Ash_0.txt", "Libel")]


@pytest.mark.parametrize(
    ("purged", "remaining_count"), [("Ash_Tales.txt", 0), ("Ash_Tales_part1.txt", 1)]
)
def test_purge_includes_overlapping_volumes_and_pieces(db, tmp_path, purged, remaining_count):
    text = "\n\n".join(f"TALE {n}\n\n{generate_text('Ash', n, 600)}" for n in (1, 2))
    (tmp_path / "Ash_Tales.txt").write_text(text)
    run_command("import", tmp_path, "--corpus", "tales")
    split_work(Work.objects.get(), r"^TALE \d")
    purge_work(Work.objects.get(path=purged), None, "Libel")
    remaining_paths = StoredText.objects.values_list("version__work__path", flat=True)
    assert list(remaining_paths) == ["Ash_Tales_part2.txt"] * remaining_count
