"""Viewsets for runs and findings."""

from itertools import chain
from typing import Any
from urllib.parse import quote

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from analysis import access
from analysis.comparison import ComparisonData, RunDifferenceData, compare_runs, list_corpus_changes
from analysis.durations import estimate_seconds_left
from analysis.experiments import ExperimentSpec, create_experiment_version, enqueue_run
from analysis.models import Finding, Run
from analysis.notes import add_note, add_tags
from analysis.reports.downloads import create_download_response, list_downloads
from analysis.reports.tables import write_csv
from analysis.serializers import (
    FindingData,
    RunData,
    RunProgressData,
    RunSummaryData,
    serialize_findings,
    serialize_run,
    serialize_run_summary,
)
from api.errors import Conflict
from api.filters import FindingFilterSet, RunFilterSet
from api.serializers import analysis as serializers
from api.serializers.base import build_serializer
from api.views.base import FILE_RESPONSE, BaseViewSet, add_summaries
from corpus.catalogue.export import create_attachment_response
from corpus.jobs.queue import cancel_job
from corpus.text.errors import InputError

RunSummarySerializer = build_serializer(RunSummaryData, serialize_run_summary)
FindingSerializer = build_serializer(FindingData)

# The field lookup of each column of findings.csv.
CSV_COLUMNS = {
    **{name: name for name in ("id", "run", "work", "file")},
    "method": "run__version__method",
    "date": "run__created__date",
    **{name: name for name in ("verdict", "author", "score", "log10_lr", "probability", "year")},
    **{name: f"values__{name}" for name in ("earliest", "latest")},
    "sentence": "sentence",
}


def _build_summary_response(run: Run, status: int = 200) -> Response:
    run.refresh_from_db()
    return Response(serialize_run_summary(run), status)


