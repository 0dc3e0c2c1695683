"""Maintain authors, genres and claims: validate, resolve names, merge, and move between scopes."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, Model, OuterRef, QuerySet

from accounts.models import User
from corpus.access import check_editable, get_editable_authors
from corpus.catalogue.history import CHANGED, log_rows, remove_rows, set_change_author
from corpus.database import iter_batches
from corpus.models import Alias, Attribution, Author, Corpus, Genre, Scope, Work
from corpus.models.base import build_scope, get_or_create_scope
from corpus.text.errors import InputError, format_list
from corpus.text.metadata import Claim

_SCOPE_CHANGE_REASON = "Access to a corpus changed"


def check_authorship(status: str, claims: Iterable[tuple[object, str]]) -> None:
    """Require a work's `status` to agree with its `claims`, which are (author, status) pairs."""
    known_authors = sorted(
        {str(author) for author, claim_status in claims if claim_status == "known"}
    )
    if status == Work.Status.KNOWN and not known_authors:
        raise InputError(
            "A work of known authorship needs a known claim. "
            "Add one, or make its authorship disputed or anonymous.",
            code="invalid_authorship",
        )
    if status == Work.Status.KNOWN and len(known_authors) > 1:
        raise InputError(
            f"A work of known authorship has one author, but {format_list(known_authors)} "
            "have known claims. Dispute or reject all but one, or make its authorship joint.",
            code="invalid_authorship",
        )
    if status in (Work.Status.DISPUTED, Work.Status.ANONYMOUS) and known_authors:
        raise InputError(
            f"The authorship is {status}, but the claim for {format_list(known_authors)} "
            "is known. Dispute or reject the claim, or make the authorship known.",
            code="invalid_authorship",
        )


def get_instances_by_name(model: type[Model], scope: Scope) -> dict[str, Any]:
    """Return the authors or genres of `scope`, which may be unsaved, by folded name or alias."""
    queryset = model.objects.filter(scope__key=scope.key)
    instances = {instance.name.casefold(): instance for instance in queryset}
    if model is Author:
        aliases = Alias.objects.filter(author__scope__key=scope.key).select_related("author")
        return {alias.name.casefold(): alias.author for alias in aliases} | instances
    return instances


def resolve_names(rows: list[dict[str, Any]], scope: Scope) -> None:
    """Replace the author and genre names in preview `rows` with those an import would store."""
    author_names, genre_names = (
        {key: instance.name for key, instance in get_instances_by_name(model, scope).items()}
        for model in (Author, Genre)
    )
    for row in rows:
        row["genre"] = genre_names.setdefault(row["genre"].casefold(), row["genre"])
        row["claims"] = [
            [author_names.setdefault(name.casefold(), name), status, source]
            for name, status, source in row["claims"]
        ]


def get_or_create_by_name(model: type[Model], names: Iterable[str], scope: Scope) -> dict[str, Any]:
    """Return `get_instances_by_name`, after creating the missing `names`."""
    instances = get_instances_by_name(model, scope)
    # Sorted, so that concurrent imports that create the same authors cannot deadlock.
    for name in sorted(dict.fromkeys(names), key=str.casefold):
        if name.casefold() not in instances:
            instance, _ = model.objects.get_or_create(scope=scope, name=name)
            instances[name.casefold()] = instance
    return instances


@transaction.atomic
def set_claims(work: Work, claims: Sequence[Claim], user: User | None = None) -> None:
    """Save `work` with exactly `claims`. Authors are matched by name or alias, or created."""
    check_editable(Work.objects.filter(pk=work.pk), user)
    authors = get_or_create_by_name(Author, (claim.author for claim in claims), work.home.scope)
    missing_claims = dict.fromkeys(
        (authors[claim.author.casefold()], claim.status, claim.source) for claim in claims
    )
    check_authorship(work.status, ((author, status) for author, status, _ in missing_claims))
    set_change_author(work, user)
    work.save()
    for claim in Attribution.objects.filter(work=work).select_related("author"):
        if (claim.author, claim.status, claim.source) in missing_claims:
            del missing_claims[claim.author, claim.status, claim.source]
        else:
            set_change_author(claim, user)
            claim.delete()
    for author, status, source in missing_claims:
        claim = Attribution(work=work, author=author, status=status, source=source)
        set_change_author(claim, user)
        claim.save()


