from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from analysis.access import get_run_by_id
from analysis.reports.downloads import REPORT_NAMES, build_download
from corpus.files import write_output_file
from corpus.management.base import WordprintCommand


class Command(WordprintCommand):
    help = (
        "Write a run's report as HTML, DOCX or PDF, or one of its charts, tables and other files."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_argument = parser.add_argument
        add_argument("run", type=int, metavar="RUN")
        add_argument("--output", type=Path, required=True, metavar="FILE")
        add_argument(
            "--part", help="such as chart-1.pdf; by default the report, in the format of --output"
        )
        add_argument("--colour", default="", help="colour a chart by author, genre or year")

    def build_output(self, **options: Any) -> dict[str, Any]:
        report_name = f"report{options['output'].suffix.lower()}"
        name = options["part"] or (report_name if report_name in REPORT_NAMES else "report.html")
        content = build_download(get_run_by_id(options["run"]), name, options["colour"])
        write_output_file(options["output"], content)
        return {"output": str(options["output"]), "bytes": len(content)}

    def format_output(self, output: dict[str, Any]) -> Iterator[str]:
        yield f"Wrote {output['output']}."
