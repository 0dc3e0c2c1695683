"""Define the immutable models: text versions, their content, and snapshots.

Content has separate tables, so that listing versions stays fast.
"""

from django.conf import settings
from django.db import models
from django.utils import timezone

from corpus.text.codec import unpack_bytes
from corpus.text.structure import Structure, unpack_structure


class TextVersion(models.Model):
    work = models.ForeignKey("Work", models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=64, db_index=True, help_text="SHA-256 of the clean text.")
    original_digest = models.CharField(max_length=64)
    words = models.PositiveIntegerField()
    counts_only = models.BooleanField(default=False, help_text="It came from a frequency table.")
    reader = models.JSONField(default=dict, help_text="The format, encoding and options used.")
    cuts = models.JSONField(default=list, help_text="What the reader left out.")
    note = models.CharField(max_length=2000, blank=True)
    created = models.DateTimeField(default=timezone.now)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    class Meta:
        constraints = [models.UniqueConstraint("work", "number", name="one_text_per_number")]

    def __str__(self) -> str:
        return f"{self.work}, version {self.number}"


class StoredText(models.Model):
    version = models.OneToOneField(
        TextVersion, models.CASCADE, primary_key=True, related_name="stored_text"
    )
    text = models.BinaryField()
    original = models.BinaryField(null=True)  # null where it is the clean text in UTF-8
    structure = models.BinaryField(null=True)  # see `corpus.text.structure`

    def __str__(self) -> str:
        return f"Text of {self.version}"

    def get_clean_text(self) -> str:
        return unpack_bytes(self.text).decode()

    def get_structure(self) -> Structure:
        return unpack_structure(self.structure)

    def get_original_bytes(self) -> bytes:
        return unpack_bytes(self.text if self.original is None else self.original)


class StoredTokens(models.Model):
    """`corpus.text.words.Tokens` under the default word rule, and the counts of its words."""

    version = models.OneToOneField(
        TextVersion, models.CASCADE, primary_key=True, related_name="stored_tokens"
    )
    rule_version = models.PositiveSmallIntegerField(default=0)
    word_forms = models.PositiveIntegerField()
    total = models.FloatField()
    forms = models.BinaryField()
    counts = models.BinaryField()
    ids = models.BinaryField(null=True)
    gaps = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"Tokens of {self.version}"


class StoredAnnotation(models.Model):
    version = models.ForeignKey(TextVersion, models.CASCADE, related_name="annotations")
    model = models.CharField(max_length=200)  # a spaCy model's name, or one that begins FROM_FILE
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint("version", "model", name="one_parse_per_model")]

    def __str__(self) -> str:
        return f"Annotation of {self.version}: {self.model}"


class StoredScores(models.Model):
    """A language model's scores of one block of text: see `corpus.text.language_model.scoring`."""

    version = models.ForeignKey(TextVersion, models.CASCADE, related_name="+")
    model = models.CharField(max_length=400)  # with its revision
    digest = models.CharField(max_length=64)  # of the block
    data = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint("version", "model", "digest", name="one_score_per_block")
        ]

    def __str__(self) -> str:
        return f"Scores of {self.version}: {self.model}"


class Snapshot(models.Model):
    """Text versions with copies of their metadata, so that edits cannot change a result.

    Experiments on identical data share one snapshot.
    """

    digest = models.CharField(max_length=64, unique=True)
    rule = models.JSONField()  # the fields of a WordRule
    size = models.PositiveIntegerField("works")

    def __str__(self) -> str:
        return f"Snapshot {self.digest[:12]}"


class SnapshotEntry(models.Model):
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="entries")
    work = models.ForeignKey("Work", models.PROTECT, related_name="snapshot_entries")
    text = models.ForeignKey("TextVersion", models.PROTECT, related_name="snapshot_entries")
    metadata = models.JSONField()  # the fields of a corpus.text.document.Text

    def __str__(self) -> str:
        return str(self.metadata["name"])