@add_summaries(list="List runs, without their results")
class RunViewSet(ListModelMixin, BaseViewSet):
    serializer_class = RunSummarySerializer
    action_serializer_classes = {
        "create": serializers.RunCreateSerializer,
        "create_note": serializers.NoteSerializer,
        "create_tag": serializers.TagSerializer,
    }
    filterset_class = RunFilterSet
    unrestricted_actions = {
        *("retrieve", "retrieve_progress", "compare_runs"),
        *("list_notes", "list_files", "download_file"),
    }
    get_accessible = staticmethod(access.get_readable_runs)
    write_permission = "analysis.add_run"

    def get_queryset(self) -> QuerySet[Run]:
        runs = access.get_visible_runs(self.request.user).select_related("version__experiment")
        is_summary = self.action in ("list", "retrieve_progress")
        return runs.defer("charts", "software") if is_summary else runs

    @extend_schema(responses={201: RunSummarySerializer})
    def create(self, request: Request) -> Response:
        """Queue a run of a stored experiment"""
        body = self.parse_body()
        versions = access.get_readable_versions(request.user).filter(experiment=body["experiment"])
        if "version" in body:
            versions = versions.filter(number=body["version"])
        if version := versions.order_by("number").last():
            return _build_summary_response(enqueue_run(version, request.user), 201)
        raise InputError(
            f"There is no such version of experiment {body['experiment']} whose texts you may "
            "use. See /api/experiments/.",
            code="unknown_experiment",
        )

    @extend_schema(responses=build_serializer(RunData))
    def retrieve(self, request: Request, id: str) -> Response:
        """Read a run, with all its results"""
        return Response(serialize_run(self.get_object()))

    @extend_schema(responses=build_serializer(RunProgressData))
    @action(detail=True, url_path="progress")
    def retrieve_progress(self, request: Request, id: str) -> Response:
        """Read a run's status, without its results"""
        run = self.get_object()
        seconds = estimate_seconds_left(run)
        estimate = {"seconds_left": round(seconds, 1) if seconds > 0 else None}
        return Response(serialize_run_summary(run) | estimate)

    @extend_schema(request=None)
    @action(["post"], detail=True, url_path="cancel")
    def cancel_run(self, request: Request, id: str) -> Response:
        """Cancel a queued or running run"""
        run = self.get_object()
        if not cancel_job(run):
            raise Conflict(f"{run} has already ended.", "run_ended")
        return _build_summary_response(run)

    @extend_schema(request=None, responses={201: RunSummarySerializer})
    @action(["post"], detail=True, url_path="rerun")
    def repeat_run(self, request: Request, id: str) -> Response:
        """Repeat a run on its snapshots, without using the cache"""
        run = self.get_object()
        return _build_summary_response(enqueue_run(run.version, request.user, repeats=run), 201)

    @extend_schema(request=None, responses={201: RunSummarySerializer})
    @action(["post"], detail=True, url_path="today")
    def repeat_on_current_texts(self, request: Request, id: str) -> Response:
        """Repeat a run on the current corpus, as a new version"""
        version = self.get_object().version
        spec = ExperimentSpec.from_version(version)
        new_version = create_experiment_version(spec, request.user, version.experiment)
        return _build_summary_response(enqueue_run(new_version, request.user), 201)

    @extend_schema(responses=build_serializer(RunDifferenceData)(many=True))
    @action(detail=True, url_path="changes")
    def list_changes(self, request: Request, id: str) -> Response:
        """List how the current corpus differs from the run's snapshots"""
        return Response(list_corpus_changes(self.get_object().version))

    @extend_schema(responses=build_serializer(ComparisonData))
    @action(
        detail=True,
        url_path="compare",
        query_serializer_class=serializers.ComparisonQuerySerializer,
    )
    def compare_runs(self, request: Request, id: str) -> Response:
        """Compare two finished runs"""
        run, other_id = self.get_object(), self.parse_query()["other"]
        return Response(compare_runs(run, access.get_run_by_id(other_id, request.user)))

    @extend_schema(responses=serializers.NoteSerializer(many=True))
    @action(detail=True, url_path="notes")
    def list_notes(self, request: Request, id: str) -> Response:
        """List a run's notes"""
        notes = self.get_object().notes.select_related("created_by")
        return Response(serializers.NoteSerializer(notes, many=True).data)

    @extend_schema(responses={201: serializers.NoteSerializer})
    @list_notes.mapping.post
    def create_note(self, request: Request, id: str) -> Response:
        """Add a note to a run"""
        note = add_note(self.get_object(), self.parse_body()["text"], request.user)
        return Response(serializers.NoteSerializer(note).data, 201)

    @extend_schema(responses=build_serializer(serializers.TagsData))
    @action(["post"], detail=True, url_path="tags")
    def create_tag(self, request: Request, id: str) -> Response:
        """Tag a run"""
        run = self.get_object()
        add_tags(run, [self.parse_body()["name"]])
        return Response({"tags": [tag.name for tag in run.tags.all()]})

    @action(["delete"], detail=True, url_path="tags/(?P<name>.+)")
    def destroy_tag(self, request: Request, id: str, name: str) -> Response:
        """Remove a tag"""
        deleted_count, _ = self.get_object().tags.filter(name=name).delete()
        if not deleted_count:
            raise NotFound(f"The run has no tag {name!r}.")
        return Response(status=204)

    @extend_schema(responses=build_serializer(serializers.DownloadData)(many=True))
    @action(detail=True, url_path="files")
    def list_files(self, request: Request, id: str) -> Response:
        """List a run's report, charts, tables and other files"""
        base_url = request.build_absolute_uri(request.path)
        names = list_downloads(self.get_object())
        return Response([{"name": name, "url": f"{base_url}{quote(name)}/"} for name in names])

    @extend_schema(responses=FILE_RESPONSE)
    @action(
        detail=True,
        url_path="files/(?P<name>.+)",
        query_serializer_class=serializers.FileQuerySerializer,
    )
    def download_file(self, request: Request, id: str, name: str) -> HttpResponseBase:
        """Download one file, such as report.html, chart-1.svg or table-distances.csv"""
        return create_download_response(self.get_object(), name, self.parse_query()["colour"])


class FindingViewSet(BaseViewSet):
    serializer_class = FindingSerializer
    filterset_class = FindingFilterSet
    get_accessible = staticmethod(access.get_readable_findings)

    def get_queryset(self) -> QuerySet[Finding]:
        return access.get_visible_findings(self.request.user).defer("highlights")

    def get_query_serializer_classes(self) -> Any:
        classes = super().get_query_serializer_classes()
        return [*classes, serializers.FormatQuerySerializer] if self.action == "list" else classes

    @extend_schema(responses={200: FindingSerializer, (200, "text/csv"): str})
    def list(self, request: Request) -> HttpResponseBase:
        """List findings across runs"""
        findings = self.filter_queryset(self.get_queryset())
        if serializers.FormatQuerySerializer.parse(request)["format"] == "csv":
            rows = findings.values_list(*CSV_COLUMNS.values()).iterator()
            return create_attachment_response(
                write_csv(chain([tuple(CSV_COLUMNS)], rows)), "findings.csv"
            )
        page = self.paginate_queryset(findings)
        return self.get_paginated_response(serialize_findings(list(page)))

    def retrieve(self, request: Request, id: str) -> Response:
        """Read a finding"""
        return Response(serialize_findings([self.get_object()])[0])

    @extend_schema(responses=build_serializer(serializers.HighlightsData))
    @action(detail=True, url_path="highlights")
    def retrieve_highlights(self, request: Request, id: str) -> Response:
        """Read the words and phrases that the admin highlights in the text"""
        return Response({"highlights": self.get_object().highlights})
