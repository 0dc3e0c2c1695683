"""Viewsets for corpora, imports, authors and genres."""

from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import CreateModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from api.access import check_object_access
from api.errors import Conflict
from api.filters import AuthorFilterSet, NameFilterSet
from api.serializers import catalogue as serializers
from api.serializers.base import build_serializer
from api.views.base import FILE_RESPONSE, BaseViewSet, CatalogueViewSet, add_summaries
from corpus import access
from corpus.annotations import (
    SURPRISAL,
    AnnotationStatusData,
    cancel_annotation,
    request_annotation,
    serialize_annotation_status,
)
from corpus.catalogue.authors import merge_authors
from corpus.catalogue.deletion import DeletionPreviewData, serialize_deletion_preview
from corpus.catalogue.export import create_file_response, export_zip
from corpus.catalogue.genres import merge_genres
from corpus.catalogue.works import delete_corpus, get_deletion_blocker
from corpus.imports.service import (
    ImportBatch,
    ImportPreviewData,
    ImportReportData,
    preview_batch,
    store_batch,
)
from corpus.imports.uploads import Upload, UploadHandler
from corpus.management.base import parse_key_values
from corpus.models import Author, Corpus, Genre, Work
from corpus.serializers import HealthData, serialize_health
from corpus.text.metadata import ImportOptions


@add_summaries(
    list="List corpora",
    create="Add an empty corpus",
    retrieve="Read a corpus",
    partial_update="Edit a corpus. Only its owner and group may change who sees it",
    destroy="Delete a corpus, with the works that were imported into it",
)
class CorpusViewSet(CreateModelMixin, CatalogueViewSet):
    serializer_class = serializers.CorpusSerializer
    filterset_class = NameFilterSet
    get_accessible = staticmethod(access.get_readable_corpora)
    write_permission = "corpus.change_corpus"

    def get_queryset(self) -> QuerySet[Corpus]:
        return access.get_visible_corpora(self.request.user).select_related("owner", "group")

    def get_readable_works(self) -> QuerySet[Work]:
        return access.get_readable_works(self.request.user).filter(corpora=self.get_object())

    def perform_update(self, serializer: Any) -> None:
        if serializer.validated_data.keys() & {"sharing", "owner", "group"}:
            check_object_access(serializer.instance, access.get_owned_corpora(self.request.user))
        serializer.save()

    def perform_destroy(self, corpus: Corpus) -> None:
        check_object_access(corpus, access.get_owned_corpora(self.request.user))
        if reason := get_deletion_blocker(corpus.own_works.all(), corpus):
            raise Conflict(reason, "deletion_blocked")
        delete_corpus(corpus, self.request.user)

    @extend_schema(responses=build_serializer(DeletionPreviewData))
    @action(detail=True, url_path="deletion")
    def preview_deletion(self, request: Request, id: str) -> Response:
        """Preview a deletion, with the other corpora that would lose works"""
        return Response(serialize_deletion_preview(self.get_object(), request.user))

    @extend_schema(responses=FILE_RESPONSE)
    @action(detail=True, url_path="export")
    def export_texts(self, request: Request, id: str) -> HttpResponseBase:
        """Download the texts and their metadata.csv as a zip"""
        write_zip = partial(export_zip, self.get_readable_works())
        return create_file_response(write_zip, f"corpus-{id}.zip")

    @extend_schema(responses=build_serializer(HealthData))
    @action(detail=True, url_path="health")
    def check_health(self, request: Request, id: str) -> Response:
        """Check for problems that would mislead an analysis"""
        return Response(serialize_health(self.get_readable_works()))

    @extend_schema(responses=build_serializer(AnnotationStatusData))
    @action(detail=True, url_path="annotation")
    def retrieve_annotation(self, request: Request, id: str) -> Response:
        """Read the status of the annotation job"""
        return Response(serialize_annotation_status(self.get_object()))

    @extend_schema(request=None, responses={202: build_serializer(AnnotationStatusData)})
    @retrieve_annotation.mapping.post
    def enqueue_annotation(self, request: Request, id: str) -> Response:
        """Queue the annotation of the texts that have none"""
        corpus = self.get_object()
        request_annotation(corpus, request.user)
        return Response(serialize_annotation_status(corpus), 202)

    @extend_schema(responses={204: None})
    @retrieve_annotation.mapping.delete
    def cancel_annotation(self, request: Request, id: str) -> Response:
        """Cancel the annotation job. Finished texts keep their annotation"""
        cancel_annotation(self.get_object())
        return Response(status=204)

    @extend_schema(responses=build_serializer(AnnotationStatusData))
    @action(detail=True, url_path="surprisal")
    def retrieve_surprisal(self, request: Request, id: str) -> Response:
        """Read the status of the job that scores the texts with the language model"""
        return Response(serialize_annotation_status(self.get_object(), SURPRISAL))

    @extend_schema(request=None, responses={202: build_serializer(AnnotationStatusData)})
    @retrieve_surprisal.mapping.post
    def enqueue_surprisal(self, request: Request, id: str) -> Response:
        """Queue the scoring of the texts that have no scores"""
        corpus = self.get_object()
        request_annotation(corpus, request.user, SURPRISAL)
        return Response(serialize_annotation_status(corpus, SURPRISAL), 202)

    @extend_schema(responses={204: None})
    @retrieve_surprisal.mapping.delete
    def cancel_surprisal(self, request: Request, id: str) -> Response:
        """Cancel the scoring job. The stored scores remain"""
        cancel_annotation(self.get_object(), SURPRISAL)
        return Response(status=204)


