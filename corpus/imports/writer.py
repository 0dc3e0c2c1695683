"""Write an import plan to the database. Call it inside a transaction.

A repeated import updates only the fields that changed in the files, so that edits are preserved.
"""

from typing import Any

from accounts.models import User
from corpus.annotations import request_annotation
from corpus.catalogue.authors import check_authorship, get_or_create_by_name
from corpus.catalogue.history import set_change_author
from corpus.catalogue.texts import NewWork, add_versions, add_works
from corpus.database import iter_batches
from corpus.imports.planner import ImportPlan
from corpus.models import Attribution, Author, Corpus, Genre, Work
from corpus.text.errors import InputError
from corpus.text.packed import ImportRecord

_REASON = "Imported again"
# Metadata keys that are stored unchanged in the Work field of the same name.
SCALAR_FIELDS = ("title", "status", "composed", "published", "language", "group")


def write_plan(plan: ImportPlan, corpus: Corpus, user: User | None) -> list[str]:
    """Insert and update the works of `plan`, and return the paths whose text was replaced."""
    new_records, changed_records = plan.new_records, plan.changed_records
    updates = [plan.get_metadata(record) for record in new_records]
    updates += [plan.get_changes(record) or {} for record in changed_records]
    author_names = (claim[0] for fields in updates for claim in fields.get("claims", ()))
    genre_names = (fields["genre"] for fields in updates if fields.get("genre"))
    authors = get_or_create_by_name(Author, author_names, corpus.scope)
    genres = get_or_create_by_name(Genre, genre_names, corpus.scope)
    new_works = [
        _build_new_work(record, plan.get_metadata(record), authors, genres)
        for record in new_records
    ]
    add_works(corpus, new_works, [corpus.pk], user, "Imported")
    replaced_paths = _update_works(corpus, changed_records, authors, genres, user)
    if new_works or replaced_paths:
        request_annotation(corpus, user)
    return replaced_paths


def _build_new_work(
    record: ImportRecord,
    metadata: dict[str, Any],
    authors: dict[str, Author],
    genres: dict[str, Genre],
) -> NewWork:
    fields = {name: metadata[name] for name in (*SCALAR_FIELDS, "extra")} | {
        "path": record.path,
        "genre": genres[metadata["genre"].casefold()].pk if metadata["genre"] else None,
        "imported": record.metadata,
    }
    claims = [(authors[name.casefold()].pk, *details) for name, *details in metadata["claims"]]
    return fields, claims, record.packed


def _update_works(
    home: Corpus,
    records: list[ImportRecord],
    authors: dict[str, Author],
    genres: dict[str, Genre],
    user: User | None,
) -> list[str]:
    """Return the paths with a new text. `authors` and `genres` are keyed by case-folded name."""
    replaced_paths = []
    for batch in iter_batches(records):
        by_path, texts = {record.path: record for record in batch}, {}
        for work in home.own_works.filter(path__in=by_path).select_related("text").order_by("path"):
            record = by_path[work.path]
            changes = record.get_changes(work.imported)
            _apply_changes(work, changes, authors, genres, user)
            if "text" in changes:
                texts[work], work.profile = record.packed, record.packed.profile
            work.imported |= changes
            set_change_author(work, user, _REASON)
            work.save()
        add_versions(texts, user)
        replaced_paths += [work.path for work in texts]
    return replaced_paths


def _apply_changes(
    work: Work,
    changes: dict[str, Any],
    authors: dict[str, Author],
    genres: dict[str, Genre],
    user: User | None,
) -> None:
    for name in changes.keys() - {"text", "claims", "genre", "extra"}:
        setattr(work, name, changes[name])
    if "genre" in changes:
        work.genre = genres.get(changes["genre"].casefold())
    if "extra" in changes:
        work.extra = _merge_extra(work.extra, work.imported.get("extra", {}), changes["extra"])
    if "claims" in changes:
        new_claims = [(authors[name.casefold()], *details) for name, *details in changes["claims"]]
        _replace_claims(work, new_claims, user)
    if changes.keys() & {"claims", "status"}:
        _check_claims(work)


def _merge_extra(
    current: dict[str, str], previous: dict[str, str], incoming: dict[str, str]
) -> dict[str, str]:
    """Apply the difference between two imports to `current`, preserving edits to other columns."""
    preserved = {
        column: value
        for column, value in current.items()
        if previous.get(column) == incoming.get(column)
    }
    return preserved | {
        column: value for column, value in incoming.items() if previous.get(column) != value
    }


def _replace_claims(work: Work, new_claims: list[tuple[Any, ...]], user: User | None) -> None:
    """Replace the claims of the last import with `new_claims`, preserving those added by hand."""
    imported = {(name.casefold(), source) for name, _, source in work.imported.get("claims", ())}
    preserved_claims = []
    for claim in work.attributions.prefetch_related("author__aliases"):
        names = [claim.author.name, *(alias.name for alias in claim.author.aliases.all())]
        if any((name.casefold(), claim.source) in imported for name in names):
            set_change_author(claim, user, _REASON)
            claim.delete()
        else:
            preserved_claims.append((claim.author, claim.status, claim.source))
    for author, status, source in (claim for claim in new_claims if claim not in preserved_claims):
        claim = Attribution(work=work, author=author, status=status, source=source)
        set_change_author(claim, user, _REASON)
        claim.save()


def _check_claims(work: Work) -> None:
    try:
        check_authorship(work.status, work.attributions.values_list("author__name", "status"))
    except InputError as error:
        raise InputError(
            f"Nothing was imported: the metadata of {work.path} contradicts an edit made in "
            f"the catalogue. {error}",
            code=error.code,
        ) from None
