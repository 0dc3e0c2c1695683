"""Fetch the stored content of many text versions in one query per column set."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db.models import Model

from corpus.database import build_id_list
from corpus.models import StoredAnnotation

BATCH_TEXTS, BATCH_WORDS = 500, 2_000_000  # limits on the content that is fetched at a time


@dataclass
class ContentBatch:
    """Text versions whose compressed columns are fetched together, on first access."""

    version_ids: list[int] = field(default_factory=list)
    word_count: int = 0
    cached_rows: dict[tuple[str, ...], dict[int, Any]] = field(default_factory=dict)
    unread_annotations: dict[str, dict[int, bytes]] = field(default_factory=dict)  # by model
    model_names: dict[str, str] = field(default_factory=dict)  # by language

    def add_version(self, version_id: int, word_count: int) -> ContentBatch:
        """Add a version to this batch or, if it is full, to a new one. Return that batch."""
        is_full = len(self.version_ids) >= BATCH_TEXTS or self.word_count >= BATCH_WORDS
        batch = ContentBatch() if is_full else self
        batch.version_ids.append(version_id)
        batch.word_count += word_count
        return batch

    def get_row(self, model: type[Model], columns: tuple[str, ...], version_id: int) -> Any:
        if columns not in self.cached_rows:
            rows = model.objects.filter(pk__in=build_id_list(self.version_ids)).values_list(
                "pk", *columns
            )
            self.cached_rows[columns] = {row[0]: row[1:] for row in rows}
        return self.cached_rows[columns].get(version_id)

    def pop_annotation(self, version_id: int, model: str) -> bytes | None:
        """Return a stored annotation. They are large, so each is cached only until it is read."""

        def fetch_annotations(version_ids: list[int]) -> dict[int, bytes]:
            rows = StoredAnnotation.objects.filter(
                model=model, version__in=build_id_list(version_ids)
            )
            return dict(rows.values_list("version", "data"))

        if model not in self.unread_annotations:
            self.unread_annotations[model] = fetch_annotations(self.version_ids)
        packed = self.unread_annotations[model].pop(version_id, None)
        return packed or fetch_annotations([version_id]).get(version_id)

    @cached_property
    def models_by_version(self) -> dict[int, set[str]]:
        models = defaultdict(set)
        annotations = StoredAnnotation.objects.filter(version__in=build_id_list(self.version_ids))
        for version_id, model in annotations.values_list("version", "model"):
            models[version_id].add(model)
        return models
