import time
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from corpus.management.base import WordprintCommand
from wordprint.worker import POLL_SECONDS, run_worker, supervise_workers


class Command(WordprintCommand):
    help = "Execute queued runs and annotation, without the web server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--workers", type=int, default=1, metavar="N", help="for runs")
        parser.add_argument(
            "--only", choices=POLL_SECONDS, help="one process, which you must restart if it ends"
        )
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def build_output(self, **options: Any) -> dict[str, Any]:
        if options["only"]:
            run_worker(options["only"], options["supervised"])
        with supervise_workers(options["workers"]):
            while True:
                time.sleep(3600)
        return {"stopped": True}

    def format_output(self, output: dict[str, Any]) -> list[str]:
        return ["Stopped."]
