"""Define the base command and its helpers: migration, --json, tables and error reporting."""

import json
import re
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError
from django.db.models import QuerySet
lazy from tqdm import tqdm

from corpus.access import get_corpus_by_name
from corpus.database import ensure_current_schema
from corpus.files import remove_abandoned_output
from corpus.models import Work
from corpus.text.errors import InputError, validate_characters
lazy from corpus.catalogue.works import get_work_by_id

_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class WordprintCommand(BaseCommand):
    """Subclasses implement `build_output`, which returns JSON data, and `format_output`."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "-v", "--verbosity", "--settings", "--pythonpath", "--traceback"),
        *("--no-color", "--force-color"),
    }

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> ArgumentParser:
        parser = super().create_parser(prog_name, subcommand, **options)
        parser.add_argument("--json", action="store_true", help="print JSON, as the API does")
        return parser

    def build_output(self, **options: Any) -> Any:
        raise NotImplementedError

    def format_output(self, output: Any) -> Iterable[str]:
        raise NotImplementedError

    def get_failure(self, output: Any) -> InputError | None:
        """Return the error with which to exit after `output` has been printed, if any."""
        return None

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            for name, value in options.items():
                validate_characters(value, f"The argument {name}")
            remove_abandoned_output()
            ensure_current_schema()
            output = self.build_output(**options)
        except (InputError, OSError, DatabaseError) as error:
            code, message = _describe_error(error)
            if options["json"]:
                self.stdout.write(json.dumps({"code": code, "detail": message}))
            raise CommandError(strip_control_characters(message)) from error
        try:
            if options["json"]:
                self.stdout.write(json.dumps(output))
            else:
                for line in self.format_output(output):
                    self.stdout.write(strip_control_characters(line) + "\n")
            self.stdout.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise CommandError(f"The output is incomplete: {error.strerror}.") from error
        if failure := self.get_failure(output):
            raise CommandError(strip_control_characters(failure.message)) from failure


def _describe_error(error: Exception) -> tuple[str, str]:
    if isinstance(error, InputError):
        return error.code, error.message
    if isinstance(error, DatabaseError):
        return "database_error", f"Database error, and nothing was stored: {error}"
    return "os_error", str(error)


def strip_control_characters(text: str) -> str:
    """Replace the control characters in `text`, which a terminal would interpret."""
    return _CONTROL_CHARACTER.sub(" ", text)


def add_corpus_option(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "--corpus", action="append", required=required, metavar="NAME", help="may be repeated"
    )


def get_corpus_works(corpus_names: Sequence[str]) -> QuerySet[Work]:
    memberships = Work.corpora.through.objects.filter(
        corpus__in=[get_corpus_by_name(name) for name in corpus_names]
    )
    return Work.objects.filter(pk__in=memberships.values("work"))


def parse_key_values(arguments: Sequence[str] | None, option: str) -> dict[str, str]:
    """Return the KEY=VALUE `arguments` of `option` as a dictionary."""
    values = {}
    for argument in arguments or ():
        key, separator, value = argument.partition("=")
        if not separator:
            message = f"{option} {argument} has no value. Write {option} KEY=VALUE."
            raise InputError(message, code="invalid_argument")
        values[key.strip()] = value
    return values


def format_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    cells = [list(columns), *([_format_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else " ".join(str(value).split())


@contextmanager
def open_progress_bar(shows_time_left: bool = True) -> Iterator[Callable[[float, str], None]]:
    """Yield a progress callback, which draws a bar only if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda fraction, step: None
        return
    bar_format = "{desc} {percentage:3.0f}%|{bar}|" + " {remaining} left" * shows_time_left
    # With miniters=0, a new step is drawn even if the fraction is unchanged.
    with tqdm(total=1, leave=False, miniters=0, bar_format=bar_format) as bar:

        def report_progress(fraction: float, step: str) -> None:
            bar.set_description_str(strip_control_characters(step), refresh=False)
            bar.update(min(fraction, 1) - bar.n)

        yield report_progress


def add_work_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "works", nargs="*", type=int, metavar="WORK", help="ids; or use --corpus for all of one"
    )
    add_corpus_option(parser, required=False)


def get_selected_works(options: dict[str, Any]) -> QuerySet[Work]:
    """Return the works that the options of `add_work_options` select."""
    if bool(options["works"]) == bool(options["corpus"]):
        raise InputError(
            "Specify the works: either their ids or --corpus NAME.", code="invalid_argument"
        )
    if options["corpus"]:
        return get_corpus_works(options["corpus"])
    return Work.objects.filter(pk__in=[get_work_by_id(work_id).pk for work_id in options["works"]])
