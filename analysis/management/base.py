"""Base classes of the commands that run or show an experiment."""

import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from analysis.core.method import find_method, get_method_names
from analysis.durations import describe_time_left, estimate_version_seconds
from analysis.experiments import (
    SUPPORTING_ROLES,
    ExperimentSpec,
    WorkSelection,
    apply_stylo_config,
    create_experiment_version,
)
from analysis.models import ExperimentVersion, Run
from analysis.reports.answers import CLOSED_SET_NOTE, explain_discoveries, has_closed_set
from analysis.runner import run_in_process
from analysis.serializers import RunData, TableData, serialize_run
from corpus.access import get_corpus_by_name
from corpus.management.base import (
    WordprintCommand,
    add_corpus_option,
    format_table,
    open_progress_bar,
    parse_key_values,
    strip_control_characters,
)
from corpus.text.document import compute_digest
from corpus.text.errors import InputError
lazy from corpus.imports.service import ImportBatch, store_batch
lazy from corpus.text.metadata import DecodedText
lazy from corpus.text.packed import ImportRecord
lazy from corpus.text.readers.base import decode_bytes

MAX_ROWS, MAX_COLUMNS = 20, 8


def run_with_progress_bar(version: ExperimentVersion, repeats: Run | None = None) -> Run:
    if not sys.stderr.isatty():
        return run_in_process(version, repeats=repeats)
    end_time = time.monotonic() + estimate_version_seconds(version)
    with open_progress_bar(shows_time_left=False) as progress:

        def report_progress(fraction: float, step: str) -> None:
            progress(fraction, f"{step}. {describe_time_left(end_time - time.monotonic())}")

        return run_in_process(version, report_progress, repeats)


class RunCommand(WordprintCommand):
    """A command that outputs a run."""

    def build_run_output(self, run: Run, options: dict[str, Any]) -> RunData:
        return serialize_run(run, None if options["json"] else MAX_ROWS)

    def get_failure(self, output: RunData) -> InputError | None:
        if output["status"] == "cancelled":
            return InputError(f"Run {output['id']} was cancelled.", code="run_cancelled")
        return InputError(output["error"], output["error_code"]) if output["error"] else None

    def format_output(self, output: RunData) -> Iterator[str]:
        yield "Run {id} ({status}): {task} by {method}".format(**output)
        if output["status"] != "finished":
            return
        yield f"\n{output['summary']}"
        findings = output["findings"]
        if len(findings) == 1 and findings[0]["sentence"] in output["summary"]:
            findings = []
        if findings:
            yield ""
        for finding in findings:
            name = finding.get("problem") or finding["file"]
            yield f"{name}: {finding['sentence'].removeprefix(f'{name}: ')}"
        yield from (f"\nWarning: {warning}" for warning in output["warnings"])
        yield from (
            f"\nNote: {caveat}" for caveat in find_method(output["task"], output["method"]).caveats
        )
        if any(has_closed_set(finding["sentence"]) for finding in output["findings"]):
            yield f"\nNote: {CLOSED_SET_NOTE}"
        if explanation := explain_discoveries(output["summary"]):
            yield f"\nNote: {explanation}"
        if output["metrics"]:
            yield ""
            yield from format_table(["metric", "value"], output["metrics"].items())
        for table in output["tables"].values():
            if table["shown"]:
                yield from _format_result_table(table)


def _format_result_table(table: TableData) -> Iterator[str]:
    shape = len(table["index"]), len(table["columns"])
    is_truncated = shape[0] > MAX_ROWS or shape[1] > MAX_COLUMNS
    suffix = f" (truncated from {shape[0]} × {shape[1]}; use --json for the full table)"
    yield f"\n{table['title']}{suffix if is_truncated else ''}"
    rows = zip(table["index"], table["data"][:MAX_ROWS], strict=False)
    yield from format_table(
        ["", *table["columns"][:MAX_COLUMNS]],
        ([name if isinstance(name, str) else "", *row[:MAX_COLUMNS]] for name, row in rows),
    )


