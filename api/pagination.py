"""Limit and offset pagination whose pages do not shift when rows are inserted."""

from typing import Any

from django.db.models import Count, Max, QuerySet
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from api.serializers.base import PageQuerySerializer


class StablePagination(LimitOffsetPagination):
    """Links set the `up_to` filter to the highest id that matched."""

    def paginate_queryset(
        self, queryset: QuerySet[Any], request: Request, view: Any = None
    ) -> QuerySet[Any]:
        query = PageQuerySerializer.parse(request)
        self.request, self.limit, self.offset = request, query["limit"], query["offset"]
        totals = queryset.aggregate(count=Count("pk"), max_id=Max("pk"))
        self.count, self.max_id = totals["count"], totals["max_id"]
        # Sort and skip ids only, since whole rows can be wide.
        ids = queryset.values_list("pk", flat=True)[self.offset : self.offset + self.limit]
        return queryset.filter(pk__in=list(ids))

    def get_next_link(self) -> str | None:
        return self.add_max_id(super().get_next_link())

    def get_previous_link(self) -> str | None:
        return self.add_max_id(super().get_previous_link())

    def add_max_id(self, url: str | None) -> str | None:
        return replace_query_param(url, "up_to", self.max_id) if url and self.count else None

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        """Override DRF's schema, whose `nullable` is not valid in OpenAPI 3.1."""
        link = {"type": ["string", "null"], "format": "uri"}
        properties = {"count": {"type": "integer"}, "next": link, "previous": link}
        properties["results"] = schema
        return {"type": "object", "required": list(properties), "properties": properties}
