"""The admin, the API and `filter_texts` select the same works, on either database."""

import pytest

from analysis.core.case import filter_texts
from corpus.models import Author, Corpus, Work
from corpus.snapshots import load_current_texts
from tests.api.clients import create_api_client, create_user, get_error_detail
from tests.support.fixtures import run_command
from tests.support.pages import get_admin_url, get_page_text

METADATA = """file,author,title,date,genre,status,language,Lieu
a.txt,Émile,Été,1850,Épître,,fr,Évreux
b.txt,Weiß,Straße 100%,1860,tale,,de,Köln
c.txt,Émile; Weiß,Third,,tale,disputed,fr,Évreux
"""


@pytest.fixture
def api(curator, tmp_path):
    """The claim for Émile on b.txt is rejected."""
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text(f"The words of text {name}.")
    (tmp_path / "metadata.csv").write_text(METADATA)
    run_command("import", tmp_path, "--corpus", "Œuvres")
    Corpus.objects.update(owner=curator.user)
    author = Author.objects.get(name="Émile")
    Work.objects.get(path="b.txt").attributions.create(author=author, status="rejected")
    return create_api_client(curator.user)


def list_in_admin(client, **query):
    works = client.get(get_admin_url("work_changelist"), query).context["cl"].result_list
    return "".join(work.path[0] for work in works)


def list_in_api(client, **query):
    return "".join(work["path"][0] for work in client.get_content("works/", **query)["results"])


def list_matching(condition):
    return "".join(
        text.file[0] for text in filter_texts(load_current_texts(Work.objects.all()), [condition])
    )


def test_every_interface_selects_the_same_works(api, curator):
    for key, value, expected in [
        ("author", "Émile", "ac"),
        ("author", "éMILE", "ac"),
        ("author", "WEISS", "bc"),
        ("genre", "éPÎTRE", "a"),
        ("language", "FR", "ac"),
        ("status", "disputed", "c"),
        ("date", "1855-1865", "b"),
        ("date", "before 1855", "a"),
        ("date", "undated", "c"),
    ]:
        assert list_in_admin(curator, **{key: value}) == expected, value
        assert list_in_api(api, **{key: value}) == expected, value
        assert list_matching(f"{key}={value}") == expected, value
    assert list_in_admin(curator, column="lieu", value="évreux") == "ac"
    assert list_in_api(api, extra="LIEU=évreux") == list_matching("LIEU=évreux") == "ac"
    assert list_in_api(api, file="A.TXT") == list_matching("file=A.TXT") == "a"
    assert list_in_api(api, corpus="œUVRES", status="Known") == "ab"


def test_disputed_claim_on_known_work_is_listed_but_not_trained_on(api, curator):
    Work.objects.get(path="b.txt").attributions.filter(status="rejected").update(status="disputed")
    assert list_in_admin(curator, author="Émile") == list_in_api(api, author="Émile") == "abc"
    assert list_matching("author=Émile") == "ac"


def test_search_ignores_the_case_of_non_ascii_letters(api, curator):
    for term, expected in ("éTÉ", "a"), ("e\u0301te\u0301", "a"), ("STRASSE", "b"), ("%", "b"):
        assert list_in_admin(curator, q=term) == list_in_api(api, search=term) == expected
    assert list_in_api(api, search="_") == list_in_api(api, search="ete") == ""
    assert list_in_admin(curator, q="émile") == "ac"
    for model, route, term in [
        ("author", "authors/", "émile"),
        ("genre", "genres/", "épÎtre"),
        ("corpus", "corpora/", "œuvres"),
    ]:
        assert (
            curator.get(get_admin_url(f"{model}_changelist"), {"q": term})
            .context["cl"]
            .result_count
            == 1
        )
        assert (
            api.get_content(route, search=term)["count"]
            == api.get_content(route, name=term)["count"]
            == 1
        )


def test_hidden_value_is_rejected_like_unknown_value(api, login):
    other_client = create_api_client(create_user("stranger"))
    for route, key, hidden_value in [
        ("works", "author", "Émile"),
        ("works", "genre", "tale"),
        ("works", "language", "fr"),
        ("works", "file", "a.txt"),
        ("authors", "name", "Émile"),
        ("corpora", "name", "Œuvres"),
        ("findings", "author", "Émile"),
        ("findings", "file", "a.txt"),
    ]:
        assert api.get(f"/api/{route}/", {key: hidden_value}).status_code == 200
        hidden, unknown = (
            get_error_detail(other_client.get(f"/api/{route}/", {key: value})).replace(
                value, "VALUE"
            )
            for value in (hidden_value, "xyz")
        )
        assert hidden == unknown and "'VALUE'" in hidden
    page = login("other").get(get_admin_url("work_changelist"), {"author": "Émile"})
    assert "There is no author 'Émile'" in get_page_text(page) and "Weiß" not in page.text


def test_result_filters_ignore_case_and_reject_unknown_values(small):
    run = run_command("attribute", "--corpus", "small", "--method", "delta")
    api = create_api_client(create_user("root", is_superuser=True))
    api.send_json(f"runs/{run['id']}/tags/", name="été")
    finding = next(finding for finding in run["findings"] if finding["author"])
    for key, value in ("author", finding["author"]), ("file", finding["file"]), ("method", "delta"):
        expected = api.get_content("findings/", **{key: value})["results"]
        assert api.get_content("findings/", **{key: value.swapcase()})["results"] == expected != []
    assert api.get_content("runs/", method="Delta", tag="ÉTÉ", task="Attribute")["count"] == 1
    assert api.get_content("findings/", method="svm")["count"] == 0
    for route, keys in {
        "findings": ("author", "file", "method", "run", "work", "experiment"),
        "runs": ("method", "tag", "experiment"),
        "experiments": ("name",),
        "works": ("id", "group"),
    }.items():
        for key in keys:
            assert "987654" in get_error_detail(api.get(f"/api/{route}/", {key: "987654"}))
