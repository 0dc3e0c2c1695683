"""Rolling attribution against known divisions: python -m benchmarks.rolling DIRECTORY

DIRECTORY holds collaborations, collaborations.segments.csv, dickens_collins, james, twain,
english_novels_100 and jacobean_drama.
"""

import csv
import re
import sys
from collections import Counter
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

from analysis.core.attribution.judging import fit_model
from analysis.core.attribution.model import Model
from analysis.core.context import Context
from analysis.core.exploration.rolling import Settings, find_boundaries, segment_text
from analysis.core.exploration.rolling_chart import INCONCLUSIVE, NONE
from corpus.text.document import Text
from tests.support.corpora import load_corpus

# Each joint work's candidates, and a novel by the first of them that is withheld as a control.
CASES = {
    "joint_No-Thoroughfare.txt": (("Collins", "Dickens"), "collins_The-Black-Robe.txt"),
    "joint_Blind-Love.txt": (("Collins",), "collins_The-Black-Robe.txt"),
    "joint_The-Gilded-Age.txt": (("Twain",), "twain_The-American-Claimant.txt"),
    "joint_The-Whole-Family.txt": (("James",), "james_The-Turn-of-the-Screw.txt"),
}
MAX_BOUNDARY_ERROR = 1000
Segment = tuple[int, int, str]


def load_segments(path: Path, text: Text) -> list[Segment]:
    """Return each author's segments by surname, converting whitespace tokens to words."""
    runs = [match.span() for match in re.finditer(r"\S+", text.content.get_text())]
    word_indices = [*(start for start, _ in text.locate_words(runs)), text.words]
    with path.open(encoding="utf-8", newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["file"] == text.file]
    return [
        (word_indices[int(run[0]["start_word"])], word_indices[int(run[-1]["end_word"])], name)
        for name, group in groupby(rows, lambda row: row["author"].split()[-1])
        for run in [list(group)]
    ]


def print_report(model: Model, text: Text, truth: list[Segment]) -> None:
    stretches, _ = segment_text(model, text, Settings())
    hands = (*model.names[: model.candidate_count], "both")
    truth = [(start, stop, name if name in hands else NONE) for start, stop, name in truth]
    word_counts = Counter[tuple[str, str]]()
    for start, stop, author in truth:
        for stretch in stretches:
            outcome = {author: "right", INCONCLUSIVE: INCONCLUSIVE}.get(stretch.answer, "wrong")
            overlap = max(min(stop, stretch.stop) - max(start, stretch.start), 0)
            word_counts[author, outcome] += overlap
            word_counts["all", outcome] += overlap * (author != "both")
    print(f"{text.name} ({text.status}), {model.candidate_count} candidates")
    for author in sorted({author for author, _ in word_counts} - {"both"}):
        counts = {o: word_counts[author, o] for o in ("right", "wrong", INCONCLUSIVE)}
        print(f"  {author}:", *(f"{n / sum(counts.values()):.0%} {o}" for o, n in counts.items()))
    expected = [after[0] for before, after in pairwise(truth) if before[2] != after[2]]
    actual = list(find_boundaries(stretches))
    found_count = sum(any(abs(e - a) <= MAX_BOUNDARY_ERROR for a in actual) for e in expected)
    other_count = sum(all(abs(e - a) > MAX_BOUNDARY_ERROR for e in expected) for a in actual)
    print(f"  {found_count} of {len(expected)} boundaries found; {other_count} others")


def print_joint_reports(model: Model, text: Text, path: Path) -> None:
    """Report on `text` as it is catalogued, and with its authors hidden."""
    for version in (text, replace(text, authors=(), status="anonymous")):
        print_report(model, version, load_segments(path, text))


def main(directory: Path, context: Context) -> None:
    plays = load_corpus(directory / "jacobean_drama")
    (changeling,) = (play for play in plays if play.status == "joint")
    for known in (plays, [play for play in plays if play.author in changeling.authors]):
        model = fit_model(known, context)
        print_joint_reports(model, changeling, directory / "jacobean_drama/segments.csv")

    names = ("dickens_collins", "james", "twain")
    books = [
        text for name in names for text in load_corpus(directory / name) if text.genre != "letter"
    ]
    novels = load_corpus(directory / "english_novels_100")
    for joint in load_corpus(directory / "collaborations"):
        candidates, withheld = CASES[joint.name]
        known = [text for text in books if text.author in candidates and text.name != withheld]
        model = fit_model(known, context, novels if len(candidates) == 1 else ())
        print_joint_reports(model, joint, directory / "collaborations.segments.csv")
        control = next(text for text in books if text.name == withheld)
        print_report(model, control, [(0, control.words, candidates[0])])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Context())