class ExperimentCommand(RunCommand):
    """Stores an experiment version and runs it in the foreground."""

    task: str

    def add_arguments(self, parser: ArgumentParser) -> None:
        def add_list_option(option: str, metavar: str, help: str) -> None:
            parser.add_argument(option, action="append", default=[], metavar=metavar, help=help)

        add_corpus_option(parser, required=False)
        self.add_method_arguments(parser)
        add_list_option(
            "--set", "KEY=VALUE", f"see `wordprint methods {self.task} M`; @FILE reads a list"
        )
        add_list_option("--where", "KEY=VALUE", "use only these works")
        add_list_option("--questioned", "KEY=VALUE", "ask about these works, or give a file name")
        add_list_option("--divide", "KIND", "divide TEI works by act, scene, speaker, form, ...")
        parser.add_argument("--min-words", type=int, metavar="N", help="leave out shorter parts")
        add_list_option("--candidate", "NAME", "learn from these authors only")
        add_list_option("--author", "NAME", "the author to verify or date")
        add_list_option("--background", "CORPUS", "comparable works by other authors")
        add_list_option("--calibration", "CORPUS", "works on which to calibrate")
        add_list_option("--reference", "CORPUS", "general language or human texts to compare with")
        parser.add_argument("--split-apostrophes", action="store_true", help="l'eau is two words")
        parser.add_argument("--keep-hyphens", action="store_true", help="well-known is one word")
        parser.add_argument("--keep-spelling", action="store_true", help="uel and vel differ")
        parser.add_argument("--seed", type=int, default=0, metavar="N")
        parser.add_argument("--name", default="", help="the experiment to add this version to")

    def add_method_arguments(self, parser: ArgumentParser) -> None:
        methods = get_method_names(self.task)
        parser.add_argument(
            "--method", metavar="M", help=f"{', '.join(methods)} (the first by default)"
        )
        parser.add_argument("--preset", type=int, metavar="RUN", help="cite what a tune run chose")
        parser.add_argument("--stylo-config", type=Path, metavar="FILE", help="stylo's settings")

    def build_selection(self, options: dict[str, Any]) -> WorkSelection:
        if not options["corpus"]:
            raise InputError(
                "--corpus is required. Select the works with --corpus NAME.", code="missing_option"
            )
        corpora = {
            role: [get_corpus_by_name(name).pk for name in options[role]]
            for role in ("corpus", "background", "calibration", "reference")
        }
        return WorkSelection(
            corpora=corpora.pop("corpus"),
            where=options["where"],
            questioned=options["questioned"],
            candidates=options["candidate"],
            authors=options["author"],
            split_apostrophes=options["split_apostrophes"],
            keep_hyphens=options["keep_hyphens"],
            keep_spelling=options["keep_spelling"],
            divide=options["divide"],
            min_words=options["min_words"],
            background=corpora["background"],
            calibration=corpora["calibration"],
            reference=corpora["reference"],
        )

    def build_spec(self, options: dict[str, Any]) -> ExperimentSpec:
        settings = {
            name: decode_bytes(Path(value[1:]).read_bytes())[0] if value.startswith("@") else value
            for name, value in parse_key_values(options["set"], "--set").items()
        }
        selection = self.build_selection(options)
        return ExperimentSpec(
            self.task, selection, options["method"], settings, options["seed"], options["preset"]
        )

    def build_output(self, **options: Any) -> RunData:
        spec = self.build_spec(options)
        if options["stylo_config"]:
            spec, ignored = apply_stylo_config(spec, options["stylo_config"].read_bytes())
            for message in ignored:
                self.stderr.write(strip_control_characters(message))
        version = create_experiment_version(spec, name=options["name"])
        return self.build_run_output(run_with_progress_bar(version), options)


class PanCommand(ExperimentCommand):
    """An experiment command that can also answer a directory of PAN problems."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--pan", type=Path, metavar="DIRECTORY", help="answer PAN problems instead of a corpus"
        )

    def store_pan_directory(self, directory: Path) -> int:
        raise NotImplementedError

    def build_selection(self, options: dict[str, Any]) -> WorkSelection:
        if not options["pan"]:
            return super().build_selection(options)
        for name in (
            "corpus",
            "author",
            "where",
            "questioned",
            "candidate",
            "divide",
            *SUPPORTING_ROLES,
        ):
            if options[name]:
                raise InputError(
                    f"--pan defines its own texts and problems. Omit --{name}.",
                    code="conflicting_options",
                )
        return WorkSelection(
            [self.store_pan_directory(options["pan"])],
            split_apostrophes=options["split_apostrophes"],
            keep_hyphens=options["keep_hyphens"],
            keep_spelling=options["keep_spelling"],
            pan=True,
        )


def store_problems(directory: Path, texts: list[DecodedText]) -> int:
    """Import the `texts` of the PAN problems in `directory`, and return the corpus id.

    The corpus name includes a content digest, so a modified directory leaves no stale problems.
    """
    records = [ImportRecord.from_decoded(text) for text in texts]
    digest = compute_digest(
        repr(sorted((record.path, record.metadata) for record in records)).encode()
    )
    name = f"PAN {directory.resolve().name[:100]} {digest[:8]}"
    return store_batch(ImportBatch(records), name)["corpus_id"]
