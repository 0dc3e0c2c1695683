"""Base serializers and fields."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request

from api.formats import MAX_INTEGER
from corpus.lookups import find_instance, find_instances
from corpus.models.base import EditConflict, RevisionedModel
from corpus.text.errors import InputError


def reject_unknown_keys(keys: Collection[str], valid_keys: Collection[str]) -> None:
    """DRF ignores unknown keys, so a misspelt one would silently have no effect."""
    if unknown_keys := sorted(set(keys) - set(valid_keys)):
        hint = f"Valid: {', '.join(valid_keys)}." if valid_keys else "This request takes none."
        errors = {key: [f"Unknown key. {hint}"] for key in unknown_keys}
        raise serializers.ValidationError(errors, "unknown_key")


def accepts_multiple_values(declared_filter: Any) -> bool:
    return issubclass(
        declared_filter.field_class.widget, forms.SelectMultiple | forms.MultipleHiddenInput
    )


def check_revision(instance: RevisionedModel, revision: int) -> None:
    if revision != instance.revision:
        raise EditConflict.for_instance(instance)


class IdField(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=MAX_INTEGER, **options)


class RevisionField(serializers.IntegerField):
    default_error_messages = {
        "required": "Send the revision that you read, so that no edit is overwritten."
    }

    def __init__(self) -> None:
        super().__init__(min_value=1, help_text="The record's revision when you read it.")


class ChoiceField(serializers.ChoiceField):
    """Lists the valid choices in its error message."""

    def __init__(self, choices: Collection[str], **options: Any) -> None:
        super().__init__(list(choices), **options)
        self.error_messages["invalid_choice"] = f"{{input!r}} is not one of {', '.join(choices)}."


class StringListField(serializers.ListField):
    child = serializers.CharField()


@extend_schema_field({"anyOf": [{"type": "integer"}, {"type": "string"}]})
class NameOrIdField(serializers.Field):
    """An instance from `get_queryset(user)`. A string of digits is first tried as a name."""

    find_match: Callable[..., Any] = staticmethod(find_instance)

    def __init__(
        self, get_queryset: Callable[..., QuerySet[Any]], key: str = "name", **options: Any
    ) -> None:
        self.get_queryset, self.key = get_queryset, key
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> Any:
        try:
            return self.find_match(self.get_queryset(self.context["request"].user), data, self.key)
        except InputError as error:
            raise serializers.ValidationError(str(error), error.code) from None

    def to_representation(self, instance: Any) -> str:
        return getattr(instance, self.key)


class NameMatchesField(NameOrIdField):
    """All instances with the name: each scope may have one."""

    find_match = staticmethod(find_instances)


class StrictSerializer(serializers.Serializer):
    """Rejects unknown and read-only keys."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            writable_keys = [name for name, field in self.fields.items() if not field.read_only]
            reject_unknown_keys(data.keys(), writable_keys)
        return super().to_internal_value(data)


class ValidatedModelSerializer(StrictSerializer, serializers.ModelSerializer):
    """Runs the model's validation on save. A partial update must send any `revision` field."""

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        if "revision" in fields:
            read_only_field = serializers.IntegerField(read_only=True)
            fields["revision"] = RevisionField() if self.partial else read_only_field
        return fields

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if self.partial and "revision" in self.fields and "revision" not in attrs:
            message = RevisionField.default_error_messages["required"]
            raise serializers.ValidationError({"revision": message}, "required")
        return attrs

    @transaction.atomic
    def create(self, validated_data: dict[str, Any]) -> Any:
        return self.save_instance(self.Meta.model(), validated_data)

    @transaction.atomic
    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        if "revision" in validated_data:
            check_revision(instance, validated_data.pop("revision"))
        return self.save_instance(instance, validated_data)

    def save_instance(self, instance: Any, values: dict[str, Any]) -> Any:
        assign_and_validate(instance, values)
        instance.save()
        return instance


def assign_and_validate(instance: Any, values: dict[str, Any]) -> None:
    """Set `values` on `instance`, and run the model's validation for those fields."""
    for name, value in values.items():
        setattr(instance, name, value)
    instance.full_clean([field.name for field in instance._meta.fields if field.name not in values])


class TypedSerializer(serializers.BaseSerializer):
    """A read-only serializer whose output is described by a TypedDict or dataclass.

    Output that commands print too is built by plain functions: importing DRF would slow their
    start, and DRF's fields are too slow for the million scores that a run may hold.
    """

    output_type: type

    def to_representation(self, instance: Any) -> Any:
        return instance


def build_serializer(output_type: type, serialize: Callable[[Any], Any] | None = None) -> Any:
    """Return a TypedSerializer class that converts each instance with `serialize`, if given."""
    attributes: dict[str, Any] = {"output_type": output_type}
    if serialize:
        attributes["to_representation"] = staticmethod(serialize)
    return type(f"{output_type.__name__}Serializer", (TypedSerializer,), attributes)


class QuerySerializer(serializers.Serializer):
    """Query parameters other than filters. The viewset rejects unknown ones."""

    @classmethod
    def parse(cls, request: Request) -> dict[str, Any]:
        serializer = cls(data=request.query_params.dict())
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data


class PageQuerySerializer(QuerySerializer):
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=50)
    offset = serializers.IntegerField(min_value=0, max_value=10**9, default=0)


class ErrorSerializer(serializers.Serializer):
    code = serializers.CharField(help_text="A stable identifier of the kind of error.")
    detail = serializers.CharField()

    def get_fields(self) -> dict[str, serializers.Field]:
        # A class attribute named `fields` would hide Serializer.fields.
        messages = serializers.DictField(
            child=serializers.CharField(), required=False, help_text="The messages by invalid key."
        )
        return super().get_fields() | {"fields": messages}
