from dataclasses import replace

import numpy as np
import pytest
import wordfreq

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.exploration.references import load_references, pool_counts
from analysis.core.features.markers import surprisal, syntactic
from corpus.text.document import create_text
from corpus.text.parser import LABELS, Annotation

CONSTRUCTIONS = (
    "relative clauses",
    "adverbial clauses",
    "complement clauses",
    "conjuncts",
    "passives",
)
# Each token is lemma/pos/tag/morphology/dependency/head offset.
GERMAN = """der/DET/ART//nk/1 Brief/NOUN/NN//sb/4 der/PRON/PRELS//oa/2 sie/PRON/PPER//sb/1
    schreiben/VERB/VVFIN//rc/-3 werden/AUX/VAFIN//ROOT/0 gestern/ADV/ADV//mo/1
    lesen/VERB/VVPP//oc/-2 weil/SCONJ/KOUS//cp/2 er/PRON/PPER//sb/1 sagen/VERB/VVFIN//mo/-3
    sie/PRON/PPER//sb/1 haben/AUX/VAFIN//oc/-2 singen/VERB/VVPP//oc/-1 und/CCONJ/KON//cd/-1
    lachen/VERB/VVPP//cj/-1"""
SPANISH = """carta/NOUN///nsubj/5 que/PRON//PronType=Rel/obj/1 escribir/VERB///acl/-2
    firmar/VERB///acl/-3 ser/AUX///aux/1 leer/VERB///ROOT/0 porque/SCONJ///mark/1
    querer/VERB///advcl/-2 ser/AUX///cop/1 libre/ADJ///xcomp/-2 y/CCONJ///cc/1 rico/ADJ///conj/-2"""
# The first passive has three cues and counts once; the second has only its morphology.
RUSSIAN = """письмо/NOUN///nsubj:pass/4 который/PRON///obj/1 написать/VERB///acl:relcl/-2
    быть/AUX///aux:pass/1 прочитать/VERB//Voice=Pass/ROOT/0 и/CCONJ///cc/1
    сжечь/VERB//Voice=Pass/conj/-2"""
CHINESE = """如果/SCONJ/CS//advmod/1 来/VERB/VV//dep/7 写/VERB/VV//acl/2 的/PART/DEC//mark/-1
    信/NOUN/NN//nsubj/4 会/VERB/VV//aux:modal/3 被/X/LB//auxpass/2 他/PRON/PN//nsubj/1
    读/VERB/VV//ROOT/0 了/PART/AS//aux:asp/-1"""


def compute_syntactic_markers(tokens, language, model="test 1.0", content="word"):
    *columns, heads = zip(*(token.split("/") for token in tokens.split()), strict=True)
    strings, ids = np.unique(columns, return_inverse=True)
    indices = np.arange(len(heads))
    text = create_text("t.txt", content, language=language)
    annotation = Annotation(
        model,
        strings.tolist(),
        starts=indices,
        lengths=np.ones_like(indices),
        head=np.array(heads).astype(int),
        sentence_start=indices == 0,
        **dict(zip(LABELS, ids, strict=True)),
    )
    text.content.get_annotation = lambda: annotation
    return syntactic.compute_markers(replace(text, words=10))


@pytest.mark.parametrize(
    ("tokens", "language", "model", "expected_counts"),
    [
        (GERMAN, "de", "de_core_news_sm 3.8.0", [1, 1, 1, 1, 1]),
        (SPANISH, "es", "es_core_news_md 3.8.0", [1, 1, 1, 1, 1]),
        (RUSSIAN, "ru", "ru_core_news_lg 3.4.0", [1, 0, 0, 1, 2]),
        (CHINESE, "zh", "zh_core_web_sm 3.8.0", [1, 1, 0, 0, 1]),
    ],
    ids=["de", "es", "ru", "zh"],
)
def test_construction_rates_match_hand_count(tokens, language, model, expected_counts):
    markers = compute_syntactic_markers(tokens, language, model)
    expected = [100 * count / len(tokens.split()) for count in expected_counts]
    assert [markers[name] for name in CONSTRUCTIONS] == pytest.approx(expected)


def test_german_with_universal_labels_is_not_read_as_tiger():
    markers = compute_syntactic_markers("werden/AUX///aux:pass/1 lesen/VERB///ROOT/0", "de")
    assert markers["passives"] == 50


def test_chinese_aspect_auxiliaries_and_full_width_marks_are_counted():
    markers = compute_syntactic_markers(CHINESE, "zh", "zh_core_web_sm 3.8.0", "来，写、读？")
    expected = {"past tense": 25, "auxiliaries": 20, "commas": 20, "question marks": 10}
    assert {name: markers[name] for name in expected} == pytest.approx(expected)


def test_greek_semicolon_is_question_mark():
    markers = compute_syntactic_markers("τι/PRON///ROOT/0", "el", content="Τι; Πού; Εδώ· ναι.")
    assert (markers["question marks"], markers["semicolons"]) == (20, 10)


@pytest.mark.parametrize(
    ("word", "language"), [("C'est", "fr"), ("l'homme", "fr"), ("dell'anno", "it"), ("Işık", "tr")]
)
def test_surprisal_matches_wordfreq(word, language):
    markers = surprisal.compute_markers(create_text("t.txt", f"{word} {word}", language=language))
    expected = wordfreq.word_frequency(word, language, "small")  # rounded to three digits
    assert 2 ** -markers["mean surprisal"] == pytest.approx(expected, rel=0.01)
    assert markers["unlisted words"] == 0


def test_outlier_reference_includes_elided_words():
    texts = [create_text("t.txt", "C'est l'homme qu'il voit, l'xyzzy.", language="fr")]
    models = load_references(Case(texts), pool_counts(texts), Context())
    columns = models["the general word list"].columns
    assert {"c'est", "l'homme", "qu'il"} <= columns.keys()
    assert "l'xyzzy" not in columns
