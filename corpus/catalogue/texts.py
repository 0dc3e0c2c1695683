"""Create works and text versions: by bulk insert, by correction, and by splitting a volume.

A correction adds a version, and the previous one remains for the runs that used it. Call the
`add_*` functions inside a transaction.
"""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any

from django.db import transaction
from django.db.models import OuterRef, Subquery

from accounts.models import User
from corpus.access import check_editable
from corpus.annotations import request_annotation
from corpus.catalogue.history import ADDED, log_rows, set_change_author
from corpus.catalogue.works import format_paths
from corpus.database import insert_rows, iter_batches
from corpus.jobs.executor import call_isolated
from corpus.models import (
    Attribution,
    Corpus,
    StoredAnnotation,
    StoredText,
    StoredTokens,
    TextVersion,
    Work,
)
from corpus.text.dates import get_work_years
from corpus.text.errors import InputError, validate_path
from corpus.text.grouping import group_by
from corpus.text.metadata import DecodedText, Description, ImportOptions
from corpus.text.packed import PackedText, pack_text
from corpus.text.readers import read_text
from corpus.text.revisions import MIN_WORDS, Section, split_at_divisions, split_at_headings
from corpus.text.words import normalise_text

_MAX_NOTE_LENGTH = TextVersion._meta.get_field("note").max_length
_INHERITED_FIELDS = ("status", "composed", "published", "genre_id", "language", "group", "extra")
# The fields that each model takes from a PackedText.
_VERSION_FIELDS = ("digest", "original_digest", "words", "counts_only", "reader", "cuts")
_CONTENT_FIELDS = {
    StoredText: ("text", "original", "structure"),
    StoredTokens: ("rule_version", "word_forms", "total", "forms", "counts", "ids", "gaps"),
}

ClaimRows = Sequence[tuple[int, str, str]]  # author id, status, source
NewWork = tuple[Mapping[str, Any], ClaimRows, PackedText]  # fields, claims, text


def correct_text(work: Work, text: str, user: User | None = None, note: str = "") -> TextVersion:
    """Add `text` as a new version. Raise EditConflict unless `work.revision` is current."""
    return _store_correction(work, create_decoded_text(work.path, text, "correction"), user, note)


def correct_from_file(
    work: Work, name: str, data: bytes, user: User | None = None, note: str = "", encoding: str = ""
) -> TextVersion:
    """Like `correct_text`, for a file in any format. Metadata in the file is ignored."""
    suffix = PurePosixPath(name).suffix.lower()
    try:
        read_file = partial(read_text, suffix, data, ImportOptions(encoding=encoding))
        result = call_isolated("Reading the file", read_file)
    except InputError as error:
        raise InputError(f"{name}: {error}", code=error.code) from None
    settings = {**result.settings, "file": name}
    decoded_text = DecodedText(
        name,
        data,
        result.text,
        Description(),
        settings,
        result.cuts,
        result.annotation,
        structure=result.structure,
    )
    return _store_correction(work, decoded_text, user, note)


def create_decoded_text(path: str, text: str, origin: str) -> DecodedText:
    """Wrap a `text` that has no source file. `origin` is stored as its format."""
    text = normalise_text(text)
    settings = {"format": origin, "encoding": "utf-8", "file": "text.txt"}
    return DecodedText(path, text.encode(), text, Description(), settings)


def _store_correction(
    work: Work, decoded_text: DecodedText, user: User | None, note: str
) -> TextVersion:
    check_editable(Work.objects.filter(pk=work.pk), user)
    if len(note) > _MAX_NOTE_LENGTH:
        raise InputError(
            f"The note has more than {_MAX_NOTE_LENGTH:,} characters. Shorten it.",
            code="limit_exceeded",
        )
    if work.pieces.exists():
        raise InputError(
            f"{work} has been split, and is in no corpus. Correct its pieces.",
            code="work_already_split",
        )
    packed = pack_text(decoded_text)
    if work.text and work.text.digest == packed.digest:
        raise InputError(
            f"The text of {work} is the same as before, so no version was added.",
            code="text_unchanged",
        )
    with transaction.atomic():
        set_change_author(work, user)
        work.save()
        add_version(work, packed, user, note)
        request_annotation(work.home, user)
    return work.text


def plan_split(
    work: Work,
    pattern: str = "",
    least_words: int = MIN_WORDS,
    keep_front: bool = True,
    division: str = "",
) -> list[Section]:
    """Return the sections that `split_work` would store, by default at the usual headings."""
    if pattern and division:
        raise InputError(
            f"pattern={pattern!r} and division={division!r} are alternatives. Omit one.",
            code="conflicting_options",
        )
    if work.pieces.exists():
        raise InputError(
            f"{work} has been split already. Undo the split to split it again.",
            code="work_already_split",
        )
    stored = StoredText.objects.filter(version=work.text_id, version__counts_only=False).first()
    if stored is None:
        raise InputError(
            f"{work} has no running text to split. Import its text first.", code="no_running_text"
        )
    text, structure = stored.get_clean_text(), stored.get_structure()
    if division:
        pieces = split_at_divisions(text, structure, division, least_words, keep_front)
    else:
        pieces = split_at_headings(text, pattern, least_words, keep_front)
    starts = accumulate(
        (len(piece.text) for piece in pieces[:-1]),
        initial=len(text) - sum(len(piece.text) for piece in pieces),
    )
    return [
        replace(
            piece,
            title=f"{work.title[:1500]}: {piece.title or part_number}",
            structure=structure.select_spans([(start, start + len(piece.text))]),
        )
        for part_number, (start, piece) in enumerate(zip(starts, pieces, strict=True), start=1)
    ]


