"""Every route, grouped by the minimum access that it requires. A new route must be added here.

A row is a URL to GET, or a method, a URL and its data. {corpus}, {work} and the rest
are private records: see dataset.py.
"""

from analysis.admin.forms import SettingsForm
from analysis.core.method import find_method
from tests.api.dataset import EXPERIMENT_BODY

CORPUS, ANALYSIS, ACCOUNTS = "/admin/corpus", "/admin/analysis", "/admin/accounts"
CONFIRMATION = {"post": "yes", "confirm": "yes"}
CREATE_BODY = EXPERIMENT_BODY | {"corpora": ["{corpus}"]}
SETTINGS = SettingsForm(find_method("explore", "distances"))
CREATE_FORM = {
    "method": "distances",
    "shown": "distances",
    "run": 1,
    "seed": 0,
    "corpora": "{corpus}",
}
CREATE_FORM |= {field.html_name: field.value() for field in SETTINGS if field.value() is not None}
UPLOAD = {"corpus": "New", "files": ["@text"]}
EMPTY_FORMSET = {"TOTAL_FORMS": 0, "INITIAL_FORMS": 0}


def _build_empty_formset(prefix):
    return {f"{prefix}-{name}": value for name, value in EMPTY_FORMSET.items()}


def _build_action_form(name, *selected_ids, **data):
    return {"action": name, "_selected_action": list(selected_ids), **CONFIRMATION, **data}


def _list_object_urls(base, record):
    return [f"{base}/{record}/{page}" for page in ("", "change/", "history/")]


ANYONE = ["/", "/manual/", "/admin/login/"]

ANY_ACCOUNT = [
    *("/admin/", "/admin/jsi18n/", "/admin/password_change/", "/admin/password_change/done/"),
    "/admin/search/?s=work",
    *(
        f"{CORPUS}/",
        f"{ANALYSIS}/",
        f"{ACCOUNTS}/",
        f"{ACCOUNTS}/token/",
        f"{ACCOUNTS}/token/add/",
        f"{ANALYSIS}/run/vega.js",
    ),
    *(f"{CORPUS}/{name}/" for name in ("corpus", "work", "author", "genre")),
    *(f"{ANALYSIS}/{name}/" for name in ("experiment", "run", "finding")),
    *(f"{CORPUS}/corpus/{{public}}/{page}/" for page in ("change", "history", "health", "export")),
    f"{CORPUS}/corpus/{{public}}/annotate/",
    f"{CORPUS}/work/{{public_work}}/change/",
    f"{CORPUS}/work/?corpus={{public}}",
    f"{CORPUS}/work/?corpus={{corpus}}",
    f"{CORPUS}/corpus/search/?q=quix*",
    "/admin/autocomplete/?app_label=corpus&model_name=attribution&field_name=author",
    "/admin/autocomplete/?app_label=corpus&model_name=work&field_name=genre",
    "/admin/autocomplete/?app_label=corpus&model_name=work&field_name=home",
    "/admin/autocomplete/?app_label=corpus&model_name=attribution&field_name=work",
    ("POST", f"{ACCOUNTS}/token/add/", {"name": "Mine"}),
    *("/api/", "/api/docs/", "/api/schema/", "/api/methods/", "/api/users/me/", "/api/tokens/"),
    *(f"/api/{name}/" for name in ("corpora", "works", "authors", "genres")),
    *(f"/api/{name}/" for name in ("experiments", "runs", "findings", "presets")),
    *(f"/api/corpora/{{public}}/{page}/" for page in ("history", "health", "export")),
    "/api/findings/?format=csv",
    "/api/works/?corpus={public}",
    "/api/authors/?corpus={public}",
    "/api/works/frequencies/",
    "/api/works/concordance/?q=quix*",
    ("POST", "/api/tokens/", {"name": "Mine"}),
    ("POST", "/admin/logout/", {}),
]

