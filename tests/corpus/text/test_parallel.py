import pytest

from corpus.text.document import create_text
from corpus.text.parallel import map_tokens


@pytest.mark.parametrize("min_words", [10, 30_000])
def test_results_are_in_the_order_of_the_texts(min_words):
    word_counts = [min_words + extra for extra in (9, 0, 5, 2, 7, 1)]
    texts = [create_text(str(count), "word " * count) for count in word_counts]
    assert list(map_tokens(lambda tokens: len(tokens.ids), texts)) == word_counts
