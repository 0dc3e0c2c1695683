"""Queue jobs in the database: each is claimed by one worker and ends exactly once.

Every state change is a conditional update of the job's row, so any number of workers on any number
of machines can share the queue. A worker also locks a lease file, which the operating system
unlocks when the process dies. This detects a dead local worker at once and, unlike the heartbeat,
needs no database write.
"""

import logging
import os
import secrets
import socket
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.db import Error, OperationalError, connection, transaction
from django.db.models import Exists, F, Q, QuerySet
from django.db.models.functions import Now
from filelock import BaseFileLock, FileLock, Timeout

from corpus.models import Job
from corpus.text.errors import InputError

Status = Job.Status
Progress = Callable[[float, str], None]
# A task computes its result and returns a function that stores it. That function runs in the
# transaction that finishes the job, and returns further field values for the job's row.
Task = Callable[[Any, Progress], Callable[[], dict[str, Any]]]

MAX_ATTEMPTS = 3
CLAIM_TIMEOUT_SECONDS = 2  # an idle worker claims a queued job sooner than this
UNCLAIMED = {"status": Status.QUEUED, "worker": "", "progress": 0, "step": ""}
logger = logging.getLogger(__name__)
_lease_locks: dict[str, BaseFileLock] = {}


class LeaseLost(Exception):
    """The job was cancelled, or reassigned to another worker."""


def _get_lease_directory() -> Path:
    return settings.HOME / "leases"


def acquire_lease() -> str:
    """Lock a new lease, and return its name, which identifies the host and process."""
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(4)}"
    _get_lease_directory().mkdir(exist_ok=True)
    _lease_locks[name] = FileLock(_get_lease_directory() / name, thread_local=False)
    _lease_locks[name].acquire()
    return name


def release_lease(name: str) -> None:
    """Unlock the lease `name`. It counts as dead until it is deleted."""
    _lease_locks.pop(name).release()


def delete_lease(name: str) -> None:
    (_get_lease_directory() / name).unlink(missing_ok=True)


def list_process_leases() -> list[str]:
    return list(_lease_locks)


def partition_leases() -> tuple[list[str], list[str]]:
    """Return the names of this machine's live leases and of its dead ones."""
    alive, dead = [], []
    for path in _get_lease_directory().glob("*"):
        try:
            with FileLock(path, blocking=False):
                dead.append(path.name)
        except Timeout:
            alive.append(path.name)
    return alive, dead


def claim_job(job: Job) -> bool:
    """Claim `job` unless another worker already has. Call `execute_job` next."""
    queued = _select_job(job).filter(status=Status.QUEUED)
    lease = acquire_lease()
    try:
        if queued.update(
            status=Status.RUNNING,
            worker=lease,
            attempts=F("attempts") + 1,
            heartbeat=Now(),
            started=Now(),
        ):
            _refresh_job(job)
            job.worker = lease
    finally:
        if job.worker != lease:
            release_lease(lease)
    return job.worker == lease


def claim_next_job[AnyJob: Job](model: type[AnyJob]) -> AnyJob | None:
    queued = model.objects.filter(status=Status.QUEUED).order_by("pk")
    return next((job for job in queued[:10] if claim_job(job)), None)


def cancel_job(job: Job) -> bool:
    """Cancel `job` if it is active. Its worker detects this at the next heartbeat."""
    return bool(
        _select_job(job).filter(status__in=Job.ACTIVE).update(status=Status.CANCELLED, ended=Now())
    )


def requeue_jobs() -> None:
    """Requeue this process's jobs on shutdown, without counting the attempt."""
    if leases := list_process_leases():
        for model in Job.__subclasses__():
            running = model.objects.filter(status=Status.RUNNING, worker__in=leases)
            running.update(attempts=F("attempts") - 1, **UNCLAIMED)


def fail_unclaimed(model: type[Job], error: str) -> None:
    """Fail the queued jobs with `error`, unless some worker is evidently serving this queue."""
    cutoff = Now() - timedelta(seconds=CLAIM_TIMEOUT_SECONDS)
    lease_cutoff = Now() - timedelta(seconds=settings.LEASE_SECONDS)
    running = Q(status=Status.RUNNING, heartbeat__gt=lease_cutoff)
    recent_jobs = model.objects.filter(running | Q(heartbeat__gt=cutoff))
    unclaimed = model.objects.filter(~Exists(recent_jobs), status=Status.QUEUED, created__lt=cutoff)
    if unclaimed.exists():  # avoids taking the write lock
        unclaimed.update(
            status=Status.FAILED, ended=Now(), error=error, error_code="worker_startup_failed"
        )


