"""The reading, concordance and health pages."""

import html
import re

import pytest
from django.urls import reverse

from corpus.admin import corpora, texts
from corpus.admin.texts import render_reading_page
from corpus.catalogue.texts import correct_text
from corpus.models import Work
from tests.support.fixtures import run_command

TEXT = "The <b>old</b> man of the sea. " + "On and on. " * 1000 + "The very end."


@pytest.fixture
def work(db, tmp_path):
    (tmp_path / "Ash_Sea.txt").write_text(TEXT)
    run_command("import", tmp_path, "--corpus", "tales", "--language", "en")
    return Work.objects.get()


def get_reading_page(client, work, **query):
    return client.get(reverse("admin:corpus_text_read", args=[work.text_id]), query)


def test_pages_concatenate_to_escaped_text(admin_client, work):
    first, second = (
        get_reading_page(admin_client, work, page=page).context["after"] for page in (1, 2)
    )
    assert first + second == TEXT.replace("<", "&lt;").replace(">", "&gt;")


def test_concordance_line_links_to_passage(admin_client, work):
    page = admin_client.get(reverse("admin:corpus_corpus_search"), {"q": "very END"})
    (url,) = re.findall(r'href="([^"]*start=[^"]*)"', page.text)
    assert admin_client.get(url.replace("&amp;", "&")).context["passage"] == "very end."


def test_invalid_query_shows_error(admin_client, work):
    page = admin_client.get(reverse("admin:corpus_corpus_search"), {"q": "pos:x1"})
    assert "x1" in page.context["error_message"] and 'class="notice"' in page.text


def test_longest_weighted_phrase_is_highlighted(rf, admin_user, work):
    request = rf.get("/")
    request.user = admin_user
    html = render_reading_page(request, work.text, {"of": 1, "of the": -2, "sea": 1}).context_data[
        "after"
    ]
    marks = re.findall(r'<mark class="(\w+)" style="--strength: (.*?)".*?>(.*?)</mark>', html)
    assert marks == [("against", "1.00", "of the"), ("for", "0.50", "sea")]


def test_annotation_is_shown_whether_or_not_stored(admin_client, work):
    expected = "end<small>end</small><small>NOUN</small>"
    assert expected in get_reading_page(admin_client, work, page=2, annotation=1).text
    run_command("annotate", "--corpus", "tales")
    assert expected in get_reading_page(admin_client, work, page=2, annotation=1).text


def test_health_issue_links_to_its_works(admin_client, work, tmp_path):
    (tmp_path / "Birch_Copy.txt").write_text(TEXT.upper())
    run_command("import", tmp_path, "--corpus", "tales")
    issue = run_command("health", "--corpus", "tales")["concerns"][0]
    assert (issue["kind"], len(issue["works"])) == ("duplicate", 2)
    page = admin_client.get(reverse("admin:corpus_corpus_health", args=[work.home_id]))
    work_list = admin_client.get(
        html.unescape(re.findall(r'href="([^"]*id__in[^"]*)"', page.text)[0])
    )
    assert work_list.context["cl"].result_count == 2


@pytest.fixture
def deferring_client(admin_client, work, monkeypatch):
    """A client for which the 3,000 words of `work` count as a large corpus."""
    for size in (corpora.FAST_HEALTH_SIZE, texts.FAST_SEARCH_SIZE):
        monkeypatch.setitem(size, "max_words", 1000)
    return admin_client


def follow_interim_page(client, url, query=""):
    interim_page = client.get(url + query)
    assert interim_page.status_code == 202
    return client.get(url + interim_page["Refresh"].removeprefix("0; url="))


def test_large_concordance_follows_interim_page(deferring_client):
    url = reverse("admin:corpus_corpus_search")
    page = follow_interim_page(deferring_client, url, "?q=and+on")
    assert page.context["total"] == 1000
    assert 'href="?q=and+on&amp;page=2"' in page.text
    assert deferring_client.get(url, {"q": "on", "page": 2}).context["total"] == 2000
    assert deferring_client.get(url, {"q": "lemma:on"}).status_code == 202  # another index
    assert "x1" in deferring_client.get(url, {"q": "pos:x1"}).context["error_message"]


def test_large_health_page_follows_interim_page(deferring_client, work):
    url = reverse("admin:corpus_corpus_health", args=[work.home_id])
    assert follow_interim_page(deferring_client, url).context["works"] == 1
    assert deferring_client.get(url).context["works"] == 1
    correct_text(work, f"{TEXT} And more.")
    assert deferring_client.get(url).status_code == 202
