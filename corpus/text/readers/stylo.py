"""Recognise the directories and output of the R package stylo, and read its frequency tables."""

import csv
import re
from collections import Counter

import numpy as np

from corpus.text.errors import InputError, format_list
from corpus.text.words import WordCounts, normalise_text

SETS = ("corpus", "primary_set", "secondary_set", "test_set", "reference_set")
FREQUENCIES = re.compile(r"table_with_frequencies.*\.txt|freq_table_\w+_set\.txt")
OUTPUT = re.compile(
    r"(stylo_config|\w+_config|wordlist|final_results|cross_validation_summary"
    r"|words_(preferred|avoided)|(distance_table|features_analyzed|frequencies_analyzed)_.*)\.txt"
    r"|.*_(EDGES|NODES)\.csv"
)


def is_frequency_table(data: bytes) -> bool:
    """Return whether `data` starts with quoted names, then a quoted word and a number."""
    return bool(re.match(rb'(?:\xef\xbb\xbf)?(?:"[^"\n]*"[ \t]?)+\r?\n"[^"\n]+"[ \t]\d', data))


def read_frequencies(text: str) -> dict[str, WordCounts]:
    """Return each text's percentages, with the words in the table's rank order."""
    lines = normalise_text(text).replace("\t", " ").split("\n")
    cells = csv.reader(map(str.strip, lines), delimiter=" ", escapechar="\\", skipinitialspace=True)
    rows = [(line_number, row) for line_number, row in enumerate(cells, 1) if row]
    if len(rows) < 2:
        raise InputError(
            "the file has no words. Save the table again from stylo.", code="empty_text"
        )
    names = [name for name in rows.pop(0)[1] if name]
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"two columns are called {format_list(duplicates)}. Rename one of them.",
            code="duplicate_column",
        )
    table = np.empty((len(names), len(rows)))
    for index, (line_number, row) in enumerate(rows):
        try:
            rates = [float(cell.replace(",", ".")) for cell in row[1:]]
        except ValueError:
            rates = []
        if len(rates) != len(names) or not all(0 <= rate <= 100 for rate in rates):
            raise InputError(
                f"line {line_number} is not a word and {len(names)} percentages. "
                "Save the table again from stylo, with words in rows and texts in columns.",
                code="invalid_table",
            )
        table[:, index] = rates
    forms = [row[0].replace("^", "'") for _, row in rows]
    if forms == names:
        raise InputError(
            "this is a table of distances. Import table_with_frequencies.txt instead.",
            code="invalid_table",
        )
    if table.sum(axis=1).max() > 101:
        raise InputError(
            "a column adds up to more than 100. Save relative frequencies from stylo.",
            code="invalid_table",
        )
    return {name: WordCounts(forms, rates, 100) for name, rates in zip(names, table, strict=True)}