VISIBLE = [
    *_list_object_urls(f"{CORPUS}/corpus", "{corpus}"),
    *_list_object_urls(f"{CORPUS}/work", "{work}"),
    *_list_object_urls(f"{CORPUS}/author", "{author}"),
    *_list_object_urls(f"{CORPUS}/genre", "{genre}"),
    *_list_object_urls(f"{ANALYSIS}/experiment", "{experiment}"),
    *_list_object_urls(f"{ANALYSIS}/finding", "{finding}"),
    *(f"{ANALYSIS}/run/{{run}}/{page}/" for page in ("change", "progress", "charts/1")),
    *(f"{ANALYSIS}/run/{run}/change/" for run in ("{delta}", "{mixed_run}")),
    f"{ANALYSIS}/run/{{run}}/tables/distances/",
    f"{ANALYSIS}/run/{{run}}/files/table-distances.csv",
    f"{ANALYSIS}/run/{{run}}/compare/{{delta}}/",
    *("/api/corpora/{corpus}/", "/api/corpora/{corpus}/history/", "/api/works/?corpus={corpus}"),
    *("/api/works/{work}/", "/api/works/{work}/history/", "/api/works/?author={author}"),
    *("/api/authors/{author}/", "/api/authors/{author}/history/"),
    *("/api/genres/{genre}/", "/api/genres/{genre}/history/"),
    *("/api/experiments/{experiment}/", "/api/experiments/{experiment}/versions/"),
    *(f"/api/runs/{{run}}/{page}" for page in ("", "progress/", "notes/", "files/")),
    *("/api/runs/{delta}/", "/api/runs/{mixed_run}/", "/api/findings/{finding}/"),
    "/api/runs/{run}/files/table-distances.csv/",
    "/api/runs/{run}/compare/?other={delta}",
]

READABLE = [
    f"{ANALYSIS}/experiment/{{experiment}}/bundle/",
    *(f"{CORPUS}/corpus/{{corpus}}/{page}/" for page in ("health", "annotate", "export")),
    *(f"{CORPUS}/work/versions/{{text}}/{page}/" for page in ("original", "difference")),
    f"{CORPUS}/corpus/texts/{{text}}/",
    *(f"{ANALYSIS}/run/{{delta}}/{page}/" for page in ("changes", "texts/{work}")),
    *(f"{ANALYSIS}/run/{{phrases}}/{page}" for page in ("change/", "files/table-features.csv")),
    *(
        f"/api/corpora/{{corpus}}/{page}/"
        for page in ("health", "annotation", "surprisal", "export", "deletion")
    ),
    *(
        f"/api/works/{{work}}/{page}/"
        for page in ("text", "original", "versions", "differences", "annotation", "structure")
    ),
    "/api/works/{work}/split/",
    "/api/works/{work}/surprisal/",
    "/api/experiments/{experiment}/bundle/",
    "/api/runs/{run}/changes/",
    "/api/runs/{phrases}/",
    "/api/findings/{finding}/highlights/",
    "/api/runs/{run}/compare/?other={phrases}",
]

ANY_RESEARCHER = [
    *(f"{ANALYSIS}/experiment/{page}/" for page in ("ask/attribute", "ask/verify", "from-stylo")),
    f"{ANALYSIS}/experiment/ask/verify/?corpora={{corpus}}&corpora={{public}}",
]

RESEARCHER = [
    f"{ANALYSIS}/experiment/versions/{{version}}/edit/",
    ("POST", f"{ANALYSIS}/experiment/ask/explore/", CREATE_FORM),
    ("POST", f"{ANALYSIS}/experiment/{{experiment}}/change/", {"name": "New", "revision": 1}),
    ("POST", f"{ANALYSIS}/experiment/{{experiment}}/delete/", CONFIRMATION),
    ("POST", f"{ANALYSIS}/experiment/", _build_action_form("delete_selected", "{experiment}")),
    *(
        ("POST", f"{ANALYSIS}/run/{{queued}}/do/", {"do": button, "value": "x"})
        for button in ("cancel", "rerun", "today", "note", "tag")
    ),
    ("POST", "/api/experiments/", CREATE_BODY),
    ("POST", "/api/experiments/", EXPERIMENT_BODY | {"corpora": ["{public}"]}),
    ("PATCH", "/api/experiments/{experiment}/", {"name": "New", "revision": 1}),
    ("DELETE", "/api/experiments/{experiment}/", {}),
    ("POST", "/api/experiments/{experiment}/versions/", {"corpora": ["{corpus}"]}),
    ("POST", "/api/runs/", {"experiment": "{experiment}", "version": 1}),
    *(("POST", f"/api/runs/{{queued}}/{action}/", {}) for action in ("cancel", "rerun", "today")),
    ("POST", "/api/runs/{run}/notes/", {"text": "ANALYSIS note"}),
    ("POST", "/api/runs/{run}/tags/", {"name": "new"}),
    ("DELETE", "/api/runs/{run}/tags/kept/", {}),
]

