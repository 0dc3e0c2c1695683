"""Links from a question or a run to the manual, which is served as static files."""

from django.conf import settings
from django.utils.text import slugify

from analysis.core.method import Method

_TASK_GUIDES = {
    "attribute": "attribution",
    "verify": "verification",
    "date": "dating",
    "explore": "exploring",
}
_METHOD_GUIDES = {
    "case_report": "case-report",
    "machine_text": "machine-text",
    "rolling": "collaboration",
    "scansion": "verse",
    "style_change": "collaboration",
}


def build_manual_url(page: str) -> str:
    return f"{settings.STATIC_URL}manual/{page}.html"


def build_manual_links(method: Method) -> dict[str, str]:
    """Return the URLs of the guide to `method`, and of its section in the reference."""
    anchor = slugify(f"{method.task} --method {method.name}")
    return {
        "guide": build_manual_url(_METHOD_GUIDES.get(method.name) or _TASK_GUIDES[method.task]),
        "reference": f"{build_manual_url('methods')}#{anchor}",
    }
