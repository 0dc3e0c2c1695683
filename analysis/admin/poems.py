"""The poem that the page of a scansion run shows."""

from collections import Counter
from typing import Any

from analysis.models import Run

MAX_LINES = 300


def build_poem_context(run: Run, file: str) -> dict[str, Any]:
    """Return the first MAX_LINES lines of `file`, or of the run's first file, by stanza."""
    tables = {table.name: table for table in run.tables.filter(name__in=["lines", "stanzas"])}
    if len(tables) < 2 or not (rows := tables["lines"].get_rows()):  # a purge deletes the lines
        return {}
    files = list(dict.fromkeys(row[0] for row in rows))
    file = file if file in files else files[0]
    lines = [dict(zip(tables["lines"].columns, row, strict=True)) for row in rows if row[0] == file]
    first_lines = {number for name, number in tables["stanzas"].get_rows() if name == file}
    label_counts = Counter(line["rhyme"] for line in lines)
    metre = Counter(line["metre"] for line in lines).most_common(1)[0][0]
    stanzas: list[list[dict[str, Any]]] = []
    for line in lines[:MAX_LINES]:
        if not stanzas or line["line"] in first_lines:
            stanzas.append([])
        stanzas[-1].append(line | {"is_rhymed": label_counts[line["rhyme"]] > 1})
    poem = {"file": file, "files": files, "metre": metre, "stanzas": stanzas}
    return {"poem": poem | {"omitted_count": max(len(lines) - MAX_LINES, 0)}}
