"""Rolling attribution of Henry VIII, scene by scene, beside Spedding's division of 1850."""

import operator
from dataclasses import replace
from pathlib import Path

from analysis.core.case import Case
from analysis.core.features.verse import LINE, extract_line_features
from analysis.core.method import find_method
from benchmarks.attribution.corpora import load_authors, load_texts, print_table
from corpus.text.document import InMemoryContent, Text
from corpus.text.structure import Division, Structure
from tests.support.corpora import MemoryCacheContext

# The opening words of each scene. Spedding divides 3.2 at the King's exit.
OPENINGS = {
    "prologue": "I come no more",
    "1.1": "Good morrow, and well met",
    "1.2": "My life itself",
    "1.3": "Is ’t possible the spells",
    "1.4": "Ladies, a general welcome",
    "2.1": "Whither away so fast",
    "2.2": "My lord, the horses",
    "2.3": "Not for that neither",
    "2.4": "Whilst our commission",
    "3.1": "Take thy lute",
    "3.2a": "If you will now unite",
    "3.2b": "What should this mean",
    "4.1": "You’re well met once again",
    "4.2": "How does your Grace",
    "5.1": "It’s one o’clock",
    "5.2": "I hope I am not too late",
    "5.3": "Speak to the business",
    "5.4": "You’ll leave your noise",
    "5.5": "Heaven, from thy endless",
    "epilogue": "’Tis ten to one",
}
SHAKESPEARE_SCENES = ("1.1", "1.2", "2.3", "2.4", "3.2a", "5.1")
FIRST_YEAR = 1604  # of Shakespeare's training plays, since his verse changed over his career


def mark_scenes(play: Text) -> tuple[Text, list[Text]]:
    """Return `play` with its scenes as divisions, and the scenes."""
    content, starts = play.content.get_text(), [0]
    for opening in OPENINGS.values():
        starts.append(content.replace("’", "'").index(opening.replace("’", "'"), starts[-1]))
    spans = list(zip(starts[1:], [*starts[2:], len(content)], strict=True))
    scenes = (Division(*span, "scene", name) for span, name in zip(spans, OPENINGS, strict=True))
    marked = InMemoryContent(content, play.language, play.content.rule, Structure(tuple(scenes)))
    return replace(play, content=marked), play.select_spans([[span] for span in spans])


def compute_feminine_rate(text: Text) -> float:
    features = extract_line_features(text)
    labels = [features.labels[index] for index in features.ids.tolist()]
    return labels.count("feminine ending") / labels.count(LINE)


def print_henry_viii(directory: Path) -> None:
    (play,) = (text for text in load_texts(directory, "shakespeare") if "viii" in text.name)
    play, scenes = mark_scenes(play)
    known = [
        p for p in load_authors(directory, "shakespeare")["Shakespeare"] if p.date[0] >= FIRST_YEAR
    ]
    known += load_authors(directory, "jacobean_drama")["Fletcher"]
    expected = ["Shakespeare" if name in SHAKESPEARE_SCENES else "Fletcher" for name in OPENINGS]
    columns: dict[str, list[str]] = {"Spedding": expected}
    context, method = MemoryCacheContext(), find_method("explore", "rolling")
    for words_only, suffix in ((False, ""), (True, ", words_only")):
        result = method.run(Case(known, [play]), context, division="scene", words_only=words_only)
        table = result.tables["stretches"]
        for name in ("answer", "nearest", "lexical", "metrical"):
            columns[name + suffix] = [row[table.columns.index(name)] for row in table.data]
    rows: list[dict[str, object]] = [
        {"scene": name, "feminine endings": f"{compute_feminine_rate(scenes[index]):.0%}"}
        | {column: names[index] for column, names in columns.items()}
        for index, name in enumerate(OPENINGS)
    ]
    counts = {
        key: sum(map(operator.eq, names, expected, strict=True)) for key, names in columns.items()
    }
    print_table("Henry VIII", [*rows, {"scene": "agree with Spedding", **counts}])
