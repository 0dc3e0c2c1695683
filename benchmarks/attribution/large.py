"""What the approximations for large corpora change, on corpora that can be solved exactly."""

from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np

from analysis.core.attribution import model, segments, solver, training
from analysis.core.attribution.judging import fit_model, judge
from analysis.core.context import Context
from benchmarks.attribution.corpora import list_works, load_authors, print_table, select_passages

# With 50 landmarks, each stands for about as many chunks as in a corpus of 50,000.
ITERATIVE = [
    (training, "MAX_EXACT_ROWS", 0),
    (model, "MAX_EXACT_ROWS", 0),
    (solver, "LANDMARK_COUNT", 50),
]
VARIANTS = {
    "Exact": [],
    "Iterative": ITERATIVE,
    "Iterative, three folds": [*ITERATIVE, (segments, "MANY_AUTHORS", 0)],
}


def measure_large(directory: Path) -> None:
    """Every fifth author is an outsider."""
    rows = []
    for name, word_count in (("reuters_c50", 0), ("english_novels_100", 2000)):
        authors = load_authors(directory, name)
        known = [
            text
            for index, works in enumerate(authors.values())
            for text in ([t for t in works if t.name.startswith("train")] or works[1:])
            if index % 5
        ]
        questioned = [text for text in list_works(authors) if text not in known]
        spans = [select_passages(text, word_count, 30) for text in questioned]
        true_authors = np.repeat([text.author for text in questioned], [*map(len, spans)])
        is_insider = np.isin(true_authors, [text.author for text in known])
        for variant, patches in VARIANTS.items():
            with ExitStack() as stack:
                for arguments in patches:
                    stack.enter_context(patch.object(*arguments))
                judgements = judge(fit_model(known, Context()), questioned, spans)
            verdicts = np.array([judgement.verdict for judgement in judgements])
            is_right = true_authors == [judgement.nearest for judgement in judgements]
            masks = {
                "Error": ~is_right[is_insider],
                "Insiders named rightly": (is_right & (verdicts == "named"))[is_insider],
                "Outsiders named": verdicts[~is_insider] == "named",
                "Insiders none": verdicts[is_insider] == "none",
            }
            rates = {title: f"{100 * mask.mean():.1f}" for title, mask in masks.items()}
            rows.append({"Corpus": name, "Solver": variant} | rates)
    print_table("In percent", rows)
