"""Match a metadata table's rows to files, and convert between rows and descriptions."""

import csv
import datetime
import io
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from corpus.text.dates import Date, format_date, format_date_with_years, parse_date
from corpus.text.errors import InputError, format_list
from corpus.text.grouping import group_by
from corpus.text.ingest.sheets import EXTRA_PREFIX, Row, Sheet, escape_cell, is_reserved
from corpus.text.metadata import (
    UNSTATED,
    Claim,
    Description,
    parse_authorship,
    parse_language_code,
    remove_life_dates,
    split_names,
)

_STATUSES = ("known", "disputed", "joint", "anonymous")
_CLAIM_STATUSES = ("known", "disputed", "rejected")
_COLUMNS = ("file", "author", "title", "date", "published", "genre", "language", "status", "group")
_MAX_ERRORS = 12

_NUMBER = re.compile(r"-?\d{3,4}(?:\.0+)?")
_FULL_DATE = re.compile(
    r"\d+[-/.] ?\d+[-/.] ?\d+.*|\d\d?\w*\.?[ -]\w+\.?[ -]\d{4}|\w+\.? \d\d?,? \d{4}"
)
_EPOCH = datetime.date(1899, 12, 30)  # of serial dates
_CENTURY = 100
_MIN_MODERN_YEAR = 1500  # from this year, an institutional author may span centuries


def find_serial_dates(
    dates: Sequence[Date | None], authors: Sequence[str]
) -> dict[int, datetime.date]:
    """Return the index and calendar date of each of `dates` that is probably a serial date.

    A spreadsheet date without its format is a count of days since 1900, such as 1167 for a day in
    1903. Only the rest of its column can distinguish it from a year.
    """
    years = {
        index: date.earliest
        for index, date in enumerate(dates)
        if date and date.earliest is not None
    }
    wordings = {index: date.wording for index, date in enumerate(dates) if date}
    days = {
        index: _EPOCH + datetime.timedelta(float(wordings[index]))
        for index in years
        if _NUMBER.fullmatch(wordings[index])
    }
    serial_indices = []
    # In a column of full dates, the number is in range as a serial date but not as a year.
    full_date_years = [years[index] for index in years if _FULL_DATE.fullmatch(wordings[index])]
    if full_date_years and 2 * len(full_date_years) >= len(years):
        plausible_years = range(min(full_date_years) - _CENTURY, max(full_date_years) + _CENTURY)
        serial_indices += [
            index
            for index in days
            if days[index].year in plausible_years and years[index] not in plausible_years
        ]
    # As years, one author's numbers are more than a lifetime apart.
    for author, indices in group_by(days, authors.__getitem__).items():
        author_years = [years[index] for index in indices]
        if (
            author
            and max(author_years) - min(author_years) > _CENTURY
            and min(author_years) < _MIN_MODERN_YEAR
        ):
            serial_indices += indices
    return {index: days[index] for index in sorted(serial_indices)}


def _find_formatted_years(dates: Sequence[Date | None]) -> dict[int, int]:
    """Return the index and serial number of each of `dates` that is probably a formatted year.

    The year 1608, typed into a cell with a date format, is read as 26 May 1904.
    """
    numbers, years = {}, set()
    for index, date in enumerate(dates):
        if date and re.fullmatch(r"190[0-5]-\d\d-\d\d", date.wording):
            with suppress(ValueError):
                numbers[index] = (datetime.date.fromisoformat(date.wording) - _EPOCH).days
        elif date and date.earliest is not None:
            years.add(date.earliest)
    if any(abs(year - 1905) <= _CENTURY for year in years):
        return {}
    return {
        index: number
        for index, number in numbers.items()
        if any(abs(year - number) <= _CENTURY for year in years)
    }


@dataclass(frozen=True)
class Matches:
    descriptions: dict[str, Description]  # by path
    missing: list[str]  # descriptions of the rows that match no file


