"""Responses to malformed requests, which are rejected before they reach a view."""

from collections.abc import Callable
from urllib.parse import unquote

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.defaults import bad_request

from api.errors import describe_body_limit

View = Callable[[HttpRequest], HttpResponse]


def reject_nul_middleware(get_response: View) -> View:
    """Reject a URL that contains NUL, on which PostgreSQL raises an error."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path + unquote(request.META.get("QUERY_STRING", "")):
            detail = "The URL path or query string contains a NUL character (%00). Remove it."
            return JsonResponse({"code": "invalid_character", "detail": detail}, status=400)
        return get_response(request)

    return middleware


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return HttpResponse(describe_body_limit(), "text/plain; charset=utf-8", status=413)
    return bad_request(request, exception)
