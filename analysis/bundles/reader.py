"""Import of an untrusted bundle as a new experiment in new private corpora."""

import zlib
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from django.core.exceptions import PermissionDenied
from django.db import DataError, IntegrityError, transaction
from pydantic import ValidationError

from accounts.models import User
from analysis.bundles.format import (
    ArchiveReader,
    Array,
    BundledRun,
    BundledSnapshot,
    BundledTable,
    BundledText,
    BundledVersion,
    BundledWork,
    Contents,
    Counts,
    Parse,
)
from analysis.core.method import find_method
from analysis.core.result import Finding, Result, Table
from analysis.experiments import SUPPORTING_ROLES
from analysis.models import Experiment, ExperimentVersion, Preset, Run, Tag
from analysis.runner import store_result
from corpus.catalogue.texts import add_version
from corpus.content import Entry, build_texts
from corpus.imports.service import ImportBatch, store_batch
from corpus.models import Attribution, Author, Corpus, Snapshot, TextVersion, Work
from corpus.models.base import get_or_create_scope
from corpus.snapshots import create_snapshot, load_snapshot_entries
from corpus.text.dates import repair_bundled_dates
from corpus.text.errors import InputError
from corpus.text.metadata import DecodedText, Description
from corpus.text.packed import ImportRecord
from corpus.text.parser import LABELS, Annotation, pack_annotation
from corpus.text.profile import compute_syntactic_profile
from corpus.text.structure import decode_structure, pack_structure
from corpus.text.words import WordCounts

# By work id, then by text id, oldest first. Tokens are recomputed, never read from the bundle.
UnpackedTexts = dict[int, dict[int, ImportRecord]]


@dataclass
class ImportedObjects:
    """The created model instances, keyed by their ids in the bundle."""

    corpora: dict[int, Corpus]
    works: dict[int, Work]
    texts: dict[int, TextVersion]


def unpack_texts(contents: Contents, reader: ArchiveReader) -> UnpackedTexts:
    """Decode and tokenise all texts. This is slow, so it runs outside the transaction."""
    return {
        work.id: {text.id: _unpack_text(work, text, reader) for text in work.texts}
        for work in contents.works
    }


def store_texts(contents: Contents, unpacked: UnpackedTexts, user: User | None) -> ImportedObjects:
    authors = Author.objects.filter(scope=get_or_create_scope(user))
    existing_author_ids = set(authors.values_list("pk", flat=True))
    corpora = {
        corpus.id: Corpus.objects.create(name=_find_unused_name(corpus.name), owner=user)
        for corpus in contents.corpora
    }
    works: dict[int, Work] = {}
    for home in {work.home for work in contents.works}:
        home_works = [work for work in contents.works if work.home == home]
        corpus = corpora[home]
        first_records = [unpacked[work.id][work.texts[0].id] for work in home_works]
        store_batch(ImportBatch(first_records), corpus.name, user)
        by_path = {work.path: work for work in corpus.own_works.select_related("text")}
        works |= {work.id: by_path[work.path] for work in home_works}
    texts: dict[int, TextVersion] = {}
    for work, versions in unpacked.items():
        for index, (id, record) in enumerate(versions.items()):
            if index:
                add_version(works[work], record.packed, user)
            texts[id] = works[work].text
    for bundled_corpus in contents.corpora:
        corpora[bundled_corpus.id].works.set([works[work] for work in bundled_corpus.works])
    for author in authors.filter(born=None, died=None):
        life = contents.lives.get(author.name, (None, None))
        if author.pk not in existing_author_ids and any(life):
            author.born, author.died = life
            author.save()

    return ImportedObjects(corpora, works, texts)


def read_array(array: Array, reader: ArchiveReader) -> np.ndarray:
    return np.frombuffer(reader.read_part(array.part), array.type)


def _find_unused_name(name: str) -> str:
    """Return `name`, with a suffix if it is in use: an import never modifies an existing corpus."""
    names = (name if n == 1 else f"{name[:190]} ({n})" for n in count(1))
    return next(n.strip() for n in names if not Corpus.objects.filter(name=n.strip()).exists())


