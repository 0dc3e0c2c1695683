"""Admin pages that ask a question, and the live preview of their form."""

from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import cache
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.models import User
from analysis.access import (
    get_readable_versions,
    get_visible_presets,
)
from analysis.admin.forms import ExperimentForm, SettingsForm
from analysis.admin.options import WorkIndex, get_work_index, list_corpus_options
from analysis.admin.pasting import read_pasted_text, store_pasted_text
from analysis.admin.preview import summarise_case
from analysis.core.case import Case, build_case
from analysis.core.method import find_method, get_method_names
from analysis.division import divide_texts
from analysis.experiments import (
    CASE_REPORT,
    MAX_CONFIG_BYTES,
    ExperimentSpec,
    WorkSelection,
    apply_stylo_config,
    create_experiment_version,
    enqueue_run,
)
from analysis.manual import build_manual_links
from analysis.models import Experiment, Run
from corpus.admin.base import render_page, require_permission
from corpus.text.document import create_text
from corpus.text.errors import InputError


def create_experiment(request: HttpRequest, task: str) -> HttpResponse:
    """Show the form, prefilled from the query string: ?corpora=1&method=delta."""
    if task not in Experiment.Task.values:
        raise Http404
    initial, parameters = _get_initial_values(request.GET), {}
    if request.GET.get("preset", "").isdecimal():
        preset = get_object_or_404(get_visible_presets(request.user), pk=request.GET["preset"])
        initial["method"], parameters = preset.method, preset.parameters
    elif request.GET.get("settings") == "stylo":
        parameters = request.session.get("stylo", {})
    return _handle_experiment_form(request, task, initial, parameters)


def edit_experiment(request: HttpRequest, version_id: int) -> HttpResponse:
    previous = get_object_or_404(get_readable_versions(request.user), pk=version_id)
    spec = ExperimentSpec.from_version(previous)
    initial = asdict(spec.selection) | asdict(spec)
    return _handle_experiment_form(
        request, spec.task, initial, spec.parameters, previous.experiment
    )


def create_from_stylo(request: HttpRequest) -> HttpResponse:
    require_permission(request, "analysis.add_experiment")
    if upload := request.FILES.get("config"):
        try:
            empty_spec = ExperimentSpec("explore", WorkSelection([]))
            spec, ignored = apply_stylo_config(empty_spec, upload.read(MAX_CONFIG_BYTES + 1))
        except InputError as error:
            messages.error(request, str(error))
        else:
            for message in ignored:
                messages.warning(request, f"Ignored: {message}")
            names = ("split_apostrophes", "keep_hyphens", "keep_spelling")
            rule_options = {name: "on" for name in names if getattr(spec.selection, name)}
            query = rule_options | {"method": spec.method, "settings": "stylo"}
            request.session["stylo"] = spec.parameters
            url = reverse("admin:analysis_experiment_ask", args=[spec.task], query=query)
            return redirect(url)
    return render_page(request, "analysis/stylo.html", "Start from stylo's settings")


def _handle_experiment_form(
    request: HttpRequest,
    task: str,
    initial: dict[str, Any],
    parameters: dict[str, Any],
    experiment: Experiment | None = None,
) -> HttpResponse:
    require_permission(request, "analysis.add_experiment")
    name = request.POST.get("method") or initial.get("method")
    method = find_method(task, name if name in get_method_names(task) else None)
    if method.name != initial.get("method"):
        parameters = {}
    # A POST without "run" only selects another method, whose settings are not rendered yet.
    data = request.POST if "run" in request.POST and request.POST.get("shown") == name else None
    if request.POST:
        initial = _get_initial_values(request.POST)
    files = request.FILES if data else None
    form = ExperimentForm(task, request.user, data, files=files, initial=initial)
    if experiment:
        form.fields["name"].disabled, form.initial["name"] = True, experiment.name
    settings = SettingsForm(method, data, parameters)

    if form.is_valid() and settings.is_valid():
        try:
            run = _submit_question(form, settings.cleaned_data, request.user, experiment)
            return redirect("admin:analysis_run_change", run.pk)
        except InputError as error:
            messages.error(request, str(error))
    if request.FILES:
        messages.warning(request, "Nothing was stored. Choose your file again.")
    is_case_report = method.name == CASE_REPORT
    is_usual_method = is_case_report or method == find_method(task)
    return render_page(
        request,
        "analysis/ask.html",
        method.title if is_case_report else Experiment.Task(task).label,
        form=form,
        settings=settings,
        method=method,
        manual=build_manual_links(method),
        task=task,
        is_case_report=is_case_report,
        is_method_open=bool(settings.errors or parameters or not is_usual_method),
        experiment=experiment,
    )


