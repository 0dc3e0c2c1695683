"""The viewset for works and their texts."""

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.access import get_visible_runs
from analysis.purge import find_copies, get_runs_using, purge_work
from api.errors import Conflict
from api.filters import WorkListFilterSet
from api.serializers import catalogue as serializers
from api.serializers.base import build_serializer, check_revision
from api.views.base import FILE_RESPONSE, CatalogueViewSet, add_summaries
from corpus.access import get_readable_works, get_visible_works
from corpus.annotations import AnnotationData, serialize_tokens
from corpus.catalogue.export import create_original_response
from corpus.catalogue.filters import WorkFilterSet
from corpus.catalogue.rereading import RereadData, reread_works
from corpus.catalogue.texts import correct_from_file, correct_text, plan_split, split_work
from corpus.catalogue.volumes import UndoneSplitData, undo_split
from corpus.catalogue.works import (
    add_to_corpus,
    check_revisions,
    delete_works,
    edit_works,
    get_deletion_blocker,
    remove_from_corpus,
)
from corpus.content import StoredContent
from corpus.models import StoredText, Work
from corpus.serializers import (
    ConcordanceData,
    FrequenciesData,
    StructureData,
    WorkData,
    prefetch_for_listing,
    serialize_concordance,
    serialize_frequencies,
    serialize_structure,
    serialize_work,
)
from corpus.surprisal import SurprisalData, serialize_scores
from corpus.text.errors import InputError, format_list
from corpus.text.ingest.files import check_size
from corpus.text.revisions import compute_differences

WorkSerializer = build_serializer(WorkData, serialize_work)
ChangeCountSerializer = build_serializer(serializers.ChangeCountData)


