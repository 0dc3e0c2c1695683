"""Cases with accepted answers, and the Hamilton study."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from analysis.core.case import Case, build_case
from analysis.core.result import Result
from benchmarks.attribution.corpora import list_works, load_authors, load_texts, print_table
from corpus.text.document import create_text
from tests.support.hamilton import (
    PUBLISHED_SETTINGS,
    get_open_choice,
    run_attribution,
    run_study,
    select_novel_blocks,
)

TYPOGRAPHY_CHANGES = {
    "in capitals": str.upper,
    "without punctuation": lambda text: re.sub(r"[^\w\s]", "", text),
    "with guillemets": lambda text: re.sub(r'"([^"]*)"', r"«\1»", text),
}


def format_counts(names: Iterable[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in Counter(names).most_common())


def describe_result(result: Result) -> dict[str, str]:
    return {
        "First": format_counts(finding.scores[0][0] for finding in result.findings),
        "Verdicts": format_counts(finding.author or finding.verdict for finding in result.findings),
    }


def _list_cases(directory: Path) -> dict[str, Case]:
    def load_case(*names: str, **options: list[str]) -> Case:
        return build_case(
            "attribute", [t for n in names for t in load_texts(directory, n)], **options
        )

    essayists, oz = load_authors(directory, "federalist"), load_authors(directory, "oz")
    hamilton, others = essayists["Hamilton"], essayists["Madison"] + essayists["Jay"]
    mormons, federalist = (
        list_works(load_authors(directory, "book_of_mormon")),
        load_case("federalist"),
    )
    shepherdess, georgics = ["title=The Faithful Shepherdess"], ["group=Virgil Georgics"]
    playwrights = ["Fletcher", "Massinger", "Middleton", "Rowley"]
    cases = {"The 12 disputed Federalist papers": federalist}
    for title, change in TYPOGRAPHY_CHANGES.items():
        texts = [create_text(t.name, change(t.content.get_text())) for t in federalist.questioned]
        cases[f"The same {title}"] = Case(federalist.known, texts)
    return cases | {
        "Hamilton's 51, between Madison and Jay": Case(others, hamilton),
        "Madison's and Jay's 19, with Hamilton among the Mormon candidates": Case(
            mormons + hamilton, others
        ),
        "The Royal Book of Oz": load_case("oz"),
        "Snow's Oz book, with Snow withheld": Case(oz["Baum"] + oz["Thompson"], oz["Snow"]),
        "Clara Vaughan": load_case("english_novels_100"),
        "Octavia and Hercules Oetaeus, with Latin verse as background": replace(
            load_case("roman_drama"), background=load_texts(directory, "latin_verse")
        ),
        "The same, with the poets as candidates": load_case("roman_drama", "latin_verse"),
        "The Faithful Shepherdess, among four": load_case(
            "jacobean_drama", questioned=shepherdess, candidates=playwrights
        ),
        "The same, among eight": load_case("jacobean_drama", questioned=shepherdess),
        "Two plays by Ford and two by Middleton": load_case("jacobean_drama"),
        "The four Georgics": load_case("latin_verse", questioned=georgics),
        "The same, among epic and didactic verse": load_case(
            "latin_verse", questioned=georgics, where=["genre=epic", "genre=didactic"]
        ),
        "Molière's 12 plays, with Molière withheld": load_case("french_comedy"),
        "The six disputed Pauline letters": load_case("greek_nt"),
    }


def measure_cases(directory: Path) -> None:
    cases = _list_cases(directory)
    rows = [
        {"Case": title} | describe_result(run_attribution(case)) for title, case in cases.items()
    ]
    federalist = cases["The 12 disputed Federalist papers"]
    tuned_method, tuned_settings = run_attribution(Case(federalist.known), "tune").preset
    for method, settings in (("delta", {}), (tuned_method, tuned_settings)):
        result = run_attribution(federalist, method, **settings)
        rows.append({"Case": f"The 12 disputed, by {method} {settings}"} | describe_result(result))

    verdicts = []
    for seed in range(10):
        labels = np.random.default_rng(seed).permutation([t.author for t in federalist.known])
        pairs = zip(federalist.known, labels.tolist(), strict=True)
        known = [replace(text, authors=(label,)) for text, label in pairs]
        verdicts += [
            f.verdict for f in run_attribution(Case(known, federalist.questioned)).findings
        ]
    rows.append(
        {"Case": "The 12 disputed, shuffled ten times", "Verdicts": format_counts(verdicts)}
    )
    print_table("Known answers", rows)


def measure_hamilton(directory: Path) -> None:
    papers = load_authors(directory, "federalist")["Hamilton"]
    mormons = load_authors(directory, "book_of_mormon")
    panels = {
        "Six novelists": select_novel_blocks(load_texts(directory, "english_novels_100")),
        "Four Mormon writers": [
            t for n in ("Smith", "Rigdon", "Cowdery", "Pratt") for t in mormons[n]
        ],
    }
    rows = [
        {"Candidates": title}
        | run_study(known, papers)
        | describe_result(run_attribution(Case(known, papers)))
        for title, known in panels.items()
    ]
    print_table("Hamilton's papers, with Hamilton no candidate, and then with his first 25", rows)

    case = build_case("attribute", load_texts(directory, "book_of_mormon"))
    closed = run_attribution(case, "nsc", jockers_words=True, open_set=False).findings
    opened = run_attribution(case, "nsc_open", **PUBLISHED_SETTINGS).findings
    default = run_attribution(case).findings
    choices = {
        "Closed NSC": [finding.scores[0][0] for finding in closed],
        "Open NSC": list(map(get_open_choice, opened)),
        "Default, first": [finding.scores[0][0] for finding in default],
        "Default, verdict": [finding.author or finding.verdict for finding in default],
    }
    is_isaiah = [bool(re.fullmatch(r"2 Nephi (1[2-9]|2[0-4])", t.title)) for t in case.questioned]
    rows = [
        {
            "Method": method,
            "All 239": format_counts(names),
            "2 Nephi 12-24, which quote Isaiah": format_counts(np.array(names)[is_isaiah]),
        }
        for method, names in choices.items()
    ]
    print_table("The chapters of the Book of Mormon", rows)
