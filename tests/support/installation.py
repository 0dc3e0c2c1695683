"""A temporary Wordprint installation, controlled through subprocesses."""

import json
import os
import secrets
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
import psycopg

from tests.support.synthetic import AUTHORS, generate_text

MANAGE = Path(__file__).parents[2] / "manage.py"


@dataclass
class Installation:
    home: Path
    environment: dict[str, str]
    processes: list[subprocess.Popen[str]] = field(default_factory=list)
    script: Path = MANAGE

    @property
    def url(self) -> str:
        return self.environment["DATABASE_URL"]

    def start_command(self, *arguments: object, **options: Any) -> subprocess.Popen[str]:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, str(self.script), *map(str, arguments)]
        process = subprocess.Popen(command, text=True, env=self.environment, **pipes | options)
        self.processes.append(process)
        return process

    def run(self, *arguments: object) -> Any:
        """Run a command with --json and return its parsed output."""
        process = self.start_command(*arguments, "--json")
        stdout, stderr = process.communicate(timeout=600)
        if process.returncode:
            raise RuntimeError(f"{arguments[0]} failed: {stderr}{stdout[:2000]}")
        return json.loads(stdout)

    def start_server(self, workers: int = 1) -> tuple[subprocess.Popen[str], str]:
        """Start a server and return it with its URL. Its stderr is appended to `read_log()`."""
        offset = len(self.read_log())
        with (self.home / "log").open("a") as log:
            server = self.start_command("serve", "--port", 0, "--workers", workers, stderr=log)
        wait_until(lambda: "/admin/" in self.read_log()[offset:], "the server")
        return server, self.read_log()[offset:].split(" is at ")[1].split("/admin/")[0]

    def read_log(self) -> str:
        path = self.home / "log"
        return path.read_text() if path.exists() else ""

    def open_connection(self, timeout: float = 60) -> Any:
        if self.url:
            return psycopg.connect(self.url, autocommit=True)
        return sqlite3.connect(
            self.home / "wordprint.sqlite3", timeout=timeout, isolation_level=None
        )

    def execute_sql(self, query: str) -> list[tuple[Any, ...]]:
        with closing(self.open_connection()) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else []

    def fetch_value(self, query: str) -> Any:
        return self.execute_sql(query)[0][0]

    def queue_rerun(self, run_id: int) -> int:
        columns = "step, error, software, summary, warnings, charts, created, version_id"
        return self.fetch_value(
            f"INSERT INTO analysis_run (status, progress, attempts, worker, repeats_id, {columns}) "
            f"SELECT 'queued', 0, 0, '', id, {columns} FROM analysis_run WHERE id = {run_id} "
            "RETURNING id"
        )

    def get_run_status(self, run_id: int) -> str:
        return self.fetch_value(f"SELECT status FROM analysis_run WHERE id = {run_id}")


@contextmanager
def create_installation(postgres_url: str = "", **environment: str) -> Iterator[Installation]:
    """Yield an installation on SQLite, or on a new database at `postgres_url`."""
    with (
        tempfile.TemporaryDirectory(prefix="wordprint-") as home,
        _create_database(postgres_url) as url,
    ):
        defaults = {
            "DJANGO_SETTINGS_MODULE": "wordprint.settings",
            "WORDPRINT_HOME": home,
            "WORDPRINT_ANNOTATE": "0",
            "DATABASE_URL": url,
            "PYTHONDONTWRITEBYTECODE": "",  # an installed package is not compiled at every start
        }
        installation = Installation(Path(home), os.environ | defaults | environment)
        try:
            yield installation
        finally:
            for process in installation.processes:
                if process.poll() is None:
                    kill_processes(list_process_tree(process.pid))
                with process:  # closes its pipes and waits for it
                    pass


@contextmanager
def _create_database(server_url: str) -> Iterator[str]:
    if not server_url:
        yield ""
        return
    name = f"wordprint_trial_{secrets.token_hex(4)}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(server_url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def list_process_tree(pid: int) -> list[psutil.Process]:
    """Return the process `pid`, followed by its descendants."""
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def kill_processes(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def have_exited(processes: list[psutil.Process]) -> bool:
    def has_exited(process: psutil.Process) -> bool:
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_exited, processes))


def wait_until[Value](
    condition: Callable[[], Value], description: str, timeout: float = 120
) -> Value:
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {description}.")
        time.sleep(0.02)
    return value


def write_corpus(directory: Path, known_count: int, questioned_count: int, word_count: int) -> Path:
    """Write synthetic texts and their metadata.csv to `directory`."""
    directory.mkdir()
    rows = ["file,author,language"]
    for index in range(known_count + questioned_count):
        author = AUTHORS[index % len(AUTHORS)]
        (directory / f"{index}.txt").write_text(
            generate_text(author, f"{directory.name} {index}", word_count)
        )
        rows.append(f"{index}.txt,{author if index < known_count else ''},en")
    (directory / "metadata.csv").write_text("\n".join(rows))
    return directory
