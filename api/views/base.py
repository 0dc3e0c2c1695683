"""The base viewset and its mixins."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from api.access import HasObjectAccess, HasWritePermission
from api.filters import BaseFilterSet, FilterBackend
from api.pagination import StablePagination
from api.serializers.base import (
    PageQuerySerializer,
    QuerySerializer,
    accepts_multiple_values,
    build_serializer,
    reject_unknown_keys,
)
from corpus.catalogue.history import Event, list_events

# SQLite fails on a very long pattern, and on very many conditions.
MAX_VALUE_COUNT, MAX_VALUE_LENGTH = 200, 5000
FILE_RESPONSE = {(200, "*/*"): bytes}


def add_summaries(**summaries: str) -> Any:
    """Return a class decorator that sets the OpenAPI summary of each inherited action."""
    return extend_schema_view(
        **{name: extend_schema(summary=text, description="") for name, text in summaries.items()}
    )


class BaseViewSet(GenericViewSet):
    """`get_queryset` returns the objects that the user may see, `get_accessible` the subset that
    the user may edit or whose texts the user may read.
    """

    lookup_field, lookup_value_regex = "id", "[0-9]{1,18}"
    permission_classes = [IsAuthenticated, HasWritePermission, HasObjectAccess]
    filter_backends = [FilterBackend]
    filterset_class: Any = BaseFilterSet
    pagination_class: Any = StablePagination
    query_serializer_class: type[QuerySerializer] | None = None
    action_serializer_classes: dict[str, Any] = {}  # overrides `serializer_class`
    get_accessible: Callable[[Any], QuerySet[Any]]
    write_permission: str | None = None
    list_actions = {"list"}  # filtered and paginated
    unrestricted_actions = {"retrieve"}  # allowed on any visible object

    @property
    def paginator(self) -> Any:
        return super().paginator if self.action in self.list_actions else None

    def get_serializer_class(self) -> Any:
        return self.action_serializer_classes.get(self.action) or super().get_serializer_class()

    def get_filters(self) -> dict[str, Any]:
        is_filtered = self.action in self.list_actions and self.filterset_class
        return self.filterset_class.base_filters if is_filtered else {}

    def get_query_serializer_classes(self) -> list[type[QuerySerializer]]:
        classes: list[type[QuerySerializer]] = [PageQuerySerializer] if self.paginator else []
        if self.query_serializer_class and self.action == self.action_map.get("get"):
            classes.append(self.query_serializer_class)
        return classes

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if self.action:
            self.validate_query_parameters()

    def validate_query_parameters(self) -> None:
        """Reject the parameters that DRF and django-filter would silently ignore."""
        filters = self.get_filters()
        names = [name for cls in self.get_query_serializer_classes() for name in cls().fields]
        reject_unknown_keys(self.request.query_params, [*names, *filters])
        for name, values in self.request.query_params.lists():
            if len(values) > MAX_VALUE_COUNT or max(map(len, values)) > MAX_VALUE_LENGTH:
                message = (
                    f"Give at most {MAX_VALUE_COUNT} values of {MAX_VALUE_LENGTH:,} characters."
                )
                raise ValidationError({name: message}, "limit_exceeded")
            if len(values) > 1 and not (name in filters and accepts_multiple_values(filters[name])):
                raise ValidationError({name: "Give it only once."}, "repeated_parameter")
            if not all(value.strip() for value in values):
                raise ValidationError({name: "Give a value, or omit the parameter."}, "blank")

    def parse_query(self) -> dict[str, Any]:
        assert self.query_serializer_class
        return self.query_serializer_class.parse(self.request)

    def parse_body(self) -> dict[str, Any]:
        serializer = self.get_serializer(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def get_object(self) -> Any:
        """Return the object in the URL. A hidden one gives the same 404 as a missing one."""
        # Prefetched rows would be stale after an edit.
        queryset = self.get_queryset().prefetch_related(None)
        if (instance := queryset.filter(pk=self.kwargs["id"]).first()) is None:
            raise NotFound(f"There is no {queryset.model._meta.verbose_name} {self.kwargs['id']}.")
        self.check_object_permissions(self.request, instance)
        return instance


class PartialUpdateMixin:
    """DRF's UpdateModelMixin without PUT."""

    def partial_update(self: Any, request: Request, id: str) -> Response:
        serializer = self.get_serializer(self.get_object(), data=request.data, partial=True)
        serializer.is_valid(raise_exception=True)
        self.perform_update(serializer)
        serializer.instance.refresh_from_db()
        context = self.get_serializer_context()
        return Response(self.serializer_class(serializer.instance, context=context).data)

    def perform_update(self, serializer: Any) -> None:
        serializer.save()


class CatalogueViewSet(
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    PartialUpdateMixin,
    mixins.DestroyModelMixin,
    BaseViewSet,
):
    unrestricted_actions = {"retrieve", "list_history"}

    @extend_schema(responses=build_serializer(Event)(many=True))
    @action(detail=True, url_path="history")
    def list_history(self, request: Request, id: str) -> Response:
        """List who changed what, newest first"""
        return Response(list_events(self.get_object()))
