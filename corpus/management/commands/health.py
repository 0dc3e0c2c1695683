from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from corpus.management.base import (
    WordprintCommand,
    add_corpus_option,
    format_table,
    get_corpus_works,
)
from corpus.serializers import HealthData, serialize_health
from corpus.text.health import KINDS


class Command(WordprintCommand):
    help = "Check a corpus for problems that mislead an analysis."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_corpus_option(parser)

    def build_output(self, **options: Any) -> HealthData:
        return serialize_health(get_corpus_works(options["corpus"]))

    def format_output(self, output: HealthData) -> Iterator[str]:
        for dimension, totals in output["overview"].items():
            rows = (list(total.values()) for total in totals)
            yield from format_table([dimension, "works", "words"], rows)
            yield ""
        if not output["concerns"]:
            yield "The checks found no concern."
        for kind, issues in groupby(output["concerns"], lambda issue: issue["kind"]):
            yield "{}. {}".format(*KINDS[kind])
            yield from (f"  {issue['message']}" for issue in issues)
