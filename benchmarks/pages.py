"""Time every admin page and API list on a loopback server with 50,000 works.

python -m benchmarks.pages [--works N] [--postgres URL] [--home DIRECTORY] [--match REGEX]
"""

import json
import os
import re
import statistics
import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import django
import psutil

from tests.support.http_client import ServerClient, create_superuser
from tests.support.installation import Installation, create_installation
from tests.support.synthetic import generate_text

TARGET_SECONDS = 0.3
AUTHOR_COUNT, WORDS_PER_WORK, REPEAT_COUNT = 500, 200, 3
WORKS, RUNS = "/admin/corpus/work/", "/admin/analysis/run/"
ASK = "/admin/analysis/experiment/ask/"
# The variants of routes that tests/api/routes.py lists only once.
EXTRA_URLS = [
    *(
        f"{WORKS}?{query}"
        for query in ("q=number 49", "author=Writer 7", "date=1850-1870", "p=900")
    ),
    *(f"{WORKS}?o={column}" for column in range(1, 7)),
    *(f"/admin/corpus/corpus/search/?q={query}" for query in ("the", "the&page=2", "of the")),
    *(f"{RUNS}{{delta}}/change/?{query}" for query in ("finding={finding}", "order=-author")),
    f"{RUNS}{{attribution}}/change/",
    *(f"{ASK}{task}/?corpora={{corpus}}" for task in ("attribute", "date", "explore")),
    "/api/runs/{attribution}/",
]
# Downloads of a whole corpus or run, which are no pages, and a route that needs a second version.
SKIPPED_URLS = re.compile(r"/(export|bundle|files/.+|differences?|unsplit)/?$")
SUMMARY_FORM = {
    "corpora": 1,
    "pickers": ["corpora corpora", "questioned works", "authors authors", "where exclusions"],
}
RUN_QUERY = """SELECT max(run.id) FROM analysis_run run
    JOIN analysis_experimentversion version ON version.id = version_id WHERE method = '{}'"""
WORK_QUERY = "SELECT work_id FROM analysis_finding ORDER BY id DESC LIMIT 1"
ID_QUERIES = {
    "work public_work": WORK_QUERY,
    "text": f"SELECT text_id FROM corpus_work WHERE id = ({WORK_QUERY})",
    "finding": "SELECT max(id) FROM analysis_finding",
    "run": RUN_QUERY.format("distances"),
    "attribution": RUN_QUERY.format("ridge"),
    "delta mixed_run phrases": RUN_QUERY.format("delta"),
}


def write_works(path: Path, work_count: int) -> None:
    """Write works of which one in 101 is anonymous."""
    with path.open("w") as file:
        for index in range(work_count):
            author, year = f"Writer {index % AUTHOR_COUNT}", 1800 + index // 7 % 100
            row = {
                "file": f"w{index}.txt",
                "title": f"Work number {index}",
                "author": author if index % 101 else "",
                "date": str(year),
                "genre": ("letter", "essay", "sermon")[index % 3],
                "language": "en",
                "text": generate_text(author, index, WORDS_PER_WORK, year),
            }
            print(json.dumps(row), file=file)


def populate_installation(site: Installation, work_count: int) -> None:
    """Import the works, and run three methods on 5% of them: 2,500, of which 500 are questioned."""
    write_works(site.home / "works.jsonl", work_count)
    site.run("import", site.home / "works.jsonl", "--corpus", "large")
    subset = "--corpus", "large", "--where", "date=1800-1804"
    site.run("attribute", *subset, "--questioned", "date=1800")
    site.run("explore", *subset, "--method", "distances")
    site.run("attribute", *subset, "--questioned", "date=1800", "--method", "delta")
    create_superuser(site)
    site.run("token", "admin")
    site.execute_sql("INSERT INTO auth_group (name) VALUES ('Team')")


def iter_requests(site: Installation) -> Iterator[tuple[str, str, dict]]:
    """Yield the method, URL and data of each request."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.api.routes import ROWS  # imports models

    ids = defaultdict(lambda: 1)  # the first row of every other table
    for names, query in ID_QUERIES.items():
        ids |= dict.fromkeys(names.split(), site.fetch_value(query))
    for task in ("attribute", "verify", "date", "explore"):
        yield "POST", f"{ASK}{task}/preview/", SUMMARY_FORM
    urls = [url for method, url, _, allowed in ROWS if method == "GET" and allowed]
    for url in dict.fromkeys(url.format_map(ids) for url in urls + EXTRA_URLS):
        if not SKIPPED_URLS.search(url):
            yield "GET", url, {}


def time_request(client: ServerClient, method: str, url: str, data: dict) -> tuple[float, int]:
    """Return the seconds until the complete response, and its status."""
    start_time = time.perf_counter()
    status = client.request(method, url, data=data).status_code
    return time.perf_counter() - start_time, status


def print_timings(site: Installation, pattern: str) -> None:
    """Print each request's first time, the time to its deferred result, and its later times."""
    requests = [request for request in iter_requests(site) if re.search(pattern, request[1])]
    server, base_url = site.start_server(workers=0)
    client, process, slow_counts = ServerClient(base_url), psutil.Process(server.pid), [0, 0]
    print(f"{'first':>7}{'result':>7}{'later':>7}{'CPU':>7}  (seconds; CPU of a later request)")
    for request in requests:
        url, start_time = request[1], time.perf_counter()
        first_seconds, status = time_request(client, *request)
        if status == 202:  # an interim page, which a browser replaces with this one
            status = client.get(url, params={"wait": 1}).status_code
        result_seconds, start_cpu = time.perf_counter() - start_time, sum(process.cpu_times()[:2])
        seconds = statistics.median(time_request(client, *request)[0] for _ in range(REPEAT_COUNT))
        cpu_seconds = (sum(process.cpu_times()[:2]) - start_cpu) / REPEAT_COUNT
        slow_counts[0] += first_seconds > TARGET_SECONDS
        slow_counts[1] += seconds > TARGET_SECONDS
        flag = "slow" if max(first_seconds, seconds) > TARGET_SECONDS else ""
        cells = "".join(f"{n:7.2f}" for n in (first_seconds, result_seconds, seconds, cpu_seconds))
        print(f"{cells}  {flag:4} {status} {url}", flush=True)
    print(
        f"Of {len(requests)} requests, {slow_counts[0]} take over {TARGET_SECONDS} s at first, "
        f"and {slow_counts[1]} later."
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--works", type=int, default=50_000)
    parser.add_argument("--postgres", default="", metavar="URL", help="in place of SQLite")
    parser.add_argument("--home", type=Path, help="keeps the SQLite database for the next time")
    parser.add_argument("--match", default="", metavar="REGEX", help="times only these URLs")
    options = parser.parse_args()
    with create_installation(options.postgres, WORDPRINT_API_REQUESTS_PER_MINUTE="0") as site:
        if options.home:
            site.home = options.home.resolve()
            site.home.mkdir(parents=True, exist_ok=True)
            site.environment["WORDPRINT_HOME"] = str(site.home)
        if options.postgres or not (site.home / "wordprint.sqlite3").exists():
            populate_installation(site, options.works)
        print_timings(site, options.match)


if __name__ == "__main__":
    main()
