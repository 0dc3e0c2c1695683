"""Kill the processes of an installation at random times, and verify its data."""

import random
import sqlite3
import time
from collections import Counter
from contextlib import closing
from subprocess import DEVNULL
from typing import Any

import psutil

from tests.support.installation import (
    Installation,
    have_exited,
    kill_processes,
    list_process_tree,
    wait_until,
    write_corpus,
)

# "storing" is an import that is killed after its first write, which a random delay rarely hits.
KILL_TARGETS = ("import", "worker", "storing", "command", "storing", "server", "everything")
ATTRIBUTE_COMMAND = ("attribute", "--corpus", "questioned", "--method", "delta")
ACTIVE_RUN_COUNT_SQL = "SELECT count(*) FROM analysis_run WHERE status IN ('queued', 'running')"


class KillTrial:
    def __init__(self, site: Installation, seed: int, text_count: int = 600) -> None:
        self.site, self.random, self.text_count = site, random.Random(seed), text_count
        self.errors: list[str] = []
        self.kill_counts = Counter[tuple[str, str]]()
        self.directory = write_corpus(
            site.home / "texts", text_count // 4, text_count - text_count // 4, 500
        )
        site.run("import", self.directory, "--corpus", "questioned")
        self.first_run_id = site.run(*ATTRIBUTE_COMMAND)["id"]
        self.run_count = 1
        self.server, _ = site.start_server()

        start_seconds, import_seconds = (
            self._time_command(*command)
            for command in (("works", "-h"), self._build_import_command("timed"))
        )
        self.import_span = start_seconds, import_seconds
        self._start_run()
        start_time = time.monotonic()
        self._wait_for_runs()
        self.run_seconds = time.monotonic() - start_time

    def kill_target(self, target: str) -> None:
        if target in ("import", "storing"):
            self._kill_import(target)
            return
        if target == "command":
            process = self.site.start_command("rerun", self.first_run_id, stdout=DEVNULL)
            self.run_count += 1
            wait_until(
                lambda: self._count_rows("analysis_run") == self.run_count, "the command's run"
            )
            processes, orphans = [psutil.Process(process.pid)], []
        else:
            self._start_run()
            process_tree = list_process_tree(self.server.pid)
            processes = {
                "worker": process_tree[1:],
                "server": process_tree[:1],
                "everything": process_tree,
            }[target]
            orphans = process_tree[1:]
        self._kill_after_delay(target, processes, self.random.uniform(0, self.run_seconds))
        wait_until(lambda: have_exited(orphans), "the workers to exit with their server", 20)
        if target in ("server", "everything"):
            self.server, _ = self.site.start_server()
        self._wait_for_runs()

    def find_errors(self) -> list[str]:
        """Check that every run finished exactly once, with the results of the uninterrupted run."""
        runs = self.site.execute_sql("SELECT id, status, error FROM analysis_run")
        if len(runs) != self.run_count:
            self.errors.append(f"{len(runs)} runs for {self.run_count} requests")
        expected = self._load_results(self.first_run_id)
        for run, status, error in runs:
            if status != "finished" or self._load_results(run) != expected:
                self.errors.append(f"run {run} is {status}, with other results. {error}")
        return self.errors + self.site.run("check-data")["faults"]

    def _kill_import(self, target: str) -> None:
        name = f"import {self.kill_counts.total()}"
        process = self.site.start_command(*self._build_import_command(name))
        processes, (start_seconds, end_seconds) = [psutil.Process(process.pid)], self.import_span
        start_seconds = min(start_seconds, end_seconds / 2)  # the timings can overlap under load
        if target == "storing":
            wait_until(lambda: self._is_writing() or have_exited(processes), "the import to write")
            start_seconds, end_seconds = 0, (end_seconds - start_seconds) / 4
        self._kill_after_delay("import", processes, self.random.uniform(start_seconds, end_seconds))
        process.wait()
        expected_counts, counts = [self.text_count] * 5, self._count_stored_rows(name)
        if counts not in (expected_counts, [0] * 5):
            self.errors.append(f"{name} was partially stored: {counts}")
        self.site.run(*self._build_import_command(name))
        if (counts := self._count_stored_rows(name)) != expected_counts:
            self.errors.append(f"{name}, repeated, left {counts}")

    def _kill_after_delay(self, target: str, processes: list[psutil.Process], delay: float) -> None:
        time.sleep(delay)
        is_busy = (
            not have_exited(processes)
            if target == "import"
            else self.site.fetch_value(ACTIVE_RUN_COUNT_SQL)
        )
        phase = "writing" if self._is_writing() else "working" if is_busy else "done"
        kill_processes(processes)
        self.kill_counts[target, phase] += 1

    def _is_writing(self) -> bool:
        if self.site.url:
            writers = (
                "pg_stat_activity WHERE backend_xid IS NOT NULL AND datname = current_database()"
            )
            return bool(self._count_rows(writers))
        with closing(self.site.open_connection(timeout=0)) as database:
            try:
                database.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return True
        return False

    def _build_import_command(self, corpus: str) -> tuple[Any, ...]:
        return "import", self.directory, "--corpus", corpus

    def _time_command(self, *arguments: object) -> float:
        start_time = time.monotonic()
        self.site.start_command(*arguments).communicate()
        return time.monotonic() - start_time

    def _start_run(self) -> None:
        run = self.site.queue_rerun(self.first_run_id)
        self.run_count += 1
        wait_until(lambda: self.site.get_run_status(run) != "queued", "a worker")

    def _wait_for_runs(self) -> None:
        """Wait for less than the 60 s lease, whose expiry a local worker must not depend on."""
        wait_until(lambda: not self.site.fetch_value(ACTIVE_RUN_COUNT_SQL), "the runs to end", 55)

    def _count_rows(self, rows: str) -> int:
        return self.site.fetch_value(f"SELECT count(*) FROM {rows}")

    def _count_stored_rows(self, corpus: str) -> list[int]:
        """Count in a single query, since a pending commit could complete between two."""
        home = f"(SELECT id FROM corpus_corpus WHERE name = '{corpus}')"
        works = f"(SELECT id FROM corpus_work WHERE home_id = {home})"
        versions = f"(SELECT id FROM corpus_textversion WHERE work_id IN {works})"
        rows = (
            f"corpus_work WHERE home_id = {home}",
            f"corpus_corpus_works WHERE corpus_id = {home}",
            f"corpus_textversion WHERE work_id IN {works}",
            f"corpus_storedtext WHERE version_id IN {versions}",
            f"corpus_storedtokens WHERE version_id IN {versions}",
        )
        counts = ", ".join(f"(SELECT count(*) FROM {source})" for source in rows)
        return list(self.site.execute_sql(f"SELECT {counts}")[0])

    def _load_results(self, run: int) -> list[Any]:
        queries = (
            "SELECT file, verdict, author FROM analysis_finding WHERE run_id = {} ORDER BY id",
            "SELECT candidate, s.score FROM analysis_score s JOIN analysis_finding f "
            "ON f.id = finding_id WHERE run_id = {} ORDER BY s.id",
            "SELECT name, value FROM analysis_metric WHERE run_id = {} ORDER BY id",
            "SELECT name, packed FROM analysis_storedtable WHERE run_id = {} ORDER BY id",
        )
        return [self.site.execute_sql(query.format(run)) for query in queries]
