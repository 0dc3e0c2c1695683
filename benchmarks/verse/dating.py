"""Shakespeare's versification over his career, and dating with and without the verse family."""

from pathlib import Path

from scipy.stats import spearmanr

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.dating.chronology import filter_dated
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import build_feature_table
from analysis.core.method import find_method
from benchmarks.attribution.corpora import load_authors, print_table

CAREERS = {
    "development": (
        ("shakespeare", "Shakespeare"),
        ("burns", "Burns"),
        ("jacobean_drama", "Jonson"),
    ),
    "held out": (
        ("yeats_poems", "Yeats"),
        *(("jacobean_drama", name) for name in ("Fletcher", "Massinger", "Middleton")),
    ),
}


def print_shakespeare(directory: Path) -> None:
    plays = sorted(load_authors(directory, "shakespeare")["Shakespeare"], key=lambda t: t.date)
    settings = FeatureSettings(family="verse", word_list=["feminine ending", "run-on line"])
    table = build_feature_table(plays, settings, Context())
    columns = table.select_columns(None, settings)
    rows: list[dict[str, object]] = [
        {
            "per 100 lines": label,
            "first five plays": f"{rates[:5].mean():.0f}",
            "last five": f"{rates[-5:].mean():.0f}",
            "Spearman's ρ with the year": f"{spearmanr(rates, [p.date[0] for p in plays])[0]:.2f}",
        }
        for label, rates in zip(table.get_labels(columns), table.get_values(columns).T, strict=True)
    ]
    print_table(f"Shakespeare's {len(plays)} unaided plays", rows)
    result = find_method("date", "guide").run(Case(plays), family="verse")
    print(f"\nGUIDE with family=verse: {result.summary}\n{result.metrics}")


def print_dating(directory: Path, splits: tuple[str, ...] = tuple(CAREERS)) -> None:
    rows = []
    for split in splits:
        for corpus, author in CAREERS[split]:
            works = [w for w in load_authors(directory, corpus)[author] if w.genre != "letter"]
            row: dict[str, object] = {"works": f"{author}, {split}"}
            for column, verse in (("without", False), ("with", True)):
                result = find_method("date").run(Case(filter_dated(works)), verse=verse)
                row[column] = f"{result.metrics['mean_absolute_error']:.2f}"
            rows.append(row)
    print_table("The default dating's mean error in years", rows)
