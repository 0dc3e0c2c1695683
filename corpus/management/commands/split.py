from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from corpus.catalogue.texts import plan_split, split_work
from corpus.catalogue.works import get_work_by_id
from corpus.management.base import WordprintCommand, format_table
from corpus.text.revisions import MIN_WORDS


class Command(WordprintCommand):
    help = "Split a volume into works, at its headings, its TEI divisions or a pattern."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("work", type=int, metavar="WORK", help="its id, as `works` lists it")
        add("--pattern", default="", help="a regular expression: cut before each line it matches")
        add("--division", default="", metavar="KIND", help="cut a TEI text at each act, poem, ...")
        add("--least-words", type=int, default=MIN_WORDS, metavar="N", help="in a piece")
        add("--drop-front", action="store_true", help="leave out what precedes the first heading")
        add("--preview", action="store_true", help="list the pieces and store nothing")

    def build_output(self, **options: Any) -> list[dict[str, Any]]:
        work = get_work_by_id(options["work"])
        arguments = options["pattern"], options["least_words"], not options["drop_front"]
        if options["preview"]:
            return [
                {"id": None, "title": section.title, "words": section.words}
                for section in plan_split(work, *arguments, division=options["division"])
            ]
        return [
            {"id": piece.pk, "title": piece.title, "words": piece.text.words}
            for piece in split_work(work, *arguments, division=options["division"])
        ]

    def format_output(self, output: list[dict[str, Any]]) -> Iterator[str]:
        return format_table(["id", "title", "words"], (list(piece.values()) for piece in output))
