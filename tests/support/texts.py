"""Helpers that derive modified texts, run methods on texts and read result tables."""

from dataclasses import replace

from analysis.core.case import build_case
from analysis.core.method import find_method
from tests.support.stylo import CountsOnly


def get_table_rows(table):
    return [dict(zip(table.columns, row, strict=True)) for row in table.data]


def create_counts_only_text(text):
    return replace(text, content=CountsOnly(text.content.get_counts()), counts_only=True)


def edit_text(text, every):
    """Return `text` with one word in `every` replaced."""
    words = text.split()
    return " ".join("variant" if index % every == 0 else word for index, word in enumerate(words))


def slice_text(text, start, stop):
    return " ".join(text.split()[start:stop])


def run_exploration(texts, method, **settings):
    return find_method("explore", method).run(build_case("explore", texts), **settings)
