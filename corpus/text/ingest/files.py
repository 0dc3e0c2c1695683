"""List the files of an import from directories, zip archives and single paths."""

import io
import os
import posixpath
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from corpus.text.errors import InputError, format_list, prefix_errors
from corpus.text.readers.base import (
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_IMPORT_BYTES,
    open_zip,
    read_archive_member,
)
from corpus.text.readers.stylo import SETS

_IGNORED_NAMES = ("__MACOSX", "Thumbs.db", "desktop.ini", "__pycache__", "Icon\r")
_METADATA_FILE_ALLOWANCE = 100
_ZIP_DOCUMENT_SUFFIXES = (".docx", ".epub", ".odt", ".xlsx")
METADATA_NAMES = [f"metadata.{kind}" for kind in ("csv", "tsv", "xlsx", "txt", "xls", "ods")]


@dataclass(frozen=True)
class InputFile:
    path: str  # relative to the imported directory or archive, with forward slashes
    size: int
    load: Callable[[], bytes]
    location: Path  # an archive counts as a directory
    root_name: str = ""  # the name of the directory or archive that `path` is relative to
    is_explicit: bool = False  # the user passed this file itself

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def directory(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.path)[1].lower()

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.name)[0]

    @property
    def is_metadata(self) -> bool:
        """Whether this is a metadata table. Unsupported formats count, so as to be rejected."""
        return self.name.lower() in METADATA_NAMES


def list_files(paths: Sequence[Path]) -> list[InputFile]:
    """Return the files under `paths`, with unique paths. Fail as soon as a limit is exceeded."""
    locations = list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths))  # noqa: PTH100
    directories = {location for location in locations if location.is_dir()}
    files, total_bytes = [], 0
    for location in locations:
        if directories.intersection(location.parents):
            continue
        for file in _iter_files(location):
            files.append(file)
            total_bytes += file.size
            _check_totals(len(files), total_bytes)
    for file in files:
        if file.suffix in _ZIP_DOCUMENT_SUFFIXES and file.size <= MAX_FILE_BYTES:
            total_bytes += _get_unpacked_size(file) - file.size
            _check_totals(len(files), total_bytes)
    return sorted(_disambiguate_paths(files), key=lambda file: file.path)


def create_input_file(location: Path, path: str = "") -> InputFile:
    try:
        size = location.stat().st_size
    except OSError as error:
        raise InputError(
            f"{location} cannot be opened ({error.strerror}). Check the path.",
            code="unreadable_path",
        ) from None
    return InputFile(
        _normalise_path(path or location.name), size, partial(_read_file, location), location
    )


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name} has {size / 1e6:,.0f} MB, over the limit of "
            f"{MAX_FILE_BYTES / 1e6:,.0f} MB a file. Split it.",
            code="limit_exceeded",
        )


def _get_unpacked_size(file: InputFile) -> int:
    """Return the size that a zipped document declares, without decompressing its parts.

    A damaged or oversized document counts at its file size, since its reader will reject it.
    """
    with suppress(InputError):
        source = file.location if file.location.is_file() else io.BytesIO(file.load())
        with open_zip(source) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= MAX_FILE_BYTES:
            return size
    return file.size


def _check_totals(file_count: int, byte_count: int) -> None:
    if file_count > MAX_FILES + _METADATA_FILE_ALLOWANCE:
        raise InputError(
            f"The import is over the limit of {MAX_FILES:,} files. Import it in parts.",
            code="limit_exceeded",
        )
    if byte_count > MAX_IMPORT_BYTES:
        raise InputError(
            f"The import is over the limit of {MAX_IMPORT_BYTES / 1e9:g} GB "
            "after unpacking. Import it in parts.",
            code="limit_exceeded",
        )


def _read_file(location: Path) -> bytes:
    try:
        return location.read_bytes()
    except OSError as error:
        raise InputError(
            f"cannot be opened ({error.strerror}). Check its permissions.", code="unreadable_path"
        ) from None


