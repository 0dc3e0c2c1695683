"""Stamou's study on Dickens, James and Twain: python -m benchmarks.dating.study DIRECTORY

Books and letters × the five families of markers × single or aggregated texts.
"""

import sys

import pandas as pd

from analysis.core.case import build_case
from analysis.core.dating.study import METHOD
from benchmarks.dating.corpora import load_dated_corpora

GENRE_MAPPING = {"fiction": "book", "nonfiction": "book", "travel": "book"}


def main(directory):
    texts = [
        text
        for corpus_texts in load_dated_corpora(
            directory, ("dickens_collins", "james", "twain")
        ).values()
        for text in corpus_texts
    ]
    result = METHOD.run(
        build_case("date", texts, authors=["Dickens", "James", "Twain"]), genres=GENRE_MAPPING
    )
    print(result.summary, *result.warnings, sep="\n")
    for table in result.tables.values():
        if table.shown:
            rows = pd.DataFrame(table.data, columns=table.columns)
            print(f"\n{table.title}\n{rows.round(3).to_string(index=False, max_colwidth=40)}")


if __name__ == "__main__":
    main(sys.argv[1])
