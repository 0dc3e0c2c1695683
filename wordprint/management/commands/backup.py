from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from corpus.management.base import WordprintCommand
from corpus.text.errors import format_count
from wordprint.backups.archive import summarise_backup, write_backup


class Command(WordprintCommand):
    help = "Write the whole database to one file. Other processes may keep writing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--replace", action="store_true", help="overwrite FILE if it exists")

    def build_output(self, **options: Any) -> dict[str, Any]:
        return summarise_backup(options["file"], write_backup(options["file"], options["replace"]))

    def format_output(self, output: dict[str, Any]) -> list[str]:
        works, runs = format_count(output["works"], "work"), format_count(output["runs"], "run")
        return [f"Backed up {works} and {runs} in {output['file']}."]