def _unpack_text(work: BundledWork, text: BundledText, reader: ArchiveReader) -> ImportRecord:
    if any(claim.status not in Attribution.Status.values for claim in work.claims):
        raise ValueError(f"{work.path} has a claim with an unknown status")
    description = Description(
        **work.model_dump(include={"title", "status", "genre", "language", "group", "extra"}),
        claims=tuple(work.claims),
    )
    counts = None
    if text.counts:
        table = Counts.model_validate(reader.read_json(text.counts))
        counts = WordCounts(table.forms, np.array(table.counts), table.total)
        if len(table.forms) != len(table.counts) or min(table.counts) < 0:
            raise ValueError(
                f"the counts of {work.path} are negative or do not match its word forms"
            )
    original, clean_text = reader.read_part(text.original), reader.read_part(text.text).decode()
    record = ImportRecord.from_decoded(
        DecodedText(
            work.path,
            original,
            clean_text,
            description,
            text.reader,
            (*text.cuts,),
            None,
            counts,
            rule_version=text.rule_version,
        )
    )
    if text.structure:
        structure = decode_structure(reader.read_part(text.structure))
        structure.validate_ranges(len(clean_text))
        record.packed.structure = pack_structure(structure)
    # Verbatim: the wording is the stored form of a date, and determines its years.
    dates = {"composed": work.composed, "published": work.published}
    record.metadata |= dates | repair_bundled_dates(dates, dates)
    for parse in text.parses:
        annotation = _read_annotation(parse, reader, len(clean_text))
        record.packed.profile |= compute_syntactic_profile(annotation)
        record.packed.annotations[parse.name] = pack_annotation(annotation)
    return record


def _read_annotation(parse: Parse, reader: ArchiveReader, character_count: int) -> Annotation:
    columns = {name: read_array(array, reader) for name, array in parse.columns.items()}
    annotation = Annotation(parse.model, reader.read_json(parse.strings), **columns)
    token_count, label_count = len(annotation.starts), len(annotation.strings)
    upper_bounds = [(columns[name], label_count) for name in LABELS]
    upper_bounds += [
        (annotation.starts, character_count),
        (np.arange(token_count) + annotation.head, token_count),
    ]
    is_malformed = any(
        len(column) != token_count or column.dtype.kind == "f" for column in columns.values()
    )
    if is_malformed or any(
        ((values < 0) | (values >= bound)).any() for values, bound in upper_bounds
    ):
        raise ValueError("an annotation has columns of the wrong length, type or range")
    return annotation


UNVERIFIED_WARNING = (
    "These results came in a bundle and were not computed here. Run it again to confirm them."
)
# The exceptions that a malformed bundle can raise.
FORMAT_ERRORS = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, LookupError, TypeError, OverflowError, DataError, IntegrityError),
)


def import_bundle(file: Path | IO[bytes], user: User | None = None) -> Experiment:
    """Create an experiment from `file`, atomically, with new corpora that `user` owns."""
    if user and not user.has_perms(["corpus.add_work", "analysis.add_experiment"]):
        raise PermissionDenied
    try:
        with ZipFile(file) as archive:
            reader = ArchiveReader(archive)
            contents = reader.read_contents()
            for version in contents.versions:
                method = find_method(contents.task, version.method)
                method.parameters.parse_values(version.parameters)
            unpacked = unpack_texts(contents, reader)
            with transaction.atomic():
                imported = store_texts(contents, unpacked, user)
                return _store_experiment(contents, imported, reader, user)
    except InputError:
        raise
    except FORMAT_ERRORS as error:
        name = file if isinstance(file, Path) else "This file"
        raise InputError(
            f"{name} is damaged or is not a Wordprint bundle ({_describe_error(error)}). Nothing "
            "was imported. Export the bundle again.",
            code="invalid_bundle",
        ) from None


