from argparse import ArgumentParser
from typing import Any

from analysis.access import get_run_by_id
from analysis.management.base import RunCommand
from analysis.serializers import RunData
from corpus.jobs.queue import recover_orphaned_jobs


class Command(RunCommand):
    help = "Print a stored run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", type=int, metavar="RUN")

    def build_output(self, **options: Any) -> RunData:
        recover_orphaned_jobs()  # otherwise a killed command's run would appear to be running
        return self.build_run_output(get_run_by_id(options["run"]), options)
