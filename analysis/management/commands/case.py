from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from analysis.access import get_run_by_id
from analysis.experiments import CASE_REPORT
from analysis.management.base import ExperimentCommand
from analysis.reports.downloads import REPORT_NAMES, build_download
from analysis.serializers import RunData
from corpus.files import write_output_file
from corpus.text.errors import InputError, format_list


class Command(ExperimentCommand):
    help = "Attribute the questioned works, with health checks, second opinions and robustness."
    task = "attribute"

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--output", type=Path, metavar="FILE", help="write the report as .html, .docx or .pdf"
        )

    def add_method_arguments(self, parser: ArgumentParser) -> None:
        parser.set_defaults(method=CASE_REPORT, preset=None, stylo_config=None)

    def build_output(self, **options: Any) -> RunData:
        path = options["output"]
        if path and (name := f"report{path.suffix.lower()}") not in REPORT_NAMES:
            raise InputError(
                f"--output {path} names no report format. Use a name such as "
                f"{format_list(REPORT_NAMES)}.",
                code="unknown_file",
            )
        output = super().build_output(**options)
        if path and output["status"] == "finished":
            write_output_file(path, build_download(get_run_by_id(output["id"]), name))
        return output
