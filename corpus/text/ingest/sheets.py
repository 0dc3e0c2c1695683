"""Read CSV, TSV, xlsx and JSON Lines tables, and identify their columns by heading."""

import csv
import datetime
import io
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any

lazy import openpyxl
lazy from openpyxl.utils.cell import range_boundaries
lazy from openpyxl.utils.datetime import from_excel

from corpus.text.errors import InputError, format_list, prefix_errors, validate_characters
from corpus.text.readers.base import (
    MAX_FILE_BYTES,
    clean_text,
    decode_bytes,
    open_archive,
    read_archive_member,
)
from corpus.text.words import normalise_text

# Each column's canonical name and its alternative headings, in order of preference.
_SYNONYMS = {
    "file": "filename, file path, path, fichier, nom fichier, nom du fichier, datei, dateiname, "
    "archivo, idno, id, doc id, text id, document",
    "text": "full text, content, body, texte, texto",
    "author": "authors, author(s), author name, writer, creator, auteur, autor, autore, "
    "verfasser, author short",
    "title": "titre, titel, titulo, titolo, title main, title short",
    "date": "composed, written, composition date, date composed, date written, year written, "
    "year, annee, jahr, datum, fecha, ano, anno, annee fin ecriture",
    "published": "publication date, publication year, date published, year published, pub date, "
    "pub year, year of publication, first edition, year first edition, first published, 1st publ",
    "genre": "gattung, genero, genere",
    "language": "lang, langue, sprache, idioma, lingua",
    "status": "authorship",
    "group": "",
    "attributions": "",
}
EXTRA_PREFIX = "extra:"  # marks a user-defined column, even if its name is reserved


@lru_cache(maxsize=1024)
def _normalise_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", heading).lower())


_KEYS_BY_COLUMN = {
    column: [_normalise_heading(name) for name in (column, *synonyms.split(",")) if name]
    for column, synonyms in _SYNONYMS.items()
}


def is_reserved(heading: str) -> bool:
    return any(_normalise_heading(heading) in names for names in _KEYS_BY_COLUMN.values())


def validate_column_mapping(mapping: Mapping[str, str]) -> dict[str, str]:
    """Return `mapping` (column name to heading) with canonical column names."""
    canonical = {
        "date" if column == "composed" else column: heading for column, heading in mapping.items()
    }
    if unknown := set(canonical) - set(_KEYS_BY_COLUMN):
        raise InputError(
            f"There is no column {format_list(sorted(unknown))} to map to. "
            f"Use {format_list(_KEYS_BY_COLUMN)}.",
            code="unknown_column",
        )
    return canonical


def find_columns(headings: Sequence[str], mapping: Mapping[str, str]) -> dict[str, list[int]]:
    """Return the indices of each recognised column: several if its heading is repeated."""
    keys = [_normalise_heading(heading[:200]) for heading in headings]  # a cell may be a whole text
    mapped_keys = {_normalise_heading(heading) for heading in mapping.values()}
    indices = {}
    for column, names in _KEYS_BY_COLUMN.items():
        candidates = (
            [_normalise_heading(mapping[column])]
            if column in mapping
            else [key for key in names if key not in mapped_keys]
        )
        if name := next((name for name in candidates if name in keys), None):
            indices[column] = [index for index, key in enumerate(keys) if key == name]
    return indices


_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", *_JSON_LINES_SUFFIXES)
_MAX_JSON_KEYS = 1000
# How R and others write a missing value.
_MISSING = ("NA", "N/A", "n/a", "#N/A", "n.av.", "NaN", "NULL")
_FORMULA_ERRORS = ("#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
_NEEDS_ESCAPE = re.compile(
    rf"'*([-=+@\t\r]|({'|'.join(map(re.escape, _MISSING + _FORMULA_ERRORS))})$)"
)
_MAX_TITLE_ROWS = 30
# Built-in date formats of East Asian and Thai Excel, which openpyxl takes for plain numbers.
_ASIAN_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}

Grid = list[list[str]]


@dataclass(frozen=True)
class Row:
    number: int  # 1-based, as in a spreadsheet
    cells: dict[str, str]  # by canonical column name
    extra: dict[str, str]
    worksheet: str = ""  # the worksheet's title, if the table has several

    @property
    def label(self) -> str:
        return f"row {self.number}" + (f" of {self.worksheet}" if self.worksheet else "")


