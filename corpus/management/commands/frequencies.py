from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from corpus.management.base import (
    WordprintCommand,
    add_corpus_option,
    format_table,
    get_corpus_works,
)
from corpus.serializers import FrequenciesData, serialize_frequencies
from corpus.text.errors import InputError


class Command(WordprintCommand):
    help = "Count the words of each work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_corpus_option(parser)
        parser.add_argument(
            "--top", type=int, metavar="N", help="each work's N most frequent words"
        )

    def build_output(self, **options: Any) -> list[FrequenciesData]:
        if options["top"] is not None and options["top"] < 1:
            raise InputError(f"--top {options['top']} must be at least 1.", code="invalid_argument")
        return list(serialize_frequencies(get_corpus_works(options["corpus"]), options["top"]))

    def format_output(self, output: list[FrequenciesData]) -> Iterator[str]:
        rows = ([work["file"], *item] for work in output for item in work["counts"].items())
        return format_table(["file", "word", "count"], rows)
