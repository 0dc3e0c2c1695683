import pytest

from corpus.text.genres import normalise_genre, unify_genres


@pytest.mark.parametrize(
    ("singular", "other"),
    [
        ("letter", " Letters "),
        ("short story", "Short-Stories"),
        ("sketch", "sketches"),
        ("address", "addresses"),
        ("essay", "essays"),
        ("comédie", "Comédies"),
        ("essai", "essais"),
        ("news", "News"),
        ("", " "),
    ],
)
def test_spellings_of_a_genre_give_its_singular(singular, other):
    assert normalise_genre(other) == normalise_genre(singular) == singular


def test_unified_genres_keep_a_catalogued_spelling():
    genres = ["Essays", "letters", "letter", ""]
    assert unify_genres(genres) == ["essays", "letter", "letter", ""]
