"""Serializers for users, groups and tokens."""

from typing import Any

from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from rest_framework import serializers

from accounts.models import Token, User
from api.serializers.base import NameOrIdField, ValidatedModelSerializer, assign_and_validate
from corpus.access import get_assignable_groups
from corpus.text.errors import InputError


class GroupListField(serializers.ListField):
    child = NameOrIdField(get_assignable_groups)

    def to_representation(self, groups: Any) -> list[str]:
        return sorted(group.name for group in groups.all())


class UserSerializer(ValidatedModelSerializer):
    password = serializers.CharField(
        write_only=True, required=False, trim_whitespace=False, max_length=1000
    )
    # The model validates the format. EmailField's schema would reject a blank in a response.
    email = serializers.CharField(required=False, allow_blank=True, max_length=254)
    groups = GroupListField(required=False)

    class Meta:
        model = User
        fields = [
            *("id", "username", "first_name", "last_name", "email", "role"),
            *("is_superuser", "is_active", "password", "groups"),
        ]

    def save_instance(self, user: User, values: dict[str, Any]) -> User:
        is_revoking = False in (values.get("is_superuser"), values.get("is_active"))
        if is_revoking and user == self.context["request"].user:
            raise InputError(
                "Clearing your own is_superuser or is_active would lock you out. "
                "Ask another superuser.",
                code="self_lockout",
            )
        groups, password = values.pop("groups", None), values.pop("password", None)
        if not user.pk:
            user.set_unusable_password()
        assign_and_validate(user, values)
        # Save only the submitted fields, to preserve concurrent changes to the others.
        update_fields = list(values)
        if password:
            validate_password(password, user)
            user.set_password(password)
            update_fields.append("password")
        user.save(update_fields=update_fields if user.pk else None)
        if groups is not None:
            user.groups.set(groups)
        return user


class GroupSerializer(ValidatedModelSerializer):
    members = serializers.SerializerMethodField()

    class Meta:
        model, fields = Group, ["id", "name", "members"]

    def get_members(self, group: Group) -> list[str]:
        return sorted(map(str, group.user_set.all()))


class TokenCreateSerializer(ValidatedModelSerializer):
    class Meta:
        model, fields = Token, ["name"]
