"""The jobs that are timed on a corpus."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from analysis.core.distances import DISTANCES
from analysis.core.method import iter_methods
from benchmarks.speed.interfaces import CORPUS, BenchmarkClient, RunRequest, create_client
from benchmarks.speed.timing import Cost

Job = Callable[[str], Cost]
KNOWN_FILTER = ("status=known",)
FULL_TABLE_REQUEST = RunRequest("explore", "distances", {"features": 1000})
KNOWN_TABLE_REQUEST = replace(FULL_TABLE_REQUEST, where=KNOWN_FILTER)


def time_import_and_table(directory: Path) -> Cost:
    with create_client() as client:
        return client.run_command("import", directory, "--corpus", CORPUS) + client.time_run(
            "command", FULL_TABLE_REQUEST
        )


def iter_jobs(
    client: BenchmarkClient, directory: Path, every_method: bool
) -> Iterator[tuple[str, Job]]:
    """Yield (name, job). Cold jobs start with an empty cache; warm jobs follow a warm-up run."""
    with (directory / "metadata.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["status"] == "known"]
    ((author, _),) = Counter(row["author"] for row in rows).most_common(1)
    first_filter, second_filter = [
        f"file={row['file']}" for row in rows if row["author"] == author
    ][:2]
    features = count(500)

    def build_cold_job(request: RunRequest) -> Job:
        def time_job(interface: str) -> Cost:
            client.clear_cache()
            return client.time_run(interface, request)

        return time_job

    def build_warm_job(warmup_request: RunRequest, request: Callable[[], RunRequest]) -> Job:
        return lambda interface: (
            build_cold_job(warmup_request)("api") and client.time_run(interface, request())
        )

    sweep = {
        "features": [100, 200, 300, 400, 500, 600, 800, 1000],
        "distances": list(DISTANCES)[:10],
        "methods": ["delta"],
    }
    first_request = RunRequest(
        "attribute", questioned=(first_filter,), where=(second_filter.replace("=", "!=", 1),)
    )
    second_request = RunRequest(
        "attribute", questioned=(second_filter,), where=(first_filter.replace("=", "!=", 1),)
    )
    verify_request = RunRequest(
        "verify", questioned=(first_filter,), authors=(author,), where=KNOWN_FILTER
    )
    yield (
        "A changed setting",
        build_warm_job(
            KNOWN_TABLE_REQUEST,
            lambda: replace(KNOWN_TABLE_REQUEST, settings={"features": next(features)}),
        ),
    )
    yield (
        "A sweep of 8 feature counts × 10 distances",
        build_warm_job(
            KNOWN_TABLE_REQUEST, lambda: RunRequest("attribute", "tune", sweep, where=KNOWN_FILTER)
        ),
    )
    yield (
        "A consensus tree",
        build_warm_job(
            KNOWN_TABLE_REQUEST, lambda: RunRequest("explore", "consensus", where=KNOWN_FILTER)
        ),
    )
    yield (
        "Imposters for one text",
        build_warm_job(KNOWN_TABLE_REQUEST, lambda: replace(verify_request, method="imposters")),
    )
    yield "Default attribution", build_cold_job(first_request)
    yield "Another questioned text", build_warm_job(first_request, lambda: second_request)
    yield "Default verification", build_cold_job(verify_request)
    yield "Default dating", build_cold_job(RunRequest("date", questioned=(first_filter,)))
    yield "Concordance", lambda interface: client.time_search(interface, "of the")
    yield "Health checks", client.time_health_check
    yield "The report of a distance table", client.time_report
    yield "Export", client.time_export
    for method in iter_methods() if every_method else ():
        authors = (author,) if method.task == "verify" else ()
        settings = {"primary": f"author={author}"} if method.name == "zeta" else {}
        yield (
            f"{method.task} {method.name}",
            build_cold_job(
                RunRequest(method.task, method.name, settings, (first_filter,), authors)
            ),
        )
    yield "Import", lambda interface: client.time_import(interface, directory)
