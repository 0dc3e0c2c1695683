"""Errors and intervals of the default method: python -m benchmarks.dating.accuracy DIRECTORY

DIRECTORY contains the corpora in `corpora.CORPORA`. Every figure comes from complete runs, each
with a fold of whole years (whole authors, if pooled) questioned and excluded from training.
"""

import argparse
import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from analysis.core.case import Case
from analysis.core.context import Context, compute_cache_key
from analysis.core.dating.chronology import build_chronology
from analysis.core.dating.drift import METHOD
from analysis.core.dating.pipeline import RegressionSettings, build_table_learner
from analysis.core.dating.validation import cross_validate
from benchmarks.dating.corpora import BOOKS, DEVELOPMENT, HELD_OUT, load_benchmark_corpora
from tests.support.corpora import MemoryCacheContext

FOLDS = 10
PARTS = {"development": DEVELOPMENT, "held-out": HELD_OUT}
GENRE_CHANGES = (
    ("Dickens books", "Dickens letters"),
    ("James books", "James letters"),
    ("Dickens letters", "Dickens books"),
    ("James letters", "James books"),
    ("Burns letters", "Burns poems"),
    ("Twain letters", "Twain books"),
)


def train_baseline(x, years, groups):
    folds = PredefinedSplit(np.unique(groups, return_inverse=True)[1] % 5)
    regressor = ElasticNetCV(l1_ratio=[0.1, 0.5, 0.9], alphas=15, eps=0.005, tol=1e-3, cv=folds)
    return make_pipeline(StandardScaler(), regressor).fit(x, years)


def compute_baseline_error(texts, cache_path):
    """Cross-validate an elastic net on each training fold's 1,000 most frequent words.

    Its estimates are clipped to the known range, so that one outlier cannot inflate its error.
    """
    cache = json.loads(cache_path.read_text()) if cache_path and cache_path.exists() else {}
    if (key := compute_cache_key(texts)) not in cache:
        chronology, context = build_chronology(texts), Context()
        settings = RegressionSettings.parse_values({"features": 1000})
        learner = build_table_learner(train_baseline, settings, context, texts, len(texts))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            predictions = cross_validate(
                learner, chronology, chronology.assign_folds(FOLDS), context
            )
        errors = predictions.estimates.clip(*chronology.span) - chronology.years
        cache[key] = np.abs(errors[chronology.is_precise]).mean()
        if cache_path:
            cache_path.write_text(json.dumps(cache))
    return cache[key]


def run_dating(known, questioned=(), context=None):
    return METHOD.run(Case(list(known), list(questioned)), context, across_genres=False)


def score_findings(known, questioned, context=None):
    first_year, last_year = build_chronology(known).span
    rows = []
    for finding in run_dating(known, questioned, context).findings:
        values, (low, high) = finding.values, finding.text.date
        first, last = values["earliest"], values["latest"]
        is_closed = values["datable"] and None not in (first, last)
        is_covered = (first is None or first <= high) and (last is None or low <= last)
        is_inside = first_year <= low and high <= last_year
        rows.append(
            {
                "dated": values["datable"],
                "closed": is_closed if is_inside else np.nan,
                "covered": is_covered,
                "covered if dated": is_covered if values["datable"] else np.nan,
                "covered if closed": is_covered if is_closed else np.nan,
                "closed and wrong": is_closed and not is_covered,
                "width": last - first if is_closed else np.nan,
                "error": values["error"] if values["datable"] else np.nan,
            }
        )
    return pd.DataFrame(rows, dtype=float)


