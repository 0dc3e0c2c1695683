"""Match import records to the works of the target corpus, for the preview and the import."""

import posixpath
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet

from accounts.models import User
from corpus.access import get_readable_works
from corpus.catalogue.export import assign_export_names, describe_work
from corpus.database import iter_batches
from corpus.imports.edits import Edits
from corpus.models import Attribution, Corpus, Work
from corpus.text.errors import InputError, format_list
from corpus.text.metadata import collapse_whitespace, describe_from_name
from corpus.text.packed import ImportRecord, serialize_description


@dataclass(frozen=True)
class ImportPlan:
    records: list[ImportRecord]  # in input order, each with the path of the work that it updates
    imported: dict[str, Any]  # `Work.imported` by path
    warnings: list[str]
    edits: Edits

    def get_metadata(self, record: ImportRecord) -> dict[str, Any]:
        """Return the metadata of `record` with its edits, which apply only to a new work."""
        if record.path not in self.edits or self.get_changes(record) is not None:
            return record.metadata
        return {**record.metadata, **self.edits[record.path]}

    def get_changes(self, record: ImportRecord) -> dict[str, Any] | None:
        """Return the fields to update, or None if `record` is a new work."""
        if record.is_linked:
            return {}
        previous = self.imported.get(record.path)
        return None if previous is None else record.get_changes(previous)

    @property
    def new_records(self) -> list[ImportRecord]:
        return [record for record in self.records if self.get_changes(record) is None]

    @property
    def changed_records(self) -> list[ImportRecord]:
        return [record for record in self.records if self.get_changes(record)]


def plan_import(
    records: list[ImportRecord], corpus: Corpus | None, user: User | None, edits: Edits
) -> ImportPlan:
    """Match `records` to the works of `corpus`, which is None if it does not exist yet."""
    home_works = corpus.own_works.all() if corpus else Work.objects.none()
    listed_works = (
        get_readable_works(user).filter(corpora=corpus) if corpus else Work.objects.none()
    )
    imported = dict(home_works.values_list("path", "imported"))
    plan = ImportPlan([replace(record) for record in records], imported, [], edits)
    if corpus:
        _match_exported_files(plan, corpus, listed_works)
    path_counts = Counter(record.path for record in plan.records if not record.is_linked)
    if duplicates := format_list(path for path, count in path_counts.items() if count > 1):
        raise InputError(
            f"Two texts of this import have the same path: {duplicates}. Rename one of them.",
            code="duplicate_path",
        )
    _check_filename_authors(plan, listed_works)
    _preserve_current_texts(plan, home_works)
    return plan


def _match_exported_files(plan: ImportPlan, corpus: Corpus, works: QuerySet[Work]) -> None:
    """Map the files of an export back to their works, whose paths the export may have altered."""
    exported = [
        record for record in plan.records if record.is_exported and plan.get_changes(record) != {}
    ]
    if not exported:
        return
    works_by_name = dict(assign_export_names(works))
    # A work whose source file is in the import is not represented by another file.
    source_paths = {record.path for record in plan.records} - works_by_name.keys()
    unmatched, not_applied = [], []
    for record in exported:
        work = works_by_name.get(record.path)
        if work is None or work.path in source_paths:
            continue
        is_home_work = work.home_id == corpus.pk
        has_same_path, digest = is_home_work and work.path == record.path, record.packed.digest
        if not (
            has_same_path
            or digest == work.text.digest
            or work.versions.filter(digest=digest).exists()
        ):
            if record.path not in plan.imported:
                unmatched.append(f"{record.path} (beside {work.path})")
            continue
        current = serialize_description(describe_work(work), work.path)
        equal_fields = {name for name, value in current.items() if record.metadata[name] == value}
        record.ignored_fields = frozenset(
            equal_fields if has_same_path else {*equal_fields, "text"}
        )
        if is_home_work:
            record.path = work.path
        else:
            record.is_linked = True
            if equal_fields != current.keys():
                not_applied.append(record.path)
    if unmatched:
        plan.warnings.append(
            "These files have the exported name of an existing work but a different text, and "
            f"count as new works: {format_list(unmatched)}. To change a work's text, correct it."
        )
    if not_applied:
        plan.warnings.append(
            "These works were imported into another corpus, so the changes to their metadata "
            f"are not applied: {format_list(not_applied)}. Edit them in the catalogue."
        )


def _check_filename_authors(plan: ImportPlan, works: QuerySet[Work]) -> None:
    """Distinguish `austen_emma.txt` from `found_manuscript.txt` by the other files and works."""
    named_records = [record for record in plan.records if record.filename_author]
    if not named_records:
        return
    claims = Attribution.objects.filter(work__in=works).order_by()
    existing_authors = {name.casefold() for name in claims.values_list("author__name", flat=True)}
    existing_authors |= {
        claim[0].casefold()
        for metadata in plan.imported.values()
        for claim in metadata.get("claims", ())
    }
    work_counts = Counter(
        claim[0].casefold() for record in plan.records for claim in record.metadata["claims"]
    )
    lowercase_count = sum(record.filename_author.islower() for record in named_records)
    is_lowercase_convention = lowercase_count > max(1, len(named_records) / 2)
    accepted, rejected = [], []
    for record in named_records:
        author = record.filename_author
        if author.casefold() in existing_authors or work_counts[author.casefold()] > 1:
            continue
        is_edited = "claims" in plan.edits.get(record.path, ())
        if not author.islower() or is_lowercase_convention or "set" in record.metadata["extra"]:
            accepted += [f"“{author}” ({record.path})"] * (not is_edited)
            continue
        rejected += [record.path] * (not is_edited)
        stem = posixpath.splitext(posixpath.basename(record.path))[0]
        record.metadata = record.metadata | {"claims": [], "status": "anonymous"}
        if record.metadata["title"] == describe_from_name(stem).title:
            record.metadata["title"] = collapse_whitespace(f"{author} {record.metadata['title']}")
    if accepted:
        plan.warnings.append(
            f"These new authors come from a single file name each: {format_list(accepted)}. "
            "They will be candidates. If one is no author, set the work's author to Anonymous."
        )
    if rejected:
        plan.warnings.append(
            "These files count as anonymous, because the lower-case word that begins the name "
            f"matches no other author: {format_list(rejected)}. If it is the author, capitalise it "
            "or set the work's author."
        )


def _preserve_current_texts(plan: ImportPlan, works: QuerySet[Work]) -> None:
    """Keep each text that a curator has corrected, or that the file merely repeats."""
    changed = {
        record.path: record for record in plan.records if "text" in (plan.get_changes(record) or ())
    }
    conflicts = []
    for paths in iter_batches(list(changed)):
        for work in works.filter(path__in=paths, text__isnull=False).select_related("text"):
            record, current = changed[work.path], work.text
            digest, file_digest = record.metadata["text"]
            previous_digest, previous_file_digest = work.imported.get("text", (None, None))
            is_corrected = current.number > 1 and current.digest != previous_digest
            is_repeated = digest == current.digest and (
                file_digest in (current.digest, current.original_digest)
            )
            if is_corrected or is_repeated:
                record.ignored_fields |= {"text"}
            is_new_text = digest not in (current.digest, previous_digest)
            if is_corrected and is_new_text and file_digest != previous_file_digest:
                record.has_text_conflict = True
                conflicts.append(f"{work.path} (work {work.pk})")
    if conflicts:
        plan.warnings.append(
            "These works keep their corrected text, although their files have changed too: "
            f"{format_list(sorted(conflicts))}. To use a file instead, upload it under "
            "“Correct the text”, or run `wordprint correct WORK FILE`."
        )