def _describe_error(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first_error = error.errors()[0]
        return f"{'.'.join(map(str, first_error['loc']))}: {first_error['msg']}"
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def _store_experiment(
    contents: Contents, imported: ImportedObjects, reader: ArchiveReader, user: User | None
) -> Experiment:
    experiment = Experiment.objects.create(
        name=contents.name, task=contents.task, description=contents.description, created_by=user
    )
    snapshots = {
        id: _store_snapshot(bundled, imported) for id, bundled in contents.snapshots.items()
    }
    runs: dict[int | None, Run] = {}
    for version_number, bundled in enumerate(contents.versions, start=1):
        version = experiment.versions.create(
            number=version_number,
            **bundled.model_dump(include={"method", "parameters", "seed", "created"}),
            choice=_remap_selection(bundled, imported),
            # The parameters are complete, so a missing tuning run loses only the citation.
            preset=Preset.objects.filter(run=runs.get(bundled.preset)).first(),
            created_by=user,
            **{role: snapshots[id] for role, id in bundled.snapshots.items()},
        )
        version.corpora.add(*imported.corpora.values())
        for run in bundled.runs:
            runs[run.id] = version.runs.create(
                **run.model_dump(include={"created", "started", "software"}),
                status=Run.Status.RUNNING,
                repeats=runs.get(run.repeats),
                requested_by=user,
            )
            _finish_run(runs[run.id], run, _read_result(run, version, imported, reader), user)
    return experiment


def _remap_selection(version: BundledVersion, imported: ImportedObjects) -> dict[str, Any]:
    selection = asdict(version.choice)
    for role in ("corpora", *SUPPORTING_ROLES):
        selection[role] = [imported.corpora[id].pk for id in selection[role]]
    return selection


def _store_snapshot(bundled: BundledSnapshot, imported: ImportedObjects) -> Snapshot:
    entries = []
    for id, metadata in bundled.entries.items():
        text = imported.texts[id]
        expected = metadata.digest, metadata.words, metadata.counts_only
        if (text.digest, text.words, text.counts_only) != expected:
            raise ValueError(f"{metadata.name} is not the text that the experiment used")
        for part in metadata.parts:
            offsets = [0, *(offset for span in part.spans for offset in span)]
            if not part.spans or offsets != sorted(offsets):
                raise ValueError(f"the spans of {metadata.name}: {part.label} are not in order")
        fields = metadata.model_dump(mode="json", exclude_defaults=True)
        entries.append(Entry(text.work_id, text.pk, fields))
    return create_snapshot(entries, bundled.rule)


def _read_result(
    run: BundledRun, version: ExperimentVersion, imported: ImportedObjects, reader: ArchiveReader
) -> Result:
    entries = [
        replace(entry, metadata=entry.metadata | {"parts": []})
        for snapshot in version.get_snapshots().values()
        for entry in load_snapshot_entries(snapshot)
    ]
    texts = {text.work: text for text in build_texts(entries)}
    tables = {name: _read_table(table, imported, reader) for name, table in run.tables.items()}
    if missing := {layer.table for chart in run.charts for layer in chart.layers} - tables.keys():
        raise KeyError(missing.pop())
    if run.preset:
        find_method("attribute", run.preset[0]).parameters.parse_values(run.preset[1])
    findings = []
    for finding in run.findings:
        text = texts[imported.works[finding.work].pk]
        text = replace(text, file=finding.file or text.file)
        findings.append(Finding(text, **finding.model_dump(exclude={"work", "file"})))
    return Result(
        run.summary,
        findings,
        run.metrics,
        tables,
        run.charts,
        list(dict.fromkeys([*run.warnings, UNVERIFIED_WARNING])),
        {name: reader.read_part(part).decode() for name, part in run.files.items()},
        run.preset,
    )


def _read_table(bundled: BundledTable, imported: ImportedObjects, reader: ArchiveReader) -> Table:
    column_count = len(bundled.columns)
    cells: Any
    if isinstance(bundled.cells, Array):
        cells = read_array(bundled.cells, reader).reshape(-1, column_count)
    else:
        cells = [list(row) for row in reader.read_json(bundled.cells)]
        if any(len(row) != column_count or {list, dict} & set(map(type, row)) for row in cells):
            raise ValueError(f"the rows of {bundled.title} do not match its columns")
    if bundled.index is not None and len(bundled.index) != len(cells):
        raise ValueError(f"the rows of {bundled.title} do not match its index")
    if "work" in bundled.columns and bundled.index is None:  # in a matrix, it is the word "work"
        work_index = bundled.columns.index("work")
        if isinstance(cells, np.ndarray):
            cells = cells.astype(np.promote_types(cells.dtype, np.int64))
        for row in cells:
            if row[work_index] is not None:
                row[work_index] = imported.works[row[work_index]].pk
    return Table(data=cells, **bundled.model_dump(exclude={"cells"}))


def _finish_run(run: Run, bundled: BundledRun, result: Result, user: User | None) -> None:
    Run.objects.filter(pk=run.pk).update(
        status=Run.Status.FINISHED, progress=1, ended=bundled.ended, **store_result(run, result)
    )
    for note in bundled.notes:
        run.notes.create(text=note, created_by=user)
    Tag.objects.bulk_create(Tag(run=run, name=name) for name in sorted(bundled.tags))
