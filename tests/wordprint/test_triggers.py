from contextlib import suppress

import pytest
from django.db import IntegrityError
from django.db.models import ProtectedError

from analysis.models import Experiment, ExperimentVersion, Finding, Metric, Run, Score, StoredTable
from corpus.models import Snapshot, SnapshotEntry, StoredText, StoredTokens, TextVersion, Work
from tests.support.fixtures import run_command
from wordprint.integrity import check_data

pytestmark = pytest.mark.django_db(transaction=True)  # deferred triggers fire only at commit


def test_triggers_reject_every_change_to_immutable_rows(finding_run):
    run, entry = finding_run, SnapshotEntry.objects.first()
    unused = Work.objects.create(home=entry.work.home, path="x")
    finding = run.findings.first()
    changes = {
        "text version": lambda: TextVersion.objects.update(note="x"),
        "text": lambda: StoredText.objects.update(text=b"x"),
        "tokens": lambda: StoredTokens.objects.update(total=1),
        "snapshot": lambda: Snapshot.objects.update(size=1),
        "entry": lambda: SnapshotEntry.objects.update(metadata={}),
        "version": lambda: ExperimentVersion.objects.update(seed=1),
        "status": lambda: Run.objects.update(status="queued"),
        "charts": lambda: Run.objects.update(charts=[]),
        "finding": lambda: Finding.objects.update(author="x"),
        "highlights": lambda: Finding.objects.update(highlights={}),
        "score": lambda: Score.objects.update(score=0),
        "metric": lambda: Metric.objects.update(value=0),
        "table": lambda: StoredTable.objects.update(packed=b""),
        "new metric": lambda: run.metrics.create(name="x", value=1),
        "new score": lambda: finding.scores.create(rank=9, candidate="x", score=1),
        "new entry": lambda: entry.snapshot.entries.create(
            work=unused, text=entry.text, metadata={}
        ),
        "no text": lambda: StoredText.objects.all().delete(),
        "no entry": lambda: SnapshotEntry.objects.filter(pk=entry.pk).delete(),
        "no score": lambda: Score.objects.all().delete(),
        "no finding": lambda: Finding.objects.all().delete(),
        "no table": lambda: StoredTable.objects.all().delete(),
        "no run": lambda: Run.objects.all().delete(),
        "no version": lambda: ExperimentVersion.objects.all().delete(),
        "no corpus use": lambda: run.version.corpora.clear(),
    }
    before = run_command("show", run.pk)
    allowed = []
    for name, change in changes.items():
        with suppress(IntegrityError):
            change()
            allowed.append(name)
    assert allowed == []
    unused.delete()
    assert run_command("show", run.pk) == before
    assert check_data().faults == []


def test_text_version_is_deleted_only_with_work(small):
    work = small.works.first()
    with pytest.raises(IntegrityError):
        work.versions.all().delete()
    work.delete()
    assert TextVersion.objects.count() == StoredText.objects.count() == 50


def test_deleting_last_experiment_deletes_snapshots(small):
    for name in ("one", "two"):
        run = run_command("explore", "--corpus", "small", "--method", "distances", "--name", name)
        run_command("rerun", run["id"])
    Experiment.objects.get(name="one").delete()
    with pytest.raises(ProtectedError):
        small.works.first().delete()
    Experiment.objects.get(name="two").delete()
    assert not Snapshot.objects.exists()
    small.delete()
    assert not TextVersion.objects.exists()
