"""A run's downloadable files, including its report as HTML, DOCX and PDF."""

from base64 import b64encode
from collections.abc import Callable
from functools import partial
from typing import Any

import regex
from django.http import FileResponse, Http404
from django.template.loader import render_to_string

from analysis.comparison import list_corpus_changes
from analysis.core.method import find_method
from analysis.experiments import CASE_REPORT
from analysis.models import Experiment, Run
from analysis.purge import list_purge_notices
from analysis.reports import answers
from analysis.reports.charts import render_chart
from analysis.reports.docx import write_docx
from analysis.reports.pdf import write_pdf
from analysis.reports.tables import (
    build_grid,
    format_metric,
    format_value,
    get_setting_label,
    iter_table_rows,
    write_csv,
    write_xlsx,
)
from corpus.catalogue.export import create_attachment_response
from corpus.jobs.executor import call_isolated
from corpus.snapshots import load_snapshot_entries
from corpus.text.errors import InputError, format_count, format_list

REPORT_NAMES = ("report.html", "report.docx", "report.pdf")
MAX_STEM_BYTES = 120  # most file systems allow 255 for the whole name


def render_report(run: Run) -> str:
    if run.status != Run.Status.FINISHED:
        raise InputError(
            f"{run} is {run.status}. Only a finished run has a report.", code="run_not_finished"
        )
    figures = [
        chart | {"svg": b64encode(render_chart(run, chart_index, "svg")).decode()}
        for chart_index, chart in enumerate(run.charts)
    ]
    texts = {
        role: [entry.metadata for entry in load_snapshot_entries(snapshot)]
        for role, snapshot in run.version.get_snapshots().items()
    }
    findings, answer = list(run.findings.defer("highlights")), answers.describe_run(run)
    answers.mark_standing(findings, run.tables.filter(name="false_discoveries").first())
    questioned_file, notes = "", []
    if len(findings) == 1:
        notes.append(answers.describe_closed_set(findings[0]))
        notes.append(answers.describe_capitalised_share(findings[0]))
    if run.version.method == CASE_REPORT and len(findings) == 1:
        # `answer` contains the whole finding, prefixed with its file name.
        questioned_file, findings = findings[0].file, []
        titles = {text["name"]: text["title"] for text in texts.get("questioned", [])}
        if title := titles.get(questioned_file):
            answer.headline = answer.headline.replace(questioned_file, title, count=1)
    return render_to_string(
        "analysis/report.html",
        get_provenance_context(run)
        | {
            "findings": findings,
            "answer": answer,
            "notes": " ".join(notes).strip(),
            "questioned_file": questioned_file,
            "has_corpus_changed": bool(list_corpus_changes(run.version)),
            "figures": figures,
            "grids": [build_grid(table, slice(100), 12) for table in run.tables.filter(shown=True)],
            "texts": texts,
        },
    )


def get_provenance_context(run: Run) -> dict[str, Any]:
    """Return the provenance template context that the run page and the report share."""
    version = run.version
    method = find_method(version.experiment.task, version.method)
    settings = version.parameters | {"seed": version.seed}
    selection = {
        name: value
        for name, value in version.choice.items()
        if value and name not in ("corpora", "background", "calibration", "reference")
    }
    roles = [
        format_count(snapshot.size, f"{role} work")
        for role, snapshot in version.get_snapshots().items()
    ]
    main_settings = [
        f"{get_setting_label(name).lower()} = {format_value(settings[name])}"
        for name in method.main
        if format_value(settings.get(name))
    ]
    return {
        "run": run,
        "version": version,
        "method": method,
        "is_case_report": method.name == CASE_REPORT,
        "models_note": answers.describe_models(run),
        "warnings": list_purge_notices(run) + run.warnings,
        "caveats": method.caveats,
        "metrics": [format_metric(metric.name, metric.value) for metric in run.metrics.all()],
        "settings": [
            (get_setting_label(name), format_value(value))
            for name, value in (selection | settings).items()
        ],
        "paragraph": f"{method.title}. {method.description} The analysis used {format_list(roles)}"
        + f", with {', '.join(main_settings)}" * bool(main_settings)
        + f", and was run in Wordprint {run.software.get('wordprint', '')} "
        f"with the random seed {version.seed}.",
    }


def list_downloads(run: Run, colour: str = "") -> dict[str, Callable[[], bytes]]:
    """Map each file name to a function that generates the file."""
    if run.status != Run.Status.FINISHED:
        return {}

    def build_spreadsheet(name: str, write: Callable[..., bytes]) -> bytes:
        return write(iter_table_rows(run.tables.get(name=name)))

    def read_stored_file(name: str) -> bytes:
        return run.files.get(name=name).get_content()

    def convert_report(write: Callable[[str], bytes]) -> bytes:
        return call_isolated("Writing the report", partial(write, render_report(run)))

    files: dict[str, Callable[[], bytes]] = {
        "report.html": lambda: render_report(run).encode(),
        "report.docx": partial(convert_report, write_docx),
        "report.pdf": partial(convert_report, write_pdf),
    }
    for chart_index in range(len(run.charts)):
        for image_format in ("svg", "png", "pdf"):
            files[f"chart-{chart_index + 1}.{image_format}"] = partial(
                render_chart, run, chart_index, image_format, colour
            )
    for name in run.tables.values_list("name", flat=True):
        files[f"table-{name}.csv"] = partial(build_spreadsheet, name, write_csv)
        files[f"table-{name}.xlsx"] = partial(build_spreadsheet, name, write_xlsx)
    return files | {
        name: partial(read_stored_file, name) for name in run.files.values_list("name", flat=True)
    }


def build_download(run: Run, name: str, colour: str = "") -> bytes:
    files = list_downloads(run, colour)
    if name not in files:
        remedy = f"It has {format_list(files, 60)}." if files else f"It is {run.status}."
        raise DownloadNotFound(f"{run} has no file {name!r}. {remedy}", code="unknown_file")
    return files[name]()


class DownloadNotFound(InputError, Http404):
    pass


def build_file_name(experiment: Experiment, suffix: str) -> str:
    """Prefix `suffix` with the words of the experiment's name, in any script."""
    stem = _join_words(experiment.name).encode()[:MAX_STEM_BYTES].decode(errors="ignore")
    suffix, _, extension = suffix.rpartition(".")
    return f"{_join_words(f'{stem}-{suffix}')}.{extension}"


def build_bundle_name(experiment: Experiment) -> str:
    return build_file_name(experiment, f"bundle-{experiment.pk}.zip")


def _join_words(text: str) -> str:
    """Django's `slugify` would drop combining marks, such as the vowels of Indic scripts."""
    return "-".join(regex.findall(r"[\p{L}\p{M}\p{N}_]+", text))


def create_download_response(run: Run, name: str, colour: str = "") -> FileResponse:
    """A stored file keeps its name, since other programs, such as PAN's evaluator, expect it."""
    content = build_download(run, name, colour)
    if not run.files.filter(name=name).exists():
        name = build_file_name(run.version.experiment, f"run-{run.pk}-{name}")
    return create_attachment_response(content, name)
