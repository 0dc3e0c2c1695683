import csv
import datetime
import io
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.text.dates import Date, parse_date
from corpus.text.ingest.sheets import read_sheet
from corpus.text.ingest.tables import describe_rows, write_metadata_table
from corpus.text.metadata import (
    Claim,
    Description,
    combine_descriptions,
    describe_from_name,
    parse_language_code,
)
from corpus.text.words import normalise_text
from tests.corpus.text.helpers import get_authors, read_texts, write_files
from tests.support.errors import raises_code

TEXTS = {"a_1.txt": "Apples fall.", "sub/b_2.txt": "Bees hum."}
TABLE = "file,author,date,shelf\nb_2.txt,Renée Quill,1902,x\na_1.txt,,1868,\n"
EXPECTED = [
    Description("a 1", composed=Date(1868, 1868, "1868")),
    Description(
        "b 2", (Claim("Renée Quill"),), "known", Date(1902, 1902, "1902"), extra={"shelf": "x"}
    ),
]


def read_descriptions(directory, table, **options):
    texts = read_texts(write_files(directory, TEXTS | {"metadata.csv": table}), **options)
    return [text.description for text in texts.values()]


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        "\ufeff" + TABLE.replace(",", ";").replace("\n", "\r\n"),
        TABLE.replace(",", "\t").encode("utf-16"),
        TABLE.encode("cp1252"),
        "sep=;\n" + TABLE.replace(",", ";"),
        "My corpus,,,\n\n" + TABLE.replace("\n", "\n,,,\n"),
        TABLE.replace("file,author,date,shelf", "File Name, AUTEUR ,Year,Shelf"),
        TABLE.replace(".txt", ""),
        TABLE.replace("b_2.txt", "C:\\texts\\sub\\B_2.TXT"),
        TABLE.replace("é", "e\u0301").replace(",,", ",Anon.,"),
    ],
)
def test_table_variants_give_same_descriptions(tmp_path, table):
    assert read_descriptions(tmp_path, table) == EXPECTED


def test_column_mapping_selects_headings(tmp_path):
    table = TABLE.replace("file,author", "Siglum,Hand")
    assert (
        read_descriptions(tmp_path, table, columns={"file": "siglum", "author": "Hand"}) == EXPECTED
    )


