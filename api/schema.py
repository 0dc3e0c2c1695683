"""The API's self-description: the index, the OpenAPI schema and the reference page."""

from functools import cache
from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from drf_spectacular import extensions, openapi
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.plumbing import ComponentIdentity, ResolvedComponent
from drf_spectacular.utils import OpenApiParameter
from pydantic import ConfigDict, TypeAdapter
from rest_framework.decorators import api_view, schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.core.method import iter_methods
from analysis.serializers import FindingData
from api.formats import MAX_INTEGER
from api.serializers.base import ErrorSerializer, TypedSerializer, accepts_multiple_values

REFERENCE_TEMPLATE = "#/components/schemas/{model}"
FIELD_SCHEMAS = {
    forms.IntegerField: {"type": "integer"},
    forms.FloatField: {"type": "number"},
    forms.DateField: {"type": "string", "format": "date"},
}


class AutoSchema(openapi.AutoSchema):
    """The first line of an action's docstring is the operation's summary."""

    def get_operation_id(self) -> str:
        return f"{self.view.basename}_{self.view.action}"

    def get_summary(self) -> str:
        return super().get_description().partition("\n")[0]

    def get_description(self) -> str:
        return super().get_description().partition("\n")[2].strip()

    def get_filter_backends(self) -> list[Any]:
        """Return none: spectacular cannot infer the types of the custom filters."""
        return []

    def get_override_parameters(self) -> list[Any]:
        parameters = [_describe_filter(*item) for item in self.view.get_filters().items()]
        if "{id}" in self.path:
            id_schema = {"type": "integer", "minimum": 1, "maximum": MAX_INTEGER}
            parameters.append(OpenApiParameter("id", id_schema, "path"))
        return parameters + self.view.get_query_serializer_classes()

    def _get_paginator(self) -> Any:
        return self.view.paginator

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        statuses = ["400", "401", "403", "404"] + ([] if self.method == "GET" else ["409", "415"])
        errors = {code: self._get_response_for_code(ErrorSerializer, code) for code in statuses}
        return super()._get_response_bodies(direction) | errors

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> dict[str, Any]:
        result = super()._map_basic_serializer(serializer, direction)
        if not type(serializer).__doc__:  # an inherited docstring describes the base class
            result.pop("description", None)
        if direction == "response" and not isinstance(serializer, ErrorSerializer):
            result["required"] = list(result["properties"])
        if serializer.partial and "revision" in result["properties"]:
            result["required"] = ["revision"]
        return result | {"additionalProperties": False}


def _describe_filter(name: str, declared_filter: Any) -> OpenApiParameter:
    options = declared_filter.extra
    value_schema: dict[str, Any] = {
        **FIELD_SCHEMAS.get(declared_filter.field_class, {"type": "string"})
    }
    if "choices" in options:
        value_schema["enum"] = list(dict(options["choices"]))
    if "min_value" in options:
        value_schema |= {"minimum": options["min_value"], "maximum": options["max_value"]}
    if accepts_multiple_values(declared_filter):
        value_schema = {"type": "array", "items": value_schema}
    return OpenApiParameter(name, value_schema, description=options.get("help_text", ""))


class TypedSerializerExtension(extensions.OpenApiSerializerExtension):
    """Derive a component from the annotations and attribute docstrings of `output_type`."""

    target_class, match_subclasses = TypedSerializer, True

    def get_name(self, auto_schema: Any, direction: Any) -> str:
        return self.target.output_type.__name__

    def get_identity(self, auto_schema: Any, direction: Any) -> ComponentIdentity:
        return ComponentIdentity(self.get_name(auto_schema, direction))

    def map_serializer(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        # Pydantic accepts `config` only for a container of the type.
        list_type: Any = list.__class_getitem__(self.target.output_type)
        adapter = TypeAdapter(list_type, config=ConfigDict(use_attribute_docstrings=True))
        definitions = adapter.json_schema(ref_template=REFERENCE_TEMPLATE)["$defs"]
        for name, definition in definitions.items():
            definition["additionalProperties"] = name == FindingData.__name__
            auto_schema.registry.register_on_missing(
                ResolvedComponent(
                    name, ResolvedComponent.SCHEMA, definition, ComponentIdentity(name)
                )
            )
        return definitions[self.get_name(auto_schema, direction)]


class CookieScheme(SessionScheme):
    target_class = "api.access.SessionAuthentication"


class TokenScheme(extensions.OpenApiAuthenticationExtension):
    target_class, name = "api.access.TokenAuthentication", "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "From /admin/accounts/token/"}


def add_method_parameters(result: dict[str, Any], **options: Any) -> dict[str, Any]:
    """Add each method's settings as a component, such as `AttributeDeltaParameters`."""
    components, references = result["components"]["schemas"], []
    for method in iter_methods():
        name = f"{method.task} {method.name} parameters".title().replace(" ", "").replace("_", "")
        component = method.parameters.model_json_schema(ref_template=REFERENCE_TEMPLATE)
        components |= component.pop("$defs", {})
        components[name] = component | {
            "title": f"{method.task}: {method.name}",
            "description": method.description,
        }
        references.append({"$ref": REFERENCE_TEMPLATE.format(model=name)})
    components["Parameters"] = {"anyOf": references}
    return result


@cache
def generate_schema() -> dict[str, Any]:
    return SchemaGenerator().get_schema(public=True)


@api_view()
@schema(None)
def show_schema(request: Request) -> Response:
    return Response(generate_schema())


@api_view()
@schema(None)
def show_index(request: Request, names: list[str]) -> Response:
    return Response({name: request.build_absolute_uri(f"{name}/") for name in names})


@login_required
def show_docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html")


@api_view(["GET", "POST", "PUT", "PATCH", "DELETE"])
@schema(None)
def reject_unknown_path(request: Request) -> Response:
    hint = "" if request.path.endswith("/") else " Every URL path ends in a slash."
    raise NotFound(f"There is no endpoint at {request.path}.{hint} See /api/docs/.")