@add_summaries(
    list="List works. To add some, see /api/imports/",
    retrieve="Read a work",
    partial_update="Edit a work and its attributions",
    destroy="Delete a work that no experiment has used",
)
@extend_schema_view(partial_update=extend_schema(responses=WorkSerializer))
class WorkViewSet(CatalogueViewSet):
    serializer_class = WorkSerializer
    action_serializer_classes = {
        "partial_update": serializers.WorkUpdateSerializer,
        "bulk_edit": serializers.BulkEditSerializer,
        "bulk_destroy": serializers.WorkIdsSerializer,
        "add_to_corpus": serializers.MembershipSerializer,
        "remove_from_corpus": serializers.MembershipSerializer,
        "reread_works": serializers.RereadSerializer,
        "correct_text": serializers.TextCorrectionSerializer,
        "replace_text": serializers.FileCorrectionSerializer,
        "split_work": serializers.SplitSerializer,
        "undo_split": serializers.UnsplitSerializer,
        "purge_text": serializers.PurgeSerializer,
    }
    filterset_class = WorkListFilterSet
    list_actions = {"list", "list_frequencies", "search_texts"}
    get_accessible = staticmethod(get_readable_works)
    write_permission = "corpus.change_work"

    def get_queryset(self) -> QuerySet[Work]:
        return prefetch_for_listing(get_visible_works(self.request.user))

    def get_works_by_id(self, work_ids: list[int]) -> QuerySet[Work]:
        works = get_visible_works(self.request.user).filter(pk__in=work_ids)
        if unknown_ids := set(work_ids) - set(works.values_list("pk", flat=True)):
            raise InputError(
                f"There is no work {format_list(sorted(unknown_ids))}. Nothing was changed.",
                code="unknown_work",
            )
        return works

    def delete_unused(self, works: QuerySet[Work]) -> int:
        if reason := get_deletion_blocker(works):
            runs = get_runs_using(works) & get_visible_runs(self.request.user)
            run_names = format_list(runs.order_by("pk").only("pk"))
            raise Conflict(
                f"{reason} See {run_names}." if run_names else reason, "deletion_blocked"
            )
        return delete_works(works, self.request.user)

    def perform_destroy(self, work: Work) -> None:
        self.delete_unused(Work.objects.filter(pk=work.pk))

    @extend_schema(responses=ChangeCountSerializer)
    @action(["post"], detail=False, url_path="edit")
    @transaction.atomic
    def bulk_edit(self, request: Request) -> Response:
        """Set the same fields of many works"""
        body = self.parse_body()
        works = self.get_works_by_id(body["works"])
        if "revisions" in body:
            check_revisions(works, body["revisions"])
        return Response({"works": edit_works(works, body["changes"], request.user)})

    @extend_schema(responses=ChangeCountSerializer)
    @action(["post"], detail=False, url_path="delete")
    def bulk_destroy(self, request: Request) -> Response:
        """Delete many works"""
        works = self.get_works_by_id(self.parse_body()["works"])
        return Response({"works": self.delete_unused(works)})

    @extend_schema(responses=ChangeCountSerializer)
    @action(["post"], detail=False, url_path="add-to-corpus")
    def add_to_corpus(self, request: Request) -> Response:
        """Add works to a further corpus"""
        body = self.parse_body()
        works = self.get_works_by_id(body["works"])
        return Response({"works": add_to_corpus(works, body["corpus"], request.user)})

    @extend_schema(responses=ChangeCountSerializer)
    @action(["post"], detail=False, url_path="remove-from-corpus")
    def remove_from_corpus(self, request: Request) -> Response:
        """Remove works from a corpus. They stay in the catalogue"""
        body = self.parse_body()
        works = self.get_works_by_id(body["works"])
        return Response({"works": remove_from_corpus(works, body["corpus"], request.user)})

    @extend_schema(responses=build_serializer(RereadData)(many=True))
    @action(["post"], detail=False, url_path="reread", pagination_class=None, filter_backends=[])
    def reread_works(self, request: Request) -> Response:
        """Read works again from their original files. Those that change get a new version"""
        body = self.parse_body()
        return Response(reread_works(self.get_works_by_id(body.pop("works")), request.user, **body))

    @extend_schema(responses=build_serializer(FrequenciesData)(many=True))
    @action(
        detail=False,
        url_path="frequencies",
        query_serializer_class=serializers.FrequencyQuerySerializer,
    )
    def list_frequencies(self, request: Request) -> Response:
        """Count the words of each work"""
        works = get_readable_works(request.user).filter(text__stored_tokens__isnull=False)
        page = self.paginate_queryset(self.filter_queryset(works))
        rows = serialize_frequencies(page, self.parse_query().get("top"))
        rows_by_id = {row["id"]: row for row in rows}
        work_ids = page.values_list("pk", flat=True)
        return self.get_paginated_response([rows_by_id[work_id] for work_id in work_ids])

    @extend_schema(responses=build_serializer(ConcordanceData))
    @action(
        detail=False,
        url_path="concordance",
        query_serializer_class=serializers.ConcordanceQuerySerializer,
        filterset_class=WorkFilterSet,
        pagination_class=None,
    )
    def search_texts(self, request: Request) -> Response:
        """Search the texts. `limit` and `offset` count lines"""
        query, works = self.parse_query(), self.filter_queryset(get_readable_works(request.user))
        return Response(serialize_concordance(works, query["q"], query["offset"], query["limit"]))

    @extend_schema(responses=serializers.TextVersionSerializer(many=True))
    @action(detail=True, url_path="versions")
    def list_versions(self, request: Request, id: str) -> Response:
        """List the versions of a work's text"""
        versions = self.get_object().versions.select_related("created_by").order_by("number")
        return Response(serializers.TextVersionSerializer(versions, many=True).data)

    @extend_schema(responses={201: serializers.TextVersionSerializer})
    @list_versions.mapping.post
    def correct_text(self, request: Request, id: str) -> Response:
        """Correct the text. The old version stays, for the runs that used it"""
        work, body = self.get_object(), self.parse_body()
        check_revision(work, body.pop("revision"))
        version = correct_text(work, user=request.user, **body)
        return Response(serializers.TextVersionSerializer(version).data, 201)

    @extend_schema(responses={201: serializers.TextVersionSerializer})
    @action(["post"], detail=True, url_path="replace", parser_classes=[MultiPartParser])
    def replace_text(self, request: Request, id: str) -> Response:
        """Correct the text from a file in any format"""
        work, body = self.get_object(), self.parse_body()
        check_revision(work, body.pop("revision"))
        file = body.pop("file")
        check_size(file.name, file.size)
        version = correct_from_file(work, file.name, file.read(), request.user, **body)
        return Response(serializers.TextVersionSerializer(version).data, 201)

    @extend_schema(responses=build_serializer(serializers.TextData))
    @action(detail=True, url_path="text", query_serializer_class=serializers.VersionQuerySerializer)
    def retrieve_text(self, request: Request, id: str) -> Response:
        """Read the clean text"""
        text = _get_stored_text(self.get_object(), self.parse_query().get("version"))
        return Response({"version": text.version.number, "text": text.get_clean_text()})

    @extend_schema(responses=build_serializer(StructureData))
    @action(
        detail=True, url_path="structure", query_serializer_class=serializers.VersionQuerySerializer
    )
    def retrieve_structure(self, request: Request, id: str) -> Response:
        """Read the divisions, verse lines and speeches of a TEI text"""
        text = _get_stored_text(self.get_object(), self.parse_query().get("version"))
        return Response(serialize_structure(StoredContent.from_version(text.version)))

    @extend_schema(responses=build_serializer(AnnotationData))
    @action(
        detail=True, url_path="annotation", query_serializer_class=serializers.TokenQuerySerializer
    )
    def retrieve_annotation(self, request: Request, id: str) -> Response:
        """Read the text's annotation, token by token. Until it has one, `model` is null"""
        query = self.parse_query()
        text = _get_stored_text(self.get_object(), query.get("version"))
        content = StoredContent.from_version(text.version)
        return Response(serialize_tokens(content, query["offset"], query["limit"]))

    @extend_schema(responses=build_serializer(SurprisalData))
    @action(
        detail=True, url_path="surprisal", query_serializer_class=serializers.TokenQuerySerializer
    )
    def retrieve_surprisal(self, request: Request, id: str) -> Response:
        """Read the language model's scores, token by token. Until it has them, `model` is null"""
        query = self.parse_query()
        text = _get_stored_text(self.get_object(), query.get("version"))
        content = StoredContent.from_version(text.version)
        return Response(serialize_scores(content, query["offset"], query["limit"]))

    @extend_schema(responses=FILE_RESPONSE)
    @action(
        detail=True, url_path="original", query_serializer_class=serializers.VersionQuerySerializer
    )
    def download_original(self, request: Request, id: str) -> HttpResponseBase:
        """Download the file as it was imported"""
        text = _get_stored_text(self.get_object(), self.parse_query().get("version"))
        return create_original_response(text)

    @extend_schema(responses=build_serializer(serializers.TextDifferencesData))
    @action(
        detail=True,
        url_path="differences",
        query_serializer_class=serializers.VersionQuerySerializer,
    )
    def list_differences(self, request: Request, id: str) -> Response:
        """List how a version differs from the previous one"""
        work = self.get_object()
        newer = _get_stored_text(work, self.parse_query().get("version"))
        older = _get_stored_text(work, max(newer.version.number - 1, 1))
        differences = compute_differences(older.get_clean_text(), newer.get_clean_text())
        return Response({"version": newer.version.number, "differences": differences})

    @extend_schema(responses=build_serializer(serializers.PieceData)(many=True))
    @action(detail=True, url_path="split", query_serializer_class=serializers.SplitQuerySerializer)
    def preview_split(self, request: Request, id: str) -> Response:
        """List the pieces that splitting would create"""
        pieces = plan_split(self.get_object(), **self.parse_query())
        return Response([{"title": piece.title, "words": piece.words} for piece in pieces])

    @extend_schema(responses={201: WorkSerializer(many=True)})
    @preview_split.mapping.post
    def split_work(self, request: Request, id: str) -> Response:
        """Split a volume into works, which replace it"""
        work, body = self.get_object(), self.parse_body()
        check_revision(work, body.pop("revision"))
        split_work(work, user=request.user, **body)
        pieces = prefetch_for_listing(work.pieces.order_by("pk"))
        return Response(WorkSerializer(pieces, many=True).data, 201)

    @extend_schema(responses=build_serializer(UndoneSplitData))
    @action(["post"], detail=True, url_path="unsplit")
    def undo_split(self, request: Request, id: str) -> Response:
        """Undo the split of a volume, which replaces its pieces"""
        work = self.get_object()
        check_revision(work, self.parse_body()["revision"])
        return Response(undo_split(work, request.user))

    @extend_schema(responses=build_serializer(serializers.PurgeData))
    @action(["post"], detail=True, url_path="purge")
    def purge_text(self, request: Request, id: str) -> Response:
        """Remove every version of a text permanently. Its record and findings stay"""
        work = self.get_object()
        purge = purge_work(work, request.user, self.parse_body()["reason"])
        copies = find_copies(work) & get_readable_works(request.user)
        return Response({"notice": str(purge), "copies": list(copies.values_list("pk", flat=True))})


def _get_stored_text(work: Work, version_number: int | None) -> StoredText:
    """Return the text of version `version_number`, by default the current one."""
    version = work.versions.filter(number=version_number).first() if version_number else work.text
    if version is None:
        raise NotFound(f"{work} has no such version. See its versions/.")
    if text := StoredText.objects.filter(version=version, version__counts_only=False).first():
        return text
    raise NotFound(
        f"{work} has no running text: it was purged, or imported from a table of counts.",
        "no_running_text",
    )
