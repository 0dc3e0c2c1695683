"""Markup in users' text stays text on every admin page that links reach."""

import csv
import re
from urllib.parse import urljoin

import pytest

from analysis.models import Run
from analysis.notes import add_note, add_tags
from tests.support.fixtures import run_command
from tests.support.pages import parse_html
from tests.support.synthetic import generate_text

MARKUP = "\"'><x-injected>"


@pytest.fixture
def run(db, admin_user, tmp_path):
    rows = [["file", "author", "title", "genre", "group", "status", MARKUP]]
    for index, author in enumerate(["Ash", "Elm", "Ash", "Elm", "Ash"]):
        name, status = f"{MARKUP}{index}.txt", "known" if index else "disputed"
        (tmp_path / name).write_text(f"{MARKUP} {generate_text(author, index, 1200)}")
        rows.append([name, author + MARKUP, MARKUP, MARKUP, f"{MARKUP}{index}", status, MARKUP])
    with (tmp_path / "metadata.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    run_command("import", tmp_path, "--corpus", MARKUP)
    run = Run.objects.get(pk=run_command("case", "--corpus", MARKUP, "--name", MARKUP)["id"])
    add_note(run, MARKUP, admin_user)
    add_tags(run, [MARKUP])
    return run


@pytest.mark.slow
def test_markup_is_escaped_on_every_linked_page(admin_client, run):
    pending_urls = ["/admin/", "/admin/corpus/corpus/search/?q=injected"]
    visited_routes, escaped_count = set(), 0
    while pending_urls:
        url = pending_urls.pop(0)
        if (route := re.sub(r"\d+|=[^&]*|#.*", "", url)) in visited_routes:
            continue
        visited_routes.add(route)
        response = admin_client.get(url, follow=True)
        assert response.status_code == 200, url
        page = parse_html(response)
        assert not page.xpath("//x-injected"), url
        escaped_count += MARKUP in page.text_content()
        links = (urljoin(url, href) for href in page.xpath("//a/@href"))
        pending_urls += [
            link
            for link in links
            if link.startswith("/admin/")
            and link.count("&") < 2
            and not re.search("/(files|export|original|bundle)/", link)
        ]
    assert escaped_count > 30
