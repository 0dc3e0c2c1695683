"""Tasks on this machine's cores, and on a real Dask scheduler with two worker processes."""

import os
import socket
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from analysis.comparison import compare_runs
from analysis.models import Run
from analysis.runner import run_in_process
from corpus.annotations import annotate_corpus
from corpus.jobs.executor import map_parallel
from corpus.jobs.queue import claim_next_job, execute_job
from corpus.models import AnnotationJob, StoredAnnotation
from corpus.text.errors import InputError
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.installation import kill_processes, list_process_tree, wait_until

distributed = pytest.importorskip("distributed")


class Cluster:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        self.address, self.workers = f"tcp://127.0.0.1:{port}", []
        self.scheduler = self._start_process("scheduler", "--port", str(port), "--no-dashboard")
        self.client = distributed.Client(self.address, timeout=120, set_as_default=False)

    def _start_process(self, *arguments):
        host_options = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *host_options]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL)

    def start_workers(self):
        while len(self.workers) < 2:
            options = ("--nthreads", "1", "--no-nanny", "--no-dashboard")
            self.workers.append(self._start_process("worker", self.address, *options))
        wait_until(lambda: len(self.client.nthreads()) == 2, "two workers")

    def create_worker_killer(self, step):
        """Return a progress callback that kills one worker at `step`."""

        def on_progress(fraction, current_step):
            if len(self.workers) == 2 and fraction > 0 and current_step.startswith(step):
                self.workers[0].kill()
                self.workers.pop(0).wait()

        return on_progress

    def stop_processes(self):
        self.client.close()
        for process in (*self.workers, self.scheduler):
            kill_processes(list_process_tree(process.pid))
            process.wait()


@pytest.fixture(scope="module")
def cluster():
    instance = Cluster()
    yield instance
    instance.stop_processes()


def test_local_tasks_preserve_order_and_use_one_blas_thread():
    def get_thread_counts(index):
        return index, {pool["num_threads"] for pool in threadpool_info()}

    with threadpool_limits(2):
        before = threadpool_info()
        assert list(map_parallel(get_thread_counts, range(8))) == [
            (index, {1}) for index in range(8)
        ]
        assert threadpool_info() == before


@pytest.mark.slow
def test_cluster_grid_search_equals_local_despite_worker_death(small, cluster, monkeypatch):
    settings = ("--set", "methods=nsc,knn", "--set", "features=50,100", "--set", "folds=4")
    output = run_command("attribute", "--corpus", "small", "--method", "tune", *settings)
    local = Run.objects.get(pk=output["id"])
    cluster.start_workers()
    assert not cluster.client.get_task_stream()  # the first call starts recording
    monkeypatch.setenv("WORDPRINT_DASK", cluster.address)
    remote = run_in_process(local.version, cluster.create_worker_killer("Trying"), repeats=local)
    assert len(cluster.workers) == 1
    assert cluster.client.get_task_stream()  # the tasks ran on the cluster
    assert compare_runs(local, remote)["identical"]


@pytest.mark.slow
def test_cluster_annotation_equals_local_despite_worker_death(
    db, small_directory, cluster, monkeypatch
):
    def run_annotation(**options):
        StoredAnnotation.objects.all().delete()
        AnnotationJob.objects.update(status="queued")
        execute_job(claim_next_job(AnnotationJob), annotate_corpus, **options)
        return {row.version_id: bytes(row.data) for row in StoredAnnotation.objects.all()}

    texts = sorted(small_directory.glob("Ash_*"))[:4]
    run_command("import", *texts, "--corpus", "few", "--language", "en")
    local = run_annotation()
    cluster.start_workers()
    monkeypatch.setenv("WORDPRINT_DASK", cluster.address)
    monkeypatch.setattr("corpus.content.TASK_CHARACTERS", 1)
    assert run_annotation(on_progress=cluster.create_worker_killer("Annotated")) == local
    assert (len(local), len(cluster.workers)) == (4, 1)


@pytest.mark.slow
def test_cluster_runs_tasks_and_cancels_them_on_close(cluster, monkeypatch):
    cluster.start_workers()
    monkeypatch.setenv("WORDPRINT_DASK", cluster.address)
    assert os.getpid() not in map_parallel(lambda _: os.getpid(), range(4))
    assert list(map_parallel(partial(np.multiply, 2), range(20))) == list(range(0, 40, 2))
    with raises_code("remote_error"):
        list(
            map_parallel(
                lambda _: (_ for _ in ()).throw(InputError("Failed.", code="remote_error")), [1]
            )
        )

    values = map_parallel(time.sleep, [0.2] * 1000)
    next(values)
    assert cluster.client.who_has()
    values.close()
    wait_until(lambda: not any(cluster.client.processing().values()), "task cancellation", 20)


def test_unreachable_scheduler_is_reported(monkeypatch):
    monkeypatch.setattr("corpus.jobs.executor.CONNECT_TIMEOUT_SECONDS", 0.1)
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WORDPRINT_DASK", f"tcp://127.0.0.1:{unused_socket.getsockname()[1]}")
        with raises_code("cluster_unavailable"):
            list(map_parallel(abs, [1]))
