"""Edit, list in corpora and delete works in bulk, with a few queries per 5,000 works."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import PROTECT, SET_NULL, Count, F, Q, QuerySet

from accounts.models import User
from corpus.access import (
    check_corpus_editable,
    check_editable,
    get_owned_corpora,
    get_visible_corpora,
)
from corpus.catalogue.authors import get_or_create_by_name
from corpus.catalogue.history import ADDED, CHANGED, log_rows, remove_rows, set_change_author
from corpus.database import insert_rows, iter_batches
from corpus.lookups import UpdatedExtra
from corpus.models import (
    Attribution,
    Author,
    Corpus,
    Genre,
    Scope,
    SnapshotEntry,
    TextVersion,
    Work,
)
from corpus.models.base import EditConflict
from corpus.text.dates import get_work_years
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.grouping import group_by
from corpus.text.ingest.sheets import EXTRA_PREFIX
from corpus.text.metadata import collapse_whitespace, parse_authorship, parse_language_code

EDITABLE_FIELDS = ("author", "status", "genre", "language", "composed", "published", "group")
_REASON = "Edited in bulk"
_Membership = Corpus.works.through


def iter_id_batches(works: QuerySet[Work]) -> Iterator[Sequence[int]]:
    """Yield batches of ids, fetched first because `works` may filter on an edited field."""
    return iter_batches(sorted(set(works.order_by().values_list("pk", flat=True))))


def get_revisions(works: QuerySet[Work], lock: bool = False) -> dict[int, int]:
    """Return each work's revision by id. `lock` holds the rows until the transaction ends."""
    rows = Work.objects.select_for_update() if lock else Work.objects.all()
    revisions: dict[int, int] = {}
    for ids in iter_id_batches(works):
        revisions.update(rows.filter(pk__in=ids).order_by("pk").values_list("pk", "revision"))
    return revisions


def check_revisions(works: QuerySet[Work], expected: Mapping[int, int]) -> None:
    """Lock `works`, and raise EditConflict if a revision is not the `expected` one."""
    current = get_revisions(works, lock=True)
    if mismatched_ids := sorted(current.keys() ^ expected.keys()):
        raise InputError(
            "revisions must name exactly the works to edit, "
            f"but differs in {format_list(mismatched_ids)}.",
            code="invalid_revisions",
        )
    if stale_ids := [pk for pk, revision in current.items() if expected[pk] != revision]:
        raise EditConflict.for_instance(f"work {format_list(stale_ids)}")


def format_paths(works: QuerySet[Work], max_count: int = 12) -> str:
    """Return the paths of `works` for a message, or "" if there are none."""
    return format_list(works.order_by("path").values_list("path", flat=True), max_count)


def get_work_by_id(work_id: int) -> Work:
    if work := Work.objects.filter(pk=work_id).first():
        return work
    raise InputError(
        f"There is no work {work_id}. `wordprint works --corpus NAME` lists the ids.",
        code="unknown_work",
    )


@transaction.atomic
def edit_works(works: QuerySet[Work], changes: Mapping[str, str], user: User | None = None) -> int:
    """Apply `changes`, keyed by EDITABLE_FIELDS or "extra:NAME", and return the work count.

    A blank value clears its field. "author" has the syntax of a metadata table, and replaces all
    claims that are not rejected. "status" also updates the status of the claims.
    """
    check_editable(works, user)
    changes = {name: collapse_whitespace(value) for name, value in changes.items()}
    claims, implied_status = parse_authorship(changes.get("author", "").split(";"))
    if "author" in changes:
        changes.setdefault("status", implied_status or "anonymous")
    edited_count = 0
    for scope in Scope.objects.filter(pk__in=works.values("home__scope")).order_by("pk"):
        values = _clean_changes(changes, scope)
        authors = dict.fromkeys(_resolve_name(Author, claim.author, scope) for claim in claims)
        for ids in iter_id_batches(works.filter(home__scope=scope)):
            batch = Work.objects.filter(pk__in=ids)
            edited_count += batch.update(revision=F("revision") + 1, **values)
            if changes.keys() & {"composed", "published"}:
                _update_years(batch)
            if "author" in changes:
                _replace_authors(ids, list(authors), changes["status"], user)
            if "status" in changes:
                _align_claims(ids, changes["status"], user)
            log_rows(batch, CHANGED, user, _REASON)
    return edited_count


