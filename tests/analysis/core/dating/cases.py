"""Dated works by one synthetic author, whose style drifts from 1830 to 1869."""

from functools import cache

from analysis.core.case import Case
from analysis.core.method import find_method
from corpus.text.document import create_text
from tests.support.synthetic import generate_text

DRIFT_RATE = 2.5  # relative to the default drift, so that a few short works show it


def create_work(year, word_count=2000, author="Ash", title="", style_year=None, **metadata):
    """`style_year` is the year whose style the text has, if it differs from `year`."""
    name = f"{author}_{year}_{title}{word_count}.txt"
    fields = {"date": (year, year), "language": "en"} | metadata
    return create_text(
        name,
        generate_text(author, name, word_count, 1850 + DRIFT_RATE * ((style_year or year) - 1850)),
        author,
        **fields,
    )


@cache
def create_dated_works(word_count=2000):
    return tuple(create_work(year, word_count) for year in range(1830, 1870))


def run_dating(known, questioned=(), method="drift", **settings):
    defaults = {"folds": 5} | ({"bigrams": 100} if method == "drift" else {})
    return find_method("date", method).run(
        Case(list(known), list(questioned)), **defaults | settings
    )


def predict_date(known, text, method="drift", **settings):
    return run_dating(known, [text], method, **settings).findings[0].values
