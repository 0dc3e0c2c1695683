from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.db import transaction

from corpus.access import get_corpus_by_name
from corpus.catalogue.works import (
    EDITABLE_FIELDS,
    add_to_corpus,
    edit_works,
    remove_from_corpus,
)
from corpus.management.base import (
    WordprintCommand,
    add_work_options,
    get_selected_works,
    parse_key_values,
)
from corpus.text.errors import InputError, format_count

_NO_CHANGE = {
    "edited": "Nothing was edited: no work is selected.",
    "added": "Nothing was added: the works are in that corpus already.",
    "removed": "Nothing was taken out: none of the works is in that corpus.",
}


class Command(WordprintCommand):
    help = "Edit works in bulk, or add them to a corpus or take them out."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_work_options(parser)
        add = parser.add_argument
        fields = ", ".join(EDITABLE_FIELDS)
        add("--set", action="append", metavar="FIELD=VALUE", help=f"{fields} or extra:NAME")
        add("--add-to", metavar="CORPUS")
        add("--take-out-of", metavar="CORPUS")

    @transaction.atomic
    def build_output(self, **options: Any) -> dict[str, int]:
        works = get_selected_works(options)
        counts = {}
        if options["set"]:
            counts["edited"] = edit_works(works, parse_key_values(options["set"], "--set"))
        if options["add_to"]:
            counts["added"] = add_to_corpus(works, get_corpus_by_name(options["add_to"]))
        if options["take_out_of"]:
            counts["removed"] = remove_from_corpus(
                works, get_corpus_by_name(options["take_out_of"])
            )
        if not counts:
            raise InputError(
                "Specify a change: --set, --add-to or --take-out-of.", code="invalid_argument"
            )
        return counts

    def format_output(self, output: dict[str, int]) -> Iterator[str]:
        return (
            f"{verb.capitalize()} {format_count(count, 'work')}." if count else _NO_CHANGE[verb]
            for verb, count in output.items()
        )
