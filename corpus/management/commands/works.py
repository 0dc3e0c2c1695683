from argparse import ArgumentParser
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from corpus.management.base import (
    WordprintCommand,
    add_corpus_option,
    format_table,
    get_corpus_works,
)
from corpus.serializers import WorkData, prefetch_for_listing, serialize_work


class Command(WordprintCommand):
    help = "List the works of a corpus."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_corpus_option(parser)

    def build_output(self, **options: Any) -> list[WorkData]:
        works = prefetch_for_listing(get_corpus_works(options["corpus"])).order_by("path", "pk")
        return [serialize_work(work) for work in works.iterator(2000)]

    def format_output(self, output: list[WorkData]) -> Iterator[str]:
        columns = ["id", "file", "title", "authors", "status", "date", "genre", "words"]
        return format_table(columns, map(itemgetter(*columns), map(_format_work, output)))


def _format_work(work: WorkData) -> dict[str, Any]:
    names = (claim["name"] for claim in work["authors"] if claim["status"] != "rejected")
    date = work["composed"] or work["published"]
    return work | {"title": work["title"][:50], "authors": "; ".join(names), "date": date}
