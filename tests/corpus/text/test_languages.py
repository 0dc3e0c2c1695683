import pytest

from corpus.text.document import create_text, detect_language
from corpus.text.languages import LISTED_LANGUAGES, get_function_words, get_pronouns, guess_language
from corpus.text.spacy_models import OFFICIAL_MODELS
from corpus.text.words import normalise_text, tokenise_text
from tests.support.errors import raises_code

SENTENCES = {
    "en": "When she came to the house, there was nobody in it but an old man and his dog.",
    "fr": "Quand elle arriva à la maison, il n’y avait personne qu’un vieillard et son chien.",
    "de": "Als sie zu dem Haus kam, war niemand darin als ein alter Mann und sein Hund.",
    "es": "Cuando ella llegó a la casa, no había en ella más que un viejo y su perro.",
    "it": "Quando ella giunse alla casa, non c'era nessuno se non un vecchio con il suo cane.",
    "nl": "Toen zij bij het huis kwam, was er niemand dan een oude man en zijn hond.",
    "pt": "Quando ela chegou à casa, não havia ninguém senão um velho com o seu cão.",
    "la": "Cum ad domum venisset, nemo in ea erat nisi senex et canis eius.",
    "ru": "Когда она подошла к дому, в нём не было никого, кроме старика и его собаки.",
    "": "Kun hän tuli talolle, siellä ei ollut ketään muuta kuin vanha mies koirineen.",
}


@pytest.mark.parametrize(("code", "sentence"), SENTENCES.items())
def test_guess_language_identifies_one_sentence(code, sentence):
    assert guess_language(tokenise_text(sentence).get_counts()) == code


def test_guess_is_blank_without_words():
    assert guess_language(tokenise_text("1847!").get_counts()) == ""
    assert detect_language([]) == ""


def test_declared_language_overrides_guess():
    declared = ["fr-CA", "FRA", "de", ""]
    texts = [create_text(code, SENTENCES["en"], language=code) for code in declared]
    assert detect_language(texts) == "fr"
    assert detect_language(texts[3:]) == "en"


@pytest.mark.parametrize("code", LISTED_LANGUAGES)
def test_word_lists_match_tokeniser_output(code):
    words = get_function_words(code)
    assert set(tokenise_text(normalise_text(" ".join(words).lower())).forms) == words
    assert get_pronouns(code) < words


def test_word_lists_include_contractions_and_archaic_forms():
    assert {"don't", "hath", "whilst", "upon"} <= get_function_words("en") - get_pronouns("en")
    assert {"i'll", "thou", "she's"} <= get_pronouns("en")
    assert "qu'il" in get_pronouns("fr")
    assert "house" not in get_function_words("en")


@pytest.mark.parametrize("code", ["hu", ""])
def test_function_words_reject_unlisted_language(code):
    with raises_code("unsupported_language", "word_list"):
        get_function_words(code)


@pytest.mark.parametrize("code", OFFICIAL_MODELS)
def test_language_with_official_model_has_function_words(code):
    assert len(get_function_words(code)) > 50


@pytest.mark.parametrize(
    ("code", "expected", "content_word"),
    [
        ("el", {"και", "της", "δεν"}, "σπίτι"),
        ("grc", {"καί", "καὶ", "τὸν", "αὐτοὺς", "ἵνα", "ὃς"}, "λόγος"),
        ("zh", {"的", "我们", "我們"}, "书"),
        ("no", {"og", "ikke"}, "hund"),
    ],
)
def test_function_words_exclude_content_words(code, expected, content_word):
    assert expected <= get_function_words(code)
    assert content_word not in get_function_words(code)


def test_pronouns_reject_language_with_only_stop_words():
    with raises_code("unsupported_language", "pronouns"):
        get_pronouns("fi")
