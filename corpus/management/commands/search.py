from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from corpus.management.base import (
    WordprintCommand,
    add_corpus_option,
    format_table,
    get_corpus_works,
)
from corpus.serializers import ConcordanceData, serialize_concordance
from corpus.text.concordance import CONTEXT_CHARACTERS
from corpus.text.errors import format_count


class Command(WordprintCommand):
    help = "Find a word, a phrase, lemma:go, pos:NOUN or tag:VBD; * stands for any letters."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("query", metavar="QUERY")
        add_corpus_option(parser)
        parser.add_argument("--offset", type=int, default=0, metavar="N", help="lines to skip")
        parser.add_argument("--limit", type=int, default=50, metavar="N", help="lines to show")

    def build_output(self, **options: Any) -> ConcordanceData:
        works = get_corpus_works(options["corpus"])
        return serialize_concordance(works, options["query"], options["offset"], options["limit"])

    def format_output(self, output: ConcordanceData) -> Iterator[str]:
        hit_count = format_count(output["total"], "hit")
        yield f"{hit_count} in {format_count(output['searched'], 'work')}."
        if output["unannotated"]:
            work_count = format_count(output["unannotated"], "work")
            yield f"Left out for lack of annotation: {work_count}. Run `wordprint annotate`."
        if not output["total"]:
            return
        yield ""
        for line in output["lines"]:
            left = line["left"].rjust(CONTEXT_CHARACTERS)
            right = line["right"].ljust(CONTEXT_CHARACTERS)
            yield f"{left}[{line['match']}]{right}  {line['name']}"
        for dimension, rates in ("author", output["by_author"]), ("date", output["by_date"]):
            yield ""
            rows = (list(rate.values()) for rate in rates)
            yield from format_table([dimension, "hits", "words", "per million"], rows)
