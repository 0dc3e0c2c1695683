import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.stylo import read_config
from corpus.text.errors import InputError
from corpus.text.words import WordRule
from tests.support.errors import raises_code

CONSENSUS = """corpus.format = "plain"
corpus.lang = "French"
analyzed.features = "c"
ngram.size = 3
preserve.case = TRUE
mfw.min = 200
mfw.max = 1050
mfw.incr = 100
start.at = 2
culling.min = 0
culling.max = 40
culling.incr = 20
delete.pronouns = FALSE
use.existing.wordlist = TRUE
use.existing.freq.tables = FALSE
analysis.type = "BCT"
consensus.strength = 0.7
distance.measure = "dist.wurzburg"
sampling = "normal.sampling"
sample.size = 1e+05
plot.font.size = 10
"""


def test_read_config_converts_consensus_settings():
    config = read_config(CONSENSUS)
    assert (config.task, config.method) == ("explore", "consensus")
    assert config.rule == WordRule(split_apostrophes=True)
    assert config.settings == {
        **{"family": "characters", "ngram": 3, "keep_case": True, "remove_pronouns": False},
        **{"features_from": 200, "features": 1000, "features_step": 100, "start_rank": 2},
        **{"culling": 0, "culling_to": 40, "culling_step": 20, "strength": 0.7},
        **{"distance": "cosine_delta", "sampling": "consecutive", "sample_size": 100_000},
    }


def test_read_config_reports_unsupported_settings():
    ignored = read_config(CONSENSUS + "novelty = 0").ignored
    assert len(ignored) == 4
    for name in ("corpus.format", "use.existing.wordlist", "plot.font.size", "novelty"):
        assert any(name in message for message in ignored)


def test_read_config_accepts_bom_crlf_and_comments():
    saved = "\ufeff# mine\r\n" + CONSENSUS.replace(" = ", "=").replace("\n", " # note\r\n")
    assert read_config(saved) == read_config(CONSENSUS)


def test_read_config_uses_stylo_defaults():
    config = read_config('analysis.type = "CA"')
    assert (config.method, config.rule) == ("cluster", WordRule(keep_hyphens=True))
    assert (config.settings["features"], config.settings["distance"]) == (100, "burrows")
    assert config.ignored == []


def test_single_plot_uses_last_value_of_range_and_reports_it():
    config = read_config('analysis.type = "PCV"\nmfw.min = 100\nmfw.max = 300')
    assert (config.settings["matrix"], config.settings["features"]) == ("covariance", 300)
    assert "mfw.min = 100" in config.ignored[0]


@pytest.mark.parametrize("method", ["delta", "knn", "nsc", "svm", "naivebayes"])
def test_read_config_converts_classify_settings(method):
    config = read_config(f'classification.method = "{method}"\nk.value = 5\nmfw.min = 300')
    assert (config.task, config.method.replace("_", "")) == ("attribute", method)
    assert config.settings["features"] == 300
    assert config.settings.get("neighbours") == (5 if method == "knn" else None)


def test_read_config_converts_oppose_settings():
    config = read_config('oppose.method = "eder.zeta"\ntext.slice.length = 500')
    assert config.method == "zeta"
    assert (config.settings["measure"], config.settings["slice_words"]) == ("eder", 500)


@pytest.mark.parametrize(
    ("text", "code", "value"),
    [
        ("", "invalid_stylo_config", "stylo_config.txt"),
        ("mfw.min = 5\nCall me Ishmael.", "invalid_stylo_config", "Line 2"),
        ('analysis.type = "CA"\ndistance.measure = "dist.mine"', "invalid_setting", "dist.mine"),
        ('mfw.min = "many"', "invalid_setting", "mfw.min"),
        ("mfw.min = 5\nngram.size = 99", "invalid_setting", "ngram=99"),
    ],
)
def test_read_config_rejects_invalid_input(text, code, value):
    with raises_code(code, value):
        read_config(text)


@given(
    st.sampled_from([line.split()[0] for line in CONSENSUS.splitlines()]),
    st.sampled_from(["", "0", "-1", "0.2", "1e+99", "TRUE", "NULL", '"x"', "c(1, 2)"]),
)
def test_any_value_is_parsed_or_raises_input_error(name, value):
    try:
        assert read_config(f"{CONSENSUS}{name} = {value}").method == "consensus"
    except InputError as error:
        assert str(error).endswith(".")
