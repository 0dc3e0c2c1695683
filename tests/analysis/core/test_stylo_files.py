import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.exploration.trees import Tree, write_graphml, write_newick
from analysis.core.features.settings import FeatureSettings
from analysis.core.stylo import format_feature_names, format_text_names, write_edges, write_table
from corpus.text.document import create_text
from corpus.text.readers.stylo import read_frequencies
from tests.support.stylo import create_table_texts
from tests.support.texts import run_exploration


def parse_cells(table):
    return list(csv.reader(table.splitlines(), delimiter=" "))


@pytest.fixture
def read_stylo_file(reference):
    return lambda name: (reference / "stylo" / "formats" / name).read_text(encoding="utf-8")


@pytest.fixture
def novels(read_stylo_file):
    table = read_frequencies(read_stylo_file("table_with_frequencies.txt"))
    words = next(iter(table.values())).forms
    return create_table_texts(list(table), words, [text.counts for text in table.values()])


@pytest.mark.reference
def test_frequency_table_round_trips(read_stylo_file):
    table = read_frequencies(read_stylo_file("table_with_frequencies.txt"))
    rates = np.array([text.counts for text in table.values()]).T
    words = next(iter(table.values())).forms
    assert write_table(words, list(table), rates) == read_stylo_file("table_with_frequencies.txt")


@pytest.mark.reference
def test_run_on_stylo_table_reproduces_stylo_files(read_stylo_file, novels):
    words = FeatureSettings.parse_values({"word_list": read_stylo_file("wordlist.txt")}).word_list
    files = run_exploration(novels, "distances", word_list=words).files
    name = "table_with_frequencies.txt"
    assert sorted(files[name].splitlines()) == sorted(read_stylo_file(name).splitlines())
    written = FeatureSettings.parse_values({"word_list": files["wordlist.txt"]}).word_list
    assert len(words) == 20 and sorted(written) == sorted(words)

    name = "distance_table_20mfw_0c.txt"
    (header, *actual_rows), (expected, *expected_rows) = (
        parse_cells(files[name]),
        parse_cells(read_stylo_file(name)),
    )
    assert header == expected == [row[0] for row in actual_rows]
    actual_rows, expected_rows = (
        np.array([row[1:] for row in rows], float) for rows in (actual_rows, expected_rows)
    )
    assert actual_rows == pytest.approx(expected_rows, abs=1e-12)
    assert run_exploration(novels, "network", features=20).files["EDGES.csv"] == read_stylo_file(
        "EDGES.csv"
    )


@given(st.lists(st.text("ab \"'\\=é", min_size=1).map("x{}x".format), min_size=1, unique=True))
def test_any_names_round_trip_through_frequency_table(names):
    rates = np.arange(len(names))[None] / 7
    table = read_frequencies(write_table(["don^t"], names, rates))
    assert list(table) == names
    assert [text.forms for text in table.values()] == [["don't"]] * len(names)
    assert [text.counts[0] for text in table.values()] == pytest.approx(rates[0], rel=1e-14)


def test_frequency_file_has_word_rows_and_percentages():
    files = run_exploration([create_text("A_x.txt", "don't go go go")], "frequencies").files
    assert files["table_with_frequencies.txt"] == '"A_x"\n"go" 75\n"don^t" 25\n'


def test_names_use_stylo_format_and_remain_unique():
    assert format_text_names(["a.txt", "b.txt #2"]) == ["a", "b_2"]
    assert format_text_names(["a.txt", "a"]) == ["a.txt", "a"]
    assert format_feature_names(["th"], "characters") == ["t h"]


def test_edge_list_escapes_names():
    rows = list(csv.reader(io.StringIO(write_edges(["=1+1", 'a,"b'], [(0, 1, 5)]))))
    assert [row[:3] for row in rows[1:]] == [["'=1+1", 'a,"b', "5"], ['a,"b', "'=1+1", "5"]]


def test_newick_quotes_names_and_gives_branch_lengths():
    tree = Tree([(), (), (), (0, 1), (3, 2)], [0, 0, 0, 1, 2.5])
    assert write_newick(tree, ["A_x", "it's (b);", "c"]) == "((A_x:1,'it''s (b);':1):1.5,c:2.5);\n"


def test_graphml_escapes_names():
    node = {"label": "<b>&\x01", "author": "A", "genre": "tale", "year": None}
    root = ElementTree.fromstring(write_graphml([node, node], [(0, 1, 5)]))
    assert [data.text for data in root.find(".//{*}node")] == ["<b>& ", "A", "tale"]
    edge = root.find(".//{*}edge")
    assert (edge.get("source"), edge.get("target"), edge[0].text) == ("n0", "n1", "5")
