"""Access control: authentication, permission and throttle classes."""

from copy import copy
from typing import Any

from django.conf import settings
from django.db.models import Model, QuerySet
from django.http import QueryDict
from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.throttling import UserRateThrottle

from accounts.models import Token, User


class TokenAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in ("token", "bearer"):
            return None
        if user := Token.get_user_by_key(key.strip()):
            return user, None
        raise AuthenticationFailed(
            "The token is invalid or revoked. Create another at /admin/accounts/token/."
        )

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class SessionAuthentication(authentication.SessionAuthentication):
    def enforce_csrf(self, request: Request) -> None:
        """Check the header only: reading the body would consume an upload before its view."""
        bodiless_request = copy(request._request)
        bodiless_request.POST = QueryDict()
        super().enforce_csrf(bodiless_request)


def check_permission(user: User, permission: str) -> None:
    if not user.has_perm(permission):
        raise PermissionDenied(f"The role {user.role} does not permit this. Ask a superuser.")


def check_object_access(instance: Model, accessible: QuerySet[Any]) -> None:
    if not accessible.filter(pk=instance.pk).exists():
        raise PermissionDenied(
            f"You may see this {instance._meta.verbose_name}, but this request needs fuller "
            "access to its corpus. Ask the owner."
        )


class HasWritePermission(BasePermission):
    """Require the view's `write_permission` for unsafe methods."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if request.method not in SAFE_METHODS and view.write_permission:
            check_permission(request.user, view.write_permission)
        return True


class HasObjectAccess(BasePermission):
    """Require an object from `view.get_accessible`, except in `view.unrestricted_actions`."""

    def has_object_permission(self, request: Request, view: Any, instance: Model) -> bool:
        if view.action not in view.unrestricted_actions:
            check_object_access(instance, view.get_accessible(request.user))
        return True


class IsSuperuser(BasePermission):
    message = "Only a superuser may manage accounts. See /api/users/me/."

    def has_permission(self, request: Request, view: Any) -> bool:
        return request.user.is_superuser


class AccountRateThrottle(UserRateThrottle):
    """One limit for all of an account's tokens and sessions, counted in the server's memory."""

    def get_rate(self) -> str | None:
        request_limit = settings.API_REQUESTS_PER_MINUTE
        return f"{request_limit}/minute" if request_limit else None
