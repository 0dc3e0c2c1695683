import pytest

from tests.support.errors import raises_code
from tests.support.synthetic import build_small_corpus
from wordprint import notebook


def test_features_returns_data_frame_of_percentages(small):
    rates = notebook.features("small", where=["author=Ash"], features=5)
    words = (
        build_small_corpus()[0].content.get_text().lower().replace(",", "").replace(".", "").split()
    )
    assert rates.shape == (6, 5)
    assert rates.loc["Ash_0.txt", "the"] == pytest.approx(100 * words.count("the") / len(words))
    assert notebook.works("small")["words"].sum() == 51 * 2000


def test_run_again_reproduces_table(small):
    first = notebook.run("explore", "small", "distances", {"features": 20}, where=["author=Ash"])
    rerun = notebook.run_again(first["id"])
    assert (rerun["id"], rerun["version"]) == (first["id"] + 1, 1)
    assert notebook.table(rerun, "distances").equals(notebook.table(first, "distances"))


def test_failed_run_raises_input_error(small):
    with raises_code("no_features"):
        notebook.run("explore", "small", "distances", {"word_list": ["zyzzyva"]})
