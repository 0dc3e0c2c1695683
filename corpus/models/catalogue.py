"""Define the editable catalogue. Results read snapshots of it, never these models."""

from pathlib import PurePosixPath
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.dispatch import Signal
from simple_history.models import HistoricalRecords

from corpus.models.base import RevisionedModel, Scope, ScopedModel, get_or_create_scope
from corpus.text.dates import get_work_years, parse_date
from corpus.text.document import Years
from corpus.text.errors import InputError

# Sent with the queryset `corpora`, whose owner, group or sharing may have changed.
access_changed = Signal()


def validate_date(value: str) -> None:
    """Validate a date field. Migration 0001 imports this function by its path."""
    try:
        parse_date(value)
    except InputError as error:
        raise ValidationError(str(error)) from None


def _validate_unique_name(name: str, author: Author) -> None:
    """Require `name` to be unique in any letter case, which is how imports match it."""
    other_authors = Author.objects.filter(scope=author.scope_id).exclude(pk=author.pk)
    aliases = Alias.objects.filter(author__in=other_authors)
    if (
        other_authors.filter(name__iexact=name).exists()
        or aliases.filter(name__iexact=name).exists()
    ):
        raise ValidationError(
            {"name": f"{name} already names another author. Merge the two, or rename one."}
        )


class Author(ScopedModel):
    born = models.SmallIntegerField(null=True, blank=True, help_text="A year; -44 is 44 BCE.")
    died = models.SmallIntegerField(null=True, blank=True)
    authority = models.CharField(
        max_length=200, blank=True, help_text="An identifier from VIAF, Wikidata, GND or the like."
    )
    notes = models.TextField(blank=True)
    history = HistoricalRecords(excluded_fields=["revision", "scope"])
    copied_fields = ("born", "died")  # snapshots contain them

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint("scope", "name", name="unique_author_name")]

    @transaction.atomic
    def save(self, *args: Any, **options: Any) -> None:
        """Keep a previous name as an alias, so that the next import does not recreate it."""
        previous_name = Author.objects.filter(pk=self.pk).values_list("name", flat=True).first()
        super().save(*args, **options)
        if previous_name and previous_name.casefold() != self.name.casefold():
            self.aliases.get_or_create(name=previous_name)
            self.aliases.filter(name=self.name).delete()

    def clean(self) -> None:
        _validate_unique_name(self.name, self)
        if self.born is not None and self.died is not None and self.died < self.born:
            raise ValidationError({"died": f"{self.died} is before the birth in {self.born}."})


class Alias(models.Model):
    """An alternative name of an author, which imports resolve."""

    author = models.ForeignKey(Author, models.CASCADE, related_name="aliases")
    name = models.CharField(max_length=500)
    history = HistoricalRecords()

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "aliases"
        constraints = [models.UniqueConstraint(fields=["author", "name"], name="unique_alias_name")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        _validate_unique_name(self.name, self.author)


class Genre(ScopedModel):
    history = HistoricalRecords(excluded_fields=["revision", "scope"])

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint("scope", "name", name="unique_genre_name")]

    def clean(self) -> None:
        other_genres = Genre.objects.filter(scope=self.scope_id).exclude(pk=self.pk)
        if other_genres.filter(name__iexact=self.name).exists():
            raise ValidationError({"name": f"{self.name} already names another genre."})


class CorpusQuerySet(models.QuerySet):
    @transaction.atomic(savepoint=False)
    def update(self, **values: Any) -> int:
        """Keep `scope` consistent with the fields that it derives from, as `save` does."""
        row_count = super().update(**values)
        if {name.removesuffix("_id") for name in values} & {"owner", "group", "sharing"}:
            access_changed.send(Corpus, corpora=Corpus.objects.all())
        return row_count


