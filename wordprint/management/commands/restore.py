from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpus.management.base import WordprintCommand
from corpus.text.errors import format_count, format_list
from wordprint.backups.restore import restore_backup


class Command(WordprintCommand):
    help = "Fill an empty database, SQLite or PostgreSQL, from a backup of either."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--replace", action="store_true", help="replace existing data, after backing it up"
        )
        parser.add_argument(
            "--keep-tokens",
            action="store_true",
            help="keep the backup's API tokens valid, when moving to an empty database",
        )

    def build_output(self, **options: Any) -> dict[str, Any]:
        return restore_backup(options["file"], options["replace"], options["keep_tokens"])

    def format_output(self, output: dict[str, Any]) -> Iterator[str]:
        works, runs = format_count(output["works"], "work"), format_count(output["runs"], "run")
        yield f"Restored {works} and {runs}, as they were at {output['created'][:16]} UTC."
        if output["safety_backup"]:
            yield f"The previous database is backed up in {output['safety_backup']}."
        if output["revoked_tokens"]:
            yield f"Revoked {format_count(output['revoked_tokens'], 'API token')} from the backup."
        if output["accounts_from_backup"]:
            yield (
                "These accounts have the password and access that they had then, so repeat any "
                f"later change: {format_list(output['accounts_from_backup'])}."
            )
