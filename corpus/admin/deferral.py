"""Respond at once to a request whose page takes long to compute."""

from collections.abc import Callable

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from corpus.admin.base import render_page
from corpus.models import Work

WAIT_PARAMETER = "wait"


def defer_page(
    request: HttpRequest, title: str, is_slow: Callable[[], bool]
) -> HttpResponse | None:
    """Return an interim page if `is_slow()`, else None.

    It reloads itself with WAIT_PARAMETER, and a browser displays it until that response arrives.
    """
    request.GET = request.GET.copy()
    # The parameter is removed, so that the links of the final page omit it.
    if request.GET.pop(WAIT_PARAMETER, None) or not is_slow():
        return None
    request.GET[WAIT_PARAMETER] = "1"
    url = f"?{request.GET.urlencode()}"
    response = render_page(request, "corpus/waiting.html", title, result_url=url)
    response.status_code, response["Refresh"] = 202, f"0; url={url}"
    return response


def exceeds_size(works: QuerySet[Work], max_works: int, max_words: int) -> bool:
    """Return whether the fractions of `max_works` and `max_words` in `works` sum to over 1."""
    word_counts = list(works.order_by().values_list("text__words", flat=True)[: max_works + 1])
    return len(word_counts) / max_works + sum(filter(None, word_counts)) / max_words > 1
