from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from corpus.catalogue.volumes import UndoneSplitData, describe_undone_split, undo_split
from corpus.catalogue.works import get_work_by_id
from corpus.management.base import WordprintCommand


class Command(WordprintCommand):
    help = "Undo a split: the volume replaces its pieces."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "work", type=int, metavar="WORK", help="the id of the volume or a piece"
        )

    def build_output(self, **options: Any) -> UndoneSplitData:
        work = get_work_by_id(options["work"])
        return undo_split(work if work.pieces.exists() else work.volume or work)

    def format_output(self, output: UndoneSplitData) -> Iterator[str]:
        yield describe_undone_split(output)
