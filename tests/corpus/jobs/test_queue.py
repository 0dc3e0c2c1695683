import threading
from concurrent.futures import BrokenExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from corpus.jobs import queue
from corpus.jobs.queue import (
    cancel_job,
    claim_job,
    claim_next_job,
    execute_job,
    recover_orphaned_jobs,
    requeue_jobs,
)
from corpus.models import AnnotationJob, Corpus, Genre

EXPIRED_HEARTBEAT = timezone.now() - timedelta(hours=1)


@pytest.fixture
def job(db):
    yield Corpus.objects.create(name="c").annotation_jobs.create()
    for name in queue.list_process_leases():
        queue.release_lease(name)


def get_state(job):
    return AnnotationJob.objects.values_list("status", "attempts").get(pk=job.pk)


def create_genre_task(job, report):
    return lambda: Genre.objects.create(name=job.worker) and {}


def test_job_is_claimed_by_only_one_worker(job):
    second_copy = AnnotationJob.objects.get()
    assert claim_job(job) and not claim_job(second_copy)
    assert queue.list_process_leases() == [job.worker]


def test_orphaned_job_is_requeued_and_fails_on_third_attempt(job):
    next_job = job.corpus.annotation_jobs.create()
    for expected in [("queued", 1), ("queued", 2), ("failed", 3)]:
        queue.release_lease(claim_next_job(AnnotationJob).worker)
        recover_orphaned_jobs()
        assert get_state(job) == expected
    assert AnnotationJob.objects.get(pk=job.pk).error_code == "worker_crashed"
    assert claim_next_job(AnnotationJob) == next_job


def test_live_local_worker_keeps_job_despite_expired_heartbeat(job):
    claim_job(job)
    AnnotationJob.objects.update(heartbeat=EXPIRED_HEARTBEAT)
    recover_orphaned_jobs()
    assert get_state(job) == ("running", 1)


def test_remote_job_is_requeued_when_heartbeat_expires(job):
    for heartbeat, status in [(timezone.now(), "running"), (EXPIRED_HEARTBEAT, "queued")]:
        AnnotationJob.objects.update(status="running", worker="remote-1", heartbeat=heartbeat)
        recover_orphaned_jobs()
        assert get_state(job)[0] == status


def test_shutdown_requeues_without_attempt_and_revokes_lease(job):
    claim_job(job)
    requeue_jobs()
    assert get_state(job) == ("queued", 0)
    successor = claim_next_job(AnnotationJob)
    execute_job(job, create_genre_task)
    assert get_state(job) == ("running", 1) and not Genre.objects.exists()
    execute_job(successor, create_genre_task)
    assert get_state(job) == ("finished", 1) and Genre.objects.count() == 1


def test_full_disk_fails_job_and_rolls_back(job):
    def store_result():
        Genre.objects.create(name="half")
        raise OperationalError("database or disk is full")

    claim_job(job)
    execute_job(job, lambda job, report: store_result)
    assert job.status == "failed" and job.error_code == "database_error"
    assert not Genre.objects.exists()


def test_job_is_requeued_when_child_process_is_killed(job):
    def raise_broken_executor(job, report):
        raise BrokenExecutor

    claim_job(job)
    execute_job(job, raise_broken_executor)
    assert get_state(job) == ("queued", 1)


def test_job_can_be_deleted_while_running(job):
    claim_job(job)
    job.corpus.delete()
    execute_job(job, create_genre_task)
    assert not Genre.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_cancelled_task_without_progress_reports_is_abandoned(job, settings, monkeypatch):
    settings.HEARTBEAT_SECONDS = 0.01
    monkeypatch.setattr("corpus.jobs.queue._HeartbeatThread.GRACE_SECONDS", 0.01)
    abandoned = threading.Event()

    def block_without_reporting(job, report):
        cancel_job(job)
        abandoned.wait(30)
        return create_genre_task(job, report)

    claim_job(job)
    execute_job(job, block_without_reporting, abandon=abandoned.set)
    assert abandoned.is_set() and job.status == "cancelled" and not Genre.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_job_is_requeued_after_connection_loss(job):
    if connection.vendor == "sqlite":
        pytest.skip("SQLite has no connection to lose")

    def store_result():
        connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")

    claim_job(job)
    with pytest.raises(OperationalError):
        execute_job(job, lambda job, report: store_result)
    recover_orphaned_jobs()
    assert get_state(job) == ("queued", 1)