def match_rows(sheet: Sheet, paths: Iterable[str], directory: str = "") -> Matches:
    """Match each row to one of `paths`, by its path relative to `directory` or by a suffix."""
    if "file" not in sheet.columns:
        raise InputError(
            f"{sheet.name} has no column of file names, and rows are never matched by their order. "
            f"Add a column called file, or map one of these to it: "
            f"{format_list(sheet.headings, 30)}.",
            code="missing_column",
        )
    exact_paths, paths_by_suffix = set(paths), defaultdict(list)
    for path in sorted(exact_paths):
        for suffix in _list_path_suffixes(path):
            for key in {suffix, posixpath.splitext(suffix)[0]}:
                paths_by_suffix[key].append(path)

    def find_candidates(name: str) -> list[str]:
        if (path := posixpath.normpath(posixpath.join(directory, name))) in exact_paths:
            return [path]
        if candidates := paths_by_suffix.get(name.casefold()):
            return candidates
        # A row's path may have extra leading directories, but no different inner ones.
        return [
            path
            for path in paths_by_suffix.get(posixpath.basename(name).casefold(), [])
            if any(
                map(_list_path_suffixes(name).__contains__, _iter_relative_names(path, directory))
            )
        ]

    matches = Matches({}, [])
    for row, description in zip(sheet.rows, describe_rows(sheet), strict=True):
        name = row.cells["file"].replace("\\", "/").removeprefix("./")
        candidates = find_candidates(name)
        if not candidates:
            matches.missing.append(f"{name or 'a blank name'} ({row.label})")
        elif len(candidates) > 1:
            raise InputError(
                f"{sheet.name}, {row.label}: {name} could be any of "
                f"{format_list(candidates)}. Give its directory and extension.",
                code="ambiguous_name",
            )
        elif matches.descriptions.setdefault(candidates[0], description) != description:
            raise InputError(
                f"{sheet.name}, {row.label}: an earlier row describes {name} differently. "
                "Keep one row for each file, with several authors separated by “;”.",
                code="conflicting_input",
            )
    return matches


def _list_path_suffixes(path: str) -> list[str]:
    parts = path.casefold().split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _iter_relative_names(path: str, directory: str) -> Iterator[str]:
    relative_path = path.removeprefix(f"{directory}/").casefold()
    yield from (relative_path, posixpath.splitext(relative_path)[0])


def describe_rows(sheet: Sheet) -> list[Description]:
    """Return a description per row. One error lists the invalid rows, with the first's code."""
    descriptions, errors, codes = [], [], []
    author_names = _map_author_names(sheet)
    for row in sheet.rows:
        try:
            descriptions.append(_describe_row(row, author_names))
        except InputError as error:
            errors.append(f"{_format_row_location(sheet, row)}: {error}")
            codes.append(error.code)
            if len(errors) == _MAX_ERRORS:
                break
    for index, column, problem in _iter_serial_dates([] if errors else descriptions):
        row = sheet.rows[index]
        if not row.cells[column].endswith("]"):  # an explicit year range is unambiguous
            errors.append(f"{_format_row_location(sheet, row)}: “{row.cells[column]}” {problem}")
    if errors:
        raise InputError("\n".join(errors[:_MAX_ERRORS]), code=codes[0] if codes else "serial_date")
    return descriptions


def _format_row_location(sheet: Sheet, row: Row) -> str:
    file = f" ({row.cells['file']})" if row.cells.get("file") else ""
    return f"{sheet.name}, {row.label}{file}"


def _map_author_names(sheet: Sheet) -> dict[str, str]:
    """Map each name in `sheet` to the name without life dates, unless they distinguish homonyms."""
    names = split_names(
        name for row in sheet.rows for name in row.cells.get("author", "").split(";")
    )
    short_names: dict[str, str] = {}
    for short_name, variants in group_by(set(names), remove_life_dates).items():
        years = [set(re.findall(r"\d+", name.removeprefix(short_name))) for name in variants]
        is_one_person = max(years, key=len) == set().union(*years)
        short_names |= {name: short_name if is_one_person else name for name in variants}
    return short_names


def _iter_serial_dates(works: Sequence[Description]) -> Iterator[tuple[int, str, str]]:
    """Yield the row index, column and error message of each date that may be misread."""
    authors = [
        work.claims[0].author if work.status == "known" and work.claims else "" for work in works
    ]
    for column, dates, column_authors in (
        ("date", [work.composed for work in works], authors),
        # A work may be printed centuries after its author's death.
        ("published", [work.published for work in works], [""] * len(works)),
    ):
        for index, day in find_serial_dates(dates, column_authors).items():
            message = (
                f"may be a year, or a spreadsheet's count of days for {day}. "
                "Write the date in full, or the year with AD or BC."
            )
            yield index, column, message
        for index, year in _find_formatted_years(dates).items():
            message = (
                f"may be the year {year} in a cell with a date format. "
                "Format the cell as text, and write the year alone or the month by name."
            )
            yield index, column, message


