from dataclasses import replace

import pytest

from analysis.core.context import Context
from analysis.core.features.counts import SEQUENCES
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import build_feature_table
from corpus.text.document import create_text

TEXT = create_text("t", "The children sang songs. She didn’t sing very well.", language="en")


def join_symbols(family, text=TEXT):
    sequence = SEQUENCES[family](text)
    return " ".join(sequence.labels[item] for item in sequence.ids)


def compute_percentages(**settings):
    settings = FeatureSettings(**settings)
    table = build_feature_table([TEXT], settings, Context())
    columns = table.select_columns(None, settings)
    return [
        dict(zip(table.get_labels(columns), row, strict=True)) for row in table.get_values(columns)
    ]


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        ("lemmas", "the child sing song she do not sing very well"),
        ("pos", "DET NOUN VERB NOUN PUNCT PRON AUX PART VERB ADV ADV PUNCT"),
        ("dependencies", "det nsubj ROOT dobj punct nsubj aux neg ROOT advmod advmod punct"),
        ("masked", "the NOUN VERB NOUN . she did n't VERB very ADV ."),
        ("punctuation", "word word word word . word word word word word ."),
    ],
)
def test_families_extract_expected_symbols(family, expected):
    assert join_symbols(family) == expected


def test_morphology_skips_tokens_without_features():
    items = join_symbols("morphology").split(" ")
    assert items[:2] == ["Definite=Def|PronType=Art", "Number=Plur"]
    assert not {"", "_"} & set(items)


def test_contraction_tokens_share_word_index():
    assert SEQUENCES["pos"](TEXT).word_indices.tolist() == [0, 1, 2, 3, 3, 4, 5, 5, 6, 7, 8, 8]


def test_table_contains_percentages_of_lemmas_and_tag_bigrams():
    assert compute_percentages(family="lemmas")[0]["sing"] == pytest.approx(20)
    assert compute_percentages(family="pos", ngram=2)[0]["DET NOUN"] == pytest.approx(100 / 11)


def test_masking_uses_only_tags_without_function_word_list():
    assert join_symbols("masked", replace(TEXT, language="fi")).endswith("VERB ADV ADV .")


@pytest.mark.parametrize("family", ["lemmas", "pos", "dependencies", "morphology", "masked"])
def test_empty_text_has_no_symbols(family):
    assert join_symbols(family, create_text("empty", "", language="en")) == ""
