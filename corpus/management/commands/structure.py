from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from corpus.catalogue.works import get_work_by_id
from corpus.content import StoredContent
from corpus.management.base import WordprintCommand, format_table
from corpus.serializers import StructureData, serialize_structure


class Command(WordprintCommand):
    help = "List the parts of a TEI work: its divisions, its speakers, and its verse and prose."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("work", type=int, metavar="WORK", help="its id, as `works` lists it")

    def build_output(self, **options: Any) -> StructureData:
        work = get_work_by_id(options["work"])
        return serialize_structure(StoredContent.from_version(work.text))

    def format_output(self, output: StructureData) -> Iterator[str]:
        if not output["parts"]:
            yield "This text has no recorded structure. Only TEI files provide one."
            return
        rows = ([part["kind"], part["label"], part["words"]] for part in output["parts"])
        yield from format_table(["kind", "part", "words"], rows)