def recover_orphaned_jobs() -> None:
    """Requeue the jobs of dead workers. The heartbeat timeout applies only to remote workers."""
    alive, dead = partition_leases()
    is_expired = Q(heartbeat__lt=Now() - timedelta(seconds=settings.LEASE_SECONDS))
    for model in Job.__subclasses__():
        _recover_jobs(
            model.objects.filter(Q(worker__in=dead) | (is_expired & ~Q(worker__in=alive)))
        )
    for name in dead:
        delete_lease(name)


def _recover_jobs(jobs: QuerySet[Job]) -> None:
    """Requeue the running `jobs`, or fail those that have reached MAX_ATTEMPTS."""
    jobs = jobs.filter(status=Status.RUNNING)
    if jobs.exists():  # avoids taking the write lock
        jobs.filter(attempts__gte=MAX_ATTEMPTS).update(
            status=Status.FAILED,
            ended=Now(),
            error_code="worker_crashed",
            error=f"Its worker died {MAX_ATTEMPTS} times, most likely for lack of memory or of "
            "disk space. Try fewer features or works.",
        )
        jobs.update(**UNCLAIMED)


def execute_job(
    job: Job,
    task: Task,
    on_progress: Progress = lambda fraction, step: None,
    abandon: Callable[[], None] = lambda: None,
) -> None:
    """Run `task` for the claimed `job`. Call `abandon` if it continues after losing its lease.

    If the database cannot store a failure, raise the error and leave the lease dead, so that
    `recover_orphaned_jobs` requeues the job.
    """
    heartbeat = _HeartbeatThread(job, on_progress, abandon)
    heartbeat.start()
    try:
        _run_task(job, task, heartbeat)
    finally:
        heartbeat.task_finished.set()
        release_lease(job.worker)
    delete_lease(job.worker)
    heartbeat.join()
    _refresh_job(job)


def _run_task(job: Job, task: Task, heartbeat: _HeartbeatThread) -> None:
    if connection.vendor == "sqlite":  # wait for any import that holds the write lock
        connection.cursor().execute("PRAGMA busy_timeout = 86400000")
    initial_connection = connection.connection
    try:
        store_result = task(job, heartbeat.report_progress)
        with transaction.atomic():
            if not heartbeat.leased_job.select_for_update().exists():
                raise LeaseLost
            heartbeat.leased_job.update(
                status=Status.FINISHED, progress=1, step="", ended=Now(), **store_result()
            )
    except LeaseLost:
        pass
    except KeyboardInterrupt:
        cancel_job(job)
        raise
    except BrokenExecutor:  # a child process of the task was killed
        _recover_jobs(heartbeat.leased_job)
    except Exception as error:
        if isinstance(error, Error) and connection.connection is not initial_connection:
            raise  # the connection was lost, which is not a failure of the job
        failed_count = heartbeat.leased_job.update(
            status=Status.FAILED, ended=Now(), **_describe_failure(error)
        )
        if failed_count and not isinstance(error, (InputError, OperationalError)):
            logger.exception("%s failed", job)


def _describe_failure(error: Exception) -> dict[str, str]:
    """Return the `error_code` and `error` fields of a job that raised `error`."""
    match error:
        case InputError():
            code, message = error.code, error.message
        case MemoryError():
            code, message = (
                "out_of_memory",
                "The job ran out of memory. Use fewer features or works.",
            )
        case OperationalError():
            code, message = "database_error", f"Database error: {error}. Check the free disk space."
        case _:
            code, message = "internal_error", f"Unexpected {type(error).__name__}: {error}"
    return {"error_code": code, "error": message}


def _select_job(job: Job) -> QuerySet[Job]:
    return type(job).objects.filter(pk=job.pk)


def _refresh_job(job: Job) -> None:
    with suppress(ObjectDoesNotExist):  # its experiment or corpus was deleted meanwhile
        job.refresh_from_db()


class _HeartbeatThread(threading.Thread):
    """Writes the heartbeat and the progress, so that the task never blocks on them."""

    GRACE_SECONDS = 2

    def __init__(self, job: Job, on_progress: Progress, abandon: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self.leased_job = _select_job(job).filter(status=Status.RUNNING, worker=job.worker)
        self.on_progress, self.abandon = on_progress, abandon
        self.task_finished = threading.Event()
        self.is_lease_lost = False
        self.state = {"progress": 0.0, "step": ""}

    def report_progress(self, fraction: float, step: str) -> None:
        if self.is_lease_lost:
            raise LeaseLost
        self.state = {"progress": min(max(float(fraction), 0), 1), "step": step[:200]}
        self.on_progress(fraction, step)

    def run(self) -> None:
        while not self.is_lease_lost and not self.task_finished.wait(settings.HEARTBEAT_SECONDS):
            try:
                self.is_lease_lost = not self.leased_job.update(heartbeat=Now(), **self.state)
            except Error:  # the next heartbeat reconnects
                connection.close()
        connection.close()
        if not self.task_finished.wait(self.GRACE_SECONDS):
            self.abandon()
