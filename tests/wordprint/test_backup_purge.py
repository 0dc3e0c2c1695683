"""A purge also removes the copies of a text in the data directory."""

import shutil
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.models import Finding, Purge, Run, StoredFile, StoredTable
from corpus.catalogue.texts import split_work
from corpus.models import StoredText, StoredTokens, Work
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.releases import RELEASES_DIRECTORY
from tests.support.synthetic import generate_text
from wordprint.backups.archive import write_safety_backup
from wordprint.integrity import check_data


@pytest.fixture(autouse=True)
def backup_directory(settings, tmp_path_factory):
    settings.HOME = tmp_path_factory.mktemp("home")
    (settings.HOME / "backups").mkdir()
    return settings.HOME / "backups"


def read_members(path):
    with ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def read_purgeable_state():
    queries = [
        *(model.objects.values_list("pk") for model in (StoredText, StoredTokens, StoredFile)),
        StoredTable.objects.values_list("pk", "name"),
        Finding.objects.values_list("pk", "highlights"),
        Run.objects.values_list("pk", "charts"),
        Purge.objects.values_list("path", "reason", "created", "versions", "runs"),
    ]
    return [sorted(query, key=repr) for query in queries]


@pytest.mark.django_db(transaction=True)
def test_released_backup_is_purged_and_still_restores(backup_directory):
    backup = shutil.copy(
        RELEASES_DIRECTORY / "0.1.0/backup.zip", backup_directory / "before-upgrade-1.zip"
    )
    shutil.copy(backup, backup_directory / "before-upgrade-2.zip.0a1b2c3d.unfinished")
    run_command("restore", backup)
    work = Work.objects.get(path="Unsigned.txt")
    packed_text = bytes(work.text.stored_text.text)
    assert packed_text in read_members(backup)

    run_command("purge", work.pk, "--reason", "Libel")

    assert packed_text not in read_members(backup)
    assert list(backup_directory.iterdir()) == [backup]
    expected = read_purgeable_state()
    run_command("restore", backup, "--replace")
    assert read_purgeable_state() == expected
    assert check_data().faults == []


def test_backup_purge_removes_volume_but_not_sibling_piece(db, tmp_path):
    text = "\n\n".join(f"TALE {n}\n\n{generate_text('Ash', n, 600)}" for n in (1, 2))
    (tmp_path / "Ash_Tales.txt").write_text(text)
    run_command("import", tmp_path, "--corpus", "tales")
    unsplit_backup = write_safety_backup("upgrade")
    split_work(Work.objects.get(), r"^TALE \d")
    split_backup = write_safety_backup("upgrade")
    texts = dict(StoredText.objects.values_list("version__work__path", "text"))

    run_command("purge", Work.objects.get(path="Ash_Tales_part1.txt").pk, "--reason", "Libel")

    for backup, expected in ((unsplit_backup, []), (split_backup, ["Ash_Tales_part2.txt"])):
        content = read_members(backup)
        assert [path for path, packed in texts.items() if bytes(packed) in content] == expected


def test_corrupt_backup_aborts_purge(small, backup_directory):
    (backup_directory / "before-restore-1.zip").write_bytes(b"truncated")
    with raises_code("backup_purge_failed", "before-restore-1.zip"):
        run_command("purge", Work.objects.first().pk, "--reason", "Libel")
    assert not Purge.objects.exists()


def test_purge_discards_only_uploads_containing_text(small, small_directory, admin_client):
    def stage_upload(name):
        file = SimpleUploadedFile("copy.txt", (small_directory / name).read_bytes())
        return admin_client.post("/admin/corpus/corpus/import/", {"corpus": "c", "files": file}).url

    preview_urls = [stage_upload("Ash_0.txt"), stage_upload("Ash_1.txt")]
    run_command("purge", Work.objects.get(path="Ash_0.txt").pk, "--reason", "Libel")
    assert [admin_client.get(url).status_code for url in preview_urls] == [302, 200]