@dataclass(frozen=True)
class Sheet:
    name: str
    headings: list[str]
    columns: frozenset[str]  # canonical names of the recognised columns
    rows: list[Row]
    encoding: str


def escape_cell(cell: str) -> str:
    """Escape a `cell` that resembles a formula or a missing value. `read_sheet` reverses this."""
    return f"'{cell}" if _NEEDS_ESCAPE.match(cell) else cell


def read_sheet(name: str, data: bytes, mapping: Mapping[str, str], encoding: str = "") -> Sheet:
    mapping = validate_column_mapping(mapping)
    with prefix_errors(name):
        if data.startswith(b"PK\3\4"):
            return _merge_worksheets(name, dict(_read_worksheets(data)), mapping)
        text, encoding = decode_bytes(data, encoding)
        if name.lower().endswith(_JSON_LINES_SUFFIXES):
            return _build_sheet(name, _read_json_lines(text), mapping, encoding, first_number=0)
        return _build_sheet(name, _read_delimited(text, mapping), mapping, encoding)


def _merge_worksheets(name: str, grids: dict[str, Grid], mapping: Mapping[str, str]) -> Sheet:
    """Read the worksheet with the most recognised columns, and all others with the same ones."""
    columns = {
        title: set(find_columns(grid[_find_heading_row(grid, mapping)[0]], mapping))
        for title, grid in grids.items()
        if any(map(any, grid))
    }
    main_columns = max(columns.values(), key=len, default=set())
    titles = [title for title in columns if columns[title] == main_columns]
    if len(titles) < 2 or not main_columns & {"file", "text"}:
        return _build_sheet(name, grids[titles[0]] if titles else [], mapping, "")
    rows = []
    for title in titles:
        with prefix_errors(title):
            sheet = _build_sheet(name, grids[title], mapping, "")
        rows += [replace(row, worksheet=title) for row in sheet.rows]
    return replace(sheet, rows=rows)


def _read_json_lines(text: str) -> Grid:
    """Return a row of the objects' keys, followed by a row for each line."""
    records = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        try:
            record = json.loads(line) if line.strip() else {}
        except ValueError, RecursionError:
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f'line {number} is not a JSON object. Write one on each line: {{"text": "…"}}.',
                code="invalid_table",
            )
        cells = {key: _format_json_value(value) for key, value in record.items()}
        validate_characters(cells, f"line {number}")
        records.append(cells)
    keys = list(dict.fromkeys(key for record in records for key in record))
    if len(keys) > _MAX_JSON_KEYS:
        raise InputError(
            f"the objects have {len(keys):,} different keys, more than the {_MAX_JSON_KEYS:,} "
            "allowed. Remove those that are not metadata.",
            code="limit_exceeded",
        )
    return [keys, *([record.get(key, "") for key in keys] if record else [] for record in records)]


def _format_json_value(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "; ".join(value)
    elif isinstance(value, list | dict | bool):
        value = json.dumps(value, ensure_ascii=False)
    return _format_cell(value)


def _find_heading_row(grid: Grid, mapping: Mapping[str, str]) -> tuple[int, int]:
    """Return the index of the row with the most recognised headings, and their count."""
    column_counts = [len(find_columns(row, mapping)) for row in grid[:_MAX_TITLE_ROWS]] or [0]
    if not max(column_counts):
        return next((index for index, row in enumerate(grid) if any(row)), 0), 0
    return column_counts.index(max(column_counts)), max(column_counts)


def _read_delimited(text: str, mapping: Mapping[str, str]) -> Grid:
    csv.field_size_limit(MAX_FILE_BYTES)
    text = re.sub(r"\r\n?", "\n", text).removeprefix("\ufeff").replace("\0", "")

    def score_separator(separator: str) -> tuple[int, int]:
        sample = csv.reader(io.StringIO(text[:50_000]), delimiter=separator, skipinitialspace=True)
        grid = list(islice(sample, _MAX_TITLE_ROWS)) or [[]]
        heading_index, column_count = _find_heading_row(grid, mapping)
        return column_count, len(grid[heading_index])

    separator = max(",;\t|", key=score_separator)
    # Tab-separated files are often written with no quoting at all, so a stray quote is text.
    is_quoted = separator != "\t" or not re.search(r'(?m)(^|\t)"[^"\t\n]*"[^"\t\n]', text)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
    )
    grid: Grid = []
    try:
        for row in reader:
            grid.append(row)
    except csv.Error as error:
        raise InputError(
            f"row {len(grid) + 1} has a quotation mark out of place ({error}). "
            "Correct it, or save the table again from a spreadsheet.",
            code="invalid_table",
        ) from None
    return grid