def _normalise_path(path: str) -> str:
    """Return `path` in NFC, since macOS decomposes accents in file names."""
    return unicodedata.normalize("NFC", path.encode(errors="backslashreplace").decode())


def _is_ignored(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name in _IGNORED_NAMES


def _get_set_prefix(directory: str) -> str:
    """Return a stylo set's name as a prefix, so that its paths do not depend on the import root."""
    return f"{directory}/" if directory in SETS[1:] else ""


def _iter_files(location: Path) -> Iterator[InputFile]:
    if location.is_dir():
        for file in _walk_directory(location, _get_set_prefix(location.name), frozenset()):
            yield file if file.root_name else replace(file, root_name=location.name)
    elif location.suffix.lower() == ".zip" and location.is_file():
        yield from _iter_archive_files(location, "")
    else:
        file = create_input_file(location, _get_set_prefix(location.parent.name) + location.name)
        yield replace(file, root_name=location.parent.name, is_explicit=True)


def _walk_directory(
    directory: Path, prefix: str, ancestors: frozenset[Path]
) -> Iterator[InputFile]:
    if (resolved := directory.resolve()) in ancestors:  # a symlink cycle
        return
    try:
        entries = [entry for entry in os.scandir(directory) if not _is_ignored(entry.name)]
    except OSError as error:
        raise InputError(
            f"{directory} cannot be opened ({error.strerror}). Check it.", code="unreadable_path"
        ) from None
    for entry in entries:
        if entry.is_dir():
            yield from _walk_directory(
                directory / entry.name, f"{prefix}{entry.name}/", ancestors | {resolved}
            )
        elif entry.name.lower().endswith(".zip"):
            yield from _iter_archive_files(directory / entry.name, prefix)
        elif entry.is_file() or entry.is_symlink():
            yield create_input_file(directory / entry.name, prefix + entry.name)


def _iter_archive_files(location: Path, prefix: str) -> Iterator[InputFile]:
    """Yield an archive's files as if it were the directory that was zipped."""
    with prefix_errors(location.name):
        archive = open_zip(location)
    members = []
    for member in archive.infolist():
        name = _decode_member_name(member)
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if ".." in parts or name.startswith("/"):
            raise InputError(
                f"{location.name}: {name} points outside the archive. Zip the directory again.",
                code="invalid_path",
            )
        if parts and not name.endswith("/") and not any(map(_is_ignored, parts)):
            members.append((parts, member))
    top_directories = {parts[0] if len(parts) > 1 else "" for parts, _ in members}
    top_directory = top_directories.pop() if len(top_directories) == 1 else ""
    for parts, member in members:
        path = prefix + _get_set_prefix(top_directory) + "/".join(parts[bool(top_directory) :])
        load = partial(read_archive_member, archive, member.filename)
        root_name = _normalise_path(top_directory or location.stem)
        yield InputFile(
            _normalise_path(path), member.file_size, load, location.joinpath(*parts), root_name
        )


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & 0x800:  # macOS and Linux write UTF-8 without setting the flag
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _disambiguate_paths(files: list[InputFile]) -> list[InputFile]:
    """Prefix conflicting paths with the name of their directory or archive."""

    def find_duplicates() -> set[str]:
        path_counts = Counter(file.path for file in files if not file.is_metadata)
        return {path for path, count in path_counts.items() if count > 1}

    duplicates = find_duplicates()
    conflicting_roots = {file.root_name for file in files if file.path in duplicates}
    files = [
        replace(file, path=f"{file.root_name}/{file.path}")
        if file.root_name in conflicting_roots
        else file
        for file in files
    ]
    if duplicates := find_duplicates():
        raise InputError(
            f"Two files share the path {format_list(sorted(duplicates))}. "
            "Rename one, or import the directory that contains both.",
            code="duplicate_path",
        )
    return files
