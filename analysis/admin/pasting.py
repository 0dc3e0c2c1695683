"""Import of a text that is pasted or dropped into the question form."""

from dataclasses import replace
from pathlib import PurePath

from django.core.files.uploadedfile import UploadedFile
from django.utils.text import slugify

from accounts.models import User
from analysis.experiments import WorkSelection
from corpus.imports.service import ImportBatch, store_batch
from corpus.imports.uploads import Upload
from corpus.text.document import compute_digest
from corpus.text.errors import InputError
from corpus.text.ingest.files import check_size
from corpus.text.metadata import ImportOptions


def read_pasted_text(text: str, file: UploadedFile | None, user: User) -> ImportBatch:
    """Read `file`, or else `text`, as one anonymous work."""
    if file:
        check_size(file.name, file.size)
    path, data = (PurePath(file.name), file.read()) if file else (PurePath("a.txt"), text.encode())
    title = path.stem if file else " ".join(text.split()[:6])[:60] + "…"
    # The digest distinguishes the file name from those of other works and other users' copies.
    digest = compute_digest(f"{user.pk} ".encode() + data)[:8]
    name = f"{slugify(title, allow_unicode=True)[:40] or 'text'}-{digest}{path.suffix}"
    upload = Upload.begin(user)
    try:
        with upload.create_file("files", name) as stream:
            stream.write(data)
        batch = upload.read(ImportOptions(encoding="" if file else "utf-8"))
    finally:
        upload.discard()
    if len(batch.records) != 1:
        raise InputError(
            f"{path} contains {len(batch.records):,} texts, not one. Import it with “Add texts”.",
            code="invalid_value",
        )
    batch.records[0].metadata.update(title=title, status="anonymous", claims=[])
    return batch


def store_pasted_text(batch: ImportBatch, selection: WorkSelection, user: User) -> WorkSelection:
    """Return `selection` with the work of `batch` questioned.

    The work gets its own private corpus, so that it changes no shared corpus or later question.
    """
    file = PurePath(batch.records[0].path)
    corpus_id = store_batch(batch, f"Pasted: {file.stem}", user)["corpus_id"]
    assert corpus_id is not None
    return replace(
        selection,
        corpora=list(dict.fromkeys([*selection.corpora, corpus_id])),
        questioned=list(dict.fromkeys([*selection.questioned, file.name])),
    )