def iter_splits(texts):
    folds = build_chronology(texts).assign_folds(FOLDS if len(texts) < 100 else FOLDS // 2)
    text_array = np.array(texts, object)
    for fold in np.unique(folds):
        yield text_array[folds != fold].tolist(), text_array[folds == fold].tolist()


def print_intervals(title, tables, **pools):
    """Print the column means of each of `tables`, and of each of `pools` of their names."""
    tables = tables | {
        pool: pd.concat(tables[name] for name in names if name in tables)
        for pool, names in (pools | {"all": tables}).items()
        if tables.keys() & set(names)
    }
    means = pd.DataFrame({name: table.mean() for name, table in tables.items()}).T
    means.insert(0, "texts", [len(table) for table in tables.values()])
    means["width/error"] = means.width / means.error
    print(f"{title}\n{means.round(2).to_string()}\n", flush=True)


def print_errors(corpora, cache_path):
    columns = ["works", "datable", "guessing_error", "mean_absolute_error"]
    table = pd.DataFrame({name: run_dating(texts).metrics for name, texts in corpora.items()}).T
    table = table[columns]
    table["elastic_net"] = [compute_baseline_error(texts, cache_path) for texts in corpora.values()]
    table["ratio"] = table.mean_absolute_error / table.elastic_net
    print(f"Mean absolute errors\n{table.round(2).to_string()}")
    for title, names in (PARTS | {"all": corpora}).items():
        part = table[table.index.isin(names)]
        summed = part.mean_absolute_error.sum() / part.elastic_net.sum() if len(part) else np.nan
        print(f"{title}: mean ratio {part.ratio.mean():.3f}, ratio of mean errors {summed:.3f}")
    print(flush=True)


def score_extrapolation(texts):
    """Train on the middle three fifths of the years, and question the rest."""
    first, last = np.quantile([text.date[0] for text in texts], [0.2, 0.8])
    known = [text for text in texts if first <= text.date[0] <= last]
    return score_findings(known, [text for text in texts if text not in known])


def score_passages(texts, word_count):
    tables = []
    for known, held_out in iter_splits(texts):
        spans = (
            [(t.words * n // 5, t.words * n // 5 + word_count) for n in (1, 2, 3)] for t in held_out
        )
        passages = [
            p for text, s in zip(held_out, spans, strict=True) for p in text.copy_excerpts(s)
        ]
        tables.append(score_findings(known, passages))
    return pd.concat(tables)


def count_false_skill_claims(texts, run_count):
    """Count the runs that report `datable` after the dates are randomly permuted."""
    context, dates, claim_count = MemoryCacheContext(), sorted({text.date for text in texts}), 0
    for seed in range(run_count):
        permuted = map(tuple, np.random.default_rng(seed).permutation(dates).tolist())
        mapping = dict(zip(dates, permuted, strict=True))
        shuffled = [replace(text, date=mapping[text.date]) for text in texts]
        claim_count += run_dating(shuffled, (), context).metrics["datable"]
    return claim_count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--cache", type=Path, help="a JSON file for the elastic net's errors")
    parser.add_argument("--only", choices=PARTS, help="measure only these corpora")
    arguments = parser.parse_args()
    names = PARTS.get(arguments.only, (*DEVELOPMENT, *HELD_OUT))
    corpora = load_benchmark_corpora(arguments.directory, names)
    books = [name for name in corpora if name.endswith(("books", "plays"))]

    print_errors(corpora, arguments.cache)
    tables = {
        name: pd.concat(score_findings(*split) for split in iter_splits(texts))
        for name, texts in corpora.items()
    }
    print_intervals(
        "Intervals (closed: of the texts inside the known range)",
        tables,
        **{"books and plays": books, "development books and plays": BOOKS},
    )
    print_intervals(
        "Another genre, not recorded",
        {
            f"{questioned} from {known}": score_findings(
                corpora[known], [replace(text, genre="") for text in corpora[questioned]]
            )
            for known, questioned in GENRE_CHANGES
            if known in corpora
        },
    )
    print_intervals(
        "Beyond the known years",
        {name: score_extrapolation(texts) for name, texts in corpora.items()},
    )
    print_intervals(
        "Passages of 1,000 words",
        {name: score_passages(corpora[name], 1000) for name in BOOKS if name in corpora},
    )
    claims = {name: count_false_skill_claims(corpora[name], 10) for name in books}
    print(f"Shuffled dates, runs of 10 that claim skill: {claims}")


if __name__ == "__main__":
    main()
