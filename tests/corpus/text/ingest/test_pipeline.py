import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.text.ingest.pipeline import list_sources
from corpus.text.metadata import ImportOptions
from corpus.text.readers import read_text
from corpus.text.readers.base import clean_text
from tests.corpus.text.helpers import create_zip, get_authors, read_texts, write_files
from tests.support.errors import raises_code
from tests.support.limits import set_import_limit

FILES = {"é.txt": "One.", "sub/b.txt": "Two.", "metadata.csv": "file,author\né,Quill\nb,Thorne\n"}
FREQUENCIES = '"Quill_Bees" "Anon_Crows"\n"the" 5.5 4\n"don^t" 0 1e-04\n'


def test_directory_zip_upload_and_single_file_give_same_texts(tmp_path):
    expected = read_texts(write_files(tmp_path / "texts", FILES | {".hidden.txt": "x"}))
    members = {f"texts/{name}": text for name, text in FILES.items()} | {"__MACOSX/._a": "x"}
    upload = write_files(tmp_path / "upload", {"any.zip": create_zip(members)})
    assert list(expected) == ["sub/b.txt", "é.txt"]
    assert read_texts(upload) == read_texts(upload / "any.zip") == expected
    assert read_texts(tmp_path / "texts/é.txt") == {"é.txt": expected["é.txt"]}


def test_sibling_table_describes_uploaded_zip(tmp_path):
    write_files(
        tmp_path, {"a.zip": create_zip({"x/a.txt": "One."}), "list.csv": "file;author\na.txt;Quill"}
    )
    assert get_authors(read_texts(tmp_path)["a.txt"]) == ["Quill"]


def test_each_directory_uses_its_table_and_paths(tmp_path):
    first = write_files(tmp_path / "one", {"a.txt": "One.", "metadata.csv": "file,author\na,Quill"})
    second = write_files(
        tmp_path / "two", {"b.txt": "Two.", "metadata.csv": "file,author\nb,Thorne"}
    )
    assert read_texts(first, second) == read_texts(first) | read_texts(second)
    write_files(second, {"a.txt": "Three."})
    texts = read_texts(first, second)
    assert {path: get_authors(text) for path, text in texts.items()} == {
        "one/a.txt": ["Quill"],
        "two/a.txt": [],
        "two/b.txt": ["Thorne"],
    }


def test_skipped_files_are_listed_in_warning(tmp_path):
    write_files(tmp_path, {"a.txt": "One.", "README.md": "About.", "old.doc": "x"})
    listing = list_sources([tmp_path], ImportOptions())
    assert [source.path for source in listing.sources] == ["a.txt"]
    assert "README.md, old.doc" in listing.warnings[0]


def test_table_of_texts_gives_one_text_per_row(tmp_path):
    write_files(tmp_path, {"posts.csv": 'id,author,text\n7,Quill,"One,\ntwo."\n9,,Three.\n'})
    assert {path: (t.text, get_authors(t)) for path, t in read_texts(tmp_path).items()} == {
        "posts.csv/7": ("One,\ntwo.", ["Quill"]),
        "posts.csv/9": ("Three.", []),
    }


def test_empty_rows_are_skipped_only_with_skip_bad(tmp_path):
    write_files(tmp_path, {"posts.csv": "author,text\nQuill,One.\nQuill,\nThorne,Three.\n"})
    with raises_code("empty_text", "row 3", "--skip-bad"):
        read_texts(tmp_path)
    assert list(read_texts(tmp_path, skip_bad=True)) == ["posts.csv/row 1", "posts.csv/row 3"]
    assert "row 3" in list_sources([tmp_path], ImportOptions(skip_bad=True)).warnings[0]


def test_json_lines_give_one_text_per_object(tmp_path):
    lines = (
        '{"id": 7, "author": ["Quill", "Thorne"], "text": "One,\\ntwo.", "year": 1850}\r\n\r\n'
        '{"text": "Three.", "id": 9, "author": null}\r\n'
    )
    texts = read_texts(write_files(tmp_path, {"posts.jsonl": lines}))
    assert {path: (text.text, get_authors(text)) for path, text in texts.items()} == {
        "posts.jsonl/7": ("One,\ntwo.", ["Quill", "Thorne"]),
        "posts.jsonl/9": ("Three.", []),
    }
    assert texts["posts.jsonl/7"].description.composed.earliest == 1850
    with raises_code("invalid_table", "line 4"):
        read_texts(write_files(tmp_path, {"posts.jsonl": lines + "[1]"}))


