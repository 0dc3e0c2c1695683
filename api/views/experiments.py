"""Viewsets for methods, experiments and presets."""

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import Any

from django.db.models import Prefetch, QuerySet
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import DestroyModelMixin, ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from analysis import access
from analysis.bundles import export_bundle, import_bundle
from analysis.core.case import ROLES
from analysis.core.method import iter_methods
from analysis.experiments import (
    ExperimentSpec,
    WorkSelection,
    apply_stylo_config,
    create_experiment_version,
    enqueue_run,
)
from analysis.models import Experiment, ExperimentVersion, Preset, Run
from analysis.reference import MethodData, serialize_method
from analysis.reports.downloads import build_bundle_name
from api.access import check_permission
from api.filters import BaseFilterSet, ExperimentFilterSet
from api.serializers import analysis as serializers
from api.serializers.base import build_serializer
from api.views.base import FILE_RESPONSE, BaseViewSet, PartialUpdateMixin, add_summaries
from corpus.catalogue.export import create_file_response
from corpus.text.errors import InputError


class MethodViewSet(BaseViewSet):
    serializer_class = build_serializer(MethodData, serialize_method)
    query_serializer_class = serializers.MethodQuerySerializer
    filterset_class = pagination_class = None

    def list(self, request: Request) -> Response:
        """List the methods and their settings, each task's default first"""
        task = self.parse_query().get("task")
        methods = [method for method in iter_methods() if task in (None, method.task)]
        return Response(self.get_serializer(methods, many=True).data)


@add_summaries(
    list="List experiments",
    retrieve="Read an experiment",
    partial_update="Rename or describe an experiment",
    destroy="Delete an experiment, with its versions and runs",
)
class ExperimentViewSet(
    ListModelMixin, RetrieveModelMixin, PartialUpdateMixin, DestroyModelMixin, BaseViewSet
):
    serializer_class = serializers.ExperimentSerializer
    action_serializer_classes = {
        "create": serializers.ExperimentCreateSerializer,
        "create_version": serializers.VersionCreateSerializer,
        "import_bundle": serializers.BundleSerializer,
    }
    filterset_class = ExperimentFilterSet
    list_actions = {"list", "list_versions"}
    unrestricted_actions = {"retrieve", "list_versions"}
    get_accessible = staticmethod(access.get_editable_experiments)
    write_permission = "analysis.change_experiment"

    def get_queryset(self) -> QuerySet[Experiment]:
        return access.get_visible_experiments(self.request.user).select_related("created_by")

    @extend_schema(responses={201: serializers.CreatedVersionSerializer})
    def create(self, request: Request) -> Response:
        """Ask a question

        Snapshots the works, stores an experiment version and queues a run, whose id is `run`.
        """
        body = self.parse_body()
        spec, ignored_settings = _build_spec(body.get("task", ""), body), list[str]()
        if config := body.get("stylo_config"):
            spec, ignored_settings = apply_stylo_config(spec, config.encode())
            if body.get("task", spec.task) != spec.task:
                raise InputError(
                    f"task={body['task']} conflicts with stylo_config, whose task is {spec.task}. "
                    "Omit task.",
                    code="task_mismatch",
                )
        version = create_experiment_version(spec, request.user, None, body.get("name", ""))
        return self.build_created_response(version, body["run"], ignored_settings)

    @extend_schema(responses=serializers.ExperimentVersionSerializer(many=True))
    @action(detail=True, url_path="versions", filterset_class=BaseFilterSet)
    def list_versions(self, request: Request, id: str) -> Response:
        """List an experiment's versions"""
        versions = (
            access.get_visible_versions(request.user)
            .filter(experiment=self.get_object())
            .select_related(*ROLES)
            .prefetch_related(Prefetch("runs", Run.objects.only("version")))
        )
        page = self.paginate_queryset(self.filter_queryset(versions))
        serializer = serializers.ExperimentVersionSerializer(page, many=True)
        return self.get_paginated_response(serializer.data)

    @extend_schema(responses={201: serializers.CreatedVersionSerializer})
    @list_versions.mapping.post
    def create_version(self, request: Request, id: str) -> Response:
        """Ask again with other works or settings

        Send the whole question: nothing carries over from an earlier version.
        """
        experiment, body = self.get_object(), self.parse_body()
        spec = _build_spec(experiment.task, body)
        version = create_experiment_version(spec, request.user, experiment)
        return self.build_created_response(version, body["run"])

    def build_created_response(
        self, version: ExperimentVersion, should_run: bool, ignored_settings: Sequence[str] = ()
    ) -> Response:
        """Queue a run of `version` if `should_run`, and return the 201 response."""
        context = {
            "version_number": version.number,
            "run_id": enqueue_run(version, self.request.user).pk if should_run else None,
            "ignored_settings": ignored_settings,
        }
        experiment = Experiment.objects.get(pk=version.experiment_id)
        return Response(serializers.CreatedVersionSerializer(experiment, context=context).data, 201)

    @extend_schema(responses=FILE_RESPONSE)
    @action(detail=True, url_path="bundle")
    def export_bundle(self, request: Request, id: str) -> HttpResponseBase:
        """Download the experiment with its texts and runs, for another installation"""
        experiment = self.get_object()
        write_bundle = partial(export_bundle, experiment, user=request.user)
        return create_file_response(write_bundle, build_bundle_name(experiment))

    @extend_schema(responses={201: serializers.ExperimentSerializer})
    @action(["post"], detail=False, url_path="from-bundle", parser_classes=[MultiPartParser])
    def import_bundle(self, request: Request) -> Response:
        """Import a bundle. Its texts go into new corpora of yours, so this needs a curator"""
        check_permission(request.user, "corpus.add_work")
        experiment = import_bundle(self.parse_body()["file"], request.user)
        experiment.refresh_from_db()
        return Response(serializers.ExperimentSerializer(experiment).data, 201)


def _build_spec(task: str, body: dict[str, Any]) -> ExperimentSpec:
    selection = {f.name: body[f.name] for f in fields(WorkSelection) if f.name in body}
    options = {key: body[key] for key in body.keys() & {"method", "parameters", "seed", "preset"}}
    return ExperimentSpec(task, WorkSelection(**selection), **options)


@add_summaries(list="List the settings that tuning runs chose")
class PresetViewSet(ListModelMixin, BaseViewSet):
    serializer_class = serializers.PresetSerializer

    def get_queryset(self) -> QuerySet[Preset]:
        return access.get_visible_presets(self.request.user)
