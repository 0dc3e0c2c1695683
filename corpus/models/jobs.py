"""Define background jobs. Their rows are the queue: see corpus/jobs/queue.py."""

from typing import Literal

from django.conf import settings
from django.db import models
from django.utils import timezone

JobStatus = Literal["queued", "running", "finished", "failed", "cancelled"]


class Job(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        FINISHED = "finished"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)

    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED, db_index=True)
    progress = models.FloatField(default=0)
    step = models.CharField(max_length=200, blank=True)
    error = models.TextField(blank=True)
    error_code = models.CharField(max_length=64, blank=True, default="", db_default="")
    attempts = models.PositiveSmallIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)  # the lease name
    heartbeat = models.DateTimeField(null=True)
    created = models.DateTimeField(default=timezone.now)
    started = models.DateTimeField(null=True)
    ended = models.DateTimeField(null=True)
    requested_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    class Meta:
        abstract = True

    @property
    def active(self) -> bool:
        return self.status in self.ACTIVE


class AnnotationJob(Job):
    """A job that parses the texts of a corpus, or scores them with the language model."""

    class Kind(models.TextChoices):
        PARSE = "parse"
        SURPRISAL = "surprisal"

    kind = models.CharField(max_length=16, choices=Kind, default=Kind.PARSE, db_default="parse")
    corpus = models.ForeignKey("Corpus", models.CASCADE, related_name="annotation_jobs")

    def __str__(self) -> str:
        return f"Annotation of {self.corpus}"
