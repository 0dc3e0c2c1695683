"""Time the main jobs on a corpus and on ten times as much.

python -m benchmarks.speed.scale DIRECTORY [--copies 10] [--questioned 0.04] [--only WORD]

Each copy of a text has its word trigrams shuffled, so that no copy is a duplicate, and has
a distinct author. The small corpus is the first copy. Undated texts get synthetic years.
"""

import argparse
import csv
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed.interfaces import CORPUS, LIST_PATHS, RunRequest, create_client
from benchmarks.speed.timing import Cost, JobRejectedError, measure_median


def write_copies(source: Path, target: Path, copy_count: int, questioned_fraction: float) -> str:
    """Write shuffled copies of `source` to `target`, and return an author to verify."""
    with (source / "metadata.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["status"] == "known"]
    rng = np.random.default_rng(0)
    questioned_indices = set(
        np.linspace(0, len(rows) - 1, max(round(questioned_fraction * len(rows)), 1)).astype(int)
    )
    with (target / "metadata.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "author", "date", "language", "status"])
        for index, row in enumerate(rows):
            words = (source / row["file"]).read_text(encoding="utf-8").split()
            trigrams = np.array(
                [" ".join(words[i : i + 3]) for i in range(0, len(words), 3)], object
            )
            for copy in range(copy_count):
                name = f"{copy}_{index}.txt"
                (target / name).write_text(" ".join(rng.permutation(trigrams)), encoding="utf-8")
                metadata = [
                    f"{row['author']} {copy}",
                    row["date"] or 1900 + index % 40,
                    row["language"],
                    "known",
                ]
                writer.writerow(
                    [
                        name,
                        *(
                            ["", "", row["language"], ""]
                            if index in questioned_indices
                            else metadata
                        ),
                    ]
                )
    return f"{rows[1]['author']} 0"


def measure_jobs(
    source: Path, copy_count: int, questioned_fraction: float, name_filter: str
) -> dict[str, Cost | str]:
    costs: dict[str, Cost | str] = {}
    with TemporaryDirectory() as directory, create_client() as client:
        author = write_copies(source, Path(directory), copy_count, questioned_fraction)
        costs["Import"] = client.run_command("import", directory, "--corpus", CORPUS)
        client.start_server()
        jobs: dict[str, Callable[[], Cost]] = {
            "Default attribution": lambda: client.time_run("command", RunRequest("attribute")),
            "Default verification": lambda: client.time_run(
                "command", RunRequest("verify", authors=(author,))
            ),
            "Default dating": lambda: client.time_run("command", RunRequest("date")),
            "Concordance": lambda: client.time_search("api", "of the"),
            "Health checks": lambda: client.time_health_check("command"),
            "Slowest list": lambda: max(
                measure_median(lambda path=path: client.time_get(path), 3) for path in LIST_PATHS
            ),
        }
        for name, job in jobs.items():
            if name_filter.lower() in name.lower():
                client.clear_cache()
                try:
                    costs[name] = job()
                except JobRejectedError as error:
                    costs[name] = f"refused: {' '.join(str(error).split())[-200:]}"
        score_count = client.installation.fetch_value("SELECT count(*) FROM analysis_score")
        print(
            f"{len(list(Path(directory).glob('*.txt'))):,} texts, {score_count:,} scores stored",
            flush=True,
        )
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--questioned", type=float, default=0.04, help="fraction of texts")
    parser.add_argument("--only", default="", help="run only jobs whose name contains this")
    options = parser.parse_args()
    small, large = (
        measure_jobs(options.directory, copy_count, options.questioned, options.only)
        for copy_count in (1, options.copies)
    )
    print("\n| Job | Small, s | Large, s | Ratio | Peak MB |\n|---|---|---|---|---|")
    for name, small_cost in small.items():
        large_cost = large[name]
        if isinstance(small_cost, Cost) and isinstance(large_cost, Cost):
            ratio = large_cost.seconds / small_cost.seconds
            times = f"{small_cost.seconds:.2f} | {large_cost.seconds:.2f} | {ratio:.1f}"
            print(f"| {name} | {times} | {large_cost.megabytes:.0f} |")
        else:
            print(f"| {name} | {small_cost} | {large_cost} | | |")


if __name__ == "__main__":
    main()
