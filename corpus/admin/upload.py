"""Define the admin's import pages: upload files, preview them, then store them."""

import json
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.text import Truncator
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from corpus.access import get_readable_corpora
from corpus.admin.base import (
    DatalistInput,
    PlainForm,
    create_route,
    render_page,
    require_permission,
)
from corpus.imports.edits import Edits, format_cells, parse_cells
from corpus.imports.service import ImportBatch, preview_batch, store_batch
from corpus.imports.uploads import Upload, UploadHandler, lock_receipt
from corpus.models import Work
from corpus.text.codec import unpack_bytes_prefix
from corpus.text.errors import InputError, prefix_errors
from corpus.text.metadata import ImportOptions

_COLUMNS = ("file", "author", "title", "date", "published", "genre", "status", "text")
ROWS_PER_PAGE = 100
EXCERPT_BYTES, EXCERPT_CHARACTERS = 1000, 70


def get_routes() -> list[URLPattern]:
    return [
        create_route("import/", upload_texts, "corpus_corpus_import"),
        create_route("import/<uuid:token>/", preview_upload, "corpus_corpus_preview"),
    ]


class ImportOptionsForm(PlainForm):
    corpus = forms.CharField(
        max_length=200,
        widget=DatalistInput,
        help_text="Required: a name for this collection of texts, or a corpus to add to.",
    )
    language = forms.CharField(
        required=False, help_text="Such as en or French, for texts whose metadata gives none."
    )
    encoding = forms.CharField(
        required=False, help_text="Such as utf-8 or cp1252. Leave it blank to have it detected."
    )
    keep = forms.MultipleChoiceField(
        label="Keep as part of the text",
        required=False,
        choices=[("notes", "Notes"), ("speakers", "Speaker labels"), ("stage", "Stage directions")],
        widget=forms.CheckboxSelectMultiple,
    )
    skip_bad = forms.BooleanField(label="Skip files that cannot be read", required=False)

    def __init__(self, request: HttpRequest, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        names = get_readable_corpora(request.user).values_list("name", flat=True)
        self.fields["corpus"].widget.suggestions = names
        for column in _COLUMNS:
            self.fields[f"column_{column}"] = forms.CharField(label=column, required=False)

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [self["corpus"], self["language"]]

    @property
    def advanced_fields(self) -> list[forms.BoundField]:
        return [self["skip_bad"], self["encoding"], self["keep"]]

    @property
    def column_fields(self) -> list[forms.BoundField]:
        return [self[f"column_{column}"] for column in _COLUMNS]


def _build_options(form_values: dict[str, Any]) -> ImportOptions:
    return ImportOptions(
        columns={
            column: heading for column in _COLUMNS if (heading := form_values[f"column_{column}"])
        },
        language=form_values["language"],
        encoding=form_values["encoding"],
        keep=frozenset(form_values["keep"]),
        skip_bad=form_values["skip_bad"],
    )


@csrf_exempt  # deferred until the upload handler is installed: the check reads the body
def upload_texts(request: HttpRequest) -> HttpResponse:
    require_permission(request, "corpus.add_work")
    if request.method != "POST":
        return _render_upload_page(request, ImportOptionsForm(request, initial=request.GET.dict()))
    upload = Upload.begin(request.user)
    handler = UploadHandler(upload)
    request.upload_handlers = [handler]
    try:
        return _receive_upload(request, handler)
    finally:
        if not upload.load_state():
            upload.discard()


def _render_upload_page(request: HttpRequest, form: ImportOptionsForm) -> HttpResponse:
    return render_page(request, "corpus/upload.html", "Add texts", form=form)


def _get_sort_key(text: dict[str, Any]) -> tuple[bool, int]:
    needs_attention = text["duplicate_of"] or text["text_conflict"]
    return not needs_attention, ("updated", "added", "unchanged").index(text["outcome"])


@csrf_protect
def _receive_upload(request: HttpRequest, handler: UploadHandler) -> HttpResponse:
    form = ImportOptionsForm(request, request.POST)
    try:
        handler.check()
        if form.is_valid():
            handler.upload.get_source_paths()
            return _create_preview(request, handler.upload, form.cleaned_data, {})
    except InputError as error:
        form.add_error(None, str(error))
    return _render_upload_page(request, form)


def _create_preview(
    request: HttpRequest, upload: Upload, form_values: dict[str, Any], edits: Edits
) -> HttpResponse:
    state: dict[str, Any] = {"options": form_values, "stamp": uuid.uuid4().hex, "edits": edits}
    try:
        batch = upload.read(_build_options(form_values))
        state["preview"] = _build_preview(request, replace(batch, edits=edits), state)
        upload.save_batch(batch, state["stamp"])
    except InputError as error:
        state["error_message"] = str(error)
    upload.save_state(state)
    return redirect("admin:corpus_corpus_preview", upload.token)


def _build_preview(request: HttpRequest, batch: ImportBatch, state: dict[str, Any]) -> Any:
    preview: Any = preview_batch(batch, state["options"]["corpus"], request.user)
    for row, record in zip(preview["texts"], batch.records, strict=True):
        if not record.metadata["claims"]:
            row["excerpt"] = _read_excerpt(record.packed.text)
    preview["texts"].sort(key=_get_sort_key)
    return preview


def _read_excerpt(compressed_text: bytes) -> str:
    """Return the start of `compressed_text`, decompressing at most `EXCERPT_BYTES`."""
    prefix = unpack_bytes_prefix(compressed_text, EXCERPT_BYTES)
    return Truncator(" ".join(prefix.decode(errors="ignore").split())).chars(EXCERPT_CHARACTERS)


def preview_upload(request: HttpRequest, token: uuid.UUID) -> HttpResponse:
    """A repeated request to import, as from a double click, gets the first one's response."""
    require_permission(request, "corpus.add_work")
    with lock_receipt(request.user, token) as receipt_path:
        if "commit" in request.POST and receipt_path.exists():
            return _report_import(request, json.loads(receipt_path.read_text()))
        if (upload := Upload.find(request.user, token)) and (state := upload.load_state()):
            return _handle_preview(request, upload, state, receipt_path)
        if upload:  # staged by another version
            upload.discard()
    messages.warning(request, "That upload has been imported or discarded, or has expired.")
    return redirect("admin:corpus_corpus_import")


def _handle_preview(
    request: HttpRequest, upload: Upload, state: dict[str, Any], receipt_path: Path
) -> HttpResponse:
    if "discard" in request.POST:
        upload.discard()
        messages.info(request, "The upload was discarded, and nothing was stored.")
        return redirect("admin:corpus_corpus_import")
    data = request.POST if "corpus" in request.POST else None
    form = ImportOptionsForm(request, data, initial=state["options"])
    rows = state["preview"]["texts"] if "preview" in state else []
    page = Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    # The row indices of an outdated page may refer to other files.
    posted = request.POST if request.POST.get("stamp") == state["stamp"] else {}
    for index, row in enumerate(page, start=page.start_index()):
        row["index"], row["is_editable"] = index, row["outcome"] == "added"
        row["cells"] = {
            name: posted.get(f"row-{index}-{name}", value) if row["is_editable"] else value
            for name, value in format_cells(row).items()
        }
    error_message = ""
    try:
        edits = _merge_edits(state["edits"], page)
        has_new_options = request.FILES or (form.is_bound and form.has_changed())
        if "commit" in request.POST:
            if not has_new_options or request.POST["commit"] != state["stamp"]:
                batch = _load_batch(upload, state, request.POST["commit"], edits)
                report = store_batch(batch, state["options"]["corpus"], request.user)
                receipt_path.write_text(json.dumps(report | {"warnings": [], "skipped": []}))
                upload.discard()
                return _report_import(request, report)
            messages.warning(
                request, "Nothing was imported, because the choices changed. Check the new preview."
            )
        if "save" in request.POST and not has_new_options:
            batch = _load_batch(upload, state, request.POST.get("stamp", ""), edits)
            preview = _build_preview(request, batch, state)
            stamp = upload.rename_batch(state["stamp"])  # which outdates other windows
            upload.save_state(state | {"edits": edits, "preview": preview, "stamp": stamp})
            query = {"page": request.POST["save"] or page.number}
            return redirect(
                reverse("admin:corpus_corpus_preview", args=[upload.token], query=query)
            )
        if form.is_valid():
            if table := request.FILES.get("metadata"):
                with upload.create_file("metadata", table.name) as file:
                    file.writelines(table.chunks())
            return _create_preview(request, upload, form.cleaned_data, edits)
    except InputError as error:
        error_message = str(error)
    return render_page(
        request,
        "corpus/preview.html",
        "Check the texts",
        **state | {"error_message": error_message or state.get("error_message")},
        form=form,
        tables=[table.name for table in upload.list_files("metadata")],
        page=page,
        statuses=Work.Status.values,
        status_counts=Counter(row["status"] for row in rows),
        authors=sorted({claim[0] for row in rows for claim in row["claims"]})[:2000],
    )


def _merge_edits(previous_edits: Edits, rows: Iterable[dict[str, Any]]) -> Edits:
    edits = dict(previous_edits)
    for row in rows:
        with prefix_errors(row["path"]):
            if changes := parse_cells(row, row["cells"]):
                edits[row["path"]] = {**edits.get(row["path"], {}), **changes}
    return edits


def _load_batch(upload: Upload, state: dict[str, Any], stamp: str, edits: Edits) -> ImportBatch:
    if stamp != state["stamp"] or not (batch := upload.load_batch(stamp)):
        raise InputError(
            "The preview is outdated, or was changed in another window. Preview again.",
            code="stale_preview",
        )
    return replace(batch, edits=edits)


def _report_import(request: HttpRequest, report: Mapping[str, Any]) -> HttpResponse:
    summary = "{added:,} added, {updated:,} updated, {unchanged:,} unchanged."
    messages.success(request, summary.format(**report))
    for warning in report["warnings"][:20]:
        messages.warning(request, warning)
    return redirect(reverse("admin:corpus_corpus_change", args=[report["corpus_id"]]) + "?imported")
