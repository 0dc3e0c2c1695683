"""The `wordprint` command, which is also manage.py."""

import gc
import os
import sys

lazy from django.core.management import execute_from_command_line

from wordprint import __version__

USAGE = """\
Usage: wordprint COMMAND [options]

Start      demo, serve, worker, createsuperuser, token, download
Look       works, structure, frequencies, search, health
Curate     import, edit, correct, reread, split, unsplit, merge-authors, merge-genres,
           annotate, export, purge
Ask        case, attribute, verify, date, explore, methods
Review     show, rerun, compare, report
Keep       backup, restore, check-data, bundle

`wordprint COMMAND --help` explains one; `wordprint help` lists Django's commands too."""
READ_ONLY_COMMANDS = {"works", "structure", "frequencies", "search", "show", "compare", "methods"}


def _can_defer_import(importer: str | None, name: str, fromlist: tuple[str, ...] | None) -> bool:
    """Defer only the project's own imports, except where they register models or migrate."""
    package, _, module = (importer or "").partition(".")
    return package in ("analysis", "corpus", "wordprint") and not module.startswith(
        ("models", "migrations")
    )


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"]):
        print(USAGE)
        return
    if arguments == ["--version"]:
        print(__version__)
        return
    # Startup and bulk loads allocate millions of objects but few cycles, so collect rarely.
    gc.set_threshold(100_000)
    # On Windows, redirected output defaults to an encoding that lacks most characters.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "wordprint.settings")
    # By default, idle OpenBLAS threads spin for 2**26 cycles on cores that our own threads need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Django names a command after its module, and a module's name has no hyphen.
    command = arguments[0].replace("-", "_")
    if command in READ_ONLY_COMMANDS:  # they use little of what their modules import
        sys.set_lazy_imports_filter(_can_defer_import)
        sys.set_lazy_imports("all")
    try:
        execute_from_command_line(["wordprint", command, *arguments[1:]])
    except BrokenPipeError:  # the consumer, such as `head`, closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)
    gc.freeze()  # skips 0.1 s of garbage collection at exit
