from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpus.catalogue.texts import correct_from_file
from corpus.catalogue.works import get_work_by_id
from corpus.management.base import WordprintCommand
from corpus.text.ingest.files import check_size, create_input_file


class Command(WordprintCommand):
    help = "Store a corrected file as a new version of a work's text."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("work", type=int, metavar="WORK", help="its id, as `works` lists it")
        add("file", type=Path, metavar="FILE")
        add("--note", default="", help="what you changed, and why")
        add("--encoding", default="", metavar="NAME", help="instead of the detected one")

    def build_output(self, **options: Any) -> dict[str, Any]:
        work, file = get_work_by_id(options["work"]), create_input_file(options["file"])
        check_size(file.name, file.size)
        version = correct_from_file(
            work, file.name, file.load(), note=options["note"], encoding=options["encoding"]
        )
        return {"id": work.pk, "file": work.file, "version": version.number, "words": version.words}

    def format_output(self, output: dict[str, Any]) -> Iterator[str]:
        yield "{file}: stored as version {version}, with {words:,} words.".format(**output)