def _describe_row(row: Row, author_names: dict[str, str]) -> Description:
    cells = dict.fromkeys(_COLUMNS, "") | row.cells
    status = cells["status"].lower()
    if status not in (UNSTATED, *_STATUSES):
        raise InputError(
            f"The status “{cells['status']}” is not one of {format_list(_STATUSES)}. "
            "Correct it, or rename the column if it is not about authorship.",
            code="invalid_authorship",
        )
    if cells.get("attributions"):
        claims = _parse_claims(cells["attributions"], cells["author"])
        status = status or parse_authorship(_list_unrejected_authors(claims))[1]
    else:
        names = [author_names.get(name, name) for name in split_names(cells["author"].split(";"))]
        claims, status = parse_authorship(names, status)
    return Description(
        title=cells["title"],
        claims=claims,
        status=status,
        composed=parse_date(cells["date"]),
        published=parse_date(cells["published"]),
        genre=cells["genre"],
        language=parse_language_code(cells["language"]),
        group=cells["group"],
        extra=row.extra,
    )


def _list_unrejected_authors(claims: Iterable[Claim]) -> list[str]:
    return list(dict.fromkeys(claim.author for claim in claims if claim.status != "rejected"))


def _parse_claims(cell: str, authors: str) -> tuple[Claim, ...]:
    try:
        claims = tuple(Claim(**claim) for claim in json.loads(cell))
    except ValueError, TypeError:
        claims = ()
    if not claims or not all(
        claim.author and claim.status in _CLAIM_STATUSES and isinstance(value, str)
        for claim in claims
        for value in (claim.author, claim.source)
    ):
        raise InputError(
            "The attributions cannot be read. Write them like "
            '[{"author": "Marlowe", "status": "rejected", "source": "Title page"}].',
            code="invalid_authorship",
        )
    if authors and authors != "; ".join(_list_unrejected_authors(claims)):
        raise InputError(
            f"The author “{authors}” disagrees with the attributions. Empty one of the two cells.",
            code="invalid_authorship",
        )
    return claims


def has_export_columns(sheet: Sheet) -> bool:
    """Return whether `sheet` has every column that `write_metadata_table` always writes."""
    return set(_COLUMNS) <= set(sheet.headings)


def write_metadata_table(rows: Iterable[tuple[str, Description]]) -> str:
    """Return CSV that imports to the same `rows`. Save it as UTF-8 without newline translation."""
    rows = list(rows)
    records = [_serialize_row(file, description) for file, description in rows]
    for index, column, _ in _iter_serial_dates([description for _, description in rows]):
        if date := parse_date(records[index][column]):
            records[index][column] = format_date_with_years(date)
    headings = list(dict.fromkeys([*_COLUMNS, *(name for record in records for name in record)]))
    table = io.StringIO()
    # Quoting every cell stops a spreadsheet that splits at semicolons from finding a formula.
    writer = csv.writer(table, quoting=csv.QUOTE_ALL)
    writer.writerow(map(escape_cell, headings))
    writer.writerows([escape_cell(record.get(name, "")) for name in headings] for record in records)
    return table.getvalue()


def _serialize_row(file: str, work: Description) -> dict[str, str]:
    authors = "; ".join(_list_unrejected_authors(work.claims))
    dates = format_date(work.composed), format_date(work.published)
    cells = file, authors, work.title, *dates, work.genre, work.language, work.status, work.group
    record = dict(zip(_COLUMNS, cells, strict=True))
    names = map(remove_life_dates, split_names(authors.split(";")))
    is_implied = parse_authorship(names, work.status) == (work.claims, work.status)
    if work.claims and not is_implied:
        record["attributions"] = json.dumps(list(map(asdict, work.claims)), ensure_ascii=False)
    for name, value in work.extra.items():
        needs_prefix = is_reserved(name) or name != name.lower() or name.startswith(EXTRA_PREFIX)
        record[EXTRA_PREFIX + name if needs_prefix else name] = value
    return record
