"""Serializers for corpora, imports, authors, genres, works and texts."""

from functools import cached_property
from typing import Any, TypedDict

from django.db.models import Count, QuerySet
from rest_framework import serializers

from accounts.models import User
from api.serializers.base import (
    ChoiceField,
    IdField,
    NameMatchesField,
    NameOrIdField,
    PageQuerySerializer,
    QuerySerializer,
    RevisionField,
    StrictSerializer,
    StringListField,
    ValidatedModelSerializer,
    assign_and_validate,
)
from corpus.access import (
    get_assignable_groups,
    get_readable_corpora,
    get_visible_authors,
    get_visible_corpora,
    get_visible_genres,
)
from corpus.catalogue.authors import check_authorship, set_claims
from corpus.catalogue.works import EDITABLE_FIELDS
from corpus.models import Alias, Attribution, Author, Corpus, Genre, TextVersion, Work
from corpus.models.base import get_or_create_scope
from corpus.text.metadata import Claim, parse_language_code
from corpus.text.revisions import MIN_WORDS, Difference


def _get_active_users(user: User) -> QuerySet[User]:
    return User.objects.filter(is_active=True).order_by("username")


class CorpusSerializer(ValidatedModelSerializer):
    owner = NameOrIdField(
        _get_active_users, "username", required=False, allow_null=True, help_text="By default, you."
    )
    group = NameOrIdField(
        get_assignable_groups, required=False, allow_null=True, help_text="One of your groups."
    )
    works = serializers.SerializerMethodField(help_text="How many of its works you may see.")

    class Meta:
        model = Corpus
        fields = ["id", "name", "description", "sharing", "owner", "group", "revision", "works"]

    def validate_owner(self, owner: User | None) -> User:
        """Reject null, which occurs only in output."""
        return owner or self.fields["owner"].fail("null")

    def create(self, validated_data: dict[str, Any]) -> Corpus:
        return super().create({"owner": self.context["request"].user} | validated_data)

    @cached_property
    def work_counts(self) -> dict[int, int]:
        """The number of visible works by corpus id, in one query for a whole page."""
        memberships = Corpus.works.through.objects.filter(
            corpus__in=list(self.parent.instance) if self.parent else [self.instance],
            work__home__in=get_visible_corpora(self.context["request"].user),
        )
        return dict(memberships.values_list("corpus").annotate(Count("pk")))

    def get_works(self, corpus: Corpus) -> int:
        return self.work_counts.get(corpus.pk, 0)


class ImportSerializer(StrictSerializer):
    corpus = serializers.CharField(max_length=200, help_text="Its name. A new one is created.")
    files = serializers.ListField(
        child=serializers.FileField(),
        required=False,
        help_text="Texts, zip archives or tables, and their metadata.csv.",
    )
    folder = serializers.ListField(
        child=serializers.FileField(),
        required=False,
        help_text="The same, each named by its percent-encoded path within a directory.",
    )
    metadata = serializers.FileField(required=False, help_text="A table of any name.")
    column = StringListField(required=False, help_text="FIELD=COLUMN, such as author=Verfasser.")
    language = serializers.CharField(default="", help_text="Where the metadata gives none.")
    encoding = serializers.CharField(default="", help_text="Instead of the detected one.")
    keep = serializers.ListField(child=ChoiceField(["notes", "speakers", "stage"]), default=[])
    skip_bad = serializers.BooleanField(default=False)


class ScopedSerializer(ValidatedModelSerializer):
    """An author or a genre. `corpus` selects its scope, on creation only."""

    corpus = NameOrIdField(
        get_readable_corpora,
        write_only=True,
        required=False,
        help_text="The corpus that will use it. By default, your private corpora.",
    )
    corpora = serializers.SerializerMethodField(help_text="The corpora that share this record.")

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        if self.partial:
            del fields["corpus"]
        return fields

    def get_corpora(self, instance: Author | Genre) -> list[int]:
        return sorted(corpus.pk for corpus in instance.scope.corpora.all())

    def save_instance(self, instance: Any, values: dict[str, Any]) -> Any:
        if not instance.pk:
            corpus, user = values.pop("corpus", None), self.context["request"].user
            instance.scope = corpus.scope if corpus else get_or_create_scope(user)
        return super().save_instance(instance, values)


class GenreSerializer(ScopedSerializer):
    class Meta:
        model, fields = Genre, ["id", "name", "revision", "corpora", "corpus"]


class AliasListField(StringListField):
    def to_representation(self, aliases: Any) -> list[str]:
        return [alias.name for alias in aliases.all()]


class AuthorSerializer(ScopedSerializer):
    aliases = AliasListField(
        required=False, max_length=100, help_text="All other names. Imports recognise them."
    )

    class Meta:
        model = Author
        fields = [
            *("id", "name", "aliases", "born", "died", "authority", "notes"),
            *("revision", "corpora", "corpus"),
        ]
        extra_kwargs = {name: {"min_value": -9999, "max_value": 9999} for name in ("born", "died")}

    def save_instance(self, author: Author, values: dict[str, Any]) -> Author:
        names = values.pop("aliases", None)
        if author.pk and names is not None:
            author.aliases.exclude(name__in=names).delete()
        super().save_instance(author, values)
        for name in set(names or ()) - {alias.name for alias in author.aliases.all()}:
            alias = Alias(author=author, name=name)
            alias.full_clean()
            alias.save()
        return author


class MergeSerializer(StrictSerializer):
    duplicates = serializers.ListField(
        child=NameMatchesField(get_visible_authors), min_length=1, max_length=100
    )