def split_work(
    work: Work,
    pattern: str = "",
    least_words: int = MIN_WORDS,
    keep_front: bool = True,
    user: User | None = None,
    division: str = "",
) -> list[Work]:
    """Replace `work` in every corpus with pieces that share its metadata and one group."""
    check_editable(Work.objects.filter(pk=work.pk), user)
    sections = plan_split(work, pattern, least_words, keep_front, division)
    work.group = work.group or work.path
    stem, digit_count = posixpath.splitext(work.path)[0][:980], len(str(len(sections)))
    common_fields = {name: getattr(work, name) for name in _INHERITED_FIELDS} | {"volume": work.pk}
    claims = list(work.attributions.values_list("author", "status", "source"))
    paths = [f"{stem}_part{index + 1:0{digit_count}}.txt" for index in range(len(sections))]
    validate_path(paths[-1])
    pieces = [
        (
            common_fields | {"path": path, "title": piece.title},
            claims,
            pack_text(
                replace(
                    create_decoded_text(path, piece.text, "piece of a volume"),
                    structure=piece.structure,
                )
            ),
        )
        for path, piece in zip(paths, sections, strict=True)
    ]
    with transaction.atomic():
        if conflicting_paths := format_paths(work.home.own_works.filter(path__in=paths)):
            raise InputError(
                f"The pieces' paths are used by {conflicting_paths}. Delete those works first.",
                code="duplicate_path",
            )
        set_change_author(work, user, f"Split into {len(pieces):,} pieces")
        work.save()
        corpus_ids = list(work.corpora.values_list("pk", flat=True))
        add_works(work.home, pieces, corpus_ids, user, "Split from a volume")
        work.corpora.clear()
        request_annotation(work.home, user)
    return list(work.pieces.select_related("text").order_by("pk"))


def add_works(
    home: Corpus,
    works: Sequence[NewWork],
    corpus_ids: Sequence[int],
    user: User | None,
    reason: str,
) -> list[int]:
    """Insert `works`, which must all have the same field names, and return their ids."""
    ids: list[int] = []
    for batch in iter_batches(works):
        rows = (
            (
                *fields.values(),
                *get_work_years(fields["composed"], fields["published"]),
                text.profile,
            )
            for fields, _, text in batch
        )
        insert_rows(Work, (*batch[0][0], "earliest", "latest", "profile"), rows, home=home.pk)
        paths = [fields["path"] for fields, _, _ in batch]
        ids_by_path = dict(home.own_works.filter(path__in=paths).values_list("path", "pk"))
        works_by_id = {ids_by_path[path]: work for path, work in zip(paths, batch, strict=True)}
        claims = (
            (work, *claim) for work, (_, claims, _) in works_by_id.items() for claim in claims
        )
        insert_rows(Attribution, ("work", "author", "status", "source"), claims)
        memberships = ((corpus, work) for corpus in corpus_ids for work in works_by_id)
        insert_rows(Corpus.works.through, ("corpus", "work"), memberships)
        log_rows(Work.objects.filter(pk__in=works_by_id), ADDED, user, reason)
        log_rows(Attribution.objects.filter(work__in=works_by_id), ADDED, user, reason)
        _insert_versions({work: text for work, (_, _, text) in works_by_id.items()}, 1, user)
        ids += works_by_id
    return ids


def add_version(work: Work, text: PackedText, user: User | None, note: str = "") -> None:
    """Store `text` as the current version of `work`."""
    add_versions({work: text}, user, note)
    Work.objects.filter(pk=work.pk).update(profile=text.profile)
    work.refresh_from_db(fields=["text", "profile"])


def add_versions(texts: Mapping[Work, PackedText], user: User | None, note: str = "") -> None:
    """Store a new current version of each work in `texts`. The caller saves the profiles."""
    for version_number, works in group_by(
        texts, lambda work: work.text.number if work.text else 0
    ).items():
        _insert_versions({work.pk: texts[work] for work in works}, version_number + 1, user, note)


def _insert_versions(
    texts: Mapping[int, PackedText], version_number: int, user: User | None, note: str = ""
) -> None:
    """Insert version `version_number` of each work. `texts` is keyed by work id."""
    common_fields = {"number": version_number, "note": note, "created_by": user and user.pk}
    insert_rows(
        TextVersion, ("work", *_VERSION_FIELDS), _iter_rows(texts, _VERSION_FIELDS), **common_fields
    )
    new_versions = TextVersion.objects.filter(work=OuterRef("pk"), number=version_number)
    works = Work.objects.filter(pk__in=texts)
    works.update(text=Subquery(new_versions.values("pk")))
    versions = {version: texts[work] for work, version in works.values_list("pk", "text")}
    for model, field_names in _CONTENT_FIELDS.items():
        insert_rows(model, ("version", *field_names), _iter_rows(versions, field_names))
    annotation_rows = (
        (version, *annotation)
        for version, text in versions.items()
        for annotation in text.annotations.items()
    )
    insert_rows(StoredAnnotation, ("version", "model", "data"), annotation_rows)


def _iter_rows(
    texts: Mapping[int, PackedText], field_names: Sequence[str]
) -> Iterator[tuple[Any, ...]]:
    get_values = attrgetter(*field_names)
    return ((key, *get_values(text)) for key, text in texts.items())