ANY_CURATOR = [
    f"{ANALYSIS}/experiment/from-bundle/",
    *(f"{CORPUS}/{name}/add/" for name in ("corpus", "author", "genre")),
    f"{CORPUS}/corpus/import/",
    ("POST", f"{CORPUS}/author/{{spare_author}}/delete/", CONFIRMATION),
    ("POST", f"{CORPUS}/genre/{{spare_genre}}/delete/", CONFIRMATION),
    *(("POST", f"/api/{name}/", {"name": "New"}) for name in ("corpora", "authors", "genres")),
    ("DELETE", "/api/authors/{spare_author}/", {}),
    ("DELETE", "/api/genres/{spare_genre}/", {}),
    ("UPLOAD", "/api/imports/", UPLOAD),
    ("UPLOAD", "/api/imports/preview/", UPLOAD),
    ("UPLOAD", "/api/experiments/from-bundle/", {"file": "@bundle"}),
]

CURATOR = [
    *(f"{CORPUS}/work/{{work}}/{page}/" for page in ("correct", "split", "unsplit", "delete")),
    *(f"{CORPUS}/{name}/{{{name}}}/delete/" for name in ("corpus", "author", "genre")),
    f"{ANALYSIS}/experiment/purge/{{work}}/",
    ("POST", f"{ANALYSIS}/experiment/purge/{{work}}/", {"reason": "Copyright"}),
    ("POST", f"{CORPUS}/corpus/{{corpus}}/annotate/", {"cancel": "1"}),
    (
        "POST",
        f"{CORPUS}/corpus/{{corpus}}/change/",
        {"name": "N", "sharing": "everyone", "revision": 1},
    ),
    ("POST", f"{CORPUS}/corpus/{{spare_corpus}}/delete/", CONFIRMATION),
    ("POST", f"{CORPUS}/genre/{{genre}}/change/", {"name": "New", "revision": 1}),
    (
        "POST",
        f"{CORPUS}/author/{{author}}/change/",
        {"name": "N", "revision": 1} | _build_empty_formset("aliases"),
    ),
    (
        "POST",
        f"{CORPUS}/author/",
        _build_action_form("merge_selected", "{author}", "{duplicate}", target="{author}"),
    ),
    (
        "POST",
        f"{CORPUS}/work/{{unused}}/change/",
        {"title": "New", "status": "anonymous", "revision": 1}
        | _build_empty_formset("attributions"),
    ),
    ("POST", f"{CORPUS}/work/{{unused}}/correct/", {"text": "New words.", "revision": 1}),
    ("POST", f"{CORPUS}/work/{{unused}}/split/", {"revision": 1}),
    ("POST", f"{CORPUS}/work/{{volume}}/unsplit/", {}),
    (
        "POST",
        f"{CORPUS}/genre/",
        _build_action_form("merge_selected", "{genre}", "{duplicate_genre}", target="{genre}"),
    ),
    ("POST", f"{CORPUS}/work/{{unused}}/delete/", CONFIRMATION),
    (
        "POST",
        f"{CORPUS}/work/",
        _build_action_form("edit_selected", "{unused}", language="fr", checksum="1-{unused}-1"),
    ),
    ("POST", f"{CORPUS}/work/", _build_action_form("add_selected", "{unused}", corpus="{public}")),
    (
        "POST",
        f"{CORPUS}/work/",
        _build_action_form("remove_selected", "{unused}", corpus="{corpus}"),
    ),
    ("POST", f"{CORPUS}/work/", _build_action_form("delete_selected", "{unused}")),
    ("PATCH", "/api/corpora/{corpus}/", {"sharing": "everyone", "revision": 1}),
    ("DELETE", "/api/corpora/{spare_corpus}/", {}),
    ("DELETE", "/api/corpora/{corpus}/annotation/", {}),
    ("POST", "/api/corpora/{spare_corpus}/annotation/", {}),
    ("DELETE", "/api/corpora/{corpus}/surprisal/", {}),
    ("POST", "/api/corpora/{spare_corpus}/surprisal/", {}),
    ("PATCH", "/api/genres/{genre}/", {"name": "New", "revision": 1}),
    ("POST", "/api/genres/{genre}/merge/", {"duplicates": ["{duplicate_genre}"]}),
    ("POST", "/api/works/{volume}/unsplit/", {"revision": 2}),
    ("PATCH", "/api/authors/{author}/", {"aliases": ["New"], "born": 1800, "revision": 1}),
    ("POST", "/api/authors/{author}/merge/", {"duplicates": ["{duplicate}"]}),
    ("PATCH", "/api/works/{unused}/", {"title": "New", "extra": {"a": "b"}, "revision": 1}),
    ("DELETE", "/api/works/{unused}/", {}),
    ("POST", "/api/works/{unused}/versions/", {"text": "New words.", "revision": 1}),
    ("UPLOAD", "/api/works/{unused}/replace/", {"file": "@text", "revision": 1}),
    ("POST", "/api/works/{unused}/split/", {"revision": 1}),
    ("POST", "/api/works/{work}/purge/", {"reason": "Copyright"}),
    ("POST", "/api/works/edit/", {"works": ["{unused}"], "changes": {"language": "fr"}}),
    ("POST", "/api/works/add-to-corpus/", {"works": ["{unused}"], "corpus": "{public}"}),
    ("POST", "/api/works/remove-from-corpus/", {"works": ["{unused}"], "corpus": "{corpus}"}),
    ("POST", "/api/works/reread/", {"works": ["{unused}"], "encoding": "utf-16"}),
    ("POST", "/api/works/delete/", {"works": ["{unused}"]}),
]