class ImportViewSet(BaseViewSet):
    serializer_class = serializers.ImportSerializer
    parser_classes = [MultiPartParser]
    write_permission = "corpus.add_work"
    upload_handler: UploadHandler | None = None

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return super().dispatch(request, *args, **kwargs)
        finally:
            if self.upload_handler:
                self.upload_handler.upload.discard()

    def read_upload(self) -> tuple[ImportBatch, str]:
        """Return the uploaded texts and the name of their corpus."""
        self.upload_handler = UploadHandler(Upload.begin(self.request.user))
        self.request._request.upload_handlers = [self.upload_handler]
        # Check before validation: an aborted upload lacks the fields that follow its files.
        _ = self.request.data
        self.upload_handler.check()
        body = self.parse_body()
        options = ImportOptions(
            columns=parse_key_values(body.get("column"), "column"),
            language=body["language"],
            encoding=body["encoding"],
            keep=frozenset(body["keep"]),
            skip_bad=body["skip_bad"],
        )
        return self.upload_handler.upload.read(options), body["corpus"]

    @extend_schema(responses={201: build_serializer(ImportReportData)})
    def create(self, request: Request) -> Response:
        """Import texts: all of them, or none

        Repeating an import changes nothing.
        """
        batch, corpus_name = self.read_upload()
        return Response(store_batch(batch, corpus_name, request.user), 201)

    @extend_schema(responses=build_serializer(ImportPreviewData))
    @action(["post"], detail=False, url_path="preview")
    def preview_import(self, request: Request) -> Response:
        """Preview what an import would do"""
        batch, corpus_name = self.read_upload()
        return Response(preview_batch(batch, corpus_name, request.user))


@add_summaries(
    list="List authors",
    create="Add an author",
    retrieve="Read an author",
    partial_update="Edit an author. A former name becomes an alias",
    destroy="Delete an author to whom nothing is attributed",
)
class AuthorViewSet(CreateModelMixin, CatalogueViewSet):
    serializer_class = serializers.AuthorSerializer
    filterset_class = AuthorFilterSet
    get_accessible = staticmethod(access.get_editable_authors)
    write_permission = "corpus.change_author"

    def get_queryset(self) -> QuerySet[Author]:
        authors = access.get_visible_authors(self.request.user)
        return authors.prefetch_related("aliases", "scope__corpora")

    def perform_destroy(self, author: Author) -> None:
        if author.attributions.exists():
            raise Conflict(
                f"Works are attributed to {author}. Change those claims, or merge the author.",
                "deletion_blocked",
            )
        author.delete()

    @extend_schema(responses=serializers.AuthorSerializer)
    @action(["post"], detail=True, url_path="merge", serializer_class=serializers.MergeSerializer)
    def merge_duplicates(self, request: Request, id: str) -> Response:
        """Merge duplicates into this author"""
        target = self.get_object()
        duplicates = _select_duplicates(target, self.parse_body()["duplicates"])
        merge_authors(target, duplicates, request.user)
        target.refresh_from_db()
        return Response(serializers.AuthorSerializer(target).data)


@add_summaries(
    list="List genres",
    create="Add a genre",
    retrieve="Read a genre",
    partial_update="Rename a genre",
    destroy="Delete a genre that no work has",
)
class GenreViewSet(CreateModelMixin, CatalogueViewSet):
    serializer_class = serializers.GenreSerializer
    filterset_class = NameFilterSet
    get_accessible = staticmethod(access.get_editable_genres)
    write_permission = "corpus.change_genre"

    def get_queryset(self) -> QuerySet[Genre]:
        return access.get_visible_genres(self.request.user).prefetch_related("scope__corpora")

    @extend_schema(responses=serializers.GenreSerializer)
    @action(
        ["post"], detail=True, url_path="merge", serializer_class=serializers.GenreMergeSerializer
    )
    def merge_duplicates(self, request: Request, id: str) -> Response:
        """Merge duplicates into this genre"""
        target = self.get_object()
        duplicates = _select_duplicates(target, self.parse_body()["duplicates"])
        merge_genres(target, duplicates, request.user)
        return Response(serializers.GenreSerializer(target).data)


def _select_duplicates(target: Any, matches_by_name: list[list[Any]]) -> list[Any]:
    """Select one match of each name, preferring another instance in the scope of `target`."""
    return [
        min(matches, key=lambda item: (item.scope_id != target.scope_id, item == target))
        for matches in matches_by_name
    ]