def _clean_changes(changes: Mapping[str, str], scope: Scope) -> dict[str, Any]:
    """Validate `changes`, and return them as arguments for `QuerySet.update`."""
    extra_values = {
        name.removeprefix(EXTRA_PREFIX): value
        for name, value in changes.items()
        if name.startswith(EXTRA_PREFIX)
    }
    field_names = [name for name in changes if not name.startswith(EXTRA_PREFIX)]
    unknown_fields = [name for name in field_names if name not in EDITABLE_FIELDS]
    if unknown_fields or not changes or "" in extra_values:
        raise InputError(
            f"Cannot set {format_list(unknown_fields) or 'a field without a name'}. "
            f"Choose from {format_list(EDITABLE_FIELDS)}, "
            f"or {EXTRA_PREFIX}NAME for a custom column.",
            code="unknown_field",
        )
    values: dict[str, Any] = {"extra": UpdatedExtra(extra_values)} if extra_values else {}
    for name in set(field_names) - {"author"}:
        if name == "genre":
            values[name] = _resolve_name(Genre, changes[name], scope)
        elif name == "language":
            values[name] = parse_language_code(changes[name])
        elif name == "status" and changes[name] not in Work.Status.values:
            raise InputError(
                f"“{changes[name]}” is not a valid status. "
                f"Choose from {format_list(Work.Status.values)}.",
                code="invalid_value",
            )
        else:
            values[name] = changes[name] and _clean_field(Work, name, changes[name], name)
    return values


def _clean_field(model: Any, field: str, value: str, label: str) -> str:
    try:
        return model._meta.get_field(field).clean(value, None)
    except ValidationError as error:
        message = f"Cannot set {label}. {' '.join(error.messages)}"
        raise InputError(message, code="invalid_value") from None


def _resolve_name(model: Any, name: str, scope: Scope) -> Any:
    if not name:
        return None
    _clean_field(model, "name", name, model._meta.verbose_name)
    return get_or_create_by_name(model, [name], scope)[name.casefold()]


def _update_years(works: QuerySet[Work]) -> None:
    rows = works.values_list("pk", "composed", "published")
    rows_by_years = group_by(rows, lambda row: get_work_years(*row[1:]))
    for (earliest, latest), matching_rows in rows_by_years.items():
        ids = [row[0] for row in matching_rows]
        Work.objects.filter(pk__in=ids).update(earliest=earliest, latest=latest)


def _get_active_claims(ids: Sequence[int]) -> QuerySet[Attribution]:
    return Attribution.objects.filter(work__in=ids).exclude(status="rejected")


def _replace_authors(
    ids: Sequence[int], authors: list[Author], status: str, user: User | None
) -> None:
    remove_rows(_get_active_claims(ids).exclude(author__in=authors), user, _REASON)
    claim_status = "known" if status in ("known", "joint") else "disputed"
    for author in authors:
        author_claims = _get_active_claims(ids).filter(author=author)
        settled_works = author_claims.filter(status=claim_status).values("work")
        _set_claim_status(author_claims.exclude(work__in=settled_works), claim_status, user)
        if unclaimed_ids := sorted({*ids} - {*author_claims.values_list("work", flat=True)}):
            insert_rows(
                Attribution, ["work"], zip(unclaimed_ids), author=author.pk, status=claim_status
            )
            log_rows(_get_active_claims(unclaimed_ids).filter(author=author), ADDED, user, _REASON)


def _set_claim_status(claims: QuerySet[Attribution], status: str, user: User | None) -> None:
    changed = Attribution.objects.filter(pk__in=list(claims.values_list("pk", flat=True)))
    if changed.update(status=status):
        log_rows(changed, CHANGED, user, _REASON)


def _align_claims(ids: Sequence[int], status: str, user: User | None) -> None:
    if status in ("disputed", "anonymous"):
        _set_claim_status(_get_active_claims(ids).filter(status="known"), "disputed", user)
    else:
        settled_works = Attribution.objects.filter(work__in=ids, status="known").values("work")
        _set_claim_status(_get_active_claims(ids).exclude(work__in=settled_works), "known", user)
    is_known = Q(attributions__status="known")
    author_count = Count("attributions__author", filter=is_known, distinct=True)
    ambiguous_works = Work.objects.filter(pk__in=ids).alias(known=author_count).exclude(known=1)
    if status == "known" and (paths := format_paths(ambiguous_works)):
        raise InputError(
            f"Nothing was changed, because a known work needs exactly one author, and these have "
            f"none or several: {paths}. Set the author too, or leave them out.",
            code="invalid_authorship",
        )


@transaction.atomic
def add_to_corpus(works: QuerySet[Work], corpus: Corpus, user: User | None = None) -> int:
    """Add `works` to `corpus`. Their home corpora still determine access."""
    check_editable(works, user)
    check_corpus_editable(corpus, user)
    volume_ids = Work.objects.exclude(volume=None).values("volume")
    if volume_paths := format_paths(works.filter(pk__in=volume_ids)):
        raise InputError(
            f"{volume_paths} has been split, and cannot be listed with its pieces. Add the pieces.",
            code="work_already_split",
        )
    member_ids, added_count = set(corpus.works.values_list("pk", flat=True)), 0
    for ids in iter_id_batches(works):
        memberships = [_Membership(corpus=corpus, work_id=pk) for pk in ids if pk not in member_ids]
        added_count += len(_Membership.objects.bulk_create(memberships, ignore_conflicts=True))
    return _log_membership_change(corpus, "Added", added_count, user)


