"""Dating poems, from poems and from letters: python -m benchmarks.dating.poems DIRECTORY"""

import sys

import numpy as np
import pandas as pd

from analysis.core.case import Case
from analysis.core.method import find_method
from benchmarks.dating.corpora import load_dated_corpora


def main(directory):
    texts_by_corpus = load_dated_corpora(directory, ("burns", "yeats_poems", "poe_poems"))
    drift, guide = find_method("date", "drift"), find_method("date", "guide")
    markers = {"family": "lexical", "markers": ["semantic", "entropic", "phonetic"]}
    metrics = {}
    for name in ("Burns poems", "Yeats poems", "Poe poems"):
        case = Case(texts_by_corpus[name])
        metrics[name, "drift"] = drift.run(case).metrics
        metrics[name, "drift, joined by year"] = drift.run(case, aggregate="year").metrics
        metrics[name, "guide on markers"] = guide.run(case, **markers).metrics
    columns = ["works", "mean_absolute_error", "guessing_error", "p_value", "datable"]
    print(pd.DataFrame(metrics).T[columns].round(3).to_string())

    letters, poems = texts_by_corpus["Burns letters"], texts_by_corpus["Burns poems"]
    table = drift.run(Case(letters + poems)).tables["genres"]
    print(f"\nBurns across genres\n{pd.DataFrame(table.data, columns=table.columns).round(2)}")
    result = drift.run(Case(letters, poems))
    values = pd.DataFrame(finding.values for finding in result.findings)
    bounded = values.datable & values.earliest.notna() & values.latest.notna()
    print(f"\nHis poems as questioned works, from his letters: {np.sum(bounded)} bounded intervals")
    print(values.reason.value_counts(dropna=False).to_string())
    print(
        {
            name: round(value, 2)
            for name, value in result.metrics.items()
            if name.startswith("questioned")
        }
    )


if __name__ == "__main__":
    main(sys.argv[1])
