"""Runs, their stored results and annotations, and the purges that affect them."""

import json
from typing import Any

import numpy as np
from django.conf import settings
from django.db import models
from django.db.models.functions import Substr
from django.dispatch import Signal
from django.utils import timezone

from corpus.models import Job, TextVersion, Work
from corpus.text.codec import unpack_array, unpack_array_prefix, unpack_bytes


class Run(Job):
    version = models.ForeignKey("ExperimentVersion", models.CASCADE, related_name="runs")
    repeats = models.ForeignKey("self", models.RESTRICT, null=True, related_name="reruns")
    software = models.JSONField(default=dict)
    summary = models.TextField(blank=True)
    warnings = models.JSONField(default=list)
    charts = models.JSONField(default=list)  # the fields of each analysis.core.result.Chart

    def __str__(self) -> str:
        return f"Run {self.pk}"


class Finding(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="findings")
    work = models.ForeignKey(Work, models.PROTECT, related_name="findings")
    file = models.CharField(max_length=1000)
    sentence = models.TextField()
    verdict = models.CharField(max_length=20, blank=True, db_index=True)
    author = models.TextField(blank=True, db_index=True)  # the name at the time of the run
    score = models.FloatField(null=True)  # of the best candidate
    log10_lr = models.FloatField(null=True)
    probability = models.FloatField(null=True)
    year = models.FloatField(null=True)
    values = models.JSONField(default=dict)  # additional keys of the JSON output
    highlights = models.JSONField(default=dict)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.file} in run {self.run_id}"


class Score(models.Model):
    finding = models.ForeignKey(Finding, models.CASCADE, related_name="scores")
    rank = models.PositiveIntegerField()
    candidate = models.TextField()
    score = models.FloatField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.candidate}: {self.score:.4g}"


class Metric(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="metrics")
    name = models.TextField()
    value = models.FloatField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.name}: {self.value:.4g}"


class StoredTable(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="tables")
    name = models.TextField()
    title = models.TextField()
    note = models.TextField(blank=True)
    shown = models.BooleanField()
    columns = models.JSONField()
    index = models.JSONField(null=True)
    is_array = models.BooleanField()  # `packed` holds an array of numbers rather than JSON
    packed = models.BinaryField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.title

    def count_rows(self) -> int:
        return len(self.to_array() if self.index is None else self.index)

    def to_array(self, max_rows: int | None = None) -> np.ndarray:
        """Return the cells, with a numeric dtype if `is_array`, else with dtype object."""
        if not self.is_array:
            cells = np.array(self.get_rows(max_rows), object)
        elif max_rows is None:
            cells = unpack_array(self.packed)
        else:
            cell_count = max_rows * len(self.columns)
            cells = unpack_array_prefix(self._fetch_prefix(cell_count), cell_count)
        return cells.reshape(-1, len(self.columns))

    def get_rows(self, max_rows: int | None = None) -> list[list[Any]]:
        if self.is_array:
            return self.to_array(max_rows).tolist()
        return json.loads(unpack_bytes(self.packed))[:max_rows]

    def _fetch_prefix(self, cell_count: int) -> bytes:
        """Return enough of `packed` for `cell_count` cells. If it is deferred, fetch only that."""
        if "packed" not in self.get_deferred_fields():
            return self.packed
        # A cell has at most 8 bytes, and zstandard decodes whole blocks of at most 128 KiB.
        prefix = Substr("packed", 1, 9 * cell_count + 2**18, output_field=models.BinaryField())
        return StoredTable.objects.values_list(prefix, flat=True).get(pk=self.pk)


class StoredFile(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="files")
    name = models.TextField()
    packed = models.BinaryField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    def get_content(self) -> bytes:
        return unpack_bytes(self.packed)


class Note(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="notes")
    text = models.TextField(max_length=20_000)
    created = models.DateTimeField(default=timezone.now)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.text


class Tag(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="tags")
    name = models.CharField(max_length=100, db_index=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint("run", "name", name="one_tag_per_name")]

    def __str__(self) -> str:
        return self.name


class Purge(models.Model):
    """The audit record of a text's removal. It persists after the work is deleted."""

    work = models.ForeignKey(Work, models.SET_NULL, null=True, related_name="purges")
    path = models.CharField(max_length=1000)
    reason = models.CharField(max_length=2000)
    # The triggers in wordprint/triggers.py allow content removal for these rows only.
    versions = models.ManyToManyField(TextVersion, related_name="purges")
    runs = models.ManyToManyField("Run", related_name="purges")
    created = models.DateTimeField(default=timezone.now)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        actor = f"by {self.created_by}" if self.created_by else "at the command line"
        return (
            f"The text of {self.path} was purged on {self.created:%Y-%m-%d} {actor}: {self.reason}"
        )


# Sent with `purge` and `digests` in the purge's transaction, which a receiver's exception aborts.
text_purged = Signal()