# The token is another user's, and the public corpus is not the team's own.
SUPERUSER = [
    *(
        f"{base}/{page}"
        for base in (f"{ACCOUNTS}/user", "/admin/auth/group")
        for page in ("", "add/")
    ),
    *_list_object_urls(f"{ACCOUNTS}/user", "{user}"),
    *_list_object_urls("/admin/auth/group", "{group}"),
    *_list_object_urls(f"{ACCOUNTS}/token", "{token}"),
    f"{ACCOUNTS}/user/{{user}}/password/",
    "/admin/auth/",
    ("POST", f"{ACCOUNTS}/user/{{user}}/change/", {"username": "owner", "role": "reader"}),
    ("POST", "/admin/auth/group/{group}/delete/", CONFIRMATION),
    ("POST", f"{ACCOUNTS}/token/{{token}}/delete/", CONFIRMATION),
    ("POST", f"{ACCOUNTS}/token/", _build_action_form("delete_selected", "{token}")),
    *("/api/users/", "/api/users/{user}/", "/api/groups/"),
    ("POST", "/api/users/", {"username": "new"}),
    ("PATCH", "/api/users/{user}/", {"is_superuser": True}),
    ("POST", "/api/groups/", {"name": "new"}),
    ("PATCH", "/api/groups/{group}/", {"name": "new"}),
    ("DELETE", "/api/groups/{group}/", {}),
    ("DELETE", "/api/tokens/{token}/", {}),
    ("PATCH", "/api/corpora/{public}/", {"sharing": "private", "revision": 1}),
]

# These always return an error or a redirect.
NEVER_ALLOWED = [
    # A POST counts as allowed if it writes. This one must neither write nor leak.
    (
        "POST",
        f"{ANALYSIS}/experiment/ask/attribute/preview/",
        {"corpora": "{corpus}", "pickers": ["questioned works", "corpora corpora"]},
    ),
    *(f"{CORPUS}/work/add/", f"{ANALYSIS}/finding/add/", f"{ANALYSIS}/experiment/add/"),
    *(f"{ANALYSIS}/finding/{{finding}}/delete/", f"{ACCOUNTS}/user/{{user}}/delete/"),
    *("/admin/r/{work_type}/{work}/", "/admin/nothing/", "/api/nothing/"),
    f"{CORPUS}/corpus/import/00000000-0000-0000-0000-000000000000/",
    *(f"/api/works/?{name}=nothing" for name in ("corpus", "author", "genre", "extra")),
]

MEMBERS = {"reader", "researcher", "curator", "superuser"}
# Both are curators outside the group. For findings_viewer, the corpus shares its findings.
NON_MEMBERS = {"non_member", "findings_viewer"}
ACCESS_TABLE = [
    (ANYONE, MEMBERS | NON_MEMBERS | {"anonymous"}),
    (ANY_ACCOUNT, MEMBERS | NON_MEMBERS),
    (VISIBLE, MEMBERS | {"findings_viewer"}),
    (READABLE, MEMBERS),
    (ANY_RESEARCHER, MEMBERS - {"reader"} | NON_MEMBERS),
    (RESEARCHER, MEMBERS - {"reader"}),
    (ANY_CURATOR, {"curator", "superuser"} | NON_MEMBERS),
    (CURATOR, {"curator", "superuser"}),
    (SUPERUSER, {"superuser"}),
    (NEVER_ALLOWED, set()),
]
ROWS = [
    (*(("GET", row, {}) if isinstance(row, str) else row), allowed)
    for rows, allowed in ACCESS_TABLE
    for row in rows
]
