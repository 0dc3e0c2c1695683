"""Export works as texts and a metadata.csv that reimport unchanged, and serve downloads."""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import FileResponse

from corpus.database import iter_batches
from corpus.files import create_output_directory
from corpus.models import StoredText, Work
from corpus.serializers import prefetch_for_listing
from corpus.text.dates import parse_date
from corpus.text.errors import format_count, format_list
from corpus.text.ingest.tables import write_metadata_table
from corpus.text.metadata import Claim, Description
from corpus.text.readers import READERS

# Name parts that some file system rejects, or that make an import skip the file.
_UNSAFE_NAME_PATTERN = re.compile(
    r'[\x00-\x1f<>:"\\|?*]|^[.~ ]|[. ~]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))', re.I
)
_MAX_NAME_BYTES = 200


def create_attachment_response(content: bytes, name: str) -> FileResponse:
    """Return `content` as an attachment, so that a browser never renders uploaded HTML."""
    return FileResponse(io.BytesIO(content), as_attachment=True, filename=" ".join(name.split()))


def create_file_response(write: Callable[[IO[bytes]], None], name: str) -> FileResponse:
    """Return the output of `write` through a temporary file, since it may exceed memory."""
    file = TemporaryFile(dir=settings.HOME)  # noqa: SIM115 (the response closes it)
    write(file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=name)


def create_original_response(stored: StoredText) -> FileResponse:
    name = stored.version.reader.get("file") or stored.version.work.file
    response = create_attachment_response(stored.get_original_bytes(), name)
    response["Content-Type"] = "application/octet-stream"
    return response


def export_directory(works: QuerySet[Work], output_directory: Path) -> dict[str, Any]:
    """Write `works` to a new or empty directory. The caller checks that they are readable."""
    with create_output_directory(output_directory) as directory:
        for name, data in _iter_files(works):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(data)
    return {
        "folder": str(output_directory),
        "works": _filter_with_text(works).count(),
        "warnings": _list_warnings(works),
    }


def export_zip(works: QuerySet[Work], file: IO[bytes]) -> None:
    """Write `works` to `file` as a zip archive. The caller checks that they are readable."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in _iter_files(works):
            archive.writestr(name, data)


def describe_work(work: Work) -> Description:
    return Description(
        work.title,
        tuple(
            Claim(claim.author.name, claim.status, claim.source)
            for claim in work.attributions.all()
        ),
        work.status,
        parse_date(work.composed),
        parse_date(work.published),
        work.genre.name if work.genre else "",
        work.language,
        work.group,
        work.extra,
    )


def _filter_with_text(works: QuerySet[Work]) -> QuerySet[Work]:
    return works.filter(text__counts_only=False, text__stored_text__isnull=False)


def _list_warnings(works: QuerySet[Work]) -> list[str]:
    omitted_works = works.exclude(pk__in=_filter_with_text(works).values("pk"))
    paths = omitted_works.values_list("path", flat=True)
    warning = (
        f"Left out {format_count(len(paths), 'work')} without running text "
        f"(purged, or from a frequency table): {format_list(paths)}."
    )
    return [warning] if paths else []


def assign_export_names(works: QuerySet[Work]) -> Iterator[tuple[str, Work]]:
    """Yield each work that has running text, with its unique path in an export."""
    queryset = (
        prefetch_for_listing(_filter_with_text(works))
        .defer("profile", "imported")
        .order_by("path", "pk")
    )
    used_names = set[str]()
    for work in queryset.iterator(2000):
        # Clean text needs no reader's options, but only CoNLL-U itself carries its annotation.
        suffix = ".conllu" if work.text.reader.get("format") == "CoNLL-U" else ".txt"
        yield find_unused_name(work.path, suffix, used_names), work


def _iter_files(works: QuerySet[Work]) -> Iterator[tuple[str, bytes]]:
    rows, names = [], {}
    for name, work in assign_export_names(works):
        names[work.text_id] = name
        rows.append((name, describe_work(work)))
    for version_ids in iter_batches(list(names), 50):  # a row may hold a novel
        for stored in StoredText.objects.filter(pk__in=version_ids):
            name = names[stored.pk]
            is_plain_text = name.endswith(".txt")
            yield (
                name,
                stored.get_clean_text().encode() if is_plain_text else stored.get_original_bytes(),
            )
    if warnings := _list_warnings(works):
        yield "README", "\n".join(warnings).encode()
    # The byte-order mark makes Excel read it as UTF-8.
    yield "metadata.csv", write_metadata_table(rows).encode("utf-8-sig")


def find_unused_name(path: str, suffix: str, used_names: set[str]) -> str:
    """Return the safe name closest to `path` that is not in `used_names`, and add it to them."""
    *directories, name = path.split("/")
    stem, extension = posixpath.splitext(name)
    if extension.lower() not in READERS:
        stem = name
    # A table's rows have paths below the table's, but a directory must not be named like a file.
    directories = [
        re.sub(r"\.(?=txt$|conllu$|csv$|tsv$|xlsx$)", "_", part, flags=re.I) for part in directories
    ]
    parts = [
        part.encode()[:_MAX_NAME_BYTES].decode(errors="ignore") for part in (*directories, stem)
    ]
    base = "/".join(_UNSAFE_NAME_PATTERN.sub("_", part) or "_" for part in parts)
    name, counter = base + suffix, 1
    while name.casefold() in used_names:
        counter += 1
        name = f"{base}_{counter}{suffix}"
    used_names.add(name.casefold())
    return name
