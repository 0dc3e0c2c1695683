from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from typing import Any

from corpus.catalogue.rereading import RereadData, reread_works
from corpus.management.base import WordprintCommand, add_work_options, get_selected_works


class Command(WordprintCommand):
    help = (
        "Read works again from their original files, and store those that change as new versions."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_work_options(parser)
        add = parser.add_argument
        add("--encoding", default="", metavar="NAME", help="instead of each text's recorded one")
        add("--preview", action="store_true", help="list the changes and store nothing")

    def build_output(self, **options: Any) -> list[RereadData]:
        works = get_selected_works(options)
        return reread_works(works, encoding=options["encoding"], preview=options["preview"])

    def format_output(self, output: list[RereadData]) -> Iterator[str]:
        for result in output:
            if result["detail"]:
                yield "{file} (work {work}, version {version}): {outcome}. {detail}".format(
                    **result
                )
            for example in result["examples"]:
                yield "  {before} [-{removed}-] [+{added}+] {after}".format(**example)
        counts = Counter[str](result["outcome"] for result in output)
        outcomes = ("changed", "unchanged", "skipped")
        yield ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in outcomes) + "."