@transaction.atomic
def merge_authors(target: Author, duplicates: Iterable[Author], user: User | None = None) -> int:
    """Move the claims, names and details of `duplicates` to `target`. Return the work count."""
    duplicates = list({author.pk: author for author in duplicates if author != target}.values())
    if not duplicates:
        raise InputError(
            f"There is no other author to merge into {target}. Choose at least two.",
            code="too_few_authors",
        )
    author_ids = [author.pk for author in (target, *duplicates)]
    if get_editable_authors(user).filter(pk__in=author_ids).count() < len(author_ids):
        raise InputError(
            "These authors' corpora are not shared with you. Ask their owner.",
            code="permission_denied",
        )
    if foreign_authors := [author for author in duplicates if author.scope_id != target.scope_id]:
        raise InputError(
            f"{format_list(foreign_authors)} cannot be merged into {target}, because their corpora "
            "differ in owner, group or sharing. Give them the same name instead: experiments "
            "treat equal names as one author.",
            code="scope_mismatch",
        )
    claims = Attribution.objects.filter(author__in=duplicates)
    works = Work.objects.filter(pk__in=claims.values("work"))
    work_count = works.update(revision=F("revision") + 1)
    for duplicate in duplicates:
        reason = f"Merged {duplicate} into {target}"
        _move_claims(duplicate, target, user, reason)
        _absorb_details(duplicate, target)
        names = [duplicate.name, *duplicate.aliases.values_list("name", flat=True)]
        remove_rows(Alias.objects.filter(author=duplicate), user, reason)
        set_change_author(duplicate, user, reason)
        duplicate.delete()
        for name in set(names) - {target.name}:
            target.aliases.get_or_create(name=name)
        set_change_author(target, user, reason)
        target.save()
    return work_count


def _move_claims(duplicate: Author, target: Author, user: User | None, reason: str) -> None:
    same_claim = {name: OuterRef(name) for name in ("work", "status", "source")}
    claims = Attribution.objects.filter(author=duplicate)
    remove_rows(claims.filter(Exists(target.attributions.filter(**same_claim))), user, reason)
    claim_ids = list(claims.values_list("pk", flat=True))
    claims.update(author=target)
    for batch in iter_batches(claim_ids):
        log_rows(Attribution.objects.filter(pk__in=batch), CHANGED, user, reason)


def _absorb_details(duplicate: Author, target: Author) -> None:
    for name in ("born", "died", "authority"):
        duplicate_value, target_value = getattr(duplicate, name), getattr(target, name)
        if target_value in (None, ""):
            setattr(target, name, duplicate_value)
        elif duplicate_value not in (None, "", target_value):
            raise InputError(
                f"{target} and {duplicate} differ in “{name}” "
                f"({target_value} and {duplicate_value}), so they may be two people. "
                "Correct or empty one of the two values, then merge them.",
                code="author_conflict",
            )
    target.notes = "\n\n".join(dict.fromkeys(filter(None, [target.notes, duplicate.notes])))


@transaction.atomic
def update_scopes(corpora: QuerySet[Corpus]) -> None:
    """Give each corpus the scope that its owner, group and sharing imply."""
    changed_corpora = []
    for corpus in corpora.select_related("owner", "scope"):
        access = corpus.owner, corpus.group_id, corpus.sharing
        if build_scope(*access).key != corpus.scope.key:
            corpus.scope = get_or_create_scope(*access)
            Corpus.objects.filter(pk=corpus.pk).update(scope=corpus.scope)
            changed_corpora.append(corpus)
    # A second pass, so that an instance is moved, not copied, if all its corpora move together.
    for corpus in changed_corpora:
        _move_genres(corpus)
        _move_authors(corpus)


