from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from analysis.access import get_run_by_id
from analysis.comparison import PARTS, ComparisonData, compare_runs
from analysis.reports.tables import format_value
from corpus.management.base import WordprintCommand, format_table


class Command(WordprintCommand):
    help = "Show how two runs differ in texts, settings, software and findings."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("runs", nargs=2, type=int, metavar="RUN")

    def build_output(self, **options: Any) -> ComparisonData:
        return compare_runs(*map(get_run_by_id, options["runs"]))

    def format_output(self, output: ComparisonData) -> Iterator[str]:
        return format_comparison(output)


def format_comparison(comparison: ComparisonData) -> Iterator[str]:
    first, second = comparison["runs"]
    verdict = "are identical" if comparison["identical"] else "differ"
    yield f"The results of runs {first} and {second} {verdict}."
    yield from (f"The method has changed: {reason}" for reason in comparison["reasons"])
    for part in PARTS:
        if differences := comparison[part]:
            yield ""
            rows = ([format_value(value) for value in row.values()] for row in differences)
            yield from format_table([part, f"run {first}", f"run {second}"], rows)
