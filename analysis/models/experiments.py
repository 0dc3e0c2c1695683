"""Experiments, their immutable versions, and presets."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from analysis.core.case import ROLES
from corpus.models import Corpus, Snapshot
from corpus.models.base import RevisionedModel


class Experiment(RevisionedModel):
    class Task(models.TextChoices):
        ATTRIBUTE = "attribute", "Who wrote this?"
        VERIFY = "verify", "Did this author write it?"
        DATE = "date", "When was it written?"
        EXPLORE = "explore", "Explore"

    name = models.CharField(max_length=500)
    task = models.CharField("question", max_length=16, choices=Task)
    description = models.TextField(blank=True)
    created = models.DateTimeField(default=timezone.now)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    def __str__(self) -> str:
        return self.name


def _create_snapshot_field() -> models.ForeignKey:
    return models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="+")


class ExperimentVersion(models.Model):
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    method = models.CharField(max_length=40, db_index=True)
    parameters = models.JSONField()  # with every default filled in
    seed = models.PositiveIntegerField()
    choice = models.JSONField()  # the fields of a WorkSelection
    preset = models.ForeignKey("Preset", models.RESTRICT, null=True, related_name="citing")
    known = _create_snapshot_field()
    questioned = _create_snapshot_field()
    background = _create_snapshot_field()
    calibration = _create_snapshot_field()
    reference = _create_snapshot_field()
    # The selected corpora and their works' home corpora. Viewing requires access to all of them.
    corpora = models.ManyToManyField(
        Corpus, through="CorpusUse", related_name="experiment_versions"
    )
    created = models.DateTimeField(default=timezone.now)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    class Meta:
        constraints = [
            models.UniqueConstraint("experiment", "number", name="one_version_per_number")
        ]

    def __str__(self) -> str:
        return f"{self.experiment}, version {self.number}"

    def get_snapshots(self) -> dict[str, Snapshot]:
        """Return the snapshots by role, omitting empty roles."""
        return {role: getattr(self, role) for role in ROLES if getattr(self, f"{role}_id")}


class CorpusUse(models.Model):
    """Protects a corpus from deletion, which would make its results visible to every user."""

    version = models.ForeignKey(ExperimentVersion, models.CASCADE)
    corpus = models.ForeignKey(Corpus, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint("version", "corpus", name="one_use_per_corpus")]

    def __str__(self) -> str:
        return f"{self.version} uses {self.corpus}"


class Preset(models.Model):
    """The method and parameters that a tuning run selected. Experiments cite it by run id."""

    run = models.OneToOneField("Run", models.CASCADE, primary_key=True, related_name="preset")
    method = models.CharField(max_length=40)
    parameters = models.JSONField()

    def __str__(self) -> str:
        return f"{self.method}, as tuned in run {self.pk}"
