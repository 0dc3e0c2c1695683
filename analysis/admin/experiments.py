"""Admin pages that list experiments, and export and import their bundles."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.text import Truncator

from analysis.access import (
    get_editable_experiments,
    get_visible_experiments,
    get_visible_versions,
)
from analysis.admin.questions import (
    create_experiment,
    create_from_stylo,
    edit_experiment,
    preview_question,
)
from analysis.admin.runs import purge_text
from analysis.bundles import export_bundle, import_bundle
from analysis.comparison import compare_settings
from analysis.models import Experiment, ExperimentVersion, Run
from analysis.reports.downloads import build_bundle_name
from analysis.reports.tables import format_value, get_setting_label
from corpus.admin.base import RestrictedAdmin, create_route, render_page, require_permission
from corpus.catalogue.export import create_file_response
from corpus.text.errors import InputError


def download_bundle(request: HttpRequest, experiment_id: int) -> HttpResponse:
    experiment = get_object_or_404(get_editable_experiments(request.user), pk=experiment_id)
    try:
        write_bundle = partial(export_bundle, experiment, user=request.user)
        return create_file_response(write_bundle, build_bundle_name(experiment))
    except InputError as error:
        messages.error(request, str(error))
        return redirect("admin:analysis_experiment_change", experiment_id)


def upload_bundle(request: HttpRequest) -> HttpResponse:
    require_permission(request, "corpus.add_work")
    if file := request.FILES.get("bundle"):
        try:
            experiment = import_bundle(file, request.user)
        except InputError as error:
            messages.error(request, str(error))
        else:
            messages.success(request, f"Loaded {experiment}, with its texts and runs.")
            return redirect("admin:analysis_experiment_change", experiment.pk)
    return render_page(request, "analysis/bundle.html", "Load a bundle")


@admin.register(Experiment)
class ExperimentAdmin(RestrictedAdmin):
    visible = staticmethod(get_visible_experiments)
    editable = staticmethod(get_editable_experiments)
    list_display = ["name", "task", "version_count", "created", "created_by"]
    list_select_related = ["created_by"]
    list_filter = ["task"]
    search_fields = ["name", "description"]
    ordering = ["-pk"]
    fields = ["name", "description", "revision"]
    change_form_template = "analysis/experiment.html"
    change_list_template = "analysis/experiments.html"

    def get_urls(self) -> list[Any]:
        return [
            create_route("ask/<slug:task>/", create_experiment, "analysis_experiment_ask"),
            create_route(
                "versions/<int:version_id>/edit/", edit_experiment, "analysis_experiment_edit"
            ),
            create_route("ask/<slug:task>/preview/", preview_question, "analysis_question_preview"),
            create_route(
                "<int:experiment_id>/bundle/", download_bundle, "analysis_bundle_download"
            ),
            create_route("from-bundle/", upload_bundle, "analysis_bundle_upload"),
            create_route("from-stylo/", create_from_stylo, "analysis_experiment_stylo"),
            create_route("purge/<int:work_id>/", purge_text, "analysis_purge_work"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Experiment]:
        is_visible = Q(versions__in=get_visible_versions(request.user))
        return (
            super()
            .get_queryset(request)
            .annotate(version_count=Count("versions", filter=is_visible))
        )

    @admin.display(description="versions")
    def version_count(self, experiment: Any) -> int:
        return experiment.version_count

    def add_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        return redirect("admin:analysis_experiment_ask", "attribute")

    def render_change_form(
        self, request: HttpRequest, context: Any, **options: Any
    ) -> HttpResponse:
        versions = get_visible_versions(request.user).filter(experiment=options["obj"])
        context["title"], context["subtitle"] = options["obj"].name, None
        context["show_save_and_add_another"] = False
        context["can_bundle"] = self._is_editable(request, options["obj"])
        context["versions"] = _list_version_changes(versions)
        return super().render_change_form(request, context, **options)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """List only the experiments, because Django's default would list every score."""
        runs = Run.objects.filter(version__experiment__in=objs)
        citing_versions = ExperimentVersion.objects.filter(preset__run__in=runs).exclude(
            experiment__in=objs
        )
        protected = ["Another experiment cites its preset."] if citing_versions.exists() else []
        counts = {"experiments": len(objs), "runs": runs.count()}
        return [str(experiment) for experiment in objs], counts, set(), protected


def _list_version_changes(
    versions: QuerySet[ExperimentVersion],
) -> list[tuple[ExperimentVersion, str]]:
    """Return `versions`, newest first, each with its differences from its predecessor."""
    rows: list[tuple[ExperimentVersion, str]] = []
    previous = None
    for version in (
        versions.select_related("experiment").prefetch_related("runs").order_by("number")
    ):
        changes: list[str] = []
        if previous:
            changes = [
                f"{get_setting_label(change['name'])}: "
                + Truncator(format_value(change["second"]) or "none").chars(60)
                for change in compare_settings(previous, version)
                if change["name"] != "method" and None not in (change["first"], change["second"])
            ]
            if (previous.known_id, previous.questioned_id) != (
                version.known_id,
                version.questioned_id,
            ):
                changes.append("other works")
        rows.append((version, "; ".join(changes)))
        previous = version
    return rows[::-1]