def test_tei_corpus_gives_one_text_per_document(tmp_path):
    def build_header(author):
        names = f"<titleStmt><author>{author}</author></titleStmt>"
        return f"<teiHeader><fileDesc>{names}</fileDesc></teiHeader>"

    corpus = (
        f"<teiCorpus xml:lang='fr'>{build_header('Quill')}<TEI xml:id='a'><text>Un.</text></TEI>"
        f"<TEI>{build_header('Thorne')}<text>Deux.</text></TEI></teiCorpus>"
    )
    texts = read_texts(write_files(tmp_path, {"all.xml": corpus}))
    assert {
        path: (text.text, get_authors(text), text.description.language)
        for path, text in texts.items()
    } == {
        "all.xml/a.xml": ("Un.", ["Quill"], "fr"),
        "all.xml/text 2.xml": ("Deux.", ["Thorne"], "fr"),
    }


def test_table_date_overrides_reversed_header_date(tmp_path):
    header = "<teiHeader><creation><date from='1650' to='1640'/></creation></teiHeader>"
    files = {"a.xml": f"<TEI>{header}<text>One.</text></TEI>", "metadata.csv": "file,date\na,1645"}
    assert read_texts(write_files(tmp_path, files))["a.xml"].description.composed.earliest == 1645


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["Quill/Cold_Harbour", "Thorne/novels/The_Road", "Unknown/a"], ["Quill", "Thorne", ""]),
        (["Quill/letter_1", "Thorne/letter_1"], ["Quill", "Thorne"]),
        (["Novels/Quill_Reeds", "Poems/Thorne_Odes"], ["Quill", "Thorne"]),
        (["Georgian/Quill_Reeds", "Victorian/Quill_Odes"], ["Quill", "Quill"]),
        (["Batch 1/a", "Batch 2/b"], ["", ""]),
    ],
)
def test_directory_gives_author_unless_file_names_do(tmp_path, paths, expected):
    texts = read_texts(write_files(tmp_path, {f"{path}.txt": "One." for path in paths}))
    assert ["".join(get_authors(text)) for text in texts.values()] == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Quill (1775–1817)", "Quill, d. 1817"], [["Quill"], ["Quill"]]),
        (["Dumas, 1802-1870", "Dumas, 1824-1895"], [["Dumas, 1802-1870"], ["Dumas, 1824-1895"]]),
        (["Quill & Thorne", "Quill and Sons"], [["Quill", "Thorne"], ["Quill and Sons"]]),
    ],
)
def test_table_authors_are_normalised(tmp_path, cells, expected):
    table = "text,author\n" + "".join(f'One.,"{cell}"\n' for cell in cells)
    texts = read_texts(write_files(tmp_path, {"posts.csv": table}))
    assert list(map(get_authors, texts.values())) == expected


def test_stylo_directories_exclude_stylo_output(tmp_path):
    output = dict.fromkeys(["wordlist.txt", "stylo_config.txt", "table_with_frequencies.txt"], "a")
    write_files(
        tmp_path,
        {"primary_set/A_x.txt": "a", "secondary_set/A_x.txt": "b", "corpus/B_y.txt": "c"} | output,
    )
    texts = read_texts(tmp_path)
    assert {path: text.description.extra["set"] for path, text in texts.items()} == {
        "B_y.txt": "corpus",
        "primary_set/A_x.txt": "primary_set",
        "secondary_set/A_x.txt": "secondary_set",
    }
    assert read_texts(*(path for path in tmp_path.iterdir() if path.is_dir())) == texts
    assert "wordlist.txt" in list_sources([tmp_path], ImportOptions()).warnings[0]


def test_stylo_frequencies_give_counts_only_texts(tmp_path):
    bees, crows = read_texts(write_files(tmp_path, {"renamed.txt": FREQUENCIES})).values()
    assert (get_authors(bees), get_authors(crows), crows.text) == (["Quill"], [], "")
    assert (crows.counts.forms, crows.counts.total) == (["the", "don't"], 100)
    assert crows.counts.counts.tolist() == [4, 0.0001]
    with raises_code("invalid_table", "line 4"):
        read_texts(write_files(tmp_path, {"renamed.txt": FREQUENCIES + '"of" 1\n'}))


@pytest.mark.parametrize(
    ("limit", "unit"),
    [("MAX_FILE_BYTES", "MB"), ("MAX_IMPORT_BYTES", "GB"), ("MAX_FILES", "50 files")],
)
def test_limits_apply_to_unpacked_archive(tmp_path, monkeypatch, limit, unit):
    set_import_limit(monkeypatch, limit, 50)
    write_files(tmp_path, {"a.zip": create_zip({f"{n}.txt": "word " * 20 for n in range(200)})})
    with raises_code("limit_exceeded", unit):
        list_sources([tmp_path], ImportOptions())


def test_archive_with_parent_path_is_rejected(tmp_path):
    with raises_code("invalid_path", "../a.txt"):
        read_texts(write_files(tmp_path, {"a.zip": create_zip({"../a.txt": "One."})}))


@given(
    st.text(st.characters(categories=["L", "M", "N", "P", "S", "Z"], include_characters="\n\t\f"))
)
def test_clean_text_is_unchanged_by_import(text):
    clean = clean_text(f" Word {text}")
    assert read_text(".txt", clean.encode(), ImportOptions()).text == clean
