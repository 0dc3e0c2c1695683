"""Load test: concurrent clients import, edit, run and query on a temporary loopback server.

python -m benchmarks.load [--postgres URL] [--clients N] [--seconds N] [--pause SECONDS]
"""

import random
import time
from argparse import ArgumentParser
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import requests

from tests.support.installation import Installation, create_installation, wait_until, write_corpus
from tests.support.kills import ACTIVE_RUN_COUNT_SQL
from tests.support.synthetic import AUTHORS, generate_text

SHARED_WORK_COUNT, CONTENDED_WORK_COUNT = 100, 5
MAX_REQUESTS = 5000  # per client
ACTION_WEIGHTS = {"send_query": 70, "edit_work": 20, "upload_texts": 6, "enqueue_run": 4}
QUERIES = {
    "list works": "works/?corpus=shared",
    "list runs": "runs/",
    "list findings": "findings/?author=Ash&ordering=-score",
    "list authors": "authors/",
}


class Client:
    def __init__(self, index: int, base_url: str, token: str) -> None:
        self.index, self.base_url, self.rng = index, base_url, random.Random(index)
        self.session = requests.Session()
        self.session.trust_env = False  # no proxy
        self.session.headers["Authorization"] = f"Bearer {token}"
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []
        self.upload_count = self.edit_count = self.conflict_count = 0
        self.run_ids: list[int] = []

    def run_until(self, deadline: float, pause: float) -> None:
        while time.monotonic() < deadline and sum(map(len, self.seconds.values())) < MAX_REQUESTS:
            (action,) = self.rng.choices(list(ACTION_WEIGHTS), list(ACTION_WEIGHTS.values()))
            getattr(self, action)()
            time.sleep(self.rng.uniform(0, 2 * pause))

    def send_query(self) -> None:
        queries = QUERIES | ({"read a run": f"runs/{self.run_ids[0]}/"} if self.run_ids else {})
        kind = self.rng.choice(list(queries))
        self.send_request(kind, "GET", queries[kind])

    def edit_work(self) -> None:
        """Edit one of CONTENDED_WORK_COUNT works, so that revisions conflict."""
        path = f"works/{self.rng.randint(1, CONTENDED_WORK_COUNT)}/"
        if work := self.send_request("read a work", "GET", path):
            change = {"revision": work["revision"], "title": f"Title {self.rng.random()}"}
            self.edit_count += bool(self.send_request("edit a work", "PATCH", path, json=change))

    def upload_texts(self) -> None:
        """Import into one of three corpora, with authors and genres created concurrently."""
        names = [f"{self.index} {self.upload_count + n}.txt" for n in range(5)]
        files = [("files", (name, generate_text(self.rng.choice(AUTHORS), name))) for name in names]
        rows = [
            f"{n},Writer {self.rng.randrange(60)},kind {self.rng.randrange(20)},en" for n in names
        ]
        files.append(("metadata", ("table.csv", "\n".join(["file,author,genre,language", *rows]))))
        corpus = {"corpus": f"uploads {self.index % 3}"}
        if self.send_request("import 5 texts", "POST", "imports/", data=corpus, files=files):
            self.upload_count += len(names)

    def enqueue_run(self) -> None:
        body = {
            "task": "attribute",
            "corpora": ["shared"],
            "method": "delta",
            "parameters": {"features": self.rng.choice([100, 200, 300])},
        }
        if experiment := self.send_request("queue a run", "POST", "experiments/", json=body):
            self.run_ids.append(experiment["run"])

    def send_request(self, kind: str, method: str, path: str, **body: Any) -> Any:
        start_time = time.monotonic()
        try:
            response = self.session.request(
                method, f"{self.base_url}/api/{path}", timeout=150, **body
            )
        except requests.RequestException as error:
            self.errors.append(f"{kind}: {error}")
            return None
        self.seconds[kind].append(time.monotonic() - start_time)
        if method == "PATCH" and response.status_code == 409:  # stale revision
            self.conflict_count += 1
        elif not response.ok:
            self.errors.append(f"{kind}: {response.status_code} {response.text[:200]}")
        return response.json() if response.ok else None


def prepare_installation(installation: Installation) -> str:
    """Import a shared corpus, and return a curator's API token."""
    texts = write_corpus(installation.home / "texts", SHARED_WORK_COUNT - 10, 10, 2000)
    installation.run("import", texts, "--corpus", "shared")
    installation.start_command(
        "createsuperuser", "--noinput", "--username=c", "--email=c@example.org"
    ).communicate()
    installation.execute_sql("UPDATE accounts_user SET is_superuser = FALSE, role = 'curator'")
    installation.execute_sql("UPDATE corpus_corpus SET sharing = 'everyone'")
    return installation.run("token", "c")["token"]


def verify_stored_data(installation: Installation, clients: list[Client]) -> list[str]:
    """Return all errors, including acknowledged writes not stored exactly once."""
    wait_until(lambda: not installation.fetch_value(ACTIVE_RUN_COUNT_SQL), "the runs to end", 600)
    expected_counts = {
        "SELECT count(*) FROM corpus_work": SHARED_WORK_COUNT
        + sum(client.upload_count for client in clients),
        "SELECT sum(revision - 1) FROM corpus_work": sum(client.edit_count for client in clients),
        "SELECT count(*) FROM analysis_run WHERE status = 'finished' AND attempts = 1": sum(
            len(client.run_ids) for client in clients
        ),
    }
    errors = [error for client in clients for error in client.errors]
    for query, expected in expected_counts.items():
        if (actual := installation.fetch_value(query)) != expected:
            errors.append(f"{query} returned {actual}, expected {expected}")
    return (
        errors + installation.read_log().splitlines()[1:] + installation.run("check-data")["faults"]
    )


def print_latencies(clients: list[Client]) -> None:
    print(f"  {'request':16}{'count':>7}{'median ms':>11}{'95% ms':>9}{'max ms':>9}")
    for kind in sorted({kind for client in clients for kind in client.seconds}):
        latencies_ms = [1000 * seconds for client in clients for seconds in client.seconds[kind]]
        median, p95, maximum = np.percentile(latencies_ms, [50, 95, 100])
        print(f"  {kind:16}{len(latencies_ms):7}{median:11.0f}{p95:9.0f}{maximum:9.0f}")
    print(
        f"  {sum(client.conflict_count for client in clients)} edits were refused as conflicts",
        flush=True,
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", default="", metavar="URL", help="also run on this server")
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=120, help="on each database")
    parser.add_argument("--pause", type=float, default=1, help="mean seconds between actions")
    options = parser.parse_args()
    errors = []
    # The clients share one account, and without pauses they would exceed its rate limit.
    environment = {} if options.pause >= 1 else {"WORDPRINT_API_REQUESTS_PER_MINUTE": "0"}
    for server_url in dict.fromkeys(["", options.postgres]):
        with (
            create_installation(server_url, **environment) as installation,
            ThreadPoolExecutor(options.clients) as pool,
        ):
            token = prepare_installation(installation)
            _, base_url = installation.start_server(workers=2)
            clients = [Client(index, base_url, token) for index in range(options.clients)]
            deadline = time.monotonic() + options.seconds
            for future in [
                pool.submit(client.run_until, deadline, options.pause) for client in clients
            ]:
                future.result()
            errors += (trial_errors := verify_stored_data(installation, clients))
        print(f"{'PostgreSQL' if server_url else 'SQLite'}: {len(trial_errors)} errors")
        print_latencies(clients)
    if errors:
        raise SystemExit("\n".join(errors[:200]))


if __name__ == "__main__":
    main()
