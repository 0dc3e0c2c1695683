"""Time every feature through every interface.

python -m benchmarks.speed DIRECTORY [--every-method] [--repeats N] [--only WORD]

DIRECTORY contains UTF-8 texts and a metadata.csv. Times are medians, as ratios to B on that corpus.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.speed.interfaces import (
    CORPUS,
    INTERFACES,
    LIST_PATHS,
    PAGE_PATHS,
    create_client,
)
from benchmarks.speed.jobs import KNOWN_TABLE_REQUEST, iter_jobs, time_import_and_table
from benchmarks.speed.timing import (
    Cost,
    JobRejectedError,
    measure_baseline,
    measure_median,
    measure_process,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--every-method", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="run only jobs whose name contains this")
    arguments = parser.parse_args()
    directory, repeats = arguments.directory, arguments.repeats
    baseline_cost = measure_baseline(directory, repeats)
    print(f"B = {baseline_cost.seconds:.2f} s, {baseline_cost.megabytes:.0f} MB\n")
    print("| Job | Command | API | Admin | Peak MB |\n|---|---|---|---|---|")

    def print_row(name: str, *measures: Callable[[], Cost] | None) -> None:
        if arguments.only.lower() not in name.lower():
            return
        try:
            costs = [measure and measure_median(measure, repeats) for measure in measures]
        except JobRejectedError as error:
            print(f"| {name} | refused: {' '.join(str(error).split())[:200]} | | | |", flush=True)
            return
        ratios = " | ".join(
            f"{cost.seconds / baseline_cost.seconds:.2f}" if cost else "" for cost in costs
        )
        print(
            f"| {name} | {ratios} | {max(cost.megabytes for cost in costs if cost):.0f} |",
            flush=True,
        )

    print_row("Files to a stored Delta table", lambda: time_import_and_table(directory), None, None)
    with create_client() as client:
        client.run_command("import", directory, "--corpus", CORPUS)
        client.start_server()
        client.time_run("api", KNOWN_TABLE_REQUEST)
        for name, job in iter_jobs(client, directory, arguments.every_method):
            print_row(name, *(partial(job, interface) for interface in INTERFACES))
        setup, environment = (
            ["-c", "import django; django.setup()"],
            client.installation.environment,
        )
        print_row("A bare django.setup()", partial(measure_process, setup, environment), None, None)
        for command in (("works", "--corpus", CORPUS), ("show", 1)):
            print_row(f"wordprint {command[0]}", partial(client.run_command, *command), None, None)
        print_row("Backup", client.time_backup, None, None)
        costs = {
            path: measure_median(lambda path=path: client.time_get(path), 3)
            for path in (*LIST_PATHS, *PAGE_PATHS)
        }
        api, admin = (
            max((path for path in costs if path.startswith(prefix)), key=costs.__getitem__)
            for prefix in ("/api/", "/admin/")
        )
        print_row(f"Slowest page: {api}, {admin}", None, lambda: costs[api], lambda: costs[admin])


if __name__ == "__main__":
    main()