def _move_genres(corpus: Corpus) -> None:
    genres = Genre.objects.filter(pk__in=corpus.own_works.values("genre"))
    for genre in genres.exclude(scope=corpus.scope):
        works = genre.works.filter(home__scope=corpus.scope)
        is_used_elsewhere = genre.works.exclude(home__scope=corpus.scope).exists()
        if not is_used_elsewhere and not genre.find_same_name(corpus.scope_id):
            Genre.objects.filter(pk=genre.pk).update(scope=corpus.scope)
            continue
        works.update(genre=genre.copy_to_scope(corpus.scope_id))
        if not is_used_elsewhere:
            remove_rows(Genre.objects.filter(pk=genre.pk), None, _SCOPE_CHANGE_REASON)


def _move_authors(corpus: Corpus) -> None:
    """Move or copy authors. Notes and history move only if no other scope uses the author."""
    author_ids = Attribution.objects.filter(work__home=corpus).values("author")
    for author in Author.objects.filter(pk__in=author_ids).exclude(scope=corpus.scope):
        claims = author.attributions.filter(work__home__scope=corpus.scope)
        is_used_elsewhere = author.attributions.exclude(work__home__scope=corpus.scope).exists()
        aliases = list(author.aliases.values_list("name", flat=True))
        if aliases and is_used_elsewhere:
            imported_names = _get_imported_names(Work.objects.filter(pk__in=claims.values("work")))
            aliases = [name for name in aliases if name.casefold() in imported_names]
        if not is_used_elsewhere and not author.find_same_name(corpus.scope_id):
            conflicting_names = [name for name in aliases if _is_name_in_use(name, corpus.scope_id)]
            author.aliases.filter(name__in=conflicting_names).delete()
            Author.objects.filter(pk=author.pk).update(scope=corpus.scope)
            continue
        target = author.copy_to_scope(corpus.scope_id)
        claims.update(author=target)
        for name in aliases:
            if not _is_name_in_use(name, corpus.scope_id):
                target.aliases.create(name=name)
        if is_used_elsewhere:
            _merge_details(author, target, Author.copied_fields, "")
        else:
            Author.history.filter(id=author.pk).update(id=target.pk)
            _merge_details(author, target, (*Author.copied_fields, "authority"), author.notes)
            author.delete()


def _get_imported_names(works: QuerySet[Work]) -> set[str]:
    """Return the case-folded author names that a repeated import of `works` must resolve."""
    return {
        claim[0].casefold()
        for imported in works.values_list("imported", flat=True)
        for claim in imported.get("claims", ())
    }


def _is_name_in_use(name: str, scope_id: int) -> bool:
    return (
        Author.objects.filter(scope=scope_id, name__iexact=name).exists()
        or Alias.objects.filter(author__scope=scope_id, name__iexact=name).exists()
    )


def _merge_details(source: Author, target: Author, fields: tuple[str, ...], notes: str) -> None:
    """Fill the blank fields of `target`. A conflicting value of `source` goes into the notes."""
    changes: dict[str, Any] = {}
    paragraphs = [target.notes, notes]
    for field in fields:
        source_value, target_value = getattr(source, field), getattr(target, field)
        if source_value in (None, "", target_value):
            continue
        if target_value in (None, ""):
            changes[field] = source_value
        else:
            paragraphs.append(f"Another corpus gave “{field}” as {source_value}.")
    if (merged_notes := "\n\n".join(dict.fromkeys(filter(None, paragraphs)))) != target.notes:
        changes["notes"] = merged_notes
    if changes:
        for field, value in changes.items():
            setattr(target, field, value)
        set_change_author(target, None, _SCOPE_CHANGE_REASON)
        target.save()
