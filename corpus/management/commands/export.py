from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpus.catalogue.export import export_directory
from corpus.management.base import WordprintCommand, add_corpus_option, get_corpus_works
from corpus.text.errors import format_count


class Command(WordprintCommand):
    help = "Write a corpus as texts and a metadata.csv that import to the same thing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER", help="new or empty")
        add_corpus_option(parser)

    def build_output(self, **options: Any) -> dict[str, Any]:
        return export_directory(get_corpus_works(options["corpus"]), options["folder"])

    def format_output(self, output: dict[str, Any]) -> Iterator[str]:
        work_count = format_count(output["works"], "work")
        yield f"Wrote {work_count} and metadata.csv to {output['folder']}."
        yield from output["warnings"]
