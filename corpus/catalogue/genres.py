"""Merge genres."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import F

from accounts.models import User
from corpus.access import get_editable_genres
from corpus.catalogue.history import CHANGED, log_rows, remove_rows
from corpus.catalogue.works import iter_id_batches
from corpus.models import Genre, Work
from corpus.text.errors import InputError, format_list


@transaction.atomic
def merge_genres(target: Genre, duplicates: Iterable[Genre], user: User | None = None) -> int:
    """Give the works of `duplicates` the genre `target`, and return their count."""
    duplicates = list({genre.pk: genre for genre in duplicates if genre != target}.values())
    if not duplicates:
        raise InputError(
            f"There is no other genre to merge into {target}. Choose at least two.",
            code="too_few_genres",
        )
    genre_ids = [genre.pk for genre in (target, *duplicates)]
    if get_editable_genres(user).filter(pk__in=genre_ids).count() < len(genre_ids):
        raise InputError(
            "These genres' corpora are not shared with you. Ask their owner.",
            code="permission_denied",
        )
    if foreign_genres := [genre for genre in duplicates if genre.scope_id != target.scope_id]:
        raise InputError(
            f"{format_list(foreign_genres)} cannot be merged into {target}, because their corpora "
            "differ in owner, group or sharing. Give them the same name instead: experiments "
            "treat equal names as one genre.",
            code="scope_mismatch",
        )
    work_count, reason = 0, f"Merged {format_list(duplicates, 3)} into {target}"
    for ids in iter_id_batches(Work.objects.filter(genre__in=duplicates)):
        works = Work.objects.filter(pk__in=ids)
        work_count += works.update(genre=target, revision=F("revision") + 1)
        log_rows(works, CHANGED, user, reason)
    remove_rows(Genre.objects.filter(pk__in=genre_ids[1:]), user, reason)
    return work_count