class GenreMergeSerializer(StrictSerializer):
    duplicates = serializers.ListField(
        child=NameMatchesField(get_visible_genres), min_length=1, max_length=100
    )


class ClaimSerializer(StrictSerializer):
    name = serializers.CharField(source="author", max_length=500, help_text="May be new.")
    status = ChoiceField(Attribution.Status.values, required=False, help_text="By default, known.")
    source = serializers.CharField(max_length=2000, allow_blank=True, required=False)

    def validate(self, attrs: dict[str, Any]) -> Claim:
        """Require `name` and apply the defaults, which DRF skips within a partial update."""
        if "author" not in attrs:
            raise serializers.ValidationError({"name": self.error_messages["required"]}, "required")
        return Claim(attrs["author"], attrs.get("status", "known"), attrs.get("source", ""))


class WorkUpdateSerializer(ValidatedModelSerializer):
    authors = ClaimSerializer(many=True, max_length=100, help_text="All the claims.")
    genre = NameOrIdField(get_visible_genres, allow_null=True)
    extra = serializers.DictField(child=serializers.CharField(), help_text="All further columns.")

    class Meta:
        model = Work
        fields = [
            *("title", "authors", "status", "composed", "published"),
            *("genre", "language", "group", "extra", "revision"),
        ]

    def validate_extra(self, cells: dict[str, str]) -> dict[str, str]:
        if not all(column.strip() for column in cells):
            raise serializers.ValidationError("Give each value a column name.", "blank")
        return cells

    def validate_language(self, language: str) -> str:
        return parse_language_code(language)

    def save_instance(self, work: Work, values: dict[str, Any]) -> Work:
        claims = values.pop("authors", None)
        assign_and_validate(work, values)
        if claims is not None:
            set_claims(work, claims, self.context["request"].user)
            return work
        if "status" in values:
            check_authorship(work.status, work.attributions.values_list("author__name", "status"))
        work.save()
        return work


class WorkIdsSerializer(StrictSerializer):
    works = serializers.ListField(child=IdField(), min_length=1, max_length=10_000)


class RereadSerializer(WorkIdsSerializer):
    encoding = serializers.CharField(default="", help_text="Instead of each text's recorded one.")
    preview = serializers.BooleanField(default=False, help_text="Store nothing.")


class BulkEditSerializer(WorkIdsSerializer):
    changes = serializers.DictField(
        child=serializers.CharField(allow_blank=True),
        help_text=f"Of {', '.join(EDITABLE_FIELDS)} and extra:COLUMN. A blank empties a field.",
    )
    revisions = serializers.DictField(
        child=IdField(),
        required=False,
        help_text="By id, each work's revision when you read it. If one is stale, nothing changes.",
    )

    def validate_revisions(self, revisions: dict[str, int]) -> dict[int, int]:
        return {IdField().run_validation(key): revision for key, revision in revisions.items()}


class MembershipSerializer(WorkIdsSerializer):
    corpus = NameOrIdField(get_readable_corpora)


class TextVersionSerializer(serializers.ModelSerializer):
    reader = serializers.DictField(child=serializers.CharField())
    cuts = StringListField()
    created_by = serializers.StringRelatedField(allow_null=True)

    class Meta:
        model = TextVersion
        fields = read_only_fields = [
            *("id", "number", "words", "digest", "original_digest", "counts_only"),
            *("reader", "cuts", "note", "created", "created_by"),
        ]


class CorrectionSerializer(StrictSerializer):
    revision = RevisionField()
    note = serializers.CharField(default="", allow_blank=True, max_length=2000)


class TextCorrectionSerializer(CorrectionSerializer):
    text = serializers.CharField(trim_whitespace=False)


class FileCorrectionSerializer(CorrectionSerializer):
    file = serializers.FileField()
    encoding = serializers.CharField(default="")


class SplitQuerySerializer(QuerySerializer):
    pattern = serializers.CharField(
        default="", help_text="A regular expression for headings. The default finds usual ones."
    )
    least_words = serializers.IntegerField(min_value=1, max_value=10**9, default=MIN_WORDS)
    keep_front = serializers.BooleanField(default=True)
    division = serializers.CharField(
        default="", help_text="Split a TEI text at this kind of division, such as chapter."
    )


class SplitSerializer(StrictSerializer, SplitQuerySerializer):
    revision = RevisionField()


class UnsplitSerializer(StrictSerializer):
    revision = RevisionField()


class PurgeSerializer(StrictSerializer):
    reason = serializers.CharField(max_length=2000, help_text="It is stored with the purge.")


class FrequencyQuerySerializer(QuerySerializer):
    top = IdField(required=False, help_text="Each work's commonest words. The default is all.")


class ConcordanceQuerySerializer(PageQuerySerializer):
    q = serializers.CharField(help_text="A word, a phrase, lemma:go, pos:NOUN or tag:VBD.")


class VersionQuerySerializer(QuerySerializer):
    version = IdField(required=False, help_text="Its number. The default is the current one.")


class TokenQuerySerializer(VersionQuerySerializer, PageQuerySerializer):
    pass


class ChangeCountData(TypedDict):
    works: int
    """How many were changed."""


class TextData(TypedDict):
    version: int
    text: str


class TextDifferencesData(TypedDict):
    version: int
    differences: list[Difference]


class PieceData(TypedDict):
    title: str
    words: int


class PurgeData(TypedDict):
    notice: str
    copies: list[int]
    """Other works that still contain the same text."""