def test_workbook_with_title_row_and_date_cells_is_read(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (
        ["Letters"],
        ["File", "Date", "Published"],
        ["a_1", datetime.date(1920, 3, 4), 1921.0],
    ):
        workbook.active.append(row)
    workbook.save(tmp_path / "list.xlsx")
    work = read_texts(write_files(tmp_path, TEXTS))["a_1.txt"].description
    assert (work.composed, work.published) == (Date(1920, 1920, "1920-03-04"), parse_date("1921"))


@pytest.mark.parametrize(("format_id", "year"), [(0, 1167), (14, 1903), (31, 1903), (57, 1903)])
def test_cell_format_distinguishes_serial_date_from_year(tmp_path, format_id, year):
    workbook = openpyxl.Workbook()
    workbook.active.append(["file", "date"])
    workbook.active.append(["a_1", 1167])
    workbook.active["B2"].number_format = "0"
    workbook.active["B2"]._style.numFmtId = format_id
    workbook.save(tmp_path / "list.xlsx")
    assert read_texts(write_files(tmp_path, TEXTS))["a_1.txt"].description.composed.earliest == year


@pytest.mark.parametrize(
    ("cells", "years"),
    [
        (("1899-05-01", "1847"), [1899, 1847]),
        (("1899-05-01", "AD 1167"), [1899, 1167]),
        (("1599-05-01", "1167"), [1599, 1167]),
        (("1899", "1167"), [1899, 1167]),
    ],
)
def test_number_is_year_unless_probable_serial_date(tmp_path, cells, years):
    works = read_descriptions(tmp_path, "file,date\na_1,{}\nb_2,{}\n".format(*cells))
    assert [work.composed.earliest for work in works] == years


@pytest.mark.parametrize(
    ("table", "code", "values"),
    [
        ("author,title\nQuill,Bees\n", "missing_column", []),
        ("file,author\nc.txt,Quill\n", "unknown_file", ["c.txt (row 2)"]),
        ("file,author\nother/b_2.txt,Quill\n", "unknown_file", ["other/b_2.txt"]),
        ("file,author\na_1,Quill\na_1.txt,Thorne\n", "conflicting_input", ["row 3"]),
        ("file,author\na_1,Quill, Renée\n", "extra_cells", ["row 2"]),
        ('file,title\na_1,"Apples\nb_2,Bees\n', "invalid_table", ["row 2"]),
        ("file,date\n\na_1,1902-1868\n", "reversed_date_range", ["row 3", "1902-1868"]),
        ("file,date\na_1,1899-05-01\nb_2,1167\n", "serial_date", ["row 3", "1903-03-12"]),
        ("file,published\na_1,-3650\nb_2,4 May 1889\n", "serial_date", ["row 2", "1890-01-01"]),
        ("file,author,date\na_1,Ash,1491\nb_2,Ash,534\n", "serial_date", ["row 2", "1904-01-30"]),
        ("file,date\na_1,12345\n", "serial_date", ["12345"]),
        ("file,status\na_1,draft\n", "invalid_authorship", ["draft"]),
        ("file,language\na_1,Gibberish\n", "unknown_language", ["Gibberish"]),
        ("file,author,Author\na_1,x,y\n", "duplicate_column", ["author"]),
        ("", "empty_table", []),
    ],
)
def test_invalid_table_is_rejected(tmp_path, table, code, values):
    with raises_code(code, "metadata.csv", *values):
        read_descriptions(tmp_path, table)


@pytest.mark.parametrize(
    ("cells", "status", "claims"),
    [
        ("A; B,", "joint", ["known", "known"]),
        ("A; B,Disputed", "disputed", ["disputed", "disputed"]),
        ("A?,", "disputed", ["disputed"]),
        ("A; Unknown,", "joint", ["known"]),
        ("Anonymous,known", "anonymous", []),
        (",disputed", "disputed", []),
    ],
)
def test_status_is_derived_from_authors(tmp_path, cells, status, claims):
    work = read_descriptions(tmp_path, f"file,author,status\na_1,{cells}\n")[0]
    assert (work.status, [claim.status for claim in work.claims]) == (status, claims)


@pytest.mark.parametrize(
    ("stem", "author", "title", "year"),
    [
        ("Quill_The_Bee_Book_1902", "Quill", "The Bee Book", 1902),
        ("Orwell_1984", "Orwell", "1984", None),
        ("Anon_Clara_1864", None, "Clara", 1864),
        ("1829_Les_Chouans", None, "1829 Les Chouans", None),
        ("Толстой_Детство", "Толстой", "Детство", None),
    ],
)
def test_describe_from_name_parses_author_title_and_year(stem, author, title, year):
    work = combine_descriptions(describe_from_name(stem))
    assert work.claims == ((Claim(author),) if author else ())
    assert (work.title, work.composed and work.composed.earliest) == (title, year)


def test_table_overrides_header_and_header_overrides_file_name(tmp_path):
    page = "---\ntitle: Header\nauthor: Thorne\n---\nWords."
    write_files(
        tmp_path, {"Quill_Name_1902.md": page, "metadata.csv": "file,title\nQuill_Name_1902,Table"}
    )
    (text,) = read_texts(tmp_path, language="French").values()
    work = text.description
    assert (work.title, get_authors(text), work.language) == ("Table", ["Thorne"], "fr")
    assert work.composed.earliest == 1902


def test_unlisted_file_gets_no_author_from_generic_prefix(tmp_path):
    files = {
        "letter_1.txt": "a",
        "letter_2.txt": "b",
        "metadata.csv": "file,author\nletter_1,Quill",
    }
    assert get_authors(read_texts(write_files(tmp_path, files))["letter_2.txt"]) == []


def test_parse_language_code_returns_iso_code():
    names = "English|eng|en-GB|français|ger|Latin|grc|Ancient Greek|tl"
    expected = ["en", "en", "en", "fr", "de", "la", "grc", "grc", "tl"]
    assert [parse_language_code(name) for name in names.split("|")] == expected


cells = st.text("=+-@'\";,\n\t?[] aNé1語").map(lambda text: normalise_text(text).strip())
non_empty_cells = cells.filter(bool)
years = st.lists(st.integers(-900, 2000), min_size=2, max_size=2).map(sorted)
dates = st.sampled_from(["", "c. 1600", "before 1616", "-44"]).map(parse_date) | st.builds(
    lambda ends, wording: Date(*ends, wording), years, cells
)
claims = st.builds(
    Claim,
    non_empty_cells | st.just("Anon"),
    st.sampled_from(["known", "disputed", "rejected"]),
    cells,
)
works = st.builds(
    Description,
    title=cells,
    claims=st.lists(claims, max_size=3).map(tuple),
    status=st.sampled_from(["known", "disputed", "joint", "anonymous"]),
    composed=dates,
    published=dates,
    genre=cells,
    language=st.sampled_from(["", "en", "grc"]),
    group=cells,
    extra=st.dictionaries(
        non_empty_cells | st.sampled_from(["year", "Text", "extra:a"]), non_empty_cells, max_size=3
    ),
)


@given(st.lists(works, max_size=3))
def test_exported_table_round_trips_without_formulas(works):
    table = write_metadata_table((f"{number}.txt", work) for number, work in enumerate(works))
    assert describe_rows(read_sheet("metadata.csv", table.encode(), {})) == works
    assert not [
        cell
        for row in csv.reader(io.StringIO(table))
        for cell in row
        if cell.startswith(tuple("=+-@"))
    ]


def test_year_resembling_serial_date_round_trips():
    works = [Description(status="", composed=parse_date(date)) for date in ("1899-05-01", "1167")]
    table = write_metadata_table(zip("ab", works, strict=True))
    assert describe_rows(read_sheet("metadata.csv", table.encode(), {})) == works


def test_author_conflicting_with_attributions_is_rejected(tmp_path):
    work = replace(EXPECTED[1], claims=(Claim("Quill", source="Title page"),))
    table = write_metadata_table([("a_1.txt", work)]).replace(',"Quill",', ',"Thorne",')
    with raises_code("invalid_authorship", "Thorne"):
        read_descriptions(tmp_path, table)
