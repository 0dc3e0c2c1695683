"""Login throttling, counted in the database so that all processes share the limits.

Limits apply per account. A browser that has logged in before is counted separately, so an
attacker's failures do not lock out the owner, even behind a proxy that gives both one IP address.
"""

import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from accounts.models import LoginAttempt

View = Callable[[HttpRequest], HttpResponse]
WINDOW_MINUTES = 15
MAX_FAILURES_PER_SOURCE, MAX_FAILURES_PER_ACCOUNT = 5, 30
COOKIE_NAME = "wordprint_browser"


class ThrottledLoginForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        # Record before checking the password, so that concurrent attempts are counted.
        attempt = _record_attempt(self.request, self.cleaned_data["username"])
        attempts = LoginAttempt.objects.filter(username=attempt.username)
        source_attempts = attempts.filter(source=attempt.source)
        unknown_attempts = attempts.filter(known_browser=False)
        if source_attempts.count() > MAX_FAILURES_PER_SOURCE or (
            not attempt.known_browser and unknown_attempts.count() > MAX_FAILURES_PER_ACCOUNT
        ):
            attempt.delete()
            self.request.login_throttled = True
            raise ValidationError(
                f"Too many failed logins. Try again in {WINDOW_MINUTES} minutes, or from a "
                "browser in which you have logged in before.",
                code="login_throttled",
            )
        cleaned_data = super().clean()
        source_attempts.delete()
        self.request.logged_in_as = attempt.username
        return cleaned_data


def _record_attempt(request: HttpRequest, username: str) -> LoginAttempt:
    cutoff = timezone.now() - timedelta(minutes=WINDOW_MINUTES)
    LoginAttempt.objects.filter(created__lt=cutoff).delete()
    browser_id = request.get_signed_cookie(COOKIE_NAME, default=None, salt=username)
    return LoginAttempt.objects.create(
        username=username,
        source=browser_id or request.META.get("REMOTE_ADDR", "")[:100],
        known_browser=bool(browser_id),
    )


def login_cookie_middleware(get_response: View) -> View:
    """Set the status code and browser cookie for the login form, which has no response object."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if hasattr(request, "login_throttled"):
            response.status_code, response["Retry-After"] = 429, 60 * WINDOW_MINUTES
        if hasattr(request, "logged_in_as"):
            response.set_signed_cookie(
                COOKIE_NAME,
                secrets.token_hex(16),
                salt=request.logged_in_as,
                max_age=timedelta(days=365),
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    return middleware
