"""stylo's frequency tables as counts-only texts."""

import csv
from dataclasses import dataclass

import numpy as np

from corpus.text.document import Text
from corpus.text.errors import InputError
from corpus.text.words import DEFAULT_RULE, WordCounts


@dataclass
class CountsOnly:
    counts: WordCounts
    rule = DEFAULT_RULE

    def get_counts(self):
        return self.counts

    def get_tokens(self):
        raise InputError("This work has only counts.", code="no_running_text")

    get_text = get_annotation = get_tokens


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_matrix(path):
    """Return the row names, column names and values of a CSV matrix."""
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    return [row[0] for row in rows], header[1:], np.array([row[1:] for row in rows], float)


def create_table_texts(names, words, percentages):
    return [
        Text(
            name,
            CountsOnly(WordCounts(list(words), np.array(row, float), 100.0)),
            digest=name,
            words=0,
            counts_only=True,
            work=work_id,
            file=name,
            title=name,
            authors=(name.split("_")[0],),
            status="known",
            language="en",
        )
        for work_id, (name, row) in enumerate(zip(names, percentages, strict=True), start=1)
    ]
