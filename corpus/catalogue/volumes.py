"""Exclude split volumes from lists and counts, and undo a split."""

from typing import TypedDict

from django.db import transaction
from django.db.models import F, QuerySet

from accounts.models import User
from corpus.access import check_editable
from corpus.catalogue.history import set_change_author
from corpus.catalogue.works import delete_works, format_paths
from corpus.models import Corpus, SnapshotEntry, Work
from corpus.text.errors import InputError, format_count


class UndoneSplitData(TypedDict):
    deleted: int
    """The number of pieces."""
    retained: int
    """Pieces that were edited or used in an experiment. They are now in no corpus."""


def exclude_split_volumes(works: QuerySet[Work]) -> QuerySet[Work]:
    """Return `works` without the volumes that their pieces replace."""
    return works.exclude(pk__in=Work.objects.exclude(volume=None).values("volume"))


@transaction.atomic
def undo_split(work: Work, user: User | None = None) -> UndoneSplitData:
    """Replace the pieces of `work` with `work`, in every corpus that lists one of them."""
    check_editable(Work.objects.filter(pk=work.pk), user)
    set_change_author(work, user, "Split undone")
    work.save()
    pieces = work.pieces.all()
    if not pieces.exists():
        raise InputError(
            f"{work} has not been split. Choose a volume that has pieces.", code="work_not_split"
        )
    if paths := format_paths(pieces.exclude(pk__in=exclude_split_volumes(pieces).values("pk"))):
        raise InputError(
            f"These pieces have been split too: {paths}. Undo those splits first.",
            code="work_already_split",
        )
    memberships = Corpus.works.through.objects.filter(work__volume=work)
    work.corpora.add(*set(memberships.values_list("corpus", flat=True)))
    memberships.delete()
    unused_pieces = pieces.filter(revision=1).exclude(pk__in=SnapshotEntry.objects.values("work"))
    deleted_count = delete_works(unused_pieces, user)
    retained_count = pieces.update(volume=None, revision=F("revision") + 1)
    return {"deleted": deleted_count, "retained": retained_count}


def describe_undone_split(counts: UndoneSplitData) -> str:
    message = f"The volume is whole again. Deleted {format_count(counts['deleted'], 'piece')}."
    if counts["retained"]:
        message += f" Kept, in no corpus: {counts['retained']:,} that you edited or analysed."
    return message
