import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.catalogue.authors import set_claims
from corpus.catalogue.export import describe_work, find_unused_name
from corpus.catalogue.texts import correct_text
from corpus.models import Work
from corpus.text.metadata import Claim
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.pages import get_admin_url


def describe_corpus(corpus_name):
    works = Work.objects.filter(corpora__name=corpus_name)
    return {work.text.digest: describe_work(work) for work in works}


@pytest.fixture
def edge_case_works(works):
    a, b, c, d = (works[letter] for letter in "abcd")
    a.title, a.composed, a.published = '=1+1, "so";\nЖ', "380 BC", "before 1616"
    a.extra = {"Author": "not the author", "1850": "-1", "Shelf Mark": "NA"}
    set_claims(a, [Claim("Ash; or Elm?", source='p. 3, "note"'), Claim("Birch", "rejected")])
    b.title, b.path, b.group, b.status = "NA", "Elm_Tale_1900.xml", "@one", "anonymous"
    b.composed, b.genre = "", None
    set_claims(b, [])
    c.path, c.status, c.composed, c.language = "list.csv/.row: 1", "joint", "1590–95", "grc"
    set_claims(c, [Claim("Ash"), Claim("Birch")])
    d.path = "A.txt"
    correct_text(d, "  Déjà vu,\n\n“ἐν ἀρχῇ”.\n")


def test_directory_export_round_trips(edge_case_works, tmp_path):
    assert run_command("export", tmp_path / "out", "--corpus", "four")["works"] == 4
    assert not run_command("import", tmp_path / "out", "--corpus", "again")["warnings"]
    assert describe_corpus("again") == describe_corpus("four")


def test_zip_export_round_trips(edge_case_works, curator, corpus, tmp_path):
    (tmp_path / "four.zip").write_bytes(
        curator.get(get_admin_url("corpus_export", corpus.pk)).getvalue()
    )
    run_command("import", tmp_path / "four.zip", "--corpus", "again")
    assert describe_corpus("again") == describe_corpus("four")


def test_export_rejects_non_empty_directory(corpus, source_directory):
    before = {file: file.read_bytes() for file in source_directory.iterdir()}
    with raises_code("output_exists"):
        run_command("export", source_directory, "--corpus", "four")
    assert {file: file.read_bytes() for file in source_directory.iterdir()} == before


def test_export_warns_of_work_without_running_text(corpus, tmp_path):
    (tmp_path / "table_with_frequencies.txt").write_text('"Elm_One" "Oak_Two"\n"the" 5.5 4.5\n')
    run_command("import", tmp_path / "table_with_frequencies.txt", "--corpus", "four")
    report = run_command("export", tmp_path / "out", "--corpus", "four")
    assert report["works"] == 4 and "Elm_One" in report["warnings"][0]


@given(st.lists(st.text("aA./\\: ~é", min_size=1, max_size=8), max_size=8))
def test_export_names_are_unique_and_safe(paths):
    used_names = set()
    names = [find_unused_name(path, ".txt", used_names) for path in paths]
    assert len({name.lower() for name in names}) == len(paths)
    for part in (part for name in names for part in name.split("/")):
        assert part and not part.startswith(".") and not set(part) & set("\\:")