class Corpus(RevisionedModel):
    class Sharing(models.TextChoices):
        PRIVATE = "private", "Only its owner and group"
        FINDINGS = "findings", "Every account sees its catalogue and findings, but not its texts"
        EVERYONE = "everyone", "Every account"

    name = models.CharField(max_length=200, unique=True)
    description = models.TextField(blank=True)
    works = models.ManyToManyField("Work", related_name="corpora", blank=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    group = models.ForeignKey("auth.Group", models.PROTECT, null=True, blank=True)
    sharing = models.CharField(max_length=16, choices=Sharing, default=Sharing.PRIVATE)
    scope = models.ForeignKey(Scope, models.PROTECT, editable=False, related_name="corpora")
    history = HistoricalRecords(excluded_fields=["revision", "scope"])
    objects = CorpusQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "corpora"

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, *args: Any, **options: Any) -> None:
        stored = Corpus.objects.filter(pk=self.pk)
        self.scope_id = (
            stored.values_list("scope", flat=True).first()
            or get_or_create_scope(self.owner, self.group_id, self.sharing).pk
        )
        super().save(*args, **options)
        access_changed.send(Corpus, corpora=stored)
        self.refresh_from_db(fields=["scope"])


class Work(RevisionedModel):
    class Status(models.TextChoices):
        KNOWN = "known"
        DISPUTED = "disputed"
        JOINT = "joint"
        ANONYMOUS = "anonymous"

    home = models.ForeignKey(
        Corpus,
        models.CASCADE,
        related_name="own_works",
        help_text="The corpus that it was imported into, which decides who may see it.",
    )
    path = models.CharField(max_length=1000, help_text="With the home, the work's identity.")
    title = models.CharField(max_length=2000)
    status = models.CharField(
        "authorship",
        max_length=16,
        choices=Status,
        default=Status.ANONYMOUS,
        help_text="Only known works train a model.",
    )
    composed = models.CharField(
        max_length=200,
        blank=True,
        validators=[validate_date],
        help_text="Such as 1847, c. 1600, 1590–95, before 1616 or 380 BC.",
    )
    published = models.CharField(max_length=200, blank=True, validators=[validate_date])
    # The years of composition, else of publication.
    earliest = models.IntegerField(null=True, editable=False, db_index=True)
    latest = models.IntegerField(null=True, editable=False)
    genre = models.ForeignKey(Genre, models.PROTECT, null=True, blank=True, related_name="works")
    language = models.CharField(max_length=40, blank=True, help_text="A code, such as en or fr.")
    group = models.CharField(
        max_length=1000, blank=True, help_text="Volumes of one book share it, and so a fold."
    )
    # A split volume is retained, in no corpus, so that a repeated import does not recreate it.
    volume = models.ForeignKey(
        "self", models.RESTRICT, null=True, editable=False, related_name="pieces"
    )
    extra = models.JSONField("other columns", default=dict, blank=True)
    text = models.OneToOneField(
        "TextVersion", models.SET_NULL, null=True, editable=False, related_name="+"
    )
    profile = models.JSONField(default=dict, editable=False)
    # The metadata of the last import, so that repeating it does not undo later edits.
    imported = models.JSONField(default=dict, editable=False)
    history = HistoricalRecords(
        excluded_fields=["revision", "earliest", "latest", "text", "profile", "imported", "volume"]
    )

    class Meta:
        constraints = [models.UniqueConstraint("home", "path", name="one_work_per_path")]

    def __str__(self) -> str:
        return self.title

    def save(self, *args: Any, **options: Any) -> None:
        self.earliest, self.latest = get_work_years(self.composed, self.published)
        if self.genre:
            self.genre = self.genre.copy_to_scope(self.get_scope_id())
        super().save(*args, **options)

    def get_scope_id(self) -> int:
        return Corpus.objects.values_list("scope", flat=True).get(pk=self.home_id)

    @property
    def file(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def years(self) -> Years | None:
        years = self.earliest, self.latest
        return None if years == (None, None) else years


class Attribution(models.Model):
    """A claim that an author wrote a work."""

    class Status(models.TextChoices):
        KNOWN = "known"
        DISPUTED = "disputed"
        REJECTED = "rejected"

    work = models.ForeignKey(Work, models.CASCADE, related_name="attributions")
    author = models.ForeignKey(Author, models.PROTECT, related_name="attributions")
    status = models.CharField(max_length=16, choices=Status, default=Status.KNOWN)
    source = models.CharField(max_length=2000, blank=True, help_text="Who says so, and where.")
    history = HistoricalRecords()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.author} ({self.status})"

    def save(self, *args: Any, **options: Any) -> None:
        self.author = self.author.copy_to_scope(self.work.get_scope_id())
        super().save(*args, **options)
