import io
import zipfile
from collections import defaultdict
from contextlib import contextmanager

import pytest
from django.db import connection, transaction
from django.urls import get_resolver, resolve

from corpus.models import Corpus
from tests.api.clients import Client, create_user
from tests.api.dataset import CATALOGUE_MARKER, TEXT_MARKER, build_dataset, send_request
from tests.api.routes import ANYONE, MEMBERS, NON_MEMBERS, ROWS

HIDDEN_FROM = {
    "anonymous": [CATALOGUE_MARKER, TEXT_MARKER],
    "non_member": [CATALOGUE_MARKER, TEXT_MARKER],
    "findings_viewer": [TEXT_MARKER],
}


def iter_url_patterns(resolver):
    for pattern in resolver.url_patterns:
        yield from iter_url_patterns(pattern) if hasattr(pattern, "url_patterns") else [pattern]


def test_access_table_covers_every_route():
    """For the API, the table must also cover every HTTP method."""
    covered_methods = defaultdict(set)
    for method, url, _, _ in ROWS:
        path = url.partition("?")[0].format_map(defaultdict(lambda: 1))
        covered_methods[resolve(path).func].add("post" if method == "UPLOAD" else method.lower())
    missing = [
        f"{pattern.name or pattern.pattern} {' '.join(uncovered_methods)}"
        for pattern in iter_url_patterns(get_resolver())
        if (
            uncovered_methods := {*getattr(pattern.callback, "actions", ())}
            - {"head", *covered_methods[pattern.callback]}
        )
        or not covered_methods[pattern.callback]
    ]
    assert missing == []


@contextmanager
def capture_writes():
    """Yield the list of SQL statements that changed a row, and roll them back on exit."""
    statements = []

    def record_write(execute, sql, parameters, many, context):
        result = execute(sql, parameters, many, context)
        changed = sql.startswith(("UPDATE", "DELETE")) and context["cursor"].rowcount
        if changed or sql.startswith("INSERT"):
            statements.append(sql)
        return result

    with transaction.atomic(), connection.execute_wrapper(record_write):
        yield statements
        transaction.set_rollback(True)


def extract_response_text(response):
    content = b"".join(response.streaming_content) if response.streaming else response.content
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    return f"{response.headers} {content.decode(errors='replace')}".lower()


@pytest.mark.parametrize("actor", sorted(MEMBERS | NON_MEMBERS | {"anonymous"}))
def test_routes_allow_exactly_the_actors_in_access_table(db, actor):
    dataset, client = build_dataset(), Client()
    if actor != "anonymous":
        role = actor if actor in ("reader", "researcher") else "curator"
        user = create_user(actor, role, is_superuser=actor == "superuser")
        user.groups.set([dataset.team] if actor in MEMBERS - {"superuser"} else [])
        client.force_login(user)
    if actor == "findings_viewer":
        Corpus.objects.filter(group=dataset.team).update(sharing="findings")

    failures, exposed_markers, session = [], set(), client.cookies.copy()
    for method, url, data, allowed in ROWS:
        client.cookies.clear()
        client.cookies.load({name: cookie.value for name, cookie in session.items()})
        with capture_writes() as write_statements:
            response = send_request(client, dataset, method, url, data)
            status, location = response.status_code, response.headers.get("Location", "")
            if location:  # a message about a hidden record would show on the next page
                response = client.get(location, follow=True)
            content = extract_response_text(response)
        if method == "GET":
            # The admin redirects an object's short URL to its change page.
            is_redirected_to_page = (
                location == f"{url.format(**dataset.ids)}change/" and not response.redirect_chain
            )
            is_allowed = (
                url in ANYONE or (response.status_code if is_redirected_to_page else status) == 200
            )
        else:
            is_allowed = bool(write_statements) or (url.startswith("/api/") and status < 300)
        if is_allowed != (actor in allowed):
            failures.append(f"{method} {url} {data}: {status}, {write_statements[:1]}")
        markers = {marker for marker in (CATALOGUE_MARKER, TEXT_MARKER) if marker in content}
        failures += [f"{method} {url} leaks {m}" for m in markers & {*HIDDEN_FROM.get(actor, ())}]
        exposed_markers |= markers
    assert not failures, "\n".join(failures)
    assert exposed_markers == {CATALOGUE_MARKER, TEXT_MARKER} - {*HIDDEN_FROM.get(actor, ())}