def _submit_question(
    form: ExperimentForm, parameters: dict[str, Any], user: User, experiment: Experiment | None
) -> Run:
    spec, data = form.build_spec(parameters), form.cleaned_data
    text, file = data.get("pasted", ""), data.get("file")
    batch = read_pasted_text(text, file, user) if text or file else None
    # A rejected question must not leave its pasted text stored. Without one, no lock is needed.
    with transaction.atomic() if batch else nullcontext():
        if batch:
            spec = replace(spec, selection=store_pasted_text(batch, spec.selection, user))
        return enqueue_run(create_experiment_version(spec, user, experiment, data["name"]), user)


@require_POST
def preview_question(request: HttpRequest, task: str) -> HttpResponse:
    """Return the summary of the posted form, and the options of each list in `pickers`."""
    require_permission(request, "analysis.add_experiment")
    if task not in Experiment.Task.values:
        raise Http404
    form = ExperimentForm(task, request.user, request.POST)
    form.is_valid()
    selection = form.build_selection()
    index = get_work_index(request.user, selection.corpora)
    context: dict[str, Any] = {"task": task, "is_pan": selection.pan}
    if index.texts and not selection.pan:
        try:
            conditions = [*selection.where, *selection.questioned]
            if (divided := divide_texts(index.texts, selection.divide, conditions)).parts:
                index = WorkIndex(divided.texts)
            case = _build_preview_case(request, task, selection, index)
            context |= summarise_case(task, form.cleaned_data.get("method", ""), case)
        except InputError as error:
            context["error_message"] = str(error)
    get_options = cache(
        lambda source, query: (
            list_corpus_options(request.user, query)
            if source == "corpora"
            else index.list_options(source, query)
        )
    )
    pickers = (item.partition(" ") for item in request.POST.getlist("pickers")[:20])
    options = {
        name: get_options(source, request.POST.get(f"search-{name}", ""))
        for name, _, source in pickers
    }
    summary = render_to_string("analysis/ask.html#summary", context)
    return JsonResponse({"summary": summary, "options": options})


def _build_preview_case(
    request: HttpRequest, task: str, selection: WorkSelection, index: WorkIndex
) -> Case:
    texts, questioned = index.texts, selection.questioned
    pasted_text, file_name = request.POST.get("pasted", "").strip(), request.POST.get("file_name")
    if pasted_text or file_name:
        title = file_name or "The pasted text"
        # A file is not uploaded until the run, so its length is unknown.
        text = create_text("pasted text", pasted_text, title=title, counts_only=not pasted_text)
        texts, questioned = [*texts, text], [*questioned, text.file]
    case = build_case(
        task, texts, selection.where, questioned, selection.candidates, selection.authors
    )
    if task != "explore":
        questioned_ids = {text.work for text in case.questioned}
        case.known = [text for text in case.known if text.work not in questioned_ids]
    if background_texts := get_work_index(request.user, selection.background).texts:
        used_ids = {text.work for text in case.known + case.questioned}
        case.background = [text for text in background_texts if text.work not in used_ids]
    return case


def _get_initial_values(data: Any) -> dict[str, Any]:
    """Convert the submitted `data` to the initial values of an unbound form."""
    return {
        name: data.getlist(name) if isinstance(field, forms.MultipleChoiceField) else data[name]
        for name, field in ExperimentForm.base_fields.items()
        if name in data
    }
