from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpus.imports.service import ImportReportData, read_batch, store_batch
from corpus.management.base import WordprintCommand, open_progress_bar, parse_key_values
from corpus.text.metadata import ImportOptions


class Command(WordprintCommand):
    help = "Import files, directories or zip archives into a corpus: all of them, or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("paths", nargs="+", type=Path, metavar="PATH")
        add("--corpus", required=True, metavar="NAME", help="created if it is new")
        add("--metadata", type=Path, metavar="FILE", help="instead of a directory's metadata.csv")
        add("--column", action="append", metavar="OURS=YOURS", help="such as author=Verfasser")
        add("--language", default="", metavar="CODE", help="where the metadata gives none")
        add("--encoding", default="", metavar="NAME", help="instead of the detected one")
        add("--keep", action="append", choices=["notes", "speakers", "stage"], help="as text")
        add("--skip-bad", action="store_true", help="import the rest if some files are bad")

    def build_output(self, **options: Any) -> ImportReportData:
        import_options = ImportOptions(
            metadata=options["metadata"],
            columns=parse_key_values(options["column"], "--column"),
            language=options["language"],
            encoding=options["encoding"],
            keep=frozenset(options["keep"] or ()),
            skip_bad=options["skip_bad"],
        )
        with open_progress_bar() as progress:
            batch = read_batch(options["paths"], import_options, progress)
        return store_batch(batch, options["corpus"])

    def format_output(self, output: ImportReportData) -> Iterator[str]:
        summary = "{corpus}: {added:,} added, {updated:,} updated, {unchanged:,} unchanged."
        yield summary.format(**output)
        yield from (f"Skipped: {reason}" for reason in output["skipped"])
        yield from output["warnings"]
