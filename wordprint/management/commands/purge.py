from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from analysis.purge import find_copies, purge_work
from corpus.catalogue.works import get_work_by_id
from corpus.management.base import WordprintCommand
from corpus.text.errors import format_list


class Command(WordprintCommand):
    help = "Remove a work's text permanently. Its catalogue record and its findings stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("work", type=int, metavar="WORK", help="its id, as `works` lists it")
        parser.add_argument("--reason", required=True, help="shown with the runs that used it")

    def build_output(self, **options: Any) -> dict[str, Any]:
        work = get_work_by_id(options["work"])
        purge = purge_work(work, None, options["reason"])
        return {
            "work": work.pk,
            "notice": str(purge),
            "runs": list(purge.runs.order_by("pk").values_list("pk", flat=True)),
            "copies": list(find_copies(work).order_by("pk").values_list("pk", flat=True)),
        }

    def format_output(self, output: dict[str, Any]) -> Iterator[str]:
        yield output["notice"]
        if output["runs"]:
            yield f"These runs now show a purge notice: {format_list(output['runs'])}."
        if output["copies"]:
            yield f"These works still hold the same text: {format_list(output['copies'])}."
        yield "The automatic backups no longer hold it. Your own backups, bundles and exports do."