@transaction.atomic
def remove_from_corpus(works: QuerySet[Work], corpus: Corpus, user: User | None = None) -> int:
    """Remove `works` from `corpus`, but not from the catalogue. A reimport does not undo it."""
    check_corpus_editable(corpus, user)
    removed_count = sum(
        _Membership.objects.filter(corpus=corpus, work__in=ids).delete()[0]
        for ids in iter_id_batches(works)
    )
    return _log_membership_change(corpus, "Took out", removed_count, user)


def _log_membership_change(corpus: Corpus, verb: str, work_count: int, user: User | None) -> int:
    if work_count:
        corpus.refresh_from_db()
        set_change_author(corpus, user, f"{verb} {format_count(work_count, 'work')}")
        corpus.save()
    return work_count


def get_deletion_blocker(works: QuerySet[Work], corpus: Corpus | None = None) -> str:
    """Return why `works` or their home `corpus` cannot be deleted, or "" if they can."""
    if used_paths := format_paths(works.filter(pk__in=SnapshotEntry.objects.values("work")), 3):
        return (
            f"Experiments have used {used_paths}, and must stay repeatable. Take the works out of "
            "their corpus instead, purge their texts, or delete those experiments first."
        )
    if corpus and _is_protected(corpus):
        return f"Experiments have used {corpus}. Delete those experiments first."
    remaining_pieces = Work.objects.exclude(volume=None).exclude(pk__in=works.values("pk"))
    if volume_paths := format_paths(works.filter(pk__in=remaining_pieces.values("volume"))):
        return (
            f"{volume_paths} has been split, and is retained so that a repeated import does not "
            "recreate it alongside its pieces. Undo the split first."
        )
    return ""


def describe_affected_corpora(
    works: QuerySet[Work], user: User | None, home: Corpus | None = None
) -> list[str]:
    """Return a line for each corpus other than `home` that lists some of `works`."""
    memberships = _Membership.objects.filter(work__in=works.values("pk")).exclude(corpus=home)
    counts = dict(memberships.values_list("corpus").annotate(Count("pk")))
    lines = [
        f"{corpus} loses {format_count(counts.pop(corpus.pk), 'work')}."
        for corpus in get_visible_corpora(user).filter(pk__in=list(counts))
    ]
    return lines + ["Corpora that are not shared with you lose works."] * bool(counts)


def _is_protected(corpus: Corpus) -> bool:
    """Return whether a PROTECT foreign key of any app refers to `corpus`."""
    return any(
        relation.related_model.objects.filter(**{relation.field.name: corpus}).exists()
        for relation in Corpus._meta.get_fields(include_hidden=True)
        if getattr(relation, "on_delete", None) is PROTECT
    )


@transaction.atomic
def delete_works(works: QuerySet[Work], user: User | None = None) -> int:
    """Delete `works` with their texts and claims. Reimporting a file recreates its work."""
    check_editable(works, user)
    if reason := get_deletion_blocker(works):
        raise InputError(reason, code="deletion_blocked")
    deleted_count = 0
    for ids in iter_id_batches(works):
        TextVersion.objects.filter(work__in=ids).only("pk").delete()
        _Membership.objects.filter(work__in=ids).delete()
        for relation in Work._meta.related_objects:
            if relation.on_delete is SET_NULL:
                name = relation.field.name
                relation.related_model.objects.filter(**{f"{name}__in": ids}).update(**{name: None})
        remove_rows(Attribution.objects.filter(work__in=ids), user, "Deleted with its work")
        remove_rows(Work.objects.filter(pk__in=ids), user, "Deleted")
        deleted_count += len(ids)
    return deleted_count


@transaction.atomic
def delete_corpus(corpus: Corpus, user: User | None = None) -> int:
    """Delete `corpus` and the works imported into it, but not those that it only lists."""
    if not get_owned_corpora(user).filter(pk=corpus.pk).exists():
        raise InputError(
            f"Only its owner and group may delete {corpus}. Ask them.", code="permission_denied"
        )
    if reason := get_deletion_blocker(corpus.own_works.all(), corpus):
        raise InputError(reason, code="deletion_blocked")
    deleted_count = delete_works(corpus.own_works.all(), user)
    set_change_author(corpus, user)
    corpus.delete()
    return deleted_count
