"""In-memory corpora, for evaluating methods without a database."""

import csv
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analysis.core.context import Context
from corpus.text.dates import parse_date
from corpus.text.document import Text, create_text


def load_corpus(directory: Path | str) -> list[Text]:
    """Load a `directory` of UTF-8 files with a well-formed metadata.csv."""
    directory = Path(directory)
    with (directory / "metadata.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    texts = []
    for work_id, row in enumerate(rows, start=1):
        date = parse_date(row["date"])
        texts.append(
            create_text(
                row["file"],
                (directory / row["file"]).read_text(encoding="utf-8"),
                work=work_id,
                title=row["title"],
                authors=tuple(name.strip() for name in row["author"].split(";") if name),
                status=row["status"],
                date=(date.earliest, date.latest) if date else None,
                genre=row["genre"],
                language=row["language"],
                group=row.get("group", ""),
            )
        )
    return texts


@dataclass
class MemoryCacheContext(Context):
    """A context that caches in memory instead of on disk."""

    cache: dict[str, Any] = field(default_factory=dict)

    def get_or_compute(self, key: tuple[object, ...], compute: Callable[[], Any]) -> Any:
        if (name := repr(key)) not in self.cache:
            self.cache[name] = compute()
        return self.cache[name]
