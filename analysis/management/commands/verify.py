from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.experiments import WorkSelection
from analysis.management.base import PanCommand, store_problems
from corpus.text.errors import InputError
lazy from corpus.text.ingest.pan import read_problems


class Command(PanCommand):
    help = "Did this author write the disputed and anonymous works?"
    task = "verify"

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--calibrate", type=Path, metavar="DIRECTORY", help="PAN problems with their truth"
        )

    def store_pan_directory(self, directory: Path) -> int:
        return store_problems(directory, read_problems(directory))

    def build_selection(self, options: dict[str, Any]) -> WorkSelection:
        if not options["calibrate"]:
            return super().build_selection(options)
        if not options["pan"]:
            raise InputError(
                "--calibrate requires --pan. For a corpus, use --calibration.",
                code="conflicting_options",
            )
        selection = super().build_selection(options)
        return replace(selection, calibration=[self.store_pan_directory(options["calibrate"])])