def _read_worksheets(data: bytes) -> Iterator[tuple[str, Grid]]:
    archive = open_archive(data)
    try:
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()
                grid = [
                    [_format_cell(_get_cell_value(cell, workbook)) for cell in row]
                    for row in sheet.rows
                ]
                # openpyxl does not read merged ranges in read-only mode.
                _fill_merged_cells(grid, read_archive_member(archive, sheet._worksheet_path))
                yield sheet.title, grid
    except Exception as error:  # openpyxl has no exception class for damaged files
        raise InputError(
            f"not a readable workbook ({error}). Save it as xlsx or CSV.", code="invalid_file"
        ) from None


def _fill_merged_cells(grid: Grid, worksheet_xml: bytes) -> None:
    """Copy the value of each merged range down its first column."""
    for reference in re.findall(rb"""<(?:\w+:)?mergeCell\s+ref=["']([\w:]+)""", worksheet_xml):
        column, first_row, _, last_row = range_boundaries(reference.decode())
        rows = grid[first_row - 1 : last_row]
        for row in rows:
            row += [""] * (column - len(row))
            row[column - 1] = rows[0][column - 1]


def _get_cell_value(cell: Any, workbook: Any) -> object:
    if isinstance(cell.value, int | float) and cell.style_array.numFmtId in _ASIAN_DATE_FORMATS:
        return from_excel(cell.value, workbook.epoch)
    return cell.value


def _format_cell(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _unescape_cell(text: str) -> str:
    text = normalise_text(text).strip()
    return text[1:] if text.startswith("'") and _NEEDS_ESCAPE.match(text) else text


def _build_sheet(
    name: str, grid: Grid, mapping: Mapping[str, str], encoding: str, first_number: int = 1
) -> Sheet:
    """Build a Sheet from `grid`, whose first row has the number `first_number`."""
    if not any(map(any, grid)):
        raise InputError("the table is empty. Fill it in or remove it.", code="empty_table")
    heading_index, _ = _find_heading_row(grid, mapping)
    headings = [_unescape_cell(heading) for heading in grid[heading_index]]
    columns = find_columns(headings, mapping)
    if missing := [heading for column, heading in mapping.items() if column not in columns]:
        raise InputError(
            f"no column is called {format_list(missing)}. Choose from {format_list(headings)}.",
            code="unknown_column",
        )
    if duplicates := [headings[indices[0]] for indices in columns.values() if len(indices) > 1]:
        raise InputError(
            f"two columns are called {format_list(duplicates)}. Rename one of them.",
            code="duplicate_column",
        )
    column_by_index = {indices[0]: column for column, indices in columns.items()}
    extra_by_index = {
        index: heading.removeprefix(EXTRA_PREFIX)
        if heading.startswith(EXTRA_PREFIX)
        else heading.lower()
        for index, heading in enumerate(headings)
        if heading and index not in column_by_index
    }
    rows = []
    for number, line in enumerate(grid[heading_index + 1 :], heading_index + first_number + 1):
        cells = {index: cell for index, cell in enumerate(map(_unescape_cell, line)) if cell}
        if not cells or line == grid[heading_index]:
            continue
        if max(cells) >= len(headings) and columns.keys() & {"file", "text"}:
            raise InputError(
                f"row {number} has more cells than the {len(headings)} headings. "
                "Put quotation marks around a cell that contains the separator.",
                code="extra_cells",
            )
        for index in column_by_index.keys() & cells.keys():
            if line[index].strip() in _FORMULA_ERRORS:
                raise InputError(
                    f"row {number} has the formula error {cells[index]} under {headings[index]}. "
                    "Replace it with the value.",
                    code="formula_error",
                )
            if column_by_index[index] == "text":
                cells[index] = _unescape_cell(clean_text(line[index]))
        values = {
            column: cells[index] if index in cells and line[index].strip() not in _MISSING else ""
            for index, column in column_by_index.items()
        }
        extra = {
            heading: cells[index] for index, heading in extra_by_index.items() if index in cells
        }
        rows.append(Row(number, values, extra))
    return Sheet(name, headings, frozenset(columns), rows, encoding)
