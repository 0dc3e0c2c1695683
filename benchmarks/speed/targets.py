"""Print the speed targets beside today's figures.

python -m benchmarks.speed.targets NOVELS NON_ASCII_NOVELS SHORT_TEXTS [--previous COMMAND]

Each directory contains UTF-8 texts and a metadata.csv. SHORT_TEXTS has 5,000 English texts by 50
authors. COMMAND is the `wordprint` script of an earlier release. The peers are timed if the extra
`peers` is installed. Jobs run through the command line, from an empty cache.
"""

import argparse
import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import peers
from benchmarks.speed.interfaces import CORPUS, RunRequest, create_client
from benchmarks.speed.jobs import iter_jobs, time_import_and_table
from benchmarks.speed.scale import write_copies
from benchmarks.speed.timing import Cost, measure_baseline, measure_median, measure_process

type Row = tuple[str, Cost, str, Cost, str]  # job, its cost, unit, the unit's cost, target
TABLE_JOB = "Files to a stored Delta table"
NOVEL_TARGETS = {
    TABLE_JOB: "0.45",
    "Default attribution": "0.9, 700 MB",
    "Default verification": "0.8, 700 MB",
    "Default dating": "0.4, 700 MB",
}
NON_ASCII_TARGETS = {TABLE_JOB: "0.5", "Default attribution": "0.9, 700 MB"}
QUESTIONED_FRACTION, ANNOTATED_TEXT_COUNT = 0.04, 1000
SEARCH_PAIRS = (
    ("said", "lemma:say"),
    ("has been", "lemma:have lemma:be"),
    ("said that", "lemma:say that"),
)


def iter_novel_rows(directory: Path, targets: dict[str, str], repeat_count: int) -> Iterator[Row]:
    measure = partial(measure_median, repeat_count=repeat_count)
    baseline, name = measure_baseline(directory, repeat_count), directory.name
    cost = measure(partial(time_import_and_table, directory))
    yield f"{name}: {TABLE_JOB.lower()}", cost, "B", baseline, targets[TABLE_JOB]
    for peer in filter(find_spec, peers.PEERS):
        cost = measure_process([peers.__file__, peer, directory])
        yield f"{name}: the same by {peer} {version(peer)}", cost, "B", baseline, ""
    with create_client() as client:
        client.run_command("import", directory, "--corpus", CORPUS)
        for job_name, job in iter_jobs(client, directory, every_method=False):
            if target := targets.get(job_name):
                cost = measure(partial(job, "command"))
                yield f"{name}: {job_name.lower()}", cost, "B", baseline, target
        setup = ["-c", "import django; django.setup()"]
        baseline = measure_median(
            partial(measure_process, setup, client.installation.environment), 5
        )
        cost = measure_median(partial(client.run_command, "works", "--corpus", CORPUS), 5)
        yield f"{name}: wordprint works", cost, "django.setup()", baseline, "1.3"


def iter_method_rows(source: Path) -> Iterator[Row]:
    with TemporaryDirectory() as directory, create_client() as client:
        write_copies(source, Path(directory), 1, QUESTIONED_FRACTION)
        client.run_command("import", directory, "--corpus", CORPUS)
        baseline = client.time_run("command", RunRequest("attribute"))
        for task, method in (("attribute", "svm"), ("explore", "tsne"), ("attribute", "tune")):
            client.clear_cache()
            cost = client.time_run("command", RunRequest(task, method))
            yield f"{source.name}: {method}", cost, "default attribution", baseline, "2"


def iter_search_rows(source: Path) -> Iterator[Row]:
    with TemporaryDirectory() as directory, create_client() as client:
        for path in sorted(source.glob("*.txt"))[:ANNOTATED_TEXT_COUNT]:
            shutil.copy(path, directory)
        client.run_command("import", directory, "--corpus", CORPUS, "--language", "en")
        client.run_command("annotate", "--corpus", CORPUS)
        client.start_server()
        for phrase, lemmas in SEARCH_PAIRS:
            baseline, cost = (
                measure_median(partial(client.time_search, "api", query), 5)
                for query in (phrase, lemmas)
            )
            yield f"API search for {lemmas}", cost, f'"{phrase}"', baseline, "1"


def iter_large_rows(source: Path, previous_command: Path) -> Iterator[Row]:
    with TemporaryDirectory() as directory, TemporaryDirectory() as home, create_client() as client:
        write_copies(source, Path(directory), 10, QUESTIONED_FRACTION)

        def run_previous(*arguments: object) -> Cost:
            environment = os.environ | {"WORDPRINT_HOME": home, "PYTHONPATH": ""}
            return measure_process(arguments, environment, previous_command)

        def time_attribution(run_command: Callable[..., Cost]) -> Cost:
            run_command("import", directory, "--corpus", CORPUS)
            return run_command("attribute", "--corpus", CORPUS)

        cost, baseline = map(time_attribution, (client.run_command, run_previous))
        yield f"{source.name} × 10: default attribution", cost, "previous release", baseline, "0.5"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("novels", "non_ascii_novels", "short_texts"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--previous", type=Path, metavar="COMMAND")
    parser.add_argument("--repeats", type=int, default=3, help="of each job on the novels")
    options = parser.parse_args()
    sections = [
        iter_novel_rows(options.novels, NOVEL_TARGETS, options.repeats),
        iter_novel_rows(options.non_ascii_novels, NON_ASCII_TARGETS, options.repeats),
        iter_method_rows(options.short_texts),
        iter_search_rows(options.short_texts),
    ]
    if options.previous:
        sections.append(iter_large_rows(options.short_texts, options.previous))
    print("| Job | Seconds | Peak MB | Unit | Ratio | Target |\n|---|---|---|---|---|---|")
    for section in sections:
        for job, cost, unit, baseline, target in section:
            print(
                f"| {job} | {cost.seconds:.2f} | {cost.megabytes:.0f} "
                f"| {unit}, {baseline.seconds:.2f} s | {cost.seconds / baseline.seconds:.2f} "
                f"| {target} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
