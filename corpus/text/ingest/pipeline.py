"""List the sources of an import, join them to their metadata and read them into records."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from corpus.text.errors import InputError, format_count, format_list, prefix_errors
from corpus.text.grouping import group_by
from corpus.text.ingest.directories import describe_from_directories
from corpus.text.ingest.files import (
    METADATA_NAMES,
    InputFile,
    check_size,
    create_input_file,
    list_files,
)
from corpus.text.ingest.sheets import TABLE_SUFFIXES, Sheet, read_sheet
from corpus.text.ingest.sources import ProblemSource, Source, list_empty_rows
from corpus.text.ingest.tables import has_export_columns, match_rows
from corpus.text.metadata import (
    EMPTY_DESCRIPTION,
    Description,
    ImportOptions,
    describe_from_name,
    parse_language_code,
)
from corpus.text.packed import ImportRecord
from corpus.text.readers import READERS, stylo

_DOCUMENTATION_FILE = re.compile(r"(readme|licen[cs]e|copying|changelog)(\.\w+)?", re.IGNORECASE)


@dataclass(frozen=True)
class SourceListing:
    sources: list[Source | ProblemSource] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Table:
    """A metadata table, and the files that it may describe."""

    sheet: Sheet
    files: list[InputFile]
    directory: str = ""
    is_partial: bool = False  # it also describes files that are not being imported


def list_sources(paths: Sequence[Path], options: ImportOptions) -> SourceListing:
    """List the files under `paths` and join them to their metadata, without reading any text."""
    options = replace(options, language=parse_language_code(options.language))
    listing = SourceListing()
    files = list_files(paths)
    if len(paths) == 1 and not options.metadata and _has_pan_problems(files):
        return SourceListing([ProblemSource(paths[0], sum(file.size for file in files))])
    if options.metadata:
        metadata_file = create_input_file(options.metadata)
        files = [
            file
            for file in files
            if (file.name, file.size) != (metadata_file.name, metadata_file.size)
        ]
    files = _exclude_stylo_output(files, listing.warnings)
    texts = [file for file in files if not _is_table(file)]
    tables = _classify_tables(files, texts, options, listing)
    if options.metadata:
        tables = [_Table(_load_sheet(metadata_file, options), texts)]
    else:
        tables = _find_sibling_tables(texts, tables, options) + tables
    descriptions = _describe_files(tables, options, listing.warnings)
    by_directory = describe_from_directories(
        [file for file in texts if file.path not in descriptions and _is_text_file(file)],
        listing.warnings,
    )

    exported = {
        file.path for table in tables if has_export_columns(table.sheet) for file in table.files
    }
    used_paths = {file.path for file in files}
    unlisted, skipped = [], []
    for file in texts:
        row, fallback = descriptions.get(file.path) or (
            None,
            by_directory.get(file.path) or describe_from_name(file.stem),
        )
        if row is None and not file.is_explicit and not _is_text_file(file):
            skipped.append(file.path)
            continue
        check_size(file.path, file.size)
        if row is None and file.path in descriptions:
            unlisted.append(file.path)
        fallback = replace(fallback, extra=_get_stylo_set(file, is_listed=row is not None))
        is_exported = row is not None and file.path in exported
        # stylo's `corpus` directory gives the same paths whether it or its parent is imported.
        if (short_path := file.path.removeprefix("corpus/")) not in used_paths:
            file = replace(file, path=short_path)
        listing.sources.append(
            Source(file, options, row or EMPTY_DESCRIPTION, fallback, None, is_exported)
        )
    if skipped:
        listing.warnings.append(
            f"Passed over as not texts, or in no format that can be read: {format_list(skipped)}."
        )
    if unlisted:
        listing.warnings.append(
            f"The metadata has no row for {format_count(len(unlisted), 'file')}: "
            f"{format_list(unlisted)}."
        )
    if not listing.sources:
        raise InputError(
            f"There are no texts in {format_list(path.name for path in paths)}. "
            + "".join(f"{warning} " for warning in listing.warnings)
            + "Give a directory, a zip, files such as .txt, or a table with a column called text.",
            code="no_input_files",
        )
    return listing


def _has_pan_problems(files: list[InputFile]) -> bool:
    names = {file.name.lower() for file in files}
    is_pan = "pairs.jsonl" in names or {"known01.txt", "unknown.txt"} <= names
    return is_pan and names.isdisjoint(METADATA_NAMES)


def _is_text_file(file: InputFile) -> bool:
    return file.suffix in READERS and not _DOCUMENTATION_FILE.fullmatch(file.name)


def _get_stylo_set(file: InputFile, is_listed: bool) -> dict[str, str]:
    directory = file.location.parent.name
    # "corpus" is a common directory name: with a metadata table, it is not a stylo set.
    return {"set": directory} if directory in stylo.SETS[is_listed:] else {}


def _exclude_stylo_output(files: list[InputFile], warnings: list[str]) -> list[InputFile]:
    """Exclude the results that stylo writes next to its input directories."""
    set_parents = {
        parent
        for parent, _, directory in (file.directory.rpartition("/") for file in files)
        if directory in stylo.SETS
    }
    output_directories = set_parents | {
        file.directory
        for file in files
        if file.name == "stylo_config.txt" or stylo.FREQUENCIES.fullmatch(file.name)
    }
    output = {
        file.path
        for file in files
        if (file.directory in output_directories and stylo.OUTPUT.fullmatch(file.name))
        or (file.directory in set_parents and stylo.FREQUENCIES.fullmatch(file.name))
    }
    if output:
        warnings.append(
            f"Passed over as stylo's settings or results: {format_list(sorted(output))}."
        )
    return [file for file in files if file.path not in output]


def _load_sheet(file: InputFile, options: ImportOptions) -> Sheet:
    check_size(file.path, file.size)
    with prefix_errors(file.path):
        data = file.load()
    # options.encoding applies to texts, so not to a table that has only metadata.
    sheet = read_sheet(file.path, data, options.columns)
    if options.encoding and "text" in sheet.columns:
        return read_sheet(file.path, data, options.columns, options.encoding)
    return sheet


def _is_table(file: InputFile) -> bool:
    return file.suffix in TABLE_SUFFIXES or file.is_metadata


def _find_covered_files(table: InputFile, texts: list[InputFile]) -> list[InputFile]:
    """Return the `texts` under the directory of `table`. An explicit table may be elsewhere."""
    directory = table.location.parent.parts
    covered_files = [text for text in texts if text.location.parts[: len(directory)] == directory]
    return covered_files or (texts if table.is_explicit else [])


def _classify_tables(
    files: list[InputFile], texts: list[InputFile], options: ImportOptions, listing: SourceListing
) -> list[_Table]:
    """Return the metadata tables, outermost first, and add tables of texts to `listing`."""
    metadata_directories = {file.location.parent for file in files if file.is_metadata}
    tables = []
    for file in filter(_is_table, files):
        is_metadata = file.is_metadata
        is_candidate = not options.metadata and file.location.parent not in metadata_directories
        if is_metadata and options.metadata:
            continue
        try:
            sheet = _load_sheet(file, options)
        except InputError as error:
            if is_metadata or file.is_explicit or is_candidate:
                raise
            listing.warnings.append(f"Passed over {error}")
            continue
        covered_files = _find_covered_files(file, texts)
        if "text" in sheet.columns and not (is_metadata and covered_files):
            listing.sources.append(Source(file, options, sheet=sheet))
            if options.skip_bad and (empty_rows := list_empty_rows(sheet)):
                listing.warnings.append(
                    f"Passed over {format_count(len(empty_rows), 'row')} of {file.path} "
                    f"with no words: {format_list(empty_rows)}."
                )
        elif is_metadata or (
            is_candidate and covered_files and "file" in sheet.columns and len(sheet.columns) > 1
        ):
            tables.append(_Table(sheet, covered_files, file.directory))
        else:
            listing.warnings.append(
                f"Passed over {file.path}: it has no column called text, and is not the "
                f"metadata of these files. Its columns are {format_list(sheet.headings)}."
            )
    return sorted(tables, key=lambda table: len(table.directory))


def _find_sibling_tables(
    texts: list[InputFile], tables: list[_Table], options: ImportOptions
) -> list[_Table]:
    """Return the metadata tables in the directories of explicitly passed files."""
    covered = {file.path for table in tables for file in table.files}
    uncovered = (file for file in texts if file.is_explicit and file.path not in covered)
    files_by_directory = group_by(uncovered, lambda file: file.location.parent)
    return [
        _Table(
            _load_sheet(create_input_file(location), options),
            covered_files,
            covered_files[0].directory,
            is_partial=True,
        )
        for directory, covered_files in files_by_directory.items()
        for name in METADATA_NAMES
        if (location := directory / name).is_file()
    ]


def _describe_files(
    tables: list[_Table], options: ImportOptions, warnings: list[str]
) -> dict[str, tuple[Description | None, Description]]:
    """Map each path that `tables` cover to its row, if any, and its file name's metadata."""
    descriptions: dict[str, tuple[Description | None, Description]] = {}
    for table in tables:
        sheet = table.sheet
        matches = match_rows(sheet, (file.path for file in table.files), table.directory)
        if matches.missing and not table.is_partial:
            message = f"{sheet.name} names files that are not here: {format_list(matches.missing)}."
            if not options.skip_bad:
                raise InputError(
                    f"{message} Correct or delete those rows, or skip them with --skip-bad.",
                    code="unknown_file",
                )
            warnings.append(message)
        names = {file.path: describe_from_name(file.stem) for file in table.files}
        has_author_names = _names_contain_authors(matches.descriptions, names)
        for file in table.files:
            row, name = matches.descriptions.get(file.path), names[file.path]
            previous_row = descriptions.get(file.path, (None,))[0]
            if row and previous_row and row != previous_row:
                raise InputError(
                    f"{sheet.name} and another table describe {file.path} differently. "
                    "Remove one, or name the table to use.",
                    code="conflicting_input",
                )
            # A blank cell overrides the file name, which applies only to absent columns.
            if "author" in sheet.columns and (row or not has_author_names):
                name = replace(
                    EMPTY_DESCRIPTION, title=file.stem.replace("_", " "), composed=name.composed
                )
            if sheet.columns & {"date", "published"} and (row or not has_author_names):
                name = replace(name, composed=None)
            if previous_row is None:
                descriptions[file.path] = row, name
    return descriptions


def _names_contain_authors(rows: dict[str, Description], names: dict[str, Description]) -> bool:
    """Return whether most listed file names start with their author, unlike `letter_12.txt`."""
    is_match = [
        any(claim.author.lower() in row.claims[0].author.lower() for claim in names[path].claims)
        for path, row in rows.items()
        if row.claims
    ]
    return 2 * sum(is_match) > len(is_match)


def read_sources(sources: Sequence[Source | ProblemSource]) -> list[list[ImportRecord] | str]:
    """Return the records of each source, or its error message."""
    results: list[list[ImportRecord] | str] = []
    for source in sources:
        try:
            results.append([ImportRecord.from_decoded(decoded) for decoded in source.read()])
        except InputError as error:
            results.append(str(error))
    return results
