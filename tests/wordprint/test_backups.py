import errno
import json
import os
import threading
from zipfile import ZipFile

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection
from django.db.migrations.recorder import MigrationRecorder

from analysis.models import Run
from corpus.database import ensure_current_schema, get_applied_migrations
from corpus.models import Author, Corpus, Genre, SnapshotEntry, StoredText, StoredTokens, Work
from corpus.text.codec import pack_bytes, pack_strings
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.installation import create_installation
from wordprint import triggers
from wordprint.backups import archive
from wordprint.backups.archive import write_backup
from wordprint.integrity import check_data

pytestmark = pytest.mark.django_db(transaction=True)


def read_backup_rows(backup):
    """Return every row, decoded, since PostgreSQL reorders JSON keys and so changes the bytes."""
    tables = {}
    with ZipFile(backup) as zip_file:
        manifest = json.loads(zip_file.read("backup.json"))
        for name, model in archive.get_historical_models(
            map(tuple, manifest["migrations"])
        ).items():
            field_types = [
                field.get_internal_type() for _, field in sorted(archive.get_columns(model).items())
            ]
            tables[name] = [manifest["tables"][name]["last_id"]]
            with zip_file.open(name) as rows:
                while line := rows.readline():
                    cells = zip(field_types, json.loads(line), strict=True)
                    tables[name] += [
                        rows.read(cell) if cell and field_type == "BinaryField" else cell
                        for field_type, cell in cells
                    ]
    return tables


def test_restore_recovers_all_rows_and_writes_safety_backup(finding_run, tmp_path):
    deleted_id = Genre.objects.create(name="deleted").pk
    Genre.objects.filter(pk=deleted_id).delete()
    expected_output = run_command("show", finding_run.pk)
    assert run_command("backup", tmp_path / "first")["works"] == 51
    Author.objects.create(name="Later")
    run_command("backup", tmp_path / "later")
    with raises_code("database_not_empty", "--replace"):
        run_command("restore", tmp_path / "first")

    restored = run_command("restore", tmp_path / "first", "--replace")

    run_command("backup", tmp_path / "second")
    assert read_backup_rows(tmp_path / "second") == read_backup_rows(tmp_path / "first")
    assert read_backup_rows(restored["safety_backup"]) == read_backup_rows(tmp_path / "later")
    assert run_command("show", finding_run.pk) == expected_output
    assert run_command("rerun", finding_run.pk)["identical"]
    assert Genre.objects.create(name="new").pk > deleted_id
    with pytest.raises(IntegrityError):
        Run.objects.update(summary="")


@pytest.mark.skipif(not os.environ.get("DATABASE_URL"), reason="needs PostgreSQL too")
def test_backup_round_trips_between_postgresql_and_sqlite(finding_run, table_run, tmp_path):
    run_command("backup", tmp_path / "first")
    with create_installation() as sqlite:
        sqlite.run("restore", tmp_path / "first")
        assert sqlite.run("check-data")["ok"]
        sqlite.run("backup", tmp_path / "second")
    run_command("restore", tmp_path / "second", "--replace")
    run_command("backup", tmp_path / "third")
    assert (
        read_backup_rows(tmp_path / "first")
        == read_backup_rows(tmp_path / "second")
        == read_backup_rows(tmp_path / "third")
    )
    assert run_command("check_data")["ok"]


def test_backup_is_consistent_and_does_not_block_writers(tmp_path, monkeypatch):
    dump_table = archive.dump_table

    def create_corpus():
        Corpus.objects.create(name=f"corpus {Corpus.objects.count()}")
        connection.close()

    def dump_with_concurrent_write(model):
        writer = threading.Thread(target=create_corpus)
        writer.start()
        writer.join()
        return dump_table(model)

    create_corpus()
    monkeypatch.setattr(archive, "dump_table", dump_with_concurrent_write)
    rows = run_command("backup", tmp_path / "backup")["rows"]
    assert rows["corpus_corpus"] == rows["corpus_historicalcorpus"] == 1
    assert Corpus.objects.count() == 1 + len(rows)


def test_failed_restore_changes_nothing(tmp_path, monkeypatch):
    run_command("backup", tmp_path / "backup")
    content = (tmp_path / "backup").read_bytes()
    Genre.objects.create(name="kept")
    offset = content.index(b"auth_permission") + 200
    for corrupt_content in (b"", content[:-200], content[:offset] + b"?!" + content[offset + 2 :]):
        (tmp_path / "damaged").write_bytes(corrupt_content)
        with raises_code("invalid_backup"):
            run_command("restore", tmp_path / "damaged", "--replace")
    with raises_code("output_exists"):
        run_command("backup", tmp_path / "backup")
    (tmp_path / "thesis.txt").write_text("Years of work.")
    with raises_code("invalid_backup", "thesis.txt"):
        run_command("backup", tmp_path / "thesis.txt", "--replace")

    def raise_disk_full(model, stream):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("wordprint.backups.restore.load_table", raise_disk_full)
    with pytest.raises(CommandError) as exception_info:
        run_command("restore", tmp_path / "backup", "--replace")
    assert exception_info.value.__cause__.errno == errno.ENOSPC
    assert Genre.objects.get().name == "kept" and check_data().faults == []


def test_migration_writes_restorable_backup():
    Genre.objects.create(name="kept")
    current = get_applied_migrations()
    call_command("migrate", "analysis", "zero", verbosity=0)
    existing_backups = set(settings.HOME.glob("backups/*"))

    ensure_current_schema()

    (backup,) = set(settings.HOME.glob("backups/*")) - existing_backups
    assert "analysis_run" not in read_backup_rows(backup)
    Genre.objects.create(name="later")
    run_command("restore", backup, "--replace")
    assert get_applied_migrations() == current
    assert Genre.objects.get().name == "kept" and check_data().faults == []


def test_newer_database_and_backup_are_rejected(tmp_path):
    recorder = MigrationRecorder(connection)
    recorder.record_applied("corpus", "9999_future")
    try:
        with raises_code("newer_schema"):
            run_command("check_data")
        write_backup(tmp_path / "backup")
    finally:
        recorder.record_unapplied("corpus", "9999_future")
    with raises_code("newer_schema"):
        run_command("restore", tmp_path / "backup")


def test_check_data_reports_each_corrupt_row(table_run):
    texts = {work.path: work.text_id for work in Work.objects.all()}
    triggers.remove_triggers()
    try:
        StoredText.objects.filter(pk=texts["Ash_0.txt"]).update(text=pack_bytes(b"Forged."))
        StoredText.objects.filter(pk=texts["Ash_1.txt"]).update(text=b"noise")
        StoredTokens.objects.filter(pk=texts["Ash_2.txt"]).update(forms=pack_strings(["a"]))
        StoredText.objects.filter(pk=texts["Ash_3.txt"]).delete()
        SnapshotEntry.objects.filter(text=texts["Ash_4.txt"]).update(metadata={"name": "x"})
        table_run.tables.filter(name="frequencies").update(packed=b"<f8noise")
        errors = check_data().faults
    finally:
        triggers.install_triggers()
    expected = ["triggers", "Ash 0", "Ash 1", "Ash 2", "Ash 3", "Snapshot", "Frequencies"]
    assert len(errors) == len(expected)
    assert all(any(name in error for error in errors) for name in expected)
    with raises_code("corrupt_data", "6 errors"):
        run_command("check_data")
