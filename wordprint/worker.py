"""Worker processes, which execute queued jobs one at a time, and their supervisor."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import IO, NoReturn

from django.db import Error, connection
lazy import psutil

from analysis.cache import delete_stale_generations
from analysis.core.method import Method, iter_methods
from analysis.models import Run
from analysis.runner import execute_run
from analysis.software import get_installed_versions
from corpus.imports.uploads import delete_expired_uploads
from corpus.jobs.queue import (
    Task,
    claim_next_job,
    execute_job,
    fail_unclaimed,
    recover_orphaned_jobs,
    requeue_jobs,
)
from corpus.management.base import strip_control_characters
from corpus.models import AnnotationJob, Job
from corpus.text.errors import InputError
lazy from corpus.annotations import annotate_corpus

logger = logging.getLogger(__name__)
POLL_SECONDS = {"runs": 0.02, "annotation": 1.0}
CLEANUP_INTERVAL_SECONDS = 2
SHUTDOWN_TIMEOUT_SECONDS = 2
RESTART_DELAY_SECONDS = 2
READY_LINE = "Worker ready."  # on standard error, for the supervisor


def run_worker(queue: str, supervised: bool) -> NoReturn:
    """Execute the jobs of `queue` until stopped.

    A cancelled job that does not stop terminates the process, which the supervisor then restarts.
    """
    stop_event = _listen_for_stop(supervised)
    model, task = _prepare_queue(queue)
    # Methods are imported one per idle iteration, so that a new job is delayed only briefly.
    pending_methods = preload_methods() if queue == "runs" else iter(())
    last_cleanup_time = -float("inf")
    if supervised:
        print(f"\n{READY_LINE}", file=sys.stderr, flush=True)
    while not stop_event.is_set():
        try:
            if time.monotonic() - last_cleanup_time > CLEANUP_INTERVAL_SECONDS:
                recover_orphaned_jobs()
                delete_stale_generations()
                delete_expired_uploads()
                last_cleanup_time = time.monotonic()
            if job := claim_next_job(model):
                execute_job(job, task, abandon=lambda: os._exit(0))
            elif next(pending_methods, None) is None:
                time.sleep(POLL_SECONDS[queue])
        except (Error, OSError) as error:
            logger.warning("The worker cannot use the database or its disk, and waits: %s", error)
            connection.close()
            time.sleep(CLEANUP_INTERVAL_SECONDS)
    time.sleep(SHUTDOWN_TIMEOUT_SECONDS)
    os._exit(0)


def preload_methods() -> Iterator[Method]:
    """Import the methods. An import error fails that method's runs, not the process."""
    try:
        yield from iter_methods()
    except Exception:
        logger.exception("A method cannot be imported")


def _prepare_queue(name: str) -> tuple[type[Job], Task]:
    if name == "annotation":
        with suppress(psutil.Error):
            psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
        return AnnotationJob, annotate_corpus
    get_installed_versions()  # caches the code digest before an upgrade can replace the files
    return Run, execute_run


def _listen_for_stop(supervised: bool) -> threading.Event:
    """Exit on a signal, or when the supervisor's pipe closes, which happens even on SIGKILL."""
    stop_event = threading.Event()

    def exit_on_stop() -> None:
        stop_event.wait()
        requeue_thread = threading.Thread(target=requeue_jobs, daemon=True)
        requeue_thread.start()
        requeue_thread.join(SHUTDOWN_TIMEOUT_SECONDS)  # it may be waiting for the database
        os._exit(0)

    def watch_pipe() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop_event.set()

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: stop_event.set())
    threading.Thread(target=exit_on_stop, daemon=True).start()
    if supervised:
        threading.Thread(target=watch_pipe, daemon=True).start()
    return stop_event


@contextmanager
def supervise_workers(worker_count: int) -> Iterator[None]:
    """Run `worker_count` run workers and one annotation worker, restarting any that exits."""
    if worker_count < 0:
        raise InputError(
            f"--workers={worker_count} is negative. Use 0 or more.", code="invalid_value"
        )
    queues = ["runs"] * worker_count
    if worker_count and os.environ.get("WORDPRINT_ANNOTATE") != "0":
        queues.append("annotation")
    stop_event = threading.Event()
    threads = [
        threading.Thread(target=_supervise_worker, args=(queue, stop_event)) for queue in queues
    ]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for thread in threads:
            thread.start()
        with suppress(KeyboardInterrupt):
            yield
    finally:
        stop_event.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def _supervise_worker(queue: str, stop_event: threading.Event) -> None:
    failure_count = 0
    while not stop_event.is_set():
        try:
            startup_error = _run_worker_process(queue, stop_event)
        except OSError as error:
            startup_error = str(error)
        failure_count = failure_count + 1 if startup_error else 0
        # A single failure may be a kill that happened to arrive during startup.
        if failure_count > 1 and not stop_event.is_set():
            _report_startup_error(queue, startup_error)
            stop_event.wait(RESTART_DELAY_SECONDS)


def _run_worker_process(queue: str, stop_event: threading.Event) -> str:
    """Run one worker process until it exits. Return its startup error, or "" if it started."""
    # -P omits the working directory from sys.path, where an analysis.py would shadow the package.
    command = [sys.executable, "-P", "-m", "wordprint", "worker", "--only", queue, "--supervised"]
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=environment, errors="replace"
    )
    assert process.stdin and process.stderr
    relay = _StderrRelay(process.stderr)
    relay.start()
    while process.poll() is None and not stop_event.wait(0.1):
        pass
    process.stdin.close()
    try:
        process.wait(SHUTDOWN_TIMEOUT_SECONDS + 1)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    relay.join(1)  # the worker's own children may keep the pipe open
    if not relay.is_ready:
        return f"{relay.get_error()} (exit status {process.returncode})".strip()
    if process.returncode > 0:
        stop_event.wait(RESTART_DELAY_SECONDS)
    return ""


class _StderrRelay(threading.Thread):
    """Copies a worker's standard error to this process's, and retains the last lines."""

    def __init__(self, pipe: IO[str]) -> None:
        super().__init__(daemon=True)
        self.pipe, self.is_ready = pipe, False
        self.lines = deque[str](maxlen=20)

    def run(self) -> None:
        with self.pipe:
            for line in filter(None, map(str.rstrip, self.pipe)):
                if line == READY_LINE:
                    self.is_ready = True
                    continue
                self.lines.append(line)
                with suppress(OSError):  # the pipe must be drained even if the log is unwritable
                    print(line, file=sys.stderr, flush=True)

    def get_error(self) -> str:
        """Return the lines after the last indented one: in a traceback, the exception message."""
        lines = takewhile(lambda line: not line.startswith("  "), reversed(self.lines.copy()))
        return strip_control_characters(" ".join(reversed(list(lines))))[:1000]


def _report_startup_error(queue: str, error: str) -> None:
    message = (
        f"The worker process cannot start: {error}. The server's log has the details. "
        "Repeat the job once that is fixed."
    )
    try:
        fail_unclaimed(Run if queue == "runs" else AnnotationJob, message)
    except Error as database_error:
        logger.warning("Cannot record the worker's startup error: %s", database_error)
    finally:
        connection.close()
