"""Real servers, workers and signals."""

import os
import resource
import socket
import subprocess
import sys
from contextlib import closing
from urllib.request import urlopen

import pytest

from tests.support.installation import (
    have_exited,
    kill_processes,
    list_process_tree,
    wait_until,
    write_corpus,
)
from tests.support.kills import KillTrial

pytestmark = pytest.mark.slow

TUNE_OPTIONS = (
    "--method",
    "tune",
    "--set",
    "methods=knn",
    "--set",
    "features=20",
    "--set",
    "folds=3",
)


def test_random_kills_lose_and_duplicate_nothing(site):
    trial = KillTrial(site, seed=1, text_count=80)
    for target in ("storing", "command", "worker", "server"):
        trial.kill_target(target)
    assert trial.find_errors() == []


def test_concurrent_first_commands_migrate_serially(site):
    commands = [site.start_command("check-data") for _ in range(3)]
    assert [(process.communicate()[1], process.returncode) for process in commands] == [("", 0)] * 3
    assert not (site.home / "backups").exists()


def test_unencodable_output_is_escaped(site):
    (site.home / "a.txt").write_text("Words.")
    site.environment["PYTHONIOENCODING"] = "cp1252"
    output, _ = site.start_command("import", site.home / "a.txt", "--corpus", "λ").communicate()
    assert output.startswith("\\u03bb: 1 added")


def test_server_starts_workers_and_requeues_runs_on_shutdown(site):
    site.run("import", write_corpus(site.home / "texts", 24, 1, 500), "--corpus", "c")
    run_id = site.run("attribute", "--corpus", "c", *TUNE_OPTIONS)["id"]
    del site.environment["WORDPRINT_ANNOTATE"]
    site.execute_sql("DELETE FROM corpus_annotationjob")
    with socket.socket() as idle_socket:  # a run blocks on this scheduler without using the CPU
        idle_socket.bind(("127.0.0.1", 0))
        site.environment["WORDPRINT_DASK"] = f"tcp://127.0.0.1:{idle_socket.getsockname()[1]}"
        server, url = site.start_server(workers=1)
        with closing(urlopen(f"{url}/admin/login/")) as page:
            assert page.status == 200
        run = site.queue_rerun(run_id)
        wait_until(lambda: site.get_run_status(run) == "running", "the run to start")
        process_tree = list_process_tree(server.pid)
        wait_until(lambda: [process.nice() for process in process_tree].count(19), "a low priority")
        server.terminate()
        assert server.wait(30) == 0 and len(process_tree) == 3 and have_exited(process_tree)
    assert site.execute_sql(f"SELECT status, attempts FROM analysis_run WHERE id = {run}") == [
        ("queued", 0)
    ]
    assert "Traceback" not in site.read_log()


def test_pool_processes_exit_when_parent_is_killed():
    script = (
        "import time; from corpus.jobs.executor import map_parallel\n"
        "for _ in map_parallel(time.sleep, [0, 600, 600], processes=True): print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        process_tree = list_process_tree(parent.pid)
        parent.kill()
    try:
        assert wait_until(lambda: have_exited(process_tree), "the pool to end", 30)
    finally:
        kill_processes(process_tree)


@pytest.mark.skipif(bool(os.environ.get("DATABASE_URL")), reason="fills SQLite's own file")
def test_full_disk_leaves_no_partial_data(site):
    texts = write_corpus(site.home / "texts", 200, 0, 2000)
    site.run("import", texts / "0.txt", "--corpus", "before")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    for command in (("import", texts, "--corpus", "big"), ("backup", site.home / "backup")):
        process = site.start_command(*command, preexec_fn=limit_file_size)
        assert "Traceback" not in process.communicate()[1] and process.returncode == 1
        if command[0] == "import":
            assert site.fetch_value("SELECT count(*) FROM corpus_work") == 1
            assert site.run(*command)["added"] == 200
    assert not list(site.home.glob("backup*"))
