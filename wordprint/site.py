"""The admin site, which is the workbench."""

from typing import Any

from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from unfold.sites import UnfoldAdminSite
from unfold.widgets import INPUT_CLASSES

from accounts.logins import ThrottledLoginForm
from analysis.access import get_visible_runs
from analysis.experiments import CASE_REPORT
from analysis.manual import build_manual_url
from corpus.access import get_visible_corpora


def build_navigation(request: HttpRequest) -> list[dict[str, Any]]:
    """Return the sidebar's groups, with the links that the user has permission to open."""

    def build_item(title: str, icon: str, permission: str, route: str, *args: str) -> dict:
        link = reverse(f"admin:{route}", args=args)
        is_permitted = not permission or request.user.has_perm(permission)
        return {"title": title, "icon": icon, "link": link, "permission": lambda _: is_permitted}

    def build_list_item(title: str, icon: str, app: str, model: str) -> dict:
        return build_item(title, icon, f"{app}.view_{model}", f"{app}_{model}_changelist")

    ask = "analysis.add_experiment", "analysis_experiment_ask"
    case_item = build_item("Case report", "clinical_notes", *ask, "attribute")
    case_item["link"] += f"?method={CASE_REPORT}"
    groups = {
        "Ask": [
            case_item,
            build_item("Who wrote this?", "person_search", *ask, "attribute"),
            build_item("Did this author write it?", "balance", *ask, "verify"),
            build_item("When was it written?", "history_edu", *ask, "date"),
            build_item("Explore", "scatter_plot", *ask, "explore"),
        ],
        "Results": [
            build_list_item("Runs", "lab_profile", "analysis", "run"),
            build_list_item("Findings", "fact_check", "analysis", "finding"),
            build_list_item("Experiments", "science", "analysis", "experiment"),
        ],
        "Texts": [
            build_list_item("Corpora", "library_books", "corpus", "corpus"),
            build_list_item("Works", "description", "corpus", "work"),
            build_list_item("Authors", "groups", "corpus", "author"),
            build_list_item("Genres", "category", "corpus", "genre"),
            build_item("Concordance", "manage_search", "", "corpus_corpus_search"),
        ],
        "Help": [{"title": "Manual", "icon": "menu_book", "link": build_manual_url("index")}],
        "Accounts": [
            build_list_item("Users", "person", "accounts", "user"),
            build_list_item("Groups", "group", "auth", "group"),
            build_item("API tokens", "key", "", "accounts_token_changelist"),
            {"title": "API reference", "icon": "code", "link": reverse("api:docs")},
        ],
    }
    # One link is a prefix of others, so only the longest match is active.
    items = [item for group in groups.values() for item in group]
    path = request.get_full_path()
    matches = [item["link"] for item in items if path.startswith(item["link"])]
    for item in items:
        item["active"] = item["link"] == max(matches, key=len, default=None)
    return [
        {"title": title, "items": items, "collapsible": title == "Accounts"}
        for title, items in groups.items()
    ]


class LoginForm(ThrottledLoginForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for field in self.fields.values():
            field.widget.attrs["class"] = " ".join(INPUT_CLASSES)


class WorkbenchSite(UnfoldAdminSite):
    index_title = "What would you like to know?"
    index_template = "admin/home.html"
    login_form = LoginForm

    def has_permission(self, request: HttpRequest) -> bool:
        """Admit every active user. Roles and groups restrict the individual pages."""
        return request.user.is_active

    def app_index(
        self, request: HttpRequest, app_label: str, extra_context: Any = None
    ) -> HttpResponse:
        """Show the home page, since the sidebar already lists each app's pages."""
        if not self.get_app_list(request, app_label):
            raise Http404
        return self.index(request)

    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        runs = get_visible_runs(request.user).select_related("version__experiment").defer("charts")
        corpora = get_visible_corpora(request.user).annotate(size=Count("works")).order_by("name")
        return super().index(request, {"runs": runs.order_by("-pk")[:10], "corpora": corpora})
